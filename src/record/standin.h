/* Gets the stand-in for liblttng-ust into the commands that this process starts. */
#pragma once

#include "base/text.h"
#include "symbols/sites.h"

#define TRAZA_NO_STANDIN_VARIABLE "TRAZA_NO_STANDIN"

/*
 * Puts its folder first in LD_LIBRARY_PATH. If the file @program, which may be NULL, would load
 * LTTng's own library even so, it preloads the stand-in too.
 */
struct traza_error *traza_standin_name_in_environment(const char *program);

/* Whether the user wants LTTng left in place. */
bool traza_standin_is_declined(void);

/* Says why @program, which was built for LTTng, did not join its recording. */
void traza_standin_explain_absence(struct traza_text *why, const char *program,
				   const struct traza_sites *sites);
/* Adds a line, if @program may have started one that was built for LTTng and went unseen. */
void traza_standin_explain_misses(struct traza_text *why, const char *program);
