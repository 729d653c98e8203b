/*
 * Tells when no thread is inside a probe any more, so that its library may be unloaded. Programs
 * built with _LGPL_SOURCE have the reading side inlined, so this keeps LTTng's own scheme: a word
 * for each thread, with its depth in the low half and the period in which it entered in the high.
 */
#pragma once

#include <stdbool.h>

/*
 * Returns once every thread has left the tracepoint that it was in, however long that takes: the
 * probe's code is about to go. Only a process that exits gives up, after two seconds, and gets
 * false. One thread at a time calls it.
 */
bool traza_ust_readers_wait(void);

/* In a child of fork(), where the other threads have gone. */
void traza_ust_readers_forget_others(void);
