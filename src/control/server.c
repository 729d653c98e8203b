#include "control/server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define STARVED_US 20000
#define ERROR_MAX 4096 /* an error may quote the request, and must still fit in a reply */

struct client {
	int fd;
	struct traza_text input;
	struct traza_text output;
	size_t sent;
	bool closing;
	uint64_t active; /* when it last did something, by the server's own count */
};

struct traza_server {
	int fd;
	int folder;
	int spare; /* given up for a client when descriptors have run out */
	char file[TRAZA_RECORDING_NAME_MAX + sizeof(".sock")];
	traza_answer_fn *answer;
	void *context;
	uint64_t clock;
	struct client clients[TRAZA_CLIENTS_MAX];
};

struct traza_error *traza_server_new(int folder, const char *path, const char *name,
				     traza_answer_fn *answer, void *context,
				     struct traza_server **out)
{
	TRAZA_AUTO(server) struct traza_server *server = malloc(sizeof(*server));
	struct sockaddr_un address = traza_control_address(folder, path, name);

	if (!server)
		return traza_error_nomem();
	*server = (struct traza_server){ .folder = folder, .answer = answer, .context = context };
	server->spare = fcntl(folder, F_DUPFD_CLOEXEC, 0);
	for (size_t i = 0; i < TRAZA_CLIENTS_MAX; i++)
		server->clients[i].fd = -1;
	snprintf(server->file, sizeof(server->file), "%s.sock", name);
	unlinkat(folder, server->file, 0);
	server->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (server->fd < 0 || bind(server->fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    fchmodat(folder, server->file, 0600, 0) != 0 || listen(server->fd, SOMAXCONN) != 0)
		return traza_error_errno(errno, "cannot listen on %s/%s", path, server->file);
	*out = TRAZA_MOVE(server);
	return NULL;
}

static void refuse(struct traza_text *output, uint32_t command, enum traza_control_result result,
		   const char *why)
{
	TRAZA_AUTO(object) json_object *reply = json_object_new_object();
	char text[ERROR_MAX];

	snprintf(text, sizeof(text), "%s", why);
	traza_object_set_string(reply, "error", text);
	traza_control_encode(output, command, result, reply);
}

static void answer_request(struct traza_text *output, struct traza_control_header header,
			   const char *data, traza_answer_fn *answer, void *context)
{
	TRAZA_AUTO(object) json_object *request = NULL;
	TRAZA_AUTO(object) json_object *reply = json_object_new_object();

	if (header.command < TRAZA_CONTROL_STATUS || header.command >= TRAZA_CONTROL_COMMANDS_END) {
		refuse(output, header.command, TRAZA_RESULT_BAD_COMMAND,
		       "there is no such command");
		return;
	}

	TRAZA_AUTO(error)
	struct traza_error *err = traza_object_parse(data, header.length, &request);

	if (!err)
		err = answer(context, (enum traza_control_command)header.command, request, reply);
	if (err)
		refuse(output, header.command,
		       traza_error_kind(err) == TRAZA_ERR_USAGE ? TRAZA_RESULT_BAD_REQUEST
								: TRAZA_RESULT_FAILED,
		       traza_error_message(err));
	else
		traza_control_encode(output, header.command, TRAZA_RESULT_DONE, reply);
}

bool traza_server_take_request(struct traza_text *input, struct traza_text *output,
			       traza_answer_fn *answer, void *context)
{
	struct traza_control_header header;

	if (input->length < sizeof(header))
		return true;
	memcpy(&header, input->data, sizeof(header));
	header = traza_control_swap(header);
	if (header.version != TRAZA_CONTROL_VERSION) {
		refuse(output, header.command, TRAZA_RESULT_BAD_VERSION,
		       "this recorder speaks version 1 of the protocol");
		return false;
	}
	if (header.length > TRAZA_CONTROL_DATA_MAX) {
		refuse(output, header.command, TRAZA_RESULT_BAD_REQUEST,
		       "the data is longer than 1 MiB");
		return false;
	}

	size_t size = sizeof(header) + header.length;

	if (input->length < size)
		return true;
	answer_request(output, header, input->data + sizeof(header), answer, context);
	input->length -= size;
	memmove(input->data, input->data + size, input->length + 1);
	return true;
}

static void hang_up(struct client *client)
{
	traza_fd_cleanup(&client->fd);
	traza_text_cleanup(&client->input);
	traza_text_cleanup(&client->output);
	*client = (struct client){ .fd = -1 };
}

static bool would_block(void)
{
	return errno == EAGAIN || errno == EINTR;
}

/* Returns false if the client has gone. */
static bool receive(struct client *client)
{
	char block[16384];
	ssize_t got = recv(client->fd, block, sizeof(block), 0);

	if (got > 0)
		traza_text_append(&client->input, block, (size_t)got);
	return (got > 0 || (got < 0 && would_block())) && !client->input.failed;
}

static bool transmit(struct client *client)
{
	ssize_t sent = send(client->fd, client->output.data + client->sent,
			    client->output.length - client->sent, MSG_NOSIGNAL);

	if (sent < 0)
		return would_block();
	client->sent += (size_t)sent;
	if (client->sent < client->output.length)
		return true;
	traza_text_clear(&client->output);
	client->sent = 0;
	return !client->closing;
}

/* Nothing is read while a reply is unsent, so a client that does not read cannot make us grow. */
static void serve_client(struct traza_server *server, struct client *client)
{
	bool there = client->output.length > 0 ? transmit(client) : receive(client);

	client->active = ++server->clock;
	while (there && client->output.length == 0) {
		client->closing = !traza_server_take_request(&client->input, &client->output,
							     server->answer, server->context);
		there = !client->output.failed;
		if (!there || client->output.length == 0)
			break;
		there = transmit(client);
	}
	if (!there)
		hang_up(client);
}

static bool may_control(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       (peer.uid == geteuid() || peer.uid == 0);
}

static struct client *quietest(struct traza_server *server, bool connected)
{
	struct client *found = NULL;

