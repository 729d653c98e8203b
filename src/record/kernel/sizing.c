#include "record/kernel/sizing.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/units.h"

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)

/* A CPU that does nothing but system calls fills this in about 100 ms. */
#define RING_DEFAULT (16 * MIB)
#define RINGS_DEFAULT_MAX (256 * MIB)
#define RING_SMALL MIB /* for rare events, and the least default on a large machine */
#define RING_MIN (16 * KIB)
#define LOG_MIN (128 * KIB)
#define PACKET_MIN (2 * KIB)
#define RECORD_SIZE 64 /* a usual one's */

static uint64_t cpus(void)
{
	return (uint64_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

/* The kernel's rings cannot be swapped out, and it kills processes to make room for them. */
static uint64_t memory_available(void)
{
	TRAZA_AUTO(text) struct traza_text info = { 0 };

	traza_file_read(AT_FDCWD, "/proc/meminfo", 1 << 16, &info);

	const char *line = strstr(traza_text_string(&info), "MemAvailable:");

	return line ? strtoull(line + strlen("MemAvailable:"), NULL, 10) * KIB
		    : (uint64_t)sysconf(_SC_AVPHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

uint64_t traza_ksizing_rings(const struct traza_ktrack_sizes *sizes)
{
	return sizes->ring * cpus();
}

struct traza_error *traza_ksizing_choose(const struct traza_channel_spec *channel,
					 enum traza_kstream_class class, uint64_t piece_bytes,
					 struct traza_ktrack_sizes *out)
{
	uint64_t available = memory_available();
	uint64_t usual = MIN(MAX(MIN(RING_DEFAULT, RINGS_DEFAULT_MAX / cpus()), RING_SMALL),
			     available / 16 / cpus());
	uint64_t packet = cpus() > 16 ? 32 * KIB : 128 * KIB;

	*out = (struct traza_ktrack_sizes){ channel->buffer ? channel->buffer / cpus() : usual };
	/* A flight recorder's rings only have to last until the recorder comes. */
	if (channel->full == TRAZA_FULL_OVERWRITE) {
		out->ring = MAX(usual, channel->buffer / 4 / cpus());
		out->log = channel->buffer ?: MIN(TRAZA_BUFFER_DEFAULT, available / 8);
	}
	if (class != TRAZA_KSTREAM_EVENTS) {
		out->ring = MAX(out->ring / 8, MIN(RING_SMALL, usual));
		out->log /= 8;
	}
	out->ring = MAX(out->ring, RING_MIN);
	if (out->log) {
		out->log = TRAZA_ALIGN_UP(MAX(out->log, LOG_MIN), 8);
		packet = MIN(packet, out->log / 32);
	}
	if (piece_bytes)
		packet = MIN(packet, piece_bytes / 16);
	out->packet = (uint32_t)MAX(packet, PACKET_MIN);
	if (channel->buffer && traza_ksizing_rings(out) + out->log > available / 2)
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"a buffer of %s for kernel events would take over half of the free memory; try --buffer %lluM or less",
			traza_size_format(channel->buffer).text,
			(unsigned long long)MAX(available / (out->log ? 3 : 2) / MIB * 9 / 10, 1));
	return NULL;
}

uint64_t traza_ksizing_advise(const struct traza_ktrack_sizes *sizes, uint64_t lost)
{
	/* Beyond some point the recorder is just too slow, and no size would do. */
	uint64_t ring = MIN(sizes->ring + lost * RECORD_SIZE, MAX(sizes->ring, RING_DEFAULT) * 8);
	uint64_t wanted = ring * cpus() * (sizes->log ? 4 : 1);
	uint64_t size = MIB;

	while (size < wanted)
		size *= 2;
	return size;
}
