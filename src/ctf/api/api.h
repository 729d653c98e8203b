/* What the files behind include/traza/ctf.h share. */
#pragma once

#include <traza/ctf.h>

#include "base/error.h"

/* A public error is an internal one under another name. */
static inline struct traza_ctf_error *traza_api_error(struct traza_error *err)
{
	return (struct traza_ctf_error *)err;
}

/*
 * Copies the caller's options, which start with their size and may be NULL, over the zeros at
 * @opts. An older caller gets defaults; a newer one may not ask for what this library lacks.
 */
struct traza_error *traza_api_options(void *opts, size_t size, size_t first_size,
				      const void *given);
