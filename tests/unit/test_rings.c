/* The pages of the kernel's rings, and the flight recorder's ring of packets. */
#include "unit.h"

#include "kernel/page.h"
#include "record/kernel/log.h"

#define HEADER_EVENT                                                                     \
	"\ttype_len    :    5 bits\n\ttime_delta  :   27 bits\n\tpadding : type == 29\n" \
	"\ttime_extend : type == 30\n\ttime_stamp : type == 31\n\tdata max type_len  == 28\n"

/* Of a 64-bit kernel, and of a 32-bit one. */
static const char *const header_pages[] = {
	"\tfield: u64 timestamp;\toffset:0;\tsize:8;\n\tfield: local_t commit;\toffset:8;\tsize:8;\n"
	"\tfield: char data;\toffset:16;\tsize:496;\n",
	"\tfield: u64 timestamp;\toffset:0;\tsize:8;\n\tfield: local_t commit;\toffset:8;\tsize:4;\n"
	"\tfield: char data;\toffset:12;\tsize:500;\n",
};

#define ENTRY(type, delta) \
	(TRAZA_LITTLE_ENDIAN ? (uint32_t)(delta) << 5 | (type) : (uint32_t)(type) << 27 | (delta))
#define START ((UINT64_C(1) << 60) + 1000)
#define MISSED (UINT32_C(1) << 31)
#define STORED (UINT32_C(1) << 30)

static void put_long(const struct traza_page_layout *layout, char *at, uint32_t value)
{
	uint64_t wide = value;

	memcpy(at, layout->commit_size == 4 ? (void *)&value : (void *)&wide, layout->commit_size);
}

static void pages_give_their_records(TRAZA_UNUSED void **state)
{
	static const struct {
		uint32_t words[8];
		uint32_t length;
		uint32_t flags;
		uint64_t missed;
		struct {
			uint32_t size;
			uint64_t time;
		} records[3];
	} rows[] = {
		{ { ENTRY(1, 0), 7, ENTRY(2, 5), 7, 8 },
		  20,
		  0,
		  0,
		  { { 4, START }, { 8, START + 5 } } },
		{ { ENTRY(0, 3), 4 + 120, 7 }, 128, 0, 0, { { 120, START + 3 } } },
		{ { ENTRY(30, 1), 2, ENTRY(1, 4), 7 }, 16, 0, 0, { { 4, START + (2 << 27) + 5 } } },
		{ { ENTRY(31, 2000), 0, ENTRY(1, 1), 7 }, 16, 0, 0, { { 4, START + 1001 } } },
		/* A record that was taken back, and then the end of a page. */
		{ { ENTRY(29, 9), 8, 0, ENTRY(1, 1), 7, ENTRY(29, 0), ENTRY(1, 1), 7 },
		  32,
		  0,
		  0,
		  { { 4, START + 10 } } },
		{ { ENTRY(1, 0), 7 }, 8, MISSED | STORED, 42, { { 4, START } } },
		{ { ENTRY(1, 0), 7 }, 8, MISSED, TRAZA_PAGE_MISSED_UNKNOWN, { { 4, START } } },
		/* Lengths that go past the data. */
		{ { ENTRY(3, 0), 7 }, 8 },
		{ { ENTRY(0, 0), 0 }, 8 },
		{ { ENTRY(29, 1), UINT32_MAX }, 8 },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows) * TRAZA_COUNT(header_pages); i++) {
		const __typeof__(*rows) *row = &rows[i / 2];
		struct traza_page_layout layout;
		struct traza_page_cursor cursor;
		struct traza_page_record record;
		char page[512] = { 0 };
		size_t count = 0;

		assert_no_error(
			traza_page_layout_parse(header_pages[i % 2], HEADER_EVENT, &layout));
		assert_int_equal(layout.size, sizeof(page));
		memcpy(page, &(uint64_t){ START }, sizeof(uint64_t));
		put_long(&layout, page + layout.commit_at, row->length | row->flags);
		memcpy(page + layout.data_at, row->words, sizeof(row->words));
		put_long(&layout, page + layout.data_at + row->length, 42);
		assert_int_equal(traza_page_open(&layout, page, &cursor), row->missed);
		for (; traza_page_next(&layout, page, &cursor, &record); count++) {
			assert_int_equal(record.size, row->records[count].size);
			assert_int_equal(cursor.time, row->records[count].time);
			assert_memory_equal(record.data, &(uint32_t){ 7 }, sizeof(uint32_t));
		}
		assert_int_equal(row->records[count].size, 0);
	}
}

static void unknown_layouts_are_refused(TRAZA_UNUSED void **state)
{
	struct traza_page_layout layout;
	TRAZA_AUTO(error)
	struct traza_error *err =
		traza_page_layout_parse("field: u64 timestamp;", HEADER_EVENT, &layout);

	assert_non_null(err);
}

static void a_log_holds_the_newest_packets(TRAZA_UNUSED void **state)
{
	enum {
		SIZE = 4096,
		LARGEST = 700
	};
	TRAZA_AUTO(heap) struct traza_klog *log = calloc(1, sizeof(*log) + SIZE);
	TRAZA_AUTO(heap) struct traza_kpacket *added = calloc(1, LARGEST);

	if (!log || !added)
		abort();
	log->size = SIZE;
	for (uint64_t number = 1; number < 2000; number++) {
		uint64_t last = 0;
		uint64_t events = 0;
		const struct traza_kpacket *packet;

		*added = (struct traza_kpacket){ .position = number, .events = 1 };
		traza_kpacket_set_size(added,
				       sizeof(*added) + number * 37 % (LARGEST - sizeof(*added)));
		traza_klog_add(log, added);
		for (uint64_t at = log->oldest; (packet = traza_klog_next(log, &at)); events++) {
			assert_true(last == 0 || packet->position == last + 1);
			last = packet->position;
		}
		assert_int_equal(last, number);
		assert_int_equal(events, log->events);
		assert_in_range(traza_klog_used(log), events < number ? SIZE - 2 * LARGEST - 16 : 0,
				SIZE);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pages_give_their_records),
		cmocka_unit_test(unknown_layouts_are_refused),
		cmocka_unit_test(a_log_holds_the_newest_packets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
