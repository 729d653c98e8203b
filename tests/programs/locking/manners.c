/* What the program can tell. Each step prints the same with the library as without it. */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

#include "steps.h"

#define UNTOUCHED 4242
#define SHOW(call)                                                 \
	do {                                                       \
		errno = UNTOUCHED;                                 \
		int result = (call);                               \
		int code = errno;                                  \
		printf("%s: %d, errno %d\n", #call, result, code); \
		fflush(stdout);                                    \
	} while (0)

static const struct timespec past = { 1, 0 };
static const struct timespec nonsense = { 1, -1 };
static _Atomic pid_t waiter;

static void *try_mutex(void *mutex)
{
	SHOW(pthread_mutex_trylock(mutex));
	SHOW(pthread_mutex_timedlock(mutex, &past));
	SHOW(pthread_mutex_timedlock(mutex, &nonsense));
	SHOW(pthread_mutex_unlock(mutex));
	return NULL;
}

static pthread_mutex_t refusing[5];

STEP(mutex_results)
{
	pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

	init_mutex(&refusing[0], PTHREAD_MUTEX_ERRORCHECK, 0, 0, 0);
	init_mutex(&refusing[1], PTHREAD_MUTEX_RECURSIVE, 0, 0, 0);
	init_mutex(&refusing[2], PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_ROBUST, 0, 0);
	init_mutex(&refusing[3], PTHREAD_MUTEX_ERRORCHECK, 0, PTHREAD_PRIO_INHERIT, 0);
	init_mutex(&refusing[4], PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ROBUST, 0, 0);
	for (pthread_mutex_t *mutex = refusing; mutex < refusing + COUNT(refusing); mutex++) {
		SHOW(pthread_mutex_unlock(mutex));
		SHOW(pthread_cond_timedwait(&condition, mutex, &past));
		SHOW(pthread_mutex_clocklock(mutex, CLOCK_TAI, &past));
		SHOW(pthread_mutex_timedlock(mutex, &nonsense));
		SHOW(pthread_mutex_lock(mutex));
		SHOW(pthread_mutex_trylock(mutex));
		SHOW(pthread_cond_timedwait(&condition, mutex, &nonsense));
		SHOW(pthread_cond_timedwait(&condition, mutex, &past));
		pthread_join(spawn(try_mutex, mutex), NULL);
		for (int i = 0; i < 4; i++)
			SHOW(pthread_mutex_unlock(mutex));
		SHOW(pthread_mutex_destroy(mutex));
		SHOW(pthread_mutex_lock(mutex));
	}
}

STEP(other_results)
{
	pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
	pthread_spinlock_t spinlock;
	sem_t semaphore;
	mtx_t mutex;

	SHOW(pthread_rwlock_timedrdlock(&rwlock, &nonsense));
	SHOW(pthread_rwlock_clockwrlock(&rwlock, CLOCK_TAI, &past));
	SHOW(pthread_rwlock_wrlock(&rwlock));
	SHOW(pthread_rwlock_rdlock(&rwlock));
	SHOW(pthread_rwlock_wrlock(&rwlock));
	SHOW(pthread_rwlock_tryrdlock(&rwlock));
	SHOW(pthread_rwlock_unlock(&rwlock));
	SHOW(pthread_rwlock_rdlock(&rwlock));
	SHOW(pthread_rwlock_timedwrlock(&rwlock, &past));
	SHOW(pthread_rwlock_unlock(&rwlock));
	SHOW(pthread_spin_init(&spinlock, 0));
	SHOW(pthread_spin_trylock(&spinlock));
	SHOW(pthread_spin_trylock(&spinlock));
	SHOW(pthread_spin_unlock(&spinlock));
	SHOW(sem_init(&semaphore, 0, -1U));
	SHOW(sem_init(&semaphore, 0, 1));
	SHOW(sem_timedwait(&semaphore, &nonsense));
	SHOW(sem_clockwait(&semaphore, CLOCK_TAI, &past));
	SHOW(sem_wait(&semaphore));
	SHOW(sem_trywait(&semaphore));
	SHOW(sem_timedwait(&semaphore, &past));
	SHOW(sem_post(&semaphore));
	SHOW(sem_open("/no/such", 0) == SEM_FAILED);
	SHOW(mtx_init(&mutex, mtx_timed));
	SHOW(mtx_lock(&mutex));
	SHOW(mtx_trylock(&mutex));
	SHOW(mtx_timedlock(&mutex, &past));
	SHOW(mtx_timedlock(&mutex, &nonsense));
	SHOW(mtx_unlock(&mutex));
}

static void *die_holding(void *mutex)
{
	pthread_mutex_lock(mutex);
	return NULL;
}

STEP(owner_dies)
{
	pthread_mutex_t mutex;

	for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
		init_mutex(&mutex, 0, PTHREAD_MUTEX_ROBUST, protocol, 0);
		pthread_join(spawn(die_holding, &mutex), NULL);
		SHOW(pthread_mutex_lock(&mutex));
		SHOW(pthread_mutex_consistent(&mutex));
		SHOW(pthread_mutex_unlock(&mutex));
		pthread_join(spawn(die_holding, &mutex), NULL);
		SHOW(pthread_mutex_lock(&mutex));
		SHOW(pthread_mutex_unlock(&mutex));
		SHOW(pthread_mutex_lock(&mutex));
		SHOW(pthread_mutex_lock(&mutex));
	}
}

static pthread_mutex_t left_mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t left_condition;
static sem_t left_semaphore;
static sigjmp_buf back;

static void clean_up(void *mutex)
{
	SHOW(pthread_mutex_unlock(mutex));
}

