/* Merges streams by time, and breaks ties as Babeltrace does. One thread at a time per merger. */
#pragma once

#include "ctf/reader.h"

struct traza_merger;

/* Borrows @reader, and copies @pass. Finding the start of the range takes a binary search. */
struct traza_error *traza_merger_new(struct traza_reader *reader, const struct traza_pass *pass,
				     struct traza_merger **out);
/* Sets *@out to NULL at the end. The event and its packet are valid until the next call. */
struct traza_error *traza_merger_next(struct traza_merger *merger, const struct traza_event **out);
/* The same, but faster: the next *@count events, which share a packet. 0 at the end. */
struct traza_error *traza_merger_next_run(struct traza_merger *merger,
					  const struct traza_event **events, size_t *count);

/* For following: takes in what traza_reader_refresh() found. */
struct traza_error *traza_merger_resume(struct traza_merger *merger);
/* Makes the merger end, for now, before any event with a time from @from to @until. */
void traza_merger_hold(struct traza_merger *merger, int64_t from, int64_t until);

void traza_merger_free(struct traza_merger *merger); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(merger)

/* The times of the first and of the last event. TRAZA_TIME_MIN if none has a time. */
struct traza_error *traza_reader_first_time(struct traza_reader *reader, int64_t *time);
struct traza_error *traza_reader_last_time(struct traza_reader *reader, int64_t *time);
