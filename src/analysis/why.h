/*
 * Where the time of an instance went: a stretch of one thread's time, split without remainder, with
 * each wait followed to the thread that ended it. It uses whatever the trace has.
 *
 * The trace is read once for each level that is followed, and memory does not grow with it. All
 * results last as long as their struct traza_why. Text may come from the trace.
 */
#pragma once

#include "analysis/lock_names.h"
#include "select/rules.h"

#define TRAZA_WHY_DEFAULT_DEPTH 3
#define TRAZA_WHY_MAX_DEPTH 16
#define TRAZA_WHY_MAX_PARTS 20000 /* of one split; the rest is TRAZA_CAUSE_OTHER */
#define TRAZA_WHY_MAX_WAITS 65536 /* that are followed at one level: the longest */

/* The @detail of one call on many files, none of which matters by itself. */
#define TRAZA_WHY_MANY_FILES "many files"

enum traza_cause {
	TRAZA_CAUSE_RUNNING, /* on a CPU, outside any child scope */
	TRAZA_CAUSE_OWN,     /* the same, where the trace cannot tell running from waiting */
	TRAZA_CAUSE_SCOPE,   /* either of those, in the child scope @name */
	TRAZA_CAUSE_CPU,     /* waiting for one */
	TRAZA_CAUSE_SYSCALL, /* @name, on the file @detail */
	TRAZA_CAUSE_FAULT,
	TRAZA_CAUSE_LOCK,      /* waiting for @name, whose kind is @detail */
	TRAZA_CAUSE_INTERRUPT, /* the handler @name had its CPU */
	TRAZA_CAUSE_BLOCKED,   /* in no system call that the trace has */
	TRAZA_CAUSE_ABSENT,    /* the thread had not started, or had ended */
	TRAZA_CAUSE_UNKNOWN,   /* the kernel's events are missing for this time */
	TRAZA_CAUSE_OTHER,     /* past a limit */
};

enum traza_activity {
	TRAZA_ACTIVITY_EITHER,
	TRAZA_ACTIVITY_RUNNING,
	TRAZA_ACTIVITY_WAITING,
};

/* Its parts add up to the time of its owner. The one that explains most comes first. */
struct traza_why_split {
	struct traza_why_part **parts;
	size_t count;
};

/* Parts are the same if all of this is. A text that does not apply is "". */
struct traza_why_label {
	enum traza_cause cause;
	enum traza_activity activity;
	const char *name;
	const char *detail;
	const char *scope; /* the innermost child scope in which it happened */
};

struct traza_why_part {
	struct traza_why_label label;
	uint64_t ns;
	uint64_t median_ns; /* of the same part of the median instance */
	uint64_t count;	    /* of calls, waits or entries */
	uint64_t faults;    /* page faults that began in it */
	/* These two are for a lock, and from its longest wait. Else they are NULL. */
	const struct traza_lock *lock;
	const struct traza_stack *stack;
	struct traza_why_agent **agents; /* the longest first; they may not cover all of @ns */
	size_t agent_count;
};

enum traza_agent_kind {
	TRAZA_AGENT_NONE,
	TRAZA_AGENT_WAKER,  /* a thread that ended the wait */
	TRAZA_AGENT_HOLDER, /* a thread that held the lock */
	TRAZA_AGENT_RIVAL,  /* a thread that had the CPU */
	TRAZA_AGENT_IDLE,   /* the CPU was idle, and had to wake */
	TRAZA_AGENT_INTERRUPT,
	TRAZA_AGENT_DEVICE,
};

/* Who or what a wait was for. */
struct traza_why_agent {
	enum traza_agent_kind kind;
	const char *name; /* may be "" */
	int64_t pid, tid; /* -1 where there is none, or it is not known */
	bool untraced;	  /* a thread outside the recording's target */
	uint64_t ns;
	const struct traza_stack *stack; /* where a holder took the lock; may be NULL */
	/* What a waker or a holder did meanwhile. Empty if it was not followed. */
	struct traza_why_split split;
};

struct traza_why_instance {
	/* The caller sets these. */
	int64_t begin, end;
	int64_t tid;	  /* as traza_why_thread() gives it */
	bool handed_over; /* another thread began it, so all of this one's scopes are children */
	bool shallow;	  /* its waits are not to be followed */

	const char *thread_name;
	struct traza_why_split split;
};

static inline uint64_t traza_why_duration(const struct traza_why_instance *instance)
{
	return (uint64_t)instance->end - (uint64_t)instance->begin;
}

/* How much longer @part took than in the median instance. */
static inline uint64_t traza_why_growth(const struct traza_why_part *part)
{
	return part->ns - MIN(part->ns, part->median_ns);
}

/* Compares as strcmp() does. */
int traza_why_label_order(const struct traza_why_label *a, const struct traza_why_label *b);
/* The time that @split has under @label. */
uint64_t traza_why_find(const struct traza_why_split *split, const struct traza_why_label *label);

/* Where the trace names no thread, a CPU stands in. */
static inline int64_t traza_why_thread(int64_t tid, int64_t cpu)
{
	return tid > 0 ? tid : -2 - cpu;
}

/* What would have told more of the instances that were split. */
enum traza_lack {
	TRAZA_LACK_SWITCHES = 1 << 0,
	TRAZA_LACK_SYSCALLS = 1 << 1,
	TRAZA_LACK_WAKEUPS = 1 << 2,
	TRAZA_LACK_LOCKS = 1 << 3,
	TRAZA_LACK_OTHERS = 1 << 4, /* threads outside the target */
	TRAZA_LACK_FAULT_ENDS = 1 << 5,
	TRAZA_LACK_SCOPES = 1 << 6,
	TRAZA_LACK_THREADS = 1 << 7,  /* events do not name their thread */
	TRAZA_LACK_COVERAGE = 1 << 8, /* the kernel's events are missing for a part */
	TRAZA_LACK_DEPTH = 1 << 9,    /* a wait at the last level could be followed further */
};

struct traza_why;

/*
 * Borrows @reader and @scopes, whose selectors choose the child scopes; NULL takes all. Waits are
 * followed through @depth threads.
 */
struct traza_error *traza_why_new(struct traza_reader *reader, const struct traza_rules *scopes,
				  unsigned int depth, struct traza_why **out);
void traza_why_free(struct traza_why *why); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(why)

/* Splits each of @instances, all in the same passes. Losses are not told. */
struct traza_error *traza_why_split(struct traza_why *why, struct traza_why_instance *instances,
				    size_t count);
/* Sets the parts of @slow beside those of @median, and puts the one that grew most first. */
void traza_why_compare(struct traza_why_instance *slow, const struct traza_why_instance *median);
/* The bits of enum traza_lack that bear on @instance. */
unsigned int traza_why_lacks(const struct traza_why *why,
			     const struct traza_why_instance *instance);
