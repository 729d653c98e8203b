#include "ctf/packet.h"

#include <inttypes.h>

#include "ctf/decode.h"
#include "ctf/origin.h"
#include "ctf/plan.h"

#define USUAL_HEAD_BYTES 256
#define SEARCH_BYTES ((size_t)32 << 10)
#define MAX_FALSE_MAGICS 4096 /* in one search, which keeps it from taking quadratic time */

void traza_packet_retain(const struct traza_packet *packet)
{
	traza_frame_of(packet)->references++;
}

void traza_packet_release(const struct traza_packet *packet)
{
	struct traza_frame *frame = traza_frame_of(packet);

	if (!frame || --frame->references)
		return;
	traza_scratch_cleanup(&frame->scratch);
	free(frame->slots);
	free(frame);
}

struct traza_error *traza_frame_renew(struct traza_frame **frame)
{
	if (*frame && (*frame)->references == 1)
		return NULL;
	traza_frame_cleanup(frame);
	*frame = calloc(1, sizeof(**frame));
	if (!*frame)
		return traza_error_nomem();
	(*frame)->references = 1;
	return NULL;
}

/* Leaves packet->class NULL, with no fault, if the header names an unknown one. */
static bool decode_head(struct traza_decoder *decoder, struct traza_packet *packet)
{
	const struct traza_model *model = packet->trace->model;

	if (!traza_decode(decoder, model->packet_header, &packet->header))
		return false;
	if (!(decoder->roles->seen & TRAZA_ROLE_STREAM_CLASS_ID) && model->stream_count == 1)
		packet->class = model->streams[0];
	else
		packet->class = traza_model_stream(model, decoder->roles->stream_class_id);
	return !packet->class ||
	       traza_decode(decoder, packet->class->packet_context, &packet->context);
}

static struct traza_error *take_lengths(struct traza_frame *frame,
					const struct traza_role_values *roles)
{
	uint64_t left = frame->file->size - frame->packet.offset;
	bool has_total = roles->seen & TRAZA_ROLE_TOTAL_LENGTH;
	bool has_content = roles->seen & TRAZA_ROLE_CONTENT_LENGTH;
	uint64_t total = has_total     ? roles->total_bits
			 : has_content ? roles->content_bits
				       : left * 8;
	uint64_t content = has_content ? roles->content_bits : total;

	if (total % 8)
		return traza_error_new(TRAZA_ERR_CORRUPT,
				       "a packet's size, %" PRIu64 " bits, is not whole bytes",
				       total);
	if (content > total)
		return traza_error_new(TRAZA_ERR_CORRUPT,
				       "a packet of %" PRIu64 " bits claims a content of %" PRIu64,
				       total, content);
	if (content < frame->body_bit || !total)
		return traza_error_new(TRAZA_ERR_CORRUPT,
				       "a packet's content, %" PRIu64 " bits, is below its %" PRIu64
				       "-bit header",
				       content, frame->body_bit);
	frame->sized = has_total || has_content;
	frame->size = total / 8;
	frame->cut = frame->size > left;
	frame->content_bits = MIN(content, left * 8);
	return NULL;
}

static void take_times(struct traza_frame *frame, const struct traza_role_values *roles)
{
	struct traza_packet *packet = &frame->packet;
	const struct traza_clock_class *clock = packet->class->clock;
	bool has_begin = clock && (roles->seen & TRAZA_ROLE_PACKET_BEGIN);

	packet->begin_cycles = roles->begin;
	packet->end_cycles = traza_clock_advance(frame->clock, roles->end, roles->end_mask);
	frame->begin = has_begin ? traza_clock_time(clock, packet->begin_cycles) : TRAZA_TIME_MIN;
	frame->end = TRAZA_TIME_MAX;
	/* An end before the begin marks a packet that was never closed, as after lttng-crash. */
	if (clock && (roles->seen & TRAZA_ROLE_PACKET_END) && packet->end_cycles >= frame->clock)
		frame->end = traza_clock_time(clock, packet->end_cycles);
	frame->has_end = frame->end != TRAZA_TIME_MAX && roles->end_mask == UINT64_MAX &&
			 packet->trace->ends_hold;
}

static void take_origin(struct traza_frame *frame)
{
	struct traza_packet *packet = &frame->packet;
	const struct traza_value scopes[] = { packet->header, packet->context };
	int gap = packet->trace->gap_member;

	packet->origin = packet->trace->origin;
	traza_origin_read(&packet->origin, &frame->layout->packet_origin, scopes);
	packet->after_gap = gap >= 0 && packet->header.items[gap].u;
}

static struct traza_error *take_head(struct traza_frame *frame, const struct traza_decoder *decoder)
{
	const struct traza_role_values *roles = decoder->roles;
	struct traza_packet *packet = &frame->packet;

