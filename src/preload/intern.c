#include "preload/intern.h"

#include <string.h>

#include "preload/modules.h"
#include "preload/unwind.h"

/* Past this, the locks of a static array are grouped by their stack, so that others find room. */
#define STATIC_GROUPS_MAX (TRAZA_LEDGER_GROUPS / 2)

static bool is_stack(uint32_t id, const void *wanted)
{
	const struct traza_stack *stack = wanted;
	uint32_t count;
	const uint64_t *frames = traza_ledger_stack(traza_preload.ledger, id, &count);

	return count == stack->count && memcmp(frames, stack->frames, count * sizeof(*frames)) == 0;
}

static uint32_t add_stack(const void *wanted)
{
	const struct traza_stack *stack = wanted;
	struct traza_ledger *ledger = traza_preload.ledger;
	uint32_t id = traza_intern_reserve(&ledger->stack_words_used, stack->count + 1,
					   TRAZA_LEDGER_STACK_WORDS);

	if (id) {
		ledger->stack_words[id] = stack->count;
		memcpy(&ledger->stack_words[id + 1], stack->frames,
		       stack->count * sizeof(uint64_t));
	}
	return id;
}

static uint64_t mix_frames(uint64_t hash, const uint64_t *frames, size_t count)
{
	for (size_t i = 0; i < count; i++)
		hash = traza_intern_mix(hash, frames[i]);
	return hash;
}

uint32_t traza_intern_stack(const struct traza_stack *stack)
{
	struct traza_ledger *ledger = traza_preload.ledger;
	uint32_t id = traza_intern(ledger->stack_index, TRAZA_COUNT(ledger->stack_index),
				   mix_frames(1, stack->frames, stack->count), is_stack, add_stack,
				   stack);

	if (!id)
		traza_preload_count(TRAZA_LEDGER_STACKS_LOST);
	return id;
}

static bool is_group(uint32_t id, const void *wanted)
{
	const struct traza_ledger_origin *origin = wanted;

	return memcmp(&traza_ledger_group(traza_preload.ledger, id)->origin, origin,
		      origin->place ? offsetof(struct traza_ledger_origin, frames)
				    : sizeof(*origin)) == 0;
}

static uint32_t add_group(const void *wanted)
{
	const struct traza_ledger_origin *origin = wanted;
	struct traza_ledger *ledger = traza_preload.ledger;
	uint32_t id = traza_intern_reserve(&ledger->groups_used, 1,
					   origin->place ? STATIC_GROUPS_MAX : TRAZA_LEDGER_GROUPS);

	if (id)
		ledger->groups[id].origin = *origin;
	return id;
}

static uint32_t find_group(const struct traza_ledger_origin *origin)
{
	struct traza_ledger *ledger = traza_preload.ledger;
	uint64_t hash = traza_intern_mix(origin->kind << 16 | origin->flags, origin->place);

	if (!origin->place)
		hash = mix_frames(hash, origin->frames, TRAZA_COUNT(origin->frames));
	return traza_intern(ledger->group_index, TRAZA_COUNT(ledger->group_index), hash, is_group,
			    add_group, origin);
}

uint32_t traza_intern_group(const void *address, enum traza_lock_kind kind, uint32_t flags,
			    uintptr_t pc)
{
	struct traza_ledger_origin origin = { kind, flags, traza_modules_place(address) };
	struct traza_stack stack;

	traza_unwind(&stack, TRAZA_LEDGER_SITE_FRAMES, pc);
	memcpy(origin.frames, stack.frames, stack.count * sizeof(uint64_t));

	uint32_t id = find_group(&origin);

	if (!id && origin.place) {
		origin.place = 0;
		id = find_group(&origin);
	}
	if (id)
		return id % TRAZA_LEDGER_GROUPS;
	traza_preload_count(TRAZA_LEDGER_UNGROUPED);
	return 1 + kind;
}
