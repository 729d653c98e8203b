/*
 * The ledger: the file beside a recording's pool in which the preloaded library sums what locks do.
 * The recorder makes it, every process of the command maps it, and lock_events.h is what it
 * becomes.
 *
 * Nobody waits for anybody here, so a killed or stopped thread harms no one. Fields have fixed
 * widths and offsets, for 32-bit programs. Anyone can scribble on it, so every index is masked.
 * Times are in ticks of the recording's clock. Index 0 of each table means "none".
 */
#pragma once

#include "pool/chunk.h"
#include "pool/lock_events.h"

#define TRAZA_LOCKS_LIBRARY "libtraza-locks.so"
#define TRAZA_LEDGER_FILE "locks"
#define TRAZA_LEDGER_MAGIC UINT64_C(0x6b636f6c617a7274)
#define TRAZA_LEDGER_VERSION 1

/* Powers of two. */
#define TRAZA_LEDGER_LOCKS_MIN 1024
#define TRAZA_LEDGER_LOCKS_MAX 65536
#define TRAZA_LEDGER_GROUPS 16384
#define TRAZA_LEDGER_MODULES 1024
#define TRAZA_LEDGER_STACK_WORDS 262144
#define TRAZA_LEDGER_EDGES 65536
#define TRAZA_LEDGER_STATES 8192
#define TRAZA_LEDGER_PROGRAMS 4096
#define TRAZA_LEDGER_PROCESSES (1 << 20)

#define TRAZA_LEDGER_SITE_FRAMES 8
#define TRAZA_LEDGER_BLAMES 4

/* In the order of the fields of traza:lock_summary. */
enum traza_ledger_count {
	TRAZA_LEDGER_LOADED,
	TRAZA_LEDGER_UNGROUPED,
	TRAZA_LEDGER_FORGOTTEN,
	TRAZA_LEDGER_DISPLACED,
	TRAZA_LEDGER_UNTRACKED,
	TRAZA_LEDGER_STACKS_LOST,
	TRAZA_LEDGER_MODULES_LOST,
	TRAZA_LEDGER_EDGES_LOST,
	TRAZA_LEDGER_STATES_LOST,
	TRAZA_LEDGER_UNSEEN,
	TRAZA_LEDGER_COUNTS,
};

struct traza_ledger_shape {
	uint64_t magic;
	uint32_t version;
	uint32_t lock_count;
	uint64_t frequency;
	uint32_t clock; /* traza_clock_code() */
	uint32_t order;
};

/* A hold that made somebody wait. */
struct traza_ledger_blame {
	uint64_t from;
	uint64_t to;
	uint64_t site;
	uint32_t tid;
	uint32_t stack;
};

/*
 * The key of a lock's record is its address plus a number of its process, so one swap checks both,
 * and keeps the record from being given to another lock until it is released.
 *
 *	FREE -> CLAIMED -> key <-> key | HELD
 *	key -> CLAIMED -> FREE			its sums go to its group
 *	key -> CLAIMED -> RETIRED -> CLAIMED	the same, put off since it was pinned
 */
#define TRAZA_KEY_FREE 0
#define TRAZA_KEY_HELD 1
#define TRAZA_KEY_CLAIMED 2
#define TRAZA_KEY_RETIRED 4

struct traza_ledger_lock {
	/* All that a free lock touches. It belongs to whoever holds the key. */
	_Alignas(64) _Atomic uint64_t key;
	uint64_t since;
	uint64_t acquired;
	uint64_t hold;
	uint64_t hold_max;
	uint64_t owner_changes;
	uint64_t pc;	/* of the call that took it, as its process has it */
	uint32_t owner; /* the last one, if it is not held */
	uint16_t sp;	/* the low bits, at that call; plus 1 if it is a reader */
	_Atomic uint16_t waiters;

