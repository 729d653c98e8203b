/* The top level of CTF 2's metadata: a sequence of JSON objects, each after the byte 0x1E. */
#include <inttypes.h>
#include <string.h>

#include "ctf/metadata/ctf2.h"

#define RECORD_SEPARATOR 0x1E
/* A structure takes three levels of JSON: itself, its members, and one member. */
#define JSON_DEPTH (3 * TRAZA_MAX_DEPTH + 16)

#define ANY "type attributes extensions "
#define IDENTITY "namespace name uid "

struct identity {
	const char *name_space;
	const char *name;
	const char *uid;
};

static struct traza_error *read_identity(const struct traza_ctf2 *ctf2, struct json_object *json,
					 bool required, struct identity *out)
{
	*out = (struct identity){ 0 };
	TRAZA_TRY(traza_ctf2_string(ctf2, json, "namespace", TRAZA_OPTIONAL, &out->name_space));
	TRAZA_TRY(traza_ctf2_string(ctf2, json, "name", required, &out->name));
	return traza_ctf2_string(ctf2, json, "uid", required, &out->uid);
}

static struct traza_error *read_scope(struct traza_ctf2 *ctf2, struct json_object *json,
				      const char *key, struct traza_shape **out)
{
	TRAZA_TRY(traza_ctf2_field(ctf2, json, key, TRAZA_OPTIONAL, out));
	if (*out && (*out)->class.kind != TRAZA_FIELD_STRUCT)
		return traza_ctf2_error(ctf2, "'%s' must be a structure", key);
	return NULL;
}

static bool take_uuid(struct json_object *array, uint8_t *uuid)
{
	if (json_object_array_length(array) != TRAZA_UUID_BYTES)
		return false;
	for (size_t i = 0; i < TRAZA_UUID_BYTES; i++) {
		struct json_object *item = json_object_array_get_idx(array, i);
		int64_t byte = json_object_get_int64(item);

		if (!json_object_is_type(item, json_type_int) || byte < 0 || byte > UINT8_MAX)
			return false;
		uuid[i] = (uint8_t)byte;
	}
	return true;
}

static struct traza_error *read_preamble(struct traza_ctf2 *ctf2, struct json_object *json)
{
	struct traza_model *model = ctf2->draft->model;
	struct json_object *uuid = NULL;
	uint64_t version = 0;

	TRAZA_TRY(traza_ctf2_check(ctf2, json, ANY "version uuid "));
	TRAZA_TRY(traza_ctf2_unsigned(ctf2, json, "version", TRAZA_REQUIRED, &version));
	if (version != 2)
		return traza_ctf2_error(ctf2, "'version' must be 2, not %" PRIu64, version);
	TRAZA_TRY(traza_ctf2_get(ctf2, json, "uuid", TRAZA_OPTIONAL, json_type_array, &uuid));
	if (uuid && !take_uuid(uuid, model->uuid))
		return traza_ctf2_error(ctf2, "'uuid' must be 16 integers from 0 to 255");
	model->has_uuid = uuid != NULL;
	return NULL;
}

static struct traza_error *read_alias(struct traza_ctf2 *ctf2, struct json_object *json)
{
	struct traza_shape *shape = NULL;
	const char *name = NULL;

	TRAZA_TRY(traza_ctf2_check(ctf2, json, ANY "name field-class "));
	TRAZA_TRY(traza_ctf2_string(ctf2, json, "name", TRAZA_REQUIRED, &name));
	TRAZA_TRY(traza_ctf2_field(ctf2, json, "field-class", TRAZA_REQUIRED, &shape));
	return traza_ctf2_add_alias(ctf2, name, shape);
}

static struct traza_error *read_environment(const struct traza_ctf2 *ctf2, struct json_object *json)
{
	json_object_object_foreach(json, name, value) {
		struct traza_env_entry entry = {
			.name = traza_arena_string(ctf2->draft->model->arena, name, strlen(name)),
		};

		TRAZA_NEED(entry.name);
		if (json_object_is_type(value, json_type_int)) {
			entry.is_unsigned = json_object_get_uint64(value) > INT64_MAX;
			entry.integer = entry.is_unsigned ? (int64_t)json_object_get_uint64(value)
							  : json_object_get_int64(value);
		} else {
			TRAZA_TRY(traza_ctf2_string(ctf2, json, name, TRAZA_REQUIRED, &entry.text));
		}
		TRAZA_TRY(traza_draft_add_env(ctf2->draft, entry));
	}
	return NULL;
}

