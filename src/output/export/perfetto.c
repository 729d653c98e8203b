/*
 * Perfetto's protobuf format. A slice is written when it ends, since only then is it known to have
 * an end; Perfetto sorts packets by their time. Scheduling goes out as ftrace events.
 */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/idmap.h"
#include "ctf/table.h"
#include "output/export/protobuf.h"
#include "output/export/sink.h"
#include "output/json.h"

/* The numbers of fields and values in Perfetto's schema, each after the name of its message. */
enum {
	TRACE_PACKET = 1,
	PACKET_FTRACE_EVENTS = 1,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACK_DESCRIPTOR = 60,
	SEQUENCE_STATE_CLEARED = 1,
	SEQUENCE_NEEDS_STATE = 2,
	INTERNED_EVENT_NAMES = 2,
	INTERNED_ANNOTATION_NAMES = 3,
	NAME_IID = 1,
	NAME_NAME = 2,
	EVENT_ANNOTATIONS = 4,
	EVENT_TYPE = 9,
	EVENT_NAME_IID = 10,
	EVENT_TRACK_UUID = 11,
	TYPE_SLICE_BEGIN = 1,
	TYPE_SLICE_END = 2,
	TYPE_INSTANT = 3,
	ANNOTATION_NAME_IID = 1,
	ANNOTATION_BOOL = 2,
	ANNOTATION_UINT = 3,
	ANNOTATION_INT = 4,
	ANNOTATION_DOUBLE = 5,
	ANNOTATION_STRING = 6,
	ANNOTATION_POINTER = 7,
	ANNOTATION_JSON = 9,
	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT_UUID = 5,
	PROCESS_PID = 1,
	PROCESS_NAME = 6,
	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,
	BUNDLE_CPU = 1,
	BUNDLE_EVENT = 2,
	FTRACE_TIMESTAMP = 1,
	FTRACE_PID = 2,
	FTRACE_SCHED_SWITCH = 4,
	FTRACE_SCHED_WAKING = 20,
	SWITCH_PREV_COMM = 1, /* its pid and its priority follow, as they do the next one's */
	SWITCH_PREV_STATE = 4,
	SWITCH_NEXT_COMM = 5,
	WAKING_COMM = 1,
	WAKING_PID = 2,
};

/* The low bits of a track's uuid. Above them is a thread's index, a CPU's number, or a hash. */
enum track {
	TRACK_OF_THREAD = 1,
	TRACK_OF_PROCESS,
	TRACK_OF_CALLS,
	TRACK_OF_WAITS,
	TRACK_OF_KEYED,
	TRACK_OF_CPU,
	TRACK_OF_OTHERS,
	TRACK_OF_LOSSES,
	TRACK_OF_NAMED,
	TRACK_BITS = 4,
};

struct perfetto {
	struct traza_sink sink;
	int fd;
	struct traza_text out;
	struct traza_text annotations; /* of the packet to come, so that their names go out first */
	struct traza_text scratch;
	struct traza_table names;  /* to their ids; events' have the owner NULL */
	struct traza_idmap tracks; /* that were described */
};

static size_t open_packet(struct perfetto *perfetto, unsigned int flags)
{
	size_t packet = traza_wire_open(&perfetto->out, TRACE_PACKET);

	traza_wire_add_number(&perfetto->out, PACKET_SEQUENCE_ID, 1);
	if (flags)
		traza_wire_add_number(&perfetto->out, PACKET_SEQUENCE_FLAGS, flags);
	return packet;
}

static void add_text(struct traza_text *out, unsigned int field, const char *text, size_t length)
{
	size_t start = traza_wire_open(out, field);

	traza_sink_add_utf8(out, text, length);
	traza_wire_close(out, start);
}

static void add_string(struct traza_text *out, unsigned int field, const char *text)
{
	add_text(out, field, text, strlen(text));
}

/* Not while a packet is open. @name lasts as long as the export. */
static int64_t intern(struct perfetto *perfetto, unsigned int list, const char *name)
{
	struct traza_text *out = &perfetto->out;
	void **id =
		traza_table_put(&perfetto->names, list == INTERNED_EVENT_NAMES ? NULL : perfetto,
				name, strlen(name));

	out->failed |= !id;
	if (!id || *id)
		return id ? (intptr_t)*id : 0;
	*id = (void *)(uintptr_t)perfetto->names.count; // NOLINT(performance-no-int-to-ptr)

	size_t packet = open_packet(perfetto, SEQUENCE_NEEDS_STATE);
	size_t data = traza_wire_open(out, PACKET_INTERNED_DATA);
	size_t entry = traza_wire_open(out, list);

	traza_wire_add_number(out, NAME_IID, (intptr_t)*id);
	add_string(out, NAME_NAME, name);
	traza_wire_close(out, entry);
	traza_wire_close(out, data);
	traza_wire_close(out, packet);
	return (intptr_t)*id;
}

