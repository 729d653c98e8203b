#include "ctf/write/outlet.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "ctf/arena.h"
#include "ctf/model.h"

#define EXTENDED_ID UINT16_MAX

/* The words that start a packet's context. The first two need a clock. */
enum {
	BEGIN,
	END,
	CONTENT_BITS,
	TOTAL_BITS,
	SEQUENCE_NUMBER,
	DISCARDED,
	WORD_COUNT
};

static size_t first_word(const struct traza_outlet *outlet)
{
	return outlet->has_clock ? BEGIN : CONTENT_BITS;
}

void traza_outlet_begin_packet(struct traza_outlet *outlet, uint64_t begin, bool gap)
{
	outlet->packet_at = outlet->bytes.length;
	outlet->in_packet = true;
	outlet->has_events = false;
	outlet->begin = MAX(begin, outlet->clock);
	traza_outlet_put(outlet, TRAZA_PACKET_MAGIC, 32);
	if (outlet->uuid)
		traza_outlet_put_bytes(outlet, outlet->uuid, TRAZA_UUID_BYTES);
	traza_outlet_put(outlet, outlet->class_id, outlet->has_gap ? 32 : 64);
	traza_outlet_put(outlet, outlet->id, 64);
	for (size_t at = traza_outlet_packet_bytes(outlet);
	     outlet->has_gap && at < TRAZA_GAP_HEADER_BYTES; at++)
		traza_outlet_put(outlet, gap && at == TRAZA_GAP_BYTE, 8);
	outlet->context_at = outlet->bytes.length;
	for (size_t i = first_word(outlet); i < WORD_COUNT; i++)
		traza_outlet_put(outlet, 0, 64);
}

void traza_outlet_begin_event(struct traza_outlet *outlet, uint64_t class_id, uint64_t cycles)
{
	if (!outlet->has_events) {
		outlet->has_events = true;
		outlet->clock = outlet->begin = MIN(outlet->begin, cycles);
	}
	if (!outlet->has_clock) {
		traza_outlet_put(outlet, class_id, outlet->id_bits);
		return;
	}
	if (class_id < EXTENDED_ID && cycles >= outlet->clock &&
	    cycles - outlet->clock < UINT32_MAX) {
		traza_outlet_put(outlet, class_id | cycles << 16, 16 + 32);
	} else {
		traza_outlet_put(outlet, EXTENDED_ID, 16);
		traza_outlet_put(outlet, class_id, outlet->id_bits);
		traza_outlet_put(outlet, cycles, 64);
	}
	outlet->clock = cycles;
}

void traza_outlet_end_packet(struct traza_outlet *outlet, uint64_t end)
{
	if (!outlet->in_packet)
		return;

	uint64_t bits = (uint64_t)traza_outlet_packet_bytes(outlet) * 8;

	outlet->in_packet = false;
	outlet->clock = MAX(end, MAX(outlet->clock, outlet->begin));

	const uint64_t words[WORD_COUNT] = {
		[BEGIN] = htole64(outlet->begin),
		[END] = htole64(outlet->clock),
		[CONTENT_BITS] = htole64(bits - outlet->unused_bits),
		[TOTAL_BITS] = htole64(bits),
		[SEQUENCE_NUMBER] = htole64(outlet->sequence_number),
		[DISCARDED] = htole64(outlet->discarded),
	};

	outlet->sequence_number++;
	if (!outlet->bytes.failed)
		memcpy(outlet->bytes.data + outlet->context_at, &words[first_word(outlet)],
		       (WORD_COUNT - first_word(outlet)) * sizeof(words[0]));
}

struct traza_error *traza_outlet_flush(struct traza_outlet *outlet)
{
	TRAZA_NEED(!outlet->bytes.failed);
	if (!outlet->bytes.length)
		return NULL;

	int create = outlet->file_bytes ? 0 : O_CREAT;
	TRAZA_AUTO(fd)
	int fd = openat(outlet->dir, outlet->path,
			O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | create, 0666);

	if (fd < 0)
		return traza_error_errno(errno, "cannot open %s", outlet->path);

	int code = traza_file_write(fd, outlet->bytes.data, outlet->bytes.length);

	if (code && ftruncate(fd, (off_t)outlet->file_bytes) != 0)
		return traza_error_errno(code, "cannot write %s, nor cut it back", outlet->path);
	if (!code && close(traza_fd_move(&fd)) != 0)
		code = errno;
	if (code)
		return traza_error_errno(code, "cannot write %s", outlet->path);
	outlet->file_bytes += outlet->bytes.length;
	traza_text_clear(&outlet->bytes);
	return NULL;
}

void traza_outlet_cleanup(struct traza_outlet *outlet)
{
	free(outlet->path);
	traza_text_cleanup(&outlet->bytes);
}
