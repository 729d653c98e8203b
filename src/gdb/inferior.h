/*
 * The running program, as far as /proc and its files tell. Nothing here stops it or writes to it.
 * This header and capture.h are all that the protocol knows of the system; the fuzzer has its own.
 */
#pragma once

#include "base/text.h"
#include "symbols/probes.h"

struct traza_inferior;

struct traza_library {
	const char *path; /* as the program sees it */
	uint64_t bias;	  /* what the loader added to its addresses */
	uint64_t dynamic; /* the address of its dynamic section */
};

struct traza_error *traza_inferior_open(pid_t pid, struct traza_inferior **out);
void traza_inferior_free(struct traza_inferior *inferior); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(inferior)

pid_t traza_inferior_pid(const struct traza_inferior *inferior);
bool traza_inferior_is_alive(const struct traza_inferior *inferior);
const char *traza_inferior_path(const struct traza_inferior *inferior);
const struct traza_text *traza_inferior_auxv(const struct traza_inferior *inferior);

/*
 * Takes in the libraries that were loaded or unloaded; once the program has ended, nothing
 * changes. Strings from any function here last as long as @inferior.
 */
struct traza_error *traza_inferior_refresh(struct traza_inferior *inferior);
/* Its probes, at their addresses in the process, by name. The array lasts until a refresh. */
const struct traza_probe *traza_inferior_markers(const struct traza_inferior *inferior,
						 size_t *count);
/* Returns false when @index is past the last. */
bool traza_inferior_library(const struct traza_inferior *inferior, size_t index,
			    struct traza_library *out);

struct traza_line traza_inferior_line(struct traza_inferior *inferior, uint64_t address);
void traza_inferior_function(struct traza_inferior *inferior, uint64_t address,
			     const struct traza_function_hint *hint, struct traza_function *out);

/*
 * Returns how many bytes it read. Code and constants can always be read; what changes, only if
 * @live, and the kernel allows it.
 */
size_t traza_inferior_read(struct traza_inferior *inferior, uint64_t address, bool live,
			   void *bytes, size_t length);
/* Opens the regular file that the program knows as @path. Returns a negative errno on failure. */
int traza_inferior_open_file(const struct traza_inferior *inferior, const char *path);
