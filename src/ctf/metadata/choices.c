/* Which values of its selector choose each option of a variant, or make an optional present. */
#include <string.h>

#include "ctf/metadata/resolver.h"

/* The choices of one type for one kind of selector, kept for the type's other uses. */
struct choices {
	const void *key[2];
	struct traza_choice *items;
	size_t count;
};

struct builder {
	struct traza_resolver *resolver;
	struct traza_node node;
	struct choices *choices;
};

static struct traza_error *add_ranges(const struct builder *builder,
				      const struct traza_range *ranges, size_t count, size_t option)
{
	struct choices *choices = builder->choices;
	uint64_t bias = builder->node.class->selector_bias;

	/* A choice takes memory, so it weighs as much as a field does. */
	TRAZA_TRY(traza_resolver_spend(builder->resolver, builder->node.class->line,
				       TRAZA_STEPS_PER_FIELD * count));
	for (size_t i = 0; i < count; i++) {
		struct traza_choice *choice = TRAZA_ARENA_PUSH(
			builder->resolver->draft->model->arena, choices->items, choices->count);

		TRAZA_NEED(choice);
		*choice = (struct traza_choice){ ranges[i].low ^ bias, ranges[i].high ^ bias,
						 (uint32_t)option };
	}
	return NULL;
}

static struct traza_error *add_set(const struct builder *builder, const struct traza_range_set *set,
				   size_t option)
{
	const struct traza_field_class *class = builder->node.class;
	const struct traza_draft *draft = builder->resolver->draft;

	if (!set->count)
		return traza_draft_error(
			draft, class->line,
			"an optional with an integer selector needs 'selector-field-ranges'");
	if (class->source->is_signed ? set->huge : set->negative)
		return traza_draft_error(
			draft, class->line,
			"'selector-field-ranges' has a value that its %s selector cannot have",
			class->source->is_signed ? "signed" : "unsigned");
	return add_ranges(builder, set->ranges, set->count, option);
}

/* CTF 1.8: an option has the values of the label that is spelt like it. */
static struct traza_error *add_labels(const struct builder *builder)
{
	const struct traza_mappings *mappings = builder->node.class->source->mappings;
	const struct traza_draft *draft = builder->resolver->draft;
	uint32_t line = builder->node.class->line;

	TRAZA_TRY(traza_resolver_spend(builder->resolver, line, mappings->count));
	for (size_t i = 0; i < mappings->count; i++) {
		const struct traza_mapping *mapping = &mappings->items[i];
		ptrdiff_t option = traza_shape_find(draft, builder->node.shape, mapping->label);

		if (option >= 0)
			TRAZA_TRY(add_ranges(builder, mapping->ranges, mapping->range_count,
					     (size_t)option));
	}
	if (!builder->choices->count)
		return traza_draft_error(
			draft, line, "no option of this variant is named like a label of its tag");
	return NULL;
}

static struct traza_error *gather(const struct builder *builder)
{
	static const struct traza_range any_bit_set = { 1, UINT64_MAX };
	const struct traza_shape *shape = builder->node.shape;

	if (builder->resolver->draft->model->major == 1)
		return add_labels(builder);
	if (builder->node.class->source->kind == TRAZA_FIELD_BOOL)
		return add_ranges(builder, &any_bit_set, 1, 0);
	if (shape->class.kind == TRAZA_FIELD_OPTIONAL)
		return add_set(builder, &shape->selected_by, 0);
	for (size_t i = 0; i < shape->member_count; i++)
		TRAZA_TRY(add_set(builder, &shape->members[i].selected_by, i));
	return NULL;
}

static int compare_choices(const void *left, const void *right)
{
	const struct traza_choice *a = left;
	const struct traza_choice *b = right;

	return (a->low > b->low) - (a->low < b->low);
}

static struct traza_error *make_disjoint(const struct builder *builder)
{
	struct choices *choices = builder->choices;
	struct traza_choice *last = choices->items;

	qsort(choices->items, choices->count, sizeof(*last), compare_choices);
	for (size_t i = 1; i < choices->count; i++) {
		const struct traza_choice *choice = &choices->items[i];

		if (choice->low > last->high)
			*++last = *choice;
		else if (choice->option == last->option)
			last->high = MAX(last->high, choice->high);
		else
			return traza_draft_error(
				builder->resolver->draft, builder->node.class->line,
				"one value of the selector chooses both option %u and option %u of this variant",
				MIN(last->option, choice->option) + 1,
				MAX(last->option, choice->option) + 1);
	}
	choices->count = (size_t)(last - choices->items) + 1;
	return NULL;
}

/* What the choices of a type depend on, as an address. */
static const void *selector_kind(const struct traza_model *model,
				 const struct traza_field_class *selector)
{
	static const char kinds[3];

	if (model->major == 1)
		return selector->mappings;
	return &kinds[selector->kind == TRAZA_FIELD_BOOL ? 2 : selector->is_signed];
}

struct traza_error *traza_resolver_choices(struct traza_resolver *resolver, struct traza_node node)
{
	struct traza_draft *draft = resolver->draft;
	const void *key[2] = { node.shape, selector_kind(draft->model, node.class->source) };
	struct builder builder = {
		resolver,
		node,
		traza_table_get(&draft->names, resolver, (const char *)key, sizeof(key)),
	};

	node.class->selector_bias = (uint64_t)node.class->source->is_signed << 63;
	if (!builder.choices) {
		builder.choices = TRAZA_ARENA_NEW(draft->scratch, struct choices);
		TRAZA_NEED(builder.choices);
		memcpy(builder.choices->key, key, sizeof(key));
		TRAZA_TRY(gather(&builder));
		TRAZA_TRY(make_disjoint(&builder));

		void **kept = traza_table_put(&draft->names, resolver,
					      (const char *)builder.choices->key, sizeof(key));

		TRAZA_NEED(kept);
		*kept = builder.choices;
	}
	node.class->choices = builder.choices->items;
	node.class->choice_count = (uint32_t)builder.choices->count;
	return NULL;
}
