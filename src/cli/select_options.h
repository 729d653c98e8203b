/* The options -e, -x and --filter, which every command that names events shares. */
#pragma once

#include "cli/command.h"
#include "select/audit.h"
#include "select/selection.h"

/*
 * Fills a struct traza_selection, and frees it when the command has returned:
 *
 *	TRAZA_OPTION_GROUP(traza_select_options, offsetof(struct print_args, selection)),
 */
extern const struct traza_option traza_select_options[];

/* Prints the warnings of @audit. Accepts NULL. */
void traza_select_warn(struct traza_audit *audit);
