#include "ctf/write/copier.h"

#include <stdio.h>

#include "ctf/arena.h"
#include "ctf/fields.h"
#include "ctf/write/copies.h"
#include "ctf/write/encode.h"

/* Where time runs backward a stream goes on in a new file, but noise must not make millions. */
#define MAX_RESTARTS 64

/* The copy of one of the reader's streams. */
struct stream {
	struct traza_outlet outlet;
	const struct traza_copy *copy; /* that its file is in; NULL until it has one */
	uint64_t serial;	       /* of the packet that the open one is a copy of */
	uint64_t end;		       /* of that packet, where it says */
	bool tells_loss; /* the open packet does, so it must span all of that packet */
	unsigned int restarts;
};

/* What makes readers take two files for one stream. */
struct identity {
	uint8_t trace[TRAZA_UUID_BYTES];
	uint64_t class_id;
	uint64_t id;
};

/* The latest gap in one thread's events. */
struct gap {
	int64_t thread[2]; /* pid and tid */
	uint64_t serial;
	bool pending;
};

struct traza_copier {
	int dir;
	struct traza_copies copies;
	struct stream *streams;
	size_t stream_capacity;
	struct traza_arena *arena;
	struct traza_table taken; /* identities, and the names of files */
	struct traza_table gaps;  /* by trace and thread */
	uint64_t spare_ids;
	struct traza_fields fields;
	struct traza_copy_totals totals;
};

struct traza_error *traza_copier_new(const struct traza_reader *reader, int dir,
				     struct traza_copier **out)
{
	TRAZA_AUTO(copier) struct traza_copier *copier = calloc(1, sizeof(*copier));

	TRAZA_NEED(copier);
	copier->dir = dir;
	copier->arena = traza_arena_new();
	TRAZA_NEED(copier->arena);
	TRAZA_TRY(traza_copies_make(&copier->copies, reader, dir));
	*out = TRAZA_MOVE(copier);
	return NULL;
}

/* Sets *@fresh to whether nobody had @key of @owner before. */
static struct traza_error *take(struct traza_copier *copier, const void *owner, const void *key,
				size_t length, bool *fresh)
{
	const char *kept = traza_arena_copy(copier->arena, key, length, 1);
	void **value = kept ? traza_table_put(&copier->taken, owner, kept, length) : NULL;

	TRAZA_NEED(value);
	*fresh = !*value;
	*value = copier;
	return NULL;
}

/* A stream keeps its id, which orders events of one instant, unless another has it. */
static struct traza_error *choose_id(struct traza_copier *copier, const struct traza_copy *copy,
				     const struct traza_packet *packet, uint64_t *id)
{
	struct identity identity = { .class_id = packet->class->id, .id = packet->stream_id };
	bool has_uuid = copy->trace->model->has_uuid;
	bool fresh = false;

	memcpy(identity.trace, copy->uuid, TRAZA_UUID_BYTES);
	for (;; identity.id = INT64_MAX / 2 + copier->spare_ids++) {
		TRAZA_TRY(take(copier, has_uuid ? NULL : copy->trace, &identity, sizeof(identity),
			       &fresh));
		if (fresh || !packet->class->clock)
			break;
	}
	*id = identity.id;
	return NULL;
}

static struct traza_error *choose_path(struct traza_copier *copier, const struct traza_copy *copy,
				       const struct traza_packet *packet, char **out)
{
	TRAZA_AUTO(text) struct traza_text path = { 0 };
	const char *slash = strrchr(packet->path, '/');
	bool fresh = false;

	for (size_t number = 1; !fresh; number++) {
		traza_text_clear(&path);
		if (copier->copies.count > 1)
			traza_text_printf(&path, "%s/", copy->folder);
		traza_text_add(&path, slash ? slash + 1 : packet->path);
		if (number > 1)
			traza_text_printf(&path, "-%zu", number);
		TRAZA_NEED(!path.failed);
		TRAZA_TRY(take(copier, copier, path.data, path.length, &fresh));
	}
	free(*out);
	*out = TRAZA_MOVE(path.data);
	return NULL;
}

static struct traza_error *flush(struct traza_copier *copier, struct stream *stream)
{
	copier->totals.bytes += stream->outlet.bytes.length;
	return traza_outlet_flush(&stream->outlet);
}

/* Ends the open packet where its source does, but no later than @next, where another starts. */
static struct traza_error *end_packet(struct traza_copier *copier, struct stream *stream,
				      uint64_t next)
{
	traza_outlet_end_packet(&stream->outlet, MIN(stream->end, next));
	return stream->outlet.bytes.length >= TRAZA_OUTLET_BYTES || stream->outlet.bytes.failed
		       ? flush(copier, stream)
		       : NULL;
}

