#include "live/bpf/events.h"

#include <string.h>

#include "kernel/dialect.h"
#include "kernel/tracefs.h"
#include "live/bpf/machine.h"
#include "select/layout.h"

#define ENTRY_PREFIX "sys_enter_"
#define EXIT_PREFIX "sys_exit_"
/* BPF finds a pointer of its own in place of the fields that all records have. */
#define COMMON_BYTES 8

struct search {
	struct traza_bpf_events *events;
	const struct traza_question *question;
	enum traza_half half;
	struct traza_bpf_calls calls;
};

static struct traza_error *number_name(struct search *search, const char *full, __u16 *number)
{
	struct traza_bpf_events *events = search->events;
	size_t length, at;
	const char *name = traza_question_name(search->question, full, &length);

	for (at = 0; at < events->name_count; at++) {
		if (strncmp(events->names[at], name, length) == 0 && !events->names[at][length])
			break;
	}
	*number = (__u16)at;
	if (at < events->name_count)
		return NULL;
	if (!traza_array_reserve(&events->names, &events->name_capacity, at + 1, sizeof(char *)) ||
	    !(events->names[at] = strndup(name, length)))
		return traza_error_nomem();
	events->name_count++;
	return NULL;
}

static struct traza_error *add_event(struct search *search, const char *name, size_t field_count,
				     struct traza_bpf_event **out)
{
	struct traza_bpf_events *events = search->events;
	struct traza_bpf_event event = { name, search->half, .field_count = field_count };

	TRAZA_TRY(number_name(search, name, &event.tag.name));
	if (!traza_array_reserve(&events->items, &events->capacity, events->count + 1,
				 sizeof(event)) ||
	    !(event.fields = calloc(field_count + 1, sizeof(*event.fields))))
		return traza_error_nomem();
	event.tag.event = (__u16)(events->count + 1);
	*out = &events->items[events->count++];
	**out = event;
	return NULL;
}

static enum traza_bpf_kind float_kind(size_t size)
{
	return size == sizeof(float) ? TRAZA_BPF_FLOAT : TRAZA_BPF_DOUBLE;
}

/* Tracepoints and system calls */

static enum traza_bpf_kind kind_of_kfield(const struct traza_kfield *field)
{
	if (field->kind == TRAZA_KFIELD_TEXT)
		return TRAZA_BPF_STRING;
	if (field->change == TRAZA_KFIELD_RWBS)
		return TRAZA_BPF_RWBS;
	if (field->style == TRAZA_KFIELD_FLOAT)
		return float_kind(field->width);
	if (field->style == TRAZA_KFIELD_BOOL)
		return TRAZA_BPF_BOOL;
	if (field->is_signed)
		return TRAZA_BPF_SIGNED;
	return field->style == TRAZA_KFIELD_HEX ? TRAZA_BPF_HEX : TRAZA_BPF_UNSIGNED;
}

static struct traza_bpf_field describe_kfield(const struct traza_kfield *from)
{
	struct traza_bpf_field field = {
		from->name,
		.kfield = from,
		.value = { kind_of_kfield(from), TRAZA_BPF_FROM_RECORD, .at = from->offset,
			   .size = from->size },
	};

	if (from->offset < COMMON_BYTES || from->change == TRAZA_KFIELD_PROCESS) {
		field.obstacle = "the kernel does not hand it to BPF";
	} else if (from->place == TRAZA_KFIELD_USER) {
		field.value.source = TRAZA_BPF_FROM_USER;
	} else if (from->place == TRAZA_KFIELD_REST ||
		   (from->place != TRAZA_KFIELD_FIXED && from->kind != TRAZA_KFIELD_TEXT)) {
		field.obstacle = "its length varies";
	} else if (from->place != TRAZA_KFIELD_FIXED) {
		field.value.source = TRAZA_BPF_FROM_LOCATOR;
		field.value.size = sizeof(__u32);
		if (from->place == TRAZA_KFIELD_REL_LOC)
			field.value.add = from->offset + (__s64)sizeof(__u32);
	} else if (from->kind == TRAZA_KFIELD_ARRAY) {
		field.value.size = from->width;
		field.elements = from->size / from->width;
	} else if (from->change == TRAZA_KFIELD_STATE) {
		field.value.source = TRAZA_BPF_FROM_STATE;
	} else if (from->change == TRAZA_KFIELD_PRIORITY) {
		field.value.add = traza_kfield_translate(from, 0);
	}
	return field;
}

