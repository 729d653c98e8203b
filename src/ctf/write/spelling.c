/* Names in TSDL: how to spell a field's, and how one field can refer to another. */
#include <stdio.h>
#include <string.h>

#include "ctf/metadata/tsdl.h"
#include "ctf/write/describer.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz_ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/* Whether describe.c declares a type of this name: Babeltrace takes no field that is called so. */
static bool is_alias(const char *text)
{
	static const char *const endings[] = { "u8",	 "u16",	 "u32",	 "u64",	  "bool",
					       "length", "byte", "char", "float", "double" };

	for (size_t i = 0; strncmp(text, "traza_", 6) == 0 && i < TRAZA_COUNT(endings); i++) {
		if (strcmp(text + 6, endings[i]) == 0)
			return true;
	}
	return false;
}

bool traza_is_spelling(const char *text)
{
	size_t length = strlen(text);

	return length && strspn(text, NAME_CHARACTERS) == length &&
	       !(text[0] >= '0' && text[0] <= '9') && !is_alias(text) &&
	       traza_tsdl_word_kind(text, length) == TRAZA_TOKEN_NAME;
}

static const char *shown(const char *spelling)
{
	return spelling + (spelling[0] == '_');
}

static bool is_claimed(const struct traza_describer *describer, const void *owner,
		       const char *spelling)
{
	return traza_table_get(&describer->names, owner, shown(spelling), strlen(shown(spelling)));
}

bool traza_describer_claim(struct traza_describer *describer, const void *owner,
			   const char *spelling)
{
	void **known =
		traza_table_put(&describer->names, owner, shown(spelling), strlen(shown(spelling)));

	if (!known)
		describer->out->failed = true;
	else if (*known)
		return false;
	else
		*known = describer;
	return true;
}

const char *traza_describer_spell(struct traza_describer *describer, const void *owner,
				  const char *name, const char *suffix)
{
	size_t room = strlen(name) + strlen(suffix) + 32;
	char *text = traza_arena_alloc(describer->arena, room, 1);

	if (!text) {
		describer->out->failed = true;
		return "_";
	}

	size_t length = (size_t)snprintf(text, room, "_%s%s", name, suffix);

	for (char *at = text; *(at += strspn(at, NAME_CHARACTERS));) {
		*at = '_';
		describer->description->changes |= TRAZA_CHANGE_NAME;
	}
	/* The count of all names is a number that no earlier clash can have taken. */
	for (size_t number = 2; !traza_describer_claim(describer, owner, text);
	     number = MAX(number, describer->names.count) + 1) {
		(void)snprintf(text + length, room - length, "_%zu", number);
		if (!*suffix)
			describer->description->changes |= TRAZA_CHANGE_NAME;
	}
	return text[1] != '_' && traza_is_spelling(text + 1) ? text + 1 : text;
}

/* Appends the names of the levels below @top, down to @level, each with a dot. */
static void add_levels(struct traza_text *path, const struct traza_level *level,
		       const struct traza_level *top)
{
	if (level == top)
		return;
	add_levels(path, level->parent, top);
	traza_text_printf(path, "%s.", level->spelling);
}

static const char *path_from(struct traza_describer *describer, const struct traza_site *site,
			     const struct traza_level *top)
{
	TRAZA_AUTO(text) struct traza_text path = { 0 };

	add_levels(&path, site->level, top);
	traza_text_add(&path, site->spelling);

	const char *copy =
		traza_arena_string(describer->arena, traza_text_string(&path), path.length);

	describer->out->failed |= path.failed || !copy;
	return copy;
}

/* Whether a search for @spelling, from the next field outward, would stop before @top. */
static bool is_shadowed(const struct traza_describer *describer, const char *spelling,
			const struct traza_level *top)
{
	for (const struct traza_level *level = describer->level; level != top;
	     level = level->parent) {
		if (is_claimed(describer, level, spelling))
			return true;
	}
	return false;
}

const char *traza_describer_reference(struct traza_describer *describer,
				      const struct traza_field_class *class)
{
	const struct traza_site *site = &describer->sites[class->source_slot];
	bool is_tag = class->kind == TRAZA_FIELD_VARIANT; /* Babeltrace 2.0 takes no dot in one. */

	if (!class->source || site->class != class->source)
		return NULL;

	const struct traza_level *level = site->level;
	const char *first = site->spelling;

	for (; level && level->is_struct && !level->open; level = level->parent)
		first = level->spelling;
	if (level && level->is_struct && !is_shadowed(describer, first, level) &&
	    (!is_tag || level == site->level))
		return path_from(describer, site, level);
	while (level && level->is_struct)
		level = level->parent;
	return level || is_tag ? NULL : path_from(describer, site, NULL);
}

void traza_describer_quote(struct traza_describer *describer, const char *text)
{
	traza_text_add(describer->out, "\"");
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			traza_text_printf(describer->out, "\\%c", *text);
		else if ((unsigned char)*text < ' ')
			traza_text_printf(describer->out, "\\%03o", *text);
		else
			traza_text_append(describer->out, text, 1);
	}
	traza_text_add(describer->out, "\"");
}
