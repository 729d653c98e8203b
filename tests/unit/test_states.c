#include "analysis/idmap.h"
#include "base/syscall_names.h"
#include "unit.h"

#define KEYS 300

static void idmap_agrees_with_an_array(TRAZA_UNUSED void **state)
{
	TRAZA_AUTO(idmap) struct traza_idmap map = { 0 };
	static char values[KEYS];
	bool present[KEYS] = { false };
	unsigned int seed = 1;
	size_t count = 0;

	for (int step = 0; step < 50000; step++) {
		size_t n = (size_t)rand_r(&seed) % KEYS;
		uint64_t key = n % 2 ? (uint64_t)n << 40 : -(uint64_t)n;
		void *expected = present[n] ? &values[n] : NULL;

		assert_ptr_equal(traza_idmap_get(&map, key), expected);
		count -= present[n];
		present[n] = rand_r(&seed) % 2;
		count += present[n];
		if (present[n])
			assert_true(traza_idmap_put(&map, key, &values[n]));
		else
			assert_ptr_equal(traza_idmap_take(&map, key), expected);
		assert_int_equal(map.count, count);
	}
	TRAZA_IDMAP_EACH(entry, &map) {
		count--;
	}
	assert_int_equal(count, 0);
}

static void numbers_have_the_names_of_their_machine(TRAZA_UNUSED void **state)
{
	static const struct {
		const char *machine;
		int64_t number;
		const char *call, *error;
	} rows[] = {
		{ "x86_64", 1, "write", "EPERM" },
		{ "x86_64", 451, "cachestat", "" },
		{ "x86_64", 400, "", "" },
		{ "x86_64", -1, "", "" },
		{ "x86_64", INT64_MAX, "", "" },
		{ "i686", 11, "execve", "EAGAIN" },
		{ "aarch64", 98, "futex", "EADDRINUSE" },
		{ "riscv64", 56, "openat", "EBADRQC" },
		{ "ppc64le", 3, "read", "ESRCH" },
		{ "mips", 89, "", "ENOSYS" },
		{ NULL, 516, "", "ERESTART_RESTARTBLOCK" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		struct traza_kernel_name call =
			traza_machine_syscall(rows[i].machine, rows[i].number);
		struct traza_kernel_name error =
			traza_machine_error(rows[i].machine, rows[i].number);

		assert_string_equal(call.text, rows[i].call);
		assert_string_equal(error.text, rows[i].error);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(idmap_agrees_with_an_array),
		cmocka_unit_test(numbers_have_the_names_of_their_machine),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
