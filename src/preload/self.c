#include "preload/self.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "pool/folder.h"
#include "pool/system.h"
#include "preload/modules.h"
#include "preload/real.h"
#include "preload/states.h"

#define EPOCH_STEP 4
#define REVIEWS_PER_SECOND 10
#define ID_DIGITS 16
#define UNMARKED_VARIABLE "TRAZA_LOCKS_UNMARKED"

enum phase {
	UNSTARTED,
	STARTING,
	COUNTING,
	INERT,
};

struct traza_preload traza_preload;
struct traza_preload_self traza_preload_self;
__thread struct traza_taker traza_taker TRAZA_STATIC_TLS = { .fast = UINT64_MAX };

extern void *__libc_stack_end __attribute__((visibility("default"))); /* NOLINT: the loader's */

/* NOLINTBEGIN(cert-dcl37-c,cert-dcl51-cpp): a sanitizer's */
TRAZA_EXPORT __attribute__((weak)) void __tsan_init(void);
TRAZA_EXPORT __attribute__((weak)) int __interceptor_pthread_mutex_lock(pthread_mutex_t *mutex);
/* NOLINTEND(cert-dcl37-c,cert-dcl51-cpp) */

static _Atomic int phase;
static bool kernel_wipes;
static _Atomic uint32_t forks; /* as in the epoch of the last process of this line to have one */

uint64_t traza_preload_slow_now(void)
{
	return traza_clock_read(traza_preload.clock);
}

