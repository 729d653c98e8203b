/* Steps with many threads. */
#include <stdatomic.h>

#include "steps.h"

#define STACK_SIZE (64 << 10)

static pthread_barrier_t barrier;
static int rounds;

static void run_threads(int count, void *(*body)(void *))
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	CHECK(threads && pthread_barrier_init(&barrier, NULL, count) == 0);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_SIZE);
	for (long i = 0; i < count; i++)
		CHECK(pthread_create(&threads[i], &small, body, (void *)i) == 0);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

static void *flood_body(void *thread)
{
	pthread_barrier_wait(&barrier);
	for (int n = 0; n < rounds; n++)
		traza_event(app, flood, (thread, (int)(long)thread), n);
	return NULL;
}

/* THREADS, each of which emits EVENTS as fast as it can. */
static void flood(char **words)
{
	rounds = number(words[1]);
	run_threads(number(words[0]), flood_body);
}

static void *crowd_body(void *thread)
{
	for (int n = 0; n < rounds; n++) {
		traza_event(app, flood, (thread, (int)(long)thread), n);
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

/* THREADS that are all alive at once, and go in step through ROUNDS events each. */
static void crowd(char **words)
{
	rounds = number(words[1]);
	run_threads(number(words[0]), crowd_body);
}

static void *brief_body(void *unused)
{
	tell_self("thread");
	return NULL;
}

/* THREADS that live one after another, for one event each. */
static void brief(char **words)
{
	for (int left = number(words[0]); left > 0; left--)
		run_threads(1, brief_body);
}

static atomic_bool resting;

static void *churn_body(void *thread)
{
	if (!thread) {
		say("churning");
		hear();
		resting = true;
	}
	for (int n = 0; !resting; n++) {
		traza_scope(app, churn, (thread, (int)(long)thread), n, (text, "some text"));

		/* Slow enough for the trace to stay small. */
		if (n % 64 == 63)
			usleep(500);
	}
	return NULL;
}

/* THREADS that emit until a line is heard. */
static void churn(char **words)
{
	run_threads(1 + number(words[0]), churn_body);
}

static void *cancelled_body(void *unused)
{
	pthread_cancel(pthread_self());
	for (int n = 0; n < rounds; n++)
		tick();
	say("not cancelled");
	return NULL;
}

/* EVENTS from a thread that the first cancellation point would end. */
static void cancelled(char **words)
{
	pthread_t thread;
	void *result;

	rounds = number(words[0]);
	CHECK(pthread_create(&thread, NULL, cancelled_body, NULL) == 0);
	CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

static void *fork_body(void *thread)
{
	for (int n = 0; thread && !resting; n++) {
		traza_event(app, busy, n);
		if (n % 16 == 15)
			usleep(1);
	}
	for (int n = 0; !thread && n < rounds; n++) {
		pid_t child = fork();
		int status;

		if (child == 0) {
			tell_self("child");
			_exit(0);
		}
		CHECK(waitpid(child, &status, 0) == child && status == 0);
	}
	resting = true;
	return NULL;
}

/* Forks so many times while other threads emit. */
static void fork_amid_threads(char **words)
{
	rounds = number(words[0]);
	run_threads(3, fork_body);
}

const struct step thread_steps[] = {
	{ "flood", 2, flood },
	{ "crowd", 2, crowd },
	{ "brief", 1, brief },
	{ "churn", 1, churn },
	{ "cancelled", 1, cancelled },
	{ "fork-amid-threads", 1, fork_amid_threads },
	{ 0 },
};
