#include "record/salvage.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "record/mapping.h"

#define LONGEST_RECORDING_SECONDS (10ULL * 365 * 86400)
#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"

static struct traza_error *check_shape(const struct traza_pool_shape *shape, uint64_t size)
{
	if (shape->magic == __builtin_bswap64(TRAZA_POOL_MAGIC))
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"it is from a machine of the other byte order; recover it on one such, and read the trace anywhere");
	if (shape->magic == TRAZA_POOL_MAGIC && shape->version > TRAZA_POOL_VERSION)
		return traza_error_new(TRAZA_ERR_FAILED,
				       "it is a pool of version %u; recover it with a newer traza",
				       shape->version);
	if (!traza_pool_shape_valid(shape, size))
		return traza_error_new(
			TRAZA_ERR_CORRUPT,
			"the pool's header is damaged, so its events cannot be found");
	return NULL;
}

/* Names from a pool become names of files. */
static void check_notes(struct traza_notes *notes, const struct traza_pool_shape *shape)
{
	notes->hostname[sizeof(notes->hostname) - 1] = '\0';
	notes->name[sizeof(notes->name) - 1] = '\0';
	notes->trace[sizeof(notes->trace) - 1] = '\0';
	notes->output[sizeof(notes->output) - 1] = '\0';
	notes->timebase.kind = traza_clock_kind_of(shape->clock);
	notes->timebase.frequency = shape->frequency;
	notes->timebase.start.ticks &= INT64_MAX;
	if (!traza_trace_name_valid(notes->trace))
		snprintf(notes->trace, sizeof(notes->trace), "user");

	bool sound = true;

	for (unsigned int i = 0; i < shape->channel_count; i++) {
		notes->channel_names[i][TRAZA_CHANNEL_NAME_MAX] = '\0';
		sound &= traza_channel_name_valid(notes->channel_names[i]);
		for (unsigned int j = 0; j < i; j++)
			sound &= strcmp(notes->channel_names[i], notes->channel_names[j]) != 0;
	}
	for (unsigned int i = 0; !sound && i < shape->channel_count; i++)
		snprintf(notes->channel_names[i], sizeof(notes->channel_names[i]), "channel%u", i);
}

/* Takes the time of the latest event for now, since this machine's clock may be another. */
static void stop_clock(struct traza_source *source)
{
	const struct traza_buffer *buffer = source->buffer;
	uint64_t start = source->drain->notes.timebase.start.ticks;
	uint64_t latest = start + 1;

	for (unsigned int channel = 0; channel < buffer->shape.channel_count; channel++) {
		for (uint32_t i = 0; i < buffer->shape.channels[channel].chunk_count; i++) {
			uint64_t last = atomic_load(&traza_buffer_chunk(buffer, channel, i)->last);

			if (last > latest &&
			    (last - start) / buffer->shape.frequency < LONGEST_RECORDING_SECONDS)
				latest = last;
		}
	}
	source->drain->stopped_at = latest;
}

/* Takes @fd, which may be -1. */
static struct traza_error *map(int fd, const struct traza_pool_shape *shape,
			       struct traza_buffer **out)
{
	*out = malloc(sizeof(**out));
	if (!*out) {
		traza_fd_cleanup(&fd);
		return traza_error_nomem();
	}
	**out = (struct traza_buffer){ .fd = fd, .shape = *shape };
	return traza_mapping_new(fd, shape->size,
				 fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED,
				 (void **)&(*out)->pool);
}

static struct traza_error *adopt(struct traza_buffer **buffer, struct traza_source **out)
{
	struct traza_notes notes;

	memcpy(&notes, (*buffer)->pool->notes, sizeof(notes));
	check_notes(&notes, &(*buffer)->shape);
	TRAZA_TRY(traza_source_new(*buffer, &notes, out));
	(*out)->owns_buffer = true;
	*buffer = NULL;
	stop_clock(*out);
	traza_drain_inspect((*out)->drain);
	return NULL;
}

struct traza_error *traza_salvage_open_pool(const struct traza_runtime *runtime, uint64_t id,
					    struct traza_source **out)
{
	TRAZA_AUTO(buffer) struct traza_buffer *buffer = NULL;
	struct traza_file_name name = traza_folder_file_name(TRAZA_POOL_FILE, id);
	struct traza_pool_shape shape = { 0 };
	uint64_t size = 0;
	TRAZA_AUTO(fd) int fd = traza_runtime_open_file(runtime, name.text, O_RDWR, &size);

	if (fd < 0 || read(fd, &shape, sizeof(shape)) < 0)
		return traza_error_errno(fd < 0 ? -fd : errno, "cannot open %s/%s", runtime->path,
					 name.text);

	struct traza_error *err = check_shape(&shape, size);

	if (err)
		return traza_error_wrap(err, "%s/%s", runtime->path, name.text);
	shape.id = id;
	TRAZA_TRY(map(traza_fd_move(&fd), &shape, &buffer));
	return adopt(&buffer, out);
}

