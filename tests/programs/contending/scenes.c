/* Contention and deadlocks whose truth is known. The first argument names the scene. */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "duel.h"

#define lock pthread_mutex_lock
#define unlock pthread_mutex_unlock

static struct {
	long generation;
	struct shard {
		char name[13];
		union {
			char room[64];
			pthread_mutex_t guard;
		};
	} shards[8];
	pthread_rwlock_t grid[2][3];
} cache;

static pthread_mutex_t a, b, c, gate;
static pthread_rwlock_t left = PTHREAD_RWLOCK_INITIALIZER, right = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_mutex_t *queues[3], *queue;
static int hold_ms = 100;

static inline __attribute__((always_inline)) void enter_shard(int index)
{
	TIMED(lock(&cache.shards[index].guard)); /* line: enter_shard */
}

static APART void lookup(void)
{
	enter_shard(3); /* line: lookup */
	unlock(&cache.shards[3].guard);
	STAY();
}

static APART void rebuild(void)
{
	lock(&cache.shards[3].guard); /* line: rebuild */
	keep_waiting(hold_ms);
	unlock(&cache.shards[3].guard);
	STAY();
}

static APART void peek(void)
{
	lock(&cache.shards[3].guard);
	keep_waiting(1);
	unlock(&cache.shards[3].guard);
	STAY();
}

static APART pthread_mutex_t *queue_new(void)
{
	pthread_mutex_t *made = malloc(sizeof(*made));

	pthread_mutex_init(made, NULL); /* line: queue_new */
	return made;
}

static APART void pop(void)
{
	TIMED(lock(queue));
	unlock(queue);
	STAY();
}

static APART void push(void)
{
	lock(queue);
	keep_waiting(5);
	unlock(queue);
	STAY();
}

static APART void count(int times)
{
	static pthread_mutex_t counter;

	while (times--) {
		lock(&counter);
		unlock(&counter);
	}
}

static APART void idle(void)
{
	struct timespec past = { 0 };

	lock(&a);
	pthread_cond_timedwait(&never, &a, &past);
	unlock(&a);
	STAY();
}

static void contention(void)
{
	uint64_t shard_ns = duel(lookup, peek);

	for (int i = 0; i < 10; i++)
		shard_ns += duel(lookup, rebuild);
	queues[0] = queue_new();
	queues[1] = queue_new();
	queues[2] = queue_new();
	for (int i = 0; i < 3; i++) {
		queue = queues[i];
		duel(pop, push);
	}
	count(1000);
	pthread_rwlock_rdlock(&cache.grid[1][2]);
	pthread_rwlock_unlock(&cache.grid[1][2]);
	idle();
	fprintf(stderr, "waited %llu\n", (unsigned long long)shard_ns);
}

static void brief(void)
{
	hold_ms = 1;
	duel(lookup, rebuild);
}

static void forks(void)
{
	for (int i = 0; i < 3; i++) {
		if (fork() == 0) {
			queue = queue_new();
			duel(pop, push);
			count(10);
			_exit(0);
		}
		wait(NULL);
	}
}

/* Each use is a function of its own, with a stack of its own. */
#define NESTED(name, first, second, undo) \
	static APART void name(void)      \
	{                                 \
		first;                    \
		second;                   \
		undo;                     \
		STAY();                   \
	}
#define PAIR(name, x, y) NESTED(name, lock(&(x)), lock(&(y)), (unlock(&(y)), unlock(&(x))))
#define RW_PAIR(name, how_x, x, how_y, y)                                        \
	NESTED(name, pthread_rwlock_##how_x(&(x)), pthread_rwlock_##how_y(&(y)), \
	       (pthread_rwlock_unlock(&(y)), pthread_rwlock_unlock(&(x))))

PAIR(a_b, a, b)
PAIR(b_a, b, a)
PAIR(b_c, b, c)
PAIR(c_a, c, a)
NESTED(b_try_a, lock(&b), pthread_mutex_trylock(&a), (unlock(&a), unlock(&b)))
NESTED(gated_a_b, lock(&gate), a_b(), unlock(&gate))
NESTED(gated_b_a, lock(&gate), b_a(), unlock(&gate))
RW_PAIR(read_left_right, rdlock, left, rdlock, right)
RW_PAIR(read_right_left, rdlock, right, rdlock, left)
RW_PAIR(write_right_left, wrlock, right, wrlock, left)

static pthread_barrier_t all_hold;

static APART void grab(pthread_mutex_t *mine, pthread_mutex_t *theirs)
{
	lock(mine);
	pthread_barrier_wait(&all_hold);
	give_cue(&asking);
	lock(theirs);
	STAY();
}

NESTED(first, (void)0, grab(&a, &b), (void)0)

static APART void second(void)
{
	lock(&b);
	pthread_barrier_wait(&all_hold);
	take_cue(&held);
	give_cue(&asking);
	lock(&a);
	STAY();
}

NESTED(bystander, give_cue(&asking), lock(&a), (void)0)
NESTED(selfish, (lock(&c), give_cue(&asking)), lock(&c), (void)0)

/* Says when its threads are stuck, and then lives until its input ends. */
static void deadlock(void)
{
	pthread_barrier_init(&all_hold, NULL, 2);
	spawn(first);
	spawn(second);
	await_sleep(take_cue(&asking));
	give_cue(&held);
	await_sleep(take_cue(&asking));
	spawn(bystander);
	await_sleep(take_cue(&asking));
	spawn(selfish);
	await_sleep(take_cue(&asking));
	usleep(150000);
	fputs("stuck\n", stderr);
	getchar();
	raise(SIGKILL);
}

static void stubborn(void)
{
	signal(SIGINT, SIG_IGN);
	deadlock();
}

static APART void realtime(void)
{
	pthread_mutexattr_t attributes;

	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 7 }) != 0)
		exit(77);
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&b, &attributes);
	a_b();
	STAY();
}

static void crash(void)
{
	raise(SIGKILL);
}

static void fail(void)
{
	puts("out");
	fputs("err\n", stderr);
	exit(7);
}

static void ready(void)
{
	fputs("ready\n", stderr);
	getchar();
}

/* Runs the scenes one after another, each in a thread of its own. */
int main(int argc, char **argv)
{
#define SCENE(name)         \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} scenes[] = { SCENE(contention),
		       SCENE(brief),
		       SCENE(forks),
		       SCENE(a_b),
		       SCENE(b_a),
		       SCENE(b_c),
		       SCENE(c_a),
		       SCENE(b_try_a),
		       SCENE(gated_a_b),
		       SCENE(gated_b_a),
		       SCENE(read_left_right),
		       SCENE(read_right_left),
		       SCENE(write_right_left),
		       SCENE(deadlock),
		       SCENE(stubborn),
		       SCENE(realtime),
		       SCENE(crash),
		       SCENE(fail),
		       SCENE(ready) };

	for (int i = 1; i < argc; i++) {
		for (size_t j = 0; j < sizeof(scenes) / sizeof(scenes[0]); j++) {
			if (strcmp(argv[i], scenes[j].name) == 0)
				pthread_join(spawn(scenes[j].run), NULL);
		}
	}
	return 0;
}
