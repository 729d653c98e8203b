/* requests THREADS EVENTS: threads that serve requests, in nested scopes with single events. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <traza.h>

#define EVENTS_OF_A_REQUEST 10
#define MAX_THREADS 64

static void query(uint32_t rows)
{
	traza_scope(bench, query);
	traza_event(bench, rows, rows);
}

static void *serve(void *requests)
{
	for (uint32_t id = 0; id < (uintptr_t)requests; id++) {
		traza_scope(bench, request, id);
		{
			traza_scope(bench, parse);
		}
		query(id % 1000);
		query(id % 7);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	size_t threads = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
	pthread_t ids[MAX_THREADS];

	if (!threads || threads > MAX_THREADS)
		return 2;

	uintptr_t requests = strtoul(argv[2], NULL, 10) / threads / EVENTS_OF_A_REQUEST;

	for (size_t i = 0; i < threads; i++) {
		if (pthread_create(&ids[i], NULL, serve, (void *)requests) != 0)
			return 1;
	}
	for (size_t i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
	return 0;
}
