/* Events as text, byte for byte as Babeltrace 2 prints them. */
#include "ctf/flat.h"
#include "output/events.h"

/* What follows a backslash in place of each byte; 'x' for its number, 0 for the byte itself. */
static const char escapes[256] = {
	[0 ... 6] = 'x',   ['\a'] = 'a',  ['\b'] = 'b',	     ['\t'] = 't',
	['\n'] = 'n',	   ['\v'] = 'v',  ['\f'] = 'f',	     ['\r'] = 'r',
	[14 ... 26] = 'x', [27] = 'e',	  [28 ... 31] = 'x', [127] = 'x',
	['"'] = '"',	   ['\''] = '\'', ['?'] = '?',	     ['\\'] = '\\',
};

static char *put_value(struct traza_text *out, char *at, const struct traza_value *value);

static char *put_quoted(struct traza_text *out, char *at, const char *text, size_t length)
{
	at = traza_put_room(out, at, length * 4);
	if (!at)
		return NULL;
	*at++ = '"';
	for (size_t i = 0; i < length; i++) {
		char escape = escapes[(uint8_t)text[i]];

		if (TRAZA_LIKELY(!escape)) {
			*at++ = text[i];
			continue;
		}
		*at++ = '\\';
		*at++ = escape;
		if (escape == 'x')
			at = traza_put_hex_byte(at, (uint8_t)text[i]);
	}
	*at++ = '"';
	return at;
}

/* In digits of @digit_bits bits; a negative number shows as many ones as fill its last digit. */
static char *put_in_radix(char *at, const struct traza_field_class *class, uint64_t value,
			  unsigned int digit_bits)
{
	unsigned int bits = class->kind == TRAZA_FIELD_VARINT ? 64 : class->bits;
	unsigned int shown = MIN((bits + digit_bits - 1) / digit_bits * digit_bits, 64);

	return traza_put_radix(at, value & traza_bits_mask(shown), digit_bits,
			       digit_bits == 1 ? bits : 1);
}

TRAZA_INLINE char *put_integer(char *at, const struct traza_field_class *class, uint64_t value)
{
	if (TRAZA_LIKELY(class->base == 10)) {
		if (TRAZA_UNLIKELY((int64_t)value < 0 && class->is_signed))
			return traza_put_signed(at, (int64_t)value);
		return traza_put_unsigned(at, value);
	}
	if (class->base == 16)
		return put_in_radix(TRAZA_PUT(at, "0x"), class, value, 4);
	if (class->base == 8)
		return put_in_radix(TRAZA_PUT(at, "0"), class, value, 3);
	return put_in_radix(TRAZA_PUT(at, "0b"), class, value, 1);
}

/* The labels that @value has, with @before before the first. Sets *@any if there are some. */
static char *put_labels(struct traza_text *out, char *at, const struct traza_value *value,
			const char *before, bool *any)
{
	size_t place = 0;

	for (const char *label; (label = traza_value_next_label(value, &place));) {
		at = traza_put_string(out, at, *any ? ", " : before);
		at = put_quoted(out, at, label, strlen(label));
		*any = true;
	}
	return at;
}

static char *put_enumeration(struct traza_text *out, char *at, const struct traza_value *value)
{
	bool any = false;

	at = put_labels(out, at, value, "( ", &any);
	at = traza_put_string(out, at, any ? " : container = " : "( <unknown> : container = ");
	if (!at)
		return NULL;
	at = put_integer(at, value->class, value->u);
	return TRAZA_PUT(at, " )");
}

static char *put_bit_array(struct traza_text *out, char *at, const struct traza_value *value)
{
	bool any = false;

	at = traza_put_radix(TRAZA_PUT(at, "0x"), value->u, 4, 1);
	at = put_labels(out, at, value, " { ", &any);
	return any ? traza_put_string(out, at, " }") : at;
}

static char *put_blob(struct traza_text *out, char *at, const struct traza_value *value)
{
	at = traza_put_room(out, at, (size_t)value->count * 3);
	if (!at)
		return NULL;
	at = TRAZA_PUT(at, "{ ");
	for (uint32_t i = 0; i < value->count; i++) {
		at = traza_put_hex_byte(at, value->bytes[i]);
		*at++ = ' ';
	}
	return TRAZA_PUT(at, "}");
}

