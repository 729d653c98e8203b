#include "live/sums_answer.h"

#include "pool/packed.h"

#define KEY_WORDS_MAX (TRAZA_SUMS_BY_MAX * TRAZA_SUMS_VALUE_WORDS)

static char *annex_of(const struct traza_sums_reader *reader)
{
	return (char *)reader->buffer->pool +
	       traza_channel_annex_at(&reader->buffer->shape.channels[0]);
}

#define FOLLOW(reader, link, type)                                                  \
	((struct type *)traza_sums_follow(annex_of(reader), (reader)->layout, link, \
					  sizeof(struct type)))

static struct traza_datum number_of(uint64_t kind, uint64_t bits)
{
	static const enum traza_datum_kind kinds[] = {
		[TRAZA_SUMS_SIGNED] = TRAZA_DATUM_SIGNED,
		[TRAZA_SUMS_UNSIGNED] = TRAZA_DATUM_UNSIGNED,
		[TRAZA_SUMS_HEX] = TRAZA_DATUM_HEX,
		[TRAZA_SUMS_BOOL] = TRAZA_DATUM_BOOL,
		[TRAZA_SUMS_FLOAT] = TRAZA_DATUM_FLOAT,
	};

	return (struct traza_datum){ kind < TRAZA_COUNT(kinds) ? kinds[kind] : TRAZA_DATUM_ABSENT,
				     .u = bits };
}

static struct traza_datum text_of(const void *text, size_t length)
{
	return (struct traza_datum){ TRAZA_DATUM_TEXT, (uint32_t)length, .text = text };
}

/* The texts in @key are borrowed from @words. */
static void parse_key(const uint64_t *words, size_t count, struct traza_datum *key)
{
	for (size_t at = 0; at < count;) {
		uint8_t term = (uint8_t)words[at];
		uint8_t kind = (uint8_t)(words[at] >> 8);
		size_t length = kind == TRAZA_SUMS_TEXT ? (uint8_t)(words[at] >> 16) : 8;
		const uint64_t *value = &words[at + 1];

		at += 1 + (length + 7) / 8;
		if (at <= count && term < TRAZA_SUMS_BY_MAX)
			key[term] = kind == TRAZA_SUMS_TEXT ? text_of(value, length)
							    : number_of(kind, *value);
	}
}

/* Returns false when memory runs out. */
static bool read_histogram(const struct traza_sums_reader *reader, uint32_t link,
			   struct traza_histogram *to)
{
	struct traza_sums_histogram *from = FOLLOW(reader, link, traza_sums_histogram);
	TRAZA_AUTO(histogram) struct traza_histogram copy = { 0 };

	for (unsigned int r = 0; from && r < TRAZA_SUMS_ROWS; r++) {
		struct traza_sums_row *row = FOLLOW(reader, from->rows[r], traza_sums_row);

		for (unsigned int i = 0; row && i < TRAZA_BUCKET_STEPS; i++) {
			/* Acquire, pairs with the program's addition: the range below covers it. */
			uint64_t count =
				atomic_load_explicit(&row->counts[i], memory_order_acquire);

			if (count &&
			    !traza_histogram_add_bucket(&copy, r * TRAZA_BUCKET_STEPS + i, count))
				return false;
		}
	}
	if (!copy.count)
		return true;
	copy.min = ~from->least_inverted;
	copy.max = MAX(from->most, copy.min);
	copy.total = from->saturated ? UINT64_MAX : from->total;
	return traza_histogram_merge(to, &copy);
}

static bool read_cell(const struct traza_sums_reader *reader, struct traza_sums_cell *cell,
		      struct traza_group *group)
{
	uint64_t drawn = group->values.count + group->negatives.count;

	if (!read_histogram(reader, cell->histograms[0], &group->values) ||
	    !read_histogram(reader, cell->histograms[1], &group->negatives))
		return false;
	group->count += cell->count + group->values.count + group->negatives.count - drawn;
	traza_sum_add(&group->sum, number_of(TRAZA_SUMS_SIGNED, (uint64_t)cell->sum));
	traza_sum_add(&group->sum, number_of(TRAZA_SUMS_FLOAT, cell->sum_beyond));
	return true;
}

static bool read_cells(const struct traza_sums_reader *reader, struct traza_sums_group *from,
		       struct traza_group *to)
{
	uint32_t first = from->cells[0];

	for (size_t i = 0; first && i < TRAZA_SUMS_SHARDS; i++) {
		uint32_t link = from->cells[i];
		struct traza_sums_cell *cell = FOLLOW(reader, link, traza_sums_cell);

		if (cell && (i == 0 || link != first) && !read_cell(reader, cell, to))
			return false;
	}
	return true;
}

