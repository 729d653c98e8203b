#include "record/losses.h"

#include <errno.h>

#include "record/place.h"

static int append(struct traza_losses *losses, const struct traza_packet_header *packet)
{
	int code = traza_place_write_at(losses->fd, packet, sizeof(*packet), losses->size);

	if (code != 0) {
		(void)!ftruncate(losses->fd, (off_t)losses->size);
		return code;
	}
	losses->last = *packet;
	losses->size += sizeof(*packet);
	return 0;
}

int traza_losses_create(struct traza_losses *losses, int folder, const char *name,
			const uint8_t *uuid, unsigned int channel, uint32_t stream, uint64_t time)
{
	struct traza_stretch nothing = { .segment = { .begin = time, .end = time } };
	struct traza_packet_header packet = traza_packet_header_of(&nothing, uuid, channel, stream);

	*losses = (struct traza_losses){ .fd = traza_place_create_file(folder, name) };
	if (losses->fd < 0)
		return errno;

	/* The first packet's count tells readers nothing, so it is never rewritten. The second is.
	 */
	int code = append(losses, &packet);

	return code ? code : append(losses, &packet);
}

void traza_losses_add(struct traza_losses *losses, uint64_t count, uint64_t from, uint64_t to)
{
	struct traza_packet_header packet = losses->last;

	if (count == 0)
		return;
	losses->lost += count;

	/* Readers date a loss from the end of the packet before. */
	if (from > packet.end) {
		packet.begin = packet.end = from;
		append(losses, &packet);
	}
	packet.begin = losses->last.end;
	packet.end = MAX(to, packet.begin);
	packet.discarded = losses->lost;
	if (append(losses, &packet) != 0)
		traza_losses_extend(losses, 0, to);
}

void traza_losses_extend(struct traza_losses *losses, uint64_t count, uint64_t to)
{
	struct traza_packet_header packet = losses->last;

	losses->lost += count;
	packet.end = MAX(to, packet.end);
	packet.discarded = losses->lost;
	if (traza_place_write_at(losses->fd, &packet, sizeof(packet),
				 losses->size - sizeof(packet)) == 0)
		losses->last = packet;
}

void traza_losses_settle(struct traza_losses *losses, uint64_t total, uint64_t time)
{
	struct traza_packet_header before;

	if (total >= losses->lost) {
		traza_losses_add(losses, total - losses->lost, 0, time);
		return;
	}
	while (losses->size > 2 * sizeof(before) &&
	       pread(losses->fd, &before, sizeof(before),
		     (off_t)(losses->size - 2 * sizeof(before))) == sizeof(before) &&
	       before.discarded >= total &&
	       ftruncate(losses->fd, (off_t)(losses->size - sizeof(before))) == 0) {
		losses->size -= sizeof(before);
		losses->last = before;
	}
	losses->lost = total;
	traza_losses_extend(losses, 0, 0);
}