/* Gives @stream a new file. It is the same stream in a later part of its trace, unless @anew. */
static struct traza_error *begin_file(struct traza_copier *copier, struct stream *stream,
				      const struct traza_packet *packet, bool anew)
{
	const struct traza_copy *copy = traza_copies_find(&copier->copies, packet->trace);
	struct traza_outlet *outlet = &stream->outlet;

	if (!copy)
		return traza_error_new(TRAZA_ERR_FAILED, "%s changed while it was being copied",
				       packet->trace->path);
	TRAZA_TRY(flush(copier, stream));
	TRAZA_TRY(choose_path(copier, copy, packet, &outlet->path));
	stream->copy = copy;
	outlet->dir = copier->dir;
	outlet->uuid = packet->trace->model->has_uuid ? copy->uuid : NULL;
	outlet->class_id = packet->class->id;
	outlet->id_bits = traza_described_id_bits(packet->class);
	outlet->has_clock = packet->class->clock != NULL;
	outlet->has_gap = traza_described_with_gap(packet->trace->model);
	outlet->file_bytes = 0;
	if (!anew)
		return NULL;
	outlet->clock = 0;
	outlet->discarded = 0;
	outlet->sequence_number =
		packet->roles & TRAZA_ROLE_SEQUENCE_NUMBER ? packet->sequence_number : 0;
	return choose_id(copier, copy, packet, &outlet->id);
}

/* Ends the stream's open packet, and makes it ready for one that starts at @begin. */
static struct traza_error *prepare(struct traza_copier *copier, struct stream *stream,
				   const struct traza_packet *packet, uint64_t begin)
{
	TRAZA_TRY(end_packet(copier, stream, begin));
	if (stream->copy && stream->copy->trace == packet->trace)
		return NULL;
	return begin_file(copier, stream, packet, !stream->copy);
}

/* Whether @packet has the bound @role, and it is no junk that Babeltrace would refuse. */
static bool has_bound(const struct traza_packet *packet, enum traza_role role, uint64_t cycles)
{
	return (packet->roles & role) &&
	       traza_clock_time(packet->class->clock, cycles) != TRAZA_TIME_MAX;
}

static void begin_packet(struct stream *stream, const struct traza_packet *packet, uint64_t begin,
			 bool gap)
{
	stream->serial = packet->serial;
	stream->end = has_bound(packet, TRAZA_ROLE_PACKET_END, packet->end_cycles)
			      ? packet->end_cycles
			      : 0;
	stream->tells_loss = false;
	traza_outlet_begin_packet(&stream->outlet, begin, gap);
	for (uint32_t i = 0; packet->context.class && i < packet->context.class->member_count; i++)
		traza_encode(&stream->outlet, &stream->copy->description,
			     &packet->context.items[i]);
}

static struct traza_error *find_stream(struct traza_copier *copier,
				       const struct traza_packet *packet, struct stream **out)
{
	TRAZA_NEED(traza_array_reserve(&copier->streams, &copier->stream_capacity,
				       packet->stream + 1, sizeof(*copier->streams)));
	*out = &copier->streams[packet->stream];
	return NULL;
}

static struct gap *find_gap(const struct traza_copier *copier, const struct traza_packet *packet)
{
	const int64_t thread[] = { packet->origin.pid, packet->origin.tid };

	return traza_table_get(&copier->gaps, packet->trace, (const char *)thread, sizeof(thread));
}

struct traza_error *traza_copier_add_gap(struct traza_copier *copier,
					 const struct traza_packet *packet)
{
	struct gap *gap = find_gap(copier, packet);

	if (!gap) {
		TRAZA_NEED(gap = TRAZA_ARENA_NEW(copier->arena, struct gap));
		*gap = (struct gap){ { packet->origin.pid, packet->origin.tid } };

		void **kept = traza_table_put(&copier->gaps, packet->trace,
					      (const char *)gap->thread, sizeof(gap->thread));

		TRAZA_NEED(kept);
		*kept = gap;
	}
	gap->pending |= gap->serial != packet->serial;
	gap->serial = packet->serial;
	return NULL;
}

/* Whether events of its thread are missing before the first that is copied from @packet. */
static bool take_gap(const struct traza_copier *copier, const struct traza_packet *packet)
{
	struct gap *gap = find_gap(copier, packet);
	bool pending = gap && gap->pending;

	if (gap)
		gap->pending = false;
	return pending || packet->after_gap || packet->after_damage;
}