	uint64_t id;
	uint64_t address;
	uint32_t group;
	uint32_t flags;	  /* of the group */
	uint32_t process; /* of the owner, as is the next */
	uint32_t pid;
	uint64_t seen;	     /* the acquisitions when a search for room last came by */
	uint64_t named_pc;   /* while this is @pc, the next is its frame */
	uint64_t named_site; /* which only the process can work out */
	uint32_t stack;	     /* of the acquisition, if order is watched */
	uint32_t rival;	     /* the blame that last outweighed a hold */

	/* Of threads that do not hold the key, such as a second reader. Changed atomically. */
	_Atomic uint32_t pins;
	_Atomic uint32_t blaming;
	uint64_t acquired_beside;
	uint64_t hold_beside;
	uint64_t try_failed;
	uint64_t first_arrival; /* of the waiters since there last were none */
	uint64_t last_arrival;
	struct traza_ledger_blame blames[TRAZA_LEDGER_BLAMES];
};

/* What tells groups apart: all of it, but for the stack of a static lock. */
struct traza_ledger_origin {
	uint32_t kind;
	uint32_t flags;
	uint64_t place;
	uint64_t frames[TRAZA_LEDGER_SITE_FRAMES]; /* 0 after the last */
};

/* Groups 1 to TRAZA_LOCK_KINDS take the locks of each kind that find no room. */
struct traza_ledger_group {
	_Alignas(64) struct traza_ledger_origin origin;
	uint64_t address;
	/* The first real-time taker. Whoever swaps @tid fills in the rest, and @policy last. */
	struct {
		_Atomic uint32_t tid;
		uint32_t pid;
		uint32_t stack;
		uint16_t priority;
		_Atomic uint16_t policy;
	} realtime;

	/* Changed atomically. The records of its locks have more of these five. */
	uint64_t acquired;
	uint64_t hold;
	uint64_t hold_max;
	uint64_t owner_changes;
	uint64_t try_failed;

	uint64_t locks;
	uint64_t contended;
	uint64_t timeouts;
	uint64_t wait;
	uint64_t wait_max;
};

struct traza_ledger_module {
	_Alignas(8) uint8_t build_id_size;
	uint8_t build_id[63];
	char path[960];
};

/* The programs of one name that the recording's processes started. Entry 0 takes the nameless. */
struct traza_ledger_program {
	_Alignas(64) _Atomic uint64_t last_start;
	_Atomic uint32_t started; /* with all that they need to load the library */
	_Atomic uint32_t loaded;
	_Atomic uint32_t cut_off; /* without its variables, or as another user */
	char name[44];
};

/* One lock as a thread held it or asked for it. */
struct traza_ledger_use {
	_Alignas(8) uint64_t id; /* in an edge, 0 stands for any lock of the group */
	uint64_t address;
	uint16_t group;
	uint16_t mode;
	uint32_t stack;
};

struct traza_ledger_edge {
	struct traza_ledger_use from;
	struct traza_ledger_use to;
	uint32_t pid;
	uint32_t tid;
	_Atomic uint64_t guard;
};

enum traza_ledger_doing {
	TRAZA_LEDGER_UNKNOWN, /* it is being filled in */
	TRAZA_LEDGER_READING,
	TRAZA_LEDGER_WAITING,
	TRAZA_LEDGER_WAITING_TIMED,
};

/* A wait in progress, or a reader's hold. */
struct traza_ledger_state {
	_Alignas(64) _Atomic uint32_t process; /* 0 while it is free */
	_Atomic uint32_t doing;		       /* stored last, with release */
	uint32_t pid;
	uint32_t tid;
	uint64_t since;
	struct traza_ledger_use use;
	uint64_t count; /* of the frames */
	uint64_t frames[TRAZA_LOCK_FRAMES_MAX];
	char comm[TRAZA_COMM_SIZE];
};

/*
 * Modules, stacks, groups, edges and programs are only added. Each is filled in first and then put
 * in its index, by hash, with release; an entry that lost a race to get there is never used.
 */
struct traza_ledger {
	struct traza_ledger_shape shape;
	_Atomic uint32_t ended; /* the recording has, so programs stop counting */

