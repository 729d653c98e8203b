/* The inside of a sampler, for sampler.c, which opens its events, and samples.c, which reads them.
 */
#pragma once

#include <linux/perf_event.h>

#include "kernel/kevent.h"
#include "record/futex/sampler.h"

/* The registers that a sample has, in perf's numbers, and then in the order of their places. */
#if defined(__x86_64__) || defined(__i386__)
#define REGISTER_MASK (UINT64_C(7) << 6)
enum {
	FP,
	SP,
	PC,
	REGISTERS,
	LINK = REGISTERS
};
#elif defined(__aarch64__)
#define REGISTER_MASK (UINT64_C(15) << 29)
enum {
	FP,
	LINK,
	SP,
	PC,
	REGISTERS
};
#else
#define REGISTER_MASK 0
enum {
	REGISTERS,
	FP = 0,
	LINK = 0,
	SP = 0,
	PC = 0
};
#endif

struct ring {
	int cpu;
	struct perf_event_mmap_page *page;
	uint64_t head, tail;
	uint64_t time; /* of the record at the tail, once that is known; else 0 */
};

enum argument {
	ADDRESS,
	OP,
	VALUE,
	ADDRESS2,
	TIMEOUT,
	ARGUMENTS
};

struct traza_sampler {
	struct traza_kevent *entry, *exit;
	const struct traza_kfield *arguments[ARGUMENTS];
	size_t ring_bytes;
	struct ring *rings;
	struct pollfd *polls; /* the others, and then one for each ring */
	size_t ring_count;
	int *events;
	size_t event_count, event_capacity;

	struct ring *lent; /* holds the record of @sample */
	struct traza_futex_sample sample;
	uint64_t joined[(UINT16_MAX + 1) / 8 + 1]; /* a record that wraps around its ring */
};
