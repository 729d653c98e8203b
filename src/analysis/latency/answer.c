#include "analysis/answer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void traza_sum_add(struct traza_sum *sum, struct traza_datum value)
{
	int64_t total;

	if (value.kind == TRAZA_DATUM_FLOAT)
		sum->real += value.f;
	else if (value.kind == TRAZA_DATUM_ABSENT || value.kind == TRAZA_DATUM_TEXT)
		return;
	else if (value.kind != TRAZA_DATUM_SIGNED && value.i < 0)
		sum->real += (double)value.u;
	else if (__builtin_add_overflow(sum->integer, value.i, &total))
		sum->real += (double)value.i;
	else
		sum->integer = total;
}

/* Data that belong to one group have the same class, and the same bits or bytes. */
static enum traza_datum_kind class_of(const struct traza_datum *datum)
{
	bool integer = datum->kind >= TRAZA_DATUM_SIGNED && datum->kind <= TRAZA_DATUM_BOOL;

	if (!integer)
		return datum->kind;
	return datum->kind == TRAZA_DATUM_SIGNED && datum->i < 0 ? TRAZA_DATUM_SIGNED
								 : TRAZA_DATUM_UNSIGNED;
}

static uint64_t mix(uint64_t hash, uint64_t bits)
{
	hash = (hash ^ bits) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* Copies @key to @plain with the true lengths of its texts, and returns its hash. */
static uint64_t normalize(const struct traza_datum *key, size_t count, struct traza_datum *plain)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < count; i++) {
		struct traza_datum *datum = &plain[i];

		*datum = key[i].kind == TRAZA_DATUM_ABSENT ? (struct traza_datum){ 0 } : key[i];
		if (datum->kind != TRAZA_DATUM_TEXT) {
			hash = mix(hash, datum->u);
			continue;
		}
		datum->length = (uint32_t)strnlen(datum->text, MIN(datum->length, TRAZA_MAX_TEXT));

		uint64_t word = 0;
		size_t at = 0;

		for (; at + sizeof(word) <= datum->length; at += sizeof(word)) {
			memcpy(&word, datum->text + at, sizeof(word));
			hash = mix(hash, word);
		}
		for (word = 0; at < datum->length; at++)
			word = word << 8 | (uint8_t)datum->text[at];
		hash = mix(hash, word);
	}
	return mix(hash, 0);
}

static bool keys_equal(const struct traza_datum *a, const struct traza_datum *b, size_t count)
{
	for (; count; count--, a++, b++) {
		if (a->kind != b->kind && class_of(a) != class_of(b))
			return false;
		if (a->kind != TRAZA_DATUM_TEXT
			    ? a->u != b->u
			    : a->length != b->length || memcmp(a->text, b->text, a->length) != 0)
			return false;
	}
	return true;
}

/* Its texts lie after it, in the same block. With no @key, each datum is absent. */
static struct traza_group *new_group(const struct traza_datum *key, size_t count)
{
	size_t size = sizeof(struct traza_group) + count * sizeof(*key);

	for (size_t i = 0; key && i < count; i++)
		size += key[i].kind == TRAZA_DATUM_TEXT ? key[i].length + 1 : 0;

	struct traza_group *group = calloc(1, size);
	char *text = group ? (char *)(group->key + count) : NULL;

	for (size_t i = 0; group && key && i < count; i++) {
		group->key[i] = key[i];
		if (key[i].kind != TRAZA_DATUM_TEXT)
			continue;
		group->key[i].text = memcpy(text, key[i].text, key[i].length);
		text += key[i].length + 1;
	}
	return group;
}

static void place(struct traza_answer *answer, struct traza_group *group)
{
	size_t at = (size_t)group->hash;

	while (answer->slots[at &= answer->slot_count - 1])
		at++;
	answer->slots[at] = group;
}

static bool make_room(struct traza_answer *answer)
{
	if (!traza_array_reserve(&answer->groups, &answer->group_capacity, answer->group_count + 1,
				 sizeof(struct traza_group *)))
		return false;
	if (answer->group_count < answer->slot_count / 2)
		return true;

	size_t count = MAX(answer->slot_count * 2, 64);
	struct traza_group **slots = calloc(count, sizeof(struct traza_group *));

	if (!slots)
		return false;
	free(answer->slots);
	answer->slots = slots;
	answer->slot_count = count;
	for (size_t i = 0; i < answer->group_count; i++)
		place(answer, answer->groups[i]);
	return true;
}

static struct traza_group *other_group(struct traza_answer *answer)
{
	if (!answer->other)
		answer->other = new_group(NULL, answer->question->by_count);
	return answer->other;
}

struct traza_group *traza_answer_group(struct traza_answer *answer, const struct traza_datum *key)
{
	size_t count = answer->question->by_count;
	struct traza_datum plain[TRAZA_MAX_BY];

	if (!count && answer->group_count)
		return answer->groups[0];
	if (count && !key)
		return other_group(answer);

	uint64_t hash = normalize(key, count, plain);
	struct traza_group *group;

	for (size_t at = (size_t)hash;
	     answer->slots && (group = answer->slots[at &= answer->slot_count - 1]); at++) {
		if (group->hash == hash && keys_equal(group->key, plain, count))
			return group;
	}
	if (answer->group_count >= answer->question->max_groups)
		return other_group(answer);
	if (!make_room(answer) || !(group = new_group(plain, count)))
		return NULL;
	group->hash = hash;
	place(answer, group);
	answer->groups[answer->group_count++] = group;
	return group;
}

