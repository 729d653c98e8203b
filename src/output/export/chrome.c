/*
 * Chrome's JSON trace format. Its times are microseconds in a double, so they count from the start
 * of the trace, where that still holds nanoseconds.
 */
#include <inttypes.h>

#include "analysis/idmap.h"
#include "output/export/sink.h"
#include "output/json.h"
#include "output/render.h"

/* What has no thread goes in a process of its own, with a row for each CPU. No pid is as large. */
#define MACHINE_PID (1 << 30)
/* A wait need not nest with its system calls, so a thread's waits have a row of their own. */
#define WAITS_TID (1 << 29)

struct chrome {
	struct traza_sink sink;
	int fd;
	struct traza_text out;
	struct traza_text scratch;
	const char *joint; /* what goes before the next event */
	uint64_t keyed;	   /* pairs so far */
	/* By CPU: its latest intervals, for as long as the same thread has it. */
	struct traza_interval *turns;
	size_t turn_capacity;
	struct traza_idmap rows; /* of threads, that have been used; to their processes */
};

static void add_microseconds(struct traza_text *out, const char *key, uint64_t ns)
{
	char digits[64];
	char *at = traza_put_unsigned(digits, ns / 1000);

	*at++ = '.';
	at = traza_put_padded(at, ns % 1000, 3);
	traza_text_add(out, key);
	traza_text_append(out, digits, (size_t)(at - digits));
}

static void add_number(struct traza_text *out, const char *key, int64_t number)
{
	char digits[64];

	traza_text_add(out, key);
	traza_text_append(out, digits, (size_t)(traza_put_signed(digits, number) - digits));
}

static void add_string(struct traza_text *out, const char *key, const char *text)
{
	traza_text_add(out, key);
	traza_render_json_string(out, text);
}

static int64_t from_start(const struct chrome *chrome, int64_t time)
{
	return MAX(time, chrome->sink.first_time);
}

static uint64_t key_of(const struct traza_thread *thread, int64_t shift)
{
	return thread->index * 2 + (shift != 0);
}

/* A thread whose process is learnt late stays where it began, or it would have two rows. */
static const struct traza_thread *process_of(const struct chrome *chrome,
					     const struct traza_thread *thread)
{
	const struct traza_thread *first = traza_idmap_get(&chrome->rows, key_of(thread, 0));

	return first ?: thread->process ?: thread;
}

/* @shift is 0 or WAITS_TID. */
static int64_t row_of(struct chrome *chrome, const struct traza_doer *actor, int64_t shift)
{
	if (!actor->thread)
		return MACHINE_PID + 1 + (int16_t)actor->origin.cpu;

	const struct traza_thread *thread = actor->thread;

	if (!traza_idmap_get(&chrome->rows, key_of(thread, shift)))
		chrome->out.failed |= !traza_idmap_put(&chrome->rows, key_of(thread, shift),
						       (void *)process_of(chrome, thread));
	return thread->tid ^ shift;
}

/* Leaves the object open. @kind has the first members, from the value of "ph" on. */
static void open_on_row(struct chrome *chrome, const char *kind, const char *name,
			const struct traza_thread *thread, int64_t row, int64_t time)
{
	struct traza_text *out = &chrome->out;

	traza_text_add(out, chrome->joint);
	chrome->joint = ",\n{\"ph\":";
	traza_text_add(out, kind);
	add_string(out, ",\"name\":", name);
	add_number(out, ",\"pid\":", thread ? process_of(chrome, thread)->tid : MACHINE_PID);
	add_number(out, ",\"tid\":", row);
	add_microseconds(out, ",\"ts\":",
			 (uint64_t)from_start(chrome, time) - (uint64_t)chrome->sink.first_time);
}

static void open_event(struct chrome *chrome, const char *kind, const char *name,
		       const struct traza_doer *actor, int64_t time)
{
	open_on_row(chrome, kind, name, actor->thread, row_of(chrome, actor, 0), time);
}

static void add_duration(struct chrome *chrome, int64_t begin, int64_t end)
{
	add_microseconds(&chrome->out, ",\"dur\":",
			 (uint64_t)from_start(chrome, end) - (uint64_t)from_start(chrome, begin));
}

static struct traza_error *close_event(struct chrome *chrome, const char *rest)
{
	traza_text_add(&chrome->out, rest);
	return traza_sink_flush(&chrome->out, chrome->fd, false);
}

static struct traza_error *on_event(struct traza_sink *sink, const struct traza_export_event *event)
{
	struct chrome *chrome = (struct chrome *)sink;

