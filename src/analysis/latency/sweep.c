#include "analysis/latency/sweep.h"

#include <string.h>

#include "base/workers.h"
#include "ctf/scan.h"
#include "ctf/trace.h"

#define CACHE_LINE 128
#define MAX_LEFTOVER_BYTES ((size_t)32 << 20)

/* A half that its packet could not pair; or, as TRAZA_HALF_EITHER, a gap in its thread. */
struct leftover {
	uint64_t number; /* in the order of its worker */
	enum traza_half half;
	_Alignas(8) char sifted[];
};

struct worker {
	_Alignas(CACHE_LINE) struct traza_answer answer;
	struct traza_sieve sieve;
	size_t size; /* of a sifted half */
	char *stack; /* TRAZA_MAX_NESTING begins, and then room for an end */
	size_t depth;
	uint64_t serial; /* of the present packet */

	char *leftovers;
	size_t count;
	size_t capacity;
	size_t limit;
	bool overflowed;
};

struct crowd {
	struct worker workers[TRAZA_MAX_WORKERS];
	size_t count;
};

static void traza_crowd_cleanup(struct crowd *crowd)
{
	for (struct worker *worker = crowd->workers; worker < crowd->workers + crowd->count;
	     worker++) {
		traza_answer_cleanup(&worker->answer);
		traza_sieve_cleanup(&worker->sieve);
		free(worker->stack);
		free(worker->leftovers);
	}
}

bool traza_sweep_suits(const struct traza_sieve *sieve, const struct traza_reader *reader)
{
	if (sieve->origin || sieve->timed_clauses)
		return false;
	if (sieve->question->shape == TRAZA_SHAPE_COUNT)
		return true;
	for (size_t i = 0; i < 2 * sieve->kind_count; i++) {
		struct traza_part *part = sieve->castings[i / 2].parts[i % 2];
		const struct traza_kind *kind = traza_reader_kind(reader, i / 2);

		if (part && (part->matching != TRAZA_MATCH_THREAD || kind->trace->kernel ||
			     !traza_trace_is_own(kind->trace) || traza_kind_has_origin(kind)))
			return false;
	}
	return traza_question_nests(sieve->question);
}

TRAZA_INLINE struct traza_sifted *level(const struct worker *worker, size_t depth)
{
	return (void *)(worker->stack + depth * worker->size);
}

static size_t leftover_size(const struct worker *worker)
{
	return sizeof(struct leftover) + worker->size;
}

static void leave_over(struct worker *worker, enum traza_half half,
		       const struct traza_sifted *sifted)
{
	if (worker->count >= worker->limit ||
	    !traza_array_reserve(&worker->leftovers, &worker->capacity, worker->count + 1,
				 leftover_size(worker))) {
		worker->overflowed = true;
		return;
	}

	struct leftover *leftover =
		(void *)(worker->leftovers + worker->count * leftover_size(worker));

	leftover->number = worker->count++;
	leftover->half = half;
	memcpy(leftover->sifted, sifted, worker->size);
}

static void spill(struct worker *worker)
{
	for (size_t i = 0; i < worker->depth; i++)
		leave_over(worker, TRAZA_HALF_BEGIN, level(worker, i));
	worker->depth = 0;
}

static void enter_packet(struct worker *worker, const struct traza_event *first)
{
	const struct traza_packet *packet = first->packet;
	struct traza_sifted *gap = level(worker, TRAZA_MAX_NESTING);

	spill(worker);
	worker->serial = packet->serial;
	if (!packet->after_gap || packet->trace->kernel)
		return;
	*gap = (struct traza_sifted){ first->time, traza_packet_spot(packet),
				      .pid = (int32_t)packet->origin.pid,
				      .tid = (int32_t)packet->origin.tid };
	leave_over(worker, TRAZA_HALF_EITHER, gap);
}

TRAZA_INLINE struct traza_error *take_end(struct worker *worker, struct traza_part *part,
					  const struct traza_event *event)
{
	struct traza_sifted *end = level(worker, TRAZA_MAX_NESTING);

	TRAZA_TRY(traza_sieve_sift(&worker->sieve, part, event, end));
	if (TRAZA_LIKELY(worker->depth)) {
		const struct traza_sifted *begin = level(worker, worker->depth - 1);

		if (TRAZA_LIKELY(begin->key.family == part->family && begin->time <= event->time)) {
			worker->depth--;
			return traza_pair_add(&worker->answer, begin, end, NULL);
		}
	}
	spill(worker);
	leave_over(worker, TRAZA_HALF_END, end);
	return NULL;
}

static struct traza_error *time_batch(void *context, const struct traza_event *events, size_t count)
{
	struct worker *worker = context;
	const struct traza_casting *castings = worker->sieve.castings;

