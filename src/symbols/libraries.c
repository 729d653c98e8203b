#include "symbols/libraries.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "symbols/image.h"

/* MULTIARCH_FOLDERS comes from the build. It is empty, or ends in a colon. */
#define USUAL_FOLDERS MULTIARCH_FOLDERS "/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib"

/* glibc's cache: a header, and entries whose strings count from the start of that header. */
#define CACHE_PATH "/etc/ld.so.cache"
#define CACHE_MAGIC "glibc-ld.so.cache1.1"
#define CACHE_SIZE_MAX (64 << 20)
#define CACHE_HEADER_SIZE 48

struct cache_entry {
	uint32_t flags;
	uint32_t name;
	uint32_t path;
	uint32_t unused[3];
};

struct search {
	const struct traza_libraries *libraries;
	const struct traza_text *cache;
	const struct traza_image *needer;
	size_t parent; /* its place among the libraries */
	const char *name;
	struct traza_text path; /* the latest candidate */
};

/* The loader passes over a library that was built for another machine. */
static bool suits(const char *path, const GElf_Ehdr *wanted)
{
	TRAZA_AUTO(image) struct traza_image image = { 0 };
	TRAZA_AUTO(error) struct traza_error *err = traza_image_open(&image, path);

	return !err && image.elf && image.header.e_machine == wanted->e_machine &&
	       image.header.e_ident[EI_CLASS] == wanted->e_ident[EI_CLASS];
}

static bool candidate_suits(const struct search *search)
{
	return suits(traza_text_string(&search->path), &search->needer->header);
}

static void add_expanded(struct traza_text *out, const char *at, size_t length, const char *origin)
{
	for (const char *end = at + length; at < end;) {
		size_t token = strncmp(at, "$ORIGIN", 7) == 0	  ? 7
			       : strncmp(at, "${ORIGIN}", 9) == 0 ? 9
								  : 0;

		traza_text_append(out, token ? origin : at, token ? strlen(origin) : 1);
		at += MAX(token, 1);
	}
}

/* @folders has colons between them, and may be NULL. It belongs to the library @owner. */
static bool in_folders(struct search *search, const char *folders, size_t owner)
{
	for (const char *at = folders; folders && *folders; at++) {
		size_t length = strcspn(at, ":");

		traza_text_clear(&search->path);
		add_expanded(&search->path, length ? at : ".", MAX(length, 1),
			     search->libraries->items[owner].origin);
		traza_text_printf(&search->path, "/%s", search->name);
		if (candidate_suits(search))
			return true;
		at += length;
		if (!*at)
			break;
	}
	return false;
}

static void read_cache(struct traza_text *cache)
{
	/* Other C libraries have none. */
	if (traza_file_read(AT_FDCWD, CACHE_PATH, CACHE_SIZE_MAX, cache) != 0)
		traza_text_clear(cache);
}

static bool each_cached(const struct traza_text *cache, traza_libraries_visit *visit, void *context)
{
	const char *start =
		memmem(traza_text_string(cache), cache->length, CACHE_MAGIC, strlen(CACHE_MAGIC));
	size_t size = start ? cache->length - (size_t)(start - cache->data) : 0;
	struct cache_entry entry;
	uint32_t count;

	if (size < CACHE_HEADER_SIZE)
		return false;
	memcpy(&count, start + strlen(CACHE_MAGIC), sizeof(count));
	for (size_t i = 0; i < MIN(count, (size - CACHE_HEADER_SIZE) / sizeof(entry)); i++) {
		memcpy(&entry, start + CACHE_HEADER_SIZE + i * sizeof(entry), sizeof(entry));
		if (entry.name < size && entry.path < size &&
		    visit(context, start + entry.name, start + entry.path))
			return true;
	}
	return false;
}

static bool try_cached(void *context, const char *name, const char *path)
{
	struct search *search = context;

	if (strcmp(name, search->name) != 0)
		return false;
	traza_text_clear(&search->path);
	traza_text_add(&search->path, path);
	return candidate_suits(search);
}

static const char *string_of(const struct traza_image *image, int64_t tag)
{
	size_t cursor = 0;

	return traza_image_dynamic_string(image, tag, &cursor);
}

static bool locate(struct search *search)
{
	const struct traza_library *items = search->libraries->items;
	const char *runpath = string_of(search->needer, DT_RUNPATH);

	if (strchr(search->name, '/')) {
		add_expanded(&search->path, search->name, strlen(search->name),
			     items[search->parent].origin);
		return candidate_suits(search);
	}
	for (size_t i = search->parent; !runpath; i = items[i].parent) {
		if (in_folders(search, items[i].rpath, i))
			return true;
		if (i == 0)
			break;
	}
	return in_folders(search, getenv("LD_LIBRARY_PATH"), 0) ||
	       in_folders(search, runpath, search->parent) ||
	       each_cached(search->cache, try_cached, search) ||
	       in_folders(search, USUAL_FOLDERS, 0);
}

