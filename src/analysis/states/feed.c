/* Finds the CPU and the thread of each event, and hands it to the file that knows its kind. */
#include "analysis/states/model.h"
#include "ctf/merger.h"

static void (*const takers[TRAZA_PART_COUNT])(struct traza_states *) = {
	[TRAZA_PART_DUMP_THREAD] = traza_take_dumped_thread,
	[TRAZA_PART_DUMP_FILE] = traza_take_dumped_file,
	[TRAZA_PART_DUMP_DEVICE] = traza_take_dumped_device,
	[TRAZA_PART_SWITCH] = traza_take_switch,
	[TRAZA_PART_EXEC] = traza_take_exec,
	[TRAZA_PART_WAKING] = traza_take_wakeup,
	[TRAZA_PART_WAKEUP] = traza_take_wakeup,
	[TRAZA_PART_FORK] = traza_take_fork,
	[TRAZA_PART_EXIT] = traza_take_exit,
	[TRAZA_PART_RENAME] = traza_take_rename,
	[TRAZA_PART_CALL] = traza_take_call,
	[TRAZA_PART_RETURN] = traza_take_return,
	[TRAZA_PART_FAULT] = traza_take_fault,
	[TRAZA_PART_KERNEL_FAULT] = traza_take_fault,
	[TRAZA_PART_TRAP_ENTRY] = traza_take_trap,
	[TRAZA_PART_TRAP_EXIT] = traza_take_trap,
	[TRAZA_PART_IRQ_ENTRY] = traza_take_handler_entry,
	[TRAZA_PART_IRQ_EXIT] = traza_take_handler_exit,
	[TRAZA_PART_VECTOR_ENTRY] = traza_take_handler_entry,
	[TRAZA_PART_VECTOR_EXIT] = traza_take_handler_exit,
	[TRAZA_PART_SOFTIRQ_RAISE] = traza_take_raise,
	[TRAZA_PART_SOFTIRQ_ENTRY] = traza_take_handler_entry,
	[TRAZA_PART_SOFTIRQ_EXIT] = traza_take_handler_exit,
	[TRAZA_PART_TIMER_ENTRY] = traza_take_timer,
	[TRAZA_PART_TIMER_EXIT] = traza_take_timer,
	[TRAZA_PART_QUEUE] = traza_take_request,
	[TRAZA_PART_ISSUE] = traza_take_request,
	[TRAZA_PART_COMPLETE] = traza_take_completion,
};

static TRAZA_NOINLINE struct traza_binding *bind(struct traza_states *states,
						 const struct traza_kind *kind)
{
	const struct traza_dialect *dialect = traza_states_dialect(states, kind->trace);

	if (!dialect || !traza_array_reserve(&states->bindings, &states->binding_capacity,
					     kind->index + 1, sizeof(*states->bindings))) {
		traza_states_fail(states, traza_error_nomem());
		return NULL;
	}

	struct traza_binding *binding = &states->bindings[kind->index];

	traza_states_fail(states, traza_binding_init(binding, dialect, kind));
	states->coverage.seen |= binding->evidence;
	return binding;
}

static TRAZA_NOINLINE struct traza_core *find_core(struct traza_states *states, int64_t number)
{
	struct traza_core *core = traza_idmap_get(&states->by_cpu, (uint64_t)number);

	if (core)
		return core;
	core = traza_states_alloc(states, sizeof(*core));
	if (!core)
		return NULL;
	core->cpu = (struct traza_cpu){ states->cores.count, number, &core->now };
	core->now.cpu = &core->cpu;
	core->now.begin = core->last = states->time;
	core->nobody = (struct traza_task){ .thread.tid = -1, .faulted = TRAZA_TIME_MIN };
	core->task = &core->nobody;
	core->blind_until = TRAZA_TIME_MIN;
	traza_core_forget_raises(core);
	if (!traza_states_list(states, &states->cores, core) ||
	    !traza_states_map(states, &states->by_cpu, (uint64_t)number, core))
		return NULL;
	return core;
}

/* Sets *@origin to all that the contexts of the event in hand tell. */
static bool read_origin(struct traza_states *states, struct traza_origin *origin)
{
	if (traza_kind_has_origin(states->event->kind) && !states->decoded) {
		traza_states_fail(states, traza_fields_decode(&states->fields, states->event));
		if (states->error)
			return false;
		states->decoded = true;
	}
	*origin = traza_event_origin(states->event, &states->fields);
	return true;
}

