/* The values that one probe could record: their names, types and places. */
#pragma once

#include "base/error.h"
#include "symbols/machine.h"

struct traza_parameter {
	struct traza_argument argument;
	struct traza_fetch fetch;
	bool opaque;   /* a structure, or another type that is no single number */
	bool unwanted; /* it takes its place in a call, and is not recorded */
};

/* Start from { 0 }. */
struct traza_parameters {
	struct traza_parameter items[TRAZA_ARGUMENTS_MAX];
	size_t count;
	bool has_more;	   /* than TRAZA_ARGUMENTS_MAX */
	bool large_result; /* the function returns it in memory */
};

/* Adds one that is called argN unless @name is of use. Returns NULL if there is no room. */
struct traza_parameter *traza_parameters_add(struct traza_parameters *parameters, const char *name,
					     enum traza_argument_kind kind, uint64_t size);
/* Fills the empty @parameters with what is assumed of a function that has no description. */
void traza_parameters_assume(struct traza_parameters *parameters,
			     const struct traza_machine *machine, bool result);

/*
 * Applies a selector's list, "file:string, _, line", and keeps only those that it names. Unless
 * @fixed, it may name more than there are. @word is the size of a pointer.
 */
struct traza_error *traza_parameters_retype(struct traza_parameters *parameters, const char *list,
					    size_t length, uint8_t word, bool fixed);

/* Sets each fetch to where a function finds that argument, or leaves that result. */
void traza_parameters_place(struct traza_parameters *parameters,
			    const struct traza_machine *machine, bool result);

/* "i32", "x64", "string": as a selector's list spells it. */
const char *traza_argument_type_name(const struct traza_argument *argument);
