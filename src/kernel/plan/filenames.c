#include "kernel/plan/filenames.h"

#include <stdio.h>

#include "kernel/plan/parts.h"
#include "kernel/tracefs.h"

#define LOOK_AHEAD_MAX 256 /* records */

enum {
	ADDRESS,
	NAME,
	FIELDS
};

bool traza_filenames_are_built_in(int tracefs)
{
	TRAZA_AUTO(kevent) struct traza_kevent *event = NULL;
	TRAZA_AUTO(error)
	struct traza_error *err =
		traza_kevent_load(tracefs, "syscalls", "sys_enter_openat", &event);
	const struct traza_kfield *field = err ? NULL : traza_kevent_field(event, "filename");

	return field && field->place != TRAZA_KFIELD_USER;
}

/* @function returns a struct filename, which begins with the copy and the address of a name. */
static struct traza_error *probe_function(int tracefs, const char *group, unsigned int long_size,
					  const char *function)
{
	char line[200];

	snprintf(line, sizeof(line),
		 "r512:%s/" TRAZA_FILENAMES_EVENT " %s address=+%u($retval):x%u "
		 "name=+0(+0($retval)):string\n",
		 group, function, long_size, 8 * long_size);
	return traza_tracefs_append(tracefs, "kprobe_events", line);
}

/* A compiler may split the function and have its callers skip the start, or copy it into one. */
static struct traza_error *create(int tracefs, const char *group, unsigned int long_size)
{
	TRAZA_AUTO(error)
	struct traza_error *whole =
		probe_function(tracefs, group, long_size, "getname_flags.part.0");

	if (!whole)
		return NULL;
	TRAZA_TRY(probe_function(tracefs, group, long_size, "getname_flags"));
	traza_error_free(probe_function(tracefs, group, long_size, "getname"));
	return NULL;
}

struct traza_error *traza_filenames_open(int tracefs, const char *group, unsigned int long_size,
					 struct traza_kevent **out)
{
	TRAZA_AUTO(kevent) struct traza_kevent *event = NULL;

	traza_error_free(traza_kevent_load(tracefs, group, TRAZA_FILENAMES_EVENT, &event));
	if (!event) {
		TRAZA_TRY(create(tracefs, group, long_size));
		TRAZA_TRY(traza_kevent_load(tracefs, group, TRAZA_FILENAMES_EVENT, &event));
	}
	if (event->field_count != FIELDS)
		return traza_error_new(TRAZA_ERR_FAILED,
				       "the probe has other fields than it was given");
	*out = TRAZA_MOVE(event);
	return NULL;
}

struct traza_kfield_bytes traza_filenames_find(const struct traza_krecord *record,
					       const struct traza_kfield *field)
{
	const struct traza_krecord_origin *origin = record->origin;
	const struct traza_kevent *probe = record->plan->file_name;
	int64_t address = traza_kfield_load(record->bytes + field->offset, field->size, false);
	int64_t tid = traza_kfield_load(record->bytes + record->event->tid_offset, 4, true);

	for (int i = 0; probe && address && origin->peek && i < LOOK_AHEAD_MAX; i++) {
		size_t size;
		const char *next = origin->peek(origin->context, i == 0, &size);

		if (!next)
			break;
		if (size < probe->tid_offset + 4U ||
		    traza_kfield_load(next + probe->tid_offset, 4, true) != tid)
			continue;

		int64_t id = traza_kfield_load(next + probe->type_offset, 2, false);

		if (id == probe->id && size >= probe->size &&
		    traza_kfield_integer(&probe->fields[ADDRESS], next) == address)
			return traza_kfield_bytes(&probe->fields[NAME], next, size);
		if (traza_kplan_is_call(record->plan, (uint16_t)id))
			break;
	}
	return (struct traza_kfield_bytes){ "", 0 };
}
