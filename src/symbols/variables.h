/* Names the static data at an address. For this folder only. */
#pragma once

#include "symbols/debug.h"

/*
 * Adds the variable, member or element at @address, as "cache.shards[3].lock". It stops at a lock,
 * and leaves out the private members of the standard libraries. With only a symbol table it is
 * "cache+0x58", and with neither it adds nothing.
 */
void traza_variable_spell(struct traza_text *out, struct traza_debug *debug, uint64_t address);