static size_t open_annotation(struct perfetto *perfetto, struct traza_text *out, const char *name)
{
	int64_t id = intern(perfetto, INTERNED_ANNOTATION_NAMES, name);
	size_t start = traza_wire_open(out, EVENT_ANNOTATIONS);

	traza_wire_add_number(out, ANNOTATION_NAME_IID, id);
	return start;
}

static void add_value(struct perfetto *perfetto, struct traza_text *out,
		      const struct traza_value *value)
{
	const struct traza_field_class *class = value->class;
	const char *label = class->mappings ? traza_value_label(value, 0) : NULL;
	struct traza_text *json = &perfetto->scratch;

	if (class->kind == TRAZA_FIELD_BOOL || class->mark == TRAZA_MARK_BOOL) {
		traza_wire_add_number(out, ANNOTATION_BOOL, value->u != 0);
	} else if (label) {
		add_string(out, ANNOTATION_STRING, label);
	} else if (traza_field_is_integer(class)) {
		traza_wire_add_number(out,
				      class->is_signed	  ? ANNOTATION_INT
				      : class->base == 16 ? ANNOTATION_POINTER
							  : ANNOTATION_UINT,
				      value->i);
	} else if (class->kind == TRAZA_FIELD_FLOAT) {
		traza_wire_add_field(out, ANNOTATION_DOUBLE, TRAZA_WIRE_FIXED64, value->u);
	} else if (traza_field_is_string(class)) {
		add_text(out, ANNOTATION_STRING, value->text, value->count);
	} else {
		traza_text_clear(json);
		if (traza_put_finish(json, traza_json_value(json, traza_put_start(json), value)))
			add_text(out, ANNOTATION_JSON, json->data, json->length);
		else
			out->failed = true;
	}
}

static void encode(struct traza_sink *sink, struct traza_text *out,
		   const struct traza_fields *fields)
{
	struct perfetto *perfetto = (struct perfetto *)sink;
	const struct traza_value *payload = &fields->scopes[TRAZA_SCOPE_PAYLOAD];

	for (uint32_t i = 0; payload->class && i < payload->count; i++) {
		const struct traza_member *member = &payload->class->members[i];

		if (!traza_field_is_data(member->class))
			continue;

		size_t start = open_annotation(perfetto, out, member->name);

		add_value(perfetto, out, &payload->items[i]);
		traza_wire_close(out, start);
	}
}

static void annotate_number(struct perfetto *perfetto, const char *name, int64_t value)
{
	size_t start = open_annotation(perfetto, &perfetto->annotations, name);

	traza_wire_add_number(&perfetto->annotations, ANNOTATION_INT, value);
	traza_wire_close(&perfetto->annotations, start);
}

static void annotate_text(struct perfetto *perfetto, const char *name, const char *text)
{
	size_t start = open_annotation(perfetto, &perfetto->annotations, name);

	add_string(&perfetto->annotations, ANNOTATION_STRING, text);
	traza_wire_close(&perfetto->annotations, start);
}

static uint64_t uuid_of(enum track kind, uint64_t number)
{
	return number << TRACK_BITS | kind;
}

static bool is_new(struct perfetto *perfetto, uint64_t uuid)
{
	if (traza_idmap_get(&perfetto->tracks, uuid))
		return false;
	perfetto->out.failed |= !traza_idmap_put(&perfetto->tracks, uuid, perfetto);
	return true;
}

/* A track may have a @parent, or be that of a @thread or of its process. @name may be NULL. */
static void describe(struct perfetto *perfetto, uint64_t uuid, const char *name, uint64_t parent,
		     const struct traza_thread *thread)
{
	struct traza_text *out = &perfetto->out;
	size_t packet = open_packet(perfetto, 0);
	size_t track = traza_wire_open(out, PACKET_TRACK_DESCRIPTOR);

	traza_wire_add_number(out, TRACK_UUID, (int64_t)uuid);
	if (name && !thread)
		add_string(out, TRACK_NAME, name);
	if (parent)
		traza_wire_add_number(out, TRACK_PARENT_UUID, (int64_t)parent);
	if (thread) {
		bool whole = uuid == uuid_of(TRACK_OF_PROCESS, thread->index);
		size_t owner = traza_wire_open(out, whole ? TRACK_PROCESS : TRACK_THREAD);

		traza_wire_add_number(out, whole ? PROCESS_PID : THREAD_PID,
				      (thread->process ?: thread)->tid);
		if (!whole)
			traza_wire_add_number(out, THREAD_TID, thread->tid);
		if (name && name[0])
			add_string(out, whole ? PROCESS_NAME : THREAD_NAME, name);
		traza_wire_close(out, owner);
	}
	traza_wire_close(out, track);
	traza_wire_close(out, packet);
}

