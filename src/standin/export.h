/* What the stand-in gives to programs in place of liblttng-ust. All else in it is hidden. */
#pragma once

#define TRAZA_UST_EXPORT __attribute__((visibility("default")))
