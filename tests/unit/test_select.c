#include <math.h>

#include "base/text.h"
#include "select/audit.h"
#include "select/glob.h"
#include "select/selection.h"
#include "unit.h"

#define SIGNED(value)                              \
	{                                          \
		TRAZA_OPERAND_SIGNED, .i = (value) \
	}
#define UNSIGNED(value)                              \
	{                                            \
		TRAZA_OPERAND_UNSIGNED, .u = (value) \
	}
#define FLOAT(value)                              \
	{                                         \
		TRAZA_OPERAND_FLOAT, .f = (value) \
	}
#define TEXT(value, size)                                 \
	{                                                 \
		TRAZA_OPERAND_TEXT, size, .text = (value) \
	}

/* The one event of these tests, whatever its name. */
static const struct {
	const char *path;
	struct traza_operand value;
	const char *labels[3];
} fields[] = {
	{ "", UNSIGNED(7) }, /* $tid */
	{ "rows", UNSIGNED(150) },
	{ "zero", SIGNED(0) },
	{ "minus", SIGNED(-5) },
	{ "least", SIGNED(INT64_MIN) },
	{ "most", UNSIGNED(UINT64_MAX) },
	{ "odd", UNSIGNED((UINT64_C(1) << 53) + 1) },
	{ "ratio", FLOAT(2.5) },
	{ "nan", FLOAT(NAN) },
	{ "sql", TEXT("SELECT * FROM t", UINT32_MAX) },
	{ "same", TEXT("SELECT * FROM t; --", 15) },
	{ "padded", TEXT("db:query\0\0\0", 11) },
	{ "empty", TEXT(NULL, 0) },
	{ "odd_text", TEXT("a\"\\\n\xc3\xa9", UINT32_MAX) },
	{ "letter", SIGNED('q') },
	{ "state", UNSIGNED(2), { "RUNNING", "BUSY" } },
	{ "a.b[3].c", UNSIGNED(9) },
	{ "gone", { TRAZA_OPERAND_ABSENT } }, /* in the class, but not in this event */
};

static int32_t resolve(void *context TRAZA_UNUSED, enum traza_variable variable, const char *path)
{
	if (variable != TRAZA_VAR_FIELD)
		return variable == TRAZA_VAR_TID ? 0 : TRAZA_SLOT_LACKS;
	for (size_t i = 1; i < TRAZA_COUNT(fields); i++) {
		if (strcmp(fields[i].path, path) == 0)
			return (int32_t)i;
	}
	return TRAZA_SLOT_LACKS;
}

static struct traza_operand read_field(void *event TRAZA_UNUSED, int32_t slot)
{
	return fields[slot].value;
}

static const char *read_label(void *event TRAZA_UNUSED, int32_t slot, unsigned int index)
{
	return fields[slot].labels[index];
}

enum outcome {
	NEVER,
	ALWAYS,
	FAILS,
	PASSES
};

static enum outcome decide(const struct traza_selection *selection,
			   const struct traza_subject *subject)
{
	const struct traza_rules *rules = traza_selection_rules(selection);
	size_t size = 0;
	enum traza_verdict verdict = traza_rules_bind(rules, subject, NULL, 0, &size);

	assert_true(traza_rules_valid(rules, rules->size));
	if (verdict != TRAZA_VERDICT_FILTER)
		return verdict == TRAZA_VERDICT_ALWAYS ? ALWAYS : NEVER;

	TRAZA_AUTO(heap) struct traza_filter *filter = malloc(size);

	assert_int_equal(traza_rules_bind(rules, subject, filter, size, &size), verdict);
	return traza_filter_passes(filter, read_field, read_label, NULL) ? PASSES : FAILS;
}

/* A name that starts with "k " is a kernel event's. */
static struct traza_subject subject_named(const char *name)
{
	bool kernel = strncmp(name, "k ", 2) == 0;

	return (struct traza_subject){ name + (kernel ? 2 : 0), kernel, 4, resolve };
}

static void begin_round(struct traza_selection *selection)
{
	TRAZA_AUTO(selection) struct traza_selection old = *selection;

	*selection = (struct traza_selection){ 0 };
	assert_no_error(traza_selection_resume(selection, traza_selection_rules(&old)));
}

/* @options has ; between its parts: "+" is -e, "-" is -x, "?" is --filter, "/" a new round. */
static struct traza_error *apply(struct traza_selection *selection, const char *options)
{
	TRAZA_AUTO(heap) char *copy = strdup(options);
	char *rest = copy;

