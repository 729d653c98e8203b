#include "ltt/line.h"

#include <inttypes.h>

#include "output/events.h"

/* Most text is plain, and is copied in one pass. */
static char *put_text(struct traza_text *out, char *at, const char *text, size_t length)
{
	size_t plain = 0;

	at = traza_put_room(out, at, length);
	for (; at && plain < length && text[plain] >= ' ' && text[plain] <= '~'; plain++)
		*at++ = text[plain];
	if (!at || plain == length)
		return at;
	traza_put_finish(out, at);
	traza_text_add_visible(out, text + plain, length - plain);
	return out->failed ? NULL : traza_put_start(out);
}

static char *put_word(struct traza_text *out, char *at, const char *before, const char *word)
{
	return put_text(out, traza_put_string(out, at, before), word, strlen(word));
}

static char *put_number(struct traza_text *out, char *at, const char *before, int64_t number)
{
	at = traza_put_string(out, at, before);
	return at ? traza_put_signed(at, number) : NULL;
}

static char *put_time(char *at, uint64_t ns)
{
	return traza_put_nanoseconds(traza_put_unsigned(at, ns / TRAZA_NS_PER_SEC),
				     (uint32_t)(ns % TRAZA_NS_PER_SEC));
}

static char *put_integer(struct traza_text *out, char *at, const struct traza_value *value)
{
	size_t place = 0;

	if (value->class->base == 16) {
		char *digit = TRAZA_PUT(at, "0x");

		at = traza_put_radix(digit, value->u, 4, 1);
		for (; digit < at; digit++)
			*digit |= 'a' - 'A'; /* The figures have that bit already. */
	} else {
		at = value->class->is_signed ? traza_put_signed(at, value->i)
					     : traza_put_unsigned(at, value->u);
	}
	for (const char *label;
	     value->class->mappings && (label = traza_value_next_label(value, &place));)
		at = traza_put_string(out, put_word(out, at, " [", label), "]");
	return at;
}

/* LTTV had only integers and strings. The rest look as in traza print. */
static char *put_value(struct traza_text *out, char *at, const struct traza_value *value)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	if (!at)
		return NULL;
	if (traza_field_is_integer(value->class))
		return put_integer(out, at, value);
	if (traza_field_is_string(value->class))
		return traza_put_string(
			out, put_text(out, TRAZA_PUT(at, "\""), value->text, value->count), "\"");
	if (!traza_put_finish(&text, traza_put_text_value(&text, traza_put_start(&text), value)))
		return NULL;
	return put_text(out, at, text.data, text.length);
}

static char *put_fields(struct traza_text *out, char *at, const struct traza_value *payload)
{
	bool any = false;

	for (uint32_t i = 0; payload->class && i < payload->count; i++) {
		const struct traza_member *member = &payload->class->members[i];

		if (member->class->hidden)
			continue;
		at = put_word(out, at, any ? ", " : " { ", member->name);
		at = put_value(out, traza_put_string(out, at, " = "), &payload->items[i]);
		any = true;
	}
	return traza_put_string(out, at, any ? " }\n" : "\n");
}

bool traza_lttv_add_line(struct traza_text *out, const struct traza_lttv_row *row,
			 const struct traza_fields *fields)
{
	const char *const *texts = row->texts;
	const int64_t *numbers = row->numbers;
	uint64_t time = (uint64_t)numbers[TRAZA_LTTV_TIME];
	bool early = numbers[TRAZA_LTTV_TIME] < 0;
	char *at = put_word(out, traza_put_start(out), "", texts[TRAZA_LTTV_CHANNEL]);

	at = put_word(out, at, ".", texts[TRAZA_LTTV_EVENT]);
	at = traza_put_string(out, at, early ? ": -" : ": ");
	at = at ? put_time(at, early ? -time : time) : NULL;
	at = put_word(out, at, " (", texts[TRAZA_LTTV_TRACE]);
	at = put_word(out, at, "/", texts[TRAZA_LTTV_CHANNEL]);
	at = put_number(out, at, "_", numbers[TRAZA_LTTV_CPU]);
	at = put_number(out, at, "), ", numbers[TRAZA_LTTV_PID]);
	at = put_number(out, at, ", ", numbers[TRAZA_LTTV_TGID]);
	at = put_word(out, at, ", ", texts[TRAZA_LTTV_NAME]);
	at = put_word(out, at, ", ", texts[TRAZA_LTTV_BRAND]);
	at = put_number(out, at, ", ", numbers[TRAZA_LTTV_PPID]);
	at = put_word(out, at, ", 0x0, ", texts[TRAZA_LTTV_MODE]);
	return traza_put_finish(out, put_fields(out, at, &fields->scopes[TRAZA_SCOPE_PAYLOAD]));
}

void traza_lttv_add_time(struct traza_text *out, uint64_t ns)
{
	traza_text_printf(out, "%" PRIu64 ".%09" PRIu64, ns / TRAZA_NS_PER_SEC,
			  ns % TRAZA_NS_PER_SEC);
}
