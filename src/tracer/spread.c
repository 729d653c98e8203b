#include "tracer/spread.h"

#include "pool/clock.h"
#include "tracer/guard.h"
#include "tracer/operands.h"
#include "tracer/payload.h"
#include "tracer/source.h"
#include "tracer/sums.h"
#include "tracer/trigger.h"

#define NO_CHANNEL (-1)

/*
 * The takers of a scope's begin are the generation, and above it a lane as in a direct word. If
 * several recordings took it, the generation is made even, and above it each recording has four
 * bits that hold one more than its channel.
 */
static uint32_t channels_taken(uint64_t takers)
{
	unsigned int lane = (unsigned int)(takers >> 48);

	if (!(takers & 1))
		return (uint32_t)(takers >> 32);
	return (lane % TRAZA_CHANNELS_MAX + 1) << (lane / TRAZA_CHANNELS_MAX * 4);
}

static uint64_t add_taker(uint64_t takers, uint32_t generation, unsigned int lane)
{
	uint64_t alone = traza_direct_word(lane, 0, generation);

	if (!takers)
		return alone;
	return (uint64_t)(channels_taken(takers) | channels_taken(alone)) << 32 | (generation - 1);
}

/* One evaluation, one measurement and one clock read serve every recording. */
struct event {
	const struct traza_class *class;
	const uint64_t *values;
	uint32_t generation;
	bool measured;
	struct traza_payload payload;
	uint64_t times[TRAZA_CLOCK_KINDS]; /* 0 until read */
};

static TRAZA_NOINLINE void reroute(struct traza_class *class)
{
	struct traza_guard guard;

	traza_guard_enter(&guard);
	if (traza_lock_take()) {
		traza_class_route(class, traza_process_refresh());
		traza_lock_release();
	}
	traza_guard_leave(&guard);
}

/*
 * A pause is a gap in each thread, so that no begin from before it meets an end from after it. A
 * thread that is younger than the pause marks it only if no other has.
 */
static TRAZA_NOINLINE void note_resumes(void)
{
	uint32_t resumes = traza_process.resumes;
	uint32_t noted = atomic_exchange(&traza_process.resumes_noted, resumes);
	uint32_t seen = traza_thread.number ? traza_thread.resumes : noted;

	for (unsigned int place = 0; place < TRAZA_RECORDINGS_MAX; place++) {
		const struct traza_attachment *attachment = traza_process.live[place];

		if (attachment && attachment->resumed > seen)
			traza_thread.gaps |= ((UINT64_C(1) << attachment->shape.channel_count) - 1)
					     << place * TRAZA_CHANNELS_MAX;
	}
	traza_thread.resumes = resumes;
}

/* Only the start of a segment can tell of a gap. */
static bool needs_segment(struct traza_passage to)
{
	if (TRAZA_UNLIKELY(traza_thread.resumes !=
			   atomic_load_explicit(&traza_process.resumes, memory_order_relaxed)))
		note_resumes();
	return to.level == 0 && traza_thread.gaps >> to.lane & 1;
}

static void write_event(struct event *event, struct traza_passage to, uint16_t id,
			enum traza_clock_kind clock)
{
	uint64_t *time = &event->times[clock];
	uint32_t birth = atomic_load_explicit(&traza_self.birth, memory_order_relaxed);
	struct traza_writer writer;

	if (TRAZA_UNLIKELY(id == TRAZA_NO_CLASS_ID || to.level == TRAZA_LEVELS)) {
		traza_writer_count_drop(to);
		return;
	}
	if (!event->measured)
		traza_payload_measure(&event->payload, event->class, event->values);
	event->measured = true;
	if (!traza_writer_resume(&writer, to.lane, to.level))
		writer.chunk = NULL;
	if (needs_segment(to) || !writer.chunk ||
	    !traza_writer_has_room(&writer, event->payload.size)) {
		if (!traza_writer_renew(&writer, to, event->payload.size, time))
			return;
	} else if (!*time) {
		*time = traza_clock_read(clock);
	}

	/* The counters of two CPUs may differ by a few ticks, but time in a chunk never falls. */
	uint64_t previous = atomic_load_explicit(&writer.chunk->last, memory_order_relaxed);
	uint64_t now = *time = MAX(*time, previous);
	char *at = traza_put_header(traza_writer_position(&writer), id, now, previous);

	at = traza_payload_put(at, &event->payload, event->class, event->values);
	traza_writer_commit(&writer, at, now);
	if (to.level == 0 && birth)
		traza_writer_remember(&writer, traza_direct_word(to.lane, 0, event->generation),
				      birth);
	if (TRAZA_UNLIKELY(event->payload.cut))
		traza_writer_count_cut(to);
}

/* Holds the rings if this event is to set off a snapshot. @began is the time of its scope's begin.
 */
static TRAZA_NOINLINE bool sets_off(struct event *event, const struct traza_plan *plan,
				    struct traza_passage to, uint64_t began)
{
	uint64_t *time = &event->times[plan->clock];

