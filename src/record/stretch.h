/* Cuts a run of events in two. */
#pragma once

#include "record/classes.h"
#include "record/packet.h"

/* Takes from the front of @run the events that fit in @bytes and are not after @until. */
struct traza_stretch traza_stretch_take(struct traza_stretch *run,
					const struct traza_classes *classes, uint64_t bytes,
					uint64_t until);
