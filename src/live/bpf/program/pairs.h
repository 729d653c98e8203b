/* Opens and closes begins, by the rules of analysis/question.h; keys.h has those with keys. */
#pragma once

#include "live/bpf/program/filter.h"
#include "live/bpf/program/totals.h"

#define EVERY_CLAUSE 0xffffffff

/* Expects the record in @frame, and a lane if the plan has a filter. */
INLINE void open_frame(enum form form, struct hit *hit, struct traza_bpf_frame *frame)
{
	frame->refused =
		INSPECTS(form) && (plan.op_count || plan.failed) && !passes(hit, EVERY_CLAUSE);
	frame->deferred = plan.deferred;
	frame->tag.bits = hit->tag.bits;
	frame->stack = hit->stack;
	frame->cpu = hit->cpu_number;
	if (GROUPS(form) && !frame->refused)
		put_group_key(hit, frame->data);
	if (form & BY_KEY && setup.worst)
		identify(frame);
	/* As late as can be, so that this program's own work is not part of the duration. */
	frame->time = plan.hook == TRAZA_BPF_CALL_LATE ? hit->time : bpf_ktime_get_ns();
}

INLINE void give_up(struct hit *hit, const struct traza_bpf_frame *frame)
{
	if (!frame->refused)
		increment(&hit->cpu->unmatched_begins);
}

INLINE bool may_be_worst(const struct hit *hit)
{
	return setup.worst && hit->duration >= hit->cpu->threshold;
}

/* Expects the end's record in a lane, if the plan inspects it or the pair may be among the worst.
 */
INLINE void judge_pair(enum form form, struct hit *hit, struct traza_bpf_frame *frame)
{
	struct sample sample = { hit->duration, .in_histogram = true };

	if (INSPECTS(form)) {
		if (!passes(hit, frame->deferred))
			return;
		put_group_key(hit, frame->data);
	}
	if (hit->lane && may_be_worst(hit))
		keep_case(hit, frame);
	add_sample(form, hit, frame->data, &sample);
}

INLINE void measure(struct hit *hit, const struct traza_bpf_frame *frame)
{
	__s64 duration = hit->time - frame->time;

	/* The clock that BPF has may step back by a few nanoseconds when it is adjusted. */
	hit->duration = duration & ~(duration >> 63);
}

struct stack {
	struct hit *hit;
	struct traza_bpf_thread *thread;
};

INLINE struct traza_bpf_frame *top_frame(enum form form, const struct hit *hit,
					 struct traza_bpf_thread *thread)
{
	if (!(form & NESTS) || thread->depth <= 1)
		return thread->depth ? (struct traza_bpf_frame *)thread->frame : NULL;

	struct traza_bpf_level level = { hit->task, thread->depth };

	return bpf_map_lookup_elem(&traza_begins, &level);
}

INLINE void pop_frame(enum form form, const struct hit *hit, struct traza_bpf_thread *thread)
{
	if (form & NESTS && thread->depth > 1) {
		struct traza_bpf_level level = { hit->task, thread->depth };

		bpf_map_delete_elem(&traza_begins, &level);
	}
	thread->depth--;
}

/* NULL if it is too deep, or the table is full. */
INLINE struct traza_bpf_frame *push_frame(enum form form, const struct hit *hit,
					  struct traza_bpf_thread *thread)
{
	struct traza_bpf_frame *frame = (struct traza_bpf_frame *)thread->frame;

	if (form & NESTS && thread->depth) {
		struct traza_bpf_level level = { hit->task, thread->depth + 1 };

		if (thread->excess || thread->depth >= TRAZA_BPF_NESTING)
			return NULL;
		frame = find_or_add(&traza_begins, &level);
		if (!frame)
			return NULL;
	}
	thread->depth++;
	return frame;
}

/*
 * Whether the call of @frame is over without its return having been seen: after a longjmp(), an
 * exception, or a return probe that the kernel missed. A call at the same place on the stack may
 * be a tail call, unless it is to the same function.
 */
INLINE bool is_unwound(const struct hit *hit, const struct traza_bpf_frame *frame)
{
	__u64 above = hit->stack - frame->stack;

	if (above > setup.stack_reach)
		return false;
	if (plan.role == TRAZA_BPF_BEGIN)
		return above || frame->tag.name == hit->tag.name;
	return above > setup.return_pops;
}

INLINE bool is_return_of(const struct hit *hit, const struct traza_bpf_frame *frame)
{
	__u64 above = hit->stack - frame->stack;

	return above <= setup.return_pops && (above || !setup.return_pops);
}

