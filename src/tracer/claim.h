/* Finds a chunk for a thread that has none. It never waits. */
#pragma once

#include "tracer/writer.h"

struct traza_claim {
	struct traza_attachment *attachment; /* which the caller holds */
	unsigned int channel;
	uint64_t busy;	 /* the owner word to take it with */
	uint32_t room;	 /* the bytes that are needed, the segment's header among them */
	uint64_t now;	 /* by the recording's clock */
	bool privileged; /* the event has started the hold, which therefore does not stop it */
	bool held;	 /* set if a hold kept it from a chunk */
	bool backlogged; /* set if the recorder should be woken */
};

#define TRAZA_NO_CHUNK UINT32_MAX

/* Returns the index of a chunk that is now busy, with all its segments closed. */
uint32_t traza_claim_chunk(struct traza_claim *claim);

/* Hands a busy chunk, of @size bytes at @data, to the recorder. */
void traza_claim_seal(struct traza_chunk *chunk, char *data, uint32_t size);
