/*
 * Takes from the events of one reader what a question needs of them, so that a pair can be summed
 * after its events are gone. Each thread needs its own sieve.
 */
#pragma once

#include "analysis/answer.h"
#include "analysis/matcher.h"

/* Halves pair if these are equal. */
struct traza_pair_key {
	uint64_t family; /* a hash of the name that they share, how they pair, and further keys */
	uint64_t value;	 /* the thread, or the last key; a text is hashed */
};

enum traza_matching {
	TRAZA_MATCH_THREAD,
	TRAZA_MATCH_PROCESS, /* and the first field */
	TRAZA_MATCH_KEYS,
	TRAZA_MATCH_NEVER, /* it lacks a key */
};

/* A value that outlives its event. The datum's pointer to the text is not kept. */
struct traza_kept {
	struct traza_datum datum;
	char text[TRAZA_MAX_TEXT + 1];
};

/* A begin or an end. It has no pointers into a trace, and takes traza_sifted_size() bytes. */
struct traza_sifted {
	int64_t time;
	uint64_t packet;   /* differs among the packets of a reader */
	uint64_t position; /* in that packet */
	struct traza_pair_key key;
	struct traza_group *group; /* of a begin, where it is known at once; else NULL */
	int32_t pid;
	int32_t tid;
	uint16_t tested; /* bit N is for the clause N */
	uint16_t failed;
	uint8_t given; /* bit N is for the term N of --by */
	uint8_t matching;
	struct traza_kept by[];
};

static inline size_t traza_sifted_size(const struct traza_question *question)
{
	return sizeof(struct traza_sifted) + question->by_count * sizeof(struct traza_kept);
}

/* A spot tells a packet or an event apart from others. Its top is one more than its stream. */
#define TRAZA_SPOT_SHIFT 40
#define TRAZA_SPOT_MASK ((UINT64_C(1) << TRAZA_SPOT_SHIFT) - 1)

static inline uint64_t traza_packet_spot(const struct traza_packet *packet)
{
	return (uint64_t)(packet->stream + 1) << TRAZA_SPOT_SHIFT |
	       (packet->offset & TRAZA_SPOT_MASK);
}

static inline uint64_t traza_event_spot(uint64_t packet_spot, uint64_t position)
{
	return (packet_spot & ~TRAZA_SPOT_MASK) | ((packet_spot * 8 + position) & TRAZA_SPOT_MASK);
}

/* Where the events of one kind have a term. Private. */
struct traza_fetch {
	enum traza_variable variable;
	bool exists;
	bool direct;
	struct traza_path *path;
};

/* What one kind is to one side. Private. */
struct traza_part {
	/* Nothing is needed but its time, its group, a thread that is known, and keys that are
	 * numbers at hand. */
	bool plain;
	bool needs_fields;
	uint8_t matching;
	uint8_t given;
	/* It is a begin whose group goes by its name alone, or by that and its packet's origin. */
	enum {
		TRAZA_GROUP_VARIES,
		TRAZA_GROUP_BY_NAME,
		TRAZA_GROUP_BY_PACKET
	} constancy;
	uint64_t group_packet; /* the serial of the packet that @group is for */
	struct traza_group *group;
	uint16_t clauses;
	uint64_t family;
	struct traza_datum name;
	size_t key_count;
	struct traza_fetch keys[TRAZA_MAX_KEYS];
	struct traza_fetch by[TRAZA_MAX_BY];
	struct traza_fetch sum;
	struct traza_fetch hist;
	/* Where its events have their own process and thread, if these can be read with no
	 * decoding. */
	struct traza_path *pid;
	struct traza_path *tid;
};

/* What one kind is to the question. */
struct traza_casting {
	struct traza_part *parts[2]; /* by enum traza_half; NULL where it is not on that side */
	bool resumes;		     /* it ends a pause, in which ends may have gone unseen */
};

/* Start from { 0 }. */
struct traza_sieve {
	const struct traza_question *question;
	struct traza_answer *answer;
	struct traza_casting *castings; /* by kind */
	size_t kind_count;

	const struct traza_origin *origin; /* private, like the rest */
	uint16_t timed_clauses;
	struct traza_matcher matchers[TRAZA_MAX_CLAUSES];
	struct traza_fields fields;
};

