/* A flight recorder's ring of whole packets, of any CPUs, in shared memory. The oldest make way. */
#pragma once

#include <stdatomic.h>

#include "record/kernel/packet.h"

/* Its bytes follow it. Each store leaves it whole, so its process may be killed at any moment. */
struct traza_klog {
	_Alignas(8) uint64_t size; /* a multiple of 8; 0 for a channel that has no ring */
	_Atomic uint64_t oldest;   /* these two only grow */
	_Atomic uint64_t next;
	uint64_t events; /* that it holds; after a kill, they may be out by a packet */
};

/* @packet takes at most half of the log. */
void traza_klog_add(struct traza_klog *log, const struct traza_kpacket *packet);
/* Gives the packet at *@at, which starts as the log's oldest, and moves on. NULL at the end. */
struct traza_kpacket *traza_klog_next(struct traza_klog *log, uint64_t *at);
/* Gives up the oldest packets until at most @bytes are left. */
void traza_klog_trim(struct traza_klog *log, uint64_t bytes);

static inline uint64_t traza_klog_used(const struct traza_klog *log)
{
	return log->next - log->oldest;
}
