#include "record/remains.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "record/place.h"

#define FILES_MAX (1 << 20)
#define METADATA_MAX (256 << 20)

struct scan {
	traza_packet_fn *visit; /* may be NULL */
	void *context;
	struct traza_packet_header last;
	uint64_t size; /* of the whole packets */
	uint64_t events;
};

/* A write that was cut off leaves a short packet, or zeros after a machine's crash. */
static bool is_torn(const struct traza_packet_header *packet, ssize_t got)
{
	return got >= 0 && (got < (ssize_t)sizeof(*packet) || packet->magic == 0 ||
			    traza_packet_size(packet, UINT64_MAX));
}

/* Returns whether the file now ends with a whole packet. Other damage is left for the reader. */
static bool scan_file(int fd, struct scan *scan)
{
	struct stat status;

	if (fstat(fd, &status) != 0)
		return false;
	while (scan->size < (uint64_t)status.st_size) {
		struct traza_packet_header packet = { 0 };
		ssize_t got = pread(fd, &packet, sizeof(packet), (off_t)scan->size);
		size_t size = traza_packet_size(&packet, (uint64_t)status.st_size - scan->size);

		if (size == 0)
			return is_torn(&packet, got) && ftruncate(fd, (off_t)scan->size) == 0;
		if (scan->visit && packet.events > 0)
			scan->visit(scan->context, &packet);
		scan->last = packet;
		scan->size += size;
		scan->events += packet.events;
	}
	return true;
}

static int check_uuid(void *uuid, int folder, const char *name)
{
	TRAZA_AUTO(fd) int fd = traza_place_open(folder, name, O_RDONLY);
	struct traza_packet_header packet;

	return fd >= 0 && read(fd, &packet, sizeof(packet)) == sizeof(packet) &&
	       packet.magic == TRAZA_PACKET_MAGIC &&
	       memcmp(packet.uuid, uuid, sizeof(packet.uuid)) != 0;
}

bool traza_remains_are_foreign(int folder, const uint8_t *uuid)
{
	return traza_place_each(folder, check_uuid, (void *)uuid) != 0;
}

static bool metadata_says(int folder, const char *name, const char *words)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	return traza_file_read(folder, name, METADATA_MAX, &text) == 0 &&
	       strstr(traza_text_string(&text), words);
}

bool traza_remains_are_unfinished(const char *metadata)
{
	return metadata_says(AT_FDCWD, metadata, "recording = \"active\";");
}

static int count_finished(void *count, int parent, const char *name)
{
	TRAZA_AUTO(fd) int folder = traza_place_open(parent, name, O_RDONLY | O_DIRECTORY);

	if (strncmp(name, "piece-", strlen("piece-")) == 0)
		return traza_place_each(folder, count_finished, count);
	if (!traza_trace_name_valid(name))
		return 0;
	++*(size_t *)count;
	return !metadata_says(folder, "metadata", "recording = \"complete\";");
}

bool traza_remains_are_finished(const char *home)
{
	TRAZA_AUTO(fd) int folder = open(home, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	size_t count = 0;

	return traza_place_each(folder, count_finished, &count) == 0 && count > 0;
}

static int has_events(TRAZA_UNUSED void *context, int folder, const char *name)
{
	TRAZA_AUTO(fd) int fd = traza_place_open(folder, name, O_RDONLY);
	struct traza_packet_header packet;

	return fd < 0 || (read(fd, &packet, sizeof(packet)) == sizeof(packet) &&
			  packet.magic == TRAZA_PACKET_MAGIC && packet.events > 0);
}

void traza_remains_remove_empty(int parent, const char *name)
{
	TRAZA_AUTO(fd) int folder = traza_place_open(parent, name, O_RDONLY | O_DIRECTORY);

	if (folder >= 0 && traza_place_each(folder, has_events, NULL) == 0)
		traza_place_remove(parent, name);
}

static int count_file(void *context, TRAZA_UNUSED int folder, const char *name)
{
	struct traza_streams *streams = context;
	const char *number = strrchr(name, '_');
	size_t index = number ? strtoul(number + 1, NULL, 10) : 0;

	if (index >= FILES_MAX || strcmp(name, traza_streams_file_name(streams, index).text) != 0)
		return 0;
	if (!traza_array_reserve(&streams->files, &streams->capacity, index + 1,
				 sizeof(*streams->files)))
		return ENOMEM;
	while (streams->count <= index)
		streams->files[streams->count++] =
			(struct traza_stream_file){ .end = UINT64_MAX, .fd = -1 };
	return 0;
}

int traza_remains_take_streams(struct traza_streams *streams, uint64_t *events,
			       traza_packet_fn *visit, void *context)
{
	int code = traza_place_each(streams->folder, count_file, streams);

	for (size_t i = 0; i < streams->count && code == 0; i++) {
		TRAZA_AUTO(fd)
		int fd = traza_place_open(streams->folder, traza_streams_file_name(streams, i).text,
					  O_RDWR);
		struct scan scan = { visit, context };

		if (fd < 0 && errno != ENOENT)
			return errno;
		if (fd >= 0 && scan_file(fd, &scan))
			streams->files[i].end = scan.last.end;
		streams->files[i].size = scan.size;
		streams->bytes += scan.size;
		*events += scan.events;
	}
	return code;
}

void traza_remains_take_losses(struct traza_losses *losses, int folder, const char *name)
{
	TRAZA_AUTO(fd) int fd = traza_place_open(folder, name, O_RDWR);
	struct scan scan = { NULL };

	if (fd >= 0 && scan_file(fd, &scan) && scan.size >= 2 * sizeof(scan.last))
		*losses = (struct traza_losses){ traza_fd_move(&fd), scan.last, scan.size,
						 scan.last.discarded };
	else
		unlinkat(folder, name, 0);
}
