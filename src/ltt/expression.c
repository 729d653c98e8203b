#include "ltt/expression.h"

#include <string.h>
#include <strings.h>

#include "base/nearest.h"

#define SPACES " \t\r\n"
#define OPENERS "([{"
#define CLOSERS ")]}"
#define JOINTS "&|^"
#define DIGITS "0123456789"

enum sort {
	TEXT,
	FULL_NAME, /* CHANNEL.EVENT, or EVENT */
	NUMBER,
	TIME,
};

static const struct subject {
	const char *name;
	enum sort sort;
	int index; /* among a row's texts or numbers */
} subjects[] = {
	{ "event.name", FULL_NAME, TRAZA_LTTV_EVENT },
	{ "event.subname", TEXT, TRAZA_LTTV_EVENT },
	{ "event.time", TIME, TRAZA_LTTV_TIME },
	{ "event.tsc", NUMBER, TRAZA_LTTV_CYCLES },
	{ "channel.name", TEXT, TRAZA_LTTV_CHANNEL },
	{ "tracefile.name", TEXT, TRAZA_LTTV_CHANNEL },
	{ "trace.name", TEXT, TRAZA_LTTV_TRACE },
	{ "state.pid", NUMBER, TRAZA_LTTV_PID },
	{ "state.tgid", NUMBER, TRAZA_LTTV_TGID },
	{ "state.ppid", NUMBER, TRAZA_LTTV_PPID },
	{ "state.creation_time", TIME, TRAZA_LTTV_BORN },
	{ "state.insertion_time", TIME, TRAZA_LTTV_BORN },
	{ "state.process_name", TEXT, TRAZA_LTTV_NAME },
	{ "state.thread_brand", TEXT, TRAZA_LTTV_BRAND },
	{ "state.execution_mode", TEXT, TRAZA_LTTV_MODE },
	{ "state.process_status", TEXT, TRAZA_LTTV_STATUS },
	{ "state.cpu", NUMBER, TRAZA_LTTV_CPU },
};

/* A comparison is the set of the outcomes that pass. */
enum outcome {
	LESS = 1,
	EQUAL = 2,
	MORE = 4,
};

/* A comparison, or a bracket, whose chain of terms follows it. */
struct traza_lttv_term {
	const struct subject *subject; /* NULL for a bracket */
	unsigned int outcomes;
	bool negated;
	char joint; /* with the rest of its chain; 0 for the last */
	size_t end; /* the index after it and all that it holds */
	int64_t number;
	char *text;
};

struct parser {
	struct traza_expression *expression;
	const char *at;
};

static char peek(struct parser *parser)
{
	parser->at += strspn(parser->at, SPACES);
	return *parser->at;
}

static bool is_one_of(char letter, const char *letters)
{
	return letter && strchr(letters, letter);
}

static struct traza_error *expected(struct parser *parser, const char *what)
{
	return peek(parser) ? traza_error_new(TRAZA_ERR_USAGE, "expected %s at '%.40s'", what,
					      parser->at)
			    : traza_error_new(TRAZA_ERR_USAGE, "expected %s at the end", what);
}

static struct traza_error *refuse_name(const char *name)
{
	struct traza_nearest nearest = TRAZA_NEAREST(name);

	if (strncasecmp(name, "event.field", strlen("event.field")) == 0 ||
	    strcasecmp(name, "event.target_pid") == 0)
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_USAGE, "lttv cannot test %s", name),
			"traza print tests fields, as in: traza print --filter 'next_tid == 42' TRACE");
	if (strcasecmp(name, "state.execution_submode") == 0)
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_USAGE, "lttv cannot test %s", name),
			"Each system call has events of its own, as in: event.name=syscall_entry_read");
	for (size_t i = 0; i < TRAZA_COUNT(subjects); i++)
		traza_nearest_offer(&nearest, subjects[i].name);
	return traza_error_new(TRAZA_ERR_USAGE, "there is no name '%s'; the nearest is '%s'", name,
			       nearest.best);
}

static struct traza_error *parse_subject(struct parser *parser, struct traza_lttv_term *term)
{
	size_t length = strcspn(parser->at, SPACES OPENERS CLOSERS JOINTS "!=<>");
	TRAZA_AUTO(heap) char *name = strndup(parser->at, MIN(length, 100));

