/*
 * GDB's remote protocol, against a made-up program whose every recording gives one small trace.
 * Each line of the input is framed as a request; one that starts with ^C goes as it is instead.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "gdb/capture.h"
#include "gdb/server.h"

#define EVENTS 5000 /* enough for two milestones */
#define CODE 0x1000
#define FUNCTION_SIZE 0x100
#define LINE_SIZE 0x10

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct traza_inferior {
	struct traza_text auxv;
};

struct traza_capture {
	uint64_t polls;
};

static char folder[] = "/tmp/traza-fuzz-XXXXXX";
static int folder_fd = -1;

static const struct traza_probe markers[] = {
	{ 0x1010, 0x1010, 0x4004, { "/src/app.c", 2 }, "db:query", "id", 1 },
	{ 0x1050, 0x1050, 0x4004, { NULL, 0 }, "db:query", NULL, 0 },
	{ 0x1130, 0x1130, 0x400c, { "/src/app.c", 20 }, "db:work_begin", "id", 1 },
	{ 0x2000, 0x1134, 0x400c, { "/src/app.c", 20 }, "db:work_end", "", 0, true },
};

static const char metadata[] =
	"/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };"
	"env { hostname = \"host\"; }; clock { name = c; };"
	"typealias integer { size = 8; } := u8;"
	"stream { event.header := struct { u8 id;"
	"	integer { size = 16; align = 8; map = clock.c.value; } timestamp; }; };"
	"event { id = 0; name = \"db:query\"; fields := struct { u8 id; }; };"
	"event { id = 1; name = \"db:work_begin\"; fields := struct { u8 id; }; };"
	"event { id = 2; name = \"db:work_end\"; };";

static void put_file(const char *name, const void *bytes, size_t length)
{
	TRAZA_AUTO(fd) int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || traza_file_write(fd, bytes, length) != 0)
		abort();
}

static void remove_trace(void)
{
	unlinkat(folder_fd, "metadata", 0);
	unlinkat(folder_fd, "stream", 0);
	rmdir(folder);
}

static void make_trace(void)
{
	TRAZA_AUTO(text) struct traza_text stream = { 0 };

	if (!mkdtemp(folder) || (folder_fd = open(folder, O_DIRECTORY | O_CLOEXEC)) < 0)
		abort();
	atexit(remove_trace);
	for (unsigned int i = 0; i < EVENTS; i++) {
		uint8_t id = i % 100 < 3 ? i % 100 : 0;
		uint8_t event[] = { id, (uint8_t)(i / 3), (uint8_t)(i / 3 >> 8), (uint8_t)i };

		traza_text_append(&stream, event, sizeof(event) - (id == 2));
	}
	put_file("metadata", metadata, strlen(metadata));
	put_file("stream", stream.data, stream.length);
}

pid_t traza_inferior_pid(TRAZA_UNUSED const struct traza_inferior *inferior)
{
	return 1234;
}

bool traza_inferior_is_alive(TRAZA_UNUSED const struct traza_inferior *inferior)
{
	return true;
}

const char *traza_inferior_path(TRAZA_UNUSED const struct traza_inferior *inferior)
{
	return "/bin/a$#*}pp";
}

const struct traza_text *traza_inferior_auxv(const struct traza_inferior *inferior)
{
	return &inferior->auxv;
}

struct traza_error *traza_inferior_refresh(TRAZA_UNUSED struct traza_inferior *inferior)
{
	return NULL;
}

const struct traza_probe *traza_inferior_markers(TRAZA_UNUSED const struct traza_inferior *inferior,
						 size_t *count)
{
	*count = TRAZA_COUNT(markers);
	return markers;
}

bool traza_inferior_library(TRAZA_UNUSED const struct traza_inferior *inferior, size_t index,
			    struct traza_library *out)
{
	*out = (struct traza_library){ "/lib/<a&b>.so", 0x7000, 0x7100 };
	return index == 0;
}

static bool is_code(uint64_t address)
{
	return address - CODE < UINT64_C(3) * FUNCTION_SIZE;
}

struct traza_line traza_inferior_line(TRAZA_UNUSED struct traza_inferior *inferior,
				      uint64_t address)
{
	if (!is_code(address))
		return (struct traza_line){ 0 };
	return (struct traza_line){ "/src/app.c", (int)(address - CODE) / LINE_SIZE + 1 };
}

void traza_inferior_function(struct traza_inferior *inferior, uint64_t address,
			     TRAZA_UNUSED const struct traza_function_hint *hint,
			     struct traza_function *out)
{
	uint64_t start = address - address % FUNCTION_SIZE;

