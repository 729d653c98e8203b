/* What fields mean to a decoder: CTF 2 says so with roles, and CTF 1.8 with names and clocks. */
#include <string.h>

#include "ctf/metadata/resolver.h"

#define CLOCK_ROLES (TRAZA_ROLE_TIMESTAMP | TRAZA_ROLE_PACKET_END)

static const struct {
	const char *name;
	enum traza_scope scope;
	uint32_t roles;
	bool any_depth;
} meanings[] = {
	{ "magic", TRAZA_SCOPE_PACKET_HEADER, TRAZA_ROLE_MAGIC },
	{ "stream_id", TRAZA_SCOPE_PACKET_HEADER, TRAZA_ROLE_STREAM_CLASS_ID },
	{ "stream_instance_id", TRAZA_SCOPE_PACKET_HEADER, TRAZA_ROLE_STREAM_ID },
	{ "packet_size", TRAZA_SCOPE_PACKET_CONTEXT, TRAZA_ROLE_TOTAL_LENGTH },
	{ "content_size", TRAZA_SCOPE_PACKET_CONTEXT, TRAZA_ROLE_CONTENT_LENGTH },
	{ "timestamp_begin", TRAZA_SCOPE_PACKET_CONTEXT,
	  TRAZA_ROLE_TIMESTAMP | TRAZA_ROLE_PACKET_BEGIN },
	{ "timestamp_end", TRAZA_SCOPE_PACKET_CONTEXT, TRAZA_ROLE_PACKET_END },
	{ "events_discarded", TRAZA_SCOPE_PACKET_CONTEXT, TRAZA_ROLE_DISCARDED },
	{ "packet_seq_num", TRAZA_SCOPE_PACKET_CONTEXT, TRAZA_ROLE_SEQUENCE_NUMBER },
	{ "id", TRAZA_SCOPE_EVENT_HEADER, TRAZA_ROLE_EVENT_CLASS_ID, true },
	{ "timestamp", TRAZA_SCOPE_EVENT_HEADER, TRAZA_ROLE_TIMESTAMP, true },
};

static const uint32_t legal_roles[TRAZA_SCOPE_COUNT] = {
	TRAZA_ROLE_MAGIC | TRAZA_ROLE_UUID | TRAZA_ROLE_STREAM_CLASS_ID | TRAZA_ROLE_STREAM_ID,
	TRAZA_ROLE_TOTAL_LENGTH | TRAZA_ROLE_CONTENT_LENGTH | CLOCK_ROLES | TRAZA_ROLE_DISCARDED |
		TRAZA_ROLE_SEQUENCE_NUMBER,
	TRAZA_ROLE_EVENT_CLASS_ID | TRAZA_ROLE_TIMESTAMP,
};

/* The name of the class that is being built; "" for an element, a scope or a nameless option. */
static const char *current_name(const struct traza_resolver *resolver)
{
	if (!resolver->depth)
		return "";

	const struct traza_frame *frame = &resolver->frames[resolver->depth - 1];
	const struct traza_shape *parent = frame->node.shape;

	return parent->members && parent->members[frame->index].name
		       ? parent->members[frame->index].name
		       : "";
}

static uint32_t roles_by_name(const struct traza_resolver *resolver)
{
	for (size_t i = 0; i < TRAZA_COUNT(meanings); i++) {
		if (meanings[i].scope == resolver->scope &&
		    (meanings[i].any_depth || resolver->depth == 1) &&
		    strcmp(meanings[i].name, current_name(resolver)) == 0)
			return meanings[i].roles;
	}
	return 0;
}

/* The clock of a timestamp that names none: the only one, made up if need be. */
static struct traza_error *default_clock(struct traza_resolver *resolver, uint32_t line,
					 const struct traza_clock_class **out)
{
	struct traza_model *model = resolver->draft->model;

	if (model->clock_count > 1)
		return traza_draft_error(
			resolver->draft, line,
			"'%s' needs `map = clock.NAME.value`, as there are several clocks",
			current_name(resolver));
	if (!model->clock_count) {
		struct traza_clock_class *clock =
			TRAZA_ARENA_NEW(model->arena, struct traza_clock_class);

		TRAZA_NEED(clock);
		clock->id = clock->name = "default";
		clock->frequency = TRAZA_NS_PER_SEC;
		clock->implicit = true;
		TRAZA_TRY(traza_draft_add_clock(resolver->draft, line, clock));
	}
	*out = model->clocks[0];
	return NULL;
}

