#include "ctf/api/declaring.h"

#include <string.h>

#include "ctf/arena.h"
#include "ctf/table.h"
#include "ctf/write/folder.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz_ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define MAX_FIELDS 65535

static const struct {
	enum traza_field_kind kind;
	uint8_t bits;
	uint8_t base;
	bool is_signed;
} types[] = {
	[TRAZA_CTF_U8] = { TRAZA_FIELD_INTEGER, 8, 10 },
	[TRAZA_CTF_U16] = { TRAZA_FIELD_INTEGER, 16, 10 },
	[TRAZA_CTF_U32] = { TRAZA_FIELD_INTEGER, 32, 10 },
	[TRAZA_CTF_U64] = { TRAZA_FIELD_INTEGER, 64, 10 },
	[TRAZA_CTF_I8] = { TRAZA_FIELD_INTEGER, 8, 10, true },
	[TRAZA_CTF_I16] = { TRAZA_FIELD_INTEGER, 16, 10, true },
	[TRAZA_CTF_I32] = { TRAZA_FIELD_INTEGER, 32, 10, true },
	[TRAZA_CTF_I64] = { TRAZA_FIELD_INTEGER, 64, 10, true },
	[TRAZA_CTF_HEX32] = { TRAZA_FIELD_INTEGER, 32, 16 },
	[TRAZA_CTF_HEX64] = { TRAZA_FIELD_INTEGER, 64, 16 },
	[TRAZA_CTF_BOOL] = { TRAZA_FIELD_BOOL, 1, 10 },
	[TRAZA_CTF_FLOAT] = { TRAZA_FIELD_FLOAT, 32, 10 },
	[TRAZA_CTF_DOUBLE] = { TRAZA_FIELD_FLOAT, 64, 10 },
	[TRAZA_CTF_STRING] = { TRAZA_FIELD_STRING, 0, 10 },
	[TRAZA_CTF_BYTES] = { TRAZA_FIELD_DYNAMIC_BLOB, 0, 10 },
};

/* No field has this slot, so the description adds a length before each BLOB. */
#define NO_SLOT 1

static void set_origin(struct traza_clock_class *clock, int64_t origin_ns)
{
	const uint64_t second = TRAZA_NS_PER_SEC;
	int64_t rest = origin_ns % TRAZA_NS_PER_SEC;
	uint64_t ns = (uint64_t)(rest < 0 ? rest + TRAZA_NS_PER_SEC : rest);

	clock->offset_seconds = origin_ns / TRAZA_NS_PER_SEC - (rest < 0);
	clock->offset_cycles =
		clock->frequency / second * ns + clock->frequency % second * ns / second;
}

struct traza_error *traza_declare_model(uint64_t frequency, int64_t origin_ns,
					struct traza_model **out)
{
	struct parts {
		struct traza_model model;
		struct traza_clock_class clock;
		struct traza_stream_class stream;
		struct traza_stream_class *streams[1];
		struct traza_env_entry tracer;
	};
	TRAZA_AUTO(arena) struct traza_arena *arena = traza_arena_new();
	struct parts *parts = arena ? TRAZA_ARENA_NEW(arena, struct parts) : NULL;

	TRAZA_NEED(parts);
	parts->clock = (struct traza_clock_class){
		.id = "caller",
		.frequency = frequency,
		.unix_epoch = true,
	};
	set_origin(&parts->clock, origin_ns);
	parts->stream.clock = &parts->clock;
	parts->streams[0] = &parts->stream;
	parts->tracer = (struct traza_env_entry){ "tracer_name", "libtraza-ctf" };
	parts->model = (struct traza_model){
		.major = 1,
		.has_uuid = true,
		.env = &parts->tracer,
		.env_count = 1,
		.streams = parts->streams,
		.stream_count = 1,
		.slot_count = NO_SLOT + 1,
		.arena = TRAZA_MOVE(arena),
	};

	uint8_t *uuid = parts->model.uuid;

	traza_random_fill(uuid, TRAZA_UUID_BYTES);
	uuid[6] = (uuid[6] & 0x0F) | 0x40; /* A random UUID, by RFC 4122. */
	uuid[8] = (uuid[8] & 0x3F) | 0x80;
	*out = &parts->model;
	return NULL;
}

