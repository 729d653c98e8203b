/*
 * Events as CSV. Each field name of the selected kinds has a column. Where there are too many for a
 * sheet, or more may come while following, a last column has the rest as a JSON object.
 */
#include <math.h>

#include "ctf/table.h"
#include "output/events.h"
#include "output/json.h"

#define MAX_COLUMNS 100

static const char *const own_columns[] = { "ts",   "time", "name",	  "pid",   "tid",
					   "comm", "cpu",  "duration_ns", "fields" };

/* Of two fields with one name, that of the earlier scope here has the column. */
static const enum traza_scope scopes[] = {
	TRAZA_SCOPE_PAYLOAD,
	TRAZA_SCOPE_SPECIFIC_CONTEXT,
	TRAZA_SCOPE_COMMON_CONTEXT,
	TRAZA_SCOPE_PACKET_CONTEXT,
};

struct sheet {
	struct traza_table numbers; /* from a name to 1 + its column */
	const char *names[MAX_COLUMNS];
	size_t count;
	bool has_rest;
};

/* A field that CSV shows. Start from { 0 }. */
struct field {
	size_t next_scope;
	uint32_t next_member;
	enum traza_scope scope;
	uint32_t member;
	const char *name;
};

static bool next_field(const struct traza_kind *kind, struct field *field)
{
	for (; field->next_scope < TRAZA_COUNT(scopes);
	     field->next_scope++, field->next_member = 0) {
		field->scope = scopes[field->next_scope];

		const struct traza_field_class *class =
			traza_model_scope(kind->trace->model, kind->class, field->scope);

		while (class && !class->hidden && field->next_member < class->member_count) {
			field->member = field->next_member++;
			field->name = class->members[field->member].name;
			if (traza_field_is_data(class->members[field->member].class) &&
			    !traza_kind_member_is_origin(kind, field->scope, field->member))
				return true;
		}
	}
	return false;
}

static void end(void *shared)
{
	struct sheet *sheet = shared;

	if (sheet)
		traza_table_cleanup(&sheet->numbers);
	free(sheet);
}

static struct traza_error *choose_columns(struct sheet *sheet, const struct traza_query_spec *spec)
{
	sheet->has_rest = spec->pass.follow;
	for (size_t i = 0; i < traza_reader_kind_count(spec->reader); i++) {
		const struct traza_kind *kind = traza_reader_kind(spec->reader, i);
		bool wanted = traza_rules_may_take(spec->rules, kind);

		for (struct field field = { 0 }; wanted && next_field(kind, &field);) {
			void **number = traza_table_put(&sheet->numbers, NULL, field.name,
							strlen(field.name));

			if (!number)
				return traza_error_nomem();
			if (*number)
				continue;
			if (sheet->count == MAX_COLUMNS) {
				traza_table_cleanup(&sheet->numbers);
				*sheet = (struct sheet){ .has_rest = true };
				return NULL;
			}
			sheet->names[sheet->count++] = field.name;
			*number = (void *)(uintptr_t)sheet->count;
		}
	}
	return NULL;
}

static bool is_own_column(const char *name)
{
	for (size_t i = 0; i < TRAZA_COUNT(own_columns); i++) {
		if (strcmp(name, own_columns[i]) == 0)
			return true;
	}
	return false;
}

static struct traza_error *begin(const struct traza_query_spec *spec, struct traza_text *out,
				 void **shared)
{
	struct sheet *sheet = *shared = calloc(1, sizeof(*sheet));

	if (!sheet)
		return traza_error_nomem();
	TRAZA_TRY(choose_columns(sheet, spec));

	char *at = traza_put_string(out, traza_put_start(out), "ts,time,name,pid,tid,comm,cpu");

	if (spec->rules->variables & (1 << TRAZA_VAR_DURATION))
		at = traza_put_string(out, at, ",duration_ns");
	for (size_t i = 0; i < sheet->count; i++) {
		at = traza_put_string(out, at, is_own_column(sheet->names[i]) ? ",fields." : ",");
		at = traza_csv_text(out, at, sheet->names[i], strlen(sheet->names[i]));
	}
	at = traza_put_string(out, at, sheet->has_rest ? ",fields\n" : "\n");
	return traza_put_finish(out, at) ? NULL : traza_error_nomem();
}

/*
 * The origin follows the first piece. Then come the columns, up to a piece with no value; after it,
 * each piece is a key of the last column's object.
 */
static char *prepare(const struct traza_printer *printer, const struct traza_kind *kind,
		     struct traza_template *template, char *at)
{
	const struct sheet *sheet = printer->shared;
	struct field columns[MAX_COLUMNS] = { 0 };
	struct traza_text *out = &template->text;
	const char *joint = "{";

