/* Adds what the maps hold to an answer. The program may be running meanwhile. */
#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "live/bpf/record.h"
#include "live/bpf/session.h"

#define BATCH_BYTES (256 << 10)
#define BATCH_MIN 64 /* more entries than any one bucket of a hash table has */

struct cell {
	struct traza_bpf_cell key;
	uint64_t count;
};

struct reading {
	const struct traza_bpf_session *session;
	const struct traza_bpf_setup *setup;
	struct traza_answer *answer;
	struct cell *cells; /* by group, once they are sorted */
	size_t cell_count;
	size_t cell_capacity;
	uint64_t crowded_out;
};

/* Returns false when memory runs out. */
typedef bool visit_fn(struct reading *reading, const void *key, const void *value);

static struct traza_error *unreadable(void)
{
	return traza_error_errno(errno, "cannot read a BPF map");
}

static struct traza_error *visit_all(struct reading *reading, enum traza_bpf_map map,
				     visit_fn *visit)
{
	const struct traza_bpf_table *table = &reading->session->tables.maps[map];
	__u32 room = MAX(BATCH_BYTES / (table->key_size + table->value_size), BATCH_MIN);
	TRAZA_AUTO(heap) char *keys = malloc((size_t)room * table->key_size);
	TRAZA_AUTO(heap) char *values = malloc((size_t)room * table->value_size);
	__u64 place = 0;

	if (!keys || !values)
		return traza_error_nomem();
	for (bool first = true, more = table->entries; more; first = false) {
		__u32 count = room;

		more = !bpf_map_lookup_batch(table->fd, first ? NULL : &place, &place, keys, values,
					     &count, NULL);
		if (!more && errno != ENOENT)
			return unreadable();
		for (size_t i = 0; i < count; i++) {
			if (!visit(reading, keys + i * table->key_size,
				   values + i * table->value_size))
				return traza_error_nomem();
		}
	}
	return NULL;
}

static bool read_element(const struct reading *reading, enum traza_bpf_map map, __u32 index,
			 void *value)
{
	return bpf_map_lookup_elem(reading->session->tables.maps[map].fd, &index, value) == 0;
}

/* Totals */

static struct traza_histogram *histogram_of(struct traza_group *group, bool negative)
{
	return negative ? &group->negatives : &group->values;
}

static uint64_t saturated(struct traza_bpf_total total)
{
	return total.wraps == (total.low < 0) ? (uint64_t)total.low : UINT64_MAX;
}

/* Before the buckets of the sign are added. */
static void add_range(struct traza_group *group, const struct traza_bpf_tally *tally, bool negative)
{
	const struct traza_bpf_range *range = &tally->ranges[negative];

	traza_histogram_add_range(histogram_of(group, negative), ~range->inverted_min, range->max,
				  saturated(range->total));
}

static bool add_bucket(struct traza_group *group, bool negative, unsigned int bucket,
		       uint64_t count)
{
	group->count += count;
	return traza_histogram_add_bucket(histogram_of(group, negative), bucket, count);
}

static void add_tally(struct traza_group *group, const struct traza_bpf_tally *tally)
{
	group->count += tally->count;
	group->sum.real += (double)tally->sum.wraps * 0x1p64;
	traza_sum_add(&group->sum, (struct traza_datum){ TRAZA_DATUM_SIGNED, .i = tally->sum.low });
}

static bool add_buckets(struct reading *reading, const struct traza_bpf_tally *tally, bool negative,
			const uint64_t *buckets)
{
	struct traza_group *group = NULL;

	for (unsigned int i = 0; i < TRAZA_BUCKET_COUNT; i++) {
		if (!buckets[i])
			continue;
		if (!group && (group = traza_answer_group(reading->answer, NULL)))
			add_range(group, tally, negative);
		if (!group || !add_bucket(group, negative, i, buckets[i]))
			return false;
	}
	return true;
}

static struct traza_error *read_cpu(struct reading *reading, __u32 number)
{
	struct traza_answer *answer = reading->answer;
	__u32 signs = reading->setup->signs;
	uint64_t buckets[2][TRAZA_BUCKET_COUNT];
	struct traza_bpf_cpu cpu;

