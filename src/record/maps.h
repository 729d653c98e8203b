/* What /proc tells of another process: who runs it, and which files it maps. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "pool/folder.h"

struct traza_subject_process {
	pid_t pid;
	char comm[64];
	uid_t user; /* effective, as is the group */
	gid_t group;
	pid_t leader;	 /* of its threads */
	pid_t inner_pid; /* in its own PID namespace */
	pid_t thread;	 /* one that lives: /proc tells little of a leader that has left */
	bool zombie;
	bool stopped;
};

/* Returns 0 or an errno value. */
int traza_maps_read_status(pid_t pid, struct traza_subject_process *out);

/* Its user as the process itself numbers it, in its user namespace. */
uid_t traza_maps_inner_user(const struct traza_subject_process *process);
/* Whether the process has a child that started at @since or later, in clock ticks since boot. */
bool traza_maps_has_child_since(pid_t pid, uint64_t since);

struct traza_mapped_gate {
	char folder[TRAZA_FOLDER_PATH_MAX]; /* as the process names it; "" if it maps no gate */
	dev_t device;
	uint64_t inode;
	bool deleted;
	bool has_library; /* it maps libtraza.so, with a gate or without */
	bool has_lttng;
};

/* Returns 0 or an errno value. */
int traza_maps_find_gate(const struct traza_subject_process *process,
			 struct traza_mapped_gate *out);
/* Whether it maps that gate as a traza command, such as a recorder, and not for events of its own.
 */
bool traza_maps_is_command(const struct traza_subject_process *process,
			   const struct traza_mapped_gate *gate);

struct traza_mapped_file {
	char *name; /* as the process names it */
	char *path; /* by which this process can open it */
};

/* Start from { 0 }. */
struct traza_mapped_files {
	struct traza_mapped_file *items; /* the program first */
	size_t count;
	size_t capacity;
};

/* The program and the libraries that @pid has loaded. */
struct traza_error *traza_maps_list_files(pid_t pid, struct traza_mapped_files *files);
void traza_mapped_files_cleanup(struct traza_mapped_files *files);

/* Says why /proc gave @code for @pid. */
struct traza_error *traza_maps_refusal(pid_t pid, int code);

/* Calls @visit for every process but this one. */
void traza_maps_each_process(void (*visit)(void *context, pid_t pid), void *context);
