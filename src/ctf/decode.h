/*
 * The general decoder: it walks any field class, and checks everything. Plans (plan.h) are the
 * shortcut for the usual events, and leave to it whatever they cannot do or cannot explain.
 */
#pragma once

#include "ctf/scratch.h"

enum traza_fault {
	TRAZA_FAULT_SHORT = 1, /* the data ends before bit @detail */
	TRAZA_FAULT_BYTE_ORDER,
	TRAZA_FAULT_VARINT,
	TRAZA_FAULT_SELECTOR,	/* @detail chooses no option */
	TRAZA_FAULT_CODE_UNITS, /* @detail bytes are not whole code units */
	TRAZA_FAULT_VALUES,
	TRAZA_FAULT_EMPTY_ELEMENTS,
	TRAZA_FAULT_MAGIC, /* it is @detail */
	TRAZA_FAULT_UUID,
	TRAZA_FAULT_EVENT_CLASS, /* none has the id @detail */
	TRAZA_FAULT_EMPTY_EVENT,
	TRAZA_FAULT_NOMEM,
};

/* What the fields with a role held. The last one of each role counts. */
struct traza_role_values {
	uint32_t seen;
	uint64_t stream_class_id;
	uint64_t stream_id;
	uint64_t total_bits;
	uint64_t content_bits;
	uint64_t begin;
	uint64_t end;
	uint64_t end_mask; /* the bits that the field has */
	uint64_t discarded;
	uint64_t discarded_mask;
	uint64_t sequence_number;
	uint64_t event_class_id;
};

struct traza_decoder {
	const uint8_t *data; /* with TRAZA_EVENT_SLACK readable bytes after the end */
	uint64_t origin;     /* the bit of the packet at which @data starts */
	uint64_t position;   /* this and @end are bits from @data */
	uint64_t end;	     /* at most 8 * TRAZA_MAX_EVENT_BYTES after @position */
	uint64_t *slots;
	struct traza_scratch *scratch; /* for values, if they are wanted */
	bool copy;		       /* values must outlive @data */
	bool checked;		       /* the data was decoded before, and is known to be good */
	bool big_endian;	       /* the order of the last field that ended inside a byte */
	bool magic_in_any_order;       /* CTF 2's readers let it pass, so some producers swap it */
	const uint8_t *uuid;	       /* that the packet header must have, or NULL */
	struct traza_role_values *roles; /* NULL to leave them and @clock alone */
	uint64_t clock;

	uint32_t values; /* counted against the limits */
	uint32_t empty_elements;
	enum traza_fault fault;
	uint64_t detail;
	const char *field; /* the innermost name at the fault, or NULL */
};

/*
 * Moves past one field of @class, which may be NULL, and puts its value at @out unless that is
 * NULL. Returns false at a fault.
 */
bool traza_decode(struct traza_decoder *decoder, const struct traza_field_class *class,
		  struct traza_value *out);

/* Records a fault, and returns false. */
bool traza_decoder_fail(struct traza_decoder *decoder, enum traza_fault fault, uint64_t detail);
/* The fault in words. @container is what a short field ran out of: "packet" or "file". */
struct traza_error *traza_decoder_error(const struct traza_decoder *decoder, const char *container);
