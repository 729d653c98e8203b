#include "record/kernel/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "record/kernel/metadata.h"
#include "record/notes.h"
#include "record/place.h"

#define METADATA "metadata"
#define METADATA_DRAFT ".metadata"
#define METADATA_HEAD 8192 /* has the environment */
#define BALLAST ".room"
#define BALLAST_PER_CPU (16 << 10)

static void note_failure(struct traza_koutput *output, int code)
{
	if (!output->failure)
		output->failure = code;
}

/* Whatever the umask and the folder allow, for it tells of other users' processes. */
static int create_private(int folder, const char *name)
{
	int fd = openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd >= 0)
		traza_place_hand_over(fd);
	return fd;
}

struct traza_error *traza_koutput_open(int parent, const uint8_t *uuid, uint64_t time, bool resume,
				       struct traza_koutput **out)
{
	TRAZA_AUTO(koutput) struct traza_koutput *output = calloc(1, sizeof(*output));

	if (!output)
		return traza_error_nomem();
	output->time = time;
	memcpy(output->uuid, uuid, sizeof(output->uuid));
	traza_uuid_mark(output->uuid);
	output->folder =
		resume ? traza_place_open(parent, TRAZA_KERNEL_FOLDER, O_RDONLY | O_DIRECTORY) : -1;
	if (output->folder < 0)
		output->folder = traza_place_create_folder(parent, TRAZA_KERNEL_FOLDER);
	if (output->folder < 0)
		return traza_error_errno(errno, "cannot create " TRAZA_KERNEL_FOLDER);
	/* Tells readers that a short last packet is a write in progress. */
	flock(output->folder, LOCK_EX | LOCK_NB);
	unlinkat(output->folder, METADATA_DRAFT, 0);
	traza_koutput_release_room(output);

	TRAZA_AUTO(fd) int ballast = resume ? -1 : create_private(output->folder, BALLAST);

	if (ballast >= 0)
		fallocate(ballast, FALLOC_FL_KEEP_SIZE, 0,
			  BALLAST_PER_CPU * MAX(sysconf(_SC_NPROCESSORS_ONLN), 1));
	*out = TRAZA_MOVE(output);
	return NULL;
}

int traza_koutput_describe(struct traza_koutput *output, const struct traza_text *text)
{
	TRAZA_AUTO(fd) int fd = create_private(output->folder, METADATA_DRAFT);
	int code = fd < 0	  ? errno
		   : text->failed ? ENOMEM
				  : traza_file_write(fd, text->data, text->length);

	/* By rename, so that a reader or a crash never meets half of it. */
	if (code == 0 && renameat(output->folder, METADATA_DRAFT, output->folder, METADATA) != 0)
		code = errno;
	if (code == 0)
		output->metadata_bytes = text->length;
	else
		unlinkat(output->folder, METADATA_DRAFT, 0);
	return code;
}

/* Reads the header at @offset. False unless its packet is of this trace and ends within @end. */
static bool read_header(const struct traza_koutput *output, int fd, uint64_t offset, uint64_t end,
			struct traza_kpacket *packet)
{
	return pread(fd, packet, sizeof(*packet), (off_t)offset) == sizeof(*packet) &&
	       packet->magic == TRAZA_PACKET_MAGIC &&
	       memcmp(packet->uuid, output->uuid, sizeof(output->uuid)) == 0 &&
	       traza_kpacket_size(packet) >= sizeof(*packet) &&
	       offset + traza_kpacket_size(packet) <= end;
}

static void count_packet(struct traza_koutput *output, struct traza_kstream *stream,
			 const struct traza_kpacket *packet, size_t bytes, uint32_t events)
{
	output->bytes += bytes;
	output->events += events;
	output->state_events += stream->key.class == TRAZA_KSTREAM_STATE ? events : 0;
	output->lost += packet->discarded - stream->last.discarded;
	stream->size += bytes;
	stream->events += events;
	stream->position = packet->position;
	stream->last = *packet;
}

