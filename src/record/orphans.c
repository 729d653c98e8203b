#include "record/orphans.h"

#include <fcntl.h>

#include "control/registry.h"
#include "record/kernel/rescue.h"
#include "record/place.h"
#include "record/salvage.h"

struct search {
	const struct traza_runtime *runtime;
	json_object *known; /* the ids of the entries */
	json_object *paths;
};

/* 0 unless @name is a pool's. */
static uint64_t id_of(const char *name)
{
	const char *digits = strrchr(name, '-');
	uint64_t id = digits ? strtoull(digits + 1, NULL, 16) : 0;

	return strcmp(name, traza_folder_file_name(TRAZA_POOL_FILE, id).text) == 0 ? id : 0;
}

static int look_at(void *context, int folder, const char *name)
{
	struct search *search = context;
	TRAZA_AUTO(text) struct traza_text path = { 0 };

	if (!id_of(name))
		return 0;
	for (size_t i = 0; i < traza_object_count(search->known); i++) {
		if (json_object_get_uint64(json_object_array_get_idx(search->known, i)) ==
		    id_of(name))
			return 0;
	}

	TRAZA_AUTO(fd) int fd = traza_place_open(folder, name, O_RDONLY);

	traza_text_printf(&path, "%s/%s", search->runtime->path, name);
	if (fd >= 0 && !traza_salvage_is_served(fd))
		traza_object_append(search->paths,
				    json_object_new_string(traza_text_string(&path)));
	return 0;
}

/* Adds the ids of the entries to @known. False if one that is just starting has none yet. */
static bool list_known(const struct traza_runtime *runtime, json_object *known)
{
	TRAZA_AUTO(object) json_object *names = NULL;

	traza_error_free(traza_registry_names(runtime->folder, &names));
	for (size_t i = 0; i < traza_object_count(names); i++) {
		TRAZA_AUTO(entry) struct traza_entry *entry = NULL;

		traza_error_free(traza_registry_find(
			runtime->folder,
			json_object_get_string(json_object_array_get_idx(names, i)), &entry));
		if (entry && entry->state == TRAZA_ENTRY_LIVE && !entry->facts)
			return false;
		if (entry && traza_object_count(entry->folders) > 0 && !entry->ending)
			traza_object_append(known, json_object_new_uint64(traza_object_number(
							   entry->facts, "id")));
	}
	return true;
}

json_object *traza_orphans_list(const struct traza_runtime *runtime)
{
	TRAZA_AUTO(object) json_object *known = json_object_new_array();
	struct search search = { runtime, known, json_object_new_array() };

	/* One that is just starting may have a pool that it has neither locked nor named yet. */
	if (list_known(runtime, known))
		traza_place_each(runtime->folder, look_at, &search);
	return search.paths;
}

struct traza_error *traza_orphans_sweep_kernel(const struct traza_runtime *runtime, size_t *count)
{
	TRAZA_AUTO(object) json_object *known = json_object_new_array();

	return list_known(runtime, known) ? traza_krescue_sweep(runtime->folder, known, count)
					  : NULL;
}

bool traza_orphans_was_used(const char *path)
{
	TRAZA_AUTO(fd) int fd = traza_place_open(AT_FDCWD, path, O_RDONLY);
	struct traza_pool_shape shape;
	uint32_t processes = 0;

	/* A pool of sums holds no events. */
	if (read(fd, &shape, sizeof(shape)) == sizeof(shape) && shape.channels[0].annex_size)
		return false;
	return pread(fd, &processes, sizeof(processes), offsetof(struct traza_pool, processes)) <
		       0 ||
	       processes > 0;
}

void traza_orphans_remove(const struct traza_runtime *runtime, const char *path)
{
	traza_book_remove(NULL, runtime, id_of(strrchr(path, '/') + 1));
	unlink(path);
}

void traza_orphans_withdraw(struct traza_runtime *runtime, const char *path)
{
	traza_runtime_withdraw(runtime, id_of(strrchr(path, '/') + 1));
}
