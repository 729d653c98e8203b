/*
 * A private tracefs instance: its rings, and which tasks write to them. It lives on
 * until it is removed by name, whatever becomes of the process that made it.
 */
#pragma once

#include <sys/types.h>

#include "kernel/page.h"

/* Start from { .folder = -1 }. */
struct traza_instance {
	int folder;
};

struct traza_instance_spec {
	const char *clock;	   /* as trace_clock names it */
	uint64_t ring_bytes;	   /* on each CPU */
	unsigned int wake_percent; /* whoever polls a ring is woken when it is this full */
};

/* Makes one that is off, and whose full rings overwrite. It is held until its cleanup. */
struct traza_error *traza_instance_create(struct traza_instance *instance, int tracefs,
					  const char *name, const struct traza_instance_spec *spec);
/* Whether the process that made it still has it. */
bool traza_instance_is_held(const struct traza_instance *instance);
/* Opens one that exists. The error's code is ENOENT if it does not. */
struct traza_error *traza_instance_open(struct traza_instance *instance, int tracefs,
					const char *name);
void traza_instance_cleanup(struct traza_instance *instance); /* Leaves it in tracefs. */
/*
 * Disables all its events. To remove an instance is to wait for the kernel's grace periods, and
 * those take five times as long while system calls are still hooked.
 */
void traza_instance_disable_all(const struct traza_instance *instance);
/* None of its rings may be open. It is no error if there is none. */
struct traza_error *traza_instance_remove(int tracefs, const char *name);

bool traza_instance_has_clock(int tracefs, const char *clock);
struct traza_error *traza_instance_layout(const struct traza_instance *instance,
					  struct traza_page_layout *out);
struct traza_error *traza_instance_turn(const struct traza_instance *instance, bool on);

/* Takes the events of these threads and of their later children, beside any named before. */
struct traza_error *traza_instance_follow(const struct traza_instance *instance, const pid_t *tids,
					  size_t count);
/* The reverse: leaves theirs out. */
struct traza_error *traza_instance_ignore(const struct traza_instance *instance, const pid_t *tids,
					  size_t count);

/* Sets *@cpus, which the caller frees, to all that have a ring or may get one, in order. */
struct traza_error *traza_instance_cpus(const struct traza_instance *instance, uint32_t **cpus,
					size_t *count);
/* A descriptor from which read() takes a page at a time, never waiting. -1 and errno on failure. */
int traza_instance_open_ring(const struct traza_instance *instance, uint32_t cpu);

struct traza_ring_counts {
	uint64_t held; /* events that wait to be read */
	uint64_t held_bytes;
	uint64_t overwritten;
	uint64_t refused; /* for lack of room, in an interrupt that went all the way round */
};

/* All 0 for a CPU that has never been online. */
struct traza_ring_counts traza_instance_counts(const struct traza_instance *instance, uint32_t cpu);
