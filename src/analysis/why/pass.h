/* One reading of the trace, which splits the windows of one level. */
#pragma once

#include "analysis/why/accounts.h"

/* What the events of one kind are to the scopes of their thread. */
struct traza_bracket {
	const char *scope; /* the same address for both halves; NULL if it is no half of one */
	bool opens;
};

struct traza_why {
	struct traza_reader *reader;
	unsigned int depth;
	struct traza_arena *arena;
	struct traza_lock_names *locks;
	struct traza_bracket *brackets; /* by kind */
	size_t kind_count;
	bool has_kernel;
	bool has_locks;
	bool has_fault_ends;
	struct traza_coverage coverage; /* as of the latest pass */
};

/* Sorts @windows, and sums their time in @accounts. */
struct traza_error *traza_why_pass(struct traza_why *why, struct traza_windows *windows,
				   struct traza_accounts *accounts);
