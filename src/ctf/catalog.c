#include "ctf/catalog.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

#include "ctf/cursor.h"
#include "ctf/packet.h"
#include "ctf/stray.h"

/* How far into a file that does not start like a stream, nor is named like one, to look. */
#define STRAY_SEARCH_BYTES (UINT64_C(16) << 20)
/* With no magic number, a file is judged by this many bytes and events at its start. */
#define SAMPLE_BYTES 256
#define SAMPLE_EVENTS 16

/* A text goes before none. */
static int compare_texts(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : TRAZA_COMPARE(!a, !b);
}

static int compare_uuids(const struct traza_model *a, const struct traza_model *b)
{
	return a->has_uuid && b->has_uuid ? memcmp(a->uuid, b->uuid, TRAZA_UUID_BYTES)
					  : TRAZA_COMPARE(b->has_uuid, a->has_uuid);
}

/* 0 if the two folders are pieces of one trace. */
static int compare_identities(const struct traza_trace *a, const struct traza_trace *b)
{
	const struct traza_model *x = a->model;
	const struct traza_model *y = b->model;

	if (x->has_uuid || y->has_uuid)
		return compare_uuids(x, y);
	if (x->uid || y->uid)
		return compare_texts(x->uid, y->uid)
			       ?: compare_texts(x->name, y->name)
				  ?: compare_texts(x->name_space, y->name_space);
	return strcmp(a->path, b->path);
}

static int compare_ids(const struct traza_stream *a, const struct traza_stream *b)
{
	return TRAZA_COMPARE(a->class_id, b->class_id) ?: TRAZA_COMPARE(a->id, b->id);
}

static int compare_joinable(const void *left, const void *right)
{
	const struct traza_stream *a = left;
	const struct traza_stream *b = right;

	return compare_ids(a, b) ?: compare_identities(a->trace, b->trace);
}

/* Babeltrace's order of equal times: that of version 2.0 for CTF 1.8, and of 2.1 for CTF 2. */
static int compare_ranks(const struct traza_stream *a, const struct traza_stream *b)
{
	const struct traza_model *x = a->trace->model;
	const struct traza_model *y = b->trace->model;

	if (x == y)
		return compare_ids(a, b);

	int order = TRAZA_COMPARE(x->major, y->major);

	order = order
			?: x->major == 1 ? compare_uuids(x, y)
					 : compare_texts(x->name_space, y->name_space);
	order = order
			?: compare_texts(traza_model_env_text(x, "hostname"),
					 traza_model_env_text(y, "hostname"));
	if (!order && x->major != 1)
		order = compare_identities(a->trace, b->trace);
	return order ?: compare_ids(a, b);
}

static int compare_streams(const void *left, const void *right)
{
	const struct traza_stream *a = *(struct traza_stream *const *)left;
	const struct traza_stream *b = *(struct traza_stream *const *)right;

	return compare_ranks(a, b) ?: strcmp(a->files[0]->path, b->files[0]->path);
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(((const struct traza_file *)left)->path,
		      ((const struct traza_file *)right)->path);
}

static int compare_first_times(const void *left, const void *right)
{
	const struct traza_file *a = *(struct traza_file *const *)left;
	const struct traza_file *b = *(struct traza_file *const *)right;

	return TRAZA_COMPARE(a->first_time, b->first_time) ?: compare_paths(a, b);
}

void traza_catalog_sort(struct traza_reader *reader)
{
	struct traza_stream **streams = reader->streams;

	if (!reader->stream_count)
		return;
	for (size_t i = 0; i < reader->stream_count; i++)
		qsort(streams[i]->files, streams[i]->file_count, sizeof(struct traza_file *),
		      compare_first_times);
	qsort(streams, reader->stream_count, sizeof(struct traza_stream *), compare_streams);
	for (size_t i = 0; i < reader->stream_count; i++) {
		bool tied = i > 0 && compare_ranks(streams[i - 1], streams[i]) == 0;

		streams[i]->index = i;
		streams[i]->rank = tied ? streams[i - 1]->rank : i;
	}
}

