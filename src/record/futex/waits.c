#include "record/futex/waits.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>

#define GROUPS_MAX 100000
#define OP_MASK 0x7f
#define OP_LOCK_PI2 13

static struct traza_futex_wait **thread_link(struct traza_futex_waits *waits, pid_t tid)
{
	struct traza_futex_wait **link = &waits->threads[(size_t)tid % TRAZA_FUTEX_BUCKETS];

	while (*link && (*link)->tid != tid)
		link = &(*link)->next_of_thread;
	return link;
}

/* A chain has the oldest wait first, as the kernel's queue does. */
static struct traza_futex_wait **word_chain(struct traza_futex_waits *waits, uint64_t address)
{
	return &waits->words[(address * UINT64_C(0x9e3779b97f4a7c15) >> 40) % TRAZA_FUTEX_BUCKETS];
}

static struct traza_futex_wait **word_link(struct traza_futex_waits *waits, uint64_t address,
					   const struct traza_futex_wait *wait)
{
	struct traza_futex_wait **link = word_chain(waits, address);

	while (*link != wait)
		link = &(*link)->next_of_word;
	return link;
}

const struct traza_futex_wait *traza_futex_waits_find(struct traza_futex_waits *waits, pid_t tid)
{
	return *thread_link(waits, tid);
}

static void forget(struct traza_futex_waits *waits, pid_t tid)
{
	struct traza_futex_wait **link = thread_link(waits, tid);
	struct traza_futex_wait *wait = *link;

	if (!wait)
		return;
	*link = wait->next_of_thread;
	*word_link(waits, wait->address, wait) = wait->next_of_word;
	free(wait);
}

void traza_futex_waits_cleanup(struct traza_futex_waits *waits)
{
	for (size_t i = 0; i < TRAZA_FUTEX_BUCKETS; i++) {
		while (waits->threads[i])
			forget(waits, waits->threads[i]->tid);
	}
	traza_table_cleanup(&waits->table);
}

static struct traza_futex_group *find_group(const struct traza_futex_waits *waits,
					    const struct traza_futex_group *draft)
{
	return traza_table_get(&waits->table, NULL, (const char *)draft->key, sizeof(draft->key));
}

/* An address that is reused for another kind of lock is waited for from another place. */
static struct traza_futex_group *need_group(struct traza_futex_waits *waits, pid_t pid,
					    struct traza_futex_group draft)
{
	struct traza_arena *arena = waits->spaces->arena;

	draft.place = traza_spaces_place(waits->spaces, pid, draft.address);
	draft.key[0] = (uint64_t)pid;
	draft.key[1] = draft.address;
	draft.key[2] = draft.stack->count ? draft.stack->frames[0] : 0;
	draft.key[3] = draft.place;

	struct traza_futex_group *group = find_group(waits, &draft);

	/* Past the limit, words that are waited for with one stack are one. Stacks have a limit
	 * too. */
	if (!group && waits->group_count >= GROUPS_MAX) {
		memcpy(draft.key, (uint64_t[4]){ (uintptr_t)draft.stack }, sizeof(draft.key));
		draft.place = 0;
		draft.other = draft.stack->count == 0;
		waits->ungrouped += draft.other;
		group = find_group(waits, &draft);
	}
	if (group) {
		group->steady &= group->value == draft.value;
		return group;
	}
	draft.number = (uint32_t)waits->group_count + 1;
	group = traza_arena_copy(arena, &draft, 1, sizeof(draft));

	void **slot = group ? traza_table_put(&waits->table, NULL, (const char *)group->key,
					      sizeof(group->key))
			    : NULL;
	struct traza_futex_group **listed =
		slot ? traza_arena_push(arena, &waits->groups, &waits->group_count, sizeof(void *))
		     : NULL;

	return listed ? *slot = *listed = group : NULL;
}

static pid_t scope_of(const struct traza_futex_sample *sample)
{
	return sample->call.op & FUTEX_PRIVATE_FLAG ? sample->pid : 0;
}

