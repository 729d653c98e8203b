/* An LTTng-UST provider with every type of field. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER shop

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "provider.h"

#if !defined(SHOP_PROVIDER_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define SHOP_PROVIDER_H

#include <arpa/inet.h>
#include <lttng/tracepoint.h>
#include <lttng/ust-version.h>

#ifndef SHOP_WORK
#define SHOP_WORK
typedef int shop_work(void);
#endif

/* clang-format off */
LTTNG_UST_TRACEPOINT_ENUM(shop, state, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_auto("zero")
	lttng_ust_field_enum_value("open \"now\"", 1)
	lttng_ust_field_enum_auto("two")
	lttng_ust_field_enum_range("busy", 3, 9)
	lttng_ust_field_enum_auto("ten")))

LTTNG_UST_TRACEPOINT_ENUM(shop, trend, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_range("falling", -100, -1)
	lttng_ust_field_enum_range("rising", 1, 100)))

LTTNG_UST_TRACEPOINT_EVENT(shop, scalars, LTTNG_UST_TP_ARGS(int, n), LTTNG_UST_TP_FIELDS(
	lttng_ust_field_integer(int8_t, i8, -n)
	lttng_ust_field_integer(int64_t, i64, INT64_MIN + n)
	lttng_ust_field_integer(uint8_t, u8, 250 + n)
	lttng_ust_field_integer(int16_t, i16, -300 * n)
	lttng_ust_field_integer(uint16_t, u16, 65535 - n)
	lttng_ust_field_integer(int32_t, i32, -70000 * n)
	lttng_ust_field_integer(uint32_t, u32, UINT32_MAX - n)
	lttng_ust_field_integer(uint64_t, u64, UINT64_MAX - n)
	lttng_ust_field_integer(char, letter, 'a' + n)
	lttng_ust_field_integer_hex(int, signed_hex, -n)
	lttng_ust_field_integer_hex(uint64_t, hex, 0xabcdef012345 * n)
	lttng_ust_field_integer_network(uint16_t, port, htons(8080 + n))
	lttng_ust_field_integer_network(int32_t, offset, htonl(-n))
	lttng_ust_field_integer_network_hex(uint32_t, address, htonl(0x7f000001 + n))
	lttng_ust_field_float(float, single, n / 3.0F)
	lttng_ust_field_float(double, wide, n / 7.0)
	lttng_ust_field_enum(shop, state, unsigned int, state, n)
	lttng_ust_field_enum(shop, trend, int8_t, trend, n - 5)
	lttng_ust_field_integer(int, event, n)))
LTTNG_UST_TRACEPOINT_LOGLEVEL(shop, scalars, LTTNG_UST_TRACEPOINT_LOGLEVEL_WARNING)

/* LTTng 2.16 has blobs, and takes no length that is signed. */
#if LTTNG_UST_MINOR_VERSION >= 16
#define SHOP_LENGTH unsigned int
#define SHOP_BLOBS \
	lttng_ust_field_fixed_length_blob(blob, numbers, 5, "application/octet-stream") \
	lttng_ust_field_variable_length_blob(blobs, numbers, uint16_t, n, NULL)
#else
#define SHOP_LENGTH int
#define SHOP_BLOBS
#endif

#define SHOP_LISTS \
	lttng_ust_field_integer(int, n, n) \
	SHOP_BLOBS \
	lttng_ust_field_string(text, text) \
	lttng_ust_field_string(none, (const char *)NULL) \
	lttng_ust_field_array(int32_t, array, numbers, 3) \
	lttng_ust_field_array_hex(uint8_t, bytes, "abcd", 4) \
	lttng_ust_field_array_network(uint32_t, turned, numbers, 2) \
	lttng_ust_field_array_network_hex(uint32_t, turned_hex, numbers, 2) \
	lttng_ust_field_array_text(char, name, text, 6) \
	lttng_ust_field_sequence(int32_t, sequence, numbers, size_t, n % 4) \
	lttng_ust_field_sequence_hex(int32_t, sequence_hex, numbers, uint8_t, 2) \
	lttng_ust_field_sequence_network(int32_t, sequence_turned, numbers, uint16_t, 1) \
	lttng_ust_field_sequence_network_hex(int32_t, sequence_both, numbers, uint16_t, 1) \
	lttng_ust_field_sequence_text(char, word, text, unsigned int, n) \
	lttng_ust_field_enum(shop, state, int, state, n) \
	lttng_ust_field_integer_network(uint16_t, port, htons(n)) \
	lttng_ust_field_float(float, single, n / 3.0F)

LTTNG_UST_TRACEPOINT_EVENT(shop, lists,
	LTTNG_UST_TP_ARGS(int, n, const char *, text, const int32_t *, numbers),
	LTTNG_UST_TP_FIELDS(SHOP_LISTS))

LTTNG_UST_TRACEPOINT_EVENT(shop, hiding,
	LTTNG_UST_TP_ARGS(int, n, const char *, text, const int32_t *, numbers),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer_nowrite(int, secret, 2 * n)
		lttng_ust_field_sequence_nowrite(int32_t, secrets, numbers, SHOP_LENGTH, 3)
		SHOP_LISTS
		lttng_ust_field_string_nowrite(motto, text)))

LTTNG_UST_TRACEPOINT_EVENT(shop, empty, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())

LTTNG_UST_TRACEPOINT_EVENT_CLASS(shop, step, LTTNG_UST_TP_ARGS(int, id, const char *, item),
	LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int, id, id) lttng_ust_field_string(item, item)))
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(shop, step, shop, sale_begin,
	LTTNG_UST_TP_ARGS(int, id, const char *, item))
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(shop, step, shop, sale_end,
	LTTNG_UST_TP_ARGS(int, id, const char *, item))
LTTNG_UST_TRACEPOINT_LOGLEVEL(shop, sale_end, LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_UNIT)

LTTNG_UST_TRACEPOINT_EVENT(shop, large, LTTNG_UST_TP_ARGS(const char *, text, size_t, size),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_sequence(uint32_t, words, text, size_t, size / 4)
		lttng_ust_field_string(text, text)
		lttng_ust_field_sequence_text(char, narrow, text, uint8_t, size)
		lttng_ust_field_integer(int, last, 7)))

/* Its field takes a while, so a thread is often inside its probe. */
LTTNG_UST_TRACEPOINT_EVENT(shop, slow, LTTNG_UST_TP_ARGS(shop_work *, work),
	LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int, result, work())))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
