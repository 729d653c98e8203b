/* Splits the text of an -e or -x option into selectors, and matches them with names. Runtime. */
#pragma once

#include "select/rules.h"

struct traza_selector {
	const char *text; /* not NUL-terminated */
	size_t length;
	size_t prefix_length; /* of "kernel:", "kprobe:" and the like; else 0 */
	enum traza_selector_kind kind;
	/* A probe may end in a list, "(file:string, line)". It is no part of @length. */
	const char *arguments; /* after the "("; NULL if there is none */
	size_t arguments_length;
};

/* Takes the first selector off *@list, which is NULL after the last. Then it returns false. */
bool traza_selector_next(const char **list, struct traza_selector *out);
bool traza_selector_matches(const struct traza_selector *selector,
			    const struct traza_subject *subject);
/* Whether any selector of @list does. */
bool traza_selector_list_matches(const char *list, const struct traza_subject *subject);

/* Whether @pattern matches the event @name of a system call, by the call's name in the manual. */
bool traza_call_synonym_matches(const char *pattern, size_t length, const char *name);

/* The length of @name without the _begin or _end that makes it half of a pair. */
size_t traza_name_stem_length(const char *name, size_t length);
