/*
 * The constants and the maps, and one run of the program. The loader sets the size of each map.
 *
 * The verifier knows every constant, so it removes the branches that a question does not take,
 * and an offset or a size that comes from them needs no check of its bounds.
 * Verifiers differ, so run tests/test_bpf_guest.py after any change.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "live/bpf/layout.h"

const volatile struct traza_bpf_constants constants;
#define setup constants.setup
#define plan constants.plan
#define ZEROS ((const void *)constants.zeros)

#define INLINE static __always_inline
#define OUTLINE static __noinline

#define MAP(name, kind, key, value)                \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_##kind); \
		__uint(key_size, key);             \
		__uint(value_size, value);         \
		__uint(max_entries, 1);            \
	}(name)SEC(".maps")

MAP(traza_control, ARRAY, 4, sizeof(struct traza_bpf_control));
MAP(traza_cpus, ARRAY, 4, sizeof(struct traza_bpf_cpu));
MAP(traza_lanes, ARRAY, 4, sizeof(struct traza_bpf_lane));
MAP(traza_buckets, ARRAY, 4, TRAZA_BUCKET_COUNT * 8);
MAP(traza_cases, ARRAY, 4, 8);
MAP(traza_tids, ARRAY, 4, 8);
MAP(traza_berths, ARRAY, 4, 8);
MAP(traza_threads, HASH, 8, 8);
MAP(traza_begins, HASH, 8, 8);
MAP(traza_groups, HASH, 8, sizeof(struct traza_bpf_tally));
MAP(traza_cells, HASH, sizeof(struct traza_bpf_cell), 8);

/*
 * The verifier's time grows with a program's whole length, even with the parts that it removes.
 * So the compiler settles the main choices: there is a program for each form, a set of these bits.
 */
enum form {
	BEGINS = 1 << 0,
	ENDS = 1 << 1, /* with neither, it counts */
	BY_KEY = 1 << 2,
	NESTS = 1 << 3,
	DETAILED = 1 << 4, /* the question has groups, a filter, a sum or a field's histogram */
};

#define INSPECTS(form) ((form)&DETAILED && plan.inspects)
#define GROUPS(form) ((form)&DETAILED && setup.by_count)
#define BY_STACK(form) ((form)&NESTS && setup.by_stack)

struct hit {
	const char *event; /* the tracepoint's record, or the registers */
	const char *raw;
	char *record;
	struct traza_bpf_cpu *cpu;
	struct traza_bpf_lane *lane;
	union traza_bpf_tag tag;
	__u64 task;
	__u64 time;
	__u64 duration;
	__u64 stack;
	__u64 cpu_number;
	__u64 lane_number;
};

INLINE void *element(void *array, __u32 index)
{
	return bpf_map_lookup_elem(array, &index);
}

/* The entry of @key, which starts as zeros; NULL if the table is full. */
INLINE void *find_or_add(void *table, const void *key)
{
	void *entry = bpf_map_lookup_elem(table, key);

	if (entry)
		return entry;
	bpf_map_update_elem(table, key, ZEROS, BPF_NOEXIST);
	return bpf_map_lookup_elem(table, key);
}

/* Even a CPU's own counters need it: a probe's program can be preempted by another's. */
INLINE void increment(__u64 *counter)
{
	__sync_fetch_and_add(counter, 1);
}

INLINE void copy(void *to, const void *from, __u32 size)
{
	bpf_probe_read_kernel(to, size, from);
}

INLINE bool find_cpu(struct hit *hit)
{
	hit->cpu_number = bpf_get_smp_processor_id();
	hit->cpu = element(&traza_cpus, hit->cpu_number);
	return hit->cpu;
}

/* If every lane is taken, the event counts as lost. */
INLINE bool claim_lane(struct hit *hit)
{
	__u32 first = hit->cpu_number * TRAZA_BPF_LANES;

#pragma nounroll
	for (__u32 i = 0; i < TRAZA_BPF_LANES; i++) {
		struct traza_bpf_lane *lane = element(&traza_lanes, first + i);

		if (lane && !__sync_lock_test_and_set(&lane->busy, 1)) {
			hit->lane = lane;
			hit->lane_number = first + i;
			return true;
		}
	}
	increment(&hit->cpu->lost);
	return false;
}

/* Only its own CPU uses a lane, so the compiler's order is all that matters. */
INLINE void release_lane(struct hit *hit)
{
	barrier();
	if (hit->lane)
		hit->lane->busy = 0;
	hit->lane = NULL;
}
