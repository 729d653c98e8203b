/* Moves a kernel half's events to its trace, its pieces and its snapshots. Under the crew's lock.
 */
#pragma once

#include "record/drain.h"
#include "record/kernel/half.h"
#include "record/kernel/output.h"

/* Makes the trace for @piece in the folder @parent. Its losses count from @time. */
struct traza_error *traza_ksaving_make_output(struct traza_khalf *half, int parent, uint32_t piece,
					      uint64_t time, struct traza_koutput **out);
/* Takes @output, and completes the trace that it follows, if there is one. */
void traza_ksaving_switch_output(struct traza_khalf *half, struct traza_koutput *output,
				 uint32_t piece);
const struct traza_koutput *traza_ksaving_output(const struct traza_khalf *half);
void traza_ksaving_set_budget(struct traza_khalf *half, const struct traza_budget *budget);

/*
 * Takes the events up to the time @until from the kernel. A trigger at @armed or later ends it, and
 * then it returns that time; else 0.
 */
uint64_t traza_ksaving_pump(struct traza_khalf *half, uint64_t until, uint64_t armed);
/* Saves the packets that are not full yet. */
void traza_ksaving_flush(struct traza_khalf *half);

/* Writes a snapshot that ends at @until to the folder @parent, and adds to the counts. */
struct traza_error *traza_ksaving_capture(struct traza_khalf *half, int parent, uint64_t until,
					  uint64_t *events, uint64_t *lost);

/* Saves all that is left. The instances must be off. */
void traza_ksaving_finish(struct traza_khalf *half);
/* Marks the trace as complete. */
void traza_ksaving_complete(struct traza_khalf *half);
