#include "tracer/thread.h"

#include <signal.h>
#include <sys/prctl.h>

#include "pool/clock.h"
#include "pool/system.h"
#include "tracer/writer.h"

__thread struct traza_thread traza_thread TRAZA_STATIC_TLS;

/* A handler on the alternate stack may lie above the event that it interrupted. */
static bool on_another_stack(uintptr_t frame)
{
	int saved_errno = errno;
	stack_t stack;
	bool other = syscall(SYS_sigaltstack, NULL, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) &&
		     frame - (uintptr_t)stack.ss_sp >= stack.ss_size;

	errno = saved_errno;
	return other;
}

unsigned int traza_thread_nest(uintptr_t frame)
{
	unsigned int level = 0;

	/* Stacks grow down, so an event that is still in progress has its frame above ours. */
	while (level < TRAZA_LEVELS && traza_thread.frames[level] &&
	       (traza_thread.frames[level] > frame || on_another_stack(traza_thread.frames[level])))
		level++;

	/* Any from there on were left by longjmp() out of a handler. */
	for (unsigned int left = TRAZA_LEVELS; left-- > level;) {
		if (!traza_thread.frames[left])
			continue;
		traza_thread_mark(left, frame);
		traza_writer_abandon(left);
		traza_thread_mark(left, 0);
	}
	return level;
}

void traza_thread_identify(void)
{
	static _Atomic uint32_t threads;

	if (traza_thread_is_identified())
		return;
	traza_process_identify();

	uint32_t none = 0;
	uint32_t number = (atomic_fetch_add(&threads, 1) % (UINT32_MAX / TRAZA_LEVELS) + 1);

	/* A swap, since a signal handler may have got here first. */
	__atomic_compare_exchange_n(&traza_thread.number, &none, number * TRAZA_LEVELS, false,
				    __ATOMIC_RELAXED, __ATOMIC_RELAXED);

	/* A child of vfork() has its parent's memory, and counts as its parent. */
	bool borrowed = (uint32_t)syscall(SYS_getpid) != atomic_load(&traza_self.pid);

	traza_thread.tid = borrowed ? atomic_load(&traza_self.pid) : (uint32_t)syscall(SYS_gettid);
	atomic_signal_fence(memory_order_seq_cst);
	traza_thread.birth = borrowed ? 0 : atomic_load(&traza_self.birth);
}

const char *traza_thread_comm(uint64_t age_ns)
{
	int saved_errno = errno;
	uint64_t now = traza_clock_ns(CLOCK_MONOTONIC_COARSE);

	if (now - traza_thread.comm_time >= age_ns) {
		syscall(SYS_prctl, PR_GET_NAME, traza_thread.comm, 0, 0, 0);
		traza_thread.comm_time = now;
	}
	errno = saved_errno;
	return traza_thread.comm;
}
