/* The options of asking.h. */
#include <string.h>

#include "cli/asking.h"

#define MAX_TABLE (UINT64_C(1) << 24)
#define OPEN_IN_A_TRACE (UINT32_C(1) << 19)
#define MIN_INTERVAL_NS 10000000

static struct traza_error *add_part(struct traza_ask_parts *parts, enum traza_ask_part_kind kind,
				    const char *value)
{
	if (!traza_array_reserve(&parts->items, &parts->capacity, parts->count + 1,
				 sizeof(*parts->items)))
		return traza_error_nomem();
	parts->items[parts->count++] = (struct traza_ask_part){ kind, value };
	return NULL;
}

#define DEFINE_ADDER(name, kind)                                        \
	static struct traza_error *name(void *parts, const char *value) \
	{                                                               \
		return add_part(parts, kind, value);                    \
	}

DEFINE_ADDER(add_filter, TRAZA_ASK_FILTER)
DEFINE_ADDER(add_begin_filter, TRAZA_ASK_FILTER_BEGIN)
DEFINE_ADDER(add_end_filter, TRAZA_ASK_FILTER_END)
DEFINE_ADDER(add_exclude, TRAZA_ASK_EXCLUDE)
DEFINE_ADDER(add_key, TRAZA_ASK_KEY)
DEFINE_ADDER(add_by, TRAZA_ASK_BY)

static void free_parts(void *parts)
{
	free(((struct traza_ask_parts *)parts)->items);
}

static const char *const way_names[] = { "auto", "program", "bpf", "stream", NULL };
static const char *const sort_names[] = {
	"total", "count", "mean", "p50", "p99", "max", "key", NULL
};

#define AT(member) offsetof(struct traza_ask_args, member)

const struct traza_option traza_pairing_options[] = {
	{ "key", 0, TRAZA_OPT_CALL, AT(parts),
	  "pair by these fields, not by thread; A=B if the end calls the begin's A by the name B",
	  "FIELD,...", .call = add_key },
	{ "filter-begin", 0, TRAZA_OPT_CALL, AT(parts), "a --filter that looks at the begin alone",
	  "EXPR", .call = add_begin_filter },
	{ "filter-end", 0, TRAZA_OPT_CALL, AT(parts), "a --filter that looks at the end alone",
	  "EXPR", .call = add_end_filter },
	{ "worst", 0, TRAZA_OPT_COUNT, AT(worst), "show the N slowest pairs (5)" },
	{ "max-open", 0, TRAZA_OPT_COUNT, AT(max_open),
	  "keep at most N begins waiting for their ends (65536; 524288 in a trace)" },
	{ 0 },
};

const struct traza_option traza_ask_options[] = {
	{ "by", 0, TRAZA_OPT_CALL, AT(parts),
	  "a row for each value of these fields, or of $name, $pid, $tid, $comm or $cpu",
	  "FIELD,...", .call = add_by, .cleanup = free_parts },
	{ "filter", 0, TRAZA_OPT_CALL, AT(parts), "take only what passes this", "EXPR",
	  .call = add_filter },
	{ "exclude", 'x', TRAZA_OPT_CALL, AT(parts), "leave these events out", "SELECTOR",
	  .call = add_exclude },
	{ "top", 'n', TRAZA_OPT_ROWS, AT(top),
	  "show the first N groups, or all (20 in text, else all)" },
	{ "sort", 0, TRAZA_OPT_CHOICE, AT(sort),
	  "order groups by total, count, mean, p50, p99, max or key", "ORDER", sort_names },
	{ "max-groups", 0, TRAZA_OPT_COUNT, AT(max_groups),
	  "keep at most N groups, and count the rest as one (10000)" },
	{ "pid", 'p', TRAZA_OPT_COUNT, AT(pid), "watch a running process and its later children",
	  "PID" },
	{ "children", 0, TRAZA_OPT_FLAG, AT(children),
	  "accept a PID that is not instrumented itself" },
	{ "all", 'a', TRAZA_OPT_FLAG, AT(all),
	  "watch all of your programs; for root, the whole system" },
	{ "duration", 0, TRAZA_OPT_DURATION, AT(duration_ns), "stop watching after TIME" },
	{ "wait-all", 0, TRAZA_OPT_FLAG, AT(wait_all),
	  "watch until CMD's descendants have exited too" },
	{ "way", 0, TRAZA_OPT_CHOICE, AT(way),
	  "sum in the program, in the kernel, or from a stream of events; auto takes the first that can",
	  .choices = way_names },
	{ "buffer", 0, TRAZA_OPT_SIZE, AT(buffer), "the memory for events, when streaming (32M)" },
	{ "begin", 0, TRAZA_OPT_STRING, AT(read.begin),
	  "leave out the part of a trace before this time, as print does", "TIME" },
	{ "end", 0, TRAZA_OPT_STRING, AT(read.end), "leave out the part after this", "TIME" },
	{ "clock-gmt", 0, TRAZA_OPT_FLAG, AT(read.clock_gmt),
	  "show and take times in UTC, not in the local time zone" },
	{ "interval", 0, TRAZA_OPT_DURATION, AT(interval_ns),
	  "show the totals so far every TIME, in place on a terminal" },
	{ "json", 0, TRAZA_OPT_FLAG, AT(json), "one JSON object; with --interval, one a line" },
	{ "prometheus", 0, TRAZA_OPT_STRING, AT(prometheus),
	  "keep the totals in FILE, in Prometheus's text format", "FILE" },
	TRAZA_OPTION_GROUP(traza_destination_options, AT(destination)),
	{ 0 },
};

