#include "live/bpf/record.h"

#include <string.h>

#include "kernel/dialect.h"
#include "live/bpf/machine.h"

/* Fields that only a worst case would show are left out beyond this, since every begin pays. */
#define SHOWN_BYTES_MAX 512

struct span {
	size_t start;
	size_t end;
};

static void widen(struct span *span, size_t at, size_t size)
{
	span->start = span->end ? MIN(span->start, at) : at;
	span->end = MAX(span->end, at + size);
}

static struct span with_field(struct span span, const struct traza_bpf_field *field)
{
	if (field->in_memory) {
		widen(&span, field->fetch.from.at, field->fetch.from.size);
		if (field->fetch.scale)
			widen(&span, field->fetch.index_at, sizeof(__u64));
	} else if (field->value.source != TRAZA_BPF_FROM_CONSTANT) {
		widen(&span, field->value.at, (size_t)field->value.size * MAX(field->elements, 1));
	}
	return span;
}

static struct span choose_fields(struct traza_bpf_event *event, bool all)
{
	struct traza_bpf_field *end = event->fields + event->field_count;
	struct span span = { 0 };

	for (struct traza_bpf_field *field = event->fields; field < end; field++) {
		field->kept = field->used && !field->obstacle;
		if (field->kept)
			span = with_field(span, field);
	}
	for (struct traza_bpf_field *field = event->fields; all && field < end; field++) {
		struct span wider = with_field(span, field);

		if (field->obstacle || field->elements || wider.end - wider.start > SHOWN_BYTES_MAX)
			continue;
		field->kept = true;
		span = wider;
	}
	/* The same bytes for every call, so that one copy of the program serves them all. */
	if (event->hook == TRAZA_BPF_CALL_ENTRY && (all || span.end)) {
		span.start = traza_bpf_machine()->first_argument;
		span.end = span.start + TRAZA_BPF_CALL_BYTES;
	}
	return span;
}

/* Returns the place of its bytes in the record, or 0 if they would end beyond @limit. */
static uint16_t add_step(struct traza_bpf_plan *plan, struct traza_bpf_step step, size_t *size,
			 size_t limit)
{
	size_t after = *size + TRAZA_ALIGN_UP((size_t)step.size, 8);

	if (plan->step_count == TRAZA_BPF_STEPS || after > limit)
		return 0;
	step.to = (__u16)*size;
	plan->steps[plan->step_count++] = step;
	*size = after;
	return step.to;
}

static void place_field(struct traza_bpf_field *field, struct traza_bpf_plan *plan, size_t *size)
{
	if (!field->in_memory) {
		if (field->value.source != TRAZA_BPF_FROM_CONSTANT)
			field->value.at -= plan->raw_at;
		return;
	}
	field->fetch.from.at -= plan->raw_at;
	if (field->fetch.scale)
		field->fetch.index_at -= plan->raw_at;
	/* A probe has too few arguments for this to fail. */
	field->value.at = add_step(plan, field->fetch, size, TRAZA_BPF_RECORD);
}

static bool is_text_elsewhere(const struct traza_bpf_field *field)
{
	return field->value.kind == TRAZA_BPF_STRING &&
	       field->value.source != TRAZA_BPF_FROM_RECORD;
}

/* After a successful exec(), the address of its file's name means nothing. */
static bool keeps_its_memory(const struct traza_bpf_event *event)
{
	return !strstr(event->name, "_execve");
}

static void place_texts(struct traza_bpf_event *event, enum traza_bpf_keeping keeping,
			struct traza_bpf_plan *plan, size_t *size)
{
	uint8_t files = 0;

	for (size_t i = 0; i < event->field_count; i++) {
		struct traza_bpf_field *field = &event->fields[i];
		struct traza_bpf_step step = { field->value, .size = TRAZA_BPF_TEXT };

		if (!field->kept || !is_text_elsewhere(field))
			continue;
		if (event->hook == TRAZA_BPF_CALL_ENTRY && files < TRAZA_BPF_FILES &&
		    keeps_its_memory(event)) {
			event->tag.files[files++] = (__u8)(field->value.at + 1);
			plan->needs_files |= field->used;
			if (keeping == TRAZA_BPF_KEEP_ALL_BUT_FILES)
				field->file = files;
		}
		if (keeping != TRAZA_BPF_KEEP_USED && !field->file)
			field->text_at = add_step(plan, step, size, SHOWN_BYTES_MAX);
	}
}

