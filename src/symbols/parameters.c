#include "symbols/parameters.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/nearest.h"

#define ASSUMED_COUNT 6

static const struct type {
	const char *name;
	enum traza_argument_kind kind;
	uint8_t size; /* 0 for that of a pointer */
} types[] = {
	{ "i8", TRAZA_ARGUMENT_SIGNED, 1 },	{ "i16", TRAZA_ARGUMENT_SIGNED, 2 },
	{ "i32", TRAZA_ARGUMENT_SIGNED, 4 },	{ "i64", TRAZA_ARGUMENT_SIGNED, 8 },
	{ "u8", TRAZA_ARGUMENT_UNSIGNED, 1 },	{ "u16", TRAZA_ARGUMENT_UNSIGNED, 2 },
	{ "u32", TRAZA_ARGUMENT_UNSIGNED, 4 },	{ "u64", TRAZA_ARGUMENT_UNSIGNED, 8 },
	{ "x8", TRAZA_ARGUMENT_HEX, 1 },	{ "x16", TRAZA_ARGUMENT_HEX, 2 },
	{ "x32", TRAZA_ARGUMENT_HEX, 4 },	{ "x64", TRAZA_ARGUMENT_HEX, 8 },
	{ "float", TRAZA_ARGUMENT_FLOAT, 4 },	{ "double", TRAZA_ARGUMENT_FLOAT, 8 },
	{ "string", TRAZA_ARGUMENT_STRING, 0 }, { "pointer", TRAZA_ARGUMENT_HEX, 0 },
	{ "int", TRAZA_ARGUMENT_SIGNED, 4 },	{ "long", TRAZA_ARGUMENT_SIGNED, 0 },
};

const char *traza_argument_type_name(const struct traza_argument *argument)
{
	for (size_t i = 0; i < TRAZA_COUNT(types); i++) {
		if (types[i].kind == argument->kind &&
		    (types[i].size == argument->size || !types[i].size))
			return types[i].name;
	}
	return "?";
}

/* tracefs keeps the names that begin with common_ and __probe_ for itself. */
static bool is_name(const char *name, size_t length)
{
	if (length == 0 || length > TRAZA_ARGUMENT_NAME_MAX || isdigit((uint8_t)name[0]) ||
	    (length >= 7 && memcmp(name, "common_", 7) == 0) ||
	    (length >= 8 && memcmp(name, "__probe_", 8) == 0))
		return false;
	for (size_t i = 0; i < length; i++) {
		if ((uint8_t)name[i] > 127 || (!isalnum((uint8_t)name[i]) && name[i] != '_'))
			return false;
	}
	return true;
}

static bool is_taken(const struct traza_parameters *parameters, size_t before, const char *name)
{
	for (size_t i = 0; i < before; i++) {
		if (!parameters->items[i].unwanted &&
		    strcmp(parameters->items[i].argument.name, name) == 0)
			return true;
	}
	return false;
}

struct traza_parameter *traza_parameters_add(struct traza_parameters *parameters, const char *name,
					     enum traza_argument_kind kind, uint64_t size)
{
	size_t index = parameters->count;

	if (index == TRAZA_ARGUMENTS_MAX) {
		parameters->has_more = true;
		return NULL;
	}

	struct traza_parameter *added = &parameters->items[parameters->count++];
	bool fits = size == 4 || size == 8 ||
		    (kind != TRAZA_ARGUMENT_FLOAT && (size == 1 || size == 2));
	char *own = added->argument.name;

	*added =
		(struct traza_parameter){ { "", kind, fits ? (uint8_t)size : 8 }, .opaque = !fits };
	if (name && is_name(name, strlen(name)) && !is_taken(parameters, index, name))
		memcpy(own, name, strlen(name));
	for (unsigned int n = (unsigned int)index; !own[0] || is_taken(parameters, index, own); n++)
		snprintf(own, sizeof(added->argument.name), "arg%u", n);
	return added;
}

void traza_parameters_assume(struct traza_parameters *parameters,
			     const struct traza_machine *machine, bool result)
{
	uint8_t word = machine ? machine->word : sizeof(long);

	if (result)
		traza_parameters_add(parameters, "ret", TRAZA_ARGUMENT_SIGNED, word);
	for (int i = 0; !result && i < ASSUMED_COUNT; i++)
		traza_parameters_add(parameters, NULL, TRAZA_ARGUMENT_HEX, word);
}

static char *trim(char *text)
{
	text += strspn(text, " ");
	for (size_t length = strlen(text); length > 0 && text[length - 1] == ' ';)
		text[--length] = '\0';
	return text;
}

