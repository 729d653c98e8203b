#include "ctf/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "ctf/arena.h"
#include "ctf/origin.h"
#include "ctf/plan.h"

static int64_t saturate(bool negative)
{
	return negative ? TRAZA_TIME_MIN + 1 : TRAZA_TIME_MAX;
}

static uint64_t span_ns(const struct traza_clock_class *clock, uint64_t cycles)
{
	if (clock->frequency == (uint64_t)TRAZA_NS_PER_SEC)
		return cycles;

	double ns = traza_cycles_to_ns(cycles, (double)clock->frequency);

	return ns < 0x1p64 ? (uint64_t)ns : UINT64_MAX;
}

int64_t traza_clock_time(const struct traza_clock_class *clock, uint64_t cycles)
{
	int64_t time;

	if (__builtin_mul_overflow(clock->offset_seconds, TRAZA_NS_PER_SEC, &time))
		return saturate(clock->offset_seconds < 0);
	if (__builtin_add_overflow(time, span_ns(clock, clock->offset_cycles), &time) ||
	    __builtin_add_overflow(time, span_ns(clock, cycles), &time))
		return saturate(false);
	return time;
}

static bool env_is(const struct traza_model *model, const char *name, const char *text)
{
	const char *value = traza_model_env_text(model, name);

	return value && strcmp(value, text) == 0;
}

bool traza_trace_is_own(const struct traza_trace *trace)
{
	/* A kernel trace bears LTTng's name, without which other tools show no system calls. */
	return env_is(trace->model, "tracer_name", "traza") ||
	       env_is(trace->model, "producer", "traza");
}

static int64_t env_number(const struct traza_model *model, const char *name)
{
	const struct traza_env_entry *entry = traza_model_env(model, name);

	return entry && !entry->text ? entry->integer : 0;
}

/*
 * Older LTTng can put an event after its packet's end. The other known faults of producers need no
 * care here: an end of 0 is taken for none, and nothing relies on a packet's begin being before its
 * own first event.
 */
static bool ends_hold(const struct traza_model *model)
{
	int64_t major = env_number(model, "tracer_major");
	int64_t minor = env_number(model, "tracer_minor");
	int64_t patch =
		MAX(env_number(model, "tracer_patch"), env_number(model, "tracer_patchlevel"));
	bool recent = major > 2 || (major == 2 && minor >= 11);

	if (env_is(model, "tracer_name", "lttng-ust"))
		return recent;
	if (env_is(model, "tracer_name", "lttng-modules"))
		return recent || (major == 2 && minor == 10 && patch >= 10) ||
		       (major == 2 && minor == 9 && patch >= 13);
	/* Readers of CTF 1.8 refuse such events, so its producers avoid them. Not so in CTF 2. */
	return model->major == 1;
}

static bool begins_with_whole_time(const struct traza_field_class *context)
{
	for (uint32_t i = 0; context && i < context->member_count; i++) {
		const struct traza_field_class *member = context->members[i].class;

		if ((member->roles & TRAZA_ROLE_PACKET_BEGIN) && member->bits == 64)
			return true;
	}
	return false;
}

static void describe_clock(struct traza_layout *layout, const struct traza_clock_class *clock)
{
	layout->offset_ns = clock ? traza_clock_time(clock, 0) : TRAZA_TIME_MIN;
	if (!clock) {
		layout->max_cycles = UINT64_MAX;
		return;
	}
	layout->frequency = (double)clock->frequency;

	/* A little short of the limit, which leaves room for rounding. */
	double room = (double)(TRAZA_TIME_MAX - MAX(layout->offset_ns, 0)) * (1 - 0x1p-40);
	double cycles = room / 1e9 * layout->frequency;

	layout->max_cycles = cycles < 0x1p64 ? (uint64_t)cycles : UINT64_MAX;
}

static void describe_stream(struct traza_trace *trace, const struct traza_stream_class *stream)
{
	struct traza_layout *layout = &trace->layouts[stream->index];
	struct traza_origin_places common = { 0 };

	describe_clock(layout, stream->clock);
	layout->seekable = stream->clock && begins_with_whole_time(stream->packet_context);
	layout->self_timed = layout->seekable || !stream->clock || trace->model->major != 1;
	traza_origin_locate(&layout->packet_origin, stream->packet_context,
			    TRAZA_SCOPE_PACKET_CONTEXT);
	traza_origin_locate(&common, stream->common_context, TRAZA_SCOPE_COMMON_CONTEXT);
	for (size_t i = 0; i < stream->event_count; i++) {
		const struct traza_event_class *class = stream->events[i];
		struct traza_origin_places *places = &trace->kinds[class->index].origin;

		*places = common;
		traza_origin_locate(places, class->specific_context, TRAZA_SCOPE_SPECIFIC_CONTEXT);
		traza_origin_locate(places, class->payload, TRAZA_SCOPE_PAYLOAD);
	}
}

static int find_gap(const struct traza_trace *trace)
{
	const struct traza_field_class *header = trace->model->packet_header;
	int index = traza_trace_is_own(trace) ? traza_field_member(header, "gap") : -1;

	return index >= 0 && traza_field_is_integer(header->members[index].class) ? index : -1;
}

struct traza_error *traza_trace_new(const char *path, struct traza_model *model, size_t first_kind,
				    struct traza_trace **out)
{
	TRAZA_AUTO(trace) struct traza_trace *trace = calloc(1, sizeof(*trace));

	if (!trace) {
		traza_model_free(model);
		return traza_error_nomem();
	}
	trace->model = model;
	trace->path = traza_arena_string(model->arena, path, strlen(path));
	trace->kinds =
		traza_arena_alloc(model->arena, model->event_count + 1, sizeof(*trace->kinds));
	if (!trace->path || !trace->kinds)
		return traza_error_nomem();
	trace->kernel = env_is(model, "domain", "kernel");
	trace->ends_hold = ends_hold(model);
	trace->gap_member = find_gap(trace);
	trace->gap_in_padding = trace->gap_member < 0 && traza_trace_is_own(trace) &&
				env_number(model, "traza_format") == 1;
	trace->origin = traza_origin_of_model(model);
	for (size_t i = 0; i < model->event_count; i++) {
		const struct traza_event_class *class = model->events[i];

		trace->kinds[i] = (struct traza_kind){ .index = first_kind + i,
						       .name = class->name ?: "<unknown>",
						       .class = class,
						       .trace = trace };
	}
	TRAZA_TRY(traza_plan_trace(trace));
	for (size_t i = 0; i < model->stream_count; i++)
		describe_stream(trace, model->streams[i]);
	*out = TRAZA_MOVE(trace);
	return NULL;
}

void traza_trace_check_recorder(struct traza_trace *trace)
{
	bool active = traza_trace_is_own(trace) && env_is(trace->model, "recording", "active");
	TRAZA_AUTO(fd)
	int fd = active && !trace->archived ? open(trace->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
					    : -1;

	trace->recording = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
	trace->abandoned = active && !trace->recording;
}

void traza_trace_free(struct traza_trace *trace)
{
	if (trace)
		traza_model_free(trace->model);
	free(trace);
}
