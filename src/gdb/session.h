/* The state of a connection, and the tables of requests. Only src/gdb uses this. */
#pragma once

#include "gdb/link.h"
#include "gdb/run.h"
#include "gdb/server.h"

#define TRAZA_HOST_FILES 1024

/* Where `tsave` is in its reading of all frames as one string of bytes. */
struct traza_upload {
	uint64_t offset; /* of @bytes */
	uint64_t frame;	 /* the next to add to them */
	struct traza_text bytes;
};

struct traza_gdbserver {
	struct traza_inferior *inferior;
	struct traza_link link;
	struct traza_text reply;
	bool multiprocess; /* threads are named pPID.TID */
	bool resumed;	   /* GDB waits for a stop, which is the reply to its `continue` */
	bool done;

	struct traza_run_settings settings;
	struct traza_run run;
	struct traza_frame frame; /* the one that GDB looks at */
	struct traza_upload upload;
	size_t listed_markers;
	size_t listed_tracepoints;
	size_t listed_pieces; /* of the next tracepoint's definition */
	int files[TRAZA_HOST_FILES];
};

/* A table of requests ends with { 0 }. The first that fits is taken. */
struct traza_request {
	/* It fits a packet that it begins, unless both go on with a letter: qT is not qTStatus. */
	const char *name;
	const char *answer; /* if it is always the same; else */
	/* Fills server->reply from what follows the name. */
	struct traza_error *(*serve)(struct traza_gdbserver *server, const char *at);
	bool talks; /* GDB takes console output before the reply */
};

extern const struct traza_request traza_program_requests[];
extern const struct traza_request traza_file_requests[];
extern const struct traza_request traza_tracing_requests[];
extern const struct traza_request traza_frame_requests[];
extern const struct traza_request traza_monitor_requests[];

TRAZA_ERROR_RESULT struct traza_error *traza_request_malformed(void);
/* Answers a qXfer, of which ANNEX:OFFSET,LENGTH is @at, with that part of @object. */
struct traza_error *traza_reply_part(struct traza_gdbserver *server, const char *at,
				     const struct traza_text *object);

static inline struct traza_error *traza_reply(struct traza_gdbserver *server, const char *text)
{
	traza_text_add(&server->reply, text);
	return NULL;
}

/* Adds the name of the one thread that GDB is shown. */
void traza_reply_thread(struct traza_gdbserver *server);
