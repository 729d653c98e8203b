/* Sites and SDT probes on x86-64. */
#ifndef TRAZA_PRIVATE_SITE_X86_64_H
#define TRAZA_PRIVATE_SITE_X86_64_H

#include "site_asm.h"

/* clang-format off */

#define TRAZA_SYMBOL_ "i"
#define TRAZA_TEXT_OPERAND_ "%c[text]"
#define TRAZA_FIRST_ARGUMENT_ "%%rdi"
#define TRAZA_ADDRESS_(base, offset) offset "(" base ")"
#define TRAZA_STUB_START_(label) label ": .byte 0xf3, 0x0f, 0x1e, 0xfa\n" /* endbr64 */
#define TRAZA_TAKE_ADDRESS_(label) "lea{q " label "(%%rip), %0| %0, [rip + " label "]}"

/* Declares traza_site_ where the event may be wanted, and goes on with the statements there. */
#define TRAZA_UNLESS_OFF_(provider, name, site, ...) \
	uint64_t traza_now_ = 0; \
	int traza_differs_ = 0; \
	TRAZA_APART_DO_(TRAZA_ASM_( \
		TRAZA_ONCE_(TRAZA_WORD_(provider, name), ".probes", "aw", "8") \
		"mov{q (%2), %0| %0, qword ptr [%2]}\n" \
		"cmp{q " TRAZA_WORD_(provider, name) "(%%rip), %0" \
		"| %0, qword ptr [rip + " TRAZA_WORD_(provider, name) "]}" \
		: "=r"(traza_now_), "=@ccne"(traza_differs_) : "r"(traza_generation))); \
	if (__builtin_expect(traza_differs_, 0)) { \
		struct traza_site *traza_site_ = site; \
		__VA_ARGS__ \
	}

#define TRAZA_PROBE_(provider, name, suffix) TRAZA_APART_DO_( \
	TRAZA_ASM_(TRAZA_NOP_(provider, name, suffix, TRAZA_FIRST_ARGUMENT_) \
		   : : "D"(&traza_values_[0]), [arguments] "n"(traza_count_), [signs] "n"(traza_signs_) \
		   : "memory"))

/* clang-format on */

#endif
