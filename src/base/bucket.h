/*
 * The bucket of a histogram in which a value falls. There are 64 to each power of two, so a
 * bucket's middle is within 0.8% of all its values. It includes nothing, so that BPF programs can
 * use it.
 */
#pragma once

#define TRAZA_BUCKET_STEP_BITS 6
#define TRAZA_BUCKET_STEPS (1 << TRAZA_BUCKET_STEP_BITS)
#define TRAZA_BUCKET_COUNT ((64 - TRAZA_BUCKET_STEP_BITS + 1) * TRAZA_BUCKET_STEPS)

/* The number of the highest bit of @value, which is not 0. */
static inline __attribute__((always_inline)) unsigned int traza_top_bit(unsigned long long value)
{
#ifdef __bpf__
	/* BPF has no instruction for it, and each branch would double the verifier's work. */
	unsigned long long top = 0;

#pragma unroll
	for (unsigned int bits = 32; bits; bits /= 2) {
		unsigned long long high = value >> bits;

		asm volatile("" : "+r"(high));
		high = (-high >> 63) * bits;
		value >>= high;
		top += high;
	}
	return (unsigned int)top;
#else
	return 63 - (unsigned int)__builtin_clzll(value);
#endif
}

/* Below TRAZA_BUCKET_COUNT. Each value below 128 is its own bucket. */
static inline __attribute__((always_inline)) unsigned int traza_bucket_of(unsigned long long value)
{
	unsigned int shift = traza_top_bit(value | TRAZA_BUCKET_STEPS) - TRAZA_BUCKET_STEP_BITS;

	return shift * TRAZA_BUCKET_STEPS + (unsigned int)(value >> shift);
}

static inline unsigned long long traza_bucket_width(unsigned int bucket)
{
	return bucket < TRAZA_BUCKET_STEPS ? 1 : 1ULL << (bucket / TRAZA_BUCKET_STEPS - 1);
}

/* The least value in @bucket. */
static inline unsigned long long traza_bucket_low(unsigned int bucket)
{
	if (bucket < TRAZA_BUCKET_STEPS)
		return bucket;
	return (TRAZA_BUCKET_STEPS + bucket % TRAZA_BUCKET_STEPS) * traza_bucket_width(bucket);
}
