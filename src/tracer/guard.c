#include "tracer/guard.h"

#include <string.h>

#include "pool/system.h"
#include "tracer/thread.h"

#define KERNEL_SIGSET_SIZE ((_NSIG - 1 + 7) / 8)

enum {
	UNLOCKED,
	LOCKED,
	CONTENDED
};

void traza_guard_enter(struct traza_guard *guard)
{
	/* Blocking one of these would not hold it back, but kill the program. */
	static const int faults[] = { SIGSEGV, SIGBUS, SIGSYS, SIGTRAP, SIGILL, SIGFPE };
	sigset_t blocked;

	guard->saved_errno = errno;
	/* Not sigfillset(), which leaves out the signal that cancels a thread. */
	memset(&blocked, 0xff, sizeof(blocked));
	for (size_t i = 0; i < TRAZA_COUNT(faults); i++)
		sigdelset(&blocked, faults[i]);
	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &guard->mask, KERNEL_SIGSET_SIZE);
}

void traza_guard_leave(const struct traza_guard *guard)
{
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &guard->mask, NULL, KERNEL_SIGSET_SIZE);
	errno = guard->saved_errno;
}

bool traza_lock_take(void)
{
	uint32_t expected = UNLOCKED;

	if (traza_thread.has_lock)
		return false;
	if (!atomic_compare_exchange_strong(&traza_self.lock, &expected, LOCKED)) {
		while (atomic_exchange(&traza_self.lock, CONTENDED) != UNLOCKED)
			traza_futex_wait(&traza_self.lock, CONTENDED, -1);
	}
	traza_thread.has_lock = true;
	return true;
}

void traza_lock_release(void)
{
	traza_thread.has_lock = false;
	if (atomic_exchange(&traza_self.lock, UNLOCKED) == CONTENDED)
		traza_futex_wake(&traza_self.lock, 1);
}
