/*
 * The programs that sum in the kernel. One of those that PROGRAMS() defines is loaded for each
 * plan, as whatever type its events need. The others follow the lives of threads.
 */
#include "live/bpf/program/keys.h"

/* The kernel lends its tracing helpers only to programs under a licence that suits the GPL. */
char traza_licence[] SEC("license") = "Dual MIT/GPL";

/* Anything else would keep the event from every perf session on the machine. */
#define PASS_ON 1
/* On each machine of machine.c, the words of a call's number and mode are this far apart. */
#define NEAR_WORDS 5

INLINE void count_event(enum form form, struct hit *hit)
{
	struct sample sample = { 0 };

	if (!INSPECTS(form)) {
		increment(&hit->cpu->tally.count);
		return;
	}
	if (!claim_lane(hit))
		return;
	take_record(hit, hit->lane->record);

	char *key = hit->lane->frame;

	if (passes(hit, EVERY_CLAUSE)) {
		if (plan.hist.kind != TRAZA_BPF_ABSENT) {
			__u64 value = read_integer(hit, &plan.hist);

			sample.negative = sign_of(value, plan.hist.kind == TRAZA_BPF_SIGNED);
			sample.magnitude = with_sign(value, sample.negative);
			sample.in_histogram = true;
		}
		put_group_key(hit, key);
		add_sample(form, hit, key, &sample);
	}
	release_lane(hit);
}

INLINE void pair_by_key(enum form form, struct hit *hit)
{
	/* Where any end will do, whose it is matters only if it has no begin. */
	bool ask_later = form & ENDS && setup.ends_anywhere;
	bool belongs = !ask_later && event_belongs(hit);

	if (!(belongs || setup.ends_anywhere) || !claim_lane(hit))
		return;
	if (form & BEGINS)
		begin_by_key(form, hit, belongs);
	else if (!end_by_key(form, hit) && (belongs || event_belongs(hit)))
		increment(&hit->cpu->unmatched_ends);
	release_lane(hit);
}

/*
 * BPF cannot fault a page in, and a name that is a constant of the program is often on one that
 * was never touched. Such an entry is put off until the exit. Returns whether it was.
 */
OUTLINE bool put_off(struct hit *hit)
{
	bool readable = true;

	if (!event_belongs(hit) || !claim_lane(hit))
		return true;
	for (int i = 0; i < TRAZA_BPF_FILES; i++) {
		__u64 place = hit->tag.files[i];
		const void *name = NULL;

		if (place)
			copy(&name, hit->raw + (place - 1), sizeof(name));
		if (name && bpf_probe_read_user_str(hit->lane->text, TRAZA_BPF_LONG_TEXT, name) < 0)
			readable = false;
	}
	release_lane(hit);

	struct traza_bpf_thread *thread = readable ? NULL : current_thread(hit);

	if (!thread)
		return false;
	copy(thread->late.raw, hit->raw, plan.raw_size);
	thread->late.tag.bits = hit->tag.bits;
	thread->late.time = bpf_ktime_get_ns();
	return true;
}

INLINE bool take_up_late(struct hit *hit)
{
	__u64 task = bpf_get_current_task();
	struct traza_bpf_thread *thread = bpf_map_lookup_elem(&traza_threads, &task);

	if (!thread || !thread->late.time ||
	    !constants.calls[thread->late.tag.call % TRAZA_BPF_CALLS].event)
		return false;
	hit->tag.bits = thread->late.tag.bits;
	hit->raw = thread->late.raw;
	hit->time = thread->late.time;
	thread->late.time = 0;
	return true;
}

/* The arguments of the raw tracepoints are the registers, and the call's number or its result. */
INLINE bool recognize_call(struct hit *hit, const __u64 *arguments)
{
	const char *registers = (const char *)arguments[0];
	__u64 number = arguments[1];
	__u32 near[NEAR_WORDS]; /* One read for the two, since each is a call. */
	__u32 first = setup.number_at < setup.mode_at ? setup.number_at : setup.mode_at;
	bool number_first = setup.number_at == first;

	if (plan.hook == TRAZA_BPF_CALL_EXIT) {
		copy(near, registers + first, sizeof(near));
		number = number_first ? near[0] : near[NEAR_WORDS - 1];
	}
	barrier_var(number);
	if (number >= TRAZA_BPF_CALLS)
		return false;
	hit->tag.bits = constants.calls[number].bits;
	if (!hit->tag.event)
		return false;
	/* Calls of 32-bit programs have other numbers, and the kernel's events leave them out. */
	if (plan.hook == TRAZA_BPF_CALL_EXIT)
		near[0] = number_first ? near[NEAR_WORDS - 1] : near[0];
	else
		copy(near, registers + setup.mode_at, sizeof(near[0]));
	hit->raw = plan.hook == TRAZA_BPF_CALL_EXIT ? (const char *)&arguments[1]
						    : registers + plan.raw_at;
	return (near[0] & setup.mode_mask) != setup.mode_32_bit;
}