	if (event->covered)
		return NULL;
	open_event(chrome, "\"i\",\"s\":\"t\",\"cat\":\"event\"", event->event->kind->name,
		   &event->actor, event->time);
	traza_text_add(&chrome->out, ",\"args\":");
	traza_sink_encode_json(sink, &chrome->out, event->fields);
	return close_event(chrome, "}");
}

static void add_stack(struct chrome *chrome, const char *key, const struct traza_stack *stack)
{
	traza_text_clear(&chrome->scratch);
	traza_sink_add_stack(&chrome->scratch, stack);
	add_string(&chrome->out, key, traza_text_string(&chrome->scratch));
}

/* The fields of its begin, and what only its end tells. */
static void add_arguments(struct chrome *chrome, const struct traza_slice *slice)
{
	struct traza_text *out = &chrome->out;
	const struct traza_system_call *call = slice->call;
	size_t inside = slice->begin_fields ? MAX(slice->begin_fields->length, 2) - 2 : 0;

	traza_text_add(out, ",\"args\":{");
	if (inside)
		traza_text_append(out, slice->begin_fields->data + 1, inside);
	if (call && call->returned) {
		add_number(out,
			   inside ? ",\"exit\":{\"ret\":" : "\"exit\":{\"ret\":", call->result);
		if (call->error)
			add_string(out, ",\"error\":", call->error);
		if (call->file)
			add_string(out, ",\"file\":", call->file->name);
		traza_text_add(out, "}");
	} else if (slice->kind == TRAZA_SLICE_NAMED && slice->end_fields) {
		traza_text_add(out, inside ? ",\"exit\":" : "\"exit\":");
		traza_sink_encode_json(&chrome->sink, out, slice->end_fields);
	} else if (slice->wait) {
		add_number(out, "\"holder_tid\":", slice->wait->holder_tid);
		add_stack(chrome, ",\"waiter\":", slice->wait->waiter);
		add_stack(chrome, ",\"holder\":", slice->wait->holder);
	}
	traza_text_add(out, "}");
}

static struct traza_error *add_keyed(struct chrome *chrome, const struct traza_slice *slice)
{
	int64_t id = (int64_t)++chrome->keyed;

	open_event(chrome, "\"b\",\"cat\":\"scope\"", slice->name, &slice->actor, slice->begin);
	add_number(&chrome->out, ",\"id\":", id);
	add_arguments(chrome, slice);
	traza_text_add(&chrome->out, "}");
	open_event(chrome, "\"e\",\"cat\":\"scope\"", slice->name, &slice->actor, slice->end);
	add_number(&chrome->out, ",\"id\":", id);
	traza_text_add(&chrome->out, ",\"args\":");
	traza_sink_encode_json(&chrome->sink, &chrome->out, slice->end_fields);
	return close_event(chrome, "}");
}

static struct traza_error *on_slice(struct traza_sink *sink, const struct traza_slice *slice)
{
	static const char *const kinds[] = {
		[TRAZA_SLICE_SCOPE] = "\"X\",\"cat\":\"scope\"",
		[TRAZA_SLICE_NAMED] = "\"X\",\"cat\":\"scope\"",
		[TRAZA_SLICE_CALL] = "\"X\",\"cat\":\"syscall\"",
		[TRAZA_SLICE_WAIT] = "\"X\",\"cat\":\"lock\"",
	};
	struct chrome *chrome = (struct chrome *)sink;

	if (slice->whole && slice->kind == TRAZA_SLICE_KEYED)
		return add_keyed(chrome, slice);
	open_on_row(chrome,
		    slice->whole ? kinds[slice->kind] : "\"i\",\"s\":\"t\",\"cat\":\"unfinished\"",
		    slice->name, slice->actor.thread,
		    row_of(chrome, &slice->actor, slice->wait ? WAITS_TID : 0), slice->begin);
	if (slice->whole)
		add_duration(chrome, slice->begin, slice->end);
	add_arguments(chrome, slice);
	return close_event(chrome, "}");
}

static struct traza_doer actor_of_cpu(int64_t number)
{
	return (struct traza_doer){ .origin.cpu = number };
}

static struct traza_error *on_loss(struct traza_sink *sink, const struct traza_loss *loss)
{
	struct chrome *chrome = (struct chrome *)sink;
	struct traza_doer nobody = actor_of_cpu(-1);

	open_event(chrome, "\"i\",\"s\":\"g\",\"cat\":\"loss\"", "lost", &nobody,
		   loss->end == TRAZA_TIME_MAX ? loss->begin : loss->end);
	traza_text_printf(&chrome->out, ",\"args\":{\"events\":%" PRIu64 ",\"packets\":%" PRIu64,
			  loss->events, loss->packets);
	return close_event(chrome, "}}");
}

