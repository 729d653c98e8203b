/* Tells a recorder of event classes, and of what went wrong. Both need the lock. */
#pragma once

#include "tracer/class.h"

/* Returns the id of @record in the pool, adding it if no process has; or TRAZA_NO_CLASS_ID. */
uint16_t traza_publish_class(const struct traza_attachment *attachment,
			     const struct traza_class_record *record);

/* Some events of this process will be missing, because of the errno value @code. */
void traza_publish_failure(const struct traza_attachment *attachment, int code);
