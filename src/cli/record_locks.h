/* What --locks and --order mean for a recording's plan. */
#pragma once

#include "cli/record_options.h"

/* Once the plan has its target and its channels. */
struct traza_error *traza_record_plan_locks(struct traza_record_plan *plan,
					    const struct traza_record_args *args);

/* Warns if the plan's program will not take the library. Programs that it starts still may. */
void traza_record_check_locks(const struct traza_record_plan *plan);