static struct traza_stream *add_stream(struct traza_reader *reader, const struct traza_stream *key)
{
	if (!traza_array_reserve(&reader->streams, &reader->stream_capacity,
				 reader->stream_count + 1, sizeof(struct traza_stream *)))
		return NULL;

	struct traza_stream *stream = malloc(sizeof(*stream));

	if (!stream)
		return NULL;
	*stream = *key;
	stream->index = stream->rank = reader->stream_count;
	reader->streams[reader->stream_count++] = stream;
	if (stream->joinable && !tsearch(stream, &reader->joinable_streams, compare_joinable))
		return NULL;
	return stream;
}

/* Puts the file of @first, its first good packet, in its stream. */
static struct traza_error *place(struct traza_reader *reader, struct traza_site *site,
				 const struct traza_frame *first)
{
	struct traza_file *file = first->file;
	struct traza_stream key = {
		.trace = file->trace,
		.class_id = first->packet.class->id,
		.id = first->packet.stream_id,
		.joinable = first->has_stream_id && first->begin != TRAZA_TIME_MIN,
	};
	struct traza_stream **known =
		key.joinable ? tfind(&key, &reader->joinable_streams, compare_joinable) : NULL;

	if (!key.joinable)
		key.id = site->unnamed_streams++;

	struct traza_stream *stream = known ? *known : add_stream(reader, &key);

	if (!stream || !traza_array_reserve(&stream->files, &stream->file_capacity,
					    stream->file_count + 1, sizeof(struct traza_file *)))
		return traza_error_nomem();
	stream->files[stream->file_count++] = file;
	file->placed = true;
	file->first_offset = first->packet.offset;
	file->first_time = first->begin;
	reader->size += file->size;
	return NULL;
}

static void free_file(void *node)
{
	struct traza_file *file = node;

	if (file->fd >= 0 && !file->archived)
		close(file->fd);
	free(file->path);
	free(file);
}

/* The file of @entry, new or known; NULL when memory runs out. */
static struct traza_file *get_file(struct traza_reader *reader, const struct traza_folder *folder,
				   const struct traza_entry *entry)
{
	struct traza_file *file = malloc(sizeof(*file));

	if (!file)
		return NULL;
	*file = (struct traza_file){
		.path = traza_path_join(folder->path, entry->name),
		.ledger = &reader->ledger,
		.fd = folder->archive,
		.archived = folder->archive >= 0,
		.base = entry->base,
	};

	struct traza_file **node = file->path ? tsearch(file, &reader->files, compare_paths) : NULL;

	if (!node || *node != file) {
		free_file(file);
		return node ? *node : NULL;
	}
	if (!file->archived && reader->spare_descriptors) {
		file->fd = open(file->path, O_RDONLY | O_CLOEXEC);
		reader->spare_descriptors--;
	}
	return file;
}

/* One look at the files of a folder. */
struct survey {
	struct traza_reader *reader;
	struct traza_site *site;
	struct traza_window window;
	struct traza_frame *frame;
	struct traza_file **files; /* for each entry; NULL if it is no stream by its name */
	size_t count;
	void *families; /* a tsearch() tree of the paths of those that are in streams */
};

static void keep_node(TRAZA_UNUSED void *node)
{
}

static int compare_families(const void *left, const void *right)
{
	return traza_names_compare_families(left, right);
}

/* Whether @path is named like the streams of the folder, or that has none. */
static bool fits_family(const struct survey *survey, const char *path)
{
	return !survey->families || tfind(path, &survey->families, compare_families);
}

static void traza_survey_cleanup(struct survey *survey)
{
	tdestroy(survey->families, keep_node);
	traza_window_cleanup(&survey->window);
	traza_frame_cleanup(&survey->frame);
	free(survey->files);
}

static bool starts_with_magic(struct traza_file *file)
{
	uint8_t magic[4];
	uint8_t start[4];

	if (!traza_trace_magic(file->trace, magic))
		return false;

	size_t got = traza_file_fetch(file, 0, start, sizeof(start));

	return got && memcmp(start, magic, got) == 0;
}

