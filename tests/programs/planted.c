/*
 * Plants latencies that a scope, a function and a system call all enclose, and prints what it
 * measured itself: a line "TABLE INNER OUTER" for each, in nanoseconds. The scope's time lies
 * between the two; the function's and the call's between the sleep asked for and INNER.
 *
 *	planted [STATUS]  runs once, and exits with STATUS
 *	planted serve     says "ready", and runs for each line of its input, saying "done"
 *	planted burst     the same with many quick commits, saying how long the longest took
 *	planted flood N   N empty scopes on each of two threads
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <traza.h>
#include <unistd.h>

#define ROUNDS 20
#define REQUESTS 10
#define BURST 50000

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

__attribute__((noinline)) long wait_for_disk(long ns);

long wait_for_disk(long ns)
{
	return ns + clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){ 0, ns }, NULL);
}

static void *commit_all(void *unused)
{
	int zero = open("/dev/zero", O_RDONLY);

	for (int round = 0; round < ROUNDS; round++) {
		const char *table = round % 5 ? "users" : "orders";
		char buffer[ROUNDS];
		uint64_t inner, outer = now();

		{
			traza_scope(db, commit, table, round);
			inner = now();
			wait_for_disk(round % 5 ? 200000 : 3000000);
			inner = now() - inner;
		}
		outer = now() - outer;
		printf("%s %llu %llu\n", table, (unsigned long long)inner,
		       (unsigned long long)outer);

		long rows = pread(zero, buffer, round, 12345);

		traza_event(db, query, table, rows);
	}
	close(zero);
	return unused;
}

static void *reply_all(void *unused)
{
	for (int id = REQUESTS - 1; id >= 0; id--) {
		traza_end(net, request, id, (status, id % 2 ? 200 : 404));
		traza_event(net, replied, (request, id));
	}
	return unused;
}

static void run(void)
{
	pthread_t thread;

	for (int id = 0; id < REQUESTS; id++) {
		traza_event(net, accepted, id);
		traza_begin(net, request, id);
	}
	pthread_create(&thread, NULL, commit_all, NULL);
	commit_all(NULL);
	pthread_join(thread, NULL);
	pthread_create(&thread, NULL, reply_all, NULL);
	pthread_join(thread, NULL);
}

static void *flood(void *count)
{
	for (long i = 0; i < atol(count); i++) {
		traza_scope(db, quick, i);
	}
	return NULL;
}

static uint64_t burst(void)
{
	uint64_t longest = 0;

	for (int round = 0; round < BURST; round++) {
		uint64_t outer = now();

		{
			traza_scope(db, commit, (table, "burst"), round);
			wait_for_disk(-1); /* The kernel refuses it at once. */
		}
		outer = now() - outer;
		longest = outer > longest ? outer : longest;
	}
	return longest;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	char line[16];

	if (argc == 3) {
		pthread_create(&thread, NULL, flood, argv[2]);
		flood(argv[2]);
		return pthread_join(thread, NULL);
	}
	if (argc == 2 && strcmp(argv[1], "serve") == 0) {
		for (puts("ready"); fflush(stdout) == 0 && fgets(line, sizeof(line), stdin);
		     puts("done"))
			run();
		return 0;
	}
	if (argc == 2 && strcmp(argv[1], "burst") == 0) {
		for (puts("ready"); fflush(stdout) == 0 && fgets(line, sizeof(line), stdin);)
			printf("%llu\n", (unsigned long long)burst());
		return 0;
	}
	run();
	return argc == 2 ? atoi(argv[1]) : 0;
}
