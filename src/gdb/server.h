/* Answers GDB's remote protocol for one running program. The caller reads, waits and keeps time. */
#pragma once

#include "gdb/inferior.h"

struct traza_gdbserver;

/* Borrows @inferior. Replies are written to @fd. */
struct traza_error *traza_gdbserver_new(struct traza_inferior *inferior, int fd,
					struct traza_gdbserver **out);
/* Takes bytes from GDB, cut anywhere, and answers each request among them. */
void traza_gdbserver_take(struct traza_gdbserver *server, const char *bytes, size_t length);
/* How long the caller may wait for GDB before it calls traza_gdbserver_tick(); -1 is for ever. */
int traza_gdbserver_patience_ms(const struct traza_gdbserver *server);
/* Ends a run that has reached a pass count or its size, or whose program or recorder is gone. */
void traza_gdbserver_tick(struct traza_gdbserver *server);
/* Whether GDB has detached, or no longer listens. */
bool traza_gdbserver_is_done(const struct traza_gdbserver *server);
/* Stops the recording, if there is one. Accepts NULL. */
void traza_gdbserver_free(struct traza_gdbserver *server);
TRAZA_DEFINE_CLEANUP(gdbserver)
