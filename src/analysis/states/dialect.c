#include "analysis/states/dialect.h"

#include <stdio.h>
#include <string.h>

/* A trace that declares fewer system calls than this was asked for only some. */
#define MOST_SYSCALLS 64

static const struct {
	const char *name;
	enum traza_part part;
} named_parts[] = {
	{ "sched_switch", TRAZA_PART_SWITCH },
	{ "sched_waking", TRAZA_PART_WAKING },
	{ "sched_wakeup", TRAZA_PART_WAKEUP },
	{ "sched_wakeup_new", TRAZA_PART_WAKEUP },
	{ "sched_process_fork", TRAZA_PART_FORK },
	{ "sched_process_exec", TRAZA_PART_EXEC },
	{ "sched_process_exit", TRAZA_PART_EXIT },
	{ "traza_resume", TRAZA_PART_RESUME },
	{ "task_rename", TRAZA_PART_RENAME },
	{ "sys_enter", TRAZA_PART_CALL },
	{ "exit_syscall", TRAZA_PART_RETURN },
	{ "page_fault_user", TRAZA_PART_FAULT },
	{ "page_fault_kernel", TRAZA_PART_KERNEL_FAULT },
	{ "kprobe:handle_mm_fault", TRAZA_PART_TRAP_ENTRY },
	{ "kretprobe:handle_mm_fault", TRAZA_PART_TRAP_EXIT },
	{ "irq_handler_entry", TRAZA_PART_IRQ_ENTRY },
	{ "irq_handler_exit", TRAZA_PART_IRQ_EXIT },
	{ "softirq_raise", TRAZA_PART_SOFTIRQ_RAISE },
	{ "softirq_entry", TRAZA_PART_SOFTIRQ_ENTRY },
	{ "softirq_exit", TRAZA_PART_SOFTIRQ_EXIT },
	{ "hrtimer_expire_entry", TRAZA_PART_TIMER_ENTRY },
	{ "hrtimer_expire_exit", TRAZA_PART_TIMER_EXIT },
	{ "block_rq_insert", TRAZA_PART_QUEUE },
	{ "block_rq_issue", TRAZA_PART_ISSUE },
	{ "block_rq_complete", TRAZA_PART_COMPLETE },
	{ "lttng_statedump_process_state", TRAZA_PART_DUMP_THREAD },
	{ "lttng_statedump_file_descriptor", TRAZA_PART_DUMP_FILE },
	{ "lttng_statedump_block_device", TRAZA_PART_DUMP_DEVICE },
};

/* What LTTng, from 2.7 on, puts before some of the kernel's names. */
static const char *const lttng_groups[] = { "irq_", "timer_", "x86_exceptions_",
					    "x86_irq_vectors_" };

static const char *const vectors[] = {
	"local_timer",	    "reschedule",     "call_function",	     "call_function_single",
	"irq_work",	    "spurious_apic",  "error_apic",	     "thermal_apic",
	"x86_platform_ipi", "threshold_apic", "deferred_error_apic",
};

static const unsigned int evidence[TRAZA_PART_COUNT] = {
	[TRAZA_PART_SWITCH] = TRAZA_SAW_SWITCHES,
	[TRAZA_PART_WAKING] = TRAZA_SAW_WAKEUPS,
	[TRAZA_PART_WAKEUP] = TRAZA_SAW_WAKEUPS,
	[TRAZA_PART_RETURN] = TRAZA_SAW_SYSCALLS,
	[TRAZA_PART_IRQ_EXIT] = TRAZA_SAW_IRQS,
	[TRAZA_PART_VECTOR_EXIT] = TRAZA_SAW_IRQS,
	[TRAZA_PART_SOFTIRQ_EXIT] = TRAZA_SAW_SOFTIRQS,
	[TRAZA_PART_SOFTIRQ_RAISE] = TRAZA_SAW_RAISES,
	[TRAZA_PART_FAULT] = TRAZA_SAW_FAULTS,
	[TRAZA_PART_ISSUE] = TRAZA_SAW_ISSUES,
	[TRAZA_PART_COMPLETE] = TRAZA_SAW_COMPLETIONS,
	[TRAZA_PART_DUMP_FILE] = TRAZA_SAW_OPEN_FILES,
};

#define AT(slot) [TRAZA_SLOT_##slot]
#define WAKE_FIELDS                                                                \
	{                                                                          \
		AT(TID) = "tid pid", AT(NAME) = "comm", AT(STATE) = "common_flags" \
	}
#define BLOCK_FIELDS                                                                \
	{                                                                           \
		AT(UNIT) = "dev", AT(SECTOR) = "sector", AT(SECTORS) = "nr_sector", \
		AT(RWBS) = "rwbs", AT(ERROR) = "error errors"                       \
	}

