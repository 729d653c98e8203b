#include "analysis/latency/joiner.h"

#include <string.h>

#include "ctf/trace.h"

struct traza_error *traza_joiner_init(struct traza_joiner *joiner, struct traza_answer *answer)
{
	*joiner = (struct traza_joiner){
		.answer = answer,
		.end = calloc(1, traza_sifted_size(answer->question)),
		.gaps = calloc((size_t)2 * TRAZA_GAP_SLOTS, sizeof(*joiner->gaps)),
		.dark_until = TRAZA_TIME_MIN,
	};
	if (!joiner->end || !joiner->gaps)
		return traza_error_nomem();
	return traza_openings_init(&joiner->openings, answer->question);
}

void traza_joiner_cleanup(struct traza_joiner *joiner)
{
	traza_openings_cleanup(&joiner->openings);
	free(joiner->end);
	free(joiner->gaps);
	free(joiner->serials);
	*joiner = (struct traza_joiner){ 0 };
}

struct traza_group *traza_pair_group(struct traza_answer *answer, const struct traza_sifted *begin,
				     const struct traza_sifted *end)
{
	struct traza_datum key[TRAZA_MAX_BY];

	for (size_t i = 0; i < answer->question->by_count; i++) {
		const struct traza_sifted *half = begin->given >> i & 1 ? begin : end;

		key[i] = half->given >> i & 1 ? half->by[i].datum : (struct traza_datum){ 0 };
		if (key[i].kind == TRAZA_DATUM_TEXT)
			key[i].text = half->by[i].text;
	}
	return traza_answer_group(answer, key);
}

struct traza_error *traza_pair_add_case(struct traza_answer *answer,
					const struct traza_sifted *begin,
					const struct traza_sifted *end,
					struct traza_case *description)
{
	uint64_t duration = (uint64_t)end->time - (uint64_t)begin->time;
	struct traza_case *worst = traza_answer_add_case(answer, duration);

	if (!worst)
		return traza_error_nomem();
	worst->spots[TRAZA_HALF_BEGIN] = traza_event_spot(begin->packet, begin->position);
	if (description) {
		*worst = *description;
		*description = (struct traza_case){ 0 };
	}
	worst->spots[TRAZA_HALF_END] = traza_event_spot(end->packet, end->position);
	worst->duration = duration;
	worst->time = begin->time;
	worst->pid = begin->pid;
	worst->tid = begin->tid;
	return NULL;
}

static uint64_t *gap_of(const struct traza_joiner *joiner, bool process, int64_t number)
{
	return &joiner->gaps[(uint64_t)number % TRAZA_GAP_SLOTS * 2 + process];
}

void traza_joiner_take_gap(struct traza_joiner *joiner, int64_t pid, int64_t tid)
{
	joiner->any_gap = joiner->openings.clock;
	if (tid < 0)
		joiner->global_gap = joiner->any_gap;
	else
		*gap_of(joiner, true, pid) = *gap_of(joiner, false, tid) = joiner->any_gap;
}

/* Traza's programs mark the very place of a loss in each thread. Others give a stretch of time. */
void traza_joiner_take_loss(struct traza_joiner *joiner, const struct traza_loss *loss)
{
	const struct traza_trace *trace = loss->packet->trace;

	if (loss->maybe_earlier || (traza_trace_is_own(trace) && !trace->kernel))
		return;
	if (loss->end == TRAZA_TIME_MAX)
		traza_joiner_take_gap(joiner, -1, -1);
	else
		joiner->dark_until = MAX(joiner->dark_until, loss->end);
}

TRAZA_NOINLINE static struct traza_error *note_gap(struct traza_joiner *joiner,
						   const struct traza_packet *packet)
{
	uint64_t serial = packet->serial ^ packet->begin_cycles << 20; /* readers repeat serials */

	if (!traza_array_reserve(&joiner->serials, &joiner->serial_capacity, packet->stream + 1,
				 sizeof(*joiner->serials)))
		return traza_error_nomem();
	if (joiner->serials[packet->stream] == serial)
		return NULL;
	joiner->serials[packet->stream] = serial;
	traza_joiner_take_gap(joiner, packet->origin.pid,
			      packet->after_damage || packet->trace->kernel ? -1
									    : packet->origin.tid);
	return NULL;
}

