/* The lock report for programs: JSON, and folded stacks. */
#include <inttypes.h>
#include <string.h>

#include "output/locks.h"

static void add_number(struct traza_text *out, const char *key, uint64_t number)
{
	traza_text_printf(out, ",\"%s\":%" PRIu64, key, number);
}

static void add_if_known(struct traza_text *out, const char *key, uint64_t number, bool known)
{
	if (known)
		add_number(out, key, number);
	else
		traza_text_printf(out, ",\"%s\":null", key);
}

static void add_flag(struct traza_text *out, const char *key, bool flag)
{
	traza_text_printf(out, ",\"%s\":%s", key, flag ? "true" : "false");
}

static void add_string(struct traza_text *out, const char *key, const char *text)
{
	traza_text_printf(out, ",\"%s\":", key);
	if (text)
		traza_render_json_string(out, text);
	else
		traza_text_add(out, "null");
}

void traza_locks_json_open_stack(struct traza_text *out, const struct traza_locks_view *view,
				 const struct traza_stack *stack)
{
	size_t count = traza_locks_limit(stack->count, view->limits.depth, SIZE_MAX);

	traza_text_add(out, "{\"stack\":[");
	for (size_t i = 0; i < count; i++) {
		traza_text_add(out, i ? "," : "");
		traza_render_json_string(out, stack->frames[i].function);
	}
	traza_text_add(out, "],\"frames\":[");
	for (size_t i = 0; i < count; i++) {
		const struct traza_stack_frame *frame = &stack->frames[i];

		traza_text_printf(out, "%s{\"address\":%" PRIu64, i ? "," : "", frame->address);
		add_string(out, "module", frame->module[0] ? frame->module : NULL);
		add_string(out, "function", frame->named ? frame->function : NULL);
		add_string(out, "file", frame->file);
		add_if_known(out, "line", frame->line, frame->file);
		add_flag(out, "inlined", frame->inlined);
		traza_text_add(out, "}");
	}
	traza_text_add(out, "]");
}

static void add_shares(struct traza_text *out, const struct traza_locks_view *view, const char *key,
		       const struct traza_lock_shares *shares)
{
	traza_text_printf(out, ",\"%s\":[", key);
	for (size_t i = 0; i < traza_locks_limit(shares->count, view->limits.stacks, SIZE_MAX);
	     i++) {
		traza_text_add(out, i ? "," : "");
		traza_locks_json_open_stack(out, view, shares->items[i]->stack);
		add_number(out, "wait_ns", shares->items[i]->wait_ns);
		add_number(out, "wait_max_ns", shares->items[i]->wait_max_ns);
		add_number(out, "count", shares->items[i]->count);
		traza_text_add(out, "}");
	}
	traza_text_add(out, "]");
}

static void add_identity(struct traza_text *out, const struct traza_locks_view *view,
			 const struct traza_lock *lock)
{
	static const char *const namings[] = { "variable", "creation", "first_use", "address" };
	static const struct {
		uint32_t flag;
		const char *name;
	} flags[] = {
		{ TRAZA_LOCK_FLAG_RECURSIVE, "recursive" },
		{ TRAZA_LOCK_FLAG_ROBUST, "robust" },
		{ TRAZA_LOCK_FLAG_INHERIT, "priority_inheritance" },
		{ TRAZA_LOCK_FLAG_PROCESS_SHARED, "process_shared" },
		{ TRAZA_LOCK_FLAG_COUNTING, "counting" },
		{ TRAZA_LOCK_FLAG_SIGNAL, "signal" },
	};
	const char *comma = "";

	traza_text_add(out, "{\"name\":");
	traza_render_json_string(out, lock->name);
	add_string(out, "kind", lock->kind);
	add_string(out, "named_by", namings[lock->naming]);
	traza_text_add(out, ",\"attributes\":[");
	for (size_t i = 0; i < TRAZA_COUNT(flags); i++) {
		if (lock->flags & flags[i].flag) {
			traza_text_printf(out, "%s\"%s\"", comma, flags[i].name);
			comma = ",";
		}
	}
	traza_text_add(out, "],\"origin\":");
	traza_locks_json_open_stack(out, view, lock->origin);
	traza_text_add(out, "}");
}

static void add_worst(struct traza_text *out, const struct traza_lock_row *row)
{
	const struct traza_lock_wait *worst = &row->worst;

	if (!row->seen) {
		traza_text_add(out, ",\"worst\":null");
		return;
	}
	traza_text_printf(out, ",\"worst\":{\"ts\":%" PRId64, worst->begin);
	add_number(out, "wait_ns", worst->wait_ns);
	add_if_known(out, "pid", (uint64_t)worst->pid, worst->pid >= 0);
	add_if_known(out, "tid", (uint64_t)worst->tid, worst->tid >= 0);
	add_if_known(out, "holder_tid", (uint64_t)worst->holder_tid, worst->holder_tid);
	traza_text_add(out, "}");
}

