/* The requests that list markers, and define, start, watch and stop tracepoints. */
#include <inttypes.h>
#include <string.h>

#include "gdb/session.h"

#define NOTE_MAX 4096

static void reply_marker(struct traza_gdbserver *server, const struct traza_probe *marker)
{
	TRAZA_AUTO(text) struct traza_text name = { 0 };
	TRAZA_AUTO(text) struct traza_text data = { 0 };
	TRAZA_AUTO(text) struct traza_text shown = { 0 };

	traza_text_add_visible(&name, marker->name, strlen(marker->name));
	traza_text_add(&data, marker->fields ?: "...");
	/* GDB finds no source line for a probe in a stub. */
	if (marker->anchor != marker->address && marker->line.file) {
		traza_text_add(&data, data.length ? "; at " : "at ");
		traza_marker_add_place(&data, marker);
	}
	traza_text_add_visible(&shown, traza_text_string(&data), data.length);
	traza_text_printf(&server->reply, "m%" PRIx64 ":", marker->address);
	traza_text_add_hex(&server->reply, name.data, name.length);
	traza_reply(server, ":");
	traza_text_add_hex(&server->reply, shown.data, shown.length);
}

static struct traza_error *serve_next_marker(struct traza_gdbserver *server,
					     TRAZA_UNUSED const char *at)
{
	size_t count;
	const struct traza_probe *markers = traza_inferior_markers(server->inferior, &count);

	if (server->listed_markers >= count)
		return traza_reply(server, "l");
	reply_marker(server, &markers[server->listed_markers++]);
	return NULL;
}

static struct traza_error *serve_first_marker(struct traza_gdbserver *server, const char *at)
{
	server->listed_markers = 0;
	TRAZA_TRY(traza_inferior_refresh(server->inferior));
	return serve_next_marker(server, at);
}

static struct traza_error *serve_marker_at(struct traza_gdbserver *server, const char *at)
{
	size_t count;
	const struct traza_probe *markers = traza_inferior_markers(server->inferior, &count);
	uint64_t address;

	if (!traza_take_field(&at, &address, '\0'))
		return traza_request_malformed();
	for (size_t i = 0; i < count; i++) {
		if (markers[i].address == address) {
			reply_marker(server, &markers[i]);
			return NULL;
		}
	}
	return traza_reply(server, "l");
}

static struct traza_error *serve_init(struct traza_gdbserver *server, TRAZA_UNUSED const char *at)
{
	server->frame.tracepoint = NULL;
	traza_text_clear(&server->upload.bytes);
	server->upload.offset = 0;
	server->upload.frame = 0;
	traza_run_cleanup(&server->run);
	return traza_reply(server, "OK");
}

/* Frames point into the tracepoints. */
static struct traza_error *check_unstarted(const struct traza_gdbserver *server)
{
	if (server->run.state == TRAZA_RUN_NOT_STARTED)
		return NULL;
	return traza_error_new(TRAZA_ERR_USAGE, "tracepoints can change only at `tstart`");
}

static struct traza_error *serve_define(struct traza_gdbserver *server, const char *at)
{
	TRAZA_TRY(check_unstarted(server));
	TRAZA_TRY(traza_gdb_tracepoints_define(&server->run.tracepoints, at));
	return traza_reply(server, "OK");
}

static struct traza_error *serve_source(struct traza_gdbserver *server, const char *at)
{
	TRAZA_TRY(check_unstarted(server));
	TRAZA_TRY(traza_gdb_tracepoints_annotate(&server->run.tracepoints, at));
	return traza_reply(server, "OK");
}

static struct traza_error *serve_circular(struct traza_gdbserver *server, const char *at)
{
	server->settings.circular = strcmp(at, "0") != 0;
	return traza_reply(server, "OK");
}

static struct traza_error *serve_size(struct traza_gdbserver *server, const char *at)
{
	uint64_t size = 0;

	if (strcmp(at, "-1") != 0 && !traza_take_field(&at, &size, '\0'))
		return traza_request_malformed();
	server->settings.size = size;
	return traza_reply(server, "OK");
}

static struct traza_error *serve_notes(struct traza_gdbserver *server, const char *at)
{
	TRAZA_AUTO(text) struct traza_text ignored = { 0 };
	struct traza_text *stop =
		server->run.state == TRAZA_RUN_STOPPED ? &server->run.reason : &ignored;

	while (*at) {
		struct traza_text *note = traza_take_word(&at, "user:")	   ? &server->settings.user
					  : traza_take_word(&at, "notes:") ? &server->settings.notes
					  : traza_take_word(&at, "tstop:") ? stop
									   : NULL;

		if (!note)
			return traza_request_malformed();
		traza_text_clear(note);
		if (!traza_take_text(&at, note) || !traza_take_word(&at, ";"))
			return traza_request_malformed();
	}
	return traza_reply(server, "OK");
}

static struct traza_error *serve_start(struct traza_gdbserver *server, TRAZA_UNUSED const char *at)
{
	TRAZA_TRY(traza_run_start(&server->run, &server->settings));
	traza_text_clear(&server->settings.output); /* It holds one trace. */
	return traza_reply(server, "OK");
}

static struct traza_error *serve_stop(struct traza_gdbserver *server, TRAZA_UNUSED const char *at)
{
	TRAZA_AUTO(text) struct traza_text losses = { 0 };

