#include "ctf/metadata/draft.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

/* Members past this many are found through the table of names; the first ones, by a scan. */
#define SCANNED_MEMBERS 16

struct traza_error *traza_draft_init(struct traza_draft *draft, const char *path, size_t file_bytes)
{
	TRAZA_AUTO(arena) struct traza_arena *arena = traza_arena_new();

	TRAZA_NEED(arena);
	draft->path = path;
	draft->field_limit = (uint32_t)MIN(
		TRAZA_FREE_FIELD_CLASSES + (uint64_t)file_bytes * TRAZA_FIELD_CLASSES_PER_BYTE,
		TRAZA_MAX_FIELD_CLASSES);
	draft->model = TRAZA_ARENA_NEW(arena, struct traza_model);
	TRAZA_NEED(draft->model);
	draft->model->arena = TRAZA_MOVE(arena);
	draft->scratch = traza_arena_new();
	TRAZA_NEED(draft->scratch);
	return NULL;
}

void traza_draft_cleanup(struct traza_draft *draft)
{
	traza_table_cleanup(&draft->names);
	traza_arena_free(draft->scratch);
	traza_model_free(draft->model);
}

struct traza_error *traza_draft_error(const struct traza_draft *draft, uint32_t place,
				      const char *format, ...)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	char cause[512];
	va_list list;

	va_start(list, format);
	(void)vsnprintf(cause, sizeof(cause), format, list);
	va_end(list);

	if (place && place <= draft->fragment_count)
		traza_text_printf(&text, ": fragment %" PRIu32 " at byte %zu", place,
				  draft->fragment_offsets[place - 1]);
	else if (place)
		traza_text_printf(&text, ":%" PRIu32, place);
	traza_text_add(&text, ": ");
	traza_text_add_visible(&text, cause, strlen(cause));
	return traza_error_new(TRAZA_ERR_CORRUPT, "%s%s", draft->path, traza_text_string(&text));
}

/* The table holds indexes as well as pointers; 0 stays free to mean "absent". */
static void *index_to_value(size_t index)
{
	return (void *)(index + 1); /* NOLINT(performance-no-int-to-ptr) */
}

static ptrdiff_t value_to_index(const void *value)
{
	return (ptrdiff_t)(uintptr_t)value - 1;
}

struct traza_error *traza_draft_add_env(struct traza_draft *draft, struct traza_env_entry entry)
{
	struct traza_model *model = draft->model;
	void **known = traza_table_put(&draft->names, &model->env, entry.name, strlen(entry.name));

	TRAZA_NEED(known);
	if (!*known) {
		TRAZA_NEED(TRAZA_ARENA_PUSH(model->arena, model->env, model->env_count));
		*known = index_to_value(model->env_count - 1);
	}
	model->env[value_to_index(*known)] = entry;
	return NULL;
}

const struct traza_env_entry *traza_draft_env(const struct traza_draft *draft, const char *name)
{
	void *known = traza_table_get(&draft->names, &draft->model->env, name, strlen(name));

	return known ? &draft->model->env[value_to_index(known)] : NULL;
}

struct traza_error *traza_draft_add_clock(struct traza_draft *draft, uint32_t place,
					  struct traza_clock_class *clock)
{
	struct traza_model *model = draft->model;
	void **known = traza_table_put(&draft->names, &model->clocks, clock->id, strlen(clock->id));

	TRAZA_NEED(known);
	if (*known)
		return traza_draft_error(draft, place, "clock '%.80s' is declared twice",
					 clock->id);
	*known = clock;
	TRAZA_NEED(traza_arena_push(model->arena, &model->clocks, &model->clock_count,
				    sizeof(void *)));
	model->clocks[model->clock_count - 1] = clock;
	return NULL;
}

const struct traza_clock_class *traza_draft_clock(const struct traza_draft *draft, const char *id)
{
	return traza_table_get(&draft->names, &draft->model->clocks, id, strlen(id));
}

