#include "record/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>

#include "record/place.h"

#define OPEN_MAX 16
#define RECENT_MAX 8192
#define EXTENT_SIZE (256 << 10) /* smaller ones are joined */

struct traza_stream_name traza_streams_file_name(const struct traza_streams *streams, size_t index)
{
	struct traza_stream_name name;

	snprintf(name.text, sizeof(name.text), "%s_%zu", streams->name, index);
	return name;
}

static void close_file(struct traza_streams *streams, struct traza_stream_file *file)
{
	if (file->fd < 0)
		return;
	close(traza_fd_move(&file->fd));
	streams->open--;
}

static void close_stalest(struct traza_streams *streams)
{
	struct traza_stream_file *stalest = NULL;

	for (size_t i = 0; i < streams->count; i++) {
		struct traza_stream_file *file = &streams->files[i];

		if (file->fd >= 0 && (!stalest || file->used < stalest->used))
			stalest = file;
	}
	if (stalest)
		close_file(streams, stalest);
}

/* Returns the count of files if none will do. */
static size_t best_fit(const struct traza_streams *streams, uint64_t begin)
{
	size_t best = streams->count;

	for (size_t i = 0; i < streams->count; i++) {
		uint64_t end = streams->files[i].end;

		if (end <= begin && (best == streams->count || end > streams->files[best].end))
			best = i;
	}
	return best;
}

static int open_file(struct traza_streams *streams, size_t index)
{
	bool fresh = index == streams->count;

	if (!fresh && streams->files[index].fd >= 0)
		return 0;
	if (!traza_array_reserve(&streams->files, &streams->capacity, index + 1,
				 sizeof(*streams->files)))
		return ENOMEM;

	struct traza_stream_name name = traza_streams_file_name(streams, index);
	int fd = -1;

	for (bool crowded = streams->open >= OPEN_MAX; fd < 0; crowded = true) {
		if (crowded)
			close_stalest(streams);
		fd = fresh ? traza_place_create_file(streams->folder, name.text)
			   : traza_place_open(streams->folder, name.text, O_RDWR);
		if (fd < 0 && (errno != EMFILE || streams->open == 0))
			return errno;
	}
	streams->files[index].fd = fd;
	streams->count += fresh;
	streams->open++;
	return 0;
}

/* Adds what it wrote to *@done. */
static int write_parts(int fd, struct iovec *parts, size_t count, uint64_t offset, uint64_t *done)
{
	while (count > 0) {
		ssize_t written = pwritev(fd, parts, (int)count, (off_t)(offset + *done));

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return written < 0 ? errno : ENOSPC;
		*done += (uint64_t)written;
		for (; count > 0 && (size_t)written >= parts->iov_len; parts++, count--)
			written -= (ssize_t)parts->iov_len;
		if (count > 0) {
			parts->iov_base = (char *)parts->iov_base + written;
			parts->iov_len -= (size_t)written;
		}
	}
	return 0;
}

static void remember(struct traza_streams *streams, struct traza_extent extent)
{
	if (!streams->recent)
		streams->recent = calloc(RECENT_MAX, sizeof(extent));
	if (!streams->recent || extent.size == 0)
		return;

	struct traza_extent *last = &streams->recent[(streams->extents - 1) % RECENT_MAX];

	if (last->size > 0 && last->file == extent.file && last->size + extent.size <= EXTENT_SIZE)
		last->size += extent.size;
	else
		streams->recent[streams->extents++ % RECENT_MAX] = extent;
}

void traza_streams_read_recent(struct traza_streams *streams, uint64_t bytes, uint64_t until,
			       void (*visit)(void *context, const char *packets, size_t size),
			       void *context)
{
	uint64_t next = streams->extents;
	bool counting = false;

	for (uint64_t total = 0;
	     next > 0 && streams->extents - next < RECENT_MAX && total < bytes;) {
		const struct traza_extent *extent = &streams->recent[--next % RECENT_MAX];

		/* One that ends after @until would count for too much, so the newest is not
		 * counted. */
		total += counting && extent->begin <= until ? extent->size : 0;
		counting |= extent->begin <= until;
	}
	for (; next < streams->extents; next++) {
		struct traza_extent extent = streams->recent[next % RECENT_MAX];
		TRAZA_AUTO(heap) char *packets = malloc(extent.size);

		if (packets && open_file(streams, extent.file) == 0 &&
		    pread(streams->files[extent.file].fd, packets, extent.size, (off_t)extent.at) ==
			    (ssize_t)extent.size)
			visit(context, packets, extent.size);
	}
}

int traza_streams_append(struct traza_streams *streams, const struct traza_stretch *runs,
			 size_t count, size_t *written)
{
	struct traza_packet_header headers[TRAZA_RUNS_MAX];
	struct iovec parts[2 * TRAZA_RUNS_MAX];
	size_t index = best_fit(streams, runs[0].segment.begin);
	int code = open_file(streams, index);
	uint64_t done = 0;

	*written = 0;
	if (code != 0)
		return code;

	struct traza_stream_file *file = &streams->files[index];
	uint64_t start = file->size;

	for (size_t i = 0; i < count; i++) {
		headers[i] = traza_packet_header_of(&runs[i], streams->uuid, streams->channel,
						    (uint32_t)index);
		parts[2 * i] = (struct iovec){ &headers[i], sizeof(headers[i]) };
		parts[2 * i + 1] = (struct iovec){ (void *)runs[i].bytes, runs[i].segment.size };
	}
	file->used = ++streams->writes;
	code = write_parts(file->fd, parts, 2 * count, file->size, &done);
	for (; *written < count && done >= headers[*written].packet_bits / 8; ++*written) {
		uint32_t size = headers[*written].packet_bits / 8;

		done -= size;
		file->size += size;
		file->end = headers[*written].end;
		streams->bytes += size;
	}
	remember(streams, (struct traza_extent){ runs[0].segment.begin, start,
						 (uint32_t)(file->size - start), (uint32_t)index });
	/* One short packet makes other readers refuse the whole trace. */
	if (done > 0 && ftruncate(file->fd, (off_t)file->size) != 0)
		file->end = UINT64_MAX;
	return code;
}

void traza_streams_rest(struct traza_streams *streams)
{
	for (size_t i = 0; i < streams->count; i++)
		close_file(streams, &streams->files[i]);
}

void traza_streams_cleanup(struct traza_streams *streams)
{
	traza_streams_rest(streams);
	free(TRAZA_MOVE(streams->files));
	free(TRAZA_MOVE(streams->recent));
	streams->count = streams->capacity = 0;
}
