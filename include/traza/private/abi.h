/*
 * What compiled programs and libtraza agree on. Binaries keep this for ever: never change a value
 * or a layout. A new kind of site takes a new magic number and new functions.
 */
#ifndef TRAZA_PRIVATE_ABI_H
#define TRAZA_PRIVATE_ABI_H

#include <stdint.h>

/* `traza list` finds sites by this number, in stripped binaries too. The last digit is a version.
 */
#define TRAZA_SITE_MAGIC_HIGH 0x7a5ec7e1
#define TRAZA_SITE_MAGIC_LOW 0x1b7a2a01

#define TRAZA_FIELDS_MAX 16

enum traza_site_kind {
	TRAZA_SITE_EVENT = 1,
	TRAZA_SITE_SCOPE = 2,
	TRAZA_SITE_BEGIN = 3,
	TRAZA_SITE_END = 4,
	TRAZA_SITE_QUESTION = 5 /* traza_enabled() */
};

/* A field's type is one of these, with at most the modifiers below. 0 is no type. */
#define TRAZA_TYPE_I8 1
#define TRAZA_TYPE_I16 2
#define TRAZA_TYPE_I32 3
#define TRAZA_TYPE_I64 4
#define TRAZA_TYPE_U8 5
#define TRAZA_TYPE_U16 6
#define TRAZA_TYPE_U32 7
#define TRAZA_TYPE_U64 8
#define TRAZA_TYPE_BOOL 9
#define TRAZA_TYPE_CHAR 10
#define TRAZA_TYPE_FLOAT 11
#define TRAZA_TYPE_DOUBLE 12
#define TRAZA_TYPE_STRING 13
#define TRAZA_TYPE_TEXT 14
#define TRAZA_TYPE_BYTES 15
#define TRAZA_TYPE_BASE 0x0f
#define TRAZA_TYPE_HEX 0x10
#define TRAZA_TYPE_ARRAY 0x20
#define TRAZA_TYPE_ENUM 0x40

/* The sites of one name in one module share this. They are off while it equals the generation. */
struct traza_word {
	uint32_t state;
	uint16_t semaphore; /* debuggers count themselves here; the library only reads it */
	uint16_t zero;
};

/* Offsets count from the start of the record. */
struct traza_site {
	uint32_t magic[2];
	/* The generation in which a recording wants this site; that plus one if none does. */
	uint32_t state;
	/*
	 * Strings, each ended by NUL: the provider; the name and the fields as they were typed;
	 * then for each field, after macro expansion, "=" and its name, or its expression.
	 */
	int32_t text;
	union {
		void *pointer; /* the library's own */
		uint64_t room;
	} known;
	int32_t word;
	int32_t probe; /* a function that holds the SDT probe that the library fires, or 0 */
	uint8_t kind;
	uint8_t level;
	uint8_t count;
	uint8_t zero[5];
	uint8_t types[TRAZA_FIELDS_MAX];
};

/* The labels of a TRAZA_ENUM: @count structures of @size bytes, each an integer and a string. */
struct traza_labels {
	const void *items;
	uint32_t count;
	uint32_t size;
};

/* What the end of a scope needs to know of its begin. */
struct traza_begun {
	uint64_t takers;
	uint64_t time;
};

#if defined(__x86_64__) && !defined(__clang__)
#define TRAZA_ENTRY_ __attribute__((__visibility__("default"), __nothrow__, __noplt__))
#else
#define TRAZA_ENTRY_ __attribute__((__visibility__("default"), __nothrow__))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Points at a number that rises whenever a recording changes. Four zero bytes follow it. */
extern __attribute__((__visibility__("default"))) const uint32_t *traza_generation;

/* Whether a recording or a debugger wants @site. @labels has an entry a field, or is NULL. */
TRAZA_ENTRY_ __attribute__((__cold__)) int traza_site_resolve(struct traza_site *site,
							      const struct traza_labels *labels);

/*
 * @values has a word for each field: an integer extended to 64 bits, the bits of a float, or an
 * address. If any field has a length, a second word for each field follows those.
 */
TRAZA_ENTRY_ void traza_site_emit(struct traza_site *site, const uint64_t *values);
TRAZA_ENTRY_ struct traza_begun traza_site_begin(struct traza_site *site, const uint64_t *values);
TRAZA_ENTRY_ void traza_site_end(struct traza_site *site, uint64_t takers, uint64_t time);
TRAZA_ENTRY_ __attribute__((__format__(__printf__, 2, 3))) void
traza_site_printf(struct traza_site *site, const char *format, ...);

#ifdef __cplusplus
}
#endif

#endif
