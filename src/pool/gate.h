/*
 * The gate: one small file for each user, which every instrumented program maps. It lists the
 * recordings, and holds the generation that sites compare with. Programs of every age and word size
 * share it, so its layout never changes. A file of zeros is a valid gate.
 */
#pragma once

#include <stdatomic.h>

#include "base/util.h"

#define TRAZA_GATE_FILE "gate"
#define TRAZA_GATE_SLOTS 255
#define TRAZA_GATE_NO_POOL 1 /* the id of a slot that is being filled in */

enum traza_target_kind {
	TRAZA_TARGET_TREE = 1, /* one process, and what it starts from now on */
	TRAZA_TARGET_ALL = 2,
};

/* Why a process in the target does not record. */
enum traza_refusal {
	TRAZA_REFUSAL_VERSION, /* its library cannot use this pool */
	TRAZA_REFUSAL_CROWDED, /* it is in as many recordings as it can be */
	TRAZA_REFUSAL_SYSTEM,  /* a system call failed */
	TRAZA_REFUSAL_KINDS,
};

/* A process, told from every other that this machine has run since it started. */
struct traza_identity {
	uint64_t pid_namespace;
	uint64_t start;	    /* in clock ticks since boot */
	uint32_t pid;	    /* in that namespace */
	uint32_t outer_pid; /* as the recorder sees it, for a process whose /proc is the recorder's
			     */
};

struct traza_gate_slot {
	/* The recording's random number, or 0. Stored last, with release; it names the pool. */
	_Atomic uint64_t id;
	uint32_t target_kind;
	_Atomic uint32_t refused_errno;
	struct traza_identity target;
	uint64_t began; /* in clock ticks since boot */
	_Atomic uint32_t refused[TRAZA_REFUSAL_KINDS];
	uint32_t zero;
};

struct traza_gate {
	/* Odd. Raised, with release, after any change to any recording. */
	_Atomic uint32_t generation;
	uint32_t zero;		/* sites read it together with the generation */
	_Atomic uint32_t reach; /* no slot from this one on was ever used */
	uint32_t spare[13];
	struct traza_gate_slot slots[TRAZA_GATE_SLOTS];
};

_Static_assert(sizeof(struct traza_gate_slot) == 64, "the layout is fixed");
_Static_assert(sizeof(struct traza_gate) == 16384, "the layout is fixed");

static inline uint32_t traza_gate_reach(const struct traza_gate *gate)
{
	uint32_t reach = atomic_load_explicit(&gate->reach, memory_order_acquire);

	return MIN(reach, TRAZA_GATE_SLOTS);
}

/* The recording in @slot, or 0. Acquire, pairs with the recorder's store: the slot is whole. */
static inline uint64_t traza_gate_slot_id(const struct traza_gate_slot *slot)
{
	uint64_t id = atomic_load_explicit(&slot->id, memory_order_acquire);

	return id == TRAZA_GATE_NO_POOL ? 0 : id;
}

/* Makes every site look again. Never to UINT32_MAX, in which a new site would seem unwanted. */
static inline void traza_gate_raise(struct traza_gate *gate)
{
	uint32_t old = atomic_load(&gate->generation);

	while (!atomic_compare_exchange_weak(&gate->generation, &old,
					     old < UINT32_MAX - 3 ? (old + 2) | 1 : 1))
		continue;
}
