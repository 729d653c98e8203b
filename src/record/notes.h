/*
 * What a trace says of its recording, and where it is. A copy lies in the pool, so that the pool
 * describes itself. The layout is part of the pool's version.
 */
#pragma once

#include "pool/pool.h"
#include "record/packet.h"
#include "record/timebase.h"

#define TRAZA_CHANNEL_NAME_MAX 31

/* It starts the names of the channel's files. */
static inline bool traza_channel_name_valid(const char *name)
{
	static const char letters[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";

	return name[0] && name[0] != '-' && !name[strspn(name, letters)] &&
	       strlen(name) <= TRAZA_CHANNEL_NAME_MAX;
}

/* Of a pool's folder within a recording: "user", "user-1000" and so on. */
static inline bool traza_trace_name_valid(const char *name)
{
	return strncmp(name, "user", 4) == 0 && !name[4 + strspn(name + 4, "-0123456789")];
}

struct traza_notes {
	struct traza_timebase timebase;
	uint8_t uuid[TRAZA_UUID_SIZE];
	char hostname[72];
	char channel_names[TRAZA_CHANNELS_MAX][TRAZA_CHANNEL_NAME_MAX + 1];
	char name[64];	   /* of the recording */
	char trace[32];	   /* this pool's folder within it: "user" */
	char output[4096]; /* the recording's folder */
};

/* What the pieces that were removed held, and when the oldest one that is left begins. */
struct traza_removal {
	_Alignas(8) uint64_t events;
	uint64_t lost;
	uint64_t until;
};

/* Follows the notes in the pool. */
struct traza_reckoning {
	/* The events that earlier pieces hold or count as lost, for an even and an odd piece. */
	_Alignas(8) uint64_t accounted[2][TRAZA_CHANNELS_MAX];
	_Atomic uint32_t piece; /* that is being written. Stored last. */
	/* In the first pool: the last piece whose removal has begun. Stored after its entry. */
	_Atomic uint32_t removed;
	uint64_t lost[2][TRAZA_CHANNELS_MAX]; /* of those that are accounted for */
	struct traza_removal removals[2];     /* for an even and an odd @removed */
};

_Static_assert(sizeof(struct traza_notes) == 4576, "the layout is fixed");
_Static_assert(sizeof(struct traza_notes) + sizeof(struct traza_reckoning) <= TRAZA_POOL_NOTES_SIZE,
	       "they must fit in the pool");

static inline struct traza_reckoning *traza_notes_reckoning(struct traza_pool *pool)
{
	return (struct traza_reckoning *)(pool->notes + sizeof(struct traza_notes));
}

/* Each piece is a trace of its own. */
static inline void traza_notes_uuid(const struct traza_notes *notes, uint32_t piece, uint8_t *uuid)
{
	memcpy(uuid, notes->uuid, TRAZA_UUID_SIZE);
	for (size_t i = 0; i < sizeof(piece); i++)
		uuid[TRAZA_UUID_SIZE - 1 - i] ^= (uint8_t)(piece >> 8 * i);
}

/* Makes random bytes a UUID of version 4. */
static inline void traza_uuid_mark(uint8_t *uuid)
{
	uuid[6] = (uuid[6] & 0x0f) | 0x40;
	uuid[8] = (uuid[8] & 0x3f) | 0x80;
}
