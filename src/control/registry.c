#include "control/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/nearest.h"

#define SUFFIX ".recording"
#define FILE_MAX (4 << 20)

struct file_name {
	char text[TRAZA_RECORDING_NAME_MAX + sizeof(SUFFIX)];
};

static struct file_name file_of(const char *name, const char *suffix)
{
	struct file_name file;

	snprintf(file.text, sizeof(file.text), "%s%s", name, suffix);
	return file;
}

static bool is_name(const char *name, size_t length)
{
	static const char letters[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";

	return length > 0 && length <= TRAZA_RECORDING_NAME_MAX &&
	       strspn(name, letters) >= length && name[0] != '.' && name[0] != '-';
}

struct traza_error *traza_registry_check_name(const char *name)
{
	if (is_name(name, strlen(name)))
		return NULL;
	return traza_error_new(
		TRAZA_ERR_USAGE,
		"'%s' cannot name a recording: use up to %d letters, digits, '_', '-' and '.', and start with neither of the last two",
		name, TRAZA_RECORDING_NAME_MAX);
}

/* A line that was cut short, or that a later version wrote, is passed over. */
static void take_line(struct traza_entry *entry, const char *line, size_t length)
{
	TRAZA_AUTO(object) json_object *object = NULL;
	json_object *part;

	traza_error_free(traza_object_parse(line, length, &object));
	if ((part = traza_object_member(object, "facts", json_type_object)) && !entry->facts)
		entry->facts = json_object_get(part);
	if ((part = traza_object_member(object, "folder", json_type_object)))
		traza_object_append(entry->folders, json_object_get(part));
	if ((part = traza_object_member(object, "ending", json_type_object)) && !entry->ending)
		entry->ending = json_object_get(part);
}

static void read_lines(struct traza_entry *entry)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	struct flock lock = { .l_type = F_WRLCK };
	/* Asked first: a recorder writes its ending before it lets go. */
	bool locked = fcntl(entry->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
	char block[4096];
	ssize_t got;

	/* Not by its name, which a new recording may have taken by now. */
	while (text.length < FILE_MAX && !text.failed &&
	       (got = pread(entry->fd, block, sizeof(block), (off_t)text.length)) > 0)
		traza_text_append(&text, block, (size_t)got);
	for (const char *line = traza_text_string(&text), *end; (end = strchr(line, '\n'));
	     line = end + 1)
		take_line(entry, line, (size_t)(end - line));
	entry->state = entry->ending ? TRAZA_ENTRY_FINISHED
		       : locked	     ? TRAZA_ENTRY_LIVE
				     : TRAZA_ENTRY_DEAD;
}

/* Returns NULL and sets errno on failure. */
static struct traza_entry *open_entry(int folder, const char *name, int flags)
{
	int fd = openat(folder, file_of(name, SUFFIX).text,
			flags | O_RDWR | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
	struct traza_entry *entry = fd < 0 ? NULL : malloc(sizeof(*entry));

	if (!entry) {
		traza_fd_cleanup(&fd);
		return NULL;
	}
	*entry = (struct traza_entry){ .folder = folder,
				       .fd = fd,
				       .folders = json_object_new_array() };
	snprintf(entry->name, sizeof(entry->name), "%s", name);
	return entry;
}

static bool was_removed(const struct traza_entry *entry)
{
	struct stat status;

	return fstat(entry->fd, &status) == 0 && status.st_nlink == 0;
}

bool traza_entry_claim(struct traza_entry *entry)
{
	struct flock lock = { .l_type = F_WRLCK };

	return fcntl(entry->fd, F_OFD_SETLK, &lock) == 0 && !was_removed(entry);
}

static struct traza_error *taken(const struct traza_entry *entry, bool live)
{
	struct traza_error *err =
		traza_error_errno(EEXIST, "cannot use the name '%s'", entry->name);

	if (live)
		return traza_error_hint(
			err,
			"A recording of that name is running. Choose another, or end it: traza stop %s",
			entry->name);
	return traza_error_hint(
		err,
		"A recording of that name died, and its buffers are still there. Save them first: traza recover %s",
		entry->name);
}

struct traza_error *traza_registry_reserve(int folder, const char *name, struct traza_entry **out)
{
	for (;;) {
		TRAZA_AUTO(entry) struct traza_entry *entry = open_entry(folder, name, O_CREAT);

		if (!entry)
			return traza_error_errno(errno, "cannot register the recording '%s'", name);
		if (!traza_entry_claim(entry)) {
			if (was_removed(entry))
				continue;
			return taken(entry, true);
		}
		read_lines(entry);
		if (entry->ending || (entry->facts && traza_object_count(entry->folders) == 0)) {
			traza_entry_remove(entry);
			continue;
		}
		if (entry->facts)
			return taken(entry, false);
		/* A recorder that was killed may have left half a line. */
		if (ftruncate(entry->fd, 0) != 0)
			return traza_error_errno(errno, "cannot register the recording '%s'", name);
		entry->state = TRAZA_ENTRY_LIVE;
		*out = TRAZA_MOVE(entry);
		return NULL;
	}
}

struct traza_error *traza_entry_append(struct traza_entry *entry, const char *kind,
				       json_object *object)
{
	TRAZA_AUTO(object) json_object *taken_over = object;
	TRAZA_AUTO(text) struct traza_text line = { 0 };

	traza_text_printf(&line, "{\"%s\":%s}\n", kind, traza_object_text(taken_over));

	int code = line.failed ? ENOMEM : traza_file_write(entry->fd, line.data, line.length);

	return code ? traza_error_errno(code, "cannot register the recording '%s'", entry->name)
		    : NULL;
}

static int by_text(const void *a, const void *b)
{
	return strverscmp(json_object_get_string(*(json_object *const *)a),
			  json_object_get_string(*(json_object *const *)b));
}

struct traza_error *traza_registry_names(int folder, json_object **names)
{
	int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	TRAZA_AUTO(dir) DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir) {
		traza_fd_cleanup(&fd);
		return traza_error_errno(errno, "cannot read the runtime folder");
	}
	*names = json_object_new_array();
	if (!*names)
		return traza_error_nomem();
	for (struct dirent *file; (file = readdir(dir));) {
		const char *dot = strrchr(file->d_name, '.');

		if (dot && strcmp(dot, SUFFIX) == 0 &&
		    is_name(file->d_name, (size_t)(dot - file->d_name)))
			traza_object_append(*names,
					    json_object_new_string_len(file->d_name,
								       (int)(dot - file->d_name)));
	}
	json_object_array_sort(*names, by_text);
	return NULL;
}

struct traza_error *traza_registry_hint_names(struct traza_error *err, json_object *names)
{
	TRAZA_AUTO(text) struct traza_text list = { 0 };

	for (size_t i = 0; i < traza_object_count(names); i++)
		traza_text_printf(&list, "%s%s", i ? ", " : "",
				  json_object_get_string(json_object_array_get_idx(names, i)));
	if (list.length == 0)
		return traza_error_hint(
			err, "This user has no recordings%s. Begin one with: traza start NAME",
			geteuid() == 0 ? "" : " (those begun with sudo are root's)");
	return traza_error_hint(err, "The recordings are: %s", traza_text_string(&list));
}

static struct traza_error *unknown(int folder, const char *name)
{
	TRAZA_AUTO(object) json_object *names = NULL;
	struct traza_nearest nearest = TRAZA_NEAREST(name);

	TRAZA_TRY(traza_registry_names(folder, &names));
	for (size_t i = 0; i < traza_object_count(names); i++)
		traza_nearest_offer(&nearest,
				    json_object_get_string(json_object_array_get_idx(names, i)));

	const char *likely = traza_nearest_likely(&nearest);

	return traza_registry_hint_names(
		likely ? traza_error_new(TRAZA_ERR_FAILED,
					 "there is no recording '%s'; did you mean '%s'?", name,
					 likely)
		       : traza_error_new(TRAZA_ERR_FAILED, "there is no recording '%s'", name),
		names);
}

struct traza_error *traza_registry_find(int folder, const char *name, struct traza_entry **out)
{
	if (!is_name(name, strlen(name)))
		return unknown(folder, name);

	struct traza_entry *entry = open_entry(folder, name, 0);

	if (!entry)
		return errno == ENOENT
			       ? unknown(folder, name)
			       : traza_error_errno(errno, "cannot read the recording '%s'", name);
	read_lines(entry);
	*out = entry;
	return NULL;
}

void traza_entry_remove(struct traza_entry *entry)
{
	unlinkat(entry->folder, file_of(entry->name, ".sock").text, 0);
	unlinkat(entry->folder, file_of(entry->name, SUFFIX).text, 0);
}

void traza_entry_forget(struct traza_entry *entry)
{
	struct flock lock = { .l_type = F_WRLCK };

	/* Its recorder lets go just after it has written the ending. */
	if (fcntl(entry->fd, F_OFD_SETLKW, &lock) == 0 && !was_removed(entry))
		traza_entry_remove(entry);
}

void traza_entry_free(struct traza_entry *entry)
{
	if (!entry)
		return;
	close(entry->fd);
	json_object_put(entry->facts);
	json_object_put(entry->folders);
	json_object_put(entry->ending);
	free(entry);
}
