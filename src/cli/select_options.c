#include "cli/select_options.h"

#include "cli/console.h"

static struct traza_error *include(void *selection, const char *value)
{
	return traza_selection_include(selection, value);
}

static struct traza_error *exclude(void *selection, const char *value)
{
	return traza_selection_exclude(selection, value);
}

static struct traza_error *filter(void *selection, const char *value)
{
	return traza_selection_filter(selection, value);
}

static void release(void *selection)
{
	traza_selection_cleanup(selection);
}

const struct traza_option traza_select_options[] = {
	{ "event", 'e', TRAZA_OPT_CALL, 0,
	  "take these events, such as db:query or 'db:*'; it repeats, and with none, all are taken",
	  .value = "SELECTOR", .call = include, .cleanup = release },
	{ "exclude", 'x', TRAZA_OPT_CALL, 0, "leave these events out; it repeats, and wins over -e",
	  .value = "SELECTOR", .call = exclude },
	{ "filter", 0, TRAZA_OPT_CALL, 0,
	  "narrow the -e or -x before it, or else all events, as in 'rows > 100 && sql == "
	  "\"SELECT*\"'; $name, $pid, $tid, $comm, $cpu, $level and $duration describe the event",
	  .value = "EXPR", .call = filter },
	{ 0 },
};

void traza_select_warn(struct traza_audit *audit)
{
	for (const char *warning; audit && (warning = traza_audit_next_warning(audit));)
		traza_console_warn("%s", warning);
}
