/* The lives of locks, of modules and of processes. */
#include <dlfcn.h>
#include <sched.h>

#include "steps.h"

#define MILLION 1000000

static _Atomic pid_t waiter;

static FRAME void use(pthread_mutex_t *mutex, int times)
{
	for (int i = 0; i < times; i++) {
		pthread_mutex_lock(mutex);
		pthread_mutex_unlock(mutex);
	}
}

#define LIFE(name, make, times, end)                   \
	static FRAME void name(pthread_mutex_t *mutex) \
	{                                              \
		make;                                  \
		use(mutex, times);                     \
		end;                                   \
		KEEP_FRAME();                          \
	}

LIFE(destroyed, pthread_mutex_init(mutex, NULL), 1, pthread_mutex_destroy(mutex))
LIFE(abandoned, pthread_mutex_init(mutex, NULL), 2, )
LIFE(assigned, *mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER, 3, )
LIFE(assigned_again, *mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER, 4, )

STEP(one_address)
{
	pthread_mutex_t *mutex = malloc(sizeof(*mutex));

	for (volatile int i = 0; i < 10; i++) {
		destroyed(mutex);
		abandoned(mutex);
		assigned(mutex);
		assigned_again(mutex);
	}
}

static pthread_mutex_t steady;

/* Each at an address of its own, and none destroyed. */
STEP(million)
{
	pthread_mutex_t *mutexes = calloc(MILLION, sizeof(*mutexes));

	for (int i = 0; i < MILLION; i++) {
		assigned(&mutexes[i]);
		if (i % 1000 == 0)
			use(&steady, 1);
	}
	use(mutexes, 1);
}

/* More at once than there are records. */
STEP(all_held)
{
	size_t count = 70000;
	pthread_mutex_t *mutexes = calloc(count, sizeof(*mutexes));

	for (size_t i = 0; i < count; i++)
		pthread_mutex_lock(&mutexes[i]);
	for (size_t i = 0; i < count; i++)
		pthread_mutex_unlock(&mutexes[i]);
}

static pthread_mutex_t early;

static void before_libc(void)
{
	use(&early, 5);
}

__attribute__((used, section(".preinit_array"))) static void (*const preinit)(void) = before_libc;

__attribute__((constructor(101))) static void before_main(void)
{
	use(&early, 2);
}

static pthread_mutex_t *inherited;
static _Atomic bool done;

static void *churn(void *unused)
{
	pthread_mutex_t mutex;

	while (!done) {
		destroyed(&mutex);
		usleep(0);
	}
	return unused;
}

static FRAME void make_inherited(void)
{
	inherited = malloc(sizeof(*inherited));
	CHECK(pthread_mutex_init(inherited, NULL) == 0);
}

STEP(forks)
{
	pthread_t thread = spawn(churn, NULL);
	int status;

	make_inherited();
	use(inherited, 1);
	for (int i = 0; i < 20; i++) {
		if ((i % 2 ? fork() : _Fork()) == 0) {
			use(inherited, 100);
			assigned(&(pthread_mutex_t){ 0 });
			_exit(0);
		}
	}
	while (wait(&status) > 0)
		CHECK(status == 0);
	done = true;
	pthread_join(thread, NULL);
}

STEP(across_processes)
{
	struct {
		pthread_mutex_t mutex;
		_Atomic pid_t waiter;
	} *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	init_mutex(&shared->mutex, 0, PTHREAD_MUTEX_ROBUST, 0, PTHREAD_PROCESS_SHARED);
	pthread_mutex_lock(&shared->mutex);
	if (fork() == 0) {
		shared->waiter = gettid();
		use(&shared->mutex, 1);
		_exit(0);
	}
	await_stuck(&shared->waiter);
	pthread_mutex_unlock(&shared->mutex);
	wait(NULL);
	say("parent", getpid());
}

/* The second lands where the first was. */
STEP(plugins)
{
	const char *names[] = { "./first.so", "./second.so" };

	for (size_t i = 0; i < COUNT(names); i++) {
		void *plugin = dlopen(names[i], RTLD_NOW);
		void (*work)(void) = dlsym(plugin, "work");

		work();
		say(names[i] + 2, (long long)(size_t)work);
		dlclose(plugin);
	}
}

static pthread_mutex_t left;
static pthread_rwlock_t right;

static FRAME void *right_then_left(void *unused)
{
	pthread_setname_np(pthread_self(), "second");
	pthread_rwlock_rdlock(&right);
	waiter = gettid();
	use(&left, 1);
	pthread_rwlock_unlock(&right);
	return unused;
}

static void *announce(void *second)
{
	await_stuck(&waiter);
	say("stuck", (long long)(size_t)second);
	return NULL;
}

STEP(deadlock)
{
	use(&steady, 1234);
	pthread_mutex_lock(&left);
	spawn(right_then_left, NULL);
	await_stuck(&waiter);
	spawn(announce, (void *)(size_t)getpid());
	waiter = gettid();
	pthread_rwlock_wrlock(&right);
	KEEP_FRAME();
}

STEP(exec_holding)
{
	pthread_mutex_lock(&left);
	execvp("true", (char *[]){ "true", NULL });
}

static pthread_mutex_t gate, one, two, three;

static FRAME void nest(pthread_mutex_t *outer, pthread_mutex_t *inner,
		       int (*take)(pthread_mutex_t *))
{
	pthread_mutex_lock(outer);
	take(inner);
	pthread_mutex_unlock(outer);
	pthread_mutex_unlock(inner);
}

STEP(orders)
{
	pthread_mutex_lock(&gate);
	nest(&one, &two, pthread_mutex_lock);
	nest(&two, &one, pthread_mutex_lock);
	pthread_mutex_unlock(&gate);
	nest(&two, &one, pthread_mutex_lock);
	nest(&one, &three, pthread_mutex_trylock);
	KEEP_FRAME();
}

static pthread_mutex_t inverting, safe;

STEP(realtime)
{
	init_mutex(&safe, 0, 0, PTHREAD_PRIO_INHERIT, 0);
	use(&inverting, 1);
	say("refused",
	    pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 7 }));
	use(&inverting, 1);
	use(&safe, 1);
	pthread_setschedparam(pthread_self(), SCHED_OTHER, &(struct sched_param){ 0 });
	use(&one, 1);
}

/* Takes a lock a thousand times for each line of its input. */
STEP(serve)
{
	for (int c; (c = getchar()) != EOF;) {
		use(&steady, 1000);
		say("served", getpid());
	}
}
