/* The names and types of a function's arguments and result, from DWARF. */
#pragma once

#include "symbols/lines.h"
#include "symbols/parameters.h"

/*
 * Fills the empty @out with the arguments, or the @result, of the function that begins at @address.
 * Returns false, and leaves it empty, unless that is a C or C++ function which is described and
 * is called in the usual way. Nothing is placed yet.
 */
bool traza_prototype_read(struct traza_lines *lines, uint64_t address, bool result,
			  struct traza_parameters *out);