	if (!name)
		return traza_error_nomem();
	if (length == 0)
		return expected(parser, "a name such as state.pid");
	parser->at += length;
	for (size_t i = 0; i < TRAZA_COUNT(subjects); i++) {
		term->subject = &subjects[i];
		if (strcasecmp(name, subjects[i].name) == 0)
			return NULL;
	}
	return refuse_name(name);
}

static struct traza_error *parse_comparison(struct parser *parser, struct traza_lttv_term *term)
{
	static const struct {
		const char *sign;
		unsigned int outcomes;
	} rows[] = { { "!=", LESS | MORE }, { "<=", LESS | EQUAL }, { ">=", MORE | EQUAL },
		     { "==", EQUAL },	    { "=", EQUAL },	    { "<", LESS },
		     { ">", MORE } };

	peek(parser);
	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		if (strncmp(parser->at, rows[i].sign, strlen(rows[i].sign)) != 0)
			continue;
		if (term->subject->sort < NUMBER && strpbrk(rows[i].sign, "<>"))
			return traza_error_new(TRAZA_ERR_USAGE, "%s is text, so it takes = or !=",
					       term->subject->name);
		parser->at += strlen(rows[i].sign);
		term->outcomes = rows[i].outcomes;
		return NULL;
	}
	return expected(parser, "one of = != < <= > >=");
}

/* A value with no quotes may have spaces inside it, but ends with its line. */
static struct traza_error *parse_value(struct parser *parser, struct traza_text *value)
{
	char quote = peek(parser);

	if (!is_one_of(quote, "\"'")) {
		size_t length = strcspn(parser->at, OPENERS CLOSERS JOINTS "!=<>\"\r\n");

		while (length > 0 && is_one_of(parser->at[length - 1], SPACES))
			length--;
		if (length == 0)
			return expected(parser, "a value");
		traza_text_append(value, parser->at, length);
		parser->at += length;
		return NULL;
	}
	for (parser->at++; *parser->at != quote; parser->at++) {
		parser->at += parser->at[0] == '\\' && is_one_of(parser->at[1], "\"'\\");
		if (!*parser->at)
			return expected(parser, "a closing quote");
		traza_text_append(value, parser->at, 1);
	}
	parser->at++;
	return NULL;
}

static bool add_digit(int64_t *number, char digit)
{
	return !__builtin_mul_overflow(*number, 10, number) &&
	       !__builtin_add_overflow(*number, digit - '0', number);
}

/* Counts in units of the last of @decimals places. */
static bool parse_number(const char *text, int decimals, int64_t *number)
{
	bool fits = is_one_of(*text, DIGITS);

	while (is_one_of(*text, DIGITS))
		fits &= add_digit(number, *text++);
	if (*text && (*text++ != '.' || !decimals))
		return false;
	while (decimals-- > 0)
		fits &= add_digit(number, is_one_of(*text, DIGITS) ? *text++ : '0');
	return fits && !*text;
}

static struct traza_error *parse_test(struct parser *parser, struct traza_lttv_term *term)
{
	TRAZA_AUTO(text) struct traza_text value = { 0 };

	TRAZA_TRY(parse_subject(parser, term));
	TRAZA_TRY(parse_comparison(parser, term));
	TRAZA_TRY(parse_value(parser, &value));
	term->text = strdup(traza_text_string(&value));
	if (!term->text || value.failed)
		return traza_error_nomem();

	bool time = term->subject->sort == TIME;

	if (term->subject->sort >= NUMBER && !parse_number(term->text, time ? 9 : 0, &term->number))
		return traza_error_new(
			TRAZA_ERR_USAGE, "%s takes %s, not '%.40s'", term->subject->name,
			time ? "seconds, with up to nine decimals" : "a whole number", term->text);
	return NULL;
}

static struct traza_error *add_term(struct traza_expression *expression)
{
	if (!traza_array_reserve(&expression->terms, &expression->capacity, expression->count + 1,
				 sizeof(*expression->terms)))
		return traza_error_nomem();
	expression->count++;
	return NULL;
}

