/* The macros under TRAZA_COMPILE_OUT: fields still count as used, but no code or data is left. */
#ifndef TRAZA_PRIVATE_COMPILED_OUT_H
#define TRAZA_PRIVATE_COMPILED_OUT_H

#include "fields.h"

static inline __attribute__((__unused__, __format__(__printf__, 1, 2))) int
traza_check_format_(const char *format, ...)
{
	(void)format;
	return 0;
}

/* clang-format off */

#define TRAZA_NEVER_(...) (1 ? 0 : (TRAZA_EACH_(TRAZA_MENTION_, __VA_ARGS__) 0))

#define TRAZA_EVENT_(kind, suffix, level, provider, name, typed, ...) \
	((void)(level), (void)TRAZA_NEVER_(TRAZA_PARSED_(__VA_ARGS__)))
#define TRAZA_SCOPE_(id, provider, name, typed, ...) \
	__attribute__((__unused__)) int TRAZA_JOIN_(traza_scope_, id) = \
		TRAZA_NEVER_(TRAZA_PARSED_(__VA_ARGS__))
#define TRAZA_PRINTF_(provider, name, typed, ...) ((void)(1 ? 0 : traza_check_format_(__VA_ARGS__)))
#define TRAZA_ENABLED_(provider, name, typed) 0

/* clang-format on */

#endif