	traza_run_stop(&server->run);
	if (server->run.state == TRAZA_RUN_FAILED)
		traza_link_say(&server->link, "traza: warning: %s",
			       traza_text_string(&server->run.reason));
	traza_run_describe_losses(&server->run, &losses);
	if (losses.length > 0)
		traza_link_say(&server->link, "traza: warning: %s", losses.data);
	return traza_reply(server, "OK");
}

static void reply_note(struct traza_gdbserver *server, const char *key,
		       const struct traza_text *note)
{
	TRAZA_AUTO(text) struct traza_text shown = { 0 };

	traza_text_add_visible(&shown, traza_text_string(note), MIN(note->length, NOTE_MAX));
	traza_reply(server, key);
	traza_text_add_hex(&server->reply, shown.data, shown.length);
}

static void reply_state(struct traza_gdbserver *server)
{
	const struct traza_run *run = &server->run;

	if (run->state == TRAZA_RUN_RECORDING) {
		traza_reply(server, "T1");
	} else if (run->state == TRAZA_RUN_NOT_STARTED) {
		traza_reply(server, "T0;tnotrun:0");
	} else if (run->tally.passed) {
		traza_text_printf(&server->reply, "T0;tpasscount:%x",
				  (unsigned int)run->tally.passed);
	} else if (run->state == TRAZA_RUN_FULL) {
		traza_reply(server, "T0;tfull:0");
	} else { /* Even an empty note is sent: without one, GDB 13 crashes in `tsave`. */
		reply_note(server, run->state == TRAZA_RUN_FAILED ? "T0;terror:" : "T0;tstop:",
			   &run->reason);
		traza_reply(server, ":0");
	}
}

/* GDB keeps these in an int. */
static void reply_count(struct traza_gdbserver *server, const char *key, uint64_t count)
{
	traza_text_printf(&server->reply, ";%s:%" PRIx64, key, MIN(count, INT32_MAX));
}

static struct traza_error *serve_status(struct traza_gdbserver *server, TRAZA_UNUSED const char *at)
{
	TRAZA_AUTO(text) struct traza_text notes = { 0 };
	struct traza_run *run = &server->run;

	traza_run_watch(run, true);
	for (size_t i = 0; i < run->tracepoints.count; i++)
		run->tracepoints.items[i].hits_told = false;

	bool in_ring = run->circular && run->state == TRAZA_RUN_RECORDING;
	uint64_t frames = in_ring ? run->progress.events : run->tally.count;

	reply_state(server);
	reply_count(server, "tframes", frames);
	reply_count(server, "tcreated", frames + run->progress.lost + run->progress.overwritten);
	if (run->state != TRAZA_RUN_NOT_STARTED && !run->circular && run->size <= INT32_MAX) {
		reply_count(server, "tsize", run->size);
		reply_count(server, "tfree", run->size - MIN(run->size, run->progress.bytes));
	}
	traza_text_printf(&server->reply,
			  ";circular:%d;disconn:0;starttime:%" PRIx64 ";stoptime:%" PRIx64,
			  run->circular, run->capture ? run->start_us : 0, run->stop_us);
	traza_text_add(&notes, traza_text_string(&server->settings.notes));
	traza_run_describe_losses(run, &notes);
	reply_note(server, ";username:", &server->settings.user);
	reply_note(server, ";notes:", &notes);
	return NULL;
}

/* After the status, GDB asks for each address and adds them up, so the first stands for all. */
static struct traza_error *serve_hits(struct traza_gdbserver *server, const char *at)
{
	uint64_t number, address;

	if (!traza_take_field(&at, &number, ':') || !traza_take_field(&at, &address, '\0'))
		return traza_request_malformed();

	struct traza_gdb_tracepoint *tracepoint =
		traza_gdb_tracepoints_find(&server->run.tracepoints, number);
	bool first = tracepoint && !tracepoint->hits_told;

	if (first)
		tracepoint->hits_told = true;
	traza_text_printf(&server->reply, "V%" PRIx64 ":%" PRIx64, first ? tracepoint->hits : 0,
			  first ? tracepoint->bytes : 0);
	return NULL;
}

const struct traza_request traza_tracing_requests[] = {
	{ "qTfSTM", NULL, serve_first_marker },
	{ "qTsSTM", NULL, serve_next_marker },
	{ "qTSTMat:", NULL, serve_marker_at },
	{ "QTinit", NULL, serve_init, true },
	{ "QTDP:", NULL, serve_define, true },
	{ "QTDPsrc:", NULL, serve_source, true },
	{ "QTDV:", "OK" }, /* Trace state variables never get a value. */
	{ "qTV:", "U" },
	{ "qTfV", "l" },
	{ "qTsV", "l" },
	{ "QTro", "OK" },
	{ "QTBuffer:circular:", NULL, serve_circular, true },
	{ "QTBuffer:size:", NULL, serve_size, true },
	{ "QTNotes:", NULL, serve_notes, true },
	{ "QTStart", NULL, serve_start, true },
	{ "QTStop", NULL, serve_stop, true },
	{ "qTStatus", NULL, serve_status, true },
	{ "qTP:", NULL, serve_hits, true },
	{ 0 },
};
