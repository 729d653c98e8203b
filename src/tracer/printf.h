/* Formats a message without malloc(). */
#pragma once

#include <stdarg.h>

#include "base/util.h"

/* Gives @take the message, or one byte more of it than an event can hold. It keeps errno. */
TRAZA_FORMAT(3, 0)
void traza_printf_format(void (*take)(void *context, const char *message), void *context,
			 const char *format, va_list list);