	for (char *part; (part = strsep(&rest, ";"));) {
		if (part[0] == '+')
			TRAZA_TRY(traza_selection_include(selection, part + 1));
		else if (part[0] == '-')
			TRAZA_TRY(traza_selection_exclude(selection, part + 1));
		else if (part[0] == '?')
			TRAZA_TRY(traza_selection_filter(selection, part + 1));
		else if (part[0] == '/')
			begin_round(selection);
	}
	return NULL;
}

static void check_filters(const char *const *rows, size_t count, enum outcome expected)
{
	const struct traza_subject subject = subject_named("db:query");

	for (size_t i = 0; i < count; i++) {
		TRAZA_AUTO(selection) struct traza_selection selection = { 0 };

		assert_no_error(traza_selection_filter(&selection, rows[i]));
		if (decide(&selection, &subject) != expected)
			fail_msg("%s: outcome %d", rows[i], decide(&selection, &subject));
	}
}

/* clang-format off */
static void true_filters_pass(void **state TRAZA_UNUSED)
{
	static const char *const rows[] = {
		"rows > 100 && sql == \"SELECT*\" && $tid != 8", "100 < rows", "rows >= 150",
		"rows <= 150", "rows == 0x96", "rows == 0226", "rows == 0b10010110", "rows", "!zero",
		"!!rows == true", "sql", "!empty", "(rows > 1 && zero) || (minus && ratio)",
		"zero && zero || rows", "\trows\r\n>\n1",
		/* Exact, whatever the kinds. */
		"minus < most", "most > -1", "most != -1", "most == 18446744073709551615",
		"least == -9223372036854775808", "most < 18446744073709551616.0", "least > -1e19",
		"odd > 9007199254740992.0", "9007199254740992.0 < odd", "minus < -4.5", "minus > -5.5",
		"zero > -0.5", "rows == 1.5e2", "ratio > 2", "ratio < most", "ratio == 25e-1",
		"nan != nan", "nan != 0", "!(nan < 1) && !(nan >= 1)",
		/* Arithmetic. */
		"rows + 2 * 3 == 156", "rows - 200 == -50", "rows - 1 - 1 == 148", "rows / 4 == 37",
		"rows / 4.0 == 37.5", "minus / 2 == -2", "minus % 3 == -2", "rows % -7 == 3",
		"least / -1 == 9223372036854775808", "least % -1 == 0", "-least > 0",
		"most + 1 > most", "most * most > 1e38", "least - 1 < 0", "-most < least",
		"most + minus == 18446744073709551610", "+rows == - -150",
		"zero == 0 || rows / zero > 1", "!(zero != 0 && rows / zero > 1)",
		/* Bits. */
		"rows & 1 == 0", "rows | 1 == 151", "rows ^ 0xff == 105", "rows >> 4 == 9",
		"rows << 1 + 1 == 600", "minus >> 1 == -3", "minus << 1 == -10", "~zero == -1",
		"~most == 0", "most & 1 << 63 == 0x8000000000000000", "minus & 0xff == 251",
		"most & ~0xff00000000000000 == 0x00ffffffffffffff",
		/* Units. */
		"rows * 1000 == 150us", "rows * 1e7 == 1.5s", "rows < 1k", "rows + 3946 == 4k",
		"rows * 1M == 150MiB", "rows * 60s == 150min", "rows < 1ms", "rows == 150B",
		/* Text. */
		"sql == 'SELECT \\* FROM ?'", "\"*FROM*\" == sql", "sql != \"select*\"", "sql == same",
		"sql != padded", "padded == $name", "padded == \"db:query\"", "empty == \"\"",
		"empty == \"*\"", "odd_text == \"a\\\"\\\\\\n?\"", "odd_text == \"\\x61*\\xc3\\xa9\"",
		"letter == 'q'", "letter == \"q\"", "letter >= 'a' && letter <= 'z'", "letter != '*'",
		/* Enumerations and paths. */
		"state == 2", "state == \"RUNNING\"", "state == \"BU*\"", "state != \"IDLE\"",
		"state == 'IDLE' || state == 'BUSY'", "a.b[3].c == 9", "a.b[ 03 ].c == 9",
		"$name == \"net:*\" || rows", "$level == 4 && rows",
	};

	check_filters(rows, TRAZA_COUNT(rows), PASSES);
}

