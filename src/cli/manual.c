/* Manual pages, in the man macros of roff. */
#include <ctype.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/help.h"
#include "cli/options.h"

struct definition {
	const char *term;
	const char *text;
};

static const struct definition statuses[] = {
	{ "0", "Done." },
	{ "1", "Failed." },
	{ "2", "Wrong usage." },
	{ "3", "A trace was damaged, and all its readable parts were used." },
	{ "With -- CMD", "The command's own, or 128+N if signal N ended it; 125 if traza failed, "
			 "126 if CMD cannot be run, and 127 if it was not found." },
	{ 0 },
};

static const struct definition environment[] = {
	{ "NO_COLOR", "If set and not empty, traza uses no colour." },
	{ "TRAZA_CLOCK",
	  "If monotonic, events are stamped with CLOCK_MONOTONIC, not the CPU's counter." },
	{ "TRAZA_DISABLE", "If 1, the library in an instrumented program does nothing." },
	{ "TRAZA_LOCKS_UNMARKED", "If 1, the lock library writes nothing into a program's locks." },
	{ "TRAZA_NO_STANDIN", "If 1, a program that was built for LTTng keeps LTTng's library." },
	{ "TRAZA_RUNTIME_DIR", "The folder of the memory that programs and recorders share, in "
			       "place of /dev/shm/traza-UID." },
	{ 0 },
};

/* Writes @text so that it reads, and can be pasted, as it is. */
static void print_escaped(FILE *out, const char *text)
{
	static const char *const escapes[128] = {
		['\\'] = "\\e",	 ['-'] = "\\-",	  ['\''] = "\\(aq", ['"'] = "\\(dq",
		['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",  ['\n'] = "\n.PP\n\\&",
	};

	fputs("\\&", out); /* A dot that starts a line would be a request. */
	for (; *text; text++) {
		unsigned char letter = (unsigned char)*text;

		if (letter == '\n' && (text[1] == '\n' || !text[1]))
			continue;
		if (letter < TRAZA_COUNT(escapes) && escapes[letter])
			fputs(escapes[letter], out);
		else
			fputc(letter, out);
	}
}

static void print_line(FILE *out, const char *before, const char *text, const char *after)
{
	fputs(before, out);
	print_escaped(out, text);
	fprintf(out, "%s\n", after);
}

static void print_definitions(FILE *out, const char *heading, const struct definition *row)
{
	fprintf(out, ".SH %s\n", heading);
	for (; row->term; row++) {
		print_line(out, ".TP\n\\fB", row->term, "\\fR");
		print_line(out, "", row->text, "");
	}
}

static void print_head(FILE *out, const struct traza_command *command)
{
	bool whole = command == &traza_overview;
	const char *name = whole ? "" : command->name;
	const char *prefix = whole ? "traza" : command->standalone ? "" : "traza\\-";

	fputs(".TH ", out);
	for (const char *letter = prefix; *letter; letter++)
		fputc(toupper((unsigned char)*letter), out);
	for (const char *letter = name; *letter; letter++)
		fputc(toupper((unsigned char)*letter), out);
	fputs(" 1 \"\" \"Traza " TRAZA_VERSION_TEXT "\" \"Traza Manual\"\n.nh\n.ad l\n", out);
	fprintf(out, ".SH NAME\n%s%s", prefix, name);
	print_line(out, " \\- ", command->summary, "");
	fprintf(out, ".SH SYNOPSIS\n.B %s%s\n%s", command->standalone ? "" : "traza ", name,
		whole ? "" : "[OPTIONS]\n");
	if (command->operands)
		print_line(out, "", command->operands, "");
	if (command->description)
		print_line(out, ".SH DESCRIPTION\n", command->description, "");
}

static void print_options(FILE *out, const struct traza_command *command)
{
	struct traza_option_list options;

	traza_options_list(command, &options);
	fputs(".SH OPTIONS\n", out);
	for (size_t i = 0; i < options.count; i++) {
		const struct traza_option *option = &options.rows[i];
		TRAZA_AUTO(text) struct traza_text value = { 0 };

		traza_option_add_value_name(option, &value);
		fputs(".TP\n", out);
		if (option->letter)
			fprintf(out, "\\fB\\-%c\\fR, ", option->letter);
		fputs("\\fB\\-\\-", out);
		print_escaped(out, option->name);
		print_line(out, value.length ? "\\fR \\fI" : "", traza_text_string(&value), "\\fR");
		print_line(out, "", option->help, "");
	}
}

static void print_commands(FILE *out)
{
	fputs(".SH COMMANDS\n", out);
	for (const struct traza_command *const *command = traza_commands; *command; command++) {
		fprintf(out, ".TP\n.BR traza\\-%s (1)\n", (*command)->name);
		print_line(out, "", (*command)->summary, "");
	}
}

static void print_examples(FILE *out, const struct traza_example *example)
{
	fputs(".SH EXAMPLES\n", out);
	for (; example->line; example++) {
		print_line(out, ".PP\n", example->purpose, ":");
		print_line(out, ".RS\n.EX\n", example->line, "\n.EE\n.RE");
	}
}

void traza_manual_print(const struct traza_command *command, FILE *out)
{
	print_head(out, command);
	if (command == &traza_overview)
		print_commands(out);
	print_options(out, command);
	if (command->examples)
		print_examples(out, command->examples);
	if (command == &traza_overview) {
		print_definitions(out, "EXIT STATUS", statuses);
		print_definitions(out, "ENVIRONMENT", environment);
	} else {
		fputs(".SH SEE ALSO\n.BR traza (1)\n", out);
	}
}
