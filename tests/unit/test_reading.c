/* The small parts of reading: bits, numbers as text, times as people type them, and histograms. */
#include <math.h>

#include "unit.h"

#include "analysis/moment.h"
#include "base/histogram.h"
#include "ctf/bits.h"
#include "ctf/stray.h"
#include "ctf/unicode.h"
#include "output/clock.h"
#include "output/json.h"

#define SECOND TRAZA_NS_PER_SEC
#define NOON (INT64_C(1772366400) * SECOND) /* 2026-03-01 12:00:00 UTC */

static uint64_t next_random(uint64_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	*state ^= *state << 17;
	return *state;
}

static uint64_t read_bit_by_bit(const uint8_t *data, unsigned int position,
				const struct traza_field_class *class)
{
	uint64_t value = 0;

	for (unsigned int i = 0; i < class->bits; i++) {
		unsigned int at = position + i;
		uint64_t bit = data[at / 8] >> (class->big_endian ? 7 - at % 8 : at % 8) & 1;

		value |= bit << (class->big_endian != class->reversed ? class->bits - 1 - i : i);
	}
	if (class->is_signed && value >> (class->bits - 1))
		value |= ~traza_bits_mask(class->bits);
	return value;
}

static void bits_read_at_any_place_and_in_any_order(TRAZA_UNUSED void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		uint64_t words[3] = { next_random(&seed), next_random(&seed), next_random(&seed) };
		uint64_t choice = next_random(&seed);
		unsigned int position = choice >> 8 & 31;
		struct traza_field_class class = { .bits = (choice >> 16 & 63) + 1,
						   .big_endian = choice & 1,
						   .reversed = choice & 2,
						   .is_signed = choice & 4 };

		assert_int_equal(traza_bits_read((uint8_t *)words, position, &class),
				 read_bit_by_bit((uint8_t *)words, position, &class));
	}
}

static void check_integer(uint64_t value)
{
	char ours[TRAZA_PUT_SPARE], theirs[32];

	*traza_put_unsigned(ours, value) = '\0';
	snprintf(theirs, sizeof(theirs), "%" PRIu64, value);
	assert_string_equal(ours, theirs);
	*traza_put_signed(ours, (int64_t)-value) = '\0';
	snprintf(theirs, sizeof(theirs), "%" PRId64, (int64_t)-value);
	assert_string_equal(ours, theirs);
	*traza_put_padded(ours, value, 12) = '\0';
	snprintf(theirs, sizeof(theirs), "%012" PRIu64, value);
	assert_string_equal(ours, theirs);
}

static void integers_print_as_printf_does(TRAZA_UNUSED void **state)
{
	uint64_t seed = 2;
	uint64_t power = 1;

	for (unsigned int i = 0; i < 64; i++, power *= 10) {
		for (int step = -1; step <= 1; step++) {
			check_integer((UINT64_C(1) << i) + (uint64_t)step);
			check_integer(power + (uint64_t)step);
		}
	}
	for (int i = 0; i < 50000; i++)
		check_integer(next_random(&seed) >> i % 64);
}

static void check_real(double value)
{
	char ours[TRAZA_PUT_SPARE], theirs[32];

	*traza_put_general(ours, value) = '\0';
	snprintf(theirs, sizeof(theirs), "%g", value);
	assert_string_equal(ours, theirs);
	if (!isfinite(value) || fabs(value) > 1e38)
		return;
	*traza_put_exact(ours, value, false) = '\0';
	assert_true(strtod(ours, NULL) == value);
	*traza_put_exact(ours, (float)value, true) = '\0';
	assert_true((float)strtod(ours, NULL) == (float)value);
}

static void reals_print_as_printf_does_and_read_back(TRAZA_UNUSED void **state)
{
	static const double rows[] = { 0,   -0.0,     1e-4,	9.999995e-5, 0.1,
				       0.5, 1,	      99999.95, 999999.4,    999999.5,
				       1e6, 100000.5, NAN,	-INFINITY };
	static const double scales[] = { 1e-12, 1e-9, 1e-7, 1e-5, 1e-3, 0.125, 1, 1e9 };
	uint64_t seed = 3;

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++)
		check_real(rows[i]);
	for (size_t i = 0; i < 50000; i++) {
		double digits = (double)(next_random(&seed) % 20000000) - 1e7;

		check_real(digits * scales[i % TRAZA_COUNT(scales)]);
	}
}

