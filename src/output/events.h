/* The formats in which events are printed, and what they share. spool.h drives them. */
#pragma once

#include "analysis/query.h"
#include "output/clock.h"

struct traza_print_options {
	enum traza_time_style time_style; /* these four are for text */
	bool utc;
	bool cycles;
	bool no_delta;
	bool terminal; /* set by the spool */
};

/* Text that is the same for many events, cut where their values go. */
struct traza_template {
	struct traza_text text; /* with the spare room of put.h */
	/* A field's value follows each piece but the last. */
	struct traza_piece {
		uint32_t offset;
		uint32_t length;
		uint32_t scope;
		uint32_t member;
		const struct traza_field_class *class; /* of that field, if @flat */
	} * pieces;
	bool flat;    /* the values are all the event's fields, in order, and all are flat */
	size_t count; /* 0 until it is made */
	size_t capacity;
};

/* Ends a piece at @at, which is in template->text, and returns @at; NULL when memory runs out. */
char *traza_template_cut(struct traza_template *template, char *at, enum traza_scope scope,
			 uint32_t member);

#define TRAZA_CACHED_PACKETS 8192

/* What one thread needs to print. Start from { .options = ..., .shared = ... }. */
struct traza_printer {
	const struct traza_print_options *options;
	const void *shared; /* what the format's begin made */
	struct traza_fields fields;
	struct traza_dial dial;
	struct traza_text scratch;
	struct traza_template *templates; /* by kind */
	size_t template_capacity;
	/* The text that a packet adds to each of its events; by stream, and so of several. */
	struct traza_cached_text {
		uint64_t serial;
		struct traza_text text;
	} * packets;
};

/* Events in order, with what is needed of those before them. */
struct traza_batch {
	struct traza_event *events;
	int64_t *durations; /* for each event; NULL unless a filter uses $duration */
	size_t count;
	size_t printed;	       /* of those */
	int64_t previous_time; /* of the last event that had one, or TRAZA_TIME_MIN */
	uint64_t previous_cycles;
};

/* A few bytes can stand for a very long line, so a batch may have to go out in parts. */
static inline bool traza_batch_goes_on(const struct traza_batch *batch,
				       const struct traza_text *out, const char *at)
{
	return at && batch->printed < batch->count && at - out->data < (2 << 20);
}

struct traza_event_format {
	/* These two may be NULL. The first writes what comes before the events. */
	struct traza_error *(*begin)(const struct traza_query_spec *spec, struct traza_text *out,
				     void **shared);
	void (*end)(void *shared);
	/* Makes the template of @kind, starting at @at, and returns its end, which is cut later. */
	char *(*prepare)(const struct traza_printer *printer, const struct traza_kind *kind,
			 struct traza_template *template, char *at);
	/* Adds a line to @out while traza_batch_goes_on(). The templates are made. */
	struct traza_error *(*print)(struct traza_printer *printer, struct traza_batch *batch,
				     struct traza_text *out);
};

extern const struct traza_event_format traza_format_text; /* as Babeltrace 2 prints */
extern const struct traza_event_format traza_format_json;
extern const struct traza_event_format traza_format_csv;

/* Writes one value as the text format shows it. */
char *traza_put_text_value(struct traza_text *out, char *at, const struct traza_value *value);

/* Adds the next lines of @batch to the empty @out. */
struct traza_error *traza_printer_print(struct traza_printer *printer,
					const struct traza_event_format *format,
					struct traza_batch *batch, struct traza_text *out);
void traza_printer_cleanup(struct traza_printer *printer);

/* The text for the events of @packet. Sets *@stale if it is empty, and must be made. */
TRAZA_INLINE struct traza_text *traza_packet_text(struct traza_printer *printer,
						  const struct traza_packet *packet, bool *stale)
{
	struct traza_cached_text *cached = &printer->packets[packet->stream % TRAZA_CACHED_PACKETS];

	*stale = TRAZA_UNLIKELY(cached->serial != packet->serial);
	if (*stale) {
		cached->serial = packet->serial;
		cached->text.length = 0;
	}
	return &cached->text;
}

typedef char *traza_origin_fn(struct traza_text *out, char *at, const struct traza_origin *origin);

/* Writes the origin of @event, whose fields are decoded, with @put; once a packet if it can. */
TRAZA_INLINE char *traza_put_origin(struct traza_printer *printer, struct traza_text *out, char *at,
				    const struct traza_event *event, traza_origin_fn *put)
{
	if (traza_kind_has_origin(event->kind)) {
		struct traza_origin origin = traza_event_origin(event, &printer->fields);

		return put(out, at, &origin);
	}

	bool stale;
	struct traza_text *text = traza_packet_text(printer, event->packet, &stale);

	if (stale &&
	    !traza_put_finish(text, put(text, traza_put_start(text), &event->packet->origin)))
		return NULL;
	return traza_put_piece(out, at, text->data, text->length);
}

TRAZA_INLINE char *traza_put_template_piece(struct traza_text *out, char *at,
					    const struct traza_template *template, size_t index)
{
	return traza_put_piece(out, at, template->text.data + template->pieces[index].offset,
			       template->pieces[index].length);
}

typedef char *traza_line_fn(struct traza_printer *printer, struct traza_text *out, char *at,
			    const struct traza_event *event, const int64_t *duration);

/* The loop of the formats for programs: @put gets decoded fields, and a dial set to RFC 3339. */
TRAZA_INLINE struct traza_error *traza_print_lines(struct traza_printer *printer,
						   struct traza_batch *batch,
						   struct traza_text *out, traza_line_fn *put)
{
	char *at = traza_put_start(out);

	printer->dial.style = TRAZA_TIME_RFC3339;
	printer->dial.utc = true;
	for (; traza_batch_goes_on(batch, out, at); batch->printed++) {
		const struct traza_event *event = &batch->events[batch->printed];

		TRAZA_TRY(traza_fields_decode(&printer->fields, event));
		at = put(printer, out, at, event,
			 batch->durations ? &batch->durations[batch->printed] : NULL);
	}
	return traza_put_finish(out, at) ? NULL : traza_error_nomem();
}

/* The value that follows the piece @index. */
TRAZA_INLINE const struct traza_value *traza_template_value(const struct traza_template *template,
							    size_t index,
							    const struct traza_fields *fields)
{
	return &fields->scopes[template->pieces[index].scope].items[template->pieces[index].member];
}
