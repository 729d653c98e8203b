/* The routes that choose what to record, and record it. None takes a path or a command. */
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "kernel/tracefs.h"
#include "record/maps.h"
#include "view/api/call.h"

#define MAX_COMMAND_BYTES 200
#define MAX_PROCESSES 2000

static pthread_once_t kernel_once = PTHREAD_ONCE_INIT;
static bool has_kernel;

static void try_kernel(void)
{
	TRAZA_AUTO(fd) int folder = -1;
	TRAZA_AUTO(error) struct traza_error *err = traza_tracefs_open(&folder);

	has_kernel = !err;
}

static void add_traces(struct traza_api_call *call)
{
	const struct traza_holding *holding;
	struct traza_text *out = &call->out;

	traza_text_add(out, ",\"traces\":[");
	for (size_t i = 0; (holding = traza_viewer_holding(call->viewer, i)); i++) {
		TRAZA_AUTO(heap) char *real = realpath(holding->paths[0], NULL);

		traza_text_printf(out, "%s{\"id\":%zu,\"open\":%s", i ? "," : "", i,
				  holding == call->now.holding ? "true" : "false");
		traza_api_string(out, "name", basename(real ?: holding->paths[0]));
		traza_api_string(out, "path", real ?: holding->paths[0]);
		traza_api_string(out, "kind", holding->kind);
		traza_text_add(out, "}");
	}
	traza_text_add(out, "]");
}

struct traza_error *traza_route_control(struct traza_api_call *call)
{
	TRAZA_AUTO(object) json_object *status = NULL;

	TRAZA_TRY(traza_studio_ask(&call->viewer->studio, TRAZA_CONTROL_STATUS, &status));
	pthread_once(&kernel_once, try_kernel);
	traza_text_printf(&call->out, "{\"recording\":%s,\"kernel\":%s",
			  status ? traza_object_text(status) : "null",
			  has_kernel ? "true" : "false");
	add_traces(call);
	traza_text_add(&call->out, "}");
	return NULL;
}

struct census {
	const char *match;
	struct traza_text lists[2]; /* the others, and the instrumented */
	size_t counts[2];
};

static void traza_census_cleanup(struct census *census)
{
	traza_text_cleanup(&census->lists[0]);
	traza_text_cleanup(&census->lists[1]);
}

/* False for a kernel thread, which has none. */
static bool read_command(pid_t pid, char command[MAX_COMMAND_BYTES + 1])
{
	snprintf(command, MAX_COMMAND_BYTES, "/proc/%d/cmdline", pid);

	TRAZA_AUTO(fd) int fd = open(command, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : read(fd, command, MAX_COMMAND_BYTES);

	for (ssize_t i = 0; i + 1 < length; i++)
		command[i] = (char)(command[i] ?: ' ');
	command[MAX(length, 0)] = '\0';
	return length > 0;
}

static void count_process(void *context, pid_t pid)
{
	struct census *census = context;
	struct traza_subject_process process;
	struct traza_mapped_gate gate;
	char command[MAX_COMMAND_BYTES + 1];
	char number[16];

	snprintf(number, sizeof(number), "%d", pid);
	if (traza_maps_read_status(pid, &process) != 0 || !read_command(pid, command) ||
	    !(strcasestr(command, census->match) || strcasestr(process.comm, census->match) ||
	      strstr(number, census->match)) ||
	    traza_maps_find_gate(&process, &gate) != 0 ||
	    (gate.folder[0] && traza_maps_is_command(&process, &gate)))
		return;

	bool instrumented = gate.folder[0] || gate.has_library;
	struct traza_text *out = &census->lists[instrumented];

	if (census->counts[instrumented]++ >= MAX_PROCESSES)
		return;
	traza_api_key(out, NULL);
	traza_text_printf(out, "{\"pid\":%d,\"instrumented\":%s", pid,
			  instrumented ? "true" : "false");
	traza_api_string(out, "name", process.comm);
	traza_api_string(out, "command", command);
	traza_text_add(out, "}");
}

struct traza_error *traza_route_processes(struct traza_api_call *call)
{
	TRAZA_AUTO(census) struct census census = { traza_api_text(call, "match") ?: "" };

	traza_maps_each_process(count_process, &census);
	TRAZA_NEED(!census.lists[0].failed && !census.lists[1].failed);
	traza_text_printf(&call->out, "{\"processes\":[%s%s%s]}",
			  traza_text_string(&census.lists[1]),
			  census.counts[0] && census.counts[1] ? "," : "",
			  traza_text_string(&census.lists[0]));
	return NULL;
}

struct traza_error *traza_route_offers(struct traza_api_call *call)
{
	int64_t pid = 0, kernel = 0;

	TRAZA_TRY(traza_api_integer(call, "pid", 1, INT32_MAX, &pid));
	TRAZA_TRY(traza_api_integer(call, "kernel", 0, 1, &kernel));
	if (!pid == !kernel)
		return traza_error_new(TRAZA_ERR_USAGE, "give either 'pid' or 'kernel=1'");
	return traza_studio_list((pid_t)pid, &call->out);
}

/* Refuses any other key, so that a slip does not record something else than was meant. */
static struct traza_error *check_keys(struct traza_api_call *call)
{
	static const struct {
		const char *key;
		json_type type;
	} keys[] = {
		{ "pid", json_type_int },	 { "all", json_type_boolean },
		{ "kernel", json_type_boolean }, { "mode", json_type_string },
		{ "select", json_type_string },	 { "exclude", json_type_string },
		{ "filter", json_type_string },
	};
	int known = 0;

	for (size_t i = 0; i < TRAZA_COUNT(keys); i++) {
		TRAZA_TRY(
			traza_api_blame(call, keys[i].key,
					traza_object_check(call->body, keys[i].key, keys[i].type)));
		known += json_object_object_get_ex(call->body, keys[i].key, NULL);
	}
	if (known < json_object_object_length(call->body))
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"the keys are pid, all, kernel, mode, select, exclude and filter");
	return NULL;
}

