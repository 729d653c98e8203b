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

TRAZA_ERROR_RESULT TRAZA_FORMAT(2,
				3) struct traza_error *traza_error_new(enum traza_error_kind kind,
								       const char *format, ...);
/* The message ends with what strerror() says of @code. */
TRAZA_ERROR_RESULT
	TRAZA_FORMAT(2, 3) struct traza_error *traza_error_errno(int code, const char *format, ...);
/* A static object: it cannot fail, and may be freed like any other. */
TRAZA_ERROR_RESULT struct traza_error *traza_error_nomem(void);
/* Takes @err, and puts "CONTEXT: " before its message. */
TRAZA_ERROR_RESULT TRAZA_FORMAT(2, 3) struct traza_error *traza_error_wrap(struct traza_error *err,
									   const char *format, ...);
/* Takes @err, and adds a line after its message: the cure, or the place. */
TRAZA_ERROR_RESULT TRAZA_FORMAT(2, 3) struct traza_error *traza_error_hint(struct traza_error *err,
									   const char *format, ...);

const char *traza_error_message(const struct traza_error *err);
enum traza_error_kind traza_error_kind(const struct traza_error *err);
/* The errno value behind @err, or 0. */
int traza_error_code(const struct traza_error *err);
void traza_error_free(struct traza_error *err); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(error)

/* Returns the error of @call from the calling function, if there is one. */
#define TRAZA_TRY(call)                              \
	do {                                         \
		struct traza_error *tried_ = (call); \
		if (TRAZA_UNLIKELY(tried_))          \
			return tried_;               \
	} while (0)
