#include "ctf/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "ctf/metadata.h"

#define LIBRARY "libarchive.so.13"
#define BLOCK_BYTES ((size_t)128 << 10)
/* Unpacking stops before it leaves less than this on the disk, and looks this often. */
#define SPARE_BYTES (UINT64_C(32) << 20)
#define MAX_MEMBERS 1000000
#define MAX_LINKS_IN_A_ROW 40

/* libarchive and the dozen libraries that it needs take milliseconds to load, so it is on demand.
 */
#define FUNCTIONS(X)                         \
	X(archive_read_new)                  \
	X(archive_read_support_filter_gzip)  \
	X(archive_read_support_filter_bzip2) \
	X(archive_read_support_filter_xz)    \
	X(archive_read_support_filter_zstd)  \
	X(archive_read_support_filter_lz4)   \
	X(archive_read_support_format_tar)   \
	X(archive_read_support_format_zip)   \
	X(archive_read_support_format_7zip)  \
	X(archive_read_open_fd)              \
	X(archive_read_next_header)          \
	X(archive_read_data_block)           \
	X(archive_read_free)                 \
	X(archive_error_string)              \
	X(archive_entry_pathname)            \
	X(archive_entry_hardlink)            \
	X(archive_entry_symlink)             \
	X(archive_entry_filetype)

#define DECLARE(name) __typeof__(name) *(name);
static struct {
	FUNCTIONS(DECLARE)
	bool loaded;
} library;

static void load_library(void)
{
	void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);

#define RESOLVE(name) &&(library.name = (__typeof__(name) *)dlsym(handle, #name))
	library.loaded = handle FUNCTIONS(RESOLVE);
}

struct member {
	char *path;
	const char *name; /* the end of @path; what is before it is the folder */
	uint64_t base;
	uint64_t size;
	char *target; /* the path that a link leads to, until it has that member's data */
};

struct unpacking {
	const char *path;
	const char *temporary; /* the folder that has @store */
	struct archive *archive;
	locale_t locale;
	locale_t outer_locale;
	int store;
	uint64_t stored;
	uint64_t checked; /* @stored, when the free space was last looked at */
	struct member *members;
	size_t count;
	size_t capacity;
};

static void traza_unpacking_cleanup(struct unpacking *job)
{
	if (job->archive)
		library.archive_read_free(job->archive);
	if (job->locale) {
		uselocale(job->outer_locale);
		freelocale(job->locale);
	}
	for (size_t i = 0; i < job->count; i++) {
		free(job->members[i].path);
		free(job->members[i].target);
	}
	free(job->members);
}

static struct traza_error *open_store(struct unpacking *job, struct traza_finds *finds)
{
	const char *folder = getenv("TMPDIR");

	job->temporary = folder && *folder ? folder : "/tmp";

	TRAZA_AUTO(heap) char *name = traza_path_join(job->temporary, "traza-XXXXXX");

	if (!name || !traza_array_reserve(&finds->archives, &finds->archive_capacity,
					  finds->archive_count + 1, sizeof(int)))
		return traza_error_nomem();
	job->store = open(job->temporary, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
	if (job->store < 0) {
		job->store = mkostemp(name, O_CLOEXEC);
		if (job->store < 0)
			return traza_error_hint(traza_error_errno(errno, "cannot unpack %s in %s",
								  job->path, job->temporary),
						"set TMPDIR to a folder that can be written");
		unlink(name);
	}
	finds->archives[finds->archive_count++] = job->store;
	return NULL;
}

static struct traza_error *store(struct unpacking *job, const void *bytes, size_t length)
{
	struct statvfs disk;
	int code = traza_file_write(job->store, bytes, length);

	job->stored += length;
	if (!code && job->stored - job->checked >= SPARE_BYTES) {
		job->checked = job->stored;
		if (fstatvfs(job->store, &disk) == 0 && disk.f_blocks &&
		    (uint64_t)disk.f_bavail * disk.f_frsize < 2 * SPARE_BYTES)
			code = ENOSPC;
	}
	if (!code)
		return NULL;
	return traza_error_hint(
		traza_error_errno(code, "cannot unpack %s in %s", job->path, job->temporary),
		"set TMPDIR to a folder with more room");
}

static struct traza_error *broken(const struct unpacking *job)
{
	return traza_error_new(TRAZA_ERR_CORRUPT, "%s: the archive cannot be read to its end: %s",
			       job->path,
			       library.archive_error_string(job->archive) ?: "it is damaged");
}

/* Takes "." and ".." out of @path, in place. A ".." that leaves the archive stays. */
static void simplify(char *path)
{
	char *end = path;
	size_t depth = 0;

	for (const char *part = path; *part;) {
		size_t length = strcspn(part, "/");
		bool up = length == 2 && strncmp(part, "..", 2) == 0;
		const char *next = part + length + strspn(part + length, "/");

		if (up && depth) {
			end = memrchr(path, '/', (size_t)(end - path)) ?: path;
			depth--;
		} else if (length && strncmp(part, ".", length) != 0) {
			if (end > path)
				*end++ = '/';
			end = (char *)memmove(end, part, length) + length;
			depth += !up;
		}
		part = next;
	}
	*end = '\0';
}

static struct member *add_member(struct unpacking *job, const char *path)
{
	if (!traza_array_reserve(&job->members, &job->capacity, job->count + 1,
				 sizeof(*job->members)))
		return NULL;

