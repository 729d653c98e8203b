#include "record/kernel/strays.h"

#include <fcntl.h>

#include "pool/folder.h"
#include "record/kernel/inside.h"
#include "record/place.h"

#define PREFIX "traza"

/* The id in a recording's name, or in that of one of its instances. 0 in any other name. */
static uint64_t id_in(const char *name)
{
	const char *dash = strchr(name, '-');
	uint64_t id = dash ? strtoull(dash + 1, NULL, 16) : 0;
	struct traza_file_name own = traza_folder_file_name(PREFIX, id);

	return strncmp(name, own.text, strlen(own.text)) == 0 ? id : 0;
}

bool traza_kstray_is_name(const char *word)
{
	return id_in(word) && strcmp(word, traza_folder_file_name(PREFIX, id_in(word)).text) == 0;
}

static bool is_stray(const struct traza_ksite *site)
{
	return faccessat(site->folder, traza_kshared_name(site->id, "").text, F_OK, 0) != 0 &&
	       traza_ktracks_are_abandoned(site);
}

struct search {
	struct traza_ksite site;
	json_object *names;
};

static int look_at(void *context, TRAZA_UNUSED int instances, const char *name)
{
	struct search *search = context;

	search->site.id = id_in(name);
	if (search->site.id && is_stray(&search->site))
		traza_object_append_once(search->names,
					 traza_folder_file_name(PREFIX, search->site.id).text);
	return 0;
}

void traza_kstrays_list(int tracefs, int folder, json_object *names)
{
	TRAZA_AUTO(fd) int instances = openat(tracefs, "instances", O_RDONLY | O_CLOEXEC);

	if (instances >= 0)
		traza_place_each(instances, look_at,
				 &(struct search){ { tracefs, folder }, names });
}

struct traza_error *traza_kstray_remove(int folder, const char *name)
{
	TRAZA_AUTO(khalf) struct traza_khalf *half = NULL;

	TRAZA_TRY(traza_khalf_allocate(folder, id_in(name), &half));
	if (is_stray(&half->site))
		return traza_khalf_remove(TRAZA_MOVE(half));
	return traza_error_hint(
		traza_error_new(
			TRAZA_ERR_FAILED,
			"%s is not abandoned: it has gone, its recorder runs, or its events can be saved",
			name),
		"'traza doctor' lists those that are, and 'traza recover' with no name saves the others");
}
