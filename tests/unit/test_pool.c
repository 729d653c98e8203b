/* What program and recorder agree on: names, class records, event headers and the pool's shape. */
#include "unit.h"

#include "pool/pool.h"
#include "pool/site.h"
#include "traza.h"

static union {
	struct traza_class_record record;
	char bytes[TRAZA_CLASS_SIZE_MAX];
} made;
static struct traza_class_parts parts;

/* @text is a site's strings, with | for each NUL. @types has a code for each field. */
static void describe(const char *text, const char *types, const struct traza_labels *labels)
{
	struct traza_site site = { .kind = TRAZA_SITE_EVENT, .count = (uint8_t)strlen(types) };
	TRAZA_AUTO(heap) char *strings = strdup(text);

	for (char *at = strings; (at = strchr(at, '|'));)
		*at++ = '\0';
	memcpy(site.types, types, site.count);
	traza_site_describe(&site, strings, labels, false, &made.record);
	assert_true(traza_class_parse(&made.record, made.record.size, &parts));
}

static void fields_are_named_after_their_text(TRAZA_UNUSED void **state)
{
	static const struct {
		const char *text;
		const char *names;
	} rows[] = {
		{ "db|q, req->id, a.b[3]|req->id|a.b[3]", "req_id a_b_3" },
		{ "db|q, errno|(*__errno_location ())", "errno" },
		{ "db|q, (linux, 1)|=1", "linux" },
		{ "db|q, TRAZA_HEX(errno, x)|=(*__errno_location ())", "errno" },
		{ "db|q, WITH_ID(9)|=id", "id" },
		{ "db|q, BOTH|first|second", "first second" },
		{ "db|q, (a + b), *p, &q|(a + b)|*p|&q", "a_b p q" },
		{ "db|q, f(\"a, (\\\"\"), ',', z|f|c|z", "f_a field z" },
		{ "db|q, 1'000, z|1'000|z", "1_000 z" },
		{ "db|q, self->_hidden, x_[0]|self->_hidden|x_[0]", "self_hidden x_0" },
		{ "db|q, n, n, n_2, n|n|n|n_2|n", "n n_2 n_2_2 n_3" },
		{ "db|q, \"\", caf\xc3\xa9|\"\"|caf\xc3\xa9", "field caf" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		char types[TRAZA_FIELDS_MAX] = { TRAZA_TYPE_I32 };
		char names[128] = "";
		char *end = names;

		for (const char *at = rows[i].names; (at = strchr(at + 1, ' '));)
			types[strlen(types)] = TRAZA_TYPE_I32;
		describe(rows[i].text, types, NULL);
		for (unsigned int field = 0; field < made.record.count; field++)
			end = stpcpy(stpcpy(end, field ? " " : ""),
				     traza_class_field_name(&made.record, &parts, field));
		assert_string_equal(made.record.name, "db:q");
		assert_string_equal(names, rows[i].names);
	}
}

static void long_names_are_cut_and_stay_apart(TRAZA_UNUSED void **state)
{
	char word[400] = { 0 };
	char text[2500];

	memset(word, 'w', sizeof(word) - 1);
	snprintf(text, sizeof(text), "%s|%s, %s, %s|%s|%s", word, word, word, word, word, word);
	describe(text, "\3\3", NULL);
	assert_in_range(strlen(made.record.name), 200, TRAZA_EVENT_NAME_MAX - strlen("_begin"));
	assert_non_null(strchr(made.record.name, ':'));
	assert_in_range(strlen(traza_class_field_name(&made.record, &parts, 1)), 70,
			TRAZA_FIELD_NAME_MAX);
}

static void labels_take_the_width_of_their_field(TRAZA_UNUSED void **state)
{
	static const struct {
		uint8_t base;
		int64_t given;
		uint64_t kept;
	} rows[] = {
		{ TRAZA_TYPE_I8, -1, UINT64_MAX },
		{ TRAZA_TYPE_U8, -1, 255 },
		{ TRAZA_TYPE_I32, INT32_MIN, (uint64_t)INT32_MIN },
		{ TRAZA_TYPE_U32, UINT32_MAX, UINT32_MAX },
		{ TRAZA_TYPE_I64, INT64_MIN, (uint64_t)INT64_MIN },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		const struct traza_label items[] = { { rows[i].given, "label" }, { 0, NULL } };
		const struct traza_labels labels = { items, 2, sizeof(items[0]) };

		describe("db|q, s|s", (char[]){ (char)(rows[i].base | TRAZA_TYPE_ENUM), 0 },
			 &labels);

		struct traza_label_cursor label = traza_class_labels(&made.record, &parts, 0);

		assert_true(traza_label_next(&label));
		assert_int_equal(label.value, rows[i].kept);
		assert_string_equal(label.name, "label");
		assert_false(traza_label_next(&label));
	}
}

static void labels_past_the_room_are_left_out(TRAZA_UNUSED void **state)
{
	static struct traza_label items[20000];
	const struct traza_labels both[] = { { items, TRAZA_COUNT(items), sizeof(items[0]) },
					     { items, TRAZA_COUNT(items), sizeof(items[0]) } };

	for (size_t i = 0; i < TRAZA_COUNT(items); i++)
		items[i] = (struct traza_label){ (int64_t)i, "a label of some length" };
	describe("db|q, a, b|a|b", "\x43\x43", both);
	assert_in_range(traza_class_labels(&made.record, &parts, 0).left, 8000, 9000);
}

static void spoilt_records_are_refused(TRAZA_UNUSED void **state)
{
#define AT(member) offsetof(struct traza_class_record, member)
	static const struct {
		size_t at;
		uint8_t value;
	} rows[] = {
		{ AT(size) + 1, 9 },
		{ AT(kind), 0 },
		{ AT(kind), TRAZA_CLASS_END + 1 },
		{ AT(level), TRAZA_DEBUG + 1 },
		{ AT(count), 3 },
		{ AT(count), TRAZA_FIELDS_MAX + 1 },
		{ AT(types), TRAZA_TYPE_ENUM | TRAZA_TYPE_FLOAT },
		{ AT(types), TRAZA_TYPE_ARRAY | TRAZA_TYPE_STRING },
		{ AT(types), TRAZA_TYPE_HEX | TRAZA_TYPE_I8 },
		{ AT(types), 0x80 | TRAZA_TYPE_I8 },
		{ AT(name), 0 },
		{ AT(name) + sizeof("db:q"), ';' },
		{ AT(name) + sizeof("db:q"), 'b' },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		describe("db|q, a, b|a|b", "\3\3", NULL);
		made.bytes[rows[i].at] = (char)rows[i].value;
		if (traza_class_parse(&made.record, 40, &parts))
			fail_msg("row %zu is accepted", i);
	}
}

/* Each is a copy of its exact size, so that a sanitizer sees a read past the end. */
static void records_that_are_cut_short_are_refused(TRAZA_UNUSED void **state)
{
	static const struct traza_label items[] = { { 1, "one" } };

	describe("db|q, a|a", "\x43", &(struct traza_labels){ items, 1, sizeof(items[0]) });
	for (uint32_t size = sizeof(made.record); size + 8 <= made.record.size; size++) {
		TRAZA_AUTO(heap) struct traza_class_record *copy = malloc(size);

		memcpy(copy, &made.record, size);
		copy->size = size;
		assert_false(traza_class_parse(copy, size, &parts));
	}
}

static void payloads_are_measured_within_their_room(TRAZA_UNUSED void **state)
{
	char payload[32] = "\1\2\3\4text";
	const size_t size = 4 + sizeof("text") + 2 + 3 * sizeof(int16_t);

	describe(
		"db|q, a, b, c|a|b|c",
		(char[]){ TRAZA_TYPE_U32, TRAZA_TYPE_STRING, TRAZA_TYPE_ARRAY | TRAZA_TYPE_I16, 0 },
		NULL);
	traza_put_integer(payload + 4 + sizeof("text"), 3, 2);
	for (size_t room = 0; room < sizeof(payload); room++)
		assert_int_equal(traza_class_measure(&made.record, payload, room),
				 room < size ? SIZE_MAX : size);
}

static void headers_read_back_in_their_shortest_form(TRAZA_UNUSED void **state)
{
	const uint64_t span = TRAZA_HEADER_TIME_SPAN;
	const struct {
		uint32_t id;
		uint64_t previous, time;
		size_t size;
	} rows[] = {
		{ 0, 0, 0, 4 },
		{ 253, span - 1, span, 4 },
		{ 1, 7 * span + 5, 8 * span + 4, 4 },
		{ 254, 5, 6, 6 },
		{ TRAZA_CLASSES_MAX - 1, UINT64_MAX - 1, UINT64_MAX, 6 },
		{ 1, 5, span + 5, 11 },
		{ 300, 0, UINT64_C(1) << 32, 11 },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		char bytes[TRAZA_HEADER_SIZE_MAX + TRAZA_CHUNK_SLACK];
		char *end = traza_put_header(bytes, rows[i].id, rows[i].time, rows[i].previous);
		uint64_t time = rows[i].previous;
		uint32_t id = 0;

		assert_int_equal(end - bytes, rows[i].size);
		assert_int_equal(traza_get_header(bytes, rows[i].size - 1, &id, &time), 0);
		assert_int_equal(traza_get_header(bytes, rows[i].size, &id, &time), rows[i].size);
		assert_int_equal(id, rows[i].id);
		assert_int_equal(time, rows[i].time);
	}
}

static void channels_must_lie_within_the_pool(TRAZA_UNUSED void **state)
{
	const uint64_t table = TRAZA_ALIGN_UP((uint64_t)sizeof(struct traza_pool), 4096);
	const uint64_t data = table + 4096;
	const uint32_t chunk = TRAZA_CHUNK_SIZE_MIN;
	const uint64_t size = data + UINT64_C(4) * chunk;
	const struct {
		struct traza_channel_shape channel;
		bool valid;
	} rows[] = {
		{ { table, data, 4, chunk }, true },
		{ { table, data, 5, chunk }, false },
		{ { table, data, 0, chunk }, false },
		{ { table, data, 4, chunk - 8 }, false },
		{ { 0, data, 4, chunk }, false },
		{ { table + 8, data, 4, chunk }, false },
		{ { table, UINT64_MAX - 127, 4, chunk }, false },
		{ { table, data, 4, chunk, 99 }, false },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		struct traza_pool_shape shape = { .magic = TRAZA_POOL_MAGIC,
						  .version = TRAZA_POOL_VERSION,
						  .channel_count = 1,
						  .size = size,
						  .frequency = TRAZA_NS_PER_SEC,
						  .channels = { rows[i].channel } };

		if (traza_pool_shape_valid(&shape, size) != rows[i].valid)
			fail_msg("row %zu", i);
		assert_false(traza_pool_shape_valid(&shape, size - 1));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_are_named_after_their_text),
		cmocka_unit_test(long_names_are_cut_and_stay_apart),
		cmocka_unit_test(labels_take_the_width_of_their_field),
		cmocka_unit_test(labels_past_the_room_are_left_out),
		cmocka_unit_test(spoilt_records_are_refused),
		cmocka_unit_test(records_that_are_cut_short_are_refused),
		cmocka_unit_test(payloads_are_measured_within_their_room),
		cmocka_unit_test(headers_read_back_in_their_shortest_form),
		cmocka_unit_test(channels_must_lie_within_the_pool),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
