#include "output/json.h"

#include <math.h>

#define REPLACEMENT "\xef\xbf\xbd"

static char *put_escape(char *at, uint8_t character)
{
	static const char plain[] = "\"\\\n\r\t";
	const char *found = character ? strchr(plain, character) : NULL;

	*at++ = '\\';
	if (!found)
		return traza_put_hex_byte(TRAZA_PUT(at, "u00"), character);
	*at = "\"\\nrt"[found - plain];
	return at + 1;
}

char *traza_json_string(struct traza_text *out, char *at, const char *text, size_t length)
{
	at = traza_put_room(out, at, length * 6);
	if (!at)
		return NULL;
	*at++ = '"';
	for (size_t i = 0, size; i < length; i += size) {
		uint8_t first = (uint8_t)text[i];

		size = 1;
		if (TRAZA_LIKELY(first >= ' ' && first < 0x7f && first != '"' && first != '\\')) {
			*at++ = (char)first;
			continue;
		}
		size = traza_utf8_length(text + i, length - i);
		if (size == 1) {
			at = put_escape(at, first);
		} else if (size == 2 && first == 0xc2 && (uint8_t)text[i + 1] < 0xa0) {
			at = put_escape(at, (uint8_t)text[i + 1]);
		} else {
			at = size ? mempcpy(at, text + i, size) : TRAZA_PUT(at, REPLACEMENT);
			size = MAX(size, 1);
		}
	}
	*at++ = '"';
	return at;
}

char *traza_json_real(char *at, double value, bool single)
{
	if (isfinite(value))
		return traza_put_exact(at, value, single);
	return stpcpy(at, isnan(value) ? "\"NaN\"" : value < 0 ? "\"-Infinity\"" : "\"Infinity\"");
}

static char *put_integer(char *at, const struct traza_value *value)
{
	return value->class->is_signed ? traza_put_signed(at, value->i)
				       : traza_put_unsigned(at, value->u);
}

static char *put_enumeration(struct traza_text *out, char *at, const struct traza_value *value)
{
	size_t place = 0;
	const char *joint = "";

	at = put_integer(TRAZA_PUT(at, "{\"value\":"), value);
	at = TRAZA_PUT(at, ",\"labels\":[");
	for (const char *label; (label = traza_value_next_label(value, &place));) {
		at = traza_json_string(out, traza_put_string(out, at, joint), label, strlen(label));
		joint = ",";
	}
	return traza_put_string(out, at, "]}");
}

static char *put_hex(struct traza_text *out, char *at, const struct traza_value *value)
{
	bool is_array = traza_field_is_array(value->class);

	at = traza_put_room(out, at, (size_t)value->count * 2);
	if (!at)
		return NULL;
	*at++ = '"';
	for (uint32_t i = 0; i < value->count; i++)
		at = traza_put_hex_byte(at, is_array ? (uint8_t)traza_value_element(value, i).u
						     : value->bytes[i]);
	*at++ = '"';
	return at;
}

static char *put_object(struct traza_text *out, char *at, const struct traza_value *value)
{
	const char *joint = "";

	*at++ = '{';
	for (uint32_t i = 0; i < value->count; i++) {
		const struct traza_member *member = &value->class->members[i];

		if (!traza_field_is_data(member->class))
			continue;
		at = traza_put_string(out, at, joint);
		at = traza_json_string(out, at, member->name, strlen(member->name));
		at = traza_json_value(out, traza_put_string(out, at, ":"), &value->items[i]);
		joint = ",";
	}
	return traza_put_string(out, at, "}");
}

static char *put_array(struct traza_text *out, char *at, const struct traza_value *value)
{
	*at++ = '[';
	for (uint32_t i = 0; at && i < value->count; i++) {
		struct traza_value element = traza_value_element(value, i);

		*at = ',';
		at = traza_json_value(out, at + (i > 0), &element);
	}
	return traza_put_string(out, at, "]");
}

char *traza_json_value(struct traza_text *out, char *at, const struct traza_value *value)
{
	const struct traza_field_class *class = value->class;

	at = traza_put_room(out, at, 0);
	if (!at)
		return NULL;
	if (class->kind == TRAZA_FIELD_BOOL || class->mark == TRAZA_MARK_BOOL)
		return value->u ? TRAZA_PUT(at, "true") : TRAZA_PUT(at, "false");

	switch (class->kind) {
	case TRAZA_FIELD_FLOAT:
		return traza_json_real(at, value->f, class->bits == 32);
	case TRAZA_FIELD_STRING:
	case TRAZA_FIELD_STATIC_STRING:
	case TRAZA_FIELD_DYNAMIC_STRING:
		return traza_json_string(out, at, value->text, value->count);
	case TRAZA_FIELD_STATIC_BLOB:
	case TRAZA_FIELD_DYNAMIC_BLOB:
		return put_hex(out, at, value);
	case TRAZA_FIELD_STRUCT:
		return put_object(out, at, value);
	case TRAZA_FIELD_STATIC_ARRAY:
	case TRAZA_FIELD_DYNAMIC_ARRAY:
		return class->mark == TRAZA_MARK_BYTES ? put_hex(out, at, value)
						       : put_array(out, at, value);
	case TRAZA_FIELD_OPTIONAL:
		return value->count ? traza_json_value(out, at, value->items)
				    : TRAZA_PUT(at, "null");
	case TRAZA_FIELD_VARIANT:
		return traza_json_value(out, at, value->items);
	default:
		return class->mappings ? put_enumeration(out, at, value) : put_integer(at, value);
	}
}

static bool starts_formula(const char *text, size_t length)
{
	size_t blanks = 0;

	while (blanks < length && text[blanks] == ' ')
		blanks++;
	return blanks < length && text[blanks] && strchr("=+-@\t\r\n", text[blanks]);
}

char *traza_csv_text(struct traza_text *out, char *at, const char *text, size_t length)
{
	bool quoted = false;

	at = traza_put_room(out, at, length * 3);
	if (!at)
		return NULL;
	/* Spreadsheets in many countries split at a semicolon, and some at a tab. */
	for (size_t i = 0; i < length; i++)
		quoted |= (uint8_t)text[i] < ' ' || text[i] == ',' || text[i] == '"' ||
			  text[i] == ';';
	if (quoted)
		*at++ = '"';
	if (starts_formula(text, length))
		*at++ = '\'';
	for (size_t i = 0, size; i < length; i += MAX(size, 1)) {
		size = (uint8_t)text[i] < 0x80 ? 1 : traza_utf8_length(text + i, length - i);
		if (text[i] == '"')
			*at++ = '"';
		if (size == 1)
			*at++ = text[i];
		else
			at = size ? mempcpy(at, text + i, size) : TRAZA_PUT(at, REPLACEMENT);
	}
	if (quoted)
		*at++ = '"';
	return at;
}
