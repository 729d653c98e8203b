#include "select/glob.h"

/* Steps over one byte and the UTF-8 continuation bytes after it. */
static size_t skip_character(const char *text, size_t at, size_t length)
{
	do
		at++;
	while (at < length && ((uint8_t)text[at] & 0xc0) == 0x80);
	return at;
}

bool traza_glob_matches(const char *pattern, size_t pattern_length, const char *text,
			size_t text_length)
{
	const char *end = pattern + pattern_length;
	/* Only the latest star is ever tried again: it can take whatever an earlier one could. */
	const char *after_star = NULL;
	size_t star_end = 0;

	for (size_t at = 0; at < text_length && text[at];) {
		char wanted = pattern < end ? *pattern : '\0';

		if (wanted == '*') {
			after_star = ++pattern;
			star_end = at;
			if (pattern == end)
				return true;
			continue;
		}
		if (wanted == '?') {
			pattern++;
			at = skip_character(text, at, text_length);
			continue;
		}
		if (TRAZA_UNLIKELY(wanted == '\\') && pattern + 1 < end)
			wanted = *++pattern;
		if (wanted == text[at]) {
			pattern++;
			at++;
		} else if (after_star) {
			pattern = after_star;
			at = ++star_end;
		} else {
			return false;
		}
	}
	while (pattern < end && *pattern == '*')
		pattern++;
	return pattern == end;
}
