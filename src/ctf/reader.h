/*
 * A set of traces, open for reading. Its events come from a merger (merger.h), in time order, or
 * from a scan (scan.h), in no order and on every core. Any number of those may run at once.
 */
#pragma once

#include "ctf/event.h"

struct traza_reader;

/*
 * Each of @paths is a trace's folder, its `metadata`, a folder with traces somewhere below it, or
 * an archive of any of those. If only some traces can be opened, the others count as damage.
 */
struct traza_error *traza_reader_open(const char *const *paths, size_t count,
				      struct traza_reader **out);
void traza_reader_free(struct traza_reader *reader); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(reader)

/* Each of these returns NULL when @index is past the last. */
const struct traza_trace *traza_reader_trace(const struct traza_reader *reader, size_t index);
const struct traza_kind *traza_reader_kind(const struct traza_reader *reader, size_t index);
/*
 * What was found damaged so far, as "FILE: byte N: CAUSE", once for each file. Reading goes on
 * past damage, and gives every whole event; it fails only if the system does.
 */
const char *traza_reader_damage(struct traza_reader *reader, size_t index);

/* Takes @err, which is about some other file of a trace, and lists it as damage. */
struct traza_error *traza_reader_add_damage(struct traza_reader *reader, struct traza_error *err);

/*
 * Reads the file @name that lies beside the metadata of @trace, on disk or in its archive. The
 * caller frees *@bytes, which stays as it is if there is no such file.
 */
struct traza_error *traza_reader_side_file(const struct traza_reader *reader,
					   const struct traza_trace *trace, const char *name,
					   size_t limit, char **bytes, size_t *length);

size_t traza_reader_kind_count(const struct traza_reader *reader);
size_t traza_reader_stream_count(const struct traza_reader *reader);
/* The bytes of all stream files, and how many were read or skipped. Any thread may ask. */
uint64_t traza_reader_size(const struct traza_reader *reader);
uint64_t traza_reader_progress(struct traza_reader *reader);

/*
 * Takes in the packets, files and classes that were added since the last look. Kinds and streams
 * are only ever added. No merger or scan may be running; call traza_merger_resume() afterwards.
 */
struct traza_error *traza_reader_refresh(struct traza_reader *reader);

/* What a merger or a scan is to read. */
struct traza_pass {
	int64_t begin; /* both ends are included */
	int64_t end;
	bool follow; /* leave a packet that is being written for later */
	/*
	 * May be NULL. Is told of each loss that may lie in the range, before the events of the
	 * packet that tells of it, and after those of the stream's previous packet. Calls never
	 * overlap.
	 */
	void (*on_loss)(void *context, const struct traza_loss *loss);
	void *context;
	/* May be NULL. A merger passes over the streams of a trace that this refuses. */
	bool (*wants)(const struct traza_trace *trace);
	size_t only_stream; /* if not 0, a merger reads just the stream whose index is one less */
};

#define TRAZA_PASS_ALL ((struct traza_pass){ .begin = TRAZA_TIME_MIN, .end = TRAZA_TIME_MAX })