static struct traza_error *read_trace_class(struct traza_ctf2 *ctf2, struct json_object *json)
{
	struct traza_model *model = ctf2->draft->model;
	struct json_object *environment = NULL;
	struct identity identity;

	if (ctf2->has_trace_class || ctf2->draft->stream_count)
		return traza_ctf2_error(
			ctf2, "there can be only one trace class, before the data stream classes");
	ctf2->has_trace_class = true;
	TRAZA_TRY(traza_ctf2_check(ctf2, json,
				   ANY IDENTITY "environment packet-header-field-class "));
	TRAZA_TRY(read_identity(ctf2, json, TRAZA_OPTIONAL, &identity));
	model->name_space = identity.name_space;
	model->name = identity.name;
	model->uid = identity.uid;
	TRAZA_TRY(traza_ctf2_get(ctf2, json, "environment", TRAZA_OPTIONAL, json_type_object,
				 &environment));
	if (environment)
		TRAZA_TRY(read_environment(ctf2, environment));
	return read_scope(ctf2, json, "packet-header-field-class", &ctf2->draft->packet_header);
}

static struct traza_error *read_origin(const struct traza_ctf2 *ctf2, struct json_object *json,
				       struct traza_clock_class *clock)
{
	static const char *const origins[] = { "unix-epoch", NULL };
	struct json_object *origin = json_object_object_get(json, "origin");
	struct identity identity;
	int index = -1;

	if (json_object_is_type(origin, json_type_object)) {
		TRAZA_TRY(traza_ctf2_check(ctf2, origin, IDENTITY));
		return read_identity(ctf2, origin, TRAZA_REQUIRED, &identity);
	}
	TRAZA_TRY(traza_ctf2_word(ctf2, json, "origin", TRAZA_OPTIONAL, origins, &index));
	clock->unix_epoch = index == 0;
	return NULL;
}

static struct traza_error *read_offset(const struct traza_ctf2 *ctf2, struct json_object *json,
				       struct traza_clock_class *clock)
{
	struct json_object *offset = NULL;
	struct json_object *seconds = NULL;

	TRAZA_TRY(traza_ctf2_get(ctf2, json, "offset-from-origin", TRAZA_OPTIONAL, json_type_object,
				 &offset));
	if (!offset)
		return NULL;
	TRAZA_TRY(traza_ctf2_check(ctf2, offset, "seconds cycles "));
	TRAZA_TRY(traza_ctf2_get(ctf2, offset, "seconds", TRAZA_OPTIONAL, json_type_int, &seconds));
	TRAZA_TRY(
		traza_ctf2_unsigned(ctf2, offset, "cycles", TRAZA_OPTIONAL, &clock->offset_cycles));
	if (json_object_get_uint64(seconds) > INT64_MAX)
		return traza_ctf2_error(ctf2, "'seconds' does not fit in a signed 64-bit integer");
	clock->offset_seconds = json_object_get_int64(seconds);
	if (clock->offset_cycles >= clock->frequency)
		return traza_ctf2_error(ctf2, "'cycles' must be below the clock's frequency");
	return NULL;
}

static struct traza_error *read_clock_class(struct traza_ctf2 *ctf2, struct json_object *json)
{
	struct traza_clock_class *clock =
		TRAZA_ARENA_NEW(ctf2->draft->model->arena, struct traza_clock_class);
	struct identity identity;
	uint64_t accuracy;

