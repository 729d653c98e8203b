#include "analysis/nesting.h"

#include "ctf/fields.h"

bool traza_nesting_suits(const struct traza_kind *kind)
{
	unsigned int pairing = traza_kind_pairing(kind);

	/* Another thread may end a keyed begin, and a packet with many threads has no one stack. */
	return !pairing || !((pairing & TRAZA_PAIRING_KEYED) || traza_kind_has_origin(kind));
}

static void add(struct traza_nesting *nesting, struct traza_leftover leftover)
{
	if (nesting->count >= nesting->limit ||
	    !traza_array_reserve(&nesting->leftovers, &nesting->capacity, nesting->count + 1,
				 sizeof(leftover)))
		nesting->overflowed = true;
	else
		nesting->leftovers[nesting->count++] = leftover;
}

static void leave_over(struct traza_nesting *nesting, int64_t time, const struct traza_kind *kind,
		       bool selected)
{
	struct traza_leftover leftover = nesting->packet;

	leftover.time = time;
	leftover.kind = kind;
	leftover.number = (uint32_t)nesting->count;
	leftover.selected = selected;
	add(nesting, leftover);
}

void traza_nesting_spill(struct traza_nesting *nesting, const struct traza_event *event,
			 bool selected)
{
	for (size_t i = 0; i < nesting->depth; i++)
		leave_over(nesting, nesting->open[i].time, nesting->open[i].kind,
			   nesting->open[i].selected);
	nesting->depth = 0;
	if (event)
		leave_over(nesting, event->time, event->kind, selected);
}

void traza_nesting_visit(struct traza_nesting *nesting, const struct traza_event *event)
{
	const struct traza_packet *packet = event->packet;

	if (packet->serial == nesting->packet.serial)
		return;
	traza_nesting_spill(nesting, NULL, false);
	nesting->packet = (struct traza_leftover){ .serial = packet->serial,
						   .stream = (uint32_t)packet->stream,
						   .pid = (uint32_t)packet->origin.pid,
						   .tid = (uint32_t)packet->origin.tid };
	if (packet->after_gap)
		leave_over(nesting, event->time, NULL, false);
}

void traza_nesting_join(struct traza_nesting *nesting, struct traza_nesting *other)
{
	traza_nesting_spill(other, NULL, false);
	if (other == nesting)
		return;
	nesting->limit += other->limit;
	nesting->overflowed |= other->overflowed;
	for (size_t i = 0; i < other->count && !nesting->overflowed; i++)
		add(nesting, other->leftovers[i]);
	traza_nesting_cleanup(other);
}

static int compare_leftovers(const void *left, const void *right)
{
	const struct traza_leftover *a = left;
	const struct traza_leftover *b = right;
	int order = TRAZA_COMPARE(a->time, b->time) ?: TRAZA_COMPARE(a->stream, b->stream);

	return order ?: TRAZA_COMPARE(a->serial, b->serial) ?: TRAZA_COMPARE(a->number, b->number);
}

void traza_nesting_sort(struct traza_nesting *nesting)
{
	if (nesting->count)
		qsort(nesting->leftovers, nesting->count, sizeof(*nesting->leftovers),
		      compare_leftovers);
}

struct traza_error *traza_pairs_take_leftover(struct traza_pairs *pairs,
					      const struct traza_leftover *leftover,
					      struct traza_span *span)
{
	struct traza_packet packet = { .origin = { .pid = leftover->pid, .tid = leftover->tid } };
	struct traza_event event = { .time = leftover->time,
				     .kind = leftover->kind,
				     .packet = &packet };

	span->pairing = 0;
	return leftover->kind ? traza_pairs_take(pairs, &event, span)
			      : traza_pairs_take_gap(pairs, &packet.origin);
}

void traza_nesting_cleanup(struct traza_nesting *nesting)
{
	free(nesting->leftovers);
	*nesting = (struct traza_nesting){ 0 };
}
