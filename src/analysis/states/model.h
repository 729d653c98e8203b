/* The insides of struct traza_states, which the files of this folder share. */
#pragma once

#include <string.h>

#include "analysis/idmap.h"
#include "analysis/states/dialect.h"
#include "ctf/arena.h"
#include "ctf/table.h"

#define TRAZA_SOFTIRQS 16
#define TRAZA_O_CLOEXEC 02000000 /* on all architectures but Alpha, PA-RISC and SPARC */

/* What a system call does to descriptors or threads. */
enum traza_effect {
	TRAZA_EFFECT_NONE,
	TRAZA_EFFECT_OPEN,
	TRAZA_EFFECT_CLOSE,
	TRAZA_EFFECT_CLOSE_RANGE,
	TRAZA_EFFECT_DUP,
	TRAZA_EFFECT_FCNTL,
	TRAZA_EFFECT_PIPE,
	TRAZA_EFFECT_SOCKET,
	TRAZA_EFFECT_ACCEPT,
	TRAZA_EFFECT_CONNECT,
	TRAZA_EFFECT_MAKE, /* returns a descriptor that no path leads to */
	TRAZA_EFFECT_FORK,
	TRAZA_EFFECT_CLONE,
	TRAZA_EFFECT_EXEC,
	TRAZA_EFFECT_FUTEX,
	TRAZA_EFFECT_SIGRETURN,
};

struct traza_call_sort {
	struct traza_call_type type;
	enum traza_effect effect;
	const char *makes; /* the name of its new descriptors */
	/* For a call by number, the slots that have these arguments; or 0. */
	uint8_t fd_slot, second_slot, flags_slot;
};

/* An interrupt's handler in progress. */
struct traza_handler {
	const struct traza_irq *irq; /* NULL if there is none */
	int64_t raised, begin;
};

struct traza_task {
	struct traza_thread thread; /* first, so that either leads to the other */
	struct traza_interval now;
	struct traza_core *core; /* while it is on one */
	enum traza_mode mode;	 /* interrupts aside */
	enum traza_mode mode_before_trap;
	size_t name_length;

	struct traza_system_call call;
	const struct traza_call_sort *sort; /* NULL outside a call */
	int64_t call_detail;		    /* the argument that its effect needs at the return */
	uint64_t call_flags;
	int64_t faulted; /* when it took the fault that it may be in; or TRAZA_TIME_MIN */

	struct traza_waker waker; /* told by a sched_waking that came while it still ran */
	bool has_waker;
	struct traza_handler softirq;	 /* in which a real-time kernel switched it out */
	const struct traza_device *disk; /* that has requests from its present call or fault */
	unsigned int requests;

	struct traza_idmap files; /* see files.c; those of a process are in its main thread */
	uint64_t files_gaps;	  /* states->gaps, when they were last looked at */
	size_t members;		  /* of a process, the threads that live */
	bool newborn;		  /* it has yet to return from the call that made it */
	bool exiting;
	bool dumped;	  /* it is blocked on the word of a state dump, which may be stale */
	bool waking_told; /* the sched_wakeup to come is no news */
	bool spoke;	  /* it emitted an event that proves it to be traced */
	bool listed;	  /* in states->known */
	bool asked;	  /* for its name and process, of an event's context */
};

struct traza_core {
	struct traza_cpu cpu;
	struct traza_interval now;
	struct traza_task *task;  /* never NULL: the idle task, or @nobody, if no other */
	struct traza_task nobody; /* stands in while the trace does not say who runs */
	int64_t last;		  /* the time of its latest event */
	struct traza_handler hard, soft;
	int64_t raised[TRAZA_SOFTIRQS];
	const struct traza_device *completed; /* whose request the present handler has ended */
	bool in_timer;
	uint64_t damage_seen; /* the serial of the last packet that followed damage */
	int64_t blind_until;  /* events may be missing until then; or TRAZA_TIME_MIN */
};

struct traza_pointers {
	void **items;
	size_t count, capacity;
};