static struct traza_error *declare_labels(struct traza_arena *arena,
					  const struct traza_ctf_label *labels,
					  struct traza_field_class *class)
{
	struct traza_mappings *mappings = TRAZA_ARENA_NEW(arena, struct traza_mappings);
	struct traza_mapping *items = NULL;

	TRAZA_NEED(mappings);
	if (class->kind != TRAZA_FIELD_INTEGER)
		return traza_error_new(TRAZA_ERR_USAGE, "only an integer can have labels");
	for (; labels->name; labels++) {
		struct traza_range range = { (uint64_t)labels->value, (uint64_t)labels->value };
		struct traza_mapping *item = TRAZA_ARENA_PUSH(arena, items, mappings->count);

		TRAZA_NEED(item);
		item->label = traza_arena_string(arena, labels->name, strlen(labels->name));
		item->ranges = traza_arena_copy(arena, &range, 1, sizeof(range));
		item->range_count = 1;
		TRAZA_NEED(item->label && item->ranges);
	}
	mappings->items = items;
	class->mappings = mappings;
	return NULL;
}

static struct traza_error *declare_field(struct traza_arena *arena,
					 const struct traza_ctf_field *field,
					 struct traza_table *names, struct traza_member *member)
{
	size_t length = field->name ? strlen(field->name) : 0;

	if (!length || strspn(field->name, NAME_CHARACTERS) != length)
		return traza_error_new(TRAZA_ERR_USAGE, "a name must be letters, digits and '_'");
	if (field->type < TRAZA_CTF_U8 || field->type >= TRAZA_COUNT(types))
		return traza_error_new(TRAZA_ERR_USAGE, "%d is no type", field->type);

	void **known = traza_table_put(names, NULL, field->name, length);

	TRAZA_NEED(known);
	if (*known)
		return traza_error_new(TRAZA_ERR_USAGE, "it is declared twice");
	*known = member;
	member->name = traza_arena_string(arena, field->name, length);
	member->class = TRAZA_ARENA_NEW(arena, struct traza_field_class);
	TRAZA_NEED(member->name && member->class);
	*member->class = (struct traza_field_class){
		.kind = types[field->type].kind,
		.alignment = 8,
		.bits = types[field->type].bits,
		.base = types[field->type].base,
		.is_signed = types[field->type].is_signed,
		.source_slot = field->type == TRAZA_CTF_BYTES ? NO_SLOT : 0,
	};
	if (field->labels && field->labels->name)
		return declare_labels(arena, field->labels, member->class);
	return NULL;
}

struct traza_error *traza_declare_event(struct traza_model *model, const char *name,
					const struct traza_ctf_field *fields, size_t count)
{
	if (!name || !*name)
		return traza_error_new(TRAZA_ERR_USAGE, "an event needs a name");
	if (count > MAX_FIELDS)
		return traza_error_new(TRAZA_ERR_USAGE, "%s: %zu fields are above the limit of %d",
				       name, count, MAX_FIELDS);

	TRAZA_AUTO(table) struct traza_table names = { 0 };
	struct traza_arena *arena = model->arena;
	struct traza_event_class *event = TRAZA_ARENA_NEW(arena, struct traza_event_class);
	struct traza_field_class *payload = TRAZA_ARENA_NEW(arena, struct traza_field_class);

	TRAZA_NEED(event && payload);
	*payload = (struct traza_field_class){
		.kind = TRAZA_FIELD_STRUCT,
		.members = traza_arena_alloc(arena, count, sizeof(struct traza_member)),
		.member_count = (uint32_t)count,
	};
	*event = (struct traza_event_class){
		.id = model->event_count,
		.index = model->event_count,
		.name = traza_arena_string(arena, name, strlen(name)),
		.stream = model->streams[0],
		.payload = payload,
	};
	TRAZA_NEED(payload->members && event->name);
	for (size_t i = 0; i < count; i++) {
		struct traza_error *err =
			declare_field(arena, &fields[i], &names, &payload->members[i]);

		if (err)
			return traza_error_wrap(err, "%s: field '%s'", name,
						fields[i].name ? fields[i].name : "");
	}
	TRAZA_NEED(traza_arena_push(arena, &model->events, &model->event_count, sizeof(void *)));
	model->events[event->index] = event;
	model->streams[0]->events = model->events;
	model->streams[0]->event_count = model->event_count;
	return NULL;
}
