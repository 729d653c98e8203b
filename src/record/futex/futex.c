#include "record/futex/futex.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "record/futex/ledger.h"
#include "record/futex/sleepers.h"
#include "record/home.h"

#define NS_PER_MS UINT64_C(1000000)
#define PERIOD_MS 100
#define SWEEP_NS (2000 * NS_PER_MS)
/* A CPU may still be writing a sample that is this old, and it must not come after a later one. */
#define SETTLING_NS (NS_PER_MS / 5)

struct traza_futex_recorder {
	const struct traza_futex_spec *spec;
	struct traza_watch *watch;
	struct traza_home *home;
	bool has_run;
	struct traza_sampler *sampler;
	struct traza_spaces spaces;
	struct traza_futex_waits waits;
	struct traza_futex_ledger ledger;
	uint64_t calls; /* entries and returns that were read */
	uint64_t processes;
};

static uint64_t now(void)
{
	return traza_clock_ns(CLOCK_MONOTONIC);
}

/* The waits that have begun already are looked for once their ends cannot be missed. */
static struct traza_error *take_process(struct traza_futex_recorder *recorder, pid_t pid)
{
	TRAZA_TRY(traza_sampler_take_process(recorder->sampler, pid));
	TRAZA_TRY(traza_spaces_scan(&recorder->spaces, pid));
	return traza_sleepers_take(&recorder->waits, pid, now());
}

/* Kernel threads map nothing, and a process may end, or be closed even to root. */
static struct traza_error *take_all(struct traza_futex_recorder *recorder)
{
	TRAZA_AUTO(dir) DIR *processes = opendir("/proc");

	if (!processes)
		return traza_error_errno(errno, "cannot list the processes in /proc");
	TRAZA_TRY(traza_sampler_take_all(recorder->sampler));
	recorder->processes = 0;
	for (struct dirent *entry; (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid <= 0 || pid == getpid())
			continue;

		TRAZA_AUTO(error)
		struct traza_error *err = traza_spaces_scan(&recorder->spaces, pid);

		if (err && traza_error_code(err) == ENOMEM)
			return TRAZA_MOVE(err);
		recorder->processes += traza_spaces_has_code(&recorder->spaces, pid);
		TRAZA_TRY(traza_sleepers_take(&recorder->waits, pid, now()));
	}
	return NULL;
}

/* The kernel takes the events off a process as it runs such a program. */
static bool changes_identity(const char *program)
{
	struct stat status;

	return stat(program, &status) == 0 &&
	       (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
		((status.st_mode & S_ISGID) && status.st_gid != getgid()));
}

struct traza_error *traza_futex_recorder_new(const struct traza_futex_spec *spec,
					     struct traza_watch *watch,
					     struct traza_futex_recorder **out)
{
	TRAZA_AUTO(futex_recorder)
	struct traza_futex_recorder *recorder = calloc(1, sizeof(*recorder));

	TRAZA_NEED(recorder && (recorder->spaces.arena = traza_arena_new()));
	recorder->spec = spec;
	recorder->watch = watch;
	recorder->processes = 1;
	recorder->waits.spaces = &recorder->spaces;
	recorder->waits.ended = traza_futex_ledger_add;
	recorder->waits.context = &recorder->ledger;
	TRAZA_TRY(traza_sampler_new(spec->buffer_bytes, &recorder->sampler));
	TRAZA_TRY(traza_home_open(spec->output, spec->force, &recorder->home));
	TRAZA_TRY(traza_futex_ledger_open(&recorder->ledger, recorder->home->folder));
	if (watch->process)
		TRAZA_TRY(take_process(recorder, watch->process));
	else if (!watch->has_command)
		TRAZA_TRY(take_all(recorder));
	else if (!changes_identity(spec->program))
		TRAZA_TRY(traza_sampler_take_children(recorder->sampler));
	*out = TRAZA_MOVE(recorder);
	return NULL;
}

void traza_futex_recorder_free(struct traza_futex_recorder *recorder)
{
	if (!recorder)
		return;
	traza_sampler_free(recorder->sampler);
	traza_futex_ledger_cleanup(&recorder->ledger);
	traza_futex_waits_cleanup(&recorder->waits);
	traza_spaces_cleanup(&recorder->spaces);
	traza_arena_free(recorder->spaces.arena);
	if (recorder->home && !recorder->has_run)
		traza_home_undo(recorder->home);
	traza_home_free(recorder->home);
	free(recorder);
}

static void prepare_command(void *context)
{
	const struct traza_futex_recorder *recorder = context;

	recorder->spec->prepare();
}

struct traza_error *traza_futex_recorder_start_command(struct traza_futex_recorder *recorder)
{
	const struct traza_futex_spec *spec = recorder->spec;

	return traza_child_start_held(
		&recorder->watch->child, spec->program, spec->argv,
		&(struct traza_child_hooks){ recorder, .prepare = prepare_command });
}

static struct traza_error *drain(struct traza_futex_recorder *recorder, uint64_t limit)
{
	for (const struct traza_futex_sample *sample;
	     (sample = traza_sampler_next(recorder->sampler, limit));) {
		recorder->calls +=
			sample->kind == TRAZA_FUTEX_ENTRY || sample->kind == TRAZA_FUTEX_RETURN;
		if (sample->kind == TRAZA_FUTEX_LOSS)
			traza_futex_ledger_lose(&recorder->ledger, sample->lost, sample->time);
		else if (sample->pid <= 0) /* outside this PID namespace */
			continue;
		recorder->processes += sample->kind == TRAZA_FUTEX_FORK;
		TRAZA_TRY(traza_spaces_follow(&recorder->spaces, sample));
		TRAZA_TRY(traza_futex_waits_follow(&recorder->waits, sample));
	}
	traza_futex_ledger_flush(&recorder->ledger);
	return NULL;
}

static struct traza_error *follow(struct traza_futex_recorder *recorder)
{
	const struct traza_futex_spec *spec = recorder->spec;
	struct traza_watch *watch = recorder->watch;
	uint64_t time = now(), swept = time;
	uint64_t end = time + MIN(spec->duration_ns, UINT64_MAX - time);

	for (; time < end && traza_watch_goes_on(watch); time = now()) {
		struct pollfd fds[TRAZA_WATCH_FDS];
		int ms = traza_watch_prepare(watch, fds,
					     MIN((end - time) / NS_PER_MS + 1, PERIOD_MS));

		traza_sampler_wait(recorder->sampler, fds, TRAZA_WATCH_FDS, ms);
		traza_watch_serve(watch, fds);
		time = now();
		if (watch->interrupted)
			end = MIN(end, time + spec->patience_ms * NS_PER_MS);
		TRAZA_TRY(drain(recorder, time - SETTLING_NS));
		if (time - swept < SWEEP_NS)
			continue;
		traza_spaces_sweep(&recorder->spaces, time - SETTLING_NS);
		swept = time;
	}
	return NULL;
}

struct traza_error *traza_futex_recorder_run(struct traza_futex_recorder *recorder)
{
	const struct traza_watch *watch = recorder->watch;

	recorder->has_run = true;
	if (watch->has_command && changes_identity(recorder->spec->program))
		TRAZA_TRY(take_process(recorder, watch->child.pid));
	TRAZA_TRY(follow(recorder));

	uint64_t made = traza_sampler_stop(recorder->sampler);
	uint64_t end = now();

	TRAZA_TRY(drain(recorder, UINT64_MAX));
	return traza_futex_ledger_finish(
		&recorder->ledger, &recorder->waits, recorder->processes,
		made - MIN(recorder->calls, made) + recorder->waits.doubtful, end);
}