static bool has_magic(const struct traza_file *file)
{
	uint8_t magic[4];

	return traza_trace_magic(file->trace, magic);
}

static bool holds_document(struct traza_file *file)
{
	char start[SAMPLE_BYTES];

	return traza_content_is_document(start, traza_file_fetch(file, 0, start, sizeof(start)));
}

/* Whether the packet in survey->frame starts with events, and no fault among them. */
static bool starts_with_events(struct survey *survey)
{
	struct traza_cursor cursor = { .trial = true };
	struct traza_event events[SAMPLE_EVENTS];
	TRAZA_AUTO(error) struct traza_error *err = traza_cursor_start(&cursor, survey->frame);
	size_t total = 0;

	for (size_t count = 1; !err && count && total < SAMPLE_EVENTS; total += count)
		err = traza_cursor_fill(&cursor, &survey->window, events, SAMPLE_EVENTS - total,
					&count);

	bool clean = !err && total && !cursor.broken;

	traza_cursor_cleanup(&cursor);
	return clean;
}

static struct traza_error *survey_entry(struct survey *survey, const struct traza_folder *folder,
					size_t index)
{
	const struct traza_entry *entry = &folder->entries[index];

	if (!entry->size || traza_name_is_never_stream(entry->name))
		return NULL;

	struct traza_file *file = get_file(survey->reader, folder, entry);

	if (!file)
		return traza_error_nomem();
	file->trace = survey->site->trace;
	if (file->placed)
		survey->reader->size += MAX(entry->size, file->size) - file->size;
	file->size = MAX(entry->size, file->size);
	if (!file->placed && traza_name_is_document(entry->name) &&
	    ((!file->archived && access(file->path, R_OK) != 0) || !starts_with_magic(file)))
		return NULL;
	survey->files[index] = file;
	if (file->placed)
		return NULL;

	struct traza_error *err = traza_frame_read(survey->frame, &survey->window, file, 0, 0);

	/* Readers of CTF 1.8 do not compare UUIDs, so there are traces in which they differ. */
	if (err && file->trace->model->major == 1) {
		traza_error_free(err);
		file->any_uuid = true;
		err = traza_frame_read(survey->frame, &survey->window, file, 0, 0);
		file->any_uuid = !err;
	}
	if (!err && !has_magic(file) && holds_document(file) && !starts_with_events(survey))
		return NULL; /* Only the names of the others can tell. */
	if (!err)
		return place(survey->reader, survey->site, survey->frame);
	if (traza_error_kind(err) == TRAZA_ERR_NOMEM)
		return err;
	traza_error_free(err);
	return NULL;
}

/* Whether @file, which starts with no packet, was surely meant to be a stream. */
static bool is_broken_stream(const struct survey *survey, struct traza_file *file)
{
	return (has_magic(file) ? starts_with_magic(file) : !holds_document(file)) ||
	       fits_family(survey, file->path);
}

/* Looks for packets further on in @file. With none, it is damage or a stray file. */
static struct traza_error *salvage(struct survey *survey, struct traza_file *file)
{
	struct traza_frame *frame = survey->frame;
	TRAZA_AUTO(error)
	struct traza_error *cause = traza_frame_read(frame, &survey->window, file, 0, 0);
	uint64_t found;

	if (cause && frame->cut && traza_file_is_growing(file))
		return NULL;

	bool stream = is_broken_stream(survey, file);

	if (!cause)
		return stream ? place(survey->reader, survey->site, frame) : NULL;
	TRAZA_TRY(traza_packet_search(&survey->window, file, 1,
				      stream ? file->size : STRAY_SEARCH_BYTES, &found));
	if (stream || found != TRAZA_NO_PACKET)
		TRAZA_TRY(traza_file_damage(file, 0, TRAZA_MOVE(cause)));
	if (found == TRAZA_NO_PACKET) {
		file->searched = file->size;
		return NULL;
	}
	TRAZA_TRY(traza_frame_read(frame, &survey->window, file, found, 0));
	return place(survey->reader, survey->site, frame);
}