/* The names that a field may have, the likeliest first. */
static const char *const field_names[TRAZA_PART_COUNT][TRAZA_SLOT_COUNT] = {
	[TRAZA_PART_SWITCH] = { AT(TID) = "next_tid next_pid", AT(NAME) = "next_comm",
				AT(STATE) = "prev_state", AT(OLD_TID) = "prev_tid prev_pid",
				AT(OLD_NAME) = "prev_comm" },
	[TRAZA_PART_WAKING] = WAKE_FIELDS,
	[TRAZA_PART_WAKEUP] = WAKE_FIELDS,
	[TRAZA_PART_FORK] = { AT(TID) = "child_tid child_pid", AT(NAME) = "child_comm",
			      AT(PID) = "child_pid", AT(OLD_TID) = "parent_tid parent_pid",
			      AT(OLD_NAME) = "parent_comm", AT(OLD_PID) = "parent_pid" },
	[TRAZA_PART_EXEC] = { AT(TID) = "tid pid", AT(NAME) = "filename",
			      AT(OLD_TID) = "old_tid old_pid" },
	[TRAZA_PART_EXIT] = { AT(TID) = "tid pid", AT(NAME) = "comm" },
	[TRAZA_PART_RENAME] = { AT(TID) = "tid pid", AT(NAME) = "newcomm" },
	[TRAZA_PART_DUMP_THREAD] = { AT(TID) = "tid", AT(NAME) = "name", AT(PID) = "pid",
				     AT(STATE) = "status", AT(OLD_TID) = "type",
				     AT(OLD_PID) = "ppid", AT(TABLE) = "file_table_address" },
	[TRAZA_PART_DUMP_FILE] = { AT(FD) = "fd", AT(FLAGS) = "flags", AT(PATH) = "filename",
				   AT(DETAIL) = "file_table_address", AT(OWNER) = "pid" },
	[TRAZA_PART_DUMP_DEVICE] = { AT(UNIT) = "dev", AT(NAME) = "diskname" },
	[TRAZA_PART_CALL] = { AT(FD) = "fd fd_in in_fd fdin oldfd fildes epfd sockfd",
			      AT(SECOND) = "fd_out out_fd fdout cmd max_fd dfd family",
			      AT(THIRD) = "uaddr dport", AT(FLAGS) = "flags clone_flags type",
			      AT(PATH) = "filename pathname path oldname", AT(DETAIL) = "v4addr",
			      AT(NUMBER) = "id" },
	[TRAZA_PART_RETURN] = { AT(RESULT) = "ret", AT(READ_END) = "fildes[0] socket[0]",
				AT(WRITE_END) = "fildes[1] socket[1]", AT(NUMBER) = "id" },
	[TRAZA_PART_IRQ_ENTRY] = { AT(UNIT) = "irq", AT(NAME) = "name" },
	[TRAZA_PART_IRQ_EXIT] = { AT(UNIT) = "irq" },
	[TRAZA_PART_SOFTIRQ_RAISE] = { AT(UNIT) = "vec" },
	[TRAZA_PART_SOFTIRQ_ENTRY] = { AT(UNIT) = "vec" },
	[TRAZA_PART_SOFTIRQ_EXIT] = { AT(UNIT) = "vec" },
	[TRAZA_PART_QUEUE] = BLOCK_FIELDS,
	[TRAZA_PART_ISSUE] = BLOCK_FIELDS,
	[TRAZA_PART_COMPLETE] = BLOCK_FIELDS,
};

static const char *const numbered_call_fields[TRAZA_SLOT_COUNT] = {
	AT(FD) = "args[0]",    AT(SECOND) = "args[1]", AT(THIRD) = "args[2]",
	AT(FLAGS) = "args[3]", AT(NUMBER) = "id",
};

static bool skip_prefix(const char **name, const char *prefix)
{
	size_t length = strlen(prefix);

	if (strncmp(*name, prefix, length) != 0)
		return false;
	*name += length;
	return true;
}

static bool match_name(const char *name, struct traza_binding *binding)
{
	for (size_t i = 0; i < TRAZA_COUNT(named_parts); i++) {
		if (strcmp(name, named_parts[i].name) == 0) {
			binding->part = named_parts[i].part;
			return true;
		}
	}
	for (size_t i = 0; i < TRAZA_COUNT(vectors); i++) {
		const char *rest = name;

		if (!skip_prefix(&rest, vectors[i]) ||
		    (strcmp(rest, "_entry") != 0 && strcmp(rest, "_exit") != 0))
			continue;
		binding->part = rest[2] == 'n' ? TRAZA_PART_VECTOR_ENTRY : TRAZA_PART_VECTOR_EXIT;
		binding->stem = vectors[i];
		return true;
	}
	return false;
}