	TRAZA_NEED(clock);
	TRAZA_TRY(traza_ctf2_check(
		ctf2, json,
		ANY IDENTITY
		"id frequency description origin offset-from-origin precision accuracy "));
	TRAZA_TRY(read_identity(ctf2, json, TRAZA_OPTIONAL, &identity));
	clock->name_space = identity.name_space;
	clock->name = identity.name;
	clock->uid = identity.uid;
	TRAZA_TRY(traza_ctf2_string(ctf2, json, "id", TRAZA_REQUIRED, &clock->id));
	TRAZA_TRY(
		traza_ctf2_string(ctf2, json, "description", TRAZA_OPTIONAL, &clock->description));
	TRAZA_TRY(traza_ctf2_unsigned(ctf2, json, "frequency", TRAZA_REQUIRED, &clock->frequency));
	if (!clock->frequency)
		return traza_ctf2_error(ctf2, "'frequency' must be above 0");
	TRAZA_TRY(traza_ctf2_unsigned(ctf2, json, "precision", TRAZA_OPTIONAL, &clock->precision));
	TRAZA_TRY(traza_ctf2_unsigned(ctf2, json, "accuracy", TRAZA_OPTIONAL, &accuracy));
	TRAZA_TRY(read_origin(ctf2, json, clock));
	TRAZA_TRY(read_offset(ctf2, json, clock));
	return traza_draft_add_clock(ctf2->draft, ctf2->fragment, clock);
}

static struct traza_error *read_stream_class(struct traza_ctf2 *ctf2, struct json_object *json)
{
	struct traza_draft *draft = ctf2->draft;
	struct traza_stream_draft *stream =
		TRAZA_ARENA_PUSH(draft->scratch, draft->streams, draft->stream_count);
	struct traza_stream_class *class =
		TRAZA_ARENA_NEW(draft->model->arena, struct traza_stream_class);
	const char *clock = NULL;
	struct identity identity;

	TRAZA_NEED(stream && class);
	*stream = (struct traza_stream_draft){ class, ctf2->fragment };
	TRAZA_TRY(traza_ctf2_check(
		ctf2, json,
		ANY IDENTITY
		"id default-clock-class-id packet-context-field-class "
		"event-record-header-field-class event-record-common-context-field-class "));
	TRAZA_TRY(read_identity(ctf2, json, TRAZA_OPTIONAL, &identity));
	TRAZA_TRY(traza_ctf2_unsigned(ctf2, json, "id", TRAZA_OPTIONAL, &class->id));
	TRAZA_TRY(traza_ctf2_string(ctf2, json, "default-clock-class-id", TRAZA_OPTIONAL, &clock));
	class->clock = clock ? traza_draft_clock(draft, clock) : NULL;
	if (clock && !class->clock)
		return traza_ctf2_error(ctf2, "clock '%.80s' is not declared before this use",
					clock);
	TRAZA_TRY(read_scope(ctf2, json, "packet-context-field-class", &stream->packet_context));
	TRAZA_TRY(read_scope(ctf2, json, "event-record-header-field-class", &stream->event_header));
	return read_scope(ctf2, json, "event-record-common-context-field-class",
			  &stream->common_context);
}

/* The log level and the EMF URI left the format; Babeltrace and LTTng keep them as attributes. */
static struct traza_error *read_event_attributes(const struct traza_ctf2 *ctf2,
						 struct json_object *json,
						 struct traza_event_class *class)
{
	static const char *const levels[] = {
		"emergency",	  "alert",	   "critical",	   "error",
		"warning",	  "notice",	   "info",	   "debug:system",
		"debug:program",  "debug:process", "debug:module", "debug:unit",
		"debug:function", "debug:line",	   "debug",	   NULL,
	};
	struct json_object *ours = json_object_object_get(
		json_object_object_get(json, "attributes"), "babeltrace.org,2020");
	struct json_object *level = json_object_object_get(ours, "log-level");

	if (json_object_is_type(level, json_type_string)) {
		int index = traza_ctf2_find_word(levels, json_object_get_string(level));

		class->has_log_level = index >= 0;
		class->log_level = MAX(index, 0);
	}
	if (!json_object_is_type(json_object_object_get(ours, "emf-uri"), json_type_string))
		return NULL;
	return traza_ctf2_string(ctf2, ours, "emf-uri", TRAZA_OPTIONAL, &class->emf_uri);
}

