/*
 * Instances whose recorder has died, and of which this runtime folder knows nothing: the recorder
 * had another, which may have gone with its container. A stray is named traza-ID, by its recording.
 */
#pragma once

#include "base/error.h"
#include "control/json.h"

/* Adds their names to the array @names. @folder is the runtime folder. */
void traza_kstrays_list(int tracefs, int folder, json_object *names);
bool traza_kstray_is_name(const char *word);
/* Removes the instances and probes of @name, and with them the events in their rings. */
struct traza_error *traza_kstray_remove(int folder, const char *name);
