#include "ctf/model.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "ctf/arena.h"

void traza_model_free(struct traza_model *model)
{
	if (model)
		traza_arena_free(model->arena); /* The model itself is in it. */
}

static int compare_stream_id(const void *key, const void *item)
{
	uint64_t wanted = *(const uint64_t *)key;
	uint64_t id = (*(struct traza_stream_class *const *)item)->id;

	return (wanted > id) - (wanted < id);
}

const struct traza_stream_class *traza_model_stream(const struct traza_model *model, uint64_t id)
{
	if (id < model->stream_count && model->streams[id]->id == id)
		return model->streams[id];
	if (!model->stream_count)
		return NULL;

	struct traza_stream_class **found = bsearch(&id, model->streams, model->stream_count,
						    sizeof(void *), compare_stream_id);

	return found ? *found : NULL;
}

static int compare_event_id(const void *key, const void *item)
{
	uint64_t wanted = *(const uint64_t *)key;
	uint64_t id = (*(struct traza_event_class *const *)item)->id;

	return (wanted > id) - (wanted < id);
}

const struct traza_event_class *traza_stream_class_event(const struct traza_stream_class *stream,
							 uint64_t id)
{
	if (id < stream->event_count && stream->events[id]->id == id)
		return stream->events[id];
	if (!stream->event_count)
		return NULL;

	struct traza_event_class **found =
		bsearch(&id, stream->events, stream->event_count, sizeof(void *), compare_event_id);

	return found ? *found : NULL;
}

const struct traza_env_entry *traza_model_env(const struct traza_model *model, const char *name)
{
	for (size_t i = 0; i < model->env_count; i++) {
		if (strcmp(model->env[i].name, name) == 0)
			return &model->env[i];
	}
	return NULL;
}

const char *traza_model_env_text(const struct traza_model *model, const char *name)
{
	const struct traza_env_entry *entry = traza_model_env(model, name);

	return entry ? entry->text : NULL;
}

struct traza_field_class *traza_model_scope(const struct traza_model *model,
					    const struct traza_event_class *event,
					    enum traza_scope scope)
{
	switch (scope) {
	case TRAZA_SCOPE_PACKET_HEADER:
		return model->packet_header;
	case TRAZA_SCOPE_PACKET_CONTEXT:
		return event->stream->packet_context;
	case TRAZA_SCOPE_EVENT_HEADER:
		return event->stream->event_header;
	case TRAZA_SCOPE_COMMON_CONTEXT:
		return event->stream->common_context;
	case TRAZA_SCOPE_SPECIFIC_CONTEXT:
		return event->specific_context;
	default:
		return event->payload;
	}
}

static int compare_choices(const void *left, const void *right)
{
	return TRAZA_COMPARE(((const struct traza_choice *)left)->low,
			     ((const struct traza_choice *)right)->low);
}

bool traza_mappings_index(struct traza_arena *arena, struct traza_mappings *mappings,
			  bool is_signed)
{
	const size_t few = 8;
	uint64_t bias = is_signed ? UINT64_C(1) << 63 : 0;
	size_t count = 0;

	for (size_t i = 0; i < mappings->count; i++)
		count += mappings->items[i].range_count;
	if (count <= few)
		return true;

	struct traza_choice *index = traza_arena_alloc(arena, count, sizeof(*index));
	struct traza_choice *next = index;

	if (!index)
		return false;
	for (uint32_t i = 0; i < mappings->count; i++) {
		const struct traza_range *ranges = mappings->items[i].ranges;

		for (size_t j = 0; j < mappings->items[i].range_count; j++)
			*next++ = (struct traza_choice){ ranges[j].low ^ bias,
							 ranges[j].high ^ bias, i };
	}
	qsort(index, count, sizeof(*index), compare_choices);
	for (size_t i = 1; i < count; i++) {
		if (index[i].low <= index[i - 1].high)
			return true;
	}
	mappings->index = index;
	mappings->index_count = count;
	mappings->bias = bias;
	return true;
}

bool traza_mapping_contains(const struct traza_mapping *mapping, bool is_signed, uint64_t value)
{
	uint64_t bias = (uint64_t)is_signed << 63;

	for (size_t i = 0; i < mapping->range_count; i++) {
		const struct traza_range *range = &mapping->ranges[i];

		if ((value ^ bias) >= (range->low ^ bias) && (value ^ bias) <= (range->high ^ bias))
			return true;
	}
	return false;
}
