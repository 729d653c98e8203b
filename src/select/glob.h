/* Patterns in which * is any text, ? is one character, and \ makes the next byte plain. */
#pragma once

#include "base/util.h"

/*
 * @text ends at a NUL or after @text_length bytes. At worst, the time is in proportion to the
 * product of the lengths.
 */
bool traza_glob_matches(const char *pattern, size_t pattern_length, const char *text,
			size_t text_length);
