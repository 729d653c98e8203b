/* Filters on kernel events: bound to a class, run on its records, and put in the kernel's words. */
#pragma once

#include "kernel/kplan.h"

/*
 * @event as rules see it while recording. Only a kernel: selector selects a tracepoint, and only
 * a probe's selector a probe.
 */
struct traza_subject traza_kfilter_subject(const struct traza_kevent *event);

/* A slot of such a subject is one of these, or FIELD + a field's index + ELEMENT * (1 + index). */
enum {
	TRAZA_KSLOT_FIELD = TRAZA_VAR_CPU + 1, /* below it, a traza_variable */
	TRAZA_KSLOT_ELEMENT = 256,
};

struct traza_krecord {
	const struct traza_kevent *event;
	const char *bytes;
	size_t size;
	const struct traza_krecord_origin *origin;
	const struct traza_kplan *plan;
};

/* The values that the trace gets, also of the fields that take more than the record. */
int64_t traza_krecord_integer(const struct traza_krecord *record, const struct traza_kfield *field);
struct traza_kfield_bytes traza_krecord_bytes(const struct traza_krecord *record,
					      const struct traza_kfield *field);

bool traza_kfilter_passes(const struct traza_filter *filter, const struct traza_krecord *record);

/*
 * Writes to the empty @out a filter for tracefs that lets through at least the records that pass
 * @wanted and none of the @count @earlier filters; any of those may be NULL, for no condition.
 * It leaves @out empty if the kernel can rule nothing out.
 */
void traza_kfilter_translate(const struct traza_kevent *event, const struct traza_filter *wanted,
			     const struct traza_filter *const *earlier, size_t count,
			     struct traza_text *out);
