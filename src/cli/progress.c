#include "cli/progress.h"

#include <errno.h>
#include <pthread.h>
#include <time.h>

#include "base/units.h"
#include "cli/console.h"

#define QUIET_NS 400000000 /* a job that is over by then shows nothing */
#define REDRAW_NS 100000000

struct traza_progress {
	struct traza_reader *reader;
	uint64_t size;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t stopping;
	bool stop;
};

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * TRAZA_NS_PER_SEC + time.tv_nsec;
}

/* Returns false if it is stopped before @deadline. */
static bool wait_until(struct traza_progress *progress, int64_t deadline)
{
	struct timespec time = { deadline / TRAZA_NS_PER_SEC, deadline % TRAZA_NS_PER_SEC };
	int code = 0;

	pthread_mutex_lock(&progress->lock);
	while (!progress->stop && code != ETIMEDOUT)
		code = pthread_cond_clockwait(&progress->stopping, &progress->lock, CLOCK_MONOTONIC,
					      &time);
	pthread_mutex_unlock(&progress->lock);
	return code == ETIMEDOUT;
}

static void *redraw(void *argument)
{
	struct traza_progress *progress = argument;

	for (int64_t next = now() + QUIET_NS; wait_until(progress, next);
	     next = now() + REDRAW_NS) {
		uint64_t read = traza_reader_progress(progress->reader);
		uint64_t done = MIN(read, progress->size);

		traza_console_status(
			"Reading: %.0f%%, %s of %s", (double)done * 100 / (double)progress->size,
			traza_size_format(done).text, traza_size_format(progress->size).text);
	}
	return NULL;
}

struct traza_progress *traza_progress_start(struct traza_reader *reader)
{
	if (!traza_reader_size(reader) || !traza_console_is_live())
		return NULL;

	TRAZA_AUTO(heap) struct traza_progress *progress = malloc(sizeof(*progress));

	if (!progress)
		return NULL;
	*progress = (struct traza_progress){ reader, traza_reader_size(reader),
					     .lock = PTHREAD_MUTEX_INITIALIZER,
					     .stopping = PTHREAD_COND_INITIALIZER };
	return pthread_create(&progress->thread, NULL, redraw, progress) ? NULL
									 : TRAZA_MOVE(progress);
}

void traza_progress_stop(struct traza_progress *progress)
{
	if (!progress)
		return;
	pthread_mutex_lock(&progress->lock);
	progress->stop = true;
	pthread_cond_signal(&progress->stopping);
	pthread_mutex_unlock(&progress->lock);
	pthread_join(progress->thread, NULL);
	traza_console_status_clear();
	free(progress);
}