void traza_task_ask(struct traza_states *states, struct traza_task *task)
{
	struct traza_origin origin;

	task->asked = true;
	if (!read_origin(states, &origin) || origin.tid != task->thread.tid)
		return;
	traza_task_join(states, task, origin.pid);
	if (origin.comm && !task->name_length)
		traza_task_rename(states, task, origin.comm, origin.comm_length);
}

/* A wake-up or a block request passes a filter on processes if it is for one, whoever emits it. */
static bool proves_target(const struct traza_binding *binding)
{
	if (binding->part == TRAZA_PART_OTHER)
		return !binding->dialect->perf;
	return binding->part > TRAZA_PART_OTHER && binding->part < TRAZA_PART_QUEUE;
}

TRAZA_INLINE void find_thread(struct traza_states *states, const struct traza_binding *binding)
{
	int64_t tid =
		traza_slot_number(states, TRAZA_SLOT_OWN_TID, states->event->packet->origin.tid);
	struct traza_task *task = states->core->task;

	if (tid < 0)
		return;
	if (TRAZA_UNLIKELY(tid != task->thread.tid)) {
		task = traza_task_get(states, tid);
		traza_core_correct(states, task);
	}
	if (TRAZA_UNLIKELY(!task->spoke) && proves_target(binding))
		traza_task_speak(states, task);
	if (TRAZA_UNLIKELY(!task->asked))
		traza_task_ask(states, task);
	if (binding->paths[TRAZA_SLOT_OWN_NAME])
		traza_task_rename_from(states, task, TRAZA_SLOT_OWN_NAME);
}

/* The CPU of a new packet is blind for a moment if part of its stream could not be read. */
static TRAZA_NOINLINE void check_packet(struct traza_states *states)
{
	const struct traza_packet *packet = states->event->packet;

	if (states->core->damage_seen != packet->serial) {
		states->core->damage_seen = packet->serial;
		traza_core_blind(states, states->core, states->time - 1);
		traza_states_regain_sight(states, states->time);
	}
}

TRAZA_INLINE void take(struct traza_states *states, const struct traza_event *event)
{
	size_t index = event->kind->index;
	struct traza_binding *binding =
		index < states->binding_capacity && states->bindings[index].part
			? &states->bindings[index]
			: bind(states, event->kind);

	states->event = event;
	states->binding = binding;
	states->decoded = false;
	if (!binding || binding->part == TRAZA_PART_FOREIGN)
		return;
	if (TRAZA_UNLIKELY(states->coverage.first == TRAZA_TIME_MIN))
		traza_states_begin(states, event->time);
	if (TRAZA_UNLIKELY(event->time > states->next_sight))
		traza_states_regain_sight(states, event->time);
	if (TRAZA_UNLIKELY(binding->part == TRAZA_PART_RESUME))
		traza_states_forget(states);
	states->time = states->coverage.last = MAX(states->time, event->time);
	if (TRAZA_UNLIKELY(binding->part < TRAZA_PART_SWITCH)) {
		if (takers[binding->part])
			takers[binding->part](states);
		return;
	}

	int64_t cpu = traza_slot_number(states, TRAZA_SLOT_OWN_CPU, event->packet->origin.cpu);

	if (!states->core || states->core->cpu.number != cpu) {
		states->core = find_core(states, MAX(cpu, 0));
		if (!states->core)
			return;
	}
	if (TRAZA_UNLIKELY(event->packet->after_damage))
		check_packet(states);
	if (binding->part >= TRAZA_PART_WAKING)
		find_thread(states, binding);
	if (takers[binding->part])
		takers[binding->part](states);
	states->core->last = states->time;
}

struct traza_error *traza_states_feed(struct traza_states *states, const struct traza_event *events,
				      size_t count)
{
	for (size_t i = 0; i < count && !states->error; i++)
		take(states, &events[i]);
	return TRAZA_MOVE(states->error);
}

