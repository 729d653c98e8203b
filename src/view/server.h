/* Serves a viewer's page and its API over HTTP, on the loopback address, with a thread for each
 * connection. */
#pragma once

#include "view/guard.h"
#include "view/viewer.h"

struct traza_web_server {
	struct traza_viewer *viewer;
	uint16_t port;
	struct traza_guard guard;
	struct MHD_Daemon *daemon;
	atomic_bool closing;
};

/* Start from { .viewer = ..., .port = ... }, where the port 0 takes a free one. It must not move.
 */
struct traza_error *traza_web_server_start(struct traza_web_server *server);
/* Stops the requests that are under way, and waits for them. */
void traza_web_server_cleanup(struct traza_web_server *server);
