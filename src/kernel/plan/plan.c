/* A plan's life: its classes, what each channel does with them, and their saved form. */
#include <string.h>

#include "kernel/plan/filenames.h"
#include "kernel/plan/parts.h"

struct traza_error *traza_kplan_new(int tracefs, const char *owner, struct traza_kplan **out)
{
	struct traza_kplan *plan = calloc(1, sizeof(*plan));

	if (!plan)
		return traza_error_nomem();
	plan->tracefs = tracefs;
	plan->group = traza_dynevents_group(owner);
	*out = plan;
	return NULL;
}

void traza_kplan_confine(struct traza_kplan *plan, const char *group)
{
	plan->only_group = group;
}

void traza_kplan_confine_to_interrupts(struct traza_kplan *plan)
{
	plan->only_interrupts = true;
}

static void free_routes(struct traza_kroute *routes, size_t count)
{
	for (size_t i = 0; routes && i < count; i++)
		free(routes[i].filter);
	free(routes);
}

void traza_kplan_free(struct traza_kplan *plan)
{
	if (!plan)
		return;
	for (size_t i = 0; i < plan->class_count; i++) {
		traza_kevent_free(plan->classes[i].event);
		free(plan->classes[i].steps);
	}
	for (size_t i = 0; i < plan->channel_count; i++) {
		struct traza_kchannel *channel = &plan->channels[i];

		free_routes(channel->routes, plan->routed);
		for (size_t j = 0; j < channel->switch_capacity; j++)
			free(channel->switches[j].filter);
		free(channel->switches);
	}
	traza_kevent_free(plan->file_name);
	free(plan->classes);
	free(plan->channels);
	free(plan);
}

struct traza_error *traza_kplan_add(struct traza_kplan *plan, struct traza_kevent **event)
{
	struct traza_kclass class = { *event };

	if (plan->class_count == UINT16_MAX ||
	    !traza_array_reserve(&plan->classes, &plan->class_capacity, plan->class_count + 1,
				 sizeof(class)))
		return traza_error_nomem();
	TRAZA_TRY(traza_kclass_compile(&class));
	plan->classes[plan->class_count++] = class;
	plan->by_id[class.event->id] = (uint16_t)plan->class_count;
	plan->type_offset = class.event->type_offset;
	*event = NULL;
	return NULL;
}

size_t traza_kplan_class_count(const struct traza_kplan *plan)
{
	return plan->class_count;
}

const struct traza_kevent *traza_kplan_class(const struct traza_kplan *plan, size_t index)
{
	return plan->classes[index].event;
}

/* The routes of all channels, until they are the plan's. */
struct routing {
	struct traza_kroute **channels;
	size_t channel_count;
	size_t class_count;
};

static void traza_routing_cleanup(struct routing *routing)
{
	for (size_t i = 0; routing->channels && i < routing->channel_count; i++)
		free_routes(routing->channels[i], routing->class_count);
	free(routing->channels);
}

static struct traza_error *route_class(const struct routing *routing, size_t index,
				       const struct traza_kevent *event,
				       const struct traza_rules *const *rules, size_t channels)
{
	const struct traza_subject subject = traza_kfilter_subject(event);
	enum traza_kroute_kind rest = TRAZA_KROUTE_TAKE;

	for (size_t i = 0; i < channels && routing->channels[i]; i++) {
		struct traza_kroute *route = &routing->channels[i][index];
		size_t size;
		enum traza_verdict verdict = traza_rules_bind(rules[i], &subject, NULL, 0, &size);

		if (verdict == TRAZA_VERDICT_ALWAYS) {
			route->kind = rest;
			break;
		}
		if (verdict == TRAZA_VERDICT_NEVER)
			continue;
		route->filter = malloc(size);
		if (!route->filter)
			return traza_error_nomem();
		traza_rules_bind(rules[i], &subject, route->filter, size, &size);
		route->kind = rest = TRAZA_KROUTE_TEST;
	}
	return NULL;
}

static struct traza_error *route(struct traza_kplan *plan, const struct traza_rules *const *rules,
				 size_t channels)
{
	size_t count = MAX(channels, plan->channel_count);
	TRAZA_AUTO(routing)
	struct routing routing = { calloc(count + 1, sizeof(void *)), count, plan->class_count };

	if (!routing.channels || !traza_array_reserve(&plan->channels, &plan->channel_capacity,
						      count, sizeof(*plan->channels)))
		return traza_error_nomem();
	for (size_t i = 0; i < count; i++) {
		routing.channels[i] = calloc(plan->class_count + 1, sizeof(struct traza_kroute));
		if (!routing.channels[i])
			return traza_error_nomem();
	}
	for (size_t i = 0; i < plan->class_count; i++)
		TRAZA_TRY(route_class(&routing, i, plan->classes[i].event, rules, channels));
	for (size_t i = 0; i < count; i++) {
		free_routes(plan->channels[i].routes, plan->routed);
		plan->channels[i].routes = TRAZA_MOVE(routing.channels[i]);
	}
	plan->channel_count = count;
	plan->routed = plan->class_count;
	return NULL;
}

