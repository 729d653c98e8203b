/* The requests that find, show and save frames. */
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "gdb/session.h"

/* A file of `tsave` has no place for $_sdata, so it is saved as a string at this address. */
#define SAVED_TEXT_ADDRESS 1
#define SAVED_TEXT_MAX (UINT16_MAX - 1)

/* What `tfind` asks of a frame: a tracepoint, or an address from @start to @end. */
struct wanted {
	uint64_t tracepoint; /* or 0 */
	uint64_t start;
	uint64_t end;
	struct traza_line line; /* if the range is a line's; its other code counts too */
	bool outside;
	/* In optimised code GDB may give a line's range as the start of its function. */
	bool loosely;
};

static bool parse_wanted(struct traza_gdbserver *server, const char *at, struct wanted *wanted)
{
	if (traza_take_word(&at, "tdp:"))
		return traza_take_field(&at, &wanted->tracepoint, '\0');
	if (traza_take_word(&at, "pc:")) {
		bool sound = traza_take_field(&at, &wanted->start, '\0');

		wanted->end = wanted->start;
		return sound;
	}
	wanted->outside = traza_take_word(&at, "outside:");
	if ((!wanted->outside && !traza_take_word(&at, "range:")) ||
	    !traza_take_field(&at, &wanted->start, ':') ||
	    !traza_take_field(&at, &wanted->end, '\0'))
		return false;
	wanted->line = traza_inferior_line(server->inferior, wanted->start);
	return true;
}

static bool in_range(const struct wanted *wanted, uint64_t address)
{
	return address >= wanted->start && address <= wanted->end;
}

static bool is_wanted(const struct wanted *wanted, const struct traza_gdb_tracepoint *tracepoint,
		      const struct traza_catch *catch)
{
	if (wanted->tracepoint)
		return wanted->tracepoint == (uint64_t)tracepoint->number;

	bool inside = in_range(wanted, catch->pc) || in_range(wanted, catch->marker.address) ||
		      traza_line_equal(wanted->line, catch->marker.line);

	for (size_t i = 0; wanted->loosely && i < tracepoint->address_count; i++)
		inside |= in_range(wanted, tracepoint->addresses[i]);
	return inside != wanted->outside;
}

static bool may_be_found(const struct traza_gdb_tracepoints *all, const struct wanted *wanted)
{
	for (size_t i = 0; i < all->count; i++) {
		const struct traza_gdb_tracepoint *tracepoint = &all->items[i];

		for (size_t k = 0; tracepoint->hits > 0 && k < tracepoint->catch_count; k++) {
			if (is_wanted(wanted, tracepoint, &tracepoint->catches[k]))
				return true;
		}
	}
	return false;
}

static struct traza_error *seek(struct traza_gdbserver *server, uint64_t number,
				struct traza_frame *frame)
{
	*frame = (struct traza_frame){ 0 };
	return server->run.frames ? traza_frames_seek(server->run.frames, number, frame) : NULL;
}

static struct traza_error *search(struct traza_gdbserver *server, const char *at,
				  struct traza_frame *frame)
{
	struct wanted wanted = { 0 };

	if (!parse_wanted(server, at, &wanted))
		return traza_request_malformed();
	wanted.loosely = !wanted.outside && !may_be_found(&server->run.tracepoints, &wanted);
	if (!may_be_found(&server->run.tracepoints, &wanted))
		return NULL;
	for (uint64_t number = server->frame.tracepoint ? server->frame.number + 1 : 0;; number++) {
		TRAZA_TRY(seek(server, number, frame));
		if (!frame->tracepoint || is_wanted(&wanted, frame->tracepoint, frame->catch))
			return NULL;
		if (number % UINT16_MAX == 0)
			traza_link_keep_alive(&server->link);
	}
}

/* A search that fails leaves the frame as it was. Frame -1 comes as ffffffff. */
static struct traza_error *serve_find(struct traza_gdbserver *server, const char *at)
{
	struct traza_frame frame = { 0 };
	const char *rest = at;
	uint64_t number;

	if (!traza_take_field(&rest, &number, '\0'))
		TRAZA_TRY(search(server, at, &frame));
	else if (number == UINT32_MAX)
		server->frame.tracepoint = NULL;
	else
		TRAZA_TRY(seek(server, number, &frame));
	if (!frame.tracepoint)
		return traza_reply(server, "F-1");
	server->frame = frame;
	traza_text_printf(&server->reply, "F%" PRIx64 "T%x", frame.number,
			  (unsigned int)frame.tracepoint->number);
	return NULL;
}

static struct traza_error *serve_data(struct traza_gdbserver *server, const char *at)
{
	TRAZA_AUTO(text) struct traza_text data = { 0 };
	struct traza_frame frame = { 0 };

	if (server->frame.tracepoint)
		TRAZA_TRY(seek(server, server->frame.number, &frame));
	if (!frame.tracepoint)
		return traza_reply(server, "E01");
	TRAZA_TRY(traza_frames_describe(server->run.frames, &data));
	traza_text_append(&data, "", 1); /* for GDB's printf */
	return traza_reply_part(server, at, &data);
}

static uint64_t saved_address(const struct traza_gdb_tracepoint *tracepoint)
{
	return tracepoint->catch_count ? tracepoint->catches[0].pc : tracepoint->addresses[0];
}

/*
 * The pieces are the tracepoint and its location. That is saved as one address: GDB finds no pc in
 * a file for a tracepoint that has several, and cannot read -probe-stap back.
 */
