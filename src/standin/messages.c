/* tracef() and tracelog(), whose tracepoints and provider are the library's own. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "standin/export.h"
#include "standin/probe.h"
#include "standin/stage.h"
#include "tracer/printf.h"

struct place {
	const char *file;
	const char *function;
	int line;
};

struct message {
	struct traza_ust_hook *hook;
	const struct place *place; /* NULL for tracef() */
};

static struct traza_ust_hook hooks[TRAZA_UST_MESSAGES];

static void describe(struct traza_packed_source *source, struct traza_class_record *record)
{
	traza_ust_describe_message(
		(unsigned int)(TRAZA_UST_OWNER(source, traza_ust_hook, source) - hooks), record);
}

static void put_string(struct traza_stage *stage, const char *text)
{
	traza_stage_put(stage, text, strlen(text));
}

static void emit(struct traza_ust_hook *hook, const struct place *place, const char *text,
		 unsigned int length)
{
	struct traza_stage *stage =
		traza_ust_hook_wanted(hook) ? traza_stage_open(hook->source.class) : NULL;

	if (!stage)
		return;
	if (place) {
		traza_stage_put(stage, &place->line, sizeof(place->line));
		put_string(stage, place->file ?: "(null)");
		put_string(stage, place->function ?: "(null)");
	}
	traza_stage_put(stage, &length, sizeof(length));
	traza_stage_put(stage, text, length);
	traza_stage_close(stage);
}

static void probe_of_tracelog(void *hook, const char *file, int line, const char *function,
			      const char *text, unsigned int length, TRAZA_UNUSED void *caller)
{
	emit(hook, &(struct place){ file, function, line }, text, length);
}

static void probe_of_tracef(void *hook, const char *text, unsigned int length,
			    TRAZA_UNUSED void *caller)
{
	emit(hook, NULL, text, length);
}

static void take_text(void *context, const char *text)
{
	const struct message *message = context;

	emit(message->hook, message->place, text, (unsigned int)strlen(text));
}

static TRAZA_FORMAT(2, 0) void format_message(struct message message, const char *format,
					      va_list list)
{
	if (traza_ust_hook_wanted(message.hook))
		traza_printf_format(take_text, &message, format, list);
}

#define HOOK(number, function) \
	[number] = { { { (void (*)(void))(function), &hooks[number] } }, .describe = describe },
#define HOOK_OF_LEVEL(level, number) HOOK(number, probe_of_tracelog)

static struct traza_ust_hook hooks[TRAZA_UST_MESSAGES] = { TRAZA_UST_LEVELS(HOOK_OF_LEVEL) HOOK(
	TRAZA_UST_TRACEF, probe_of_tracef) };

/* A program may have a copy of it, which the loader makes before any constructor runs. */
#define TRACEPOINT(provider, name, number)                     \
	TRAZA_UST_EXPORT struct lttng_ust_tracepoint           \
		lttng_ust_tracepoint_##provider##___##name = { \
			sizeof(struct lttng_ust_tracepoint),   \
			#provider,                             \
			#name,                                 \
			1,                                     \
			hooks[number].probes,                  \
			.signature = "",                       \
		};

/* Defines a pair of functions, with the arguments and with a va_list. @message may use the former.
 */
#define PRINTERS(plain, listed, message, ...)                    \
	TRAZA_UST_EXPORT void plain(__VA_ARGS__, ...);           \
	TRAZA_UST_EXPORT void listed(__VA_ARGS__, va_list list); \
	void listed(__VA_ARGS__, va_list list)                   \
	{                                                        \
		format_message(message, format, list);           \
	}                                                        \
	void plain(__VA_ARGS__, ...)                             \
	{                                                        \
		va_list list;                                    \
                                                                 \
		va_start(list, format);                          \
		format_message(message, format, list);           \
		va_end(list);                                    \
	}

#define TRACELOG(level, number)                                                                 \
	TRACEPOINT(lttng_ust_tracelog, LTTNG_UST_TRACEPOINT_LOGLEVEL_##level, number)           \
	PRINTERS(lttng_ust__tracelog_LTTNG_UST_TRACEPOINT_LOGLEVEL_##level,                     \
		 lttng_ust__vtracelog_LTTNG_UST_TRACEPOINT_LOGLEVEL_##level,                    \
		 ((struct message){ &hooks[number], &(struct place){ file, function, line } }), \
		 const char *file, int line, const char *function, const char *format)

TRAZA_UST_LEVELS(TRACELOG)
TRACEPOINT(lttng_ust_tracef, event, TRAZA_UST_TRACEF)
PRINTERS(lttng_ust__tracef, lttng_ust__vtracef, ((struct message){ &hooks[TRAZA_UST_TRACEF] }),
	 const char *format)
