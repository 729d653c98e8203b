#include "live/driver.h"

#include <errno.h>
#include <string.h>

#include "pool/clock.h"
#include "record/watch.h"

#define NS_PER_MS 1000000
#define PATIENCE_NS (2 * TRAZA_NS_PER_SEC) /* for a command that goes on after Ctrl-C */
#define TICK_NS (TRAZA_NS_PER_SEC / 10)

struct traza_driver {
	const struct traza_driver_spec *spec;
	struct traza_watch watch;
	const struct traza_way *way;
	void *source; /* NULL once it is closed */
	bool adopted; /* the command is past the way's hook */
	uint64_t start;
	uint64_t end; /* these two count from the start */
	uint64_t next_tick;
	bool over;
	uint64_t elapsed; /* once it is over */
};

static struct traza_error *refuse(const struct traza_driver_spec *spec,
				  const struct traza_text *declined)
{
	const char *why = declined->length ? declined->data : "it is not for such events";

	if (!spec->way)
		return traza_error_new(TRAZA_ERR_FAILED, "cannot watch these events: %s", why);
	return traza_error_hint(
		traza_error_new(TRAZA_ERR_FAILED, "--way %s cannot do this: %s", spec->way, why),
		"Without --way, traza takes the cheapest way that can.");
}

static bool spans_both(const struct traza_question *question)
{
	unsigned int kinds = traza_question_kinds(question);

	return (kinds & TRAZA_SELECTOR_NAME) && kinds != TRAZA_SELECTOR_NAME;
}

static struct traza_error *open_way(struct traza_driver *driver, struct traza_text *declined)
{
	const struct traza_driver_spec *spec = driver->spec;

	for (const struct traza_way *const *way = traza_ways; *way; way++) {
		TRAZA_AUTO(text) struct traza_text why = { 0 };

		if (spec->way && strcmp(spec->way, (*way)->name) != 0)
			continue;
		driver->way = *way;
		TRAZA_TRY((*way)->open(spec->question, &spec->target, &driver->source, &why));
		if (driver->source && spans_both(spec->question) && !spec->way && !declined->length)
			traza_text_add(declined, "some are a program's, and some the kernel's");
		if (driver->source)
			return NULL;
		if (why.length)
			traza_text_printf(declined, "%s%s", declined->length ? "; " : "", why.data);
	}
	return refuse(spec, declined);
}

struct traza_error *traza_driver_new(const struct traza_driver_spec *spec,
				     struct traza_text *declined, struct traza_driver **out)
{
	TRAZA_AUTO(driver) struct traza_driver *driver = calloc(1, sizeof(*driver));
	pid_t process = spec->target.kind == TRAZA_LIVE_PROCESS ? spec->target.pid : 0;

	if (!driver)
		return traza_error_nomem();
	driver->spec = spec;
	driver->end = spec->duration_ns;
	driver->watch = TRAZA_WATCH(.signal_was_ignored = spec->signal_was_ignored,
				    .has_command = spec->target.kind == TRAZA_LIVE_COMMAND,
				    .wait_all = spec->wait_all, .process = process);
	if (process && kill(process, 0) != 0 && errno == ESRCH)
		return traza_error_new(TRAZA_ERR_FAILED, "there is no process %d", process);
	TRAZA_TRY(traza_watch_open(&driver->watch));
	TRAZA_TRY(open_way(driver, declined));
	driver->start = traza_clock_ns(CLOCK_MONOTONIC);
	driver->next_tick = driver->way->tick ? TICK_NS : UINT64_MAX;
	*out = TRAZA_MOVE(driver);
	return NULL;
}

static struct traza_error *adopt(void *context, pid_t child)
{
	struct traza_driver *driver = context;

	if (driver->way->adopt)
		TRAZA_TRY(driver->way->adopt(driver->source, child));
	driver->adopted = true;
	driver->start = traza_clock_ns(CLOCK_MONOTONIC);
	return NULL;
}

static void prepare(void *context)
{
	const struct traza_driver *driver = context;

	driver->spec->prepare();
	if (driver->way->prepare)
		driver->way->prepare(driver->source);
}

struct traza_error *traza_driver_start(struct traza_driver *driver, bool *cannot_run)
{
	const struct traza_live_target *target = &driver->spec->target;
	const struct traza_child_hooks hooks = { driver, adopt, prepare };
	struct traza_error *err =
		driver->watch.has_command
			? traza_child_start_held(&driver->watch.child, target->program,
						 target->argv, &hooks)
			: NULL;

	*cannot_run = err && driver->adopted;
	return err;
}

const struct traza_way *traza_driver_way(const struct traza_driver *driver)
{
	return driver->way;
}

uint64_t traza_driver_elapsed(const struct traza_driver *driver)
{
	return driver->over ? driver->elapsed : traza_clock_ns(CLOCK_MONOTONIC) - driver->start;
}

struct traza_error *traza_driver_run(struct traza_driver *driver, uint64_t until_ns, bool *over)
{
	/* Signals are looked at even if the time is up at once, or a slow reader would block them.
	 */
	do {
		uint64_t now = traza_driver_elapsed(driver);
		uint64_t wake = MIN(MIN(driver->end, until_ns), driver->next_tick);
		struct pollfd fds[TRAZA_WATCH_FDS];
		int ms = traza_watch_prepare(&driver->watch, fds,
					     wake > now ? (wake - now - 1) / NS_PER_MS + 1 : 0);

		if (poll(fds, TRAZA_COUNT(fds), ms) > 0)
			traza_watch_serve(&driver->watch, fds);
		now = traza_driver_elapsed(driver);
		if (driver->watch.interrupted)
			driver->end = MIN(driver->end, now + PATIENCE_NS);
		*over = now >= driver->end || !traza_watch_goes_on(&driver->watch);
		if (*over) {
			driver->elapsed = now;
			driver->over = true;
			return driver->way->stop ? driver->way->stop(driver->source) : NULL;
		}
		if (now >= driver->next_tick) {
			driver->next_tick = now + TICK_NS;
			TRAZA_TRY(driver->way->tick(driver->source));
		}
	} while (traza_driver_elapsed(driver) < until_ns);
	return NULL;
}

struct traza_error *traza_driver_read(struct traza_driver *driver, struct traza_answer *answer)
{
	TRAZA_TRY(driver->way->read(driver->source, answer));
	if (driver->over && driver->watch.child.lingering && !driver->watch.wait_all)
		traza_answer_note(answer, "the command left processes running, which are no longer "
					  "counted; --wait-all waits for them");
	return NULL;
}

bool traza_driver_command_runs(const struct traza_driver *driver)
{
	return traza_watch_command_runs(&driver->watch);
}

static void close_way(struct traza_driver *driver)
{
	if (driver->source)
		driver->way->close(TRAZA_MOVE(driver->source));
}

int traza_driver_wait(struct traza_driver *driver)
{
	close_way(driver);
	return traza_watch_wait(&driver->watch);
}

void traza_driver_free(struct traza_driver *driver)
{
	if (!driver)
		return;
	close_way(driver);
	traza_watch_cleanup(&driver->watch);
	free(driver);
}