bool traza_kplan_uses(const struct traza_kplan *plan, size_t channel)
{
	for (size_t i = 0; channel < plan->channel_count && i < plan->routed; i++) {
		if (plan->channels[channel].routes[i].kind != TRAZA_KROUTE_SKIP)
			return true;
	}
	return false;
}

const struct traza_kfield *traza_kplan_text_argument(const struct traza_kplan *plan, size_t channel,
						     enum traza_kfield_place place)
{
	for (size_t i = 0; i < plan->routed; i++) {
		const struct traza_kevent *event = plan->classes[i].event;

		if (plan->channels[channel].routes[i].kind == TRAZA_KROUTE_SKIP)
			continue;
		for (size_t j = 0; j < event->field_count; j++) {
			if (event->fields[j].argument >= 0 && event->fields[j].place == place)
				return &event->fields[j];
		}
	}
	return NULL;
}

void traza_kplan_warn_compat(const struct traza_kplan *plan, int32_t pid, const char *comm,
			     struct traza_text *warnings)
{
	bool by_name = false, by_number = false;

	for (size_t i = 0; i < plan->class_count; i++) {
		by_name |= plan->classes[i].event->number_offset != 0;
		by_number |= strcmp(plan->classes[i].event->point.group, "raw_syscalls") == 0;
	}
	if (!by_name || by_number)
		return;
	traza_text_printf(warnings, "process %d (", (int)pid);
	traza_text_add_visible(warnings, comm, strnlen(comm, 16));
	traza_text_add(warnings,
		       ") is a 32-bit program, and the kernel names no system call of those; "
		       "-e 'kernel:raw_syscalls/*' records them by number\n");
}

static void prepare_file_names(struct traza_kplan *plan, struct traza_text *warnings)
{
	const struct traza_kfield *field = NULL;

	for (size_t i = 0; i < plan->channel_count && !field; i++)
		field = traza_kplan_text_argument(plan, i, TRAZA_KFIELD_USER);
	if (!field || plan->file_name_tried)
		return;
	plan->file_name_tried = true;
	if (traza_filenames_are_built_in(plan->tracefs))
		return;

	TRAZA_AUTO(error)
	struct traza_error *err = traza_filenames_open(plan->tracefs, plan->group.text, field->size,
						       &plan->file_name);

	if (err)
		traza_text_printf(
			warnings,
			"system calls will lack the names of files, for which this kernel "
			"needs CONFIG_KPROBE_EVENTS: %.*s\n",
			(int)strcspn(traza_error_message(err), "\n"), traza_error_message(err));
}

struct traza_error *traza_kplan_select(struct traza_kplan *plan,
				       const struct traza_rules *const *rules, size_t channels,
				       const struct traza_dynprobes *probes,
				       struct traza_text *warnings)
{
	TRAZA_TRY(traza_kplan_gather(plan, rules, channels, probes, warnings));
	TRAZA_TRY(route(plan, rules, channels));
	prepare_file_names(plan, warnings);
	return NULL;
}

/* A line is "GROUP EVENT"; a probe's goes on with " =", a digit for each field's style, and "
 * NAME". */
void traza_kplan_save(const struct traza_kplan *plan, struct traza_text *out)
{
	for (size_t i = 0; i < plan->class_count; i++) {
		const struct traza_kevent *event = plan->classes[i].event;

		traza_text_printf(out, "%s %s", event->point.group, event->point.event);
		if (traza_dynevents_is_private(event->point.group)) {
			traza_text_add(out, " =");
			for (size_t j = 0; j < event->field_count; j++)
				traza_text_printf(out, "%u", event->fields[j].style);
			traza_text_printf(out, " %.*s", (int)strcspn(event->name, "\n"),
					  event->name);
		}
		traza_text_add(out, "\n");
	}
}

static struct traza_error *restore_line(struct traza_kplan *plan, char *line)
{
	TRAZA_AUTO(kevent) struct traza_kevent *event = NULL;
	const char *group = strsep(&line, " ");
	const char *name = strsep(&line, " ");
	const char *styles = strsep(&line, " ");

	if (!name || strchr(group, '/') || strchr(name, '/') || (styles && !line))
		return traza_error_new(TRAZA_ERR_CORRUPT, "the list of kernel events is damaged");
	TRAZA_TRY(traza_kevent_load(plan->tracefs, group, name, &event));
	if (!styles)
		return traza_kplan_add(plan, &event);
	for (size_t i = 0; i < event->field_count && i + 1 < strlen(styles); i++)
		event->fields[i].style = (uint8_t)(styles[i + 1] - '0') & TRAZA_KFIELD_FLOAT;
	free(event->name);
	event->name = strdup(line);
	return event->name ? traza_kplan_add(plan, &event) : traza_error_nomem();
}

struct traza_error *traza_kplan_restore(struct traza_kplan *plan, const char *saved)
{
	TRAZA_AUTO(heap) char *copy = strdup(saved);

	if (!copy)
		return traza_error_nomem();
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		if (*line)
			TRAZA_TRY(restore_line(plan, line));
	}
	return NULL;
}
