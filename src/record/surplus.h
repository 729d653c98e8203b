/* Merges a channel's surplus stream files into one, since other readers open them all at once. */
#pragma once

#include "record/classes.h"
#include "record/streams.h"

/*
 * Leaves at most @limit files. Nothing may be appended afterwards. Returns 0 or an errno value; on
 * failure the files are as they were.
 */
int traza_surplus_merge(struct traza_streams *streams, const struct traza_classes *classes,
			size_t limit);

/* Completes a merge that was cut off while it replaced the files, as after a crash. */
void traza_surplus_resume(struct traza_streams *streams, size_t limit);