static struct traza_error *read_event_class(struct traza_ctf2 *ctf2, struct json_object *json)
{
	struct traza_draft *draft = ctf2->draft;
	struct traza_event_draft *event =
		TRAZA_ARENA_PUSH(draft->scratch, draft->events, draft->event_count);
	struct traza_event_class *class =
		TRAZA_ARENA_NEW(draft->model->arena, struct traza_event_class);
	struct identity identity;

	TRAZA_NEED(event && class);
	*event = (struct traza_event_draft){ .class = class,
					     .place = ctf2->fragment,
					     .has_id = true };
	TRAZA_TRY(traza_ctf2_check(
		ctf2, json,
		ANY IDENTITY
		"id data-stream-class-id payload-field-class specific-context-field-class "));
	TRAZA_TRY(read_identity(ctf2, json, TRAZA_OPTIONAL, &identity));
	class->name = identity.name;
	TRAZA_TRY(traza_ctf2_unsigned(ctf2, json, "id", TRAZA_OPTIONAL, &class->id));
	TRAZA_TRY(traza_ctf2_unsigned(ctf2, json, "data-stream-class-id", TRAZA_OPTIONAL,
				      &event->stream_id));
	TRAZA_TRY(read_event_attributes(ctf2, json, class));
	TRAZA_TRY(read_scope(ctf2, json, "specific-context-field-class", &event->specific_context));
	return read_scope(ctf2, json, "payload-field-class", &event->payload);
}

static struct traza_error *read_fragment(struct traza_ctf2 *ctf2, struct json_tokener *tokener,
					 const char *text, size_t length)
{
	static const char *const types[] = {
		"preamble",	     "field-class-alias",  "trace-class", "clock-class",
		"data-stream-class", "event-record-class", NULL,
	};
	static struct traza_error *(*const readers[])(struct traza_ctf2 *, struct json_object *) = {
		read_preamble,	  read_alias,	     read_trace_class,
		read_clock_class, read_stream_class, read_event_class,
	};
	TRAZA_AUTO(json) struct json_object *json = NULL;
	int type = 0;

	TRAZA_TRY(traza_ctf2_load(ctf2, tokener, text, length, &json));
	TRAZA_TRY(traza_ctf2_word(ctf2, json, "type", TRAZA_REQUIRED, types, &type));
	if ((readers[type] == read_preamble) != (ctf2->fragment == 1))
		return traza_ctf2_error(ctf2,
					"the first fragment, and no other, must be the preamble");
	return readers[type](ctf2, json);
}

static bool is_blank(const char *at, const char *end)
{
	while (at < end && *at && strchr(" \t\r\n", *at))
		at++;
	return at == end;
}

static inline void traza_tokener_cleanup(struct json_tokener **tokener)
{
	if (*tokener)
		json_tokener_free(*tokener);
}

struct traza_error *traza_ctf2_parse(struct traza_draft *draft, const char *text, size_t length)
{
	TRAZA_AUTO(tokener) struct json_tokener *tokener = json_tokener_new_ex(JSON_DEPTH);
	struct traza_ctf2 ctf2 = { .draft = draft };
	const char *end = text + length;

	TRAZA_NEED(tokener);
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	draft->model->major = 2;
	for (const char *at = text, *next; at < end; at = next + (next < end)) {
		next = memchr(at, RECORD_SEPARATOR, (size_t)(end - at));
		next = next ? next : end;
		if (is_blank(at, next))
			continue;
		if (at == text)
			return traza_draft_error(draft, 0,
						 "the text does not start with the byte 0x1E");
		TRAZA_NEED(TRAZA_ARENA_PUSH(draft->scratch, draft->fragment_offsets,
					    draft->fragment_count));
		draft->fragment_offsets[ctf2.fragment++] = (size_t)(at - 1 - text);
		TRAZA_TRY(read_fragment(&ctf2, tokener, at, (size_t)(next - at)));
	}
	if (!draft->stream_count)
		return traza_draft_error(draft, 0, "the file ends without a data stream class");
	return NULL;
}