INLINE bool recognize(enum form form, struct hit *hit, void *context)
{
	hit->event = context;
	if (form & DETAILED && plan.hook == TRAZA_BPF_CALL_LATE)
		return take_up_late(hit);
	if (plan.hook >= TRAZA_BPF_CALL_ENTRY)
		return recognize_call(hit, context);
	hit->tag.bits = bpf_get_attach_cookie(context);
	hit->raw = hit->event + plan.raw_at;
	if (BY_STACK(form))
		copy(&hit->stack, hit->event + setup.stack_at, sizeof(hit->stack));
	return true;
}

INLINE bool is_running(void)
{
	struct traza_bpf_control *control = element(&traza_control, 0);

	return control && control->running;
}

INLINE void handle(enum form form, void *context)
{
	struct hit hit = { 0 };

	if (!recognize(form, &hit, context) || !is_running() || !find_cpu(&hit))
		return;
	if (form & DETAILED && plan.hook == TRAZA_BPF_CALL_ENTRY && plan.needs_files &&
	    put_off(&hit))
		return;
	if (form & BY_KEY) {
		pair_by_key(form, &hit);
	} else if (form & (BEGINS | ENDS)) {
		struct traza_bpf_thread *thread = current_thread(&hit);

		if (thread && form & BEGINS)
			begin_in_thread(form, &hit, thread);
		else if (thread)
			end_in_thread(form, &hit, thread);
	} else if (event_belongs(&hit)) {
		count_event(form, &hit);
	}
}

#define PROGRAM(name, form)                   \
	SEC("raw_tp") int name(void *context) \
	{                                     \
		handle(form, context);        \
		return PASS_ON;               \
	}
#define PROGRAMS(name, form) PROGRAM(name, form) PROGRAM(name##_x, (form) | DETAILED)

PROGRAMS(traza_count, 0)
PROGRAMS(traza_enter, BEGINS)
PROGRAMS(traza_leave, ENDS)
PROGRAMS(traza_push, BEGINS | NESTS)
PROGRAMS(traza_pop, ENDS | NESTS)
PROGRAMS(traza_open, BEGINS | BY_KEY)
PROGRAMS(traza_close, ENDS | BY_KEY)

/* task_newtask: the new task. */
SEC("raw_tp")
int traza_fork(const __u64 *arguments)
{
	struct hit hit = { 0 };
	__u64 child = arguments[0];

	if (!find_cpu(&hit))
		return PASS_ON;
	bpf_map_delete_elem(&traza_threads, &child); /* in case a task's end was missed */
	if (current_thread(&hit)) {
		hit.task = child;
		admit(&hit);
	}
	return PASS_ON;
}

/* sched_process_exec */
SEC("raw_tp")
int traza_exec(const __u64 *arguments)
{
	struct hit hit = { .task = arguments[0] };
	struct traza_bpf_control *control = element(&traza_control, 0);

	if (!find_cpu(&hit) || !control)
		return PASS_ON;
	if (setup.target == TRAZA_BPF_COMMAND && is_root()) {
		control->root = 0; /* Its number may be given out again. */
		admit(&hit);
	}

	__u64 task = hit.task;
	struct traza_bpf_thread *thread = bpf_map_lookup_elem(&traza_threads, &task);

	if (thread && setup.knows_tids)
		mark_tid(bpf_get_current_pid_tgid(), true);
	if (thread && setup.exec_abandons && control->running)
		abandon(&hit, thread);
	return PASS_ON;
}

OUTLINE void end_task(__u64 task)
{
	struct hit hit = { .task = task };
	struct traza_bpf_thread *thread = bpf_map_lookup_elem(&traza_threads, &task);

	if (thread && find_cpu(&hit))
		abandon(&hit, thread);
}

/* sched_process_exit. The thread still belongs to the target: it has yet to leave its CPU. */
SEC("raw_tp")
int traza_exit(const __u64 *arguments)
{
	if (is_running())
		end_task(arguments[0]);
	return PASS_ON;
}

/* sched_process_free, after which another task may get its address. */
SEC("raw_tp")
int traza_free(const __u64 *arguments)
{
	__u64 task = arguments[0];

	if (is_running()) {
		end_task(task);
		bpf_map_delete_elem(&traza_threads, &task);
	}
	return PASS_ON;
}

/* Where the key is a thread's id, a begin must not outlive the thread. */
INLINE __u32 retire_tid(struct hit *hit, const char *field)
{
	__u32 tid = 0;

	copy(&tid, field, sizeof(tid));

	__u64 key[2] = { 0, tid };
	struct place place;

	if (setup.keyed_by_tid && is_running() && find_place(&place, key, sizeof(key)))
		vacate(hit, &place);
	return tid;
}

/* task_newtask and sched_process_free again, as records, since those have the thread's id. */
SEC("tracepoint")
int traza_new_tid(const char *record)
{
	struct hit hit = { 0 };

	if (!find_cpu(&hit))
		return PASS_ON;

	__u32 tid = retire_tid(&hit, record + setup.new_tid_at);

	if (setup.knows_tids)
		mark_tid(tid, current_thread(&hit));
	return PASS_ON;
}

SEC("tracepoint")
int traza_free_tid(const char *record)
{
	struct hit hit = { 0 };

	if (find_cpu(&hit))
		retire_tid(&hit, record + setup.freed_tid_at);
	return PASS_ON;
}
