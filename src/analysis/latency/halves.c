/* Which events a question is about: the selectors of its sides, and the name that they share. */
#include <stdio.h>
#include <string.h>

#include "analysis/question.h"
#include "base/text.h"
#include "select/selector.h"

#define KERNEL "kernel:"
#define SYSCALL "syscall:"
#define SYSCALL_ENTRY "syscall_entry_"
#define SYSCALL_EXIT "syscall_exit_"
#define PERF_ENTRY "syscalls:sys_enter_"
#define PERF_EXIT "syscalls:sys_exit_"

/* How the halves of a scope are named. After the last come the system call's two spellings. */
static const char *const suffixes[][2] = {
	{ "_begin", "_end" },	 { "__entry", "__return" }, { "_entry", "_exit" },
	{ "__start", "__done" }, { "_start", "_end" },	    { "_enter", "_exit" },
};
#define ENTRY_SUFFIXES 2
#define CALL_WAY TRAZA_COUNT(suffixes)
#define PERF_WAY (CALL_WAY + 1)

static const char *const probe_prefixes[][2] = {
	{ "kprobe:", "kretprobe:" },
	{ "uprobe:", "uretprobe:" },
};

/* What follows @prefix in @text, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static const char *without(const char *text, const char *prefix)
{
	return after(text, prefix) ?: text;
}

static bool ends_with(const char *text, size_t length, const char *suffix)
{
	return length > strlen(suffix) &&
	       memcmp(text + length - strlen(suffix), suffix, strlen(suffix)) == 0;
}

/* The function of a probe, or NULL. */
static const char *probed(const char *text)
{
	for (size_t i = 0; i < 2 * TRAZA_COUNT(probe_prefixes); i++) {
		if (after(text, probe_prefixes[i / 2][i % 2]))
			return after(text, probe_prefixes[i / 2][i % 2]);
	}
	return NULL;
}

/* The system call of an event, or NULL. */
static const char *called(const char *text)
{
	text = without(without(text, KERNEL), "compat_");
	return after(text, SYSCALL_ENTRY) ?: after(text, SYSCALL_EXIT) ?: after(text, PERF_ENTRY) ?: after(text, PERF_EXIT);
}

const char *traza_question_name(const struct traza_question *question, const char *name,
				size_t *length)
{
	if (question->shape == TRAZA_SHAPE_SYSCALL)
		name = called(name) ?: name;
	if (question->shape == TRAZA_SHAPE_FUNCTION && strchr(name, ':'))
		name = strrchr(name, ':') + 1;
	*length = strlen(name);
	for (size_t i = 0; question->shape == TRAZA_SHAPE_SCOPE && i < 2 * TRAZA_COUNT(suffixes);
	     i++) {
		if (ends_with(name, *length, suffixes[i / 2][i % 2])) {
			*length -= strlen(suffixes[i / 2][i % 2]);
			break;
		}
	}
	return name;
}

bool traza_half_of_name(const char *name, enum traza_half *half, struct traza_text *whole)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < 2 * TRAZA_COUNT(probe_prefixes); i++) {
		if (after(name, probe_prefixes[i / 2][i % 2])) {
			*half = (enum traza_half)(i % 2);
			traza_text_printf(whole, "%s%s", probe_prefixes[i / 2][0], probed(name));
			return true;
		}
	}
	for (size_t i = 0; i < 2 * TRAZA_COUNT(suffixes); i++) {
		if (ends_with(name, length, suffixes[i / 2][i % 2])) {
			*half = (enum traza_half)(i % 2);
			traza_text_append(whole, name, length - strlen(suffixes[i / 2][i % 2]));
			return true;
		}
	}
	return false;
}

struct traza_error *traza_spell_calls(struct traza_text *out, const char *list,
				      enum traza_half half)
{
	const char *copied = list;

	for (struct traza_selector selector; traza_selector_next(&list, &selector);) {
		if (!after(selector.text, SYSCALL))
			continue;
		traza_text_append(out, copied, (size_t)(selector.text - copied));
		traza_text_add(out, half ? KERNEL SYSCALL_EXIT : KERNEL SYSCALL_ENTRY);
		copied = after(selector.text, SYSCALL);
	}
	traza_text_add(out, copied);
	return out->failed ? traza_error_nomem() : NULL;
}

static struct traza_error *set_side(struct traza_question *question, enum traza_half half,
				    const char *list)
{
	TRAZA_AUTO(selection) struct traza_selection selection = { 0 };
	TRAZA_AUTO(text) struct traza_text spelt = { 0 };
	struct traza_side *side = &question->sides[half];

	TRAZA_TRY(traza_spell_calls(&spelt, list, half));

	const char *selectors = traza_text_string(&spelt), *rest = selectors;

	TRAZA_TRY(traza_selection_include(&selection, selectors));
	free(side->selectors);
	free(side->rules);
	side->rules = TRAZA_MOVE(selection.rules);
	side->selectors = strdup(selectors);
	side->kinds = 0;
	for (struct traza_selector selector; traza_selector_next(&rest, &selector);)
		side->kinds |= selector.kind;
	return side->selectors ? NULL : traza_error_nomem();
}

struct traza_error *traza_question_count(struct traza_question *question, const char *selectors)
{
	question->shape = TRAZA_SHAPE_COUNT;
	question->title = strdup(selectors);
	return question->title ? set_side(question, TRAZA_HALF_BEGIN, selectors)
			       : traza_error_nomem();
}

/* The system call that @name is plainly meant as, or NULL. */
static const char *plain_call(const char *name)
{
	return called(name) ?: after(without(name, KERNEL), "syscall_") ?: after(name, SYSCALL);
}

