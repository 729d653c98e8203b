/* Who may be served: the token, the names that a browser may have used, and the launch ticket. */
#pragma once

#include <netinet/in.h>
#include <stdatomic.h>

#include "base/error.h"

#define TRAZA_TOKEN_LENGTH 32

struct traza_guard {
	char token[TRAZA_TOKEN_LENGTH + 1];
	/*
	 * Every user can read a browser's command line, so it is not given the token. It gets this,
	 * which leads to the token once, and only over a connection of this user's.
	 */
	char ticket[TRAZA_TOKEN_LENGTH + 1];
	atomic_bool ticket_used;
};

struct traza_error *traza_guard_init(struct traza_guard *guard);

/* Whether the headers, which may be NULL, are those of this server's own page, on any port. */
bool traza_guard_likes_headers(const char *host, const char *origin);
/* What follows "/TOKEN" in @path, or NULL. */
const char *traza_guard_pass(const struct traza_guard *guard, const char *path);
/* Whether @path is "/TICKET", and that is good. @peer has connected to @port. */
bool traza_guard_punch(struct traza_guard *guard, const char *path, const struct sockaddr_in *peer,
		       uint16_t port);
