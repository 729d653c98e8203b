#include "analysis/cycles.h"

#include "ctf/arena.h"

#define NONE SIZE_MAX
#define BUDGET 200000000 /* steps of all searches: about a second */
#define MAX_VISITS 16	 /* to a lock, on a second try that looks for a way round a guard */

/* A lock that some arc holds. Others cannot be in a cycle. */
struct node {
	uint64_t id;
	size_t first, end;		     /* of its arcs in graph->order */
	size_t number, low, next, component; /* Tarjan's */
	uint64_t search;		     /* the last one that came here */
	uint8_t visits[2]; /* of that search, asking exclusively and as a reader */
};

/* The last arc of a path. */
struct trail {
	size_t arc;
	size_t before;
	bool guarded; /* this arc, or one before it */
};

struct graph {
	const struct traza_arc *arcs;
	struct traza_arena *arena;
	size_t *order;	 /* arcs, by the lock that they hold */
	size_t *sources; /* the nodes of each arc */
	size_t *targets;
	struct node *nodes;
	size_t node_count;

	struct trail *trails;
	size_t trail_count, trail_capacity;
	uint64_t search, steps;
	bool pruned; /* the search has met a guard */
};

static void traza_graph_cleanup(struct graph *graph)
{
	traza_arena_free(graph->arena);
	free(graph->trails);
}

static int by_source(const void *left, const void *right, void *context)
{
	const struct traza_arc *arcs = context;
	size_t a = *(const size_t *)left, b = *(const size_t *)right;

	return TRAZA_COMPARE(arcs[a].from, arcs[b].from) ?: TRAZA_COMPARE(a, b);
}

static int by_id(const void *key, const void *node)
{
	return TRAZA_COMPARE(*(const uint64_t *)key, ((const struct node *)node)->id);
}

static void connect_nodes(struct graph *graph, size_t count)
{
	for (size_t i = 0; i < count; i++)
		graph->order[i] = i;
	qsort_r(graph->order, count, sizeof(size_t), by_source, (void *)graph->arcs);
	for (size_t i = 0; i < count; i++) {
		uint64_t id = graph->arcs[graph->order[i]].from;

		if (!i || graph->nodes[graph->node_count - 1].id != id)
			graph->nodes[graph->node_count++] =
				(struct node){ id, i, .next = i, .component = NONE };
		graph->nodes[graph->node_count - 1].end = i + 1;
		graph->sources[graph->order[i]] = graph->node_count - 1;
	}
	for (size_t i = 0; i < count; i++) {
		const struct node *node = bsearch(&graph->arcs[i].to, graph->nodes,
						  graph->node_count, sizeof(*node), by_id);

		graph->targets[i] = node ? (size_t)(node - graph->nodes) : NONE;
	}
}

/* Tarjan's strongly connected components, without recursion. Each stack has room for all nodes. */
static void find_components(struct graph *graph, size_t root, size_t *calls, size_t *open)
{
	size_t depth = 0, open_count = 0, numbered = 0;

	calls[depth++] = root;
	while (depth) {
		size_t at = calls[depth - 1];
		struct node *node = &graph->nodes[at];

		if (!node->number) {
			node->number = node->low = ++numbered;
			open[open_count++] = at;
		}
		if (node->next < node->end) {
			size_t target = graph->targets[graph->order[node->next++]];

			if (target != NONE && !graph->nodes[target].number)
				calls[depth++] = target;
			else if (target != NONE && graph->nodes[target].component == NONE)
				node->low = MIN(node->low, graph->nodes[target].number);
			continue;
		}
		while (node->low == node->number && node->component == NONE)
			graph->nodes[open[--open_count]].component = at;
		if (--depth) {
			struct node *caller = &graph->nodes[calls[depth - 1]];

			caller->low = MIN(caller->low, node->low);
		}
	}
}

static bool is_in_a_loop(const struct graph *graph, size_t arc)
{
	return graph->targets[arc] != NONE && graph->nodes[graph->targets[arc]].component ==
						      graph->nodes[graph->sources[arc]].component;
}

/* Whether two threads cannot be at these two arcs at the same time. */
static bool exclude_each_other(const struct traza_arc *a, const struct traza_arc *b)
{
	return (a->from == b->from && !(a->from_shared && b->from_shared)) ||
	       (a->guard && (a->guard == b->guard || a->guard == b->from)) ||
	       (b->guard && b->guard == a->from);
}

