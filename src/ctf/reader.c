#include "ctf/reader.h"

#include <search.h>
#include <string.h>
#include <sys/resource.h>

#include "ctf/catalog.h"
#include "ctf/metadata.h"
#include "ctf/trace.h"

#define MAX_KEPT_DESCRIPTORS 4096
#define RESERVED_DESCRIPTORS 16
#define REMEMBERED_METADATA 8

/* The chunks of a rotated trace mostly repeat their metadata, which is then parsed only once. */
struct memory {
	struct remembered {
		char *bytes;
		size_t length;
		struct traza_trace *trace;
	} items[REMEMBERED_METADATA];
	size_t count;
};

static void traza_memory_cleanup(struct memory *memory)
{
	for (size_t i = 0; i < REMEMBERED_METADATA; i++)
		free(memory->items[i].bytes);
}

static struct traza_trace *recall(const struct memory *memory, const char *bytes, size_t length)
{
	for (size_t i = 0; i < REMEMBERED_METADATA; i++) {
		const struct remembered *item = &memory->items[i];

		if (item->bytes && item->length == length &&
		    memcmp(item->bytes, bytes, length) == 0)
			return item->trace;
	}
	return NULL;
}

/* Takes @bytes. */
static void remember(struct memory *memory, char *bytes, size_t length, struct traza_trace *trace)
{
	struct remembered *item = &memory->items[memory->count++ % REMEMBERED_METADATA];

	free(item->bytes);
	*item = (struct remembered){ bytes, length, trace };
}

/* Takes @model. */
static struct traza_error *add_trace(struct traza_reader *reader, const char *path,
				     struct traza_model *model, struct traza_trace **out)
{
	TRAZA_AUTO(trace) struct traza_trace *trace = NULL;

	TRAZA_TRY(traza_trace_new(path, model, reader->kind_count, &trace));
	if (!traza_array_reserve(&reader->traces, &reader->trace_capacity, reader->trace_count + 1,
				 sizeof(struct traza_trace *)) ||
	    !traza_array_reserve(&reader->kinds, &reader->kind_capacity,
				 reader->kind_count + model->event_count,
				 sizeof(struct traza_kind *)))
		return traza_error_nomem();
	for (size_t i = 0; i < model->event_count; i++)
		reader->kinds[reader->kind_count++] = &trace->kinds[i];
	*out = reader->traces[reader->trace_count++] = TRAZA_MOVE(trace);
	return NULL;
}

static struct traza_error *load_metadata(struct traza_reader *reader,
					 const struct traza_folder *folder, struct memory *memory,
					 struct traza_trace **out)
{
	TRAZA_AUTO(heap) char *name = traza_path_join(folder->path, "metadata");
	TRAZA_AUTO(heap) char *bytes = NULL;
	struct traza_model *model;
	size_t length;

	if (!name)
		return traza_error_nomem();
	TRAZA_TRY(traza_folder_read_metadata(folder, &bytes, &length));
	*out = recall(memory, bytes, length);
	if (*out)
		return NULL;
	TRAZA_TRY(traza_metadata_parse(name, bytes, length, &model));
	TRAZA_TRY(add_trace(reader, folder->path, model, out));
	if (model->has_uuid && !traza_trace_is_own(*out))
		remember(memory, TRAZA_MOVE(bytes), length, *out);
	return NULL;
}

static int compare_sites(const void *left, const void *right)
{
	return strcmp(((const struct traza_site *)left)->path,
		      ((const struct traza_site *)right)->path);
}

static void free_site(void *node)
{
	struct traza_site *site = node;

	free(site->path);
	free(site);
}

/* The site at @path, new or known; NULL when memory runs out. */
static struct traza_site *get_site(struct traza_reader *reader, const char *path)
{
	struct traza_site *site = calloc(1, sizeof(*site));

	if (!site)
		return NULL;
	site->path = strdup(path);

	struct traza_site **node = site->path ? tsearch(site, &reader->sites, compare_sites) : NULL;

	if (!node || *node != site)
		free_site(site);
	return node ? *node : NULL;
}

static bool stamps_differ(struct traza_stamp a, struct traza_stamp b)
{
	return a.inode != b.inode || a.size != b.size || a.modified_ns != b.modified_ns;
}

/*
 * The files of @folder were measured before its metadata is read here. Producers write metadata
 * first, so it covers every packet within those sizes.
 */
static struct traza_error *update_site(struct traza_reader *reader,
				       const struct traza_folder *folder, struct memory *memory)
{
	struct traza_site *site = get_site(reader, folder->path);
	struct traza_stamp stamp = traza_folder_stamp(folder);

	if (!site)
		return traza_error_nomem();
	if (!site->trace || stamps_differ(site->stamp, stamp)) {
		struct traza_trace *trace;

		TRAZA_TRY(load_metadata(reader, folder, memory, &trace));
		if (site->trace) {
			site->trace->replaced = true;
			site->trace->recording = site->trace->abandoned = false;
		}
		site->trace = trace;
		site->stamp = stamp;
	}
	site->trace->archived = folder->archive >= 0;
	traza_trace_check_recorder(site->trace);
	/* A recorder that has just finished has replaced the metadata, and did not die. */
	if (site->trace->abandoned && stamps_differ(stamp, traza_folder_stamp(folder))) {
		site->trace->abandoned = false;
		site->trace->recording = true;
	}
	return traza_catalog_update(reader, site, folder);
}

static size_t count_spare_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur <= RESERVED_DESCRIPTORS)
		return 0;
	return (size_t)MIN((limit.rlim_cur - RESERVED_DESCRIPTORS) / 2, MAX_KEPT_DESCRIPTORS);
}

