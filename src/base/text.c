#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static bool make_room(struct traza_text *text, size_t extra)
{
	if (!text->failed &&
	    !traza_array_reserve(&text->data, &text->capacity, text->length + extra + 1, 1))
		text->failed = true;
	return !text->failed;
}

void traza_text_append(struct traza_text *text, const void *bytes, size_t length)
{
	if (!length || !make_room(text, length))
		return;
	memcpy(text->data + text->length, bytes, length);
	text->length += length;
	text->data[text->length] = '\0';
}

void traza_text_add(struct traza_text *text, const char *string)
{
	traza_text_append(text, string, strlen(string));
}

void traza_text_printf(struct traza_text *text, const char *format, ...)
{
	va_list list;

	va_start(list, format);
	int length = vsnprintf(NULL, 0, format, list);
	va_end(list);
	if (length < 0)
		text->failed = true;
	if (!make_room(text, (size_t)length))
		return;
	va_start(list, format);
	vsnprintf(text->data + text->length, (size_t)length + 1, format, list);
	va_end(list);
	text->length += (size_t)length;
}

size_t traza_utf8_length(const char *bytes, size_t length)
{
	const uint8_t *at = (const uint8_t *)bytes;

	if (at[0] < 0x80)
		return 1;
	if (at[0] < 0xc2 || at[0] > 0xf4)
		return 0;

	size_t need = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
	/* The second byte rules out overlong forms, surrogates and values past U+10FFFF. */
	uint8_t low = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
	uint8_t high = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;

	if (length < need || at[1] < low || at[1] > high)
		return 0;
	for (size_t i = 2; i < need; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
	}
	return need;
}

void traza_text_add_visible(struct traza_text *text, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length;) {
		uint8_t first = (uint8_t)bytes[i];
		size_t size = traza_utf8_length(bytes + i, length - i);
		bool c1_control = size == 2 && first == 0xc2 && (uint8_t)bytes[i + 1] < 0xa0;

		if (size == 0 || first < 0x20 || first == 0x7f || c1_control) {
			traza_text_printf(text, "\\x%02x", first);
			size = 1;
		} else {
			traza_text_append(text, bytes + i, size);
		}
		i += size;
	}
}

void traza_text_add_visible_lines(struct traza_text *text, const char *bytes, size_t length)
{
	for (size_t start = 0; start < length;) {
		const char *end = memchr(bytes + start, '\n', length - start);
		size_t size = end ? (size_t)(end - bytes) - start : length - start;

		traza_text_add_visible(text, bytes + start, size);
		traza_text_add(text, end ? "\n" : "");
		start += size + 1;
	}
}

void traza_text_add_shell_word(struct traza_text *text, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";

	if (word[0] && !word[strspn(word, plain)]) {
		traza_text_add(text, word);
		return;
	}
	traza_text_add(text, "'");
	for (; *word; word++) {
		if (*word == '\'')
			traza_text_add(text, "'\\''");
		else
			traza_text_append(text, word, 1);
	}
	traza_text_add(text, "'");
}

const char *traza_text_string(const struct traza_text *text)
{
	return text->data ? text->data : "";
}

void traza_text_clear(struct traza_text *text)
{
	text->length = 0;
	if (text->data)
		text->data[0] = '\0';
}

void traza_text_cleanup(struct traza_text *text)
{
	free(text->data);
	*text = (struct traza_text){ 0 };
}

bool traza_is_among(const char *word, const char *list)
{
	size_t length = strlen(word);

	for (const char *at = list; length > 0 && (at = strstr(at + 1, word));) {
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	}
	return false;
}
