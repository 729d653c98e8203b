/* GDB's tracepoints, and the markers that each one stands for. */
#pragma once

#include "gdb/inferior.h"
#include "select/selection.h"

/* A marker that a tracepoint records. */
struct traza_catch {
	struct traza_probe marker;
	/* The tracepoint's address that is nearest to it. `tdump` shows nothing at any other. */
	uint64_t pc;
};

struct traza_gdb_tracepoint {
	int number;
	bool enabled;
	bool conditional;
	bool at_marker;	    /* it was set by `strace`, whose location may arrive garbled */
	bool collects_more; /* than $_sdata */
	uint64_t pass_count;
	uint64_t *addresses; /* at least one; GDB gives a line as many as it has pieces of code */
	size_t address_count;
	size_t address_capacity;
	struct traza_text location; /* these two as the user typed them */
	struct traza_text condition;

	struct traza_catch *catches; /* these are set by traza_gdb_tracepoint_resolve() */
	size_t catch_count;
	size_t catch_capacity;
	struct traza_text filter;	  /* the condition, in Traza's language */
	struct traza_selection selection; /* that filter, compiled */

	uint64_t hits;
	uint64_t bytes;
	bool hits_told; /* since GDB last asked for the status */
};

/* Start from { 0 }. */
struct traza_gdb_tracepoints {
	struct traza_gdb_tracepoint *items;
	size_t count;
	size_t capacity;
};

/* These take what follows "QTDP:" and "QTDPsrc:". */
struct traza_error *traza_gdb_tracepoints_define(struct traza_gdb_tracepoints *all, const char *at);
struct traza_error *traza_gdb_tracepoints_annotate(struct traza_gdb_tracepoints *all,
						   const char *at);
struct traza_gdb_tracepoint *traza_gdb_tracepoints_find(const struct traza_gdb_tracepoints *all,
							uint64_t number);
void traza_gdb_tracepoints_cleanup(struct traza_gdb_tracepoints *all);

/* Finds its markers, or says why there is none. */
struct traza_error *traza_gdb_tracepoint_resolve(struct traza_gdb_tracepoint *tracepoint,
						 struct traza_inferior *inferior);
/* Turns the condition of a resolved tracepoint into a filter, or says why it cannot be one. */
struct traza_error *traza_gdb_tracepoint_translate(struct traza_gdb_tracepoint *tracepoint);

/* Whether a trace cannot tell the events of @a from those of @b. */
bool traza_markers_alike(const struct traza_probe *a, const struct traza_probe *b);
/* Whether @marker has every field that the filter of @rules names, among those in the mask. */
bool traza_marker_serves(const struct traza_probe *marker, const struct traza_rules *rules,
			 uint32_t fields);
/* Adds "app.c:12", or the address. */
void traza_marker_add_place(struct traza_text *text, const struct traza_probe *marker);
