#include "ctf/find.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "ctf/foreign.h"
#include "ctf/metadata.h"
#include "ctf/unpack.h"

#define SNIFF_BYTES 64
#define HUGE_PAGE_BYTES ((size_t)2 << 20)

/* One search below one path. */
struct search {
	struct traza_finds *finds;
	bool found_known;	      /* a trace that an earlier path led to */
	char *doubtful;		      /* the first folder whose `metadata` does not look like CTF */
	struct traza_error *obstacle; /* the first folder that could not be listed */
};

static void traza_search_cleanup(struct search *search)
{
	free(search->doubtful);
	traza_error_free(search->obstacle);
}

char *traza_path_join(const char *folder, const char *name)
{
	size_t length = strlen(folder);
	char *path;

	if (strcmp(folder, ".") == 0)
		return strdup(name);
	if (asprintf(&path, "%s%s%s", folder, length && folder[length - 1] != '/' ? "/" : "",
		     name) < 0)
		return NULL;
	return path;
}

struct traza_folder *traza_finds_add(struct traza_finds *finds, char *path, int archive)
{
	if (!path || !traza_array_reserve(&finds->folders, &finds->capacity, finds->count + 1,
					  sizeof(*finds->folders))) {
		free(path);
		return NULL;
	}
	finds->folders[finds->count] = (struct traza_folder){ .path = path, .archive = archive };
	return &finds->folders[finds->count++];
}

bool traza_folder_add(struct traza_folder *folder, struct traza_entry entry)
{
	if (!traza_array_reserve(&folder->entries, &folder->entry_capacity, folder->entry_count + 1,
				 sizeof(*folder->entries)))
		return false;

	entry.name = strdup(entry.name);
	if (entry.name)
		folder->entries[folder->entry_count++] = entry;
	return entry.name;
}

struct inode {
	dev_t device;
	ino_t number;
	bool leads_to_trace;
};

