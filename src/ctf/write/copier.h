/*
 * Copies some of a reader's events, and its losses, into new CTF 1.8 traces: a folder for each of
 * the reader's, and a file for each stream. They print as they did, and in the same order.
 */
#pragma once

#include "ctf/reader.h"

struct traza_copier;

struct traza_copy_totals {
	uint64_t events;
	uint64_t bytes;
	unsigned int changes; /* enum traza_change */
};

/* Borrows @reader and the empty folder @dir, and writes all the metadata. */
struct traza_error *traza_copier_new(const struct traza_reader *reader, int dir,
				     struct traza_copier **out);
/* Takes events and losses in the order of a merger. The events of one call share a packet. */
struct traza_error *traza_copier_add(struct traza_copier *copier, const struct traza_event *events,
				     size_t count);
struct traza_error *traza_copier_add_loss(struct traza_copier *copier,
					  const struct traza_loss *loss);
/* Tells of a packet with @after_gap, which may have no event to copy: its thread's next gets it. */
struct traza_error *traza_copier_add_gap(struct traza_copier *copier,
					 const struct traza_packet *packet);
struct traza_error *traza_copier_finish(struct traza_copier *copier,
					struct traza_copy_totals *totals);
void traza_copier_free(struct traza_copier *copier); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(copier)
