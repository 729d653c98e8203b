/* Events as JSON, an object a line. */
#include "output/events.h"
#include "output/json.h"

static char *put_number(struct traza_text *out, char *at, const char *key, int64_t number)
{
	if (number < 0)
		return at;
	at = traza_put_string(out, at, key);
	return at ? traza_put_signed(at, number) : NULL;
}

static char *put_origin(struct traza_text *out, char *at, const struct traza_origin *origin)
{
	at = put_number(out, at, ",\"pid\":", origin->pid);
	at = put_number(out, at, ",\"tid\":", origin->tid);
	if (origin->comm)
		at = traza_json_string(out, traza_put_string(out, at, ",\"comm\":"), origin->comm,
				       origin->comm_length);
	return put_number(out, at, ",\"cpu\":", origin->cpu);
}

/* Whether a context inside @scope has a member @name too, which then has the key. */
static bool is_shadowed(const struct traza_kind *kind, int scope, const char *name)
{
	while (++scope < TRAZA_SCOPE_PAYLOAD) {
		if (scope != TRAZA_SCOPE_EVENT_HEADER &&
		    traza_field_member(traza_model_scope(kind->trace->model, kind->class, scope),
				       name) >= 0)
			return true;
	}
	return false;
}

/* Adds the members of @scope, each after *@joint, which then becomes a comma. */
static char *prepare_scope(const struct traza_kind *kind, int scope,
			   struct traza_template *template, char *at, const char **joint)
{
	const struct traza_field_class *class =
		traza_model_scope(kind->trace->model, kind->class, scope);
	struct traza_text *out = &template->text;

	for (uint32_t i = 0; class && !class->hidden && i < class->member_count; i++) {
		const struct traza_member *member = &class->members[i];

		if (!traza_field_is_data(member->class) ||
		    traza_kind_member_is_origin(kind, scope, i) ||
		    is_shadowed(kind, scope, member->name))
			continue;
		at = traza_put_string(out, at, *joint);
		at = traza_json_string(out, at, member->name, strlen(member->name));
		at = traza_template_cut(template, traza_put_string(out, at, ":"), scope, i);
		*joint = ",";
	}
	return at;
}

/* The origin follows the first piece. */
static char *prepare(TRAZA_UNUSED const struct traza_printer *printer,
		     const struct traza_kind *kind, struct traza_template *template, char *at)
{
	struct traza_text *out = &template->text;
	const char *joint = ",\"context\":{";

	at = traza_json_string(out, TRAZA_PUT(at, ",\"name\":"), kind->name, strlen(kind->name));
	at = traza_template_cut(template, at, 0, 0);
	for (int scope = TRAZA_SCOPE_PACKET_CONTEXT; scope < TRAZA_SCOPE_PAYLOAD; scope++)
		at = prepare_scope(kind, scope, template, at, &joint);
	at = traza_put_string(out, at, template->count > 1 ? "},\"fields\":{" : ",\"fields\":{");
	joint = "";
	at = prepare_scope(kind, TRAZA_SCOPE_PAYLOAD, template, at, &joint);
	return traza_put_string(out, at, "}}\n");
}

static char *put_time(struct traza_printer *printer, char *at, const struct traza_event *event)
{
	if (!traza_event_has_time(event))
		return TRAZA_PUT(at, "{\"ts\":null,\"time\":null");
	at = traza_put_signed(TRAZA_PUT(at, "{\"ts\":"), event->time);
	at = traza_put_time(TRAZA_PUT(at, ",\"time\":\""), &printer->dial, event->time);
	return TRAZA_PUT(at, "Z\"");
}

TRAZA_INLINE char *put_line(struct traza_printer *printer, struct traza_text *out, char *at,
			    const struct traza_event *event, const int64_t *duration)
{
	const struct traza_template *template = &printer->templates[event->kind->index];

	at = traza_put_template_piece(out, put_time(printer, at, event), template, 0);
	at = traza_put_origin(printer, out, at, event, put_origin);
	if (duration)
		at = put_number(out, at, ",\"duration_ns\":", *duration);
	for (size_t piece = 1; piece + 1 < template->count; piece++)
		at = traza_json_value(out, traza_put_template_piece(out, at, template, piece),
				      traza_template_value(template, piece, &printer->fields));
	return traza_put_template_piece(out, at, template, template->count - 1);
}

static struct traza_error *print(struct traza_printer *printer, struct traza_batch *batch,
				 struct traza_text *out)
{
	return traza_print_lines(printer, batch, out, put_line);
}

const struct traza_event_format traza_format_json = { .prepare = prepare, .print = print };
