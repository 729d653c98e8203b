/* Field classes in TSDL. The depth of the model bounds the recursion. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "ctf/write/describer.h"

/* How a field names its length or its tag. */
struct link {
	const char *reference;
	const char **options; /* a variant's, as spelt; NULL for one that is never chosen */
};

static void describe_member(struct traza_describer *describer,
			    const struct traza_field_class *class, const char *spelling);

static void note(struct traza_describer *describer, enum traza_change change)
{
	describer->description->changes |= change;
}

static void *allocate(struct traza_describer *describer, size_t count, size_t size)
{
	void *memory = traza_arena_alloc(describer->arena, count, size);

	describer->out->failed |= !memory;
	return memory;
}

static void indent(struct traza_describer *describer)
{
	for (unsigned int i = 0; i < describer->indent; i++)
		traza_text_add(describer->out, "\t");
}

static bool enter(struct traza_describer *describer, const char *spelling, bool is_struct)
{
	struct traza_level *level = allocate(describer, 1, sizeof(*level));

	if (!level)
		return false;
	*level = (struct traza_level){ describer->level, spelling, is_struct, true };
	describer->level = level;
	return true;
}

static void leave(struct traza_describer *describer)
{
	describer->level->open = false;
	describer->level = describer->level->parent;
}

static bool open_braces(struct traza_describer *describer, const char *spelling, bool is_struct)
{
	if (!enter(describer, spelling, is_struct))
		return false;
	traza_text_add(describer->out, is_struct ? "struct {\n" : " {\n");
	describer->indent++;
	return true;
}

static void close_braces(struct traza_describer *describer)
{
	describer->indent--;
	indent(describer);
	traza_text_add(describer->out, describer->level->is_struct ? "} align(8)" : "}");
	leave(describer);
}

void traza_describer_begin(struct traza_describer *describer, struct traza_level *level,
			   const char *path)
{
	if (describer->level)
		describer->level->open = false;
	*level = (struct traza_level){ NULL, path, true, true };
	describer->level = level;
}

/* The alias that carries the mark of @class, if it has just the alias's properties. */
static const char *alias_of(struct traza_describer *describer,
			    const struct traza_field_class *class)
{
	unsigned int bits = traza_described_bits(class);

	if (class->is_signed || class->mappings)
		return NULL;
	if (class->mark == TRAZA_MARK_BYTE && !describer->byte_base)
		describer->byte_base = class->base;
	if (class->mark == TRAZA_MARK_BYTE)
		return class->base == describer->byte_base ? "traza_byte" : NULL;
	if (class->base != 10)
		return NULL;
	if (class->mark == TRAZA_MARK_LENGTH && bits == TRAZA_PREFIX_BITS)
		return "traza_length";
	if (class->kind == TRAZA_FIELD_BOOL || (class->mark == TRAZA_MARK_BOOL && bits == 8))
		return "traza_bool";
	return NULL;
}

static void describe_integer(struct traza_describer *describer,
			     const struct traza_field_class *class)
{
	const char *alias = alias_of(describer, class);

	if (alias)
		traza_text_add(describer->out, alias);
	else
		traza_text_printf(describer->out,
				  "integer { size = %u; align = 8; signed = %s; base = %u; }",
				  traza_described_bits(class), class->is_signed ? "true" : "false",
				  class->kind == TRAZA_FIELD_BIT_ARRAY ? 16U : class->base);
}

static void describe_bound(struct traza_describer *describer, const char *before, bool is_signed,
			   uint64_t value)
{
	if (is_signed)
		traza_text_printf(describer->out, "%s%" PRId64, before, (int64_t)value);
	else
		traza_text_printf(describer->out, "%s%" PRIu64, before, value);
}

static void describe_enum(struct traza_describer *describer, const struct traza_field_class *class)
{
	traza_text_add(describer->out, "enum : ");
	describe_integer(describer, class);
	traza_text_add(describer->out, " {\n");
	for (size_t i = 0; i < class->mappings->count; i++) {
		const struct traza_mapping *mapping = &class->mappings->items[i];

		for (size_t j = 0; j < mapping->range_count; j++) {
			const struct traza_range *range = &mapping->ranges[j];

			indent(describer);
			traza_text_add(describer->out, "\t");
			traza_describer_quote(describer, mapping->label);
			describe_bound(describer, " = ", class->is_signed, range->low);
			if (range->high != range->low)
				describe_bound(describer, " ... ", class->is_signed, range->high);
			traza_text_add(describer->out, ",\n");
		}
	}
	indent(describer);
	traza_text_add(describer->out, "}");
}

static int compare_choice(const void *key, const void *item)
{
	uint64_t low = *(const uint64_t *)key;
	const struct traza_choice *choice = item;

	return (low > choice->low) - (low < choice->low);
}

