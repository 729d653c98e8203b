#include "record/timebase.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"

#define CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define STP_ONLINE "/sys/devices/system/stp/online"

/* Samples are good to about a nanosecond, so this gives about one part in a million. */
#define BASELINE_NS 2000000
/* A counter of a few MHz needs longer, to have this many ticks to divide by. */
#define BASELINE_TICKS 20000
#define BASELINE_MAX_NS 50000000
#define READINGS 128

static bool file_holds(const char *path, const char *line)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	return traza_file_read(AT_FDCWD, path, 256, &text) == 0 &&
	       strcmp(traza_text_string(&text), line) == 0;
}

static bool kernel_trusts_counter(void)
{
	const char *wish = getenv("TRAZA_CLOCK");

	if (!TRAZA_HAS_COUNTER || (wish && strcmp(wish, "monotonic") == 0))
		return false;
	/* The Server Time Protocol may step the TOD clock, and only the kernel is told. */
	if (TRAZA_COUNTER == TRAZA_COUNTER_S390 && file_holds(STP_ONLINE, "1\n"))
		return false;
	return file_holds(CLOCK_SOURCE, TRAZA_COUNTER_SOURCE "\n");
}

/* Every recorder on a machine finds the same one, so a program can be in several recordings. */
static void choose_era(void)
{
#ifdef TRAZA_COUNTER_ERA_SHIFT
	uint64_t uptime = traza_clock_ns(CLOCK_BOOTTIME) / 1000 * TRAZA_COUNTER_PER_US;

	if (!traza_counter_era)
		traza_counter_era =
			1 + (uint32_t)((traza_counter_raw() - uptime) >> TRAZA_COUNTER_ERA_SHIFT);
#endif
}

/* Each reading of the counter stands between two of the clock. The tight ones are averaged. */
static void read_together(enum traza_clock_kind kind, clockid_t clock, uint64_t *ticks,
			  uint64_t *ns)
{
	struct {
		uint64_t before, ticks, after;
	} readings[READINGS];
	uint64_t tightest = UINT64_MAX;
	uint64_t tick_sum = 0;
	uint64_t ns_sum = 0;
	uint64_t count = 0;

	for (size_t i = 0; i < READINGS; i++) {
		readings[i].before = traza_clock_ns(clock);
		readings[i].ticks = traza_clock_read(kind);
		readings[i].after = traza_clock_ns(clock);
		tightest = MIN(tightest, readings[i].after - readings[i].before);
	}
	for (size_t i = 0; i < READINGS; i++) {
		uint64_t width = readings[i].after - readings[i].before;

		if (width - tightest > tightest / 2)
			continue;
		tick_sum += readings[i].ticks - readings[0].ticks;
		ns_sum += readings[i].before - readings[0].before + width / 2;
		count++;
	}
	count = MAX(count, 1);
	*ticks = readings[0].ticks + (uint64_t)((int64_t)tick_sum / (int64_t)count);
	*ns = readings[0].before + (uint64_t)((int64_t)ns_sum / (int64_t)count);
}

struct traza_clock_sample traza_timebase_sample(const struct traza_timebase *timebase)
{
	struct traza_clock_sample sample;
	uint64_t monotonic;
	uint64_t realtime;

	choose_era();
	read_together(TRAZA_CLOCK_MONOTONIC, CLOCK_REALTIME, &monotonic, &realtime);
	read_together(timebase->kind, CLOCK_MONOTONIC, &sample.ticks, &sample.monotonic_ns);
	if (timebase->kind == TRAZA_CLOCK_MONOTONIC)
		sample.ticks = sample.monotonic_ns;
	sample.realtime_ns = sample.monotonic_ns + (realtime - monotonic);
	return sample;
}

void traza_timebase_begin(struct traza_timebase *timebase)
{
	*timebase = (struct traza_timebase){
		.kind = kernel_trusts_counter() ? TRAZA_CLOCK_COUNTER : TRAZA_CLOCK_MONOTONIC,
		.frequency = TRAZA_NS_PER_SEC,
	};
	traza_timebase_sample(timebase); /* to warm the caches */
	timebase->start = traza_timebase_sample(timebase);
}

static bool has_baseline(const struct traza_timebase *timebase)
{
	uint64_t ns = traza_clock_ns(CLOCK_MONOTONIC) - timebase->start.monotonic_ns;
	uint64_t ticks = traza_timebase_now(timebase) - timebase->start.ticks;

	return ns >= (ticks < BASELINE_TICKS ? BASELINE_MAX_NS : BASELINE_NS);
}

void traza_timebase_settle(struct traza_timebase *timebase)
{
	if (timebase->kind == TRAZA_CLOCK_MONOTONIC)
		return;
	while (!has_baseline(timebase))
		usleep(200);
	traza_timebase_sample(timebase);

	struct traza_clock_sample now = traza_timebase_sample(timebase);

	timebase->frequency = (uint64_t)((double)(now.ticks - timebase->start.ticks) * 1e9 /
					 (double)(now.monotonic_ns - timebase->start.monotonic_ns));
}

static uint64_t rescale(uint64_t value, uint64_t from, uint64_t to)
{
	return value / from * to + (uint64_t)((double)(value % from) * (double)to / (double)from);
}

uint64_t traza_timebase_ticks(const struct traza_timebase *timebase, uint64_t ns)
{
	return rescale(ns, TRAZA_NS_PER_SEC, timebase->frequency);
}

uint64_t traza_timebase_ns(const struct traza_timebase *timebase, uint64_t ticks)
{
	return rescale(ticks, timebase->frequency, TRAZA_NS_PER_SEC);
}
