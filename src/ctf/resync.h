/*
 * Finds the events after junk in a stream that has no packets to search for, such as a capture of
 * Zephyr's serial port. Only their times can vouch for them, so the stream needs a clock.
 */
#pragma once

#include "ctf/cursor.h"

/* Moves @cursor, which is at junk, to where events go on. *@found is false if it cannot. */
struct traza_error *traza_cursor_resync(struct traza_cursor *cursor, bool *found);
