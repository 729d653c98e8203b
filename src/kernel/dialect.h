/* Turns the fields of a kernel's format into those that LTTng gives the same event. */
#pragma once

#include "kernel/kevent.h"

#define TRAZA_DIALECT_ADDED_MAX 2 /* fields that an event may gain */

/* A field as the format declares it, already described as if nothing were known of its event. */
struct traza_dialect_field {
	struct traza_kfield field;
	const char *type; /* in C */
	bool common;	  /* every event has it */
};

/* Fills the empty fields of @event, and its offsets, from the @count declared @fields. */
void traza_dialect_apply(struct traza_kevent *event, const struct traza_dialect_field *fields,
			 size_t count);
/* LTTng's bits for the letters that describe a block request. */
uint32_t traza_dialect_rwbs(const char *letters, size_t length);