static uint64_t owner_track(struct perfetto *perfetto, enum track kind,
			    const struct traza_thread *thread)
{
	uint64_t uuid = uuid_of(kind, thread->index);

	/* Its process may be learnt later, and Perfetto would take that for another thread. */
	if (is_new(perfetto, uuid) && (thread->process || kind == TRACK_OF_PROCESS))
		describe(perfetto, uuid, NULL, 0, thread);
	return uuid;
}

static uint64_t named_track(struct perfetto *perfetto, uint64_t uuid, const char *name,
			    uint64_t parent)
{
	if (is_new(perfetto, uuid))
		describe(perfetto, uuid, name, parent, NULL);
	return uuid;
}

static uint64_t track_of_actor(struct perfetto *perfetto, const struct traza_doer *actor)
{
	char name[48];

	if (actor->thread)
		return owner_track(perfetto, TRACK_OF_THREAD, actor->thread);
	if (actor->origin.cpu < 0)
		return named_track(perfetto, TRACK_OF_OTHERS, "Events", 0);
	snprintf(name, sizeof(name), "Events of CPU %" PRId64, actor->origin.cpu);
	return named_track(perfetto, uuid_of(TRACK_OF_CPU, (uint64_t)actor->origin.cpu), name, 0);
}

/* Perfetto shows tracks that have the same name and parent as one. */
static uint64_t track_of_slice(struct perfetto *perfetto, const struct traza_slice *slice)
{
	static const struct {
		enum track track;
		const char *name;
	} beside[] = {
		[TRAZA_SLICE_NAMED] = { TRACK_OF_NAMED, "scopes" },
		[TRAZA_SLICE_CALL] = { TRACK_OF_CALLS, "system calls" },
		[TRAZA_SLICE_WAIT] = { TRACK_OF_WAITS, "lock waits" },
	};
	const struct traza_thread *thread = slice->actor.thread;

	if (!thread || slice->kind == TRAZA_SLICE_SCOPE)
		return track_of_actor(perfetto, &slice->actor);
	if (slice->kind != TRAZA_SLICE_KEYED)
		return named_track(perfetto, uuid_of(beside[slice->kind].track, thread->index),
				   beside[slice->kind].name,
				   owner_track(perfetto, TRACK_OF_THREAD, thread));

	uint64_t process = owner_track(perfetto, TRACK_OF_PROCESS, thread->process ?: thread);
	uint64_t name = (uint64_t)intern(perfetto, INTERNED_EVENT_NAMES, slice->name);
	uint64_t hash = (name << 32 | slice->lane) * UINT64_C(0x9e3779b97f4a7c15) +
			process * UINT64_C(0xc2b2ae3d27d4eb4f);

	return named_track(perfetto, uuid_of(TRACK_OF_KEYED, hash ^ hash >> 32), slice->name,
			   process);
}

/* Perfetto has no time before 0, so a trace that begins there is moved. */
static int64_t stamp(const struct perfetto *perfetto, int64_t time)
{
	int64_t origin = MIN(perfetto->sink.first_time, 0);

	return (int64_t)((uint64_t)MAX(time, origin) - (uint64_t)origin);
}

/* Takes the annotations that were gathered. An end needs no @name. */
static void add_track_event(struct perfetto *perfetto, int64_t time, unsigned int type,
			    uint64_t track, const char *name)
{
	struct traza_text *out = &perfetto->out;
	int64_t id = name ? intern(perfetto, INTERNED_EVENT_NAMES, name) : 0;
	size_t packet = open_packet(perfetto, SEQUENCE_NEEDS_STATE);

	traza_wire_add_number(out, PACKET_TIMESTAMP, stamp(perfetto, time));

	size_t event = traza_wire_open(out, PACKET_TRACK_EVENT);

	traza_wire_add_number(out, EVENT_TYPE, type);
	traza_wire_add_number(out, EVENT_TRACK_UUID, (int64_t)track);
	if (name)
		traza_wire_add_number(out, EVENT_NAME_IID, id);
	traza_text_append(out, traza_text_string(&perfetto->annotations),
			  perfetto->annotations.length);
	out->failed |= perfetto->annotations.failed;
	traza_text_clear(&perfetto->annotations);
	traza_wire_close(out, event);
	traza_wire_close(out, packet);
}