static bool read_group(const struct traza_sums_reader *reader, uint32_t link, bool keyed,
		       struct traza_answer *answer)
{
	struct traza_sums_group *from = FOLLOW(reader, link, traza_sums_group);
	size_t count = from ? __atomic_load_n(&from->key_words, __ATOMIC_RELAXED) : 0;
	struct traza_datum key[TRAZA_SUMS_BY_MAX] = { 0 };
	uint64_t words[KEY_WORDS_MAX];

	if (!from || count > KEY_WORDS_MAX ||
	    !traza_sums_follow(annex_of(reader), reader->layout, link,
			       sizeof(*from) + count * sizeof(*words)))
		return true;
	memcpy(words, from->key, count * sizeof(*words));
	parse_key(words, count, key);

	/* A group may have its key and found no room for more. */
	struct traza_group sums = { 0 };
	bool good = read_cells(reader, from, &sums);

	if (good && sums.count) {
		struct traza_group *to = traza_answer_group(answer, keyed ? key : NULL);

		good = to && traza_group_merge(to, &sums);
	}
	traza_histogram_cleanup(&sums.values);
	traza_histogram_cleanup(&sums.negatives);
	return good;
}

static struct traza_datum scalar_of(uint8_t type, uint64_t word, const char *label)
{
	union {
		uint32_t bits;
		float value;
	} single = { (uint32_t)word };

	if (label)
		return text_of(label, strlen(label));
	if (type == TRAZA_TYPE_FLOAT)
		return (struct traza_datum){ TRAZA_DATUM_FLOAT, .f = single.value };
	return number_of(traza_sums_kind_of(type), word);
}

static struct traza_datum field_of(const struct traza_class_record *record,
				   const struct traza_class_parts *parts, unsigned int field,
				   const uint64_t *word)
{
	struct traza_label_cursor label = traza_class_labels(record, parts, field);

	if (record->types[field] == TRAZA_TYPE_CHAR)
		return text_of((const char *)word + (TRAZA_LITTLE_ENDIAN ? 0 : 7), 1);
	while (traza_label_next(&label)) {
		if (label.value == *word)
			return scalar_of(record->types[field], *word, label.name);
	}
	return scalar_of(record->types[field], *word, NULL);
}

static bool add_packed_fields(struct traza_case *worst, enum traza_half which,
			      const struct traza_class_record *record,
			      const struct traza_sums_half *half)
{
	const struct traza_packed_field *field = traza_packed_fields(record);
	size_t size = MIN(half->packed_size, sizeof(half->fields));
	struct traza_packed_view view;

	for (unsigned int i = 0; i < record->packed.count; i++, field++) {
		bool text = traza_packed_is_text(field);

		if ((!text && field->shape != TRAZA_PACKED_SCALAR) ||
		    !traza_packed_locate(record, (const char *)half->fields, size, i, &view))
			continue;

		uint64_t word = text ? 0 : traza_packed_word(field, view.at);
		const char *label = traza_packed_label_of(record, field, word, 0);

		if (!traza_case_add_field(worst, which, traza_packed_name(record, field),
					  text ? text_of(view.at, view.count)
					       : scalar_of(field->type, word, label)))
			return false;
	}
	return true;
}

static const struct traza_class_record *class_of(const struct traza_sums_reader *reader,
						 const struct traza_sums_half *half)
{
	return half->class_id < reader->classes.count
		       ? reader->classes.entries[half->class_id].record
		       : NULL;
}

static bool add_fields(struct traza_case *worst, enum traza_half which,
		       const struct traza_class_record *record, const struct traza_sums_half *half)
{
	struct traza_class_parts parts;

	if (!record || !traza_class_parse(record, record->size, &parts))
		return true;
	if (record->is_packed)
		return add_packed_fields(worst, which, record, half);

	const char *texts = (const char *)&half->fields[record->count];

	for (unsigned int i = 0; i < record->count; i++) {
		struct traza_datum value;

		if (traza_type_is_counted(record->types[i]))
			continue;
		if (traza_type_is_text(record->types[i])) {
			value = text_of(texts,
					(size_t)MIN(half->fields[i],
						    (uint64_t)((const char *)(half + 1) - texts)));
			texts += value.length;
		} else {
			value = field_of(record, &parts, i, &half->fields[i]);
		}
		if (!traza_case_add_field(worst, which, traza_class_field_name(record, &parts, i),
					  value))
			return false;
	}
	return true;
}

static bool read_case(const struct traza_sums_reader *reader, struct traza_sums_case *from,
		      struct traza_answer *answer)
{
	const struct traza_clock_sample *start = &reader->timebase->start;
	/* Acquire, pairs with the program's store. Whoever takes its place changes it. */
	uint64_t mark = atomic_load_explicit(&from->duration, memory_order_acquire);
	struct traza_sums_half halves[2];