	_Alignas(64) _Atomic uint64_t counts[TRAZA_LEDGER_COUNTS];
	_Atomic uint64_t heartbeat; /* when the recorder last looked */
	_Atomic uint32_t processes; /* the last number that one took */
	_Atomic uint32_t modules_used;
	_Atomic uint32_t stack_words_used;
	_Atomic uint32_t groups_used;
	_Atomic uint32_t edges_used;
	_Atomic uint32_t programs_used;
	_Alignas(64) _Atomic uint64_t hand; /* goes round the locks, looking for room */

	_Alignas(64) _Atomic uint8_t exited[TRAZA_LEDGER_PROCESSES / 8];
	_Atomic uint32_t module_index[2 * TRAZA_LEDGER_MODULES];
	_Atomic uint32_t stack_index[TRAZA_LEDGER_STACK_WORDS / 4];
	_Atomic uint32_t group_index[2 * TRAZA_LEDGER_GROUPS];
	_Atomic uint32_t edge_index[2 * TRAZA_LEDGER_EDGES];
	_Atomic uint32_t program_index[2 * TRAZA_LEDGER_PROGRAMS];

	struct traza_ledger_module modules[TRAZA_LEDGER_MODULES];
	/* A stack is a count and its frames. The last may run into the slack. */
	uint64_t stack_words[TRAZA_LEDGER_STACK_WORDS + 2 * TRAZA_LOCK_FRAMES_MAX];
	struct traza_ledger_group groups[TRAZA_LEDGER_GROUPS];
	struct traza_ledger_edge edges[TRAZA_LEDGER_EDGES];
	struct traza_ledger_state states[TRAZA_LEDGER_STATES];
	struct traza_ledger_program programs[TRAZA_LEDGER_PROGRAMS];
	struct traza_ledger_lock locks[];
};

_Static_assert(sizeof(struct traza_ledger_lock) == 320, "the layout is fixed");
_Static_assert(sizeof(struct traza_ledger_group) == 192, "the layout is fixed");
_Static_assert(sizeof(struct traza_ledger_state) == 384, "the layout is fixed");
_Static_assert(sizeof(struct traza_ledger) == 14983936, "the layout is fixed");

static inline size_t traza_ledger_size(uint32_t lock_count)
{
	return sizeof(struct traza_ledger) + (size_t)lock_count * sizeof(struct traza_ledger_lock);
}

/* Whether @shape, a private copy, describes a ledger that lies within a file of @size bytes. */
static inline bool traza_ledger_shape_valid(const struct traza_ledger_shape *shape, uint64_t size)
{
	return shape->magic == TRAZA_LEDGER_MAGIC && shape->version == TRAZA_LEDGER_VERSION &&
	       shape->lock_count >= TRAZA_LEDGER_LOCKS_MIN &&
	       shape->lock_count <= TRAZA_LEDGER_LOCKS_MAX &&
	       (shape->lock_count & (shape->lock_count - 1)) == 0 && shape->frequency > 0 &&
	       traza_ledger_size(shape->lock_count) <= size;
}

static inline struct traza_ledger_group *traza_ledger_group(struct traza_ledger *ledger,
							    uint32_t id)
{
	return &ledger->groups[id % TRAZA_LEDGER_GROUPS];
}

/* Gives the frames of the stack @id, and sets *@count. */
static inline const uint64_t *traza_ledger_stack(const struct traza_ledger *ledger, uint32_t id,
						 uint32_t *count)
{
	const uint64_t *words = &ledger->stack_words[id % TRAZA_LEDGER_STACK_WORDS];
	uint64_t claimed = *(const volatile uint64_t *)words;

	*count = (uint32_t)MIN(claimed, TRAZA_LOCK_FRAMES_MAX);
	return words + 1;
}

static inline bool traza_ledger_has_exited(const struct traza_ledger *ledger, uint32_t process)
{
	return ledger->exited[process % TRAZA_LEDGER_PROCESSES / 8] & 1U << process % 8;
}