TRAZA_INLINE bool spans_gap(const struct traza_joiner *joiner, const struct traza_opening *opening)
{
	const struct traza_sifted *begin = traza_opening_begin(opening);
	bool process = begin->matching == TRAZA_MATCH_PROCESS;

	if (TRAZA_LIKELY(opening->age > joiner->any_gap))
		return false;
	return begin->matching == TRAZA_MATCH_KEYS || opening->age <= joiner->global_gap ||
	       opening->age <= *gap_of(joiner, process, process ? begin->pid : begin->tid);
}

static void give_up(struct traza_joiner *joiner, uint32_t *link)
{
	const struct traza_opening *opening = traza_openings_at(&joiner->openings, link);

	joiner->answer->unmatched_begins += !traza_opening_begin(opening)->failed;
	traza_openings_remove(&joiner->openings, link);
}

/* Where the next begin goes. NULL when memory runs out. */
TRAZA_INLINE struct traza_sifted *reserve(struct traza_joiner *joiner)
{
	if (TRAZA_UNLIKELY(joiner->openings.count >= joiner->answer->question->max_open))
		joiner->answer->untracked += traza_openings_evict(&joiner->openings);
	return traza_openings_reserve(&joiner->openings);
}

/* For the begin at the place that reserve() gave. */
TRAZA_INLINE void open_begin(struct traza_joiner *joiner, const struct traza_sifted *begin)
{
	struct traza_openings *openings = &joiner->openings;

	if (TRAZA_UNLIKELY(begin->matching == TRAZA_MATCH_NEVER)) {
		joiner->answer->unmatched_begins += !begin->failed;
		return;
	}
	traza_openings_add(openings);
	if (begin->matching == TRAZA_MATCH_THREAD && traza_question_nests(joiner->answer->question))
		return;

	struct traza_opening *node =
		traza_openings_at(openings, traza_openings_bucket(openings, &begin->key));

	for (uint32_t *link = &node->next; (node = traza_openings_at(openings, link));
	     link = &node->next) {
		if (traza_pair_keys_equal(&traza_opening_begin(node)->key, &begin->key))
			return give_up(joiner, link);
	}
}

/* The link to the begin of @end; or NULL, when it has counted it as unmatched. */
TRAZA_INLINE uint32_t *find_begin(struct traza_joiner *joiner, const struct traza_sifted *end)
{
	uint32_t *link = traza_openings_find(&joiner->openings, &end->key);
	const struct traza_opening *opening = traza_openings_at(&joiner->openings, link);

	if (opening && end->matching != TRAZA_MATCH_NEVER) {
		const struct traza_sifted *begin = traza_opening_begin(opening);
		/* A packet has no hole, so its own pairs are sound while others lose events. */
		bool dark = begin->time < joiner->dark_until && begin->packet != end->packet;

		if (TRAZA_LIKELY(!dark && end->time >= begin->time && !spans_gap(joiner, opening)))
			return link;
		give_up(joiner, link);
	}
	joiner->answer->unmatched_ends++;
	return NULL;
}

TRAZA_INLINE struct traza_error *close_pair(struct traza_joiner *joiner, uint32_t *link,
					    const struct traza_sifted *end)
{
	struct traza_opening *opening = traza_openings_at(&joiner->openings, link);

	TRAZA_TRY(traza_pair_add(joiner->answer, traza_opening_begin(opening), end,
				 opening->description));
	traza_openings_remove(&joiner->openings, link);
	return NULL;
}

TRAZA_INLINE struct traza_error *take_end(struct traza_joiner *joiner, struct traza_sieve *sieve,
					  struct traza_part *part, const struct traza_event *event)
{
	struct traza_sifted *end = joiner->end;

	TRAZA_TRY(traza_sieve_sift(sieve, part, event, end));

