#include "kernel/kevent.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <event-parse.h>

#include "kernel/dialect.h"
#include "kernel/tracefs.h"

#define FIELDS_MAX 200
#define RECORD_SIZE_MAX 16384

static void traza_tep_cleanup(struct tep_handle **tep)
{
	if (*tep)
		tep_free(*tep);
}

static bool is_width(int size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* Of an array whose length varies, a format gives only the name of the elements' type. */
static void type_elements(struct traza_kfield *field, const char *type, int long_size)
{
	static const struct {
		const char *part;
		uint8_t width; /* 0 for that of a long */
	} types[] = {
		{ "long long", 8 }, { "long", 0 }, { "cpumask", 0 }, { "64", 8 },  { "32", 4 },
		{ "16", 2 },	    { "8", 1 },	   { "short", 2 },   { "int", 4 },
	};

	field->width = 1;
	field->style = TRAZA_KFIELD_HEX;
	for (size_t i = 0; i < TRAZA_COUNT(types); i++) {
		if (!strstr(type, types[i].part))
			continue;
		field->width = types[i].width ?: (uint8_t)long_size;
		field->style = types[i].width ? TRAZA_KFIELD_DECIMAL : TRAZA_KFIELD_HEX;
		return;
	}
}

static void describe_array(struct traza_kfield *field, const struct tep_format_field *from,
			   int long_size)
{
	int width = from->arraylen ? from->size / (int)from->arraylen : 0;

	field->kind = TRAZA_KFIELD_ARRAY;
	if (strstr(from->type, "_loc "))
		field->place = strstr(from->type, "__rel_loc ") ? TRAZA_KFIELD_REL_LOC
								: TRAZA_KFIELD_DATA_LOC;
	else if (from->size == 0)
		field->place = TRAZA_KFIELD_REST;
	if (strstr(from->type, "char") && !strstr(from->type, "unsigned") &&
	    !strchr(from->type, '*')) {
		field->kind = TRAZA_KFIELD_TEXT;
		field->is_signed = false;
	} else if (field->place == TRAZA_KFIELD_FIXED && is_width(width)) {
		field->width = (uint8_t)width;
	} else {
		type_elements(field, from->type, long_size);
	}
	if (field->kind == TRAZA_KFIELD_ARRAY && field->place == TRAZA_KFIELD_FIXED &&
	    field->size % MAX(field->width, 1))
		field->width = 1;
}

static struct traza_kfield describe(const struct tep_format_field *from, int long_size)
{
	struct traza_kfield field = { .offset = (uint16_t)from->offset,
				      .size = (uint16_t)from->size,
				      .is_signed = from->flags & TEP_FIELD_IS_SIGNED,
				      .argument = -1 };

	snprintf(field.name, sizeof(field.name), "%s", from->name);
	memcpy(field.source, field.name, sizeof(field.source));
	if (strchr(from->type, '*')) {
		field.style = TRAZA_KFIELD_HEX;
		field.is_signed = false;
	}
	if ((from->flags & TEP_FIELD_IS_ARRAY) || strstr(from->type, "_loc ") ||
	    !is_width(from->size)) {
		describe_array(&field, from, long_size);
		return field;
	}
	field.width = (uint8_t)from->size;
	if (from->size == 1 && strstr(from->type, "bool"))
		field.style = TRAZA_KFIELD_BOOL;
	/* A filter would follow a pointer to char, and not compare it. */
	if (!strstr(from->type, "char *")) {
		field.source_size = field.width;
		field.source_signed = from->flags & TEP_FIELD_IS_SIGNED;
	}
	return field;
}

/* A trace's names are identifiers, each once; a few formats have "a.b", or a name twice. */
static void settle_names(struct traza_kevent *event)
{
	for (size_t i = 0; i < event->field_count; i++) {
		char *name = event->fields[i].name;

		for (char *at = name; *at; at++) {
			if (!(*at >= '0' && *at <= '9') &&
			    !((*at | 32) >= 'a' && (*at | 32) <= 'z'))
				*at = '_';
		}
		if (traza_kevent_field(event, name) != &event->fields[i])
			snprintf(name + MIN(strlen(name), TRAZA_KFIELD_NAME_SIZE - 5), 5, "_%u",
				 (uint8_t)i);
	}
}

static struct traza_error *build(const struct traza_tracepoint *point, const struct tep_event *from,
				 struct traza_kevent **out)
{
	size_t count = (size_t)from->format.nr_common + (size_t)from->format.nr_fields;
	const struct tep_format_field *lists[] = { from->format.common_fields,
						   from->format.fields };
	TRAZA_AUTO(heap) struct traza_dialect_field *fields = calloc(count + 1, sizeof(*fields));
	TRAZA_AUTO(kevent)
	struct traza_kevent *event = calloc(1, sizeof(*event) + (count + TRAZA_DIALECT_ADDED_MAX) *
									sizeof(event->fields[0]));
	size_t used = 0;

	if (!fields || !event || !(event->name = strdup(point->name)))
		return traza_error_nomem();
	if (count > FIELDS_MAX || from->id < 0 || from->id > UINT16_MAX)
		return traza_error_new(TRAZA_ERR_CORRUPT, "it has too many fields, or a bad id");
	event->point = *point;
	event->id = (uint32_t)from->id;
	for (size_t i = 0; i < TRAZA_COUNT(lists); i++) {
		for (const struct tep_format_field *field = lists[i]; field; field = field->next) {
			if (field->offset < 0 || field->size < 0 ||
			    field->size > RECORD_SIZE_MAX - field->offset)
				return traza_error_new(TRAZA_ERR_CORRUPT,
						       "field %s lies outside any record",
						       field->name);
			fields[used++] = (struct traza_dialect_field){
				describe(field, tep_get_long_size(from->tep)), field->type, i == 0
			};
			event->size = (uint16_t)MAX(event->size, field->offset + field->size);
		}
	}
	traza_dialect_apply(event, fields, used);
	settle_names(event);
	*out = TRAZA_MOVE(event);
	return NULL;
}

/*
 * The print format takes most of the parser's time, and is of no use here. Before version 1.7.2,
 * the parser wants brackets after every type that follows __data_loc.
 */
static void simplify(struct traza_text *text, const char *format)
{
	static const char mask[] = "_loc cpumask_t ";
	const char *end = strstr(format, "\nprint fmt:") ?: format + strlen(format);

	for (const char *at; (at = memmem(format, (size_t)(end - format), mask, strlen(mask)));) {
		traza_text_append(text, format, (size_t)(at - format));
		traza_text_add(text, "_loc cpumask_t[] ");
		format = at + strlen(mask);
	}
	traza_text_append(text, format, (size_t)(end - format));
	traza_text_add(text, "\nprint fmt: \"\"\n");
}

/* The parser may stop at a field that it cannot read, and call that the end. */
static int count_fields(const char *format)
{
	int count = 0;

	for (const char *at = format; (at = strstr(at + 1, "\tfield:"));)
		count++;
	return count;
}

struct traza_error *traza_kevent_parse(const struct traza_tracepoint *point, const char *format,
				       struct traza_kevent **out)
{
	TRAZA_AUTO(tep) struct tep_handle *tep = tep_alloc();
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	struct tep_event *event = NULL;

	simplify(&text, format);
	if (!tep || text.failed)
		return traza_error_nomem();
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(tep, sizeof(long));
	if (tep_parse_format(tep, &event, text.data, text.length, point->group) != 0 || !event ||
	    event->format.nr_common + event->format.nr_fields != count_fields(text.data))
		return traza_error_new(TRAZA_ERR_CORRUPT, "libtraceevent cannot read it");
	return build(point, event, out);
}

struct traza_error *traza_kevent_load(int tracefs, const char *group, const char *event,
				      struct traza_kevent **out)
{
	TRAZA_AUTO(text) struct traza_text format = { 0 };
	struct traza_tracepoint point;
	char path[sizeof(point) + 32];

	if (!traza_tracepoint_init(&point, group, event))
		return traza_error_errno(ENAMETOOLONG, "%s/%s", group, event);
	snprintf(path, sizeof(path), "events/%s/%s/format", group, event);
	TRAZA_TRY(traza_tracefs_read(tracefs, path, &format));

	struct traza_error *err = traza_kevent_parse(&point, traza_text_string(&format), out);

	return err ? traza_error_wrap(err, "the format of kernel:%s/%s", group, event) : NULL;
}

void traza_kevent_free(struct traza_kevent *event)
{
	if (event)
		free(event->name);
	free(event);
}

const struct traza_kfield *traza_kevent_field(const struct traza_kevent *event, const char *name)
{
	for (size_t i = 0; i < event->field_count; i++) {
		if (strcmp(event->fields[i].name, name) == 0)
			return &event->fields[i];
	}
	return NULL;
}
