/*
 * Fuzzes what `traza recover` parses: a pool, its entry, a core dump, and the remains of a trace.
 * A pool is megabytes of zeros, so an input describes files sparsely. It is a byte for the way to
 * recover, and then patches: a file (1 byte), an offset (3), a length (1), and that many bytes.
 * A patch of no bytes sets the file's size. A new trace must always read without damage.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "ctf/merger.h"
#include "record/place.h"
#include "record/recover.h"
#include "record/runtime.h"
#include "record/source.h"

#define OWN "own"
#define FRESH "fresh"
#define POOL "run/pool-0000000000000002"
#define POOL_ID 2

/* As in seeds.py. */
static const char *const files[] = {
	POOL,
	"run/box.recording",
	"core",
	OWN "/user/metadata",
	OWN "/user/rare_0",
	OWN "/user/rare_losses",
	OWN "/user/busy_0",
	OWN "/user/busy_losses",
};

enum way {
	ENTRY_IN_PLACE,
	ENTRY_DIVERTED,
	POOL_IN_PLACE,
	POOL_DIVERTED,
	CORE,
	WAYS
};

static char scratch[] = "/dev/shm/traza-fuzz-XXXXXX";
static char own[sizeof(scratch) + sizeof(OWN)];
static int start_folder;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void remove_scratch(void)
{
	traza_place_remove(AT_FDCWD, scratch);
}

static void make_scratch(void)
{
	char runtime[sizeof(scratch) + sizeof("run")];

	start_folder = open(".", O_PATH | O_CLOEXEC);
	require(start_folder >= 0 && mkdtemp(scratch));
	atexit(remove_scratch);
	snprintf(own, sizeof(own), "%s/" OWN, scratch);
	snprintf(runtime, sizeof(runtime), "%s/run", scratch);
	require(mkdir(runtime, 0700) == 0 && setenv(TRAZA_FOLDER_VARIABLE, runtime, 1) == 0);
}

static void write_files(const uint8_t *data, size_t size)
{
	int fds[TRAZA_COUNT(files)];

	require(mkdir(OWN, 0700) == 0 && mkdir(OWN "/user", 0700) == 0);
	for (size_t i = 0; i < TRAZA_COUNT(files); i++) {
		fds[i] = open(files[i], O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
		require(fds[i] >= 0);
	}
	for (size_t at = 0; at + 5 <= size;) {
		int fd = fds[data[at] % TRAZA_COUNT(files)];
		off_t offset = (data[at + 1] | data[at + 2] << 8 | data[at + 3] << 16) % (4 << 20);
		size_t length = MIN(data[at + 4], size - at - 5);

		require(length ? pwrite(fd, data + at + 5, length, offset) == (ssize_t)length
			       : ftruncate(fd, offset) == 0);
		at += 5 + length;
	}

	/* No input may choose where a trace is written. */
	off_t output = offsetof(struct traza_pool, notes) + offsetof(struct traza_notes, output);

	require(pwrite(fds[0], own, sizeof(own), output) == sizeof(own));
	for (size_t i = 0; i < TRAZA_COUNT(files); i++)
		close(fds[i]);
}

static struct traza_error *recover_entry(const struct traza_recovery_spec *spec,
					 json_object **report)
{
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = NULL;
	TRAZA_AUTO(entry) struct traza_entry *entry = NULL;

	require(!traza_runtime_open_own(&runtime));
	TRAZA_TRY(traza_registry_find(runtime->folder, "box", &entry));
	traza_object_set_string(entry->facts, "output", own);
	traza_object_set_number(entry->facts, "id", POOL_ID);
	for (size_t i = 0; i < traza_object_count(entry->folders); i++)
		traza_object_set_flag(json_object_array_get_idx(entry->folders, i), "own", true);
	json_object_put(traza_recover_status(entry, "dead"));
	return traza_recover_entry(entry, spec, report);
}

static void check_fresh(json_object *report)
{
	TRAZA_AUTO(reader) struct traza_reader *reader = NULL;
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;
	struct traza_error *err = traza_reader_open((const char *[]){ FRESH }, 1, &reader);
	const struct traza_event *event = NULL;
	uint64_t count = 0;

	if (!err)
		err = traza_merger_new(reader, &TRAZA_PASS_ALL, &merger);
	while (!err && !(err = traza_merger_next(merger, &event)) && event)
		count++;

	const char *fault = err ? traza_error_message(err) : traza_reader_damage(reader, 0);

	if (fault)
		fprintf(stderr, "%s\n", fault);
	require(!fault && count == traza_object_number(report, "recovered"));
}

static void recover(enum way way)
{
	bool in_place = way == ENTRY_IN_PLACE || way == POOL_IN_PLACE;
	struct traza_recovery_spec spec = { in_place ? NULL : FRESH };
	TRAZA_AUTO(object) json_object *report = NULL;
	TRAZA_AUTO(error)
	struct traza_error *err =
		way <= ENTRY_DIVERTED
			? recover_entry(&spec, &report)
			: traza_recover_file(way == CORE ? "core" : POOL, &spec, &report);

	if (!err && access(FRESH, F_OK) == 0)
		check_fresh(report);
}

static int remove_trace(TRAZA_UNUSED void *context, int folder, const char *name)
{
	return strcmp(name, "run") == 0 ? 0 : traza_place_remove(folder, name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size == 0)
		return 0;
	if (!own[0])
		make_scratch();
	require(chdir(scratch) == 0);
	write_files(data + 1, size - 1);
	recover(data[0] % WAYS);
	require(traza_place_each(AT_FDCWD, remove_trace, NULL) == 0 && fchdir(start_folder) == 0);
	return 0;
}
