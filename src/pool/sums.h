/*
 * Sums: what `traza latency` and `traza count` put in a pool, so that programs add their events up
 * and write none. The pool has one channel, and the tables lie in its annex. The question follows
 * that channel's rules, which select both halves: a library that knows nothing of this, or of this
 * version, writes those events to the channel, where they are counted as lost.
 *
 * Tables start as zeros. Every change to them is one atomic operation, or is made in a place that
 * one such operation has claimed, so nobody waits and a killed thread harms no one.
 */
#pragma once

#include "base/bucket.h"
#include "pool/class.h"
#include "pool/pool.h"

#define TRAZA_SUMS_VERSION 1

#define TRAZA_SUMS_KEYS_MAX 4
#define TRAZA_SUMS_BY_MAX 8
#define TRAZA_SUMS_CLAUSES_MAX 16
#define TRAZA_SUMS_TEXT_MAX 127
#define TRAZA_SUMS_SIZE_MAX (1 << 30)

/* analysis/question.h has the meaning of all this. */
enum traza_sums_shape {
	TRAZA_SUMS_COUNT,
	TRAZA_SUMS_EVENTS,
	TRAZA_SUMS_SCOPE,
};

#define TRAZA_SUMS_BEGIN 1
#define TRAZA_SUMS_END 2

struct traza_sums_term {
	uint32_t path_at; /* 0 if there is no such term */
	uint16_t variable;
	uint16_t halves; /* that it may be taken from */
};

/* Rules and paths follow it. What ends in _at is an offset from its start. */
struct traza_sums_question {
	uint32_t version;
	uint32_t size;
	uint8_t shape;
	uint8_t key_count;
	uint8_t by_count;
	uint8_t clause_count;
	uint32_t frame_count; /* a power of two */
	uint32_t group_limit;
	uint32_t case_count;
	uint32_t heap_units;
	uint32_t zero;
	uint32_t sides_at[2];
	struct {
		uint32_t rules_at;
		uint32_t halves;
	} clauses[TRAZA_SUMS_CLAUSES_MAX];
	struct traza_sums_term keys[2][TRAZA_SUMS_KEYS_MAX];
	struct traza_sums_term by[TRAZA_SUMS_BY_MAX];
	struct traza_sums_term sum;
	struct traza_sums_term hist;
};

/* The annex begins with this. */
struct traza_sums_counters {
	_Alignas(64) _Atomic uint64_t least_case; /* no shorter pair is among the worst */
	_Alignas(64) _Atomic uint32_t heap_used;  /* in units */
	_Atomic uint32_t groups;
	_Atomic uint32_t sum_was_text;
	_Atomic uint32_t hist_was_text;
	/* The group of all that has no key, or no room under its key. */
	_Alignas(64) _Atomic uint32_t rest;
	_Alignas(64) _Atomic uint64_t unmatched_begins;
	_Alignas(64) _Atomic uint64_t unmatched_ends;
	_Atomic uint64_t untracked;
	_Atomic uint64_t lost;
};

/*
 * A group's key is a run of values. Each is a word with its term, its kind and its length in bytes,
 * and then those bytes in whole words. An absent value is left out.
 */
enum traza_sums_kind {
	TRAZA_SUMS_SIGNED = 1,
	TRAZA_SUMS_UNSIGNED,
	TRAZA_SUMS_HEX,
	TRAZA_SUMS_BOOL,
	TRAZA_SUMS_FLOAT,
	TRAZA_SUMS_TEXT,
};

#define TRAZA_SUMS_VALUE_WORDS (1 + (TRAZA_SUMS_TEXT_MAX + 7) / 8)
#define TRAZA_SUMS_VALUE_HEAD(term, kind, length) ((term) | (kind) << 8 | (uint64_t)(length) << 16)

/* The kind of the values of a field of @type that is neither an array nor bytes. */
enum traza_sums_kind traza_sums_kind_of(uint8_t type);

#define TRAZA_SUMS_FIELD_WORDS 25

/* One half of a pair, kept in case the pair is among the worst. */
struct traza_sums_half {
	uint64_t time;
	uint32_t pid;
	uint32_t tid;
	char comm[TRAZA_COMM_SIZE];
	uint32_t class_id;
	uint32_t packed_size; /* of a packed class, @fields has so many bytes of the event */
	/* A word for each field. A text's word is its length, and the texts follow, cut to fit. */
	uint64_t fields[TRAZA_SUMS_FIELD_WORDS];
};

