#include "view/summary/quill.h"

#include <errno.h>
#include <string.h>

#define SLAB_BYTES ((size_t)256 << 10)
#define MAX_STRIPE_BYTES 25
#define MAX_KNOTS_BYTES ((TRAZA_KNOT_CHILDREN + 1) * sizeof(struct traza_knot))

struct traza_error *traza_sheet_write(const struct traza_sheet *sheet, uint64_t offset,
				      const void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t put = TEMP_FAILURE_RETRY(pwrite(sheet->fd, (const char *)bytes + done,
							length - done, (off_t)(offset + done)));

		if (put <= 0)
			return traza_error_errno(put ? errno : EIO, "cannot write the summaries");
		done += (size_t)put;
	}
	return NULL;
}

struct traza_error *traza_quill_flush(struct traza_quill *quill)
{
	return traza_sheet_write(quill->sheet, quill->offset, quill->slab, quill->used);
}

void traza_quill_cleanup(struct traza_quill *quill)
{
	free(TRAZA_MOVE(quill->slab));
}

static struct traza_error *make_room(struct traza_quill *quill, size_t bytes)
{
	if (quill->slab && quill->used + bytes <= SLAB_BYTES)
		return NULL;
	TRAZA_TRY(traza_quill_flush(quill));
	quill->slab = quill->slab ?: calloc(1, SLAB_BYTES);
	if (!quill->slab)
		return traza_error_nomem();
	quill->used = 0;
	pthread_mutex_lock(&quill->sheet->lock);
	quill->offset = quill->sheet->size;
	quill->sheet->size += SLAB_BYTES;
	pthread_mutex_unlock(&quill->sheet->lock);
	return NULL;
}

/* Makes @knot point to the next @bytes of the slab, which are written. */
static void seal(struct traza_quill *quill, struct traza_knot *knot, size_t bytes)
{
	knot->offset = quill->offset + quill->used;
	knot->bytes = (uint16_t)bytes;
	knot->check = (uint32_t)traza_summary_hash(0, quill->slab + quill->used, bytes);
	quill->used += bytes;
}

TRAZA_INLINE uint8_t *put_number(uint8_t *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (uint8_t)(number | 0x80);
	*at++ = (uint8_t)number;
	return at;
}

static struct traza_knot write_leaf(struct traza_quill *quill, const struct traza_stripe *stripes,
				    size_t count)
{
	struct traza_knot knot = { stripes->begin, stripes[count - 1].end,
				   .count = (uint32_t)count };
	struct traza_vote vote = { 0 };
	uint8_t *start = quill->slab + quill->used;
	uint8_t *at = start;
	int64_t time = knot.begin;

	for (const struct traza_stripe *stripe = stripes; stripe < stripes + count; stripe++) {
		uint64_t length = traza_time_between(stripe->begin, stripe->end);
		uint32_t label = stripe->label;

		at = put_number(at, traza_time_between(time, stripe->begin));
		at = put_number(put_number(at, length), label);
		time = stripe->end;
		knot.busy_ns += label & TRAZA_LABEL_BUSY ? length : 0;
		traza_vote_cast(&vote, label, length + 1);
	}
	knot.label = vote.label;
	seal(quill, &knot, (size_t)(at - start));
	return knot;
}

static struct traza_knot write_knots(struct traza_quill *quill, const struct traza_knot *children,
				     size_t count)
{
	struct traza_knot knot = { children->begin, children->end, .children = (uint16_t)count };
	struct traza_vote vote = { 0 };

	if (count == 1)
		return *children;
	quill->used = TRAZA_ALIGN_UP(quill->used, 8);
	for (size_t i = 0; i < count; i++) {
		struct traza_knot child = children[i];

		knot.begin = MIN(knot.begin, child.begin);
		knot.end = MAX(knot.end, child.end);
		knot.busy_ns += child.busy_ns;
		knot.count += MIN(child.count, ~knot.count);
		traza_vote_cast(&vote, child.label, traza_time_between(child.begin, child.end) + 1);
		child.offset -= quill->offset + quill->used;
		memcpy(quill->slab + quill->used + i * sizeof(child), &child, sizeof(child));
	}
	knot.label = vote.label;
	seal(quill, &knot, count * sizeof(knot));
	return knot;
}

struct traza_error *traza_quill_write(struct traza_quill *quill, const struct traza_stripe *stripes,
				      size_t count, struct traza_knot *out)
{
	struct traza_knot leaves[TRAZA_KNOT_CHILDREN];
	size_t leaf_count = 0;

	TRAZA_TRY(make_room(quill, count * MAX_STRIPE_BYTES + MAX_KNOTS_BYTES));
	do {
		size_t taken = MIN(count, TRAZA_LEAF_STRIPES);

		leaves[leaf_count++] = write_leaf(quill, stripes, taken);
		stripes += taken;
		count -= taken;
	} while (count);
	*out = write_knots(quill, leaves, leaf_count);
	return NULL;
}

struct traza_error *traza_quill_tie(struct traza_quill *quill, struct traza_knot *knots,
				    size_t count)
{
	while (count > 1) {
		size_t tied = 0;

		for (size_t i = 0; i < count; i += TRAZA_KNOT_CHILDREN) {
			TRAZA_TRY(make_room(quill, MAX_KNOTS_BYTES));
			knots[tied++] =
				write_knots(quill, knots + i, MIN(count - i, TRAZA_KNOT_CHILDREN));
		}
		count = tied;
	}
	return NULL;
}
