/* Finds the trace folders at or below a path, on disk or in an archive, and lists their files. */
#pragma once

#include "base/error.h"

#define TRAZA_MAX_FOLDER_DEPTH 64

/* Changes when a file does. */
struct traza_stamp {
	uint64_t inode;
	uint64_t size;
	int64_t modified_ns;
};

struct traza_entry {
	char *name;
	uint64_t size;
	uint64_t base; /* where it is in the unpacked archive */
	bool dangling; /* it is a link that leads nowhere */
};

/* A folder that has a `metadata`. */
struct traza_folder {
	char *path;		     /* in an archive, ARCHIVE/PATH, which is only for messages */
	int archive;		     /* the unpacked archive, borrowed from the finds; or -1 */
	struct traza_entry *entries; /* its regular files, by name */
	size_t entry_count;
	size_t entry_capacity;
};

/* Start from { 0 }. */
struct traza_finds {
	struct traza_folder *folders;
	size_t count;
	size_t capacity;
	int *archives;
	size_t archive_count;
	size_t archive_capacity;
	struct traza_error *obstacle; /* the first folder or archive that was read only in part */
	void *visited;		      /* a tsearch() tree of inodes */
};

/* Adds what is at @path, but for folders that @finds already has. It is an error if nothing is. */
struct traza_error *traza_find(struct traza_finds *finds, const char *path);
void traza_finds_cleanup(struct traza_finds *finds);

/* A new, empty folder at the end of @finds, or NULL. It takes @path, which may be NULL. */
struct traza_folder *traza_finds_add(struct traza_finds *finds, char *path, int archive);
/* Copies the name of @entry. Returns false when memory runs out. */
bool traza_folder_add(struct traza_folder *folder, struct traza_entry entry);

/* The stamp of the metadata as it is now; zeros in an archive, or if it is gone. */
struct traza_stamp traza_folder_stamp(const struct traza_folder *folder);
/* Reads the metadata into *@bytes, which the caller frees. */
struct traza_error *traza_folder_read_metadata(const struct traza_folder *folder, char **bytes,
					       size_t *length);
/* The same for any regular file of at most @limit bytes. If there is none, it sets nothing. */
struct traza_error *traza_folder_read_file(const struct traza_folder *folder, const char *name,
					   size_t limit, char **bytes, size_t *length);

/* FOLDER/NAME on the heap, or NULL. */
char *traza_path_join(const char *folder, const char *name);
