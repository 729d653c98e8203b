/*
 * The file write_event on the desk. It is a link: to /dev/null, or through /proc to a pipe whose
 * reader, the postman, makes an event of each line. A named pipe would block a writer for ever once
 * its reader was killed; this way the writer gets an error, and can create nothing.
 *
 * The postman stays while lttctl has a recording, and then until the last writer has closed the
 * pipe, so that none gets SIGPIPE.
 */
#pragma once

#include "ltt/desk.h"

#define TRAZA_MAILBOX "write_event"

/* Points it to /dev/null, unless there is a postman. */
struct traza_error *traza_mailbox_tidy(const struct traza_desk *desk);
/* Starts a postman, unless there is one. */
struct traza_error *traza_mailbox_open(const struct traza_desk *desk);
/* Returns when what was written so far has become events, or after a few seconds. */
void traza_mailbox_flush(const struct traza_desk *desk);