/* Whether @mapping has just the values that choose @option, in its @choice_count ranges. */
static bool selects(const struct traza_describer *describer,
		    const struct traza_field_class *variant, const struct traza_mapping *mapping,
		    uint32_t option, size_t choice_count)
{
	const char *label = mapping->label;

	if (mapping->range_count != choice_count) /* Or they overlap, on which Babeltrace aborts. */
		return false;
	if (describer->model->major == 1)
		return strcmp(label + (label[0] == '_'), variant->members[option].name) == 0;
	for (size_t i = 0; i < mapping->range_count; i++) {
		uint64_t low = mapping->ranges[i].low ^ variant->selector_bias;
		const struct traza_choice *choice =
			bsearch(&low, variant->choices, variant->choice_count, sizeof(*choice),
				compare_choice);

		if (!choice || choice->option != option ||
		    choice->high != (mapping->ranges[i].high ^ variant->selector_bias))
			return false;
	}
	return true;
}

/* Spells each option like the selector's label that chooses it. Fails if one has none. */
static bool label_options(struct traza_describer *describer,
			  const struct traza_field_class *variant, const char **options)
{
	const struct traza_mappings *mappings = variant->source->mappings;
	size_t *counts = allocate(describer, variant->member_count, sizeof(*counts));

	if (!mappings || !counts)
		return false;
	for (uint32_t i = 0; i < variant->choice_count; i++)
		counts[variant->choices[i].option]++;
	for (size_t i = 0; i < mappings->count; i++) {
		const struct traza_mapping *mapping = &mappings->items[i];
		int option = traza_field_select(variant, mapping->ranges[0].low);

		if (option >= 0 && !options[option] && traza_is_spelling(mapping->label) &&
		    selects(describer, variant, mapping, (uint32_t)option, counts[option]) &&
		    traza_describer_claim(describer, counts, mapping->label))
			options[option] = mapping->label;
	}
	for (uint32_t i = 0; i < variant->member_count; i++) {
		if (counts[i] && !options[i])
			return false;
	}
	return true;
}

/* Returns false if @class needs a length or a tag to be added before it. */
static bool find_link(struct traza_describer *describer, const struct traza_field_class *class,
		      struct link *link)
{
	*link = (struct link){ 0 };
	if (!class->source_slot || class->kind == TRAZA_FIELD_DYNAMIC_STRING)
		return true;
	if (class->kind == TRAZA_FIELD_OPTIONAL)
		return false;
	link->reference = traza_describer_reference(describer, class);
	if (class->kind != TRAZA_FIELD_VARIANT)
		return link->reference != NULL;
	link->options = allocate(describer, class->member_count, sizeof(char *));
	return link->options && link->reference && label_options(describer, class, link->options);
}

static void describe_added_tag(struct traza_describer *describer,
			       const struct traza_field_class *variant, const char **options)
{
	traza_text_printf(describer->out, "enum : traza_u%d {", TRAZA_PREFIX_BITS);
	for (uint32_t i = 0; options && i < variant->member_count; i++) {
		const char *name = variant->members[i].name;
		char number[16];

		(void)snprintf(number, sizeof(number), "_%" PRIu32, i);
		options[i] = traza_describer_spell(describer, options, name ? name : "option",
						   name ? "" : number);
		traza_text_printf(describer->out, " %s = %" PRIu32 ",", options[i], i);
	}
	traza_text_add(describer->out, " }");
}

static void describe_prefix(struct traza_describer *describer,
			    const struct traza_field_class *class, const char *spelling,
			    struct link *link)
{
	void **prefixed = traza_table_put(&describer->description->prefixed, class, "", 0);
	bool is_tag = class->kind == TRAZA_FIELD_VARIANT;

	if (prefixed)
		*prefixed = describer->description;
	describer->out->failed |= !prefixed;
	if (class->kind == TRAZA_FIELD_OPTIONAL)
		note(describer, TRAZA_CHANGE_OPTIONAL);
	else
		note(describer, is_tag ? TRAZA_CHANGE_TAG : TRAZA_CHANGE_LENGTH);
	link->reference =
		traza_describer_spell(describer, describer->level, spelling + (spelling[0] == '_'),
				      is_tag ? "_tag" : "_length");
	indent(describer);
	if (is_tag)
		describe_added_tag(describer, class, link->options);
	else
		traza_text_add(describer->out, "traza_length");
	traza_text_printf(describer->out, " %s;\n", link->reference);
}

static void describe_variant(struct traza_describer *describer,
			     const struct traza_field_class *class, const char *spelling,
			     const struct link *link)
{
	traza_text_printf(describer->out, "variant <%s>", link->reference);
	if (!link->options || !open_braces(describer, spelling, false))
		return;
	for (uint32_t i = 0; i < class->member_count; i++) {
		if (link->options[i])
			(void)traza_describer_claim(describer, describer->level, link->options[i]);
	}
	for (uint32_t i = 0; i < class->member_count; i++) {
		if (link->options[i])
			describe_member(describer, class->members[i].class, link->options[i]);
	}
	close_braces(describer);
}

