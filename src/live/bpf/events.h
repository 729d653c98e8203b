/*
 * The events of a question, as BPF sees them. Tracepoints, system calls and each site of a probe
 * get one kind of description, with the names that a trace would have.
 */
#pragma once

#include "kernel/dynprobe.h"
#include "kernel/kevent.h"
#include "live/bpf/layout.h"
#include "live/way.h"

struct traza_bpf_field {
	const char *name;
	const char *obstacle;		   /* why BPF cannot have it, or NULL */
	const struct traza_kfield *kfield; /* NULL for a probe's */
	uint16_t elements;		   /* of an array, whose first is @value; else 0 */
	bool in_memory;			   /* the bytes that @value reads come from @fetch */
	/* Offsets are in the event, until traza_bpf_record_lay_out() makes them the record's. */
	struct traza_bpf_value value;
	struct traza_bpf_step fetch;

	bool used;	  /* the question names it */
	bool kept;	  /* it is in the record */
	uint16_t text_at; /* of the copy of a text that a worst case shows, or 0 */
	uint8_t file;	  /* 1 + its place among the call's file names, or 0 */
};

struct traza_bpf_event {
	const char *name;
	enum traza_half half;
	enum traza_bpf_hook hook;
	union traza_bpf_tag tag;

	const struct traza_kevent *kevent;  /* NULL for a probe */
	const struct traza_dynprobe *probe; /* NULL for a tracepoint or a system call */
	const struct traza_dynprobe_site *site;

	struct traza_bpf_field *fields;
	size_t field_count;
	size_t plan; /* its number */
};

/* Start from { .tracefs = -1 }, under TRAZA_AUTO(bpf_events). */
struct traza_bpf_events {
	struct traza_bpf_event *items; /* the begins first; a tag's event is 1 + the index */
	size_t count;
	size_t capacity;
	char **names; /* what $name can be; a tag's name is the index */
	size_t name_count;
	size_t name_capacity;

	int tracefs; /* -1 until it is needed */
	struct traza_dynprobes probes[2];
};

/* An error says that the question names something that is not there. */
struct traza_error *traza_bpf_events_find(struct traza_bpf_events *events,
					  const struct traza_question *question,
					  const struct traza_live_target *target);
struct traza_error *traza_bpf_events_open_tracefs(struct traza_bpf_events *events);
void traza_bpf_events_cleanup(struct traza_bpf_events *events);

/* The field that @path starts with, or NULL. *@index is that of an element, or -1 for none. */
struct traza_bpf_field *traza_bpf_event_field(const struct traza_bpf_event *event, const char *path,
					      int *index);

static inline bool traza_bpf_event_is_call(const struct traza_bpf_event *event)
{
	return event->hook == TRAZA_BPF_CALL_ENTRY || event->hook == TRAZA_BPF_CALL_EXIT;
}

static inline bool traza_bpf_event_in_user_space(const struct traza_bpf_event *event)
{
	return event->probe && event->probe->path;
}

static inline bool traza_bpf_event_is_return(const struct traza_bpf_event *event)
{
	return event->probe && (event->probe->kind == TRAZA_DYNPROBE_KRETPROBE ||
				event->probe->kind == TRAZA_DYNPROBE_URETPROBE);
}
