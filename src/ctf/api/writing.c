/* The public writer: checks each event, and adds it to an outlet. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "ctf/api/declaring.h"
#include "ctf/arena.h"
#include "ctf/event.h"
#include "ctf/write/encode.h"
#include "ctf/write/folder.h"

#define FIRST_OPTS_SIZE 24
#define MAX_STREAMS 65536
/* Readers refuse a larger event, and this leaves room for its header and numbers. */
#define MAX_DATA_BYTES (TRAZA_MAX_EVENT_BYTES - (1U << 20))

struct traza_ctf_writer {
	char *path;
	int dir;
	struct traza_model *model;
	size_t described; /* event classes that are in the metadata on disk */
	struct traza_outlet *outlets;
	uint32_t stream_count;
	struct traza_value *values; /* of the event that is being added */
	size_t value_capacity;
};

static void free_writer(struct traza_ctf_writer *writer)
{
	for (uint32_t i = 0; i < writer->stream_count; i++)
		traza_outlet_cleanup(&writer->outlets[i]);
	free(writer->outlets);
	free(writer->values);
	traza_model_free(writer->model);
	traza_fd_cleanup(&writer->dir);
	free(writer->path);
	free(writer);
}

static struct traza_error *write_metadata(struct traza_ctf_writer *writer)
{
	TRAZA_AUTO(description) struct traza_description description = { 0 };

	TRAZA_TRY(traza_describe(&description, writer->model, writer->model->uuid));
	TRAZA_TRY(traza_folder_put_metadata(writer->dir, ".", &description.text));
	writer->described = writer->model->event_count;
	return NULL;
}

/* The metadata goes first, so that what is on disk is a trace at every moment. */
static struct traza_error *flush_outlet(struct traza_ctf_writer *writer,
					struct traza_outlet *outlet)
{
	struct traza_error *err = NULL;

	traza_outlet_end_packet(outlet, 0);
	if (writer->described != writer->model->event_count)
		err = write_metadata(writer);
	if (!err)
		err = traza_outlet_flush(outlet);
	return err ? traza_error_wrap(err, "%s", writer->path) : NULL;
}

static struct traza_error *make_outlets(struct traza_ctf_writer *writer, uint32_t count)
{
	writer->outlets = calloc(count, sizeof(*writer->outlets));
	TRAZA_NEED(writer->outlets);
	for (; writer->stream_count < count; writer->stream_count++) {
		char *name;

		TRAZA_NEED(asprintf(&name, "stream_%" PRIu32, writer->stream_count) >= 0);
		writer->outlets[writer->stream_count] = (struct traza_outlet){
			.dir = writer->dir,
			.path = name,
			.uuid = writer->model->uuid,
			.id = writer->stream_count,
			.id_bits = traza_described_id_bits(writer->model->streams[0]),
			.has_clock = true,
		};
	}
	return NULL;
}

static struct traza_error *open_writer(struct traza_ctf_writer *writer, const char *path,
				       const struct traza_ctf_writer_opts *given)
{
	struct traza_ctf_writer_opts opts = { 0 };

	TRAZA_TRY(traza_api_options(&opts, sizeof(opts), FIRST_OPTS_SIZE, given));
	if (opts.stream_count > MAX_STREAMS)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "%" PRIu32 " streams are above the limit of %d",
				       opts.stream_count, MAX_STREAMS);
	TRAZA_TRY(traza_declare_model(opts.frequency ? opts.frequency : TRAZA_NS_PER_SEC,
				      opts.origin_ns, &writer->model));
	TRAZA_NEED(writer->path = strdup(path));
	TRAZA_TRY(traza_folder_make(AT_FDCWD, path));
	writer->dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (writer->dir < 0 || !traza_folder_is_empty(writer->dir))
		return traza_error_errno(writer->dir < 0 ? errno : ENOTEMPTY,
					 "cannot start a trace in %s", path);
	TRAZA_TRY(make_outlets(writer, MAX(opts.stream_count, 1)));

	struct traza_error *err = write_metadata(writer);

	return err ? traza_error_wrap(err, "%s", path) : NULL;
}

struct traza_ctf_error *traza_ctf_writer_open(const char *path,
					      const struct traza_ctf_writer_opts *opts,
					      struct traza_ctf_writer **writer)
{
	struct traza_ctf_writer *fresh = calloc(1, sizeof(*fresh));

	if (!fresh)
		return traza_api_error(traza_error_nomem());
	fresh->dir = -1;

	struct traza_error *err = open_writer(fresh, path, opts);

	if (err)
		free_writer(fresh);
	else
		*writer = fresh;
	return traza_api_error(err);
}

struct traza_ctf_error *traza_ctf_writer_declare(struct traza_ctf_writer *writer, const char *name,
						 const struct traza_ctf_field *fields, size_t count,
						 uint32_t *id)
{
	struct traza_error *err = traza_declare_event(writer->model, name, fields, count);

	if (!err)
		*id = (uint32_t)writer->model->event_count - 1;
	return traza_api_error(err);
}

static bool fits(const struct traza_field_class *class, const struct traza_ctf_arg *arg)
{
	uint64_t largest = UINT64_MAX >> (64 - class->bits) >> class->is_signed;

	if (arg->kind == TRAZA_CTF_SIGNED && arg->as.i < 0)
		return class->is_signed && ~arg->as.u <= largest;
	return arg->as.u <= largest;
}

