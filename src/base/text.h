/*
 * A growing piece of text, always NUL-terminated once it has any. Start from { 0 }. When memory
 * runs out it sets @failed and ignores what follows, so callers check once, at the end.
 */
#pragma once

#include "base/util.h"

struct traza_text {
	char *data;
	size_t length;
	size_t capacity;
	bool failed;
};

void traza_text_append(struct traza_text *text, const void *bytes, size_t length);
void traza_text_add(struct traza_text *text, const char *string);
TRAZA_FORMAT(2, 3) void traza_text_printf(struct traza_text *text, const char *format, ...);
/* Adds untrusted bytes so that a terminal shows them: controls and bad UTF-8 become \xNN. */
void traza_text_add_visible(struct traza_text *text, const char *bytes, size_t length);
/* The same, but line feeds stay. */
void traza_text_add_visible_lines(struct traza_text *text, const char *bytes, size_t length);
/* Adds @word, in quotes if a POSIX shell would not read it back as it is. */
void traza_text_add_shell_word(struct traza_text *text, const char *word);
/* The text so far; "" if there is none. */
const char *traza_text_string(const struct traza_text *text);
void traza_text_clear(struct traza_text *text);
void traza_text_cleanup(struct traza_text *text);

/* The length of the well-formed UTF-8 character that starts @bytes, or 0. @length is not 0. */
size_t traza_utf8_length(const char *bytes, size_t length);
/* Whether @word is in @list, where each has a space before it and after it. */
bool traza_is_among(const char *word, const char *list);
