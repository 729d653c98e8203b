/*
 * The events of a recording with --locks: what the preloaded library and the recorder write, and
 * what analyses read. Their names, fields and values are a stored format. Find fields by name.
 *
 * A lock is one lock's life in one process: a reused address is another lock, with another number.
 * A group is a static lock, or all the locks of one kind that were made with the same stack,
 * in whatever process. Totals are kept for groups.
 *
 * A stack is an array of frames, innermost first. A frame names a module and an address as that ELF
 * file has it, so it means the same in every process, and after dlclose() or exec(). Frames are
 * return addresses: look up the byte before.
 *
 * Only lock_wait is written as it happens, in user/, and only it can be lost. The rest are the
 * state of the shared memory when the recording, the piece or the snapshot ended: a "statement",
 * in locks/, in the order below. Totals count from the start of the recording, so of several
 * statements with the same @recording the last one holds.
 */
#pragma once

#include <stdint.h>

/*
 * A thread waited for a lock. It is written by that thread as the wait ends, so the wait began
 * @wait_ns before the event's time.
 *
 *	lock u64, group u32, address u64, kind enum, mode enum, outcome enum, wait_ns u64, stack,
 *	holder_tid u32	who held it for the largest part of the wait, or posted the semaphore; or 0
 *	holder_site u64	the frame of the call with which that thread took the lock; or 0
 *	holder_stack	its stack as it let go, from @holder_site on if that function was still on
 *			it. Only @holder_site if it never saw the waiter; empty if that is unknown
 *	own bool	a semaphore that the waiter held itself, for another thread to post
 */
#define TRAZA_LOCK_WAIT "traza:lock_wait"

/*
 * Starts a statement. Each count but the first is 0 unless something overflowed or was missed.
 *
 *	recording u64	tells recordings apart; modules, groups and locks are numbered within one
 *	order bool	whether lock order was watched
 *	processes	that loaded the library
 *	ungrouped	locks that found no room for their group, and are in one with FLAG_OTHER
 *	forgotten	live locks whose creation site was forgotten to make room for others
 *	displaced	times that a live lock lost its record; each may hide one owner change
 *	untracked	acquisitions that are counted, but have no hold time or owner
 *	stacks_lost, modules_lost, edges_lost, states_lost (holds and waits missing at the end)
 *	unseen		programs that were started and did not load the library
 *	unseen_names	a string of some of their names, with a slash after each
 */
#define TRAZA_LOCK_SUMMARY "traza:lock_summary"

/* module u32 (from 1), path string, build_id bytes (may be empty) */
#define TRAZA_LOCK_MODULE "traza:lock_module"

/*
 * The totals of a group that was used. For a condition, @acquired counts its waits, @timeouts and
 * the wait times are of those, and the rest is 0. Taking the mutex back after such a wait is an
 * acquisition of the mutex, and never a contended one. Unfinished holds and waits are left out.
 *
 *	group u32, kind enum, flags u32,
 *	locks		how many of its locks were used
 *	acquired, contended (calls that had to wait), timeouts (those of them that gave up),
 *	try_failed, owner_changes, wait_ns, wait_max_ns, hold_ns, hold_max_ns,
 *	address u64	of its first lock
 *	place u64	for a static lock, its address as a frame (not a return address); else 0
 *	stack		where it was initialised, or with FLAG_FIRST_USE first used; up to 8 frames
 */
#define TRAZA_LOCK_GROUP "traza:lock_group"

/*
 * A real-time thread took a lock of this group, which has no priority inheritance. One a group.
 *
 *	group u32, pid u32, tid u32, policy u32 (SCHED_*), priority u32, stack
 */
#define TRAZA_LOCK_REALTIME "traza:lock_realtime"

/*
 * With order: a thread that held @from asked for @to, with a call that can block. One for each
 * pair of locks and modes, with the thread and the stacks of the first time. Once the table is
 * nearly full, @from or @to is 0 for "some lock of its group".
 *
 *	pid u32, tid u32, from u64, from_group u32, from_address u64, from_mode enum, from_stack,
 *	to u64, to_group u32, to_address u64, to_mode enum, to_stack,
 *	guard u64	another lock that was held exclusively every time, or 0
 */
#define TRAZA_LOCK_ORDER "traza:lock_order"

/*
 * A thread held a lock, or was waiting for one, at the end or when its process died. Processes that
 * called exec() are left out, as are those that called exit() with no thread stuck for 100 ms. A
 * semaphore is held only if it began at 1.
 *
 *	pid u32, tid u32, comm string (may be empty), lock u64, group u32, address u64, kind enum,
 *	mode enum, for_ns u64 (so far), timed bool (the wait has a deadline),
 *	alive bool	the process was still there
 *	stack		of a wait; of a hold, only the frame that took the lock, unless with order
 */
#define TRAZA_LOCK_HELD "traza:lock_held"
#define TRAZA_LOCK_WAITING "traza:lock_waiting"

/* Each enum's labels in the trace are these names in lower case, without the prefix. */
enum traza_lock_kind {
	TRAZA_LOCK_MUTEX, /* mtx_t too */
	TRAZA_LOCK_RWLOCK,
	TRAZA_LOCK_SPINLOCK,
	TRAZA_LOCK_SEMAPHORE,
	TRAZA_LOCK_CONDITION,
	TRAZA_LOCK_KINDS,
};

enum traza_lock_mode {
	TRAZA_LOCK_EXCLUSIVE,
	TRAZA_LOCK_SHARED, /* a reader */
};

enum traza_lock_outcome {
	TRAZA_LOCK_ACQUIRED,
	TRAZA_LOCK_TIMEOUT,
	TRAZA_LOCK_INTERRUPTED, /* by a signal, by cancellation, or by an error */
};

#define TRAZA_LOCK_FLAG_RECURSIVE 0x01
#define TRAZA_LOCK_FLAG_ROBUST 0x02
#define TRAZA_LOCK_FLAG_INHERIT 0x04 /* priority inheritance, or a priority ceiling */
#define TRAZA_LOCK_FLAG_PROCESS_SHARED 0x08
#define TRAZA_LOCK_FLAG_FIRST_USE 0x10 /* no call initialised it, as with std::mutex */
#define TRAZA_LOCK_FLAG_COUNTING 0x20  /* a semaphore that is not known to begin at 1 */
#define TRAZA_LOCK_FLAG_OTHER 0x40     /* the locks of a kind for whose groups there was no room */
#define TRAZA_LOCK_FLAG_SIGNAL 0x80    /* a semaphore that began at 0 */

#define TRAZA_LOCK_FRAMES_MAX 32
#define TRAZA_FRAME_ADDRESS_BITS 48

/* Module 0 is none, as for generated code: the address is then the process's own. */
static inline uint32_t traza_frame_module(uint64_t frame)
{
	return (uint32_t)(frame >> TRAZA_FRAME_ADDRESS_BITS);
}

static inline uint64_t traza_frame_address(uint64_t frame)
{
	return frame & ((UINT64_C(1) << TRAZA_FRAME_ADDRESS_BITS) - 1);
}

static inline uint64_t traza_frame_of(uint32_t module, uint64_t address)
{
	return (uint64_t)module << TRAZA_FRAME_ADDRESS_BITS | traza_frame_address(address);
}
