/*
 * What libtraza knows of its process: the gate, the recordings that it is attached to, and who it
 * is. Changes are made under one lock, with signals blocked; events never take it.
 */
#pragma once

#include "pool/gate.h"
#include "pool/pool.h"
#include "traza/private/abi.h"

#define TRAZA_RECORDINGS_MAX 8	 /* that one process is in at a time */
#define TRAZA_ATTACHMENTS_MAX 16 /* those, and ended ones that a thread may still be inside */
#define TRAZA_USER_SHARDS 64
#define TRAZA_LANES_MAX (TRAZA_RECORDINGS_MAX * TRAZA_CHANNELS_MAX)

/* One channel of one recording, with all that an event needs of it. */
struct traza_lane {
	struct traza_chunk *chunks;
	char *data;
	uint64_t owner; /* TRAZA_OWNER_IDLE and this process */
	uint32_t chunk_size;
	/* 0 until the process has joined. Stored last, with release. */
	_Atomic uint32_t chunk_count;
	/* After a search for a chunk has failed: until when, and at what count of freed chunks. */
	_Atomic uint64_t starved_until;
	_Atomic uint32_t starved_freed;
	_Atomic uint32_t mapped; /* the chunks below this one have their pages mapped */
};

enum traza_attachment_state {
	TRAZA_ATTACHMENT_UNUSED, /* it may still have a range of addresses, to use again */
	TRAZA_ATTACHMENT_LIVE,
	TRAZA_ATTACHMENT_ENDED,
};

struct traza_attachment {
	_Atomic uint32_t state;
	_Atomic uint16_t serial; /* differs from that of the attachments before it */
	uint8_t place;		 /* among the live ones: it has the lanes from 8 times this */
	uint32_t since;		 /* the generation in which it was made */
	struct traza_gate_slot *slot;
	struct traza_pool *pool;
	size_t range; /* the bytes that are ours at @pool */
	struct traza_pool_shape shape;
	struct traza_rules_bank *rules; /* a checked copy; read it under the lock */
	uint32_t rules_version;
	_Atomic uint32_t resumed; /* the process's count of resumes after its latest one, or 0 */
};

/* Pages may be 64 KiB, except on x86. */
#if defined(__x86_64__) || defined(__i386__)
#define TRAZA_PAGE_MAX 4096
#else
#define TRAZA_PAGE_MAX 65536
#endif

/* What a child must not inherit. The kernel zeroes it in every kind of fork. */
struct traza_self {
	_Alignas(TRAZA_PAGE_MAX) struct traza_lane lanes[TRAZA_LANES_MAX];
	_Atomic uint32_t lock;
	_Atomic uint32_t pid;
	_Atomic uint32_t birth; /* differs from that of every ancestor; 0 until the pid is known */
	_Atomic bool placed;	/* it has decided on the recordings that began before it did */
	struct {
		_Atomic uint32_t number; /* of this process in the pool; 0 until it has joined */
		void *anchor;		 /* the mapping that holds its lock */
	} joined[TRAZA_ATTACHMENTS_MAX];
	uint16_t
		refused[TRAZA_GATE_SLOTS]; /* a hash of the recording that it last failed to join */
	/* Threads that are using each attachment outside a chunk of their own. */
	_Alignas(64) _Atomic uint32_t users[TRAZA_USER_SHARDS][TRAZA_ATTACHMENTS_MAX];
};

struct traza_process {
	_Atomic bool started;
	/* For traza mark: it is in every recording, and opens with this the pools that are
	 * elsewhere. */
	bool joins_all;
	int (*open_elsewhere)(uint64_t id, int flags, uint64_t *size);
	struct traza_gate *gate;     /* NULL if the library is inert */
	_Atomic uint32_t generation; /* that the attachments were last brought up to */
	_Atomic uint32_t attached;   /* attachments that are live or ended */
	uint32_t births;
	_Atomic uint32_t resumes;	/* pauses of recordings that it has seen end */
	_Atomic uint32_t resumes_noted; /* of those, by any thread */
	struct traza_attachment *_Atomic live[TRAZA_RECORDINGS_MAX];
	struct traza_attachment attachments[TRAZA_ATTACHMENTS_MAX];
};

#pragma GCC visibility push(hidden)
extern struct traza_self traza_self;
extern struct traza_process traza_process;
/* The same as traza_generation, which is reached through the GOT. */
extern const uint32_t *traza_own_generation;
/* What both point at until the library has started. No site stores it. */
extern const uint32_t traza_before_start[2];
#pragma GCC visibility pop

TRAZA_INLINE uint32_t traza_generation_now(void)
{
	/* Acquire, pairs with traza_gate_raise(): the change that raised it is whole. */
	return __atomic_load_n(traza_own_generation, __ATOMIC_ACQUIRE);
}

static inline size_t traza_attachment_index(const struct traza_attachment *attachment)
{
	return (size_t)(attachment - traza_process.attachments);
}

/* Whether the process is in no recording, as far as that can be told without a system call. */
bool traza_process_outside(void);

/* Under the lock: brings the attachments up to date, and returns the generation they are for. */
uint32_t traza_process_refresh(void);

/* Starts the library, and attaches it where it is a member. */
void traza_process_load(void);

/* Makes sure of traza_self.pid and traza_self.birth, which a raw fork leaves unknown. */
void traza_process_identify(void);

/* Opens the pool of the recording @id. Returns a descriptor or a negative errno value. */
int traza_process_open_pool(uint64_t id, int flags, uint64_t *size);
