/* The recorder's own, checked copies of the event classes that programs have put in a pool. */
#pragma once

#include "pool/class.h"
#include "pool/pool.h"

struct traza_classes_entry {
	struct traza_class_record *record; /* NULL until the class is published */
	uint32_t fixed_size;		   /* of its fields, or UINT32_MAX if that varies */
};

/* Start from { 0 }. */
struct traza_classes {
	struct traza_classes_entry *entries; /* by id */
	size_t count;
	size_t capacity;
	size_t known; /* entries that have a record; it only grows */
	size_t bytes; /* of those records */
	bool spoilt;  /* the table held something that no program would have put there */
};

/* Takes in the classes that were published since the last call. False if memory ran out. */
bool traza_classes_update(struct traza_classes *classes, const struct traza_class_table *table);

/*
 * Measures the event at @at, and moves *@time on to it. Returns 0 unless it is of a known class and
 * ends within @room bytes.
 */
size_t traza_classes_measure(const struct traza_classes *classes, const char *at, size_t room,
			     uint64_t *time);

void traza_classes_cleanup(struct traza_classes *classes);
