/*
 * What stands in for a site where events come as finished bytes (pool/packed.h). It is for
 * libraries that have a copy of libtraza built in, and is not exported.
 */
#pragma once

#include "tracer/class.h"

/* Start from { 0 }. */
struct traza_packed_source {
	_Atomic uint32_t state; /* as a site's */
	struct traza_class *class;
};

/* Writes the source's class to @record, which has TRAZA_CLASS_SIZE_MAX bytes. */
typedef void traza_packed_describe_fn(struct traza_packed_source *source,
				      struct traza_class_record *record);

bool traza_packed_resolve(struct traza_packed_source *source, traza_packed_describe_fn *describe);

/* Whether the source is known to be wanted, with no need to ask. It then has a class. */
TRAZA_INLINE bool traza_packed_is_on(struct traza_packed_source *source)
{
	/* Acquire, pairs with traza_packed_resolve(). */
	return atomic_load_explicit(&source->state, memory_order_acquire) == traza_generation_now();
}

/* Whether a recording may want the source's events. It then has a class. */
TRAZA_INLINE bool traza_packed_wanted(struct traza_packed_source *source,
				      traza_packed_describe_fn *describe)
{
	/* Acquire, pairs with traza_packed_resolve(): the class is known. */
	uint32_t behind =
		atomic_load_explicit(&source->state, memory_order_acquire) - traza_generation_now();

	return behind == 0 || (behind != 1 && traza_packed_resolve(source, describe));
}

/* @values has the words that enum traza_packed_value names. */
void traza_packed_emit(struct traza_class *class, const uint64_t *values);
/* The same for an event that was not cut and hides nothing. Its last word may be read whole. */
void traza_packed_emit_whole(struct traza_class *class, const void *bytes, size_t size);
/* A short cut for a class of plain words, given 64 bits for each. False if it did nothing. */
bool traza_packed_try_words(const struct traza_class *class, const void *words);
/* Counts an event that could not be put together as lost, wherever it might have gone. */
void traza_packed_drop(struct traza_class *class);
