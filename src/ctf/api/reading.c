/* The public reader: a merger, and views of its values. */
#include <string.h>

#include "ctf/api/api.h"
#include "ctf/arena.h"
#include "ctf/fields.h"
#include "ctf/merger.h"

#define FIRST_OPTS_SIZE 24

struct traza_ctf_event {
	const struct traza_event *event;
	struct traza_fields fields;
	bool decoded;
	struct traza_error *failure; /* of decoding, for the next traza_ctf_reader_next() */
};

struct traza_ctf_reader {
	struct traza_reader *reader;
	struct traza_merger *merger;
	const struct traza_event *run;
	size_t run_count;
	struct traza_ctf_event current;
	uint64_t lost_events;
	uint64_t lost_packets;
};

static void count_loss(void *context, const struct traza_loss *loss)
{
	struct traza_ctf_reader *reader = context;

	reader->lost_events += loss->events;
	reader->lost_packets += loss->packets;
}

static struct traza_error *open_reader(struct traza_ctf_reader *reader, const char *const *paths,
				       size_t count, const struct traza_ctf_reader_opts *given)
{
	struct traza_ctf_reader_opts opts = { 0 };

	TRAZA_NEED(reader);
	TRAZA_TRY(traza_api_options(&opts, sizeof(opts), FIRST_OPTS_SIZE, given));
	if (opts.flags & ~(TRAZA_CTF_READ_FROM | TRAZA_CTF_READ_UNTIL))
		return traza_error_new(TRAZA_ERR_USAGE, "the flags 0x%x are unknown", opts.flags);
	if (!count)
		return traza_error_new(TRAZA_ERR_USAGE, "there is no path to read");

	struct traza_pass pass = {
		.begin = opts.flags & TRAZA_CTF_READ_FROM ? opts.begin_ns : TRAZA_TIME_MIN,
		.end = opts.flags & TRAZA_CTF_READ_UNTIL ? opts.end_ns : TRAZA_TIME_MAX,
		.on_loss = count_loss,
		.context = reader,
	};

	TRAZA_TRY(traza_reader_open(paths, count, &reader->reader));
	return traza_merger_new(reader->reader, &pass, &reader->merger);
}

struct traza_ctf_error *traza_ctf_reader_open(const char *const *paths, size_t count,
					      const struct traza_ctf_reader_opts *opts,
					      struct traza_ctf_reader **reader)
{
	struct traza_ctf_reader *fresh = calloc(1, sizeof(*fresh));
	struct traza_error *err = open_reader(fresh, paths, count, opts);

	if (err)
		traza_ctf_reader_close(fresh);
	else
		*reader = fresh;
	return traza_api_error(err);
}

struct traza_ctf_error *traza_ctf_reader_next(struct traza_ctf_reader *reader,
					      struct traza_ctf_event **event)
{
	struct traza_error *err = TRAZA_MOVE(reader->current.failure);

	if (!err && !reader->run_count)
		err = traza_merger_next_run(reader->merger, &reader->run, &reader->run_count);
	if (err)
		return traza_api_error(err);
	*event = NULL;
	if (reader->run_count) {
		reader->run_count--;
		reader->current.event = reader->run++;
		reader->current.decoded = false;
		*event = &reader->current;
	}
	return NULL;
}

uint64_t traza_ctf_reader_lost_events(const struct traza_ctf_reader *reader)
{
	return reader->lost_events;
}

uint64_t traza_ctf_reader_lost_packets(const struct traza_ctf_reader *reader)
{
	return reader->lost_packets;
}

const char *traza_ctf_reader_damage(struct traza_ctf_reader *reader, size_t index)
{
	return traza_reader_damage(reader->reader, index);
}

void traza_ctf_reader_close(struct traza_ctf_reader *reader)
{
	if (!reader)
		return;
	traza_error_free(reader->current.failure);
	traza_fields_cleanup(&reader->current.fields);
	traza_merger_free(reader->merger);
	traza_reader_free(reader->reader);
	free(reader);
}

const char *traza_ctf_event_name(const struct traza_ctf_event *event)
{
	return event->event->kind->name;
}

int64_t traza_ctf_event_time(const struct traza_ctf_event *event)
{
	return event->event->time;
}

uint64_t traza_ctf_event_cycles(const struct traza_ctf_event *event)
{
	return event->event->cycles;
}

_Static_assert(sizeof(struct traza_value) <= sizeof(struct traza_ctf_value),
	       "a view holds a value");

static const struct traza_ctf_value absent;

static struct traza_ctf_value view_of(struct traza_value value)
{
	struct traza_ctf_value view = absent;

	while (value.class && value.class->kind >= TRAZA_FIELD_OPTIONAL) {
		if (value.class->kind == TRAZA_FIELD_OPTIONAL && !value.count)
			return absent;
		value = *value.items;
	}
	memcpy(&view, &value, sizeof(value));
	return view;
}

static struct traza_value value_of(struct traza_ctf_value view)
{
	struct traza_value value;

	memcpy(&value, &view, sizeof(value));
	return value;
}

