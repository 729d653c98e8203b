/* Sites and SDT probes on little-endian arm64. */
#ifndef TRAZA_PRIVATE_SITE_ARM64_H
#define TRAZA_PRIVATE_SITE_ARM64_H

#include "site_asm.h"

/* clang-format off */

#define TRAZA_SYMBOL_ "S"
#define TRAZA_TEXT_OPERAND_ "%[text]"
#define TRAZA_FIRST_ARGUMENT_ "x0"
#define TRAZA_ADDRESS_(base, offset) "[" base ", " offset "]"
#define TRAZA_STUB_START_(label) ".balign 4\n" label ": hint 34\n" /* bti c */
#define TRAZA_TAKE_ADDRESS_(label) "adrp %0, " label "\nadd %0, %0, :lo12:" label

/* Declares traza_site_ where the event may be wanted, and goes on with the statements there. */
#define TRAZA_UNLESS_OFF_(provider, name, site, ...) \
	uint64_t traza_now_ = 0; \
	uint64_t traza_last_ = 0; \
	TRAZA_APART_DO_(TRAZA_ASM_( \
		TRAZA_ONCE_(TRAZA_WORD_(provider, name), ".probes", "aw", "8") \
		"ldr %0, [%2]\n" \
		"adrp %1, " TRAZA_WORD_(provider, name) "\n" \
		"ldr %1, [%1, :lo12:" TRAZA_WORD_(provider, name) "]" \
		: "=r"(traza_now_), "=r"(traza_last_) : "r"(traza_generation))); \
	if (__builtin_expect(traza_now_ != traza_last_, 0)) { \
		struct traza_site *traza_site_ = site; \
		__VA_ARGS__ \
	}

#define TRAZA_PROBE_(provider, name, suffix) TRAZA_APART_DO_( \
	TRAZA_ASM_(TRAZA_NOP_(provider, name, suffix, "%[values]") \
		   : : [values] "r"(&traza_values_[0]), [arguments] "n"(traza_count_), \
		       [signs] "n"(traza_signs_) \
		   : "memory"))

/* clang-format on */

#endif
