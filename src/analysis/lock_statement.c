#include "analysis/lock_statement.h"

#include <stdio.h>
#include <string.h>

#include "ctf/merger.h"
#include "symbols/saved.h"

const char *const traza_lock_overflow_names[TRAZA_OVERFLOW_KINDS] = {
	"ungrouped",	"forgotten",  "displaced",   "untracked", "stacks_lost",
	"modules_lost", "edges_lost", "states_lost", "unseen",
};

struct traza_error *traza_lock_recording_find(struct traza_lock_names *names, uint64_t id,
					      struct traza_lock_recording **out)
{
	for (size_t i = 0; i < names->recording_count; i++) {
		*out = names->recordings[i];
		if ((*out)->id == id)
			return NULL;
	}

	struct traza_lock_recording *recording =
		TRAZA_ARENA_NEW(names->arena, struct traza_lock_recording);
	struct traza_lock_recording **listed =
		recording ? traza_arena_push(names->arena, &names->recordings,
					     &names->recording_count,
					     sizeof(struct traza_lock_recording *))
			  : NULL;

	TRAZA_NEED(listed);
	*out = *listed = recording;
	recording->id = id;
	TRAZA_NEED(recording->symbols = traza_symbols_new());
	return NULL;
}

static struct traza_error *load_symbols(struct traza_reader *reader,
					const struct traza_trace *trace,
					struct traza_symbols *symbols)
{
	TRAZA_AUTO(heap) char *text = NULL;
	size_t length = 0;
	struct traza_error *err = traza_reader_side_file(reader, trace, TRAZA_SYMBOLS_FILE,
							 TRAZA_SYMBOLS_MAX_BYTES, &text, &length);

	if (!err && text && (err = traza_symbols_parse(symbols, text, length)))
		err = traza_error_wrap(err, "%s/" TRAZA_SYMBOLS_FILE, trace->path);
	return err && traza_error_kind(err) != TRAZA_ERR_NOMEM
		       ? traza_reader_add_damage(reader, err)
		       : err;
}

/* Only the machine that recorded can vouch for a file that has no build id, by its age. */
static struct traza_error *date_recording(const struct traza_lock_names *names,
					  const struct traza_trace *trace,
					  struct traza_symbols *symbols)
{
	const char *recorded = traza_model_env_text(trace->model, "hostname");
	char host[256] = "";

	if (!recorded || gethostname(host, sizeof(host) - 1) != 0 || strcmp(host, recorded) != 0)
		return NULL;
	return traza_reader_first_time(names->source ?: names->reader, &symbols->recorded_ns);
}

static struct traza_error *add_folder(struct traza_lock_names *names,
				      const struct traza_trace *trace,
				      struct traza_lock_recording *recording)
{
	struct traza_lock_folder *folder =
		TRAZA_ARENA_PUSH(names->arena, names->folders, names->folder_count);
	const struct traza_trace *other;

	TRAZA_NEED(folder);
	*folder = (struct traza_lock_folder){ trace, recording };
	TRAZA_TRY(load_symbols(names->reader, trace, recording->symbols));
	if (recording->statement.stated)
		return NULL;
	for (size_t i = 0; names->source && (other = traza_reader_trace(names->source, i)); i++)
		TRAZA_TRY(load_symbols(names->source, other, recording->symbols));
	return date_recording(names, trace, recording->symbols);
}

static struct traza_error *start_statement(struct traza_lock_names *names,
					   const struct traza_trace *trace)
{
	const struct traza_fields *fields = &names->fields;
	TRAZA_AUTO(text) struct traza_text unseen = { 0 };
	struct traza_lock_recording *recording;

	TRAZA_TRY(traza_lock_recording_find(names, traza_lock_number(fields, "recording"),
					    &recording));
	if (names->classes[trace->kinds[0].index].recording != recording)
		TRAZA_TRY(add_folder(names, trace, recording));
	for (size_t i = 0; i < trace->model->event_count; i++)
		names->classes[trace->kinds[i].index].recording = recording;
	recording->statement = (struct traza_lock_statement){
		.stated = true,
		.order = traza_lock_number(fields, "order"),
		.futex = traza_lock_number(fields, "futex"),
		.processes = traza_lock_number(fields, "processes"),
	};
	for (size_t i = 0; i < TRAZA_OVERFLOW_KINDS; i++)
		recording->statement.overflow[i] =
			traza_lock_number(fields, traza_lock_overflow_names[i]);
	traza_lock_text(fields, "unseen_names", &unseen);
	TRAZA_NEED(recording->statement.unseen_names = traza_arena_string(
			   names->arena, traza_text_string(&unseen), unseen.length));
	return NULL;
}

static struct traza_error *take_group(struct traza_lock_names *names,
				      struct traza_lock_recording *recording)
{
	const struct traza_fields *fields = &names->fields;
	struct traza_lock_statement *statement = &recording->statement;
	struct traza_lock_group *group =
		TRAZA_ARENA_PUSH(names->arena, statement->groups, statement->group_count);