/* Returns what is wrong with @arg, or NULL. *@room is what strings and bytes may still take. */
static const char *take_data(const struct traza_ctf_arg *arg, struct traza_value *value,
			     size_t *room)
{
	bool is_string = value->class->kind == TRAZA_FIELD_STRING;
	size_t length = arg->length;

	if (arg->kind != TRAZA_CTF_BLOB && !(is_string && arg->kind == TRAZA_CTF_TEXT))
		return is_string ? "needs traza_ctf_text()" : "needs traza_ctf_bytes()";
	value->text = !arg->as.data && arg->kind == TRAZA_CTF_TEXT ? "(null)" : arg->as.data;
	if (!value->text && length)
		return "has a length but no bytes";
	if (is_string && length)
		length = strnlen(value->text, MIN(length, *room + 1));
	if (length > *room)
		return "takes the event above the limit of 255 MiB";
	*room -= length;
	value->count = (uint32_t)length;
	return NULL;
}

static const char *take_arg(const struct traza_ctf_arg *arg, struct traza_value *value,
			    size_t *room)
{
	switch (value->class->kind) {
	case TRAZA_FIELD_INTEGER:
	case TRAZA_FIELD_BOOL:
		if (arg->kind != TRAZA_CTF_UNSIGNED && arg->kind != TRAZA_CTF_SIGNED)
			return "needs traza_ctf_unsigned() or traza_ctf_signed()";
		value->u = arg->as.u;
		return value->class->kind == TRAZA_FIELD_BOOL || fits(value->class, arg)
			       ? NULL
			       : "is too small for its value";
	case TRAZA_FIELD_FLOAT:
		value->f = arg->as.f;
		return arg->kind == TRAZA_CTF_REAL ? NULL : "needs traza_ctf_real()";
	default:
		return take_data(arg, value, room);
	}
}

static struct traza_error *take_args(struct traza_ctf_writer *writer,
				     const struct traza_event_class *event,
				     const struct traza_ctf_arg *args, size_t count)
{
	const struct traza_field_class *payload = event->payload;
	size_t room = MAX_DATA_BYTES;

	if (count != payload->member_count)
		return traza_error_new(TRAZA_ERR_USAGE, "%s has %" PRIu32 " fields, not %zu",
				       event->name, payload->member_count, count);
	TRAZA_NEED(traza_array_reserve(&writer->values, &writer->value_capacity, count,
				       sizeof(*writer->values)));
	for (size_t i = 0; i < count; i++) {
		writer->values[i].class = payload->members[i].class;

		const char *fault = take_arg(&args[i], &writer->values[i], &room);

		if (fault)
			return traza_error_new(TRAZA_ERR_USAGE, "%s: field '%s' %s", event->name,
					       payload->members[i].name, fault);
	}
	return NULL;
}

/* Checks the stream and the time, and writes out what is waiting if that is enough. */
static struct traza_error *make_room(struct traza_ctf_writer *writer, uint32_t stream,
				     uint64_t cycles)
{
	if (stream >= writer->stream_count)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "there is no stream %" PRIu32 "; stream_count is %" PRIu32,
				       stream, writer->stream_count);

	struct traza_outlet *outlet = &writer->outlets[stream];

	if (cycles < outlet->clock)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "time runs backward in stream %" PRIu32 ": %" PRIu64
				       " after %" PRIu64,
				       stream, cycles, outlet->clock);
	return outlet->bytes.length >= TRAZA_OUTLET_BYTES ? flush_outlet(writer, outlet) : NULL;
}

static struct traza_error *emit(struct traza_ctf_writer *writer, uint32_t stream, uint64_t cycles,
				uint32_t id, const struct traza_ctf_arg *args, size_t count)
{
	if (id >= writer->model->event_count)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "no event with the id %" PRIu32 " is declared", id);

	const struct traza_event_class *event = writer->model->events[id];

	TRAZA_TRY(take_args(writer, event, args, count));
	TRAZA_TRY(make_room(writer, stream, cycles));

	struct traza_outlet *outlet = &writer->outlets[stream];

	if (!outlet->in_packet)
		traza_outlet_begin_packet(outlet, cycles, false);
	traza_outlet_begin_event(outlet, id, cycles);
	traza_encode(outlet, NULL,
		     &(struct traza_value){ event->payload, .items = writer->values });
	TRAZA_NEED(!outlet->bytes.failed);
	return NULL;
}

struct traza_ctf_error *traza_ctf_writer_emit(struct traza_ctf_writer *writer, uint32_t stream,
					      uint64_t cycles, uint32_t id,
					      const struct traza_ctf_arg *args, size_t count)
{
	return traza_api_error(emit(writer, stream, cycles, id, args, count));
}

struct traza_ctf_error *traza_ctf_writer_lose(struct traza_ctf_writer *writer, uint32_t stream,
					      uint64_t cycles, uint64_t count)
{
	struct traza_error *err = make_room(writer, stream, cycles);

	if (err || !count)
		return traza_api_error(err);

	/* A loss is a rise in the count from one packet to the next, so there must be one before.
	 */
	struct traza_outlet *outlet = &writer->outlets[stream];

	if (!outlet->in_packet && !outlet->sequence_number)
		traza_outlet_begin_packet(outlet, 0, false);
	traza_outlet_end_packet(outlet, 0);
	outlet->discarded += count;
	traza_outlet_begin_packet(outlet, cycles, false);
	traza_outlet_end_packet(outlet, cycles);
	return NULL;
}

struct traza_ctf_error *traza_ctf_writer_flush(struct traza_ctf_writer *writer)
{
	struct traza_error *first = NULL;

	for (uint32_t i = 0; i < writer->stream_count; i++) {
		struct traza_error *err = flush_outlet(writer, &writer->outlets[i]);

		if (first)
			traza_error_free(err);
		else
			first = err;
	}
	return traza_api_error(first);
}

struct traza_ctf_error *traza_ctf_writer_close(struct traza_ctf_writer *writer)
{
	if (!writer)
		return NULL;

	struct traza_ctf_error *error = traza_ctf_writer_flush(writer);

	free_writer(writer);
	return error;
}