static void times_print_in_each_style(TRAZA_UNUSED void **state)
{
	static const struct {
		int64_t time;
		enum traza_time_style style;
		const char *text;
	} rows[] = {
		{ NOON + 5, TRAZA_TIME_OF_DAY, "12:00:00.000000005" },
		{ NOON - 1, TRAZA_TIME_DATE, "2026-03-01 11:59:59.999999999" },
		{ NOON, TRAZA_TIME_SECONDS, "1772366400.000000000" },
		{ -5, TRAZA_TIME_OF_DAY, "-0.000000005" },
		{ -3 * SECOND / 2, TRAZA_TIME_SECONDS, "-1.500000000" },
		{ -5, TRAZA_TIME_RFC3339, "1969-12-31T23:59:59.999999995" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++)
		assert_string_equal(traza_time_format(rows[i].time, rows[i].style, true).text,
				    rows[i].text);
}

/* In a trace from noon to two minutes past the next midnight. */
static void moments_parse_or_are_refused(TRAZA_UNUSED void **state)
{
	static const struct {
		const char *text;
		bool ok;
		int64_t after_noon;
	} rows[] = {
		{ "12:00:01.5", true, 3 * SECOND / 2 },
		{ " [12:01:00.000000001] ", true, 60 * SECOND + 1 },
		{ "0:01", true, (12 * 3600 + 60) * SECOND },
		{ "11:00", true, -3600 * SECOND },
		{ "2026-03-01", true, -12 * (3600 * SECOND) },
		{ "2026-03-01 12:00:00,25", true, SECOND / 4 },
		{ "2026-03-01T07:00:00-0500", true, 0 },
		{ "1772366400.1234567899", true, 123456789 },
		{ "1772366400000000007", true, 7 },
		{ "-1.5", true, -NOON - 3 * SECOND / 2 },
		{ "+1.5", true, 3 * SECOND / 2 },
		{ "-2m", true, 12 * (3600 * SECOND) },
		{ "" },
		{ "+" },
		{ "-" },
		{ "24:00" },
		{ "12:60" },
		{ "12:0" },
		{ "2026-02-30" },
		{ "2026-00-01" },
		{ "2026-03-01 noon" },
		{ "9999-01-01" },
		{ "1.5.2" },
		{ "1.5s" },
		{ "99999999999999999999" },
		{ "01/03/2026" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		struct traza_moment moment;
		TRAZA_AUTO(error)
		struct traza_error *err = traza_moment_parse(rows[i].text, true, false, &moment);
		int64_t last = NOON + (12 * 3600 + 120) * SECOND;
		int64_t offset = err ? 0 : traza_moment_time(&moment, NOON, last) - NOON;

		if (!err != rows[i].ok || offset != rows[i].after_noon)
			fail_msg("\"%s\": %s, %" PRId64, rows[i].text, err ? "refused" : "accepted",
				 offset);
	}
}

static void percentiles_are_close_at_every_size(TRAZA_UNUSED void **state)
{
	uint64_t seed = 4;

	for (int i = 0; i < 5000; i++) {
		TRAZA_AUTO(histogram) struct traza_histogram all = { 0 };
		TRAZA_AUTO(histogram) struct traza_histogram part = { 0 };
		uint64_t value = next_random(&seed) >> i % 64;

		assert_true(traza_histogram_add(&all, 0) && traza_histogram_add(&part, value) &&
			    traza_histogram_add(&part, UINT64_MAX) &&
			    traza_histogram_merge(&all, &part));

		uint64_t median = traza_histogram_percentile(&all, 50);

		assert_true(MAX(median, value) - MIN(median, value) <= value / 128);
		assert_true(all.count == 3 && all.min == 0 && all.total == UINT64_MAX);
		assert_true(traza_histogram_percentile(&all, 99) == UINT64_MAX);
	}
}

static void wide_strings_become_utf8(TRAZA_UNUSED void **state)
{
	static const struct {
		enum traza_encoding encoding;
		const char *bytes;
		size_t length;
		const char *text;
	} rows[] = {
		{ TRAZA_UTF16LE, "\xe9\0\x3c\xd8\x89\xdf", 6, "\xc3\xa9\xf0\x9f\x8e\x89" },
		{ TRAZA_UTF16BE, "\xd8\x3c\0x\xd8\x3c", 6, "\xef\xbf\xbdx\xef\xbf\xbd" },
		{ TRAZA_UTF32BE, "\0\x11\0\0\0\0\x65\xe5", 8, "\xef\xbf\xbd\xe6\x97\xa5" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		char text[16] = "";

		traza_unicode_to_utf8(text, (const uint8_t *)rows[i].bytes, rows[i].length,
				      rows[i].encoding);
		assert_string_equal(text, rows[i].text);
	}
}

static void streams_are_told_from_strays_by_name(TRAZA_UNUSED void **state)
{
	static const char *const streams[] = { "channel0_0", "stream",	   "perf_stream_1",
					       "trace.bin",  "node.1.ctf", "dummystream" };

	for (size_t i = 0; i < TRAZA_COUNT(streams); i++)
		assert_false(traza_name_is_never_stream(streams[i]) ||
			     traza_name_is_document(streams[i]));
	assert_true(traza_name_is_document("NOTES.TXT") && traza_name_is_never_stream("chan_0~"));
	assert_int_equal(traza_names_compare_families("chan_0_9", "chan_12_10"), 0);
	assert_true(traza_names_compare_families("chan_0", "chan_0_notes") < 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bits_read_at_any_place_and_in_any_order),
		cmocka_unit_test(integers_print_as_printf_does),
		cmocka_unit_test(reals_print_as_printf_does_and_read_back),
		cmocka_unit_test(times_print_in_each_style),
		cmocka_unit_test(moments_parse_or_are_refused),
		cmocka_unit_test(percentiles_are_close_at_every_size),
		cmocka_unit_test(wide_strings_become_utf8),
		cmocka_unit_test(streams_are_told_from_strays_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