	traza_answer_cover(&worker->answer, events->time, events[count - 1].time);
	if (events->packet->serial != worker->serial)
		enter_packet(worker, events);
	for (const struct traza_event *event = events; event < events + count; event++) {
		struct traza_part *const *parts = castings[event->kind->index].parts;

		if (parts[TRAZA_HALF_END])
			TRAZA_TRY(take_end(worker, parts[TRAZA_HALF_END], event));
		if (!parts[TRAZA_HALF_BEGIN])
			continue;
		if (TRAZA_UNLIKELY(worker->depth == TRAZA_MAX_NESTING))
			spill(worker);
		TRAZA_TRY(traza_sieve_sift(&worker->sieve, parts[TRAZA_HALF_BEGIN], event,
					   level(worker, worker->depth++)));
	}
	return NULL;
}

static struct traza_error *count_batch(void *context, const struct traza_event *events,
				       size_t count)
{
	struct worker *worker = context;

	traza_answer_cover(&worker->answer, events->time, events[count - 1].time);
	return traza_sieve_count(&worker->sieve, events, count);
}

static struct traza_error *hire(struct crowd *crowd, const struct traza_question *question,
				const struct traza_reader *reader)
{
	size_t count = traza_scan_workers(reader);

	while (crowd->count < count) {
		struct worker *worker = &crowd->workers[crowd->count++];

		worker->answer.question = question;
		worker->size = TRAZA_ALIGN_UP(traza_sifted_size(question), 8);
		worker->limit = MAX_LEFTOVER_BYTES / leftover_size(worker) / count;
		worker->stack = calloc(TRAZA_MAX_NESTING + 2, worker->size);
		if (!worker->stack)
			return traza_error_nomem();
		TRAZA_TRY(traza_sieve_init(&worker->sieve, &worker->answer, reader, NULL));
	}
	return NULL;
}

static struct traza_sifted *sifted_of(const struct leftover *leftover)
{
	return (struct traza_sifted *)leftover->sifted;
}

/* The order in which a merger would have given them. */
static int compare_leftovers(const void *left, const void *right)
{
	const struct leftover *a = *(const struct leftover *const *)left;
	const struct leftover *b = *(const struct leftover *const *)right;
	int order = TRAZA_COMPARE(sifted_of(a)->time, sifted_of(b)->time);

	order = order ?: TRAZA_COMPARE(sifted_of(a)->packet, sifted_of(b)->packet);
	return order ?: TRAZA_COMPARE(a->number, b->number);
}

static struct traza_error *join_leftovers(const struct crowd *crowd, struct traza_joiner *joiner)
{
	size_t count = 0;

	for (size_t i = 0; i < crowd->count; i++)
		count += crowd->workers[i].count;

	TRAZA_AUTO(heap) const struct leftover **all = calloc(count + 1, sizeof(void *));

	if (!all)
		return traza_error_nomem();
	count = 0;
	for (const struct worker *worker = crowd->workers; worker < crowd->workers + crowd->count;
	     worker++) {
		for (size_t i = 0; i < worker->count; i++)
			all[count++] = (void *)(worker->leftovers + i * leftover_size(worker));
	}
	qsort(all, count, sizeof(void *), compare_leftovers);
	for (size_t i = 0; i < count; i++) {
		struct traza_sifted *sifted = sifted_of(all[i]);

		if (all[i]->half == TRAZA_HALF_EITHER)
			traza_joiner_take_gap(joiner, sifted->pid, sifted->tid);
		else
			TRAZA_TRY(traza_joiner_take_sifted(joiner, all[i]->half, sifted));
	}
	return NULL;
}

struct traza_error *traza_sweep(struct traza_joiner *joiner, struct traza_reader *reader,
				const struct traza_pass *pass, bool *done)
{
	const struct traza_question *question = joiner->answer->question;
	bool counts = question->shape == TRAZA_SHAPE_COUNT;
	TRAZA_AUTO(crowd) struct crowd crowd = { 0 };

	TRAZA_TRY(hire(&crowd, question, reader));
	TRAZA_TRY(traza_scan(reader, pass, counts ? count_batch : time_batch, crowd.workers,
			     crowd.count, sizeof(*crowd.workers)));
	/* Only time order tells which pairs span damage, and which groups were first. */
	*done = counts || !traza_reader_damage(reader, 0);
	for (size_t i = 0; i < crowd.count; i++) {
		spill(&crowd.workers[i]);
		*done &= !crowd.workers[i].overflowed &&
			 (!crowd.workers[i].answer.other || (counts && crowd.count == 1));
	}
	if (!*done)
		return NULL;
	/* First, since a begin may know its group in its worker's answer. */
	TRAZA_TRY(join_leftovers(&crowd, joiner));
	for (size_t i = 0; i < crowd.count; i++) {
		if (!traza_answer_merge(joiner->answer, &crowd.workers[i].answer))
			return traza_error_nomem();
	}
	return NULL;
}
