/* The thread that sleeps on the kernel's rings, and has the crew's work done when one fills. */
#pragma once

#include "record/crew.h"
#include "record/kernel/pump.h"

/* Start from { 0 }. */
struct traza_kwaker {
	struct traza_crew *crew; /* borrowed, as is the next; NULL unless it runs */
	const struct traza_kpump *pump;
	pthread_t thread;
	int bell;
	_Atomic bool stopping;
};

struct traza_error *traza_kwaker_start(struct traza_kwaker *waker, struct traza_crew *crew,
				       const struct traza_kpump *pump);
/* Tells it that there are more rings. */
void traza_kwaker_ring(const struct traza_kwaker *waker);
void traza_kwaker_stop(struct traza_kwaker *waker);