	at = traza_csv_text(out, TRAZA_PUT(at, ","), kind->name, strlen(kind->name));
	at = traza_template_cut(template, at, 0, 0);
	for (struct field field = { 0 }; next_field(kind, &field);) {
		uintptr_t number = (uintptr_t)traza_table_get(&sheet->numbers, NULL, field.name,
							      strlen(field.name));

		if (number && !columns[number - 1].name)
			columns[number - 1] = field;
	}
	for (size_t i = 0; i < sheet->count; i++) {
		at = traza_put_string(out, at, ",");
		if (columns[i].name)
			at = traza_template_cut(template, at, columns[i].scope, columns[i].member);
	}
	at = traza_template_cut(template, traza_put_string(out, at, sheet->has_rest ? "," : ""), 0,
				0);
	for (struct field field = { 0 }; sheet->has_rest && next_field(kind, &field);) {
		if (traza_table_get(&sheet->numbers, NULL, field.name, strlen(field.name)))
			continue;
		at = traza_json_string(out, traza_put_string(out, at, joint), field.name,
				       strlen(field.name));
		at = traza_template_cut(template, traza_put_string(out, at, ":"), field.scope,
					field.member);
		joint = ",";
	}
	return traza_put_string(out, at, *joint == ',' ? "}" : "");
}

static char *put_number(struct traza_text *out, char *at, int64_t number)
{
	at = traza_put_string(out, at, ",");
	return at && number >= 0 ? traza_put_signed(at, number) : at;
}

static char *put_origin(struct traza_text *out, char *at, const struct traza_origin *origin)
{
	at = put_number(out, put_number(out, at, origin->pid), origin->tid);
	at = traza_csv_text(out, traza_put_string(out, at, ","), origin->comm, origin->comm_length);
	return put_number(out, at, origin->cpu);
}

/* The one label of @value, or NULL. */
static const char *only_label(const struct traza_value *value)
{
	size_t place = 0;
	const char *label = traza_value_next_label(value, &place);

	return traza_value_next_label(value, &place) ? NULL : label;
}

/* Numbers and text stand as they are, an enumeration as its label, and the rest as JSON. */
static char *put_cell(struct traza_text *out, char *at, const struct traza_value *value,
		      struct traza_text *scratch)
{
	const struct traza_field_class *class = value->class;
	const char *label = class->mappings ? only_label(value) : NULL;

	if (class->kind == TRAZA_FIELD_OPTIONAL && !value->count)
		return at;
	if (class->kind == TRAZA_FIELD_OPTIONAL || class->kind == TRAZA_FIELD_VARIANT)
		return put_cell(out, at, value->items, scratch);
	if (label)
		return traza_csv_text(out, at, label, strlen(label));
	if (traza_field_is_string(class))
		return traza_csv_text(out, at, value->text, value->count);
	if (at && class->mappings)
		return class->is_signed ? traza_put_signed(at, value->i)
					: traza_put_unsigned(at, value->u);
	if (class->kind <= TRAZA_FIELD_VARINT &&
	    (class->kind != TRAZA_FIELD_FLOAT || isfinite(value->f)))
		return traza_json_value(out, at, value);
	scratch->length = 0;
	if (!traza_put_finish(scratch, traza_json_value(scratch, traza_put_start(scratch), value)))
		return NULL;

	size_t quote = scratch->data[0] == '"';

	return traza_csv_text(out, at, scratch->data + quote, scratch->length - 2 * quote);
}

static char *put_fields(struct traza_printer *printer, struct traza_text *out, char *at,
			const struct traza_template *template)
{
	struct traza_text *scratch = &printer->scratch;
	size_t piece = 1;

	for (; template->pieces[piece].scope; piece++)
		at = put_cell(out, traza_put_template_piece(out, at, template, piece),
			      traza_template_value(template, piece, &printer->fields), scratch);
	at = traza_put_template_piece(out, at, template, piece++);
	if (!template->pieces[piece].length)
		return at;
	scratch->length = 0;

	char *rest = traza_put_start(scratch);

	for (; template->pieces[piece].scope; piece++)
		rest = traza_json_value(scratch,
					traza_put_template_piece(scratch, rest, template, piece),
					traza_template_value(template, piece, &printer->fields));
	if (!traza_put_finish(scratch, traza_put_template_piece(scratch, rest, template, piece)))
		return NULL;
	return traza_csv_text(out, at, scratch->data, scratch->length);
}

TRAZA_INLINE char *put_line(struct traza_printer *printer, struct traza_text *out, char *at,
			    const struct traza_event *event, const int64_t *duration)
{
	const struct traza_template *template = &printer->templates[event->kind->index];

	if (traza_event_has_time(event)) {
		at = traza_put_signed(at, event->time);
		at = traza_put_time(TRAZA_PUT(at, ","), &printer->dial, event->time);
	}
	*at++ = traza_event_has_time(event) ? 'Z' : ',';
	at = traza_put_template_piece(out, at, template, 0);
	at = traza_put_origin(printer, out, at, event, put_origin);
	if (duration)
		at = put_number(out, at, *duration);
	return traza_put_string(out, put_fields(printer, out, at, template), "\n");
}

static struct traza_error *print(struct traza_printer *printer, struct traza_batch *batch,
				 struct traza_text *out)
{
	return traza_print_lines(printer, batch, out, put_line);
}

const struct traza_event_format traza_format_csv = { begin, end, prepare, print };