	char *copy = strdup(path);

	if (!copy)
		return NULL;
	simplify(copy);

	const char *slash = strrchr(copy, '/');

	job->members[job->count] =
		(struct member){ copy, slash ? slash + 1 : copy, job->stored, 0 };
	return &job->members[job->count++];
}

/* A hard link names a member by its whole path, and a symbolic one from its own folder. */
static struct traza_error *aim_link(struct member *link, const char *target, bool symbolic)
{
	int folder = symbolic && target[0] != '/' ? (int)(link->name - link->path) : 0;

	if (asprintf(&link->target, "%.*s%s", folder, link->path, target) < 0) {
		link->target = NULL;
		return traza_error_nomem();
	}
	simplify(link->target);
	return NULL;
}

/* Block by block, so that a member that is cut short keeps all that there is of it. */
static struct traza_error *unpack_data(struct unpacking *job, struct member *member)
{
	static const char zeros[4096];

	for (int status = ARCHIVE_OK; status != ARCHIVE_EOF;) {
		const void *bytes = NULL;
		size_t length = 0;
		la_int64_t offset = 0;

		status = library.archive_read_data_block(job->archive, &bytes, &length, &offset);
		if (status != ARCHIVE_OK && status != ARCHIVE_EOF)
			return broken(job);
		/* The holes of a sparse file. */
		while (offset > (la_int64_t)member->size) {
			size_t hole = (size_t)MIN((uint64_t)offset - member->size, sizeof(zeros));

			TRAZA_TRY(store(job, zeros, hole));
			member->size += hole;
		}
		TRAZA_TRY(store(job, bytes, length));
		member->size += length;
	}
	return NULL;
}

static struct traza_error *unpack_entry(struct unpacking *job, struct archive_entry *entry)
{
	const char *path = library.archive_entry_pathname(entry) ?: "";
	const char *symbolic = library.archive_entry_symlink(entry);
	const char *target = symbolic ?: library.archive_entry_hardlink(entry);

	if (!*path || path[strlen(path) - 1] == '/' ||
	    (!target && library.archive_entry_filetype(entry) != AE_IFREG))
		return NULL;
	if (job->count == MAX_MEMBERS)
		return traza_error_new(TRAZA_ERR_FAILED, "%s is past the limit of %d files",
				       job->path, MAX_MEMBERS);

	struct member *member = add_member(job, path);

