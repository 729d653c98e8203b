/* Makes traza an instrumented program itself, with the one event userspace:event. */
#pragma once

#include <stdbool.h>

/*
 * Joins all of this user's recordings if @everywhere, else those that any program would. Both
 * return whether a recording takes the event.
 */
bool traza_marks_start(bool everywhere);
bool traza_marks_write(const char *text);