static bool reply_piece(struct traza_gdbserver *server,
			const struct traza_gdb_tracepoint *tracepoint, size_t piece)
{
	unsigned int number = (unsigned int)tracepoint->number;
	uint64_t address = saved_address(tracepoint);
	char location[32];

	snprintf(location, sizeof(location), "*0x%" PRIx64, address);
	if (piece == 0) {
		traza_text_printf(&server->reply, "T%x:%" PRIx64 ":%c:0:%" PRIx64, number, address,
				  tracepoint->enabled ? 'E' : 'D', tracepoint->pass_count);
	} else if (piece == 1) {
		traza_text_printf(&server->reply, "Z%x:%" PRIx64 ":at:0:%zx:", number, address,
				  strlen(location));
		traza_text_add_hex_string(&server->reply, location);
	}
	return piece <= 1;
}

static struct traza_error *serve_next_piece(struct traza_gdbserver *server,
					    TRAZA_UNUSED const char *at)
{
	const struct traza_gdb_tracepoints *all = &server->run.tracepoints;

	for (; server->listed_tracepoints < all->count; server->listed_tracepoints++) {
		if (reply_piece(server, &all->items[server->listed_tracepoints],
				server->listed_pieces++))
			return NULL;
		server->listed_pieces = 0;
	}
	return traza_reply(server, "l");
}

static struct traza_error *serve_first_piece(struct traza_gdbserver *server, const char *at)
{
	server->listed_tracepoints = 0;
	server->listed_pieces = 0;
	return serve_next_piece(server, at);
}

/* Replaces the bytes of @upload with the next frame, in GDB's format; with none, at the end. */
static struct traza_error *load_frame(struct traza_gdbserver *server, struct traza_upload *upload)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	struct traza_frame frame;

	upload->offset += upload->bytes.length;
	traza_text_clear(&upload->bytes);
	TRAZA_TRY(seek(server, upload->frame, &frame));
	if (!frame.tracepoint)
		return NULL;
	TRAZA_TRY(traza_frames_describe(server->run.frames, &text));
	upload->frame++;

	size_t length = MIN(text.length, SAVED_TEXT_MAX);
	struct __attribute__((packed)) {
		uint16_t tracepoint;
		uint32_t size; /* of the rest */
		char kind;
		uint64_t address;
		uint16_t length;
	} header = { htole16((uint16_t)frame.tracepoint->number), 0, 'M',
		     htole64(SAVED_TEXT_ADDRESS), htole16((uint16_t)(length + 1)) };

	header.size =
		htole32((uint32_t)(sizeof(header) - offsetof(typeof(header), kind) + length + 1));
	traza_text_append(&upload->bytes, &header, sizeof(header));
	traza_text_append(&upload->bytes, text.data, length);
	traza_text_append(&upload->bytes, "", 1);
	return upload->bytes.failed ? traza_error_nomem() : NULL;
}

static struct traza_error *check_stopped(const struct traza_gdbserver *server)
{
	if (server->run.state == TRAZA_RUN_NOT_STARTED)
		return traza_error_new(TRAZA_ERR_USAGE, "there is no trace to save");
	if (server->run.state == TRAZA_RUN_RECORDING)
		return traza_error_new(TRAZA_ERR_USAGE, "use `tstop` before `tsave`");
	return NULL;
}

static struct traza_error *serve_buffer(struct traza_gdbserver *server, const char *at)
{
	struct traza_upload *upload = &server->upload;
	uint64_t offset, length;

	if (!traza_take_field(&at, &offset, ',') || !traza_take_field(&at, &length, '\0'))
		return traza_request_malformed();
	TRAZA_TRY(check_stopped(server));
	if (offset < upload->offset) {
		traza_text_clear(&upload->bytes);
		*upload = (struct traza_upload){ .bytes = upload->bytes };
	}
	if (offset == 0)
		traza_link_say(
			&server->link,
			"GDB's file cannot hold $_sdata; in it, `x/s %d` shows a frame's event.\n"
			"`tsave -r DIR` saves a trace that `traza print` reads.",
			SAVED_TEXT_ADDRESS);
	for (length = MIN(length, TRAZA_PACKET_MAX / 2); length > 0;) {
		uint64_t skip = offset - upload->offset;

		if (skip >= upload->bytes.length) {
			TRAZA_TRY(load_frame(server, upload));
			if (upload->bytes.length == 0)
				break;
			continue;
		}

		size_t part = (size_t)MIN(length, upload->bytes.length - skip);

		traza_text_add_hex(&server->reply, upload->bytes.data + skip, part);
		offset += part;
		length -= part;
	}
	return traza_reply(server, server->reply.length ? "" : "l");
}

static struct traza_error *serve_save(struct traza_gdbserver *server, const char *at)
{
	TRAZA_AUTO(text) struct traza_text path = { 0 };

	if (!traza_take_text(&at, &path) || *at || path.length == 0)
		return traza_request_malformed();
	TRAZA_TRY(check_stopped(server));
	TRAZA_TRY(
		traza_capture_save(server->run.capture, path.data, traza_run_pulse(&server->run)));
	return traza_reply(server, "OK");
}

const struct traza_request traza_frame_requests[] = {
	{ "QTFrame:", NULL, serve_find, true },
	{ "qXfer:statictrace:read:", NULL, serve_data },
	{ "qTfP", NULL, serve_first_piece },
	{ "qTsP", NULL, serve_next_piece },
	{ "qTBuffer:", NULL, serve_buffer, true },
	{ "QTSave:", NULL, serve_save, true },
	{ 0 },
};
