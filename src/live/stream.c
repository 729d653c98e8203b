/*
 * The way that can answer anything that can be recorded. A recorder writes short pieces to a
 * private folder, and each is read and removed. While a long one is read the recorder is held, so
 * the folder stays small, and the buffers make the target wait or count what is dropped.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "analysis/feed.h"
#include "control/server.h"
#include "live/guardian.h"
#include "live/names.h"
#include "record/place.h"
#include "record/recover.h"
#include "record/summary.h"

#define CUT_PERIOD_NS (TRAZA_NS_PER_SEC / 2)
#define CUT_BYTES (4 << 20) /* more than this is cut at the next tick */
#define HOLD_BYTES (32 << 20)
#define TRACE_NAME "trace"

struct stream {
	const struct traza_question *question;
	char name[TRAZA_RECORDING_NAME_MAX + 1];
	char *folder;
	char *trace; /* in @folder */
	struct traza_guardian guardian;
	struct traza_selection selection;
	struct traza_runtime *runtime;
	struct traza_entry *entry;
	struct traza_server *server;
	struct traza_recorder *recorder;
	struct traza_feed *feed;
	struct traza_question plain; /* the feed's: it borrows from @question and from the next */
	struct traza_selection plain_sides[2];

	uint32_t added;	  /* pieces that were given to the feed, */
	uint32_t removed; /* and that are gone */
	struct traza_totals at_cut;
	bool stopped;
};

/* Whatever the recorder had in the kernel and in shared memory goes with its recovery. */
static void clean_up_after_kill(void *context)
{
	const struct stream *stream = context;
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = NULL;

	traza_error_free(traza_runtime_open_own(&runtime));
	/* Our line may close a moment before the entry's lock does. */
	for (int tries = 0; runtime && tries < 100; tries++, usleep(10000)) {
		TRAZA_AUTO(entry) struct traza_entry *entry = NULL;
		TRAZA_AUTO(object) json_object *report = NULL;

		traza_error_free(traza_registry_find(runtime->folder, stream->name, &entry));
		if (entry && entry->state == TRAZA_ENTRY_LIVE)
			continue;
		if (entry)
			traza_error_free(traza_recover_entry(
				entry, &(struct traza_recovery_spec){ 0 }, &report));
		break;
	}
	traza_place_remove(AT_FDCWD, stream->folder);
}

static struct traza_error *make_folder(struct stream *stream)
{
	const char *parent = getenv("TMPDIR");
	TRAZA_AUTO(text) struct traza_text path = { 0 };

	parent = parent && parent[0] == '/' ? parent : "/tmp";
	traza_text_printf(&path, "%s/traza-stream-XXXXXX", parent);
	if (path.failed)
		return traza_error_nomem();
	if (!mkdtemp(path.data))
		return traza_error_hint(
			traza_error_errno(errno, "cannot make a folder in %s", parent),
			"Streaming needs one; TMPDIR names another place.");
	snprintf(stream->name, sizeof(stream->name), "stream-%d-%s", getpid(),
		 strrchr(path.data, '-') + 1);
	stream->folder = strdup(path.data);
	traza_text_add(&path, "/" TRACE_NAME);
	stream->trace = path.failed ? NULL : strdup(path.data);
	return stream->folder && stream->trace ? NULL : traza_error_nomem();
}

/* A begin that fails a filter must still be seen, so only a count is filtered at the source. */
static struct traza_error *select_events(struct stream *stream)
{
	const struct traza_question *question = stream->question;

	for (size_t half = 0; half < traza_question_side_count(question); half++)
		TRAZA_TRY(traza_selection_include(&stream->selection,
						  question->sides[half].selectors));
	for (size_t i = 0; question->shape == TRAZA_SHAPE_COUNT && i < question->clause_count; i++)
		TRAZA_TRY(traza_selection_filter(&stream->selection, question->clauses[i].text));
	/* Each piece would start with one. */
	if (traza_question_kinds(question) & ~TRAZA_SELECTOR_NAME)
		TRAZA_TRY(traza_selection_exclude(&stream->selection, "kernel:lttng_statedump_*"));
	return traza_side_add_excludes(&question->sides[0], &stream->selection);
}

static struct traza_error *start_feed(struct stream *stream)
{
	stream->plain = *stream->question;
	for (size_t half = 0; half < traza_question_side_count(stream->question); half++) {
		TRAZA_TRY(traza_live_name_plainly(&stream->question->sides[half],
						  &stream->plain_sides[half]));
		stream->plain.sides[half].rules = stream->plain_sides[half].rules;
	}
	return traza_feed_new(&stream->plain, &stream->feed);
}

