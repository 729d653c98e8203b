/* Strings in the encodings that CTF 2 allows. */
#pragma once

#include "ctf/model.h"

/* The bytes before the first zero code unit of @unit bytes, or all the whole units in @limit. */
size_t traza_unicode_length(const uint8_t *bytes, size_t limit, size_t unit);
/*
 * Converts @length bytes of UTF-16 or UTF-32 to at most @length * 3 / 2 bytes at @out, and returns
 * how many. What is no character becomes U+FFFD.
 */
size_t traza_unicode_to_utf8(char *out, const uint8_t *bytes, size_t length,
			     enum traza_encoding encoding);
