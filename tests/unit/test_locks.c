/* Cycles of locks, the file of symbols, and the spelling of functions. */
#include "analysis/cycles.h"
#include "analysis/stack.h"
#include "symbols/saved.h"
#include "symbols/spelling.h"
#include "unit.h"

#define MAX_ARCS 9

static struct traza_error *print_cycle(void *context, const size_t *arcs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		traza_text_printf(context, "%zu", arcs[i]);
	traza_text_add(context, ";");
	return NULL;
}

/* "aB/g" holds a, asks to read b, and has the guard g. */
static size_t parse_arcs(const char *text, struct traza_arc *arcs)
{
	size_t count = 0;

	for (; *text; count++, text += strspn(text, " ")) {
		arcs[count] = (struct traza_arc){
			text[0] | 0x20, text[1] | 0x20, text[2] == '/' ? text[3] : 0,
			count,		text[0] < 'a',	text[1] < 'a'
		};
		text += strcspn(text, " ");
	}
	return count;
}

static void cycles_are_found_or_ruled_out(void **state TRAZA_UNUSED)
{
	static const struct {
		const char *arcs, *cycles;
	} rows[] = {
		{ "", "" },
		{ "ab bc ac", "" },
		{ "ab ba", "01;" },
		{ "aa", "0;" },
		{ "ab bc cd de ea", "01234;" },
		{ "ab ba cd dc bc", "01;23;" },
		{ "ab bc ca ba", "03;120;" },
		{ "AB BA", "" },
		{ "Ab BA", "" }, /* Nothing keeps the second from reading a. */
		{ "Ab Ba", "01;" },
		{ "AB ba", "01;" },
		{ "ab/g ba/g", "" },
		{ "ab/g ba/h", "01;" },
		{ "ab/g ba", "01;" },
		{ "ab bc/g ca/g", "" },
		{ "ab bc/a ca", "" },
		{ "ab bc/g bd dc ce/g ea", "02345;" }, /* The short way to c is shut. */
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		TRAZA_AUTO(text) struct traza_text found = { 0 };
		struct traza_arc arcs[MAX_ARCS];
		bool complete = true;

		assert_no_error(traza_cycles_find(arcs, parse_arcs(rows[i].arcs, arcs), print_cycle,
						  &found, &complete));
		if (!complete || strcmp(traza_text_string(&found), rows[i].cycles) != 0)
			fail_msg("\"%s\" gave \"%s\"", rows[i].arcs, traza_text_string(&found));
	}
}

static bool may_coexist(const struct traza_arc *a, const struct traza_arc *b)
{
	if (a->from == b->from && !(a->from_shared && b->from_shared))
		return false;
	return !(a->guard && a->guard == b->guard) && a->guard != b->from && b->guard != a->from;
}

static bool waits_for(const struct traza_arc *asker, const struct traza_arc *holder)
{
	return asker->to == holder->from && !(asker->to_shared && holder->from_shared);
}

/* Tries every way to close the @path of @length arcs, of which @used has a bit each. */
static bool closes(const struct traza_arc *arcs, size_t *path, size_t length,
		   unsigned int used) // NOLINT(misc-no-recursion)
{
	const struct traza_arc *last = &arcs[path[length - 1]];

	if (waits_for(last, &arcs[path[0]]))
		return true;
	for (size_t next = 0; next < MAX_ARCS; next++) {
		bool fits = !(used >> next & 1) && waits_for(last, &arcs[next]);

		for (size_t i = 0; i < length; i++)
			fits &= may_coexist(&arcs[path[i]], &arcs[next]);
		path[length] = next;
		if (fits && closes(arcs, path, length + 1, used | 1U << next))
			return true;
	}
	return false;
}

static struct traza_error *mark_cycle(void *context, const size_t *arcs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		((bool *)context)[arcs[i]] = true;
	return NULL;
}

static void cycles_agree_with_trying_every_path(void **state TRAZA_UNUSED)
{
	unsigned int seed = 1, found = 0;

	for (int round = 0; round < 5000; round++) {
		struct traza_arc arcs[MAX_ARCS];
		bool marked[MAX_ARCS] = { 0 }, complete = true;

		for (size_t i = 0; i < MAX_ARCS; i++) {
			uint64_t from = (uint64_t)rand_r(&seed) % 6;
			uint64_t to = (from + 1 + (uint64_t)rand_r(&seed) % 5) % 6;
			uint64_t guard = rand_r(&seed) % 2 ? 0 : 5 + (uint64_t)rand_r(&seed) % 4;

			arcs[i] = (struct traza_arc){ from + 1,
						      to + 1,
						      guard == from + 1 ? 0 : guard,
						      i,
						      rand_r(&seed) % 3 == 0,
						      rand_r(&seed) % 3 == 0 };
		}
		assert_no_error(traza_cycles_find(arcs, MAX_ARCS, mark_cycle, marked, &complete));
		for (size_t i = 0; i < MAX_ARCS; i++) {
			size_t path[MAX_ARCS + 1] = { i };

			if (marked[i] != closes(arcs, path, 1, 1U << i))
				fail_msg("round %d, arc %zu: found is %d", round, i, marked[i]);
			found += marked[i];
		}
	}
	assert_true(found > 5000);
}

static struct traza_error *count_steps(void *context, const size_t *arcs TRAZA_UNUSED, size_t count)
{
	*(size_t *)context += count;
	return NULL;
}

