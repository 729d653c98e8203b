#include "view/server.h"

#include <dlfcn.h>
#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/workers.h"
#include "view/api/call.h"
#include "view/page.h"

#define LIBRARY "libmicrohttpd.so.12"
#define MAX_CONNECTIONS 128U
#define MAX_HEADER_BYTES ((size_t)128 << 10)
#define MAX_BODY_BYTES ((size_t)64 << 10)
#define IDLE_SECONDS 120U
#define STACK_BYTES ((size_t)8 << 20)
#define JSON "application/json"
#define STATUS_TOO_LARGE 413 /* the library has renamed it */

/* It needs GnuTLS and a dozen more libraries, which no other command should wait for. */
#define FUNCTIONS(X)                       \
	X(MHD_start_daemon)                \
	X(MHD_stop_daemon)                 \
	X(MHD_get_connection_info)         \
	X(MHD_lookup_connection_value)     \
	X(MHD_create_response_from_buffer) \
	X(MHD_add_response_header)         \
	X(MHD_queue_response)              \
	X(MHD_destroy_response)

#define DECLARE(name) __typeof__(name) *(name);
static struct {
	FUNCTIONS(DECLARE)
} library;

static bool load_library(void)
{
	void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);

#define RESOLVE(name) &&(library.name = (__typeof__(name) *)dlsym(handle, #name))
	return handle FUNCTIONS(RESOLVE);
}

static const char *const safe_headers[][2] = {
	{ "Content-Security-Policy",
	  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
	  "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'" },
	{ "X-Content-Type-Options", "nosniff" },
	{ "Referrer-Policy", "no-referrer" },
	{ "Cross-Origin-Resource-Policy", "same-origin" },
	{ "Cross-Origin-Opener-Policy", "same-origin" },
	{ "Cache-Control", "no-store" },
};

struct exchange {
	struct traza_web_server *server;
	struct MHD_Connection *connection;
	int socket;
	struct traza_text body;
	bool too_long;
};

/* With one header besides the safe ones. */
static enum MHD_Result send_bytes(const struct exchange *exchange, unsigned int status,
				  const char *header, const char *value, const void *bytes,
				  size_t length)
{
	struct MHD_Response *response = library.MHD_create_response_from_buffer(
		length, (void *)bytes, MHD_RESPMEM_MUST_COPY);
	bool ok = response && library.MHD_add_response_header(response, header, value);

	for (size_t i = 0; ok && i < TRAZA_COUNT(safe_headers); i++)
		ok = library.MHD_add_response_header(response, safe_headers[i][0],
						     safe_headers[i][1]);
	ok = ok && library.MHD_queue_response(exchange->connection, status, response);
	if (response)
		library.MHD_destroy_response(response);
	return ok ? MHD_YES : MHD_NO;
}

/* @message needs no escapes in JSON. */
static enum MHD_Result refuse(const struct exchange *exchange, unsigned int status,
			      const char *message)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	traza_text_printf(&text, "{\"error\":\"%s\"}\n", message);
	return send_bytes(exchange, status, MHD_HTTP_HEADER_CONTENT_TYPE, JSON, text.data,
			  text.length);
}

/* The place is relative, so that it holds through a tunnel. */
static enum MHD_Result lead_to_page(const struct exchange *exchange)
{
	char place[TRAZA_TOKEN_LENGTH + 3];

	snprintf(place, sizeof(place), "/%s/", exchange->server->guard.token);
	return send_bytes(exchange, MHD_HTTP_SEE_OTHER, MHD_HTTP_HEADER_LOCATION, place, "", 0);
}

