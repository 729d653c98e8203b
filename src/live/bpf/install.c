/* Loads the programs of a session, on all CPUs at once, and attaches them in the right order. */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/workers.h"
#include "live/bpf/session.h"

enum life_hook {
	ON_FORK,
	ON_EXEC,
	ON_EXIT,
	ON_FREE,
	ON_NEW_TID,
	ON_FREE_TID,
	LIFE_HOOKS
};

static const struct {
	const char *program;
	const char *tracepoint;
	const char *group; /* NULL for a raw tracepoint */
} life_hooks[] = {
	[ON_FORK] = { "traza_fork", "task_newtask" },
	[ON_EXEC] = { "traza_exec", "sched_process_exec" },
	[ON_EXIT] = { "traza_exit", "sched_process_exit" },
	[ON_FREE] = { "traza_free", "sched_process_free" },
	[ON_NEW_TID] = { "traza_new_tid", "task_newtask", "task" },
	[ON_FREE_TID] = { "traza_free_tid", "sched_process_free", "sched" },
};

/* One copy of the object: for a plan, or with the programs that follow the lives of threads. */
struct copy {
	enum {
		FOR_LIVES,
		FOR_PLAN,
		FOR_LATE_PLAN
	} purpose;
	size_t plan;
	int fds[LIFE_HOOKS]; /* -1 where there is no program; a plan's is the first */
};

struct installer {
	struct traza_bpf_session *session;
	struct traza_kevent *life_events[LIFE_HOOKS];
	struct copy copies[1 + 2 * TRAZA_BPF_COPIES_MAX]; /* in the order of their attachment */
	size_t count;
	atomic_size_t next; /* to load */
};

static bool needs_hook(const struct traza_bpf_design *design, enum life_hook hook)
{
	const struct traza_bpf_setup *setup = &design->setup;
	const bool needed[] = {
		[ON_FORK] = setup->target != TRAZA_BPF_ALL,
		[ON_EXEC] = setup->target == TRAZA_BPF_COMMAND || setup->exec_abandons ||
			    setup->knows_tids,
		[ON_EXIT] = setup->exit_abandons,
		[ON_FREE] = design->has_threads,
		[ON_NEW_TID] = setup->knows_tids || setup->keyed_by_tid,
		[ON_FREE_TID] = setup->keyed_by_tid,
	};

	return needed[hook];
}

static struct traza_error *find_tid(struct installer *installer, enum life_hook hook, __u16 *at)
{
	struct traza_bpf_events *events = &installer->session->events;

	if (!needs_hook(&installer->session->design, hook))
		return NULL;
	TRAZA_TRY(traza_bpf_events_open_tracefs(events));
	TRAZA_TRY(traza_kevent_load(events->tracefs, life_hooks[hook].group,
				    life_hooks[hook].tracepoint, &installer->life_events[hook]));

	const struct traza_kevent *event = installer->life_events[hook];

	for (size_t i = 0; i < event->field_count; i++) {
		if (strcmp(event->fields[i].source, "pid") == 0)
			*at = event->fields[i].offset;
	}
	return *at ? NULL : traza_error_new(TRAZA_ERR_FAILED, "%s has no field pid", event->name);
}

static void add_copy(struct installer *installer, int purpose, size_t plan)
{
	installer->copies[installer->count++] =
		(struct copy){ purpose, plan, { [0 ... LIFE_HOOKS - 1] = -1 } };
}

/*
 * An event on both sides must first end and then begin. A tracepoint runs its programs in the
 * order of their attachment, and a probe in the opposite one.
 */
static bool goes_first(const struct traza_bpf_plan *plan)
{
	return (plan->role == TRAZA_BPF_END) != (plan->hook == TRAZA_BPF_PROBE);
}

static void list_copies(struct installer *installer)
{
	const struct traza_bpf_design *design = &installer->session->design;

	if (design->has_threads || design->setup.keyed_by_tid)
		add_copy(installer, FOR_LIVES, 0);
	for (size_t i = 0; i < design->plan_count; i++) {
		if (design->plans[i].needs_files)
			add_copy(installer, FOR_LATE_PLAN, i);
	}
	for (int first = 1; first >= 0; first--) {
		for (size_t i = 0; i < design->plan_count; i++) {
			const struct traza_bpf_plan *plan = &design->plans[i];
			bool counts_nothing = plan->role == TRAZA_BPF_COUNT && plan->failed;

			if (goes_first(plan) == first && !counts_nothing)
				add_copy(installer, FOR_PLAN, i);
		}
	}
}

/* Loading */

/* The one of PROGRAMS() in main.bpf.c that does @plan. */
static void name_program(const struct traza_question *question, const struct traza_bpf_plan *plan,
			 char *name, size_t size)
{
	static const char *const halves[][2] = {
		{ "enter", "leave" },
		{ "push", "pop" },
		{ "open", "close" },
	};
	bool detailed = question->by_count || question->clause_count || question->sum.text ||
			question->hist.text;
	int pairing = question->key_count ? 2 : traza_question_nests(question);

	snprintf(name, size, "traza_%s%s",
		 plan->role == TRAZA_BPF_COUNT ? "count" : halves[pairing][plan->role],
		 detailed ? "_x" : "");
}

