/* How a recording stands, or how it ended. */
#pragma once

#include "pool/gate.h"
#include "pool/pool.h"

struct traza_channel_totals {
	uint64_t events; /* on disk, or in the buffer and bound for it */
	uint64_t lost;
	uint64_t dropped; /* of those lost: by writers that found the buffer full */
	uint64_t bytes;	  /* on disk */
	uint64_t buffer_size;
	uint64_t buffer_used;
};

struct traza_totals {
	struct traza_channel_totals all;
	struct traza_channel_totals channels[TRAZA_CHANNELS_MAX];
	uint64_t elapsed_ns;
	uint64_t cut;
	uint64_t processes; /* that joined */
	uint64_t classes;
	uint64_t classes_refused;
	uint64_t refused[TRAZA_REFUSAL_KINDS];
	int refused_errno;
	int failure; /* the errno value of the first write that failed */
	bool spoilt;
};
