/* Turns a draft into the model: orders the classes, expands their scopes, numbers the slots. */
#include <inttypes.h>

#include "ctf/metadata/resolver.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_streams(const void *left, const void *right)
{
	const struct traza_stream_draft *a = left;
	const struct traza_stream_draft *b = right;

	return a->class->id != b->class->id ? COMPARE(a->class->id, b->class->id)
					    : COMPARE(a->place, b->place);
}

static int compare_events(const void *left, const void *right)
{
	const struct traza_event_draft *a = left;
	const struct traza_event_draft *b = right;

	if (a->stream_id != b->stream_id)
		return COMPARE(a->stream_id, b->stream_id);
	return a->class->id != b->class->id ? COMPARE(a->class->id, b->class->id)
					    : COMPARE(a->place, b->place);
}

static struct traza_error *order_streams(struct traza_draft *draft)
{
	struct traza_model *model = draft->model;

	if (draft->stream_count)
		qsort(draft->streams, draft->stream_count, sizeof(*draft->streams),
		      compare_streams);
	model->streams = traza_arena_alloc(model->arena, draft->stream_count, sizeof(void *));
	TRAZA_NEED(model->streams);
	for (size_t i = 0; i < draft->stream_count; i++) {
		struct traza_stream_class *class = draft->streams[i].class;

		if (i && class->id == model->streams[i - 1]->id)
			return traza_draft_error(draft, draft->streams[i].place,
						 "two streams have the id %" PRIu64, class->id);
		class->index = i;
		model->streams[model->stream_count++] = class;
	}
	return NULL;
}

static const char *event_name(const struct traza_event_draft *event)
{
	return event->class->name ? event->class->name : "";
}

/* @event follows another of its stream. */
static struct traza_error *check_distinct(const struct traza_draft *draft,
					  const struct traza_event_draft *event)
{
	const struct traza_event_draft *nameless = event->has_id ? event - 1 : event;

	if (!nameless->has_id)
		return traza_draft_error(
			draft, nameless->place,
			"event '%.80s' needs an 'id', as its stream has other events",
			event_name(nameless));
	if (event[-1].class->id == event->class->id)
		return traza_draft_error(
			draft, event->place,
			"events '%.80s' and '%.80s' of one stream both have the id %" PRIu64,
			event_name(event - 1), event_name(event), event->class->id);
	return NULL;
}

static struct traza_error *order_events(struct traza_draft *draft)
{
	struct traza_model *model = draft->model;

	if (draft->event_count)
		qsort(draft->events, draft->event_count, sizeof(*draft->events), compare_events);
	model->events = traza_arena_alloc(model->arena, draft->event_count, sizeof(void *));
	TRAZA_NEED(model->events);
	for (size_t i = 0; i < draft->event_count; i++) {
		const struct traza_event_draft *event = &draft->events[i];
		const struct traza_stream_class *found =
			traza_model_stream(model, event->stream_id);

		if (!found ||
		    (model->major == 2 && draft->streams[found->index].place > event->place))
			return traza_draft_error(draft, event->place,
						 "event '%.80s' belongs to stream %" PRIu64
						 ", which is not declared%s",
						 event_name(event), event->stream_id,
						 found ? " before it" : "");

		struct traza_stream_class *stream = model->streams[found->index];

		if (stream->event_count++)
			TRAZA_TRY(check_distinct(draft, event));
		else
			stream->events = &model->events[i];
		event->class->index = i;
		event->class->stream = stream;
		model->events[model->event_count++] = event->class;
	}
	return NULL;
}

/* CTF 2 takes an id that is absent for 0; CTF 1.8 wants it wherever there is a choice. */
static struct traza_error *check_ids(const struct traza_draft *draft,
				     const struct traza_stream_draft *stream)
{
	const struct traza_stream_class *class = stream->class;

	if (draft->model->major != 1)
		return NULL;
	if (class->index && !(class->packet_roles & TRAZA_ROLE_STREAM_CLASS_ID))
		return traza_draft_error(
			draft, stream->place,
			"stream %" PRIu64
			" needs an integer 'stream_id' in the trace's packet.header",
			class->id);
	if (class->event_count > 1 && !(class->header_roles & TRAZA_ROLE_EVENT_CLASS_ID))
		return traza_draft_error(
			draft, stream->place,
			"a stream with several events needs an integer 'id' in its event.header");
	return NULL;
}

