#include "record/locks/scribe.h"

#include <errno.h>
#include <stdio.h>

#include "record/random.h"

#define PACKET_SIZE (64 << 10)

static void add_integer(struct traza_text *text, uint64_t value, unsigned int width)
{
	char bytes[sizeof(value)];

	traza_put_integer(bytes, value, width);
	traza_text_append(text, bytes, width);
}

static void add_string(struct traza_text *text, const char *string)
{
	traza_text_append(text, string, strlen(string) + 1);
}

/* As pool/class.h lays it out. */
static struct traza_class_record *describe(const struct traza_scribe_class *class)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	struct traza_class_record head = { .kind = TRAZA_CLASS_EVENT, .level = TRAZA_INFO };

	for (; head.count < TRAZA_FIELDS_MAX && class->fields[head.count].name; head.count++)
		head.types[head.count] = class->fields[head.count].type;
	traza_text_append(&text, &head, sizeof(head));
	add_string(&text, class->name);
	for (size_t i = 0; i < head.count; i++)
		add_string(&text, class->fields[i].name);
	for (const struct traza_scribe_field *field = class->fields;
	     field < class->fields + head.count; field++) {
		if (field->labels)
			add_integer(&text, field->label_count, sizeof(uint32_t));
		for (size_t i = 0; field->labels && i < field->label_count; i++) {
			add_integer(&text, (uint64_t)field->labels[i].value, sizeof(uint64_t));
			add_string(&text, field->labels[i].name);
		}
	}

	size_t size = TRAZA_ALIGN_UP(text.length, 8);
	struct traza_class_record *record = text.failed ? NULL : calloc(1, size);

	if (record) {
		memcpy(record, text.data, text.length);
		record->size = (uint32_t)size;
	}
	return record;
}

int traza_scribe_open(struct traza_scribe *scribe, int parent, const char *name,
		      const struct traza_notes *notes, uint64_t time,
		      const struct traza_scribe_class *table, size_t count)
{
	struct traza_classes *classes = &scribe->classes;
	struct traza_output_spec spec = { &scribe->notes, classes, 1, .time = time };

	scribe->time = time;
	scribe->notes = *notes;
	snprintf(scribe->notes.channel_names[0], sizeof(scribe->notes.channel_names[0]), "%s",
		 name);
	if (!traza_array_reserve(&classes->entries, &classes->capacity, count,
				 sizeof(*classes->entries)))
		return ENOMEM;
	for (; classes->count < count; classes->known = ++classes->count) {
		classes->entries[classes->count] =
			(struct traza_classes_entry){ describe(&table[classes->count]),
						      UINT32_MAX };
		if (!classes->entries[classes->count].record)
			return ENOMEM;
	}
	traza_random_fill(spec.uuid, sizeof(spec.uuid));

	TRAZA_AUTO(error)
	struct traza_error *err = traza_output_create(parent, name, &spec, &scribe->output);

	return !err ? 0 : traza_error_code(err) ? traza_error_code(err) : ENOMEM;
}

static void flush(struct traza_scribe *scribe)
{
	struct traza_stretch run = {
		.segment = { .begin = scribe->time,
			     .end = scribe->time,
			     .size = (uint32_t)scribe->packet.length,
			     .events = scribe->queued,
			     .pid = (uint32_t)getpid(),
			     .tid = (uint32_t)getpid(),
			     .comm = "traza" },
		.bytes = scribe->packet.data,
	};

	if (scribe->packet.failed) {
		traza_output_forgo(scribe->output, 0, &run);
		scribe->output->failure = ENOMEM;
	} else if (scribe->queued > 0) {
		traza_output_add(scribe->output, 0, &run);
		traza_output_flush(scribe->output);
	}
	traza_text_clear(&scribe->packet);
	scribe->queued = 0;
}

static void add_value(struct traza_text *packet, uint8_t type, struct traza_scribe_value value)
{
	if (traza_type_is_text(type)) {
		size_t length = packet->length;

		/* Measured in the copy, since a program can change the original. */
		traza_text_append(packet, value.items, (size_t)value.number);
		if (!packet->failed)
			packet->length = length + strlen(packet->data + length);
		add_integer(packet, 0, 1);
	} else if (traza_type_is_counted(type)) {
		add_integer(packet, value.number, sizeof(uint16_t));
		traza_text_append(packet, value.items,
				  (size_t)value.number * traza_type_width(type));
	} else {
		add_integer(packet, value.number, traza_type_width(type));
	}
}

void traza_scribe_add(struct traza_scribe *scribe, uint32_t id,
		      const struct traza_scribe_value *values)
{
	const struct traza_class_record *record = scribe->classes.entries[id].record;
	char header[TRAZA_HEADER_SIZE_MAX + TRAZA_CHUNK_SLACK];

	traza_text_append(&scribe->packet, header,
			  (size_t)(traza_put_short_header(header, id, scribe->time) - header));
	for (size_t i = 0; i < record->count; i++)
		add_value(&scribe->packet, record->types[i], values[i]);
	scribe->queued++;
	if (scribe->packet.length >= PACKET_SIZE)
		flush(scribe);
}

int traza_scribe_finish(struct traza_scribe *scribe)
{
	flush(scribe);
	traza_output_finish(scribe->output, NULL);
	return scribe->output->failure;
}

void traza_scribe_cleanup(struct traza_scribe *scribe)
{
	traza_output_free(scribe->output);
	traza_classes_cleanup(&scribe->classes);
	traza_text_cleanup(&scribe->packet);
}