/* With no magic number and no other stream, a capture.log that holds events is the stream. */
static struct traza_error *take_misnamed(struct survey *survey, const struct traza_folder *folder,
					 const struct traza_entry *entry)
{
	struct traza_file *file = get_file(survey->reader, folder, entry);

	if (!file)
		return traza_error_nomem();
	if (has_magic(file) || (!file->archived && access(file->path, R_OK) != 0) ||
	    holds_document(file))
		return NULL;

	TRAZA_AUTO(error)
	struct traza_error *err = traza_frame_read(survey->frame, &survey->window, file, 0, 0);

	return !err && starts_with_events(survey)
		       ? place(survey->reader, survey->site, survey->frame)
		       : NULL;
}

static int compare_entries(const void *name, const void *entry)
{
	return strcmp(name, ((const struct traza_entry *)entry)->name);
}

/* A stream that is there by name only, compressed or as a dead link, must not go unnoticed. */
static struct traza_error *tell_if_absent(struct survey *survey, const struct traza_folder *folder,
					  const struct traza_entry *entry)
{
	TRAZA_AUTO(heap)
	char *name = strndup(entry->name,
			     traza_name_uncompressed_length(entry->name) ?: strlen(entry->name));
	TRAZA_AUTO(heap) char *path = name ? traza_path_join(folder->path, name) : NULL;

	if (!path)
		return traza_error_nomem();
	if (traza_name_is_never_stream(name) || traza_name_is_document(name) ||
	    !fits_family(survey, path) ||
	    (!entry->dangling &&
	     bsearch(name, folder->entries, folder->entry_count, sizeof(*entry), compare_entries)))
		return NULL;

	struct traza_file *file = get_file(survey->reader, folder, entry);

	if (!file)
		return traza_error_nomem();
	return traza_file_damage(
		file, 0,
		traza_error_new(TRAZA_ERR_CORRUPT,
				entry->dangling
					? "it is a link to a file that is missing"
					: "it is compressed; unpack it to read its events"));
}

/* Looks again at an entry that is in no stream, now that the names of the streams are known. */
static struct traza_error *reconsider(struct survey *survey, const struct traza_folder *folder,
				      size_t index)
{
	const struct traza_entry *entry = &folder->entries[index];
	struct traza_file *file = survey->files[index];

	if (traza_name_is_never_stream(entry->name) || (file && file->placed))
		return NULL;
	if (entry->dangling || traza_name_uncompressed_length(entry->name))
		return tell_if_absent(survey, folder, entry);
	if (file)
		return file->searched == file->size ? NULL : salvage(survey, file);
	return entry->size && !survey->families ? take_misnamed(survey, folder, entry) : NULL;
}

struct traza_error *traza_catalog_update(struct traza_reader *reader, struct traza_site *site,
					 const struct traza_folder *folder)
{
	TRAZA_AUTO(survey)
	struct survey survey = {
		.reader = reader,
		.site = site,
		.window.most = TRAZA_WINDOW_MAX,
		.files = calloc(folder->entry_count + 1, sizeof(struct traza_file *)),
		.count = folder->entry_count,
	};

	if (!survey.files)
		return traza_error_nomem();
	TRAZA_TRY(traza_frame_renew(&survey.frame));
	for (size_t i = 0; i < survey.count; i++) {
		TRAZA_TRY(survey_entry(&survey, folder, i));
		if (survey.files[i] && survey.files[i]->placed &&
		    !tsearch(survey.files[i]->path, &survey.families, compare_families))
			return traza_error_nomem();
	}
	for (size_t i = 0; i < survey.count; i++)
		TRAZA_TRY(reconsider(&survey, folder, i));
	return NULL;
}

void traza_catalog_cleanup(struct traza_reader *reader)
{
	tdestroy(reader->joinable_streams, keep_node);
	tdestroy(reader->files, free_file);
	for (size_t i = 0; i < reader->stream_count; i++) {
		free(reader->streams[i]->files);
		free(reader->streams[i]);
	}
	free(reader->streams);
}
