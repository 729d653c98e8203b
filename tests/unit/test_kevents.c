/* Formats that the test machines' kernels do not have, and filters in the kernel's words. */
#include "kernel/dialect.h"
#include "kernel/plan/parts.h"
#include "select/selection.h"
#include "unit.h"

#define FIELD(text, offset, size, sign) \
	"\tfield:" text ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #sign ";\n"

static struct traza_error *parse(const char *group, const char *name, const char *fields,
				 struct traza_kevent **out)
{
	TRAZA_AUTO(text) struct traza_text format = { 0 };
	struct traza_tracepoint point;

	assert_true(traza_tracepoint_init(&point, group, name));
	traza_text_printf(&format, "name: %s\nID: 7\nformat:\n%s%s\n%s\nprint fmt: \"%%d\", (((\n",
			  name, FIELD("unsigned short common_type", 0, 2, 0),
			  FIELD("int common_pid", 4, 4, 1), fields);
	return traza_kevent_parse(&point, traza_text_string(&format), out);
}

static void odd_formats_are_declared(void **state)
{
	static const struct {
		const char *fields, *declared;
	} rows[] = {
		{ FIELD("__rel_loc char[] name", 8, 4, 1), "\t\tstring _name;\n" },
		{ FIELD("char name[TASK_COMM_LEN]", 8, 16, 1), "\t\tstring _name;\n" },
		{ FIELD("char name[]", 8, 0, 1), "\t\tstring _name;\n" },
		{ FIELD("const char * name", 8, 8, 1), "\t\thex64_t _name;\n" },
		{ FIELD("s16 a[3]", 8, 6, 1), "\t\tint16_t _a[3];\n" },
		{ FIELD("u32 a[COUNT]", 8, 8, 0), "\t\tuint32_t _a[2];\n" },
		{ FIELD("struct pair a", 8, 12, 0), "\t\thex8_t _a[12];\n" },
		{ FIELD("__data_loc u16[] a", 8, 4, 0),
		  "\t\ttraza_length __a_length;\n\t\tuint16_t _a[__a_length];\n" },
		{ FIELD("int a", 8, 4, 1) FIELD("bool a", 12, 1, 0),
		  "\t\tint32_t _a;\n\t\ttraza_bool _a_1;\n" },
		{ FIELD("int a", 70000, 4, 1), NULL },
	};

	(void)state;
	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		TRAZA_AUTO(kevent) struct traza_kevent *event = NULL;
		TRAZA_AUTO(text) struct traza_text text = { 0 };
		TRAZA_AUTO(error) struct traza_error *err = parse("x", "y", rows[i].fields, &event);

		if (!err)
			traza_kevent_declare(event, &text);
		assert_string_equal(err ? "refused" : traza_text_string(&text),
				    rows[i].declared ?: "refused");
	}
}

static void places_stay_within_the_record(void **state)
{
	static const struct {
		uint8_t place;
		uint32_t word;
		const char *text;
	} rows[] = {
		{ TRAZA_KFIELD_DATA_LOC, 3 << 16 | 5, "bcd" },
		{ TRAZA_KFIELD_REL_LOC, 2 << 16 | 1, "bc" },
		{ TRAZA_KFIELD_DATA_LOC, 900 << 16 | 6, "cd" },
		{ TRAZA_KFIELD_REL_LOC, 4 << 16 | 900, "" },
	};

	(void)state;
	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		struct traza_kfield field = { .kind = TRAZA_KFIELD_TEXT, .place = rows[i].place };
		struct {
			uint32_t word;
			char text[4];
		} record = { rows[i].word, { 'a', 'b', 'c', 'd' } };
		struct traza_kfield_bytes bytes =
			traza_kfield_bytes(&field, &record, sizeof(record));

		assert_int_equal(bytes.length, strlen(rows[i].text));
		assert_memory_equal(bytes.start, rows[i].text, bytes.length);
	}
}

static void values_become_lttngs(void **state)
{
	static const int states[][2] = { { 0, 0 },   { 256, 0 }, { 1, 1 },  { 2, 2 },  { 4, 4 },
					 { 16, 64 }, { 32, 64 }, { 64, 1 }, { 128, 1 } };
	static const struct {
		const char *letters;
		uint32_t bits;
	} requests[] = { { "R", 4 },	 { "RA", 12 },	   { "WSM", 97 }, { "D", 2 },
			 { "FF", 1280 }, { "FWFS", 1569 }, { "F", 256 },  { "N", 0 } };
	const struct traza_kfield field = { .change = TRAZA_KFIELD_STATE };

	(void)state;
	for (size_t i = 0; i < TRAZA_COUNT(states); i++)
		assert_int_equal(traza_kfield_translate(&field, states[i][0]), states[i][1]);
	for (size_t i = 0; i < TRAZA_COUNT(requests); i++)
		assert_int_equal(
			traza_dialect_rwbs(requests[i].letters, strlen(requests[i].letters)),
			requests[i].bits);
}

static void filters_are_put_in_the_kernels_words(void **state)
{
	static const struct {
		const char *ours, *kernels;
	} rows[] = {
		{ "count > 4k && $tid != 7", "count > 4096 && common_pid != 7" },
		{ "!(count > 1 || $cpu == 2)", "count <= 1 && CPU != 2" },
		{ "fd == 3", "fd == 3 || fd & 0xffffffff80000000" },
		{ "fd == -1", "fd & 0xffffffff80000000" },
		{ "count & 4 == 0", "!(count & 0x4)" },
		{ "count < -1", "common_pid < 0" },
		{ "count % 2 == 1 && count > 9", "count > 9" },
		{ "count % 2 == 1 || count > 9", "" },
		{ "$pid == 1", "" },
		{ "$comm == \"a\" || $comm != \"b*\"", "COMM == \"a\" || !(COMM ~ \"b*\")" },
		{ "$comm == \"a?c\"", "COMM ~ \"a*\"" },
		{ "$comm != \"a?c\"", "" },
		{ "$comm == \"a\\\" || x\"", "COMM ~ \"a*\"" },
		{ "$comm == \"*a\"", "" },
	};
	TRAZA_AUTO(kevent) struct traza_kevent *event = NULL;

	(void)state;
	assert_no_error(parse("syscalls", "sys_enter_call",
			      FIELD("int __syscall_nr", 8, 4, 1) FIELD("int fd", 16, 8, 0)
				      FIELD("size_t count", 24, 8, 0),
			      &event));
	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		TRAZA_AUTO(selection) struct traza_selection selection = { 0 };
		TRAZA_AUTO(text) struct traza_text text = { 0 };
		const struct traza_subject subject = traza_kfilter_subject(event);
		struct traza_filter filter[32];
		size_t size;

		assert_no_error(traza_selection_include(&selection, "kernel:syscall_entry_call"));
		assert_no_error(traza_selection_filter(&selection, rows[i].ours));
		assert_int_equal(traza_rules_bind(traza_selection_rules(&selection), &subject,
						  filter, sizeof(filter), &size),
				 TRAZA_VERDICT_FILTER);
		traza_kfilter_translate(event, filter, NULL, 0, &text);
		assert_string_equal(traza_text_string(&text), rows[i].kernels);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(odd_formats_are_declared),
		cmocka_unit_test(places_stay_within_the_record),
		cmocka_unit_test(values_become_lttngs),
		cmocka_unit_test(filters_are_put_in_the_kernels_words),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