const struct traza_ask_args traza_ask_defaults = {
	.worst = TRAZA_DEFAULT_WORST,
	.max_groups = TRAZA_DEFAULT_GROUPS,
	.max_open = TRAZA_UNSET,
	.top = TRAZA_UNSET,
	.interval_ns = TRAZA_UNSET,
	.pid = TRAZA_UNSET,
	.duration_ns = TRAZA_UNSET,
	.buffer = TRAZA_UNSET,
};

const char *traza_ask_way(const struct traza_ask_args *args)
{
	return args->way ? way_names[args->way] : NULL;
}

static bool is_outside(uint64_t value, uint64_t low, uint64_t high)
{
	return value != TRAZA_UNSET && (value < low || value > high);
}

struct traza_error *traza_ask_check(const struct traza_ask_args *args,
				    const struct traza_invocation *invocation)
{
	bool live = traza_ask_is_live(args, invocation);
	const struct {
		bool wrong;
		const char *message;
	} rules[] = {
		{ !!invocation->program + args->all + (args->pid != TRAZA_UNSET) > 1,
		  "name one target: -- CMD, -p PID or -a" },
		{ live && invocation->operand_count, "name traces or a target, not both" },
		{ is_outside(args->pid, 1, INT32_MAX), "-p needs the number of a process" },
		{ args->children && args->pid == TRAZA_UNSET, "--children needs -p PID" },
		{ args->wait_all && !invocation->program, "--wait-all needs a command, after --" },
		{ !live && args->duration_ns != TRAZA_UNSET,
		  "--duration needs a target; for a part of a trace, use --begin and --end" },
		{ !live && (args->way || args->buffer != TRAZA_UNSET),
		  "--way and --buffer need a target: -- CMD, -p PID or -a" },
		{ live && (args->read.begin || args->read.end),
		  "--begin and --end are times in a trace; for a target, use --duration" },
		{ !args->duration_ns, "--duration must be more than 0" },
		{ !args->buffer, "--buffer must be more than 0" },
		{ args->interval_ns < (live ? MIN_INTERVAL_NS : 1),
		  live ? "--interval needs at least 10ms" : "--interval must be more than 0" },
		{ args->worst > TRAZA_MAX_WORST, "--worst can be at most 100" },
		{ !args->max_groups || args->max_groups > MAX_TABLE,
		  "--max-groups goes from 1 to 16777216" },
		{ is_outside(args->max_open, 1, MAX_TABLE), "--max-open goes from 1 to 16777216" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rules); i++) {
		if (rules[i].wrong)
			return traza_error_new(TRAZA_ERR_USAGE, "%s", rules[i].message);
	}
	return NULL;
}

static struct traza_error *apply(const struct traza_ask_part *part, struct traza_question *question)
{
	static const char *const names[] = { "--filter-begin", "--filter-end", "--filter", "-x",
					     "--key",	       "--by" };
	struct traza_error *err;

	if (part->kind == TRAZA_ASK_EXCLUDE)
		err = traza_question_exclude(question, part->value);
	else if (part->kind == TRAZA_ASK_KEY)
		err = traza_question_add_keys(question, part->value);
	else if (part->kind == TRAZA_ASK_BY)
		err = traza_question_add_by(question, part->value);
	else
		err = traza_question_add_filter(question, part->value, (enum traza_half)part->kind);
	return err ? traza_error_wrap(err, "%s", names[part->kind]) : NULL;
}

static struct traza_error *set_number(struct traza_term *term, const char *option, const char *text)
{
	struct traza_error *err = text ? traza_term_parse(term, text, strlen(text)) : NULL;

	if (text && !err && (term->variable != TRAZA_VAR_FIELD || term->half != TRAZA_HALF_EITHER))
		err = traza_error_new(TRAZA_ERR_USAGE, "'%s' is not a field", text);
	return err ? traza_error_wrap(err, "%s", option) : NULL;
}

struct traza_error *traza_ask_complete(const struct traza_ask_args *args, bool live,
				       struct traza_question *question)
{
	for (size_t i = 0; i < args->parts.count; i++)
		TRAZA_TRY(apply(&args->parts.items[i], question));
	TRAZA_TRY(set_number(&question->sum, "--sum", args->sum));
	TRAZA_TRY(set_number(&question->hist, "--hist", args->hist));
	if (args->sort >= TRAZA_SORT_MEAN && args->sort <= TRAZA_SORT_MAX &&
	    question->shape == TRAZA_SHAPE_COUNT && !args->hist)
		return traza_error_new(TRAZA_ERR_USAGE, "--sort %s needs --hist FIELD",
				       sort_names[args->sort]);
	/* Whoever names several things wants to tell them apart. */
	if (!question->by_count && question->shape != TRAZA_SHAPE_EVENTS &&
	    traza_side_is_plural(&question->sides[0]))
		TRAZA_TRY(traza_question_add_by(question, "$name"));
	question->worst = question->shape == TRAZA_SHAPE_COUNT ? 0 : (size_t)args->worst;
	question->max_groups = (size_t)args->max_groups;
	if (args->max_open != TRAZA_UNSET)
		question->max_open = (size_t)args->max_open;
	else if (!live)
		question->max_open = OPEN_IN_A_TRACE;
	return NULL;
}
