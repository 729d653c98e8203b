/* Writes decoded values as traza_describe() describes their classes. */
#pragma once

#include "ctf/value.h"
#include "ctf/write/describe.h"
#include "ctf/write/outlet.h"

/* Adds the visible fields of @scope, a structure, which may have no class. */
void traza_encode(struct traza_outlet *outlet, const struct traza_description *description,
		  const struct traza_value *scope);
