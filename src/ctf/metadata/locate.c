/* Finds the fields that a location names, checks them, and gives them a slot. */
#include <string.h>

#include "base/text.h"
#include "ctf/metadata/resolver.h"

#define NOT_OPEN SIZE_MAX

struct search {
	struct traza_resolver *resolver;
	const struct traza_location *location;
	struct traza_field_class *dependent;
	const char *fault; /* why the search failed */
	bool out_of_memory;
};

struct traza_error *traza_resolver_spend(struct traza_resolver *resolver, uint32_t place,
					 size_t steps)
{
	uint64_t limit = (uint64_t)TRAZA_STEPS_PER_FIELD * resolver->draft->field_limit;

	resolver->steps += steps;
	if (resolver->steps > limit)
		return traza_draft_error(
			resolver->draft, place,
			"finding lengths and selectors is above the limit of %ju steps",
			(uintmax_t)limit);
	return NULL;
}

uint32_t traza_resolver_slot(const struct traza_resolver *resolver, uint32_t slot)
{
	uint32_t *parents = resolver->slot_parents;

	while (parents[slot] != slot)
		slot = parents[slot] = parents[parents[slot]];
	return slot;
}

static bool fail(struct search *search, const char *fault)
{
	search->fault = fault;
	return false;
}

static bool new_slot(struct traza_resolver *resolver, uint32_t *out)
{
	do { /* Twice at first, because 0 means none. */
		if (!TRAZA_ARENA_PUSH(resolver->draft->scratch, resolver->slot_parents,
				      resolver->slot_count))
			return false;
		*out = (uint32_t)resolver->slot_count - 1;
		resolver->slot_parents[*out] = *out;
	} while (!*out);
	return true;
}

static const char *target_fault(const struct search *search, const struct traza_field_class *target)
{
	const struct traza_field_class *first = search->dependent->source;
	bool is_integer = target->kind == TRAZA_FIELD_INTEGER || target->kind == TRAZA_FIELD_VARINT;
	bool is_bool = target->kind == TRAZA_FIELD_BOOL;

	if (search->dependent->kind == TRAZA_FIELD_OPTIONAL) {
		if (!is_integer && !is_bool)
			return "is neither a boolean nor an integer";
	} else if (search->dependent->kind == TRAZA_FIELD_VARIANT) {
		if (search->resolver->draft->model->major == 1 && !target->mappings)
			return "is not an enum";
		if (!is_integer)
			return "is not an integer";
	} else if (!is_integer || target->is_signed) {
		return "is not an unsigned integer";
	}
	if (first &&
	    (first->is_signed != target->is_signed || (first->kind == TRAZA_FIELD_BOOL) != is_bool))
		return "has different kinds in the options of a variant";
	return NULL;
}

/* Through a variant there are several targets; only one is decoded, so they share a slot. */
static bool take_target(struct search *search, struct traza_field_class *target)
{
	struct traza_resolver *resolver = search->resolver;
	struct traza_field_class *dependent = search->dependent;
	const char *fault = target_fault(search, target);

	if (fault)
		return fail(search, fault);
	if (!target->slot && !new_slot(resolver, &target->slot)) {
		search->out_of_memory = true;
		return false;
	}
	if (dependent->source) {
		resolver->slot_parents[traza_resolver_slot(resolver, target->slot)] =
			traza_resolver_slot(resolver, dependent->source_slot);
	} else {
		dependent->source = target;
		dependent->source_slot = target->slot;
	}
	if (resolver->scope != TRAZA_SCOPE_EVENT_HEADER && resolver->draft->model->major == 1)
		target->hidden = false;
	return true;
}

static bool descend(struct search *search, struct traza_node node, size_t level, size_t next);

/*
 * Goes into member @index, or the element, of @node. @level is the frame of @node if the dependent
 * field is inside it, else NOT_OPEN.
 */
static bool enter(struct search *search, struct traza_node node, size_t level, size_t index,
		  size_t next)
{
	const struct traza_resolver *resolver = search->resolver;

	if (level != NOT_OPEN) {
		size_t current = resolver->frames[level].index;

		if (index == current && level + 1 < resolver->depth)
			return descend(search, resolver->frames[level + 1].node, level + 1, next);
		if (index >= current || node.class->kind != TRAZA_FIELD_STRUCT)
			return fail(search, "is not decoded before the field that needs it");
	}

	struct traza_node child = { node.shape->element, node.class->element };

	if (!child.shape)
		child = (struct traza_node){ node.shape->members[index].shape,
					     node.class->members[index].class };
	return descend(search, child, NOT_OPEN, next);
}