/* Only a guard, or a lock that the search has come to twice, calls for a look at the whole path. */
static bool fits_path(struct graph *graph, size_t trail, const struct traza_arc *arc)
{
	const struct node *node = &graph->nodes[graph->sources[arc - graph->arcs]];

	if (!arc->guard && !graph->trails[trail].guarded &&
	    node->visits[0] + node->visits[1] == 1 &&
	    arc->from != graph->arcs[graph->trails[0].arc].from)
		return true;
	for (; trail != NONE; trail = graph->trails[trail].before, graph->steps++) {
		if (exclude_each_other(&graph->arcs[graph->trails[trail].arc], arc)) {
			graph->pruned = true;
			return false;
		}
	}
	return true;
}

static bool blocks(const struct traza_arc *holder, const struct traza_arc *asker)
{
	return holder->from == asker->to && !(holder->from_shared && asker->to_shared);
}

static bool add_trail(struct graph *graph, size_t arc, size_t before)
{
	if (!traza_array_reserve(&graph->trails, &graph->trail_capacity, graph->trail_count + 1,
				 sizeof(*graph->trails)))
		return false;

	struct node *target = &graph->nodes[graph->targets[arc]];

	if (target->search != graph->search)
		target->visits[0] = target->visits[1] = 0;
	target->search = graph->search;
	target->visits[graph->arcs[arc].to_shared]++;
	graph->trails[graph->trail_count++] =
		(struct trail){ arc, before,
				graph->arcs[arc].guard ||
					(before != NONE && graph->trails[before].guarded) };
	return true;
}

/* Breadth first. If it sets *@found, the last trail closes a cycle. */
static struct traza_error *search_from(struct graph *graph, size_t start, uint8_t visits,
				       bool *found)
{
	const struct traza_arc *arcs = graph->arcs;

	graph->search++;
	graph->trail_count = 0;
	TRAZA_NEED(add_trail(graph, start, NONE));
	*found = blocks(&arcs[start], &arcs[start]);
	for (size_t at = 0; !*found && at < graph->trail_count && graph->steps < BUDGET; at++) {
		size_t last = graph->trails[at].arc;
		const struct node *node = &graph->nodes[graph->targets[last]];

		for (size_t i = node->first; !*found && i < node->end; i++, graph->steps++) {
			size_t arc = graph->order[i];

			if (!is_in_a_loop(graph, arc) || !blocks(&arcs[arc], &arcs[last]))
				continue;

			const struct node *target = &graph->nodes[graph->targets[arc]];

			if ((target->search == graph->search &&
			     target->visits[arcs[arc].to_shared] >= visits) ||
			    !fits_path(graph, at, &arcs[arc]))
				continue;
			TRAZA_NEED(add_trail(graph, arc, at));
			*found = blocks(&arcs[start], &arcs[arc]);
		}
	}
	return NULL;
}

static struct traza_error *give_cycle(const struct graph *graph, bool *told, traza_cycle_fn *found,
				      void *context)
{
	size_t count = 0;

	for (size_t at = graph->trail_count - 1; at != NONE; at = graph->trails[at].before)
		count++;

	TRAZA_AUTO(heap) size_t *cycle = calloc(count + 1, sizeof(*cycle));

	TRAZA_NEED(cycle);
	for (size_t at = graph->trail_count - 1, i = count; i-- > 0;
	     at = graph->trails[at].before) {
		cycle[i] = graph->trails[at].arc;
		told[graph->arcs[cycle[i]].story] = true;
	}
	return found(context, cycle, count);
}

struct traza_error *traza_cycles_find(const struct traza_arc *arcs, size_t count,
				      traza_cycle_fn *found, void *context, bool *complete)
{
	if (!count)
		return NULL;

	TRAZA_AUTO(graph) struct graph graph = { arcs, traza_arena_new() };
	size_t *room =
		graph.arena ? traza_arena_alloc(graph.arena, count, 5 * sizeof(size_t)) : NULL;
	bool *told = room ? traza_arena_alloc(graph.arena, count, sizeof(bool)) : NULL;

	TRAZA_NEED(told &&
		   (graph.nodes = traza_arena_alloc(graph.arena, count, sizeof(struct node))));
	graph.order = room;
	graph.sources = room + count;
	graph.targets = room + 2 * count;
	connect_nodes(&graph, count);
	for (size_t i = 0; i < graph.node_count; i++) {
		if (!graph.nodes[i].number)
			find_components(&graph, i, room + 3 * count, room + 4 * count);
	}
	for (size_t i = 0; i < count && graph.steps < BUDGET; i++) {
		bool closed;

		if (told[arcs[i].story] || !is_in_a_loop(&graph, i))
			continue;
		graph.pruned = false;
		TRAZA_TRY(search_from(&graph, i, 1, &closed));
		if (!closed && graph.pruned)
			TRAZA_TRY(search_from(&graph, i, MAX_VISITS, &closed));
		if (closed)
			TRAZA_TRY(give_cycle(&graph, told, found, context));
	}
	*complete &= graph.steps < BUDGET;
	return NULL;
}
