#include "cli/marks.h"

#include <errno.h>

#include "control/registry.h"
#include "record/runtime.h"
#include "tracer/process.h"
#include "traza.h"

/* Defined here, so that the library does not start with every command: see tracer/load.c. */
const uint32_t *traza_generation = traza_before_start;

static int open_listed_pool(const struct traza_entry *entry, uint64_t id, int flags, uint64_t *size)
{
	json_object *folder = json_object_array_get_idx(entry->folders, 0);
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = NULL;

	traza_error_free(traza_runtime_open_in((pid_t)traza_object_number(folder, "root"),
					       traza_object_string(folder, "path"), NULL,
					       &runtime));
	if (!runtime)
		return -ENOENT;
	return traza_runtime_open_file(runtime, traza_folder_file_name(TRAZA_POOL_FILE, id).text,
				       flags, size);
}

/* With -p, a recording's pool is in its target's folder, which may be another user's. */
static int open_elsewhere(uint64_t id, int flags, uint64_t *size)
{
	TRAZA_AUTO(runtime) struct traza_runtime *own = NULL;
	TRAZA_AUTO(object) json_object *names = NULL;

	traza_error_free(traza_runtime_open_own(&own));
	if (own)
		traza_error_free(traza_registry_names(own->folder, &names));
	for (size_t i = 0; own && i < traza_object_count(names); i++) {
		const char *name = json_object_get_string(json_object_array_get_idx(names, i));
		TRAZA_AUTO(entry) struct traza_entry *entry = NULL;

		traza_error_free(traza_registry_find(own->folder, name, &entry));
		if (entry && traza_object_number(entry->facts, "id") == id &&
		    traza_object_count(entry->folders) > 0)
			return open_listed_pool(entry, id, flags, size);
	}
	return -ENOENT;
}

bool traza_marks_start(bool everywhere)
{
	traza_process.joins_all = everywhere;
	traza_process.open_elsewhere = open_elsewhere;
	traza_process_load();
	return traza_enabled(userspace, event);
}

bool traza_marks_write(const char *text)
{
	traza_event(userspace, event, text);
	return traza_enabled(userspace, event);
}
