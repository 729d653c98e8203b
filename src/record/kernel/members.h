/* Lists the threads that are in a target now, from /proc. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Start from { 0 }. */
struct traza_kmembers {
	pid_t *tids;
	size_t count;
	size_t capacity;
};

/* Each adds, at the end, those that are not there yet. */
struct traza_error *traza_kmembers_add_process(struct traza_kmembers *members, pid_t pid);
/* The descendants of @root that started at @since or later, in clock ticks since boot. */
struct traza_error *traza_kmembers_add_descendants(struct traza_kmembers *members, pid_t root,
						   uint64_t since);
/* The children of @parent that started before @since, but for one that led to this process. */
size_t traza_kmembers_count_older(pid_t parent, uint64_t since);
/* Calls @visit for every thread of every process. */
void traza_kmembers_each_thread(void (*visit)(void *context, pid_t tid), void *context);
void traza_kmembers_cleanup(struct traza_kmembers *members);