static void false_filters_fail(void **state TRAZA_UNUSED)
{
	static const char *const rows[] = {
		"rows > 150", "rows != 150", "151 <= rows", "zero", "most == -1", "most < 5",
		"odd == 9007199254740992.0", "nan == nan", "sql == \"SELECT\"", "sql == \"\\*\"",
		"state != \"BUSY\"", "rows == \"150\"", "rows && zero",
		/* No answer fails, even under a negation. */
		"rows / zero", "!(rows / zero)", "rows % zero != 1", "!(ratio / 0.0 < 0)",
		"rows / zero || true", "!(rows << 64)", "!(rows >> minus)", "!(ratio & 1)", "sql != 5",
		"!(sql + 1)", "ratio != \"x\"", "zero || 1 / 0",
		/* So does a field that this event lacks, even where it is not needed. */
		"gone == 1", "gone != 1", "!gone", "gone != \"x\"", "rows || gone", "!(zero && gone)",
	};

	check_filters(rows, TRAZA_COUNT(rows), FAILS);
}

static void the_class_settles_what_it_can(void **state TRAZA_UNUSED)
{
	static const char *const always[] = {
		"true", "1 + 1 == 2", "$name == \"db:*\"", "$level == 4", "$level == \"WARN\"",
		"$level <= \"warning\"", "\"error\" < $level", "$name != 'x' && !($level > 'info')",
	};
	static const char *const never[] = {
		"false", "1 / 0", "$name == \"net:*\" && rows", "$level < \"warning\"", "nothing > 1",
		"!(nothing > 1)", "rows > 1 || nothing", "true || nothing", "$cpu == 0", "a.b[2].c",
	};

	check_filters(always, TRAZA_COUNT(always), ALWAYS);
	check_filters(never, TRAZA_COUNT(never), NEVER);
}
/* clang-format on */

static void levels_may_be_finer_or_unknown(void **state TRAZA_UNUSED)
{
	TRAZA_AUTO(selection) struct traza_selection selection = { 0 };
	struct traza_subject subject = { "app:line", .level = 13 };

	assert_no_error(apply(&selection, "?$level == 'debug' && $level == 13"));
	assert_int_equal(decide(&selection, &subject), ALWAYS);
	subject.level = TRAZA_LEVEL_UNKNOWN;
	assert_int_equal(decide(&selection, &subject), NEVER);
}

static void options_combine(void **state TRAZA_UNUSED)
{
	static const struct {
		const char *options;
		const char *name;
		enum outcome outcome;
		bool by_name;
	} rows[] = {
		{ "", "db:query", ALWAYS, true },
		{ "+*", "k sched_switch", ALWAYS, true },
		{ "+db:*", "net:send", NEVER, false },
		{ "+db:que", "db:query", NEVER, false },
		{ "+net:*, db:query ", "db:query", ALWAYS, true },
		{ "+a\\,b", "a,b", ALWAYS, true },
		{ "+db:commit", "db:commit_begin", ALWAYS, true },
		{ "-db:commit", "db:commit_end", NEVER, false },
		{ "+db:commit_begin", "db:commit_end", NEVER, false },
		{ "-net:*", "db:query", ALWAYS, true },
		{ "-db:query;+db:*", "db:query", NEVER, false },
		{ "+kernel:sched_*", "k sched_switch", ALWAYS, true },
		{ "+kernel:sched_*", "sched_switch", NEVER, false },
		{ "+kernel:*", "db:query", NEVER, false },
		{ "+sched_switch", "k sched_switch", ALWAYS, true },
		{ "+kernel:sched_switch", "k sched:sched_switch", ALWAYS, true },
		{ "+kernel:sched:*", "k sched:sched_switch", ALWAYS, true },
		{ "+kernel:sched/*", "k sched:sched_switch", ALWAYS, true },
		{ "+kernel:ext4/*", "k ext4_sync_fs", ALWAYS, true },
		{ "+kernel:ext4/*", "k sched_switch", NEVER, false },
		{ "+kprobe:vfs_read", "k vfs_read", NEVER, false },
		/* Filters. */
		{ "+db:*;?zero;+net:*", "db:query", FAILS, true },
		{ "+db:*;?zero;+net:*", "net:send", ALWAYS, true },
		{ "+db:*;?zero;+*:query;?rows", "db:query", PASSES, true },
		{ "+db:*;?zero;+*", "db:query", ALWAYS, true },
		{ "+db:*;?rows;?zero", "db:query", FAILS, true },
		{ "+db:*;?rows;?minus", "db:query", PASSES, true },
		{ "+db:*;?nothing", "db:commit_end", NEVER, true },
		{ "?zero;+db:*", "db:query", FAILS, true },
		{ "?rows;+db:*;?minus", "db:query", PASSES, true },
		{ "?rows;+db:*", "net:send", NEVER, false },
		{ "-db:*;?rows > 100", "db:query", FAILS, true },
		{ "-db:*;?rows > 200", "db:query", PASSES, true },
		{ "-db:*;?nothing", "db:query", ALWAYS, true },
		{ "-db:*;?gone || rows", "db:query", PASSES, true },
		{ "+net:*;-db:*;?zero", "db:query", NEVER, false },
		{ "+db:*;?rows;-*;?minus && zero", "db:query", PASSES, true },
		/* Later rounds. */
		{ "/;+net:*", "db:query", ALWAYS, true },
		{ "/;-db:*", "db:query", NEVER, false },
		{ "-db:*;/;+db:query", "db:query", ALWAYS, true },
		{ "-db:*;/;+db:query;?zero", "db:query", FAILS, true },
		{ "+db:*;/;-db:*;/;+db:*;/;-db:*;/", "net:send", NEVER, false },
		{ "+a;/;+db:*;/;-db:*;?zero;/", "db:query", PASSES, true },
		{ "?zero;+a;/;+db:*", "db:query", FAILS, true },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		TRAZA_AUTO(selection) struct traza_selection selection = { 0 };
		struct traza_subject subject = subject_named(rows[i].name);

		assert_no_error(apply(&selection, rows[i].options));

		enum outcome outcome = decide(&selection, &subject);
		bool by_name = traza_rules_take_name(traza_selection_rules(&selection), &subject);

		if (outcome != rows[i].outcome || by_name != rows[i].by_name)
			fail_msg("%s on %s: %d, %d", rows[i].options, rows[i].name, outcome,
				 by_name);
	}
}

