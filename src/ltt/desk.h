/*
 * What these commands remember between runs, as the kernel did for LTTng 0.x: the armed set, and
 * the traces that lttctl made. It is the private folder `ltt` in the user's runtime folder, so a
 * restart clears it. A note there is a file with one JSON object.
 */
#pragma once

#include "cli/recordings.h"

#define TRAZA_DESK_FOLDER "ltt"
#define TRAZA_DESK_ARMED "armed" /* a note: "arming", of enum traza_ltt_arming */
#define TRAZA_DESK_LAST "last"	 /* a note: "path", of the trace that was saved last */

struct traza_desk {
	struct traza_runtime *runtime;
	int folder;
	char path[TRAZA_FOLDER_PATH_MAX + sizeof("/" TRAZA_DESK_FOLDER)];
};

/* Waits for its turn: one process at a time has the desk open. */
struct traza_error *traza_desk_open(struct traza_desk **out);
void traza_desk_free(struct traza_desk *desk); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(desk)

/* NULL if there is no such note, or it is damaged. The caller frees it. */
json_object *traza_desk_read(const struct traza_desk *desk, const char *name);
struct traza_error *traza_desk_write(const struct traza_desk *desk, const char *name,
				     json_object *note);
uint64_t traza_desk_arming(const struct traza_desk *desk);

struct traza_desk_name {
	char text[TRAZA_RECORDING_NAME_MAX + 16];
};

/*
 * The note on the recording @name has "id", as its entry does; "off", the mask of the sets that it
 * does not take; "channels", with its name for each; and "write", the real path that -w gave at its
 * creation, if any.
 */
struct traza_desk_name traza_desk_trace_note(const char *name);
/* The folder in which a recording with no -w ends up. */
struct traza_desk_name traza_desk_spare_folder(const char *name);
/* The note on @entry, or NULL if lttctl did not make it. The caller frees it. */
json_object *traza_desk_read_trace(const struct traza_desk *desk, const struct traza_entry *entry);

/* Calls @visit for each live recording that lttctl made. */
struct traza_error *traza_desk_each_trace(const struct traza_desk *desk,
					  struct traza_error *(*visit)(void *context,
								       const char *name,
								       json_object *note),
					  void *context);
