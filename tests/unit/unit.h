/* cmocka, with the headers that it needs first. */
#pragma once

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

/* Fails the test with the message of @call's error, if there is one. */
#define assert_no_error(call)                                          \
	do {                                                           \
		struct traza_error *failure_ = (call);                 \
		if (failure_) {                                        \
			fail_msg("%s", traza_error_message(failure_)); \
			abort(); /* Not reached. */                    \
		}                                                      \
	} while (0)
