/* The model's life and memory, and what may be asked of it. */
#include "analysis/states/model.h"

const char *traza_status_name(enum traza_status status)
{
	static const char *const names[TRAZA_STATUS_COUNT] = {
		"unknown", "running", "woken", "preempted", "blocked", "idle", "dead",
	};

	return names[status];
}

const char *traza_mode_name(enum traza_mode mode)
{
	static const char *const names[TRAZA_MODE_COUNT] = {
		"unknown", "user", "syscall", "trap", "irq", "softirq", "kernel",
	};

	return names[mode];
}

const char *traza_evidence_selector(enum traza_evidence family)
{
	static const char *const selectors[] = {
		"kernel:sched_switch",	    "kernel:sched_wak*",
		"kernel:syscall_*",	    "kernel:irq_handler_*",
		"kernel:softirq_*",	    "kernel:softirq_raise",
		"kernel:page_fault_*",	    "kernel:block_rq_*",
		"kernel:block_rq_complete", "kernel:lttng_statedump_file_descriptor",
	};

	return selectors[__builtin_ctz(family)];
}

void traza_states_fail(struct traza_states *states, struct traza_error *err)
{
	if (states->error)
		traza_error_free(err);
	else
		states->error = err;
}

static bool check(struct traza_states *states, bool allocated)
{
	if (!allocated)
		traza_states_fail(states, traza_error_nomem());
	return allocated;
}

void *traza_states_alloc(struct traza_states *states, size_t size)
{
	void *memory = traza_arena_alloc(states->arena, 1, size);

	check(states, memory);
	return memory;
}

bool traza_states_list(struct traza_states *states, struct traza_pointers *list, void *item)
{
	if (!check(states, traza_array_reserve(&list->items, &list->capacity, list->count + 1,
					       sizeof(*list->items))))
		return false;
	list->items[list->count++] = item;
	return true;
}

bool traza_states_map(struct traza_states *states, struct traza_idmap *map, uint64_t key,
		      void *value)
{
	return check(states, traza_idmap_put(map, key, value));
}

void *traza_states_named(struct traza_states *states, const void *family, const char *name,
			 size_t length, size_t size, const char **made)
{
	char *object = traza_table_get(&states->names, family, name, length);

	*made = NULL;
	if (object)
		return object;
	object = traza_states_alloc(states, size + length + 1);
	if (!object)
		return NULL;
	memcpy(object + size, name, length);

	void **place = traza_table_put(&states->names, family, object + size, length);

	if (!check(states, place))
		return NULL;
	*place = object;
	*made = object + size;
	return object;
}

const char *traza_states_intern(struct traza_states *states, const char *text, size_t length)
{
	const char *made;

	return traza_states_named(states, NULL, text, length, 0, &made) ?: "";
}

struct traza_value traza_states_decoded(struct traza_states *states, unsigned int slot)
{
	if (!states->decoded) {
		struct traza_error *err = traza_fields_decode(&states->fields, states->event);

		if (err) {
			traza_states_fail(states, err);
			return (struct traza_value){ 0 };
		}
		states->decoded = true;
	}
	return traza_path_get(states->binding->paths[slot], &states->fields);
}

struct traza_error *traza_states_new(const struct traza_reader *reader,
				     const struct traza_observer *observer,
				     struct traza_states **out)
{
	TRAZA_AUTO(states) struct traza_states *states = calloc(1, sizeof(*states));
	const struct traza_trace *trace;

	TRAZA_NEED(states);
	states->arena = traza_arena_new();
	TRAZA_NEED(states->arena);
	if (observer)
		states->observer = *observer;
	states->time = states->coverage.first = states->coverage.last = TRAZA_TIME_MIN;
	states->next_sight = TRAZA_TIME_MAX;
	for (size_t i = 0; (trace = traza_reader_trace(reader, i)); i++)
		traza_states_dialect(states, trace);
	states->idle = traza_task_new(states, 0);
	if (states->error)
		return TRAZA_MOVE(states->error);
	states->idle->thread.name = "swapper";
	states->idle->thread.process = &states->idle->thread;
	states->idle->thread.kernel = true;
	*out = TRAZA_MOVE(states);
	return NULL;
}

const struct traza_dialect *traza_states_dialect(struct traza_states *states,
						 const struct traza_trace *trace)
{
	struct traza_dialect *dialect = traza_idmap_get(&states->dialects, (uintptr_t)trace);

	if (dialect)
		return dialect;
	dialect = traza_states_alloc(states, sizeof(*dialect));
	if (!dialect || !traza_states_map(states, &states->dialects, (uintptr_t)trace, dialect))
		return NULL;
	traza_dialect_survey(trace, dialect);
	states->coverage.declared |= traza_dialect_evidence(dialect);
	states->coverage.targeted |= dialect->targeted;
	states->coverage.perf |= dialect->perf;
	states->coverage.some_syscalls |= dialect->some_syscalls;
	return dialect;
}

void traza_states_free(struct traza_states *states)
{
	if (!states)
		return;

	struct traza_idmap *maps[] = {
		&states->dialects,  &states->by_tid,	    &states->by_cpu,
		&states->by_device, &states->by_file_table, &states->by_call_number,
		&states->by_error,  &states->unnamed_files,
	};
	struct traza_pointers *lists[] = {
		&states->tasks, &states->cores, &states->irqs, &states->devices, &states->known,
	};

	traza_disks_forget(states);
	for (size_t i = 0; i < states->tasks.count; i++)
		traza_idmap_cleanup(&traza_task_of(states->tasks.items[i])->files);
	for (size_t i = 0; i < states->binding_capacity; i++)
		traza_binding_cleanup(&states->bindings[i]);
	for (size_t i = 0; i < TRAZA_COUNT(maps); i++)
		traza_idmap_cleanup(maps[i]);
	for (size_t i = 0; i < TRAZA_COUNT(lists); i++)
		free(lists[i]->items);
	free(states->bindings);
	traza_table_cleanup(&states->names);
	traza_fields_cleanup(&states->fields);
	traza_arena_free(states->arena);
	traza_error_free(states->error);
	free(states);
}

const struct traza_thread *traza_states_find(const struct traza_states *states, int64_t tid)
{
	return traza_idmap_get(&states->by_tid, (uint64_t)tid);
}

static const void *item(const struct traza_pointers *list, size_t index)
{
	return index < list->count ? list->items[index] : NULL;
}

const struct traza_thread *traza_states_thread(const struct traza_states *states, size_t index)
{
	return item(&states->tasks, index);
}

const struct traza_cpu *traza_states_cpu(const struct traza_states *states, size_t index)
{
	return item(&states->cores, index);
}

const struct traza_irq *traza_states_irq(const struct traza_states *states, size_t index)
{
	return item(&states->irqs, index);
}

const struct traza_device *traza_states_device(const struct traza_states *states, size_t index)
{
	return item(&states->devices, index);
}

const struct traza_coverage *traza_states_coverage(const struct traza_states *states)
{
	return &states->coverage;
}