static struct traza_error *tie_to_clock(struct traza_resolver *resolver, struct traza_node node)
{
	const struct traza_clock_class *clock = NULL;
	uint32_t line = node.class->line;

	if (!node.shape->clock)
		TRAZA_TRY(default_clock(resolver, line, &clock));
	else
		clock = traza_draft_clock(resolver->draft, node.shape->clock);
	if (!clock)
		return traza_draft_error(resolver->draft, line, "clock '%.80s' is not declared",
					 node.shape->clock);
	if (resolver->scope == TRAZA_SCOPE_PACKET_HEADER)
		return NULL;
	if (resolver->stream->clock && resolver->stream->clock != clock)
		return traza_draft_error(resolver->draft, line,
					 "one stream uses two clocks, '%.80s' and '%.80s'",
					 resolver->stream->clock->id, clock->id);
	resolver->stream->clock = clock;
	if (!(node.class->roles & TRAZA_ROLE_PACKET_END))
		node.class->roles |= TRAZA_ROLE_TIMESTAMP;
	return NULL;
}

static bool is_header_uuid(const struct traza_resolver *resolver, struct traza_node node)
{
	const struct traza_shape *element = node.shape->element;

	return resolver->scope == TRAZA_SCOPE_PACKET_HEADER && resolver->depth == 1 &&
	       node.shape->class.kind == TRAZA_FIELD_STATIC_ARRAY &&
	       node.class->length == TRAZA_UUID_BYTES &&
	       element->class.kind == TRAZA_FIELD_INTEGER && element->class.bits == 8 &&
	       element->class.alignment == 8 && strcmp(current_name(resolver), "uuid") == 0;
}

static struct traza_error *infer_roles(struct traza_resolver *resolver, struct traza_node node)
{
	struct traza_field_class *class = node.class;

	if (is_header_uuid(resolver, node)) {
		class->kind = TRAZA_FIELD_STATIC_BLOB;
		class->alignment = 8;
		class->roles = resolver->draft->model->has_uuid ? TRAZA_ROLE_UUID : 0;
	}
	if (class->kind != TRAZA_FIELD_INTEGER)
		return NULL;
	if (resolver->scope <= TRAZA_SCOPE_EVENT_HEADER)
		class->roles = roles_by_name(resolver);
	if (class->is_signed)
		class->roles &= ~(uint32_t)TRAZA_ROLE_MAGIC;
	return node.shape->clock || (class->roles & CLOCK_ROLES) ? tie_to_clock(resolver, node)
								 : NULL;
}

static struct traza_error *check_roles(const struct traza_resolver *resolver,
				       struct traza_field_class *class)
{
	const char *fault = NULL;

	if (class->roles & ~legal_roles[resolver->scope])
		fault = "has a role that belongs to another scope";
	else if ((class->roles & CLOCK_ROLES) && !resolver->stream->clock)
		fault = "is a timestamp, but its data stream class has no 'default-clock-class-id'";
	else if ((class->roles & TRAZA_ROLE_UUID) && !resolver->draft->model->has_uuid)
		fault = "holds the metadata's UUID, but the preamble has no 'uuid'";
	if (fault)
		return traza_draft_error(resolver->draft, class->line, "field '%.80s' %s",
					 current_name(resolver), fault);
	if (resolver->scope == TRAZA_SCOPE_PACKET_CONTEXT && (class->roles & TRAZA_ROLE_TIMESTAMP))
		class->roles |= TRAZA_ROLE_PACKET_BEGIN;
	return NULL;
}

struct traza_error *traza_resolver_roles(struct traza_resolver *resolver, struct traza_node node)
{
	struct traza_field_class *class = node.class;

	TRAZA_TRY(resolver->draft->model->major == 1 ? infer_roles(resolver, node)
						     : check_roles(resolver, class));
	if ((class->roles & TRAZA_ROLE_MAGIC) &&
	    (class->bits != 32 || resolver->depth != 1 || resolver->frames[0].index != 0))
		return traza_draft_error(
			resolver->draft, class->line,
			"the magic number must have 32 bits and be the first field of the packet header");
	class->hidden = class->roles != 0;
	resolver->roles |= class->roles;
	return NULL;
}