static struct traza_error *read_take(struct traza_api_call *call, struct traza_take *take)
{
	json_object *body = call->body;
	const char *mode = traza_object_string(body, "mode");
	json_object *pid = traza_object_member(body, "pid", json_type_int);

	TRAZA_TRY(check_keys(call));
	if (!pid == !traza_object_flag(body, "all"))
		return traza_error_new(TRAZA_ERR_USAGE, "give either 'pid' or 'all'");
	if (pid && (json_object_get_int64(pid) < 1 || json_object_get_int64(pid) > INT32_MAX))
		return traza_api_blame(
			call, "pid",
			traza_error_new(TRAZA_ERR_USAGE, "'pid' must be the number of a process"));
	*take = (struct traza_take){
		pid ? json_object_get_int(pid) : 0,   traza_object_string(body, "select"),
		traza_object_string(body, "exclude"), traza_object_string(body, "filter"),
		traza_object_flag(body, "kernel"),    strcmp(mode, "ring") == 0
	};
	if (*mode && !take->ring && strcmp(mode, "disk") != 0)
		return traza_api_blame(
			call, "mode",
			traza_error_new(TRAZA_ERR_USAGE, "'mode' is one of disk, ring"));
	TRAZA_TRY(traza_api_select(call, take->select, take->exclude, take->filter));
	if (traza_selection_find_kind(&call->selection,
				      TRAZA_SELECTOR_UPROBE | TRAZA_SELECTOR_USDT))
		return traza_api_blame(
			call, "select",
			traza_error_hint(
				traza_error_new(
					TRAZA_ERR_USAGE,
					"a probe names a file, which the viewer may not open"),
				"Record it with traza start or traza record."));
	return NULL;
}

/* Makes the trace that @reply tells of one that can be opened. */
static struct traza_error *hold_output(struct traza_api_call *call, const char *kind,
				       json_object *reply)
{
	const char *output = traza_object_string(reply, "output");

	if (*output)
		TRAZA_TRY(traza_viewer_add(call->viewer, kind, &output, 1));
	return traza_route_control(call);
}

struct traza_error *traza_route_start(struct traza_api_call *call)
{
	TRAZA_AUTO(object) json_object *status = NULL;
	struct traza_take take;

	TRAZA_TRY(read_take(call, &take));
	TRAZA_TRY(traza_studio_start(&call->viewer->studio, &take, &status));
	return hold_output(call, "recording", status);
}

static struct traza_error *order(struct traza_api_call *call, enum traza_control_command command)
{
	TRAZA_AUTO(object) json_object *reply = NULL;

	TRAZA_TRY(traza_studio_ask(&call->viewer->studio, command, &reply));
	return command == TRAZA_CONTROL_SNAPSHOT ? hold_output(call, "snapshot", reply)
						 : traza_route_control(call);
}

struct traza_error *traza_route_pause(struct traza_api_call *call)
{
	return order(call, TRAZA_CONTROL_PAUSE);
}

struct traza_error *traza_route_resume(struct traza_api_call *call)
{
	return order(call, TRAZA_CONTROL_RESUME);
}

struct traza_error *traza_route_snapshot(struct traza_api_call *call)
{
	return order(call, TRAZA_CONTROL_SNAPSHOT);
}

struct traza_error *traza_route_stop(struct traza_api_call *call)
{
	return order(call, TRAZA_CONTROL_STOP);
}
