#include "select/glob.h"

/* Steps over one byte and the UTF-8 continuation bytes after it. */
static const char *skip_character(const char *text, const char *end)
{
	do
		text++;
	while (text < end && ((uint8_t)*text & 0xc0) == 0x80);
	return text;
}

bool traza_glob_matches(const char *pattern, size_t pattern_length, const char *text,
			size_t text_length)
{
	const char *pattern_end = pattern + pattern_length;
	const char *text_end = text + text_length;
	/* Only the latest star is ever tried again: it can take whatever an earlier one could. */
	const char *after_star = NULL;
	const char *star_end = NULL;

	while (text < text_end) {
		size_t left = (size_t)(pattern_end - pattern);
		size_t escape = left > 1 && *pattern == '\\';

		if (left && *pattern == '*') {
			if (left == 1)
				return true;
			after_star = ++pattern;
			star_end = text;
		} else if (left && *pattern == '?') {
			pattern++;
			text = skip_character(text, text_end);
		} else if (left && pattern[escape] == *text) {
			pattern += escape + 1;
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++star_end;
		} else {
			return false;
		}
	}
	while (pattern < pattern_end && *pattern == '*')
		pattern++;
	return pattern == pattern_end;
}
