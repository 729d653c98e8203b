/*
 * Answers a question on every core, where the order of packets matters little. Events are counted
 * as they come. Pairs are closed within each packet, which is one thread's; the halves that are
 * left over are few, and go through a joiner afterwards.
 */
#pragma once

#include "analysis/latency/joiner.h"

/* Whether the question of @sieve can be answered so. */
bool traza_sweep_suits(const struct traza_sieve *sieve, const struct traza_reader *reader);
/*
 * Adds to the answer of @joiner. If it
 * turns out to need time order after all, it clears *@done and adds nothing; losses are told.
 */
struct traza_error *traza_sweep(struct traza_joiner *joiner, struct traza_reader *reader,
				const struct traza_pass *pass, bool *done);
