/* Call stacks as reports show them: named, and without the plumbing at either end. */
#pragma once

#include "base/text.h"
#include "symbols/symbols.h"

/*
 * Innermost first. It starts at the program's own call, not in std::mutex or its kin, and ends
 * before the C library's start of the thread.
 */
struct traza_stack {
	const struct traza_stack_frame *frames;
	size_t count;
};

/* Keeps one copy of each stack. Start from { .arena = ... }; it must not move. */
struct traza_stacks {
	struct traza_arena *arena; /* borrowed */
	struct traza_table table;
};

/* Trims the @count @frames. Returns NULL when memory runs out. */
const struct traza_stack *traza_stacks_keep(struct traza_stacks *stacks,
					    const struct traza_stack_frame *frames, size_t count);
void traza_stacks_cleanup(struct traza_stacks *stacks);

/* Whether it is code of the C, C++ or Rust standard library. */
bool traza_frame_is_plumbing(const struct traza_stack_frame *frame);
/* Whether its name suggests a program's own wrapper of pthreads, such as uv_mutex_init(). */
bool traza_frame_wraps_locks(const struct traza_stack_frame *frame);
/* Adds @function, with long template arguments as "<...>". */
void traza_text_add_function(struct traza_text *out, const char *function);
/* Adds "queue_new (queue.c:42)". */
void traza_text_add_frame(struct traza_text *out, const struct traza_stack_frame *frame);
/* The last part of the path of its source file, which must be known. */
const char *traza_frame_file_name(const struct traza_stack_frame *frame);
