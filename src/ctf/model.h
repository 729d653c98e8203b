/*
 * What a trace's metadata says, in one form for CTF 1.8 and CTF 2. A model from
 * traza_metadata_parse() is valid, fully resolved and never changes, so threads may share it.
 *
 * Field classes form a tree: an alias is copied at each use, so every node has one place. A field
 * that another depends on stores its value in a numbered slot, which the dependent field reads; a
 * decoder needs one array of model->slot_count 64-bit values for each stream, and never a name.
 */
#pragma once

#include "base/error.h"
#include "ctf/framing.h"

/* Metadata that goes past one of these is refused. docs/formats.md lists them for users. */
#define TRAZA_MAX_METADATA_BYTES ((size_t)256 << 20)
#define TRAZA_MAX_DEPTH 128		/* field classes inside one another, the scope included */
#define TRAZA_MAX_FIELD_CLASSES 4000000 /* in a model, with every alias expanded */
/* Aliases can multiply, so a small file has a lower limit: this many, and some for each byte. */
#define TRAZA_FREE_FIELD_CLASSES 100000
#define TRAZA_FIELD_CLASSES_PER_BYTE 8
#define TRAZA_MAX_FRAGMENT_VALUES 2000000	/* of JSON, in one fragment of CTF 2 */
#define TRAZA_MAX_ALIGNMENT (UINT32_C(1) << 30) /* bits */

#define TRAZA_UUID_BYTES 16

/* In decoding order. */
enum traza_scope {
	TRAZA_SCOPE_PACKET_HEADER,
	TRAZA_SCOPE_PACKET_CONTEXT,
	TRAZA_SCOPE_EVENT_HEADER,
	TRAZA_SCOPE_COMMON_CONTEXT,
	TRAZA_SCOPE_SPECIFIC_CONTEXT,
	TRAZA_SCOPE_PAYLOAD,
	TRAZA_SCOPE_COUNT,
};

enum traza_field_kind {
	/* Fixed length: @bits (1 to 64), @big_endian, @reversed. */
	TRAZA_FIELD_INTEGER,   /* also @is_signed, @base, @roles; an enumeration if @mappings */
	TRAZA_FIELD_BOOL,      /* true if any bit is set */
	TRAZA_FIELD_BIT_ARRAY, /* a bit map if @mappings, whose ranges are then bit indexes */
	TRAZA_FIELD_FLOAT,     /* 32 or 64 bits */

	TRAZA_FIELD_VARINT, /* LEB128; @is_signed, @base, @roles, @mappings */

	TRAZA_FIELD_STRING,	    /* ends at a zero code unit; @encoding */
	TRAZA_FIELD_STATIC_STRING,  /* @length bytes; @encoding. Also CTF 1.8's arrays of text */
	TRAZA_FIELD_DYNAMIC_STRING, /* as many bytes as @source_slot says; @encoding */
	TRAZA_FIELD_STATIC_BLOB,    /* @length bytes; @roles. Also CTF 1.8's header `uuid` */
	TRAZA_FIELD_DYNAMIC_BLOB,   /* as many bytes as @source_slot says */

	TRAZA_FIELD_STRUCT,	   /* @members */
	TRAZA_FIELD_STATIC_ARRAY,  /* @length times @element */
	TRAZA_FIELD_DYNAMIC_ARRAY, /* @element, as many times as @source_slot says */
	TRAZA_FIELD_OPTIONAL,	   /* @element, if traza_field_select() finds a choice */
	TRAZA_FIELD_VARIANT,	   /* the one of @members that traza_field_select() finds */
};

enum traza_encoding {
	TRAZA_UTF8,
	TRAZA_UTF16BE,
	TRAZA_UTF16LE,
	TRAZA_UTF32BE,
	TRAZA_UTF32LE,
};

