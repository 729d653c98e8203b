/* What can be known of a question's events and fields before a target is watched. */
#pragma once

#include "live/way.h"

/* If the question is of a scope of the kernel or of USDT probes, spells its halves as they are. */
struct traza_error *traza_live_fit(struct traza_question *question,
				   const struct traza_live_target *target);
/*
 * Fills the empty @selection with the events of @side, as a reader can find them: a trace keeps a
 * kernel event's name, but not the group by which a selector may have taken it.
 */
struct traza_error *traza_live_name_plainly(const struct traza_side *side,
					    struct traza_selection *selection);
/* Whether the target's events of @question are partly Traza's own, and partly LTTng's. */
bool traza_live_mixes_tracers(const struct traza_question *question,
			      const struct traza_live_target *target);
/* Refuses an event or a field that the kernel, or an instrumented target, surely lacks. */
struct traza_error *traza_live_check_names(const struct traza_question *question,
					   const struct traza_live_target *target);