struct traza_ctf_value traza_ctf_event_scope(struct traza_ctf_event *event,
					     enum traza_ctf_scope scope)
{
	static const enum traza_scope scopes[] = {
		[TRAZA_CTF_PAYLOAD] = TRAZA_SCOPE_PAYLOAD,
		[TRAZA_CTF_EVENT_CONTEXT] = TRAZA_SCOPE_SPECIFIC_CONTEXT,
		[TRAZA_CTF_STREAM_CONTEXT] = TRAZA_SCOPE_COMMON_CONTEXT,
		[TRAZA_CTF_PACKET_CONTEXT] = TRAZA_SCOPE_PACKET_CONTEXT,
	};

	if (!event->decoded)
		event->failure = traza_fields_decode(&event->fields, event->event);
	event->decoded = true;
	if (event->failure || (size_t)scope >= TRAZA_COUNT(scopes))
		return absent;
	return view_of(event->fields.scopes[scopes[scope]]);
}

struct traza_ctf_value traza_ctf_event_field(struct traza_ctf_event *event, const char *name)
{
	for (int scope = TRAZA_CTF_PAYLOAD; scope <= TRAZA_CTF_PACKET_CONTEXT; scope++) {
		struct traza_value root = value_of(traza_ctf_event_scope(event, scope));
		int index = traza_field_member(root.class, name);

		if (index >= 0)
			return view_of(root.items[index]);
	}
	return absent;
}

static bool is_byte_array(const struct traza_value *value)
{
	return value->class->mark == TRAZA_MARK_BYTES && value->class->element->alignment == 8 &&
	       (value->packed || !value->count);
}

enum traza_ctf_kind traza_ctf_value_kind(struct traza_ctf_value value)
{
	struct traza_value inner = value_of(value);
	const struct traza_field_class *class = inner.class;

	if (!class)
		return TRAZA_CTF_ABSENT;
	if (class->kind == TRAZA_FIELD_BOOL || class->mark == TRAZA_MARK_BOOL)
		return TRAZA_CTF_BOOLEAN;
	if (traza_field_is_integer(class) || class->kind == TRAZA_FIELD_BIT_ARRAY)
		return class->is_signed ? TRAZA_CTF_SIGNED : TRAZA_CTF_UNSIGNED;
	if (class->kind == TRAZA_FIELD_FLOAT)
		return TRAZA_CTF_REAL;
	if (traza_field_is_string(class))
		return TRAZA_CTF_TEXT;
	if (class->kind == TRAZA_FIELD_STRUCT)
		return TRAZA_CTF_STRUCT;
	return traza_field_is_array(class) && !is_byte_array(&inner) ? TRAZA_CTF_ARRAY
								     : TRAZA_CTF_BLOB;
}

uint64_t traza_ctf_value_unsigned(struct traza_ctf_value value)
{
	enum traza_ctf_kind kind = traza_ctf_value_kind(value);

	if (kind == TRAZA_CTF_BOOLEAN)
		return value_of(value).u != 0;
	return kind == TRAZA_CTF_UNSIGNED || kind == TRAZA_CTF_SIGNED ? value_of(value).u : 0;
}

int64_t traza_ctf_value_signed(struct traza_ctf_value value)
{
	return (int64_t)traza_ctf_value_unsigned(value);
}

double traza_ctf_value_real(struct traza_ctf_value value)
{
	enum traza_ctf_kind kind = traza_ctf_value_kind(value);

	if (kind == TRAZA_CTF_REAL)
		return value_of(value).f;
	return kind == TRAZA_CTF_SIGNED ? (double)value_of(value).i
					: (double)traza_ctf_value_unsigned(value);
}

const char *traza_ctf_value_data(struct traza_ctf_value value)
{
	enum traza_ctf_kind kind = traza_ctf_value_kind(value);

	if (kind != TRAZA_CTF_TEXT && kind != TRAZA_CTF_BLOB)
		return NULL;
	return value_of(value).count ? value_of(value).text : "";
}

size_t traza_ctf_value_count(struct traza_ctf_value value)
{
	enum traza_ctf_kind kind = traza_ctf_value_kind(value);

	if (kind == TRAZA_CTF_STRUCT)
		return value_of(value).class->member_count;
	return kind >= TRAZA_CTF_TEXT ? value_of(value).count : 0;
}

struct traza_ctf_value traza_ctf_value_item(struct traza_ctf_value value, size_t index)
{
	enum traza_ctf_kind kind = traza_ctf_value_kind(value);
	struct traza_value inner = value_of(value);

	if (kind < TRAZA_CTF_STRUCT || index >= traza_ctf_value_count(value))
		return absent;
	return view_of(kind == TRAZA_CTF_STRUCT ? inner.items[index]
						: traza_value_element(&inner, (uint32_t)index));
}

const char *traza_ctf_value_item_name(struct traza_ctf_value value, size_t index)
{
	if (traza_ctf_value_kind(value) != TRAZA_CTF_STRUCT ||
	    index >= traza_ctf_value_count(value))
		return NULL;
	return value_of(value).class->members[index].name;
}

struct traza_ctf_value traza_ctf_value_member(struct traza_ctf_value value, const char *name)
{
	if (traza_ctf_value_kind(value) != TRAZA_CTF_STRUCT)
		return absent;

	int index = traza_field_member(value_of(value).class, name);

	return index < 0 ? absent : view_of(value_of(value).items[index]);
}

const char *traza_ctf_value_label(struct traza_ctf_value value, size_t index)
{
	struct traza_value inner = value_of(value);

	return traza_value_label(&inner, index);
}
