/*
 * The life of an attachment: a pool mapped into this process. Its addresses are never given back,
 * since a thread may be about to look there. When the recording ends they are covered with
 * anonymous memory, and a later pool takes them.
 */
#pragma once

#include "tracer/process.h"

/* These five need the lock. */
bool traza_attachment_exists(uint64_t id);
/* A failure is counted in @slot. */
void traza_attachment_make(struct traza_gate_slot *slot, uint64_t id, uint32_t generation);
/* Lets go of recordings that have ended, and takes up new rules. */
void traza_attachments_review(void);
/* In a child of fork(): puts anonymous memory under an event of its parent's that it may return to.
 */
void traza_attachments_move(void);
/* Makes the process a writer of its own in the pool, if it is not one yet: after a fork, say. */
void traza_attachment_join(struct traza_attachment *attachment);

/*
 * Keeps the pool at @place mapped, if it is still the one that had @serial. Returns NULL if not.
 * Any thread may call it, and then calls traza_attachment_release().
 */
struct traza_attachment *traza_attachment_hold(unsigned int place, uint16_t serial);
void traza_attachment_release(struct traza_attachment *attachment);

TRAZA_INLINE _Atomic uint32_t *traza_attachment_users(const struct traza_attachment *attachment,
						      unsigned int shard)
{
	return &traza_self.users[shard % TRAZA_USER_SHARDS][traza_attachment_index(attachment)];
}

/* The same two, for a caller that has a better @shard to count itself in. */
TRAZA_INLINE void traza_attachment_release_as(struct traza_attachment *attachment,
					      unsigned int shard)
{
	atomic_fetch_sub_explicit(traza_attachment_users(attachment, shard), 1,
				  memory_order_release);
}

TRAZA_INLINE struct traza_attachment *traza_attachment_hold_as(unsigned int place, uint16_t serial,
							       unsigned int shard)
{
	struct traza_attachment *attachment = traza_process.live[place];

	if (TRAZA_UNLIKELY(!attachment))
		return NULL;
	atomic_fetch_add(traza_attachment_users(attachment, shard), 1);
	if (TRAZA_LIKELY(attachment->state == TRAZA_ATTACHMENT_LIVE &&
			 attachment->serial == serial))
		return attachment;
	traza_attachment_release_as(attachment, shard);
	return NULL;
}

uint32_t traza_attachment_join_late(struct traza_attachment *attachment);

/* The process's number in a pool that is held. It joins first if need be; 0 if it cannot. */
TRAZA_INLINE uint32_t traza_attachment_number(struct traza_attachment *attachment)
{
	uint32_t number =
		atomic_load_explicit(&traza_self.joined[traza_attachment_index(attachment)].number,
				     memory_order_acquire);

	return TRAZA_LIKELY(number) ? number : traza_attachment_join_late(attachment);
}
