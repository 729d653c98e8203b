/*
 * The signal state that traza was started with. Traza itself ignores SIGPIPE and SIGXFSZ, so a
 * write fails with EPIPE or EFBIG instead. A command that meets a closed pipe just returns its
 * error: one whose traza_error_code() is EPIPE is not printed, and is no failure.
 */
#pragma once

#include <stdbool.h>

/* Saves the dispositions and the mask, then sets traza's own. The first call of main(). */
void traza_signals_init(void);
/* Puts every disposition and the mask back. Safe between fork() and exec(). */
void traza_signals_restore(void);
/* Whether traza was started with @number ignored, as SIGHUP is under nohup. */
bool traza_signals_was_ignored(int number);