static char *put_member_name(struct traza_text *out, char *at, const char *name, bool first)
{
	at = traza_put_string(out, at, first ? " " : ", ");
	return traza_put_string(out, traza_put_string(out, at, name), " = ");
}

static char *put_struct(struct traza_text *out, char *at, const struct traza_value *value)
{
	bool first = true;

	*at++ = '{';
	for (uint32_t i = 0; i < value->count; i++) {
		const struct traza_member *member = &value->class->members[i];

		if (member->class->hidden)
			continue;
		at = put_value(out, put_member_name(out, at, member->name, first),
			       &value->items[i]);
		first = false;
	}
	return traza_put_string(out, at, " }");
}

static char *put_array(struct traza_text *out, char *at, const struct traza_value *value)
{
	*at++ = '[';
	for (uint32_t i = 0; i < value->count; i++) {
		struct traza_value element = traza_value_element(value, i);

		at = traza_put_room(out, at, 0);
		if (!at)
			return NULL;
		at = traza_put_unsigned(i ? TRAZA_PUT(at, ", [") : TRAZA_PUT(at, " ["), i);
		at = put_value(out, TRAZA_PUT(at, "] = "), &element);
	}
	return traza_put_string(out, at, " ]");
}

/* An optional whose content is an absent optional has no value either. */
static bool is_absent(const struct traza_value *value)
{
	return value->class->kind == TRAZA_FIELD_OPTIONAL &&
	       (!value->count || is_absent(value->items));
}

static char *put_value(struct traza_text *out, char *at, const struct traza_value *value)
{
	at = traza_put_room(out, at, 0);
	if (!at)
		return NULL;

	switch (value->class->kind) {
	case TRAZA_FIELD_INTEGER:
	case TRAZA_FIELD_VARINT:
		return value->class->mappings ? put_enumeration(out, at, value)
					      : put_integer(at, value->class, value->u);
	case TRAZA_FIELD_BOOL:
		return value->u ? TRAZA_PUT(at, "true") : TRAZA_PUT(at, "false");
	case TRAZA_FIELD_BIT_ARRAY:
		return put_bit_array(out, at, value);
	case TRAZA_FIELD_FLOAT:
		return traza_put_general(at, value->f);
	case TRAZA_FIELD_STATIC_BLOB:
	case TRAZA_FIELD_DYNAMIC_BLOB:
		return put_blob(out, at, value);
	case TRAZA_FIELD_STRUCT:
		return put_struct(out, at, value);
	case TRAZA_FIELD_STATIC_ARRAY:
	case TRAZA_FIELD_DYNAMIC_ARRAY:
		return put_array(out, at, value);
	case TRAZA_FIELD_OPTIONAL:
	case TRAZA_FIELD_VARIANT:
		if (is_absent(value))
			return TRAZA_PUT(at, "<none>");
		return traza_put_string(out, put_value(out, TRAZA_PUT(at, "{ "), value->items),
					" }");
	default:
		return put_quoted(out, at, value->text, value->count);
	}
}

char *traza_put_text_value(struct traza_text *out, char *at, const struct traza_value *value)
{
	return put_value(out, at, value);
}

static bool is_shown(const struct traza_field_class *scope)
{
	return scope && !scope->hidden;
}

TRAZA_INLINE char *put_packet_context(struct traza_printer *printer, struct traza_text *out,
				      char *at, const struct traza_packet *packet)
{
	if (!is_shown(packet->context.class))
		return at;

	bool stale;
	struct traza_text *text = traza_packet_text(printer, packet, &stale);

	if (stale &&
	    !traza_put_finish(text, put_value(text, traza_put_start(text), &packet->context)))
		return NULL;
	return traza_put_piece(out, at, text->data, text->length);
}

/* "host:program:(pid) ", as far as the environment has them. */
static char *put_source(struct traza_text *out, char *at, const struct traza_model *model)
{
	const char *host = traza_model_env_text(model, "hostname");
	const char *program = traza_model_env_text(model, "procname");
	const struct traza_env_entry *pid = traza_model_env(model, "vpid");
	bool has_pid = pid && !pid->text;

	if (host)
		at = traza_put_string(out, traza_put_string(out, at, host),
				      program || has_pid ? ":" : " ");
	if (program)
		at = traza_put_string(out, traza_put_string(out, at, program), has_pid ? ":" : " ");
	if (at && has_pid)
		at = traza_put_string(out, traza_put_signed(TRAZA_PUT(at, "("), pid->integer),
				      ") ");
	return at;
}

