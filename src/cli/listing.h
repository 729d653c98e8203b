/* The events on offer in programs, libraries and traces: gathered, selected, and shown. */
#pragma once

#include "base/text.h"
#include "ctf/reader.h"
#include "select/audit.h"

struct traza_listing;

/* Borrows @rules. A filter keeps the events that could pass it. */
struct traza_error *traza_listing_new(const struct traza_rules *rules, struct traza_listing **out);
void traza_listing_free(struct traza_listing *listing); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(listing)

/*
 * Adds the events of each of @paths; a file that is no ELF file has none. @names, which may be
 * NULL, has what to call each.
 */
struct traza_error *traza_listing_add_files(struct traza_listing *listing, const char *const *paths,
					    const char *const *names, size_t count);
/* Adds the USDT probes of @path that are not Traza's own events, as usdt:NAME:... */
struct traza_error *traza_listing_add_probes(struct traza_listing *listing, const char *path,
					     const char *name);
/* Adds the events that the traces declare. */
struct traza_error *traza_listing_add_traces(struct traza_listing *listing,
					     const struct traza_reader *reader);

/*
 * Adds the running kernel's events, as kernel:NAME, and the probes that @rules name, whose files
 * may be those of @pid unless that is 0. Only an include of @rules selects one.
 */
struct traza_error *traza_listing_add_kernel(struct traza_listing *listing,
					     const struct traza_rules *rules, pid_t pid);
/*
 * Adds an event that selectors know as @subject. Takes @strings, each with its NUL: the name to
 * show, where it comes from, and each field's name and type.
 */
struct traza_error *traza_listing_add(struct traza_listing *listing,
				      const struct traza_subject *subject,
				      struct traza_text *strings, size_t field_count);

struct traza_listing_facts {
	size_t offered; /* events, selected or not */
	size_t selected;
	bool uses_lttng;
	struct traza_audit *audit; /* borrowed; it has been told of every event */
};

struct traza_listing_facts traza_listing_facts(const struct traza_listing *listing);
/* The name of a selected event, and its bits of enum traza_pairing. */
const char *traza_listing_name(const struct traza_listing *listing, size_t index,
			       unsigned int *pairing);

/* Each sorts by name. Text is a table for @fd, and empty if there are no events. */
struct traza_error *traza_listing_render_text(struct traza_listing *listing, int fd,
					      struct traza_text *out);
struct traza_error *traza_listing_render_json(struct traza_listing *listing,
					      struct traza_text *out);
