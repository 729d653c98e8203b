/* The packets of GDB's remote protocol: their frames, checksums, acknowledgements and encodings. */
#pragma once

#include "base/text.h"

#define TRAZA_PACKET_MAX 16384 /* the longest request, and the most data in one reply */

enum traza_link_input {
	TRAZA_LINK_NOTHING,
	TRAZA_LINK_PACKET, /* it is in @packet, ended by a NUL */
	TRAZA_LINK_TOO_LONG,
	TRAZA_LINK_INTERRUPT,
};

/* Start from { .fd = ... }, where replies go. */
struct traza_link {
	int fd;
	bool quiet;    /* acknowledgements are off */
	bool may_talk; /* GDB waits for a stop, or for a reply that console output may precede */
	bool broken;   /* a reply could not be written */
	char packet[TRAZA_PACKET_MAX + 1];

	int state; /* private, like the rest */
	size_t length;
	uint8_t sum;
	int check;
	struct traza_text sent;
	uint64_t active_ns;
};

enum traza_link_input traza_link_take(struct traza_link *link, char byte);
/* Sends a packet, and escapes what its frame cannot hold. */
void traza_link_send(struct traza_link *link, const char *bytes, size_t length);

/* Shows lines on GDB's console, if the link may talk. */
TRAZA_FORMAT(2, 3) void traza_link_say(struct traza_link *link, const char *format, ...);
/* Call it often during long work: GDB gives up after a few seconds of silence. */
void traza_link_keep_alive(struct traza_link *link);
void traza_link_cleanup(struct traza_link *link);

/* Each of these moves *@at past what it took, and returns false if that is not there. */
bool traza_take_word(const char **at, const char *word);
bool traza_take_hex(const char **at, uint64_t *value);
/* A hexadecimal number, and then the character @end, which is not passed if it is NUL. */
bool traza_take_field(const char **at, uint64_t *value, char end);
/* Adds pairs of digits to @out for as long as there are any. Fails on a NUL among them. */
bool traza_take_text(const char **at, struct traza_text *out);

void traza_text_add_hex(struct traza_text *text, const void *bytes, size_t length);
void traza_text_add_hex_string(struct traza_text *text, const char *string);