static void take_up_file(struct traza_koutput *output, struct traza_kstream *stream)
{
	TRAZA_AUTO(fd) int fd = traza_place_open(output->folder, stream->key.name, O_RDWR);
	struct traza_kpacket packet;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		return;
	while (read_header(output, fd, stream->size, (uint64_t)status.st_size, &packet))
		count_packet(output, stream, &packet, traza_kpacket_size(&packet), packet.events);
	if (ftruncate(fd, (off_t)stream->size) != 0)
		note_failure(output, errno);
}

struct traza_kstream *traza_koutput_add_stream(struct traza_koutput *output,
					       const struct traza_kstream_key *key,
					       uint64_t position)
{
	struct traza_kstream *stream = traza_koutput_stream(output, key->id);

	if (stream)
		return stream;
	if (traza_array_reserve(&output->streams, &output->capacity, (size_t)key->id + 1,
				sizeof(struct traza_kstream *)))
		stream = output->streams[key->id] = malloc(sizeof(*stream));
	if (!stream) {
		note_failure(output, ENOMEM);
		return NULL;
	}
	*stream = (struct traza_kstream){ .key = *key, .position = position };
	output->stream_count++;
	take_up_file(output, stream);
	return stream;
}

struct traza_kstream *traza_koutput_stream(const struct traza_koutput *output, uint32_t id)
{
	return id < output->capacity ? output->streams[id] : NULL;
}

static int write_packet(struct traza_koutput *output, struct traza_kstream *stream, int fd,
			struct traza_kpacket *packet)
{
	memcpy(packet->uuid, output->uuid, sizeof(packet->uuid));
	packet->class = stream->key.class;
	packet->stream = stream->key.id;
	packet->cpu = stream->key.cpu;
	packet->discarded =
		stream->last.discarded + (packet->position - packet->events - stream->position);

	int code = traza_place_write_at(fd, packet, traza_kpacket_size(packet), stream->size);

	if (code == 0)
		count_packet(output, stream, packet, traza_kpacket_size(packet), packet->events);
	else
		(void)!ftruncate(fd, (off_t)stream->size);
	return code;
}

static int write_empty(struct traza_koutput *output, struct traza_kstream *stream, int fd,
		       uint64_t position, uint64_t time)
{
	struct traza_kpacket packet = { .position = position };

	packet.begin = packet.end = MAX(time, stream->last.end);
	traza_kpacket_set_size(&packet, sizeof(packet));
	return write_packet(output, stream, fd, &packet);
}

/*
 * Readers date a loss from the end of the packet before to the end of the one that counts it, and
 * take no number from a file's first.
 */
static int write_loss(struct traza_koutput *output, struct traza_kstream *stream, int fd,
		      uint64_t position, uint64_t time)
{
	int code = stream->size > 0 ? 0
				    : write_empty(output, stream, fd, stream->position,
						  MIN(output->time, time));

	return code || position == stream->position
		       ? code
		       : write_empty(output, stream, fd, position, time);
}

/* A file is opened for each packet, since a large machine has more streams than descriptors. */
static int open_file(const struct traza_koutput *output, const struct traza_kstream *stream)
{
	int fd = traza_place_open(output->folder, stream->key.name, O_RDWR);

	return fd < 0 && errno == ENOENT && stream->size == 0
		       ? create_private(output->folder, stream->key.name)
		       : fd;
}

bool traza_koutput_append(struct traza_koutput *output, struct traza_kstream *stream,
			  struct traza_kpacket *packet)
{
	uint64_t first = packet->position - packet->events;

	if (first < stream->position)
		return true;

	TRAZA_AUTO(fd) int fd = open_file(output, stream);
	int code = fd < 0 ? errno : write_loss(output, stream, fd, first, packet->begin);

	if (code == 0)
		code = write_packet(output, stream, fd, packet);
	note_failure(output, code);
	return code == 0;
}

/* The last packet covers the loss too. */
static int rewrite_last(struct traza_koutput *output, struct traza_kstream *stream, int fd,
			uint64_t position, uint64_t time)
{
	struct traza_kpacket packet = stream->last;

	packet.discarded += position - stream->position;
	packet.position = position;
	packet.end = MAX(time, packet.end);

	int code = traza_place_write_at(fd, &packet, sizeof(packet),
					stream->size - traza_kpacket_size(&packet));

	if (code == 0)
		count_packet(output, stream, &packet, 0, 0);
	return code;
}

