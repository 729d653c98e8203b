/* One request to the API of docs/viewer-api.md: its parameters, its answer, and the routes. */
#pragma once

#include <inttypes.h>

#include "analysis/states.h"
#include "output/render.h"
#include "select/selection.h"
#include "view/viewer.h"

#define TRAZA_STATUS_BAD_REQUEST 400
#define TRAZA_STATUS_NOT_FOUND 404
#define TRAZA_STATUS_CONFLICT 409

/* Start from the first three members, under TRAZA_AUTO(api_call). */
struct traza_api_call {
	struct traza_viewer *viewer;
	const char *(*look_up)(void *context, const char *name); /* in the query string */
	void *context;

	unsigned int status; /* of HTTP. A route may set it for its error; else the kind decides */
	/* Routes write times as plain numbers, and those that JavaScript would round are quoted
	 * later. */
	struct traza_text out;

	struct traza_showing_now now;
	struct traza_exhibit *exhibit;	 /* that of @now */
	const struct traza_atlas *atlas; /* NULL until the summaries are ready */
	json_object *body;
	const char *parameter; /* that the error is about */
	struct traza_selection selection;
};

/* Sets the status and the answer. @body is NULL unless it was posted. */
void traza_api_answer(struct traza_api_call *call, const char *route,
		      const struct traza_text *body);
void traza_api_call_cleanup(struct traza_api_call *call);

/* For routes. A parameter that is empty counts as absent, and leaves *@out as it is. */

const char *traza_api_text(const struct traza_api_call *call,
			   const char *name); /* NULL if absent */
struct traza_error *traza_api_need(struct traza_api_call *call, const char *name, const char **out);
struct traza_error *traza_api_integer(struct traza_api_call *call, const char *name, int64_t least,
				      int64_t most, int64_t *out);
/* Sets *@out to the place of the word among @choices, which end with NULL. */
struct traza_error *traza_api_choice(struct traza_api_call *call, const char *name,
				     const char *const *choices, int *out);
/* `begin` and `end`; by default they are open. */
struct traza_error *traza_api_pass(struct traza_api_call *call, struct traza_pass *out);
/* `begin`, `end` and `width`; by default the range is the trace's. */
struct traza_error *traza_api_axis(struct traza_api_call *call, struct traza_axis *out);
/* Adds to call->selection. Each text may be NULL or "". */
struct traza_error *traza_api_select(struct traza_api_call *call, const char *select,
				     const char *exclude, const char *filter);
/* The same from `select`, `exclude` and `filter`. */
struct traza_error *traza_api_rules(struct traza_api_call *call, const struct traza_rules **out);
/* Passes @err on, which may be NULL, as one about the parameter @name. */
struct traza_error *traza_api_blame(struct traza_api_call *call, const char *name,
				    struct traza_error *err);
/* Passes on @err, from a walk of the summaries. If they are damaged, they are built again. */
struct traza_error *traza_api_walked(struct traza_api_call *call, struct traza_error *err);

/* A comma, unless an array or an object has just been opened; and then "KEY": unless it is NULL. */
void traza_api_key(struct traza_text *out, const char *key);
void traza_api_string(struct traza_text *out, const char *key, const char *text); /* NULL is null */
void traza_api_time(struct traza_text *out, const char *key, int64_t time);
void traza_api_id(struct traza_text *out, const char *key, int64_t id); /* null if it is negative */
/* Opens an object, with its "begin_ts" and "end_ts". */
void traza_api_open_range(struct traza_text *out, int64_t begin, int64_t end);
/* The object of an error. */
void traza_api_error(struct traza_text *out, const struct traza_error *err, const char *parameter);
/* The member "warnings", on the names in @rules that the trace lacks. */
struct traza_error *traza_api_warnings(struct traza_api_call *call,
				       const struct traza_rules *rules);

/* Besides those of enum traza_evidence. */
#define TRAZA_SAW_SCOPES (1U << 16)
#define TRAZA_SAW_LOCKS (1U << 17)
#define TRAZA_THREADS_NEED                                                             \
	(TRAZA_SAW_SCOPES | TRAZA_SAW_LOCKS | TRAZA_SAW_SWITCHES | TRAZA_SAW_WAKEUPS | \
	 TRAZA_SAW_SYSCALLS)
#define TRAZA_RESOURCES_NEED \
	(TRAZA_SAW_SWITCHES | TRAZA_SAW_IRQS | TRAZA_SAW_SOFTIRQS | TRAZA_SAW_ISSUES)

/* The member @key, with those of @families that the trace does not declare. */
void traza_api_lacks(struct traza_api_call *call, const char *key, unsigned int families);
/* The member "event": the id of an event at @time, of the thread @tid if there is one such. */
struct traza_error *traza_api_event_at(struct traza_api_call *call, int64_t time, int64_t tid,
				       const char *name);

typedef struct traza_error *traza_route_fn(struct traza_api_call *call);

traza_route_fn traza_route_trace, traza_route_reload, traza_route_time;
traza_route_fn traza_route_names, traza_route_complete;
traza_route_fn traza_route_density, traza_route_plot, traza_route_cpu;
traza_route_fn traza_route_rows, traza_route_timeline, traza_route_span;
traza_route_fn traza_route_events, traza_route_event;
traza_route_fn traza_route_stats, traza_route_report, traza_route_locks, traza_route_latency,
	traza_route_why;
traza_route_fn traza_route_control, traza_route_processes, traza_route_offers, traza_route_start,
	traza_route_pause, traza_route_resume, traza_route_snapshot, traza_route_stop,
	traza_route_open;

/* The rows of `rows`. */
#define TRAZA_MAX_ROWS 256

struct traza_row_list {
	size_t count;
	uint32_t ids[TRAZA_MAX_ROWS];
};

struct traza_error *traza_api_rows(struct traza_api_call *call, struct traza_row_list *out);
/* The member "name". */
void traza_api_row_name(struct traza_api_call *call, const struct traza_summary_row *row);
