/*
 * Flat plans, compiled from the model, that find an event's class, time and end without decoding
 * its fields. They cover events made of whole bytes; decode.h does the rest.
 */
#pragma once

#include "ctf/bits.h"
#include "ctf/event.h"

enum traza_step_code {
	TRAZA_STEP_END,
	TRAZA_STEP_ALIGN,    /* to a multiple of @operand bytes */
	TRAZA_STEP_LOAD,     /* the number of @class that was just passed, into its slot */
	TRAZA_STEP_STRING,   /* past a NUL */
	TRAZA_STEP_SEQUENCE, /* past @operand bytes for each element of @class */
};

/* Passes @skip bytes, which is a whole run of fixed fields, and then does what @code says. */
struct traza_step {
	enum traza_step_code code;
	uint32_t skip;
	uint32_t operand;
	const struct traza_field_class *class;
};

/* A number at a fixed place in an event header. A @mask of 0 reads 0. */
struct traza_header_field {
	uint64_t mask;
	uint8_t byte;
	uint8_t shift;
};

/* One form of an event header: the compact one, say, or the extended. */
struct traza_header_shape {
	uint64_t low; /* the tag is from @low to @low + @span */
	uint64_t span;
	struct traza_header_field id;
	struct traza_header_field timestamp;
	uint32_t bytes;
	/* The bits of the tag and the id, if all are in an unpadded header's first 8 bytes; or 0.
	 */
	uint64_t identity;
};

#define TRAZA_MAX_SHAPES 4
#define TRAZA_SIZE_VARIES UINT32_MAX

struct traza_route {
	const struct traza_kind *kind; /* NULL if there is none, or it has no plan */
	uint32_t bytes;		       /* after the header, or TRAZA_SIZE_VARIES */
};

/* How to read the events of one stream class. */
struct traza_layout {
	struct traza_origin_places packet_origin;
	bool self_timed;     /* a packet can be read without the clock value of the one before */
	bool seekable;	     /* each packet has its whole begin time */
	int64_t offset_ns;   /* the time at cycle 0 */
	double frequency;    /* 0 if there is no clock */
	uint64_t max_cycles; /* whose time fits in an int64_t */

	uint32_t alignment; /* of the header, in bytes */
	bool big_endian;
	struct traza_header_field tag;
	size_t shape_count; /* 0 if the header needs the general decoder */
	struct traza_header_shape shapes[TRAZA_MAX_SHAPES];

	struct traza_route *routes; /* by id */
	size_t route_count;
};

/* Sets the layouts of @trace and the plans of its kinds, in memory that goes with its model. */
struct traza_error *traza_plan_trace(struct traza_trace *trace);
/* Sets the alignment, byte order, tag and shapes of @layout. @header may be NULL. */
void traza_plan_header(struct traza_layout *layout, const struct traza_field_class *header);

TRAZA_INLINE uint64_t traza_header_read(const uint8_t *header,
					const struct traza_header_field *field, bool big_endian)
{
	return traza_load64(header + field->byte, big_endian) >> field->shift & field->mask;
}

/* NULL if no shape has the tag of @header. @layout has at least one. */
TRAZA_INLINE const struct traza_header_shape *
traza_header_shape(const struct traza_layout *layout, const uint8_t *header, bool big_endian)
{
	uint64_t tag = traza_header_read(header, &layout->tag, big_endian);
	const struct traza_header_shape *shape = layout->shapes;

	while (tag - shape->low > shape->span) {
		if (++shape == layout->shapes + layout->shape_count)
			return NULL;
	}
	return shape;
}

/*
 * Follows @step from byte @at of @data, and returns where the event ends, or anything above @end
 * if it does not fit. @data starts at byte @origin of its packet.
 */
TRAZA_INLINE uint64_t traza_plan_run(const struct traza_step *step, const uint8_t *data,
				     uint64_t origin, uint64_t at, uint64_t end, uint64_t *slots)
{
	for (;; step++) {
		at += step->skip;
		if (step->code == TRAZA_STEP_END || at > end)
			return at;
		if (step->code == TRAZA_STEP_STRING) {
			const uint8_t *nul = memchr(data + at, 0, (size_t)(end - at));

			if (!nul)
				return UINT64_MAX;
			at = (uint64_t)(nul - data) + 1;
		} else if (step->code == TRAZA_STEP_LOAD) {
			slots[step->class->slot] =
				traza_bits_read(data, at * 8 - step->class->bits, step->class);
		} else if (step->code == TRAZA_STEP_SEQUENCE) {
			uint64_t count = slots[step->class->source_slot];

			if (count > end)
				return UINT64_MAX;
			at += count * step->operand;
		} else {
			at += -(origin + at) & (step->operand - 1);
		}
	}
}
