/* How much shared memory this machine can give a pool. */
#pragma once

#include "base/util.h"

struct traza_room {
	uint64_t bytes;
	const char *limit; /* what sets it, as "the free space there" */
};

/* For a file in the open folder @folder. */
struct traza_room traza_room_in(int folder);
