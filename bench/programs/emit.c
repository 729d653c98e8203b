/*
 * Emits the same events with one of several tracers, chosen when it is built.
 *
 *	emit numbers|string|scope THREADS BURSTS EVENTS PAUSE_MS
 *		prints the nanoseconds that an event or a scope took, in the median burst
 *	emit memory	prints its resident KiB
 *	emit		does nothing
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "timing.h"

#if defined(WITH_TRAZA)
#include <traza.h>
#define NUMBERS(large, small) traza_event(bench, numbers, large, small)
#define STRING(large, small, text) traza_event(bench, string, large, small, text)
#define SCOPE() traza_scope(bench, scope)

#elif defined(WITH_LTTNG)
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_events.h"
#define NUMBERS(large, small) lttng_ust_tracepoint(bench, numbers, large, small)
#define STRING(large, small, text) lttng_ust_tracepoint(bench, string, large, small, text)
#define SCOPE() abort()

#else
static inline void read_counter(void)
{
#if !defined(WITH_COUNTER)
#elif defined(__x86_64__) || defined(__i386__)
	__asm__ volatile("rdtsc" ::: "eax", "edx");
#elif defined(__aarch64__)
	__asm__ volatile("mrs x0, cntvct_el0" ::: "x0");
#else
	now_ns();
#endif
}
#define NUMBERS(large, small) ((void)(large), (void)(small), read_counter())
#define STRING(large, small, text) ((void)(text), NUMBERS(large, small))
#define SCOPE() (read_counter(), read_counter())
#endif

/* Keeps the compiler from lifting the test of a disabled event out of its loop. */
#define OTHER_WORK() __asm__ volatile("" ::: "memory")

static const char *volatile twenty_bytes = "GET /index.html?q=42";

static void emit_numbers(uint64_t count)
{
	for (uint64_t large = 0; large < count; large++) {
		uint32_t small = (uint32_t)large;

		NUMBERS(large, small);
		OTHER_WORK();
	}
}

static void emit_strings(uint64_t count)
{
	const char *text = twenty_bytes;

	for (uint64_t large = 0; large < count; large++) {
		uint32_t small = (uint32_t)large;

		STRING(large, small, text);
		OTHER_WORK();
	}
}

static void emit_scopes(uint64_t count)
{
	for (uint64_t i = 0; i < count; i++) {
		SCOPE();
		OTHER_WORK();
	}
}

static void (*emit)(uint64_t count);
static size_t threads, bursts, events, pause_length;
static pthread_barrier_t together;
static double *costs;

/* Threads that share a core take turns, and would seem not to contend. */
static void take_own_core(size_t index)
{
	cpu_set_t allowed, own;

	if (threads == 1 || sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		return;
	index %= (size_t)CPU_COUNT(&allowed);
	CPU_ZERO(&own);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed) && index-- == 0)
			CPU_SET(cpu, &own);
	}
	sched_setaffinity(0, sizeof(own), &own);
}

static void *run_bursts(void *argument)
{
	size_t index = (uintptr_t)argument;

	take_own_core(index);
	for (size_t burst = 0; burst < bursts; burst++) {
		if (burst > 0)
			pause_ms(pause_length);
		pthread_barrier_wait(&together);

		double start = now_ns();

		emit(events);
		costs[index * bursts + burst] = (now_ns() - start) / (double)events;
	}
	return NULL;
}

static int print_memory(void)
{
	FILE *file = fopen("/proc/self/smaps_rollup", "r");
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		if (strncmp(line, "Rss:", 4) == 0)
			return printf("%lu\n", strtoul(line + 4, NULL, 10)) < 0;
	}
	return 1;
}

int main(int argc, char **argv)
{
	if (argc != 6)
		return argc == 1 ? 0 : argc == 2 ? print_memory() : 2;
	emit = strcmp(argv[1], "string") == 0  ? emit_strings
	       : strcmp(argv[1], "scope") == 0 ? emit_scopes
					       : emit_numbers;
	threads = strtoul(argv[2], NULL, 10);
	bursts = strtoul(argv[3], NULL, 10);
	events = strtoul(argv[4], NULL, 10);
	pause_length = strtoul(argv[5], NULL, 10);

	pthread_t *ids = calloc(threads, sizeof(*ids));

	costs = calloc(threads * bursts, sizeof(*costs));
	if (!ids || !costs || pthread_barrier_init(&together, NULL, (unsigned int)threads) != 0)
		return 1;
	for (size_t i = 0; i < threads; i++) {
		if (pthread_create(&ids[i], NULL, run_bursts, (void *)(uintptr_t)i) != 0)
			return 1;
	}
	for (size_t i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
	printf("%.3f\n", median(costs, threads * bursts));
	return 0;
}