static struct traza_error *load_copy(const struct traza_bpf_session *session, struct copy *copy)
{
	TRAZA_AUTO(heap) struct traza_bpf_constants *constants = calloc(1, sizeof(*constants));
	const char *names[LIFE_HOOKS] = { NULL };
	char name[32];

	if (!constants)
		return traza_error_nomem();
	constants->setup = session->design.setup;
	if (copy->purpose == FOR_LIVES) {
		constants->plan.role = TRAZA_BPF_FOLLOW;
		for (enum life_hook hook = 0; hook < LIFE_HOOKS; hook++)
			names[hook] = needs_hook(&session->design, hook) ? life_hooks[hook].program
									 : NULL;
		return traza_bpf_load(&session->tables, constants, names, LIFE_HOOKS, copy->fds);
	}
	constants->plan = session->design.plans[copy->plan];
	if (copy->purpose == FOR_LATE_PLAN)
		constants->plan.hook = TRAZA_BPF_CALL_LATE;
	for (size_t i = 0; i < session->events.count; i++) {
		const struct traza_bpf_event *event = &session->events.items[i];

		if (event->plan == copy->plan && traza_bpf_event_is_call(event))
			constants->calls[event->tag.call] = event->tag;
	}
	name_program(session->question, &constants->plan, name, sizeof(name));
	names[0] = name;
	return traza_bpf_load(&session->tables, constants, names, 1, copy->fds);
}

static struct traza_error *load_copies(void *context, size_t worker TRAZA_UNUSED)
{
	struct installer *installer = context;

	/* Relaxed: each copy is one worker's alone until they have all been joined. */
	for (size_t i; (i = atomic_fetch_add_explicit(&installer->next, 1, memory_order_relaxed)) <
		       installer->count;)
		TRAZA_TRY(load_copy(installer->session, &installer->copies[i]));
	return NULL;
}

/* Attaching */

static struct traza_error *attach_lives(struct installer *installer, const struct copy *copy)
{
	struct traza_bpf_hooks *hooks = &installer->session->hooks;

	for (enum life_hook hook = 0; hook < LIFE_HOOKS; hook++) {
		const struct traza_kevent *event = installer->life_events[hook];
		int program = copy->fds[hook];

		if (program >= 0)
			TRAZA_TRY(event ? traza_bpf_hook_tracepoint(hooks, program, event, 0)
					: traza_bpf_hook_raw(hooks, program,
							     life_hooks[hook].tracepoint));
	}
	return NULL;
}

/* A function that a pattern chose, and that the kernel will not probe, is passed over. */
static struct traza_error *attach_probe(struct traza_bpf_session *session, int program,
					const struct traza_bpf_event *event)
{
	struct traza_error *err = traza_bpf_hook_probe(&session->hooks, program, event);
	int code = err ? traza_error_code(err) : 0;

	if (!code || !event->probe->by_pattern || code == EMFILE || code == ENOMEM ||
	    code == EPERM || code == EACCES)
		return err;
	traza_text_printf(&session->notes, "%s\n", traza_error_message(err));
	traza_error_free(err);
	return NULL;
}

static struct traza_error *attach_plan(struct traza_bpf_session *session, struct copy *copy)
{
	enum traza_bpf_hook hook = session->design.plans[copy->plan].hook;
	bool at_entry = hook == TRAZA_BPF_CALL_ENTRY && copy->purpose == FOR_PLAN;
	int program = traza_fd_move(&copy->fds[0]);

	TRAZA_TRY(traza_bpf_hooks_hold(&session->hooks, program));
	if (hook >= TRAZA_BPF_CALL_ENTRY)
		return traza_bpf_hook_raw(&session->hooks, program,
					  at_entry ? "sys_enter" : "sys_exit");
	for (size_t i = 0; i < session->events.count; i++) {
		const struct traza_bpf_event *event = &session->events.items[i];

		if (event->plan != copy->plan)
			continue;
		TRAZA_TRY(event->probe ? attach_probe(session, program, event)
				       : traza_bpf_hook_tracepoint(&session->hooks, program,
								   event->kevent, event->tag.bits));
	}
	return NULL;
}

static struct traza_error *install(struct installer *installer)
{
	struct traza_bpf_setup *setup = &installer->session->design.setup;

	TRAZA_TRY(find_tid(installer, ON_NEW_TID, &setup->new_tid_at));
	TRAZA_TRY(find_tid(installer, ON_FREE_TID, &setup->freed_tid_at));
	list_copies(installer);
	TRAZA_TRY(traza_workers_run(MAX(MIN(traza_workers_available(), installer->count), 1),
				    load_copies, installer));
	for (size_t i = 0; i < installer->count; i++) {
		struct copy *copy = &installer->copies[i];

		TRAZA_TRY(copy->purpose == FOR_LIVES ? attach_lives(installer, copy)
						     : attach_plan(installer->session, copy));
	}
	return NULL;
}

struct traza_error *traza_bpf_session_install(struct traza_bpf_session *session)
{
	struct installer installer = { session };
	struct traza_error *err = install(&installer);

	for (enum life_hook hook = 0; hook < LIFE_HOOKS; hook++) {
		traza_kevent_free(installer.life_events[hook]);
		for (size_t i = 0; i < installer.count; i++)
			traza_fd_cleanup(&installer.copies[i].fds[hook]);
	}
	return err;
}
