#include "cli/follow.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "base/units.h"
#include "cli/console.h"
#include "cli/signals.h"
#include "ctf/trace.h"

#define POLL_MS 100
#define OPEN_TRIES 30
#define TRIES_FOR_NEWER 10
/* A recorder saves events within a second, so nothing older than this is still to come. */
#define DELAY_NS INT64_C(1250000000)
/* See record/pieces.c. */
#define PIECE_PREFIX "piece-"
#define REMOVED_FILE "/removed-pieces"

static atomic_bool interrupted;

static void note_interrupt(TRAZA_UNUSED int number)
{
	atomic_store(&interrupted, true);
}

const atomic_bool *traza_follower_interrupted(void)
{
	return &interrupted;
}

void traza_follower_pass_on_interrupt(void)
{
	if (atomic_load(&interrupted))
		raise(SIGINT);
}

/* Where the number of a piece starts in @path; NULL if it is in none. */
static const char *find_piece_number(const char *path)
{
	const char *number = NULL;

	for (const char *at = path; (at = strstr(at, PIECE_PREFIX)); number = at)
		at += strlen(PIECE_PREFIX);
	return number;
}

/* How many of the pieces from @first up to that of @oldest were seen complete. */
static unsigned long count_seen(const struct traza_reader *reader, const struct traza_trace *oldest,
				unsigned long first)
{
	const char *number = find_piece_number(oldest->path);
	size_t prefix = (size_t)(number - oldest->path);
	char *suffix, *rest;
	unsigned long end = strtoul(number, &suffix, 10);
	const struct traza_trace *trace;
	unsigned long count = 0;

	for (size_t i = 0; (trace = traza_reader_trace(reader, i)); i++) {
		if (trace->replaced || strncmp(trace->path, oldest->path, prefix) != 0)
			continue;

		const char *state = traza_model_env_text(trace->model, "recording") ?: "";
		unsigned long piece = strtoul(trace->path + prefix, &rest, 10);

		count += piece >= first && piece < end && strcmp(rest, suffix) == 0 &&
			 strcmp(state, "complete") == 0;
	}
	return count;
}

/*
 * The oldest piece of a rotation counts the events of all removed ones as lost. A follower has
 * mostly printed them, and hears the count anew from each piece.
 */
static void note_loss(void *context, const struct traza_loss *loss)
{
	struct traza_follower *follower = context;
	const struct traza_trace *trace = loss->packet->trace;
	const char *number = find_piece_number(trace->path);

	if (!number || !traza_trace_is_own(trace) ||
	    strcmp(strrchr(loss->packet->path, '/') ?: "", REMOVED_FILE) != 0) {
		traza_reading_note_loss(follower->reading, loss);
		return;
	}

	unsigned long piece = strtoul(number, NULL, 10);
	bool goes_on = follower->oldest_piece && piece > follower->oldest_piece &&
		       loss->events >= follower->removed_events;
	unsigned long first = goes_on ? follower->oldest_piece : 1;
	uint64_t events = loss->events - (goes_on ? follower->removed_events : 0);
	unsigned long seen = count_seen(follower->reading->spec.reader, trace, first);

	follower->oldest_piece = piece;
	follower->removed_events = loss->events;
	if (first + seen < piece && loss->end >= follower->reading->spec.pass.begin)
		traza_console_warn(
			"up to %s events are missing before %s: their pieces were removed before they could be read",
			traza_count_format(events).text, trace->path);
}

/* Only Traza's own recorder lets it be known when it is done. */
static bool may_grow(const struct traza_reader *reader)
{
	const struct traza_trace *trace;

	for (size_t i = 0; (trace = traza_reader_trace(reader, i)); i++) {
		if (!trace->replaced &&
		    (trace->recording || !(trace->archived || traza_trace_is_own(trace))))
			return true;
	}
	return false;
}

struct traza_error *traza_follower_open(struct traza_follower *follower,
					const struct traza_read_args *args,
					const struct traza_invocation *invocation)
{
	struct traza_reading *reading = follower->reading;

	for (int tries = 1;; tries++) {
		struct traza_error *err = traza_reading_open(reading, args, invocation);

		if (err && (tries == OPEN_TRIES || traza_error_kind(err) == TRAZA_ERR_USAGE))
			return err;
		/* The newest trace here may be the last run's, and the next about to appear. */
		if (!err && (!reading->newest || may_grow(reading->spec.reader) ||
			     tries >= TRIES_FOR_NEWER))
			break;
		traza_error_free(err);
		traza_reading_cleanup(reading);
		*reading = (struct traza_reading){ 0 };
		poll(NULL, 0, POLL_MS);
	}
	reading->spec.pass.follow = true;
	reading->spec.pass.on_loss = note_loss;
	reading->spec.pass.context = follower;
	return NULL;
}

static int64_t wall_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * TRAZA_NS_PER_SEC + now.tv_nsec;
}

static struct traza_error *wait_for_more(int fd)
{
	struct pollfd output = { .fd = fd };

	if (poll(&output, 1, POLL_MS) == 1)
		return traza_error_errno(EPIPE, "cannot write");
	return NULL;
}

/*
 * A look that finds no recorder proves nothing by itself: the files were measured, and the folders
 * listed, before it let go, perhaps to go on in a new piece. It takes another with no news.
 */
static struct traza_error *look_again(struct traza_reader *reader, struct traza_merger *merger,
				      bool *ended)
{
	bool was_idle = !may_grow(reader);
	size_t traces = 0;

	while (traza_reader_trace(reader, traces))
		traces++;
	TRAZA_TRY(traza_reader_refresh(reader));
	*ended = was_idle && !may_grow(reader) && !traza_reader_trace(reader, traces);
	return traza_merger_resume(merger);
}

struct traza_error *traza_follower_run(struct traza_follower *follower, struct traza_query *query,
				       struct traza_spool *spool, int fd)
{
	const struct traza_query_spec *spec = &follower->reading->spec;
	struct traza_merger *merger = traza_query_merger(query);
	const struct sigaction action = { .sa_handler = note_interrupt,
					  .sa_flags = SA_RESTART | SA_RESETHAND };

	if (!traza_signals_was_ignored(SIGINT))
		sigaction(SIGINT, &action, NULL);
	for (bool ended = false; !ended && !atomic_load(&interrupted);) {
		int64_t looked = wall_time();

		TRAZA_TRY(look_again(spec->reader, merger, &ended));
		/* A time well ahead of now is not on this clock, and must not wait for it. */
		traza_merger_hold(merger, looked - DELAY_NS, looked + TRAZA_NS_PER_SEC);
		TRAZA_TRY(traza_spool_drain(spool, query));
		traza_reading_tell_damage(follower->reading);
		ended |= traza_query_count(query) == spec->limit ||
			 spec->pass.end < looked - DELAY_NS;
		if (!ended && may_grow(spec->reader))
			TRAZA_TRY(wait_for_more(fd));
	}
	traza_merger_hold(merger, TRAZA_TIME_MAX, TRAZA_TIME_MIN);
	return traza_spool_drain(spool, query);
}