static void a_long_ring_and_a_long_chain_are_searched_to_the_end(void **state TRAZA_UNUSED)
{
	const size_t count = 200000;
	TRAZA_AUTO(heap) struct traza_arc *arcs = calloc(count, sizeof(*arcs));

	assert_non_null(arcs);
	for (size_t ring = 0; ring < 2; ring++) {
		bool complete = true;
		size_t steps = 0;

		for (size_t i = 0; i < count; i++)
			arcs[i] = (struct traza_arc){ i + 1, (i + 1) % (count + !ring) + 1, 0, i };
		assert_no_error(traza_cycles_find(arcs, count, count_steps, &steps, &complete));
		assert_true(complete);
		assert_int_equal(steps, ring * count);
	}
}

#define HEAD "traza-symbols\t1\nmodule\t/gone/a\\tb\tc0de\tread\n"

static void saved_symbols_come_back_as_they_were(void **state TRAZA_UNUSED)
{
	static const char file[] = HEAD "code\t1a\tinner\t/src/x\\n.h\t7\n"
					"code\t1a\touter\\\\\t/src/x.c\t12\n"
					"code\t2b\t\t\t0\n"
					"data\t4040\tcache.lock\n"
					"end\n";
	TRAZA_AUTO(symbols) struct traza_symbols *symbols = traza_symbols_new();
	TRAZA_AUTO(text) struct traza_text written = { 0 };

	for (int twice = 0; twice < 2; twice++) {
		TRAZA_AUTO(heap) char *copy = strdup(file);

		assert_no_error(traza_symbols_parse(symbols, copy, strlen(file)));
	}

	struct traza_module *module = traza_symbols_module(symbols, "/gone/a\tb", "c0de");
	const struct traza_symbol *code = traza_module_code(module, 0x1a);

	assert_int_equal(code->frame_count, 2);
	assert_true(code->frames[0].inlined && !code->frames[1].inlined);
	assert_string_equal(code->frames[0].file, "/src/x\n.h");
	assert_string_equal(code->frames[1].function, "outer\\");
	assert_string_equal(traza_module_code(module, 0x2b)->frames[0].function, "a\tb+0x2b");
	assert_string_equal(traza_module_data(module, 0x4040)->variable, "cache.lock");
	traza_symbols_format(symbols, &written);
	assert_string_equal(written.data, file);
}

static void bad_symbols_are_refused(void **state TRAZA_UNUSED)
{
	static const struct {
		const char *text, *message;
	} rows[] = {
		{ "", "it is cut short at line 1" },
		{ "ELF\n", "line 1: it is not a file of symbols" },
		{ "traza-symbols\t2\nend\n",
		  "line 1: its version is not 1; a later traza can read it" },
		{ "traza-symbols\t1\ndata\t1\tx\n", "line 2: an address comes before any module" },
		{ HEAD "data\t-1\tx\n", "line 3: a number cannot be read" },
		{ HEAD "code\t1\tf\tf.c\t4294967296\n", "line 3: a number cannot be read" },
		{ HEAD "later\tthing\ndata\t1\tx\tmore\nen", "it is cut short at line 5" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		TRAZA_AUTO(symbols) struct traza_symbols *symbols = traza_symbols_new();
		TRAZA_AUTO(heap) char *copy = strdup(rows[i].text);
		TRAZA_AUTO(error)
		struct traza_error *err = traza_symbols_parse(symbols, copy, strlen(rows[i].text));

		assert_non_null(err);
		assert_string_equal(traza_error_message(err), rows[i].message);
	}
}

static void symbols_are_spelt_as_in_the_source(void **state TRAZA_UNUSED)
{
	static const struct {
		const char *symbol, *shown;
	} rows[] = {
		{ "main", "main" },
		{ "lock.0", "lock" },
		{ "flush.part.0.cold", "flush" },
		{ "sem_wait@@GLIBC_2.34", "sem_wait" },
		{ "main.(*Server).run.func1", "main.(*Server).run.func1" },
		{ "_ZN4shop5Store4sellEi.constprop.0", "shop::Store::sell" },
		{ "_ZN3BoxIiE3putEi", "Box<int>::put" },
		{ "_ZN3BoxISt6vectorIiSaIiEEE3putEv", "Box<...>::put" },
		{ "_ZN3KeyltERKS_", "Key::operator<" },
		{ "_Zbroken", "_Zbroken" },
		{ "_ZN3app5cache6lookup17h0123456789abcdefE", "app::cache::lookup" },
		{ "_RNvNtCs1234_3app5cache6lookup", "app::cache::lookup" },
		{ "_ZN63_$LT$app..cache..ShardedCache$u20$as$u20$core..clone..Clone$GT$5clone"
		  "17h0123456789abcdefE",
		  "<app::cache::ShardedCache as core::clone::Clone>::clone" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		TRAZA_AUTO(text) struct traza_text full = { 0 };
		TRAZA_AUTO(text) struct traza_text shown = { 0 };

		traza_spell_symbol(&full, rows[i].symbol);
		traza_text_add_function(&shown, traza_text_string(&full));
		assert_string_equal(shown.data, rows[i].shown);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cycles_are_found_or_ruled_out),
		cmocka_unit_test(cycles_agree_with_trying_every_path),
		cmocka_unit_test(a_long_ring_and_a_long_chain_are_searched_to_the_end),
		cmocka_unit_test(saved_symbols_come_back_as_they_were),
		cmocka_unit_test(bad_symbols_are_refused),
		cmocka_unit_test(symbols_are_spelt_as_in_the_source),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
