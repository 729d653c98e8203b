/*
 * A recording's plan for the kernel: which tracepoints each channel enables, with which filters,
 * and how their records become the payloads of CTF events.
 *
 * Any number of threads may convert at once, but none while another call changes the plan.
 */
#pragma once

#include "kernel/dynprobe.h"
#include "kernel/kevent.h"
#include "select/audit.h"

#define TRAZA_KPLAN_ROOM 32768 /* the most that one conversion writes */
#define TRAZA_KPLAN_SLACK 16   /* bytes after a record that must be readable */

struct traza_kplan;

/* Borrows @tracefs. @owner is as in dynevents.h, whose removal takes the plan's own probe too. */
struct traza_error *traza_kplan_new(int tracefs, const char *owner, struct traza_kplan **out);
/* Makes it pass over the tracepoints of every other @group, which is borrowed. */
void traza_kplan_confine(struct traza_kplan *plan, const char *group);
/*
 * Makes it take only what fires in a hard or soft interrupt, less the wake-ups, which a pid filter
 * lets through by their subject.
 */
void traza_kplan_confine_to_interrupts(struct traza_kplan *plan);
void traza_kplan_free(struct traza_kplan *plan); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(kplan)

/*
 * Plans for channels with these @rules, in place of earlier ones; nothing is borrowed. An event
 * goes to the first channel that wants it. Only kernel: and probe selectors count: `*`, or no -e,
 * takes nothing here. @probes, which may be NULL, have been created for the same owner.
 *
 * A kernel: include that matches nothing is an error with the nearest name; then the plan selects
 * what it did before. Lines for the user, as on unknown fields, are added to @warnings.
 */
struct traza_error *traza_kplan_select(struct traza_kplan *plan,
				       const struct traza_rules *const *rules, size_t channels,
				       const struct traza_dynprobes *probes,
				       struct traza_text *warnings);
/* Whether @channel takes any event, and so needs an instance. */
bool traza_kplan_uses(const struct traza_kplan *plan, size_t channel);
/*
 * Makes the folder @instance record what @channel takes: sets filters, enables, and disables what
 * an earlier call enabled and is not wanted any more. @also has "GROUP/EVENT"s to enable with no
 * filter, for the caller's own use, and ends with NULL; it may be NULL.
 */
struct traza_error *traza_kplan_enable(struct traza_kplan *plan, size_t channel, int instance,
				       const char *const *also);

/* Classes are numbered from 0, the likeliest first. They are only ever added to. */
size_t traza_kplan_class_count(const struct traza_kplan *plan);
const struct traza_kevent *traza_kplan_class(const struct traza_kplan *plan, size_t index);

/* Adds a line on the 32-bit process @pid, if the plan would have wanted its system calls. */
void traza_kplan_warn_compat(const struct traza_kplan *plan, int32_t pid, const char *comm,
			     struct traza_text *warnings);
/* Tells @audit of every class. */
void traza_kplan_offer(const struct traza_kplan *plan, struct traza_audit *audit);

/* Appends lines of text from which another process can make the same classes. */
void traza_kplan_save(const struct traza_kplan *plan, struct traza_text *out);
/* For an empty plan, in the same boot. Then select with the same rules, and with no probes. */
struct traza_error *traza_kplan_restore(struct traza_kplan *plan, const char *saved);

/* Where a record came from. Only filters and a few kinds of event look at it. */
struct traza_krecord_origin {
	int32_t pid;
	int32_t cpu;
	const char *comm;
	/* The process of the thread @tid, which may have been created just now. */
	int32_t (*pid_of)(void *context, int32_t tid);
	/*
	 * Walks over the records that follow this one in its CPU's buffer, into the next page too:
	 * the first if @first, else the next; NULL at the end. Before Linux 6.19, a file's name
	 * comes in a record of its own, after that of its system call.
	 */
	const void *(*peek)(void *context, bool first, size_t *size);
	void *context;
};

struct traza_kpayload {
	int32_t class; /* -1 if the record is not for this channel's trace */
	uint32_t size;
};

/* Writes the payload of @record to @out: byte-aligned, in the machine's byte order. */
struct traza_kpayload traza_kplan_convert(const struct traza_kplan *plan, size_t channel,
					  const void *record, size_t size,
					  const struct traza_krecord_origin *origin, char *out);
/* The class that @record has if it passes its filter, or -1: to size a header before converting. */
int32_t traza_kplan_class_of(const struct traza_kplan *plan, const void *record);
