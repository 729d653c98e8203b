/*
 * A class of kernel events: its fields as a trace has them, with LTTng's names, and where each
 * lies in the kernel's record. Every layout comes from the running kernel.
 */
#pragma once

#include "kernel/tracepoints.h"

#define TRAZA_KFIELD_NAME_SIZE 48

enum traza_kfield_kind {
	TRAZA_KFIELD_INTEGER,
	TRAZA_KFIELD_TEXT,
	TRAZA_KFIELD_ARRAY, /* of integers */
};

enum traza_kfield_place {
	TRAZA_KFIELD_FIXED,    /* the @size bytes at @offset */
	TRAZA_KFIELD_DATA_LOC, /* at @offset is a u32: length << 16 | offset in the record */
	TRAZA_KFIELD_REL_LOC,  /* the same, but its offset counts from the end of that u32 */
	TRAZA_KFIELD_REST,     /* from @offset to the end of the record */
	TRAZA_KFIELD_USER,     /* a file's name; the record has only its address, at @offset */
};

enum traza_kfield_style {
	TRAZA_KFIELD_DECIMAL,
	TRAZA_KFIELD_HEX,
	TRAZA_KFIELD_BOOL,
	TRAZA_KFIELD_FLOAT,
};

/* How the integer in a trace follows from the record. */
enum traza_kfield_change {
	TRAZA_KFIELD_AS_IS,
	TRAZA_KFIELD_PRIORITY, /* less 100 */
	TRAZA_KFIELD_STATE,    /* see traza_kfield_translate() */
	TRAZA_KFIELD_RWBS,     /* the record has letters, and the trace has bits */
	TRAZA_KFIELD_PROCESS,  /* the record has a thread's id, and the trace has its process's */
};

struct traza_kfield {
	char name[TRAZA_KFIELD_NAME_SIZE];   /* in the trace */
	char source[TRAZA_KFIELD_NAME_SIZE]; /* in tracefs */
	uint8_t kind;
	uint8_t place;
	uint8_t style;
	uint8_t change;
	bool is_signed;
	uint8_t width; /* of an integer or an element in the trace: 1, 2, 4 or 8 */
	/* An int that a system call got in a register is just those 4 of the register's bytes. */
	uint16_t offset;
	uint16_t size;
	int8_t argument; /* of a system call's entry, from 0; else -1 */
	/* How the kernel's filters see it: as an integer of this size, or 0 if not as a number. */
	uint8_t source_size;
	bool source_signed;
};

struct traza_kevent {
	struct traza_tracepoint point;
	char *name;  /* in the trace; a probe's may be longer than point.name */
	uint32_t id; /* the kernel's: a record's common_type, and perf_event_open()'s config */
	uint16_t type_offset;	/* of common_type, a u16 */
	uint16_t tid_offset;	/* of common_pid, an s32 */
	uint16_t number_offset; /* of a system call's number, an s32; 0 for any other event */
	uint16_t size;		/* no record is shorter */
	size_t field_count;
	struct traza_kfield fields[];
};

/* Reads one format. Not for two threads at once. An event that is not there gives ENOENT. */
struct traza_error *traza_kevent_load(int tracefs, const char *group, const char *event,
				      struct traza_kevent **out);
/* The same from the text of a format file. */
struct traza_error *traza_kevent_parse(const struct traza_tracepoint *point, const char *format,
				       struct traza_kevent **out);
void traza_kevent_free(struct traza_kevent *event); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(kevent)

/* The field that has @name in the trace, or NULL. */
const struct traza_kfield *traza_kevent_field(const struct traza_kevent *event, const char *name);

/* The integer in the 1, 2, 4 or 8 bytes at @bytes, which need not be aligned. */
int64_t traza_kfield_load(const void *bytes, size_t size, bool is_signed);
/* The value in the trace, for a field whose change is AS_IS, PRIORITY or STATE. */
int64_t traza_kfield_translate(const struct traza_kfield *field, int64_t raw);
/* The value of an integer field in a whole @record. Of a PROCESS field, that is the thread's id. */
int64_t traza_kfield_integer(const struct traza_kfield *field, const void *record);

struct traza_kfield_bytes {
	const char *start;
	size_t length; /* of text, without its NUL */
};

/* The bytes of a text or an array, kept within the @size bytes of @record. Empty if it is USER. */
struct traza_kfield_bytes traza_kfield_bytes(const struct traza_kfield *field, const void *record,
					     size_t size);

/*
 * Appends the members of the event's payload in TSDL, a line each. They use the aliases of
 * record/metadata.c: intN_t, uintN_t, hexN_t, floatN_t, traza_bool and traza_length.
 */
void traza_kevent_declare(const struct traza_kevent *event, struct traza_text *out);

/* The lines of a kernel trace's env by which Trace Compass and lttng-analyses know these names. */
#define TRAZA_KERNEL_ENVIRONMENT                                       \
	"\tdomain = \"kernel\";\n\ttracer_name = \"lttng-modules\";\n" \
	"\ttracer_major = 3;\n\ttracer_minor = 6;\n\ttracer_patchlevel = 0;\n"
