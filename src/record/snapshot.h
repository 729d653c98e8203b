/* When a recording's snapshots are taken, what they are called, and how many are kept. */
#pragma once

#include "record/capture.h"

struct traza_snapshot_rules {
	const struct traza_rules *trigger; /* NULL if no event sets one off */
	uint64_t keep;			   /* of those that events set off, the newest are kept */
	uint64_t interval_ns;		   /* the least time from one of those to the next */
};

struct traza_snapshots {
	struct traza_snapshot_rules rules;
	const char *base; /* borrowed: the recording's folder, after which they are named */
	uint64_t last_number;
	uint64_t *kept; /* the numbers of those that events set off, oldest first */
	size_t kept_count;
	size_t kept_capacity;
	uint64_t taken;
	uint64_t not_before;	     /* by the recording's clock */
	struct traza_error *failure; /* of the latest that an event set off in vain */
};

/* Refuses if snapshots of an earlier recording to @base are in the way; with @force, removes them.
 */
struct traza_error *traza_snapshots_make_way(const char *base, bool force);

/* Removes the numbered one that a recorder was writing or removing when it died. */
void traza_snapshots_remove_draft(const char *base);

/* Takes one now, into @path, or the next numbered folder if that is NULL. */
struct traza_error *traza_snapshots_take(struct traza_snapshots *snapshots,
					 struct traza_sources *sources, const char *path,
					 bool force, struct traza_snapshot *out);
/* Takes the one that an event has set off, if there is one. At the @end it waits for no writer. */
void traza_snapshots_serve(struct traza_snapshots *snapshots, struct traza_sources *sources,
			   bool end);
/*
 * Takes the kernel's events up to the time @until, and the snapshots that they set off. It stops
 * short of one that a program's event has set off and that is still to be taken.
 */
void traza_snapshots_follow_kernel(struct traza_snapshots *snapshots, struct traza_sources *sources,
				   uint64_t until);
void traza_snapshots_cleanup(struct traza_snapshots *snapshots);
