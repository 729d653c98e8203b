#include "ctf/fields.h"

#include <string.h>

#include "ctf/decode.h"
#include "ctf/packet.h"

TRAZA_INLINE bool decode_scope(struct traza_decoder *decoder, const struct traza_field_class *class,
			       struct traza_value *out)
{
	out->class = NULL;
	return !class || traza_decode(decoder, class, out);
}

static struct traza_error *decode(struct traza_fields *fields, const struct traza_event *event,
				  bool with_header)
{
	const struct traza_event_class *class = event->kind->class;
	const struct traza_stream_class *stream = class->stream;
	uint32_t packet_slots = event->kind->trace->packet_slots;
	struct traza_value *scopes = fields->scopes;
	unsigned int first = event->position % 8;

	if (!traza_array_reserve(&fields->slots, &fields->slot_capacity,
				 event->kind->trace->model->slot_count, sizeof(*fields->slots)))
		return traza_error_nomem();
	if (packet_slots)
		memcpy(fields->slots, traza_frame_of(event->packet)->slots,
		       packet_slots * sizeof(*fields->slots));
	traza_scratch_reset(&fields->scratch);

	struct traza_decoder decoder = {
		.data = event->data,
		.origin = event->position - first,
		.position = first + (with_header ? 0 : event->header_bits),
		.end = first + (uint64_t)event->bits,
		.slots = fields->slots,
		.scratch = &fields->scratch,
		.checked = true,
	};

	scopes[TRAZA_SCOPE_PACKET_HEADER] = event->packet->header;
	scopes[TRAZA_SCOPE_PACKET_CONTEXT] = event->packet->context;
	if (decode_scope(&decoder, with_header ? stream->event_header : NULL,
			 &scopes[TRAZA_SCOPE_EVENT_HEADER]) &&
	    decode_scope(&decoder, stream->common_context, &scopes[TRAZA_SCOPE_COMMON_CONTEXT]) &&
	    decode_scope(&decoder, class->specific_context,
			 &scopes[TRAZA_SCOPE_SPECIFIC_CONTEXT]) &&
	    decode_scope(&decoder, class->payload, &scopes[TRAZA_SCOPE_PAYLOAD]))
		return NULL;
	return traza_decoder_error(&decoder, "event");
}

struct traza_error *traza_fields_decode(struct traza_fields *fields,
					const struct traza_event *event)
{
	return decode(fields, event, event->kind->reads_header);
}

struct traza_error *traza_fields_decode_all(struct traza_fields *fields,
					    const struct traza_event *event)
{
	return decode(fields, event, true);
}

void traza_fields_cleanup(struct traza_fields *fields)
{
	traza_scratch_cleanup(&fields->scratch);
	free(fields->slots);
	*fields = (struct traza_fields){ 0 };
}