void traza_case_cleanup(struct traza_case *worst)
{
	for (size_t i = 0; i < worst->field_count; i++)
		free(worst->fields[i].name);
	free(worst->fields);
	free(worst->name);
	*worst = (struct traza_case){ 0 };
}

struct traza_case *traza_answer_add_case(struct traza_answer *answer, uint64_t duration)
{
	if (!traza_answer_wants_case(answer, duration))
		return NULL;
	if (!answer->worst)
		answer->worst = calloc(answer->question->worst, sizeof(*answer->worst));
	if (!answer->worst)
		return NULL;
	if (answer->worst_count == answer->question->worst)
		traza_case_cleanup(&answer->worst[--answer->worst_count]);

	struct traza_case *worst = &answer->worst[answer->worst_count++];

	for (; worst > answer->worst && worst[-1].duration < duration; worst--)
		*worst = worst[-1];
	*worst = (struct traza_case){ duration, .time = -1, .pid = -1, .tid = -1, .cpu = -1 };
	return worst;
}

bool traza_case_add_field(struct traza_case *worst, enum traza_half half, const char *name,
			  struct traza_datum value)
{
	bool is_text = value.kind == TRAZA_DATUM_TEXT;
	size_t length = is_text ? strnlen(value.text, MIN(value.length, TRAZA_MAX_TEXT)) : 0;
	size_t name_size = strlen(name) + 1;

	if (!traza_array_reserve(&worst->fields, &worst->field_capacity, worst->field_count + 1,
				 sizeof(*worst->fields)))
		return false;

	char *block = calloc(1, name_size + length + 1); /* the name, and then any text */

	if (!block)
		return false;
	if (is_text) {
		value.text = memcpy(block + name_size, value.text, length);
		value.length = (uint32_t)length;
	}
	worst->fields[worst->field_count++] =
		(struct traza_case_field){ memcpy(block, name, name_size), value, half };
	return true;
}

void traza_answer_note(struct traza_answer *answer, const char *format, ...)
{
	TRAZA_AUTO(heap) char *line = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&line, format, arguments) < 0)
		line = NULL;
	va_end(arguments);
	if (line && !strstr(traza_text_string(&answer->notes), line))
		traza_text_printf(&answer->notes, "%s\n", line);
}

bool traza_group_merge(struct traza_group *group, const struct traza_group *other)
{
	group->count += other->count;
	group->sum.real += other->sum.real;
	traza_sum_add(&group->sum,
		      (struct traza_datum){ TRAZA_DATUM_SIGNED, .i = other->sum.integer });
	return traza_histogram_merge(&group->values, &other->values) &&
	       traza_histogram_merge(&group->negatives, &other->negatives);
}

static bool merge_case(struct traza_answer *answer, const struct traza_case *other)
{
	if (!traza_answer_wants_case(answer, other->duration))
		return true;

	struct traza_case *worst = traza_answer_add_case(answer, other->duration);

	if (!worst)
		return false;
	*worst = *other;
	worst->name = other->name ? strdup(other->name) : NULL;
	worst->fields = NULL;
	worst->field_count = worst->field_capacity = 0;
	for (size_t i = 0; i < other->field_count; i++) {
		const struct traza_case_field *field = &other->fields[i];

		if (!traza_case_add_field(worst, field->half, field->name, field->value))
			return false;
	}
	return true;
}

bool traza_answer_merge(struct traza_answer *answer, const struct traza_answer *other)
{
	for (size_t i = 0; i < other->group_count; i++) {
		if (!other->groups[i]->count)
			continue;

		struct traza_group *group = traza_answer_group(answer, other->groups[i]->key);

		if (!group || !traza_group_merge(group, other->groups[i]))
			return false;
	}
	if (other->other &&
	    !(other_group(answer) && traza_group_merge(answer->other, other->other)))
		return false;
	for (size_t i = 0; i < other->worst_count; i++) {
		if (!merge_case(answer, &other->worst[i]))
			return false;
	}
	if (other->has_span)
		traza_answer_cover(answer, other->first, other->last);
	answer->unmatched_begins += other->unmatched_begins;
	answer->unmatched_ends += other->unmatched_ends;
	answer->open += other->open;
	answer->untracked += other->untracked;
	answer->lost += other->lost;
	answer->lost_packets += other->lost_packets;
	for (const char *line = traza_text_string(&other->notes), *end; (end = strchr(line, '\n'));
	     line = end + 1)
		traza_answer_note(answer, "%.*s", (int)(end - line), line);
	return true;
}

void traza_group_free(struct traza_group *group)
{
	if (!group)
		return;
	traza_histogram_cleanup(&group->values);
	traza_histogram_cleanup(&group->negatives);
	free(group);
}

void traza_answer_cleanup(struct traza_answer *answer)
{
	for (size_t i = 0; i < answer->group_count; i++)
		traza_group_free(answer->groups[i]);
	for (size_t i = 0; i < answer->worst_count; i++)
		traza_case_cleanup(&answer->worst[i]);
	traza_group_free(answer->other);
	free(answer->groups);
	free(answer->slots);
	free(answer->worst);
	traza_text_cleanup(&answer->notes);
	*answer = (struct traza_answer){ .question = answer->question };
}

void traza_answer_note_text(struct traza_answer *answer, const struct traza_term *term)
{
	traza_answer_note(answer, "'%s' is text, not a number; --by %s counts each value",
			  term->text, term->text);
}
