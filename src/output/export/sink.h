/* What a format of `traza export` is told of a trace. All of it lasts only for the call. */
#pragma once

#include "analysis/lock_names.h"
#include "analysis/states.h"
#include "base/text.h"
#include "ctf/fields.h"

/* A number is -1, and @thread NULL, where the trace does not say. */
struct traza_doer {
	const struct traza_thread *thread;
	struct traza_origin origin;
};

struct traza_export_event {
	const struct traza_event *event;
	const struct traza_fields *fields;
	struct traza_doer actor;
	uint64_t number; /* from 1 */
	int64_t time;	 /* if the trace has no clock, its number */
	bool covered;	 /* a slice, a switch or a wake-up stands for it */
};

enum traza_slice_kind {
	TRAZA_SLICE_SCOPE,
	TRAZA_SLICE_KEYED, /* of traza_begin() and traza_end() */
	TRAZA_SLICE_NAMED, /* a pair by its names alone, such as a probe and its return */
	TRAZA_SLICE_CALL,
	TRAZA_SLICE_WAIT,
};

struct traza_slice {
	enum traza_slice_kind kind;
	const char *name; /* lasts as long as the export */
	struct traza_doer actor;
	int64_t begin;
	int64_t end;
	bool whole; /* else one of its halves is missing, and it has no length */
	/* Of a scope: how many begins before it on its thread have the same time. */
	uint32_t ties;
	uint32_t lane; /* of a keyed one: no two that have the same overlap */
	/* The numbers of its events, or 0, and the begin's fields as the sink encoded them. */
	uint64_t begin_event;
	uint64_t end_event;
	const struct traza_text *begin_fields;
	const struct traza_fields *end_fields; /* may be NULL */
	const struct traza_system_call *call;
	const struct traza_lock_wait *wait;
};

/* A sched_switch. A thread is NULL for the idle task, and outside a recording's target. */
struct traza_handover {
	int64_t time;
	int64_t cpu;
	const struct traza_thread *threads[2]; /* the one that leaves, and the one that comes */
	int64_t priorities[2];		       /* as the kernel has them: 120 is usual */
};

struct traza_sink;

/* The members from @handover on may be NULL. */
struct traza_sink_operations {
	/* Adds the payload of @fields to @out, in whatever form a slice is to bring back. */
	void (*encode)(struct traza_sink *sink, struct traza_text *out,
		       const struct traza_fields *fields);
	struct traza_error *(*event)(struct traza_sink *sink,
				     const struct traza_export_event *event);
	struct traza_error *(*slice)(struct traza_sink *sink, const struct traza_slice *slice);
	struct traza_error *(*loss)(struct traza_sink *sink, const struct traza_loss *loss);
	struct traza_error *(*finish)(struct traza_sink *sink, const struct traza_states *states);
	void (*free)(struct traza_sink *sink);

	struct traza_error *(*handover)(struct traza_sink *sink,
					const struct traza_handover *handover);
	struct traza_error *(*wakeup)(struct traza_sink *sink, const struct traza_wakeup *wakeup);
	struct traza_error *(*thread_state)(struct traza_sink *sink,
					    const struct traza_interval *interval);
	struct traza_error *(*cpu_state)(struct traza_sink *sink,
					 const struct traza_interval *interval);
};

/* A format's own struct begins with this. */
struct traza_sink {
	const struct traza_sink_operations *operations;
	int64_t first_time; /* of the traces; only a wait or a loss can begin before it */
};

static inline void traza_sink_cleanup(struct traza_sink **sink)
{
	if (*sink)
		(*sink)->operations->free(*sink);
}

/* The first two write to @fd, which they borrow. The last makes the file @path. */
struct traza_error *traza_perfetto_new(int fd, struct traza_sink **out);
struct traza_error *traza_chrome_new(int fd, struct traza_sink **out);
struct traza_error *traza_sqlite_new(const char *path, struct traza_sink **out);

/* For the formats. This adds the payload as a JSON object. */
void traza_sink_encode_json(struct traza_sink *sink, struct traza_text *out,
			    const struct traza_fields *fields);
/* Adds @text with each byte of bad UTF-8 as U+FFFD. */
void traza_sink_add_utf8(struct traza_text *out, const char *text, size_t length);
/* Adds the frames of @stack, one to a line. */
void traza_sink_add_stack(struct traza_text *out, const struct traza_stack *stack);
/* Writes @out to @fd and empties it, if it has grown large or if @all. */
struct traza_error *traza_sink_flush(struct traza_text *out, int fd, bool all);
