/*
 * Reads the tables of a pool of sums (pool/sums.h) while programs add to them. It believes nothing
 * that it finds there.
 */
#pragma once

#include "analysis/answer.h"
#include "pool/sums.h"
#include "record/buffer.h"
#include "record/classes.h"
#include "record/timebase.h"

struct traza_sums_reader {
	struct traza_buffer *buffer;
	const struct traza_sums_layout *layout;
	const struct traza_timebase *timebase;
	struct traza_classes classes;
	uint64_t abandoned; /* begins that were taken back from processes that have ended */
};

/* Adds the totals so far to @answer. */
struct traza_error *traza_sums_read(struct traza_sums_reader *reader, struct traza_answer *answer);

/* If room for open begins is running short, takes back what the threads of dead processes have. */
void traza_sums_tidy(struct traza_sums_reader *reader);