	TRAZA_NEED(group);
	group->totals = (struct traza_lock_totals){
		.locks = traza_lock_number(fields, "locks"),
		.acquired = traza_lock_number(fields, "acquired"),
		.contended = traza_lock_number(fields, "contended"),
		.timeouts = traza_lock_number(fields, "timeouts"),
		.try_failed = traza_lock_number(fields, "try_failed"),
		.owner_changes = traza_lock_number(fields, "owner_changes"),
		.wait_ns = traza_lock_number(fields, "wait_ns"),
		.wait_max_ns = traza_lock_number(fields, "wait_max_ns"),
		.hold_ns = traza_lock_number(fields, "hold_ns"),
		.hold_max_ns = traza_lock_number(fields, "hold_max_ns"),
	};
	return traza_lock_name_group(names, recording, &group->lock);
}

/* The names of the fields that describe one use. */
struct use_fields {
	const char *id, *group, *address, *mode, *stack;
};

static const struct use_fields plain = { "lock", "group", "address", "mode", "stack" };
static const struct use_fields from = { "from", "from_group", "from_address", "from_mode",
					"from_stack" };
static const struct use_fields to = { "to", "to_group", "to_address", "to_mode", "to_stack" };

static struct traza_error *take_use(struct traza_lock_names *names,
				    struct traza_lock_recording *recording,
				    const struct use_fields *named, struct traza_lock_use *use)
{
	TRAZA_AUTO(text) struct traza_text comm = { 0 };
	const struct traza_fields *fields = &names->fields;

	TRAZA_NEED(use);
	traza_lock_text(fields, "comm", &comm);
	*use = (struct traza_lock_use){
		.comm = traza_arena_string(names->arena, traza_text_string(&comm), comm.length),
		.id = traza_lock_number(fields, named->id),
		.address = traza_lock_number(fields, named->address),
		.for_ns = traza_lock_number(fields, "for_ns"),
		.pid = (uint32_t)traza_lock_number(fields, "pid"),
		.tid = (uint32_t)traza_lock_number(fields, "tid"),
		.shared = traza_lock_number(fields, named->mode) == TRAZA_LOCK_SHARED,
		.timed = traza_lock_number(fields, "timed"),
		.alive = traza_lock_number(fields, "alive"),
	};
	TRAZA_NEED(use->comm);
	TRAZA_TRY(traza_lock_name_stack(names, recording, named->stack, &use->stack));
	return traza_lock_find_group(names, recording, traza_lock_number(fields, named->group),
				     use->address, &use->lock);
}

static struct traza_error *take_realtime(struct traza_lock_names *names,
					 struct traza_lock_recording *recording)
{
	struct traza_lock_statement *statement = &recording->statement;
	struct traza_lock_realtime *taken =
		TRAZA_ARENA_PUSH(names->arena, statement->realtime, statement->realtime_count);

	TRAZA_NEED(taken);
	taken->policy = (uint32_t)traza_lock_number(&names->fields, "policy");
	taken->priority = (uint32_t)traza_lock_number(&names->fields, "priority");
	return take_use(names, recording, &plain, &taken->use);
}

static struct traza_error *take_step(struct traza_lock_names *names,
				     struct traza_lock_recording *recording)
{
	struct traza_lock_statement *statement = &recording->statement;
	struct traza_lock_step *step =
		TRAZA_ARENA_PUSH(names->arena, statement->steps, statement->step_count);

	TRAZA_NEED(step);
	step->guard = traza_lock_number(&names->fields, "guard");
	TRAZA_TRY(take_use(names, recording, &from, &step->held));
	return take_use(names, recording, &to, &step->wanted);
}

static struct traza_error *take_event(struct traza_lock_names *names,
				      const struct traza_event *event)
{
	const struct traza_lock_class *class = &names->classes[event->kind->index];
	struct traza_lock_recording *recording = class->recording;

	if (class->event < TRAZA_LOCK_EVENT_SUMMARY)
		return NULL;
	TRAZA_TRY(traza_fields_decode(&names->fields, event));
	if (class->event == TRAZA_LOCK_EVENT_SUMMARY)
		return start_statement(names, event->kind->trace);
	if (!recording)
		return NULL;

	struct traza_lock_statement *statement = &recording->statement;

	switch (class->event) {
	case TRAZA_LOCK_EVENT_MODULE:
		return traza_lock_name_module(names, recording);
	case TRAZA_LOCK_EVENT_GROUP:
		return take_group(names, recording);
	case TRAZA_LOCK_EVENT_REALTIME:
		return take_realtime(names, recording);
	case TRAZA_LOCK_EVENT_ORDER:
		return take_step(names, recording);
	case TRAZA_LOCK_EVENT_HELD:
		return take_use(
			names, recording, &plain,
			TRAZA_ARENA_PUSH(names->arena, statement->held, statement->held_count));
	default:
		return take_use(names, recording, &plain,
				TRAZA_ARENA_PUSH(names->arena, statement->waiting,
						 statement->waiting_count));
	}
}

struct traza_error *traza_lock_statements_read(struct traza_lock_names *names)
{
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;
	struct traza_pass pass = TRAZA_PASS_ALL;

	pass.wants = traza_trace_has_lock_statement;
	TRAZA_TRY(traza_merger_new(names->reader, &pass, &merger));
	for (;;) {
		const struct traza_event *event;

		TRAZA_TRY(traza_merger_next(merger, &event));
		if (!event)
			return NULL;
		TRAZA_TRY(take_event(names, event));
	}
}
