/* A recorder's side of the control protocol. It never blocks, whatever a client does. */
#pragma once

#include <poll.h>

#include "control/protocol.h"

#define TRAZA_CLIENTS_MAX 32 /* one more takes the place of the one that has been quiet longest */
#define TRAZA_SERVER_FDS (TRAZA_CLIENTS_MAX + 1)

/* Answers a known @command by adding to @reply. A TRAZA_ERR_USAGE is a bad request. */
typedef struct traza_error *traza_answer_fn(void *context, enum traza_control_command command,
					    json_object *request, json_object *reply);

struct traza_server;

/* Listens on the socket of @name, which the caller has reserved, in the open @folder at @path. */
struct traza_error *traza_server_new(int folder, const char *path, const char *name,
				     traza_answer_fn *answer, void *context,
				     struct traza_server **out);
/* Fills at most TRAZA_SERVER_FDS zeroed entries for poll(), and returns how many. */
size_t traza_server_watch(const struct traza_server *server, struct pollfd *fds);
/* Does what those entries show to be possible. */
void traza_server_serve(struct traza_server *server, const struct pollfd *fds);
/* Removes the socket. Those who are connected are still served. */
void traza_server_withdraw(struct traza_server *server);
void traza_server_free(struct traza_server *server); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(server)

/*
 * Answers the request that starts @input, if it is whole, and removes it. Returns false if the
 * connection is to be closed once @output is sent.
 */
bool traza_server_take_request(struct traza_text *input, struct traza_text *output,
			       traza_answer_fn *answer, void *context);
