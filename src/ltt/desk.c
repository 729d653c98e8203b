#include "ltt/desk.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/file.h"

#define NOTE_MAX 65536
#define DRAFT "draft"

struct traza_error *traza_desk_open(struct traza_desk **out)
{
	TRAZA_AUTO(desk) struct traza_desk *desk = malloc(sizeof(*desk));

	if (!desk)
		return traza_error_nomem();
	*desk = (struct traza_desk){ .folder = -1 };
	TRAZA_TRY(traza_runtime_open_own(&desk->runtime));
	snprintf(desk->path, sizeof(desk->path), "%s/" TRAZA_DESK_FOLDER, desk->runtime->path);

	TRAZA_AUTO(fd)
	int found = traza_folder_open(desk->runtime->folder, TRAZA_DESK_FOLDER, geteuid(), true);

	if (found < 0)
		return traza_error_errno(-found, "cannot use %s", desk->path);
	desk->folder = openat(found, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (desk->folder < 0 || TEMP_FAILURE_RETRY(flock(desk->folder, LOCK_EX)) != 0)
		return traza_error_errno(errno, "cannot use %s", desk->path);
	*out = TRAZA_MOVE(desk);
	return NULL;
}

void traza_desk_free(struct traza_desk *desk)
{
	if (!desk)
		return;
	traza_fd_cleanup(&desk->folder);
	traza_runtime_free(desk->runtime);
	free(desk);
}

json_object *traza_desk_read(const struct traza_desk *desk, const char *name)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	json_object *note = NULL;

	if (traza_file_read(desk->folder, name, NOTE_MAX, &text) == 0)
		traza_error_free(traza_object_parse(text.data, text.length, &note));
	return note;
}

struct traza_error *traza_desk_write(const struct traza_desk *desk, const char *name,
				     json_object *note)
{
	if (!note)
		return traza_error_nomem();

	const char *text = traza_object_text(note);
	TRAZA_AUTO(fd)
	int fd = openat(desk->folder, DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
			0600);
	int code = fd < 0 ? errno : traza_file_write(fd, text, strlen(text));

	if (code == 0 && renameat(desk->folder, DRAFT, desk->folder, name) != 0)
		code = errno;
	return code ? traza_error_errno(code, "cannot write %s/%s", desk->path, name) : NULL;
}

uint64_t traza_desk_arming(const struct traza_desk *desk)
{
	TRAZA_AUTO(object) json_object *note = traza_desk_read(desk, TRAZA_DESK_ARMED);

	return traza_object_number(note, "arming");
}

static struct traza_desk_name name_of(const char *kind, const char *recording)
{
	struct traza_desk_name name;

	snprintf(name.text, sizeof(name.text), "%s-%s", kind, recording);
	return name;
}

struct traza_desk_name traza_desk_trace_note(const char *name)
{
	return name_of("trace", name);
}

struct traza_desk_name traza_desk_spare_folder(const char *name)
{
	return name_of("unsaved", name);
}

json_object *traza_desk_read_trace(const struct traza_desk *desk, const struct traza_entry *entry)
{
	TRAZA_AUTO(object)
	json_object *note = traza_desk_read(desk, traza_desk_trace_note(entry->name).text);

	return traza_object_number(note, "id") == traza_object_number(entry->facts, "id")
		       ? TRAZA_MOVE(note)
		       : NULL;
}

struct traza_error *traza_desk_each_trace(const struct traza_desk *desk,
					  struct traza_error *(*visit)(void *context,
								       const char *name,
								       json_object *note),
					  void *context)
{
	TRAZA_AUTO(object) json_object *names = NULL;

	TRAZA_TRY(traza_registry_names(desk->runtime->folder, &names));
	for (size_t i = 0; i < traza_object_count(names); i++) {
		const char *name = json_object_get_string(json_object_array_get_idx(names, i));
		TRAZA_AUTO(entry) struct traza_entry *entry = NULL;

		traza_error_free(traza_registry_find(desk->runtime->folder, name, &entry));
		if (!entry || entry->state != TRAZA_ENTRY_LIVE)
			continue;

		TRAZA_AUTO(object) json_object *note = traza_desk_read_trace(desk, entry);

		if (note)
			TRAZA_TRY(visit(context, name, note));
	}
	return NULL;
}
