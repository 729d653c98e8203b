/*
 * What the recorder learns from records on their way, in time order: the processes and names of
 * threads, and which requests to disks are the target's. It has no pointers, so it can be stored.
 */
#pragma once

#include "kernel/kevent.h"
#include "record/kernel/threads.h"

#define TRAZA_KWATCH_REQUESTS 16384

enum traza_kwatched {
	TRAZA_KWATCH_NONE,
	TRAZA_KWATCH_BIRTH,
	TRAZA_KWATCH_EXEC,
	TRAZA_KWATCH_RENAME,
	TRAZA_KWATCH_SWITCH,
	TRAZA_KWATCH_NEW_REQUEST,
	TRAZA_KWATCH_FRONT_MERGE,
	TRAZA_KWATCH_INSERT,
	TRAZA_KWATCH_ISSUE,
	TRAZA_KWATCH_REQUEUE,
	TRAZA_KWATCH_COMPLETE,
	TRAZA_KWATCH_KINDS,
};

struct traza_kwatch {
	uint16_t type_offset; /* as in every record */
	uint16_t tid_offset;
	uint8_t kinds[UINT16_MAX + 1];			   /* by a record's type */
	struct traza_kfield fields[TRAZA_KWATCH_KINDS][3]; /* one that is lacking has no name */
	struct traza_kthreads threads;
	struct traza_kthread
		compat; /* the first that ran a 32-bit program; its size is 0 if none */
	uint64_t requests[TRAZA_KWATCH_REQUESTS][2]; /* by a hash of device and sector */
};

/* The events of the target that it needs to see, ending with NULL. */
const char *const *traza_kwatch_needs(bool requests);

/* Reads the formats, with @requests those of block events too. */
struct traza_error *traza_kwatch_prepare(struct traza_kwatch *watch, int tracefs, bool requests);

/* Notes whether the process @pid, whose file is @path or NULL, is a 32-bit program. */
void traza_kwatch_check_program(struct traza_kwatch *watch, int32_t pid, const char *path);
/* Learns from a record of the target's, whose kind is not NONE, before it is converted. */
void traza_kwatch_see(struct traza_kwatch *watch, enum traza_kwatched kind, int32_t tid,
		      const char *record, size_t size);
/* Whether a record from anywhere on the machine is about one of the target's requests. */
bool traza_kwatch_owns(struct traza_kwatch *watch, enum traza_kwatched kind, const char *record);
