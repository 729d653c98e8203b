#include "standin/readers.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define _LGPL_SOURCE
#pragma GCC visibility push(default)
#include <lttng/urcu/urcu-ust.h>
#pragma GCC visibility pop

#include "standin/export.h"
#include "standin/probe.h"

#define READERS_A_BLOCK 255
#define PATIENCE_MS 2000
#define DEPTH LTTNG_UST_URCU_GP_CTR_NEST_MASK

struct block {
	struct block *next;
	struct lttng_ust_urcu_reader readers[READERS_A_BLOCK];
};

struct lttng_ust_urcu_gp lttng_ust_urcu_gp = { LTTNG_UST_URCU_GP_COUNT };
int lttng_ust_urcu_has_sys_membarrier;
__attribute__((
	tls_model("initial-exec"))) __thread struct lttng_ust_urcu_reader *lttng_ust_urcu_reader;

static struct block first_block;
static struct lttng_ust_urcu_reader unlisted; /* for threads that memory did not reach to */
static pthread_key_t exit_hook;
static bool has_exit_hook;
__attribute__((tls_model("initial-exec"))) static __thread bool exiting;

/* A loop, with the variable `reader`. */
#define EACH_READER()                                                       \
	for (struct block *block = &first_block; block;                     \
	     block = __atomic_load_n(&block->next, __ATOMIC_ACQUIRE))       \
		for (struct lttng_ust_urcu_reader *reader = block->readers; \
		     reader < block->readers + READERS_A_BLOCK; reader++)

static void release(void *context)
{
	struct lttng_ust_urcu_reader *reader = context;

	if (lttng_ust_urcu_reader == reader)
		lttng_ust_urcu_reader = NULL;
	reader->ctr = 0;
	__atomic_store_n(&reader->alloc, 0, __ATOMIC_RELEASE);
}

static void note_exit(TRAZA_UNUSED void *unused)
{
	exiting = true;
}

__attribute__((weak, visibility("default"))) int __cxa_thread_atexit_impl(void (*)(void *), void *,
									  void *);
__attribute__((visibility("default"))) int __cxa_atexit(void (*)(void *), void *, void *);

/*
 * A handler that a library sets before main() runs only after the destructors of providers. One of
 * the thread's own runs before them in any case, but only if this thread is the one that exits.
 */
static void watch_for_exit(void)
{
	if (__cxa_thread_atexit_impl)
		__cxa_thread_atexit_impl(note_exit, NULL, &first_block);
	__cxa_atexit(note_exit, NULL, NULL);
}

__attribute__((constructor(102))) static void at_load(void)
{
	int saved_errno = errno;
	long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);

	lttng_ust_urcu_has_sys_membarrier =
		commands > 0 && commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED;
	has_exit_hook = pthread_key_create(&exit_hook, release) == 0;
	watch_for_exit();
	errno = saved_errno;
}

static bool grow(void)
{
	struct block *fresh = mmap(NULL, sizeof(*fresh), PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (fresh == MAP_FAILED)
		return false;
	while (!__atomic_compare_exchange_n(&first_block.next, &fresh->next, fresh, false,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		continue;
	return true;
}

static struct lttng_ust_urcu_reader *claim(void)
{
	do {
		EACH_READER()
		{
			if (!__atomic_load_n(&reader->alloc, __ATOMIC_RELAXED) &&
			    !__atomic_exchange_n(&reader->alloc, 1, __ATOMIC_SEQ_CST))
				return reader;
		}
	} while (grow());
	return &unlisted;
}

void lttng_ust_urcu_register(void)
{
	int saved_errno = errno;
	struct lttng_ust_urcu_reader *none = NULL;
	struct lttng_ust_urcu_reader *reader = claim();

	/* A swap, since a signal handler may have got here first. */
	if (!__atomic_compare_exchange_n(&lttng_ust_urcu_reader, &none, reader, false,
					 __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		release(reader);
	else if (has_exit_hook)
		pthread_setspecific(exit_hook, reader);
	errno = saved_errno;
}

static void nap(long ms)
{
	syscall(SYS_futex, &(uint32_t){ 0 }, FUTEX_WAIT_PRIVATE, 0, (long[]){ 0, ms * 1000000 });
}

/* Pairs with each reader's entry: either we see its word, or it sees what we unhooked. */
static void order_with_readers(void)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	/* Should a filter forbid the call by now, stores still do not linger for that long. */
	if (lttng_ust_urcu_has_sys_membarrier &&
	    (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0 ||
	     syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0))
		nap(10);
}

static bool is_alone(void)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	EACH_READER()
	{
		if (reader != lttng_ust_urcu_reader &&
		    __atomic_load_n(&reader->alloc, __ATOMIC_RELAXED))
			return false;
	}
	return true;
}

static bool entered_before(const struct lttng_ust_urcu_reader *reader, unsigned long period)
{
	unsigned long word = __atomic_load_n(&reader->ctr, __ATOMIC_RELAXED);

	return reader != lttng_ust_urcu_reader && (word & DEPTH) && ((word ^ period) & ~DEPTH);
}

static bool outwait(const struct lttng_ust_urcu_reader *reader, unsigned long period)
{
	for (uint64_t waited_ms = 0; entered_before(reader, period); waited_ms++) {
		if (waited_ms == PATIENCE_MS && exiting)
			return false;
		if (waited_ms == PATIENCE_MS)
			traza_ust_complain((const char *[]){
				"traza: warning: an LTTng provider is being unloaded, and waits for a thread to leave its tracepoint\n",
				NULL });
		nap(1);
	}
	return true;
}

bool traza_ust_readers_wait(void)
{
	static bool given_up;
	int saved_errno = errno;
	bool left = !(exiting && given_up);

	if (is_alone())
		return true;
	order_with_readers();

	unsigned long period =
		__atomic_add_fetch(&lttng_ust_urcu_gp.ctr, DEPTH + 1, __ATOMIC_SEQ_CST);

	EACH_READER()
	{
		left = left && outwait(reader, period);
	}
	given_up |= !left;
	order_with_readers();
	errno = saved_errno;
	return left;
}

void traza_ust_readers_forget_others(void)
{
	EACH_READER()
	{
		if (reader != lttng_ust_urcu_reader && reader->alloc)
			release(reader);
	}
}

/* Other programs call these three around each hit. */
TRAZA_UST_EXPORT void lttng_ust_tp_rcu_read_lock(void);
TRAZA_UST_EXPORT void lttng_ust_tp_rcu_read_unlock(void);
TRAZA_UST_EXPORT void *lttng_ust_tp_rcu_dereference_sym(void *probes);

void lttng_ust_tp_rcu_read_lock(void)
{
	if (TRAZA_UNLIKELY(!lttng_ust_urcu_reader))
		lttng_ust_urcu_register();
	if (!lttng_ust_urcu_reader)
		__builtin_unreachable();
	lttng_ust_urcu_read_lock();
}

void lttng_ust_tp_rcu_read_unlock(void)
{
	lttng_ust_urcu_read_unlock();
}

/* A tracepoint whose events nobody wants is shown no probes, which spares it the rest. */
void *lttng_ust_tp_rcu_dereference_sym(void *probes)
{
	return probes && traza_ust_hook_wanted(probes) ? probes : NULL;
}
