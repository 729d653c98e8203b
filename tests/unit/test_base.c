#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/nearest.h"
#include "base/units.h"
#include "unit.h"

struct parse_row {
	const char *text;
	bool ok;
	uint64_t value;
};

static void check_parse(struct traza_error *(*parse)(const char *, uint64_t *),
			const struct parse_row *rows, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t value = 0;
		TRAZA_AUTO(error) struct traza_error *err = parse(rows[i].text, &value);

		if ((err == NULL) != rows[i].ok || value != rows[i].value)
			fail_msg("\"%s\": %s, %" PRIu64, rows[i].text, err ? "refused" : "accepted",
				 value);
	}
}

static void durations_parse_or_are_refused(void **state TRAZA_UNUSED)
{
	static const struct parse_row rows[] = {
		{ "250us", true, 250000 },
		{ "1.5s", true, 1500000000 },
		{ "2", true, 2000000000 },
		{ ".5ms", true, 500000 },
		{ "2m", true, 120000000000 },
		{ "1.000000001s", true, 1000000001 },
		{ "18446744073709551615ns", true, UINT64_MAX },
		{ "18446744073709551616ns" },
		{ "18446744074s" },
		{ "" },
		{ "ms" },
		{ "-1ms" },
		{ "1 fortnight" },
	};

	check_parse(traza_duration_parse, rows, TRAZA_COUNT(rows));
}

static void sizes_parse_or_are_refused(void **state TRAZA_UNUSED)
{
	static const struct parse_row rows[] = {
		{ "4096", true, 4096 },	       { "64k", true, 65536 }, { "1.5M", true, 1572864 },
		{ "2GiB", true, 2147483648U }, { "16777216T" },	       { "4q" },
	};

	check_parse(traza_size_parse, rows, TRAZA_COUNT(rows));
}

static void figures_have_three_digits(void **state TRAZA_UNUSED)
{
	static const struct {
		struct traza_figure (*format)(uint64_t value);
		uint64_t value;
		const char *text;
	} rows[] = {
		{ traza_duration_format, 0, "0 ns" },
		{ traza_duration_format, 999, "999 ns" },
		{ traza_duration_format, 1250000, "1.25 ms" },
		{ traza_duration_format, 999999, "1.00 ms" },
		{ traza_size_format, 16043212, "15.3 MiB" },
		{ traza_count_format, 999, "999" },
		{ traza_count_format, 1234567, "1,234,567" },
		{ traza_count_format, UINT64_MAX, "18,446,744,073,709,551,615" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		struct traza_figure figure = rows[i].format(rows[i].value);

		assert_string_equal(figure.text, rows[i].text);
	}
}

static void untrusted_text_is_made_visible(void **state TRAZA_UNUSED)
{
	static const char *const rows[][2] = {
		{ "caf\xc3\xa9 \xf0\x9f\x99\x82", "caf\xc3\xa9 \xf0\x9f\x99\x82" },
		{ "\033[2J\n\x7f", "\\x1b[2J\\x0a\\x7f" },
		{ "\xc2\x9b", "\\xc2\\x9b" },	       /* a C1 control */
		{ "\xc0\xaf", "\\xc0\\xaf" },	       /* overlong */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" }, /* a surrogate */
		{ "\xe2\x82", "\\xe2\\x82" },	       /* cut short */
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		TRAZA_AUTO(text) struct traza_text text = { 0 };

		traza_text_add_visible(&text, rows[i][0], strlen(rows[i][0]));
		assert_string_equal(traza_text_string(&text), rows[i][1]);
	}
}

static void shell_words_are_quoted_when_needed(void **state TRAZA_UNUSED)
{
	static const char *const rows[][2] = {
		{ "trace-1/user", "trace-1/user" }, { "", "''" },	  { "a b", "'a b'" },
		{ "it's", "'it'\\''s'" },	    { "$(x)", "'$(x)'" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		TRAZA_AUTO(text) struct traza_text text = { 0 };

		traza_text_add_shell_word(&text, rows[i][0]);
		assert_string_equal(traza_text_string(&text), rows[i][1]);
	}
}

static void slips_find_the_name_that_was_meant(void **state TRAZA_UNUSED)
{
	static const char *const names[] = { "record", "recover", "print", "stats" };
	static const char *const rows[][2] = {
		{ "recrod", "record" }, { "PRINT", "print" }, { "stat", "stats" },
		{ "recov", "recover" }, { "banana", "" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		struct traza_nearest nearest = TRAZA_NEAREST(rows[i][0]);

		for (size_t j = 0; j < TRAZA_COUNT(names); j++)
			traza_nearest_offer(&nearest, names[j]);
		assert_string_equal(traza_nearest_likely(&nearest) ? nearest.best : "", rows[i][1]);
	}
}

static void errors_gather_context_and_hints(void **state TRAZA_UNUSED)
{
	TRAZA_AUTO(error)
	struct traza_error *err = traza_error_errno(ENOENT, "cannot open %s", "x");

	err = traza_error_hint(traza_error_wrap(err, "stream %d", 3), "Look elsewhere.");
	assert_string_equal(traza_error_message(err),
			    "stream 3: cannot open x: No such file or directory\nLook elsewhere.");
	assert_int_equal(traza_error_code(err), ENOENT);
	assert_int_equal(traza_error_kind(err), TRAZA_ERR_FAILED);

	TRAZA_AUTO(error) struct traza_error *nomem = traza_error_wrap(traza_error_nomem(), "here");

	assert_string_equal(traza_error_message(nomem), "out of memory");
}

static void arrays_grow_with_zeros(void **state TRAZA_UNUSED)
{
	TRAZA_AUTO(heap) int *items = NULL;
	size_t capacity = 0;

	assert_true(traza_array_reserve(&items, &capacity, 1, sizeof(*items)));
	items[0] = 7;
	assert_true(traza_array_reserve(&items, &capacity, 100, sizeof(*items)));
	assert_int_equal(items[0], 7);
	assert_int_equal(items[99], 0);
}

static void reading_a_file_stops_at_the_limit(void **state TRAZA_UNUSED)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	assert_int_equal(traza_file_read(AT_FDCWD, "/dev/zero", 100000, &text), EFBIG);
	assert_true(text.length <= 100000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_parse_or_are_refused),
		cmocka_unit_test(sizes_parse_or_are_refused),
		cmocka_unit_test(figures_have_three_digits),
		cmocka_unit_test(untrusted_text_is_made_visible),
		cmocka_unit_test(shell_words_are_quoted_when_needed),
		cmocka_unit_test(slips_find_the_name_that_was_meant),
		cmocka_unit_test(errors_gather_context_and_hints),
		cmocka_unit_test(arrays_grow_with_zeros),
		cmocka_unit_test(reading_a_file_stops_at_the_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