INLINE long drop_top(const struct stack *stack, bool only_unwound)
{
	struct traza_bpf_frame *frame = top_frame(NESTS, stack->hit, stack->thread);

	if (!frame || (only_unwound && !is_unwound(stack->hit, frame)))
		return 1;
	give_up(stack->hit, frame);
	pop_frame(NESTS, stack->hit, stack->thread);
	stack->thread->excess = 0;
	return 0;
}

static long drop_unwound(__u32 turn __attribute__((unused)), const struct stack *stack)
{
	return drop_top(stack, true);
}

static long drop_any(__u32 turn __attribute__((unused)), const struct stack *stack)
{
	return drop_top(stack, false);
}

INLINE void unwind(enum form form, struct hit *hit, struct traza_bpf_thread *thread)
{
	struct stack stack = { hit, thread };

	if (BY_STACK(form) && thread->depth)
		bpf_loop(TRAZA_BPF_NESTING, drop_unwound, &stack, 0);
}

/* Gives up every open begin of @thread. */
INLINE void abandon(struct hit *hit, struct traza_bpf_thread *thread)
{
	struct stack stack = { hit, thread };

	if (setup.by_thread && thread->depth)
		bpf_loop(TRAZA_BPF_NESTING, drop_any, &stack, 0);
}

static long drop_untracked(__u32 turn __attribute__((unused)), const struct stack *stack)
{
	struct traza_bpf_frame *frame = top_frame(NESTS, stack->hit, stack->thread);

	if (!frame)
		return 1;
	if (!frame->refused)
		increment(&stack->hit->cpu->untracked);
	pop_frame(NESTS, stack->hit, stack->thread);
	return 0;
}

/*
 * Begins that have no end pile up, unless the stack pointer gives them away, and would keep all
 * later ones from being timed. So a thread with no room gives up all that it has, and starts over.
 */
INLINE struct traza_bpf_frame *start_over(struct hit *hit, struct traza_bpf_thread *thread)
{
	struct stack stack = { hit, thread };

	bpf_loop(TRAZA_BPF_NESTING, drop_untracked, &stack, 0);
	thread->depth = 1;
	return (struct traza_bpf_frame *)thread->frame;
}

INLINE void begin_in_thread(enum form form, struct hit *hit, struct traza_bpf_thread *thread)
{
	unwind(form, hit, thread);
	if (!(form & NESTS) && thread->depth) {
		give_up(hit, (struct traza_bpf_frame *)thread->frame);
		thread->depth = 0;
	}

	struct traza_bpf_frame *frame = push_frame(form, hit, thread);

	if (form & NESTS && !frame && !setup.by_stack)
		frame = start_over(hit, thread);
	if (!frame) {
		thread->excess++;
		increment(&hit->cpu->untracked);
		return;
	}
	if (INSPECTS(form) && plan.op_count && !claim_lane(hit)) {
		*frame = (struct traza_bpf_frame){ .stack = hit->stack, .refused = true };
		frame->tag.bits = hit->tag.bits;
		return;
	}
	take_record(hit, frame->data + setup.group_key_size);
	open_frame(form, hit, frame);
	release_lane(hit);
}

/* The frame that the end closes, or NULL. */
INLINE struct traza_bpf_frame *frame_to_close(enum form form, struct hit *hit,
					      struct traza_bpf_thread *thread)
{
	unwind(form, hit, thread);

	struct traza_bpf_frame *frame = top_frame(form, hit, thread);

	if (frame && BY_STACK(form) && is_return_of(hit, frame))
		thread->excess = 0;
	else if (BY_STACK(form))
		frame = NULL;
	if (form & NESTS && thread->excess) {
		thread->excess--;
		return NULL;
	}
	if (frame && (!setup.same_name || frame->tag.name == hit->tag.name))
		return frame;
	increment(&hit->cpu->unmatched_ends);
	return NULL;
}

INLINE void end_in_thread(enum form form, struct hit *hit, struct traza_bpf_thread *thread)
{
	hit->time = bpf_ktime_get_ns();

	struct traza_bpf_frame *frame = frame_to_close(form, hit, thread);

	if (!frame)
		return;
	measure(hit, frame);
	if (!frame->refused && (!(INSPECTS(form) || may_be_worst(hit)) || claim_lane(hit))) {
		if (hit->lane)
			take_record(hit, hit->lane->record);
		judge_pair(form, hit, frame);
		release_lane(hit);
	}
	pop_frame(form, hit, thread);
}
