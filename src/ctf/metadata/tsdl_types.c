/* TSDL's compound types, declarators and aliases. traza_tsdl_open() bounds the recursion. */
#include <string.h>

#include "ctf/metadata/tsdl.h"

static const struct traza_token implicit_container = { .text = "int", .length = 3 };

/* What comes before a declarator: a type, or the words of an alias, which '*' may still extend. */
struct specifier {
	struct traza_shape *shape;
	struct traza_token alias;
};

static struct traza_error *read_body(struct traza_tsdl *tsdl, struct traza_shape *shape);

/* Adds the next token to @name, after a space, and steps past it. */
static struct traza_error *extend_name(struct traza_tsdl *tsdl, struct traza_token *name)
{
	const struct traza_token *token = &tsdl->token;
	size_t length = name->length + 1 + token->length;

	if (!name->length) {
		*name = *token;
		return traza_tsdl_advance(tsdl);
	}
	if (length >= TRAZA_TSDL_WORDS)
		return TRAZA_TSDL_ERROR(
			tsdl, token->line,
			"a type name of several words is above the limit of %d bytes",
			TRAZA_TSDL_WORDS - 1);

	char *text = traza_arena_alloc(tsdl->draft->scratch, length, 1);

	TRAZA_NEED(text);
	memcpy(text, name->text, name->length);
	text[name->length] = ' ';
	memcpy(text + name->length + 1, token->text, token->length);
	name->text = text;
	name->length = length;
	return traza_tsdl_advance(tsdl);
}

static struct traza_error *read_stars(struct traza_tsdl *tsdl, struct traza_token *name)
{
	while (tsdl->token.kind == '*' || tsdl->token.kind == TRAZA_TOKEN_CONST)
		TRAZA_TRY(extend_name(tsdl, name));
	return NULL;
}

/* Words such as `unsigned long`. A plain name after the first is the declarator's, not ours. */
static struct traza_error *read_alias_words(struct traza_tsdl *tsdl, struct traza_token *name)
{
	bool named = false;

	for (;;) {
		int kind = tsdl->token.kind;

		if (kind != TRAZA_TOKEN_CONST && kind != TRAZA_TOKEN_C_TYPE &&
		    (kind != TRAZA_TOKEN_NAME || named))
			return named ? NULL : traza_tsdl_unexpected(tsdl, "a type name");
		named |= kind != TRAZA_TOKEN_CONST;
		TRAZA_TRY(extend_name(tsdl, name));
	}
}

static struct traza_error *read_optional_name(struct traza_tsdl *tsdl, struct traza_token *name)
{
	*name = (struct traza_token){ .line = tsdl->token.line };
	TRAZA_TRY(traza_tsdl_advance(tsdl)); /* The keyword. */
	return tsdl->token.kind == TRAZA_TOKEN_NAME ? extend_name(tsdl, name) : NULL;
}

/* Moves a leading scope, such as `event.fields`, or `env`, out of the names. */
static void split_origin(struct traza_location *location)
{
	static const char *const origins[TRAZA_SCOPE_COUNT][4] = {
		{ "trace", "packet", "header" }, { "stream", "packet", "context" },
		{ "stream", "event", "header" }, { "stream", "event", "context" },
		{ "event", "context" },		 { "event", "fields" },
	};

	if (location->count == 2 && strcmp(location->names[0], "env") == 0)
		location->env = location->names[1];
	for (size_t scope = 0; scope < TRAZA_SCOPE_COUNT; scope++) {
		size_t same = 0;

		while (origins[scope][same] && same + 1 < location->count &&
		       strcmp(origins[scope][same], location->names[same]) == 0)
			same++;
		if (!origins[scope][same]) {
			location->absolute = true;
			location->origin = (enum traza_scope)scope;
			location->names += same;
			location->count -= same;
			return;
		}
	}
}

