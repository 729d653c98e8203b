/* The fields of one event at a time. Each thread needs its own struct traza_fields. */
#pragma once

#include "ctf/event.h"

/* Memory for values, which is used again for each event. Private. */
struct traza_scratch {
	struct traza_scratch_block *blocks;
	char *next;
	size_t left;
};

/* Start from { 0 }. The values last until the next decoding, and no longer than their event. */
struct traza_fields {
	struct traza_value scopes[TRAZA_SCOPE_COUNT]; /* structures; no class where one is absent */

	struct traza_scratch scratch; /* private, like the rest */
	uint64_t *slots;
	size_t slot_capacity;
};

/* Decodes every scope; the event header only if another needs it. Fails only for lack of memory. */
struct traza_error *traza_fields_decode(struct traza_fields *fields,
					const struct traza_event *event);
/* The same, always with the event header. */
struct traza_error *traza_fields_decode_all(struct traza_fields *fields,
					    const struct traza_event *event);
void traza_fields_cleanup(struct traza_fields *fields);

/* Whether traza_event_origin() needs the fields of events of @kind. */
static inline bool traza_kind_has_origin(const struct traza_kind *kind)
{
	return kind->origin.any;
}

/* The origin that events of @kind can have: a number is 0, and @comm "", where they tell it. */
struct traza_origin traza_kind_origin(const struct traza_kind *kind);
/* Whether @member of the context @scope is the pid, tid, comm or cpu of the origin. */
bool traza_kind_member_is_origin(const struct traza_kind *kind, enum traza_scope scope,
				 uint32_t member);

/* @fields has @event decoded, unless traza_kind_has_origin() is false: then it may be NULL. */
struct traza_origin traza_event_origin(const struct traza_event *event,
				       const struct traza_fields *fields);

/* The way to one field in the events of one kind. */
struct traza_path;

/*
 * Looks up @text, as "rows" or "a.b[3].c", in the payload and then in each context, innermost
 * first. A path goes through optionals and variants, and may name the option. Sets *@out to NULL
 * if no event of @kind can have the field.
 */
struct traza_error *traza_path_new(const struct traza_kind *kind, const char *text,
				   struct traza_path **out);
/* The same, but it looks in @scope alone. */
struct traza_error *traza_path_new_in(const struct traza_kind *kind, enum traza_scope scope,
				      const char *text, struct traza_path **out);
/* The field in the decoded @fields. It has no class if this event lacks it. */
struct traza_value traza_path_get(const struct traza_path *path, const struct traza_fields *fields);
/* Whether the field is a number or a string that can be read with no decoding, as most can. */
bool traza_path_is_direct(const struct traza_path *path);
/* The class of that field; NULL if it is not direct. */
const struct traza_field_class *traza_path_direct_class(const struct traza_path *path);
/* Sets @value to the field of a direct @path in @event. */
void traza_path_read(const struct traza_path *path, const struct traza_event *event,
		     struct traza_value *value);
void traza_path_free(struct traza_path *path); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(path)