static void turning_on_and_off_does_not_fill_the_rules(void **state TRAZA_UNUSED)
{
	TRAZA_AUTO(selection) struct traza_selection selection = { 0 };

	for (int i = 0; i < 5000; i++)
		assert_no_error(apply(&selection, "/;+db:*;?rows > 1;/;-db:*"));
	assert_in_range(traza_selection_rules(&selection)->count, 1, 5);
}

static void mistakes_are_pointed_at(void **state TRAZA_UNUSED)
{
	/* The options, a part of the message, and the line of the caret. */
	static const char *const rows[][3] = {
		{ "?rows >", "but the filter ends", "      ^" },
		{ "?rows = 5", "==", "     ^" },
		{ "?rows > 1 and zero", "expected an operator", "         ^~~" },
		{ "?(rows > 1", "never closed", "^" },
		{ "?rows > 1)", "closes nothing", "        ^" },
		{ "?sql == \"abc", "never closed", "       ^" },
		{ "?sql == \"a\\qb\"", "the escapes are", "         ^~" },
		{ "?sql == \"\\x00\"", "the escapes are", "        ^~" },
		{ "?sql < \"abc\"", "== or !=", "      ^~~~~" },
		{ "?\"abc\"", "compared with a field", "^~~~~" },
		{ "?sql == \xe2\x80\x9cx", "no meaning", "       ^" },
		{ "?\xc3\xa9 > 10xs", "not a unit", "      ^~" },
		{ "?t > 5m", "min for minutes", "     ^" },
		{ "?t > 1.2.3", "not a number", "    ^~~~~" },
		{ "?t > 0xg", "not a number", "    ^~~" },
		{ "?t > 09", "octal", "    ^~" },
		{ "?t > 99999999999999999999", "64 bits", "    ^~~~~~~~~~~~~~~~~~~~" },
		{ "?t > 99999999h", "64 bits", "    ^~~~~~~~~" },
		{ "?t > 1e999", "too large", "    ^~~~~" },
		{ "?1 < t < 5", "do not chain", "      ^" },
		{ "?$tdi == 1", "did you mean $tid?", "^~~~" },
		{ "?$ctx.vpid == 1", "the variables are", "^~~~" },
		{ "?$pid == \"1\"", "is a number", "        ^~~" },
		{ "?$comm == 1", "is text", "         ^" },
		{ "?$level > \"loud\"", "the levels are", "         ^~~~~~" },
		{ "?a[i]", "whole number", "  ^" },
		{ "?a[1", "expected ]", "   ^" },
		{ "?a. > 1", "name of a member", "  ^" },
		{ "?req->id", "req_id", "   ^~" },
		{ "? == 7", "the shell took it", " ^~" },
		{ "+", "expected a selector", "^" },
		{ "+db:*,,a", "expected a selector", "     ^" },
		{ "+db:", "must come here", "   ^" },
		{ "-:query", "must come before", "^" },
		{ "+kernel:ext4/", "must come here", "            ^" },
		{ "+db\\", "backslash", "  ^" },
		{ "+a\033b", "control", " ^~~~" },
		{ "+kprobe:", "kprobe:FUNCTION", "       ^" },
		{ "+uprobe:/bin/ls", "uprobe:FILE:FUNCTION", "              ^" },
		{ "+usdt:a::c", "usdt:FILE:PROVIDER:NAME", "       ^" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		TRAZA_AUTO(selection) struct traza_selection selection = { 0 };
		TRAZA_AUTO(error) struct traza_error *err = apply(&selection, rows[i][0]);
		const char *message = err ? traza_error_message(err) : "accepted";
		char caret[64];
		size_t length = (size_t)snprintf(caret, sizeof(caret), "\n  %s", rows[i][2]);
		const char *found = strstr(message, caret);

		if (!strstr(message, rows[i][1]) || !found || found[length] == '~')
			fail_msg("%s: %s", rows[i][0], message);
		assert_int_equal(traza_error_kind(err), TRAZA_ERR_USAGE);
		assert_int_equal(traza_selection_rules(&selection)->count, 0);
	}
}

static void limits_are_reached_and_then_refused(void **state TRAZA_UNUSED)
{
	static const struct {
		const char *before;
		const char *after;
		int count;
		const char *refusal;
	} rows[] = {
		{ "(", ")", 64 },
		{ "(", ")", 65, "64 deep" },
		{ "!", "", 100000, "64 deep" },
		{ "zero + (", ")", 19 },
		{ "zero + (", ")", 20, "nested on the right" },
		{ "rows == 1 || ", "", 750 },
		{ "rows == 1 || ", "", 1000, "64 KiB" },
		{ "1+", "", 100000, "4096 values" },
	};
	const struct traza_subject subject = subject_named("db:query");

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		TRAZA_AUTO(selection) struct traza_selection selection = { 0 };
		TRAZA_AUTO(text) struct traza_text text = { 0 };

		for (int j = -rows[i].count; j <= rows[i].count; j++)
			traza_text_add(&text, j < 0 ? rows[i].before : j ? rows[i].after : "rows");

		TRAZA_AUTO(error)
		struct traza_error *err = traza_selection_filter(&selection, text.data);
		const char *message = err ? traza_error_message(err) : "accepted";

		if (!strstr(message, rows[i].refusal ? rows[i].refusal : "accepted"))
			fail_msg("%d of %s: %s", rows[i].count, rows[i].before, message);
		assert_in_range(strlen(message), 1, 300);
		assert_int_equal(decide(&selection, &subject), err ? ALWAYS : PASSES);
	}
}

