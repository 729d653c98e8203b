/*
 * Each CPU's own counter. For one that has a counter, this defines:
 *
 *	TRAZA_COUNTER		which kind it is
 *	TRAZA_COUNTER_SOURCE	the kernel's name for it as a clock source; "" if it is never chosen
 *	TRAZA_COUNTER_TRACEFS	its name in tracefs's trace_clock; "" if it has none
 *	traza_counter_read()
 */
#pragma once

#include "base/util.h"

/* Pools store these, so that no program takes another CPU's counter for its own. */
enum traza_counter {
	TRAZA_COUNTER_NONE,
	TRAZA_COUNTER_X86,
	TRAZA_COUNTER_ARM,
	TRAZA_COUNTER_POWER,
	TRAZA_COUNTER_S390,
	TRAZA_COUNTER_RISCV,
	TRAZA_COUNTERS,
};

#if defined(__x86_64__) || defined(__i386__)

#define TRAZA_COUNTER TRAZA_COUNTER_X86
#define TRAZA_COUNTER_SOURCE "tsc"
#define TRAZA_COUNTER_TRACEFS "x86-tsc"

TRAZA_INLINE uint64_t traza_counter_read(void)
{
	return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

#define TRAZA_COUNTER TRAZA_COUNTER_ARM
#define TRAZA_COUNTER_SOURCE "arch_sys_counter"
#define TRAZA_COUNTER_TRACEFS ""

/*
 * Without the barrier, even two reads may pass each other. On a CPU whose counter has an erratum,
 * the kernel traps the read and gives a sound value.
 */
TRAZA_INLINE uint64_t traza_counter_read(void)
{
	uint64_t ticks;

	__asm__ volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

#elif defined(__arm__) && __ARM_ARCH >= 7

/* A 32-bit kernel may not have set it up. It is read only where a 64-bit recorder has chosen it. */
#define TRAZA_COUNTER TRAZA_COUNTER_ARM
#define TRAZA_COUNTER_SOURCE ""
#define TRAZA_COUNTER_TRACEFS ""

TRAZA_INLINE uint64_t traza_counter_read(void)
{
	uint64_t ticks;

	__asm__ volatile("isb\n\tmrrc p15, 1, %Q0, %R0, c14" : "=r"(ticks));
	return ticks;
}

#elif defined(__powerpc64__) && defined(_ARCH_PWR7) /* The Cell's could be read half updated. */

#define TRAZA_COUNTER TRAZA_COUNTER_POWER
#define TRAZA_COUNTER_SOURCE "timebase"
#define TRAZA_COUNTER_TRACEFS "ppc-tb"

TRAZA_INLINE uint64_t traza_counter_read(void)
{
	return __builtin_ppc_get_timebase();
}

#elif defined(__s390x__) && __ARCH__ >= 7

#define TRAZA_COUNTER TRAZA_COUNTER_S390
#define TRAZA_COUNTER_SOURCE "tod"
#define TRAZA_COUNTER_TRACEFS ""

/*
 * The TOD clock counts from 1900, and readers of CTF, which scale times as doubles, would round so
 * large a number to half a microsecond. So ticks count from an era: the clock's top 12 bits at
 * boot.
 */
#define TRAZA_COUNTER_ERA_SHIFT 52
#define TRAZA_COUNTER_PER_US 4096

/* The era plus one; 0 until this process has one. Each module has a single copy. */
__attribute__((weak, visibility("hidden"))) uint32_t traza_counter_era;

TRAZA_INLINE uint64_t traza_counter_raw(void)
{
	uint64_t tod;

	__asm__ volatile("stckf %0" : "=Q"(tod) : : "cc");
	return tod;
}

/* Ticks of about a nanosecond leave more events a short header. */
TRAZA_INLINE uint64_t traza_counter_read(void)
{
	uint64_t origin = (uint64_t)(traza_counter_era - 1) << TRAZA_COUNTER_ERA_SHIFT;

	return (traza_counter_raw() - origin) / 4;
}

#elif defined(__riscv) && __riscv_xlen == 64

#define TRAZA_COUNTER TRAZA_COUNTER_RISCV
#define TRAZA_COUNTER_SOURCE "riscv_clocksource"
#define TRAZA_COUNTER_TRACEFS ""

/* Not rdcycle, which is each core's own and is closed to programs. */
TRAZA_INLINE uint64_t traza_counter_read(void)
{
	uint64_t ticks;

	__asm__ volatile("rdtime %0" : "=r"(ticks));
	return ticks;
}

#else /* That of MIPS, for one, has 32 bits and need not agree between cores. */

#define TRAZA_COUNTER TRAZA_COUNTER_NONE
#define TRAZA_COUNTER_SOURCE ""
#define TRAZA_COUNTER_TRACEFS ""

TRAZA_INLINE uint64_t traza_counter_read(void)
{
	return 0;
}

#endif
