/* Measures and copies short strings with no call, which would cost as much as the event. */
#pragma once

#include "pool/event.h"

#ifdef __has_feature
#define TRAZA_CLANG_ASAN __has_feature(address_sanitizer)
#else
#define TRAZA_CLANG_ASAN 0
#endif

#if defined(__SSE2__) && !defined(__SANITIZE_ADDRESS__) && !TRAZA_CLANG_ASAN
#include <emmintrin.h>

TRAZA_INLINE unsigned int traza_chars_nuls(__m128i block)
{
	return (unsigned int)_mm_movemask_epi8(_mm_cmpeq_epi8(block, _mm_setzero_si128()));
}

/* strnlen(), for a @limit above 0. An aligned load stays in its page, and Valgrind accepts it. */
TRAZA_INLINE size_t traza_chars_short_length(const char *text, size_t limit)
{
	size_t before = (uintptr_t)text % 16;
	unsigned int nuls = traza_chars_nuls(*(const __m128i *)(text - before)) >> before;
	size_t length = 0;

	for (size_t next = 16 - before; !nuls; next += 16) {
		if (next >= limit)
			return limit;
		length = next;
		nuls = traza_chars_nuls(*(const __m128i *)(text + next));
	}
	length += (unsigned int)__builtin_ctz(nuls);
	return MIN(length, limit);
}

/* Copies @size bytes, at most 16, and returns something other than 0 if one of them is NUL. */
TRAZA_INLINE unsigned int traza_chars_copy(char *to, const char *from, size_t size)
{
	__m128i block = size == 16  ? _mm_loadu_si128((const __m128i *)from)
			: size == 8 ? _mm_loadl_epi64((const __m128i *)from)
				    : _mm_cvtsi32_si128((int)traza_get_integer(from, 4));

	/* What is tested must be what is stored, not a second read. */
	__asm__("" : "+x"(block));
	if (size == 16)
		_mm_storeu_si128((__m128i *)to, block);
	else
		_mm_storel_epi64((__m128i *)to, block);
	return traza_chars_nuls(block) & ((1U << size) - 1);
}

/* Whether it copied @length bytes and saw no NUL. It may spoil 4 bytes after them. */
TRAZA_INLINE bool traza_chars_copy_quickly(char *to, const char *from, size_t length)
{
	unsigned int nuls = 0;

	if (length < 16) {
		if (length < 4)
			return false;

		size_t half = length < 8 ? 4 : 8;

		nuls = traza_chars_copy(to, from, half);
		return !(nuls | traza_chars_copy(to + length - half, from + length - half, half));
	}
	for (size_t i = 0; i + 16 < length; i += 16)
		nuls |= traza_chars_copy(to + i, from + i, 16);
	return !(nuls | traza_chars_copy(to + length - 16, from + length - 16, 16));
}

#else

TRAZA_INLINE size_t traza_chars_short_length(const char *text, size_t limit)
{
	return strnlen(text, limit);
}

TRAZA_INLINE bool traza_chars_copy_quickly(char *to, const char *from, size_t length)
{
	return strnlen(memcpy(to, from, length), length) == length;
}

#endif

/*
 * Writes @length bytes and a NUL, and returns their end. Another thread may shorten a string after
 * it was measured. A NUL inside it would make readers take the rest for the next field, so the copy
 * ends at the first one.
 */
TRAZA_INLINE char *traza_chars_put(char *at, const char *text, size_t length)
{
	char *end = at + length;

	if (TRAZA_LIKELY(traza_chars_copy_quickly(at, text, length)))
		at = end;
	while (at < end && (*at = *text++) != '\0')
		at++;
	*at = '\0';
	return at + 1;
}
