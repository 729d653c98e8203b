#include "tracer/trigger.h"

#include <errno.h>

#include "tracer/attachment.h"

bool traza_trigger_hold(struct traza_passage to, uint64_t now)
{
	struct traza_attachment *attachment =
		traza_attachment_hold(to.lane / TRAZA_CHANNELS_MAX, to.serial);

	if (!attachment)
		return false;

	struct traza_pool *pool = attachment->pool;
	bool held = now >= atomic_load(&pool->hold.armed) &&
		    traza_pool_hold(pool, &attachment->shape, now);

	if (!held)
		atomic_fetch_add_explicit(&pool->hold.missed, 1, memory_order_relaxed);
	traza_attachment_release(attachment);
	return held;
}

void traza_trigger_fire(struct traza_passage to, uint64_t time)
{
	struct traza_attachment *attachment =
		traza_attachment_hold(to.lane / TRAZA_CHANNELS_MAX, to.serial);
	int saved_errno = errno;

	if (!attachment)
		return;
	atomic_store(&attachment->pool->hold.until, time);
	traza_pool_wake_recorder(attachment->pool);
	traza_attachment_release(attachment);
	errno = saved_errno;
}
