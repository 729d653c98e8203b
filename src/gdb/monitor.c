/* GDB's `monitor` commands: the settings that GDB has no words for. */
#include <string.h>

#include "gdb/session.h"

#define BLANKS " \t"

static struct traza_error *show(struct traza_gdbserver *server, TRAZA_UNUSED const char *operand)
{
	const struct traza_run_settings *settings = &server->settings;

	if (settings->filter.length > 0)
		traza_link_say(&server->link, "From the next tstart, events must pass %s",
			       settings->filter.data);
	else
		traza_link_say(&server->link, "From the next tstart, there is no filter.");
	if (settings->output.length > 0)
		traza_link_say(&server->link, "Its trace will be kept in %s",
			       settings->output.data);
	else
		traza_link_say(&server->link,
			       "Its trace will be removed when GDB is done with it.");
	return NULL;
}

static struct traza_error *set(struct traza_gdbserver *server, struct traza_text *setting,
			       const char *value)
{
	traza_text_clear(setting);
	traza_text_add(setting, value);
	return setting->failed ? traza_error_nomem() : show(server, "");
}

static struct traza_error *set_filter(struct traza_gdbserver *server, const char *expression)
{
	TRAZA_AUTO(selection) struct traza_selection selection = { 0 };

	if (*expression)
		TRAZA_TRY(traza_selection_filter(&selection, expression));
	return set(server, &server->settings.filter, expression);
}

static struct traza_error *set_output(struct traza_gdbserver *server, const char *path)
{
	return set(server, &server->settings.output, path);
}

static struct traza_error *help(struct traza_gdbserver *server, const char *operand);

static const struct {
	const char *name;
	const char *operand;
	const char *help;
	struct traza_error *(*run)(struct traza_gdbserver *server, const char *operand);
} commands[] = {
	{ "filter", "[EXPR]", "record only events that pass EXPR; with none, all", set_filter },
	{ "output", "[DIR]", "keep the next run's trace in DIR, for `traza print`", set_output },
	{ "show", "", "show these settings", show },
	{ "help", "", "show this list", help },
};

static struct traza_error *help(struct traza_gdbserver *server, TRAZA_UNUSED const char *operand)
{
	for (size_t i = 0; i < TRAZA_COUNT(commands); i++)
		traza_link_say(&server->link, "monitor %-6s %-7s %s", commands[i].name,
			       commands[i].operand, commands[i].help);
	return NULL;
}

static struct traza_error *serve_monitor(struct traza_gdbserver *server, const char *at)
{
	TRAZA_AUTO(text) struct traza_text line = { 0 };

	if (!traza_take_text(&at, &line) || *at)
		return traza_request_malformed();

	const char *word = traza_text_string(&line) + strspn(traza_text_string(&line), BLANKS);
	size_t length = strcspn(word, BLANKS);

	traza_reply(server, "OK");
	if (length == 0)
		return help(server, "");
	for (size_t i = 0; i < TRAZA_COUNT(commands); i++) {
		if (strlen(commands[i].name) == length &&
		    memcmp(commands[i].name, word, length) == 0)
			return commands[i].run(server,
					       word + length + strspn(word + length, BLANKS));
	}
	return traza_error_new(TRAZA_ERR_USAGE, "there is no command '%.*s'; try `monitor help`",
			       (int)length, word);
}

const struct traza_request traza_monitor_requests[] = {
	{ "qRcmd,", NULL, serve_monitor, true },
	{ 0 },
};