	if (!member)
		return traza_error_nomem();
	return target ? aim_link(member, target, symbolic) : unpack_data(job, member);
}

static struct traza_error *unpack_entries(struct unpacking *job)
{
	for (;;) {
		struct archive_entry *entry;
		int status = library.archive_read_next_header(job->archive, &entry);

		if (status == ARCHIVE_EOF)
			return NULL;
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			return broken(job);
		TRAZA_TRY(unpack_entry(job, entry));
	}
}

static int compare_folders(const struct member *a, const struct member *b)
{
	size_t a_length = (size_t)(a->name - a->path);
	size_t b_length = (size_t)(b->name - b->path);

	return memcmp(a->path, b->path, MIN(a_length, b_length))
		       ?: (a_length > b_length) - (a_length < b_length);
}

static int compare_paths(const struct member *a, const struct member *b)
{
	return compare_folders(a, b) ?: strcmp(a->name, b->name);
}

/* Of two members with one path, the one that was added to the archive later comes first. */
static int compare_members(const void *left, const void *right)
{
	const struct member *a = left;
	const struct member *b = right;

	return compare_paths(a, b) ?: TRAZA_COMPARE(b->base, a->base);
}

/* The newest member that the target of @link names, other than @link; or NULL. They are sorted. */
static const struct member *find_target(const struct unpacking *job, const struct member *link)
{
	const char *slash = strrchr(link->target, '/');
	const struct member key = { link->target, slash ? slash + 1 : link->target };
	size_t low = 0;

	for (size_t high = job->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (compare_paths(&job->members[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	/* A file that tar was given twice is a link to itself the second time. */
	for (int skips = 0; skips < MAX_LINKS_IN_A_ROW && low < job->count &&
			    job->members[low].target && compare_paths(link, &key) == 0;
	     skips++)
		low++;
	return low < job->count && compare_paths(&job->members[low], &key) == 0 ? &job->members[low]
										: NULL;
}

static void follow_links(struct unpacking *job)
{
	for (size_t i = 0; i < job->count; i++) {
		struct member *link = &job->members[i];
		const struct member *found = link;

		for (int hops = 0; found && found->target && hops < MAX_LINKS_IN_A_ROW; hops++)
			found = find_target(job, found);
		if (!found || found->target)
			continue;
		link->base = found->base;
		link->size = found->size;
		free(TRAZA_MOVE(link->target));
	}
}

static bool is_metadata(const struct unpacking *job, const struct member *member, bool trusting)
{
	char start[64];

	if (strcmp(member->name, "metadata") != 0)
		return false;

	ssize_t got = pread(job->store, start, (size_t)MIN(sizeof(start), member->size),
			    (off_t)member->base);

	return trusting || got <= 0 || traza_metadata_sniff(start, (size_t)got);
}

static struct traza_error *add_folder(const struct unpacking *job, struct traza_finds *finds,
				      const struct member *first, const struct member *end)
{
	int length = (int)(first->name - first->path);
	char *path;

	if (asprintf(&path, "%s%s%.*s", job->path, length ? "/" : "", MAX(length - 1, 0),
		     first->path) < 0)
		return traza_error_nomem();

	struct traza_folder *folder = traza_finds_add(finds, path, job->store);

	for (const struct member *member = first; folder && member < end; member++) {
		if ((member == first || strcmp(member->name, member[-1].name) != 0) &&
		    !traza_folder_add(folder,
				      (struct traza_entry){ (char *)member->name, member->size,
							    member->base, member->target }))
			folder = NULL;
	}
	return folder ? NULL : traza_error_nomem();
}

static struct traza_error *add_folders(const struct unpacking *job, struct traza_finds *finds,
				       bool trusting)
{
	for (size_t first = 0, end = 0; first < job->count; first = end) {
		const struct member *members = job->members;
		bool is_trace = false;

		for (; end < job->count && compare_folders(&members[first], &members[end]) == 0;
		     end++)
			is_trace |= is_metadata(job, &members[end], trusting);
		if (is_trace)
			TRAZA_TRY(add_folder(job, finds, &members[first], &members[end]));
	}
	return NULL;
}

static struct traza_error *open_archive(struct unpacking *job, int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_library);
	if (!library.loaded)
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_FAILED,
					"%s is no folder, and archives need " LIBRARY, job->path),
			"install libarchive, or unpack it and name the folder");
	/* libarchive gives names in the locale's encoding, and none that it cannot convert. */
	job->locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	if (job->locale)
		job->outer_locale = uselocale(job->locale);
	job->archive = library.archive_read_new();
	if (!job->archive)
		return traza_error_nomem();
	/* Not all filters: some of the others work by starting a program. */
	library.archive_read_support_filter_gzip(job->archive);
	library.archive_read_support_filter_bzip2(job->archive);
	library.archive_read_support_filter_xz(job->archive);
	library.archive_read_support_filter_zstd(job->archive);
	library.archive_read_support_filter_lz4(job->archive);
	library.archive_read_support_format_tar(job->archive);
	library.archive_read_support_format_zip(job->archive);
	library.archive_read_support_format_7zip(job->archive);
	if (isatty(fd) || library.archive_read_open_fd(job->archive, fd, BLOCK_BYTES) != ARCHIVE_OK)
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_FAILED, "%s is not a CTF trace: %s", job->path,
					library.archive_error_string(job->archive)
						?: "it is a terminal"),
			"a trace is a folder with a file `metadata`, or a tar or zip archive of one");
	return NULL;
}

struct traza_error *traza_archive_unpack(struct traza_finds *finds, const char *path, int fd)
{
	TRAZA_AUTO(unpacking) struct unpacking job = { .path = path };
	size_t before = finds->count;

	TRAZA_TRY(open_archive(&job, fd));
	TRAZA_TRY(open_store(&job, finds));

	TRAZA_AUTO(error) struct traza_error *err = unpack_entries(&job);

	if (err && traza_error_kind(err) != TRAZA_ERR_CORRUPT)
		return TRAZA_MOVE(err);
	if (job.count)
		qsort(job.members, job.count, sizeof(*job.members), compare_members);
	follow_links(&job);
	TRAZA_TRY(add_folders(&job, finds, false));
	if (finds->count == before)
		TRAZA_TRY(add_folders(&job, finds, true));
	if (finds->count == before)
		return err ? TRAZA_MOVE(err)
			   : traza_error_new(TRAZA_ERR_FAILED,
					     "there is no trace in the archive %s: it has no file "
					     "`metadata`",
					     path);
	if (!finds->obstacle)
		finds->obstacle = TRAZA_MOVE(err);
	return NULL;
}
