#include "record/recorder.h"

#include <pthread.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "pool/identity.h"
#include "pool/system.h"
#include "record/home.h"
#include "record/random.h"
#include "record/source.h"

#define FLUSH_PERIOD_NS TRAZA_NS_PER_SEC

struct traza_recorder {
	struct traza_recorder_spec spec;
	uint64_t id;
	struct traza_notes notes;
	struct traza_runtime *runtime;
	struct traza_home *home;
	struct traza_source source;

	/* Whoever waits for the lock holds the turnstile, so a busy thread cannot keep it out. */
	pthread_mutex_t turnstile;
	pthread_mutex_t lock;
	pthread_t thread;
	bool running;
	_Atomic bool stopping;
	bool finished;
	struct traza_totals last; /* once it is finished */
};

static void lock(struct traza_recorder *recorder)
{
	pthread_mutex_lock(&recorder->turnstile);
	pthread_mutex_lock(&recorder->lock);
	pthread_mutex_unlock(&recorder->turnstile);
}

static void unlock(struct traza_recorder *recorder)
{
	pthread_mutex_unlock(&recorder->lock);
}

static void write_notes(struct traza_recorder *recorder)
{
	struct traza_notes *notes = &recorder->notes;
	struct utsname system;

	if (uname(&system) == 0)
		strcpy(notes->hostname, system.nodename);
	for (unsigned int i = 0; i < recorder->spec.channel_count; i++)
		memcpy(notes->channel_names[i], recorder->spec.channels[i].name,
		       sizeof(notes->channel_names[i]));
	traza_timebase_settle(&notes->timebase);
}

/* The recordings that we run under ourselves go on, where they are in the same folder. */
static struct traza_error *name_in_environment(const struct traza_recorder *recorder)
{
	TRAZA_AUTO(text) struct traza_text value = { 0 };
	const char *outer = getenv(TRAZA_RECORDING_VARIABLE);
	const char *folder = outer ? strchr(outer, ':') : NULL;
	const char *chosen = getenv(TRAZA_FOLDER_VARIABLE);
	const char *path = recorder->runtime->path;

	if (folder && strcmp(folder + 1, path) == 0)
		traza_text_printf(&value, "%.*s,", (int)(folder - outer), outer);
	traza_text_printf(&value, "%s:%s", traza_folder_file_name("", recorder->id).text + 1, path);
	if (value.failed || setenv(TRAZA_RECORDING_VARIABLE, value.data, 1) != 0 ||
	    (chosen && chosen[0] && setenv(TRAZA_FOLDER_VARIABLE, path, 1) != 0))
		return traza_error_nomem();
	return NULL;
}

static struct traza_error *post(struct traza_recorder *recorder)
{
	struct traza_gate_slot target = { .target_kind = TRAZA_TARGET_TREE,
					  .began = traza_identity_now() };
	uint32_t parent;

	/* Without /proc, the environment alone tells who is in the target. */
	traza_identity_read(0, &target.target, &parent);
	TRAZA_TRY(name_in_environment(recorder));
	return traza_runtime_post(recorder->runtime, recorder->id, &target);
}

struct traza_error *traza_recorder_new(const struct traza_recorder_spec *spec,
				       struct traza_recorder **out)
{
	TRAZA_AUTO(recorder) struct traza_recorder *recorder = malloc(sizeof(*recorder));

	if (!recorder)
		return traza_error_nomem();
	*recorder = (struct traza_recorder){ .spec = *spec,
					     .turnstile = PTHREAD_MUTEX_INITIALIZER,
					     .lock = PTHREAD_MUTEX_INITIALIZER };

	struct traza_source *source = &recorder->source;

	traza_timebase_begin(&recorder->notes.timebase);
	while (recorder->id <= TRAZA_GATE_NO_POOL)
		traza_random_fill(&recorder->id, sizeof(recorder->id));

	/* An old trace is removed only when nothing else can fail for the user's mistake. */
	TRAZA_TRY(traza_home_check(spec->output, spec->force));
	TRAZA_TRY(traza_runtime_open_own(&recorder->runtime));
	source->runtime = recorder->runtime;
	TRAZA_TRY(traza_buffer_create(source->runtime, recorder->id, spec->channels,
				      spec->channel_count, &source->buffer));
	TRAZA_TRY(traza_buffer_set_rules(source->buffer, spec->channels, false));
	TRAZA_TRY(traza_home_open(spec->output, spec->force, &recorder->home));
	write_notes(recorder);
	traza_buffer_set_notes(source->buffer, &recorder->notes);
	TRAZA_TRY(traza_drain_new(source->buffer, &recorder->notes, &source->drain));

	struct traza_error *err = traza_source_open_output(source, recorder->home->folder, "user",
							   recorder->notes.timebase.start.ticks);