static bool match_call(const char *name, bool perf, struct traza_binding *binding)
{
	binding->compat = skip_prefix(&name, "compat_");
	if (perf && strcmp(name, "sys_exit") == 0) {
		binding->part = TRAZA_PART_RETURN;
		return true;
	}
	if (skip_prefix(&name, perf ? "sys_exit_" : "syscall_exit_"))
		binding->part = TRAZA_PART_RETURN;
	else if (skip_prefix(&name, perf ? "sys_enter_" : "syscall_entry_") ||
		 (!perf && skip_prefix(&name, "sys_"))) /* LTTng before 2.6 */
		binding->part = TRAZA_PART_CALL;
	else
		return false;
	binding->stem = strcmp(name, "unknown") == 0 ? NULL : name;
	return true;
}

static void classify(const struct traza_dialect *dialect, const struct traza_kind *kind,
		     struct traza_binding *binding)
{
	const char *name = kind->name;
	const char *colon = strchr(name, ':');

	binding->part = TRAZA_PART_FOREIGN;
	if (!dialect->kernel || !kind->class->stream->clock)
		return;
	if (dialect->perf && colon)
		name = colon + 1;
	binding->part = strstr(name, "statedump") ? TRAZA_PART_INERT : TRAZA_PART_OTHER;
	/* Traza's own sys_enter and sys_exit would tell of each call twice. */
	if (dialect->own && strncmp(name, "sys_", 4) == 0)
		return;
	/* So would perf's calls by name, beside its calls by number. */
	if (dialect->raw_syscalls && strncmp(kind->name, "syscalls:", 9) == 0)
		return;
	if (match_name(name, binding) || match_call(name, dialect->perf, binding))
		return;
	for (size_t i = 0; i < TRAZA_COUNT(lttng_groups); i++) {
		const char *rest = name;

		if (skip_prefix(&rest, lttng_groups[i]) && match_name(rest, binding))
			return;
	}
}

static bool declares(const struct traza_trace *trace, const char *name)
{
	for (size_t i = 0; i < trace->model->event_count; i++) {
		if (strcmp(trace->kinds[i].name, name) == 0)
			return true;
	}
	return false;
}

static bool env_has(const struct traza_model *model, const char *name, const char *part)
{
	const char *text = traza_model_env_text(model, name);

	return text && strstr(text, part);
}

static void survey_environment(const struct traza_trace *trace, struct traza_dialect *dialect)
{
	const struct traza_model *model = trace->model;
	const char *release = traza_model_env_text(model, "kernel_release")
				      ?: traza_model_env_text(model, "release");
	char *rest;

	dialect->perf = env_has(model, "tracer_name", "perf");
	dialect->own = traza_model_env(model, "traza_format") || traza_model_env(model, "traced");
	/* A trace that names no domain may still have a kernel's events. */
	dialect->kernel = trace->kernel ||
			  (!traza_model_env(model, "domain") && declares(trace, "sched_switch"));
	dialect->targeted = env_has(model, "traced", "processes");
	dialect->machine = traza_model_env_text(model, "machine");
	if (!release)
		return;
	dialect->release = 100 * (unsigned int)strtoul(release, &rest, 10);
	if (*rest == '.')
		dialect->release += (unsigned int)MIN(strtoul(rest + 1, NULL, 10), 99);
	if (!dialect->machine && (strstr(release, "x86_64") || strstr(release, "amd64")))
		dialect->machine = "x86_64";
}

/* LTTng does not name the machine, but only a 64-bit x86 has both of these. */
static bool looks_like_x86_64(const struct traza_trace *trace)
{
	bool x86 = false;
	bool wide = false;

	for (size_t i = 0; i < trace->model->event_count; i++) {
		const char *name = trace->kinds[i].name;

		x86 |= strstr(name, "x86_") || strstr(name, "syscall_entry_modify_ldt");
		wide |= strstr(name, "syscall_entry_newfstatat") != NULL;
	}
	return x86 && wide;
}

void traza_dialect_survey(const struct traza_trace *trace, struct traza_dialect *dialect)
{
	size_t calls = 0;

	*dialect = (struct traza_dialect){ 0 };
	survey_environment(trace, dialect);
	if (!dialect->kernel)
		return;
	dialect->raw_syscalls = dialect->perf && declares(trace, "raw_syscalls:sys_enter") &&
				declares(trace, "raw_syscalls:sys_exit");
	for (size_t i = 0; i < trace->model->event_count; i++) {
		struct traza_binding binding = { 0 };

		classify(dialect, &trace->kinds[i], &binding);
		dialect->has[binding.part] = true;
		if (binding.part == TRAZA_PART_CALL)
			calls += binding.stem || !dialect->perf ? 1 : MOST_SYSCALLS;
	}
	dialect->some_syscalls = calls && calls < MOST_SYSCALLS;
	if (!dialect->machine && looks_like_x86_64(trace))
		dialect->machine = "x86_64";
}

