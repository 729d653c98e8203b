/* Copies a declared type into the tree of field classes for one place where it is used. */
#include "ctf/metadata/resolver.h"

static struct traza_error *expand(struct traza_resolver *resolver, const struct traza_shape *shape,
				  struct traza_field_class **out);

static uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static uint64_t multiply_saturating(uint64_t a, uint64_t b)
{
	uint64_t product;

	return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static struct traza_error *length_from_env(const struct traza_draft *draft, struct traza_node node)
{
	const char *name = node.shape->location->env;
	const struct traza_env_entry *entry = traza_draft_env(draft, name);

	if (!entry || entry->text || (entry->integer < 0 && !entry->is_unsigned))
		return traza_draft_error(draft, node.class->line, "the length 'env.%.80s' is %s",
					 name,
					 !entry	       ? "not set"
					 : entry->text ? "a string"
						       : "negative");
	node.class->length = (uint64_t)entry->integer;
	return NULL;
}

static bool is_text_array(const struct traza_shape *shape)
{
	const struct traza_shape *element = shape->element;

	return element && element->is_text && element->class.kind == TRAZA_FIELD_INTEGER &&
	       element->class.bits == 8 && element->class.alignment == 8;
}

static struct traza_error *expand_members(struct traza_resolver *resolver,
					  struct traza_frame *frame)
{
	const struct traza_shape *shape = frame->node.shape;
	struct traza_field_class *class = frame->node.class;

	class->members = traza_arena_alloc(resolver->draft->model->arena, shape->member_count,
					   sizeof(*class->members));
	TRAZA_NEED(class->members);
	class->member_count = (uint32_t)shape->member_count;
	for (; frame->index < shape->member_count; frame->index++) {
		struct traza_member *member = &class->members[frame->index];

		member->name = shape->members[frame->index].name;
		TRAZA_TRY(expand(resolver, shape->members[frame->index].shape, &member->class));
		if (class->kind == TRAZA_FIELD_STRUCT) {
			class->alignment = MAX(class->alignment, member->class->alignment);
			class->min_bits = add_saturating(class->min_bits, member->class->min_bits);
		} else if (!frame->index || member->class->min_bits < class->min_bits) {
			class->min_bits = member->class->min_bits;
		}
	}
	return NULL;
}

static struct traza_error *expand_element(struct traza_resolver *resolver, struct traza_node node)
{
	struct traza_field_class *class = node.class;

	TRAZA_TRY(expand(resolver, node.shape->element, &class->element));
	if (class->kind == TRAZA_FIELD_OPTIONAL)
		return NULL;
	class->alignment = MAX(class->alignment, class->element->alignment);
	class->min_bits = multiply_saturating(class->length, class->element->min_bits);
	if (class->element->mark == TRAZA_MARK_BYTE)
		class->mark = TRAZA_MARK_BYTES;
	return NULL;
}

static uint64_t leaf_min_bits(const struct traza_field_class *class)
{
	switch (class->kind) {
	case TRAZA_FIELD_VARINT:
		return 8;
	case TRAZA_FIELD_STRING:
		return UINT64_C(8) * traza_encoding_unit(class->encoding);
	case TRAZA_FIELD_STATIC_STRING:
	case TRAZA_FIELD_STATIC_BLOB:
		return multiply_saturating(class->length, 8);
	default:
		return class->bits;
	}
}

static struct traza_error *link_source(struct traza_resolver *resolver, struct traza_node node)
{
	enum traza_field_kind kind = node.class->kind;

	if (kind == TRAZA_FIELD_VARIANT && (!node.shape->location || node.shape->location->env))
		return traza_draft_error(
			resolver->draft, node.class->line,
			"this variant needs a field as its tag: `variant <FIELD>`");
	if (!node.shape->location)
		return NULL;
	if (node.shape->location->env)
		return length_from_env(resolver->draft, node);
	TRAZA_TRY(traza_resolver_link(resolver, node));
	if (kind == TRAZA_FIELD_VARIANT || kind == TRAZA_FIELD_OPTIONAL)
		return traza_resolver_choices(resolver, node);
	return NULL;
}

static struct traza_error *expand(struct traza_resolver *resolver, const struct traza_shape *shape,
				  struct traza_field_class **out)
{
	struct traza_draft *draft = resolver->draft;
	struct traza_field_class *class =
		traza_arena_copy(draft->model->arena, &shape->class, 1, sizeof(*class));
	struct traza_node node = { shape, class };

	TRAZA_NEED(class);
	*out = class;
	if (!resolver->depth)
		resolver->roots[resolver->scope] = node;
	if (shape->native)
		class->big_endian = draft->big_endian;
	if (is_text_array(shape)) {
		class->kind = class->kind == TRAZA_FIELD_STATIC_ARRAY ? TRAZA_FIELD_STATIC_STRING
								      : TRAZA_FIELD_DYNAMIC_STRING;
		class->alignment = 8;
	}
	TRAZA_TRY(link_source(resolver, node));
	TRAZA_TRY(traza_resolver_roles(resolver, node));
	if (class->kind < TRAZA_FIELD_STRUCT) {
		class->min_bits = leaf_min_bits(class);
		return NULL;
	}

	/* There is room: a shape's depth was checked when it was declared. */
	struct traza_frame *frame = &resolver->frames[resolver->depth++];

	*frame = (struct traza_frame){ node, 0 };
	TRAZA_TRY(shape->element ? expand_element(resolver, node)
				 : expand_members(resolver, frame));
	resolver->depth--;
	return NULL;
}

struct traza_error *traza_resolver_expand(struct traza_resolver *resolver, enum traza_scope scope,
					  const struct traza_shape *shape, uint32_t place,
					  struct traza_field_class **out)
{
	resolver->scope = scope;
	resolver->roots[scope] = (struct traza_node){ 0 };
	resolver->roles = 0;
	if (!shape)
		return NULL;
	resolver->nodes += shape->nodes + 1;
	if (resolver->nodes > resolver->draft->field_limit)
		return traza_draft_error(
			resolver->draft, place,
			"with its aliases expanded, the metadata is above the limit of %u fields for its size",
			resolver->draft->field_limit);
	return expand(resolver, shape, out);
}
