/* Hands a job over to a command of traza. */
#pragma once

#include "base/error.h"

/* A command line, without "traza". Start from { 0 }, under TRAZA_AUTO(relay). */
struct traza_relay {
	char **words;
	size_t count;
	size_t capacity;
	bool failed; /* for lack of memory */
};

TRAZA_FORMAT(2, 3) void traza_relay_add(struct traza_relay *relay, const char *format, ...);
/* Becomes that command. Returns only on failure. */
struct traza_error *traza_relay_become(const struct traza_relay *relay);
/* Runs it, and sets *@done if it succeeded. If not, it has said why. */
struct traza_error *traza_relay_run(const struct traza_relay *relay, bool *done);
void traza_relay_cleanup(struct traza_relay *relay);
