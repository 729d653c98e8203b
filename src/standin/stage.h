/*
 * Gathers an event's fields, as a provider hands them over one by one, and then emits it. Stages
 * are the process's, not a thread's, so a field's expression or a signal handler may have events
 * too.
 */
#pragma once

#include "pool/packed.h"
#include "tracer/class.h"

struct traza_stage;

/* Returns NULL if memory has run out; the event is then counted as lost. */
struct traza_stage *traza_stage_open(struct traza_class *class);

/*
 * Adds the next field that is not hidden. @size is in bytes, without a string's NUL, and text may
 * end sooner. What does not fit in an event is cut.
 */
void traza_stage_put(struct traza_stage *stage, const void *bytes, size_t size);
/* Between these two, which come before any other field, it takes the hidden ones instead. */
void traza_stage_begin_hidden(struct traza_stage *stage);
void traza_stage_end_hidden(struct traza_stage *stage);

/* Emits the event, and frees the stage. */
void traza_stage_close(struct traza_stage *stage);