/* It is among the recordings, so that it can be recovered; but it is there only to be seen. */
static struct traza_error *answer_client(void *context, enum traza_control_command command,
					 TRAZA_UNUSED json_object *request, json_object *reply)
{
	struct stream *stream = context;

	if (command != TRAZA_CONTROL_STATUS)
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"it belongs to a traza latency or count; interrupt process %d", getpid());

	struct traza_totals totals = traza_recorder_totals(stream->recorder);

	traza_object_set_string(reply, "name", stream->name);
	traza_object_set_string(reply, "state", "recording");
	traza_object_set_number(reply, "pid", (uint64_t)getpid());
	traza_object_set_string(reply, "target", stream->question->title);
	traza_object_set_string(reply, "output", stream->trace);
	traza_object_set_array(reply, "warnings");
	traza_summary_add_totals(reply, &totals);
	return NULL;
}

static void serve_clients(struct stream *stream)
{
	/* A client is accepted in one round, and answered in the next. */
	for (int round = 0; round < 2; round++) {
		struct pollfd fds[TRAZA_SERVER_FDS] = { 0 };

		if (poll(fds, traza_server_watch(stream->server, fds), 0) > 0)
			traza_server_serve(stream->server, fds);
	}
}

static struct traza_error *start(struct stream *stream, const struct traza_live_target *target)
{
	static const enum traza_target targets[] = {
		[TRAZA_LIVE_COMMAND] = TRAZA_TARGET_COMMAND,
		[TRAZA_LIVE_PROCESS] = TRAZA_TARGET_PROCESS,
		[TRAZA_LIVE_ALL] = TRAZA_TARGET_EVERYONE,
	};

	TRAZA_TRY(select_events(stream));
	TRAZA_TRY(make_folder(stream));
	TRAZA_TRY(traza_guardian_start(&stream->guardian, clean_up_after_kill, stream));
	TRAZA_TRY(start_feed(stream));
	TRAZA_TRY(traza_runtime_open_own(&stream->runtime));
	TRAZA_TRY(traza_registry_reserve(stream->runtime->folder, stream->name, &stream->entry));
	TRAZA_TRY(traza_server_new(stream->runtime->folder, stream->runtime->path, stream->name,
				   answer_client, stream, &stream->server));

	const struct traza_recorder_spec spec = {
		.target = targets[target->kind],
		.pid = target->pid,
		.without_standin = !(traza_question_kinds(stream->question) & TRAZA_SELECTOR_NAME),
		.children = target->children,
		.program = target->program,
		.description = stream->question->title,
		.output = stream->trace,
		.channels = { { .name = "default",
				.rules = stream->selection.rules,
				.buffer = target->buffer_bytes,
				.full = target->kind == TRAZA_LIVE_COMMAND ? TRAZA_FULL_WAIT
									   : TRAZA_FULL_DROP } },
		.channel_count = 1,
		.pieces = { .rotate_ns = 1 }, /* at each of its ticks */
	};

	return traza_recorder_new(&spec, stream->entry, &stream->recorder);
}

static void stream_close(void *source)
{
	struct stream *stream = source;

	traza_feed_free(stream->feed);
	traza_recorder_free(stream->recorder);
	traza_server_free(stream->server);
	if (stream->entry)
		traza_entry_remove(stream->entry);
	traza_entry_free(stream->entry);
	traza_runtime_free(stream->runtime);
	if (stream->folder)
		traza_place_remove(AT_FDCWD, stream->folder);
	traza_guardian_dismiss(&stream->guardian);
	traza_selection_cleanup(&stream->selection);
	traza_selection_cleanup(&stream->plain_sides[0]);
	traza_selection_cleanup(&stream->plain_sides[1]);
	free(stream->folder);
	free(stream->trace);
	free(stream);
}

static struct traza_error *stream_open(const struct traza_question *question,
				       const struct traza_live_target *target, void **source,
				       TRAZA_UNUSED struct traza_text *declined)
{
	struct stream *stream = calloc(1, sizeof(*stream));

	if (!stream)
		return traza_error_nomem();
	stream->question = question;

	struct traza_error *err = start(stream, target);

	if (err)
		stream_close(stream);
	else
		*source = stream;
	return err;
}

static struct traza_error *stream_adopt(void *source, pid_t child)
{
	return traza_recorder_adopt(((struct stream *)source)->recorder, child);
}

static void stream_prepare(void *source)
{
	traza_recorder_release(((struct stream *)source)->recorder);
}

