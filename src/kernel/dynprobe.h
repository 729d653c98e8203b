/*
 * Resolves kprobe:, kretprobe:, uprobe:, uretprobe: and usdt: selectors to places and arguments.
 * It changes nothing, and only kernel functions need a privilege. dynevents.h makes tracepoints
 * of the result.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/text.h"
#include "select/selector.h"
#include "symbols/fetch.h"

#define TRAZA_DYNPROBE_SITES_MAX 1024 /* of all probes together */

enum traza_dynprobe_kind {
	TRAZA_DYNPROBE_KPROBE,
	TRAZA_DYNPROBE_KRETPROBE,
	TRAZA_DYNPROBE_UPROBE,
	TRAZA_DYNPROBE_URETPROBE,
	TRAZA_DYNPROBE_USDT,
};

struct traza_dynprobe_site {
	uint64_t offset;    /* in the file; 0 for a kernel function */
	uint64_t semaphore; /* its offset in the file, for the kernel's reference counter; or 0 */
	/* One for each field. */
	struct traza_fetch fetches[TRAZA_ARGUMENTS_MAX];
};

/* One class of events. Sites of a USDT probe that differ in their fields give several. */
struct traza_dynprobe {
	enum traza_dynprobe_kind kind;
	/*
	 * Its name in the trace, which is the selector with no pattern in it and with FILE as
	 * typed: "uprobe:libc:malloc", "kretprobe:vfs_read". So rules bind to it as to any name.
	 */
	char *name;
	const char *function; /* the end of @name: FUNC, or PROVIDER:NAME */
	char *path;	      /* absolute; NULL for a kernel function */
	bool by_pattern;      /* a pattern chose it, so it may be passed over if it is refused */
	char tracepoint[64];  /* its name in tracefs, the same for equal probes */

	struct traza_argument fields[TRAZA_ARGUMENTS_MAX]; /* only those that can be fetched */
	size_t field_count;
	struct traza_dynprobe_site *sites;
	size_t site_count;
	size_t site_capacity;
};

/* Start from { 0 }, under TRAZA_AUTO(dynprobes), and set what is known of the target. */
struct traza_dynprobes {
	pid_t pid;	     /* FILE is looked for among what it has loaded, and in its root */
	const char *command; /* the path of CMD, whose libraries FILE may name; borrowed */
	bool indexed;	     /* the caller can do fetches that have an index or a shift */

	struct traza_dynprobe *items; /* they may move */
	size_t count;
	size_t capacity;
	struct traza_text notes; /* lines for the user, on what is left out and why */
};

/*
 * Adds the probes of @selector, whose kind is one of TRAZA_SELECTOR_PROBES, except those that are
 * there already. It is an error if it names none.
 */
struct traza_error *traza_dynprobes_resolve(struct traza_dynprobes *probes,
					    const struct traza_selector *selector);
/* The same for each probe selector that @rules include, less the probes that they exclude. */
struct traza_error *traza_dynprobes_resolve_rules(struct traza_dynprobes *probes,
						  const struct traza_rules *rules);
void traza_dynprobes_drop(struct traza_dynprobes *probes, size_t index);
void traza_dynprobes_cleanup(struct traza_dynprobes *probes);

/* FNV-1a, from TRAZA_DYNPROBE_HASH. It names what is in tracefs, so it must never change. */
#define TRAZA_DYNPROBE_HASH UINT64_C(0xcbf29ce484222325)
uint64_t traza_dynprobe_hash(uint64_t hash, const void *bytes, size_t size);