struct traza_shape *traza_shape_new(struct traza_draft *draft, enum traza_field_kind kind,
				    uint32_t place)
{
	struct traza_shape *shape = TRAZA_ARENA_NEW(draft->scratch, struct traza_shape);

	if (!shape)
		return NULL;
	shape->class.kind = kind;
	shape->class.line = place;
	shape->class.base = 10;
	shape->class.alignment = kind >= TRAZA_FIELD_VARINT && kind < TRAZA_FIELD_STRUCT ? 8 : 1;
	return shape;
}

struct traza_shape *traza_shape_copy(struct traza_draft *draft, const struct traza_shape *shape)
{
	return traza_arena_copy(draft->scratch, shape, 1, sizeof(*shape));
}

struct traza_error *traza_draft_too_deep(const struct traza_draft *draft, uint32_t place)
{
	return traza_draft_error(draft, place,
				 "types are nested deeper than the limit of %d levels",
				 TRAZA_MAX_DEPTH);
}

static struct traza_error *enclose(struct traza_draft *draft, struct traza_shape *shape,
				   uint32_t place, const struct traza_shape *inner)
{
	if (++draft->declared > TRAZA_MAX_FIELD_CLASSES)
		return traza_draft_error(draft, place,
					 "the metadata is above the limit of %d fields",
					 TRAZA_MAX_FIELD_CLASSES);
	shape->depth = MAX(shape->depth, inner->depth + 1);
	shape->nodes = MIN(shape->nodes + inner->nodes + 1, TRAZA_MAX_FIELD_CLASSES + 1);
	return shape->depth >= TRAZA_MAX_DEPTH ? traza_draft_too_deep(draft, place) : NULL;
}

/* A copy of a shape has the same members, so the first one's spelling stands for all of them. */
static const void *member_owner(const struct traza_shape *shape)
{
	return shape->members[0].spelling ? (const void *)shape->members[0].spelling : shape;
}

ptrdiff_t traza_shape_find(const struct traza_draft *draft, const struct traza_shape *shape,
			   const char *spelling)
{
	for (size_t i = 0; i < MIN(shape->member_count, SCANNED_MEMBERS); i++) {
		if (shape->members[i].spelling && strcmp(shape->members[i].spelling, spelling) == 0)
			return (ptrdiff_t)i;
	}
	if (shape->member_count <= SCANNED_MEMBERS)
		return -1;
	return value_to_index(
		traza_table_get(&draft->names, member_owner(shape), spelling, strlen(spelling)));
}

struct traza_error *traza_shape_add_member(struct traza_draft *draft, struct traza_shape *shape,
					   uint32_t place, struct traza_shape_member member)
{
	size_t index = shape->member_count;

	if (member.spelling && traza_shape_find(draft, shape, member.spelling) >= 0)
		return traza_draft_error(draft, place, "%s '%.80s' is declared twice",
					 shape->class.kind == TRAZA_FIELD_STRUCT ? "field"
										 : "option",
					 member.spelling);
	TRAZA_NEED(TRAZA_ARENA_PUSH(draft->scratch, shape->members, shape->member_count));
	shape->members[index] = member;
	if (member.spelling && index >= SCANNED_MEMBERS) {
		void **value = traza_table_put(&draft->names, member_owner(shape), member.spelling,
					       strlen(member.spelling));

		TRAZA_NEED(value);
		*value = index_to_value(index);
	}
	return enclose(draft, shape, place, member.shape);
}

struct traza_error *traza_shape_set_element(struct traza_draft *draft, struct traza_shape *shape,
					    struct traza_shape *element)
{
	shape->element = element;
	return enclose(draft, shape, shape->class.line, element);
}

struct traza_error *traza_draft_check_alignment(const struct traza_draft *draft, uint32_t place,
						uint64_t bits)
{
	if (!bits || (bits & (bits - 1)))
		return traza_draft_error(draft, place,
					 "alignment %" PRIu64 " is not a power of two", bits);
	if (bits > TRAZA_MAX_ALIGNMENT)
		return traza_draft_error(draft, place,
					 "alignment %" PRIu64 " is above the limit of %" PRIu32
					 " bits",
					 bits, TRAZA_MAX_ALIGNMENT);
	return NULL;
}
