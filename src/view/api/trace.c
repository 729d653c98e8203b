/* The routes about the trace as a whole. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analysis/moment.h"
#include "analysis/states.h"
#include "base/units.h"
#include "view/api/call.h"

#define DAMAGE_TOLD 20

TRAZA_FORMAT(3, 4)
static void add_notice(struct traza_text *out, const char *kind, const char *format, ...)
{
	char text[1024];
	va_list list;

	va_start(list, format);
	vsnprintf(text, sizeof(text), format, list);
	va_end(list);
	traza_api_key(out, NULL);
	traza_text_add(out, "{");
	traza_api_string(out, "kind", kind);
	traza_api_string(out, "text", text);
	traza_text_add(out, "}");
}

/* The summaries remember the damage that only a whole pass finds. */
static void add_damage(struct traza_api_call *call)
{
	const struct traza_atlas *atlas = call->atlas;
	size_t count = 0;

	for (const char *text;
	     !atlas && (text = traza_reader_damage(call->exhibit->reader, count));) {
		if (count++ < DAMAGE_TOLD)
			add_notice(&call->out, "damage", "%s", text);
	}
	for (size_t i = 0; atlas && i < atlas->index->notes; i++) {
		const struct traza_summary_note *note = &atlas->notes[i];

		if (!note->is_damage || count++ < DAMAGE_TOLD)
			add_notice(&call->out, note->is_damage ? "damage" : "limit", "%s",
				   atlas->text + note->text);
	}
	if (count > DAMAGE_TOLD)
		add_notice(&call->out, "damage", "%zu more files are damaged.",
			   count - DAMAGE_TOLD);
}

static void add_loss(struct traza_text *out, uint64_t count, const char *noun, const char *when)
{
	if (count)
		add_notice(out, "loss", "%s %s%s lost%s.", traza_count_format(count).text, noun,
			   count == 1 ? " was" : "s were", when);
}

static void add_notices(struct traza_api_call *call, bool growing)
{
	struct traza_text *out = &call->out;
	const struct traza_trace *trace;

	traza_text_add(out, ",\"notices\":[");
	if (growing)
		add_notice(
			out, "growing",
			"The trace is still being written, or has changed. This is what it held when it was opened.");
	for (size_t i = 0; (trace = traza_reader_trace(call->exhibit->reader, i)); i++) {
		if (trace->abandoned)
			add_notice(
				out, "abandoned",
				"%s: its recorder did not finish it, so the last events may be missing.",
				trace->path);
	}
	if (call->atlas) {
		add_loss(out, call->atlas->index->lost_events, "event", "");
		add_loss(out, call->atlas->index->lost_packets, "whole packet", "");
		add_loss(out, call->atlas->index->lost_earlier, "event",
			 " before the trace starts, or in its first packets");
	}
	add_damage(call);
	traza_text_add(out, "]");
}

static void add_names(struct traza_text *out, const struct traza_holding *holding)
{
	TRAZA_AUTO(heap) char *real = realpath(holding->paths[0], NULL);

	traza_api_string(out, "name", basename(real ?: holding->paths[0]));
	traza_text_add(out, ",\"paths\":[");
	for (size_t i = 0; i < holding->count; i++)
		traza_api_string(out, NULL, holding->paths[i]);
	traza_text_add(out, "]");
}

static void add_progress(struct traza_api_call *call)
{
	struct traza_exhibit *exhibit = call->exhibit;
	/* Relaxed: it is only shown. */
	double done = (double)atomic_load_explicit(&exhibit->progress, memory_order_relaxed) /
		      TRAZA_PROGRESS_DONE;
	const char *failure;

	traza_exhibit_atlas(exhibit, &failure);
	traza_text_printf(&call->out,
			  ",\"summaries\":{\"state\":\"%s\",\"progress\":%.3f,\"cached\":%s",
			  call->atlas ? "ready"
			  : failure   ? "failed"
				      : "building",
			  call->atlas ? 1 : MIN(done, 0.999), exhibit->cached ? "true" : "false");
	if (failure)
		traza_api_string(&call->out, "error", failure);
	traza_text_add(&call->out, "}");
}

static void add_lacks(struct traza_api_call *call)
{
	traza_text_add(&call->out, ",\"lacks\":{");
	traza_api_lacks(call, "threads", TRAZA_THREADS_NEED);
	traza_api_lacks(call, "resources", TRAZA_RESOURCES_NEED);
	traza_api_lacks(call, "cpu", TRAZA_SAW_SWITCHES);
	traza_api_lacks(call, "scopes", TRAZA_SAW_SCOPES);
	traza_api_lacks(call, "locks", TRAZA_SAW_LOCKS);
	traza_text_add(&call->out, "}");
}