static struct traza_error *parse_chain(struct parser *parser, unsigned int depth);

static struct traza_error *parse_bracket(struct parser *parser, unsigned int depth)
{
	char opener = *parser->at++;
	const char *closer = opener == '(' ? ")" : opener == '[' ? "]" : "}";

	if (depth == TRAZA_EXPRESSION_DEPTH_MAX)
		return traza_error_new(TRAZA_ERR_USAGE, "brackets are nested more than %d deep",
				       TRAZA_EXPRESSION_DEPTH_MAX);
	TRAZA_TRY(parse_chain(parser, depth + 1));
	if (peek(parser) != closer[0])
		return expected(parser, closer);
	parser->at++;
	return NULL;
}

static struct traza_error *parse_chain(struct parser *parser, unsigned int depth)
{
	struct traza_expression *expression = parser->expression;

	for (;;) {
		size_t index = expression->count;

		TRAZA_TRY(add_term(expression));
		for (; peek(parser) == '!'; parser->at++)
			expression->terms[index].negated ^= true;
		TRAZA_TRY(is_one_of(*parser->at, OPENERS)
				  ? parse_bracket(parser, depth)
				  : parse_test(parser, &expression->terms[index]));
		expression->terms[index].end = expression->count;
		if (!is_one_of(peek(parser), JOINTS))
			return NULL;

		char joint = *parser->at++;

		expression->terms[index].joint = joint;
		parser->at += joint != '^' && *parser->at == joint; /* && and || */
	}
}

struct traza_error *traza_expression_add(struct traza_expression *expression, const char *text)
{
	struct parser parser = { expression, text };
	size_t index = expression->count;

	TRAZA_TRY(add_term(expression));
	TRAZA_TRY(parse_chain(&parser, 0));
	expression->terms[index].end = expression->count;
	return peek(&parser) ? expected(&parser, "one of & | ^") : NULL;
}

static bool has_full_name(const struct traza_lttv_row *row, const char *name)
{
	const char *channel = row->texts[TRAZA_LTTV_CHANNEL];
	size_t length = strlen(channel);

	return strncmp(name, channel, length) == 0 && name[length] == '.' &&
	       strcmp(name + length + 1, row->texts[TRAZA_LTTV_EVENT]) == 0;
}

static enum outcome compare(const struct traza_lttv_term *term, const struct traza_lttv_row *row)
{
	const struct subject *subject = term->subject;

	if (subject->sort >= NUMBER)
		return 1 << (TRAZA_COMPARE(row->numbers[subject->index], term->number) + 1);
	if (subject->sort == FULL_NAME && has_full_name(row, term->text))
		return EQUAL;
	return strcmp(row->texts[subject->index], term->text) == 0 ? EQUAL : LESS;
}

static bool chain_passes(const struct traza_lttv_term *terms, size_t index,
			 const struct traza_lttv_row *row)
{
	for (bool turned = false;; index = terms[index].end) {
		const struct traza_lttv_term *term = &terms[index];
		bool value =
			term->negated != (term->subject ? (compare(term, row) & term->outcomes) != 0
							: chain_passes(terms, index + 1, row));

		if (!term->joint || term->joint == (value ? '|' : '&'))
			return value != turned;
		turned ^= term->joint == '^' && value;
	}
}

bool traza_expression_passes(const struct traza_expression *expression,
			     const struct traza_lttv_row *row)
{
	for (size_t i = 0; i < expression->count; i = expression->terms[i].end) {
		if (!chain_passes(expression->terms, i, row))
			return false;
	}
	return true;
}

void traza_expression_cleanup(struct traza_expression *expression)
{
	for (size_t i = 0; i < expression->count; i++)
		free(expression->terms[i].text);
	free(expression->terms);
}

void traza_expression_list_names(struct traza_text *out)
{
	static const char *const sorts[] = { "text", "CHANNEL.EVENT, or EVENT", "number",
					     "seconds" };

	for (size_t i = 0; i < TRAZA_COUNT(subjects); i++)
		traza_text_printf(out, "%-25s%s\n", subjects[i].name, sorts[subjects[i].sort]);
}
