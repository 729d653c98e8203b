/*
 * Lets GDB read the program's files, which may be in a container, on another machine or deleted.
 * Nothing can be written.
 */
#include <endian.h>
#include <errno.h>
#include <sys/stat.h>

#include "gdb/session.h"

#define UNKNOWN_ERRNO 9999
#define NAME_TOO_LONG 91
#define REGULAR_FILE 0100000

/* The protocol's numbers are Linux's up to EROFS, for those errors that it has. */
static struct traza_error *reply_failure(struct traza_gdbserver *server, int code)
{
	static const int shared[] = {
		EPERM, ENOENT, EBADF, EACCES, ENOTDIR, EINVAL, EMFILE, EROFS
	};
	int number = code == ENAMETOOLONG ? NAME_TOO_LONG : UNKNOWN_ERRNO;

	for (size_t i = 0; i < TRAZA_COUNT(shared); i++) {
		if (code == shared[i])
			number = code;
	}
	traza_text_printf(&server->reply, "F-1,%x", (unsigned int)number);
	return NULL;
}

static struct traza_error *reply_bytes(struct traza_gdbserver *server, const void *bytes,
				       size_t length)
{
	traza_text_printf(&server->reply, "F%zx;", length);
	traza_text_append(&server->reply, bytes, length);
	return NULL;
}

static struct traza_error *serve_open(struct traza_gdbserver *server, const char *at)
{
	TRAZA_AUTO(text) struct traza_text path = { 0 };
	uint64_t flags;
	size_t slot = 0;

	if (!traza_take_text(&at, &path) || !traza_take_word(&at, ",") ||
	    !traza_take_field(&at, &flags, ','))
		return reply_failure(server, EINVAL);
	if (flags != 0)
		return reply_failure(server, EROFS);
	while (slot < TRAZA_HOST_FILES && server->files[slot] >= 0)
		slot++;
	if (slot == TRAZA_HOST_FILES)
		return reply_failure(server, EMFILE);

	int fd = traza_inferior_open_file(server->inferior, traza_text_string(&path));

	if (fd < 0)
		return reply_failure(server, -fd);
	server->files[slot] = fd;
	traza_text_printf(&server->reply, "F%zx", slot);
	return NULL;
}

static int *take_file(struct traza_gdbserver *server, const char **at, char end)
{
	uint64_t slot;

	if (!traza_take_field(at, &slot, end) || slot >= TRAZA_HOST_FILES ||
	    server->files[slot] < 0)
		return NULL;
	return &server->files[slot];
}

static struct traza_error *serve_read(struct traza_gdbserver *server, const char *at)
{
	const int *fd = take_file(server, &at, ',');
	char bytes[TRAZA_PACKET_MAX];
	uint64_t length, offset;

	if (!fd)
		return reply_failure(server, EBADF);
	if (!traza_take_field(&at, &length, ',') || !traza_take_field(&at, &offset, '\0') ||
	    offset > INT64_MAX)
		return reply_failure(server, EINVAL);

	ssize_t got = pread(*fd, bytes, (size_t)MIN(length, sizeof(bytes)), (off_t)offset);

	return got < 0 ? reply_failure(server, errno) : reply_bytes(server, bytes, (size_t)got);
}

static struct traza_error *serve_status(struct traza_gdbserver *server, const char *at)
{
	const int *fd = take_file(server, &at, '\0');
	struct stat status;

	if (!fd || fstat(*fd, &status) != 0)
		return reply_failure(server, EBADF);

	struct __attribute__((packed)) {
		uint32_t device, inode, mode, links, user, group, special;
		uint64_t size, block_size, blocks;
		uint32_t accessed, modified, changed;
	} wire = {
		.device = htobe32((uint32_t)status.st_dev),
		.inode = htobe32((uint32_t)status.st_ino),
		.mode = htobe32(REGULAR_FILE | (status.st_mode & 0777)),
		.links = htobe32(1),
		.size = htobe64((uint64_t)status.st_size),
		.modified = htobe32((uint32_t)status.st_mtime),
	};

	return reply_bytes(server, &wire, sizeof(wire));
}

static struct traza_error *serve_close(struct traza_gdbserver *server, const char *at)
{
	int *fd = take_file(server, &at, '\0');

	if (!fd)
		return reply_failure(server, EBADF);
	close(traza_fd_move(fd));
	return traza_reply(server, "F0");
}

const struct traza_request traza_file_requests[] = {
	{ "vFile:setfs:", "F0" }, /* Paths are always the program's. */
	{ "vFile:open:", NULL, serve_open },
	{ "vFile:pread:", NULL, serve_read },
	{ "vFile:fstat:", NULL, serve_status },
	{ "vFile:close:", NULL, serve_close },
	{ 0 },
};
