#include "record/locks/book.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/units.h"
#include "record/mapping.h"
#include "record/room.h"

static struct traza_error *map(int fd, const struct traza_ledger_shape *shape, uint64_t id,
			       struct traza_book **out)
{
	TRAZA_AUTO(book) struct traza_book *book = calloc(1, sizeof(*book));

	if (!book)
		return traza_error_nomem();
	*book = (struct traza_book){ .shape = *shape, .id = id };
	TRAZA_TRY(traza_mapping_new(fd, traza_ledger_size(shape->lock_count), MAP_SHARED,
				    (void **)&book->ledger));
	*out = TRAZA_MOVE(book);
	return NULL;
}

/* Real pages, so that a full file system cannot raise SIGBUS in the program. */
static struct traza_error *allocate(const struct traza_runtime *runtime, int fd,
				    struct traza_ledger_shape *shape)
{
	struct traza_room room = traza_room_in(runtime->folder);

	while (traza_ledger_size(shape->lock_count) > room.bytes / 2 &&
	       shape->lock_count > TRAZA_LEDGER_LOCKS_MIN)
		shape->lock_count /= 2;

	size_t size = traza_ledger_size(shape->lock_count);
	int code = size > room.bytes ? ENOSPC : EINTR;

	while (code == EINTR)
		code = posix_fallocate(fd, 0, (off_t)size);
	if (code == 0)
		return NULL;
	return traza_error_hint(traza_error_errno(code,
						  "cannot get %s of shared memory for locks in %s",
						  traza_size_format(size).text, runtime->path),
				"Make room, give a smaller --buffer, or set %s to another folder.",
				TRAZA_FOLDER_VARIABLE);
}

struct traza_error *traza_book_create(const struct traza_runtime *runtime, uint64_t id,
				      const struct traza_timebase *timebase, bool order,
				      struct traza_book **out)
{
	struct traza_file_name name = traza_folder_file_name(TRAZA_LEDGER_FILE, id);
	struct traza_ledger_shape shape = {
		.magic = TRAZA_LEDGER_MAGIC,
		.version = TRAZA_LEDGER_VERSION,
		.lock_count = TRAZA_LEDGER_LOCKS_MAX,
		.frequency = timebase->frequency,
		.clock = traza_clock_code(timebase->kind),
		.order = order,
	};
	TRAZA_AUTO(fd)
	int fd = traza_runtime_open_file(runtime, name.text, O_RDWR | O_CREAT | O_EXCL,
					 &(uint64_t){ 0 });

	if (fd < 0)
		return traza_error_errno(-fd, "cannot create %s/%s", runtime->path, name.text);

	struct traza_error *err = allocate(runtime, fd, &shape);

	if (!err)
		err = map(fd, &shape, id, out);
	if (err) {
		unlinkat(runtime->folder, name.text, 0);
		return err;
	}

	struct traza_ledger *ledger = (*out)->ledger;

	for (uint32_t kind = 0; kind < TRAZA_LOCK_KINDS; kind++)
		ledger->groups[1 + kind].origin = (struct traza_ledger_origin){
			kind, TRAZA_LOCK_FLAG_OTHER |
				      (kind == TRAZA_LOCK_SEMAPHORE ? TRAZA_LOCK_FLAG_COUNTING : 0)
		};
	ledger->groups_used = TRAZA_LOCK_KINDS;
	ledger->shape = shape;
	return NULL;
}

struct traza_error *traza_book_open(const struct traza_runtime *runtime, uint64_t id,
				    struct traza_book **out)
{
	struct traza_file_name name = traza_folder_file_name(TRAZA_LEDGER_FILE, id);
	struct traza_ledger_shape shape = { 0 };
	uint64_t size = 0;
	TRAZA_AUTO(fd) int fd = traza_runtime_open_file(runtime, name.text, O_RDWR, &size);

	*out = NULL;
	if (fd < 0)
		return fd == -ENOENT ? NULL
				     : traza_error_errno(-fd, "cannot open %s/%s", runtime->path,
							 name.text);
	if (read(fd, &shape, sizeof(shape)) != sizeof(shape) ||
	    !traza_ledger_shape_valid(&shape, size))
		return traza_error_new(TRAZA_ERR_CORRUPT,
				       "%s/%s is damaged, so the totals of locks are lost",
				       runtime->path, name.text);
	return map(fd, &shape, id, out);
}

void traza_book_beat(struct traza_book *book, uint64_t now)
{
	if (book)
		atomic_store(&book->ledger->heartbeat, now);
}

void traza_book_add_totals(const struct traza_book *book, struct traza_totals *totals)
{
	if (!book)
		return;
	totals->all.events += book->events;
	totals->all.bytes += book->bytes;
	totals->failure = totals->failure ? totals->failure : book->failure;
}

void traza_book_remove(struct traza_book *book, const struct traza_runtime *runtime, uint64_t id)
{
	unlinkat(runtime->folder, traza_folder_file_name(TRAZA_LEDGER_FILE, id).text, 0);
	if (!book)
		return;
	atomic_store(&book->ledger->ended, 1);
	/* Only a thread that misses its lock's record looks at that flag. */
	for (uint32_t i = 0, count = traza_book_records(book); i < count; i++)
		atomic_store_explicit(&book->ledger->locks[i].key, TRAZA_KEY_CLAIMED,
				      memory_order_relaxed);
}

void traza_book_free(struct traza_book *book)
{
	if (!book)
		return;
	traza_mapping_free(book->ledger);
	free(book);
}