/* Sees to it that the stream has a packet open in which @event may come next. */
static struct traza_error *make_room(struct traza_copier *copier, struct stream *stream,
				     const struct traza_event *event)
{
	const struct traza_packet *packet = event->packet;
	struct traza_outlet *outlet = &stream->outlet;
	bool backward = outlet->has_clock && event->cycles < outlet->clock &&
			stream->restarts < MAX_RESTARTS;
	bool first = stream->serial != packet->serial;
	uint64_t begin = event->cycles;

	if (!first && !backward &&
	    (traza_outlet_packet_bytes(outlet) < TRAZA_OUTLET_BYTES || stream->tells_loss))
		return NULL;
	if (first && (packet->roles & TRAZA_ROLE_PACKET_BEGIN))
		begin = MIN(begin, packet->begin_cycles);
	TRAZA_TRY(prepare(copier, stream, packet, begin));
	if (backward) {
		stream->restarts++;
		TRAZA_TRY(begin_file(copier, stream, packet, true));
	}
	begin_packet(stream, packet, begin, first && take_gap(copier, packet));
	return NULL;
}

struct traza_error *traza_copier_add(struct traza_copier *copier, const struct traza_event *events,
				     size_t count)
{
	struct stream *stream;

	if (!count)
		return NULL;
	TRAZA_TRY(find_stream(copier, events->packet, &stream));
	for (const struct traza_event *event = events; event < events + count; event++) {
		TRAZA_TRY(make_room(copier, stream, event));
		TRAZA_TRY(traza_fields_decode(&copier->fields, event));
		traza_outlet_begin_event(&stream->outlet, event->kind->class->id, event->cycles);
		for (int scope = TRAZA_SCOPE_COMMON_CONTEXT; scope < TRAZA_SCOPE_COUNT; scope++)
			traza_encode(&stream->outlet, &stream->copy->description,
				     &copier->fields.scopes[scope]);
	}
	copier->totals.events += count;
	return NULL;
}

/* The first reading of @clock, up to @latest, that is not before @time. */
static uint64_t cycles_at(const struct traza_clock_class *clock, int64_t time, uint64_t latest)
{
	uint64_t low = 0;

	while (low < latest) {
		uint64_t middle = low + (latest - low) / 2;

		if (traza_clock_time(clock, middle) < time)
			low = middle + 1;
		else
			latest = middle;
	}
	return low;
}

/*
 * A loss is a rise in a counter from one packet to the next, at some time after the first ends.
 * So if the packet before is not copied, an empty one stands for it.
 */
struct traza_error *traza_copier_add_loss(struct traza_copier *copier,
					  const struct traza_loss *loss)
{
	const struct traza_packet *packet = loss->packet;
	struct stream *stream;

	TRAZA_TRY(find_stream(copier, packet, &stream));

	struct traza_outlet *outlet = &stream->outlet;
	bool is_first = !stream->copy;

	if (stream->serial != packet->serial) {
		uint64_t begin = has_bound(packet, TRAZA_ROLE_PACKET_BEGIN, packet->begin_cycles)
					 ? packet->begin_cycles
					 : outlet->clock;
		uint64_t since = begin;

		if (packet->class->clock && loss->begin != TRAZA_TIME_MIN)
			since = cycles_at(packet->class->clock, loss->begin, begin);
		TRAZA_TRY(prepare(copier, stream, packet, begin));
		if (is_first ? !loss->maybe_earlier : since > outlet->clock) {
			begin_packet(stream, packet, since, false);
			traza_outlet_end_packet(outlet, since);
		}
		begin_packet(stream, packet, begin, packet->after_gap || packet->after_damage);
	}
	stream->tells_loss = true;
	outlet->discarded += loss->events;
	outlet->sequence_number += loss->packets;
	return NULL;
}

struct traza_error *traza_copier_finish(struct traza_copier *copier,
					struct traza_copy_totals *totals)
{
	for (size_t i = 0; i < copier->stream_capacity; i++) {
		TRAZA_TRY(end_packet(copier, &copier->streams[i], UINT64_MAX));
		TRAZA_TRY(flush(copier, &copier->streams[i]));
	}
	*totals = copier->totals;
	for (size_t i = 0; i < copier->copies.count; i++) {
		totals->bytes += copier->copies.items[i].description.text.length;
		totals->changes |= copier->copies.items[i].description.changes;
	}
	return NULL;
}

void traza_copier_free(struct traza_copier *copier)
{
	if (!copier)
		return;
	for (size_t i = 0; i < copier->stream_capacity; i++)
		traza_outlet_cleanup(&copier->streams[i].outlet);
	free(copier->streams);
	traza_fields_cleanup(&copier->fields);
	traza_table_cleanup(&copier->taken);
	traza_table_cleanup(&copier->gaps);
	traza_arena_free(copier->arena);
	traza_copies_cleanup(&copier->copies);
	free(copier);
}