	if (!is_code(address) ||
	    !traza_array_reserve(&out->spans, &out->capacity, 1, sizeof(*out->spans)))
		return;
	out->name = "work";
	out->line = traza_inferior_line(inferior, start);
	out->spans[out->count++] = (struct traza_span){ start, start + FUNCTION_SIZE };
}

size_t traza_inferior_read(TRAZA_UNUSED struct traza_inferior *inferior, uint64_t address,
			   TRAZA_UNUSED bool live, void *bytes, size_t length)
{
	memset(bytes, '#', length);
	return is_code(address) ? length : 0;
}

int traza_inferior_open_file(TRAZA_UNUSED const struct traza_inferior *inferior, const char *path)
{
	return path[0] == '/' ? openat(folder_fd, "stream", O_RDONLY | O_CLOEXEC) : -ENOENT;
}

struct traza_error *traza_capture_start(const struct traza_capture_spec *spec,
					TRAZA_UNUSED struct traza_pulse pulse,
					struct traza_capture **out)
{
	if (!spec->selection[0])
		abort(); /* It would record everything. */
	if (spec->output && spec->output[0] == '/')
		return traza_error_errno(EACCES, "cannot make %s", spec->output);
	*out = calloc(1, sizeof(**out));
	return *out ? NULL : traza_error_nomem();
}

const char *traza_capture_trace(TRAZA_UNUSED const struct traza_capture *capture)
{
	return folder;
}

struct traza_error *traza_capture_poll(struct traza_capture *capture,
				       struct traza_capture_progress *progress)
{
	uint64_t polls = ++capture->polls;

	*progress = (struct traza_capture_progress){ EVENTS, polls, polls / 2, polls << 10,
						     polls == 3 };
	return polls < 5 ? NULL : traza_error_new(TRAZA_ERR_FAILED, "the recorder has died");
}

struct traza_error *traza_capture_stop(struct traza_capture *capture,
				       TRAZA_UNUSED struct traza_pulse pulse,
				       struct traza_capture_progress *progress)
{
	return traza_capture_poll(capture, progress);
}

struct traza_error *traza_capture_save(struct traza_capture *capture, TRAZA_UNUSED const char *path,
				       TRAZA_UNUSED struct traza_pulse pulse)
{
	if (!capture)
		abort();
	return NULL;
}

void traza_capture_free(struct traza_capture *capture)
{
	free(capture);
}

static void send_line(struct traza_gdbserver *server, const char *line, size_t length)
{
	uint8_t sum = 0;
	char end[4];

	if (length > 0 && line[0] == '\003') {
		traza_gdbserver_take(server, line, length);
		return;
	}
	for (size_t i = 0; i < length; i++)
		sum += (uint8_t)line[i];
	snprintf(end, sizeof(end), "#%02x", sum);
	traza_gdbserver_take(server, "$", 1);
	traza_gdbserver_take(server, line, length);
	traza_gdbserver_take(server, end, strlen(end));
}

/* Whatever was asked, the answer is acknowledgements and whole packets with right checksums. */
static void check_replies(int fd)
{
	size_t size = (size_t)lseek(fd, 0, SEEK_CUR);
	TRAZA_AUTO(heap) char *text = calloc(1, size + 3);

	if (!text || pread(fd, text, size, 0) != (ssize_t)size)
		abort();
	for (size_t at = 0; at < size; at++) {
		uint8_t sum = 0;
		char digits[3];

		if (text[at] == '+' || text[at] == '-')
			continue;
		if (text[at] != '$')
			abort();
		for (at++; text[at] != '#'; at++) {
			if (at == size || text[at] == '$' || text[at] == '*')
				abort();
			sum += (uint8_t)text[at];
		}
		snprintf(digits, sizeof(digits), "%02x", sum);
		if (memcmp(text + at + 1, digits, 2) != 0)
			abort();
		at += 2;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	TRAZA_AUTO(fd) int replies = memfd_create("replies", MFD_CLOEXEC);
	struct traza_inferior inferior = { 0 };
	TRAZA_AUTO(gdbserver) struct traza_gdbserver *server = NULL;

	if (folder_fd < 0)
		make_trace();
	if (replies < 0 || traza_gdbserver_new(&inferior, replies, &server))
		abort();
	for (const char *at = (const char *)data; size > 0;) {
		const char *end = memchr(at, '\n', size);
		size_t length = end ? (size_t)(end - at) : size;

		send_line(server, at, length);
		traza_gdbserver_tick(server);
		length += end != NULL;
		at += length;
		size -= length;
	}
	check_replies(replies);
	return 0;
}