	if (err)
		return traza_error_wrap(err, "%s", recorder->home->path);
	TRAZA_TRY(post(recorder));
	*out = TRAZA_MOVE(recorder);
	return NULL;
}

static void *save_events(void *context)
{
	struct traza_recorder *recorder = context;
	_Atomic uint32_t *asleep = &recorder->source.buffer->pool->asleep;
	uint64_t next_flush = traza_clock_ns(CLOCK_MONOTONIC) + FLUSH_PERIOD_NS;

	/* The flag is set before the sweep, so a writer that finds work after it clears the flag.
	 */
	for (atomic_store(asleep, 1); !recorder->stopping; atomic_store(asleep, 1)) {
		uint64_t now = traza_clock_ns(CLOCK_MONOTONIC);
		bool flush = now >= next_flush;

		if (flush)
			next_flush = now + FLUSH_PERIOD_NS;
		lock(recorder);
		traza_drain_sweep(recorder->source.drain, flush);
		unlock(recorder);
		now = traza_clock_ns(CLOCK_MONOTONIC);
		if (now < next_flush)
			traza_futex_wait(asleep, 1, (int)((next_flush - now) / 1000000) + 1);
	}
	return NULL;
}

struct traza_error *traza_recorder_run(struct traza_recorder *recorder)
{
	int code = pthread_create(&recorder->thread, NULL, save_events, recorder);

	recorder->running = code == 0;
	return code ? traza_error_errno(code, "cannot start a thread") : NULL;
}

static void stop_thread(struct traza_recorder *recorder)
{
	if (!recorder->running)
		return;
	recorder->stopping = true;
	atomic_store(&recorder->source.buffer->pool->asleep, 0);
	traza_futex_wake(&recorder->source.buffer->pool->asleep, 1);
	pthread_join(recorder->thread, NULL);
	recorder->running = false;
}

const char *traza_recorder_path(const struct traza_recorder *recorder)
{
	return recorder->home->path;
}

static struct traza_totals gate_totals(struct traza_recorder *recorder)
{
	const struct traza_gate_slot *slot = traza_runtime_find(recorder->runtime, recorder->id);
	struct traza_totals totals = {
		.elapsed_ns = traza_clock_ns(CLOCK_MONOTONIC) -
			      recorder->notes.timebase.start.monotonic_ns,
	};

	for (size_t i = 0; slot && i < TRAZA_REFUSAL_KINDS; i++)
		totals.refused[i] = atomic_load(&slot->refused[i]);
	if (slot)
		totals.refused_errno = (int)atomic_load(&slot->refused_errno);
	return totals;
}

struct traza_totals traza_recorder_totals(struct traza_recorder *recorder)
{
	if (recorder->finished)
		return recorder->last;

	struct traza_totals totals = gate_totals(recorder);

	lock(recorder);
	traza_source_add_totals(&recorder->source, &totals);
	unlock(recorder);
	return totals;
}

void traza_recorder_offer_class(struct traza_audit *audit, const struct traza_class_record *record)
{
	struct traza_subject subject = { .name = record->name, .level = record->level };
	const char *fields[TRAZA_FIELDS_MAX];
	struct traza_class_parts parts;

	if (!traza_class_parse(record, record->size, &parts))
		return;
	for (unsigned int i = 0; i < record->count; i++)
		fields[i] = traza_class_field_name(record, &parts, i);
	traza_audit_offer(audit, &subject, fields, record->count);
}

void traza_recorder_offer_classes(struct traza_recorder *recorder, struct traza_audit *audit)
{
	const struct traza_classes *classes = &recorder->source.drain->classes;

	lock(recorder);
	for (size_t id = 0; id < classes->count; id++) {
		if (classes->entries[id].record)
			traza_recorder_offer_class(audit, classes->entries[id].record);
	}
	unlock(recorder);
}

void traza_recorder_finish(struct traza_recorder *recorder)
{
	recorder->last = gate_totals(recorder);
	traza_runtime_withdraw(recorder->runtime, recorder->id);
	stop_thread(recorder);
	traza_source_finish(&recorder->source);
	traza_source_add_totals(&recorder->source, &recorder->last);
	recorder->finished = true;
}

void traza_recorder_free(struct traza_recorder *recorder)
{
	if (!recorder)
		return;
	if (recorder->runtime)
		traza_runtime_withdraw(recorder->runtime, recorder->id);
	stop_thread(recorder);
	traza_source_cleanup(&recorder->source);
	if (recorder->home && !recorder->finished)
		traza_home_undo(recorder->home);
	traza_home_free(recorder->home);
	traza_runtime_free(recorder->runtime);
	free(recorder);
}