	if (!*time)
		*time = traza_clock_read(plan->clock);

	uint64_t duration =
		began ? (uint64_t)((double)(int64_t)(*time - MIN(began, *time)) * plan->tick_ns)
		      : 0;

	if ((plan->trigger &&
	     !traza_operands_pass_timed(plan->trigger, event->class, event->values, duration)) ||
	    !traza_trigger_hold(to, *time))
		return false;
	/* Had we been held up before the hold, all that the rings hold would be after our time. */
	*time = traza_clock_read(plan->clock);
	return true;
}

static TRAZA_NOINLINE void sum_event(struct event *event, const struct traza_plan *plan,
				     unsigned int place, uint32_t key, uint64_t began)
{
	uint64_t *time = &event->times[plan->clock];

	if (!*time)
		*time = traza_clock_read(plan->clock);
	*time = traza_sums_take(&(struct traza_summand){ event->class, event->values, plan->role,
							 key, place, *time, began,
							 .clock = plan->clock });
}

static int choose_by_filter(const struct traza_plan *plan, const struct event *event)
{
	for (uint32_t i = 0; i < plan->count; i++) {
		if (!plan->filters[i] ||
		    traza_operands_pass(plan->filters[i], event->class, event->values))
			return plan->channels[i];
	}
	return NO_CHANNEL;
}

/* The end of a scope goes where its begin went, if that recording is still the one at @place. */
static int choose_by_begin(const struct traza_plan *plan, unsigned int place, uint64_t takers)
{
	const struct traza_attachment *attachment = traza_process.live[place];
	int channel = (int)((channels_taken(takers) >> (4 * place)) & 15) - 1;

	if (channel == NO_CHANNEL || !attachment ||
	    (int32_t)(((uint32_t)takers | 1) - attachment->since) < 0)
		return NO_CHANNEL;
	return memchr(plan->channels, channel, plan->count) ? channel : NO_CHANNEL;
}

struct traza_begun traza_spread(struct traza_class *class, const uint64_t *values, uintptr_t frame,
				struct traza_begun begun)
{
	unsigned int level = TRAZA_UNLIKELY(traza_thread.frames[0]) ? traza_thread_nest(frame) : 0;
	bool follows = traza_class_record(class)->kind == TRAZA_CLASS_SCOPE_END;
	struct traza_begun result = { 0 };
	struct event event;

	/* Not an initialiser, which would clear the payload's sizes too. */
	event.class = class;
	event.values = values;
	event.measured = false;
	memset(event.times, 0, sizeof(event.times));

	if (TRAZA_LIKELY(level < TRAZA_LEVELS))
		traza_thread_mark(level, frame);
	/* Acquire, pairs with the routing: what follows is of this generation or a later one. */
	if (TRAZA_UNLIKELY(atomic_load_explicit(&class->generation, memory_order_acquire) !=
			   traza_generation_now()))
		reroute(class);
	event.generation = atomic_load_explicit(&class->generation, memory_order_acquire);

	for (uint32_t left = class->routed; left; left &= left - 1) {
		unsigned int place = (unsigned int)__builtin_ctz(left);
		/* The key first: the plan is then no older, and a stale key is refused later. */
		uint32_t key = class->routes[place].key;
		const struct traza_plan *plan = class->routes[place].plan;
		int channel = follows ? choose_by_begin(plan, place, begun.takers)
				      : choose_by_filter(plan, &event);

		if (channel == NO_CHANNEL)
			continue;

		struct traza_passage to = {
			.lane = (uint8_t)(place * TRAZA_CHANNELS_MAX + (unsigned int)channel),
			.level = (uint8_t)level,
			.serial = (uint16_t)(key >> 16),
		};

		to.privileged =
			TRAZA_UNLIKELY(plan->triggers) && sets_off(&event, plan, to, begun.time);
		if (TRAZA_UNLIKELY(plan->role))
			sum_event(&event, plan, place, key, begun.time);
		else
			write_event(&event, to, (uint16_t)key, plan->clock);
		if (TRAZA_UNLIKELY(to.privileged))
			traza_trigger_fire(to, event.times[plan->clock]);
		result.takers = add_taker(result.takers, event.generation, to.lane);
		result.time = event.times[plan->clock];
	}
	if (TRAZA_LIKELY(level < TRAZA_LEVELS))
		traza_thread_mark(level, 0);
	return result;
}

void traza_packed_drop(struct traza_class *class)
{
	for (uint32_t left = class->routed; left; left &= left - 1) {
		unsigned int place = (unsigned int)__builtin_ctz(left);
		uint32_t key = class->routes[place].key;
		unsigned int channel = class->routes[place].plan->channels[0];

		traza_writer_count_drop((struct traza_passage){
			.lane = (uint8_t)(place * TRAZA_CHANNELS_MAX + channel),
			.serial = (uint16_t)(key >> 16),
		});
	}
}
