#include "control/client.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/time.h>

static int receive_all(int fd, void *bytes, size_t length)
{
	for (char *at = bytes; length > 0;) {
		ssize_t got = TEMP_FAILURE_RETRY(recv(fd, at, length, 0));

		if (got <= 0)
			return got == 0 ? ECONNRESET : errno;
		at += got;
		length -= (size_t)got;
	}
	return 0;
}

static int send_request(int fd, const struct traza_call *call)
{
	struct sockaddr_un address = traza_control_address(call->folder, call->path, call->name);
	struct timeval timeout = { call->timeout_ms / 1000, call->timeout_ms % 1000 * 1000L };
	TRAZA_AUTO(text) struct traza_text message = { 0 };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		return errno;
	traza_control_encode(&message, call->command, 0, call->request);
	if (message.failed)
		return ENOMEM;
	/* A recorder that refuses us hangs up, and its reply says why. */
	for (size_t done = 0; done < message.length;) {
		ssize_t sent = TEMP_FAILURE_RETRY(
			send(fd, message.data + done, message.length - done, MSG_NOSIGNAL));

		if (sent < 0)
			return errno == EPIPE ? 0 : errno;
		done += (size_t)sent;
	}
	return 0;
}

static struct traza_error *unanswered(int code, const char *name)
{
	if (code == ENOENT || code == ECONNRESET)
		code = ECONNREFUSED;
	return traza_error_errno(code == EAGAIN ? ETIMEDOUT : code,
				 "the recorder of '%s' does not answer", name);
}

struct traza_error *traza_client_call(const struct traza_call *call, json_object **reply)
{
	TRAZA_AUTO(fd) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct traza_control_header header = { 0 };
	int code = fd < 0 ? errno : send_request(fd, call);

	if (code == 0)
		code = receive_all(fd, &header, sizeof(header));
	if (code != 0)
		return unanswered(code, call->name);
	header = traza_control_swap(header);
	if (header.length > TRAZA_CONTROL_DATA_MAX)
		return unanswered(EPROTO, call->name);

	TRAZA_AUTO(heap) char *data = malloc(header.length + 1);
	TRAZA_AUTO(object) json_object *object = NULL;

	code = data ? receive_all(fd, data, header.length) : ENOMEM;
	if (code != 0)
		return unanswered(code, call->name);

	TRAZA_AUTO(error)
	struct traza_error *err = traza_object_parse(data, header.length, &object);

	if (err)
		return unanswered(EPROTO, call->name);
	if (header.result != TRAZA_RESULT_DONE)
		return traza_error_new(header.result == TRAZA_RESULT_BAD_REQUEST ? TRAZA_ERR_USAGE
										 : TRAZA_ERR_FAILED,
				       "%s", traza_object_string(object, "error"));
	*reply = TRAZA_MOVE(object);
	return NULL;
}
