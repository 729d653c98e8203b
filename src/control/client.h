/* A client's side of the control protocol. */
#pragma once

#include "control/protocol.h"

struct traza_call {
	int folder; /* the runtime folder, open, and its path */
	const char *path;
	const char *name; /* of the recording */
	enum traza_control_command command;
	json_object *request; /* may be NULL */
	int timeout_ms;	      /* 0 waits for ever */
};

/*
 * Sends one request, and gives the object of its reply, which the caller frees. An error's code is
 * ECONNREFUSED if no recorder listens or it left without a reply, and ETIMEDOUT if it is silent.
 */
struct traza_error *traza_client_call(const struct traza_call *call, json_object **reply);
