#include <errno.h>
#include <sys/stat.h>

#include "base/units.h"
#include "kernel/tracefs.h"
#include "pool/identity.h"
#include "record/kernel/dump.h"
#include "record/kernel/inside.h"
#include "record/kernel/metadata.h"
#include "record/random.h"
#include "select/layout.h"

#define INITIAL_PID_NAMESPACE 0xEFFFFFFC /* the kernel's fixed number for its inode */

bool traza_khalf_is_wanted(const struct traza_channel_spec *channels, unsigned int count,
			   const struct traza_rules *trigger)
{
	for (unsigned int i = 0; i < count; i++) {
		if (traza_kchoice_wants(channels[i].rules))
			return true;
	}
	return traza_kchoice_wants(trigger);
}

bool traza_khalf_leaves_any(const struct traza_rules *rules)
{
	TRAZA_EACH_RULE(rule, rules) {
		const char *rest =
			rule->action == TRAZA_RULE_INCLUDE ? traza_rule_text(rule) : NULL;

		for (struct traza_selector selector; traza_selector_next(&rest, &selector);) {
			if (selector.kind == TRAZA_SELECTOR_NAME)
				return true;
		}
	}
	return !traza_kchoice_wants(rules);
}

struct traza_error *traza_khalf_allocate(int folder, uint64_t id, struct traza_khalf **out)
{
	TRAZA_AUTO(khalf) struct traza_khalf *half = calloc(1, sizeof(*half));

	if (!half)
		return traza_error_nomem();
	half->site = (struct traza_ksite){ -1, folder, id };
	half->pump = (struct traza_kpump){ half->tracks, half->choice.plans, .armed = UINT64_MAX };
	/* Each instance takes a descriptor for every CPU. */
	if (getrlimit(RLIMIT_NOFILE, &half->files) == 0)
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){ half->files.rlim_max, half->files.rlim_max });
	TRAZA_TRY(traza_tracefs_open(&half->site.tracefs));
	*out = TRAZA_MOVE(half);
	return NULL;
}

void traza_khalf_add_track(struct traza_khalf *half, unsigned int index, struct traza_ktrack *track)
{
	track->setting.save = traza_ksaving_save;
	track->setting.context = half;
	half->tracks[index] = track;
}

struct traza_error *traza_khalf_turn(const struct traza_khalf *half, bool on)
{
	for (size_t i = 0; i < TRAZA_KTRACKS_MAX; i++) {
		if (half->tracks[i] && half->tracks[i]->setting.instance.folder >= 0)
			TRAZA_TRY(traza_instance_turn(&half->tracks[i]->setting.instance, on));
	}
	return NULL;
}

static struct traza_error *check_namespace(void)
{
	struct stat status;

	if (stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == INITIAL_PID_NAMESPACE)
		return NULL;
	return traza_error_hint(
		traza_error_new(
			TRAZA_ERR_FAILED,
			"cannot record the kernel from inside a PID namespace: tracefs knows processes only by their numbers outside it"),
		"Run traza on the host, where -p takes a container's process too, or in a container that shares the host's pids (docker run --pid=host).");
}

static struct traza_error *agree_on_clock(int tracefs, struct traza_timebase *timebase, bool runs)
{
	if (traza_instance_has_clock(tracefs, traza_ktrack_clock(timebase)))
		return NULL;
	if (runs)
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"tracefs lacks this recording's clock; start it with a kernel event, or with TRAZA_CLOCK=monotonic");
	timebase->kind = TRAZA_CLOCK_MONOTONIC;
	timebase->start = traza_timebase_sample(timebase);
	return NULL;
}

/* Every piece has the metadata, which for -k is larger than a small piece. */
static struct traza_error *check_piece_size(const struct traza_khalf *half)
{
	TRAZA_AUTO(text) struct traza_text metadata = { 0 };
	const struct traza_notes *notes = &half->common->notes;