/* A field may have several. In CTF 1.8 they come from names, and may be on a signed integer. */
enum traza_role {
	TRAZA_ROLE_MAGIC = 1 << 0,
	TRAZA_ROLE_UUID = 1 << 1, /* on a static blob of 16 bytes */
	TRAZA_ROLE_STREAM_CLASS_ID = 1 << 2,
	TRAZA_ROLE_STREAM_ID = 1 << 3,
	TRAZA_ROLE_TOTAL_LENGTH = 1 << 4,
	TRAZA_ROLE_CONTENT_LENGTH = 1 << 5,
	/* Updates the stream's clock. In CTF 1.8 it may be in any scope after the packet header. */
	TRAZA_ROLE_TIMESTAMP = 1 << 6,
	TRAZA_ROLE_PACKET_BEGIN = 1 << 7, /* the packet's start time; always with TIMESTAMP */
	TRAZA_ROLE_PACKET_END = 1 << 8,	  /* does not update the clock */
	TRAZA_ROLE_DISCARDED = 1 << 9,
	TRAZA_ROLE_SEQUENCE_NUMBER = 1 << 10,
	TRAZA_ROLE_EVENT_CLASS_ID = 1 << 11,
};

/* What the aliases of Traza's own traces say, and CTF 1.8 cannot. Text output ignores them. */
enum traza_mark {
	TRAZA_MARK_NONE,
	TRAZA_MARK_BOOL,   /* an integer declared as traza_bool */
	TRAZA_MARK_BYTE,   /* an integer declared as traza_byte */
	TRAZA_MARK_BYTES,  /* an array or sequence of those */
	TRAZA_MARK_LENGTH, /* an integer declared as traza_length */
};

/* Both ends included. They are int64_t, cast, where the integer that they describe is signed. */
struct traza_range {
	uint64_t low;
	uint64_t high;
};

struct traza_mapping {
	const char *label;
	const struct traza_range *ranges;
	size_t range_count;
};

/* Labels are unique, in the order that Babeltrace prints them. Copies of an alias share one. */
struct traza_mappings {
	const struct traza_mapping *items;
	size_t count;
	/* All ranges, sorted, with the number of their label; none if few, or if any overlap. */
	const struct traza_choice *index;
	size_t index_count;
	uint64_t bias; /* as a variant's @selector_bias */
};

/* Selector values, xor the field's @selector_bias, that choose members[@option]. */
struct traza_choice {
	uint64_t low;
	uint64_t high;
	uint32_t option;
};

struct traza_member {
	const char *name; /* as shown: without CTF 1.8's underscore. NULL for an unnamed option */
	struct traza_field_class *class;
};

struct traza_field_class {
	enum traza_field_kind kind;
	uint32_t alignment; /* bits; a power of two, with that of members and elements counted in */
	uint64_t min_bits;  /* no field of this class is shorter, padding aside; saturates */

	uint8_t bits;
	uint8_t base;	  /* 2, 8, 10 or 16 */
	uint8_t encoding; /* enum traza_encoding */
	uint8_t mark;	  /* enum traza_mark */
	bool is_signed;
	bool big_endian;
	bool reversed; /* mirror all @bits after reading them in the byte order's usual way */
	bool hidden;   /* Babeltrace does not print it; true of the whole of both headers */
	uint32_t roles;
	uint32_t line; /* of its declaration, or its fragment's number in CTF 2 */

	/* If not 0, store the value (sign-extended if signed) in this slot. */
	uint32_t slot;
	/* The slot that has the length or the selector; not 0 for the kinds that need one. */
	uint32_t source_slot;

	uint32_t member_count;
	uint32_t choice_count;
	uint64_t length;
	uint64_t selector_bias; /* 1 << 63 if the selector is signed, else 0 */
	const struct traza_mappings *mappings;
	struct traza_member *members;
	struct traza_field_class *element;
	const struct traza_choice *choices; /* sorted, and disjoint */

	const struct traza_field_class *source; /* the length or selector; the first, if several */
};

struct traza_clock_class {
	const char *id;	  /* unique in the model; CTF 1.8's name */
	const char *name; /* this and the other strings may be NULL */
	const char *name_space;
	const char *uid;
	const char *description;
	uint64_t frequency; /* Hz; not 0 */
	int64_t offset_seconds;
	uint64_t offset_cycles; /* below the frequency */
	uint64_t precision;
	bool unix_epoch; /* its origin; LTTng's `monotonic` quirk is applied */
	bool implicit;	 /* made up for CTF 1.8 timestamps that name no clock */
	bool has_uuid;
	uint8_t uuid[TRAZA_UUID_BYTES];
};

