/*
 * viewed threads N	three threads do N rounds each of nested scopes, under a contended lock
 *			with -DSPANS, three spans that overlap come first
 * viewed deep N	scopes N deep, of which the outer half never end
 * viewed tick		an event for each line of its input, which it echoes
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <traza.h>
#include <unistd.h>

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static int rounds;

static void *work(void *unused)
{
	traza_scope(app, worker);
	for (int round = 0; round < rounds; round++) {
		traza_scope(app, request, round);
		traza_event(app, rows, round);
		pthread_mutex_lock(&table_lock);
		{
			traza_scope(app, commit);
			if (round % (rounds / 10) == 0)
				usleep(500);
		}
		pthread_mutex_unlock(&table_lock);
	}
	return unused;
}

static void descend(int depth)
{
	traza_scope(app, level);
	if (depth < rounds)
		descend(depth + 1);
	if (depth == rounds / 2)
		_exit(0);
}

int main(int argc, char **argv)
{
	const char *text = "</script>\"ts\":12345678901234567890 \\";
	uint64_t huge = UINT64_MAX;
	pthread_t threads[3];
	char line[64];

	rounds = argc > 2 ? atoi(argv[2]) : 0;
	if (strcmp(argv[1], "deep") == 0)
		descend(1);
	while (strcmp(argv[1], "tick") == 0 && fgets(line, sizeof(line), stdin)) {
		traza_event(app, tick);
		fputs(line, stdout);
		fflush(stdout);
	}
	traza_event(app, odd, text, huge);
#ifdef SPANS
	for (int id = 0; id < 3; id++)
		traza_begin(app, job, id);
	for (int id = 0; id < 3; id++)
		traza_end(app, job, id);
#endif
	for (int i = 0; rounds && i < 3; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; rounds && i < 3; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