static void add_path(struct traza_text *path, const struct stream *stream, uint32_t number)
{
	traza_text_printf(path, "%s/%s", stream->trace, traza_piece_name(number).text);
}

/* Reads the first @whole pieces. Unless that takes in a new one, nothing older can still come. */
static struct traza_error *read_pieces(struct stream *stream, uint64_t whole)
{
	bool idle = stream->added >= whole || stream->stopped;

	while (stream->added < whole) {
		TRAZA_AUTO(text) struct traza_text path = { 0 };

		add_path(&path, stream, ++stream->added);
		TRAZA_TRY(traza_feed_add(stream->feed, traza_text_string(&path)));
	}
	if (idle)
		TRAZA_TRY(traza_feed_flush(stream->feed));
	while (stream->removed + !idle < stream->added) {
		TRAZA_AUTO(text) struct traza_text path = { 0 };

		add_path(&path, stream, ++stream->removed);
		traza_place_remove(AT_FDCWD, traza_text_string(&path));
	}
	return NULL;
}

static struct traza_error *cut(struct stream *stream)
{
	uint64_t before = stream->at_cut.all.bytes;

	traza_recorder_tick(stream->recorder);
	stream->at_cut = traza_recorder_totals(stream->recorder);

	bool behind = stream->at_cut.all.bytes > before + HOLD_BYTES;

	if (behind)
		traza_recorder_hold(stream->recorder, true);

	struct traza_error *err = read_pieces(stream, stream->at_cut.pieces - 1);

	if (behind)
		traza_recorder_hold(stream->recorder, false);
	return err;
}

static struct traza_error *stream_tick(void *source)
{
	struct stream *stream = source;
	struct traza_totals now = traza_recorder_totals(stream->recorder);
	bool due = now.elapsed_ns >= stream->at_cut.elapsed_ns + CUT_PERIOD_NS ||
		   now.all.bytes > stream->at_cut.all.bytes + CUT_BYTES;

	serve_clients(stream);
	return due ? cut(stream) : NULL;
}

static struct traza_error *stream_stop(void *source)
{
	struct stream *stream = source;

	traza_recorder_finish(stream->recorder);
	stream->stopped = true;
	stream->at_cut = traza_recorder_totals(stream->recorder);
	return read_pieces(stream, stream->at_cut.pieces);
}

static void warn_of_names(struct stream *stream, json_object *warnings)
{
	TRAZA_AUTO(selection) struct traza_selection names = { 0 };
	TRAZA_AUTO(error)
	struct traza_error *err = traza_question_audit_rules(stream->question, &names);

	if (!err)
		traza_summary_warn_of_names(warnings, stream->recorder, names.rules,
					    &(struct traza_sites){ 0 });
}

static void add_warnings(struct stream *stream, struct traza_answer *answer)
{
	TRAZA_AUTO(object) json_object *warnings = json_object_new_array();
	const struct traza_question *question = stream->question;
	struct traza_totals totals = stream->at_cut;
	bool of_programs = traza_question_kinds(question) & TRAZA_SELECTOR_NAME;

	traza_recorder_add_warnings(stream->recorder, warnings);
	if (totals.all.lost)
		traza_answer_note(answer, "events came faster than they could be streamed; try a "
					  "larger --buffer, or fewer events");
	totals.channel_count = 0; /* The advice on their drops is of options that record has. */
	if (stream->stopped)
		traza_summary_warn_of_totals(warnings, &totals, stream->folder);
	if (stream->stopped && of_programs && totals.processes)
		warn_of_names(stream, warnings);
	else if (stream->stopped && of_programs)
		traza_answer_note(answer, "no instrumented program reached an event");
	for (size_t i = 0; i < traza_object_count(warnings); i++)
		traza_answer_note(answer, "%s",
				  json_object_get_string(json_object_array_get_idx(warnings, i)));
}

static struct traza_error *stream_read(void *source, struct traza_answer *answer)
{
	struct stream *stream = source;

	/* The second cut shows that nothing older than the first piece's end is still to come. */
	for (int i = 0; i < 2 && !stream->stopped; i++)
		TRAZA_TRY(cut(stream));
	TRAZA_TRY(traza_feed_read(stream->feed, answer));
	answer->lost = stream->at_cut.all.lost;
	add_warnings(stream, answer);
	return NULL;
}

const struct traza_way traza_way_stream = {
	.name = "stream",
	.label = "streamed",
	.open = stream_open,
	.adopt = stream_adopt,
	.prepare = stream_prepare,
	.tick = stream_tick,
	.stop = stream_stop,
	.read = stream_read,
	.close = stream_close,
};
