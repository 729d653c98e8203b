/* Turns what an LTTng-UST provider says of an event into a packed class (pool/packed.h). */
#pragma once

#pragma GCC visibility push(default)
#include <lttng/ust-events.h>
#pragma GCC visibility pop

#include "pool/packed.h"

/* ABI 4 adds blobs to ABI 3. It is understood where LTTng's headers have them. */
#define TRAZA_UST_BLOBS (LTTNG_UST_PROVIDER_MAJOR >= 4)
#if TRAZA_UST_BLOBS
#define TRAZA_UST_KNOWN "ABI 3 and 4, of LTTng 2.13 to 2.16"
#else
#define TRAZA_UST_KNOWN "ABI 3, of LTTng 2.13 to 2.15"
#endif

static inline bool traza_ust_knows(const struct lttng_ust_probe_desc *provider)
{
	return provider->major == 3 || (TRAZA_UST_BLOBS && provider->major == 4);
}

/* For descriptors that lie in a file. Each turns an address into a pointer, or into NULL. */
struct traza_ust_memory {
	const void *(*object)(const struct traza_ust_memory *memory, const void *address,
			      size_t size, size_t alignment);
	const char *(*string)(const struct traza_ust_memory *memory, const char *address);
};

/* These take a NULL @memory for this process's own. */
#define TRAZA_UST_AT(memory, address)                                                              \
	((memory) ? (__typeof__(&*(address)))(memory)->object(memory, address, sizeof(*(address)), \
							      __alignof__(*(address)))             \
		  : (address))

/* A place in a table of pointers, whose address may be anything in a damaged file. */
#define TRAZA_UST_ITEM(memory, table, index) \
	TRAZA_UST_AT(memory,                 \
		     (__typeof__(&*(table)))traza_ust_advance(table, (index) * sizeof(void *)))

static inline const void *traza_ust_advance(const void *address, size_t bytes)
{
	return address ? (const void *)((uintptr_t)address +
					bytes) // NOLINT(performance-no-int-to-ptr)
		       : NULL;
}

static inline const char *traza_ust_string(const struct traza_ust_memory *memory,
					   const char *address)
{
	return memory ? memory->string(memory, address) : address;
}

/*
 * Writes the class of @event to @record, which has TRAZA_CLASS_SIZE_MAX bytes. If its fields are
 * beyond a class, it returns false and writes one that has none.
 */
bool traza_ust_describe(const struct traza_ust_memory *memory, const char *provider,
			const char *name, const struct lttng_ust_event_desc *event,
			struct traza_class_record *record);

/* The events that the library itself provides. The levels of tracelog() come first. */
/* clang-format off */
#define TRAZA_UST_LEVELS(X) \
	X(EMERG, 0) X(ALERT, 1) X(CRIT, 2) X(ERR, 3) X(WARNING, 4) X(NOTICE, 5) X(INFO, 6) \
	X(DEBUG_SYSTEM, 7) X(DEBUG_PROGRAM, 8) X(DEBUG_PROCESS, 9) X(DEBUG_MODULE, 10) \
	X(DEBUG_UNIT, 11) X(DEBUG_FUNCTION, 12) X(DEBUG_LINE, 13) X(DEBUG, 14)
/* clang-format on */
#define TRAZA_UST_TRACEF 15
#define TRAZA_UST_MESSAGES 16

void traza_ust_describe_message(unsigned int which, struct traza_class_record *record);
