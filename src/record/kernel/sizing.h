/* How much memory the kernel half takes. The kernel cannot wait, so its rings hold a whole burst.
 */
#pragma once

#include "record/buffer.h"
#include "record/kernel/track.h"

/*
 * Sizes a track of @channel. No trace is to grow in steps much over a tenth of @piece_bytes, unless
 * that is 0. A size that was asked for and that the machine cannot hold is refused.
 */
struct traza_error *traza_ksizing_choose(const struct traza_channel_spec *channel,
					 enum traza_kstream_class class, uint64_t piece_bytes,
					 struct traza_ktrack_sizes *out);
/* All that @sizes take of the kernel's memory. */
uint64_t traza_ksizing_rings(const struct traza_ktrack_sizes *sizes);
/* A --buffer with which a CPU's ring would probably not have lost @lost events. */
uint64_t traza_ksizing_advise(const struct traza_ktrack_sizes *sizes, uint64_t lost);
