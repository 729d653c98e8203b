#include "analysis/why/accounts.h"

#include <string.h>

#define MAX_ENTRIES (1 << 18) /* parts and agents of one pass */

struct part_entry {
	struct traza_why_part part;
	struct traza_why_label key; /* with the addresses that slices have */
	int64_t occasion;
	uint64_t longest;
};

struct agent_key {
	int64_t kind;
	int64_t tid;
	uint64_t name;
};

struct agent_entry {
	struct traza_why_agent agent;
	struct agent_key key;
	uint64_t longest;
	struct traza_window open; /* its latest wait, which may go on; empty if there is none */
};

static uint64_t length_of(int64_t begin, int64_t end)
{
	return (uint64_t)end - (uint64_t)begin;
}

static const char *keep(struct traza_accounts *accounts, const char *text)
{
	return text ? traza_arena_string(accounts->arena, text, strlen(text)) : "";
}

static struct traza_why_label label_of(const struct traza_window *window,
				       const struct traza_slice *slice)
{
	struct traza_why_label label = { slice->cause, slice->activity, slice->name,
					 slice->detail };

	if (!slice->scope || slice->scope_begin <= window->children_after)
		return label;
	if (slice->cause == TRAZA_CAUSE_RUNNING || slice->cause == TRAZA_CAUSE_OWN)
		return (struct traza_why_label){ TRAZA_CAUSE_SCOPE, slice->activity, slice->scope };
	/* These strike wherever the thread happens to be. */
	if (slice->cause != TRAZA_CAUSE_CPU && slice->cause != TRAZA_CAUSE_INTERRUPT)
		label.scope = slice->scope;
	return label;
}

static struct part_entry *add_part(struct traza_accounts *accounts, struct traza_why_split *split,
				   const struct traza_why_label *key)
{
	struct part_entry *entry = TRAZA_ARENA_NEW(accounts->arena, struct part_entry);

	if (!entry)
		return NULL;
	entry->key = *key;
	entry->occasion = TRAZA_TIME_MIN;
	entry->part.label =
		(struct traza_why_label){ key->cause, key->activity, keep(accounts, key->name),
					  keep(accounts, key->detail), keep(accounts, key->scope) };

	const struct traza_why_label *label = &entry->part.label;
	void **place =
		traza_table_put(&accounts->table, split, (const char *)&entry->key, sizeof(*key));
	struct traza_why_part **last =
		TRAZA_ARENA_PUSH(accounts->arena, split->parts, split->count);

	if (!place || !last || !label->name || !label->detail || !label->scope)
		return NULL;
	*last = &entry->part;
	return *place = entry;
}

/*
 * When room runs short, a system call goes without its file. Sets *@out to NULL if there is none
 * at all: traza_why_settle() accounts for that time.
 */
static struct traza_error *find_part(struct traza_accounts *accounts, struct traza_why_split *split,
				     struct traza_why_label key, struct part_entry **out)
{
	static const char many_files[] = TRAZA_WHY_MANY_FILES;
	struct traza_table *table = &accounts->table;

	*out = traza_table_get(table, split, (const char *)&key, sizeof(key));
	if (!*out && key.cause == TRAZA_CAUSE_SYSCALL && key.detail &&
	    (split->count >= TRAZA_WHY_MAX_PARTS / 2 || table->count >= MAX_ENTRIES / 2)) {
		key.detail = many_files;
		*out = traza_table_get(table, split, (const char *)&key, sizeof(key));
	}
	if (!*out && split->count < TRAZA_WHY_MAX_PARTS && table->count < MAX_ENTRIES)
		TRAZA_NEED(*out = add_part(accounts, split, &key));
	return NULL;
}

static struct agent_entry *add_agent(struct traza_accounts *accounts, struct traza_why_part *part,
				     const struct agent_key *key, const struct traza_slice *slice)
{
	const struct traza_thread *thread = slice->agent_thread;
	struct agent_entry *entry = TRAZA_ARENA_NEW(accounts->arena, struct agent_entry);

	if (!entry ||
	    !traza_array_reserve(&accounts->agents, &accounts->agent_capacity,
				 accounts->agent_count + 1, sizeof(struct traza_why_agent *)))
		return NULL;
	entry->key = *key;
	entry->agent = (struct traza_why_agent){
		.kind = slice->agent,
		.name = keep(accounts, thread ? thread->name : slice->agent_name),
		.pid = thread ? traza_thread_pid(thread) : -1,
		.tid = slice->agent_tid ?: -1,
		.untraced = thread && !thread->traced && slice->agent != TRAZA_AGENT_HOLDER,
	};

	void **place = traza_table_put(&accounts->table, &part->agents, (const char *)&entry->key,
				       sizeof(*key));
	struct traza_why_agent **last =
		TRAZA_ARENA_PUSH(accounts->arena, part->agents, part->agent_count);

	if (!place || !last || !entry->agent.name)
		return NULL;
	*last = accounts->agents[accounts->agent_count++] = &entry->agent;
	return *place = entry;
}

