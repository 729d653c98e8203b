/* Sets off a snapshot from inside the event that calls for one. */
#pragma once

#include "tracer/writer.h"

/* Before the event is written: holds the rings. False if it is too soon after the last snapshot. */
bool traza_trigger_hold(struct traza_passage to, uint64_t now);
/* After it: tells the recorder that the snapshot ends at @time. */
void traza_trigger_fire(struct traza_passage to, uint64_t time);
