/* The requests by which GDB learns of the program: its thread, files, registers and memory. */
#include <inttypes.h>
#include <string.h>

#include "gdb/session.h"

#define REGISTERS_BEFORE_PC 16
#define SEMAPHORE_SIZE 2

static struct traza_error *serve_current_thread(struct traza_gdbserver *server,
						TRAZA_UNUSED const char *at)
{
	traza_reply(server, "QC");
	traza_reply_thread(server);
	return NULL;
}

static struct traza_error *serve_threads(struct traza_gdbserver *server,
					 TRAZA_UNUSED const char *at)
{
	traza_reply(server, "m");
	traza_reply_thread(server);
	return NULL;
}

static struct traza_error *reply_string(struct traza_gdbserver *server, const char *at,
					const char *string)
{
	TRAZA_AUTO(text) struct traza_text object = { 0 };

	traza_text_add(&object, string);
	return traza_reply_part(server, at, &object);
}

static struct traza_error *serve_features(struct traza_gdbserver *server, const char *at)
{
	return reply_string(server, at,
			    "<target><architecture>i386:x86-64</architecture>"
			    "<osabi>GNU/Linux</osabi></target>");
}

/* No memory is collected, so in a frame GDB shows every variable as unavailable. */
static struct traza_error *serve_frame_info(struct traza_gdbserver *server, const char *at)
{
	return reply_string(server, at, "<traceframe-info></traceframe-info>");
}

static struct traza_error *serve_executable(struct traza_gdbserver *server, const char *at)
{
	return reply_string(server, at, traza_inferior_path(server->inferior));
}

static struct traza_error *serve_auxv(struct traza_gdbserver *server, const char *at)
{
	return traza_reply_part(server, at, traza_inferior_auxv(server->inferior));
}

static void add_attribute_text(struct traza_text *xml, const char *text)
{
	for (; *text; text++) {
		if (strchr("&<>\"'", *text))
			traza_text_printf(xml, "&#%d;", *text);
		else
			traza_text_append(xml, text, 1);
	}
}

/* GDB only needs `lm` to differ between libraries, so the loader's own list is not read. */
static struct traza_error *serve_libraries(struct traza_gdbserver *server, const char *at)
{
	TRAZA_AUTO(text) struct traza_text xml = { 0 };
	struct traza_library library;

	if (strstr(at, ":0,")) /* the first part */
		TRAZA_TRY(traza_inferior_refresh(server->inferior));
	traza_text_add(&xml, "<library-list-svr4 version=\"1.0\">");
	for (size_t i = 0; traza_inferior_library(server->inferior, i, &library); i++) {
		traza_text_add(&xml, "<library name=\"");
		add_attribute_text(&xml, library.path);
		traza_text_printf(&xml,
				  "\" lm=\"0x%" PRIx64 "\" l_addr=\"0x%" PRIx64
				  "\" l_ld=\"0x%" PRIx64 "\" lmid=\"0x0\"/>",
				  library.dynamic, library.bias, library.dynamic);
	}
	traza_text_add(&xml, "</library-list-svr4>");
	return traza_reply_part(server, at, &xml);
}

/* Only a frame's pc is known. GDB insists on one for the live thread too, and gets 0. */
static struct traza_error *serve_registers(struct traza_gdbserver *server,
					   TRAZA_UNUSED const char *at)
{
	uint64_t pc = htole64(server->frame.tracepoint ? server->frame.catch->pc : 0);

	for (int i = 0; i < REGISTERS_BEFORE_PC; i++)
		traza_reply(server, "xxxxxxxxxxxxxxxx");
	traza_text_add_hex(&server->reply, &pc, sizeof(pc));
	return NULL;
}

static bool is_semaphore(const struct traza_gdbserver *server, uint64_t address, uint64_t length)
{
	size_t count;
	const struct traza_probe *markers = traza_inferior_markers(server->inferior, &count);

	for (size_t i = 0; length == SEMAPHORE_SIZE && i < count; i++) {
		if (markers[i].semaphore == address)
			return true;
	}
	return false;
}

static struct traza_error *serve_read(struct traza_gdbserver *server, const char *at)
{
	char bytes[TRAZA_PACKET_MAX / 2];
	uint64_t address, length;

	if (!traza_take_field(&at, &address, ',') || !traza_take_field(&at, &length, '\0'))
		return traza_request_malformed();

	size_t got = traza_inferior_read(server->inferior, address, !server->frame.tracepoint,
					 bytes, (size_t)MIN(length, sizeof(bytes)));

	if (got == 0)
		return traza_reply(server, is_semaphore(server, address, length) ? "0000" : "E01");
	traza_text_add_hex(&server->reply, bytes, got);
	return NULL;
}

/* For -probe-stap, GDB raises the probe's semaphore. A recording has no need of that. */
static struct traza_error *serve_write(struct traza_gdbserver *server, const char *at)
{
	uint64_t address, length;

	if (!traza_take_field(&at, &address, ',') || !traza_take_field(&at, &length, ':'))
		return traza_request_malformed();
	return traza_reply(server, is_semaphore(server, address, length) ? "OK" : "E01");
}

const struct traza_request traza_program_requests[] = {
	{ "H", "OK" },
	{ "T", "OK" },
	{ "qC", NULL, serve_current_thread },
	{ "qfThreadInfo", NULL, serve_threads },
	{ "qsThreadInfo", "l" },
	{ "qXfer:features:read:", NULL, serve_features },
	{ "qXfer:traceframe-info:read:", NULL, serve_frame_info },
	{ "qXfer:exec-file:read:", NULL, serve_executable },
	{ "qXfer:auxv:read:", NULL, serve_auxv },
	{ "qXfer:libraries-svr4:read:", NULL, serve_libraries },
	{ "g", NULL, serve_registers },
	{ "G", "E01" },
	{ "P", "E01" },
	{ "m", NULL, serve_read },
	{ "M", NULL, serve_write },
	{ 0 },
};
