/*
 * The library's own copies of the functions of <string.h> that it calls. A sanitizer intercepts
 * libc's, and would take what they do to the ledger for the program's races and uninitialised
 * reads.
 */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OWN(type, name, ...)                                          \
	__attribute__((visibility("hidden"))) type name(__VA_ARGS__); \
	__attribute__((used)) type name(__VA_ARGS__)

/* In a loop, it keeps the compiler from making a call to the very function of it. */
#define AS_WRITTEN() __asm__ volatile("")

typedef uintptr_t __attribute__((may_alias, aligned(1))) word;

/* It copies upwards, which memmove() relies on. */
static inline char *copy(char *to, const char *from, size_t size)
{
	for (; size >= sizeof(word); size -= sizeof(word)) {
		*(word *)to = *(const word *)from;
		to += sizeof(word);
		from += sizeof(word);
		AS_WRITTEN();
	}
	for (; size > 0; size--) {
		*to++ = *from++;
		AS_WRITTEN();
	}
	return to;
}

OWN(void *, memcpy, void *to, const void *from, size_t size)
{
	copy(to, from, size);
	return to;
}

OWN(void *, mempcpy, void *to, const void *from, size_t size)
{
	return copy(to, from, size);
}

OWN(void *, memmove, void *to, const void *from, size_t size)
{
	if ((uintptr_t)to - (uintptr_t)from >= size) {
		copy(to, from, size);
		return to;
	}
	while (size-- > 0) {
		((char *)to)[size] = ((const char *)from)[size];
		AS_WRITTEN();
	}
	return to;
}

OWN(void *, memset, void *to, int byte, size_t size)
{
	char *at = to;

	for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word)) {
		*(word *)at = UINTPTR_MAX / 0xff * (uint8_t)byte;
		AS_WRITTEN();
	}
	while (size-- > 0) {
		at[size] = (char)byte;
		AS_WRITTEN();
	}
	return to;
}

OWN(int, memcmp, const void *left, const void *right, size_t size)
{
	const uint8_t *a = left, *b = right;
	size_t i = 0;

	while (size - i >= sizeof(word) && *(const word *)(a + i) == *(const word *)(b + i))
		i += sizeof(word);
	while (i < size && a[i] == b[i])
		i++;
	return i < size ? a[i] - b[i] : 0;
}

/* clang calls this where only equality matters. */
OWN(int, bcmp, const void *left, const void *right, size_t size)
{
	AS_WRITTEN();
	return ((int (*volatile)(const void *, const void *, size_t))memcmp)(left, right, size);
}

OWN(size_t, strnlen, const char *text, size_t most)
{
	size_t length = 0;

	for (; length < most && text[length]; length++)
		AS_WRITTEN();
	return length;
}

OWN(size_t, strlen, const char *text)
{
	size_t length = 0;

	for (; text[length]; length++)
		AS_WRITTEN();
	return length;
}

OWN(void *, memchr, const void *bytes, int byte, size_t size)
{
	for (const uint8_t *at = bytes; size > 0; size--, at++) {
		if (*at == (uint8_t)byte)
			return (void *)at;
	}
	return NULL;
}

OWN(char *, strchr, const char *text, int byte)
{
	for (; *text != (char)byte; text++) {
		if (!*text)
			return NULL;
	}
	return (char *)text;
}

OWN(int, strncmp, const char *a, const char *b, size_t most)
{
	size_t i = 0;

	while (i < most && a[i] && a[i] == b[i])
		i++;
	return i < most ? (uint8_t)a[i] - (uint8_t)b[i] : 0;
}
