#include "ctf/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

static struct traza_damage *add_entry(struct traza_ledger *ledger, struct traza_error *err,
				      uint64_t offset)
{
	if (!traza_array_reserve(&ledger->damage, &ledger->damage_capacity,
				 ledger->damage_count + 1, sizeof(*ledger->damage))) {
		traza_error_free(err);
		return NULL;
	}
	ledger->damage[ledger->damage_count] = (struct traza_damage){ err, offset, false };
	return &ledger->damage[ledger->damage_count++];
}

struct traza_error *traza_ledger_add(struct traza_ledger *ledger, struct traza_error *err)
{
	pthread_mutex_lock(&ledger->lock);

	bool added = add_entry(ledger, err, 0);

	pthread_mutex_unlock(&ledger->lock);
	return added ? NULL : traza_error_nomem();
}

uint64_t traza_ledger_count(struct traza_ledger *ledger, uint64_t *counter, uint64_t amount)
{
	pthread_mutex_lock(&ledger->lock);

	uint64_t sum = *counter += amount;

	pthread_mutex_unlock(&ledger->lock);
	return sum;
}

void traza_ledger_cleanup(struct traza_ledger *ledger)
{
	for (size_t i = 0; i < ledger->damage_count; i++)
		traza_error_free(ledger->damage[i].err);
	free(ledger->damage);
	pthread_mutex_destroy(&ledger->lock);
}

/* Threads meet the places in any order; the message must not depend on that. */
static void keep_earlier(struct traza_damage *entry, struct traza_error *err, uint64_t offset)
{
	if (offset >= entry->offset || entry->told) {
		traza_error_free(err);
		return;
	}
	traza_error_free(entry->err);
	entry->err = err;
	entry->offset = offset;
}

struct traza_error *traza_file_damage(struct traza_file *file, uint64_t offset,
				      struct traza_error *err)
{
	struct traza_ledger *ledger = file->ledger;

	if (traza_error_kind(err) == TRAZA_ERR_NOMEM)
		return err;
	err = traza_error_wrap(err, "%s: byte %" PRIu64, file->path, offset);
	pthread_mutex_lock(&ledger->lock);
	if (file->damage)
		keep_earlier(&ledger->damage[file->damage - 1], err, offset);
	else if (add_entry(ledger, err, offset))
		file->damage = ledger->damage_count;
	err = file->damage ? NULL : traza_error_nomem();
	pthread_mutex_unlock(&ledger->lock);
	return err;
}

size_t traza_file_fetch(struct traza_file *file, uint64_t offset, void *out, size_t length)
{
	TRAZA_AUTO(fd) int opened = file->fd < 0 ? open(file->path, O_RDONLY | O_CLOEXEC) : -1;
	int fd = file->fd < 0 ? opened : file->fd;
	ssize_t got = fd < 0 ? -1 : 1;
	size_t done = 0;

	length = offset < file->size ? (size_t)MIN(length, file->size - offset) : 0;
	while (done < length && got > 0) {
		do
			got = pread(fd, (char *)out + done, length - done,
				    (off_t)(file->base + offset + done));
		while (got < 0 && errno == EINTR);
		done += (size_t)MAX(got, 0);
	}
	if (done < length) {
		struct traza_error *err =
			got < 0 ? traza_error_errno(errno, "it cannot be read")
				: traza_error_new(TRAZA_ERR_CORRUPT,
						  "the file shrank while it was being read");

		traza_error_free(traza_file_damage(file, offset + done, err));
	}
	return done;
}

bool traza_file_is_growing(const struct traza_file *file)
{
	struct stat status;

	return file->trace->recording || (!file->archived && stat(file->path, &status) == 0 &&
					  (uint64_t)status.st_size > file->size);
}

struct traza_error *traza_window_load(struct traza_window *window, struct traza_file *file,
				      uint64_t offset, size_t want, size_t *held)
{
	uint64_t left = offset < file->size ? file->size - offset : 0;
	size_t kept = traza_window_holds(window, file, offset);

	*held = kept;
	if (kept && kept >= MIN(want, left))
		return NULL;
	/* After a jump only a packet's header may be wanted, so nothing is read ahead. */
	if (window->file == file && offset - window->offset <= window->length) {
		window->ahead = MIN(MAX(window->ahead * 2, TRAZA_WINDOW_MIN), window->most);
		want = MAX(want, window->ahead);
	}
	want = (size_t)MIN(want, left);
	if (kept)
		memmove(window->data, traza_window_at(window, offset), kept);
	window->file = NULL;
	if (!traza_array_reserve(&window->data, &window->capacity, want + TRAZA_EVENT_SLACK, 1))
		return traza_error_nomem();

	size_t got = traza_file_fetch(file, offset + kept, window->data + kept, want - kept);

	traza_ledger_count(file->ledger, &file->ledger->progress, got);
	window->file = file;
	window->offset = offset;
	window->length = *held = kept + got;
	return NULL;
}

void traza_window_cleanup(struct traza_window *window)
{
	free(window->data);
	*window = (struct traza_window){ .most = window->most };
}