static long utc_offset(int64_t time)
{
	time_t seconds = time == TRAZA_TIME_MIN ? 0 : (time_t)(time / TRAZA_NS_PER_SEC);
	struct tm parts;

	return localtime_r(&seconds, &parts) ? parts.tm_gmtoff : 0;
}

struct traza_error *traza_route_trace(struct traza_api_call *call)
{
	struct traza_exhibit *exhibit = call->exhibit;
	struct traza_text *out = &call->out;

	traza_text_printf(out, "{\"open\":%s,\"generation\":%" PRIu64 ",\"version\":\"%s\"",
			  exhibit ? "true" : "false", call->now.generation, TRAZA_VERSION_TEXT);
	if (!exhibit) {
		traza_text_add(out, "}");
		return NULL;
	}

	const struct traza_summary_index guess = { .events = (uint64_t)traza_sketch_count(
							   &exhibit->sketch, TRAZA_TIME_MIN,
							   TRAZA_TIME_MAX) };
	const struct traza_summary_index *index = call->atlas ? call->atlas->index : &guess;
	struct traza_summary_key key = traza_depot_key(exhibit->reader);
	bool growing = exhibit->growing || memcmp(&key, &exhibit->key, sizeof(key)) != 0;

	add_names(out, call->now.holding);
	traza_api_time(out, "first_ts", exhibit->first);
	traza_api_time(out, "last_ts", exhibit->last);
	traza_text_printf(out,
			  ",\"bytes\":%" PRIu64 ",\"utc_offset_s\":%ld,\"events\":%" PRIu64
			  ",\"approximate\":%s,\"lost\":%" PRIu64 ",\"lost_packets\":%" PRIu64
			  ",\"growing\":%s",
			  traza_reader_size(exhibit->reader), utc_offset(exhibit->first),
			  index->events, call->atlas ? "false" : "true", index->lost_events,
			  index->lost_packets, growing ? "true" : "false");
	add_notices(call, growing);
	add_progress(call);
	add_lacks(call);
	traza_text_add(out, "}");
	return NULL;
}

static struct traza_error *show(struct traza_api_call *call, const struct traza_holding *holding)
{
	TRAZA_TRY(traza_viewer_show(call->viewer, holding));
	traza_exhibit_free(call->now.exhibit);
	call->now = traza_viewer_now(call->viewer);
	call->exhibit = call->now.exhibit;
	call->atlas = traza_exhibit_atlas(call->exhibit, NULL);
	return traza_route_trace(call);
}

struct traza_error *traza_route_reload(struct traza_api_call *call)
{
	return show(call, call->now.holding);
}

struct traza_error *traza_route_open(struct traza_api_call *call)
{
	json_object *id = traza_object_member(call->body, "id", json_type_int);
	int64_t index = id ? json_object_get_int64(id) : -1;
	const struct traza_holding *holding =
		index >= 0 && index < INT32_MAX ? traza_viewer_holding(call->viewer, (size_t)index)
						: NULL;

	if (!holding)
		return traza_api_blame(
			call, "id",
			traza_error_new(TRAZA_ERR_USAGE,
					"'id' must be that of one of the traces of api/control"));
	return show(call, holding);
}

struct traza_error *traza_route_time(struct traza_api_call *call)
{
	const struct traza_exhibit *exhibit = call->exhibit;
	struct traza_moment moment;
	const char *text;
	int64_t utc = 0;

	TRAZA_TRY(traza_api_need(call, "text", &text));
	TRAZA_TRY(traza_api_integer(call, "utc", 0, 1, &utc));
	text += strspn(text, " \t\r\n");

	/* A line of print starts with its time, in brackets. */
	size_t length = *text == '[' && strchr(text, ']') ? strcspn(text, "]") + 1 : strlen(text);

	while (length && strchr(" \t\r\n", text[length - 1]))
		length--;

	TRAZA_AUTO(heap) char *time = strndup(text, length);

	TRAZA_NEED(time);
	TRAZA_TRY(traza_api_blame(call, "text", traza_moment_parse(time, utc, false, &moment)));
	if (exhibit->first == TRAZA_TIME_MIN)
		return traza_error_new(TRAZA_ERR_FAILED, "no event of this trace has a time");
	traza_text_printf(&call->out, "{\"ts\":%" PRId64 "}",
			  traza_moment_time(&moment, exhibit->first, exhibit->last));
	return NULL;
}
