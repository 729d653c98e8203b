#include "cli/completion.h"

#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/help.h"
#include "cli/options.h"

#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.:/"

enum want {
	WANT_FILES = 1 << 0,
	WANT_FOLDERS = 1 << 1,
	WANT_COMMANDS = 1 << 2,
	WANT_PROCESSES = 1 << 3,
	WANT_RECORDINGS = 1 << 4,
	WANT_EVENTS = 1 << 5,
	WANT_SCOPES = 1 << 6,
};

/* What help calls a value or an operand, and what that may be. */
static const struct {
	const char *name;
	enum want want;
} placeholders[] = {
	{ "BEGIN", WANT_EVENTS },  { "BINARY", WANT_FILES },	{ "COMMAND", WANT_COMMANDS },
	{ "DIR", WANT_FOLDERS },   { "END", WANT_EVENTS },	{ "EVENT", WANT_EVENTS },
	{ "FILE", WANT_FILES },	   { "NAME", WANT_RECORDINGS }, { "OUT", WANT_FILES },
	{ "PID", WANT_PROCESSES }, { "SCOPE", WANT_SCOPES },	{ "SELECTOR", WANT_EVENTS },
	{ "TRACE", WANT_FILES },
};

struct completion {
	struct traza_typed_line line;
	struct traza_typed_word word;
	struct traza_option_list options;
	size_t cursor;
	const struct traza_option *option; /* whose value is under the cursor */
	size_t position;		   /* operands before the cursor */
	size_t dashes;			   /* the index of "--", or 0 */
	unsigned int wants;
};

void traza_completion_offer(const struct traza_typed_word *word, const char *name,
			    const char *description)
{
	const char *start = word->text + word->kept;
	TRAZA_AUTO(text) struct traza_text visible = { 0 };

	if (strncmp(name, start, strlen(start)) != 0 || name[strspn(name, PLAIN_LETTERS)] ||
	    name[0] == ':' || strpbrk(word->text, "\t\n"))
		return;
	if (description)
		traza_text_add_visible(&visible, description, strlen(description));
	printf("%.*s%s%s%s\n", (int)word->kept, word->text, name, visible.length ? "\t" : "",
	       traza_text_string(&visible));
}

static unsigned int want_of(const char *name)
{
	for (size_t i = 0; name && i < TRAZA_COUNT(placeholders); i++) {
		if (strcmp(placeholders[i].name, name) == 0)
			return placeholders[i].want;
	}
	return 0;
}

/* The option in @word that takes a value, or NULL. Sets *@value if that is in @word too. */
static const struct traza_option *find_valued(const struct traza_option_list *options,
					      const char *word, const char **value)
{
	const struct traza_option *option = NULL;

	if (word[0] != '-')
		return NULL;
	if (word[1] == '-') {
		option = traza_options_find_long(options, word + 2);
		*value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
		return option && traza_option_takes_value(option) ? option : NULL;
	}
	for (word++; *word && (option = traza_options_find_short(options, *word)); word++) {
		*value = word[1] ? word + 1 : NULL;
		if (traza_option_takes_value(option))
			return option;
	}
	return NULL;
}

/* Takes the option at @words[@at], and returns how many words it and its value are. */
static size_t read_option(struct completion *self, char **words, size_t count, size_t at)
{
	const char *value = NULL;
	const struct traza_option *option = find_valued(&self->options, words[at], &value);
	size_t last = at + !value;

	if (!option)
		return 1;
	if (last == self->cursor) {
		self->option = option;
		self->word.kept = value ? (size_t)(value - words[at]) : 0;
	} else if (last < count && want_of(option->value) == WANT_PROCESSES) {
		self->line.pid = (pid_t)strtol(value ?: words[last], NULL, 10);
	}
	return last - at + 1;
}

/* Gathers the operands in place, from @words[2] on. */
static void read_line(struct completion *self, char **words, size_t count)
{
	struct traza_typed_line *line = &self->line;

	line->operands = words + 2;
	for (size_t at = 2; at < count;) {
		if (self->dashes && line->command->takes_program) {
			line->program = words[at];
			return;
		}
		if (!self->dashes && at != self->cursor && strcmp(words[at], "--") == 0) {
			self->dashes = at++;
		} else if (!self->dashes && words[at][0] == '-') {
			at += read_option(self, words, count, at);
		} else {
			if (at != self->cursor)
				line->operands[line->operand_count++] = words[at];
			self->position += at++ < self->cursor;
		}
	}
}

