/* TSDL's integers, floating-point numbers, strings and enumerations. */
#include <string.h>

#include "ctf/metadata/tsdl.h"

enum {
	SIZE,
	ALIGN,
	SIGNED,
	ENCODING,
	BASE,
	ORDER,
	MAP,
	MANT_DIG,
	EXP_DIG
};

static const char *const attribute_names[] = {
	"size",	      "align", "signed",   "encoding", "base",
	"byte_order", "map",   "mant_dig", "exp_dig",  NULL,
};

/* A type while its attributes are being read. */
struct scalar {
	struct traza_shape *shape;
	unsigned int seen;
	uint64_t mantissa;
	uint64_t exponent;
};

static bool applies(enum traza_field_kind kind, int index)
{
	if (kind == TRAZA_FIELD_STRING)
		return index == ENCODING;
	if (kind == TRAZA_FIELD_FLOAT)
		return index == ALIGN || index == ORDER || index == MANT_DIG || index == EXP_DIG;
	return index >= SIZE && index <= MAP;
}

static struct traza_error *set_base(const struct traza_tsdl *tsdl,
				    const struct traza_attribute *attribute, uint8_t *base)
{
	static const struct {
		uint8_t base;
		const char *words;
	} bases[] = {
		{ 10, "decimal dec d i u" },
		{ 16, "hexadecimal hex x X p" },
		{ 8, "octal oct o" },
		{ 2, "binary bin b" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(bases); i++) {
		if (traza_attribute_is(attribute, bases[i].words) ||
		    (!attribute->negative && attribute->magnitude == bases[i].base)) {
			*base = bases[i].base;
			return NULL;
		}
	}
	return traza_attribute_error(tsdl, attribute, "2, 8, 10 or 16");
}

static struct traza_error *set_clock(const struct traza_tsdl *tsdl,
				     const struct traza_attribute *attribute, const char **clock)
{
	const size_t affix = strlen("clock."); /* and of ".value" */
	const char *text = attribute->text ? attribute->text : "";
	size_t length = strlen(text);

	if (length <= 2 * affix || strncmp(text, "clock.", affix) != 0 ||
	    strcmp(text + length - affix, ".value") != 0)
		return traza_attribute_error(tsdl, attribute, "clock.NAME.value");
	*clock = traza_arena_string(tsdl->draft->scratch, text + affix, length - 2 * affix);
	TRAZA_NEED(*clock);
	return NULL;
}

static struct traza_error *set_attribute(const struct traza_tsdl *tsdl, struct scalar *scalar,
					 int index, const struct traza_attribute *attribute)
{
	struct traza_shape *shape = scalar->shape;
	uint64_t number = 0;

	switch (index) {
	case SIZE:
		if (attribute->negative || attribute->magnitude < 1 || attribute->magnitude > 64)
			return traza_attribute_error(tsdl, attribute, "from 1 to 64");
		shape->class.bits = (uint8_t)attribute->magnitude;
		return NULL;
	case ALIGN:
		TRAZA_TRY(traza_attribute_unsigned(tsdl, attribute, &number));
		shape->class.alignment = (uint32_t)number;
		return traza_draft_check_alignment(tsdl->draft, attribute->line, number);
	case SIGNED:
		return traza_attribute_bool(tsdl, attribute, &shape->class.is_signed);
	case ENCODING:
		shape->is_text = !traza_attribute_is(attribute, "none");
		if (shape->is_text &&
		    !traza_attribute_is(attribute, "UTF8 utf8 UTF-8 utf-8 ASCII ascii"))
			return traza_attribute_error(tsdl, attribute, "UTF8, ASCII or none");
		return NULL;
	case BASE:
		return set_base(tsdl, attribute, &shape->class.base);
	case ORDER:
		shape->native = traza_attribute_is(attribute, "native");
		shape->class.big_endian = traza_attribute_is(attribute, "be network");
		if (!traza_attribute_is(attribute, "le be native network"))
			return traza_attribute_error(tsdl, attribute, "le, be, network or native");
		return NULL;
	case MAP:
		return set_clock(tsdl, attribute, &shape->clock);
	case MANT_DIG:
		return traza_attribute_unsigned(tsdl, attribute, &scalar->mantissa);
	default:
		return traza_attribute_unsigned(tsdl, attribute, &scalar->exponent);
	}
}

static struct traza_error *read_attributes(struct traza_tsdl *tsdl, struct scalar *scalar)
{
	TRAZA_TRY(traza_tsdl_expect(tsdl, '{'));
	while (tsdl->token.kind != '}') {
		struct traza_attribute attribute;
		int index;

		TRAZA_TRY(traza_tsdl_attribute_name(tsdl, &attribute));
		TRAZA_TRY(traza_tsdl_attribute_value(tsdl, &attribute));
		TRAZA_TRY(traza_attribute_find(tsdl, &attribute, attribute_names, &scalar->seen,
					       &index));
		if (applies(scalar->shape->class.kind, index))
			TRAZA_TRY(set_attribute(tsdl, scalar, index, &attribute));
	}
	return traza_tsdl_advance(tsdl);
}

static struct traza_error *finish_number(const struct traza_tsdl *tsdl, const struct scalar *scalar)
{
	struct traza_field_class *class = &scalar->shape->class;

	if (class->kind == TRAZA_FIELD_INTEGER && !class->bits)
		return TRAZA_TSDL_ERROR(tsdl, class->line, "an integer needs a 'size'");
	if (class->kind == TRAZA_FIELD_FLOAT) {
		if (!(scalar->mantissa == 24 && scalar->exponent == 8) &&
		    !(scalar->mantissa == 53 && scalar->exponent == 11))
			return TRAZA_TSDL_ERROR(
				tsdl, class->line,
				"a floating_point needs 'mant_dig' and 'exp_dig' of 24 and 8, or 53 and 11");
		class->bits = (uint8_t)(scalar->mantissa + scalar->exponent);
	}
	if (!(scalar->seen & 1U << ALIGN))
		class->alignment = class->bits % 8 ? 1 : 8;
	return NULL;
}

struct traza_error *traza_tsdl_scalar(struct traza_tsdl *tsdl, struct traza_shape **out)
{
	enum traza_field_kind kind = TRAZA_FIELD_STRING;

	if (tsdl->token.kind == TRAZA_TOKEN_INTEGER)
		kind = TRAZA_FIELD_INTEGER;
	else if (tsdl->token.kind == TRAZA_TOKEN_FLOATING_POINT)
		kind = TRAZA_FIELD_FLOAT;

	struct scalar scalar = { .shape = traza_shape_new(tsdl->draft, kind, tsdl->token.line) };

	TRAZA_NEED(scalar.shape);
	scalar.shape->native = kind != TRAZA_FIELD_STRING;
	*out = scalar.shape;
	TRAZA_TRY(traza_tsdl_advance(tsdl));
	if (kind == TRAZA_FIELD_STRING)
		return tsdl->token.kind == '{' ? read_attributes(tsdl, &scalar) : NULL;
	TRAZA_TRY(read_attributes(tsdl, &scalar));
	return finish_number(tsdl, &scalar);
}

/* A label while it gathers its ranges. */
struct label {
	const char *text;
	struct traza_range *ranges;
	size_t range_count;
	struct label *next;
};

struct labels {
	struct label *first;
	struct label **tail;
	size_t count;
};

static struct traza_error *read_bound(struct traza_tsdl *tsdl, uint64_t *out)
{
	bool negative;

	TRAZA_TRY(traza_tsdl_advance(tsdl)); /* The '=' or the "...". */
	TRAZA_TRY(traza_tsdl_number(tsdl, &negative, out));
	*out = negative ? -*out : *out;
	return NULL;
}

static struct traza_error *add_range(struct traza_draft *draft, const struct traza_shape *owner,
				     struct labels *labels, const char *text,
				     struct traza_range range)
{
	void **known = traza_table_put(&draft->names, owner, text, strlen(text));

	TRAZA_NEED(known);

	struct label *label = *known;

	if (!label) {
		*known = label = TRAZA_ARENA_NEW(draft->scratch, struct label);
		TRAZA_NEED(label);
		label->text = text;
		*labels->tail = label;
		labels->tail = &label->next;
		labels->count++;
	}
	TRAZA_NEED(TRAZA_ARENA_PUSH(draft->model->arena, label->ranges, label->range_count));
	label->ranges[label->range_count - 1] = range;
	return NULL;
}

/* *@next is the value of a label that is given none. */
static struct traza_error *read_enumerator(struct traza_tsdl *tsdl, const struct traza_shape *shape,
					   struct labels *labels, uint64_t *next)
{
	uint64_t bias = (uint64_t)shape->class.is_signed << 63;
	struct traza_range range = { *next, *next };
	uint32_t line = tsdl->token.line;

	if (tsdl->token.kind != TRAZA_TOKEN_STRING && tsdl->token.kind < TRAZA_TOKEN_NAME)
		return traza_tsdl_unexpected(tsdl, "a label");

	const char *text = traza_tsdl_token_text(tsdl, tsdl->draft->model->arena);

	TRAZA_NEED(text);
	TRAZA_TRY(traza_tsdl_advance(tsdl));
	if (tsdl->token.kind == '=') {
		TRAZA_TRY(read_bound(tsdl, &range.low));
		range.high = range.low;
		if (tsdl->token.kind == TRAZA_TOKEN_ELLIPSIS)
			TRAZA_TRY(read_bound(tsdl, &range.high));
	}
	if ((range.low ^ bias) > (range.high ^ bias))
		return TRAZA_TSDL_ERROR(tsdl, line, "the range of '%.80s' ends before it starts",
					text);
	*next = range.high + 1;
	return add_range(tsdl->draft, shape, labels, text, range);
}

struct traza_error *traza_tsdl_enumerators(struct traza_tsdl *tsdl, struct traza_shape *shape)
{
	struct traza_arena *arena = tsdl->draft->model->arena;
	struct labels labels = { .tail = &labels.first };
	uint64_t next = 0;

	TRAZA_TRY(traza_tsdl_expect(tsdl, '{'));
	do {
		TRAZA_TRY(read_enumerator(tsdl, shape, &labels, &next));
		if (tsdl->token.kind != ',')
			break;
		TRAZA_TRY(traza_tsdl_advance(tsdl));
	} while (tsdl->token.kind != '}');

	struct traza_mappings *mappings = TRAZA_ARENA_NEW(arena, struct traza_mappings);
	struct traza_mapping *items = traza_arena_alloc(arena, labels.count, sizeof(*items));

	TRAZA_NEED(mappings && items);
	*mappings = (struct traza_mappings){ items, labels.count };
	for (const struct label *label = labels.first; label; label = label->next)
		*items++ = (struct traza_mapping){ label->text, label->ranges, label->range_count };
	TRAZA_NEED(traza_mappings_index(arena, mappings, shape->class.is_signed));
	shape->class.mappings = mappings;
	return traza_tsdl_expect(tsdl, '}');
}