static struct traza_error *go_on(struct perfetto *perfetto)
{
	return traza_sink_flush(&perfetto->out, perfetto->fd, false);
}

static struct traza_error *on_event(struct traza_sink *sink, const struct traza_export_event *event)
{
	struct perfetto *perfetto = (struct perfetto *)sink;

	if (event->covered)
		return NULL;
	encode(sink, &perfetto->annotations, event->fields);
	add_track_event(perfetto, event->time, TYPE_INSTANT,
			track_of_actor(perfetto, &event->actor), event->event->kind->name);
	return go_on(perfetto);
}

static void annotate_stack(struct perfetto *perfetto, const char *name,
			   const struct traza_stack *stack)
{
	traza_text_clear(&perfetto->scratch);
	traza_sink_add_stack(&perfetto->scratch, stack);
	annotate_text(perfetto, name, traza_text_string(&perfetto->scratch));
}

static void annotate_end(struct perfetto *perfetto, const struct traza_slice *slice)
{
	const struct traza_system_call *call = slice->call;

	if (slice->end_fields)
		encode(&perfetto->sink, &perfetto->annotations, slice->end_fields);
	if (call && call->file)
		annotate_text(perfetto, "file", call->file->name);
	if (call && call->returned)
		annotate_number(perfetto, "ret", call->result);
	if (call && call->error)
		annotate_text(perfetto, "error", call->error);
	if (slice->wait) {
		annotate_number(perfetto, "holder_tid", slice->wait->holder_tid);
		annotate_stack(perfetto, "waiter", slice->wait->waiter);
		annotate_stack(perfetto, "holder", slice->wait->holder);
	}
}

static struct traza_error *on_slice(struct traza_sink *sink, const struct traza_slice *slice)
{
	struct perfetto *perfetto = (struct perfetto *)sink;
	uint64_t track = track_of_slice(perfetto, slice);
	/* An inner scope is written first, so it must not have the time of the one around it. */
	int64_t begin = slice->begin +
			(int64_t)MIN(slice->ties, (uint64_t)slice->end - (uint64_t)slice->begin);

	if (slice->begin_fields)
		traza_text_append(&perfetto->annotations, traza_text_string(slice->begin_fields),
				  slice->begin_fields->length);
	add_track_event(perfetto, begin, slice->whole ? TYPE_SLICE_BEGIN : TYPE_INSTANT, track,
			slice->name);
	if (slice->whole) {
		annotate_end(perfetto, slice);
		add_track_event(perfetto, slice->end, TYPE_SLICE_END, track, NULL);
	}
	return go_on(perfetto);
}

static struct traza_error *on_loss(struct traza_sink *sink, const struct traza_loss *loss)
{
	struct perfetto *perfetto = (struct perfetto *)sink;
	int64_t time = loss->end == TRAZA_TIME_MAX ? loss->begin : loss->end;

	annotate_number(perfetto, "events", (int64_t)loss->events);
	annotate_number(perfetto, "packets", (int64_t)loss->packets);
	add_track_event(perfetto, MAX(time, sink->first_time), TYPE_INSTANT,
			named_track(perfetto, TRACK_OF_LOSSES, "Losses", 0), "lost");
	return go_on(perfetto);
}

/* The messages that an ftrace event lies in, the outermost first. */
struct ftrace_event {
	size_t starts[4];
};

static struct ftrace_event open_ftrace(struct perfetto *perfetto, int64_t time, int64_t cpu,
				       const struct traza_thread *thread, unsigned int field)
{
	struct traza_text *out = &perfetto->out;
	struct ftrace_event event = { { open_packet(perfetto, 0) } };

	event.starts[1] = traza_wire_open(out, PACKET_FTRACE_EVENTS);
	traza_wire_add_number(out, BUNDLE_CPU, cpu);
	event.starts[2] = traza_wire_open(out, BUNDLE_EVENT);
	traza_wire_add_number(out, FTRACE_TIMESTAMP, stamp(perfetto, time));
	traza_wire_add_number(out, FTRACE_PID, thread ? thread->tid : 0);
	event.starts[3] = traza_wire_open(out, field);
	return event;
}

