/*
 * Reads .eh_frame: how to get from a frame to its caller's. It follows only the stack pointer, the
 * frame pointer and the return address, takes no lock, and reads nothing outside the given bounds.
 */
#pragma once

#include "base/util.h"

/* DWARF's numbers for the registers. */
#if defined(__x86_64__) && !defined(__ILP32__)
#define TRAZA_CFI_SP 7
#define TRAZA_CFI_FP 6
#elif defined(__i386__)
#define TRAZA_CFI_SP 4
#define TRAZA_CFI_FP 5
#elif defined(__aarch64__)
#define TRAZA_CFI_SP 31
#define TRAZA_CFI_FP 29
#elif defined(__powerpc64__)
#define TRAZA_CFI_SP 1
#define TRAZA_CFI_FP 31
#elif defined(__s390x__)
#define TRAZA_CFI_SP 15
#define TRAZA_CFI_FP 11
#elif defined(__riscv)
#define TRAZA_CFI_SP 2
#define TRAZA_CFI_FP 8
#else
#define TRAZA_CFI_SP (-1U)
#define TRAZA_CFI_FP (-2U)
#define TRAZA_CFI_UNSUPPORTED
#endif

enum traza_cfi_base {
	TRAZA_CFI_UNKNOWN,
	TRAZA_CFI_SAME, /* the register has not been changed */
	TRAZA_CFI_FROM_CFA,
	TRAZA_CFI_FROM_SP,
	TRAZA_CFI_FROM_FP,
};

/* Each register is saved at its base plus its offset. The CFA, the caller's SP, is that sum. */
struct traza_cfi_rule {
	int32_t cfa_offset;
	int16_t fp_offset;
	int16_t ra_offset;
	uint32_t into_function; /* how far the address is from its function's start */
	int16_t sp_offset;
	uint8_t cfa_base : 4;
	uint8_t fp_base : 4;
	uint8_t ra_base : 4;
	bool cfa_saved : 1; /* the CFA too is found at its sum */
	bool sp_saved : 1;  /* the caller's SP is not the CFA, but saved at an offset from it */
	bool signal : 1;    /* the caller was interrupted, so its address is not one to return to */
};

/* @header is .eh_frame_hdr. It and .eh_frame lie from @low to @high. */
struct traza_cfi_tables {
	const uint8_t *header;
	const uint8_t *low;
	const uint8_t *high;
};

/* The rule in force at the instruction @pc. Its cfa_base is UNKNOWN if there is none. */
struct traza_cfi_rule traza_cfi_find(const struct traza_cfi_tables *tables, uintptr_t pc);