static int compare_inodes(const void *left, const void *right)
{
	const struct inode *a = left;
	const struct inode *b = right;

	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

/* The record of @status, or NULL. Symbolic links may lead to a folder twice, or in a circle. */
static struct inode *visit(struct traza_finds *finds, const struct stat *status, bool *first)
{
	struct inode *inode = malloc(sizeof(*inode));

	if (!inode)
		return NULL;
	*inode = (struct inode){ status->st_dev, status->st_ino, false };

	struct inode **node = tsearch(inode, &finds->visited, compare_inodes);

	*first = node && *node == inode;
	if (!*first)
		free(inode);
	return node ? *node : NULL;
}

/* The names in a folder, in byte order. */
struct listing {
	struct dirent **names;
	int count;
};

static void traza_listing_cleanup(struct listing *listing)
{
	for (int i = 0; i < listing->count; i++)
		free(listing->names[i]);
	free(listing->names);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && strcmp(entry->d_name, "lost+found") != 0;
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static struct traza_error *add_trace(struct traza_finds *finds, const char *path, int dir,
				     const struct listing *listing)
{
	struct traza_folder *folder = traza_finds_add(finds, strdup(path), -1);

	for (int i = 0; folder && i < listing->count; i++) {
		struct traza_entry entry = { .name = listing->names[i]->d_name };
		struct stat status;

		if (fstatat(dir, entry.name, &status, 0) != 0)
			entry.dangling =
				fstatat(dir, entry.name, &status, AT_SYMLINK_NOFOLLOW) == 0;
		else if (S_ISREG(status.st_mode))
			entry.size = (uint64_t)status.st_size;
		if ((entry.size || entry.dangling) && !traza_folder_add(folder, entry))
			folder = NULL;
	}
	return folder ? NULL : traza_error_nomem();
}

enum metadata_look {
	NO_METADATA,
	OTHER_METADATA,
	CTF_METADATA,
};

/* A `metadata` that is empty or cannot be read is most likely a trace's: its error must show. */
static enum metadata_look look_at_metadata(int dir)
{
	char start[SNIFF_BYTES];
	struct stat status;

	if (fstatat(dir, "metadata", &status, 0) != 0 || !S_ISREG(status.st_mode))
		return NO_METADATA;

	TRAZA_AUTO(fd) int fd = openat(dir, "metadata", O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, start, sizeof(start));

	return got <= 0 || traza_metadata_sniff(start, (size_t)got) ? CTF_METADATA : OTHER_METADATA;
}

/* Lists @path, and adds it if it is a trace. @trusted takes any `metadata` for that of one. */
static struct traza_error *list_folder(struct search *search, const char *path, bool trusted,
				       struct listing *listing, bool *is_trace)
{
	TRAZA_AUTO(fd) int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	listing->count = dir < 0 ? -1 : scandir(path, &listing->names, is_visible, compare_names);
	if (listing->count < 0) {
		if (!search->obstacle)
			search->obstacle = traza_error_errno(errno, "cannot open %s", path);
		return NULL;
	}

	enum metadata_look look = look_at_metadata(dir);

	*is_trace = look == CTF_METADATA || (look == OTHER_METADATA && trusted);
	if (look == OTHER_METADATA && !search->doubtful)
		search->doubtful = strdup(path);
	return *is_trace ? add_trace(search->finds, path, dir, listing) : NULL;
}

static struct traza_error *search_folder(struct search *search, const char *path,
					 const struct stat *status, unsigned int depth)
{
	TRAZA_AUTO(listing) struct listing listing = { 0 };
	size_t before = search->finds->count;
	bool is_trace = false;
	bool first;
	struct inode *inode = visit(search->finds, status, &first);

	if (!inode)
		return traza_error_nomem();
	search->found_known |= inode->leads_to_trace;
	if (!first)
		return NULL;
	TRAZA_TRY(list_folder(search, path, false, &listing, &is_trace));
	for (int i = 0; !is_trace && depth < TRAZA_MAX_FOLDER_DEPTH && i < listing.count; i++) {
		if (listing.names[i]->d_type == DT_REG)
			continue;

		TRAZA_AUTO(heap) char *below = traza_path_join(path, listing.names[i]->d_name);
		struct stat found;

		if (!below)
			return traza_error_nomem();
		if (stat(below, &found) == 0 && S_ISDIR(found.st_mode))
			TRAZA_TRY(search_folder(search, below, &found, depth + 1));
	}
	inode->leads_to_trace = search->finds->count > before;
	return NULL;
}

static struct traza_error *find_in_folder(struct traza_finds *finds, const char *path)
{
	TRAZA_AUTO(search) struct search search = { .finds = finds };
	TRAZA_AUTO(listing) struct listing listing = { 0 };
	size_t before = finds->count;
	bool is_trace = false;
	struct stat status;

	if (stat(path, &status) != 0)
		return traza_error_errno(errno, "cannot open %s", path);
	TRAZA_TRY(search_folder(&search, path, &status, 0));
	/* With nothing better, let the parser say what is wrong with the doubtful metadata. */
	if (finds->count == before && !search.found_known && search.doubtful)
		TRAZA_TRY(list_folder(&search, search.doubtful, true, &listing, &is_trace));
	if (finds->count == before && !search.found_known)
		return search.obstacle ? TRAZA_MOVE(search.obstacle) : traza_foreign_folder(path);
	/* Part of the trace may be in a folder that is closed to this user, as kernel/ often is. */
	if (search.obstacle && !finds->obstacle)
		finds->obstacle = TRAZA_MOVE(search.obstacle);
	return NULL;
}

struct traza_error *traza_find(struct traza_finds *finds, const char *path)
{
	const char *slash = strrchr(path, '/');
	struct stat status;

	if (strcmp(path, "-") == 0)
		return traza_archive_unpack(finds, "standard input", STDIN_FILENO);
	if (stat(path, &status) != 0)
		return traza_error_errno(errno, "cannot open %s", path);
	if (S_ISDIR(status.st_mode))
		return find_in_folder(finds, path);
	if (S_ISREG(status.st_mode) && strcmp(slash ? slash + 1 : path, "metadata") == 0) {
		TRAZA_AUTO(heap)
		char *folder = slash ? strndup(path, (size_t)MAX(slash - path, 1)) : strdup(".");

		return folder ? find_in_folder(finds, folder) : traza_error_nomem();
	}

	TRAZA_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return traza_error_errno(errno, "cannot open %s", path);
	TRAZA_TRY(traza_foreign_file(path, fd));
	return traza_archive_unpack(finds, path, fd);
}

struct traza_stamp traza_folder_stamp(const struct traza_folder *folder)
{
	TRAZA_AUTO(heap) char *path = traza_path_join(folder->path, "metadata");
	struct stat status;

	if (folder->archive >= 0 || !path || stat(path, &status) != 0)
		return (struct traza_stamp){ 0 };
	return (struct traza_stamp){ status.st_ino, (uint64_t)status.st_size,
				     status.st_mtim.tv_sec * TRAZA_NS_PER_SEC +
					     status.st_mtim.tv_nsec };
}

/* LTTng pads a kernel trace's metadata to megabytes, whose page faults would outlast its parsing.
 */
static char *allocate(size_t size)
{
	if (size < HUGE_PAGE_BYTES / 2)
		return malloc(size + 1);
	size = TRAZA_ALIGN_UP(size, HUGE_PAGE_BYTES);

	char *data = aligned_alloc(HUGE_PAGE_BYTES, size);

	if (data)
		madvise(data, size, MADV_HUGEPAGE);
	return data;
}

static struct traza_error *read_whole(const char *path, int fd, struct traza_entry entry,
				      size_t limit, char **bytes, size_t *length)
{
	if (entry.size > limit)
		return traza_error_new(TRAZA_ERR_CORRUPT, "%s: it is past the limit of %zu MiB",
				       path, limit >> 20);

	TRAZA_AUTO(heap) char *data = allocate((size_t)entry.size);
	size_t done = 0;

	if (!data)
		return traza_error_nomem();
	for (ssize_t got = 1; got && done < entry.size; done += (size_t)MAX(got, 0)) {
		got = pread(fd, data + done, (size_t)entry.size - done, (off_t)(entry.base + done));
		if (got < 0 && errno != EINTR)
			return traza_error_errno(errno, "cannot read %s", path);
	}
	*bytes = TRAZA_MOVE(data);
	*length = done;
	return NULL;
}

struct traza_error *traza_folder_read_file(const struct traza_folder *folder, const char *name,
					   size_t limit, char **bytes, size_t *length)
{
	TRAZA_AUTO(heap) char *path = traza_path_join(folder->path, name);
	struct stat status;

	if (!path)
		return traza_error_nomem();
	for (size_t i = 0; folder->archive >= 0 && i < folder->entry_count; i++) {
		if (strcmp(folder->entries[i].name, name) == 0)
			return read_whole(path, folder->archive, folder->entries[i], limit, bytes,
					  length);
	}
	if (folder->archive >= 0 ||
	    (stat(path, &status) == 0 ? !S_ISREG(status.st_mode) : errno == ENOENT))
		return NULL;

	TRAZA_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) != 0)
		return traza_error_errno(errno, "cannot open %s", path);
	return read_whole(path, fd, (struct traza_entry){ .size = (uint64_t)status.st_size }, limit,
			  bytes, length);
}

struct traza_error *traza_folder_read_metadata(const struct traza_folder *folder, char **bytes,
					       size_t *length)
{
	*bytes = NULL;
	TRAZA_TRY(traza_folder_read_file(folder, "metadata", TRAZA_MAX_METADATA_BYTES, bytes,
					 length));
	return *bytes ? NULL : traza_error_errno(ENOENT, "cannot open %s/metadata", folder->path);
}

void traza_finds_cleanup(struct traza_finds *finds)
{
	for (size_t i = 0; i < finds->count; i++) {
		struct traza_folder *folder = &finds->folders[i];

		for (size_t j = 0; j < folder->entry_count; j++)
			free(folder->entries[j].name);
		free(folder->entries);
		free(folder->path);
	}
	for (size_t i = 0; i < finds->archive_count; i++)
		close(finds->archives[i]);
	free(finds->folders);
	free(finds->archives);
	traza_error_free(finds->obstacle);
	tdestroy(finds->visited, free);
	*finds = (struct traza_finds){ 0 };
}
