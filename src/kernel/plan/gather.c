/* Which classes a plan needs, and in what order. */
#include <errno.h>
#include <string.h>

#include "kernel/plan/parts.h"
#include "select/audit.h"
#include "select/layout.h"
#include "select/selection.h"

/* The first 254 classes have the shortest header in a trace, so these calls come before others. */
static const char busy_calls[] =
	" read write readv writev pread64 pwrite64 preadv pwritev lseek open openat close newstat"
	" newfstat newlstat newfstatat statx access faccessat2 readlink readlinkat getdents64 fcntl"
	" ioctl fsync fdatasync fadvise64 ftruncate unlink unlinkat rename dup dup2 pipe2 poll ppoll"
	" select pselect6 epoll_wait epoll_pwait epoll_ctl io_uring_enter io_submit io_getevents"
	" futex sched_yield nanosleep clock_nanosleep clock_gettime gettimeofday getrusage mmap"
	" munmap mprotect mremap madvise brk socket connect accept accept4 sendto recvfrom sendmsg"
	" recvmsg sendmmsg recvmmsg setsockopt getsockopt getsockname shutdown sendfile64 splice"
	" rt_sigaction rt_sigprocmask rt_sigreturn getpid getppid gettid getuid geteuid getrandom"
	" clone clone3 wait4 kill tgkill timerfd_settime ";

enum rank {
	USUAL,
	BUSY_CALL,
	OTHER,
	RARE_CALL,
	RANKS
};

static enum rank rank_of(const struct traza_tracepoint *point)
{
	struct traza_subject subject = { point->name, true };

	if (strcmp(point->group, "syscalls") != 0)
		return traza_selector_list_matches(TRAZA_KERNEL_USUAL, &subject) ? USUAL : OTHER;

	const char *call = strchrnul(point->event + strlen("sys_"), '_') + 1;

	return traza_is_among(call, busy_calls) ? BUSY_CALL : RARE_CALL;
}

struct gathering {
	struct traza_kplan *plan;
	const struct traza_rules *const *rules;
	size_t channels;
	size_t known; /* the classes that the plan had before */
	struct traza_text *warnings;
};

static bool is_known(const struct gathering *gathering, const char *group, const char *event)
{
	for (size_t i = 0; i < gathering->known; i++) {
		const struct traza_tracepoint *point = &gathering->plan->classes[i].event->point;

		if (strcmp(point->event, event) == 0 && strcmp(point->group, group) == 0)
			return true;
	}
	return false;
}

static void warn(struct traza_text *warnings, const char *message)
{
	traza_text_printf(warnings, "%.*s\n", (int)strcspn(message, "\n"), message);
}

/* A kernel may lack some of the usual set, and an exclude that matches nothing does no harm. */
static struct traza_error *find(const struct gathering *gathering, struct traza_tracepoints *points,
				const struct traza_rule *rule)
{
	const char *rest = traza_rule_text(rule);
	bool usual = strcmp(rest, TRAZA_KERNEL_USUAL) == 0;

	if (rule->action == TRAZA_RULE_EXCLUDE && strcmp(rest, "kernel:*") == 0)
		return NULL;
	for (struct traza_selector selector; traza_selector_next(&rest, &selector);) {
		/* A state dump has no tracepoints: the recorder writes it. */
		if (selector.kind != TRAZA_SELECTOR_KERNEL ||
		    strncmp(selector.text, "kernel:lttng_statedump", 22) == 0)
			continue;

		TRAZA_AUTO(error)
		struct traza_error *err = traza_tracepoints_find(points, &selector);

		if (!err)
			continue;
		if (traza_error_kind(err) != TRAZA_ERR_USAGE ||
		    (!usual && rule->action == TRAZA_RULE_INCLUDE))
			return TRAZA_MOVE(err);
		if (!usual || strncmp(selector.text, "kernel:syscall", 14) == 0)
			warn(gathering->warnings, traza_error_message(err));
	}
	return NULL;
}

static struct traza_error *find_all(const struct gathering *gathering,
				    struct traza_tracepoints *points, enum traza_rule_action action)
{
	for (size_t i = 0; i < gathering->channels; i++) {
		TRAZA_EACH_RULE(rule, gathering->rules[i]) {
			if (rule->action == action)
				TRAZA_TRY(find(gathering, points, rule));
		}
	}
	return NULL;
}

/* It need not be exact, since the kernel tests each hit. But no wake-up may pass. */
static bool suits_interrupts(const struct traza_tracepoint *point)
{
	return !traza_is_among(point->group, " syscalls raw_syscalls exceptions task ") &&
	       !traza_is_among(point->event,
			       " sched_switch sched_waking sched_wakeup sched_wakeup_new"
			       " sched_process_fork sched_process_exec sched_process_exit ");
}

static bool is_wanted(const struct gathering *gathering, const struct traza_tracepoint *point)
{
	const struct traza_kevent bare = { *point, (char *)point->name };
	const struct traza_subject subject = traza_kfilter_subject(&bare);
	const char *only = gathering->plan->only_group;

	if (only && strcmp(point->group, only) != 0)
		return false;
	if (gathering->plan->only_interrupts && !suits_interrupts(point))
		return false;
	for (size_t i = 0; i < gathering->channels; i++) {
		if (traza_rules_take_name(gathering->rules[i], &subject))
			return !is_known(gathering, point->group, point->event);
	}
	return false;
}

