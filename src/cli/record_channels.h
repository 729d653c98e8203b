/* Turns the options whose order matters into channels with their rules, and a trigger. */
#pragma once

#include "cli/record_options.h"

/* Channels take their size and mode from @usual, unless they name their own. */
struct traza_error *traza_record_plan_channels(struct traza_record_plan *plan,
					       const struct traza_ordered_options *options,
					       const struct traza_channel_spec *usual);