static struct traza_error *find_paths(struct traza_reader *reader, const char *const *paths,
				      size_t count)
{
	reader->paths = calloc(count + 1, sizeof(*reader->paths));
	if (!reader->paths)
		return traza_error_nomem();
	for (size_t i = 0; i < count; i++) {
		size_t archives = reader->finds.archive_count;

		TRAZA_TRY(traza_find(&reader->finds, paths[i]));
		if (reader->finds.archive_count > archives)
			continue;
		reader->paths[reader->path_count] = strdup(paths[i]);
		if (!reader->paths[reader->path_count++])
			return traza_error_nomem();
	}
	if (reader->finds.obstacle)
		return traza_ledger_add(&reader->ledger, TRAZA_MOVE(reader->finds.obstacle));
	return NULL;
}

static struct traza_error *open_sites(struct traza_reader *reader)
{
	TRAZA_AUTO(memory) struct memory memory = { 0 };
	struct traza_ledger *ledger = &reader->ledger;

	for (size_t i = 0; i < reader->finds.count; i++) {
		struct traza_error *err = update_site(reader, &reader->finds.folders[i], &memory);

		if (err && traza_error_kind(err) == TRAZA_ERR_NOMEM)
			return err;
		if (err)
			TRAZA_TRY(traza_ledger_add(ledger, err));
	}
	if (reader->trace_count)
		return NULL;
	if (ledger->damage_count)
		return TRAZA_MOVE(ledger->damage[0].err);
	return traza_error_new(TRAZA_ERR_USAGE, "no trace was named");
}

struct traza_error *traza_reader_open(const char *const *paths, size_t count,
				      struct traza_reader **out)
{
	TRAZA_AUTO(reader) struct traza_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return traza_error_nomem();
	pthread_mutex_init(&reader->ledger.lock, NULL);
	reader->spare_descriptors = count_spare_descriptors();
	TRAZA_TRY(find_paths(reader, paths, count));
	TRAZA_TRY(open_sites(reader));
	traza_catalog_sort(reader);
	*out = TRAZA_MOVE(reader);
	return NULL;
}

/* Takes @err. What fails while a producer is at work may well succeed at the next look. */
static struct traza_error *unless_passing(struct traza_error *err)
{
	if (err && traza_error_kind(err) == TRAZA_ERR_NOMEM)
		return err;
	traza_error_free(err);
	return NULL;
}

struct traza_error *traza_reader_refresh(struct traza_reader *reader)
{
	TRAZA_AUTO(finds) struct traza_finds finds = { 0 };
	TRAZA_AUTO(memory) struct memory memory = { 0 };

	/* A folder that was deleted is not found again, and must not seem to be recording still. */
	for (size_t i = 0; i < reader->trace_count; i++)
		reader->traces[i]->recording = false;
	for (size_t i = 0; i < reader->path_count; i++)
		TRAZA_TRY(unless_passing(traza_find(&finds, reader->paths[i])));
	for (size_t i = 0; i < finds.count; i++)
		TRAZA_TRY(unless_passing(update_site(reader, &finds.folders[i], &memory)));
	return NULL;
}

void traza_reader_free(struct traza_reader *reader)
{
	if (!reader)
		return;
	traza_catalog_cleanup(reader);
	tdestroy(reader->sites, free_site);
	for (size_t i = 0; i < reader->trace_count; i++)
		traza_trace_free(reader->traces[i]);
	for (size_t i = 0; i < reader->path_count; i++)
		free(reader->paths[i]);
	traza_finds_cleanup(&reader->finds);
	traza_ledger_cleanup(&reader->ledger);
	free(reader->paths);
	free(reader->traces);
	free(reader->kinds);
	free(reader);
}

const struct traza_trace *traza_reader_trace(const struct traza_reader *reader, size_t index)
{
	return index < reader->trace_count ? reader->traces[index] : NULL;
}

const struct traza_kind *traza_reader_kind(const struct traza_reader *reader, size_t index)
{
	return index < reader->kind_count ? reader->kinds[index] : NULL;
}

const char *traza_reader_damage(struct traza_reader *reader, size_t index)
{
	struct traza_ledger *ledger = &reader->ledger;
	const char *message = NULL;

	pthread_mutex_lock(&ledger->lock);
	if (index < ledger->damage_count) {
		ledger->damage[index].told = true;
		message = traza_error_message(ledger->damage[index].err);
	}
	pthread_mutex_unlock(&ledger->lock);
	return message;
}

struct traza_error *traza_reader_add_damage(struct traza_reader *reader, struct traza_error *err)
{
	return traza_ledger_add(&reader->ledger, err);
}

struct traza_error *traza_reader_side_file(const struct traza_reader *reader,
					   const struct traza_trace *trace, const char *name,
					   size_t limit, char **bytes, size_t *length)
{
	const struct traza_folder on_disk = { trace->path, -1 };
	const struct traza_folder *folder = &on_disk;

	for (size_t i = 0; trace->archived && i < reader->finds.count; i++) {
		if (strcmp(reader->finds.folders[i].path, trace->path) == 0)
			folder = &reader->finds.folders[i];
	}
	return traza_folder_read_file(folder, name, limit, bytes, length);
}

size_t traza_reader_kind_count(const struct traza_reader *reader)
{
	return reader->kind_count;
}

size_t traza_reader_stream_count(const struct traza_reader *reader)
{
	return reader->stream_count;
}

uint64_t traza_reader_size(const struct traza_reader *reader)
{
	return reader->size;
}

uint64_t traza_reader_progress(struct traza_reader *reader)
{
	return traza_ledger_count(&reader->ledger, &reader->ledger.progress, 0);
}
