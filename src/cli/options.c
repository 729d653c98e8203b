#include "cli/options.h"

#include <assert.h>
#include <string.h>

#include "base/nearest.h"
#include "base/program.h"
#include "base/units.h"

struct parser {
	const struct traza_command *command;
	struct traza_option_list options;
	char **next; /* the word to be read */
	void *args;
	struct traza_invocation *invocation;
	bool wants_help;
};

static void add_row(struct traza_option_list *list, struct traza_option row, size_t base)
{
	assert(list->count < TRAZA_OPTIONS_MAX);
	row.offset += base;
	list->rows[list->count++] = row;
}

static void add_table(struct traza_option_list *list, const struct traza_option *row, size_t base)
{
	for (; row && row->kind; row++) {
		if (row->kind == TRAZA_OPT_GROUP)
			add_table(list, row->group, base + row->offset);
		else
			add_row(list, *row, base);
	}
}

void traza_options_list(const struct traza_command *command, struct traza_option_list *out)
{
	out->count = 0;
	add_table(out, command->options, 0);
	add_row(out, (struct traza_option){ "help", 'h', TRAZA_OPT_FLAG, 0, "show this help" }, 0);
}

bool traza_option_takes_value(const struct traza_option *option)
{
	return option->kind == TRAZA_OPT_CALL ? option->value != NULL
					      : option->kind != TRAZA_OPT_FLAG;
}

static void add_choices(const struct traza_option *option, const char *joint, const char *last,
			struct traza_text *out)
{
	for (const char *const *word = option->choices; *word; word++) {
		if (word != option->choices)
			traza_text_add(out, word[1] ? joint : last);
		traza_text_add(out, *word);
	}
}

void traza_option_add_value_name(const struct traza_option *option, struct traza_text *out)
{
	static const char *const usual[] = {
		[TRAZA_OPT_STRING] = "TEXT",   [TRAZA_OPT_COUNT] = "N",	  [TRAZA_OPT_ROWS] = "N",
		[TRAZA_OPT_DURATION] = "TIME", [TRAZA_OPT_SIZE] = "SIZE",
	};

	if (!traza_option_takes_value(option))
		return;
	if (option->value)
		traza_text_add(out, option->value);
	else if (option->kind == TRAZA_OPT_CHOICE)
		add_choices(option, "|", "|", out);
	else
		traza_text_add(out, usual[option->kind]);
}

static struct traza_error *parse_count(const char *text, uint64_t *out)
{
	uint64_t count = 0;

	if (!text[0] || text[strspn(text, "0123456789")])
		return traza_error_new(TRAZA_ERR_USAGE, "'%s' is not a whole number", text);
	for (const char *digit = text; *digit; digit++) {
		if (__builtin_mul_overflow(count, 10, &count) ||
		    __builtin_add_overflow(count, *digit - '0', &count))
			return traza_error_new(TRAZA_ERR_USAGE, "'%s' is too large", text);
	}
	*out = count;
	return NULL;
}

static struct traza_error *parse_rows(const char *text, uint64_t *out)
{
	uint64_t count = 0;
	struct traza_error *err = strcmp(text, "all") == 0 ? NULL : parse_count(text, &count);

	if (err)
		return traza_error_hint(err, "Give a number of rows, or 'all'.");
	*out = count ? MIN(count, TRAZA_ALL_ROWS) : TRAZA_ALL_ROWS;
	return NULL;
}

static struct traza_error *parse_choice(const struct traza_option *option, const char *text,
					int *out)
{
	struct traza_nearest nearest = TRAZA_NEAREST(text);
	TRAZA_AUTO(text) struct traza_text choices = { 0 };

	for (int i = 0; option->choices[i]; i++) {
		if (strcmp(option->choices[i], text) == 0) {
			*out = i;
			return NULL;
		}
		traza_nearest_offer(&nearest, option->choices[i]);
	}
	add_choices(option, ", ", " or ", &choices);

	const char *meant = traza_nearest_likely(&nearest);
	struct traza_error *err = traza_error_new(TRAZA_ERR_USAGE, "'%s' is not %s", text,
						  traza_text_string(&choices));

	return meant ? traza_error_hint(err, "Did you mean '%s'?", meant) : err;
}

