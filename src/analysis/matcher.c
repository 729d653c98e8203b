#include "analysis/matcher.h"

#include <string.h>

#include "analysis/pairs.h"

/* A filter's slot is a variable, or this plus the number of a path. */
#define FIRST_PATH_SLOT (TRAZA_VAR_LEVEL + 1)

struct resolver {
	const struct traza_kind *kind;
	struct traza_binding *binding;
	struct traza_error *err;
	const struct traza_matcher *matcher; /* may be NULL */
};

static int32_t resolve_path(struct resolver *resolver, const char *text)
{
	struct traza_binding *binding = resolver->binding;
	TRAZA_AUTO(path) struct traza_path *path = NULL;

	for (size_t i = 0; i < binding->path_count; i++) {
		if (strcmp(binding->paths[i].text, text) == 0)
			return (int32_t)(FIRST_PATH_SLOT + i);
	}
	if (!resolver->err)
		resolver->err = traza_path_new(resolver->kind, text, &path);
	if (!path)
		return TRAZA_SLOT_LACKS;

	TRAZA_AUTO(heap) char *copy = strdup(text);

	if (!copy || !traza_array_reserve(&binding->paths, &binding->path_capacity,
					  binding->path_count + 1, sizeof(*binding->paths))) {
		resolver->err = traza_error_nomem();
		return TRAZA_SLOT_LACKS;
	}

	bool direct = traza_path_is_direct(path);

	binding->paths[binding->path_count] =
		(struct traza_bound_path){ TRAZA_MOVE(copy), TRAZA_MOVE(path), direct };
	binding->needs_fields |= !direct;
	return (int32_t)(FIRST_PATH_SLOT + binding->path_count++);
}

static bool has_variable(const struct traza_kind *kind, enum traza_variable variable)
{
	struct traza_origin origin = traza_kind_origin(kind);

	switch (variable) {
	case TRAZA_VAR_PID:
		return origin.pid >= 0;
	case TRAZA_VAR_TID:
		return origin.tid >= 0;
	case TRAZA_VAR_COMM:
		return origin.comm;
	case TRAZA_VAR_CPU:
		return origin.cpu >= 0;
	default:
		return traza_kind_pairing(kind) & TRAZA_PAIRING_END;
	}
}

static int32_t resolve(void *context, enum traza_variable variable, const char *path)
{
	struct resolver *resolver = context;

	if (variable == TRAZA_VAR_FIELD)
		return resolve_path(resolver, path);
	if (resolver->matcher && (variable == TRAZA_VAR_DURATION ? resolver->matcher->timed
								 : !!resolver->matcher->origin))
		return (int32_t)variable;
	if (!has_variable(resolver->kind, variable))
		return TRAZA_SLOT_LACKS;
	resolver->binding->needs_fields |= traza_kind_has_origin(resolver->kind);
	return (int32_t)variable;
}

static struct traza_subject subject_of(const struct traza_kind *kind, struct resolver *resolver)
{
	const struct traza_event_class *class = kind->class;
	bool has_level = class->has_log_level && class->log_level >= 0 && class->log_level < 256;

	return (struct traza_subject){
		.name = kind->name,
		.kernel = kind->trace->kernel,
		.level = has_level ? (int)class->log_level : TRAZA_LEVEL_UNKNOWN,
		.resolve = resolve,
		.context = resolver,
		.uri = class->emf_uri,
	};
}

static void traza_binding_cleanup(struct traza_binding *binding)
{
	for (size_t i = 0; i < binding->path_count; i++) {
		free(binding->paths[i].text);
		traza_path_free(binding->paths[i].path);
	}
	free(binding->paths);
	free(binding->filter);
	*binding = (struct traza_binding){ 0 };
}

TRAZA_NOINLINE static struct traza_error *bind_kind(const struct traza_matcher *matcher,
						    const struct traza_kind *kind,
						    struct traza_binding *binding)
{
	const struct traza_rules *rules = matcher->rules;
	struct resolver resolver = { kind, binding, .matcher = matcher };
	struct traza_subject subject = subject_of(kind, &resolver);
	size_t size = 0;

	binding->verdict = traza_rules_bind(rules, &subject, NULL, 0, &size);
	if (!resolver.err && binding->verdict == TRAZA_VERDICT_FILTER) {
		binding->filter = malloc(size);
		if (!binding->filter)
			return traza_error_nomem();
		traza_rules_bind(rules, &subject, binding->filter, size, &size);
	}
	binding->bound = !resolver.err;
	return resolver.err;
}

struct candidate {
	const struct traza_event *event;
	const struct traza_binding *binding;
	const struct traza_fields *fields;
	int64_t duration;
	const struct traza_origin *origin;
};

TRAZA_INLINE void read_value(const struct candidate *candidate, int32_t slot,
			     struct traza_value *value)
{
	const struct traza_bound_path *bound = &candidate->binding->paths[slot - FIRST_PATH_SLOT];

	if (bound->direct)
		traza_path_read(bound->path, candidate->event, value);
	else
		*value = traza_path_get(bound->path, candidate->fields);
}