static bool is_flat(const struct traza_field_class *scope)
{
	for (uint32_t i = 0; i < scope->member_count; i++) {
		if (scope->members[i].class->hidden ||
		    !traza_field_is_flat(scope->members[i].class))
			return false;
	}
	return scope->member_count ? scope->alignment == 8 && !scope->hidden
				   : scope->alignment <= 8;
}

/* The packet's context follows the first piece. */
static char *prepare(TRAZA_UNUSED const struct traza_printer *printer,
		     const struct traza_kind *kind, struct traza_template *template, char *at)
{
	const struct traza_model *model = kind->trace->model;
	struct traza_text *out = &template->text;
	bool joined = is_shown(kind->class->stream->packet_context);

	at = traza_put_string(out, put_source(out, at, model), kind->name);
	at = traza_template_cut(template, traza_put_string(out, at, ": "), 0, 0);
	template->flat = true;
	for (int scope = TRAZA_SCOPE_COMMON_CONTEXT; scope < TRAZA_SCOPE_COUNT; scope++) {
		const struct traza_field_class *class =
			traza_model_scope(model, kind->class, scope);
		bool first = true;

		template->flat &= !class || is_flat(class);
		if (!is_shown(class))
			continue;
		at = traza_put_string(out, at, joined ? ", {" : "{");
		for (uint32_t i = 0; i < class->member_count; i++) {
			if (class->members[i].class->hidden)
				continue;
			at = put_member_name(out, at, class->members[i].name, first);
			at = traza_template_cut(template, at, scope, i);
			if (at)
				template->pieces[template->count - 1].class =
					class->members[i].class;
			first = false;
		}
		at = traza_put_string(out, at, " }");
		joined = true;
	}
	return traza_put_string(out, at, "\n");
}

struct previous {
	int64_t time;
	uint64_t cycles;
};

static char *put_cycles(char *at, const struct traza_event *event, const struct previous *previous,
			bool with_delta)
{
	at = traza_put_padded(at, event->cycles, 20);
	if (!with_delta)
		return TRAZA_PUT(at, "] ");
	at = TRAZA_PUT(at, "] (+");
	if (previous->time == TRAZA_TIME_MIN)
		at = (char *)memset(at, '?', 12) + 12;
	else
		at = traza_put_padded(at, event->cycles - previous->cycles, 12);
	return TRAZA_PUT(at, ") ");
}

TRAZA_INLINE char *put_time(struct traza_printer *printer, char *at,
			    const struct traza_event *event, const struct previous *previous)
{
	uint64_t delta = (uint64_t)event->time - (uint64_t)previous->time;

	*at++ = '[';
	if (TRAZA_UNLIKELY(printer->options->cycles))
		return put_cycles(at, event, previous, !printer->options->no_delta);
	at = traza_put_time(at, &printer->dial, event->time);
	if (printer->options->no_delta)
		return TRAZA_PUT(at, "] ");
	if (TRAZA_UNLIKELY(previous->time == TRAZA_TIME_MIN))
		return TRAZA_PUT(at, "] (+?.????????\?) ");
	if (TRAZA_LIKELY(delta < 100000000)) {
		at = TRAZA_PUT(at, "] (+0.0");
		at = traza_put_digits(at, traza_eight_digits((uint32_t)delta), 8);
		return TRAZA_PUT(at, ") ");
	}
	/* A step backward wraps around, as it does in Babeltrace. */
	at = traza_put_unsigned(TRAZA_PUT(at, "] (+"), delta / TRAZA_NS_PER_SEC);
	at = traza_put_nanoseconds(at, (uint32_t)(delta % TRAZA_NS_PER_SEC));
	return TRAZA_PUT(at, ") ");
}

TRAZA_INLINE char *put_any(struct traza_text *out, char *at, const struct traza_value *value)
{
	const struct traza_field_class *class = value->class;

	if (TRAZA_LIKELY(at && class->kind == TRAZA_FIELD_INTEGER && !class->mappings))
		return put_integer(at, class, value->u);
	return put_value(out, at, value);
}

