#include "ctf/write/copies.h"

#include <string.h>

#include "ctf/arena.h"
#include "ctf/metadata.h"
#include "ctf/write/folder.h"

/*
 * Readers take traces of one UUID for parts of one, so a copy needs another. Only its end changes,
 * the same way in all: parts stay parts, and ties between traces are broken as they were.
 */
#define UUID_CHANGED_BYTES 4

/* How much of the start of every path is the same folders. */
static size_t shared_length(const struct traza_reader *reader)
{
	const char *first = traza_reader_trace(reader, 0)->path;
	const struct traza_trace *trace;
	size_t shared = strlen(first);

	for (size_t i = 0; (trace = traza_reader_trace(reader, i)); i++) {
		const char *path = trace->path;
		size_t same = 0;

		while (same < shared && path[same] == first[same])
			same++;
		while (same && first[same - 1] != '/')
			same--;
		shared = same;
	}
	return shared;
}

/* Leaves out the parts of @path that would lead elsewhere, or that readers would skip. */
static void add_safe_path(struct traza_text *folder, const char *path)
{
	while (*(path += strspn(path, "./"))) {
		size_t length = strcspn(path, "/");

		if (folder->length)
			traza_text_add(folder, "/");
		traza_text_append(folder, path, length);
		path += length;
	}
	if (!folder->length)
		traza_text_add(folder, "trace");
}

static struct traza_error *name_folder(struct traza_copies *copies, size_t index, const char *path)
{
	TRAZA_AUTO(text) struct traza_text folder = { 0 };
	struct traza_copy *copy = &copies->items[index];

	if (copies->count == 1)
		traza_text_add(&folder, ".");
	else
		add_safe_path(&folder, path);
	while (!folder.failed && traza_table_get(&copies->index, NULL, folder.data, folder.length))
		traza_text_printf(&folder, "-%zu", index + 1);
	TRAZA_NEED(!folder.failed);
	copy->folder = TRAZA_MOVE(folder.data);

	void **by_folder = traza_table_put(&copies->index, NULL, copy->folder, folder.length);

	TRAZA_NEED(by_folder);
	*by_folder = copy;

	void **by_trace = traza_table_put(&copies->index, copy->trace, "", 0);

	TRAZA_NEED(by_trace);
	*by_trace = copy;
	return NULL;
}

static struct traza_error *write_metadata(struct traza_copy *copy, int dir, const uint8_t *mask)
{
	const struct traza_model *model = copy->trace->model;
	struct traza_text *text = &copy->description.text;
	TRAZA_AUTO(model) struct traza_model *check = NULL;

	memcpy(copy->uuid, model->uuid, TRAZA_UUID_BYTES);
	for (size_t i = 0; i < UUID_CHANGED_BYTES; i++)
		copy->uuid[TRAZA_UUID_BYTES - 1 - i] ^= mask[i] | (i == 0);
	TRAZA_TRY(traza_describe(&copy->description, model, model->has_uuid ? copy->uuid : NULL));
	/* Added fields can take it past a limit, and that must not be found out by the next reader.
	 */
	TRAZA_TRY(traza_metadata_parse("as CTF 1.8", text->data, text->length, &check));
	TRAZA_TRY(traza_folder_make(dir, copy->folder));
	TRAZA_TRY(traza_folder_put_metadata(dir, copy->folder, text));
	return NULL;
}

struct traza_error *traza_copies_make(struct traza_copies *copies,
				      const struct traza_reader *reader, int dir)
{
	uint8_t mask[UUID_CHANGED_BYTES];
	size_t count = 0;

	while (traza_reader_trace(reader, count))
		count++;
	if (!count)
		return NULL;
	copies->items = calloc(count, sizeof(*copies->items));
	TRAZA_NEED(copies->items);
	copies->count = count;

	size_t shared = shared_length(reader);

	traza_random_fill(mask, sizeof(mask));
	for (size_t i = 0; i < count; i++) {
		const struct traza_trace *trace = traza_reader_trace(reader, i);

		copies->items[i].trace = trace;
		TRAZA_TRY(name_folder(copies, i, trace->path + shared));

		struct traza_error *err = write_metadata(&copies->items[i], dir, mask);

		if (err)
			return traza_error_wrap(err, "the copy of %s", trace->path);
	}
	return NULL;
}

struct traza_copy *traza_copies_find(const struct traza_copies *copies,
				     const struct traza_trace *trace)
{
	return traza_table_get(&copies->index, trace, "", 0);
}

void traza_copies_cleanup(struct traza_copies *copies)
{
	for (size_t i = 0; i < copies->count; i++) {
		free(copies->items[i].folder);
		traza_description_cleanup(&copies->items[i].description);
	}
	free(copies->items);
	traza_table_cleanup(&copies->index);
}
