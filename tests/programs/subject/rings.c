/* Steps for rings, snapshots and recovery. */
#include <fcntl.h>

#include "steps.h"

#define PAGE 4096

static pthread_mutex_t baton = PTHREAD_MUTEX_INITIALIZER;
static int rounds;

static void *relay_body(void *unused)
{
	for (int n = 0; n < rounds; n++) {
		pthread_mutex_lock(&baton);
		tick();
		pthread_mutex_unlock(&baton);
	}
	return NULL;
}

/* THREADS that each emit so many ticks, under a lock: the numbers give the order of them all. */
static void relay(char **words)
{
	pthread_t threads[64];
	int count = number(words[0]);

	CHECK(count <= 64);
	rounds = number(words[1]);
	for (int i = 0; i < count; i++)
		CHECK(pthread_create(&threads[i], NULL, relay_body, NULL) == 0);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

/* A scope of MILLISECONDS. */
static void work(char **words)
{
	traza_scope(app, work, (ms, number(words[0])));

	if (number(words[0]))
		usleep(1000 * number(words[0]));
}

/* A scope around so many TICKS. */
static void around(char **words)
{
	traza_scope(app, work, (ms, 0));

	for (int left = number(words[0]); left > 0; left--)
		tick();
}

/* So many TICKS, with short rests. FILE has the count of calls that have returned. */
static void paced(char **words)
{
	int fd = open(words[1], O_RDWR);
	volatile int *returned = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	CHECK(returned != MAP_FAILED);
	for (; *returned < number(words[0]); ++*returned) {
		tick();
		if (*returned % 1000 == 999)
			usleep(100);
	}
}

static char *trap;

static void on_trap(int signal)
{
	traza_scope(app, work, (ms, 2));

	for (int n = 0; n < rounds; n++)
		tick();
	mprotect(trap, PAGE, PROT_READ);
}

/*
 * Two nested scopes. The inner one, with so many TICKS, is in a handler that interrupts an event.
 * That event keeps the outer begin's chunk busy, so a ring overwrites the inner begin alone.
 */
static void pinned_scope(char **words)
{
	traza_scope(app, work, (ms, 1));

	rounds = number(words[0]);
	trap = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	signal(SIGSEGV, on_trap);
	traza_event(app, trapped, TRAZA_BYTES(bytes, trap, 64));
	/* The outer end goes to another packet than its begin. */
	for (int n = 0; n < 5000; n++)
		tick();
}

const struct step ring_steps[] = {
	{ "relay", 2, relay },
	{ "work", 1, work },
	{ "around", 1, around },
	{ "paced", 2, paced },
	{ "pinned-scope", 1, pinned_scope },
	{ 0 },
};