	memcpy(halves, from->halves, sizeof(halves));
	atomic_thread_fence(memory_order_acquire);
	if (!mark || mark == TRAZA_SUMS_CASE_BUSY || atomic_load(&from->duration) != mark)
		return true;

	struct traza_case *worst = traza_answer_add_case(answer, mark - 1);
	const struct traza_class_record *record = class_of(reader, &halves[0]);
	uint64_t ticks = halves[0].time - MIN(start->ticks, halves[0].time);

	if (!worst)
		return true;
	worst->time = (int64_t)(start->realtime_ns + traza_timebase_ns(reader->timebase, ticks));
	worst->pid = halves[0].pid;
	worst->tid = halves[0].tid;
	memcpy(worst->comm, halves[0].comm, sizeof(halves[0].comm));
	if (record) {
		size_t length;
		const char *name = traza_question_name(answer->question, record->name, &length);

		worst->name = strndup(name, length);
	}
	return add_fields(worst, TRAZA_HALF_BEGIN, record, &halves[0]) &&
	       add_fields(worst, TRAZA_HALF_END, class_of(reader, &halves[1]), &halves[1]);
}

static void read_counters(const struct traza_sums_reader *reader, struct traza_answer *answer)
{
	char *annex = annex_of(reader);
	struct traza_sums_counters *counters = (struct traza_sums_counters *)annex;
	uint64_t written = traza_buffer_dropped(reader->buffer, 0);

	for (uint32_t i = 0; i < reader->layout->frame_count; i++)
		answer->open += traza_sums_tags(annex, reader->layout)[i] > TRAZA_SUMS_TAG_BUSY &&
				!traza_sums_frame(annex, reader->layout, i)->refused;
	answer->unmatched_begins += counters->unmatched_begins + reader->abandoned;
	answer->unmatched_ends += counters->unmatched_ends;
	answer->untracked += counters->untracked;
	if (counters->sum_was_text && answer->question->sum.text)
		traza_answer_note_text(answer, &answer->question->sum);
	if (counters->hist_was_text && answer->question->hist.text)
		traza_answer_note_text(answer, &answer->question->hist);

	for (uint32_t i = 0; i < reader->buffer->shape.channels[0].chunk_count; i++)
		written += traza_fill_events(traza_buffer_chunk(reader->buffer, 0, i)->fill);
	answer->lost += counters->lost + written;
	if (written)
		traza_answer_note(
			answer,
			"a program has a libtraza too old to sum its events, so they count as lost; use --way stream, or link it again");
}

struct traza_error *traza_sums_read(struct traza_sums_reader *reader, struct traza_answer *answer)
{
	const struct traza_sums_layout *layout = reader->layout;
	char *annex = annex_of(reader);
	_Atomic uint64_t *index = (_Atomic uint64_t *)(annex + layout->index_at);
	struct traza_sums_case *cases = (struct traza_sums_case *)(annex + layout->cases_at);
	bool good =
		read_group(reader, ((struct traza_sums_counters *)annex)->rest, false, answer) &&
		traza_classes_update(&reader->classes, &reader->buffer->pool->classes);

	for (uint32_t i = 0; good && i < layout->index_count; i++)
		good = read_group(reader, (uint32_t)index[i], true, answer);
	for (uint32_t i = 0; good && i < layout->case_count; i++)
		good = read_case(reader, &cases[i], answer);
	read_counters(reader, answer);
	return good ? NULL : traza_error_nomem();
}

void traza_sums_tidy(struct traza_sums_reader *reader)
{
	const struct traza_sums_layout *layout = reader->layout;
	_Atomic uint64_t *tags = traza_sums_tags(annex_of(reader), layout);
	uint32_t living = 0; /* the latest process that was found to be */
	uint32_t used = 0;

	for (uint32_t i = 0; i < layout->frame_count; i++)
		used += atomic_load_explicit(&tags[i], memory_order_relaxed) != TRAZA_SUMS_TAG_FREE;
	for (uint32_t i = 0; used > layout->frame_count / 4 && i < layout->frame_count; i++) {
		struct traza_sums_frame *frame = traza_sums_frame(annex_of(reader), layout, i);
		uint64_t tag = tags[i];
		uint32_t process = traza_owner_process(tag);
		bool counts = !frame->refused;

		/* One that could not take its lock may be alive for all that we can tell. */
		if (!(tag & TRAZA_SUMS_TAG_THREAD) || process == living ||
		    process & TRAZA_PROCESS_UNLOCKED)
			continue;
		if (traza_buffer_process_lives(reader->buffer, process, 0))
			living = process;
		else if (atomic_compare_exchange_strong(&tags[i], &tag, TRAZA_SUMS_TAG_FREE))
			reader->abandoned += counts;
	}
}