static struct traza_error *read_location(struct traza_tsdl *tsdl, const char *wanted,
					 const struct traza_location **out)
{
	struct traza_arena *scratch = tsdl->draft->scratch;
	struct traza_location *location = TRAZA_ARENA_NEW(scratch, struct traza_location);

	TRAZA_NEED(location);
	for (;;) {
		if (tsdl->token.kind < TRAZA_TOKEN_NAME)
			return traza_tsdl_unexpected(tsdl, wanted);

		const char **name = TRAZA_ARENA_PUSH(scratch, location->names, location->count);

		TRAZA_NEED(name);
		*name = traza_tsdl_token_text(tsdl, scratch);
		TRAZA_NEED(*name);
		TRAZA_TRY(traza_tsdl_advance(tsdl));
		if (tsdl->token.kind != '.')
			break;
		TRAZA_TRY(traza_tsdl_advance(tsdl));
	}
	split_origin(location);
	for (size_t i = 0; !location->env && i < location->count; i++) {
		const char *name = location->names[i];

		if (traza_tsdl_word_kind(name, strlen(name)) != TRAZA_TOKEN_NAME)
			return TRAZA_TSDL_ERROR(tsdl, tsdl->token.line,
						"expected %s, found the reserved word '%s'", wanted,
						name);
	}
	*out = location;
	return NULL;
}

static struct traza_error *read_alignment(struct traza_tsdl *tsdl, struct traza_shape *shape)
{
	TRAZA_TRY(traza_tsdl_advance(tsdl));
	TRAZA_TRY(traza_tsdl_expect(tsdl, '('));
	if (tsdl->token.kind != TRAZA_TOKEN_NUMBER)
		return traza_tsdl_unexpected(tsdl, "an alignment in bits");
	TRAZA_TRY(traza_draft_check_alignment(tsdl->draft, tsdl->token.line, tsdl->token.number));
	shape->class.alignment = MAX(shape->class.alignment, (uint32_t)tsdl->token.number);
	TRAZA_TRY(traza_tsdl_advance(tsdl));
	return traza_tsdl_expect(tsdl, ')');
}

static struct traza_error *read_struct(struct traza_tsdl *tsdl, struct traza_shape **out)
{
	struct traza_token name;

	TRAZA_TRY(read_optional_name(tsdl, &name));
	if (name.length && tsdl->token.kind != '{') {
		TRAZA_TRY(traza_tsdl_lookup(tsdl, TRAZA_SPACE_STRUCT, &name, out));
		if (tsdl->token.kind != TRAZA_TOKEN_ALIGN)
			return NULL;
		TRAZA_NEED(*out = traza_shape_copy(tsdl->draft, *out));
		return read_alignment(tsdl, *out);
	}
	TRAZA_NEED(*out = traza_shape_new(tsdl->draft, TRAZA_FIELD_STRUCT, name.line));
	TRAZA_TRY(read_body(tsdl, *out));
	if (tsdl->token.kind == TRAZA_TOKEN_ALIGN)
		TRAZA_TRY(read_alignment(tsdl, *out));
	return name.length ? traza_tsdl_bind(tsdl, TRAZA_SPACE_STRUCT, &name, *out) : NULL;
}

/* A named variant, used again. A relative tag that it was declared with meant another place. */
static struct traza_error *reuse_variant(struct traza_tsdl *tsdl, const struct traza_token *name,
					 const struct traza_location *tag, struct traza_shape **out)
{
	TRAZA_TRY(traza_tsdl_lookup(tsdl, TRAZA_SPACE_VARIANT, name, out));
	if (!tag && (*out)->location && (*out)->location->absolute)
		return NULL;
	TRAZA_NEED(*out = traza_shape_copy(tsdl->draft, *out));
	(*out)->location = tag;
	(*out)->class.line = name->line;
	return NULL;
}

static struct traza_error *read_variant(struct traza_tsdl *tsdl, struct traza_shape **out)
{
	const struct traza_location *tag = NULL;
	struct traza_token name;

