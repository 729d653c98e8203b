/* The inside of a reader: its traces, their files, and the streams that those make up. */
#pragma once

#include "base/text.h"
#include "ctf/file.h"
#include "ctf/find.h"
#include "ctf/reader.h"

/* The packets of one source, such as a CPU. Rotation spreads them over several files. */
struct traza_stream {
	size_t index;
	size_t rank; /* of equal times the lower rank goes first; streams may share one */
	const struct traza_trace *trace; /* that of its first file */
	uint64_t class_id;
	uint64_t id;
	bool joinable;		   /* other files with the same ids belong to it */
	struct traza_file **files; /* by the time of their first packet */
	size_t file_count;
	size_t file_capacity;
};

/* A folder that was found, as it was at the last look. */
struct traza_site {
	char *path;
	struct traza_trace *trace; /* NULL if its metadata could not be read */
	struct traza_stamp stamp;  /* of that metadata */
	uint64_t unnamed_streams;
};

struct traza_reader {
	struct traza_ledger ledger;
	char **paths; /* that can change, which archives do not */
	size_t path_count;
	struct traza_finds finds; /* of the first look; it owns the unpacked archives */
	size_t spare_descriptors;
	uint64_t size;

	struct traza_trace **traces;
	size_t trace_count, trace_capacity;
	const struct traza_kind **kinds;
	size_t kind_count, kind_capacity;
	struct traza_stream **streams;
	size_t stream_count, stream_capacity;

	/* Trees of tsearch(). The first two own their nodes. */
	void *sites;
	void *files;
	void *joinable_streams;
};

/* Takes in the files of @folder, which is at @site: new ones, and the new sizes of known ones. */
struct traza_error *traza_catalog_update(struct traza_reader *reader, struct traza_site *site,
					 const struct traza_folder *folder);
/* Puts the streams, and the files of each, in their order. Only before any is read. */
void traza_catalog_sort(struct traza_reader *reader);
void traza_catalog_cleanup(struct traza_reader *reader);
