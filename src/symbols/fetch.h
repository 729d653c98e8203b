/*
 * Where a probe finds a value, and what it is, in terms that suit both tracefs and BPF.
 *
 *	REGISTER  base >> shift
 *	MEMORY    the @size bytes at base + index * scale + offset
 *	CONSTANT  offset
 *
 * A variable of the probed file is MEMORY whose base is the instruction pointer, which holds the
 * probe's own address. A string is fetched as a pointer, and its text lies where that points.
 */
#pragma once

#include "base/util.h"

struct traza_register {
	const char *name; /* as tracefs has it: "di", "x0" */
	uint16_t offset;  /* in the kernel's struct pt_regs, where it takes 8 bytes */
};

enum traza_fetch_kind {
	TRAZA_FETCH_NONE, /* out of the kernel's reach; @obstacle says why */
	TRAZA_FETCH_REGISTER,
	TRAZA_FETCH_MEMORY,
	TRAZA_FETCH_CONSTANT,
};

struct traza_fetch {
	enum traza_fetch_kind kind;
	const struct traza_register *base;
	const struct traza_register *index; /* or NULL */
	uint8_t scale;
	uint8_t shift; /* 8 for %ah and its like; else 0 */
	int64_t offset;
	const char *obstacle; /* static: "it is in a floating-point register" */
};

enum traza_argument_kind {
	TRAZA_ARGUMENT_UNSIGNED,
	TRAZA_ARGUMENT_SIGNED,
	TRAZA_ARGUMENT_HEX,   /* a pointer, or a value whose type is not known */
	TRAZA_ARGUMENT_FLOAT, /* the bits of a float or a double */
	TRAZA_ARGUMENT_STRING,
};

#define TRAZA_ARGUMENTS_MAX 12
#define TRAZA_ARGUMENT_NAME_MAX 31

struct traza_argument {
	char name[TRAZA_ARGUMENT_NAME_MAX + 1]; /* a C identifier */
	enum traza_argument_kind kind;
	uint8_t size; /* 1, 2, 4 or 8; of a string, that of its pointer */
};
