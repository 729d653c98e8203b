#include "kernel/plan/formula.h"

#include <string.h>

#define FIRST (TRAZA_FORMULA_TRUE + 1)

enum kind {
	ATOM,
	NOT,
	AND,
	OR
};

static int add(struct traza_formulas *set, enum kind kind, int left, int right)
{
	set->failed |= set->count == TRAZA_FORMULAS_MAX || set->texts.failed;
	if (set->failed)
		return TRAZA_FORMULA_TRUE;
	set->nodes[set->count] = (struct traza_formula_node){ left, right, kind };
	return FIRST + set->count++;
}

int traza_formula_atom(struct traza_formulas *set, const char *holds, const char *fails)
{
	int start = (int)set->texts.length;

	traza_text_append(&set->texts, holds, strlen(holds) + 1);
	traza_text_append(&set->texts, fails, strlen(fails) + 1);
	return add(set, ATOM, start, start + (int)strlen(holds) + 1);
}

int traza_formula_not(struct traza_formulas *set, int formula)
{
	return formula < FIRST ? !formula : add(set, NOT, formula, 0);
}

int traza_formula_and(struct traza_formulas *set, int left, int right)
{
	if (left == TRAZA_FORMULA_FALSE || right == TRAZA_FORMULA_TRUE)
		return left;
	return left < FIRST || right < FIRST ? right : add(set, AND, left, right);
}

int traza_formula_or(struct traza_formulas *set, int left, int right)
{
	if (left == TRAZA_FORMULA_TRUE || right == TRAZA_FORMULA_FALSE)
		return left;
	return left < FIRST || right < FIRST ? right : add(set, OR, left, right);
}

/* Negations go down to the conditions. @around is the operator of which this is a side. */
// NOLINTNEXTLINE(misc-no-recursion): at most TRAZA_FORMULAS_MAX deep.
static void write_node(const struct traza_formulas *set, int formula, bool negated,
		       enum kind around, struct traza_text *out)
{
	const struct traza_formula_node *node = &set->nodes[formula - FIRST];
	enum kind joint = (node->kind == AND) != negated ? AND : OR;
	bool enclosed = around != ATOM && around != joint;

	if (out->length > TRAZA_FORMULA_TEXT_MAX || out->failed)
		return;
	if (node->kind == ATOM) {
		traza_text_add(out, set->texts.data + (negated ? node->right : node->left));
	} else if (node->kind == NOT) {
		write_node(set, node->left, !negated, around, out);
	} else {
		traza_text_add(out, enclosed ? "(" : "");
		write_node(set, node->left, negated, joint, out);
		traza_text_add(out, joint == AND ? " && " : " || ");
		write_node(set, node->right, negated, joint, out);
		traza_text_add(out, enclosed ? ")" : "");
	}
}

bool traza_formula_write(const struct traza_formulas *set, int formula, struct traza_text *out)
{
	write_node(set, formula, false, ATOM, out);
	return out->length <= TRAZA_FORMULA_TEXT_MAX && !out->failed;
}
