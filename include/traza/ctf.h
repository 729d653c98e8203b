/*
 * libtraza-ctf: reads the events of CTF 1.8 and CTF 2 traces, and writes CTF 1.8 traces.
 *
 *	cc app.c $(pkg-config --cflags --libs traza-ctf)
 *
 * A function that can fail returns NULL on success, or an error that the caller frees; it sets its
 * last argument only on success. One thread at a time may use a reader or a writer. The library
 * prints nothing and never exits.
 */
#ifndef TRAZA_CTF_H
#define TRAZA_CTF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct traza_ctf_error;

/* The cause, for people. It may quote a trace, so escape it before it goes to a terminal. */
const char *traza_ctf_error_message(const struct traza_ctf_error *error);
/* The system's errno value; else EINVAL for a wrong call, EBADMSG for bad input, or EIO. */
int traza_ctf_error_code(const struct traza_ctf_error *error);
void traza_ctf_error_free(struct traza_ctf_error *error); /* Accepts NULL. */

/* Reading */

struct traza_ctf_reader;
struct traza_ctf_event;

#define TRAZA_CTF_READ_FROM 1U	/* skip the events before @begin_ns */
#define TRAZA_CTF_READ_UNTIL 2U /* end after the events at @end_ns */

/* Start from zeros, which are the defaults, and set @size. */
struct traza_ctf_reader_opts {
	uint32_t size;	/* sizeof(struct traza_ctf_reader_opts) */
	uint32_t flags; /* TRAZA_CTF_READ_* */
	int64_t begin_ns;
	int64_t end_ns;
};

/*
 * Each of @paths is a trace's folder, its `metadata`, a folder with traces below it, or an archive
 * of those. @opts may be NULL.
 */
struct traza_ctf_error *traza_ctf_reader_open(const char *const *paths, size_t count,
					      const struct traza_ctf_reader_opts *opts,
					      struct traza_ctf_reader **reader);
/*
 * The next event in time order, or NULL at the end. The event and its values last until the next
 * call. Damage is no error: every whole event is given, and traza_ctf_reader_damage() tells of it.
 */
struct traza_ctf_error *traza_ctf_reader_next(struct traza_ctf_reader *reader,
					      struct traza_ctf_event **event);
/* What the producers dropped, in the part that has been read. */
uint64_t traza_ctf_reader_lost_events(const struct traza_ctf_reader *reader);
uint64_t traza_ctf_reader_lost_packets(const struct traza_ctf_reader *reader);
/* "FILE: byte N: CAUSE" for each file found damaged so far, from @index 0; then NULL. */
const char *traza_ctf_reader_damage(struct traza_ctf_reader *reader, size_t index);
void traza_ctf_reader_close(struct traza_ctf_reader *reader); /* Accepts NULL. */

#define TRAZA_CTF_NO_TIME INT64_MIN

/* It lasts as long as the reader. */
const char *traza_ctf_event_name(const struct traza_ctf_event *event);
/* Nanoseconds from the origin of its clock, usually 1970; or TRAZA_CTF_NO_TIME. */
int64_t traza_ctf_event_time(const struct traza_ctf_event *event);
/* What its clock read. */
uint64_t traza_ctf_event_cycles(const struct traza_ctf_event *event);

/* A view of one field. Pass it by value; it owns nothing. */
struct traza_ctf_value {
	uint64_t opaque[4];
};

enum traza_ctf_kind {
	TRAZA_CTF_ABSENT, /* there is no such field */
	TRAZA_CTF_UNSIGNED,
	TRAZA_CTF_SIGNED,
	TRAZA_CTF_BOOLEAN,
	TRAZA_CTF_REAL,
	TRAZA_CTF_TEXT,
	TRAZA_CTF_BLOB,
	TRAZA_CTF_STRUCT,
	TRAZA_CTF_ARRAY,
};

enum traza_ctf_scope {
	TRAZA_CTF_PAYLOAD,
	TRAZA_CTF_EVENT_CONTEXT,
	TRAZA_CTF_STREAM_CONTEXT,
	TRAZA_CTF_PACKET_CONTEXT,
};

/*
 * Fields are decoded at the first call of one of these two. Should memory run out, they are absent
 * and the next traza_ctf_reader_next() fails. A variant stands for its chosen option, and an
 * optional for its content.
 */
struct traza_ctf_value traza_ctf_event_scope(struct traza_ctf_event *event,
					     enum traza_ctf_scope scope);
/* The field called @name in the first scope, in the order above, that has one. */
struct traza_ctf_value traza_ctf_event_field(struct traza_ctf_event *event, const char *name);

/* Asked of a value of the wrong kind, or past its end, these give 0, NULL or an absent value. */
enum traza_ctf_kind traza_ctf_value_kind(struct traza_ctf_value value);
/* The first two take either kind of integer, as a cast would, and booleans. */
uint64_t traza_ctf_value_unsigned(struct traza_ctf_value value);
int64_t traza_ctf_value_signed(struct traza_ctf_value value);
double traza_ctf_value_real(struct traza_ctf_value value); /* Also takes integers. */
/* The bytes of a BLOB, or of a text in UTF-8, which has no NUL after it. */
const char *traza_ctf_value_data(struct traza_ctf_value value);
/* How many bytes those are, or how many items a structure or an array has. */
size_t traza_ctf_value_count(struct traza_ctf_value value);
struct traza_ctf_value traza_ctf_value_item(struct traza_ctf_value value, size_t index);
/* Of a structure: the name of an item, and the item with a name. */
const char *traza_ctf_value_item_name(struct traza_ctf_value value, size_t index);
struct traza_ctf_value traza_ctf_value_member(struct traza_ctf_value value, const char *name);
/* Of an enumeration or a bit map: the labels that the value has, from @index 0. */
const char *traza_ctf_value_label(struct traza_ctf_value value, size_t index);