/* Only the program's own $ORIGIN follows symbolic links. */
static struct traza_error *add(struct traza_libraries *libraries, const char *name,
			       const char *path, size_t parent)
{
	if (libraries->count == TRAZA_LIBRARIES_MAX)
		return traza_error_new(TRAZA_ERR_CORRUPT, "%s needs more than %d libraries",
				       libraries->items[0].path, TRAZA_LIBRARIES_MAX);
	if (!traza_array_reserve(&libraries->items, &libraries->capacity, libraries->count + 1,
				 sizeof(*libraries->items)))
		return traza_error_nomem();

	struct traza_library *library = &libraries->items[libraries->count++];

	library->name = strdup(name);
	library->parent = parent;
	if (path) {
		TRAZA_AUTO(heap) char *real = libraries->count == 1 ? realpath(path, NULL) : NULL;
		const char *whole = real ?: path;
		const char *slash = strrchr(whole, '/');

		library->path = strdup(path);
		library->origin = slash ? strndup(whole, (size_t)(slash - whole)) : strdup(".");
	}
	return library->name && (!path || (library->path && library->origin)) ? NULL
									      : traza_error_nomem();
}

static bool is_known(const struct traza_libraries *libraries, const char *name)
{
	for (size_t i = 1; i < libraries->count; i++) {
		if (strcmp(libraries->items[i].name, name) == 0)
			return true;
	}
	return false;
}

static struct traza_error *add_needed(struct traza_libraries *libraries, size_t parent,
				      const struct traza_text *cache)
{
	TRAZA_AUTO(image) struct traza_image image = { 0 };
	size_t cursor = 0;

	TRAZA_TRY(traza_image_open(&image, libraries->items[parent].path));

	const char *rpath = string_of(&image, DT_RUNPATH) ? NULL : string_of(&image, DT_RPATH);

	libraries->items[parent].rpath = strdup(rpath ?: "");
	if (!libraries->items[parent].rpath)
		return traza_error_nomem();
	for (const char *name; (name = traza_image_dynamic_string(&image, DT_NEEDED, &cursor));) {
		struct search search = { libraries, cache, &image, parent, name };

		if (is_known(libraries, name))
			continue;

		struct traza_error *err =
			add(libraries, name, locate(&search) ? search.path.data : NULL, parent);

		traza_text_cleanup(&search.path);
		TRAZA_TRY(err);
	}
	return NULL;
}

struct traza_error *traza_libraries_find(struct traza_libraries *libraries, const char *program)
{
	TRAZA_AUTO(text) struct traza_text cache = { 0 };

	read_cache(&cache);
	TRAZA_TRY(add(libraries, program, program, 0));
	for (size_t i = 0; i < libraries->count; i++) {
		if (libraries->items[i].path)
			TRAZA_TRY(add_needed(libraries, i, &cache));
	}
	return NULL;
}

static bool each_in_folder(const char *path, traza_libraries_visit *visit, void *context)
{
	TRAZA_AUTO(dir) DIR *folder = opendir(path);
	char whole[PATH_MAX];

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		snprintf(whole, sizeof(whole), "%s/%s", path, entry->d_name);
		if (strstr(entry->d_name, ".so") && visit(context, entry->d_name, whole))
			return true;
	}
	return false;
}

bool traza_libraries_each_installed(traza_libraries_visit *visit, void *context)
{
	TRAZA_AUTO(text) struct traza_text cache = { 0 };
	char folders[] = USUAL_FOLDERS;

	read_cache(&cache);
	for (char *rest = folders; !cache.length && rest;) {
		if (each_in_folder(strsep(&rest, ":"), visit, context))
			return true;
	}
	return each_cached(&cache, visit, context);
}

bool traza_libraries_is_native(const char *path)
{
	TRAZA_AUTO(image) struct traza_image self = { 0 };
	TRAZA_AUTO(error) struct traza_error *err = traza_image_open(&self, "/proc/self/exe");

	return err || suits(path, &self.header);
}

void traza_libraries_cleanup(struct traza_libraries *libraries)
{
	for (size_t i = 0; i < libraries->count; i++) {
		free(libraries->items[i].name);
		free(libraries->items[i].path);
		free(libraries->items[i].rpath);
		free(libraries->items[i].origin);
	}
	free(libraries->items);
}
