/* The state that the steps of traza_draft_resolve() share. */
#pragma once

#include "ctf/metadata/draft.h"

#define TRAZA_STEPS_PER_FIELD 16

/* A field class with the type that it was made from, which knows the names as declared. */
struct traza_node {
	const struct traza_shape *shape;
	struct traza_field_class *class;
};

/* A compound class that is being built, and which of its members is. */
struct traza_frame {
	struct traza_node node;
	size_t index;
};

struct traza_resolver {
	struct traza_draft *draft;
	struct traza_stream_class *stream;
	enum traza_scope scope;
	struct traza_node roots[TRAZA_SCOPE_COUNT]; /* of the scopes up to this one */
	struct traza_frame frames[TRAZA_MAX_DEPTH];
	size_t depth;
	uint32_t roles; /* met in this scope so far */

	uint64_t nodes; /* counted against the draft's limit */
	uint64_t steps; /* of searching, which has a limit too */
	/* Slots are provisional at first. Each names one that it was merged into, or itself. */
	uint32_t *slot_parents;
	size_t slot_count;
};

/* expand.c: makes the classes of one scope from @shape, which may be NULL. */
struct traza_error *traza_resolver_expand(struct traza_resolver *resolver, enum traza_scope scope,
					  const struct traza_shape *shape, uint32_t place,
					  struct traza_field_class **out);

/* roles.c: gives a new class its roles, or checks them. The frames are those around it. */
struct traza_error *traza_resolver_roles(struct traza_resolver *resolver, struct traza_node node);

/* locate.c: ties a dependent class to its length or selector. The frames are those around it. */
struct traza_error *traza_resolver_link(struct traza_resolver *resolver, struct traza_node node);
uint32_t traza_resolver_slot(const struct traza_resolver *resolver, uint32_t slot);
struct traza_error *traza_resolver_spend(struct traza_resolver *resolver, uint32_t place,
					 size_t steps);

/* choices.c: sets the choices of a variant or an optional that has been linked. */
struct traza_error *traza_resolver_choices(struct traza_resolver *resolver, struct traza_node node);