static bool holds_only_dumps(const struct traza_stream_class *class)
{
	for (size_t i = 0; i < class->event_count; i++) {
		if (class->events[i]->name && !strstr(class->events[i]->name, "statedump") &&
		    strcmp(class->events[i]->name, "traza_resume") != 0)
			return false;
	}
	return true;
}

void traza_states_lose(struct traza_states *states, const struct traza_loss *loss)
{
	const struct traza_packet *packet = loss->packet;
	const struct traza_dialect *dialect = traza_states_dialect(states, packet->trace);
	const struct traza_clock_class *clock = packet->class->clock;
	int64_t until = loss->end == TRAZA_TIME_MAX ? states->time : loss->end;

	if (!dialect || !dialect->kernel || !clock || holds_only_dumps(packet->class))
		return;
	/*
	 * Traza ends a loss at the first event after it. LTTng's count is of events that came after
	 * those of the packet; any other gap precedes the packet.
	 */
	if (dialect->own)
		until = MAX(until, TRAZA_TIME_MIN + 1) - 1;
	else if ((loss->maybe_earlier || !loss->events) &&
		 (packet->roles & TRAZA_ROLE_PACKET_BEGIN))
		until = MAX(traza_clock_time(clock, packet->begin_cycles), TRAZA_TIME_MIN + 1) - 1;

	struct traza_core *core = find_core(states, MAX(packet->origin.cpu, 0));

	if (core)
		traza_core_blind(states, core, until);
}

struct relay {
	struct traza_states *states;
	const struct traza_pass *pass;
};

static void relay_loss(void *context, const struct traza_loss *loss)
{
	const struct relay *relay = context;

	traza_states_lose(relay->states, loss);
	if (relay->pass->on_loss)
		relay->pass->on_loss(relay->pass->context, loss);
}

struct traza_error *traza_states_read(struct traza_states *states, struct traza_reader *reader,
				      const struct traza_pass *pass)
{
	struct relay relay = { states, pass };
	struct traza_pass whole = { TRAZA_TIME_MIN, pass->end, .on_loss = relay_loss,
				    .context = &relay };
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;
	const struct traza_event *events;
	int64_t end = TRAZA_TIME_MIN;
	size_t count;

	TRAZA_TRY(traza_merger_new(reader, &whole, &merger));
	do {
		TRAZA_TRY(traza_merger_next_run(merger, &events, &count));
		TRAZA_TRY(traza_states_feed(states, events, count));
	} while (count);
	if (pass->end != TRAZA_TIME_MAX)
		TRAZA_TRY(traza_reader_last_time(reader, &end));
	return traza_states_finish(states, MIN(end, pass->end));
}

static struct traza_emitter user_emitter(struct traza_states *states)
{
	struct traza_emitter emitter = { .mode = TRAZA_MODE_USER };
	struct traza_origin origin;

	if (!read_origin(states, &origin))
		return emitter;

	const struct traza_core *core = traza_idmap_get(&states->by_cpu, (uint64_t)origin.cpu);
	struct traza_task *task = core ? core->task : NULL;

	if (origin.tid > 0) {
		task = traza_task_get(states, origin.tid);
		if (!task->asked)
			traza_task_ask(states, task);
		core = task->core ?: core;
	}
	emitter.thread = task && traza_task_is_real(task) ? &task->thread : NULL;
	emitter.cpu = core ? &core->cpu : NULL;
	return emitter;
}

struct traza_emitter traza_states_emitter(struct traza_states *states)
{
	if (!states->binding)
		return (struct traza_emitter){ 0 };
	if (states->binding->part == TRAZA_PART_FOREIGN)
		return user_emitter(states);

	const struct traza_core *core =
		states->binding->part >= TRAZA_PART_SWITCH
			? states->core
			: traza_idmap_get(&states->by_cpu,
					  (uint64_t)states->event->packet->origin.cpu);

	if (!core)
		return (struct traza_emitter){ 0 };

	const struct traza_task *task = states->binding->part == TRAZA_PART_SWITCH && states->left
						? states->left
						: core->task;
	enum traza_mode mode = task == core->task ? core->now.mode : task->mode;

	return (struct traza_emitter){
		.thread = task->thread.tid < 0 ? NULL : &task->thread,
		.cpu = &core->cpu,
		.mode = states->binding->part == TRAZA_PART_FAULT ? TRAZA_MODE_TRAP : mode,
	};
}
