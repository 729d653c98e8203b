/*
 * The library's copy of an event class, and where its events go. Sites with the same content share
 * one, and it holds no pointer into a module, which may be unloaded.
 */
#pragma once

#include "pool/class.h"
#include "select/filter.h"
#include "tracer/process.h"

/* The channels of one recording that may want a class. The first whose filter passes gets it. */
struct traza_plan {
	uint16_t count;
	uint16_t triggers; /* events that pass @trigger set off a snapshot */
	uint32_t clock;
	uint8_t channels[TRAZA_CHANNELS_MAX];
	double tick_ns;
	const struct traza_filter *filters[TRAZA_CHANNELS_MAX]; /* NULL passes every event */
	const struct traza_filter *trigger;
	const struct traza_role *role; /* its events are summed, and none is written */
};

#define TRAZA_NO_CLASS_ID UINT16_MAX /* the pool has no room for the class */

struct traza_way {
	const struct traza_plan *_Atomic plan;
	_Atomic uint32_t key; /* the attachment's serial, over the class's id in its pool */
};

struct traza_class {
	/*
	 * The usual case in one load: a single channel takes every event, on the fastest clock.
	 * From the top: 8 bits unused, the lane, the id, the generation. Otherwise it is 0.
	 */
	_Alignas(8) _Atomic uint64_t direct;
	/* The same, if also its id fits the compact header and it has no strings. */
	_Alignas(8) _Atomic uint64_t simple;
	uint64_t simple_step; /* what such an event adds to a fill word */
	uint32_t fixed_size;  /* of the fields, with all strings and arrays empty */
	uint16_t variable;    /* a bit for each string or array */
	uint8_t count;
	bool plain_words; /* it is packed, but only of integers and doubles that need no turning */
	bool is_packed;	  /* it then has no other fields, and enum traza_packed_value has its values
			   */
	uint8_t widths[TRAZA_FIELDS_MAX];
	uint8_t offsets[TRAZA_FIELDS_MAX]; /* of the fields, if none is variable */
	uint16_t integers;		   /* a bit for each integer or bool, */
	uint16_t signs;			   /* and for each of those that is signed */
	struct traza_class *end;	   /* of the scope that this begins */

	/* The same as @direct where that channel has a filter, and the filter. */
	_Alignas(8) _Atomic uint64_t sifted;
	const struct traza_filter *_Atomic sieve;
	/* The same as @direct, but for the id, where a pool of sums alone takes every event. */
	_Alignas(8) _Atomic uint64_t summed;
	const struct traza_role *_Atomic seated; /* its role there, if tracer/seat.h can play it */

	_Atomic uint32_t generation; /* that the routes are for. Stored after them, with release. */
	_Atomic uint32_t routed;     /* a bit for each route that is in use */
	struct traza_way routes[TRAZA_RECORDINGS_MAX];
	struct traza_class_parts parts;
};

enum traza_packed_value {
	TRAZA_PACKED_BYTES, /* their address. Whole words of them may be read */
	TRAZA_PACKED_SIZE,
	TRAZA_PACKED_SIZE_WITH_HIDDEN,
	TRAZA_PACKED_WAS_CUT,
	TRAZA_PACKED_VALUES,
};

#define TRAZA_DIRECT_ID (UINT64_C(0xffff) << 32)

TRAZA_INLINE uint64_t traza_direct_word(unsigned int lane, uint16_t id, uint32_t generation)
{
	return (uint64_t)lane << 48 | (uint64_t)id << 32 | generation;
}

TRAZA_INLINE unsigned int traza_direct_place(uint64_t word)
{
	return (unsigned int)(word >> 48) / TRAZA_CHANNELS_MAX;
}

TRAZA_INLINE const struct traza_class_record *traza_class_record(const struct traza_class *class)
{
	return (const struct traza_class_record *)(class + 1);
}

/* Under the lock. These return NULL if memory has run out. */
struct traza_class *traza_class_keep(const struct traza_class_record *record);
struct traza_class *traza_class_of_site(const struct traza_site *site, const char *text,
					const struct traza_labels *labels);

/* Under the lock, after traza_process_refresh(), whose result is @generation. */
void traza_class_route(struct traza_class *class, uint32_t generation);

/* Under the lock: whether a recording may want an event called @name, going by that alone. */
bool traza_class_name_wanted(const char *name);
