/*
 * A tracepoint's condition as a filter. Its bytecode reads registers and memory, which a recording
 * never sees, but GDB also sends its text, and that can be served if it names only fields.
 */
#include <string.h>

#include "gdb/link.h"
#include "gdb/tracepoint.h"

struct lookup {
	const struct traza_probe *marker;
	uint32_t allowed;
	bool lacks;
};

/* Field @index of @marker, which is *@length long; NULL if there is none. */
static const char *field_name(const struct traza_probe *marker, unsigned long index, size_t *length)
{
	const char *at = marker->fields ?: "";

	for (; *at && index > 0; index--) {
		at += strcspn(at, ",");
		at += strspn(at, ", ");
	}
	*length = strcspn(at, ",");
	return *at ? at : NULL;
}

static int32_t resolve(void *context, enum traza_variable variable, const char *path)
{
	struct lookup *lookup = context;
	size_t wanted = strcspn(path, "[");
	const char *name;
	size_t length;

	if (variable != TRAZA_VAR_FIELD)
		return 0;
	for (unsigned int i = 0; i < 32 && (name = field_name(lookup->marker, i, &length)); i++) {
		bool number = lookup->marker->numbers >> i & 1;

		if (length == wanted && memcmp(name, path, length) == 0 &&
		    (lookup->allowed >> i & 1) && !(number && path[wanted]))
			return (int32_t)i;
	}
	lookup->lacks = true;
	return TRAZA_SLOT_LACKS;
}

bool traza_marker_serves(const struct traza_probe *marker, const struct traza_rules *rules,
			 uint32_t fields)
{
	struct lookup lookup = { marker, fields };
	struct traza_subject subject = { marker->name, false, TRAZA_LEVEL_UNKNOWN, resolve,
					 &lookup };
	size_t size;

	traza_rules_bind(rules, &subject, NULL, 0, &size);
	return !lookup.lacks;
}

/* Copies @condition to @out, with the field's name for each $_probe_argN. */
static bool name_arguments(const char *condition, const struct traza_probe *marker,
			   struct traza_text *out)
{
	for (const char *at = condition; *at;) {
		if (*at != '$') {
			traza_text_append(out, at++, 1);
			continue;
		}
		if (!traza_take_word(&at, "$_probe_arg") || *at < '0' || *at > '9')
			return false;

		char *end;
		size_t length;
		const char *name = field_name(marker, strtoul(at, &end, 10), &length);

		if (!name)
			return false;
		traza_text_append(out, name, length);
		at = end;
	}
	return out->length > 0 && !out->failed;
}

static bool translate(struct traza_gdb_tracepoint *tracepoint)
{
	for (size_t i = 0; i < tracepoint->catch_count; i++) {
		const struct traza_probe *marker = &tracepoint->catches[i].marker;
		TRAZA_AUTO(text) struct traza_text filter = { 0 };

		if (marker->ends_scope) /* It is recorded if its begin is. */
			continue;
		if (!name_arguments(traza_text_string(&tracepoint->condition), marker, &filter))
			return false;
		if (tracepoint->filter.length == 0) {
			TRAZA_AUTO(error)
			struct traza_error *err =
				traza_selection_filter(&tracepoint->selection, filter.data);

			if (err)
				return false;
			traza_text_add(&tracepoint->filter, filter.data);
		}
		if (strcmp(filter.data, traza_text_string(&tracepoint->filter)) != 0 ||
		    !traza_marker_serves(marker, traza_selection_rules(&tracepoint->selection),
					 marker->numbers))
			return false;
	}
	return tracepoint->filter.length > 0;
}

struct traza_error *traza_gdb_tracepoint_translate(struct traza_gdb_tracepoint *tracepoint)
{
	traza_text_clear(&tracepoint->filter);
	traza_selection_cleanup(&tracepoint->selection);
	tracepoint->selection = (struct traza_selection){ 0 };
	if ((!tracepoint->conditional && tracepoint->condition.length == 0) ||
	    translate(tracepoint))
		return NULL;

	const struct traza_probe *marker = &tracepoint->catches[0].marker;

	return traza_error_hint(
		traza_error_new(
			TRAZA_ERR_USAGE,
			"cannot test '%s': a condition can only compare the numbers among the fields of %s(%s)",
			traza_text_string(&tracepoint->condition), marker->name,
			marker->fields ?: "..."),
		"Remove it with `condition %d`. `monitor filter EXPR` takes any Traza filter.",
		tracepoint->number);
}