static int longest_first(const void *a, const void *b)
{
	const struct traza_window *left = a;
	const struct traza_window *right = b;

	return TRAZA_COMPARE(length_of(right->begin, right->end),
			     length_of(left->begin, left->end));
}

static struct traza_error *queue(struct traza_accounts *accounts, const struct traza_window *wait)
{
	struct traza_windows *next = &accounts->next;

	if (length_of(wait->begin, wait->end) <= accounts->shortest)
		return NULL;
	TRAZA_NEED(
		traza_array_reserve(&next->items, &next->capacity, next->count + 1, sizeof(*wait)));
	next->items[next->count++] = *wait;
	if (next->count == 2 * TRAZA_WHY_MAX_WAITS) {
		qsort(next->items, next->count, sizeof(*wait), longest_first);
		next->count = TRAZA_WHY_MAX_WAITS;
		accounts->shortest =
			length_of(next->items[next->count].begin, next->items[next->count].end);
	}
	return NULL;
}

/* @clipped is the window, cut down to @slice. */
static struct traza_error *charge_agent(struct traza_accounts *accounts,
					struct traza_why_part *part,
					const struct traza_window *clipped,
					const struct traza_slice *slice)
{
	struct agent_key key = { slice->agent, slice->agent_tid, (uintptr_t)slice->agent_name };
	struct agent_entry *entry =
		traza_table_get(&accounts->table, &part->agents, (const char *)&key, sizeof(key));

	if (!entry &&
	    (part->agent_count == TRAZA_WHY_MAX_PARTS || accounts->table.count >= MAX_ENTRIES))
		return NULL;
	TRAZA_NEED(entry || (entry = add_agent(accounts, part, &key, slice)));

	struct traza_why_agent *agent = &entry->agent;

	agent->ns += length_of(clipped->begin, clipped->end);
	if (slice->wait && agent->kind == TRAZA_AGENT_HOLDER &&
	    slice->wait->wait_ns >= entry->longest) {
		entry->longest = slice->wait->wait_ns;
		agent->stack = slice->wait->holder;
	}
	if (!clipped->worth || agent->untraced ||
	    (agent->kind != TRAZA_AGENT_HOLDER && agent->kind != TRAZA_AGENT_WAKER))
		return NULL;
	if (entry->open.split && entry->open.end == clipped->begin) {
		entry->open.end = clipped->end;
		return NULL;
	}
	TRAZA_TRY(queue(accounts, &entry->open));
	entry->open =
		(struct traza_window){ agent->tid,    clipped->begin, clipped->end,  TRAZA_TIME_MIN,
				       &agent->split, &agent->name,   clipped->worth };
	return NULL;
}

struct traza_error *traza_accounts_add(struct traza_accounts *accounts,
				       const struct traza_window *window,
				       const struct traza_slice *slice)
{
	struct traza_window clipped = *window;
	struct part_entry *entry = NULL;

	clipped.begin = MAX(window->begin, slice->begin);
	clipped.end = MIN(window->end, slice->end);
	if (clipped.begin < clipped.end)
		TRAZA_TRY(find_part(accounts, window->split, label_of(window, slice), &entry));
	if (!entry)
		return NULL;

	struct traza_why_part *part = &entry->part;
	int64_t occasion =
		part->label.cause == TRAZA_CAUSE_SCOPE ? slice->scope_begin : slice->occasion;

	part->ns += length_of(clipped.begin, clipped.end);
	part->count += occasion != entry->occasion;
	part->faults += slice->starts_with_fault && clipped.begin == slice->begin;
	entry->occasion = occasion;
	if (slice->wait && slice->wait->wait_ns >= entry->longest) {
		entry->longest = slice->wait->wait_ns;
		part->lock = slice->wait->lock;
		part->stack = slice->wait->waiter;
	}
	return slice->agent ? charge_agent(accounts, part, &clipped, slice) : NULL;
}

static const struct traza_why_agent *agent_of(const struct traza_window *wait)
{
	return (const void *)((const char *)wait->split - offsetof(struct traza_why_agent, split));
}

struct traza_error *traza_accounts_close(struct traza_accounts *accounts)
{
	struct traza_windows *next = &accounts->next;
	size_t kept = 0;

	for (size_t i = 0; i < accounts->agent_count; i++)
		TRAZA_TRY(queue(accounts, &((struct agent_entry *)accounts->agents[i])->open));
	for (size_t i = 0; i < next->count; i++) {
		if (agent_of(&next->items[i])->ns >= next->items[i].worth)
			next->items[kept++] = next->items[i];
	}
	next->count = kept;
	return NULL;
}

void traza_accounts_cleanup(struct traza_accounts *accounts)
{
	traza_table_cleanup(&accounts->table);
	free(accounts->agents);
	free(accounts->next.items);
}