struct traza_error *traza_bpf_record_lay_out(struct traza_bpf_event *event,
					     enum traza_bpf_keeping keeping,
					     struct traza_bpf_plan *plan, size_t *size)
{
	struct span span = choose_fields(event, keeping != TRAZA_BPF_KEEP_USED);

	*size = TRAZA_ALIGN_UP(span.end - span.start, 8);
	if (*size > TRAZA_BPF_RECORD)
		return traza_error_new(TRAZA_ERR_FAILED, "the records of %s are too large for BPF",
				       event->name);
	plan->raw_at = (__u16)span.start;
	plan->raw_size = (__u16)(span.end - span.start);
	for (size_t i = 0; i < event->field_count; i++) {
		if (event->fields[i].kept)
			place_field(&event->fields[i], plan, size);
	}
	place_texts(event, keeping, plan, size);
	return NULL;
}

struct traza_datum traza_bpf_datum(enum traza_bpf_kind kind, uint64_t bits)
{
	static const enum traza_datum_kind kinds[] = {
		[TRAZA_BPF_SIGNED] = TRAZA_DATUM_SIGNED,
		[TRAZA_BPF_UNSIGNED] = TRAZA_DATUM_UNSIGNED,
		[TRAZA_BPF_HEX] = TRAZA_DATUM_HEX,
		[TRAZA_BPF_BOOL] = TRAZA_DATUM_BOOL,
		[TRAZA_BPF_DOUBLE] = TRAZA_DATUM_FLOAT,
	};
	union {
		uint32_t bits;
		float value;
	} single = { (uint32_t)bits };

	if (kind == TRAZA_BPF_FLOAT)
		return (struct traza_datum){ TRAZA_DATUM_FLOAT, .f = single.value };
	return (struct traza_datum){ kinds[kind], .u = bits };
}

struct traza_datum traza_bpf_rwbs(const char *letters, size_t size)
{
	return (struct traza_datum){ TRAZA_DATUM_UNSIGNED,
				     .i = traza_dialect_rwbs(letters, strnlen(letters, size)) };
}

static struct traza_datum read_field(const struct traza_bpf_field *field, const char *record,
				     const char *files)
{
	const struct traza_bpf_value *value = &field->value;
	const char *at = record + value->at;

	if (field->file || field->text_at) {
		at = field->file ? files + (field->file - 1) * TRAZA_BPF_TEXT
				 : record + field->text_at;
		return (struct traza_datum){ TRAZA_DATUM_TEXT, TRAZA_BPF_TEXT, .text = at };
	}
	if (is_text_elsewhere(field))
		return (struct traza_datum){ TRAZA_DATUM_ABSENT };
	if (value->kind == TRAZA_BPF_STRING)
		return (struct traza_datum){ TRAZA_DATUM_TEXT, value->size, .text = at };
	if (value->kind == TRAZA_BPF_RWBS)
		return traza_bpf_rwbs(at, value->size);
	if (value->source == TRAZA_BPF_FROM_CONSTANT)
		return traza_bpf_datum(value->kind, (uint64_t)value->add);

	uint64_t bits =
		(uint64_t)traza_kfield_load(at, value->size, value->kind == TRAZA_BPF_SIGNED);

	if (field->kfield)
		bits = (uint64_t)traza_kfield_translate(field->kfield, (int64_t)bits);
	return traza_bpf_datum(value->kind, bits);
}

bool traza_bpf_record_show(const struct traza_bpf_event *event, const char *record,
			   const char *files, struct traza_case *worst)
{
	for (size_t i = 0; i < event->field_count; i++) {
		const struct traza_bpf_field *field = &event->fields[i];

		if (!field->kept || field->elements)
			continue;

		struct traza_datum datum = read_field(field, record, files);

		if (datum.kind != TRAZA_DATUM_ABSENT &&
		    !traza_case_add_field(worst, event->half, field->name, datum))
			return false;
	}
	return true;
}
