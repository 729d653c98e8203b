#include "analysis/latency/sieve.h"

#include <string.h>

struct traza_datum traza_datum_of(const struct traza_value *value)
{
	const struct traza_field_class *class = value->class;

	if (!class || class->kind >= TRAZA_FIELD_STATIC_BLOB)
		return (struct traza_datum){ TRAZA_DATUM_ABSENT };
	if (traza_field_is_string(class))
		return (struct traza_datum){ TRAZA_DATUM_TEXT, value->count, .text = value->text };
	if (class->kind == TRAZA_FIELD_FLOAT)
		return (struct traza_datum){ TRAZA_DATUM_FLOAT, .f = value->f };
	if (class->kind == TRAZA_FIELD_BOOL || class->mark == TRAZA_MARK_BOOL)
		return (struct traza_datum){ TRAZA_DATUM_BOOL, .u = value->u != 0 };
	return (struct traza_datum){ class->is_signed	 ? TRAZA_DATUM_SIGNED
				     : class->base == 16 ? TRAZA_DATUM_HEX
							 : TRAZA_DATUM_UNSIGNED,
				     .u = value->u };
}

/* An event that is being looked at. */
struct look {
	const struct traza_sieve *sieve;
	const struct traza_part *part;
	const struct traza_event *event;
	const struct traza_origin *origin;
	struct traza_origin own;
};

TRAZA_INLINE int64_t read_id(const struct traza_path *path, const struct traza_event *event)
{
	struct traza_value value;

	traza_path_read(path, event, &value);
	return MAX(value.i, -1);
}

TRAZA_INLINE struct traza_error *look_at(struct look *look, struct traza_sieve *sieve,
					 const struct traza_part *part,
					 const struct traza_event *event)
{
	look->sieve = sieve;
	look->part = part;
	look->event = event;
	look->origin = sieve->origin ?: &event->packet->origin;
	if (part->tid && !part->needs_fields) {
		look->own = event->packet->origin;
		look->own.pid = read_id(part->pid, event);
		look->own.tid = read_id(part->tid, event);
		look->origin = &look->own;
	}
	if (TRAZA_LIKELY(!part->needs_fields))
		return NULL;
	TRAZA_TRY(traza_fields_decode(&sieve->fields, event));
	look->own = traza_event_origin(event, &sieve->fields);
	look->origin = sieve->origin ?: &look->own;
	return NULL;
}

TRAZA_INLINE struct traza_datum variable_of(const struct look *look, enum traza_variable variable)
{
	const struct traza_origin *origin = look->origin;
	int64_t number = traza_origin_number(origin, variable);

	if (variable == TRAZA_VAR_NAME)
		return look->part->name;
	if (variable == TRAZA_VAR_COMM)
		return (struct traza_datum){ origin->comm ? TRAZA_DATUM_TEXT : TRAZA_DATUM_ABSENT,
					     (uint32_t)origin->comm_length, .text = origin->comm };
	return (struct traza_datum){ number < 0 ? TRAZA_DATUM_ABSENT : TRAZA_DATUM_SIGNED,
				     .i = number };
}

TRAZA_INLINE void value_of(const struct look *look, const struct traza_fetch *fetch,
			   struct traza_value *value)
{
	if (fetch->direct)
		traza_path_read(fetch->path, look->event, value);
	else
		*value = traza_path_get(fetch->path, &look->sieve->fields);
}

TRAZA_INLINE struct traza_datum datum_of(const struct look *look, const struct traza_fetch *fetch,
					 bool labelled)
{
	struct traza_value value;

	if (!fetch->exists)
		return (struct traza_datum){ TRAZA_DATUM_ABSENT };
	if (!fetch->path)
		return variable_of(look, fetch->variable);
	value_of(look, fetch, &value);

	const char *label = labelled && value.class && value.class->mappings
				    ? traza_value_label(&value, 0)
				    : NULL;

	return label ? (struct traza_datum){ TRAZA_DATUM_TEXT, UINT32_MAX, .text = label }
		     : traza_datum_of(&value);
}

static uint64_t hash_step(uint64_t hash, uint64_t next)
{
	return (hash ^ next) * 0x100000001b3;
}

/* Bytes and arrays of numbers are keys too, as the first field of traza_begin() may be. */
static bool key_of_array(const struct look *look, const struct traza_fetch *fetch, uint64_t *key)
{
	struct traza_value value = { 0 };

	if (fetch->path)
		value_of(look, fetch, &value);
	if (!value.class || (value.class->kind >= TRAZA_FIELD_STRUCT && !value.packed))
		return false;
	for (uint32_t i = 0; i < value.count; i++)
		*key = hash_step(*key,
				 value.packed ? traza_value_element(&value, i).u : value.bytes[i]);
	return true;
}

TRAZA_INLINE bool key_of(const struct look *look, const struct traza_fetch *fetch, uint64_t *key)
{
	struct traza_datum datum = datum_of(look, fetch, false);

	*key = 0xcbf29ce484222325;
	if (datum.kind == TRAZA_DATUM_ABSENT)
		return key_of_array(look, fetch, key);
	if (datum.kind != TRAZA_DATUM_TEXT)
		*key = datum.u;
	for (uint32_t i = 0; datum.kind == TRAZA_DATUM_TEXT && i < datum.length && datum.text[i];
	     i++)
		*key = hash_step(*key, (uint8_t)datum.text[i]);
	return true;
}

