#include "control/protocol.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

void traza_control_encode(struct traza_text *out, uint32_t command, uint32_t result,
			  json_object *data)
{
	const char *text = data ? traza_object_text(data) : "{}";
	struct traza_control_header header = traza_control_swap((struct traza_control_header){
		TRAZA_CONTROL_VERSION, command, result, (uint32_t)strlen(text) });

	traza_text_append(out, &header, sizeof(header));
	traza_text_add(out, text);
}

struct sockaddr_un traza_control_address(int folder, const char *path, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int room = sizeof(address.sun_path);

	/* An address holds a shorter path than a file system does. */
	if (snprintf(address.sun_path, room, "%s/%s.sock", path, name) >= room)
		snprintf(address.sun_path, room, "/proc/self/fd/%d/%.63s.sock", folder, name);
	return address;
}