static void add_hottest(struct traza_text *out, const struct traza_lock_row *row)
{
	const struct traza_lock_instance *hottest = row->hottest;

	if (!hottest) {
		traza_text_add(out, ",\"hottest\":null");
		return;
	}
	traza_text_printf(out, ",\"hottest\":{\"address\":%" PRIu64, hottest->place.address);
	add_if_known(out, "pid", (uint64_t)hottest->place.pid, hottest->place.pid >= 0);
	add_number(out, "wait_ns", hottest->wait_ns);
	add_number(out, "count", hottest->count);
	add_number(out, "out_of", row->instances_seen);
	traza_text_add(out, "}");
}

static void add_row(struct traza_text *out, const struct traza_locks_view *view,
		    const struct traza_lock_row *row)
{
	const struct traza_lock_totals *totals = &row->totals;

	add_identity(out, view, row->lock);
	add_if_known(out, "instances", totals->locks, totals->locks);
	add_number(out, row->lock->is_condition ? "waits" : "contended", totals->contended);
	add_number(out, "timeouts", totals->timeouts);
	add_number(out, "wait_ns", totals->wait_ns);
	add_number(out, "wait_max_ns", totals->wait_max_ns);
	add_worst(out, row);
	add_hottest(out, row);
	add_shares(out, view, "waiters", &row->waiters);
	if (!row->lock->is_condition) {
		add_if_known(out, "acquired", totals->acquired, row->counted);
		add_if_known(out, "try_failed", totals->try_failed, row->counted);
		add_if_known(out, "owner_changes", totals->owner_changes, row->counted);
		add_if_known(out, "hold_ns", totals->hold_ns, row->counted);
		add_if_known(out, "hold_max_ns", totals->hold_max_ns, row->counted);
		add_shares(out, view, "holders", &row->holders);
		add_number(out, "holder_unknown_ns", row->holders.unknown_ns);
	}
	traza_text_add(out, "}");
}

static void add_rows(struct traza_text *out, const struct traza_locks_view *view,
		     const struct traza_lock_rows *rows)
{
	traza_text_add(out, "[");
	for (size_t i = 0; i < traza_locks_limit(rows->count, view->limits.top, SIZE_MAX); i++) {
		traza_text_add(out, i ? "," : "");
		add_row(out, view, rows->items[i]);
	}
	traza_text_add(out, "]");
}

/* Leaves the object open. */
static void open_use(struct traza_text *out, const struct traza_locks_view *view,
		     const struct traza_lock_use *use)
{
	traza_locks_json_open_stack(out, view, use->stack);
	add_string(out, "name", use->lock->name);
	add_string(out, "kind", use->lock->kind);
	add_if_known(out, "address", use->address, use->address && !use->broad);
	add_flag(out, "shared", use->shared);
	add_flag(out, "broad", use->broad);
	add_number(out, "pid", use->pid);
	add_number(out, "tid", use->tid);
	add_string(out, "comm", use->comm[0] ? use->comm : NULL);
	add_if_known(out, "for_ns", use->for_ns, use->for_ns);
}

static void add_cycles(struct traza_text *out, const struct traza_locks_view *view,
		       const struct traza_lock_cycle *cycles, size_t count)
{
	traza_text_add(out, "[");
	for (size_t i = 0; i < count; i++) {
		traza_text_add(out, i ? ",{\"steps\":[" : "{\"steps\":[");
		for (size_t j = 0; j < cycles[i].count; j++) {
			traza_text_add(out, j ? ",{\"holds\":" : "{\"holds\":");
			open_use(out, view, &cycles[i].steps[j].held);
			traza_text_add(out, "},\"wants\":");
			open_use(out, view, &cycles[i].steps[j].wanted);
			traza_text_add(out, "}}");
		}
		traza_text_add(out, "]");
		add_flag(out, "timed", cycles[i].timed);
		traza_text_add(out, "}");
	}
	traza_text_add(out, "]");
}

