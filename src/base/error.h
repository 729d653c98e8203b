/* Errors as values. NULL is success; each layer adds what only it knows; only the CLI prints. */
#pragma once

#include "base/util.h"

enum traza_error_kind {
	TRAZA_ERR_FAILED = 1, /* the system refused, or something is missing */
	TRAZA_ERR_USAGE,      /* the caller asked for something wrong */
	TRAZA_ERR_CORRUPT,    /* the input breaks its format, or a stated limit */
	TRAZA_ERR_NOMEM,
};

struct traza_error;

#define TRAZA_ERROR_RESULT __attribute__((returns_nonnull, warn_unused_result))

/* clang-format off */
TRAZA_ERROR_RESULT TRAZA_FORMAT(2, 3)
struct traza_error *traza_error_new(enum traza_error_kind kind, const char *format, ...);
/* The message ends with what strerror() says of @code. */
TRAZA_ERROR_RESULT TRAZA_FORMAT(2, 3)
struct traza_error *traza_error_errno(int code, const char *format, ...);
/* A static object: it cannot fail, and may be freed like any other. */
TRAZA_ERROR_RESULT
struct traza_error *traza_error_nomem(void);
/* Takes @err, and puts "CONTEXT: " before its message. */
TRAZA_ERROR_RESULT TRAZA_FORMAT(2, 3)
struct traza_error *traza_error_wrap(struct traza_error *err, const char *format, ...);
/* Takes @err, and adds a line after its message: the cure, or the place. */
TRAZA_ERROR_RESULT TRAZA_FORMAT(2, 3)
struct traza_error *traza_error_hint(struct traza_error *err, const char *format, ...);
/* Takes @err, and notes the character, counted from 1, at which a typed text is wrong. */
TRAZA_ERROR_RESULT
struct traza_error *traza_error_locate(struct traza_error *err, size_t column);
/* clang-format on */

/* Tells clang's analyzer, which does not read returns_nonnull, that @err is an error. */
static inline struct traza_error *traza_error_surely(struct traza_error *err)
{
	if (!err)
		__builtin_unreachable();
	return err;
}

#if defined(__clang_analyzer__) && !defined(TRAZA_DEFINING_ERRORS)
#define traza_error_new(...) traza_error_surely(traza_error_new(__VA_ARGS__))
#define traza_error_errno(...) traza_error_surely(traza_error_errno(__VA_ARGS__))
#define traza_error_nomem(...) traza_error_surely(traza_error_nomem(__VA_ARGS__))
#define traza_error_wrap(...) traza_error_surely(traza_error_wrap(__VA_ARGS__))
#define traza_error_hint(...) traza_error_surely(traza_error_hint(__VA_ARGS__))
#define traza_error_locate(...) traza_error_surely(traza_error_locate(__VA_ARGS__))
#endif

const char *traza_error_message(const struct traza_error *err);
enum traza_error_kind traza_error_kind(const struct traza_error *err);
/* The errno value behind @err, or 0. */
int traza_error_code(const struct traza_error *err);
size_t traza_error_column(const struct traza_error *err); /* 0 if it has none */
void traza_error_free(struct traza_error *err);		  /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(error)

/* Returns the error of @call from the calling function, if there is one. */
#define TRAZA_TRY(call)                              \
	do {                                         \
		struct traza_error *tried_ = (call); \
		if (TRAZA_UNLIKELY(tried_))          \
			return tried_;               \
	} while (0)