/* Writing */

struct traza_ctf_writer;

/* Start from zeros, which are the defaults, and set @size. */
struct traza_ctf_writer_opts {
	uint32_t size;	       /* sizeof(struct traza_ctf_writer_opts) */
	uint32_t stream_count; /* one for each CPU, say: time only rises in each; 0 selects 1 */
	uint64_t frequency;    /* of the caller's clock, in Hz; 0 selects 1 GHz */
	int64_t origin_ns;     /* when that clock read 0, from 1970 */
};

enum traza_ctf_type {
	TRAZA_CTF_U8 = 1,
	TRAZA_CTF_U16,
	TRAZA_CTF_U32,
	TRAZA_CTF_U64,
	TRAZA_CTF_I8,
	TRAZA_CTF_I16,
	TRAZA_CTF_I32,
	TRAZA_CTF_I64,
	TRAZA_CTF_HEX32, /* unsigned, and shown in hexadecimal */
	TRAZA_CTF_HEX64,
	TRAZA_CTF_BOOL,
	TRAZA_CTF_FLOAT,
	TRAZA_CTF_DOUBLE,
	TRAZA_CTF_STRING,
	TRAZA_CTF_BYTES,
};

struct traza_ctf_label {
	int64_t value;
	const char *name;
};

struct traza_ctf_field {
	const char *name; /* letters, digits and '_' */
	enum traza_ctf_type type;
	/* NULL, or what makes an integer an enumeration: they end with a NULL name. */
	const struct traza_ctf_label *labels;
};

/* The value of one field. Make it with one of the five functions below. */
struct traza_ctf_arg {
	enum traza_ctf_kind kind;
	union {
		uint64_t u;
		int64_t i;
		double f;
		const void *data;
	} as;
	size_t length;
};

/* Makes the folder @path, which may exist if it is empty. @opts may be NULL. */
struct traza_ctf_error *traza_ctf_writer_open(const char *path,
					      const struct traza_ctf_writer_opts *opts,
					      struct traza_ctf_writer **writer);
/* Declares a kind of event, at any time. It copies what it is given. Ids count up from 0. */
struct traza_ctf_error *traza_ctf_writer_declare(struct traza_ctf_writer *writer, const char *name,
						 const struct traza_ctf_field *fields, size_t count,
						 uint32_t *id);
/*
 * Adds an event, with an argument for each field. It refuses a value that does not fit its field,
 * and @cycles below the stream's last. After any error the event is not in the trace.
 */
struct traza_ctf_error *traza_ctf_writer_emit(struct traza_ctf_writer *writer, uint32_t stream,
					      uint64_t cycles, uint32_t id,
					      const struct traza_ctf_arg *args, size_t count);
/* Records that the caller dropped @count events between the stream's last time and @cycles. */
struct traza_ctf_error *traza_ctf_writer_lose(struct traza_ctf_writer *writer, uint32_t stream,
					      uint64_t cycles, uint64_t count);
/* Hands the events so far to the system, so that other processes can read them. */
struct traza_ctf_error *traza_ctf_writer_flush(struct traza_ctf_writer *writer);
/* Flushes, and frees the writer even if that fails. Accepts NULL. */
struct traza_ctf_error *traza_ctf_writer_close(struct traza_ctf_writer *writer);

#pragma GCC visibility pop

/* Either of these two serves any integer or boolean field that the value fits. */
static inline struct traza_ctf_arg traza_ctf_unsigned(uint64_t value)
{
	struct traza_ctf_arg arg = { TRAZA_CTF_UNSIGNED, { value }, 0 };

	return arg;
}

static inline struct traza_ctf_arg traza_ctf_signed(int64_t value)
{
	struct traza_ctf_arg arg = { TRAZA_CTF_SIGNED, { 0 }, 0 };

	arg.as.i = value;
	return arg;
}

static inline struct traza_ctf_arg traza_ctf_real(double value)
{
	struct traza_ctf_arg arg = { TRAZA_CTF_REAL, { 0 }, 0 };

	arg.as.f = value;
	return arg;
}

/* A C string. NULL is written as "(null)". */
static inline struct traza_ctf_arg traza_ctf_text(const char *text)
{
	struct traza_ctf_arg arg = { TRAZA_CTF_TEXT, { 0 }, SIZE_MAX };

	arg.as.data = text;
	return arg;
}

/* For TRAZA_CTF_BYTES, or for a TRAZA_CTF_STRING that has no NUL after it. */
static inline struct traza_ctf_arg traza_ctf_bytes(const void *data, size_t length)
{
	struct traza_ctf_arg arg = { TRAZA_CTF_BLOB, { 0 }, length };

	arg.as.data = data;
	return arg;
}

#ifdef __cplusplus
}
#endif

#endif