/* Moves a field of a system call to where the raw tracepoint has it. */
static void move_to_registers(struct traza_bpf_field *field, enum traza_bpf_hook hook)
{
	int argument = field->kfield->argument; /* NOLINT(bugprone-signed-char-misuse): a number */

	if (hook == TRAZA_BPF_CALL_EXIT && strcmp(field->name, "ret") == 0)
		field->value.at = 0;
	else if (hook == TRAZA_BPF_CALL_ENTRY && argument >= 0 && argument < TRAZA_CALL_ARGUMENTS)
		field->value.at = traza_bpf_machine()->arguments[argument];
	else
		field->obstacle = "it is in no register";
}

static void choose_hook(struct search *search, struct traza_bpf_event *event)
{
	const char *name = event->kevent->point.event;
	bool entry = strncmp(name, ENTRY_PREFIX, strlen(ENTRY_PREFIX)) == 0;
	int number = -1;

	if (event->kevent->number_offset)
		number = traza_bpf_calls_find(&search->calls,
					      name + strlen(entry ? ENTRY_PREFIX : EXIT_PREFIX));
	if (number < 0) {
		event->hook = TRAZA_BPF_TRACEPOINT;
		return;
	}
	event->hook = entry ? TRAZA_BPF_CALL_ENTRY : TRAZA_BPF_CALL_EXIT;
	event->tag.call = (__u16)number;
}

static struct traza_error *add_tracepoint(struct search *search,
					  const struct traza_tracepoint *point)
{
	TRAZA_AUTO(kevent) struct traza_kevent *kevent = NULL;
	struct traza_bpf_event *event;

	TRAZA_TRY(traza_kevent_load(search->events->tracefs, point->group, point->event, &kevent));
	TRAZA_TRY(add_event(search, kevent->name, kevent->field_count, &event));
	event->kevent = TRAZA_MOVE(kevent);
	choose_hook(search, event);
	for (size_t i = 0; i < event->field_count; i++) {
		struct traza_bpf_field *field = &event->fields[i];

		*field = describe_kfield(&event->kevent->fields[i]);
		/* Some kernels copy a file's name into the record, but not into what BPF gets. */
		if (field->kfield->argument >= 0 && field->value.kind == TRAZA_BPF_STRING &&
		    field->value.source != TRAZA_BPF_FROM_USER) {
			field->value = (struct traza_bpf_value){
				TRAZA_BPF_STRING, TRAZA_BPF_FROM_USER,
				.at = 2 * COMMON_BYTES + 8 * field->kfield->argument, .size = 8
			};
		}
		if (traza_bpf_event_is_call(event))
			move_to_registers(field, event->hook);
	}
	return NULL;
}

static bool is_excluded(const struct search *search, const struct traza_tracepoint *point)
{
	TRAZA_EACH_RULE(rule, search->question->sides[search->half].rules) {
		const char *list =
			rule->action == TRAZA_RULE_EXCLUDE ? traza_rule_text(rule) : NULL;

		for (struct traza_selector selector; traza_selector_next(&list, &selector);) {
			if (traza_tracepoint_matches(point, &selector))
				return true;
		}
	}
	return false;
}

static struct traza_error *add_tracepoints(struct search *search, struct traza_tracepoints *points)
{
	const char *list = search->question->sides[search->half].selectors;

	points->count = 0;
	for (struct traza_selector selector; traza_selector_next(&list, &selector);) {
		if (selector.kind == TRAZA_SELECTOR_KERNEL)
			TRAZA_TRY(traza_tracepoints_find(points, &selector));
	}
	for (size_t i = 0; i < points->count; i++) {
		if (!is_excluded(search, &points->items[i]))
			TRAZA_TRY(add_tracepoint(search, &points->items[i]));
	}
	return NULL;
}

/* Probes. Every machine that they have registers for is little-endian. */

static struct traza_bpf_field describe_argument(const struct traza_argument *argument,
						const struct traza_fetch *fetch, bool in_user_space)
{
	static const enum traza_bpf_kind kinds[] = {
		[TRAZA_ARGUMENT_UNSIGNED] = TRAZA_BPF_UNSIGNED,
		[TRAZA_ARGUMENT_SIGNED] = TRAZA_BPF_SIGNED,
		[TRAZA_ARGUMENT_HEX] = TRAZA_BPF_HEX,
		[TRAZA_ARGUMENT_STRING] = TRAZA_BPF_STRING,
	};
	enum traza_bpf_source memory = in_user_space ? TRAZA_BPF_FROM_USER : TRAZA_BPF_FROM_KERNEL;
	struct traza_bpf_field field = { argument->name, .value.size = argument->size };
	struct traza_bpf_value *value = &field.value;

	value->kind = argument->kind == TRAZA_ARGUMENT_FLOAT ? float_kind(argument->size)
							     : kinds[argument->kind];
	value->source = value->kind == TRAZA_BPF_STRING ? memory : TRAZA_BPF_FROM_RECORD;
	if (fetch->kind == TRAZA_FETCH_REGISTER) {
		value->at = fetch->base->offset + fetch->shift / 8;
	} else if (fetch->kind == TRAZA_FETCH_MEMORY) {
		field.in_memory = true;
		field.fetch = (struct traza_bpf_step){
			{ .source = memory, .at = fetch->base->offset, .size = 8, fetch->offset },
			.size = argument->size,
			.index_at = fetch->index ? fetch->index->offset : 0,
			.scale = fetch->index ? MAX(fetch->scale, 1) : 0,
		};
	} else if (fetch->kind == TRAZA_FETCH_CONSTANT && value->kind != TRAZA_BPF_STRING) {
		value->source = TRAZA_BPF_FROM_CONSTANT;
		value->add = traza_kfield_load(&fetch->offset, value->size,
					       value->kind == TRAZA_BPF_SIGNED);
	} else {
		field.obstacle = fetch->obstacle ?: "it is a text at a fixed address";
	}
	return field;
}

