/* The names of TSDL types. An inner declaration hides an outer one until its braces close. */
#include <string.h>

#include "ctf/metadata/tsdl.h"

/* Besides the types themselves, a block and a few parentheses may be open. */
#define MAX_LEVEL (TRAZA_MAX_DEPTH + 8)

struct traza_tsdl_binding {
	const char *owner;
	const char *name;
	size_t length;
	unsigned int level;
	struct traza_shape *shape;
	struct traza_tsdl_binding *hidden;
	struct traza_tsdl_binding *older;
};

static const char *const space_names[TRAZA_SPACE_COUNT] = { "type", "struct", "variant", "enum" };

struct traza_error *traza_tsdl_open(struct traza_tsdl *tsdl, int bracket)
{
	if (++tsdl->level > MAX_LEVEL)
		return traza_draft_too_deep(tsdl->draft, tsdl->token.line);
	return traza_tsdl_expect(tsdl, bracket);
}

struct traza_error *traza_tsdl_close(struct traza_tsdl *tsdl, int bracket)
{
	for (; tsdl->bindings && tsdl->bindings->level == tsdl->level;
	     tsdl->bindings = tsdl->bindings->older) {
		const struct traza_tsdl_binding *binding = tsdl->bindings;
		void **visible = traza_table_put(&tsdl->draft->names, binding->owner, binding->name,
						 binding->length);

		TRAZA_NEED(visible);
		*visible = binding->hidden;
	}
	tsdl->level--;
	return traza_tsdl_expect(tsdl, bracket);
}

static enum traza_mark mark_of(const struct traza_token *name)
{
	static const char *const aliases[] = {
		[TRAZA_MARK_BOOL] = "traza_bool",
		[TRAZA_MARK_BYTE] = "traza_byte",
		[TRAZA_MARK_LENGTH] = "traza_length",
	};

	for (size_t mark = 0; mark < TRAZA_COUNT(aliases); mark++) {
		if (aliases[mark] && strlen(aliases[mark]) == name->length &&
		    memcmp(aliases[mark], name->text, name->length) == 0)
			return (enum traza_mark)mark;
	}
	return TRAZA_MARK_NONE;
}

struct traza_error *traza_tsdl_bind(struct traza_tsdl *tsdl, enum traza_tsdl_space space,
				    const struct traza_token *name, struct traza_shape *shape)
{
	struct traza_draft *draft = tsdl->draft;
	enum traza_mark mark = mark_of(name);

	if (mark && space == TRAZA_SPACE_ALIAS && shape->class.kind == TRAZA_FIELD_INTEGER &&
	    (mark != TRAZA_MARK_BYTE || shape->class.bits == 8)) {
		shape = traza_shape_copy(draft, shape);
		TRAZA_NEED(shape);
		shape->class.mark = (uint8_t)mark;
	}

	const char *owner = &tsdl->spaces[space];
	const char *text = traza_arena_string(draft->scratch, name->text, name->length);
	struct traza_tsdl_binding *binding =
		TRAZA_ARENA_NEW(draft->scratch, struct traza_tsdl_binding);

	TRAZA_NEED(text && binding);

	void **visible = traza_table_put(&draft->names, owner, text, name->length);

	TRAZA_NEED(visible);
	*binding = (struct traza_tsdl_binding){
		owner, text, name->length, tsdl->level, shape, *visible, tsdl->bindings,
	};
	if (binding->hidden && binding->hidden->level == tsdl->level)
		return TRAZA_TSDL_ERROR(tsdl, name->line, "%s '%.80s' is declared twice",
					space_names[space], text);
	*visible = tsdl->bindings = binding;
	return NULL;
}

struct traza_error *traza_tsdl_lookup(const struct traza_tsdl *tsdl, enum traza_tsdl_space space,
				      const struct traza_token *name, struct traza_shape **out)
{
	const struct traza_tsdl_binding *binding = traza_table_get(
		&tsdl->draft->names, &tsdl->spaces[space], name->text, name->length);

	if (!binding)
		return TRAZA_TSDL_ERROR(tsdl, name->line,
					"%s '%.*s' is not declared before this use",
					space_names[space], (int)MIN(name->length, 80), name->text);
	*out = binding->shape;
	return NULL;
}
