#include "analysis/feed.h"

#include "analysis/latency/joiner.h"
#include "analysis/latency/lookup.h"
#include "ctf/merger.h"

/* The begins that outlive their piece and keep their fields: the oldest, which end up slowest. */
#define DESCRIBED_PER_PIECE 16

struct piece {
	struct traza_reader *reader; /* NULL where there is no piece */
	struct traza_merger *merger;
	struct traza_sieve sieve;
	const struct traza_event *events; /* what is left of the present run */
	size_t count;
};

struct traza_feed {
	struct traza_answer answer;
	struct traza_joiner joiner;
	struct piece old;
	struct piece fresh;
	uint64_t passed_age; /* of the youngest begin that has had its chance of a description */
};

struct traza_error *traza_feed_new(const struct traza_question *question, struct traza_feed **out)
{
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return traza_error_nomem();
	(*out)->answer.question = question;
	return traza_joiner_init(&(*out)->joiner, &(*out)->answer);
}

static void close_piece(struct piece *piece)
{
	traza_sieve_cleanup(&piece->sieve);
	traza_merger_free(piece->merger);
	traza_reader_free(piece->reader);
	*piece = (struct piece){ 0 };
}

static void note_loss(void *joiner, const struct traza_loss *loss)
{
	traza_joiner_take_loss(joiner, loss);
}

static struct traza_error *open_piece(struct traza_feed *feed, struct piece *piece,
				      const char *path)
{
	const struct traza_pass pass = { TRAZA_TIME_MIN, TRAZA_TIME_MAX, .on_loss = note_loss,
					 .context = &feed->joiner };

	TRAZA_TRY(traza_reader_open(&path, 1, &piece->reader));
	TRAZA_TRY(traza_sieve_init(&piece->sieve, &feed->answer, piece->reader, NULL));
	return traza_merger_new(piece->reader, &pass, &piece->merger);
}

static struct traza_error *refill(struct piece *piece)
{
	if (piece->count || !piece->merger)
		return NULL;
	return traza_merger_next_run(piece->merger, &piece->events, &piece->count);
}

/* Takes the events of @piece's run that are no later than @until. */
static struct traza_error *take(struct traza_feed *feed, struct piece *piece, int64_t until)
{
	const struct traza_event *events = piece->events;
	size_t count = piece->count;

	while (events[count - 1].time > until)
		count--;
	piece->events += count;
	piece->count -= count;
	return traza_joiner_take(&feed->joiner, &piece->sieve, events, count);
}

static struct traza_error *read_old(struct traza_feed *feed)
{
	struct piece *old = &feed->old, *fresh = &feed->fresh;

	TRAZA_TRY(refill(fresh));
	for (;;) {
		TRAZA_TRY(refill(old));
		if (!old->count)
			return NULL;
		if (!fresh->count || old->events->time <= fresh->events->time) {
			TRAZA_TRY(take(feed, old,
				       fresh->count ? fresh->events->time : TRAZA_TIME_MAX));
			continue;
		}
		TRAZA_TRY(take(feed, fresh, old->events->time - 1));
		TRAZA_TRY(refill(fresh));
	}
}

static struct traza_error *look_up(struct traza_feed *feed, struct traza_case *worst)
{
	TRAZA_TRY(traza_case_look_up(worst, feed->answer.question, feed->old.reader));
	if (feed->fresh.reader)
		TRAZA_TRY(traza_case_look_up(worst, feed->answer.question, feed->fresh.reader));
	worst->spots[TRAZA_HALF_BEGIN] = worst->spots[TRAZA_HALF_END] = 0;
	return NULL;
}

static struct traza_opening *oldest_after(const struct traza_openings *openings, uint64_t age)
{
	struct traza_opening *oldest = NULL, *next;

	for (uint32_t place = 0; (next = traza_openings_next(openings, &place));) {
		if (next->age > age && !traza_opening_begin(next)->failed &&
		    (!oldest || next->age < oldest->age))
			oldest = next;
	}
	return oldest;
}

static struct traza_error *describe_open(struct traza_feed *feed)
{
	const struct traza_openings *openings = &feed->joiner.openings;
	struct traza_opening *opening;

	for (size_t i = 0; feed->answer.question->worst && i < DESCRIBED_PER_PIECE &&
			   (opening = oldest_after(openings, feed->passed_age));
	     i++) {
		const struct traza_sifted *begin = traza_opening_begin(opening);

		feed->passed_age = opening->age;
		opening->description = malloc(sizeof(*opening->description));
		if (!opening->description)
			return traza_error_nomem();
		*opening->description = (struct traza_case){
			.time = begin->time,
			.tid = begin->tid,
			.cpu = -1,
			.spots = { traza_event_spot(begin->packet, begin->position) },
		};
		TRAZA_TRY(look_up(feed, opening->description));
	}
	feed->passed_age = openings->clock;
	return NULL;
}

/* Reads the old piece to its end, and puts the fresh one, if any, in its place. */
static struct traza_error *move_on(struct traza_feed *feed)
{
	if (feed->old.reader) {
		TRAZA_TRY(read_old(feed));
		for (size_t i = 0; i < feed->answer.worst_count; i++)
			TRAZA_TRY(look_up(feed, &feed->answer.worst[i]));
		TRAZA_TRY(describe_open(feed));

		const char *damage = traza_reader_damage(feed->old.reader, 0);

		if (damage)
			traza_answer_note(&feed->answer,
					  "some of the streamed events were damaged");
	}
	close_piece(&feed->old);
	feed->old = feed->fresh;
	feed->fresh = (struct piece){ 0 };
	return NULL;
}

struct traza_error *traza_feed_add(struct traza_feed *feed, const char *path)
{
	TRAZA_TRY(open_piece(feed, &feed->fresh, path));
	return move_on(feed);
}

struct traza_error *traza_feed_flush(struct traza_feed *feed)
{
	return move_on(feed);
}

struct traza_error *traza_feed_read(struct traza_feed *feed, struct traza_answer *answer)
{
	traza_joiner_settle(&feed->joiner);
	return traza_answer_merge(answer, &feed->answer) ? NULL : traza_error_nomem();
}

void traza_feed_free(struct traza_feed *feed)
{
	if (!feed)
		return;
	close_piece(&feed->old);
	close_piece(&feed->fresh);
	traza_joiner_cleanup(&feed->joiner);
	traza_answer_cleanup(&feed->answer);
	free(feed);
}
