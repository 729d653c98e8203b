#include "record/crew.h"

#include "pool/system.h"

#define FLUSH_PERIOD_NS TRAZA_NS_PER_SEC

void traza_crew_init(struct traza_crew *crew, void (*work)(void *, struct traza_source *, bool),
		     void *context)
{
	*crew = (struct traza_crew){ work, context, PTHREAD_MUTEX_INITIALIZER,
				     PTHREAD_MUTEX_INITIALIZER };
}

void traza_crew_lock(struct traza_crew *crew)
{
	pthread_mutex_lock(&crew->turnstile);
	pthread_mutex_lock(&crew->lock);
	pthread_mutex_unlock(&crew->turnstile);
}

void traza_crew_unlock(struct traza_crew *crew)
{
	pthread_mutex_unlock(&crew->lock);
}

static void *serve(void *context)
{
	struct traza_hand *hand = context;
	struct traza_crew *crew = hand->crew;
	_Atomic uint32_t *asleep = &hand->source->buffer->pool->asleep;
	uint64_t next_flush = traza_clock_ns(CLOCK_MONOTONIC) + FLUSH_PERIOD_NS;

	/* The flag is set before the work, so a writer that finds more after it clears the flag. */
	for (atomic_store(asleep, 1); !crew->stopping; atomic_store(asleep, 1)) {
		uint64_t now = traza_clock_ns(CLOCK_MONOTONIC);
		bool flush = now >= next_flush;

		if (flush)
			next_flush = now + FLUSH_PERIOD_NS;
		traza_crew_lock(crew);
		crew->work(crew->context, hand->source, flush);
		traza_crew_unlock(crew);
		now = traza_clock_ns(CLOCK_MONOTONIC);
		if (now < next_flush)
			traza_futex_wait(asleep, 1, (int)((next_flush - now) / 1000000) + 1);
	}
	return NULL;
}

struct traza_error *traza_crew_add(struct traza_crew *crew, struct traza_source *source)
{
	struct traza_hand *hand = &crew->hands[crew->count];

	*hand = (struct traza_hand){ crew, source };

	int code = pthread_create(&hand->thread, NULL, serve, hand);

	crew->count += code == 0;
	return code ? traza_error_errno(code, "cannot start a thread") : NULL;
}

void traza_crew_stop(struct traza_crew *crew)
{
	crew->stopping = true;
	for (size_t i = 0; i < crew->count; i++) {
		_Atomic uint32_t *asleep = &crew->hands[i].source->buffer->pool->asleep;

		atomic_store(asleep, 0);
		traza_futex_wake(asleep, 1);
	}
	for (; crew->count > 0; crew->count--)
		pthread_join(crew->hands[crew->count - 1].thread, NULL);
}
