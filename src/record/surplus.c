#include "record/surplus.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "record/place.h"

/* Hidden from readers: the first while it is written, and the second once it is whole. */
#define DRAFT ".merging"
#define WHOLE ".merged-%u"
#define PACKET_MAX (256 << 10)

struct input {
	char *map;
	size_t size;
	struct traza_packet_header packet;
	size_t packet_at;
	size_t packet_end;
	size_t at; /* of its next event, which has the next two */
	size_t event_size;
	uint64_t time;
	uint32_t taken; /* events of this packet */
};

struct merge {
	struct traza_streams *streams;
	const struct traza_classes *classes;
	struct input *inputs;
	size_t count;
	struct input **heap;
	size_t heap_size;
	FILE *out;
	uint32_t stream;
	uint64_t bytes;
};

static void merge_cleanup(struct merge *merge)
{
	for (size_t i = 0; merge->inputs && i < merge->count; i++) {
		if (merge->inputs[i].map)
			munmap(merge->inputs[i].map, merge->inputs[i].size);
	}
	free(merge->inputs);
	free(merge->heap);
	traza_stdio_cleanup(&merge->out);
}

/* Finds the next event. Returns 1, 0 at the end of the file, or -1 where it cannot be read. */
static int advance(struct input *input, const struct traza_classes *classes)
{
	while (input->at == input->packet_end) {
		size_t room = input->size - input->at;

		if (room < sizeof(input->packet))
			return room ? -1 : 0;
		memcpy(&input->packet, input->map + input->at, sizeof(input->packet));
		if (!traza_packet_size(&input->packet, room))
			return -1;
		/* What lies behind is done with, and would count as our memory. */
		madvise(input->map, input->at & ~(size_t)(PACKET_MAX - 1), MADV_DONTNEED);
		input->packet_at = input->at;
		input->packet_end = input->at + traza_packet_size(&input->packet, room);
		input->at += sizeof(input->packet);
		input->time = input->packet.begin;
		input->taken = 0;
	}
	input->event_size = traza_classes_measure(classes, input->map + input->at,
						  input->packet_end - input->at, &input->time);
	return input->event_size ? 1 : -1;
}

/* Ties go to the earlier file, as they do in a reader. */
static bool precedes(const struct input *a, const struct input *b)
{
	return a->time != b->time ? a->time < b->time : a < b;
}

static void sift_down(struct merge *merge, size_t at)
{
	struct input **heap = merge->heap;

	for (size_t child; (child = 2 * at + 1) < merge->heap_size; at = child) {
		struct input *parent = heap[at];

		child += child + 1 < merge->heap_size && precedes(heap[child + 1], heap[child]);
		if (!precedes(heap[child], parent))
			return;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

static int open_inputs(struct merge *merge)
{
	merge->inputs = calloc(merge->count, sizeof(struct input));
	merge->heap = calloc(merge->count, sizeof(struct input *));
	if (!merge->inputs || !merge->heap)
		return ENOMEM;
	for (size_t i = 0; i < merge->count; i++) {
		struct input *input = &merge->inputs[i];
		size_t index = merge->stream + i;
		TRAZA_AUTO(fd)
		int fd = traza_place_open(merge->streams->folder,
					  traza_streams_file_name(merge->streams, index).text,
					  O_RDONLY);

		input->size = merge->streams->files[index].size;
		if (input->size == 0)
			continue;

		char *map = fd < 0 ? MAP_FAILED
				   : mmap(NULL, input->size, PROT_READ, MAP_PRIVATE, fd, 0);

		if (map == MAP_FAILED)
			return errno;
		input->map = map;

		int found = advance(input, merge->classes);

		if (found < 0)
			return EILSEQ;
		if (found)
			merge->heap[merge->heap_size++] = input;
	}
	for (size_t i = merge->heap_size; i-- > 0;)
		sift_down(merge, i);
	return 0;
}

/* Writes, as one packet, the events of the first input that come before any other's. */
static int copy_run(struct merge *merge)
{
	struct input *input = merge->heap[0];
	struct traza_packet_header packet = input->packet;
	size_t packet_at = input->packet_at;
	const char *bytes = input->map + input->at;
	size_t size = 0;

	packet.stream = merge->stream;
	packet.gap &= input->taken == 0;
	packet.first += input->taken;
	packet.events = 0;
	packet.begin = input->time;
	do {
		packet.events++;
		packet.end = input->time;
		size += input->event_size;
		input->at += input->event_size;
		input->taken++;

		int found = advance(input, merge->classes);

		if (found < 0)
			return EILSEQ;
		if (!found)
			merge->heap[0] = merge->heap[--merge->heap_size];
		sift_down(merge, 0);
	} while (merge->heap_size > 0 && merge->heap[0] == input && input->packet_at == packet_at);

	packet.content_bits = packet.packet_bits = (uint32_t)(8 * (sizeof(packet) + size));
	merge->bytes += sizeof(packet) + size;
	if (fwrite(&packet, sizeof(packet), 1, merge->out) != 1 ||
	    fwrite(bytes, size, 1, merge->out) != 1)
		return errno;
	return 0;
}

static int write_draft(struct merge *merge)
{
	int fd = traza_place_create_file(merge->streams->folder, DRAFT);

	merge->out = fd < 0 ? NULL : fdopen(fd, "w");

	int code = merge->out ? open_inputs(merge) : errno;

	if (!merge->out)
		traza_fd_cleanup(&fd);
	while (code == 0 && merge->heap_size > 0)
		code = copy_run(merge);
	return code == 0 && fflush(merge->out) != 0 ? errno : code;
}

void traza_surplus_resume(struct traza_streams *streams, size_t limit)
{
	char whole[sizeof(WHOLE) + 10];
	size_t end = limit;

	snprintf(whole, sizeof(whole), WHOLE, streams->channel);
	unlinkat(streams->folder, DRAFT, 0);
	if (faccessat(streams->folder, whole, F_OK, 0) != 0)
		return;
	while (faccessat(streams->folder, traza_streams_file_name(streams, end).text, F_OK, 0) == 0)
		end++;
	/* From the last, so that what is left has no hole, wherever this is cut off. */
	while (end-- > limit)
		unlinkat(streams->folder, traza_streams_file_name(streams, end).text, 0);
	renameat(streams->folder, whole, streams->folder,
		 traza_streams_file_name(streams, limit - 1).text);
}

int traza_surplus_merge(struct traza_streams *streams, const struct traza_classes *classes,
			size_t limit)
{
	if (streams->count <= limit)
		return 0;

	__attribute__((cleanup(merge_cleanup))) struct merge merge = {
		.streams = streams,
		.classes = classes,
		.count = streams->count - limit + 1,
		.stream = (uint32_t)limit - 1,
	};
	char whole[sizeof(WHOLE) + 10];

	traza_streams_rest(streams);
	snprintf(whole, sizeof(whole), WHOLE, streams->channel);

	int code = write_draft(&merge);

	if (code == 0 && renameat(streams->folder, DRAFT, streams->folder, whole) != 0)
		code = errno;
	traza_surplus_resume(streams, limit);
	if (code != 0)
		return code;
	for (; streams->count >= limit; streams->count--)
		streams->bytes -= streams->files[streams->count - 1].size;
	streams->files[streams->count++] =
		(struct traza_stream_file){ UINT64_MAX, merge.bytes, 0, -1 };
	streams->bytes += merge.bytes;
	return 0;
}
