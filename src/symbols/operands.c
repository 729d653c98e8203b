#include "symbols/operands.h"

#include <ctype.h>
#include <elf.h>
#include <string.h>

#define NOT_UNDERSTOOD "its operand is not understood"

/* The functions that parse return NULL, or why the operand is out of reach. */
struct scanner {
	const char *at;
	const char *end;
	const struct traza_operand_site *site;
	uint8_t register_size; /* of the latest one */
};

/* A sum of numbers and at most one symbol. */
struct sum {
	uint64_t value;
	bool has_symbol;
};

static char peek(struct scanner *scanner)
{
	while (scanner->at < scanner->end && *scanner->at == ' ')
		scanner->at++;
	return scanner->at < scanner->end ? *scanner->at : '\0';
}

static bool skip(struct scanner *scanner, char wanted)
{
	if (peek(scanner) != wanted)
		return false;
	scanner->at++;
	return true;
}

static size_t take_word(struct scanner *scanner, const char **word)
{
	peek(scanner);
	*word = scanner->at;
	while (scanner->at < scanner->end &&
	       (isalnum((uint8_t)*scanner->at) || strchr("_.$", *scanner->at)))
		scanner->at++;
	return (size_t)(scanner->at - *word);
}

static const char *take_sum(struct scanner *scanner, struct sum *sum)
{
	const struct traza_operand_site *site = scanner->site;

	do {
		bool negative = !skip(scanner, '+') && skip(scanner, '-');
		const char *word;
		size_t length = take_word(scanner, &word);
		uint64_t value = 0;
		char *after;

		if (length == 0)
			return NOT_UNDERSTOOD;
		if (isdigit((uint8_t)word[0])) {
			value = strtoull(word, &after, 0);
			if (after != word + length)
				return NOT_UNDERSTOOD;
		} else if (negative || sum->has_symbol || peek(scanner) == '@') {
			return NOT_UNDERSTOOD;
		} else if (site->find_symbol &&
			   site->find_symbol(site->context, word, length, &value)) {
			sum->has_symbol = true;
		} else {
			return "it is a variable that the file's symbols do not locate";
		}
		sum->value += negative ? -value : value;
	} while (peek(scanner) == '+' || peek(scanner) == '-');
	return NULL;
}

static const char *take_register(struct scanner *scanner, const struct traza_register **out,
				 uint8_t *shift)
{
	const char *name;
	size_t length = take_word(scanner, &name);
	bool arm = scanner->site->machine->elf_machine == EM_AARCH64;

	*out = traza_machine_register(scanner->site->machine, name, length, &scanner->register_size,
				      shift);
	if (*out)
		return NULL;
	if (length == 0)
		return NOT_UNDERSTOOD;
	if (peek(scanner) == ':')
		return "it is a thread-local variable";
	if (arm ? length > 1 && strchr("bhsdqv", name[0]) && isdigit((uint8_t)name[1])
		: (length > 3 && memcmp(name + 1, "mm", 2) == 0) ||
			    (length == 2 && memcmp(name, "st", 2) == 0))
		return "it is in a floating-point register";
	return NOT_UNDERSTOOD;
}

/* A register of an address. Only whole ones are, since the kernel would not cut it. */
static const char *take_pointer(struct scanner *scanner, const struct traza_register **out)
{
	uint8_t shift;

	return take_register(scanner, out, &shift)
		       ?: (scanner->register_size == scanner->site->machine->word ? NULL
										  : NOT_UNDERSTOOD);
}

/* After the "(" of (BASE), (BASE,INDEX) or (BASE,INDEX,SCALE). BASE may be missing. */
static const char *take_x86_address(struct scanner *scanner, struct traza_fetch *fetch)
{
	const char *why = skip(scanner, '%') ? take_pointer(scanner, &fetch->base) : NULL;
	struct sum scale = { 1 };

	if (!why && skip(scanner, ','))
		why = skip(scanner, '%') ? take_pointer(scanner, &fetch->index) : NOT_UNDERSTOOD;
	if (!why && fetch->index && skip(scanner, ',')) {
		scale.value = 0;
		why = take_sum(scanner, &scale);
	}
	if (why)
		return why;
	fetch->scale = fetch->index ? (uint8_t)scale.value : 0;
	return skip(scanner, ')') && scale.value <= 8 && __builtin_popcountll(scale.value) == 1
		       ? NULL
		       : NOT_UNDERSTOOD;
}

static const char *take_x86(struct scanner *scanner, struct traza_fetch *fetch)
{
	const struct traza_register *instruction = scanner->site->machine->instruction;
	struct sum sum = { 0 };

	if (skip(scanner, '%')) {
		fetch->kind = TRAZA_FETCH_REGISTER;
		return take_register(scanner, &fetch->base, &fetch->shift);
	}
	fetch->kind = skip(scanner, '$') ? TRAZA_FETCH_CONSTANT : TRAZA_FETCH_MEMORY;

	const char *why = peek(scanner) == '(' ? NULL : take_sum(scanner, &sum);

	if (!why && fetch->kind == TRAZA_FETCH_MEMORY && skip(scanner, '('))
		why = take_x86_address(scanner, fetch);
	fetch->offset = (int64_t)sum.value;
	if (why || fetch->kind == TRAZA_FETCH_CONSTANT)
		return why;
	/* Beside another base, a symbol's address is final: only unmovable code has that form. */
	if (fetch->base && fetch->base != instruction)
		return NULL;
	fetch->base = instruction;
	fetch->offset = (int64_t)(sum.value - scanner->site->address);
	return sum.has_symbol ? NULL : NOT_UNDERSTOOD;
}

