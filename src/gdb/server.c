/* Dispatching, and the requests that begin, resume and end a connection. */
#include <ctype.h>
#include <string.h>

#include "gdb/session.h"

#define TICK_MS 200

struct traza_error *traza_request_malformed(void)
{
	return traza_error_new(TRAZA_ERR_CORRUPT, "the request is malformed");
}

struct traza_error *traza_reply_part(struct traza_gdbserver *server, const char *at,
				     const struct traza_text *object)
{
	uint64_t offset, length;

	at += strcspn(at, ":");
	if (!traza_take_word(&at, ":") || !traza_take_field(&at, &offset, ',') ||
	    !traza_take_field(&at, &length, '\0') || length == 0)
		return traza_request_malformed();
	if (object->failed)
		return traza_error_nomem();
	offset = MIN(offset, object->length);
	length = MIN(MIN(length, TRAZA_PACKET_MAX), object->length - offset);
	traza_reply(server, offset + length < object->length ? "m" : "l");
	traza_text_append(&server->reply, traza_text_string(object) + offset, (size_t)length);
	return NULL;
}

void traza_reply_thread(struct traza_gdbserver *server)
{
	unsigned int pid = (unsigned int)traza_inferior_pid(server->inferior);

	if (server->multiprocess)
		traza_text_printf(&server->reply, "p%x.", pid);
	traza_text_printf(&server->reply, "%x", pid);
}

static struct traza_error *serve_supported(struct traza_gdbserver *server, const char *at)
{
	server->multiprocess = strstr(at, "multiprocess+") != NULL;
	traza_text_printf(&server->reply,
			  "PacketSize=%x;QStartNoAckMode+;qXfer:features:read+;qXfer:auxv:read+;"
			  "qXfer:exec-file:read+;qXfer:libraries-svr4:read+;"
			  "qXfer:statictrace:read+;qXfer:traceframe-info:read+;StaticTracepoints+;"
			  "ConditionalTracepoints+;TracepointSource+;QTBuffer:size+%s",
			  TRAZA_PACKET_MAX, server->multiprocess ? ";multiprocess+" : "");
	return NULL;
}

static struct traza_error *serve_no_ack(struct traza_gdbserver *server, TRAZA_UNUSED const char *at)
{
	server->link.quiet = true;
	return traza_reply(server, "OK");
}

/* GDB asks nothing of a target that runs, so it is told of a stop that never took place. */
static struct traza_error *serve_stop_reason(struct traza_gdbserver *server,
					     TRAZA_UNUSED const char *at)
{
	traza_reply(server, "T00thread:");
	traza_reply_thread(server);
	return traza_reply(server, ";");
}

static struct traza_error *serve_continue(struct traza_gdbserver *server, const char *at)
{
	server->resumed = server->run.state == TRAZA_RUN_RECORDING;
	if (server->resumed) {
		traza_link_say(
			&server->link,
			"Waiting for the trace to stop, or for Ctrl-C. Breakpoints are never hit.");
		return NULL;
	}
	traza_link_say(&server->link,
		       "The program was never stopped, and no trace is running to wait for.");
	return serve_stop_reason(server, at);
}

static struct traza_error *serve_step(struct traza_gdbserver *server, const char *at)
{
	traza_link_say(&server->link, "The program is never stopped, so it cannot be stepped.");
	return serve_stop_reason(server, at);
}

static struct traza_error *serve_signal(struct traza_gdbserver *server, const char *at)
{
	traza_link_say(&server->link, "The program is never sent a signal.");
	return serve_stop_reason(server, at);
}

/* `kill` comes here too, and spares the program. */
static struct traza_error *serve_detach(struct traza_gdbserver *server, TRAZA_UNUSED const char *at)
{
	server->frame.tracepoint = NULL;
	traza_run_cleanup(&server->run);
	server->done = true;
	return traza_reply(server, "OK");
}

static const struct traza_request connection_requests[] = {
	{ "qSupported", NULL, serve_supported },
	{ "QStartNoAckMode", NULL, serve_no_ack },
	{ "?", NULL, serve_stop_reason },
	{ "qAttached", "1" },
	{ "qSymbol", "OK" },
	{ "c", NULL, serve_continue, true },
	{ "s", NULL, serve_step, true },
	{ "C", NULL, serve_signal, true },
	{ "S", NULL, serve_signal, true },
	/* GDB has breakpoints of its own in the loader, and cannot `continue` without them. */
	{ "Z0", "OK" },
	{ "z0", "OK" },
	{ "D", NULL, serve_detach },
	{ "k", NULL, serve_detach },
	{ "vKill", NULL, serve_detach },
	{ 0 },
};

