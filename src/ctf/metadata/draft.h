/*
 * Metadata as a parser leaves it: types that aliases share, and names not yet looked up. Both
 * parsers fill a draft, and traza_draft_resolve() turns it into the model.
 */
#pragma once

#include "ctf/arena.h"
#include "ctf/model.h"
#include "ctf/table.h"

/* Where a length or a selector is. */
struct traza_location {
	bool absolute;
	enum traza_scope origin; /* if @absolute */
	const char **names;	 /* a NULL name, in CTF 2, goes up one structure */
	size_t count;
	const char *env; /* instead of all that: the entry of CTF 1.8's `env` with the length */
};

/* The selector values of a CTF 2 option, read before the selector's sign is known. */
struct traza_range_set {
	struct traza_range *ranges;
	size_t count;
	bool negative; /* some value is below 0 */
	bool huge;     /* some value is above INT64_MAX */
};

struct traza_shape_member {
	const char *spelling; /* as declared, which is how locations and labels name it */
	const char *name;     /* as shown */
	struct traza_shape *shape;
	struct traza_range_set selected_by;
};

/* A declared type. It is not changed once it is complete, because aliases share it. */
struct traza_shape {
	struct traza_field_class class; /* the properties that do not depend on where it is used */
	struct traza_shape_member *members;
	size_t member_count;
	struct traza_shape *element;
	const struct traza_location *location;
	struct traza_range_set selected_by; /* of an optional */

	const char *clock; /* CTF 1.8: what an integer is mapped to */
	bool native;	   /* CTF 1.8: it has the trace's byte order */
	bool is_text;	   /* CTF 1.8: an integer with an encoding */

	uint32_t depth; /* of the types inside it */
	uint32_t nodes; /* how many those are, with aliases expanded; saturates */
};

struct traza_stream_draft {
	struct traza_stream_class *class;
	uint32_t place;
	struct traza_shape *packet_context;
	struct traza_shape *event_header;
	struct traza_shape *common_context;
};

struct traza_event_draft {
	struct traza_event_class *class;
	uint32_t place;
	uint64_t stream_id;
	bool has_id;
	bool has_stream_id;
	struct traza_shape *specific_context;
	struct traza_shape *payload;
};

/* A "place" is a line in CTF 1.8 and a fragment's number in CTF 2; 0 is the whole file. */
struct traza_draft {
	const char *path;
	struct traza_model *model;
	struct traza_arena *scratch; /* for what the model does not keep */
	struct traza_table names;    /* of members, labels, aliases, clocks and env entries */
	size_t *fragment_offsets;
	size_t fragment_count;
	uint32_t field_limit; /* for the size of this file */
	uint32_t declared;    /* members and elements so far */

	bool big_endian; /* CTF 1.8's byte order of the trace */
	struct traza_shape *packet_header;
	struct traza_stream_draft *streams;
	size_t stream_count;
	struct traza_event_draft *events;
	size_t event_count;
};

struct traza_error *traza_draft_init(struct traza_draft *draft, const char *path,
				     size_t file_bytes);
void traza_draft_cleanup(struct traza_draft *draft);

/* An error that starts with the file and @place, and is safe to show whatever the names in it. */
TRAZA_ERROR_RESULT TRAZA_FORMAT(3, 4) struct traza_error *traza_draft_error(
	const struct traza_draft *draft, uint32_t place, const char *format, ...);

/* A later entry replaces an earlier one of its name. */
struct traza_error *traza_draft_add_env(struct traza_draft *draft, struct traza_env_entry entry);
const struct traza_env_entry *traza_draft_env(const struct traza_draft *draft, const char *name);
struct traza_error *traza_draft_add_clock(struct traza_draft *draft, uint32_t place,
					  struct traza_clock_class *clock);
const struct traza_clock_class *traza_draft_clock(const struct traza_draft *draft, const char *id);

/* These two return NULL when memory runs out. */
struct traza_shape *traza_shape_new(struct traza_draft *draft, enum traza_field_kind kind,
				    uint32_t place);
struct traza_shape *traza_shape_copy(struct traza_draft *draft, const struct traza_shape *shape);
/* These two refuse a repeated name, and nesting past the limit. */
struct traza_error *traza_shape_add_member(struct traza_draft *draft, struct traza_shape *shape,
					   uint32_t place, struct traza_shape_member member);
struct traza_error *traza_shape_set_element(struct traza_draft *draft, struct traza_shape *shape,
					    struct traza_shape *element);
/* The index of the member or option declared as @spelling, or -1. */
ptrdiff_t traza_shape_find(const struct traza_draft *draft, const struct traza_shape *shape,
			   const char *spelling);
struct traza_error *traza_draft_check_alignment(const struct traza_draft *draft, uint32_t place,
						uint64_t bits);
struct traza_error *traza_draft_too_deep(const struct traza_draft *draft, uint32_t place);

/* The parsers. Neither keeps a pointer into @text after the draft is resolved. */
struct traza_error *traza_tsdl_parse(struct traza_draft *draft, const char *text, size_t length);
struct traza_error *traza_ctf2_parse(struct traza_draft *draft, const char *text, size_t length);

/* Completes draft->model. */
struct traza_error *traza_draft_resolve(struct traza_draft *draft);
