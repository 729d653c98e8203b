/* Every macro and every kind of field. It is built as C and as C++. */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include <traza.h>

#ifdef __cplusplus
#define ADDRESS(number) reinterpret_cast<void *>(number)
#undef NULL
#define NULL nullptr
#else
#define ADDRESS(number) ((void *)(number))
#endif

#define DEBUG 1
#define linux 1
#define WITH_ID(value) (id, value)
#define TWO_FIELDS first, second

enum colour {
	RED = -1,
	GREEN,
	BLUE
};

static const struct traza_label colours[] = { { RED, "red" }, { BLUE, "a \"blue\" one" } };
static const struct {
	enum colour value;
	const char *name;
} own_labels[] = { { RED, "RED" } };
static const struct traza_label extremes[] = { { INT64_MIN, "least" }, { INT64_MAX, "most" } };

struct request {
	int id;
	unsigned int flags : 3;
	signed int delta : 5;
	const volatile short level;
};

static int add(int a, int b)
{
	return a + b;
}

static void scalars(void)
{
	signed char i8 = -128;
	short i16 = -32768;
	int i32 = INT_MIN;
	long long i64 = LLONG_MIN;
	unsigned char u8 = 255;
	unsigned short u16 = 65535;
	unsigned int u32 = UINT_MAX;
	unsigned long long u64 = ULLONG_MAX;
	bool yes = true;
	bool no = false;
	char letter = 'A';
	float single = 1.5F;
	double wide = -0.25;
	enum colour colour = RED;
	const int *nowhere = NULL;

	traza_event(types, integers, i8, i16, i32, i64, u8, u16, u32, u64);
	traza_event(types, others, yes, no, letter, single, wide, colour, (huge, HUGE_VAL));
	traza_event(types, enums, TRAZA_ENUM(a, colour, colours), TRAZA_ENUM(b, BLUE, colours),
		    TRAZA_ENUM(c, 7, colours), TRAZA_ENUM(d, colour, own_labels),
		    TRAZA_ENUM(e, i64, extremes));
	traza_event(types, hex, TRAZA_HEX(a, u32), TRAZA_HEX(b, i8), (c, ADDRESS(0x1234)),
		    (d, nowhere));
}

static void sequences(void)
{
	const char *nothing = NULL;
	char array[32] = "in an array";
	const unsigned char raw[] = { 0, 0x7f, 0xff };
	const short shorts[] = { -1, 2 };
	const double doubles[] = { 0.5 };
	const bool bools[] = { true, false };
	const int *none = NULL;

	traza_event(types, strings, (literal, "caf\xc3\xa9, \"quoted\"\n"), nothing, array,
		    TRAZA_TEXT(part, array, 5), TRAZA_TEXT(ended, array, sizeof(array)),
		    TRAZA_TEXT(null, nothing, 3));
	traza_event(types, arrays, TRAZA_BYTES(raw, raw, sizeof(raw)),
		    TRAZA_ARRAY(shorts, shorts, 2), TRAZA_ARRAY(doubles, doubles, 1),
		    TRAZA_ARRAY(bools, bools, 2), TRAZA_ARRAY(none, none, 9),
		    TRAZA_BYTES(failed, raw, -1), (_raw_length, 1));
}

static void names(void)
{
	struct request request = { 7, 5, -3, 2 };
	struct request *req = &request;
	int event = 1;
	int first = 1;
	int second = 2;

	errno = ENOENT;
	traza_event(names, fields, req->id, request.flags, req->delta, req->level, errno, event,
		    event, add(1, 2), -first, (first + second), strlen("a, (b"), WITH_ID(9),
		    (struct, 3));
	traza_event(linux, DEBUG, (linux, 1), TRAZA_HEX(errno, 2));
	traza_event(names, expanded, TWO_FIELDS, (third, 3));
	traza_event(names, none);
	traza_event(names, sixteen, (a, 1), (b, 2), (c, 3), (d, 4), (e, 5), (f, 6), (g, 7), (h, 8),
		    (i, 9), (j, 10), (k, 11), (l, 12), (m, 13), (n, 14), (o, 15), (p, 16));
	traza_event(names, shared, first);
	traza_event(names, shared, (text, "other fields"));
}

static int pairs(int id)
{
	traza_scope(pairs, outer, id);

	traza_begin(pairs, request, id);
	{
		traza_scope(pairs, inner);
		traza_printf(pairs, message, "attempt %d of %s", 2, "three");
	}
	traza_end(pairs, request, id, (status, 200));
	if (traza_enabled(pairs, slow))
		traza_event_at(TRAZA_WARNING, pairs, slow, id);
	else
		return 1;
	return 0;
}

int main(void)
{
	scalars();
	sequences();
	names();
	pairs(42);
	return 0;
}