static const struct traza_request *find_request(const char **at)
{
	static const struct traza_request *const tables[] = {
		connection_requests,	traza_program_requests, traza_file_requests,
		traza_tracing_requests, traza_frame_requests,	traza_monitor_requests,
	};

	for (size_t i = 0; i < TRAZA_COUNT(tables); i++) {
		for (const struct traza_request *request = tables[i]; request->name; request++) {
			const char *rest = *at;

			if (!traza_take_word(&rest, request->name))
				continue;
			/* A command of one letter has its hexadecimal operand right after it. */
			if (request->name[1] && isalpha((unsigned char)rest[-1]) &&
			    isalpha((unsigned char)rest[0]))
				continue;
			*at = rest;
			return request;
		}
	}
	return NULL;
}

static void send_reply(struct traza_gdbserver *server)
{
	struct traza_text *reply = &server->reply;

	if (reply->failed) {
		traza_text_cleanup(reply);
		traza_link_send(&server->link, "E01", 3);
	} else {
		traza_link_send(&server->link, traza_text_string(reply), reply->length);
	}
	traza_text_clear(reply);
}

/* A request that is not known gets an empty reply. */
static void dispatch(struct traza_gdbserver *server, const char *packet)
{
	const char *at = packet;
	const struct traza_request *request = find_request(&at);
	TRAZA_AUTO(error) struct traza_error *err = NULL;

	server->resumed = false;
	server->link.may_talk = request && request->talks;
	if (request)
		err = request->serve ? request->serve(server, at)
				     : traza_reply(server, request->answer);
	if (err) {
		traza_link_say(&server->link, "traza: %s", traza_error_message(err));
		traza_text_clear(&server->reply);
		traza_reply(server, "E01");
	}
	if (packet[0] == 'k' || server->resumed) {
		traza_text_clear(&server->reply);
		return;
	}
	server->link.may_talk = false;
	send_reply(server);
}

static void end_continue(struct traza_gdbserver *server)
{
	server->resumed = false;
	server->link.may_talk = false;
	traza_error_free(serve_stop_reason(server, ""));
	send_reply(server);
}

void traza_gdbserver_take(struct traza_gdbserver *server, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length && !traza_gdbserver_is_done(server); i++) {
		enum traza_link_input input = traza_link_take(&server->link, bytes[i]);

		if (input == TRAZA_LINK_PACKET)
			dispatch(server, server->link.packet);
		else if (input == TRAZA_LINK_TOO_LONG)
			traza_link_send(&server->link, "E01", 3);
		else if (input == TRAZA_LINK_INTERRUPT && server->resumed)
			end_continue(server);
	}
}

int traza_gdbserver_patience_ms(const struct traza_gdbserver *server)
{
	return server->run.state == TRAZA_RUN_RECORDING ? TICK_MS : -1;
}

void traza_gdbserver_tick(struct traza_gdbserver *server)
{
	traza_run_watch(&server->run, false);
	if (server->resumed && server->run.state != TRAZA_RUN_RECORDING) {
		traza_link_say(&server->link, "The trace has stopped; `tstatus` says why.");
		end_continue(server);
	}
}

bool traza_gdbserver_is_done(const struct traza_gdbserver *server)
{
	return server->done || server->link.broken;
}

struct traza_error *traza_gdbserver_new(struct traza_inferior *inferior, int fd,
					struct traza_gdbserver **out)
{
	struct traza_gdbserver *server = calloc(1, sizeof(*server));

	if (!server)
		return traza_error_nomem();
	server->inferior = inferior;
	server->link.fd = fd;
	server->run = (struct traza_run){ inferior, &server->link };
	for (size_t i = 0; i < TRAZA_HOST_FILES; i++)
		server->files[i] = -1;
	*out = server;
	return NULL;
}

void traza_gdbserver_free(struct traza_gdbserver *server)
{
	if (!server)
		return;
	server->link.may_talk = false;
	traza_run_cleanup(&server->run);
	traza_run_settings_cleanup(&server->settings);
	for (size_t i = 0; i < TRAZA_HOST_FILES; i++)
		traza_fd_cleanup(&server->files[i]);
	traza_text_cleanup(&server->upload.bytes);
	traza_text_cleanup(&server->reply);
	traza_link_cleanup(&server->link);
	free(server);
}