	if (!packet->class)
		return traza_error_new(TRAZA_ERR_CORRUPT, "no stream class has the id %" PRIu64,
				       roles->stream_class_id);
	frame->layout = &packet->trace->layouts[packet->class->index];
	frame->body_bit = decoder->position;
	frame->big_endian = decoder->big_endian;
	frame->clock = decoder->clock;
	frame->has_stream_id = roles->seen & TRAZA_ROLE_STREAM_ID;
	frame->discarded_mask = roles->discarded_mask;
	packet->roles = roles->seen;
	packet->stream_id = roles->stream_id;
	packet->discarded = roles->discarded;
	packet->sequence_number = roles->sequence_number;
	take_times(frame, roles);
	take_origin(frame);
	if (packet->trace->gap_in_padding && frame->body_bit / 8 > TRAZA_GAP_BYTE)
		packet->after_gap = decoder->data[TRAZA_GAP_BYTE];
	return take_lengths(frame, roles);
}

struct traza_error *traza_frame_read(struct traza_frame *frame, struct traza_window *window,
				     struct traza_file *file, uint64_t offset, uint64_t clock)
{
	const struct traza_model *model = file->trace->model;

	if (!traza_array_reserve(&frame->slots, &frame->slot_capacity, file->trace->packet_slots,
				 sizeof(*frame->slots)))
		return traza_error_nomem();
	frame->file = file;
	frame->cut = false;
	for (size_t want = USUAL_HEAD_BYTES, held;; want = held * 2) {
		TRAZA_TRY(traza_window_load(window, file, offset, want, &held));
		traza_scratch_reset(&frame->scratch);
		frame->packet = (struct traza_packet){ .trace = file->trace,
						       .path = file->path,
						       .offset = offset };

		struct traza_role_values roles = { 0 };
		struct traza_decoder decoder = {
			.data = traza_window_at(window, offset),
			.end = (uint64_t)MIN(held, TRAZA_MAX_PACKET_HEAD_BYTES) * 8,
			.slots = frame->slots,
			.scratch = &frame->scratch,
			.copy = true,
			.magic_in_any_order = model->major == 2,
			.uuid = model->has_uuid && !file->any_uuid ? model->uuid : NULL,
			.roles = &roles,
			.clock = model->major == 1 ? clock : 0,
		};

		if (decode_head(&decoder, &frame->packet))
			return take_head(frame, &decoder);
		if (decoder.fault != TRAZA_FAULT_SHORT)
			return traza_decoder_error(&decoder, "file");
		frame->cut = held < want;
		if (frame->cut)
			return traza_error_new(TRAZA_ERR_CORRUPT,
					       "the file ends inside a packet's header");
		if (decoder.detail > (uint64_t)TRAZA_MAX_PACKET_HEAD_BYTES * 8)
			return traza_decoder_error(&decoder,
						   "1 MiB that a packet's header may take");
	}
}

bool traza_trace_magic(const struct traza_trace *trace, uint8_t magic[4])
{
	const struct traza_field_class *header = trace->model->packet_header;
	const struct traza_field_class *first =
		header && header->member_count ? header->members[0].class : NULL;

	if (!first || !(first->roles & TRAZA_ROLE_MAGIC) || first->bits != 32 || first->reversed)
		return false;

	uint32_t word =
		first->big_endian ? htobe32(TRAZA_PACKET_MAGIC) : htole32(TRAZA_PACKET_MAGIC);

	memcpy(magic, &word, sizeof(word));
	return true;
}

struct traza_error *traza_packet_search(struct traza_window *window, struct traza_file *file,
					uint64_t from, uint64_t limit, uint64_t *found)
{
	TRAZA_AUTO(frame) struct traza_frame *frame = NULL;
	uint8_t magic[4];

	*found = TRAZA_NO_PACKET;
	if (!traza_trace_magic(file->trace, magic))
		return NULL;
	TRAZA_TRY(traza_frame_renew(&frame));
	for (unsigned int tries = 0; from < limit && tries < MAX_FALSE_MAGICS;) {
		size_t held = traza_window_holds(window, file, from);

		if (held < sizeof(magic))
			TRAZA_TRY(traza_window_load(window, file, from, SEARCH_BYTES, &held));
		if (held < sizeof(magic))
			break;

		const uint8_t *start = traza_window_at(window, from);
		const uint8_t *hit = memchr(start, magic[0], held - (sizeof(magic) - 1));

		from += hit ? (size_t)(hit - start) : held - (sizeof(magic) - 1);
		if (hit && from < limit && memcmp(hit, magic, sizeof(magic)) == 0) {
			struct traza_error *err = traza_frame_read(frame, window, file, from, 0);

			if (!err)
				*found = from;
			if (!err || traza_error_kind(err) == TRAZA_ERR_NOMEM)
				return err;
			traza_error_free(err);
			tries++;
		}
		from += hit != NULL;
	}
	return NULL;
}
