/* What the lock library knows of its process and of each thread, and how it starts. */
#pragma once

#include "pool/clock.h"
#include "pool/ledger.h"
#include "tracer/thread.h"

#define TRAZA_HOLDS_MAX 16 /* few, since static TLS is taken from each thread's stack */
#define TRAZA_INITIAL_EXEC __attribute__((tls_model("initial-exec")))

/* Set once, before any thread is admitted. */
struct traza_preload {
	struct traza_ledger *ledger;
	struct traza_ledger_lock *locks;
	uint32_t lock_mask;
	enum traza_clock_kind clock;
	uint64_t frequency;
	double tick_ns;
	bool order;
	bool unmarked;	/* no tag is to be written into a lock */
	bool sanitized; /* ThreadSanitizer stands between this library and libc */
	uid_t user;
	uint32_t family; /* takes the place of a process's number for locks that it shares */
};

/* What a child must not inherit. The kernel zeroes it in every kind of fork. */
struct traza_preload_self {
	/*
	 * From the top: the process's number; 30 bits that rise when threads are to look at
	 * themselves again; and the low two bits of the number of forks since exec.
	 */
	_Alignas(TRAZA_PAGE_MAX) _Atomic uint64_t epoch;
	pid_t pid;
	_Alignas(64) _Atomic uint32_t blocked; /* threads that wait for another's hold */
};

/* Where the program called from. */
struct traza_caller {
	uintptr_t pc;
	uintptr_t sp;
};

/* The hold of a reader that came after another; where order is watched, any hold. */
struct traza_taker_hold {
	struct traza_ledger_use use;
	uint32_t record;
	/* The rest is for a reader that does not hold the key, and is 0 for others. */
	uint32_t state;
	uint64_t since;
	struct traza_caller took;
};

/* A thread. It lies in static TLS, so it needs no allocation and no hook at exit. */
struct traza_taker {
	uint64_t fast; /* the epoch, if its acquisitions need nothing but counting */
	uint64_t salt; /* added to an address, it gives a key */
	uint32_t tid;
	uint32_t hold_count;
	uint32_t last_record; /* that it looked up by address */
	int *error;	      /* its errno, which is otherwise a call away */
	uint64_t epoch;
	uint32_t pid;
	uint32_t state;	 /* the entry of the ledger that it last used */
	uint16_t policy; /* 0 unless it is a real-time one */
	uint16_t priority;
	bool starved; /* its last search for a record failed */
	uint64_t policy_time;
	struct traza_taker_hold holds[TRAZA_HOLDS_MAX];
};

#pragma GCC visibility push(hidden)
extern struct traza_preload traza_preload;
extern struct traza_preload_self traza_preload_self;
extern __thread struct traza_taker traza_taker TRAZA_STATIC_TLS;
#pragma GCC visibility pop

#define TRAZA_CALLER()                                                                 \
	((struct traza_caller){                                                        \
		(uintptr_t)__builtin_extract_return_addr(__builtin_return_address(0)), \
		(uintptr_t)__builtin_dwarf_cfa() })

uint64_t traza_preload_slow_now(void);

TRAZA_INLINE uint64_t traza_preload_now(void)
{
	if (TRAZA_LIKELY(traza_preload.clock == TRAZA_CLOCK_BEST))
		return traza_clock_read(TRAZA_CLOCK_BEST);
	return traza_preload_slow_now();
}

/* The counters of two CPUs may differ by a few ticks. */
TRAZA_INLINE uint64_t traza_ticks_between(uint64_t from, uint64_t to)
{
	return to > from ? to - from : 0;
}

/* Far apart for different numbers, and a multiple of 4, as the addresses of locks are. */
static inline uint64_t traza_preload_salt(uint32_t number)
{
	return number * UINT64_C(0x9e3779b97f4a7c14);
}

static inline void traza_preload_count(enum traza_ledger_count which)
{
	atomic_fetch_add_explicit(&traza_preload.ledger->counts[which], 1, memory_order_relaxed);
}

TRAZA_INLINE bool traza_taker_is_fast(void)
{
	return TRAZA_LIKELY(traza_taker.fast ==
			    atomic_load_explicit(&traza_preload_self.epoch, memory_order_relaxed));
}

static inline uint32_t traza_taker_process(void)
{
	return (uint32_t)(traza_taker.epoch >> 32);
}

/*
 * Whether locks are being counted. If so, the rest of the library may be called. Either way, the
 * real functions are known. It keeps errno, as do the next two.
 */
bool traza_taker_admit(void);

/* Looks at the thread's scheduling policy again, if it last did so long before @now. */
void traza_taker_review(uint64_t now);
/* Makes every thread do so at its next lock. */
void traza_takers_review(void);

/* Tells the recorder that the process's holds and waits are over, and that it is not stuck. */
void traza_preload_mark_exited(bool exited);
