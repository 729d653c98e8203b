#include "cli/help.h"

#include <ctype.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/options.h"

#define OPTION_COLUMN 28 /* where the phrase beside an option starts */
#define COMMAND_COLUMN 13

struct page {
	FILE *out;
	size_t width;
	const char *bold;
	const char *plain;
};

/* Writes @text from the column @indent, where the cursor is, and ends the line. */
static void print_wrapped(const struct page *page, const char *text, size_t indent)
{
	size_t column = indent;

	while (*text) {
		size_t length = strcspn(text, " \n");

		if (column > indent && column + 1 + length > page->width) {
			fprintf(page->out, "\n%*s", (int)indent, "");
			column = indent;
		}
		column += (size_t)fprintf(page->out, "%s%.*s", column > indent ? " " : "",
					  (int)length, text);
		text += length + strspn(text + length, " ");
		if (*text == '\n') {
			text += strspn(text, "\n");
			if (*text)
				fprintf(page->out, "\n\n%*s", (int)indent, "");
			column = indent;
		}
	}
	fputc('\n', page->out);
}

static void print_heading(const struct page *page, const char *heading)
{
	fprintf(page->out, "\n%s%s:%s\n", page->bold, heading, page->plain);
}

static void print_entry(const struct page *page, const char *term, const char *text, size_t column)
{
	size_t used = (size_t)fprintf(page->out, "  %s", term);

	if (used + 2 > column) {
		fputc('\n', page->out);
		used = 0;
	}
	fprintf(page->out, "%*s", (int)(column - used), "");
	print_wrapped(page, text, column);
}

static void print_options(const struct page *page, const struct traza_command *command)
{
	struct traza_option_list options;

	traza_options_list(command, &options);
	print_heading(page, "Options");
	for (size_t i = 0; i < options.count; i++) {
		const struct traza_option *option = &options.rows[i];
		TRAZA_AUTO(text) struct traza_text value = { 0 };
		TRAZA_AUTO(text) struct traza_text term = { 0 };

		traza_option_add_value_name(option, &value);
		if (option->letter)
			traza_text_printf(&term, "-%c, ", option->letter);
		else
			traza_text_add(&term, "    ");
		traza_text_printf(&term, "--%s%s%s", option->name, value.length ? " " : "",
				  traza_text_string(&value));
		print_entry(page, traza_text_string(&term), option->help, OPTION_COLUMN);
	}
}

static void print_commands(const struct page *page)
{
	print_heading(page, "Commands");
	for (const struct traza_command *const *command = traza_commands; *command; command++)
		print_entry(page, (*command)->name, (*command)->summary, COMMAND_COLUMN);
}

static void print_examples(const struct page *page, const struct traza_example *example)
{
	print_heading(page, "Examples");
	for (; example->line; example++) {
		fprintf(page->out, "  %s\n      ", example->line);
		print_wrapped(page, example->purpose, 6);
	}
}

void traza_help_print(const struct traza_command *command, FILE *out)
{
	unsigned int columns = traza_console_width(fileno(out));
	const struct page page = {
		.out = out,
		.width = columns ? MIN(MAX(columns - 1, 50), 100) : 80,
		.bold = traza_console_style(fileno(out), TRAZA_STYLE_BOLD),
		.plain = traza_console_style(fileno(out), TRAZA_STYLE_PLAIN),
	};

	fprintf(out, "%sUsage:%s%s", page.bold, page.plain, command->standalone ? "" : " traza");
	if (command != &traza_overview)
		fprintf(out, " %s [OPTIONS]", command->name);
	if (command->operands)
		fprintf(out, " %s", command->operands);
	fprintf(out, "\n\n%c%s.\n", toupper((unsigned char)command->summary[0]),
		command->summary + 1);
	if (command->description) {
		fputc('\n', out);
		print_wrapped(&page, command->description, 0);
	}
	if (command == &traza_overview)
		print_commands(&page);
	print_options(&page, command);
	if (command->examples)
		print_examples(&page, command->examples);
}