	for (__u32 sign = 0; sign < signs; sign++) {
		if (!read_element(reading, TRAZA_BPF_BUCKETS, number * signs + sign, buckets[sign]))
			return unreadable();
	}
	if (!read_element(reading, TRAZA_BPF_CPUS, number, &cpu))
		return unreadable();
	for (__u32 sign = 0; sign < signs; sign++) {
		if (!add_buckets(reading, &cpu.tally, sign, buckets[sign]))
			return traza_error_nomem();
	}
	if (cpu.tally.count || cpu.tally.sum.low || cpu.tally.sum.wraps) {
		struct traza_group *group = traza_answer_group(answer, NULL);

		if (!group)
			return traza_error_nomem();
		add_tally(group, &cpu.tally);
	}
	answer->unmatched_begins += cpu.unmatched_begins;
	answer->unmatched_ends += cpu.unmatched_ends;
	answer->untracked += cpu.untracked;
	answer->lost += cpu.lost;
	reading->crowded_out += cpu.crowded_out;
	return NULL;
}

/* Groups */

static bool visit_cell(struct reading *reading, const void *key, const void *value)
{
	struct cell cell;

	memcpy(&cell.key, key, sizeof(cell.key));
	memcpy(&cell.count, value, sizeof(cell.count));
	if (!traza_array_reserve(&reading->cells, &reading->cell_capacity, reading->cell_count + 1,
				 sizeof(cell)))
		return false;
	if (cell.count)
		reading->cells[reading->cell_count++] = cell;
	return true;
}

static int compare_cells(const void *left, const void *right)
{
	return TRAZA_COMPARE(((const struct cell *)left)->key.group,
			     ((const struct cell *)right)->key.group);
}

