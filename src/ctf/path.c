/* Paths to fields: see fields.h. */
#include "ctf/fields.h"

#include <string.h>

#include "ctf/flat.h"

#define MAX_STRINGS_BEFORE 8

struct step {
	const char *name; /* NULL for an element */
	uint64_t index;	  /* of the element, or of the member in @parent */
	/* Below a variant a step can meet several structures; this is the one that @index is for.
	 */
	const struct traza_field_class *parent;
};

struct traza_path {
	enum traza_scope scope;
	/* If it is direct: its class, and the fixed bytes before each string on the way and itself.
	 */
	const struct traza_field_class *direct;
	size_t strings;
	uint32_t skips[MAX_STRINGS_BEFORE + 1];

	char *names;
	size_t count;
	struct step steps[];
};

/* Cuts path->names into steps. Returns false if it is no path. */
static bool split(struct traza_path *path)
{
	char *at = path->names;

	for (char joint = '.'; joint; at++) {
		struct step *step = &path->steps[path->count++];

		if (joint == '.') {
			step->name = at;
			at += strcspn(at, ".[");
		} else {
			if (joint != '[' || *at < '0' || *at > '9')
				return false;
			step->index = strtoull(at, &at, 10);
			if (*at++ != ']')
				return false;
		}
		joint = *at;
		*at = '\0';
	}
	return true;
}

static bool is_blob(const struct traza_field_class *class)
{
	return class->kind == TRAZA_FIELD_STATIC_BLOB || class->kind == TRAZA_FIELD_DYNAMIC_BLOB;
}

static bool names_option(const struct step *step, const struct traza_member *option)
{
	return step->name && option->name && strcmp(step->name, option->name) == 0;
}

/* Whether the steps from @step to @end can lead anywhere in @class. */
static bool resolve(const struct traza_field_class *class, struct step *step, struct step *end)
{
	if (step == end)
		return true;
	if (class->kind == TRAZA_FIELD_OPTIONAL)
		return resolve(class->element, step, end);
	if (class->kind == TRAZA_FIELD_VARIANT) {
		for (uint32_t i = 0; i < class->member_count; i++) {
			const struct traza_member *option = &class->members[i];

			if (resolve(option->class, step + names_option(step, option), end))
				return true;
		}
		return false;
	}
	if (!step->name)
		return is_blob(class) ? step + 1 == end
				      : traza_field_is_array(class) &&
						resolve(class->element, step + 1, end);

	int index = traza_field_member(class, step->name);

	if (index < 0)
		return false;
	step->parent = class;
	step->index = (uint64_t)index;
	return resolve(class->members[index].class, step + 1, end);
}

/* @wanted has a bit for each scope to look in. */
static bool find_scope(struct traza_path *path, const struct traza_kind *kind, unsigned int wanted)
{
	static const enum traza_scope scopes[] = {
		TRAZA_SCOPE_PAYLOAD,
		TRAZA_SCOPE_SPECIFIC_CONTEXT,
		TRAZA_SCOPE_COMMON_CONTEXT,
		TRAZA_SCOPE_PACKET_CONTEXT,
	};

	for (size_t i = 0; i < TRAZA_COUNT(scopes); i++) {
		const struct traza_field_class *class =
			traza_model_scope(kind->trace->model, kind->class, scopes[i]);

		path->scope = scopes[i];
		if (class && (wanted & 1U << scopes[i]) &&
		    resolve(class, path->steps, path->steps + path->count))
			return true;
	}
	return false;
}

/* Measures @class up to @target, and sets path->direct there. Returns false if it must stop. */
static bool measure(struct traza_path *path, const struct traza_field_class *class,
		    const struct traza_field_class *target)
{
	uint32_t *skip = &path->skips[path->strings];

	if (!class)
		return true;
	if (class->alignment > 8 || *skip > TRAZA_MAX_EVENT_BYTES ||
	    class->length > TRAZA_MAX_EVENT_BYTES)
		return false;
	if (class->kind == TRAZA_FIELD_STRUCT) {
		for (uint32_t i = 0; i < class->member_count; i++) {
			if (!measure(path, class->members[i].class, target))
				return false;
		}
		return true;
	}
	if (!traza_field_is_flat(class))
		return false;
	if (class == target) {
		path->direct = class;
		return false;
	}
	if (class->kind == TRAZA_FIELD_STRING)
		return path->strings++ < MAX_STRINGS_BEFORE;
	*skip += traza_field_is_fixed(class) ? class->bits / 8 : (uint32_t) class->length;
	return true;
}