static struct traza_error *close_ftrace(struct perfetto *perfetto, const struct ftrace_event *event)
{
	for (size_t i = TRAZA_COUNT(event->starts); i-- > 0;)
		traza_wire_close(&perfetto->out, event->starts[i]);
	return go_on(perfetto);
}

/* As today's kernels give it: 0 is runnable, 1 asleep, 2 in state D, and 16 dead. */
static int64_t state_of(const struct traza_thread *thread)
{
	if (!thread || thread->now->status == TRAZA_STATUS_PREEMPTED ||
	    thread->now->status == TRAZA_STATUS_WOKEN)
		return 0;
	return thread->now->status == TRAZA_STATUS_DEAD ? 16 : thread->now->uninterruptible ? 2 : 1;
}

static struct traza_error *on_handover(struct traza_sink *sink,
				       const struct traza_handover *handover)
{
	struct perfetto *perfetto = (struct perfetto *)sink;
	struct traza_text *out = &perfetto->out;

	if (!handover->threads[0] && !handover->threads[1])
		return NULL;

	struct ftrace_event event = open_ftrace(perfetto, handover->time, handover->cpu,
						handover->threads[0], FTRACE_SCHED_SWITCH);

	for (size_t i = 0; i < 2; i++) {
		const struct traza_thread *thread = handover->threads[i];
		unsigned int comm = i ? SWITCH_NEXT_COMM : SWITCH_PREV_COMM;

		add_string(out, comm, thread ? thread->name : "swapper");
		traza_wire_add_number(out, comm + 1, thread ? thread->tid : 0);
		traza_wire_add_number(out, comm + 2, thread ? handover->priorities[i] : 120);
	}
	traza_wire_add_number(out, SWITCH_PREV_STATE, state_of(handover->threads[0]));
	return close_ftrace(perfetto, &event);
}

static struct traza_error *on_wakeup(struct traza_sink *sink, const struct traza_wakeup *wakeup)
{
	struct perfetto *perfetto = (struct perfetto *)sink;
	struct ftrace_event event =
		open_ftrace(perfetto, wakeup->time, wakeup->cpu ? wakeup->cpu->number : 0,
			    wakeup->waker.thread, FTRACE_SCHED_WAKING);

	add_string(&perfetto->out, WAKING_COMM, wakeup->thread->name);
	traza_wire_add_number(&perfetto->out, WAKING_PID, wakeup->thread->tid);
	return close_ftrace(perfetto, &event);
}

/* Threads get their names only here, since a name may change and Perfetto keeps one. */
static struct traza_error *on_finish(struct traza_sink *sink, const struct traza_states *states)
{
	struct perfetto *perfetto = (struct perfetto *)sink;
	const struct traza_thread *thread;

	for (size_t i = 0; (thread = traza_states_thread(states, i)); i++) {
		uint64_t uuid = uuid_of(TRACK_OF_THREAD, i);

		if (thread->tid <= 0 ||
		    !(thread->traced || traza_idmap_get(&perfetto->tracks, uuid)))
			continue;
		if (thread->process == thread)
			describe(perfetto, uuid_of(TRACK_OF_PROCESS, i), thread->name, 0, thread);
		describe(perfetto, uuid, thread->name, 0, thread);
		TRAZA_TRY(go_on(perfetto));
	}
	return traza_sink_flush(&perfetto->out, perfetto->fd, true);
}

static void free_sink(struct traza_sink *sink)
{
	struct perfetto *perfetto = (struct perfetto *)sink;

	traza_text_cleanup(&perfetto->out);
	traza_text_cleanup(&perfetto->annotations);
	traza_text_cleanup(&perfetto->scratch);
	traza_table_cleanup(&perfetto->names);
	traza_idmap_cleanup(&perfetto->tracks);
	free(perfetto);
}

struct traza_error *traza_perfetto_new(int fd, struct traza_sink **out)
{
	static const struct traza_sink_operations operations = {
		encode, on_event, on_slice, on_loss, on_finish, free_sink, on_handover, on_wakeup,
	};
	struct perfetto *perfetto = malloc(sizeof(*perfetto));

	TRAZA_NEED(perfetto);
	*perfetto = (struct perfetto){ { &operations }, fd };
	traza_wire_close(&perfetto->out, open_packet(perfetto, SEQUENCE_STATE_CLEARED));
	*out = &perfetto->sink;
	return NULL;
}