struct traza_states {
	struct traza_observer observer;
	struct traza_coverage coverage;
	struct traza_error *error; /* the first, until it is returned */
	struct traza_arena *arena;
	int64_t time;

	/* The event in hand. */
	const struct traza_event *event;
	struct traza_binding *binding;
	struct traza_core *core;
	struct traza_fields fields;
	bool decoded;
	const struct traza_task *left; /* whom a switch took off the CPU */

	struct traza_binding *bindings; /* by the index of a kind */
	size_t binding_capacity;
	struct traza_idmap dialects; /* by the address of a trace */

	struct traza_pointers tasks, cores, irqs, devices;
	struct traza_pointers known; /* tasks that may have something to forget at a loss */
	struct traza_idmap by_tid, by_cpu, by_device, by_file_table;
	struct traza_idmap by_call_number, by_error, unnamed_files;
	struct traza_table names; /* strings, files, sorts of call and interrupts, by name */
	size_t file_count, sort_count;
	const struct traza_irq *softirqs[TRAZA_SOFTIRQS];
	struct traza_task *idle;
	uint64_t gaps;	    /* rises at each edge of a loss or a pause */
	int64_t next_sight; /* the first blind_until; TRAZA_TIME_MAX if no CPU is blind */
};

/* model.c. When memory runs out, these and their like note the error and return NULL or "". */
void traza_states_fail(struct traza_states *states, struct traza_error *err);
void *traza_states_alloc(struct traza_states *states, size_t size);
bool traza_states_list(struct traza_states *states, struct traza_pointers *list, void *item);
bool traza_states_map(struct traza_states *states, struct traza_idmap *map, uint64_t key,
		      void *value);
const char *traza_states_intern(struct traza_states *states, const char *text, size_t length);
/*
 * The object of @size bytes that @family has for a name. It is zeroed, and *@made is set to its
 * lasting name, at the first call; at the others *@made is NULL.
 */
void *traza_states_named(struct traza_states *states, const void *family, const char *name,
			 size_t length, size_t size, const char **made);
struct traza_value traza_states_decoded(struct traza_states *states, unsigned int slot);
const struct traza_dialect *traza_states_dialect(struct traza_states *states,
						 const struct traza_trace *trace);

#define TRAZA_TELL(states, function, ...)                                                       \
	do {                                                                                    \
		struct traza_observer *observer_ = &(states)->observer;                         \
		if (observer_->function && !(states)->error)                                    \
			(states)->error = observer_->function(observer_->context, __VA_ARGS__); \
	} while (0)

/* A field of the event in hand. It has no class if the event lacks it. */
TRAZA_INLINE struct traza_value traza_slot_value(struct traza_states *states, unsigned int slot)
{
	const struct traza_binding *binding = states->binding;
	struct traza_value value = { 0 };

	if (binding->direct & 1U << slot)
		traza_path_read(binding->paths[slot], states->event, &value);
	else if (binding->paths[slot])
		value = traza_states_decoded(states, slot);
	return value;
}

TRAZA_INLINE int64_t traza_slot_number(struct traza_states *states, unsigned int slot,
				       int64_t otherwise)
{
	struct traza_value value = traza_slot_value(states, slot);

	return value.class && traza_field_is_integer(value.class) ? value.i : otherwise;
}

/* Its count is 0 if there is no such text. */
TRAZA_INLINE struct traza_value traza_slot_text(struct traza_states *states, unsigned int slot)
{
	struct traza_value value = traza_slot_value(states, slot);

	return value.class && traza_field_is_string(value.class)
		       ? value
		       : (struct traza_value){ .text = "" };
}

static inline struct traza_task *traza_task_of(const struct traza_thread *thread)
{
	return (struct traza_task *)thread;
}

/* Whether @task is a thread, and not the idle task or a CPU's nobody. */
static inline bool traza_task_is_real(const struct traza_task *task)
{
	return task->thread.tid > 0;
}

