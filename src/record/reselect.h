/* Changes which events a running recording takes. */
#pragma once

#include "record/summary.h"
#include "select/selection.h"

/* Holds the rules that the recorder borrows after a change. Start from { 0 }. */
struct traza_reselection {
	struct traza_selection channels[TRAZA_CHANNELS_MAX];
};

/* Refuses what cannot be decided in a program as an event fires. A @trigger may use $duration. */
struct traza_error *traza_reselect_check(const struct traza_selection *selection, bool trigger);

/* Carries out a SELECT request. Names that are not in @sites or the recording go to @warnings. */
struct traza_error *traza_reselect_apply(struct traza_reselection *held,
					 struct traza_recorder *recorder, json_object *request,
					 const struct traza_sites *sites, json_object *warnings);
void traza_reselection_cleanup(struct traza_reselection *held);
