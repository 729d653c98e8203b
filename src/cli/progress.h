/* A line on the terminal that says how far a long read has come. A thread of its own redraws it. */
#pragma once

#include "ctf/reader.h"

struct traza_progress;

/* NULL if there is no terminal to show it on, or no need. */
struct traza_progress *traza_progress_start(struct traza_reader *reader);
void traza_progress_stop(struct traza_progress *progress); /* Accepts NULL. */