/* A begin that is open. Its tag says whose: a thread's, or the hash of its keys. */
struct traza_sums_frame {
	uint32_t name;	  /* a hash; only halves with the same one pair */
	uint32_t below;	  /* one more than the index of its thread's next frame, or 0 */
	uint16_t clauses; /* a bit for each that is left to the end, */
	uint8_t terms;	  /* and for each such term of --by */
	uint8_t key_words;
	uint32_t refused; /* it failed a clause */
	struct traza_sums_half begin;
	uint64_t key[]; /* the begin's part of its group's */
};

#define TRAZA_SUMS_TAG_FREE 0
#define TRAZA_SUMS_TAG_BUSY 1
/* With this bit, the rest is the process and the thread as in an owner word. */
#define TRAZA_SUMS_TAG_THREAD (UINT64_C(1) << 63)
#define TRAZA_SUMS_TAGS_A_LINE 8

#define TRAZA_SUMS_CASE_BUSY UINT64_MAX

struct traza_sums_case {
	/* One more than its nanoseconds, or 0. Stored last, with release. */
	_Alignas(64) _Atomic uint64_t duration;
	struct traza_sums_half halves[2];
};

/* The rest lies in the heap. A link is a number of units from its start, and 0 is none. */
#define TRAZA_SUMS_UNIT 64
#define TRAZA_SUMS_SHARDS 32
#define TRAZA_SUMS_ROWS (TRAZA_BUCKET_COUNT / TRAZA_BUCKET_STEPS)

struct traza_sums_row {
	_Atomic uint64_t counts[TRAZA_BUCKET_STEPS];
};

struct traza_sums_histogram {
	_Atomic uint64_t total;
	_Atomic uint64_t least_inverted; /* so that it starts as 0 */
	_Atomic uint64_t most;
	_Atomic uint32_t saturated;
	_Atomic uint32_t rows[TRAZA_SUMS_ROWS];
};

/* What some of the threads have added to a group. */
struct traza_sums_cell {
	_Atomic uint64_t count; /* of the events that are in neither histogram */
	_Atomic int64_t sum;
	_Atomic uint64_t sum_beyond;	/* a double: floats, and what @sum could not hold */
	_Atomic uint32_t histograms[2]; /* of the values from 0 up, and of the magnitudes below */
};

struct traza_sums_group {
	/* The first is always there, and others link to it too when the heap runs low. */
	_Atomic uint32_t cells[TRAZA_SUMS_SHARDS];
	uint32_t key_words;
	uint32_t zero;
	uint64_t key[];
};

_Static_assert(sizeof(struct traza_sums_question) == 312, "the layout is fixed");
_Static_assert(sizeof(struct traza_sums_frame) == 256, "the layout is fixed");
_Static_assert(sizeof(struct traza_sums_case) == 512, "the layout is fixed");
_Static_assert(sizeof(struct traza_sums_histogram) == 264, "the layout is fixed");

#define TRAZA_SUMS_UNITS(bytes) ((uint32_t)(((bytes) + TRAZA_SUMS_UNIT - 1) / TRAZA_SUMS_UNIT))
/* The end of the heap is kept for the group of the rest, and is more than that can need. */
#define TRAZA_SUMS_RESERVE_UNITS TRAZA_SUMS_UNITS(2 << 20)

/* Where the tables are, in bytes from the start of the annex. */
struct traza_sums_layout {
	uint32_t tags_at;
	uint32_t frames_at;
	uint32_t frame_count;
	uint32_t frame_size;
	uint32_t index_at; /* of the groups: the top of a key's hash, over a link */
	uint32_t index_count;
	uint32_t group_limit;
	uint32_t cases_at;
	uint32_t case_count;
	uint32_t heap_at;
	uint32_t heap_units;
	uint32_t size;
};

/* Returns false if the question's sizes make no sense, or come to over TRAZA_SUMS_SIZE_MAX. */
bool traza_sums_lay_out(const struct traza_sums_question *question,
			struct traza_sums_layout *layout);

/* The @size bytes that @link leads to; NULL if it is 0 or was scribbled on. */
TRAZA_INLINE void *traza_sums_follow(char *annex, const struct traza_sums_layout *layout,
				     uint32_t link, size_t size)
{
	if (TRAZA_UNLIKELY(link - 1 >= layout->heap_units - TRAZA_SUMS_UNITS(size)))
		return NULL;
	return annex + layout->heap_at + (size_t)link * TRAZA_SUMS_UNIT;
}

TRAZA_INLINE _Atomic uint64_t *traza_sums_tags(char *annex, const struct traza_sums_layout *layout)
{
	return (_Atomic uint64_t *)(annex + layout->tags_at);
}

TRAZA_INLINE struct traza_sums_frame *
traza_sums_frame(char *annex, const struct traza_sums_layout *layout, uint32_t index)
{
	return (struct traza_sums_frame *)(annex + layout->frames_at +
					   (size_t)index * layout->frame_size);
}
