/*
 * Makes the maps, and loads copies of the BPF object that is built into traza. All that it leaves
 * in the kernel hangs on descriptors, and so goes with the process.
 */
#pragma once

#include "live/bpf/plan.h"

enum traza_bpf_map {
	TRAZA_BPF_CONTROL,
	TRAZA_BPF_CPUS,
	TRAZA_BPF_LANE_TABLE,
	TRAZA_BPF_BUCKETS,
	TRAZA_BPF_CASES,
	TRAZA_BPF_TIDS,
	TRAZA_BPF_BERTHS,
	TRAZA_BPF_THREADS,
	TRAZA_BPF_BEGINS,
	TRAZA_BPF_GROUPS,
	TRAZA_BPF_CELLS,
	TRAZA_BPF_MAP_COUNT,
};

struct traza_bpf_table {
	int fd;
	uint32_t key_size;
	uint32_t value_size;
	uint32_t entries; /* 0 if the question has no use for it */
};

/* Start from { 0 }. */
struct traza_bpf_tables {
	struct traza_bpf_table maps[TRAZA_BPF_MAP_COUNT];
	size_t count; /* that have been made */
};

struct traza_error *traza_bpf_tables_make(struct traza_bpf_tables *tables,
					  const struct traza_bpf_design *design,
					  const struct traza_question *question);
void traza_bpf_tables_cleanup(struct traza_bpf_tables *tables);

/*
 * Loads the @count programs of main.bpf.c that @names has, with @constants, and gives a descriptor
 * for each in @fds. A name may be NULL, and then gets -1.
 */
struct traza_error *traza_bpf_load(const struct traza_bpf_tables *tables,
				   const struct traza_bpf_constants *constants,
				   const char *const *names, size_t count, int *fds);
