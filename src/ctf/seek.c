#include "ctf/seek.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "ctf/packet.h"
#include "ctf/plan.h"

#define INDEX_MAGIC UINT32_C(0xC1F1DCC1)
#define INDEX_HEADER_BYTES 16
#define INDEX_ENTRY_MIN_BYTES 56

/* Stepping from header to header is faster than searching, up to about this many packets. */
#define PACKETS_TO_STEP 16
#define PACKETS_TO_DECODE 3 /* the same, where ends cannot be trusted, and events must be read */

/*
 * An index only says where packets may start. Each is read to be sure, so a stale or wrong index
 * costs some time and nothing else.
 */
struct index {
	int fd; /* -1 if there is none */
	uint32_t entry_bytes;
	uint64_t count;
};

static void traza_index_cleanup(struct index *index)
{
	traza_fd_cleanup(&index->fd);
}

static struct index open_index(const struct traza_file *file)
{
	const char *slash = strrchr(file->path, '/');
	const char *name = slash ? slash + 1 : file->path;
	TRAZA_AUTO(heap) char *path = NULL;
	struct index none = { .fd = -1 };
	struct stat status;
	uint32_t header[4];

	if (file->archived ||
	    asprintf(&path, "%.*sindex/%s.idx", (int)(name - file->path), file->path, name) < 0) {
		path = NULL;
		return none;
	}

	TRAZA_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 || fstat(fd, &status) != 0 ||
	    pread(fd, header, sizeof(header), 0) != (ssize_t)sizeof(header) ||
	    be32toh(header[0]) != INDEX_MAGIC || be32toh(header[1]) != 1 ||
	    be32toh(header[3]) < INDEX_ENTRY_MIN_BYTES)
		return none;
	return (struct index){ traza_fd_move(&fd), be32toh(header[3]),
			       ((uint64_t)status.st_size - INDEX_HEADER_BYTES) /
				       be32toh(header[3]) };
}

/* The first offset from @from on that @index has, or TRAZA_NO_PACKET. */
static uint64_t look_up(const struct index *index, uint64_t from)
{
	uint64_t found = TRAZA_NO_PACKET;

	for (uint64_t low = 0, high = index->count; low < high;) {
		uint64_t middle = low + (high - low) / 2;
		uint64_t offset;

		if (pread(index->fd, &offset, sizeof(offset),
			  (off_t)(INDEX_HEADER_BYTES + middle * index->entry_bytes)) !=
		    (ssize_t)sizeof(offset))
			return TRAZA_NO_PACKET;
		if (be64toh(offset) < from) {
			low = middle + 1;
		} else {
			high = middle;
			found = be64toh(offset);
		}
	}
	return found;
}

struct seeker {
	struct traza_file *file;
	struct traza_window *window;
	struct traza_frame *frame;
	struct index index;
};

static void traza_seeker_cleanup(struct seeker *seeker)
{
	traza_frame_cleanup(&seeker->frame);
	traza_index_cleanup(&seeker->index);
}

/* Whether there is a whole packet at @offset. Short of memory there seems to be none. */
static bool probe(struct seeker *seeker, uint64_t offset)
{
	if (offset >= seeker->file->size)
		return false;

	TRAZA_AUTO(error)
	struct traza_error *err =
		traza_frame_read(seeker->frame, seeker->window, seeker->file, offset, 0);

	return !err && !seeker->frame->cut && seeker->frame->layout->seekable;
}

static bool begins_before(struct seeker *seeker, uint64_t offset, int64_t time)
{
	return probe(seeker, offset) && seeker->frame->begin < time;
}

static struct traza_error *next_packet(struct seeker *seeker, uint64_t from, uint64_t limit,
				       uint64_t *found)
{
	*found = look_up(&seeker->index, from);
	if (probe(seeker, *found))
		return NULL;
	return traza_packet_search(seeker->window, seeker->file, from, limit, found);
}

static bool is_worth_searching(const struct traza_frame *sample, uint64_t bytes)
{
	return bytes > TRAZA_WINDOW_MIN &&
	       bytes / (sample->has_end ? PACKETS_TO_STEP : PACKETS_TO_DECODE) > sample->size;
}

struct traza_error *traza_seek(struct traza_file *file, struct traza_window *window, int64_t time,
			       uint64_t *offset)
{
	TRAZA_AUTO(seeker) struct seeker seeker = { file, window, .index.fd = -1 };
	uint64_t start = *offset;
	uint64_t high = file->size;
	uint8_t magic[4];

	TRAZA_TRY(traza_frame_renew(&seeker.frame));
	/* Without a magic number, nothing could tell a wrong index from a right one. */
	if (!traza_trace_magic(file->trace, magic) || !probe(&seeker, start) ||
	    !is_worth_searching(seeker.frame, high - start))
		return NULL;
	seeker.index = open_index(file);
	do {
		uint64_t middle = *offset + (high - *offset) / 2;
		uint64_t found;

		TRAZA_TRY(next_packet(&seeker, middle, high, &found));
		if (found < high && begins_before(&seeker, found, time) &&
		    begins_before(&seeker, found + seeker.frame->size, time))
			*offset = found;
		else
			high = middle;
	} while (is_worth_searching(seeker.frame, high - *offset));
	traza_ledger_count(file->ledger, &file->ledger->progress, *offset - start);
	return NULL;
}
