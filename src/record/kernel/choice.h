/* From a recording's rules to its probes, and a plan for each class of stream. */
#pragma once

#include "kernel/kplan.h"
#include "record/kernel/track.h"

struct traza_kchoice_rules {
	const struct traza_rules *channels[TRAZA_CHANNELS_MAX];
	unsigned int count;
	const struct traza_rules *trigger; /* may be NULL */
	bool filtered;			   /* the target is some processes */
};

/* Start from { 0 }, and set what is known of the target in @probes. */
struct traza_kchoice {
	struct traza_kplan *plans[TRAZA_KPLANS]; /* each is made when it is first needed */
	struct traza_dynprobes probes;
	struct traza_text warnings; /* a line each */
	size_t told_notes;	    /* how long these two texts were before the last selection */
	size_t told_warnings;
};

/* Whether @rules, which may be NULL, include a kernel event or a probe. */
bool traza_kchoice_wants(const struct traza_rules *rules);

/*
 * Creates the probes of @rules, but for those of the rounds in @earlier, which may be NULL: their
 * files may have gone since. No plan changes.
 */
struct traza_error *traza_kchoice_add_probes(struct traza_kchoice *choice,
					     const struct traza_ksite *site,
					     const struct traza_rules *rules,
					     const struct traza_rules *earlier);
/* Plans, with the probes that were added. Nothing is enabled yet. */
struct traza_error *traza_kchoice_select(struct traza_kchoice *choice,
					 const struct traza_ksite *site,
					 const struct traza_kchoice_rules *rules);
/* Leaves in the runtime folder what another process needs to make the same plans. */
struct traza_error *traza_kchoice_save(const struct traza_kchoice *choice,
				       const struct traza_ksite *site,
				       const struct traza_kchoice_rules *rules);
struct traza_error *traza_kchoice_restore(struct traza_kchoice *choice,
					  const struct traza_ksite *site);
/* The hits of its probes that the kernel skipped. */
uint64_t traza_kchoice_missed(const struct traza_ksite *site);
/* Removes the probes and that file. No instance may be left. */
struct traza_error *traza_kchoice_remove(const struct traza_ksite *site);
void traza_kchoice_cleanup(struct traza_kchoice *choice);