/* A module may go away under a pattern, and one odd format should not stop a recording. */
static struct traza_error *add_tracepoint(const struct gathering *gathering,
					  const struct traza_tracepoint *point)
{
	TRAZA_AUTO(kevent) struct traza_kevent *event = NULL;
	TRAZA_AUTO(error)
	struct traza_error *err =
		traza_kevent_load(gathering->plan->tracefs, point->group, point->event, &event)
			?: traza_kplan_add(gathering->plan, &event);

	if (!err || (traza_error_kind(err) != TRAZA_ERR_CORRUPT && traza_error_code(err) != ENOENT))
		return TRAZA_MOVE(err);
	traza_text_printf(gathering->warnings, "kernel:%s is left out: ", point->name);
	warn(gathering->warnings, traza_error_message(err));
	return NULL;
}

static struct traza_error *add_tracepoints(const struct gathering *gathering)
{
	TRAZA_AUTO(tracepoints) struct traza_tracepoints points = { gathering->plan->tracefs };

	TRAZA_TRY(find_all(gathering, &points, TRAZA_RULE_INCLUDE));

	size_t count = points.count;
	TRAZA_AUTO(heap) uint8_t *ranks = malloc(count + 1);

	if (!ranks)
		return traza_error_nomem();
	TRAZA_TRY(find_all(gathering, &points, TRAZA_RULE_EXCLUDE));
	for (size_t i = 0; i < count; i++)
		ranks[i] =
			is_wanted(gathering, &points.items[i]) ? rank_of(&points.items[i]) : RANKS;
	for (enum rank rank = USUAL; rank < RANKS; rank++) {
		for (size_t i = 0; i < count; i++) {
			if (ranks[i] == rank)
				TRAZA_TRY(add_tracepoint(gathering, &points.items[i]));
		}
	}
	gathering->plan->call_count = 0;
	for (size_t i = 0; i < points.all_count; i++)
		gathering->plan->call_count += strcmp(points.all[i].group, "syscalls") == 0;
	return NULL;
}

static struct traza_error *add_probe(const struct gathering *gathering,
				     const struct traza_dynprobe *probe)
{
	struct traza_kplan *plan = gathering->plan;
	TRAZA_AUTO(kevent) struct traza_kevent *event = NULL;

	if (is_known(gathering, plan->group.text, probe->tracepoint) ||
	    (plan->only_interrupts && probe->path))
		return NULL;
	TRAZA_TRY(traza_kevent_load(plan->tracefs, plan->group.text, probe->tracepoint, &event));
	free(event->name);
	event->name = strdup(probe->name);
	if (!event->name)
		return traza_error_nomem();
	for (size_t i = 0; i < MIN(probe->field_count, event->field_count); i++) {
		enum traza_argument_kind kind = probe->fields[i].kind;

		event->fields[i].style = kind == TRAZA_ARGUMENT_HEX	? TRAZA_KFIELD_HEX
					 : kind == TRAZA_ARGUMENT_FLOAT ? TRAZA_KFIELD_FLOAT
									: TRAZA_KFIELD_DECIMAL;
	}
	return traza_kplan_add(plan, &event);
}

/* Of the filters after the selectors of @rule, if the kernel has all of their events. */
static struct traza_error *audit_fields(const struct gathering *gathering,
					const struct traza_rules *rules,
					const struct traza_rule *rule)
{
	TRAZA_AUTO(selection) struct traza_selection selection = { 0 };
	TRAZA_AUTO(audit) struct traza_audit *audit = NULL;
	const char *rest = traza_rule_text(rule);

	for (struct traza_selector selector; traza_selector_next(&rest, &selector);) {
		if (selector.kind == TRAZA_SELECTOR_NAME)
			return NULL;
	}
	TRAZA_TRY(traza_selection_include(&selection, traza_rule_text(rule)));
	while ((rule = traza_rules_next_filter(rules, rule)))
		TRAZA_TRY(traza_selection_filter(&selection, traza_rule_text(rule)));
	TRAZA_TRY(traza_audit_new(traza_selection_rules(&selection), &audit));
	traza_kplan_offer(gathering->plan, audit);
	for (const char *warning; (warning = traza_audit_next_warning(audit));) {
		if (strncmp(warning, "no event matches", 16) != 0)
			warn(gathering->warnings, warning);
	}
	return NULL;
}

void traza_kplan_offer(const struct traza_kplan *plan, struct traza_audit *audit)
{
	for (size_t i = 0; i < plan->class_count; i++) {
		const struct traza_kevent *event = plan->classes[i].event;
		const struct traza_subject subject = traza_kfilter_subject(event);
		const char *names[TRAZA_KSLOT_ELEMENT];

		for (size_t j = 0; j < event->field_count; j++)
			names[j] = event->fields[j].name;
		traza_audit_offer(audit, &subject, names, event->field_count);
	}
}

struct traza_error *traza_kplan_gather(struct traza_kplan *plan,
				       const struct traza_rules *const *rules, size_t channels,
				       const struct traza_dynprobes *probes,
				       struct traza_text *warnings)
{
	const struct gathering gathering = { plan, rules, channels, plan->class_count, warnings };

	for (size_t i = 0; probes && i < probes->count; i++)
		TRAZA_TRY(add_probe(&gathering, &probes->items[i]));
	TRAZA_TRY(add_tracepoints(&gathering));
	for (size_t i = 0; i < channels; i++) {
		TRAZA_EACH_RULE(rule, rules[i]) {
			if (traza_rule_is_selector(rule) && traza_rules_next_filter(rules[i], rule))
				TRAZA_TRY(audit_fields(&gathering, rules[i], rule));
		}
	}
	return NULL;
}
