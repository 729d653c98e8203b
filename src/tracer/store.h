/*
 * The library's own memory, straight from the kernel. What it keeps never changes and is never
 * freed, so events may use it with no lock; equal things are kept once, which bounds it. All of
 * these need the lock.
 */
#pragma once

#include "pool/class.h"

#define TRAZA_SCRATCH_SIZE TRAZA_CLASS_SIZE_MAX /* no filter is as large */

/* TRAZA_SCRATCH_SIZE bytes in which to build something. NULL if memory has run out. */
void *traza_store_scratch(void);

/*
 * Returns @extra bytes, zeroed at first, that are followed by a copy of @key: the same ones each
 * time for the same @key and @extra. @extra is a multiple of 8. NULL if memory has run out.
 */
void *traza_store_keep(const void *key, size_t size, size_t extra);

uint32_t traza_store_hash(const void *bytes, size_t size);