struct traza_stream_class;

struct traza_event_class {
	uint64_t id;
	size_t index;	     /* in model->events */
	const char *name;    /* NULL if a CTF 2 class has none */
	const char *emf_uri; /* or NULL */
	bool has_log_level;
	int64_t log_level; /* as written: LTTng's 0 to 14, of which 0 to 6 are syslog's */
	const struct traza_stream_class *stream;
	struct traza_field_class *specific_context; /* each scope is a structure, or NULL */
	struct traza_field_class *payload;
};

struct traza_stream_class {
	uint64_t id;
	size_t index;			       /* in model->streams */
	const struct traza_clock_class *clock; /* NULL if its events have no time */
	struct traza_field_class *packet_context;
	struct traza_field_class *event_header;
	struct traza_field_class *common_context;
	uint32_t packet_roles;		   /* every role in the packet header and context */
	uint32_t header_roles;		   /* every role in the event header */
	struct traza_event_class **events; /* by rising id; a part of model->events */
	size_t event_count;
};

struct traza_env_entry {
	const char *name;
	const char *text; /* NULL for an integer */
	int64_t integer;
	bool is_unsigned; /* @integer is a uint64_t above INT64_MAX, cast */
};

struct traza_arena;

struct traza_model {
	unsigned int major; /* 1 or 2 */
	bool has_uuid;
	uint8_t uuid[TRAZA_UUID_BYTES];
	const char *name; /* CTF 2's identity of the trace; each may be NULL */
	const char *name_space;
	const char *uid;

	struct traza_field_class *packet_header;
	struct traza_env_entry *env; /* in the metadata's order */
	size_t env_count;
	struct traza_clock_class **clocks;
	size_t clock_count;
	struct traza_stream_class **streams; /* by rising id; there may be none */
	size_t stream_count;
	struct traza_event_class **events; /* by stream class, then by id */
	size_t event_count;

	uint32_t slot_count; /* above every slot number; event classes reuse each other's */
	struct traza_arena *arena;
};

void traza_model_free(struct traza_model *model); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(model)

/* These return NULL if there is none. The first two take constant time where ids are dense. */
const struct traza_stream_class *traza_model_stream(const struct traza_model *model, uint64_t id);
const struct traza_event_class *traza_stream_class_event(const struct traza_stream_class *stream,
							 uint64_t id);
const struct traza_env_entry *traza_model_env(const struct traza_model *model, const char *name);
const char *traza_model_env_text(const struct traza_model *model, const char *name);

/* The structure of @scope for @event, or NULL. */
struct traza_field_class *traza_model_scope(const struct traza_model *model,
					    const struct traza_event_class *event,
					    enum traza_scope scope);

/* Makes the index of an enumeration's @mappings. Returns false when memory runs out. */
bool traza_mappings_index(struct traza_arena *arena, struct traza_mappings *mappings,
			  bool is_signed);
/* Whether @value, sign-extended if @is_signed, has the label of @mapping. */
bool traza_mapping_contains(const struct traza_mapping *mapping, bool is_signed, uint64_t value);

/*
 * The option of a variant that the value in its source slot chooses, or -1 if none does. For an
 * optional, 0 if it is present and -1 if not, whether the selector is an integer or a boolean.
 */
static inline int traza_field_select(const struct traza_field_class *class, uint64_t selector)
{
	uint64_t key = selector ^ class->selector_bias;
	uint32_t low = 0;
	uint32_t high = class->choice_count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (key < class->choices[middle].low)
			high = middle;
		else if (key > class->choices[middle].high)
			low = middle + 1;
		else
			return (int)class->choices[middle].option;
	}
	return -1;
}

/* The bytes in one code unit. */
static inline unsigned int traza_encoding_unit(enum traza_encoding encoding)
{
	return encoding == TRAZA_UTF8 ? 1 : encoding <= TRAZA_UTF16LE ? 2 : 4;
}
