#include "base/workers.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>

#define CHECKS_FOR_A_LOOK 512

struct worker {
	pthread_t thread;
	struct traza_error *(*work)(void *context, size_t index);
	void *context;
	size_t index;
	const struct traza_patron *patron;
};

static _Thread_local const struct traza_patron *own_patron;
static _Thread_local unsigned int checks;

void traza_workers_serve(const struct traza_patron *patron)
{
	own_patron = patron;
}

struct traza_error *traza_workers_check(void)
{
	if (!own_patron || ++checks % CHECKS_FOR_A_LOOK ||
	    !own_patron->has_left(own_patron->context))
		return NULL;
	return traza_error_errno(ECANCELED, "nobody waits for the answer");
}

size_t traza_workers_available(void)
{
	cpu_set_t cpus;
	long count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus)
								    : sysconf(_SC_NPROCESSORS_ONLN);

	return (size_t)MIN(MAX(count, 1), TRAZA_MAX_WORKERS);
}

static void *start(void *argument)
{
	struct worker *worker = argument;

	own_patron = worker->patron;
	return worker->work(worker->context, worker->index);
}

struct traza_error *traza_workers_run(size_t count,
				      struct traza_error *(*work)(void *context, size_t index),
				      void *context)
{
	struct worker workers[TRAZA_MAX_WORKERS];
	size_t started = 1;

	for (; started < MIN(count, TRAZA_MAX_WORKERS); started++) {
		struct worker *worker = &workers[started];

		*worker = (struct worker){
			.work = work, .context = context, .index = started, .patron = own_patron
		};
		if (pthread_create(&worker->thread, NULL, start, worker) != 0)
			break;
	}

	struct traza_error *err = work(context, 0);

	for (size_t i = 1; i < started; i++) {
		void *result = NULL;

		pthread_join(workers[i].thread, &result);
		if (err)
			traza_error_free(result);
		else
			err = result;
	}
	return err;
}