	TRAZA_TRY(read_optional_name(tsdl, &name));
	if (tsdl->token.kind == '<') {
		TRAZA_TRY(traza_tsdl_advance(tsdl));
		TRAZA_TRY(read_location(tsdl, "the name of the variant's tag", &tag));
		TRAZA_TRY(traza_tsdl_expect(tsdl, '>'));
	}
	if (name.length && tsdl->token.kind != '{')
		return reuse_variant(tsdl, &name, tag, out);
	TRAZA_NEED(*out = traza_shape_new(tsdl->draft, TRAZA_FIELD_VARIANT, name.line));
	(*out)->location = tag;
	TRAZA_TRY(read_body(tsdl, *out));
	return name.length ? traza_tsdl_bind(tsdl, TRAZA_SPACE_VARIANT, &name, *out) : NULL;
}

static struct traza_error *read_container(struct traza_tsdl *tsdl, struct traza_shape **out)
{
	struct traza_token alias = implicit_container;

	alias.line = tsdl->token.line;
	if (tsdl->token.kind == ':') {
		TRAZA_TRY(traza_tsdl_advance(tsdl));
		if (tsdl->token.kind == TRAZA_TOKEN_INTEGER)
			return traza_tsdl_scalar(tsdl, out);
		alias.length = 0;
		TRAZA_TRY(read_alias_words(tsdl, &alias));
	}
	return traza_tsdl_lookup(tsdl, TRAZA_SPACE_ALIAS, &alias, out);
}

static struct traza_error *read_enum(struct traza_tsdl *tsdl, struct traza_shape **out)
{
	struct traza_token name;

	TRAZA_TRY(read_optional_name(tsdl, &name));
	if (name.length && tsdl->token.kind != '{' && tsdl->token.kind != ':')
		return traza_tsdl_lookup(tsdl, TRAZA_SPACE_ENUM, &name, out);
	TRAZA_TRY(read_container(tsdl, out));
	if ((*out)->class.kind != TRAZA_FIELD_INTEGER || (*out)->class.mappings)
		return TRAZA_TSDL_ERROR(tsdl, name.line,
					"an enum must be based on an integer type");
	TRAZA_NEED(*out = traza_shape_copy(tsdl->draft, *out));
	(*out)->class.line = name.line;
	(*out)->class.mark = TRAZA_MARK_NONE;
	TRAZA_TRY(traza_tsdl_enumerators(tsdl, *out));
	return name.length ? traza_tsdl_bind(tsdl, TRAZA_SPACE_ENUM, &name, *out) : NULL;
}

static struct traza_error *read_specifier(struct traza_tsdl *tsdl, struct specifier *out)
{
	*out = (struct specifier){ 0 };
	while (tsdl->token.kind == TRAZA_TOKEN_CONST)
		TRAZA_TRY(extend_name(tsdl, &out->alias));
	switch (tsdl->token.kind) {
	case TRAZA_TOKEN_INTEGER:
	case TRAZA_TOKEN_FLOATING_POINT:
	case TRAZA_TOKEN_STRING_TYPE:
		return traza_tsdl_scalar(tsdl, &out->shape);
	case TRAZA_TOKEN_STRUCT:
		return read_struct(tsdl, &out->shape);
	case TRAZA_TOKEN_VARIANT:
		return read_variant(tsdl, &out->shape);
	case TRAZA_TOKEN_ENUM:
		return read_enum(tsdl, &out->shape);
	default:
		return read_alias_words(tsdl, &out->alias);
	}
}

/* A pointer is no type of its own in TSDL: `void *` is only a name that an alias may have. */
static struct traza_error *read_base(struct traza_tsdl *tsdl, const struct specifier *specifier,
				     struct traza_shape **out)
{
	struct traza_token alias = specifier->alias;

	*out = specifier->shape;
	if (*out)
		return NULL;
	TRAZA_TRY(read_stars(tsdl, &alias));
	return traza_tsdl_lookup(tsdl, TRAZA_SPACE_ALIAS, &alias, out);
}