static void add_faults(struct traza_text *out, const struct traza_locks_view *view)
{
	const struct traza_locks *locks = view->locks;
	const struct traza_deadlocks *deadlocks = &locks->deadlocks;

	traza_text_add(out, ",\"deadlocks\":");
	add_cycles(out, view, deadlocks->stuck, deadlocks->stuck_count);
	traza_text_add(out, ",\"inversions\":");
	if (locks->order)
		add_cycles(out, view, deadlocks->inversions, deadlocks->inversion_count);
	else
		traza_text_add(out, "null");
	traza_text_add(out, ",\"waiting\":[");
	for (size_t i = 0; i < deadlocks->waiter_count; i++) {
		const struct traza_lock_waiter *waiter = &deadlocks->waiters[i];

		traza_text_add(out, i ? "," : "");
		open_use(out, view, waiter->wait);
		add_flag(out, "timed", waiter->wait->timed);
		add_flag(out, "alive", waiter->wait->alive);
		traza_text_add(out, ",\"holders\":[");
		for (size_t j = 0; j < waiter->holder_count; j++) {
			traza_text_add(out, j ? "," : "");
			open_use(out, view, waiter->holders[j]);
			traza_text_add(out, "}");
		}
		traza_text_add(out, "]}");
	}
	traza_text_add(out, "],\"realtime\":[");
	for (size_t i = 0; i < locks->realtime_count; i++) {
		traza_text_add(out, i ? "," : "");
		open_use(out, view, &locks->realtime[i]->use);
		add_string(out, "policy", traza_realtime_policy_name(locks->realtime[i]->policy));
		add_number(out, "priority", locks->realtime[i]->priority);
		traza_text_add(out, "}");
	}
	traza_text_add(out, "]");
}

void traza_locks_json(struct traza_text *out, const struct traza_locks_view *view)
{
	const struct traza_locks *locks = view->locks;

	traza_text_add(out, "{\"locks\":");
	add_rows(out, view, &locks->locks);
	traza_text_add(out, ",\"conditions\":");
	add_rows(out, view, &locks->conditions);
	add_faults(out, view);
	add_number(out, "wait_ns", locks->locks.wait_ns);
	add_string(out, "source", locks->futex ? "futex" : "pthreads");
	add_number(out, "processes", locks->processes);
	add_number(out, "lost", view->lost_events);
	add_number(out, "lost_packets", view->lost_packets);
	add_number(out, "damaged_files", view->damaged_files);
	add_number(out, "waits_missing", locks->waits_missing);
	add_flag(out, "search_cut_short", locks->deadlocks.cut_short);
	traza_text_add(out, ",\"unseen_programs\":[");
	for (size_t i = 0; i < locks->unseen_name_count; i++) {
		traza_text_add(out, i ? "," : "");
		traza_render_json_string(out, locks->unseen_names[i]);
	}
	traza_text_add(out, "],\"overflow\":{");
	for (size_t i = 0; i < TRAZA_OVERFLOW_KINDS; i++)
		traza_text_printf(out, "%s\"%s\":%" PRIu64, i ? "," : "",
				  traza_lock_overflow_names[i], locks->overflow[i]);
	traza_text_add(out, "}}\n");
}

/* A semicolon, as in Rust's [u8; 4], would start another frame. */
static void add_folded_name(struct traza_text *out, const char *name)
{
	for (;;) {
		size_t length = strcspn(name, ";");

		traza_text_add_visible(out, name, length);
		if (!name[length])
			return;
		traza_text_add(out, ",");
		name += length + 1;
	}
}

static void add_folded_line(struct traza_text *out, const struct traza_locks_view *view,
			    const struct traza_lock *lock, const struct traza_stack *stack,
			    uint64_t wait_ns)
{
	add_folded_name(out, lock->name);
	for (size_t i = stack ? traza_locks_limit(stack->count, view->limits.depth, SIZE_MAX) : 0;
	     i-- > 0;) {
		traza_text_add(out, ";");
		add_folded_name(out, stack->frames[i].function);
	}
	traza_text_printf(out, "%s %" PRIu64 "\n", stack ? "" : ";[unknown]", wait_ns);
}

void traza_locks_folded(struct traza_text *out, const struct traza_locks_view *view, bool holders)
{
	const struct traza_lock_rows *rows = &view->locks->locks;

	for (size_t i = 0; i < traza_locks_limit(rows->count, view->limits.top, SIZE_MAX); i++) {
		const struct traza_lock_row *row = rows->items[i];
		const struct traza_lock_shares *shares = holders ? &row->holders : &row->waiters;

		for (size_t j = 0;
		     j < traza_locks_limit(shares->count, view->limits.stacks, SIZE_MAX); j++)
			add_folded_line(out, view, row->lock, shares->items[j]->stack,
					shares->items[j]->wait_ns);
		if (shares->unknown_ns)
			add_folded_line(out, view, row->lock, NULL, shares->unknown_ns);
	}
}
