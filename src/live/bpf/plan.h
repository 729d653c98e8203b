/* Works out the constants with which the BPF program answers a question. */
#pragma once

#include "live/bpf/events.h"

/* Each copy takes a millisecond or two to load, and each attachment a grace period to remove. */
#define TRAZA_BPF_COPIES_MAX 64
#define TRAZA_BPF_ATTACHMENTS_MAX 256

/* Start from { 0 }. */
struct traza_bpf_design {
	struct traza_bpf_setup setup;
	struct traza_bpf_plan *plans; /* an event has the number of its own */
	size_t plan_count;
	size_t plan_capacity;
	bool has_threads; /* it uses their table */
};

/* Fills all of the set-up but what is about processes. An error says why BPF cannot answer. */
struct traza_error *traza_bpf_design_make(struct traza_bpf_design *design,
					  const struct traza_question *question,
					  enum traza_bpf_target target,
					  struct traza_bpf_events *events);
void traza_bpf_design_cleanup(struct traza_bpf_design *design);
