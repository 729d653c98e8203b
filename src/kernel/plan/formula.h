/*
 * Conditions in the language of tracefs's filters, joined by and, or and not. A formula is a number
 * in its set. When the set is full, it sets @failed, and what is built from it is not to be used.
 */
#pragma once

#include "base/text.h"

enum {
	TRAZA_FORMULA_FALSE,
	TRAZA_FORMULA_TRUE
};

#define TRAZA_FORMULAS_MAX 512
#define TRAZA_FORMULA_TEXT_MAX 4000 /* the kernel takes less than a page */

/* Start from { 0 }, under TRAZA_AUTO(formulas). */
struct traza_formulas {
	struct traza_formula_node {
		int32_t left, right; /* of a condition, where its two texts start */
		uint8_t kind;
	} nodes[TRAZA_FORMULAS_MAX];
	int count;
	struct traza_text texts;
	bool failed;
};

/* A condition, and the same negated. */
int traza_formula_atom(struct traza_formulas *set, const char *holds, const char *fails);
int traza_formula_not(struct traza_formulas *set, int formula);
int traza_formula_and(struct traza_formulas *set, int left, int right);
int traza_formula_or(struct traza_formulas *set, int left, int right);
/* @formula is no constant. Returns false if it is longer than the kernel takes. */
bool traza_formula_write(const struct traza_formulas *set, int formula, struct traza_text *out);

static inline void traza_formulas_cleanup(struct traza_formulas *set)
{
	traza_text_cleanup(&set->texts);
}