static struct traza_error *begin_wait(struct traza_futex_waits *waits,
				      const struct traza_futex_sample *sample, bool inherits)
{
	const struct traza_futex_call *call = &sample->call;
	const struct traza_futex_stack *stack =
		traza_spaces_unwind(waits->spaces, sample->pid, call->stack);
	const struct traza_futex_group *group = need_group(
		waits, sample->pid,
		(struct traza_futex_group){ .address = call->address,
					    .stack = stack,
					    .value = call->value,
					    .steady = true,
					    .inherits = inherits,
					    .plain = (call->op & OP_MASK) == FUTEX_WAIT });
	struct traza_futex_wait *wait = group ? malloc(sizeof(*wait)) : NULL;

	TRAZA_NEED(wait);
	*wait = (struct traza_futex_wait){
		sample->pid,	      sample->tid, call->address, sample->time,
		call->timeout != 0,   group,	   stack,	  .scope = scope_of(sample),
		.epoch = waits->epoch
	};
	*thread_link(waits, sample->tid) = wait;
	*word_link(waits, call->address, NULL) = wait;
	return NULL;
}

/*
 * The kernel does not say whom a call wakes. The oldest @count waits are taken to be those, and
 * the others keep this waker until there is a better one.
 */
static void wake(struct traza_futex_waits *waits, const struct traza_futex_sample *sample,
		 uint64_t address, uint32_t count)
{
	const struct traza_futex_stack *stack = NULL;

	for (struct traza_futex_wait *wait = *word_chain(waits, address); wait;
	     wait = wait->next_of_word) {
		if (wait->address != address || wait->scope != scope_of(sample) || wait->woken)
			continue;
		stack = stack
				?: traza_spaces_unwind(waits->spaces, sample->pid,
						       sample->call.stack);
		wait->waker = sample->tid;
		wait->waker_stack = stack;
		wait->woken = count > 0;
		count -= count > 0;
	}
}

static struct traza_error *enter(struct traza_futex_waits *waits,
				 const struct traza_futex_sample *sample)
{
	const struct traza_futex_call *call = &sample->call;

	forget(waits, sample->tid);
	switch (call->op & OP_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
	case FUTEX_WAIT_REQUEUE_PI:
		return begin_wait(waits, sample, false);
	case FUTEX_LOCK_PI:
	case OP_LOCK_PI2:
		return begin_wait(waits, sample, true);
	case FUTEX_WAKE_OP:
		wake(waits, sample, call->address2, 0);
		wake(waits, sample, call->address, call->value);
		return NULL;
	case FUTEX_WAKE:
	case FUTEX_WAKE_BITSET:
	case FUTEX_REQUEUE:
	case FUTEX_CMP_REQUEUE:
	case FUTEX_CMP_REQUEUE_PI:
		wake(waits, sample, call->address, call->value);
		return NULL;
	case FUTEX_UNLOCK_PI:
		wake(waits, sample, call->address, 1);
		return NULL;
	default:
		return NULL;
	}
}

/* EAGAIN says that the word changed before the thread could sleep: a wait, if a short one. */
static void leave(struct traza_futex_waits *waits, const struct traza_futex_sample *sample)
{
	struct traza_futex_wait *wait = *thread_link(waits, sample->tid);
	enum traza_lock_outcome outcome = sample->result == 0 || sample->result == -EAGAIN
						  ? TRAZA_LOCK_ACQUIRED
					  : sample->result == -ETIMEDOUT ? TRAZA_LOCK_TIMEOUT
									 : TRAZA_LOCK_INTERRUPTED;

	if (!wait)
		return;
	if (outcome != TRAZA_LOCK_ACQUIRED) {
		wait->waker = 0;
		wait->waker_stack = NULL;
	}
	if (wait->epoch != waits->epoch)
		waits->doubtful++;
	else if (sample->time > wait->begin)
		waits->ended(waits->context, wait, sample->time, outcome);
	forget(waits, sample->tid);
}

struct traza_error *traza_futex_waits_follow(struct traza_futex_waits *waits,
					     const struct traza_futex_sample *sample)
{
	if (sample->kind == TRAZA_FUTEX_ENTRY)
		return enter(waits, sample);
	if (sample->kind == TRAZA_FUTEX_RETURN)
		leave(waits, sample);
	else if (sample->kind == TRAZA_FUTEX_EXIT)
		forget(waits, sample->tid);
	else if (sample->kind == TRAZA_FUTEX_LOSS)
		waits->epoch++;
	return NULL;
}
