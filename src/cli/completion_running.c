/* Completes the names of recordings and the numbers of processes. */
#include <fcntl.h>
#include <stdio.h>

#include "cli/completion.h"
#include "control/registry.h"
#include "record/maps.h"
#include "record/runtime.h"

/* It does not make the runtime folder, as the commands do. */
void traza_completion_offer_recordings(const struct traza_typed_word *word)
{
	char path[TRAZA_FOLDER_PATH_MAX];
	TRAZA_AUTO(error) struct traza_error *err = traza_runtime_own_path(path);
	TRAZA_AUTO(fd) int folder = err ? -1 : traza_folder_open(AT_FDCWD, path, geteuid(), false);
	TRAZA_AUTO(object) json_object *names = NULL;

	if (folder < 0 || (err = traza_registry_names(folder, &names)))
		return;
	for (size_t i = 0; i < traza_object_count(names); i++)
		traza_completion_offer(
			word, json_object_get_string(json_object_array_get_idx(names, i)), NULL);
}

static void offer_process(void *word, pid_t pid)
{
	struct traza_subject_process process;
	char number[16];

	if (traza_maps_read_status(pid, &process) != 0 || process.zombie ||
	    (geteuid() != 0 && process.user != geteuid()))
		return;
	snprintf(number, sizeof(number), "%d", (int)pid);
	traza_completion_offer(word, number, process.comm);
}

void traza_completion_offer_processes(const struct traza_typed_word *word)
{
	traza_maps_each_process(offer_process, (void *)word);
}
