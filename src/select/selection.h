/*
 * Builds rules from -e, -x and --filter options, given in command-line order. It allocates, so it
 * is for commands, not for the traced program. Errors are TRAZA_ERR_USAGE and point at the place;
 * after one, the selection is as it was.
 */
#pragma once

#include "base/error.h"
#include "select/rules.h"

/* Start from { 0 }, which selects everything. The members are private. */
struct traza_selection {
	struct traza_rules *rules;
	uint32_t round;
	uint32_t round_size; /* the bytes of this round's rules, which come first */
	bool has_selector;   /* this round has an include or exclude */
};

/* @selectors is one selector, or several with commas between them. */
struct traza_error *traza_selection_include(struct traza_selection *selection,
					    const char *selectors);
struct traza_error *traza_selection_exclude(struct traza_selection *selection,
					    const char *selectors);
/* Narrows the latest include or exclude; before any, it applies to all events. */
struct traza_error *traza_selection_filter(struct traza_selection *selection,
					   const char *expression);

/*
 * Makes the empty @selection go on from the valid @rules. Options added afterwards form a new
 * round, which overrides the earlier ones: an include takes back an old exclude.
 */
struct traza_error *traza_selection_resume(struct traza_selection *selection,
					   const struct traza_rules *rules);

/* Never NULL. Valid, rules->size bytes long, and borrowed until @selection changes. */
const struct traza_rules *traza_selection_rules(const struct traza_selection *selection);

/* The first option, as typed, with a selector of one of the TRAZA_SELECTOR_* @kinds; or NULL. */
const char *traza_selection_find_kind(const struct traza_selection *selection, unsigned int kinds);

void traza_selection_cleanup(struct traza_selection *selection);
