/* The control protocol's messages, as docs/control-protocol.md gives them. */
#pragma once

#include <endian.h>
#include <sys/un.h>

#include "control/json.h"

#define TRAZA_CONTROL_VERSION 1
#define TRAZA_CONTROL_DATA_MAX (1 << 20)
#define TRAZA_RECORDING_NAME_MAX 63

enum traza_control_command {
	TRAZA_CONTROL_STATUS = 1,
	TRAZA_CONTROL_STOP,
	TRAZA_CONTROL_PAUSE,
	TRAZA_CONTROL_RESUME,
	TRAZA_CONTROL_SELECT,
	TRAZA_CONTROL_SNAPSHOT,
	TRAZA_CONTROL_COMMANDS_END,
};

enum traza_control_result {
	TRAZA_RESULT_DONE,
	TRAZA_RESULT_FAILED,
	TRAZA_RESULT_BAD_REQUEST,
	TRAZA_RESULT_BAD_VERSION,
	TRAZA_RESULT_BAD_COMMAND,
	TRAZA_RESULT_DENIED,
};

/* Little-endian on the wire. A JSON object of @length bytes follows. */
struct traza_control_header {
	uint32_t version;
	uint32_t command;
	uint32_t result;
	uint32_t length;
};

/* Converts to the wire's byte order, or from it. */
static inline struct traza_control_header traza_control_swap(struct traza_control_header header)
{
	return (struct traza_control_header){ htole32(header.version), htole32(header.command),
					      htole32(header.result), htole32(header.length) };
}

/* Adds a whole message to @out. @data may be NULL. */
void traza_control_encode(struct traza_text *out, uint32_t command, uint32_t result,
			  json_object *data);

/* The socket of the recording @name in the open @folder, whose path is @path. */
struct sockaddr_un traza_control_address(int folder, const char *path, const char *name);
