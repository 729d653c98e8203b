#include "record/futex/kinds.h"

#include <fnmatch.h>
#include <string.h>

#define FRAMES_MAX 8
#define MUTEX_CONTENDED 2 /* the word of a pthread mutex that has waiters */

/* The innermost function that one of these matches decides, by the first that does. */
static const struct {
	const char *pattern;
	enum traza_lock_kind kind;
	bool paired;
} signs[] = {
	{ "*pthread_mutex_*lock*", TRAZA_LOCK_MUTEX },
	{ "*pthread_rwlock_*", TRAZA_LOCK_RWLOCK, true },
	{ "*pthread_cond_*", TRAZA_LOCK_CONDITION, true },
	{ "*pthread_*join*", TRAZA_LOCK_CONDITION },
	{ "*pthread_barrier_wait*", TRAZA_LOCK_CONDITION },
	{ "*sem_*wait*", TRAZA_LOCK_SEMAPHORE },
	{ "mtx_*lock", TRAZA_LOCK_MUTEX },
	{ "cnd_*wait", TRAZA_LOCK_CONDITION },
	{ "thrd_join", TRAZA_LOCK_CONDITION },
	{ "*lll_lock_wait_private", TRAZA_LOCK_FUTEX }, /* of malloc and stdio */
	{ "runtime.lock*", TRAZA_LOCK_FUTEX },		/* Go */
	{ "runtime.note*sleep*", TRAZA_LOCK_CONDITION },
	{ "*condvar*", TRAZA_LOCK_CONDITION }, /* Rust, and whatever is named alike */
	{ "*park*", TRAZA_LOCK_CONDITION },
	{ "*rwlock*", TRAZA_LOCK_RWLOCK },
	{ "*mutex*lock*", TRAZA_LOCK_MUTEX },
	{ "std::*future*", TRAZA_LOCK_CONDITION },
	{ "gomp_*barrier_wait*", TRAZA_LOCK_CONDITION },
};

static bool judge(const struct traza_stack_frame *frame, struct traza_futex_kind *kind)
{
	char name[256] = "";

	/* Its parameters say nothing of what the function does. */
	strncat(name, frame->function, MIN(strcspn(frame->function, "("), sizeof(name) - 1));
	for (size_t i = 0; frame->named && i < TRAZA_COUNT(signs); i++) {
		*kind = (struct traza_futex_kind){ signs[i].kind, signs[i].paired };
		if (fnmatch(signs[i].pattern, name, FNM_CASEFOLD) == 0)
			return true;
	}
	return false;
}

/*
 * With no name to go by: the waiters of a lock all expect one small number, or a top bit, that
 * means "taken". Those of a condition expect 0, or a counter.
 */
static enum traza_lock_kind guess(const struct traza_futex_group *group)
{
	bool taken = (group->value >= 1 && group->value <= 3) || group->value >> 30;

	return group->steady && taken ? TRAZA_LOCK_FUTEX : TRAZA_LOCK_CONDITION;
}

/* pthread_cond_wait() also takes its mutex back, in a function that a stripped libc does not name.
 */
static bool is_relock(const struct traza_futex_group *group, struct traza_futex_kind kind)
{
	return kind.kind == TRAZA_LOCK_CONDITION && kind.paired && group->plain && group->steady &&
	       group->value == MUTEX_CONTENDED;
}

struct traza_futex_kind traza_futex_kind(const struct traza_futex_group *group,
					 struct traza_module *const *modules)
{
	const struct traza_futex_kind mutex = { TRAZA_LOCK_MUTEX };
	struct traza_futex_kind kind;

	if (group->inherits)
		return mutex;
	for (size_t i = 0; i < MIN(group->stack->count, FRAMES_MAX); i++) {
		uint64_t frame = group->stack->frames[i];
		struct traza_module *module = modules[traza_frame_module(frame)];
		const struct traza_symbol *symbol =
			module ? traza_module_code(module, traza_frame_address(frame)) : NULL;

		for (size_t j = 0; symbol && j < symbol->frame_count; j++) {
			if (judge(&symbol->frames[j], &kind))
				return is_relock(group, kind) ? mutex : kind;
		}
	}
	return (struct traza_futex_kind){ guess(group) };
}
