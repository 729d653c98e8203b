#include "preload/order.h"

#include "preload/holds.h"
#include "preload/unwind.h"

static bool is_same(const struct traza_ledger_use *a, const struct traza_ledger_use *b)
{
	return a->id == b->id && a->group == b->group && a->mode == b->mode;
}

static bool is_edge(uint32_t id, const void *wanted)
{
	const struct traza_ledger_edge *edge =
		&traza_preload.ledger->edges[id % TRAZA_LEDGER_EDGES];
	const struct traza_ledger_edge *other = wanted;

	return is_same(&edge->from, &other->from) && is_same(&edge->to, &other->to);
}

static bool is_alone(const struct traza_ledger_use *use)
{
	return !use->id || traza_group_at(use->group)->locks == 1;
}

/* A crowd of locks from one site leaves room for the edges between those that have no like. */
static uint32_t add_edge(const void *wanted)
{
	struct traza_ledger *ledger = traza_preload.ledger;
	const struct traza_ledger_edge *edge = wanted;
	bool rare = is_alone(&edge->from) && is_alone(&edge->to);
	uint32_t id = traza_intern_reserve(&ledger->edges_used, 1,
					   TRAZA_LEDGER_EDGES / 4 * (rare ? 4 : 3));

	if (id)
		ledger->edges[id] = *edge;
	return id;
}

/* The outermost lock but @from that the thread holds exclusively; only @wanted, unless that is 0.
 */
static uint64_t find_guard(uint64_t from, uint64_t wanted)
{
	for (uint32_t i = 0; i < traza_taker.hold_count; i++) {
		const struct traza_ledger_use *use = &traza_taker.holds[i].use;

		if (use->mode == TRAZA_LOCK_EXCLUSIVE && use->id != from &&
		    (!wanted || use->id == wanted))
			return use->id;
	}
	return 0;
}

static uint32_t find_edge(const struct traza_ledger_edge *edge)
{
	struct traza_ledger *ledger = traza_preload.ledger;
	uint64_t hash = traza_intern_mix(traza_intern_mix(1, edge->from.id ?: edge->from.group),
					 edge->to.id ?: edge->to.group);

	return traza_intern(ledger->edge_index, TRAZA_COUNT(ledger->edge_index), hash, is_edge,
			    add_edge, edge);
}

/* Where there is no room for each lock of a crowd, one edge stands for them all. */
static uint32_t find_broad_edge(struct traza_ledger_edge edge)
{
	if (edge.from.group == edge.to.group)
		return 0;
	if (!is_alone(&edge.from))
		edge.from.id = edge.from.address = 0;
	if (!is_alone(&edge.to))
		edge.to.id = edge.to.address = 0;
	return find_edge(&edge);
}

static void note_edge(const struct traza_ledger_use *from, const struct traza_ledger_use *to)
{
	struct traza_ledger *ledger = traza_preload.ledger;
	struct traza_ledger_edge edge = { *from, *to, traza_taker.pid, traza_taker.tid,
					  find_guard(from->id, 0) };
	uint32_t id = find_edge(&edge) ?: find_broad_edge(edge);
	_Atomic uint64_t *guard = &ledger->edges[id % TRAZA_LEDGER_EDGES].guard;

	if (!id)
		traza_preload_count(TRAZA_LEDGER_EDGES_LOST);
	else if (atomic_load(guard) && !find_guard(from->id, atomic_load(guard)))
		atomic_store(guard, 0);
}

static void note_edges(const struct traza_ledger_use *to)
{
	/* To take again what one holds orders nothing. */
	for (uint32_t i = 0; i < traza_taker.hold_count; i++) {
		if (traza_taker.holds[i].use.id == to->id)
			return;
	}
	for (uint32_t i = 0; i < traza_taker.hold_count; i++)
		note_edge(&traza_taker.holds[i].use, to);
}

uint32_t traza_order_ask(const struct traza_object *object, enum traza_lock_mode mode, bool block)
{
	struct traza_stack stack;
	uint32_t group;

	traza_unwind(&stack, TRAZA_LOCK_FRAMES_MAX, object->caller.pc);
	traza_holds_prune();

	uint32_t id = traza_intern_stack(&stack);

	if (!block || traza_taker.hold_count == 0)
		return id;

	struct traza_ledger_lock *record = traza_directory_pin(object, &group);

	if (!record)
		traza_preload_count(TRAZA_LEDGER_EDGES_LOST);
	else if (!(traza_group_at(group)->origin.flags & TRAZA_LOCK_FLAG_COUNTING))
		note_edges(&(struct traza_ledger_use){ record->id, record->address, (uint16_t)group,
						       mode, id });
	traza_record_unpin(record);
	return id;
}