static bool starts_number(struct scanner *scanner)
{
	return skip(scanner, '#') || peek(scanner) == '-' || isdigit((uint8_t)peek(scanner));
}

/* After the "[" of [BASE], [BASE, OFFSET], [BASE, INDEX] or [BASE, INDEX, lsl SHIFT]. */
static const char *take_arm64_address(struct scanner *scanner, struct traza_fetch *fetch)
{
	const char *why = take_pointer(scanner, &fetch->base);
	struct sum offset = { 0 }, shift = { 0 };
	const char *word;

	if (!why && skip(scanner, ','))
		why = starts_number(scanner) ? take_sum(scanner, &offset)
					     : take_pointer(scanner, &fetch->index);
	if (!why && fetch->index && skip(scanner, ','))
		why = take_word(scanner, &word) == 3 && memcmp(word, "lsl", 3) == 0 &&
				      starts_number(scanner)
			      ? take_sum(scanner, &shift)
			      : NOT_UNDERSTOOD;
	if (why || shift.value > 3 || !skip(scanner, ']'))
		return why ?: NOT_UNDERSTOOD;
	fetch->offset = (int64_t)offset.value;
	fetch->scale = fetch->index ? (uint8_t)(1U << shift.value) : 0;
	return NULL;
}

static const char *take_arm64(struct scanner *scanner, struct traza_fetch *fetch)
{
	struct sum sum = { 0 };

	if (skip(scanner, '[')) {
		fetch->kind = TRAZA_FETCH_MEMORY;
		return take_arm64_address(scanner, fetch);
	}
	fetch->kind = TRAZA_FETCH_CONSTANT;
	if (starts_number(scanner)) {
		const char *why = take_sum(scanner, &sum);

		fetch->offset = (int64_t)sum.value;
		return why;
	}
	if (scanner->end - scanner->at == 3 && strchr("xw", scanner->at[0]) &&
	    memcmp(scanner->at + 1, "zr", 2) == 0) {
		scanner->at = scanner->end;
		return NULL;
	}
	fetch->kind = TRAZA_FETCH_REGISTER;
	return take_register(scanner, &fetch->base, &fetch->shift);
}

/* Takes "SIZE@", "-SIZE@" or "SIZEf@". The oldest notes have none, and mean a long. */
static struct traza_parameter *add_sized(struct scanner *scanner, struct traza_parameters *out)
{
	const struct traza_machine *machine = scanner->site->machine;
	bool is_signed = scanner->at[0] == '-';
	const char *digits = scanner->at + is_signed;
	const char *after = digits + strspn(digits, "0123456789");
	bool is_float = *after == 'f';

	if (after == digits || after[is_float] != '@')
		return traza_parameters_add(out, NULL, TRAZA_ARGUMENT_SIGNED,
					    machine ? machine->word : sizeof(long));
	scanner->at = after + is_float + 1;
	return traza_parameters_add(out, NULL,
				    is_float	? TRAZA_ARGUMENT_FLOAT
				    : is_signed ? TRAZA_ARGUMENT_SIGNED
						: TRAZA_ARGUMENT_UNSIGNED,
				    strtoull(digits, NULL, 10));
}

static const char *take_operand(struct scanner *scanner, struct traza_parameter *parameter)
{
	const struct traza_machine *machine = scanner->site->machine;
	struct traza_fetch *fetch = &parameter->fetch;

	if (!machine)
		return "this processor's operands are not known";
	if (parameter->opaque)
		return "it is no number of 1, 2, 4 or 8 bytes";

	const char *why = machine->elf_machine == EM_AARCH64 ? take_arm64(scanner, fetch)
							     : take_x86(scanner, fetch);

	if (why || peek(scanner))
		return why ?: NOT_UNDERSTOOD;
	if (fetch->kind == TRAZA_FETCH_REGISTER && parameter->argument.size > machine->word)
		return "it is in two registers";
	if (fetch->kind == TRAZA_FETCH_MEMORY && fetch->offset != (int32_t)fetch->offset)
		return NOT_UNDERSTOOD;
	return NULL;
}

/* Spaces part operands, except inside brackets. */
static const char *end_of_operand(const char *at)
{
	for (bool inside = false; *at && (inside || *at != ' '); at++) {
		if (strchr("([])", *at))
			inside = *at == '(' || *at == '[';
	}
	return at;
}

void traza_operands_parse(const char *text, const struct traza_operand_site *site,
			  struct traza_parameters *out)
{
	/* The first version of the notes wrote a colon for no arguments. */
	while (*(text += strspn(text, " ")) && strcmp(text, ":") != 0) {
		struct scanner scanner = { text, end_of_operand(text), site };
		struct traza_parameter *parameter = add_sized(&scanner, out);

		if (!parameter)
			return;

		const char *why = take_operand(&scanner, parameter);

		if (why)
			parameter->fetch = (struct traza_fetch){ .obstacle = why };
		text = scanner.end;
	}
}
