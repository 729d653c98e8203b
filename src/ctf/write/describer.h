/* The state that the parts of traza_describe() share. */
#pragma once

#include "ctf/arena.h"
#include "ctf/write/describe.h"

/* A structure, variant or array of the description. It lasts until the description is done. */
struct traza_level {
	struct traza_level *parent; /* NULL for a scope */
	const char *spelling;	    /* in its parent; for a scope, its absolute path */
	bool is_struct;
	bool open; /* the field that is being described is inside it */
};

/* Where the latest field with some slot was described. */
struct traza_site {
	const struct traza_field_class *class;
	const struct traza_level *level;
	const char *spelling;
};

/* Running out of memory sets out->failed, and the work goes on to no effect. */
struct traza_describer {
	struct traza_description *description;
	const struct traza_model *model;
	struct traza_text *out;
	struct traza_arena *arena;
	struct traza_table names; /* that each level has given out */
	struct traza_site *sites; /* by slot */
	struct traza_level *level;
	unsigned int indent;
	unsigned int byte_base; /* of the alias traza_byte; 0 until it is used */
};

/* spelling.c */
/* Whether Babeltrace takes @text as a field's name. */
bool traza_is_spelling(const char *text);
/* An identifier that readers show as @name + @suffix, or nearly, and that @owner lacks so far. */
const char *traza_describer_spell(struct traza_describer *describer, const void *owner,
				  const char *name, const char *suffix);
/* Notes that @owner has a field with this spelling. Returns false if it already had. */
bool traza_describer_claim(struct traza_describer *describer, const void *owner,
			   const char *spelling);
/* How the next field can name its length or tag, or NULL if it cannot. */
const char *traza_describer_reference(struct traza_describer *describer,
				      const struct traza_field_class *class);
void traza_describer_quote(struct traza_describer *describer, const char *text);

/* describe_fields.c */
/* Starts a scope. @path is how a length in it is named from a later one, as "event.fields". */
void traza_describer_begin(struct traza_describer *describer, struct traza_level *level,
			   const char *path);
/* Describes the visible members of the structure @class, which may be NULL. */
void traza_describer_members(struct traza_describer *describer,
			     const struct traza_field_class *class);
