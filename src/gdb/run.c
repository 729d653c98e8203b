#include "gdb/run.h"

#include <poll.h>

#include "base/units.h"
#include "gdb/plan.h"
#include "pool/clock.h"

#define WATCH_NS (TRAZA_NS_PER_SEC / 10)
#define CATCH_UP_MS 20
#define CATCH_UP_TRIES 75

static uint64_t wall_us(void)
{
	return traza_clock_ns(CLOCK_REALTIME) / 1000;
}

static void beat(void *link)
{
	traza_link_keep_alive(link);
}

struct traza_pulse traza_run_pulse(struct traza_run *run)
{
	return (struct traza_pulse){ beat, run->link };
}

void traza_run_settings_cleanup(struct traza_run_settings *settings)
{
	traza_text_cleanup(&settings->filter);
	traza_text_cleanup(&settings->output);
	traza_text_cleanup(&settings->user);
	traza_text_cleanup(&settings->notes);
}

static bool has_pass_count(const struct traza_run *run)
{
	for (size_t i = 0; i < run->tracepoints.count; i++) {
		if (run->tracepoints.items[i].enabled && run->tracepoints.items[i].pass_count > 0)
			return true;
	}
	return false;
}

static struct traza_error *check_start(const struct traza_run *run,
				       const struct traza_run_settings *settings)
{
	if (run->state != TRAZA_RUN_NOT_STARTED)
		return traza_error_new(TRAZA_ERR_USAGE, "these tracepoints have had their run");
	if (!traza_inferior_is_alive(run->inferior))
		return traza_error_new(TRAZA_ERR_FAILED, "the program has exited");
	if (settings->circular && has_pass_count(run))
		return traza_error_hint(
			traza_error_new(
				TRAZA_ERR_USAGE,
				"a circular buffer is read only at the end, too late for a pass count"),
			"Use `passcount 0 all`, or `set circular-trace-buffer off`.");
	return NULL;
}

struct traza_error *traza_run_start(struct traza_run *run,
				    const struct traza_run_settings *settings)
{
	TRAZA_AUTO(run_plan) struct traza_run_plan plan = { 0 };
	uint64_t usual = settings->circular ? TRAZA_RUN_RING_DEFAULT : TRAZA_RUN_DISK_DEFAULT;

	TRAZA_TRY(check_start(run, settings));
	TRAZA_TRY(traza_inferior_refresh(run->inferior));
	TRAZA_TRY(traza_run_plan_make(&plan, &run->tracepoints, run->inferior,
				      traza_text_string(&settings->filter), run->link));
	run->size = MAX(settings->size ?: usual, TRAZA_RUN_SIZE_MIN);
	run->circular = settings->circular;
	run->kept = settings->output.length > 0;
	run->start_us = wall_us();

	struct traza_capture_spec spec = {
		.pid = traza_inferior_pid(run->inferior),
		.selection = plan.words,
		.output = run->kept ? settings->output.data : NULL,
		.size = run->size,
		.ring = run->circular,
	};

	TRAZA_TRY(traza_capture_start(&spec, traza_run_pulse(run), &run->capture));
	run->state = TRAZA_RUN_RECORDING;
	return NULL;
}

/* Takes @err. The first failure is the one that is told. */
static void fail(struct traza_run *run, struct traza_error *err)
{
	if (err && run->state != TRAZA_RUN_FAILED) {
		run->state = TRAZA_RUN_FAILED;
		traza_text_clear(&run->reason);
		traza_text_add(&run->reason, traza_error_message(err));
	}
	traza_error_free(err);
}

static struct traza_error *count_frames(struct traza_run *run, bool live)
{
	if (!run->frames)
		TRAZA_TRY(traza_frames_open(traza_capture_trace(run->capture), &run->tracepoints,
					    live, &run->frames));
	return traza_frames_count(run->frames, traza_run_pulse(run), &run->tally);
}

/* The recorder counts an event at once, and has it on disk within about a second. */
static struct traza_error *catch_up(struct traza_run *run)
{
	TRAZA_TRY(count_frames(run, true));
	for (int tries = 0; tries < CATCH_UP_TRIES && !run->tally.passed &&
			    run->tally.events < run->progress.events;
	     tries++) {
		poll(NULL, 0, CATCH_UP_MS);
		traza_link_keep_alive(run->link);
		TRAZA_TRY(count_frames(run, true));
	}
	return NULL;
}

/* While it was written, a thread's events could come late, so the frames are numbered afresh. */
static void finish(struct traza_run *run)
{
	run->stop_us = wall_us();

	struct traza_error *err =
		traza_capture_stop(run->capture, traza_run_pulse(run), &run->progress);

	if (run->progress.full) { /* So that is why its recorder had ended. */
		run->state = TRAZA_RUN_FULL;
		traza_text_clear(&run->reason);
	}
	fail(run, err);
	traza_frames_free(TRAZA_MOVE(run->frames));
	run->tally = (struct traza_frames_tally){ 0 };
	fail(run, count_frames(run, false));
	if (run->tally.damage)
		fail(run, traza_error_new(TRAZA_ERR_CORRUPT, "%s", run->tally.damage));
	if (run->kept)
		traza_link_say(run->link, "The trace is in %s.", traza_capture_trace(run->capture));
}

void traza_run_watch(struct traza_run *run, bool now)
{
	uint64_t time = traza_clock_ns(CLOCK_MONOTONIC);

	if (run->state != TRAZA_RUN_RECORDING || (!now && time - run->watched_ns < WATCH_NS))
		return;
	run->watched_ns = time;

	struct traza_error *err = traza_capture_poll(run->capture, &run->progress);

	if (!traza_inferior_is_alive(run->inferior))
		fail(run, traza_error_new(TRAZA_ERR_FAILED, "the program has exited"));
	fail(run, err);
	if (run->state == TRAZA_RUN_RECORDING && !run->circular) {
		/* Reading every event is worth its cost only if someone needs the count. */
		if (now)
			fail(run, catch_up(run));
		else if (has_pass_count(run))
			fail(run, count_frames(run, true));
		if (run->state == TRAZA_RUN_RECORDING && run->tally.passed)
			run->state = TRAZA_RUN_STOPPED;
	}
	if (run->state != TRAZA_RUN_RECORDING)
		finish(run);
}

void traza_run_stop(struct traza_run *run)
{
	if (run->state != TRAZA_RUN_RECORDING)
		return;
	run->state = TRAZA_RUN_STOPPED;
	finish(run);
}

void traza_run_describe_losses(const struct traza_run *run, struct traza_text *out)
{
	const struct traza_capture_progress *progress = &run->progress;

	if (progress->lost > 0)
		traza_text_printf(out, "%s%s events were lost", out->length ? "; " : "",
				  traza_count_format(progress->lost).text);
	if (progress->overwritten > 0)
		traza_text_printf(out, "%s%s events were overwritten", out->length ? "; " : "",
				  traza_count_format(progress->overwritten).text);
}

void traza_run_cleanup(struct traza_run *run)
{
	traza_frames_free(run->frames);
	traza_capture_free(run->capture);
	traza_gdb_tracepoints_cleanup(&run->tracepoints);
	traza_text_cleanup(&run->reason);
	*run = (struct traza_run){ run->inferior, run->link };
}
