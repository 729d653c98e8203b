#include "record/kernel/waker.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#define PERIOD_MS 100
#define FLUSH_PERIOD_NS TRAZA_NS_PER_SEC
/* Older kernels wake a reader for every event. One that found fewer than these takes a nap. */
#define FEW_RECORDS 64
#define NAP_US 500

struct watched {
	struct pollfd *fds;
	size_t count;
	size_t capacity;
};

static void add_fd(struct watched *watched, int fd)
{
	if (traza_array_reserve(&watched->fds, &watched->capacity, watched->count + 1,
				sizeof(*watched->fds)))
		watched->fds[watched->count++] = (struct pollfd){ fd, POLLIN };
}

static void list_rings(const struct traza_kwaker *waker, struct watched *watched)
{
	watched->count = 0;
	add_fd(watched, waker->bell);
	TRAZA_EACH_KLANE(lane, waker->pump->tracks)
		add_fd(watched, lane->ring);
}

/* Returns whether a ring woke it. */
static bool wait_for_rings(const struct traza_kwaker *waker, struct watched *watched)
{
	eventfd_t rung;

	while (poll(watched->fds, watched->count, PERIOD_MS) > 0) {
		if (watched->fds[0].revents) {
			eventfd_read(waker->bell, &rung);
			return false;
		}
		for (size_t i = 1; i < watched->count; i++) {
			/* A CPU that has never been online has no ring yet. */
			if (watched->fds[i].revents & (POLLERR | POLLHUP | POLLNVAL))
				watched->fds[i].fd = -1;
			else if (watched->fds[i].revents)
				return true;
		}
	}
	return false;
}

static void *serve(void *context)
{
	struct traza_kwaker *waker = context;
	struct traza_crew *crew = waker->crew;
	uint64_t next_flush = traza_clock_ns(CLOCK_MONOTONIC) + FLUSH_PERIOD_NS;
	struct watched watched = { 0 };

	/* On Linux this is the thread's own. Its work is in proportion to that of the target. */
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	for (bool woken = false; !waker->stopping; woken = wait_for_rings(waker, &watched)) {
		uint64_t now = traza_clock_ns(CLOCK_MONOTONIC);
		bool flush = now >= next_flush;

		if (flush)
			next_flush = now + FLUSH_PERIOD_NS;
		traza_crew_lock(crew);

		uint64_t before = waker->pump->records;

		crew->work(crew->context, NULL, flush);

		bool few = waker->pump->records - before < FEW_RECORDS;

		list_rings(waker, &watched);
		traza_crew_unlock(crew);
		if (woken && few)
			usleep(NAP_US);
	}
	free(watched.fds);
	return NULL;
}

struct traza_error *traza_kwaker_start(struct traza_kwaker *waker, struct traza_crew *crew,
				       const struct traza_kpump *pump)
{
	*waker =
		(struct traza_kwaker){ crew, pump, .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };

	int code = waker->bell < 0 ? errno : pthread_create(&waker->thread, NULL, serve, waker);

	if (code == 0)
		return NULL;
	traza_fd_cleanup(&waker->bell);
	waker->crew = NULL;
	return traza_error_errno(code, "cannot start a thread");
}

void traza_kwaker_ring(const struct traza_kwaker *waker)
{
	if (waker->crew)
		eventfd_write(waker->bell, 1);
}

void traza_kwaker_stop(struct traza_kwaker *waker)
{
	if (!waker->crew)
		return;
	waker->stopping = true;
	traza_kwaker_ring(waker);
	pthread_join(waker->thread, NULL);
	close(waker->bell);
	waker->crew = NULL;
}