static void a_glob_with_many_stars_ends(void **state TRAZA_UNUSED)
{
	static const char pattern[] = "*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b";
	char text[4096];

	memset(text, 'a', sizeof(text));
	assert_false(traza_glob_matches(pattern, strlen(pattern), text, sizeof(text)));
	text[sizeof(text) - 1] = 'b';
	assert_true(traza_glob_matches(pattern, strlen(pattern), text, sizeof(text)));
}

/* The sanitizers are the judge of the rules that still validate. */
static void damaged_rules_are_refused_or_harmless(void **state TRAZA_UNUSED)
{
	TRAZA_AUTO(selection) struct traza_selection good = { 0 };
	const struct traza_subject subject = subject_named("db:query");
	size_t refused = 0;

	assert_no_error(
		apply(&good, "?rows > -1 && (sql == 'S*' || $name == sql);+db:*;?!zero;-a"));

	size_t size = good.rules->size;
	TRAZA_AUTO(selection) struct traza_selection bad = { malloc(size) };

	for (size_t bit = 0; bit < size * 8; bit++) {
		memcpy(bad.rules, good.rules, size);
		((uint8_t *)bad.rules)[bit / 8] ^= 1U << (bit % 8);
		if (traza_rules_valid(bad.rules, size))
			decide(&bad, &subject);
		else
			refused++;
	}
	assert_in_range(refused, size, size * 8 - 1);
	assert_false(traza_rules_valid(good.rules, size - 1));
}

