#include "symbols/debuglink.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "symbols/libdw.h"

#define CRC32_POLYNOMIAL UINT32_C(0xedb88320)

int traza_open_regular(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static uint32_t checksum(int fd)
{
	uint32_t table[256], crc = UINT32_MAX;
	uint8_t block[16384];
	ssize_t got;

	for (uint32_t i = 0; i < TRAZA_COUNT(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? CRC32_POLYNOMIAL : 0);
	}
	for (off_t at = 0; (got = pread(fd, block, sizeof(block), at)) > 0; at += got) {
		for (ssize_t i = 0; i < got; i++)
			crc = table[(crc ^ block[i]) & 0xff] ^ crc >> 8;
	}
	return ~crc;
}

static bool belongs(const struct traza_debuglink *link, int fd)
{
	if (!link->id_length)
		return link->name && checksum(fd) == link->crc;

	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	const void *id;
	bool same = elf && libdw.dwelf_elf_gnu_build_id(elf, &id) == (ssize_t)link->id_length &&
		    memcmp(id, link->id, link->id_length) == 0;

	elf_end(elf);
	return same;
}

/* The places are GDB's: beside the program, in .debug there, and under the debug folder. */
static int open_near(const struct traza_debuglink *link, const char *program, char **path)
{
	const char *inside = program + link->root_length;
	const char *slash = strrchr(inside, '/');
	const char *base = slash ? slash + 1 : inside;
	int root = (int)link->root_length;
	const struct {
		int root;
		const char *above, *below;
	} places[] = { { root, "", "" },
		       { root, "", ".debug/" },
		       { root, TRAZA_DEBUG_FOLDER, "" },
		       { 0, TRAZA_DEBUG_FOLDER, "" } };

	for (size_t i = 0; i < TRAZA_COUNT(places); i++) {
		TRAZA_AUTO(text) struct traza_text name = { 0 };

		traza_text_printf(&name, "%.*s%s%.*s%s%s%s", places[i].root, program,
				  places[i].above, (int)(base - inside), inside, places[i].below,
				  link->name ?: base, link->name ? "" : ".debug");
		if (name.failed || strcmp(name.data, program) == 0)
			continue;

		TRAZA_AUTO(fd) int fd = traza_open_regular(name.data);

		if (fd >= 0 && belongs(link, fd)) {
			*path = TRAZA_MOVE(name.data);
			return traza_fd_move(&fd);
		}
	}
	return -1;
}

int traza_debuglink_open(const struct traza_debuglink *link, char **path)
{
	int fd = open_near(link, link->program, path);

	if (fd >= 0 || link->root_length)
		return fd;

	TRAZA_AUTO(heap) char *real = realpath(link->program, NULL);

	return real && strcmp(real, link->program) != 0 ? open_near(link, real, path) : -1;
}