bool traza_salvage_is_served(int fd)
{
	struct flock lock = { .l_type = F_RDLCK, .l_len = 1 };

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/*
 * Keeps the fills within the first @length bytes, since zeros would read as events. Returns false
 * if the counts themselves are missing.
 */
static bool cut_chunks(struct traza_buffer *buffer, uint64_t length)
{
	for (unsigned int channel = 0; channel < buffer->shape.channel_count; channel++) {
		const struct traza_channel_shape *shape = &buffer->shape.channels[channel];

		if (shape->table_at + shape->chunk_count * sizeof(struct traza_chunk) > length)
			return false;
		for (uint32_t i = 0; i < shape->chunk_count; i++) {
			struct traza_chunk *chunk = traza_buffer_chunk(buffer, channel, i);
			uint64_t at = shape->data_at + (uint64_t)i * shape->chunk_size;
			uint64_t fill = atomic_load(&chunk->fill);
			uint64_t left = length - MIN(at, length);

			if (left >= traza_fill_bytes(fill))
				continue;
			atomic_store(&chunk->fill, traza_fill_with_bytes(fill, (uint32_t)left));
			atomic_store(&chunk->owner, TRAZA_OWNER_SEALED);
		}
	}
	return true;
}

/* The pool that starts at @offset, of which the file has at most @length bytes. */
static struct traza_error *read_pool(int fd, uint64_t offset, uint64_t length,
				     struct traza_sources *sources, bool *cut_short)
{
	TRAZA_AUTO(buffer) struct traza_buffer *buffer = NULL;
	struct traza_pool_shape shape = { 0 };
	uint64_t done = 0;

	if (pread(fd, &shape, sizeof(shape), (off_t)offset) < 0)
		return traza_error_errno(errno, "cannot read it");
	TRAZA_TRY(check_shape(&shape, (uint64_t)TRAZA_CHANNELS_MAX * TRAZA_BUFFER_MAX));
	if (sources->count == TRAZA_SOURCES_MAX)
		return traza_error_new(TRAZA_ERR_CORRUPT, "it holds more than %d pools",
				       TRAZA_SOURCES_MAX);
	TRAZA_TRY(map(-1, &shape, &buffer));
	for (ssize_t got = 1; got > 0 && done < MIN(length, shape.size); done += (uint64_t)got) {
		got = pread(fd, (char *)buffer->pool + done, MIN(length, shape.size) - done,
			    (off_t)(offset + done));
		if (got < 0)
			return traza_error_errno(errno, "cannot read it");
	}
	if (!cut_chunks(buffer, done))
		return traza_error_new(
			TRAZA_ERR_CORRUPT,
			"the pool is cut short before its first event; copy it again, whole");
	*cut_short |= done < shape.size;
	TRAZA_TRY(adopt(&buffer, &sources->items[sources->count]));
	sources->count++;
	return NULL;
}

static bool starts_pool(int fd, uint64_t offset)
{
	uint64_t magic = 0;

	return offset <= INT64_MAX &&
	       pread(fd, &magic, sizeof(magic), (off_t)offset) == sizeof(magic) &&
	       (magic == TRAZA_POOL_MAGIC || magic == __builtin_bswap64(TRAZA_POOL_MAGIC));
}

static void elf_cleanup(Elf **elf)
{
	elf_end(*elf);
}

/* A mapping of a pool is one segment. The magic number at the start of any other is chance. */
static struct traza_error *read_core(int fd, struct traza_sources *sources, bool *cut_short)
{
	elf_version(EV_CURRENT);

	__attribute__((cleanup(elf_cleanup))) Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	size_t count = 0;
	GElf_Ehdr header;
	GElf_Phdr segment;
	struct stat status;
	bool whole = true;

	if (fstat(fd, &status) != 0 || !elf || !gelf_getehdr(elf, &header) ||
	    header.e_type != ET_CORE || elf_getphdrnum(elf, &count) != 0)
		return traza_error_new(TRAZA_ERR_FAILED, "it is neither a pool nor a core dump");
	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &segment); i++) {
		whole &= segment.p_offset + segment.p_filesz <= (uint64_t)status.st_size;
		if (segment.p_type == PT_LOAD && segment.p_filesz >= sizeof(struct traza_pool) &&
		    starts_pool(fd, segment.p_offset))
			TRAZA_TRY(read_pool(fd, segment.p_offset, segment.p_filesz, sources,
					    cut_short));
	}
	if (sources->count > 0)
		return NULL;
	if (!whole)
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"this core dump is cut short, and what is left holds no pool; copy it again, or raise the limit on its size (ulimit -c)");
	return traza_error_hint(
		traza_error_new(TRAZA_ERR_FAILED, "this core dump holds no pool"),
		"The process must be in a recording, and dump its shared files: echo 0x3f > /proc/PID/coredump_filter");
}

struct traza_error *traza_salvage_read_file(int fd, struct traza_sources *sources, bool *cut_short)
{
	char start[4] = { 0 };

	if (starts_pool(fd, 0))
		return read_pool(fd, 0, UINT64_MAX, sources, cut_short);
	if (pread(fd, start, sizeof(start), 0) < 0)
		return errno == ESPIPE ? traza_error_new(TRAZA_ERR_FAILED,
							 "it is a pipe; save it to a file first")
				       : traza_error_errno(errno, "cannot read it");
	if (memcmp(start, ZSTD_MAGIC, 4) == 0 || memcmp(start, "\x1f\x8b", 2) == 0 ||
	    memcmp(start,
		   "\xfd"
		   "7zX",
		   4) == 0 ||
	    memcmp(start, "\x04\x22\x4d\x18", 4) == 0 || memcmp(start, "PK", 2) == 0)
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"it is compressed; unpack it first (for systemd's dumps: coredumpctl dump -o core)");
	return read_core(fd, sources, cut_short);
}

void traza_sources_cleanup(struct traza_sources *sources)
{
	while (sources->count > 0)
		traza_source_free(sources->items[--sources->count]);
}
