/*
 * Rules: a set of selectors and filters as one flat block, with no pointers and the same layout in
 * 32-bit and 64-bit programs. Binding them to an event class gives the filter for that class.
 *
 * This header and filter.h are the runtime. It never allocates, recurses or touches errno,
 * and uses under 1 KiB of stack, so a traced program can call it in a signal handler.
 */
#pragma once

#include "select/filter.h"

#define TRAZA_RULES_SIZE_MAX 65536

/* The start of the block, which must be aligned to 8 bytes. layout.h has the rest. */
struct traza_rules {
	uint32_t version;
	uint32_t size;	    /* of the whole block, in bytes; a multiple of 8 */
	uint32_t count;	    /* of rules; 0 selects everything */
	uint32_t variables; /* bit N is set if a filter uses the traza_variable N */
};

enum traza_selector_kind {
	TRAZA_SELECTOR_NAME = 1 << 0,	/* db:query */
	TRAZA_SELECTOR_KERNEL = 1 << 1, /* kernel:sched_switch, kernel:GROUP/NAME */
	TRAZA_SELECTOR_KPROBE = 1 << 2, /* kprobe:FUNC, kretprobe:FUNC */
	TRAZA_SELECTOR_UPROBE = 1 << 3, /* uprobe:FILE:FUNC, uretprobe:FILE:FUNC */
	TRAZA_SELECTOR_USDT = 1 << 4,	/* usdt:FILE:PROVIDER:NAME */
	TRAZA_SELECTOR_PROBES = TRAZA_SELECTOR_KPROBE | TRAZA_SELECTOR_UPROBE | TRAZA_SELECTOR_USDT,
};

enum traza_variable {
	TRAZA_VAR_FIELD, /* no variable, but a field */
	TRAZA_VAR_PID,
	TRAZA_VAR_TID,
	TRAZA_VAR_COMM,
	TRAZA_VAR_CPU,
	TRAZA_VAR_DURATION, /* in nanoseconds */
	TRAZA_VAR_NAME,	    /* this and the next are constants of the class, never resolved */
	TRAZA_VAR_LEVEL,
};

#define TRAZA_SLOT_LACKS (-1)
#define TRAZA_LEVEL_UNKNOWN (-1)

/* How the URI of a kernel event starts, before "GROUP/EVENT" as tracefs has them. */
#define TRAZA_TRACEFS_URI "tracefs:"

struct traza_selector;

/* An event class, as rules see it. */
struct traza_subject {
	const char *name; /* in full, as in the trace: "db:commit_begin", "sched_switch" */
	bool kernel;	  /* it is a kernel event, so kernel:NAME selects it too */
	int level;	  /* syslog's 0 to 7, LTTng's up to 14, or TRAZA_LEVEL_UNKNOWN */
	/*
	 * Gives the number, 0 or more, by which the filter will ask for an operand, or
	 * TRAZA_SLOT_LACKS. For TRAZA_VAR_FIELD, @path is as "rows" or "a.b[3].c", with no spaces
	 * and decimal indexes; else it is "". It is asked repeatedly, and must not waver.
	 */
	int32_t (*resolve)(void *context, enum traza_variable variable, const char *path);
	void *context;
	/* If it is set, it alone says which selectors match, and only an include takes the class.
	 */
	bool (*selects)(void *context, const struct traza_selector *selector);
	const char *uri; /* of its class in a trace, or NULL */
};

enum traza_verdict {
	TRAZA_VERDICT_NEVER,
	TRAZA_VERDICT_ALWAYS,
	TRAZA_VERDICT_FILTER, /* it depends on each event's values */
};

/*
 * Whether the @size bytes at @block, which nobody else can change, start with rules. If so, no
 * call on them can crash or loop, whoever wrote them.
 */
bool traza_rules_valid(const void *block, size_t size);

/*
 * Decides which events of @subject's class @rules select. For TRAZA_VERDICT_FILTER, sets *@size to
 * the bytes that the filter takes (a multiple of 8), and writes it to @filter if that is at most
 * @capacity; so a first call with NULL and 0 learns the size. @filter is aligned to 8 bytes. It
 * has no pointers and does not refer to @rules, so it can be moved and can outlive them.
 */
enum traza_verdict traza_rules_bind(const struct traza_rules *rules,
				    const struct traza_subject *subject,
				    struct traza_filter *filter, size_t capacity, size_t *size);

/*
 * Whether @subject could be selected, going by its name alone: every filter is taken to let it
 * through. It does not call resolve.
 */
bool traza_rules_take_name(const struct traza_rules *rules, const struct traza_subject *subject);

/* One step of a field's path: a member, or an element. */
struct traza_path_step {
	const char *name; /* not NUL-terminated; NULL for an element */
	size_t length;
	uint64_t index;
};

/* Takes the first step off *@path. Returns false when there is none left. */
bool traza_path_next(const char **path, struct traza_path_step *step);
