#include "gdb/link.h"

#include <stdarg.h>
#include <string.h>

#include "base/file.h"
#include "pool/clock.h"

#define INTERRUPT '\003'
#define ESCAPE '}'
#define SILENCE_NS (TRAZA_NS_PER_SEC / 2)

enum state {
	BETWEEN,
	BODY,
	FIRST_DIGIT,
	SECOND_DIGIT
};

static int digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c |= 0x20;
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static void put(struct traza_link *link, const char *bytes, size_t length)
{
	if (!link->broken && traza_file_write(link->fd, bytes, length) != 0)
		link->broken = true;
	link->active_ns = traza_clock_ns(CLOCK_MONOTONIC);
}

static enum traza_link_input end_packet(struct traza_link *link, char last)
{
	bool sound = link->check * 16 + digit_value(last) == link->sum && digit_value(last) >= 0;

	link->state = BETWEEN;
	link->active_ns = traza_clock_ns(CLOCK_MONOTONIC);
	if (!link->quiet)
		put(link, sound ? "+" : "-", 1);
	if (!sound)
		return TRAZA_LINK_NOTHING;
	if (link->length > TRAZA_PACKET_MAX)
		return TRAZA_LINK_TOO_LONG;
	link->packet[link->length] = '\0';
	return TRAZA_LINK_PACKET;
}

enum traza_link_input traza_link_take(struct traza_link *link, char byte)
{
	if (byte == '$') { /* Inside a packet it is escaped, so this starts anew. */
		link->state = BODY;
		link->length = 0;
		link->sum = 0;
		return TRAZA_LINK_NOTHING;
	}
	switch (link->state) {
	case BETWEEN:
		if (byte == '-' && !link->quiet && link->sent.length > 0)
			put(link, link->sent.data, link->sent.length);
		return byte == INTERRUPT ? TRAZA_LINK_INTERRUPT : TRAZA_LINK_NOTHING;
	case BODY:
		if (byte == '#') {
			link->state = FIRST_DIGIT;
			break;
		}
		link->sum += (uint8_t)byte;
		if (link->length <= TRAZA_PACKET_MAX)
			link->packet[link->length++] = byte;
		break;
	case FIRST_DIGIT:
		link->check = digit_value(byte);
		link->state = SECOND_DIGIT;
		break;
	default:
		return end_packet(link, byte);
	}
	return TRAZA_LINK_NOTHING;
}

void traza_link_send(struct traza_link *link, const char *bytes, size_t length)
{
	struct traza_text *out = &link->sent;
	uint8_t sum = 0;
	size_t start = 0;

	traza_text_clear(out);
	traza_text_add(out, "$");
	for (size_t i = 0; i < length; i++) {
		char c = bytes[i];

		if (c != '$' && c != '#' && c != '*' && c != ESCAPE)
			continue;
		traza_text_append(out, bytes + start, i - start);
		traza_text_append(out, (char[]){ ESCAPE, (char)(c ^ 0x20) }, 2);
		start = i + 1;
	}
	traza_text_append(out, bytes + start, length - start);
	for (size_t i = 1; i < out->length; i++)
		sum += (uint8_t)out->data[i];
	traza_text_printf(out, "#%02x", sum);
	link->broken |= out->failed;
	put(link, out->data, out->length);
}

static void send_output(struct traza_link *link, const char *bytes, size_t length)
{
	TRAZA_AUTO(text) struct traza_text packet = { 0 };

	traza_text_add(&packet, "O");
	traza_text_add_hex(&packet, bytes, length);
	if (link->may_talk && !packet.failed)
		traza_link_send(link, packet.data, packet.length);
}

void traza_link_say(struct traza_link *link, const char *format, ...)
{
	TRAZA_AUTO(text) struct traza_text shown = { 0 };
	TRAZA_AUTO(heap) char *message = NULL;
	va_list list;

	va_start(list, format);
	if (vasprintf(&message, format, list) < 0)
		message = NULL;
	va_end(list);
	for (const char *at = message; at && *at; at += *at == '\n') {
		size_t length = strcspn(at, "\n");

		traza_text_add_visible(&shown, at, length);
		traza_text_add(&shown, "\n");
		at += length;
	}
	for (size_t at = 0; at < shown.length; at += TRAZA_PACKET_MAX / 2)
		send_output(link, shown.data + at, MIN(shown.length - at, TRAZA_PACKET_MAX / 2));
}

void traza_link_keep_alive(struct traza_link *link)
{
	if (traza_clock_ns(CLOCK_MONOTONIC) - link->active_ns > SILENCE_NS)
		send_output(link, "", 0);
}

void traza_link_cleanup(struct traza_link *link)
{
	traza_text_cleanup(&link->sent);
}

bool traza_take_word(const char **at, const char *word)
{
	size_t length = strlen(word);

	if (strncmp(*at, word, length) != 0)
		return false;
	*at += length;
	return true;
}

bool traza_take_hex(const char **at, uint64_t *value)
{
	const char *next = *at;

	for (*value = 0; digit_value(*next) >= 0; next++) {
		if (*value >> 60)
			return false;
		*value = *value << 4 | (uint64_t)digit_value(*next);
	}
	if (next == *at)
		return false;
	*at = next;
	return true;
}

bool traza_take_field(const char **at, uint64_t *value, char end)
{
	if (!traza_take_hex(at, value) || **at != end)
		return false;
	*at += end != '\0';
	return true;
}

bool traza_take_text(const char **at, struct traza_text *out)
{
	for (; digit_value((*at)[0]) >= 0 && digit_value((*at)[1]) >= 0; *at += 2) {
		char byte = (char)(digit_value((*at)[0]) * 16 + digit_value((*at)[1]));

		if (byte == '\0')
			return false;
		traza_text_append(out, &byte, 1);
	}
	return !out->failed;
}

void traza_text_add_hex(struct traza_text *text, const void *bytes, size_t length)
{
	static const char digits[] = "0123456789abcdef";

	for (const uint8_t *at = bytes; length > 0; length--, at++)
		traza_text_append(text, (char[]){ digits[*at >> 4], digits[*at & 15] }, 2);
}

void traza_text_add_hex_string(struct traza_text *text, const char *string)
{
	traza_text_add_hex(text, string, strlen(string));
}