unsigned int traza_dialect_evidence(const struct traza_dialect *dialect)
{
	unsigned int declared = 0;

	for (size_t part = 0; part < TRAZA_PART_COUNT; part++)
		declared |= dialect->has[part] ? evidence[part] : 0;
	return declared;
}

static struct traza_error *bind_field(struct traza_binding *binding, const struct traza_kind *kind,
				      unsigned int slot, enum traza_scope scope, const char *names)
{
	struct traza_path **path = &binding->paths[slot];

	while (names && *names && !*path) {
		int length = (int)strcspn(names, " ");
		char name[32];

		snprintf(name, sizeof(name), "%.*s", length, names);
		TRAZA_TRY(traza_path_new_in(kind, scope, name, path));
		names += length + (names[length] == ' ');
	}
	if (*path && traza_path_is_direct(*path))
		binding->direct |= 1U << slot;
	return NULL;
}

static struct traza_error *bind_origin(struct traza_binding *binding, const struct traza_kind *kind)
{
	/* perf_tid is of perf's own namespace, unlike the numbers in the kernel's fields. */
	TRAZA_TRY(bind_field(binding, kind, TRAZA_SLOT_OWN_TID, TRAZA_SCOPE_PAYLOAD,
			     "common_pid perf_tid"));
	TRAZA_TRY(bind_field(binding, kind, TRAZA_SLOT_OWN_PID, TRAZA_SCOPE_PAYLOAD, "perf_pid"));
	TRAZA_TRY(bind_field(binding, kind, TRAZA_SLOT_OWN_CPU, TRAZA_SCOPE_PAYLOAD, "perf_cpu"));
	if (traza_kind_origin(kind).cpu < 0)
		TRAZA_TRY(bind_field(binding, kind, TRAZA_SLOT_OWN_CPU, TRAZA_SCOPE_PAYLOAD,
				     "cpu_id"));
	for (int scope = TRAZA_SCOPE_COMMON_CONTEXT; scope < TRAZA_SCOPE_PAYLOAD; scope++) {
		TRAZA_TRY(bind_field(binding, kind, TRAZA_SLOT_OWN_TID, scope, "tid"));
		TRAZA_TRY(bind_field(binding, kind, TRAZA_SLOT_OWN_PID, scope, "pid"));
		TRAZA_TRY(bind_field(binding, kind, TRAZA_SLOT_OWN_CPU, scope, "cpu_id"));
	}
	/* Traza follows each change of a name, also where task_rename is not in the trace. */
	return binding->dialect->own ? bind_field(binding, kind, TRAZA_SLOT_OWN_NAME,
						  TRAZA_SCOPE_COMMON_CONTEXT, "procname")
				     : NULL;
}

static void unbind(struct traza_binding *binding, unsigned int slot)
{
	traza_path_free(TRAZA_MOVE(binding->paths[slot]));
	binding->direct &= ~(1U << slot);
}

struct traza_error *traza_binding_init(struct traza_binding *binding,
				       const struct traza_dialect *dialect,
				       const struct traza_kind *kind)
{
	binding->dialect = dialect;
	classify(dialect, kind, binding);
	if (binding->part == TRAZA_PART_FOREIGN)
		return NULL;
	binding->evidence = evidence[binding->part];
	binding->by_number = !binding->stem && (binding->part == TRAZA_PART_CALL ||
						binding->part == TRAZA_PART_RETURN);

	const char *const *names = binding->by_number && binding->part == TRAZA_PART_CALL
					   ? numbered_call_fields
					   : field_names[binding->part];

	TRAZA_TRY(bind_origin(binding, kind));
	for (unsigned int slot = TRAZA_SLOT_FIRST; slot < TRAZA_SLOT_COUNT; slot++)
		TRAZA_TRY(bind_field(binding, kind, slot, TRAZA_SCOPE_PAYLOAD, names[slot]));
	/* In the kernel's own fields, a "pid" is a thread. */
	if (binding->part == TRAZA_PART_FORK &&
	    traza_field_member(kind->class->payload, "child_tid") < 0) {
		unbind(binding, TRAZA_SLOT_PID);
		unbind(binding, TRAZA_SLOT_OLD_PID);
	}
	return NULL;
}

void traza_binding_cleanup(struct traza_binding *binding)
{
	for (size_t i = 0; i < TRAZA_SLOT_COUNT; i++)
		traza_path_free(binding->paths[i]);
}