/* timeline.c: intervals. A change to a CPU or its thread goes between a close and an open. */
void traza_core_close(struct traza_states *states, struct traza_core *core, int64_t time);
void traza_core_open(struct traza_states *states, struct traza_core *core);
void traza_task_close(struct traza_states *states, struct traza_task *task, int64_t time);
/* Starts an interval off the CPU, after a close. */
void traza_task_rest(struct traza_states *states, struct traza_task *task,
		     enum traza_status status);
/* Puts @task on @core, which is closed and whose own thread has left. */
void traza_core_give(struct traza_states *states, struct traza_core *core, struct traza_task *task);
/* The event in hand shows that @task runs on its CPU, whatever was thought. */
void traza_core_correct(struct traza_states *states, struct traza_task *task);
/* What @core did after its latest event is unknown. */
void traza_core_evict(struct traza_states *states, struct traza_core *core);
void traza_core_blind(struct traza_states *states, struct traza_core *core, int64_t until);
/* Nothing that held until the latest event can be counted on. */
void traza_states_forget(struct traza_states *states);
void traza_states_begin(struct traza_states *states, int64_t time);
void traza_states_regain_sight(struct traza_states *states, int64_t time);

/* feed.c: fills in the name and process of @task, if they are unknown, from the event's context. */
void traza_task_ask(struct traza_states *states, struct traza_task *task);

/* tasks.c. The first gives the living thread with @tid, which it makes if need be. */
struct traza_task *traza_task_get(struct traza_states *states, int64_t tid);
struct traza_task *traza_task_get_any(struct traza_states *states, int64_t tid); /* or a dead one */
struct traza_task *traza_task_new(struct traza_states *states, int64_t tid);
void traza_task_rename(struct traza_states *states, struct traza_task *task, const char *name,
		       size_t length);
void traza_task_rename_from(struct traza_states *states, struct traza_task *task,
			    unsigned int slot);
void traza_task_join(struct traza_states *states, struct traza_task *task, int64_t pid);
void traza_task_speak(struct traza_states *states, struct traza_task *task);
void traza_task_bury(struct traza_states *states, struct traza_task *task);
void traza_take_fork(struct traza_states *states);
void traza_take_exec(struct traza_states *states);
void traza_take_exit(struct traza_states *states);
void traza_take_rename(struct traza_states *states);
void traza_take_dumped_thread(struct traza_states *states);

/* sched.c */
void traza_take_switch(struct traza_states *states);
void traza_take_wakeup(struct traza_states *states);

/* calls.c, and call_sorts.c */
void traza_take_call(struct traza_states *states);
void traza_take_return(struct traza_states *states);
void traza_take_fault(struct traza_states *states);
void traza_take_trap(struct traza_states *states);
/* Ends a call whose return will not be seen. */
void traza_task_drop_call(struct traza_states *states, struct traza_task *task);
/* That of the event in hand; NULL for a return that does not say. */
const struct traza_call_sort *traza_call_sort_find(struct traza_states *states);

/* files.c */
void traza_files_enter(struct traza_states *states, struct traza_task *task);
void traza_files_return(struct traza_states *states, struct traza_task *task);
void traza_files_inherit(struct traza_states *states, struct traza_task *child,
			 struct traza_task *parent, bool exec);
void traza_take_dumped_file(struct traza_states *states);

/* interrupts.c */
void traza_take_handler_entry(struct traza_states *states);
void traza_take_handler_exit(struct traza_states *states);
void traza_take_raise(struct traza_states *states);
void traza_take_timer(struct traza_states *states);
const struct traza_irq *traza_irq_get(struct traza_states *states, const char *name, size_t length,
				      int64_t number, bool soft);
void traza_core_forget_raises(struct traza_core *core);

/* disks.c */
void traza_take_request(struct traza_states *states);
void traza_take_completion(struct traza_states *states);
void traza_take_dumped_device(struct traza_states *states);
void traza_disks_forget(struct traza_states *states);
