/*
 * The pool: one file that holds a recording's rules, event classes and chunks. The recorder makes
 * it, and every traced process maps it. Fields have fixed widths and offsets, for 32-bit programs.
 * Anyone who maps it can scribble on it, so each side checks a private copy of what it relies on.
 */
#pragma once

#include "pool/chunk.h"

#define TRAZA_POOL_FILE "pool"
#define TRAZA_POOL_MAGIC UINT64_C(0x6c6f6f70617a7274)
#define TRAZA_POOL_VERSION 1

#define TRAZA_CHANNELS_MAX 8
#define TRAZA_CLASSES_MAX 16384
#define TRAZA_CLASS_AREA_SIZE (2 << 20)
#define TRAZA_RULES_AREA_SIZE (128 << 10)
#define TRAZA_DROP_SHARDS 8

enum traza_full_mode {
	TRAZA_FULL_WAIT,
	TRAZA_FULL_DROP,
	TRAZA_FULL_OVERWRITE,
};

struct traza_channel_shape {
	uint64_t table_at; /* the offset of its struct traza_chunk array */
	uint64_t data_at;
	uint32_t chunk_count;
	uint32_t chunk_size;
	uint32_t full;	     /* enum traza_full_mode */
	uint32_t annex_size; /* of the bytes that follow its last chunk, for pool/sums.h */
};

static inline uint64_t traza_channel_annex_at(const struct traza_channel_shape *channel)
{
	return channel->data_at + (uint64_t)channel->chunk_count * channel->chunk_size;
}

/* What never changes. */
struct traza_pool_shape {
	uint64_t magic;
	uint32_t version;
	uint32_t channel_count;
	uint64_t id;
	uint64_t size;
	uint64_t frequency; /* of the clock, in Hz */
	uint64_t boot;	/* traza_identity_boot(): a pool that outlived its machine is left alone */
	uint32_t clock; /* traza_clock_code() */
	uint32_t patient; /* writers wait for a snapshot, where they would else drop */
	struct traza_channel_shape channels[TRAZA_CHANNELS_MAX];
};

struct traza_channel_state {
	/* Rises whenever the recorder frees chunks. Writers that wait for one sleep on it. */
	_Alignas(64) _Atomic uint32_t freed;
	_Atomic uint32_t waiting; /* a writer waits; the recorder clears it */
	/* Bit 32 and the value at which @freed stood for a second. Nobody waits until it moves. */
	_Atomic uint64_t stalled;
	_Atomic uint64_t cut; /* events that were cut to size */
	struct {
		_Alignas(64) _Atomic uint64_t count;
	} dropped[TRAZA_DROP_SHARDS];
};

static inline uint64_t traza_channel_dropped(const struct traza_channel_state *state)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < TRAZA_DROP_SHARDS; i++)
		sum += atomic_load(&state->dropped[i].count);
	return sum;
}

/* Each channel's struct traza_rules. The recorder writes the bank that is not in force. */
struct traza_rules_bank {
	uint32_t size; /* of the bytes in use */
	uint32_t paused;
	uint32_t channel_at[TRAZA_CHANNELS_MAX];
	uint32_t has_trigger;
	uint32_t trigger_at; /* the rules for the events that set off a snapshot */
	_Alignas(8) char bytes[TRAZA_RULES_AREA_SIZE];
};

/* Event classes, which programs add. A class's id is its place in the directory. */
struct traza_class_table {
	_Alignas(64) _Atomic uint32_t count;
	_Atomic uint32_t used;	  /* bytes of the area */
	_Atomic uint32_t refused; /* classes that found no room */
	uint32_t zero;
	/* One more than the offset of a record in the area. Stored with release. */
	_Atomic uint32_t directory[TRAZA_CLASSES_MAX];
	/* One more than an id, by the hash of its record. */
	_Atomic uint16_t index[2 * TRAZA_CLASSES_MAX];
	_Alignas(8) char area[TRAZA_CLASS_AREA_SIZE];
};

/*
 * A hold keeps the rings as they are until a snapshot has copied them: a chunk may be overwritten
 * only once it is marked as copied for this hold. The thread whose event sets off the snapshot
 * starts the hold itself, so no flood can outrun it.
 */
struct traza_hold {
	_Alignas(64) _Atomic uint64_t since; /* 0 if there is no hold */
	_Atomic uint64_t until; /* the snapshot's last moment; 0 while its event is being written */
	_Atomic uint64_t expires; /* the recorder moves this on while it works; a dead one cannot */
	_Atomic uint64_t armed;	  /* no event sets off a snapshot before this time */
	_Atomic uint64_t missed;  /* events that would have, but came too soon */
	_Atomic uint64_t dropped[TRAZA_CHANNELS_MAX]; /* as they stood when it began */
	/*
	 * Writers that may not wait overwrite a few of the oldest chunks all the same, until the
	 * recorder starts to copy and sets this count of them to its largest value.
	 */
	_Atomic uint16_t yielded[TRAZA_CHANNELS_MAX];
};

#define TRAZA_HOLD_YIELD_SHARE 4 /* at most one chunk in this many */
#define TRAZA_HOLD_SECONDS 10

#define TRAZA_POOL_NOTES_SIZE 8192

struct traza_pool {
	struct traza_pool_shape shape;
	_Alignas(64) _Atomic uint32_t
		asleep;		    /* the recorder sleeps on this; whoever clears it wakes it */
	_Atomic uint32_t processes; /* the last number that a process took */
	_Atomic uint32_t rules_version; /* its lowest bit is the bank in force */
	_Atomic uint32_t too_deep; /* dropped events that were nested too deep in signal handlers */
	struct traza_hold hold;
	struct traza_channel_state channels[TRAZA_CHANNELS_MAX];
	/* The recorder's own, for whoever recovers the pool: record/notes.h. */
	_Alignas(64) char notes[TRAZA_POOL_NOTES_SIZE];
	struct traza_rules_bank rules[2];
	struct traza_class_table classes;
};

_Static_assert(sizeof(struct traza_pool_shape) == 312, "the layout is fixed");
_Static_assert(sizeof(struct traza_pool) == 2503872, "the layout is fixed");

/* Whether @shape, a private copy, describes a pool that lies within a file of @size bytes. */
bool traza_pool_shape_valid(const struct traza_pool_shape *shape, uint64_t size);

/* Starts a hold at @now, unless there is one. */
bool traza_pool_hold(struct traza_pool *pool, const struct traza_pool_shape *shape, uint64_t now);

/* Wakes the recorder if it sleeps. It changes errno. */
void traza_pool_wake_recorder(struct traza_pool *pool);

static inline struct traza_chunk *traza_pool_chunks(struct traza_pool *pool,
						    const struct traza_channel_shape *channel)
{
	return (struct traza_chunk *)((char *)pool + channel->table_at);
}

static inline char *traza_pool_data(struct traza_pool *pool,
				    const struct traza_channel_shape *channel, uint32_t index)
{
	return (char *)pool + channel->data_at + (size_t)index * channel->chunk_size;
}
