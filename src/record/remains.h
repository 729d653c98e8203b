/* Takes up the files that a dead recorder left, by reading the header of each packet. */
#pragma once

#include "record/losses.h"
#include "record/streams.h"

typedef void traza_packet_fn(void *context, const struct traza_packet_header *packet);

/* Whether a file in @folder starts with a packet of a trace other than @uuid. */
bool traza_remains_are_foreign(int folder, const uint8_t *uuid);

/* Whether the file @metadata is that of a trace that its recorder did not finish. */
bool traza_remains_are_unfinished(const char *metadata);
/* Whether the recording's folder @home has traces, in pieces or not, and all were finished. */
bool traza_remains_are_finished(const char *home);
/* Removes the trace @name in @parent, unless it has events. */
void traza_remains_remove_empty(int parent, const char *name);

/* Fills the empty @streams, and adds their events to *@events. Returns 0 or an errno value. */
int traza_remains_take_streams(struct traza_streams *streams, uint64_t *events,
			       traza_packet_fn *visit, void *context);

/* If the file @name is of no use, it is removed, and @losses is left as it was. */
void traza_remains_take_losses(struct traza_losses *losses, int folder, const char *name);