	if (!half->spec.piece_bytes)
		return NULL;
	traza_kmetadata_add(&metadata, &(struct traza_kmetadata_facts){ notes, notes->uuid, false,
									half->choice.plans });
	if (half->spec.piece_bytes >= 2 * metadata.length)
		return NULL;
	return traza_error_new(
		TRAZA_ERR_USAGE,
		"%s is too little for --rotate or --max-size: the description of these kernel events alone takes %s; give %zuk or more",
		traza_size_format(half->spec.piece_bytes).text,
		traza_size_format(metadata.length).text, 2 * metadata.length / 1024 + 1);
}

static struct traza_error *set_up(struct traza_khalf *half, const struct traza_timebase *timebase)
{
	TRAZA_TRY(traza_kshared_create(&half->shared, half->site.folder,
				       traza_kshared_name(half->site.id, "").text,
				       sizeof(*half->common)));
	half->common = half->shared.memory;
	half->common->version = TRAZA_KCOMMON_VERSION;
	half->common->filtered = half->spec.command || half->spec.process;
	half->common->boot = traza_identity_boot();
	half->common->notes.timebase = *timebase;
	for (unsigned int i = 0; i < half->spec.channel_count; i++)
		memcpy(half->common->notes.channel_names[i], half->channels[i].name,
		       sizeof(half->channels[i].name));
	half->pump.watch = &half->common->watch;
	half->choice.probes.pid = half->spec.process;
	half->choice.probes.command = half->spec.command;
	TRAZA_TRY(traza_khalf_arrange(half, half->channels));
	half->arranged = true;
	traza_khalf_warn_of_older_children(half);
	return check_piece_size(half);
}

struct traza_error *traza_khalf_new(const struct traza_khalf_spec *spec,
				    struct traza_timebase *timebase, bool runs,
				    struct traza_khalf **out)
{
	TRAZA_AUTO(khalf) struct traza_khalf *half = NULL;

	TRAZA_TRY(traza_khalf_allocate(spec->folder, spec->id, &half));
	TRAZA_TRY(check_namespace());
	TRAZA_TRY(agree_on_clock(half->site.tracefs, timebase, runs));
	half->spec = *spec;
	half->spec.channels = memcpy(half->channels, spec->channels,
				     spec->channel_count * sizeof(*spec->channels));

	struct traza_error *err = set_up(half, timebase);

	if (err)
		traza_error_free(traza_khalf_remove(TRAZA_MOVE(half)));
	*out = TRAZA_MOVE(half);
	return err;
}

void traza_khalf_set_notes(struct traza_khalf *half, const struct traza_notes *notes)
{
	half->common->notes = *notes;
	traza_random_fill(half->common->notes.uuid, sizeof(half->common->notes.uuid));
}

static void begin_now(struct traza_khalf *half)
{
	half->common->begin = traza_timebase_now(&half->common->notes.timebase);
}

static struct traza_error *turn_on(struct traza_khalf *half)
{
	for (size_t i = 0; i < TRAZA_KTRACKS_MAX; i++) {
		if (half->tracks[i])
			TRAZA_TRY(traza_khalf_aim(half, half->tracks[i]));
	}
	traza_khalf_learn_names(half);
	if (!half->held)
		begin_now(half);
	return traza_khalf_turn(half, !half->paused);
}

struct traza_error *traza_khalf_start(struct traza_khalf *half, struct traza_crew *crew,
				      pid_t child, bool held)
{
	traza_crew_lock(crew);
	half->child = child;
	half->held = held;
	half->crew = crew;

	struct traza_error *err = turn_on(half);

	half->held = false;
	traza_crew_unlock(crew);
	TRAZA_TRY(err);
	TRAZA_TRY(traza_kwaker_start(&half->waker, crew, &half->pump));
	traza_khalf_dump(half);
	return NULL;
}

void traza_khalf_release(struct traza_khalf *half)
{
	setrlimit(RLIMIT_NOFILE, &half->files);
	begin_now(half);
}

