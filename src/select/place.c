#include "select/place.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define CONTEXT_BEFORE 48 /* bytes shown around the place */
#define CONTEXT_AFTER 24

static bool is_continuation(char byte)
{
	return ((uint8_t)byte & 0xc0) == 0x80;
}

/* Adds [@from, @to) as it will be shown, and returns the columns that it takes. */
static int add_shown(struct traza_text *out, const char *from, const char *to)
{
	size_t start = out->length;
	int columns = 0;

	while (from < to) {
		size_t plain = MIN(strcspn(from, "\t\r\n"), (size_t)(to - from));

		traza_text_add_visible(out, from, plain);
		if (plain == 0)
			traza_text_add(out, " ");
		from += MAX(plain, 1);
	}
	for (size_t i = start; i < out->length; i++)
		columns += !is_continuation(out->data[i]);
	return columns;
}

static size_t column_of(const char *text, const char *at)
{
	size_t column = 1;

	for (; text < at; text++)
		column += !is_continuation(*text);
	return column;
}

struct traza_error *traza_error_at(const char *text, const char *at, size_t length,
				   const char *format, ...)
{
	TRAZA_AUTO(text) struct traza_text shown = { 0 };
	const char *from = at - MIN(at - text, CONTEXT_BEFORE);
	const char *past = at + strnlen(at, MIN(length, CONTEXT_BEFORE));
	char message[256];
	va_list list;

	va_start(list, format);
	vsnprintf(message, sizeof(message), format, list);
	va_end(list);

	while (from > text && is_continuation(*from))
		from--;
	while (past > at && is_continuation(*past))
		past++;

	const char *to = past + strnlen(past, CONTEXT_AFTER);

	while (is_continuation(*to))
		to++;
	traza_text_add(&shown, from > text ? "  ..." : "  ");

	int indent = (int)shown.length;

	indent += add_shown(&shown, from, at);

	int width = add_shown(&shown, at, past);

	add_shown(&shown, past, to);
	traza_text_printf(&shown, "%s\n%*s^", *to ? "..." : "", indent, "");
	while (--width > 0)
		traza_text_add(&shown, "~");
	return traza_error_locate(
		traza_error_new(TRAZA_ERR_USAGE, "%s\n%s", message, traza_text_string(&shown)),
		column_of(text, at));
}
