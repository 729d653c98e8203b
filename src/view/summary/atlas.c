#include "view/summary/atlas.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static struct traza_error *spoiled(void)
{
	return traza_error_new(TRAZA_ERR_CORRUPT, "the cached summaries are damaged");
}

static const void *take_part(const uint8_t **at, size_t count, size_t size)
{
	*at += count * size;
	return *at - count * size;
}

static struct traza_error *find_parts(struct traza_atlas *atlas,
				      const struct traza_summary_key *key)
{
	const struct traza_summary_head *head = (const void *)atlas->map;

	if (head->magic != TRAZA_SUMMARY_MAGIC || memcmp(&head->key, key, sizeof(*key)) != 0 ||
	    head->index_offset > atlas->size ||
	    head->index_bytes != atlas->size - head->index_offset)
		return spoiled();

	const uint8_t *at = atlas->map + head->index_offset;

	if (traza_summary_hash(0, at, (size_t)head->index_bytes) != head->index_check)
		return spoiled();

	const struct traza_summary_index *index = take_part(&at, 1, sizeof(*index));

	atlas->index = index;
	atlas->rows = take_part(&at, index->rows, sizeof(*atlas->rows));
	atlas->lanes = take_part(&at, index->lanes, sizeof(*atlas->lanes));
	atlas->labels = take_part(&at, index->labels, sizeof(*atlas->labels));
	atlas->gaps = take_part(&at, index->gaps, sizeof(*atlas->gaps));
	atlas->notes = take_part(&at, index->notes, sizeof(*atlas->notes));
	atlas->cells = take_part(&at, index->ruling.count, sizeof(*atlas->cells));
	atlas->text = take_part(&at, index->text_bytes, 1);
	return at == atlas->map + atlas->size ? NULL : spoiled();
}

static int compare_rows(const void *left, const void *right, void *rows)
{
	const struct traza_summary_row *a =
		(const struct traza_summary_row *)rows + *(const uint32_t *)left;
	const struct traza_summary_row *b =
		(const struct traza_summary_row *)rows + *(const uint32_t *)right;

	/* As unsigned numbers, so that what is unknown comes last. */
	return TRAZA_COMPARE(a->kind, b->kind) ?: TRAZA_COMPARE((uint64_t)a->pid, (uint64_t)b->pid) ?:
	       TRAZA_COMPARE(a->number < 0, b->number < 0) ?: TRAZA_COMPARE(llabs(a->number), llabs(b->number)) ?: TRAZA_COMPARE(a, b);
}

static struct traza_error *order_rows(struct traza_atlas *atlas)
{
	atlas->order = calloc(atlas->index->rows + 1, sizeof(*atlas->order));
	if (!atlas->order)
		return traza_error_nomem();
	for (uint32_t i = 0; i < atlas->index->rows; i++) {
		if (atlas->rows[i].shown_lanes)
			atlas->order[atlas->order_count++] = i;
	}
	qsort_r(atlas->order, atlas->order_count, sizeof(*atlas->order), compare_rows,
		(void *)atlas->rows);
	return NULL;
}

struct traza_error *traza_atlas_open(int fd, const struct traza_summary_key *key,
				     struct traza_atlas **out)
{
	TRAZA_AUTO(atlas) struct traza_atlas *atlas = calloc(1, sizeof(*atlas));
	struct stat status;

	if (!atlas)
		return traza_error_nomem();
	if (fstat(fd, &status) != 0 || status.st_size < (off_t)sizeof(struct traza_summary_head))
		return spoiled();
	atlas->size = (size_t)MIN((uint64_t)status.st_size, SIZE_MAX);

	void *map = mmap(NULL, atlas->size, PROT_READ, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED)
		return traza_error_errno(errno, "cannot map the summaries");
	atlas->map = map;
	TRAZA_TRY(find_parts(atlas, key));
	TRAZA_TRY(order_rows(atlas));
	*out = TRAZA_MOVE(atlas);
	return NULL;
}

void traza_atlas_free(struct traza_atlas *atlas)
{
	if (!atlas)
		return;
	if (atlas->map)
		munmap((void *)atlas->map, atlas->size);
	free(atlas->order);
	free(atlas);
}

/* What is below @knot, which lies in an array at @base. NULL if it fails its check. */
static const void *look_below(const struct traza_atlas *atlas, const struct traza_knot *knot,
			      uint64_t base)
{
	uint64_t offset = base + knot->offset;

	if (offset > atlas->size || knot->bytes > atlas->size - offset ||
	    (uint32_t)traza_summary_hash(0, atlas->map + offset, knot->bytes) != knot->check)
		return NULL;
	return atlas->map + offset;
}