struct traza_error *traza_khalf_select(struct traza_khalf *half,
				       const struct traza_channel_spec *channels)
{
	half->choice.told_notes = half->choice.probes.notes.length;
	half->choice.told_warnings = half->choice.warnings.length;

	struct traza_error *err = traza_khalf_arrange(half, channels);

	traza_crew_lock(half->crew);
	for (unsigned int i = 0; i < half->spec.channel_count && !err; i++)
		half->channels[i].rules = channels[i].rules;
	traza_crew_unlock(half->crew);
	if (err)
		traza_error_free(traza_khalf_arrange(half, half->channels));
	traza_kwaker_ring(&half->waker);
	return err ?: traza_khalf_turn(half, !half->paused);
}

struct traza_error *traza_khalf_pause(struct traza_khalf *half, bool paused)
{
	TRAZA_AUTO(text) struct traza_text mark = { 0 };
	bool resumes = half->paused && !paused;

	half->paused = paused;
	if (!half->crew)
		return NULL;
	if (resumes) {
		traza_khalf_learn_names(half);
		traza_kdump_add_resume(&mark, &half->common->notes.timebase);
		traza_ksaving_write_dump(half, &mark);
	}
	return traza_khalf_turn(half, !paused);
}

void traza_khalf_dump(struct traza_khalf *half)
{
	TRAZA_AUTO(text) struct traza_text packets = { 0 };

	if (half->paused)
		return;
	traza_ksaving_take_dump(half, 0, &packets);
	traza_crew_lock(half->crew);
	traza_ksaving_write_dump(half, &packets);
	traza_crew_unlock(half->crew);
}

void traza_khalf_stop(struct traza_khalf *half)
{
	traza_error_free(traza_khalf_turn(half, false));
	traza_kwaker_stop(&half->waker);
}

/* What cannot be removed keeps the common file, by which a later recovery finds it. */
static struct traza_error *remove_parts(struct traza_khalf *half)
{
	struct traza_error *err = NULL;

	half->dismantled = true;
	traza_kwaker_stop(&half->waker);
	if (half->common)
		half->common->begin = 0;
	for (unsigned int i = 0; i < TRAZA_KTRACKS_MAX; i++) {
		if (half->tracks[i])
			traza_instance_disable_all(&half->tracks[i]->setting.instance);
	}
	for (unsigned int i = 0; i < TRAZA_KTRACKS_MAX; i++) {
		traza_ktrack_free(TRAZA_MOVE(half->tracks[i]));

		struct traza_error *failed = traza_ktrack_remove(&half->site, i);

		traza_error_free(err ? failed : NULL);
		err = err ?: failed;
	}
	err = err ?: traza_kchoice_remove(&half->site);
	if (err)
		return traza_error_hint(err,
					"When nothing has it open any more, run: traza recover");
	unlinkat(half->site.folder, traza_kshared_name(half->site.id, "").text, 0);
	return NULL;
}

void traza_khalf_dismantle(struct traza_khalf *half)
{
	TRAZA_AUTO(error) struct traza_error *err = remove_parts(half);

	if (err)
		traza_text_printf(&half->choice.warnings, "%s\n", traza_error_message(err));
}

struct traza_error *traza_khalf_remove(struct traza_khalf *half)
{
	struct traza_error *err = half && !half->dismantled ? remove_parts(half) : NULL;

	traza_khalf_free(half);
	return err;
}

void traza_khalf_free(struct traza_khalf *half)
{
	if (!half)
		return;
	traza_kwaker_stop(&half->waker);
	for (size_t i = 0; i < TRAZA_KTRACKS_MAX; i++)
		traza_ktrack_free(half->tracks[i]);
	traza_koutput_free(half->output);
	traza_error_free(half->damage);
	traza_kpump_cleanup(&half->pump);
	traza_kchoice_cleanup(&half->choice);
	traza_kshared_cleanup(&half->shared);
	traza_fd_cleanup(&half->site.tracefs);
	free(half);
}
