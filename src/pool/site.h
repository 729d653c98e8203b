/* Turns what the macros left in a program into event classes. Nothing here allocates. */
#pragma once

#include "pool/class.h"

/* Writes "provider:name" for the site whose strings are @text. Longer names are cut. */
void traza_site_name(const char *text, const char *suffix, char name[TRAZA_EVENT_NAME_MAX + 1]);

/*
 * Writes the class of @site's event, or of its scope's end, to @out, which has room for
 * TRAZA_CLASS_SIZE_MAX bytes. @text has all of the site's strings. @labels may be NULL.
 */
void traza_site_describe(const struct traza_site *site, const char *text,
			 const struct traza_labels *labels, bool scope_end,
			 struct traza_class_record *out);
