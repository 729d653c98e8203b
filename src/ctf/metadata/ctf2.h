/* The parts of the parser of CTF 2's metadata: checked access to JSON, and field classes. */
#pragma once

#include <json.h>

#include "ctf/metadata/draft.h"

struct traza_ctf2 {
	struct traza_draft *draft;
	uint32_t fragment;  /* its number, from 1 */
	const char *member; /* the innermost one that is being read, for messages; or NULL */
	bool has_trace_class;
};

#define TRAZA_OPTIONAL false
#define TRAZA_REQUIRED true

/* ctf2_json.c */
TRAZA_FORMAT(2, 3)
struct traza_error *traza_ctf2_error(const struct traza_ctf2 *ctf2, const char *format, ...);
/* Parses the whole of @text as one object. The caller releases *@out. */
struct traza_error *traza_ctf2_load(const struct traza_ctf2 *ctf2, struct json_tokener *tokener,
				    const char *text, size_t length, struct json_object **out);
/* Refuses @value, which is @what in a message, unless it has @type. */
struct traza_error *traza_ctf2_expect(const struct traza_ctf2 *ctf2, struct json_object *value,
				      const char *what, enum json_type type);
/*
 * Refuses a property that is not in @known, whose words each end with a space, and any extension.
 * "attributes" and "extensions" are checked here if @known has them.
 */
struct traza_error *traza_ctf2_check(const struct traza_ctf2 *ctf2, struct json_object *object,
				     const char *known);

/* These leave *@out as it is when a property that is not required is absent. */
struct traza_error *traza_ctf2_get(const struct traza_ctf2 *ctf2, struct json_object *object,
				   const char *key, bool required, enum json_type type,
				   struct json_object **out);
struct traza_error *traza_ctf2_unsigned(const struct traza_ctf2 *ctf2, struct json_object *object,
					const char *key, bool required, uint64_t *out);
/* A copy that the model owns. */
struct traza_error *traza_ctf2_string(const struct traza_ctf2 *ctf2, struct json_object *object,
				      const char *key, bool required, const char **out);
/* The index of the property's value in @words, which end with NULL. */
struct traza_error *traza_ctf2_word(const struct traza_ctf2 *ctf2, struct json_object *object,
				    const char *key, bool required, const char *const *words,
				    int *out);
struct traza_error *traza_ctf2_ranges(const struct traza_ctf2 *ctf2, struct json_object *value,
				      const char *what, struct traza_range_set *out);
/* The index of @text in @words, which end with NULL; or -1. */
int traza_ctf2_find_word(const char *const *words, const char *text);

/* ctf2_fields.c: the field class, or the name of an alias, in the property @key of @object. */
struct traza_error *traza_ctf2_field(struct traza_ctf2 *ctf2, struct json_object *object,
				     const char *key, bool required, struct traza_shape **out);
struct traza_error *traza_ctf2_add_alias(struct traza_ctf2 *ctf2, const char *name,
					 struct traza_shape *shape);

static inline void traza_json_cleanup(struct json_object **object)
{
	json_object_put(*object);
}
