/* Finds the route of a request, and makes its answer safe for JavaScript's numbers. */
#include <string.h>

#include "view/api/call.h"

#define STATUS_OK 200
#define STATUS_WRONG_METHOD 405
#define STATUS_UNANSWERABLE 422
#define STATUS_FAILED 500
#define MAX_EXACT "9007199254740992"

enum needs {
	NEEDS_NOTHING,
	NEEDS_TRACE,
	NEEDS_SUMMARIES,
};

static const struct route {
	const char *name;
	traza_route_fn *answer;
	enum needs needs;
	bool posted;
} routes[] = {
	{ "trace", traza_route_trace },
	{ "reload", traza_route_reload, NEEDS_TRACE, .posted = true },
	{ "time", traza_route_time, NEEDS_TRACE },
	{ "names", traza_route_names, NEEDS_TRACE },
	{ "complete", traza_route_complete },
	{ "density", traza_route_density, NEEDS_TRACE },
	{ "plot", traza_route_plot, NEEDS_TRACE },
	{ "cpu", traza_route_cpu, NEEDS_SUMMARIES },
	{ "rows", traza_route_rows, NEEDS_SUMMARIES },
	{ "timeline", traza_route_timeline, NEEDS_SUMMARIES },
	{ "span", traza_route_span, NEEDS_SUMMARIES },
	{ "events", traza_route_events, NEEDS_TRACE },
	{ "event", traza_route_event, NEEDS_TRACE },
	{ "stats", traza_route_stats, NEEDS_TRACE },
	{ "report", traza_route_report, NEEDS_TRACE },
	{ "locks", traza_route_locks, NEEDS_TRACE },
	{ "latency", traza_route_latency, NEEDS_TRACE },
	{ "why", traza_route_why, NEEDS_TRACE },
	{ "control", traza_route_control },
	{ "control/processes", traza_route_processes },
	{ "control/events", traza_route_offers },
	{ "control/start", traza_route_start, .posted = true },
	{ "control/pause", traza_route_pause, .posted = true },
	{ "control/resume", traza_route_resume, .posted = true },
	{ "control/snapshot", traza_route_snapshot, .posted = true },
	{ "control/stop", traza_route_stop, .posted = true },
	{ "control/open", traza_route_open, .posted = true },
};

static struct traza_error *refuse(struct traza_api_call *call, unsigned int status,
				  const char *message)
{
	call->status = status;
	return traza_error_new(TRAZA_ERR_FAILED, "%s", message);
}

static struct traza_error *follow(struct traza_api_call *call, const struct route *route,
				  const struct traza_text *body)
{
	const char *failure = NULL;

	if (route->posted != (body != NULL))
		return refuse(call, STATUS_WRONG_METHOD,
			      route->posted ? "this route takes POST" : "this route takes GET");
	if (body) {
		TRAZA_AUTO(error)
		struct traza_error *err =
			traza_object_parse(traza_text_string(body), body->length, &call->body);

		if (err)
			return refuse(call, TRAZA_STATUS_BAD_REQUEST, traza_error_message(err));
	}
	call->now = traza_viewer_now(call->viewer);
	call->exhibit = call->now.exhibit;
	if (call->exhibit)
		call->atlas = traza_exhibit_atlas(call->exhibit, &failure);
	if (route->needs >= NEEDS_TRACE && !call->exhibit)
		return refuse(call, TRAZA_STATUS_CONFLICT, "no trace is open");
	if (route->needs == NEEDS_SUMMARIES && !call->atlas)
		return refuse(call, TRAZA_STATUS_CONFLICT,
			      failure ?: "the summaries are not ready");
	return route->answer(call);
}

static struct traza_error *dispatch(struct traza_api_call *call, const char *name,
				    const struct traza_text *body)
{
	for (size_t i = 0; i < TRAZA_COUNT(routes); i++) {
		if (strcmp(routes[i].name, name) == 0)
			return follow(call, &routes[i], body);
	}
	return refuse(call, TRAZA_STATUS_NOT_FOUND, "there is no such route");
}

/* Whether the number at @at is the value of a key that names a time. */
static bool is_time(const char *start, const char *at)
{
	return at - start >= 6 && memcmp(at - 4, "ts\":", 4) == 0 &&
	       (at[-5] == '"' || at[-5] == '_');
}

static bool is_inexact(const char *digits, size_t count)
{
	return count > strlen(MAX_EXACT) ||
	       (count == strlen(MAX_EXACT) && memcmp(digits, MAX_EXACT, count) > 0);
}

static const char *after_string(const char *at)
{
	for (at++; *at && *at != '"'; at++)
		at += *at == '\\' && at[1];
	return at + (*at != '\0');
}

static const char *after_digits(const char *at)
{
	while (*at >= '0' && *at <= '9')
		at++;
	return at;
}

/* Puts times, and other integers that a double cannot hold, in quotes. */
static void quote_numbers(struct traza_text *text)
{
	struct traza_text quoted = { 0 };
	const char *start = traza_text_string(text);
	const char *copied = start;

	for (const char *at = start, *end; *at; at = end) {
		const char *digits = at + (*at == '-');

		end = *at == '"' ? after_string(at) : after_digits(digits);
		if (end == digits) {
			end = at + 1;
		} else if (*at != '"' && (*end == '.' || *end == 'e' || *end == 'E')) {
			end += strspn(end, ".eE+-0123456789");
		} else if (*at != '"' &&
			   (is_time(start, at) || is_inexact(digits, (size_t)(end - digits)))) {
			traza_text_append(&quoted, copied, (size_t)(at - copied));
			traza_text_printf(&quoted, "\"%.*s\"", (int)(end - at), at);
			copied = end;
		}
	}
	if (copied == start)
		return;
	traza_text_add(&quoted, copied);
	quoted.failed |= text->failed;
	traza_text_cleanup(text);
	*text = quoted;
}

void traza_api_answer(struct traza_api_call *call, const char *route, const struct traza_text *body)
{
	TRAZA_AUTO(error) struct traza_error *err = dispatch(call, route, body);

	if (!err) {
		call->status = STATUS_OK;
		quote_numbers(&call->out);
		return;
	}

	enum traza_error_kind kind = traza_error_kind(err);

	if (!call->status)
		call->status = kind == TRAZA_ERR_USAGE	 ? TRAZA_STATUS_BAD_REQUEST
			       : kind == TRAZA_ERR_NOMEM ? STATUS_FAILED
							 : STATUS_UNANSWERABLE;
	traza_text_clear(&call->out);
	traza_api_error(&call->out, err, call->parameter);
}
