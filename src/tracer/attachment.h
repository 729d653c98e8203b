/*
 * The life of an attachment: a pool mapped into this process. Its addresses are never given back,
 * since a thread may be about to look there. When the recording ends they are covered with
 * anonymous memory, and a later pool takes them. All but the last two need the lock.
 */
#pragma once

#include "tracer/process.h"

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