static void find_direct_way(struct traza_path *path, const struct traza_kind *kind)
{
	const struct traza_model *model = kind->trace->model;
	const struct traza_field_class *target = traza_model_scope(model, kind->class, path->scope);

	for (size_t i = 0; i < path->count; i++) {
		if (path->steps[i].parent != target)
			return;
		target = target->members[path->steps[i].index].class;
	}
	for (int scope = TRAZA_SCOPE_COMMON_CONTEXT; scope <= (int)path->scope; scope++) {
		const struct traza_field_class *class =
			traza_model_scope(model, kind->class, scope);

		/* Only a scope that starts on a byte has its fields at whole bytes. */
		if ((class && class->alignment != 8) || !measure(path, class, target))
			return;
	}
}

static struct traza_error *new_path(const struct traza_kind *kind, unsigned int scopes,
				    const char *text, struct traza_path **out)
{
	size_t most = 1;

	for (const char *at = text; *at; at++)
		most += *at == '.' || *at == '[';

	TRAZA_AUTO(path)
	struct traza_path *path = calloc(1, sizeof(*path) + most * sizeof(path->steps[0]));

	if (!path)
		return traza_error_nomem();
	path->names = strdup(text);
	if (!path->names)
		return traza_error_nomem();
	*out = NULL;
	if (split(path) && find_scope(path, kind, scopes)) {
		find_direct_way(path, kind);
		*out = TRAZA_MOVE(path);
	}
	return NULL;
}

struct traza_error *traza_path_new(const struct traza_kind *kind, const char *text,
				   struct traza_path **out)
{
	return new_path(kind, ~0U, text, out);
}

struct traza_error *traza_path_new_in(const struct traza_kind *kind, enum traza_scope scope,
				      const char *text, struct traza_path **out)
{
	return new_path(kind, 1U << scope, text, out);
}

bool traza_path_is_direct(const struct traza_path *path)
{
	return path->direct;
}

const struct traza_field_class *traza_path_direct_class(const struct traza_path *path)
{
	return path->direct;
}

void traza_path_read(const struct traza_path *path, const struct traza_event *event,
		     struct traza_value *value)
{
	const char *at = traza_flat_start(event) + path->skips[0];

	for (size_t i = 1; i <= path->strings; i++)
		at += strlen(at) + 1 + path->skips[i];
	traza_flat_read(at, path->direct, value);
}

static struct traza_value take_step(const struct traza_value *value, const struct step *step)
{
	static const struct traza_field_class byte = {
		.kind = TRAZA_FIELD_INTEGER, .alignment = 8, .min_bits = 8, .bits = 8, .base = 16
	};
	const struct traza_field_class *class = value->class;

	if (step->name) {
		int index = class == step->parent ? (int)step->index
						  : traza_field_member(class, step->name);

		if (index >= 0)
			return value->items[index];
	} else if (traza_field_is_array(class) && step->index < value->count) {
		return traza_value_element(value, (uint32_t)step->index);
	} else if (is_blob(class) && step->index < value->count) {
		return (struct traza_value){ .class = &byte, .u = value->bytes[step->index] };
	}
	return (struct traza_value){ 0 };
}

struct traza_value traza_path_get(const struct traza_path *path, const struct traza_fields *fields)
{
	const struct step *step = path->steps;
	const struct step *end = step + path->count;
	struct traza_value value = fields->scopes[path->scope];

	while (value.class) {
		if (value.class->kind == TRAZA_FIELD_OPTIONAL) {
			value = value.count ? value.items[0] : (struct traza_value){ 0 };
		} else if (value.class->kind == TRAZA_FIELD_VARIANT) {
			step += step < end &&
				names_option(step, &value.class->members[value.count]);
			value = value.items[0];
		} else if (step < end) {
			value = take_step(&value, step++);
		} else {
			break;
		}
	}
	return value;
}

void traza_path_free(struct traza_path *path)
{
	if (path)
		free(path->names);
	free(path);
}