static struct traza_error *set_type(struct traza_parameter *parameter, const char *name,
				    uint8_t word, bool fixed)
{
	struct traza_nearest nearest = TRAZA_NEAREST(name);
	struct traza_argument *argument = &parameter->argument;

	for (const struct type *type = types; type < types + TRAZA_COUNT(types); type++) {
		uint8_t size = type->size ?: word;

		traza_nearest_offer(&nearest, type->name);
		if (strcmp(type->name, name) != 0)
			continue;
		/* What lies beyond the value that a note describes is not defined. */
		if (fixed && size > argument->size && parameter->fetch.kind != TRAZA_FETCH_CONSTANT)
			return traza_error_new(TRAZA_ERR_USAGE,
					       "%s has %u byte%s, which is too few for %s",
					       argument->name, argument->size,
					       argument->size == 1 ? "" : "s", name);
		argument->kind = type->kind;
		argument->size = size;
		parameter->opaque = false;
		return NULL;
	}
	return traza_error_hint(
		traza_error_new(TRAZA_ERR_USAGE, "there is no type '%s'; the nearest is '%s'", name,
				nearest.best),
		"the types are i8 to i64, u8 to u64, x8 to x64, int, long, pointer, float, double and string");
}

/* @entry is NAME, NAME:TYPE, :TYPE, _ or nothing. */
static struct traza_error *apply(struct traza_parameters *parameters, size_t index, char *entry,
				 uint8_t word, bool fixed)
{
	struct traza_parameter *parameter = &parameters->items[index];
	const char *name = trim(strsep(&entry, ":"));

	if (strcmp(name, "_") == 0)
		parameter->unwanted = true;
	else if (is_name(name, strlen(name)))
		memcpy(parameter->argument.name, name, strlen(name) + 1);
	else if (name[0])
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"'%s' cannot name an argument: write NAME or NAME:TYPE, with up to %d letters, digits and underscores",
			name, TRAZA_ARGUMENT_NAME_MAX);
	if (!parameter->unwanted && is_taken(parameters, index, parameter->argument.name))
		return traza_error_new(TRAZA_ERR_USAGE, "two arguments are called %s",
				       parameter->argument.name);
	return entry ? set_type(parameter, trim(entry), word, fixed) : NULL;
}

struct traza_error *traza_parameters_retype(struct traza_parameters *parameters, const char *list,
					    size_t length, uint8_t word, bool fixed)
{
	TRAZA_AUTO(heap) char *copy = strndup(list, length);
	size_t count = 0;

	if (!copy)
		return traza_error_nomem();
	for (char *rest = trim(copy)[0] ? copy : NULL; rest; count++) {
		if (count == parameters->count &&
		    (fixed || !traza_parameters_add(parameters, NULL, TRAZA_ARGUMENT_HEX, word)))
			return traza_error_new(TRAZA_ERR_USAGE,
					       "the list is too long: there %s %zu argument%s",
					       !fixed	    ? "can be"
					       : count == 1 ? "is"
							    : "are",
					       count, count == 1 ? "" : "s");
		TRAZA_TRY(apply(parameters, count, strsep(&rest, ","), word, fixed));
	}
	parameters->count = count;
	parameters->has_more = false;
	return NULL;
}

static struct traza_fetch obstacle(const char *why)
{
	return (struct traza_fetch){ .obstacle = why };
}

/* What the arguments so far have used up. */
struct call {
	const struct traza_machine *machine;
	size_t integers;
	size_t floats;
	int64_t slot;
	bool lost;
};

static struct traza_fetch place_argument(struct call *call, const struct traza_parameter *parameter)
{
	const struct traza_machine *machine = call->machine;
	bool is_float = parameter->argument.kind == TRAZA_ARGUMENT_FLOAT;
	int64_t slot = call->slot;

	if (call->lost)
		return obstacle("it follows an argument that is no number or pointer");
	call->lost = parameter->opaque;
	if (parameter->opaque)
		return obstacle("it is no number or pointer");
	if (is_float && call->floats++ < machine->float_registers)
		return obstacle("it is in a floating-point register");
	if (!is_float && call->integers < TRAZA_COUNT(machine->arguments) &&
	    machine->arguments[call->integers])
		return (struct traza_fetch){ TRAZA_FETCH_REGISTER,
					     machine->arguments[call->integers++] };
	call->slot += MAX(parameter->argument.size, machine->word);
	return (struct traza_fetch){ TRAZA_FETCH_MEMORY, machine->stack, .offset = slot };
}

static struct traza_fetch place_result(const struct traza_machine *machine,
				       const struct traza_parameter *parameter)
{
	if (parameter->opaque)
		return obstacle("it is no number or pointer");
	if (parameter->argument.kind == TRAZA_ARGUMENT_FLOAT)
		return obstacle("it is in a floating-point register");
	if (parameter->argument.size > machine->word)
		return obstacle("it is in two registers");
	return (struct traza_fetch){ TRAZA_FETCH_REGISTER, machine->result };
}

void traza_parameters_place(struct traza_parameters *parameters,
			    const struct traza_machine *machine, bool result)
{
	struct call call = { machine, .slot = machine ? machine->first_slot : 0 };

	if (machine && parameters->large_result && machine->result_in_memory)
		place_argument(&call, &(struct traza_parameter){ .argument.size = machine->word });
	for (size_t i = 0; i < parameters->count; i++) {
		struct traza_parameter *parameter = &parameters->items[i];

		parameter->fetch = !machine ? obstacle("this processor's calls are not known")
				   : result ? place_result(machine, parameter)
					    : place_argument(&call, parameter);
	}
}