/*
 * Borrows all three. If @origin is not NULL, the caller sets it for each event, and it stands for
 * whatever the trace says.
 */
struct traza_error *traza_sieve_init(struct traza_sieve *sieve, struct traza_answer *answer,
				     const struct traza_reader *reader,
				     const struct traza_origin *origin);
void traza_sieve_cleanup(struct traza_sieve *sieve);
/* Notes in the answer what no event of the reader can tell: a variable, a thread, a whole clause.
 */
void traza_sieve_note_gaps(const struct traza_sieve *sieve, const struct traza_reader *reader);

struct traza_error *traza_sieve_sift_fully(struct traza_sieve *sieve, struct traza_part *part,
					   const struct traza_event *event,
					   struct traza_sifted *out);

/* A CPU stands in for a thread that is not known, and each has an idle task of its own. */
TRAZA_INLINE uint64_t traza_thread_key(const struct traza_origin *origin)
{
	return (uint64_t)(origin->tid > 0 ? origin->tid : -2 - origin->cpu);
}

/* $pid, $tid or $cpu. */
TRAZA_INLINE int64_t traza_origin_number(const struct traza_origin *origin,
					 enum traza_variable variable)
{
	return variable == TRAZA_VAR_PID   ? origin->pid
	       : variable == TRAZA_VAR_TID ? origin->tid
					   : origin->cpu;
}

/* The group of @event, if it is that of the last one; else NULL. */
TRAZA_INLINE struct traza_group *traza_part_group(const struct traza_part *part,
						  const struct traza_event *event)
{
	bool stale = part->constancy == TRAZA_GROUP_BY_PACKET &&
		     part->group_packet != event->packet->serial;

	return stale ? NULL : part->group;
}

/* Before each key but the first. */
TRAZA_INLINE void traza_pair_key_shift(struct traza_pair_key *key)
{
	uint64_t family = (key->family ^ key->value) * 0xc2b2ae3d27d4eb4f;

	key->family = family ^ family >> 32;
}

/* For a plain part. */
TRAZA_INLINE void traza_sift_numbers(const struct traza_part *part, const struct traza_event *event,
				     const struct traza_origin *origin, struct traza_sifted *out)
{
	for (size_t i = 0; i < part->key_count; i++) {
		const struct traza_fetch *fetch = &part->keys[i];
		struct traza_value value;

		if (i)
			traza_pair_key_shift(&out->key);
		if (fetch->path)
			traza_path_read(fetch->path, event, &value);
		else if ((value.i = traza_origin_number(origin, fetch->variable)) < 0)
			out->matching = TRAZA_MATCH_NEVER;
		out->key.value = value.u;
	}
}

/* Tests every clause that the event can answer, but for those that use $duration. */
TRAZA_INLINE struct traza_error *traza_sieve_sift(struct traza_sieve *sieve,
						  struct traza_part *part,
						  const struct traza_event *event,
						  struct traza_sifted *out)
{
	const struct traza_origin *origin = sieve->origin ?: &event->packet->origin;

	out->time = event->time;
	out->packet = traza_packet_spot(event->packet);
	out->position = event->position;
	out->key.family = part->family;
	out->key.value = traza_thread_key(origin);
	out->pid = (int32_t)origin->pid;
	out->tid = (int32_t)origin->tid;
	out->tested = out->failed = 0;
	out->given = 0;
	out->matching = part->matching;
	out->group = traza_part_group(part, event);
	if (TRAZA_UNLIKELY(!part->plain || (!out->group && (part->given | part->constancy))))
		return traza_sieve_sift_fully(sieve, part, event, out);
	traza_sift_numbers(part, event, origin, out);
	return NULL;
}

/* Tests the remaining clauses on the end @event, which was sifted to @end. */
struct traza_error *traza_sieve_time(struct traza_sieve *sieve, struct traza_part *part,
				     const struct traza_event *event, int64_t duration,
				     struct traza_sifted *end);
/* For a question that counts: adds those of @events that it is about. */
struct traza_error *traza_sieve_count(struct traza_sieve *sieve, const struct traza_event *events,
				      size_t count);

/* It is absent unless @value is a number or a string. */
struct traza_datum traza_datum_of(const struct traza_value *value);
