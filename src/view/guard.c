#include "view/guard.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

#include "base/file.h"

static struct traza_error *make_secret(char *text)
{
	uint8_t bytes[TRAZA_TOKEN_LENGTH / 2];

	if (TEMP_FAILURE_RETRY(getrandom(bytes, sizeof(bytes), 0)) != sizeof(bytes))
		return traza_error_errno(errno, "cannot make a random token");
	for (size_t i = 0; i < sizeof(bytes); i++)
		snprintf(text + 2 * i, 3, "%02x", bytes[i]);
	return NULL;
}

struct traza_error *traza_guard_init(struct traza_guard *guard)
{
	TRAZA_TRY(make_secret(guard->token));
	return make_secret(guard->ticket);
}

/* The port may be any, since ssh -L can forward from another. */
static bool is_loopback(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };

	for (size_t i = 0; i < TRAZA_COUNT(names); i++) {
		if (strncasecmp(host, names[i], strlen(names[i])) != 0)
			continue;

		const char *port = host + strlen(names[i]);

		return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
	}
	return false;
}

bool traza_guard_likes_headers(const char *host, const char *origin)
{
	static const char scheme[] = "http://";

	return host && is_loopback(host) &&
	       (!origin || (strncmp(origin, scheme, strlen(scheme)) == 0 &&
			    strcasecmp(origin + strlen(scheme), host) == 0));
}

/* It takes the same time wherever they differ. */
static const char *after_secret(const char *secret, const char *path)
{
	volatile unsigned int difference = 0;

	if (path[0] != '/' || strnlen(path + 1, TRAZA_TOKEN_LENGTH) < TRAZA_TOKEN_LENGTH)
		return NULL;
	for (size_t i = 0; i < TRAZA_TOKEN_LENGTH; i++)
		difference |= (unsigned char)(secret[i] ^ path[1 + i]);
	return difference ? NULL : path + 1 + TRAZA_TOKEN_LENGTH;
}

const char *traza_guard_pass(const struct traza_guard *guard, const char *path)
{
	const char *rest = after_secret(guard->token, path);

	return rest && (!*rest || *rest == '/') ? rest : NULL;
}

/* Whether the socket at the far end is this user's, by the kernel's table. */
static bool is_own(const struct sockaddr_in *peer, uint16_t port)
{
	TRAZA_AUTO(stdio) FILE *table = fopen("/proc/net/tcp", "re");
	char ends[40], user[16], own[16], line[256];

	snprintf(ends, sizeof(ends), ": %08X:%04X %08X:%04X 01 ", peer->sin_addr.s_addr,
		 ntohs(peer->sin_port), htonl(INADDR_LOOPBACK), port);
	snprintf(own, sizeof(own), "%u", geteuid());
	while (table && fgets(line, sizeof(line), table)) {
		const char *found = strstr(line, ends);

		if (found && sscanf(found + strlen(ends), "%*s %*s %*s %15s", user) == 1)
			return strcmp(user, own) == 0;
	}
	return false;
}

bool traza_guard_punch(struct traza_guard *guard, const char *path, const struct sockaddr_in *peer,
		       uint16_t port)
{
	const char *rest = after_secret(guard->ticket, path);

	/* Relaxed: it guards no data. */
	return rest && !*rest && is_own(peer, port) &&
	       !atomic_exchange_explicit(&guard->ticket_used, true, memory_order_relaxed);
}
