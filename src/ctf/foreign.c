#include "ctf/foreign.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "ctf/find.h"
#include "ctf/metadata.h"

#define FILES_TO_TRY 64

static const struct format {
	const char *start;
	const char *what;
	const char *cure; /* the file's name goes between this and @rest, if there is a @rest */
	const char *rest;
} formats[] = {
	{ "PERFILE2", "a recording of perf", "convert it: perf data convert -i ", " --to-ctf=DIR" },
	{ "2ELIFREP", "a recording of perf", "convert it: perf data convert -i ", " --to-ctf=DIR" },
	{ "\x17\x08\x44tracing", "a trace.dat of trace-cmd", "read it: trace-cmd report -i ",
	  "; or convert it with the plugin babeltrace2-ftrace-to-ctf" },
	{ "# tracer: ", "the text of ftrace", "record with perf instead, and convert that", NULL },
	{ "\xc1\x1f\xfc\xc1", "one stream of a CTF trace",
	  "name the folder that has it and its `metadata`" },
	{ "\xc1\xfc\x1f\xc1", "one stream of a CTF trace",
	  "name the folder that has it and its `metadata`" },
	{ "\x7f"
	  "ELF",
	  "a program", "to trace it: traza record -- ", "" },
	{ "Nettrace", "a .NET EventPipe trace", "convert it: dotnet-trace convert ",
	  " --format Chromium" },
	{ "{\"traceEvents\"", "a Chrome trace", "Perfetto's viewer opens it" },
	{ "\xd4\xc3\xb2\xa1", "a packet capture", "read it: tcpdump -r ", "" },
	{ "\x0a\x0d\x0d\x0a", "a packet capture", "read it: tcpdump -r ", "" },
	{ "Ftrace!", "a part of uftrace's data", "read it: uftrace replay" },
};

static struct traza_error *describe(const char *path, const struct format *format)
{
	TRAZA_AUTO(text) struct traza_text cure = { 0 };

	traza_text_add(&cure, format->cure);
	if (format->rest) {
		traza_text_add_shell_word(&cure, path);
		traza_text_add(&cure, format->rest);
	}
	return traza_error_hint(
		traza_error_new(TRAZA_ERR_FAILED, "%s is %s, not a CTF trace", path, format->what),
		"%s", traza_text_string(&cure));
}

struct traza_error *traza_foreign_file(const char *path, int fd)
{
	static const struct format metadata = {
		.what = "the metadata of a trace",
		.cure = "put it beside the streams as `metadata`, and name that folder",
	};
	char start[64];
	ssize_t got = pread(fd, start, sizeof(start), 0);

	if (got == 0)
		return traza_error_new(TRAZA_ERR_FAILED, "%s is empty", path);
	for (size_t i = 0; got > 0 && i < TRAZA_COUNT(formats); i++) {
		size_t length = strlen(formats[i].start);

		if ((size_t)got >= length && memcmp(start, formats[i].start, length) == 0)
			return describe(path, &formats[i]);
	}
	/* A tar file starts with a name, which could be anything. */
	if (got > 0 && !memchr(start + 37, 0, got > 37 ? (size_t)got - 37 : 0) &&
	    traza_metadata_sniff(start, (size_t)got))
		return describe(path, &metadata);
	return NULL;
}

/* What the file @name in @folder suggests, or NULL. */
static struct traza_error *explain_by_file(const char *folder, const char *name)
{
	TRAZA_AUTO(heap) char *path = traza_path_join(folder, name);
	struct stat status;
	uint32_t magic = 0;

	if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return NULL;

	TRAZA_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || pread(fd, &magic, sizeof(magic), 0) < 0)
		return NULL;
	if (magic == TRAZA_PACKET_MAGIC || __builtin_bswap32(magic) == TRAZA_PACKET_MAGIC)
		return traza_error_new(TRAZA_ERR_FAILED,
				       "it has stream files, such as %s, but not the file "
				       "`metadata` that describes them; copy that beside them",
				       name);
	if (strstr(name, ".tar") || strstr(name, ".tgz") || strstr(name, ".zip"))
		return traza_error_new(TRAZA_ERR_FAILED, "to look in the archive %s, name it",
				       path);
	return strstr(name, ".dat") ? traza_foreign_file(path, fd) : NULL;
}

struct traza_error *traza_foreign_folder(const char *path)
{
	TRAZA_AUTO(dir) DIR *dir = opendir(path);
	TRAZA_AUTO(error) struct traza_error *why = NULL;

	for (int i = 0; dir && !why && i < FILES_TO_TRY; i++) {
		const struct dirent *entry = readdir(dir);

		if (!entry)
			break;
		why = explain_by_file(path, entry->d_name);
	}
	return traza_error_hint(
		traza_error_new(TRAZA_ERR_FAILED, "there is no trace in %s", path), "%s",
		why ? traza_error_message(why) : "a trace is a folder with a file `metadata`");
}
