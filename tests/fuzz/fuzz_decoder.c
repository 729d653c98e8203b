/*
 * Fuzzes the reading of streams. An input is metadata, the line "-stream-", and a stream file.
 * Every value of every event is then written as CTF 1.8, and that copy must read without damage.
 */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "ctf/merger.h"
#include "ctf/write/copier.h"

#define SEPARATOR "\n-stream-\n"
#define MAX_EVENTS 500

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

static char root[] = "/dev/shm/traza-fuzz-XXXXXX";
static char source[sizeof(root) + 8];
static char copy[sizeof(root) + 8];

static void require(bool condition, const char *what)
{
	if (!condition) {
		(void)fprintf(stderr, "%s\n", what);
		abort();
	}
}

static void require_no_error(struct traza_error *err)
{
	require(!err, err ? traza_error_message(err) : "");
}

static int remove_entry(const char *path, TRAZA_UNUSED const struct stat *status,
			TRAZA_UNUSED int type, TRAZA_UNUSED struct FTW *place)
{
	return remove(path);
}

static void remove_root(void)
{
	nftw(root, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static int fresh_folder(const char *path)
{
	nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	require(mkdir(path, 0700) == 0, "cannot make a folder");
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void put_file(int dir, const char *name, const uint8_t *from, const uint8_t *to)
{
	TRAZA_AUTO(fd) int fd = openat(dir, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	require(fd >= 0 && !traza_file_write(fd, from, (size_t)(to - from)), "cannot write a file");
}

static void copy_loss(void *copier, const struct traza_loss *loss)
{
	require_no_error(traza_copier_add_loss(copier, loss));
}

/* Reads the events from the time @begin, into @copier unless that is NULL, and counts them. */
static size_t read_events(struct traza_reader *reader, int64_t begin, struct traza_copier *copier)
{
	struct traza_pass pass = { begin, TRAZA_TIME_MAX, false, copier ? copy_loss : NULL,
				   copier };
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;
	const struct traza_event *event;
	size_t count = 0;

	require_no_error(traza_merger_new(reader, &pass, &merger));
	for (; count < MAX_EVENTS; count++) {
		require_no_error(traza_merger_next(merger, &event));
		if (!event)
			break;
		if (copier)
			require_no_error(traza_copier_add(copier, event, 1));
	}
	return count;
}

static void check_source(void)
{
	TRAZA_AUTO(reader) struct traza_reader *reader = NULL;
	TRAZA_AUTO(reader) struct traza_reader *again = NULL;
	TRAZA_AUTO(copier) struct traza_copier *copier = NULL;
	TRAZA_AUTO(error)
	struct traza_error *err = traza_reader_open((const char *[]){ source }, 1, &reader);
	TRAZA_AUTO(fd) int dir = err ? -1 : fresh_folder(copy);
	struct traza_copy_totals totals;
	int64_t last;

	if (!err)
		err = traza_copier_new(reader, dir, &copier);
	if (err)
		return;

	size_t count = read_events(reader, TRAZA_TIME_MIN, copier);

	require_no_error(traza_copier_finish(copier, &totals));
	require_no_error(traza_reader_last_time(reader, &last));
	(void)read_events(reader, last, NULL);
	require_no_error(traza_reader_open((const char *[]){ copy }, 1, &again));
	require(read_events(again, TRAZA_TIME_MIN, NULL) == count, "the copy has other events");
	require(!traza_reader_damage(again, 0) || traza_reader_damage(reader, 0),
		traza_reader_damage(again, 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *cut = size ? memmem(data, size, SEPARATOR, strlen(SEPARATOR)) : NULL;

	if (!cut)
		return 0;
	if (!source[0]) {
		require(mkdtemp(root) && !atexit(remove_root), "cannot make a folder");
		(void)snprintf(source, sizeof(source), "%s/source", root);
		(void)snprintf(copy, sizeof(copy), "%s/copy", root);
	}

	TRAZA_AUTO(fd) int dir = fresh_folder(source);

	put_file(dir, "metadata", data, cut);
	put_file(dir, "stream", cut + strlen(SEPARATOR), data + size);
	check_source();
	return 0;
}

/* Most changes to the metadata only get it refused, so three in four go to the stream. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned int seed)
{
	const uint8_t *cut = size ? memmem(data, size, SEPARATOR, strlen(SEPARATOR)) : NULL;
	size_t kept = cut && seed % 4 ? (size_t)(cut - data) + strlen(SEPARATOR) : 0;

	if (kept >= most)
		kept = 0;
	return kept + LLVMFuzzerMutate(data + kept, size - kept, most - kept);
}