	for (size_t i = 0; i < TRAZA_CLIENTS_MAX; i++) {
		struct client *client = &server->clients[i];

		if ((!connected || client->fd >= 0) && (!found || client->active < found->active))
			found = client;
	}
	return found;
}

/* The client that was not accepted is still waiting, so poll() would return at once, for ever. */
static void make_room(struct traza_server *server)
{
	struct client *client = quietest(server, true);

	if (client)
		hang_up(client);
	else if (server->spare >= 0)
		close(traza_fd_move(&server->spare));
	else
		usleep(STARVED_US);
}

static void admit(struct traza_server *server)
{
	struct client guest = { .fd = accept4(server->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC),
				.active = ++server->clock };

	if (guest.fd < 0) {
		if (!would_block())
			make_room(server);
		return;
	}
	if (!may_control(guest.fd)) {
		refuse(&guest.output, 0, TRAZA_RESULT_DENIED,
		       "only the recording's owner and root may control it");
		transmit(&guest);
		hang_up(&guest);
		return;
	}

	struct client *place = quietest(server, false);

	hang_up(place);
	*place = guest;
}

size_t traza_server_watch(const struct traza_server *server, struct pollfd *fds)
{
	size_t count = 1;

	fds[0] = (struct pollfd){ server->fd, POLLIN };
	for (size_t i = 0; i < TRAZA_CLIENTS_MAX; i++) {
		const struct client *client = &server->clients[i];

		fds[i + 1] =
			(struct pollfd){ client->fd, client->output.length ? POLLOUT : POLLIN };
		if (client->fd >= 0)
			count = i + 2;
	}
	return count;
}

void traza_server_serve(struct traza_server *server, const struct pollfd *fds)
{
	for (size_t i = 0; i < TRAZA_CLIENTS_MAX; i++) {
		if (fds[i + 1].revents)
			serve_client(server, &server->clients[i]);
	}
	if (server->spare < 0 && !fds[0].revents)
		server->spare = fcntl(server->folder, F_DUPFD_CLOEXEC, 0);
	if (fds[0].revents && server->fd >= 0)
		admit(server);
}

void traza_server_withdraw(struct traza_server *server)
{
	if (server->fd < 0)
		return;
	unlinkat(server->folder, server->file, 0);
	close(traza_fd_move(&server->fd));
}

void traza_server_free(struct traza_server *server)
{
	if (!server)
		return;
	traza_server_withdraw(server);
	for (size_t i = 0; i < TRAZA_CLIENTS_MAX; i++)
		hang_up(&server->clients[i]);
	traza_fd_cleanup(&server->spare);
	free(server);
}