TRAZA_INLINE void keep(struct traza_kept *kept, struct traza_datum datum)
{
	if (datum.kind == TRAZA_DATUM_TEXT) {
		if (datum.length > TRAZA_MAX_TEXT)
			datum.length = (uint32_t)strnlen(datum.text, TRAZA_MAX_TEXT);
		memmove(kept->text, datum.text, datum.length);
	}
	kept->datum = datum;
}

/* For an event that has all that its group goes by. NULL when memory runs out. */
TRAZA_INLINE struct traza_group *group_of(const struct look *look, struct traza_part *part)
{
	struct traza_datum key[TRAZA_MAX_BY];

	for (size_t i = 0; i < look->sieve->question->by_count; i++)
		key[i] = datum_of(look, &part->by[i], true);

	struct traza_group *group = traza_answer_group(look->sieve->answer, key);

	if (part->constancy) {
		part->group = group;
		part->group_packet = look->event->packet->serial;
	}
	return group;
}

/* Adds those of @clauses that fail to *@failed. */
TRAZA_INLINE struct traza_error *test(struct traza_sieve *sieve, unsigned int clauses,
				      const struct traza_event *event, int64_t duration,
				      uint16_t *failed)
{
	for (; clauses; clauses &= clauses - 1) {
		int index = __builtin_ctz(clauses);
		bool passed = false;

		TRAZA_TRY(traza_matcher_test(&sieve->matchers[index], event, duration, &passed));
		*failed |= !passed << index;
	}
	return NULL;
}

struct traza_error *traza_sieve_sift_fully(struct traza_sieve *sieve, struct traza_part *part,
					   const struct traza_event *event,
					   struct traza_sifted *out)
{
	struct look look;

	TRAZA_TRY(look_at(&look, sieve, part, event));
	out->pid = (int32_t)look.origin->pid;
	out->tid = (int32_t)look.origin->tid;
	out->key.value = traza_thread_key(look.origin);
	for (size_t i = 0; i < part->key_count; i++) {
		if (i)
			traza_pair_key_shift(&out->key);
		if (!key_of(&look, &part->keys[i], &out->key.value))
			out->matching = TRAZA_MATCH_NEVER;
	}
	if (part->constancy && !out->group && !(out->group = group_of(&look, part)))
		return traza_error_nomem();
	out->given = out->group ? 0 : part->given;
	for (unsigned int left = out->given; left; left &= left - 1) {
		int index = __builtin_ctz(left);

		keep(&out->by[index], datum_of(&look, &part->by[index], true));
	}
	out->tested = part->clauses & ~sieve->timed_clauses;
	return test(sieve, out->tested, event, TRAZA_NO_DURATION, &out->failed);
}

struct traza_error *traza_sieve_time(struct traza_sieve *sieve, struct traza_part *part,
				     const struct traza_event *event, int64_t duration,
				     struct traza_sifted *end)
{
	end->tested = part->clauses;
	return test(sieve, part->clauses & sieve->timed_clauses, event, duration, &end->failed);
}

static bool draw(struct traza_group *group, struct traza_datum value)
{
	if (value.kind == TRAZA_DATUM_FLOAT) {
		double size = __builtin_fabs(value.f) + 0.5;

		if (__builtin_isnan(size))
			return true;
		return traza_histogram_add(value.f <= -0.5 ? &group->negatives : &group->values,
					   size < 0x1p64 ? (uint64_t)size : UINT64_MAX);
	}
	if (value.kind == TRAZA_DATUM_SIGNED && value.i < 0)
		return traza_histogram_add(&group->negatives, -value.u);
	return value.kind == TRAZA_DATUM_ABSENT || value.kind == TRAZA_DATUM_TEXT ||
	       traza_histogram_add(&group->values, value.u);
}

static void note_text(struct traza_answer *answer, const struct traza_group *group,
		      const struct traza_term *term, struct traza_datum value)
{
	if (TRAZA_UNLIKELY(value.kind == TRAZA_DATUM_TEXT && group->count == 1))
		traza_answer_note_text(answer, term);
}

TRAZA_INLINE struct traza_error *count_event(struct traza_sieve *sieve, struct traza_part *part,
					     const struct traza_event *event)
{
	struct traza_answer *answer = sieve->answer;
	const struct traza_question *question = sieve->question;
	uint16_t failed = (uint16_t)(((1U << question->clause_count) - 1) & ~part->clauses);
	struct look look;

	TRAZA_TRY(test(sieve, part->clauses, event, TRAZA_NO_DURATION, &failed));
	if (failed)
		return NULL;
	TRAZA_TRY(look_at(&look, sieve, part, event));

	struct traza_group *group = traza_part_group(part, event) ?: group_of(&look, part);

	if (!group)
		return traza_error_nomem();
	group->count++;
	if (part->sum.exists) {
		struct traza_datum value = datum_of(&look, &part->sum, false);

		note_text(answer, group, &question->sum, value);
		traza_sum_add(&group->sum, value);
	}
	if (!part->hist.exists)
		return NULL;

	struct traza_datum value = datum_of(&look, &part->hist, false);

	note_text(answer, group, &question->hist, value);
	return draw(group, value) ? NULL : traza_error_nomem();
}

struct traza_error *traza_sieve_count(struct traza_sieve *sieve, const struct traza_event *events,
				      size_t count)
{
	for (const struct traza_event *event = events; event < events + count; event++) {
		struct traza_part *part = sieve->castings[event->kind->index].parts[0];

		if (part)
			TRAZA_TRY(count_event(sieve, part, event));
	}
	return NULL;
}
