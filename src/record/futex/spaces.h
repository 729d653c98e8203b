/* The files that each sampled process has mapped, and so what its addresses and stacks mean. */
#pragma once

#include "base/text.h"
#include "ctf/arena.h"
#include "ctf/table.h"
#include "pool/lock_events.h"
#include "record/futex/sampler.h"

struct traza_futex_module {
	uint64_t key[2];  /* its device and inode */
	uint32_t number;  /* from 1 */
	const char *path; /* by which this process can open it */
	uint8_t build_id[64];
	size_t build_id_size;
	struct traza_image image; /* empty if it cannot be read */
	struct traza_unwinder *unwinder;
};

/* Frames as in lock_events.h. Equal stacks have the same address. */
struct traza_futex_stack {
	size_t count;
	uint64_t frames[];
};

/* Start from { .arena = ... }, which is borrowed, under TRAZA_AUTO(spaces). */
struct traza_spaces {
	struct traza_arena *arena;
	struct traza_futex_module **modules;
	size_t module_count;
	uint64_t stacks_lost;

	struct traza_table table; /* private, like the rest */
	struct traza_space *processes[1024];
	size_t stack_count;
};

/* Takes what /proc says that @pid has mapped. */
struct traza_error *traza_spaces_scan(struct traza_spaces *spaces, pid_t pid);
/* Whether any file is known to be mapped in @pid. */
bool traza_spaces_has_code(const struct traza_spaces *spaces, pid_t pid);
/* Takes a sample of any kind. */
struct traza_error *traza_spaces_follow(struct traza_spaces *spaces,
					const struct traza_futex_sample *sample);
/* Forgets the processes that have ended, of those that no sample in the buffers can be from. */
void traza_spaces_sweep(struct traza_spaces *spaces, uint64_t read_until);
void traza_spaces_cleanup(struct traza_spaces *spaces);

/* The frame of the variable at @address in @pid, or 0 if that is in no file's image. */
uint64_t traza_spaces_place(const struct traza_spaces *spaces, pid_t pid, uint64_t address);
/* Never NULL: it is empty if there is no room for it. */
const struct traza_futex_stack *traza_spaces_unwind(struct traza_spaces *spaces, pid_t pid,
						    struct traza_stack_copy copy);