static bool map_ledger(int folder, uint64_t id)
{
	struct traza_ledger_shape shape;
	const char *unmarked = getenv(UNMARKED_VARIABLE);
	uint64_t size;
	int fd = traza_folder_open_file(folder, traza_folder_file_name(TRAZA_LEDGER_FILE, id).text,
					O_RDWR, geteuid(), &size);

	if (fd < 0)
		return false;

	bool valid = traza_sys_read(fd, &shape, sizeof(shape)) == sizeof(shape) &&
		     traza_ledger_shape_valid(&shape, size) && traza_clock_adopt(shape.clock);
	struct traza_ledger *ledger = !valid ? MAP_FAILED
					     : mmap(NULL, traza_ledger_size(shape.lock_count),
						    PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	traza_sys_close(fd);
	if (ledger == MAP_FAILED)
		return false;
	traza_preload = (struct traza_preload){
		.ledger = ledger,
		.locks = ledger->locks,
		.lock_mask = shape.lock_count - 1,
		.clock = traza_clock_kind_of(shape.clock),
		.frequency = shape.frequency,
		.tick_ns = 1e9 / (double)shape.frequency,
		.order = shape.order != 0,
		.unmarked = unmarked && unmarked[0] && unmarked[0] != '0',
		.sanitized = __tsan_init &&
			     traza_real.pthread_mutex_lock == __interceptor_pthread_mutex_lock,
		.user = geteuid(),
		.family = atomic_fetch_add(&ledger->processes, 1) + 1,
	};
	return true;
}

/* Without strtoull(), which needs a locale. */
static uint64_t read_id(const char *digits)
{
	uint64_t id = 0;

	for (size_t i = 0; i < ID_DIGITS; i++)
		id = id << 4 | (uint64_t)((digits[i] > '9' ? digits[i] + 9 : digits[i]) & 15);
	return id;
}

/* That of the innermost recording which has one. */
static bool find_ledger(void)
{
	const char *list = secure_getenv(TRAZA_RECORDING_VARIABLE);
	const char *colon = list ? strchr(list, ':') : NULL;
	int folder = colon && !traza_folder_is_disabled()
			     ? traza_folder_open(AT_FDCWD, colon + 1, geteuid(), false)
			     : -1;
	bool found = false;

	if (folder < 0)
		return false;
	for (ptrdiff_t end = colon - list; end >= ID_DIGITS && !found; end -= ID_DIGITS + 1)
		found = map_ledger(folder, read_id(list + end - ID_DIGITS));
	traza_sys_close(folder);
	return found;
}

/* For where the kernel does not wipe. An emulator or a sandbox may say that it will, and not. */
static void forget_parent(void)
{
	if (!kernel_wipes || traza_preload_self.pid != getpid())
		atomic_store(&traza_preload_self.epoch, 0);
}

/* A function in .preinit_array runs before libc has the environment. It follows argc and argv. */
static bool find_ledger_early(void)
{
#ifndef TRAZA_CFI_UNSUPPORTED
	char **arguments = (char **)__libc_stack_end + 1;

	environ = arguments + *(const long *)__libc_stack_end + 1;
#endif

	bool found = find_ledger();

	environ = NULL;
	return found;
}

static void start(void)
{
	int expected = UNSTARTED;

	traza_real_resolve();
	if (!atomic_compare_exchange_strong(&phase, &expected, STARTING))
		return;
	if (!(environ ? find_ledger() : find_ledger_early())) {
		atomic_store(&phase, environ ? INERT : UNSTARTED);
		return;
	}
	traza_modules_start();
	kernel_wipes =
		madvise(&traza_preload_self, sizeof(traza_preload_self), MADV_WIPEONFORK) == 0;
	pthread_atfork(NULL, NULL, forget_parent);
	traza_preload_count(TRAZA_LEDGER_LOADED);
	atomic_store(&phase, COUNTING);
}

void traza_preload_mark_exited(bool exited)
{
	uint32_t number = (uint32_t)(atomic_load(&traza_preload_self.epoch) >> 32);
	uint8_t bit = (uint8_t)(1U << number % 8);

	/* A child of vfork() has its parent's memory. */
	if (!number || traza_preload_self.pid != getpid())
		return;

	_Atomic uint8_t *bits = &traza_preload.ledger->exited[number % TRAZA_LEDGER_PROCESSES / 8];

	if (exited)
		atomic_fetch_or(bits, bit);
	else
		atomic_fetch_and(bits, (uint8_t)~bit);
}

static uint64_t identify_process(void)
{
	/* Read first: it moves only after the epoch is set. */
	uint32_t depth = (atomic_load(&forks) + 1) % EPOCH_STEP;
	uint64_t epoch = atomic_load(&traza_preload_self.epoch);

	if (epoch)
		return epoch;

	uint32_t number = atomic_fetch_add(&traza_preload.ledger->processes, 1) + 1;
	uint64_t mine = (uint64_t)MAX(number, 1) << 32 | depth;

	if (!atomic_compare_exchange_strong(&traza_preload_self.epoch, &epoch, mine))
		return epoch;
	atomic_store(&forks, depth);
	traza_preload_self.pid = getpid();
	traza_preload_mark_exited(false);
	return mine;
}

static void read_policy(void)
{
	long policy = syscall(SYS_sched_getscheduler, 0) & ~SCHED_RESET_ON_FORK;
	bool realtime = policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE;
	struct sched_param parameters = { 0 };

	if (realtime)
		syscall(SYS_sched_getparam, 0, &parameters);
	traza_taker.policy = realtime ? (uint16_t)policy : 0;
	traza_taker.priority = (uint16_t)parameters.sched_priority;
	traza_taker.policy_time = traza_preload_now();
	traza_taker.fast = realtime || traza_preload.order || traza_preload.sanitized
				   ? UINT64_MAX
				   : traza_taker.epoch;
}

static void identify_thread(void)
{
	uint64_t epoch = identify_process();

	/* What it held before a fork is still its parent's. */
	if (epoch >> 32 != traza_taker_process()) {
		traza_taker.salt = traza_preload_salt((uint32_t)(epoch >> 32));
		traza_taker.tid = (uint32_t)syscall(SYS_gettid);
		traza_taker.pid = (uint32_t)syscall(SYS_getpid);
		traza_taker.state = traza_taker.tid * 4;
		traza_taker.hold_count = 0;
		traza_taker.error = &errno;
	}
	atomic_signal_fence(memory_order_seq_cst);
	traza_taker.epoch = epoch;
	read_policy();
}

static TRAZA_NOINLINE bool admit_slowly(void)
{
	int saved_errno = errno;

	if (atomic_load(&phase) == UNSTARTED)
		start();
	if (atomic_load(&phase) == COUNTING && atomic_load(&traza_preload.ledger->ended))
		atomic_store(&phase, INERT);

	bool counting = atomic_load(&phase) == COUNTING;

	if (counting)
		identify_thread();
	else
		traza_taker.fast = UINT64_MAX;
	errno = saved_errno;
	return counting;
}

bool traza_taker_admit(void)
{
	uint64_t epoch = atomic_load_explicit(&traza_preload_self.epoch, memory_order_relaxed);

	if (TRAZA_LIKELY(epoch && epoch == traza_taker.epoch &&
			 !atomic_load_explicit(&traza_preload.ledger->ended, memory_order_relaxed)))
		return true;
	return admit_slowly();
}

void traza_taker_review(uint64_t now)
{
	if (traza_ticks_between(traza_taker.policy_time, now) <
	    traza_preload.frequency / REVIEWS_PER_SECOND)
		return;

	int saved_errno = errno;

	read_policy();
	errno = saved_errno;
}

void traza_takers_review(void)
{
	if (atomic_load(&traza_preload_self.epoch))
		atomic_fetch_add(&traza_preload_self.epoch, EPOCH_STEP);
}

/* Now, before the program can chroot, change user or install a filter. */
__attribute__((constructor)) static void at_load(void)
{
	traza_taker_admit();
}

/* Where a watchdog gives up on threads that are stuck, their states are left for the report. */
__attribute__((destructor)) static void at_exit(void)
{
	if (!atomic_load(&traza_preload_self.blocked) || !traza_states_are_stuck())
		traza_preload_mark_exited(true);
}
