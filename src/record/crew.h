/* The threads that save events: one for each pool, since each sleeps on a word in its own. */
#pragma once

#include <pthread.h>

#include "record/source.h"

struct traza_crew {
	/* Called, under the lock, whenever a thread has woken. */
	void (*work)(void *context, struct traza_source *source, bool flush);
	void *context;

	/* Whoever waits for the lock holds the turnstile, so a busy thread cannot keep it out. */
	pthread_mutex_t turnstile;
	pthread_mutex_t lock;
	_Atomic bool stopping;
	struct traza_hand {
		struct traza_crew *crew;
		struct traza_source *source;
		pthread_t thread;
	} hands[TRAZA_SOURCES_MAX];
	size_t count;
};

void traza_crew_init(struct traza_crew *crew, void (*work)(void *, struct traza_source *, bool),
		     void *context);
struct traza_error *traza_crew_add(struct traza_crew *crew, struct traza_source *source);
void traza_crew_lock(struct traza_crew *crew);
void traza_crew_unlock(struct traza_crew *crew);
/* Returns when every thread has ended. */
void traza_crew_stop(struct traza_crew *crew);