/* The place of the first cell whose group is not below @group. */
static size_t first_cell(const struct reading *reading, uint64_t group)
{
	size_t low = 0;

	for (size_t high = reading->cell_count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (reading->cells[middle].key.group < group)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct traza_datum name_of(const struct reading *reading, size_t number)
{
	const struct traza_bpf_events *events = &reading->session->events;

	return (struct traza_datum){ TRAZA_DATUM_TEXT, UINT32_MAX,
				     .text = number < events->name_count ? events->names[number]
									 : "" };
}

static struct traza_datum read_term(const struct reading *reading, const char *key, size_t term)
{
	const struct traza_bpf_slot *slot = &reading->setup->by_slots[term];
	enum traza_bpf_kind kind = (uint8_t)key[term];
	uint64_t bits;

	memcpy(&bits, key + slot->at, sizeof(bits));
	if (kind == TRAZA_BPF_STRING)
		return (struct traza_datum){ TRAZA_DATUM_TEXT, slot->size, .text = key + slot->at };
	if (kind == TRAZA_BPF_RWBS)
		return traza_bpf_rwbs(key + slot->at, slot->size);
	return kind == TRAZA_BPF_NAME ? name_of(reading, bits) : traza_bpf_datum(kind, bits);
}

static bool visit_group(struct reading *reading, const void *key, const void *value)
{
	const struct traza_bpf_tally *tally = value;
	size_t first = first_cell(reading, tally->id);
	size_t end = first_cell(reading, tally->id + 1);
	struct traza_datum terms[TRAZA_MAX_BY];
	bool ranged[2] = { false, false };

	if (first == end && !tally->count)
		return true;
	for (size_t i = 0; i < reading->setup->by_count; i++)
		terms[i] = read_term(reading, key, i);

	struct traza_group *group = traza_answer_group(reading->answer, terms);

	if (!group)
		return false;
	add_tally(group, tally);
	for (size_t i = first; i < end; i++) {
		const struct cell *cell = &reading->cells[i];
		bool negative = cell->key.negative;

		if (!ranged[negative])
			add_range(group, tally, negative);
		ranged[negative] = true;
		if (!add_bucket(group, negative, cell->key.bucket, cell->count))
			return false;
	}
	return true;
}

static struct traza_error *read_groups(struct reading *reading)
{
	TRAZA_TRY(visit_all(reading, TRAZA_BPF_CELLS, visit_cell));
	if (reading->cell_count)
		qsort(reading->cells, reading->cell_count, sizeof(*reading->cells), compare_cells);
	if (reading->cell_count &&
	    reading->cell_count == reading->session->tables.maps[TRAZA_BPF_CELLS].entries)
		traza_answer_note(reading->answer,
				  "the groups' histograms have filled their table, so some values "
				  "count among the other groups; --max-groups makes more room");
	return visit_all(reading, TRAZA_BPF_GROUPS, visit_group);
}

/* Open begins */

static bool visit_begin(struct reading *reading, const void *key TRAZA_UNUSED, const void *value)
{
	reading->answer->open += !((const struct traza_bpf_frame *)value)->refused;
	return true;
}

static bool visit_berth(struct reading *reading, const void *key, const void *value)
{
	const struct traza_bpf_berth *berth = value;

	return berth->hash <= TRAZA_BPF_BERTH_BUSY || visit_begin(reading, key, berth->frame);
}

static bool visit_thread(struct reading *reading, const void *key, const void *value)
{
	const struct traza_bpf_thread *thread = value;

	return !thread->depth || visit_begin(reading, key, thread->frame);
}

/* The worst cases */

static const struct traza_bpf_event *event_of(const struct reading *reading,
					      union traza_bpf_tag tag)
{
	const struct traza_bpf_events *events = &reading->session->events;

	return tag.event && tag.event <= events->count ? &events->items[tag.event - 1] : NULL;
}

static bool visit_case(struct reading *reading, const void *key, const void *value)
{
	const struct traza_bpf_setup *setup = reading->setup;
	const struct traza_bpf_case *kept = value;
	const struct traza_bpf_frame *frame = (const void *)kept->data;
	const struct traza_bpf_event *begin = event_of(reading, frame->tag);
	const struct traza_bpf_event *end = event_of(reading, kept->end);
	const char *end_record = (const char *)kept->data + setup->frame_size;
	__u64 again[(sizeof(*kept) + 2 * TRAZA_BPF_FRAME) / sizeof(__u64)];

	if (!kept->rank || !begin || !end ||
	    !traza_answer_wants_case(reading->answer, kept->rank - 1))
		return true;
	/* A place's rank only rises, so if it is the same, nothing was written during the copy. */
	if (!read_element(reading, TRAZA_BPF_CASES, *(const __u32 *)key, again) ||
	    again[0] != kept->rank)
		return true;

	struct traza_case *worst = traza_answer_add_case(reading->answer, kept->rank - 1);

	if (!worst)
		return false;
	worst->time = reading->session->epoch + (int64_t)frame->time;
	worst->pid = frame->pid;
	worst->tid = frame->tid;
	worst->cpu = frame->cpu;
	memcpy(worst->comm, frame->comm, sizeof(frame->comm));
	worst->name = strdup(name_of(reading, frame->tag.name).text);
	return traza_bpf_record_show(begin, frame->data + setup->group_key_size,
				     end_record + setup->end_size, worst) &&
	       traza_bpf_record_show(end, end_record, NULL, worst);
}

static void add_notes(const struct reading *reading)
{
	const struct traza_bpf_session *session = reading->session;
	const struct traza_text *notes[] = { &session->events.probes[0].notes,
					     &session->events.probes[1].notes, &session->notes };

	for (size_t i = 0; i < TRAZA_COUNT(notes); i++) {
		for (const char *line = traza_text_string(notes[i]), *end;
		     (end = strchr(line, '\n')); line = end + 1)
			traza_answer_note(reading->answer, "%.*s", (int)(end - line), line);
	}
	if (reading->crowded_out)
		traza_answer_note(reading->answer,
				  "the target had more than %" PRIu32 " threads, and the events of "
				  "the others are missing; a --max-open above %d makes more room",
				  session->tables.maps[TRAZA_BPF_THREADS].entries,
				  TRAZA_DEFAULT_OPEN);
	if (reading->answer->unmatched_begins && reading->setup->by_stack &&
	    !traza_bpf_event_in_user_space(session->events.items))
		traza_answer_note(
			reading->answer,
			"the kernel follows only so many calls of a function at once (10, "
			"or two for each CPU), and the others are unmatched");
}

static struct traza_error *read_all(struct reading *reading)
{
	const struct traza_bpf_session *session = reading->session;

	TRAZA_TRY(read_groups(reading));
	for (__u32 cpu = 0; cpu < session->tables.maps[TRAZA_BPF_CPUS].entries; cpu++)
		TRAZA_TRY(read_cpu(reading, cpu));
	if (reading->setup->by_thread)
		TRAZA_TRY(visit_all(reading, TRAZA_BPF_THREADS, visit_thread));
	TRAZA_TRY(visit_all(reading, TRAZA_BPF_BERTHS, visit_berth));
	TRAZA_TRY(visit_all(reading, TRAZA_BPF_BEGINS, visit_begin));
	TRAZA_TRY(visit_all(reading, TRAZA_BPF_CASES, visit_case));
	reading->answer->lost +=
		reading->crowded_out +
		(session->stopped ? session->missed : traza_bpf_hooks_missed(&session->hooks));
	add_notes(reading);
	return NULL;
}

struct traza_error *traza_bpf_session_read(const struct traza_bpf_session *session,
					   struct traza_answer *answer)
{
	struct reading reading = { session, &session->design.setup, answer };
	struct traza_error *err = read_all(&reading);

	free(reading.cells);
	return err;
}
