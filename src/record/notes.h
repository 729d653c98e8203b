/* What a trace says of its recording. A copy lies in the pool, so that the pool describes itself.
 */
#pragma once

#include "pool/pool.h"
#include "record/timebase.h"

#define TRAZA_CHANNEL_NAME_MAX 31

struct traza_notes {
	struct traza_timebase timebase;
	char hostname[72];
	char channel_names[TRAZA_CHANNELS_MAX][TRAZA_CHANNEL_NAME_MAX + 1];
};

_Static_assert(sizeof(struct traza_notes) <= TRAZA_POOL_NOTES_SIZE, "they must fit in the pool");
