/* glibc's mutex, as this library sees it. Its layout is fixed, by the static initialisers. */
#pragma once

#include "preload/call.h"

struct traza_object traza_mutex_object(pthread_mutex_t *mutex, struct traza_caller caller);

/* Ends the hold, if an unlock by this admitted thread would. Returns whether it did. */
bool traza_mutex_release(const struct traza_object *object);

/* C11's result for an errno value. */
int traza_c11_result(int code);