void traza_koutput_settle(struct traza_koutput *output, struct traza_kstream *stream,
			  uint64_t position, uint64_t time)
{
	if (position <= stream->position)
		return;

	TRAZA_AUTO(fd) int fd = open_file(output, stream);
	bool rewritable = stream->size > sizeof(stream->last);
	int code = fd < 0 ? errno : 0;

	if (code == 0 && !(rewritable && stream->last.events == 0))
		code = write_loss(output, stream, fd, position, time);
	if (fd >= 0 && rewritable && position > stream->position)
		code = rewrite_last(output, stream, fd, position, time);
	note_failure(output, code);
}

void traza_koutput_lose_at(struct traza_koutput *output, struct traza_kstream *stream,
			   uint64_t count, uint64_t time)
{
	TRAZA_AUTO(fd) int fd = open_file(output, stream);
	int code = fd < 0 ? errno : write_empty(output, stream, fd, stream->position, time);

	if (code == 0)
		code = write_empty(output, stream, fd, stream->position + count, time);
	if (code != 0)
		traza_koutput_settle(output, stream, stream->position + count, time);
}

void traza_koutput_copy_newest(struct traza_koutput *to, const struct traza_koutput *from,
			       uint32_t id, uint64_t bytes)
{
	const struct traza_kstream *source = traza_koutput_stream(from, id);
	struct traza_kstream *twin = traza_koutput_stream(to, id);
	TRAZA_AUTO(heap) char *copy = NULL;
	size_t capacity = 0;
	struct traza_kpacket header;

	if (!source || !twin)
		return;

	TRAZA_AUTO(fd) int fd = traza_place_open(from->folder, source->key.name, O_RDONLY);

	for (uint64_t at = 0; read_header(from, fd, at, source->size, &header);
	     at += traza_kpacket_size(&header)) {
		size_t size = traza_kpacket_size(&header);

		if (header.events > 0 && source->size - (at + size) < bytes &&
		    traza_array_reserve(&copy, &capacity, size, 1) &&
		    pread(fd, copy, size, (off_t)at) == (ssize_t)size)
			traza_koutput_append(to, twin, (struct traza_kpacket *)copy);
	}
}

void traza_koutput_release_room(struct traza_koutput *output)
{
	unlinkat(output->folder, BALLAST, 0);
}

/* lttng-analyses reads only the time that all streams cover. On a full disk, it reads less. */
static void end_together(struct traza_koutput *output)
{
	uint64_t end = 0;

	for (size_t i = 0; i < output->capacity; i++)
		end = MAX(end, output->streams[i] ? output->streams[i]->last.end : 0);
	for (size_t i = 0; i < output->capacity; i++) {
		struct traza_kstream *stream = output->streams[i];
		TRAZA_AUTO(fd)
		int fd = stream && stream->size > 0 && stream->last.end < end
				 ? open_file(output, stream)
				 : -1;

		if (stream && fd >= 0)
			write_empty(output, stream, fd, stream->position, end);
	}
}

uint64_t traza_koutput_closing_bytes(const struct traza_koutput *output)
{
	return output->stream_count * 3 * sizeof(struct traza_kpacket);
}

void traza_koutput_finish(struct traza_koutput *output)
{
	TRAZA_AUTO(fd) int fd = traza_place_open(output->folder, METADATA, O_RDWR);
	char head[METADATA_HEAD];
	ssize_t got = fd < 0 ? -1 : read(fd, head, sizeof(head));

	if (got < 0)
		note_failure(output, errno);
	traza_koutput_release_room(output);
	end_together(output);

	const char *state = memmem(head, (size_t)MAX(got, 0), TRAZA_KMETADATA_ACTIVE,
				   strlen(TRAZA_KMETADATA_ACTIVE));

	if (state)
		note_failure(output, traza_place_write_at(fd, TRAZA_KMETADATA_COMPLETE,
							  strlen(TRAZA_KMETADATA_COMPLETE),
							  (uint64_t)(state - head)));
}

void traza_koutput_free(struct traza_koutput *output)
{
	if (!output)
		return;
	for (size_t i = 0; i < output->capacity; i++)
		free(output->streams[i]);
	free(output->streams);
	traza_fd_cleanup(&output->folder);
	free(output);
}
