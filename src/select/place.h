/* Errors that show the text of an option, with a caret under the place that is wrong. */
#pragma once

#include "base/error.h"

/* A usage error about the @length bytes at @at, which lies in @text. */
TRAZA_ERROR_RESULT TRAZA_FORMAT(4, 5) struct traza_error *traza_error_at(const char *text,
									 const char *at,
									 size_t length,
									 const char *format, ...);