static void offer_options(const struct completion *self)
{
	for (size_t i = 0; i < self->options.count; i++) {
		const struct traza_option *option = &self->options.rows[i];
		const char letter[] = { '-', option->letter, '\0' };
		TRAZA_AUTO(text) struct traza_text name = { 0 };

		traza_text_printf(&name, "--%s", option->name);
		traza_completion_offer(&self->word, traza_text_string(&name), option->help);
		if (option->letter)
			traza_completion_offer(&self->word, letter, option->help);
	}
	if (self->line.command->takes_program)
		traza_completion_offer(&self->word, "--", "the command to run follows");
}

static void take_value(struct completion *self)
{
	const struct traza_option *option = self->option;

	for (const char *const *choice = option->choices; choice && *choice; choice++)
		traza_completion_offer(&self->word, *choice, NULL);
	/* An option's NAME is that of a channel or a thread. */
	self->wants = want_of(option->value) & ~(unsigned int)WANT_RECORDINGS;
}

/* @term is such as "[NAME|FILE...]" or "cpu|sched". */
static void take_term(struct completion *self, char *term)
{
	for (char *name; (name = strtok_r(term, "[]|.", &term));) {
		if (name[0] >= 'a' && name[0] <= 'z')
			traza_completion_offer(&self->word, name, NULL);
		self->wants |= want_of(name);
	}
	if (self->line.command == &traza_cmd_start) /* Its NAME is one that is not taken. */
		self->wants = 0;
}

/* Takes each term of the usage line that the operand under the cursor could be. */
static struct traza_error *take_operand(struct completion *self)
{
	TRAZA_AUTO(heap) char *usage = strdup(self->line.command->operands ?: "");
	size_t earliest = 0, latest = 0; /* the positions that the term can have */
	bool is_of_option = false;

	if (!usage)
		return traza_error_nomem();
	for (char *rest = usage, *term; (term = strtok_r(rest, " ", &rest));) {
		bool is_optional = term[0] == '[';
		bool is_value = is_of_option && (!is_optional || strstr(term, "ARGS"));

		is_of_option = term[is_optional] == '-' || strcmp(term, "CMD") == 0;
		if (is_of_option || is_value || strcmp(term, "|") == 0)
			continue;
		if (strstr(term, "..."))
			latest = SIZE_MAX - 1;
		if (earliest <= self->position && self->position <= latest)
			take_term(self, term);
		earliest += !is_optional;
		latest = MIN(latest + 1, SIZE_MAX - 1);
	}
	return NULL;
}

static void offer_wanted(struct completion *self)
{
	const char *comma = strrchr(self->word.text, ',');

	for (size_t i = 0; (self->wants & WANT_COMMANDS) && traza_commands[i]; i++)
		traza_completion_offer(&self->word, traza_commands[i]->name,
				       traza_commands[i]->summary);
	if (self->wants & WANT_PROCESSES)
		traza_completion_offer_processes(&self->word);
	if (self->wants & WANT_RECORDINGS)
		traza_completion_offer_recordings(&self->word);
	if (comma) /* A selector may be a list. */
		self->word.kept = (size_t)(comma + 1 - self->word.text);
	if (self->wants & (WANT_EVENTS | WANT_SCOPES))
		traza_completion_offer_events(&self->word, &self->line,
					      !(self->wants & WANT_EVENTS));
	puts(self->wants & WANT_FILES ? ":files" : self->wants & WANT_FOLDERS ? ":folders" : ":");
}

struct traza_error *traza_completion_print(char **words, size_t count, size_t cursor)
{
	struct completion self = { .line.command = &traza_overview, .cursor = cursor };

	if (cursor == 0 || cursor > count)
		return traza_error_new(TRAZA_ERR_USAGE, "--complete: the line has no word %zu",
				       cursor);
	self.word.text = cursor < count ? words[cursor] : "";
	if (cursor > 1)
		TRAZA_TRY(traza_command_find(words[1], &self.line.command));
	traza_options_list(self.line.command, &self.options);
	if (cursor > 1)
		read_line(&self, words, count);

	bool is_past_dashes = self.dashes && self.dashes < cursor;

	if (is_past_dashes && self.line.command->takes_program) {
		printf(":command %zu\n", self.dashes + 1);
		return NULL;
	}
	if (self.option)
		take_value(&self);
	else if (self.word.text[0] == '-' && !is_past_dashes)
		offer_options(&self);
	else if (cursor == 1)
		self.wants = WANT_COMMANDS;
	else
		TRAZA_TRY(take_operand(&self));
	offer_wanted(&self);
	return NULL;
}