static bool enter_named(struct search *search, struct traza_node node, size_t level, size_t next)
{
	if (next == search->location->count)
		return take_target(search, node.class); /* Which explains what is wrong with it. */

	ptrdiff_t index = traza_shape_find(search->resolver->draft, node.shape,
					   search->location->names[next]);

	if (index < 0)
		return fail(search, "names no field");
	return enter(search, node, level, (size_t)index, next + 1);
}

/* Follows the location's names, from the one at @next, starting in @node. */
static bool descend(struct search *search, struct traza_node node, size_t level, size_t next)
{
	struct traza_resolver *resolver = search->resolver;

	resolver->steps++;
	switch (node.class->kind) {
	case TRAZA_FIELD_STRUCT:
		return enter_named(search, node, level, next);
	case TRAZA_FIELD_VARIANT:
		if (resolver->draft->model->major == 1) /* There, a path names the option. */
			return enter_named(search, node, level, next);
		if (level != NOT_OPEN)
			return enter(search, node, level, resolver->frames[level].index, next);
		for (size_t i = 0; i < node.class->member_count; i++) {
			if (!enter(search, node, level, i, next))
				return false;
		}
		return true;
	case TRAZA_FIELD_STATIC_ARRAY:
	case TRAZA_FIELD_DYNAMIC_ARRAY:
		if (level == NOT_OPEN)
			return fail(search, "is in an array that has already ended");
		return enter(search, node, level, 0, next);
	case TRAZA_FIELD_OPTIONAL:
		return enter(search, node, level, 0, next);
	default:
		if (next < search->location->count)
			return fail(search, "names no field");
		return take_target(search, node.class);
	}
}

static bool search_scope(struct search *search, enum traza_scope scope)
{
	const struct traza_resolver *resolver = search->resolver;

	if (scope > resolver->scope)
		return fail(search, "is not decoded before the field that needs it");
	if (!resolver->roots[scope].class)
		return fail(search, "is in a scope that is not declared");
	return descend(search, resolver->roots[scope], scope == resolver->scope ? 0 : NOT_OPEN, 0);
}

/* CTF 1.8: the structures around the field from the nearest outward, then the earlier scopes. */
static bool search_outward(struct search *search)
{
	const struct traza_resolver *resolver = search->resolver;
	const char *first = search->location->names[0];
	const char *fault = NULL;

	for (size_t level = resolver->depth; level--;) {
		struct traza_node node = resolver->frames[level].node;

		if (node.class->kind != TRAZA_FIELD_STRUCT)
			continue;

		ptrdiff_t index = traza_shape_find(resolver->draft, node.shape, first);

		if (index < 0)
			continue;
		if (descend(search, node, level, 0))
			return true;
		if ((size_t)index < resolver->frames[level].index && search->location->count == 1)
			return false; /* That is the field, and it is of the wrong kind. */
		fault = fault ? fault : search->fault;
	}
	for (int scope = (int)resolver->scope - 1; !fault && scope >= 0; scope--) {
		const struct traza_shape *root = resolver->roots[scope].shape;

		if (root && traza_shape_find(resolver->draft, root, first) >= 0)
			return search_scope(search, (enum traza_scope)scope);
	}
	return fail(search, fault ? fault : "names no field");
}

/* CTF 2: the nearest structure, and one further out for each null. They all lead the path. */
static bool search_relative(struct search *search)
{
	const struct traza_resolver *resolver = search->resolver;
	size_t next = 0;

	for (size_t level = resolver->depth; level--;) {
		struct traza_node node = resolver->frames[level].node;

		if (node.class->kind != TRAZA_FIELD_STRUCT)
			continue;
		if (search->location->names[next])
			return descend(search, node, level, next);
		next++;
	}
	return fail(search, "leads out of its scope");
}

static struct traza_error *report(const struct search *search)
{
	TRAZA_AUTO(text) struct traza_text path = { 0 };
	const struct traza_location *location = search->location;
	enum traza_field_kind kind = search->dependent->kind;

	for (size_t i = 0; i < location->count; i++)
		traza_text_printf(&path, "%s%s", i ? "." : "",
				  location->names[i] ? location->names[i] : "(null)");
	return traza_draft_error(
		search->resolver->draft, search->dependent->line, "the %s '%.200s' %s",
		kind == TRAZA_FIELD_VARIANT || kind == TRAZA_FIELD_OPTIONAL ? "selector" : "length",
		traza_text_string(&path), search->fault);
}

struct traza_error *traza_resolver_link(struct traza_resolver *resolver, struct traza_node node)
{
	struct search search = { resolver, node.shape->location, node.class };
	bool found;

	if (search.location->absolute)
		found = search_scope(&search, search.location->origin);
	else if (resolver->draft->model->major == 1)
		found = search_outward(&search);
	else
		found = search_relative(&search);
	TRAZA_NEED(!search.out_of_memory);
	return found ? traza_resolver_spend(resolver, node.class->line, 0) : report(&search);
}