static struct traza_error *add_probe(struct search *search, const struct traza_dynprobe *probe)
{
	for (size_t i = 0; i < probe->site_count; i++) {
		struct traza_bpf_event *event;

		TRAZA_TRY(add_event(search, probe->name, probe->field_count, &event));
		event->hook = TRAZA_BPF_PROBE;
		event->probe = probe;
		event->site = &probe->sites[i];
		for (size_t k = 0; k < probe->field_count; k++)
			event->fields[k] = describe_argument(&probe->fields[k],
							     &event->site->fetches[k], probe->path);
	}
	return NULL;
}

static struct traza_error *add_probes(struct search *search, const struct traza_live_target *target)
{
	const struct traza_side *side = &search->question->sides[search->half];
	struct traza_dynprobes *probes = &search->events->probes[search->half];

	probes->pid = target->kind == TRAZA_LIVE_PROCESS ? target->pid : 0;
	probes->command = target->kind == TRAZA_LIVE_COMMAND ? target->program : NULL;
	probes->indexed = true;
	if (side->kinds & TRAZA_SELECTOR_PROBES)
		TRAZA_TRY(traza_dynprobes_resolve_rules(probes, side->rules));
	for (size_t i = 0; i < probes->count; i++)
		TRAZA_TRY(add_probe(search, &probes->items[i]));
	return NULL;
}

struct traza_error *traza_bpf_events_open_tracefs(struct traza_bpf_events *events)
{
	return events->tracefs < 0 ? traza_tracefs_open(&events->tracefs) : NULL;
}

static struct traza_error *search_sides(struct search *search,
					const struct traza_live_target *target)
{
	const struct traza_question *question = search->question;

	if ((question->sides[0].kinds | question->sides[1].kinds) & TRAZA_SELECTOR_KERNEL)
		TRAZA_TRY(traza_bpf_events_open_tracefs(search->events));

	TRAZA_AUTO(tracepoints) struct traza_tracepoints points = { search->events->tracefs };

	for (; search->half < traza_question_side_count(question); search->half++) {
		TRAZA_TRY(add_tracepoints(search, &points));
		TRAZA_TRY(add_probes(search, target));
	}
	return NULL;
}

struct traza_error *traza_bpf_events_find(struct traza_bpf_events *events,
					  const struct traza_question *question,
					  const struct traza_live_target *target)
{
	struct search search = { events, question };
	struct traza_error *err = search_sides(&search, target);

	traza_bpf_calls_cleanup(&search.calls);
	return err;
}

void traza_bpf_events_cleanup(struct traza_bpf_events *events)
{
	for (size_t i = 0; i < events->count; i++) {
		traza_kevent_free((struct traza_kevent *)events->items[i].kevent);
		free(events->items[i].fields);
	}
	for (size_t i = 0; i < events->name_count; i++)
		free(events->names[i]);
	free(events->items);
	free(events->names);
	traza_fd_cleanup(&events->tracefs);
	traza_dynprobes_cleanup(&events->probes[0]);
	traza_dynprobes_cleanup(&events->probes[1]);
}

struct traza_bpf_field *traza_bpf_event_field(const struct traza_bpf_event *event, const char *path,
					      int *index)
{
	struct traza_path_step member, element;

	if (!traza_path_next(&path, &member) || !member.name)
		return NULL;

	bool indexed = traza_path_next(&path, &element);

	if (indexed && (element.name || *path || element.index > INT16_MAX))
		return NULL;
	*index = indexed ? (int)element.index : -1;
	for (size_t i = 0; i < event->field_count; i++) {
		struct traza_bpf_field *field = &event->fields[i];

		if (strncmp(field->name, member.name, member.length) == 0 &&
		    !field->name[member.length])
			return *index < field->elements || field->obstacle ? field : NULL;
	}
	return NULL;
}