	uint32_t *link = find_begin(joiner, end);

	if (!link)
		return NULL;
	if (TRAZA_UNLIKELY(part->clauses != end->tested)) {
		const struct traza_opening *opening = traza_openings_at(&joiner->openings, link);
		uint64_t duration =
			(uint64_t)end->time - (uint64_t)traza_opening_begin(opening)->time;

		TRAZA_TRY(traza_sieve_time(sieve, part, event, (int64_t)MIN(duration, INT64_MAX),
					   end));
	}
	return close_pair(joiner, link, end);
}

/*
 * Most ends follow their begin at once. Such a pair need not go through the table, if nothing there
 * has its key. Sets *@paired if @event is that end.
 */
TRAZA_INLINE struct traza_error *try_pair(struct traza_joiner *joiner, struct traza_sieve *sieve,
					  const struct traza_sifted *begin,
					  const struct traza_event *event, bool *paired)
{
	const struct traza_casting *casting = &sieve->castings[event->kind->index];
	struct traza_part *part = casting->parts[TRAZA_HALF_END];
	struct traza_sifted *end = joiner->end;

	if (!part || casting->parts[TRAZA_HALF_BEGIN] || casting->resumes || sieve->timed_clauses ||
	    event->time < begin->time || *traza_openings_find(&joiner->openings, &begin->key))
		return NULL;
	TRAZA_TRY(traza_sieve_sift(sieve, part, event, end));
	*paired = traza_pair_keys_equal(&begin->key, &end->key) &&
		  begin->matching != TRAZA_MATCH_NEVER && end->matching != TRAZA_MATCH_NEVER;
	return *paired ? traza_pair_add(joiner->answer, begin, end, NULL) : NULL;
}

struct traza_error *traza_joiner_take(struct traza_joiner *joiner, struct traza_sieve *sieve,
				      const struct traza_event *events, size_t count)
{
	if (sieve->question->shape == TRAZA_SHAPE_COUNT)
		return traza_sieve_count(sieve, events, count);
	if (TRAZA_UNLIKELY(events->packet->after_gap | events->packet->after_damage))
		TRAZA_TRY(note_gap(joiner, events->packet));
	for (const struct traza_event *event = events; event < events + count; event++) {
		struct traza_part *const *parts = sieve->castings[event->kind->index].parts;

		if (TRAZA_UNLIKELY(sieve->castings[event->kind->index].resumes))
			traza_joiner_take_gap(joiner, -1, -1);
		if (parts[TRAZA_HALF_END])
			TRAZA_TRY(take_end(joiner, sieve, parts[TRAZA_HALF_END], event));
		if (!parts[TRAZA_HALF_BEGIN])
			continue;

		struct traza_sifted *begin = reserve(joiner);
		bool paired = false;

		if (!begin)
			return traza_error_nomem();
		TRAZA_TRY(traza_sieve_sift(sieve, parts[TRAZA_HALF_BEGIN], event, begin));
		if (event + 1 < events + count)
			TRAZA_TRY(try_pair(joiner, sieve, begin, event + 1, &paired));
		if (paired)
			event++;
		else
			open_begin(joiner, begin);
	}
	return NULL;
}

struct traza_error *traza_joiner_take_sifted(struct traza_joiner *joiner, enum traza_half half,
					     struct traza_sifted *sifted)
{
	if (half == TRAZA_HALF_END) {
		uint32_t *link = find_begin(joiner, sifted);

		return link ? close_pair(joiner, link, sifted) : NULL;
	}

	struct traza_sifted *begin = reserve(joiner);

	if (!begin)
		return traza_error_nomem();
	open_begin(joiner, memcpy(begin, sifted, traza_sifted_size(joiner->answer->question)));
	return NULL;
}

void traza_joiner_settle(struct traza_joiner *joiner)
{
	const struct traza_opening *opening;

	joiner->answer->open = 0;
	for (uint32_t place = 0; (opening = traza_openings_next(&joiner->openings, &place));)
		joiner->answer->open += !traza_opening_begin(opening)->failed;
}