static const char *type_of(const char *name)
{
	static const char *const types[][2] = {
		{ ".html", "text/html; charset=utf-8" },
		{ ".js", "text/javascript; charset=utf-8" },
		{ ".css", "text/css; charset=utf-8" },
		{ ".svg", "image/svg+xml" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(types); i++) {
		if (strcmp(strrchr(name, '.') ?: "", types[i][0]) == 0)
			return types[i][1];
	}
	return "application/octet-stream";
}

static enum MHD_Result send_file(const struct exchange *exchange, const char *name)
{
	for (const struct traza_web_file *file = traza_web_files; file->name; file++) {
		if (strcmp(file->name, name) == 0)
			return send_bytes(exchange, MHD_HTTP_OK, MHD_HTTP_HEADER_CONTENT_TYPE,
					  type_of(name), file->bytes, file->length);
	}
	return refuse(exchange, MHD_HTTP_NOT_FOUND,
		      traza_web_files->name ? "the page has no such file"
					    : "this traza was built without its page");
}

static const char *header_of(const struct exchange *exchange, const char *name)
{
	return library.MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

static const char *parameter_of(void *connection, const char *name)
{
	return library.MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

static bool has_hung_up(void *context)
{
	const struct exchange *exchange = context;
	struct pollfd watch = { exchange->socket, POLLRDHUP };

	/* Relaxed: it guards no data. */
	return atomic_load_explicit(&exchange->server->closing, memory_order_relaxed) ||
	       poll(&watch, 1, 0) > 0;
}

static enum MHD_Result send_answer(struct exchange *exchange, const char *route, bool posted)
{
	const struct traza_patron patron = { has_hung_up, exchange };
	TRAZA_AUTO(api_call)
	struct traza_api_call call = { exchange->server->viewer, parameter_of,
				       exchange->connection };

	if (exchange->too_long)
		return refuse(exchange, STATUS_TOO_LARGE, "a request can have at most 64 KiB");
	/* No form of another site can send this type. */
	if (posted && strncasecmp(header_of(exchange, MHD_HTTP_HEADER_CONTENT_TYPE) ?: "", JSON,
				  strlen(JSON)) != 0)
		return refuse(exchange, MHD_HTTP_BAD_REQUEST, "the Content-Type must be " JSON);
	exchange->socket = library.MHD_get_connection_info(exchange->connection,
							   MHD_CONNECTION_INFO_CONNECTION_FD)
				   ->connect_fd;
	traza_workers_serve(&patron);
	traza_api_answer(&call, route, posted ? &exchange->body : NULL);
	traza_workers_serve(NULL);
	if (call.out.failed)
		return refuse(exchange, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
	return send_bytes(exchange, call.status, MHD_HTTP_HEADER_CONTENT_TYPE, JSON, call.out.data,
			  call.out.length);
}

/* @rest follows the token. */
static enum MHD_Result serve(struct exchange *exchange, const char *rest, const char *method)
{
	bool posted = strcmp(method, MHD_HTTP_METHOD_POST) == 0;
	bool api = strncmp(rest, "/api/", strlen("/api/")) == 0;

	if (!(posted && api) && strcmp(method, MHD_HTTP_METHOD_GET) != 0 &&
	    strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return refuse(exchange, MHD_HTTP_METHOD_NOT_ALLOWED,
			      "this method is not served here");
	if (api)
		return send_answer(exchange, rest + strlen("/api/"), posted);
	if (!*rest)
		return lead_to_page(exchange);
	return send_file(exchange, rest[1] ? rest + 1 : "index.html");
}

static enum MHD_Result turn_away(const struct exchange *exchange, const char *path)
{
	struct traza_web_server *server = exchange->server;
	const void *peer = library.MHD_get_connection_info(exchange->connection,
							   MHD_CONNECTION_INFO_CLIENT_ADDRESS)
				   ->client_addr;

	if (traza_guard_punch(&server->guard, path, peer, server->port))
		return lead_to_page(exchange);
	return refuse(exchange, MHD_HTTP_FORBIDDEN,
		      "use the whole address that traza view printed");
}

/* Is called for the headers, for each piece of the body, and once more. */
static enum MHD_Result take_request(void *context, struct MHD_Connection *connection,
				    const char *path, const char *method,
				    TRAZA_UNUSED const char *version, const char *piece,
				    size_t *length, void **state)
{
	struct traza_web_server *server = context;
	const char *rest = traza_guard_pass(&server->guard, path);
	struct exchange *exchange = *state;

	if (!exchange) {
		const struct exchange fresh = { server, connection };

		if (!traza_guard_likes_headers(header_of(&fresh, MHD_HTTP_HEADER_HOST),
					       header_of(&fresh, "Origin")))
			return refuse(
				&fresh, MHD_HTTP_FORBIDDEN,
				"only this server's own page, at 127.0.0.1 or localhost, is served");
		if (!rest)
			return turn_away(&fresh, path);
		*state = exchange = malloc(sizeof(fresh));
		if (exchange)
			*exchange = fresh;
		return exchange ? MHD_YES : MHD_NO;
	}
	if (!*length)
		return serve(exchange, rest, method);
	exchange->too_long |= *length > MAX_BODY_BYTES - exchange->body.length;
	if (!exchange->too_long)
		traza_text_append(&exchange->body, piece, *length);
	*length = 0;
	return MHD_YES;
}

static void end_request(TRAZA_UNUSED void *context, TRAZA_UNUSED struct MHD_Connection *connection,
			void **state, TRAZA_UNUSED enum MHD_RequestTerminationCode code)
{
	struct exchange *exchange = TRAZA_MOVE(*state);

	if (exchange)
		traza_text_cleanup(&exchange->body);
	free(exchange);
}

static struct traza_error *listen_on(int fd, uint16_t *port)
{
	struct sockaddr_in address = { AF_INET, htons(*port), { htonl(INADDR_LOOPBACK) } };
	socklen_t length = sizeof(address);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) != 0 ||
	    bind(fd, (struct sockaddr *)&address, length) != 0 || listen(fd, SOMAXCONN) != 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &length) != 0) {
		struct traza_error *err =
			traza_error_errno(errno, "cannot listen on 127.0.0.1:%u", *port);

		return *port ? traza_error_hint(
				       err,
				       "Choose another --port, or leave it out to take a free one.")
			     : err;
	}
	*port = ntohs(address.sin_port);
	return NULL;
}

struct traza_error *traza_web_server_start(struct traza_web_server *server)
{
	if (!load_library())
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_FAILED,
					"the viewer needs " LIBRARY ", which cannot be loaded"),
			"Install it: the package is libmicrohttpd12 in Debian, and libmicrohttpd in Fedora.");

	TRAZA_AUTO(fd) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	TRAZA_TRY(listen_on(fd, &server->port));
	TRAZA_TRY(traza_guard_init(&server->guard));
	server->daemon = library.MHD_start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
		NULL, take_request, server, MHD_OPTION_LISTEN_SOCKET, fd,
		MHD_OPTION_NOTIFY_COMPLETED, end_request, NULL, MHD_OPTION_CONNECTION_LIMIT,
		MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_HEADER_BYTES, MHD_OPTION_THREAD_STACK_SIZE,
		STACK_BYTES, MHD_OPTION_END);
	if (!server->daemon)
		return traza_error_new(TRAZA_ERR_FAILED, "cannot start the server");
	traza_fd_move(&fd);
	return NULL;
}

void traza_web_server_cleanup(struct traza_web_server *server)
{
	atomic_store_explicit(&server->closing, true, memory_order_relaxed);
	if (server->daemon)
		library.MHD_stop_daemon(TRAZA_MOVE(server->daemon));
}