TRAZA_INLINE uint64_t take_number(const uint8_t **at)
{
	uint64_t number = 0;

	for (unsigned int shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;

		number |= (uint64_t)(byte & 0x7f) << (shift & 63);
		if (byte < 0x80)
			return number;
	}
}

static void walk_leaf(const struct traza_knot *leaf, const uint8_t *at,
		      const struct traza_lane_walk *walk)
{
	struct traza_knot stripe = { .end = leaf->begin, .count = 1 };

	for (uint32_t i = 0; i < leaf->count; i++) {
		stripe.begin = (int64_t)((uint64_t)stripe.end + take_number(&at));

		uint64_t length = take_number(&at);

		stripe.end = (int64_t)((uint64_t)stripe.begin + length);
		stripe.label = (uint32_t)take_number(&at);
		stripe.busy_ns = stripe.label & TRAZA_LABEL_BUSY ? length : 0;
		if (stripe.end >= walk->begin && stripe.begin <= walk->end)
			walk->visit(walk->context, &stripe);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): each level has a sixteenth of the knots. */
static bool walk_knot(const struct traza_atlas *atlas, const struct traza_knot *knot, uint64_t base,
		      const struct traza_lane_walk *walk)
{
	if (knot->end < walk->begin || knot->begin > walk->end)
		return true;
	if (traza_time_between(knot->begin, knot->end) < walk->grain &&
	    knot->begin >= walk->begin && knot->end <= walk->end) {
		walk->visit(walk->context, knot);
		return true;
	}

	const void *below = look_below(atlas, knot, base);

	if (below && !knot->children)
		walk_leaf(knot, below, walk);
	for (size_t i = 0; below && i < knot->children; i++) {
		if (!walk_knot(atlas, (const struct traza_knot *)below + i, base + knot->offset,
			       walk))
			return false;
	}
	return below;
}

struct traza_error *traza_atlas_walk(const struct traza_atlas *atlas,
				     const struct traza_summary_lane *lane,
				     const struct traza_lane_walk *walk)
{
	return walk_knot(atlas, &lane->root, 0, walk) ? NULL : spoiled();
}

struct search {
	int64_t time;
	uint64_t distance; /* of @best; until there is one, the most that it may have */
	struct traza_knot best;
};

static uint64_t distance_to(const struct traza_knot *knot, int64_t time)
{
	if (time < knot->begin)
		return traza_time_between(time, knot->begin);
	return time > knot->end ? traza_time_between(knot->end, time) : 0;
}

/* Of two that meet at the time, the later wins. */
static void consider(void *context, const struct traza_knot *stripe)
{
	struct search *search = context;

	if (distance_to(stripe, search->time) <= search->distance) {
		search->distance = distance_to(stripe, search->time);
		search->best = *stripe;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): as above. */
static bool search_knot(const struct traza_atlas *atlas, const struct traza_knot *knot,
			uint64_t base, struct search *search)
{
	if (distance_to(knot, search->time) > search->distance)
		return true;

	const struct traza_knot *children = look_below(atlas, knot, base);

	if (children && !knot->children)
		walk_leaf(knot, (const void *)children,
			  &(struct traza_lane_walk){ INT64_MIN, INT64_MAX, 0, consider, search });
	/* A stripe lies at either end of a knot, so the best can be no further than those. */
	for (size_t i = 0; children && i < knot->children; i++) {
		if (distance_to(&children[i], search->time))
			search->distance =
				MIN(search->distance, distance_to(&children[i], search->time));
	}
	for (size_t i = 0; children && i < knot->children; i++) {
		if (!search_knot(atlas, &children[i], base + knot->offset, search))
			return false;
	}
	return children;
}

struct traza_error *traza_atlas_nearest(const struct traza_atlas *atlas,
					const struct traza_summary_lane *lane, int64_t time,
					uint64_t within, struct traza_knot *out)
{
	struct search search = { time, within };

	if (!search_knot(atlas, &lane->root, 0, &search))
		return spoiled();
	*out = search.best;
	return NULL;
}

uint64_t traza_atlas_count(const struct traza_atlas *atlas, int64_t begin, int64_t end)
{
	const struct traza_ruling *ruling = &atlas->index->ruling;
	uint32_t last = traza_ruling_cell(ruling, end);
	uint64_t count = 0;

	for (uint32_t cell = traza_ruling_cell(ruling, begin); cell <= last; cell++)
		count += atlas->cells[cell];
	return count;
}