/* The arrays of one declarator, outermost first, before they have their elements. */
struct dimensions {
	struct traza_shape *arrays[TRAZA_MAX_DEPTH];
	size_t count;
};

static struct traza_error *read_dimensions(struct traza_tsdl *tsdl, struct dimensions *dimensions)
{
	while (tsdl->token.kind == '[') {
		if (dimensions->count == TRAZA_MAX_DEPTH)
			return traza_draft_too_deep(tsdl->draft, tsdl->token.line);

		struct traza_shape *array =
			traza_shape_new(tsdl->draft, TRAZA_FIELD_STATIC_ARRAY, tsdl->token.line);

		TRAZA_NEED(array);
		dimensions->arrays[dimensions->count++] = array;
		TRAZA_TRY(traza_tsdl_advance(tsdl));
		if (tsdl->token.kind == TRAZA_TOKEN_NUMBER) {
			array->class.length = tsdl->token.number;
			TRAZA_TRY(traza_tsdl_advance(tsdl));
		} else {
			TRAZA_TRY(read_location(tsdl, "a length or a field's name",
						&array->location));
			if (!array->location->env)
				array->class.kind = TRAZA_FIELD_DYNAMIC_ARRAY;
		}
		TRAZA_TRY(traza_tsdl_expect(tsdl, ']'));
	}
	return NULL;
}

/* Reads `name[2][n]`, or only the brackets if @name is NULL, and gives the whole type. */
static struct traza_error *read_declarator(struct traza_tsdl *tsdl,
					   const struct specifier *specifier,
					   struct traza_token *name, struct traza_shape **out)
{
	struct dimensions dimensions;
	size_t parentheses = 0;

	dimensions.count = 0;
	TRAZA_TRY(read_base(tsdl, specifier, out));
	for (; tsdl->token.kind == '('; parentheses++)
		TRAZA_TRY(traza_tsdl_advance(tsdl));
	if (name) {
		*name = tsdl->token;
		if (name->kind != TRAZA_TOKEN_NAME)
			return traza_tsdl_unexpected(tsdl, "a name");
		TRAZA_TRY(traza_tsdl_advance(tsdl));
	}
	TRAZA_TRY(read_dimensions(tsdl, &dimensions));
	while (parentheses--) {
		TRAZA_TRY(traza_tsdl_expect(tsdl, ')'));
		TRAZA_TRY(read_dimensions(tsdl, &dimensions));
	}
	while (dimensions.count--) {
		TRAZA_TRY(traza_shape_set_element(tsdl->draft, dimensions.arrays[dimensions.count],
						  *out));
		*out = dimensions.arrays[dimensions.count];
	}
	return NULL;
}

struct traza_error *traza_tsdl_type(struct traza_tsdl *tsdl, struct traza_shape **out)
{
	struct specifier specifier;

	TRAZA_TRY(read_specifier(tsdl, &specifier));
	return read_declarator(tsdl, &specifier, NULL, out);
}

static struct traza_error *add_field(struct traza_tsdl *tsdl, struct traza_shape *parent,
				     const struct traza_token *name, struct traza_shape *shape)
{
	const char *spelling =
		traza_arena_string(tsdl->draft->model->arena, name->text, name->length);

	TRAZA_NEED(spelling);
	if (tsdl->token.kind == ':')
		return TRAZA_TSDL_ERROR(
			tsdl, name->line,
			"'%.80s' is a C bit field; declare it as `integer { size = BITS; align = 1; }`",
			spelling);

	struct traza_shape_member member = { spelling, spelling + (spelling[0] == '_'), shape };

	return traza_shape_add_member(tsdl->draft, parent, name->line, member);
}