static struct traza_error *expand_stream(struct traza_resolver *resolver,
					 const struct traza_stream_draft *stream,
					 uint32_t header_roles)
{
	struct traza_stream_class *class = stream->class;

	resolver->stream = class;
	TRAZA_TRY(traza_resolver_expand(resolver, TRAZA_SCOPE_PACKET_CONTEXT,
					stream->packet_context, stream->place,
					&class->packet_context));
	class->packet_roles = header_roles | resolver->roles;
	TRAZA_TRY(traza_resolver_expand(resolver, TRAZA_SCOPE_EVENT_HEADER, stream->event_header,
					stream->place, &class->event_header));
	class->header_roles = resolver->roles;
	TRAZA_TRY(traza_resolver_expand(resolver, TRAZA_SCOPE_COMMON_CONTEXT,
					stream->common_context, stream->place,
					&class->common_context));
	for (size_t i = 0; i < class->event_count; i++) {
		const struct traza_event_draft *event =
			&resolver->draft->events[class->events[i]->index];

		TRAZA_TRY(traza_resolver_expand(resolver, TRAZA_SCOPE_SPECIFIC_CONTEXT,
						event->specific_context, event->place,
						&event->class->specific_context));
		TRAZA_TRY(traza_resolver_expand(resolver, TRAZA_SCOPE_PAYLOAD, event->payload,
						event->place, &event->class->payload));
	}
	return check_ids(resolver->draft, stream);
}

/* The last pass, once every dependency is known. */
struct settler {
	const struct traza_resolver *resolver;
	uint32_t *numbers; /* the final one of each provisional slot */
	uint32_t next;
	bool in_header;
};

static uint32_t final_slot(struct settler *settler, uint32_t slot)
{
	struct traza_model *model = settler->resolver->draft->model;

	if (!slot)
		return 0;

	uint32_t *number = &settler->numbers[traza_resolver_slot(settler->resolver, slot)];

	if (!*number)
		*number = settler->next++;
	model->slot_count = MAX(model->slot_count, settler->next);
	return *number;
}

/* A compound field is hidden if it has parts and they all are. A variant shows all or none. */
static void settle(struct settler *settler, struct traza_field_class *class)
{
	if (!class)
		return;
	class->slot = final_slot(settler, class->slot);
	class->source_slot = final_slot(settler, class->source_slot);
	if (class->element) {
		settle(settler, class->element);
		class->hidden = class->element->hidden;
	}
	for (uint32_t i = 0; i < class->member_count; i++) {
		settle(settler, class->members[i].class);
		class->hidden = class->members[i].class->hidden && (i == 0 || class->hidden);
	}
	class->hidden |= settler->in_header;
	for (uint32_t i = 0; class->kind == TRAZA_FIELD_VARIANT && i < class->member_count; i++)
		class->members[i].class->hidden = class->hidden;
}

static void settle_header(struct settler *settler, struct traza_field_class *class)
{
	settler->in_header = true;
	settle(settler, class);
	settler->in_header = false;
}

static struct traza_error *settle_model(const struct traza_resolver *resolver)
{
	struct traza_model *model = resolver->draft->model;
	struct settler settler = {
		.resolver = resolver,
		.numbers = traza_arena_alloc(resolver->draft->scratch, resolver->slot_count,
					     sizeof(uint32_t)),
		.next = 1,
	};

	TRAZA_NEED(settler.numbers);
	model->slot_count = 1;
	settle_header(&settler, model->packet_header);

	uint32_t after_header = settler.next;

	for (size_t i = 0; i < model->stream_count; i++) {
		const struct traza_stream_class *stream = model->streams[i];

		settler.next = after_header;
		settle(&settler, stream->packet_context);
		settle_header(&settler, stream->event_header);
		settle(&settler, stream->common_context);

		uint32_t after_stream = settler.next;

		for (size_t j = 0; j < stream->event_count; j++) {
			settler.next = after_stream;
			settle(&settler, stream->events[j]->specific_context);
			settle(&settler, stream->events[j]->payload);
		}
	}
	return NULL;
}

struct traza_error *traza_draft_resolve(struct traza_draft *draft)
{
	struct traza_resolver resolver = { .draft = draft };
	const struct traza_shape *header = draft->packet_header;

	TRAZA_TRY(order_streams(draft));
	TRAZA_TRY(order_events(draft));
	TRAZA_TRY(traza_resolver_expand(&resolver, TRAZA_SCOPE_PACKET_HEADER, header,
					header ? header->class.line : 0,
					&draft->model->packet_header));

	uint32_t header_roles = resolver.roles;

	for (size_t i = 0; i < draft->stream_count; i++)
		TRAZA_TRY(expand_stream(&resolver, &draft->streams[i], header_roles));
	return settle_model(&resolver);
}