static void paths_come_apart(void **state TRAZA_UNUSED)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	const char *path = "a.bc[30][1].d";

	for (struct traza_path_step step; traza_path_next(&path, &step);) {
		if (step.name)
			traza_text_printf(&text, "%.*s ", (int)step.length, step.name);
		else
			traza_text_printf(&text, "#%" PRIu64 " ", step.index);
	}
	assert_string_equal(text.data, "a bc #30 #1 d ");
}

static void probes_and_variables_can_be_found(void **state TRAZA_UNUSED)
{
	TRAZA_AUTO(selection) struct traza_selection selection = { 0 };

	assert_no_error(apply(&selection, "+db:*;?$duration > 1ms;+uretprobe:./a:f;-kernel:x"));
	assert_string_equal(traza_selection_find_kind(&selection, TRAZA_SELECTOR_PROBES),
			    "uretprobe:./a:f");
	assert_null(traza_selection_find_kind(&selection, TRAZA_SELECTOR_USDT));
	assert_int_equal(selection.rules->variables, 1U << TRAZA_VAR_DURATION);
}

static void the_audit_names_what_never_matched(void **state TRAZA_UNUSED)
{
	static const struct {
		const char *name;
		const char *fields[2];
	} classes[] = {
		{ "db:query", { "rows", "sql" } },
		{ "db:commit_begin", { "id", "sync" } },
		{ "k sched_switch", { "prev_tid", "next_tid" } },
	};
	static const char *const rows[][2] = {
		{ "+db:*;?rows > 1 && $pid;-db:commit;+kernel:sched_*", "" },
		{ "+db:qeury;?rws", "no event matches 'db:qeury'; the nearest is 'db:query'" },
		{ "+db:query,comit", "no event matches 'comit'; the nearest is 'db:commit'" },
		{ "-bd:*", "no event matches 'bd:*'; the nearest is 'db:*'" },
		{ "+kernel:shed_*",
		  "no event matches 'kernel:shed_*'; the nearest is 'kernel:sched_*'" },
		{ "?row > 1 || row", "no event has a field 'row'; the nearest is 'rows'" },
		{ "+db:commit;?sql",
		  "no event of 'db:commit' has a field 'sql'; the nearest is 'id'" },
		{ "?sql == sq", "no event has a field 'sq'; the nearest is 'sql'; if it is text, "
				"put it in \"quotes\"" },
		{ "?tid == 1", "no event has a field 'tid'; did you mean $tid?" },
		{ "?rows || id",
		  "no event has all the fields of 'rows || id'; give each kind of event "
		  "its own -e and --filter" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		TRAZA_AUTO(selection) struct traza_selection selection = { 0 };
		TRAZA_AUTO(audit) struct traza_audit *audit = NULL;
		TRAZA_AUTO(text) struct traza_text warnings = { 0 };

		assert_no_error(apply(&selection, rows[i][0]));
		assert_no_error(traza_audit_new(selection.rules, &audit));
		for (size_t j = 0; j < TRAZA_COUNT(classes); j++) {
			struct traza_subject subject = subject_named(classes[j].name);

			subject.resolve = NULL;
			traza_audit_offer(audit, &subject, classes[j].fields, 2);
		}
		for (const char *warning; (warning = traza_audit_next_warning(audit));)
			traza_text_add(&warnings, warning);
		assert_string_equal(traza_text_string(&warnings), rows[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(true_filters_pass),
		cmocka_unit_test(false_filters_fail),
		cmocka_unit_test(the_class_settles_what_it_can),
		cmocka_unit_test(levels_may_be_finer_or_unknown),
		cmocka_unit_test(options_combine),
		cmocka_unit_test(turning_on_and_off_does_not_fill_the_rules),
		cmocka_unit_test(mistakes_are_pointed_at),
		cmocka_unit_test(limits_are_reached_and_then_refused),
		cmocka_unit_test(a_glob_with_many_stars_ends),
		cmocka_unit_test(damaged_rules_are_refused_or_harmless),
		cmocka_unit_test(paths_come_apart),
		cmocka_unit_test(probes_and_variables_can_be_found),
		cmocka_unit_test(the_audit_names_what_never_matched),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