/* Names up to the ';'. They become fields of @parent or, if it is NULL, names of types. */
static struct traza_error *read_declarators(struct traza_tsdl *tsdl,
					    const struct specifier *specifier,
					    struct traza_shape *parent)
{
	for (;;) {
		struct traza_shape *shape;
		struct traza_token name;

		TRAZA_TRY(read_declarator(tsdl, specifier, &name, &shape));
		TRAZA_TRY(parent ? add_field(tsdl, parent, &name, shape)
				 : traza_tsdl_bind(tsdl, TRAZA_SPACE_ALIAS, &name, shape));
		if (tsdl->token.kind != ',')
			return traza_tsdl_expect(tsdl, ';');
		TRAZA_TRY(traza_tsdl_advance(tsdl));
	}
}

static struct traza_error *read_typealias(struct traza_tsdl *tsdl)
{
	struct traza_shape *shape;

	TRAZA_TRY(traza_tsdl_advance(tsdl));
	TRAZA_TRY(traza_tsdl_type(tsdl, &shape));
	if (tsdl->token.kind != TRAZA_TOKEN_TYPE_ASSIGN)
		return traza_tsdl_unexpected(tsdl, "':='");
	do {
		struct traza_token name = { 0 };

		TRAZA_TRY(traza_tsdl_advance(tsdl));
		TRAZA_TRY(read_alias_words(tsdl, &name));
		TRAZA_TRY(read_stars(tsdl, &name));
		TRAZA_TRY(traza_tsdl_bind(tsdl, TRAZA_SPACE_ALIAS, &name, shape));
	} while (tsdl->token.kind == ',');
	return traza_tsdl_expect(tsdl, ';');
}

static bool at_compound(const struct traza_tsdl *tsdl)
{
	int kind = tsdl->token.kind;

	return kind == TRAZA_TOKEN_STRUCT || kind == TRAZA_TOKEN_VARIANT ||
	       kind == TRAZA_TOKEN_ENUM;
}

bool traza_tsdl_at_declaration(const struct traza_tsdl *tsdl)
{
	return at_compound(tsdl) || tsdl->token.kind == TRAZA_TOKEN_TYPEDEF ||
	       tsdl->token.kind == TRAZA_TOKEN_TYPEALIAS;
}

/* One statement, in @parent's body or, if that is NULL, where no field can be. */
static struct traza_error *read_statement(struct traza_tsdl *tsdl, struct traza_shape *parent)
{
	bool is_typedef = tsdl->token.kind == TRAZA_TOKEN_TYPEDEF;
	struct specifier specifier;

	if (tsdl->token.kind == TRAZA_TOKEN_TYPEALIAS)
		return read_typealias(tsdl);
	if (is_typedef)
		TRAZA_TRY(traza_tsdl_advance(tsdl));

	bool compound = at_compound(tsdl);

	TRAZA_TRY(read_specifier(tsdl, &specifier));
	if (!is_typedef && tsdl->token.kind == TRAZA_TOKEN_TYPEDEF) {
		is_typedef = true;
		TRAZA_TRY(traza_tsdl_advance(tsdl));
	}
	if (is_typedef)
		return read_declarators(tsdl, &specifier, NULL);
	if (parent && !(compound && tsdl->token.kind == ';'))
		return read_declarators(tsdl, &specifier, parent);
	while (at_compound(tsdl)) /* The grammar lets several share one ';'. */
		TRAZA_TRY(read_specifier(tsdl, &specifier));
	return traza_tsdl_expect(tsdl, ';');
}

struct traza_error *traza_tsdl_declaration(struct traza_tsdl *tsdl)
{
	return read_statement(tsdl, NULL);
}

static struct traza_error *read_body(struct traza_tsdl *tsdl, struct traza_shape *shape)
{
	TRAZA_TRY(traza_tsdl_open(tsdl, '{'));
	while (tsdl->token.kind != '}')
		TRAZA_TRY(tsdl->token.kind == ';' ? traza_tsdl_advance(tsdl)
						  : read_statement(tsdl, shape));
	return traza_tsdl_close(tsdl, '}');
}
