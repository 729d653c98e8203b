/*
 * The recordings of one user, by name. Each is a file NAME.recording in the runtime folder, which
 * its recorder keeps locked. The file only grows, by a line of JSON at a time, so it outlives a
 * crash: first the recording's facts, then each folder that it uses, and last how it ended.
 */
#pragma once

#include "control/protocol.h"

enum traza_entry_state {
	TRAZA_ENTRY_LIVE,
	TRAZA_ENTRY_DEAD,     /* its recorder went without finishing */
	TRAZA_ENTRY_FINISHED, /* it ended by itself, and waits to be told of */
};

struct traza_entry {
	int folder; /* borrowed */
	int fd;
	char name[TRAZA_RECORDING_NAME_MAX + 1];
	enum traza_entry_state state;
	json_object *facts;   /* id, pid, target, output; empty if none were written */
	json_object *folders; /* an array: folder, user, and trace where it has a pool */
	json_object *ending;  /* the last status, or NULL */
};

struct traza_error *traza_registry_check_name(const char *name);

/* Reserves @name for this process. The error's code is EEXIST if a live or dead one has it. */
struct traza_error *traza_registry_reserve(int folder, const char *name, struct traza_entry **out);
/* Adds the line { @kind: @object }. Takes @object. */
struct traza_error *traza_entry_append(struct traza_entry *entry, const char *kind,
				       json_object *object);

/* Reads an entry. For a name that has none, the error lists those that there are. */
struct traza_error *traza_registry_find(int folder, const char *name, struct traza_entry **out);
/* Sets *@names to a sorted array of strings. */
struct traza_error *traza_registry_names(int folder, json_object **names);

/* Takes @err, and adds a line that lists @names. */
struct traza_error *traza_registry_hint_names(struct traza_error *err, json_object *names);

/* Takes over an entry that is not live. False if someone else was first. */
bool traza_entry_claim(struct traza_entry *entry);
/* For an entry that was reserved or claimed: removes it and its socket. */
void traza_entry_remove(struct traza_entry *entry);
/* Removes a finished entry, unless a new recording has taken its name. */
void traza_entry_forget(struct traza_entry *entry);
void traza_entry_free(struct traza_entry *entry); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(entry)