/* Adds the selector of one half of @name, and returns the shape. */
static enum traza_shape spell(struct traza_text *out, const char *name, size_t way,
			      enum traza_half half)
{
	size_t length = strlen(name);

	if (probed(name)) {
		traza_text_printf(out, "%s%s", probe_prefixes[name[0] == 'u'][half], probed(name));
		return TRAZA_SHAPE_FUNCTION;
	}
	if (plain_call(name) || way >= CALL_WAY) {
		static const char *const prefixes[][2] = { { SYSCALL_ENTRY, SYSCALL_EXIT },
							   { PERF_ENTRY, PERF_EXIT } };

		traza_text_printf(out, KERNEL "%s%s", prefixes[way == PERF_WAY][half],
				  plain_call(name) ?: without(name, KERNEL));
		return TRAZA_SHAPE_SYSCALL;
	}
	/* Either half stands for the pair. */
	for (size_t i = 0; i < 2 && length == strlen(name); i++)
		length -= ends_with(name, length, suffixes[way][i]) ? strlen(suffixes[way][i]) : 0;
	traza_text_printf(out, "%.*s%s", (int)length, name, suffixes[way][half]);
	return TRAZA_SHAPE_SCOPE;
}

static struct traza_error *spell_side(struct traza_question *question, size_t way,
				      enum traza_half half)
{
	TRAZA_AUTO(text) struct traza_text out = { 0 };
	const char *rest = question->operand;

	for (struct traza_selector selector; traza_selector_next(&rest, &selector);) {
		TRAZA_AUTO(heap) char *name = strndup(selector.text, selector.length);
		bool first = !out.length;

		if (!name)
			return traza_error_nomem();
		traza_text_add(&out, first ? "" : ",");

		enum traza_shape shape = spell(&out, name, way, half);

		if (!first && shape != question->shape)
			return traza_error_new(TRAZA_ERR_USAGE,
					       "'%s' mixes scopes, system calls and functions; "
					       "time one kind at once",
					       question->operand);
		question->shape = shape;
		if (selector.arguments && half == TRAZA_HALF_BEGIN)
			traza_text_printf(&out, "(%.*s)", (int)selector.arguments_length,
					  selector.arguments);
	}
	return out.failed ? traza_error_nomem() : set_side(question, half, traza_text_string(&out));
}

struct traza_error *traza_question_respell(struct traza_question *question, size_t index,
					   bool *exists)
{
	const char *operand = question->operand ?: "";
	size_t count = PERF_WAY + 1;
	size_t first = after(operand, KERNEL)	? ENTRY_SUFFIXES
		       : strpbrk(operand, ":*") ? 0
						: CALL_WAY;

	*exists = operand[0] && index < count;
	if (!*exists)
		return NULL;
	TRAZA_TRY(spell_side(question, (first + index) % count, TRAZA_HALF_BEGIN));
	return spell_side(question, (first + index) % count, TRAZA_HALF_END);
}

struct traza_error *traza_question_refuse_lone(const struct traza_question *question,
					       const char *event)
{
	const char *operand = question->operand;

	if (!operand || called(event) ||
	    traza_name_stem_length(event, strlen(event)) < strlen(event) ||
	    strcmp(without(operand, KERNEL), without(event, KERNEL)) != 0)
		return NULL;
	return traza_error_hint(
		traza_error_new(TRAZA_ERR_USAGE, "'%s' is one event, and not a scope", operand),
		"traza latency times it to another event, or to itself: traza latency %s END",
		operand);
}

/* Two operands that are the halves of one thing are timed as that thing. */
static enum traza_shape shape_of(const char *begin, const char *end)
{
	size_t stem = traza_name_stem_length(begin, strlen(begin));

	if (strchr(begin, ',') || strchr(end, ','))
		return TRAZA_SHAPE_EVENTS;
	if (strstr(begin, SYSCALL_ENTRY) && strstr(end, SYSCALL_EXIT) && called(begin) &&
	    called(end) && strcmp(called(begin), called(end)) == 0)
		return TRAZA_SHAPE_SYSCALL;
	for (size_t i = 0; i < TRAZA_COUNT(probe_prefixes); i++) {
		if (after(begin, probe_prefixes[i][0]) && after(end, probe_prefixes[i][1]) &&
		    strcmp(probed(begin), probed(end)) == 0)
			return TRAZA_SHAPE_FUNCTION;
	}
	if (!probed(begin) && strcmp(begin + stem, "_begin") == 0 &&
	    strncmp(begin, end, stem) == 0 && strcmp(end + stem, "_end") == 0)
		return TRAZA_SHAPE_SCOPE;
	return TRAZA_SHAPE_EVENTS;
}

struct traza_error *traza_question_time(struct traza_question *question, const char *begin,
					const char *end)
{
	bool exists;

	if (asprintf(&question->title, "%s%s%s", begin, end ? " -> " : "", end ?: "") < 0) {
		question->title = NULL;
		return traza_error_nomem();
	}
	TRAZA_TRY(set_side(question, TRAZA_HALF_BEGIN, begin));
	if (end) {
		TRAZA_TRY(set_side(question, TRAZA_HALF_END, end));
		question->shape = shape_of(question->sides[TRAZA_HALF_BEGIN].selectors,
					   question->sides[TRAZA_HALF_END].selectors);
		return NULL;
	}
	question->operand = strdup(begin);
	return question->operand ? traza_question_respell(question, 0, &exists)
				 : traza_error_nomem();
}