static struct traza_error *end_turn(struct chrome *chrome, const struct traza_interval *turn)
{
	if (!turn->thread)
		return NULL;

	struct traza_doer cpu = actor_of_cpu(turn->cpu->number);

	open_event(chrome, "\"X\",\"cat\":\"cpu\"", turn->thread->name, &cpu, turn->begin);
	add_duration(chrome, turn->begin, turn->end);
	add_number(&chrome->out, ",\"args\":{\"tid\":", turn->thread->tid);
	return close_event(chrome, "}}");
}

static struct traza_error *on_cpu_state(struct traza_sink *sink,
					const struct traza_interval *interval)
{
	struct chrome *chrome = (struct chrome *)sink;

	TRAZA_NEED(traza_array_reserve(&chrome->turns, &chrome->turn_capacity,
				       interval->cpu->index + 1, sizeof(*chrome->turns)));

	struct traza_interval *turn = &chrome->turns[interval->cpu->index];

	if (turn->thread == interval->thread && turn->end == interval->begin) {
		turn->end = interval->end;
		return NULL;
	}
	TRAZA_TRY(end_turn(chrome, turn));
	*turn = *interval;
	return NULL;
}

static struct traza_error *add_name(struct chrome *chrome, const char *what,
				    struct traza_doer actor, const char *name)
{
	open_event(chrome, "\"M\"", what, &actor, chrome->sink.first_time);
	add_string(&chrome->out, ",\"args\":{\"name\":", name);
	return close_event(chrome, "}}");
}

static struct traza_error *name_thread(struct chrome *chrome, const struct traza_thread *thread)
{
	const struct traza_doer actor = { thread };

	if (thread->tid <= 0 || !thread->name[0] ||
	    !(thread->traced || traza_idmap_get(&chrome->rows, key_of(thread, 0))))
		return NULL;
	if (process_of(chrome, thread) == thread)
		TRAZA_TRY(add_name(chrome, "process_name", actor, thread->name));
	TRAZA_TRY(add_name(chrome, "thread_name", actor, thread->name));
	if (!traza_idmap_get(&chrome->rows, key_of(thread, WAITS_TID)))
		return NULL;
	traza_text_clear(&chrome->scratch);
	traza_text_printf(&chrome->scratch, "%s: lock waits", thread->name);
	open_on_row(chrome, "\"M\"", "thread_name", thread, row_of(chrome, &actor, WAITS_TID),
		    chrome->sink.first_time);
	add_string(&chrome->out, ",\"args\":{\"name\":", traza_text_string(&chrome->scratch));
	return close_event(chrome, "}}");
}

static struct traza_error *on_finish(struct traza_sink *sink, const struct traza_states *states)
{
	struct chrome *chrome = (struct chrome *)sink;
	const struct traza_thread *thread;
	const struct traza_cpu *cpu;

	for (size_t i = 0; i < chrome->turn_capacity; i++)
		TRAZA_TRY(end_turn(chrome, &chrome->turns[i]));
	TRAZA_TRY(add_name(chrome, "process_name", actor_of_cpu(-1), "Machine"));
	for (size_t i = 0; (cpu = traza_states_cpu(states, i)); i++) {
		traza_text_clear(&chrome->scratch);
		traza_text_printf(&chrome->scratch, "CPU %" PRId64, cpu->number);
		TRAZA_TRY(add_name(chrome, "thread_name", actor_of_cpu(cpu->number),
				   traza_text_string(&chrome->scratch)));
	}
	for (size_t i = 0; (thread = traza_states_thread(states, i)); i++)
		TRAZA_TRY(name_thread(chrome, thread));
	traza_text_printf(&chrome->out, "\n],\"otherData\":{\"start_ts\":\"%" PRId64 "\"}}\n",
			  sink->first_time);
	return traza_sink_flush(&chrome->out, chrome->fd, true);
}

static void free_sink(struct traza_sink *sink)
{
	struct chrome *chrome = (struct chrome *)sink;

	traza_text_cleanup(&chrome->out);
	traza_text_cleanup(&chrome->scratch);
	traza_idmap_cleanup(&chrome->rows);
	free(chrome->turns);
	free(chrome);
}

struct traza_error *traza_chrome_new(int fd, struct traza_sink **out)
{
	static const struct traza_sink_operations operations = {
		traza_sink_encode_json,	   on_event, on_slice, on_loss, on_finish, free_sink,
		.cpu_state = on_cpu_state,
	};
	struct chrome *chrome = malloc(sizeof(*chrome));

	TRAZA_NEED(chrome);
	*chrome = (struct chrome){ { &operations }, fd, .joint = "\n{\"ph\":" };
	traza_text_add(&chrome->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	*out = &chrome->sink;
	return NULL;
}
