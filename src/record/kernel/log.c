#include "record/kernel/log.h"

static struct traza_kpacket *packet_at(struct traza_klog *log, uint64_t at)
{
	return (struct traza_kpacket *)((char *)(log + 1) + at % log->size);
}

static uint64_t room_to_end(const struct traza_klog *log, uint64_t at)
{
	return log->size - at % log->size;
}

struct traza_kpacket *traza_klog_next(struct traza_klog *log, uint64_t *at)
{
	/* No packet goes round the end. Where one would have, the magic number is 0. */
	if (*at < log->next && packet_at(log, *at)->magic != TRAZA_PACKET_MAGIC)
		*at += room_to_end(log, *at);
	if (*at >= log->next)
		return NULL;

	struct traza_kpacket *packet = packet_at(log, *at);

	if (room_to_end(log, *at) < sizeof(*packet) ||
	    traza_kpacket_size(packet) < sizeof(*packet) ||
	    traza_kpacket_size(packet) > room_to_end(log, *at))
		return NULL;
	*at += TRAZA_ALIGN_UP(traza_kpacket_size(packet), 8);
	return packet;
}

void traza_klog_trim(struct traza_klog *log, uint64_t bytes)
{
	while (traza_klog_used(log) > bytes) {
		uint64_t at = log->oldest;
		const struct traza_kpacket *packet = traza_klog_next(log, &at);

		log->events -= packet ? MIN(packet->events, log->events) : log->events;
		log->oldest = packet ? at : log->next;
	}
}

void traza_klog_add(struct traza_klog *log, const struct traza_kpacket *packet)
{
	uint64_t size = TRAZA_ALIGN_UP(traza_kpacket_size(packet), 8);
	uint64_t at = log->next;
	uint64_t skipped = room_to_end(log, at) < size ? room_to_end(log, at) : 0;

	traza_klog_trim(log, log->size - skipped - size);
	if (skipped)
		packet_at(log, at)->magic = 0;
	memcpy(packet_at(log, at + skipped), packet, traza_kpacket_size(packet));
	/* For recovery: the packet is whole before the log covers it. */
	log->next = at + skipped + size;
	log->events += packet->events;
}
