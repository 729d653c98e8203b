/*
 * A channel's losses, as CTF tells them: a stream of empty packets whose count of discarded events
 * rises. It has room on disk before there is any, since a full disk is one cause of them.
 */
#pragma once

#include "record/packet.h"

struct traza_losses {
	int fd;
	struct traza_packet_header last;
	uint64_t size;
	uint64_t lost; /* all that was added, written or not */
};

/* Creates the file @name, in which nothing is lost as of @time. Returns 0 or an errno value. */
int traza_losses_create(struct traza_losses *losses, int folder, const char *name,
			const uint8_t *uuid, unsigned int channel, uint32_t stream, uint64_t time);
/* Notes that @count more events were lost between the two times. */
void traza_losses_add(struct traza_losses *losses, uint64_t count, uint64_t from, uint64_t to);
/* The same, but the file does not grow: its last packet covers these too. */
void traza_losses_extend(struct traza_losses *losses, uint64_t count, uint64_t to);
/* Makes @total the count, as of @time. To lower it, the latest losses are taken back. */
void traza_losses_settle(struct traza_losses *losses, uint64_t total, uint64_t time);
