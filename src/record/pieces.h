/*
 * Where a recording's traces go, and how large they may grow. With rotation, the folder holds
 * piece-000001, piece-000002 and so on, each a whole trace; else it is the one piece itself.
 */
#pragma once

#include "record/source.h"

#define TRAZA_PIECE_SIZE_MIN (64 << 10)

/* 0 is no limit. */
struct traza_piece_rules {
	uint64_t rotate_bytes;
	uint64_t rotate_ns;
	uint64_t keep; /* pieces, the present one among them */
	uint64_t max_bytes;
};

struct traza_piece {
	uint32_t number;
	uint64_t begin;
	uint64_t bytes;
	uint64_t events;
	uint64_t lost;
	uint64_t state_events; /* among @events; a piece with no others is empty */
};

struct traza_pieces {
	struct traza_piece_rules rules;
	struct traza_sources *sources; /* borrowed, as is the next */
	int home;
	int folder; /* of the present piece */
	struct traza_piece present;
	struct traza_piece *earlier; /* that are still there, oldest first */
	size_t count;
	size_t capacity;
	uint64_t earlier_bytes;
	uint64_t stated; /* the bytes of totals of locks in all the pieces that have ended */
	struct traza_piece removed; /* the count and the sums of those that were removed */
	bool exhausted;		    /* the limit was reached, and there is no rotation */
	int failure;		    /* the errno value of the first rotation that failed */
};

struct traza_piece_name {
	char text[32];
};

/* "." for the number 0. */
struct traza_piece_name traza_piece_name(uint32_t number);

/* Removes piece @number. The next one, now the oldest, counts all of @removal as lost. */
void traza_piece_remove(int home, const struct traza_notes *notes, uint32_t number,
			const struct traza_removal *removal);

/* Starts the first piece, at the time @begin. */
struct traza_error *traza_pieces_open(struct traza_pieces *pieces, int home, uint64_t begin);
/* Gives @source its trace in the present piece, and holds it to the limits. */
struct traza_error *traza_pieces_admit(struct traza_pieces *pieces, struct traza_source *source);
/* The same for a kernel half. */
struct traza_error *traza_pieces_admit_kernel(struct traza_pieces *pieces,
					      struct traza_khalf *half);
/* Ends the present piece, unless it is empty, and starts the next. Returns whether it did. */
bool traza_pieces_rotate(struct traza_pieces *pieces);
/* What all of them take on disk. */
uint64_t traza_pieces_bytes(const struct traza_pieces *pieces);
void traza_pieces_cleanup(struct traza_pieces *pieces);