/* Only a structure has room for an added length or tag, so elsewhere one is put around both. */
static void describe_wrapped(struct traza_describer *describer,
			     const struct traza_field_class *class, const char *spelling)
{
	if (!open_braces(describer, spelling, true))
		return;
	describe_member(describer, class,
			traza_describer_spell(describer, describer->level, "value", ""));
	close_braces(describer);
}

static void add_dimension(struct traza_text *dimensions, const struct traza_field_class *class,
			  const struct link *link)
{
	if (link->reference)
		traza_text_printf(dimensions, "[%s]", link->reference);
	else
		traza_text_printf(dimensions, "[%" PRIu64 "]", class->length);
}

static void describe_scalar(struct traza_describer *describer,
			    const struct traza_field_class *class)
{
	if (class->kind == TRAZA_FIELD_BOOL)
		note(describer, TRAZA_CHANGE_BOOL);
	if (class->kind == TRAZA_FIELD_BIT_ARRAY && class->mappings)
		note(describer, TRAZA_CHANGE_BIT_MAP);

	if (class->kind == TRAZA_FIELD_FLOAT)
		traza_text_add(describer->out, class->bits == 32 ? "traza_float" : "traza_double");
	else if (class->mappings && class->kind != TRAZA_FIELD_BIT_ARRAY)
		describe_enum(describer, class);
	else
		describe_integer(describer, class);
}

/* Writes what comes before the field's name, and adds what comes after it to @dimensions. */
static void describe_type(struct traza_describer *describer, const struct traza_field_class *class,
			  const char *spelling, const struct link *link,
			  struct traza_text *dimensions)
{
	struct link inner;

	switch (class->kind) {
	case TRAZA_FIELD_STRING:
	case TRAZA_FIELD_STATIC_STRING:
	case TRAZA_FIELD_DYNAMIC_STRING:
		if (traza_described_as_char_array(class))
			add_dimension(dimensions, class, link);
		traza_text_add(describer->out,
			       traza_described_as_char_array(class) ? "traza_char" : "string");
		break;
	case TRAZA_FIELD_STATIC_BLOB:
	case TRAZA_FIELD_DYNAMIC_BLOB:
		note(describer, TRAZA_CHANGE_BLOB);
		add_dimension(dimensions, class, link);
		traza_text_add(describer->out, "traza_byte");
		break;
	case TRAZA_FIELD_STRUCT:
		if (!open_braces(describer, spelling, true))
			break;
		traza_describer_members(describer, class);
		close_braces(describer);
		break;
	case TRAZA_FIELD_VARIANT:
		describe_variant(describer, class, spelling, link);
		break;
	case TRAZA_FIELD_STATIC_ARRAY:
	case TRAZA_FIELD_DYNAMIC_ARRAY:
	case TRAZA_FIELD_OPTIONAL:
		add_dimension(dimensions, class, link);
		if (!enter(describer, spelling, false))
			break;
		if (find_link(describer, class->element, &inner))
			describe_type(describer, class->element, "", &inner, dimensions);
		else
			describe_wrapped(describer, class->element, "");
		leave(describer);
		break;
	default:
		describe_scalar(describer, class);
	}
}

static void describe_member(struct traza_describer *describer,
			    const struct traza_field_class *class, const char *spelling)
{
	TRAZA_AUTO(text) struct traza_text dimensions = { 0 };
	struct link link;
	bool linked = find_link(describer, class, &link);

	if (!linked && describer->level->is_struct)
		describe_prefix(describer, class, spelling, &link);
	indent(describer);
	if (linked || describer->level->is_struct)
		describe_type(describer, class, spelling, &link, &dimensions);
	else
		describe_wrapped(describer, class, spelling);
	traza_text_printf(describer->out, " %s%s;\n", spelling, traza_text_string(&dimensions));
	describer->out->failed |= dimensions.failed;
	if (class->slot)
		describer->sites[class->slot] =
			(struct traza_site){ class, describer->level, spelling };
}

void traza_describer_members(struct traza_describer *describer,
			     const struct traza_field_class *class)
{
	const char **spellings =
		class ? allocate(describer, class->member_count, sizeof(char *)) : NULL;

	/* First all of them, so that no field loses its name to one that is added. */
	for (uint32_t i = 0; spellings && i < class->member_count; i++) {
		if (!class->members[i].class->hidden)
			spellings[i] = traza_describer_spell(describer, describer->level,
							     class->members[i].name, "");
	}
	for (uint32_t i = 0; spellings && i < class->member_count; i++) {
		if (describer->out->length > TRAZA_MAX_METADATA_BYTES)
			return; /* traza_describe() will refuse it. */
		if (spellings[i])
			describe_member(describer, class->members[i].class, spellings[i]);
	}
}