static struct traza_error *store(const struct traza_option *option, const char *value, void *member)
{
	switch (option->kind) {
	case TRAZA_OPT_STRING:
		if (!value[0])
			return traza_error_new(TRAZA_ERR_USAGE, "the value is empty");
		*(const char **)member = value;
		return NULL;
	case TRAZA_OPT_COUNT:
		return parse_count(value, member);
	case TRAZA_OPT_ROWS:
		return parse_rows(value, member);
	case TRAZA_OPT_DURATION:
		return traza_duration_parse(value, member);
	case TRAZA_OPT_SIZE:
		return traza_size_parse(value, member);
	case TRAZA_OPT_CHOICE:
		return parse_choice(option, value, member);
	default:
		return option->call(member, value);
	}
}

const struct traza_option *traza_options_find_long(const struct traza_option_list *list,
						   const char *word)
{
	size_t length = strcspn(word, "=");

	for (size_t i = 0; i < list->count; i++) {
		const struct traza_option *option = &list->rows[i];

		if (strlen(option->name) == length && memcmp(option->name, word, length) == 0)
			return option;
	}
	return NULL;
}

const struct traza_option *traza_options_find_short(const struct traza_option_list *list,
						    char letter)
{
	for (size_t i = 0; i < list->count; i++) {
		if (list->rows[i].letter == letter)
			return &list->rows[i];
	}
	return NULL;
}

/* The next word, unless it is plainly no value: `-o --force` forgot the folder. */
static const char *take_value(struct parser *parser)
{
	const char *word = *parser->next;

	if (!word || (strncmp(word, "--", 2) == 0 &&
		      (!word[2] || traza_options_find_long(&parser->options, word + 2))))
		return NULL;
	parser->next++;
	return word;
}

/* @spelling is the option as typed, and @value what was attached to it, or NULL. */
static struct traza_error *apply(struct parser *parser, const struct traza_option *option,
				 const char *spelling, const char *value)
{
	void *member = (char *)parser->args + option->offset;
	struct traza_error *err = NULL;

	if (traza_option_takes_value(option)) {
		TRAZA_AUTO(text) struct traza_text name = { 0 };

		traza_option_add_value_name(option, &name);
		value = value ? value : take_value(parser);
		if (!value)
			return traza_error_new(TRAZA_ERR_USAGE, "%s needs a value: %s %s", spelling,
					       spelling, traza_text_string(&name));
		err = store(option, value, member);
	} else if (value) {
		return traza_error_new(TRAZA_ERR_USAGE, "%s takes no value", spelling);
	} else if (option == &parser->options.rows[parser->options.count - 1]) {
		parser->wants_help = true;
	} else if (option->kind == TRAZA_OPT_FLAG) {
		*(bool *)member = true;
	} else {
		err = option->call(member, NULL);
	}
	return err ? traza_error_wrap(err, "%s", spelling) : NULL;
}

/* The first operand so far that is a program whose -- was left out; or NULL. */
static const char *find_stray_program(const struct parser *parser)
{
	if (!parser->command->takes_program)
		return NULL;
	for (char **word = parser->next; *word; word++) {
		if (strcmp(*word, "--") == 0)
			return NULL;
	}
	for (size_t i = 0; i < parser->invocation->operand_count; i++) {
		const char *operand = parser->invocation->operands[i];
		TRAZA_AUTO(heap) char *path = NULL;
		TRAZA_AUTO(error) struct traza_error *err = traza_program_find(operand, &path);

		if (!err)
			return operand;
	}
	return NULL;
}