/* The common context of a line that is in the output, such as a kernel event's thread. */
struct known_context {
	const struct traza_stream_class *stream; /* NULL if there is none */
	const char *bytes;
	size_t size;
	size_t text_at;
	size_t text_length;
};

/* Writes the flat common context at *@field. A run of events mostly has the same one. */
TRAZA_INLINE char *put_context(struct traza_text *out, char *at,
			       const struct traza_template *template,
			       const struct traza_stream_class *stream, const char **field,
			       struct known_context *known)
{
	const char *bytes = *field;

	if (known->stream == stream && memcmp(bytes, known->bytes, known->size) == 0) {
		*field += known->size;
		at = traza_put_room(out, at, known->text_length);
		return at ? mempcpy(at, out->data + known->text_at, known->text_length) : NULL;
	}

	size_t start = at ? (size_t)(at - out->data) : 0;

	for (size_t piece = 1; piece <= stream->common_context->member_count; piece++) {
		struct traza_value value;

		at = traza_put_template_piece(out, at, template, piece);
		*field = traza_flat_read(*field, template->pieces[piece].class, &value);
		at = put_any(out, at, &value);
	}
	if (at && *field - bytes <= TRAZA_EVENT_SLACK)
		*known = (struct known_context){ stream, bytes, (size_t)(*field - bytes), start,
						 (size_t)(at - out->data) - start };
	return at;
}

TRAZA_INLINE char *put_fields(struct traza_text *out, char *at,
			      const struct traza_template *template,
			      const struct traza_event *event, const struct traza_fields *fields,
			      struct known_context *known)
{
	const struct traza_stream_class *stream = event->packet->class;
	const char *field = traza_flat_start(event);
	size_t last = template->count - 1;
	size_t piece = 1;

	if (stream->common_context && template->flat) {
		at = put_context(out, at, template, stream, &field, known);
		piece += stream->common_context->member_count;
	}
	for (; piece < last; piece++) {
		struct traza_value value;

		at = traza_put_template_piece(out, at, template, piece);
		if (template->flat) {
			field = traza_flat_read(field, template->pieces[piece].class, &value);
			at = put_any(out, at, &value);
		} else {
			at = put_any(out, at, traza_template_value(template, piece, fields));
		}
	}
	return traza_put_template_piece(out, at, template, last);
}

/* Values have their line feeds escaped, so any but the last of the line came in a name. */
TRAZA_NOINLINE static char *show_line_feeds(struct traza_printer *printer, struct traza_text *out,
					    char *at, size_t start)
{
	struct traza_text *line = &printer->scratch;

	if (!at)
		return NULL;
	traza_text_clear(line);
	traza_text_add_visible(line, out->data + start, (size_t)(at - out->data) - start - 1);
	traza_text_add(line, "\n");
	at = line->failed ? NULL : traza_put_room(out, out->data + start, line->length);
	return at ? mempcpy(at, line->data, line->length) : NULL;
}

static struct traza_error *print(struct traza_printer *printer, struct traza_batch *batch,
				 struct traza_text *out)
{
	struct previous previous = { batch->previous_time, batch->previous_cycles };
	struct known_context known = { NULL };
	char *at = traza_put_start(out);

	printer->dial.style = printer->options->time_style;
	printer->dial.utc = printer->options->utc;
	for (; traza_batch_goes_on(batch, out, at); batch->printed++) {
		const struct traza_event *event = &batch->events[batch->printed];
		const struct traza_template *template = &printer->templates[event->kind->index];
		size_t start = (size_t)(at - out->data);

		if (!template->flat)
			TRAZA_TRY(traza_fields_decode(&printer->fields, event));
		if (traza_event_has_time(event)) {
			at = put_time(printer, at, event, &previous);
			previous = (struct previous){ event->time, event->cycles };
		}
		at = traza_put_template_piece(out, at, template, 0);
		at = put_packet_context(printer, out, at, event->packet);
		at = put_fields(out, at, template, event, &printer->fields, &known);
		if (TRAZA_UNLIKELY(printer->options->terminal)) {
			at = show_line_feeds(printer, out, at, start);
			known.stream = NULL;
		}
	}
	batch->previous_time = previous.time;
	batch->previous_cycles = previous.cycles;
	return traza_put_finish(out, at) ? NULL : traza_error_nomem();
}

const struct traza_event_format traza_format_text = { .prepare = prepare, .print = print };
