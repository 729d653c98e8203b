/* Reads the header and context of a packet, and finds packets among junk. */
#pragma once

#include "ctf/fields.h"
#include "ctf/file.h"

#define TRAZA_MAX_PACKET_HEAD_BYTES ((size_t)1 << 20) /* its header and context together */
#define TRAZA_NO_PACKET UINT64_MAX

/* A packet, with what only the reader needs to know of it. It is used again for the next. */
struct traza_frame {
	struct traza_packet packet;
	unsigned int references;
	struct traza_file *file;
	const struct traza_layout *layout;

	uint64_t body_bit;     /* where events start */
	uint64_t content_bits; /* where they end, or where the data does if it is @cut */
	uint64_t size;	       /* in bytes, as it claims */
	bool sized;	       /* else it runs to the end of the file */
	bool cut;	       /* it ends before its @size */
	bool big_endian;       /* as in struct traza_decoder, after the context */
	bool has_stream_id;
	bool has_end;	/* its end is a time, and no event is after it */
	uint64_t clock; /* after the context */
	int64_t begin;	/* TRAZA_TIME_MIN and TRAZA_TIME_MAX where it does not say */
	int64_t end;
	uint64_t discarded_mask;

	uint64_t *slots;
	size_t slot_capacity;
	struct traza_scratch scratch;
};

static inline struct traza_frame *traza_frame_of(const struct traza_packet *packet)
{
	return (struct traza_frame *)packet;
}

/* Leaves at *@frame, which may be NULL, one that nobody else has retained. */
struct traza_error *traza_frame_renew(struct traza_frame **frame);

static inline void traza_frame_cleanup(struct traza_frame **frame)
{
	traza_packet_release(*frame ? &(*frame)->packet : NULL);
	*frame = NULL;
}

/*
 * Reads the packet at @offset, where the stream's clock was at @clock. TRAZA_ERR_CORRUPT says why
 * there is none, and then @frame->cut whether it is only that the file ends too soon.
 */
struct traza_error *traza_frame_read(struct traza_frame *frame, struct traza_window *window,
				     struct traza_file *file, uint64_t offset, uint64_t clock);

/* Sets @magic to the bytes that start each packet of @trace. False if they have no magic number. */
bool traza_trace_magic(const struct traza_trace *trace, uint8_t magic[4]);

/* Sets *@found to the first offset from @from and below @limit with a packet, or TRAZA_NO_PACKET.
 */
struct traza_error *traza_packet_search(struct traza_window *window, struct traza_file *file,
					uint64_t from, uint64_t limit, uint64_t *found);
