/* Shows the result of the lock analysis. Each of these sets out->failed when memory runs out. */
#pragma once

#include "analysis/locks.h"
#include "base/units.h"
#include "output/render.h"

/* How much to show. 0 leaves it to the format: text chooses, and the others show everything. */
struct traza_locks_limits {
	uint64_t top;	 /* locks */
	uint64_t stacks; /* waiters, and holders, of each */
	uint64_t depth;	 /* frames of each */
};

struct traza_locks_view {
	const struct traza_locks *locks;
	struct traza_locks_limits limits;
	uint64_t lost_events; /* of any kind, in the folders that have waits */
	uint64_t lost_packets;
	size_t damaged_files;
	struct traza_text_style style;
	const char *alarm; /* the escape sequence for a deadlock, or "" */
};

void traza_locks_text(struct traza_text *out, const struct traza_locks_view *view);
void traza_locks_json(struct traza_text *out, const struct traza_locks_view *view);
/* Opens an object, with the members "stack" and "frames". */
void traza_locks_json_open_stack(struct traza_text *out, const struct traza_locks_view *view,
				 const struct traza_stack *stack);
/* A line for each stack, as flamegraph.pl and speedscope take: "lock;outer;inner NANOSECONDS". */
void traza_locks_folded(struct traza_text *out, const struct traza_locks_view *view, bool holders);
/* What the figures leave out, a line each, with no regard for a terminal. */
void traza_locks_caveats(struct traza_text *out, const struct traza_locks_view *view);

/* The parts of the text, for its several files. */
void traza_locks_text_faults(struct traza_text *out, const struct traza_locks_view *view);
void traza_locks_text_risks(struct traza_text *out, const struct traza_locks_view *view);
void traza_locks_text_shares(struct traza_text *out, const struct traza_locks_view *view,
			     const struct traza_lock_row *row,
			     const struct traza_lock_shares *shares, const char *title);
void traza_locks_text_frame(struct traza_text *out, const struct traza_stack_frame *frame);
/* Adds the frames, a line each. All but the first are indented by @indent. */
void traza_locks_text_stack(struct traza_text *out, const struct traza_locks_view *view,
			    const struct traza_stack *stack, int indent);
/* Adds "the mutex cache.lock", or "a mutex created in ...". */
void traza_locks_text_lock(struct traza_text *out, const struct traza_locks_view *view,
			   const struct traza_lock *lock, const char *article);

/* Never rounds to none or to all. */
struct traza_figure traza_locks_percent(uint64_t part, uint64_t whole);

/* Such a lock or stack is shown only on request. */
static inline bool traza_locks_is_minor(uint64_t part, uint64_t whole)
{
	return part < whole / 100;
}

const char *traza_realtime_policy_name(uint32_t policy);

static inline size_t traza_locks_limit(size_t count, uint64_t limit, size_t otherwise)
{
	return (size_t)MIN(count, limit ?: otherwise);
}