static void *wait_on_condition(void *unused)
{
	pthread_mutex_lock(&left_mutex);
	pthread_cleanup_push(clean_up, &left_mutex);
	waiter = gettid();
	pthread_cond_wait(&left_condition, &left_mutex);
	pthread_cleanup_pop(true);
	return unused;
}

static void *wait_on_semaphore(void *cancelled)
{
	if (cancelled)
		pthread_cancel(pthread_self());
	if (sigsetjmp(back, true) == 0) {
		waiter = cancelled ? 0 : gettid();
		SHOW(sem_wait(&left_semaphore));
	}
	pthread_exit(NULL);
}

static void on_signal(int number)
{
	if (number == SIGUSR2)
		siglongjmp(back, 1);
}

static bool ends_cancelled(void *(*run)(void *), void *argument, int signal)
{
	pthread_t thread = spawn(run, argument);
	void *result;

	if (!argument) {
		await_stuck(&waiter);
		signal ? pthread_kill(thread, signal) : pthread_cancel(thread);
	}
	pthread_join(thread, &result);
	return result == PTHREAD_CANCELED;
}

STEP(leaving_waits)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	sem_init(&left_semaphore, 0, 0);
	say("condition", ends_cancelled(wait_on_condition, NULL, 0));
	say("semaphore", ends_cancelled(wait_on_semaphore, NULL, 0));
	say("interrupted", ends_cancelled(wait_on_semaphore, NULL, SIGUSR1));
	say("jumped", ends_cancelled(wait_on_semaphore, NULL, SIGUSR2));
	sem_post(&left_semaphore);
	say("available", ends_cancelled(wait_on_semaphore, "", 0));
}

static pthread_mutex_t handed;

static void *unlock_it(void *mutex)
{
	pthread_mutex_unlock(mutex);
	return NULL;
}

STEP(hand_over)
{
	for (int i = 0; i < 100; i++) {
		pthread_mutex_lock(&handed);
		pthread_join(spawn(unlock_it, &handed), NULL);
	}
}

static pthread_mutex_t in_handler;
static pthread_mutex_t in_coroutine;
static pthread_mutex_t in_realigned;
static pthread_mutex_t in_liar;

/* A wait that needs no second thread. */
static FRAME void wait_in_vain(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	CHECK(pthread_mutex_timedlock(mutex, &past) == ETIMEDOUT);
	pthread_mutex_unlock(mutex);
	KEEP_FRAME();
}

static FRAME void handler(int number)
{
	wait_in_vain(number ? &in_handler : NULL);
	KEEP_FRAME();
}

static FRAME void coroutine(void)
{
	wait_in_vain(&in_coroutine);
	KEEP_FRAME();
}

static FRAME void realigned(size_t size)
{
	_Alignas(256) char aligned[256];
	char variable[size];

	__asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
	wait_in_vain(&in_realigned);
	KEEP_FRAME();
}

#ifdef __arm__ /* Its tables are of another kind. */
#define MISLEAD(bytes)
#else
#define MISLEAD(bytes) __asm__ volatile(".cfi_adjust_cfa_offset " bytes ::: "memory")
#endif

/* Its tables put the caller's frame just past the end of a stack that has a guard there. */
static FRAME void liar(void)
{
	MISLEAD("4096");
	wait_in_vain(&in_liar);
	MISLEAD("-4096");
}

static void run_on_own_stack(void (*run)(void))
{
	size_t size = 1 << 16;
	char *stack = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ucontext_t caller;
	ucontext_t context;

	mprotect(stack, size, PROT_READ | PROT_WRITE);
	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
	context.uc_link = &caller;
	makecontext(&context, run, 0);
	swapcontext(&caller, &context);
	munmap(stack, 2 * size);
}

STEP(odd_stacks)
{
	sigaltstack(&(stack_t){ .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	run_on_own_stack(coroutine);
	run_on_own_stack(liar);
	realigned(100);
	KEEP_FRAME();
}

static pthread_mutex_t on_small_stack;

static void *wait_with_little_room(void *unused)
{
	wait_in_vain(&on_small_stack);
	return unused;
}

STEP(small_stack)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
	SHOW(pthread_create(&thread, &attributes, wait_with_little_room, NULL));
	pthread_join(thread, NULL);
}

STEP(descriptors)
{
	say("next", open("/dev/null", O_RDONLY));
}

#if defined(__x86_64__)
#define OLD_VERSION "GLIBC_2.2.5"
#elif defined(__i386__) && !defined(_TIME_BITS)
#define OLD_VERSION "GLIBC_2.0"
#endif

#ifdef OLD_VERSION
int old_init(void *condition, void *attributes);
int old_timedwait(void *condition, pthread_mutex_t *mutex, const struct timespec *deadline);
int old_destroy(void *condition);
__asm__(".symver old_init, pthread_cond_init@" OLD_VERSION);
__asm__(".symver old_timedwait, pthread_cond_timedwait@" OLD_VERSION);
__asm__(".symver old_destroy, pthread_cond_destroy@" OLD_VERSION);

static pthread_mutex_t old_mutex;
static long old_condition[16];

/* The old functions use only the first word. */
STEP(old_versions)
{
	struct timespec deadline = in_ms(CLOCK_REALTIME, 100);

	memset(old_condition, 0x55, sizeof(old_condition));
	SHOW(old_init(old_condition, NULL));
	pthread_mutex_lock(&old_mutex);
	SHOW(old_timedwait(old_condition, &old_mutex, &deadline));
	pthread_mutex_unlock(&old_mutex);
	SHOW(old_destroy(old_condition));
	SHOW(old_condition[1] == old_condition[15]);
}
#endif
