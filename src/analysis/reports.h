/* The reports on a kernel's events, as tables. They read the traces through analysis/states.h. */
#pragma once

#include "analysis/gallery.h"
#include "analysis/states.h"
#include "base/results.h"

#define TRAZA_REPORT_TABLES 6
#define TRAZA_REPORT_NOTES 16
#define TRAZA_REPORT_MAX_WORST 1000 /* rows in a table of worst cases */

/* "cpu", "sched", "syscalls", "irq" and "io", and then NULL. */
extern const char *const traza_report_names[];

/* Start from zeros. */
struct traza_report_spec {
	const char *name;
	/* Only this process, this thread, and threads or processes whose name fits this glob. */
	int64_t pid, tid;
	const char *comm;
	size_t top;	  /* rows in a table; 0 for all */
	const char *sort; /* the key or title of a column, for the tables that have it */
	bool galleries;
};

struct traza_report_table {
	const char *key;   /* "threads" */
	const char *title; /* "By thread" */
	struct traza_results results;
	size_t left_out; /* rows past the top */
	/* All that its rows count, if the spec asks for galleries and it has one; or NULL. */
	struct traza_gallery *gallery;
};

/* Start from { 0 }, under TRAZA_AUTO(report). It borrows the reader. */
struct traza_report {
	const char *title;
	int64_t begin, end; /* the part of the range that the kernel's events cover */
	struct traza_report_table tables[TRAZA_REPORT_TABLES];
	size_t table_count;
	unsigned int missing;		 /* enum traza_evidence: what it could have used */
	char *notes[TRAZA_REPORT_NOTES]; /* sentences on what it cannot see, and why */
	size_t note_count;

	struct traza_states *states; /* private, like the rest: they own the tables' texts */
	struct traza_arena *arena;
};

/* Refuses an unknown name or column, with the nearest one. */
struct traza_error *traza_report_check(const struct traza_report_spec *spec);
/* The enum traza_evidence of which the report @name, which exists, needs at least one. */
unsigned int traza_report_needs(const char *name);
/*
 * Reads from the start, so that the state at pass->begin is known. Time is counted as far as it
 * lies in the range; a call, a wait or a request counts, at its full length, if it ends there.
 * Fails if the traces have none of the events that the report is made of.
 */
struct traza_error *traza_report_make(struct traza_report *report,
				      const struct traza_report_spec *spec,
				      struct traza_reader *reader, const struct traza_pass *pass);
bool traza_report_has_rows(const struct traza_report *report);
void traza_report_cleanup(struct traza_report *report);