static struct traza_error *refuse_unknown(const struct parser *parser, const char *word)
{
	const char *command = parser->command->name;
	TRAZA_AUTO(heap) char *spelling = strndup(word, strcspn(word, "="));

	if (!spelling)
		return traza_error_nomem();

	struct traza_nearest nearest = TRAZA_NEAREST(spelling + strspn(spelling, "-"));
	struct traza_error *err =
		traza_error_new(TRAZA_ERR_USAGE, "'%s' has no option %s", command, spelling);

	const char *program = find_stray_program(parser);

	if (program)
		err = traza_error_hint(err, "If it is meant for %s, put -- before that program.",
				       program);
	for (size_t i = 0; i < parser->options.count; i++)
		traza_nearest_offer(&nearest, parser->options.rows[i].name);
	if (strlen(nearest.wanted) > 1 && traza_nearest_likely(&nearest))
		return traza_error_hint(err, "Did you mean --%s?", nearest.best);
	if (program)
		return err;
	if (parser->command->standalone)
		return traza_error_hint(err, "'%s --help' lists its options.", command);
	if (strcmp(command, "traza") == 0)
		return traza_error_hint(err, "The command comes first: traza COMMAND [OPTIONS].");
	return traza_error_hint(err, "'traza help %s' lists its options.", command);
}

static struct traza_error *parse_long(struct parser *parser, const char *word)
{
	const struct traza_option *option = traza_options_find_long(&parser->options, word + 2);
	const char *equals = strchr(word, '=');

	if (!option)
		return refuse_unknown(parser, word);

	TRAZA_AUTO(text) struct traza_text spelling = { 0 };

	traza_text_printf(&spelling, "--%s", option->name);
	return apply(parser, option, traza_text_string(&spelling), equals ? equals + 1 : NULL);
}

/* One or more letters, of which the last may have its value attached. */
static struct traza_error *parse_short(struct parser *parser, const char *word)
{
	/* Or else `-output x` would write to "utput". */
	if (word[2] && traza_options_find_long(&parser->options, word + 1))
		return traza_error_new(TRAZA_ERR_USAGE, "%s needs two dashes: -%s", word, word);
	for (const char *at = word + 1; *at; at++) {
		const struct traza_option *option = traza_options_find_short(&parser->options, *at);
		const char spelling[] = { '-', *at, '\0' };

		if (!option)
			return refuse_unknown(parser, at == word + 1 ? word : spelling);
		if (traza_option_takes_value(option))
			return apply(parser, option, spelling, at[1] ? at + 1 : NULL);
		TRAZA_TRY(apply(parser, option, spelling, NULL));
	}
	return NULL;
}

struct traza_error *traza_options_parse(const struct traza_command *command, char **words,
					void *args, struct traza_invocation *invocation,
					bool *wants_help)
{
	struct parser parser = { command, .next = words, .args = args, .invocation = invocation };
	bool only_operands = false;

	traza_options_list(command, &parser.options);
	*invocation = (struct traza_invocation){ .operands = words };
	while (*parser.next && !parser.wants_help && !invocation->program) {
		char *word = *parser.next++;

		if (only_operands || word[0] != '-' || !word[1])
			words[invocation->operand_count++] = word;
		else if (word[1] != '-')
			TRAZA_TRY(parse_short(&parser, word));
		else if (word[2])
			TRAZA_TRY(parse_long(&parser, word));
		else if (!command->takes_program)
			only_operands = true;
		else if (*parser.next)
			invocation->program = parser.next;
		else
			return traza_error_new(TRAZA_ERR_USAGE, "a command must follow --");
	}
	words[invocation->operand_count] = NULL;
	*wants_help = parser.wants_help;
	return NULL;
}

void traza_options_release(const struct traza_command *command, void *args)
{
	struct traza_option_list options;

	traza_options_list(command, &options);
	for (size_t i = 0; i < options.count; i++) {
		if (options.rows[i].cleanup)
			options.rows[i].cleanup((char *)args + options.rows[i].offset);
	}
}
