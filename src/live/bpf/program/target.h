/*
 * Who belongs to the target. A thread is known by the address of its task, which needs no layout
 * of the kernel's, is the same in every PID namespace, and outlasts a change of its id in exec().
 */
#pragma once

#include "live/bpf/program/maps.h"

/* The process's id in the upper half and the thread's in the lower; 0 outside @space. */
INLINE __u64 ids_in(const volatile struct traza_bpf_namespace *space)
{
	struct bpf_pidns_info ids;

	if (!space->inode)
		return bpf_get_current_pid_tgid();
	if (bpf_get_ns_current_pid_tgid(space->device, space->inode, &ids, sizeof(ids)))
		return 0;
	return (__u64)ids.tgid << 32 | ids.pid;
}

/* As the user sees them, where that is possible. */
INLINE __u64 current_ids(void)
{
	return ids_in(&setup.own_namespace) ?: bpf_get_current_pid_tgid();
}

INLINE bool is_traza(void)
{
	return ids_in(&setup.own_namespace) >> 32 == setup.own_pid;
}

INLINE bool is_root(void)
{
	struct traza_bpf_control *control = element(&traza_control, 0);

	return control && control->root && ids_in(&setup.root_namespace) >> 32 == control->root;
}

INLINE __u64 *tid_word(__u32 tid)
{
	__u64 *words = element(&traza_tids, 0);

	return words ? &words[tid / 64 % TRAZA_BPF_TID_WORDS] : NULL;
}

OUTLINE void mark_tid(__u32 tid, bool belongs)
{
	__u64 *word = tid_word(tid);

	if (word && belongs)
		__sync_fetch_and_or(word, 1ULL << tid % 64);
	else if (word)
		__sync_fetch_and_and(word, ~(1ULL << tid % 64));
}

OUTLINE struct traza_bpf_thread *admit(struct hit *hit)
{
	__u64 task = hit->task;
	struct traza_bpf_thread *thread = find_or_add(&traza_threads, &task);

	if (!thread)
		increment(&hit->cpu->crowded_out);
	return thread;
}

/* The running thread, if it is the target's. Those that were there at the start join here, and so
 * does a command whose execve() is among the events. */
INLINE struct traza_bpf_thread *current_thread(struct hit *hit)
{
	__u64 task = bpf_get_current_task();
	struct traza_bpf_thread *thread = bpf_map_lookup_elem(&traza_threads, &task);

	hit->task = task;
	if (thread)
		return thread;
	if (setup.target == TRAZA_BPF_COMMAND &&
	    (!setup.exec_event || hit->tag.event != setup.exec_event))
		return NULL;
	if (setup.target == TRAZA_BPF_ALL ? is_traza() : !is_root())
		return NULL;
	if (setup.knows_tids)
		mark_tid(bpf_get_current_pid_tgid(), true);
	return admit(hit);
}

INLINE bool current_belongs(struct hit *hit)
{
	return setup.target == TRAZA_BPF_ALL ? !is_traza() : current_thread(hit) != NULL;
}

INLINE bool subject_belongs(struct hit *hit)
{
	__u32 tid = 0;

	copy(&tid, hit->event + plan.subject_at, sizeof(tid));
	if (setup.target == TRAZA_BPF_ALL)
		return setup.own_namespace.inode || tid != setup.own_pid;

	__u64 *word = tid_word(tid);

	return word && *word >> tid % 64 & 1;
}

INLINE bool event_belongs(struct hit *hit)
{
	/* Asked in any case, since a thread joins by it. */
	bool current = current_belongs(hit);

	if (plan.owner == TRAZA_BPF_OF_CURRENT || (plan.owner == TRAZA_BPF_OF_EITHER && current))
		return current;
	return subject_belongs(hit);
}