TRAZA_INLINE struct traza_operand read_field(const struct candidate *candidate, int32_t slot)
{
	struct traza_value value;

	read_value(candidate, slot, &value);

	const struct traza_field_class *class = value.class;

	if (!class || class->kind >= TRAZA_FIELD_STATIC_BLOB)
		return traza_operand_absent();
	if (traza_field_is_string(class))
		return traza_operand_text(value.text, value.count);
	if (class->kind == TRAZA_FIELD_FLOAT)
		return traza_operand_float(value.f);
	if (class->kind == TRAZA_FIELD_BOOL)
		return traza_operand_unsigned(value.u != 0);
	return class->is_signed ? traza_operand_signed(value.i) : traza_operand_unsigned(value.u);
}

static struct traza_operand if_known(int64_t number)
{
	return number < 0 ? traza_operand_absent() : traza_operand_signed(number);
}

static inline struct traza_operand read_operand(void *context, int32_t slot)
{
	const struct candidate *candidate = context;

	if (slot >= FIRST_PATH_SLOT)
		return read_field(candidate, slot);
	if (slot == TRAZA_VAR_DURATION)
		return if_known(candidate->duration);

	struct traza_origin origin =
		candidate->origin ? *candidate->origin
				  : traza_event_origin(candidate->event, candidate->fields);

	if (slot == TRAZA_VAR_COMM)
		return origin.comm ? traza_operand_text(origin.comm, origin.comm_length)
				   : traza_operand_absent();
	return if_known(slot == TRAZA_VAR_PID	? origin.pid
			: slot == TRAZA_VAR_TID ? origin.tid
						: origin.cpu);
}

static const char *read_label(void *context, int32_t slot, unsigned int index)
{
	struct traza_value value = { 0 };

	if (slot >= FIRST_PATH_SLOT)
		read_value(context, slot, &value);
	return traza_value_label(&value, index);
}

struct traza_error *traza_matcher_evaluate(struct traza_matcher *matcher,
					   const struct traza_event *event, int64_t duration,
					   bool *selected)
{
	if (!traza_array_reserve(&matcher->bindings, &matcher->capacity, event->kind->index + 1,
				 sizeof(*matcher->bindings)))
		return traza_error_nomem();

	struct traza_binding *binding = &matcher->bindings[event->kind->index];
	struct candidate candidate = { event, binding, &matcher->fields, duration,
				       matcher->origin };

	if (!binding->bound)
		TRAZA_TRY(bind_kind(matcher, event->kind, binding));
	*selected = binding->verdict == TRAZA_VERDICT_ALWAYS;
	if (binding->verdict != TRAZA_VERDICT_FILTER)
		return NULL;
	if (binding->needs_fields)
		TRAZA_TRY(traza_fields_decode(&matcher->fields, event));
	*selected = traza_filter_passes(binding->filter, read_operand, read_label, &candidate);
	return NULL;
}

void traza_matcher_cleanup(struct traza_matcher *matcher)
{
	for (size_t i = 0; i < matcher->capacity; i++)
		traza_binding_cleanup(&matcher->bindings[i]);
	free(matcher->bindings);
	traza_fields_cleanup(&matcher->fields);
	*matcher = (struct traza_matcher){ .rules = matcher->rules };
}

bool traza_rules_may_take(const struct traza_rules *rules, const struct traza_kind *kind)
{
	struct traza_subject subject = subject_of(kind, NULL);

	return traza_rules_take_name(rules, &subject);
}

struct names {
	const char **items;
	size_t count;
	size_t capacity;
};

static void traza_names_cleanup(struct names *names)
{
	free(names->items);
}

static struct traza_error *offer(struct traza_audit *audit, const struct traza_kind *kind,
				 struct names *names)
{
	TRAZA_AUTO(binding) struct traza_binding binding = { 0 };
	struct resolver resolver = { kind, &binding };
	struct traza_subject subject = subject_of(kind, &resolver);

	names->count = 0;
	for (int scope = TRAZA_SCOPE_PAYLOAD; scope >= TRAZA_SCOPE_PACKET_CONTEXT; scope--) {
		const struct traza_field_class *class =
			traza_model_scope(kind->trace->model, kind->class, scope);

		for (uint32_t i = 0; class && !class->hidden && i < class->member_count; i++) {
			if (!traza_array_reserve(&names->items, &names->capacity, names->count + 1,
						 sizeof(*names->items)))
				return traza_error_nomem();
			if (!class->members[i].class->hidden)
				names->items[names->count++] = class->members[i].name;
		}
	}
	traza_audit_offer(audit, &subject, names->items, names->count);
	return resolver.err;
}

struct traza_error *traza_rules_audit(const struct traza_rules *rules,
				      const struct traza_reader *reader, struct traza_audit **out)
{
	TRAZA_AUTO(audit) struct traza_audit *audit = NULL;
	TRAZA_AUTO(names) struct names names = { 0 };

	TRAZA_TRY(traza_audit_new(rules, &audit));
	for (size_t i = 0; rules->count && i < traza_reader_kind_count(reader); i++)
		TRAZA_TRY(offer(audit, traza_reader_kind(reader, i), &names));
	*out = TRAZA_MOVE(audit);
	return NULL;
}
