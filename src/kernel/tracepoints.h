/* The catalog: which tracepoints the running kernel has, and their names in a trace. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "select/selector.h"

/* What -k selects. */
#define TRAZA_KERNEL_USUAL                                                                     \
	"kernel:sched_switch,kernel:sched_waking,kernel:sched_wakeup,kernel:sched_wakeup_new," \
	"kernel:sched_migrate_task,kernel:sched_process_fork,kernel:sched_process_exec,"       \
	"kernel:sched_process_exit,kernel:sched_process_free,kernel:syscall_*,"                \
	"kernel:irq_handler_*,kernel:softirq_*,kernel:local_timer_*,kernel:page_fault_*,"      \
	"kernel:block_rq_insert,kernel:block_rq_issue,kernel:block_rq_complete,"               \
	"kernel:net_dev_xmit,kernel:netif_receive_skb"

#define TRAZA_TRACEPOINT_NAME_SIZE 96

struct traza_tracepoint {
	char group[48];				/* in tracefs: "syscalls" */
	char event[TRAZA_TRACEPOINT_NAME_SIZE]; /* in tracefs: "sys_enter_read" */
	char name[TRAZA_TRACEPOINT_NAME_SIZE];	/* in the trace: "syscall_entry_read" */
};

/* Returns false if a name is too long. */
bool traza_tracepoint_init(struct traza_tracepoint *point, const char *group, const char *event);
/* Only a kernel: selector ever matches. */
bool traza_tracepoint_matches(const struct traza_tracepoint *point,
			      const struct traza_selector *selector);

/* Start from { .tracefs = FD }, which is borrowed, under TRAZA_AUTO(tracepoints). */
struct traza_tracepoints {
	int tracefs;
	struct traza_tracepoint *items; /* those found so far, each once; they may move */
	size_t count;
	size_t capacity;

	struct traza_tracepoint *all; /* private: read when a pattern first needs them */
	size_t all_count;
};

/*
 * Adds the tracepoints that the kernel: @selector matches. A plain name costs a look-up or two; a
 * pattern reads the kernel's list. If there are none, it is a TRAZA_ERR_USAGE with the nearest
 * name.
 */
struct traza_error *traza_tracepoints_find(struct traza_tracepoints *points,
					   const struct traza_selector *selector);
void traza_tracepoints_cleanup(struct traza_tracepoints *points);
