/* Decides what the program copies of an event, and reads such a copy back for a worst case. */
#pragma once

#include "live/bpf/events.h"

enum traza_bpf_keeping {
	TRAZA_BPF_KEEP_USED,
	TRAZA_BPF_KEEP_ALL,	      /* as many fields as fit, for the worst cases */
	TRAZA_BPF_KEEP_ALL_BUT_FILES, /* the same, but names of files are read at the end */
};

/* Sets the raw bytes and the steps of @plan, and *@size; the fields' offsets become the record's.
 */
struct traza_error *traza_bpf_record_lay_out(struct traza_bpf_event *event,
					     enum traza_bpf_keeping keeping,
					     struct traza_bpf_plan *plan, size_t *size);

/* Adds the fields in @record to @worst. @files has the names that were read at the end. */
bool traza_bpf_record_show(const struct traza_bpf_event *event, const char *record,
			   const char *files, struct traza_case *worst);

/* The datum that @bits of @kind stand for; @kind is not a text or a name. */
struct traza_datum traza_bpf_datum(enum traza_bpf_kind kind, uint64_t bits);
/* The bits that a trace has for the @letters of a block request, which end within @size bytes. */
struct traza_datum traza_bpf_rwbs(const char *letters, size_t size);
