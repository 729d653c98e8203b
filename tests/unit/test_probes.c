/* USDT operands, the lists of selectors, calling conventions, and the state dump. */
#include "unit.h"

#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "base/text.h"
#include "kernel/dynevents.h"
#include "kernel/statedump.h"
#include "symbols/operands.h"

#define PROBE_ADDRESS 0x1000

static bool find_symbol(TRAZA_UNUSED void *context, const char *name, size_t length,
			uint64_t *address)
{
	*address = 0x5000;
	return length == 7 && memcmp(name, "count.1", 7) == 0;
}

/* "arg0:i32=[bp-8]", or "arg0!" and the last word of why it is out of reach. */
static void spell(const struct traza_parameters *parameters, struct traza_text *out)
{
	for (size_t i = 0; i < parameters->count; i++) {
		const struct traza_parameter *each = &parameters->items[i];
		const struct traza_fetch *fetch = &each->fetch;

		if (each->unwanted)
			continue;
		traza_text_printf(out, "%s%s", out->length ? " " : "", each->argument.name);
		if (fetch->kind == TRAZA_FETCH_NONE) {
			traza_text_printf(out, "!%s", strrchr(fetch->obstacle, ' ') + 1);
			continue;
		}
		traza_text_printf(out, ":%s=", traza_argument_type_name(&each->argument));
		if (fetch->kind == TRAZA_FETCH_CONSTANT)
			traza_text_printf(out, "%" PRId64, fetch->offset);
		else if (fetch->kind == TRAZA_FETCH_REGISTER)
			traza_text_printf(out, "%s%s", fetch->base->name,
					  fetch->shift ? ">>8" : "");
		else if (fetch->index)
			traza_text_printf(out, "[%s+%s*%u%+" PRId64 "]", fetch->base->name,
					  fetch->index->name, fetch->scale, fetch->offset);
		else
			traza_text_printf(out, "[%s%+" PRId64 "]", fetch->base->name,
					  fetch->offset);
	}
}

static void operands_are_parsed_or_out_of_reach(TRAZA_UNUSED void **state)
{
	static const struct {
		uint16_t machine;
		const char *text, *expected;
	} rows[] = {
		{ EM_X86_64, "", "" },
		{ EM_X86_64, ":", "" },
		{ EM_X86_64, "-4@%eax 8@%r15 1@%sil -2@%r9w",
		  "arg0:i32=ax arg1:u64=r15 arg2:u8=si arg3:i16=r9" },
		{ EM_X86_64, "%rdi", "arg0:i64=di" },
		{ EM_X86_64, "1@%bh", "arg0:u8=bx>>8" },
		{ EM_X86_64, "-4@$-5 8@$0x10", "arg0:i32=-5 arg1:u64=16" },
		{ EM_X86_64, "4@(%rax) -8@-24(%rbp)", "arg0:u32=[ax+0] arg1:i64=[bp-24]" },
		{ EM_X86_64, "8@16(%rax,%rdx,8) 1@(%rsi,%rcx)",
		  "arg0:u64=[ax+dx*8+16] arg1:u8=[si+cx*1+0]" },
		{ EM_X86_64, "4@count.1(%rip) 4@8+count.1(%rip) 4@count.1-4(%rip) 4@count.1",
		  "arg0:u32=[ip+16384] arg1:u32=[ip+16392] arg2:u32=[ip+16380] arg3:u32=[ip+16384]" },
		{ EM_X86_64, "4@count.1(,%rax,4) 8@$count.1",
		  "arg0:u32=[ip+ax*4+16384] arg1:u64=20480" },
		{ EM_X86_64, "8f@8(%rsp) 4f@%eax", "arg0:double=[sp+8] arg1:float=ax" },
		{ EM_X86_64, "8f@%xmm0 4@%edx", "arg0!register arg1:u32=dx" },
		{ EM_X86_64, "4@other(%rip) 4@%fs:x@tpoff 16f@(%rax)",
		  "arg0!locate arg1!variable arg2!bytes" },
		{ EM_X86_64, "4@8(%rip) 4@(%eax) 4@(%rax,%rbx,3) 4@%rax) 4@ 4@9999999999(%rax)",
		  "arg0!understood arg1!understood arg2!understood arg3!understood arg4!understood "
		  "arg5!understood" },
		{ EM_386, "-4@8(%ebp) 8@%eax", "arg0:i32=[bp+8] arg1!registers" },
		{ EM_AARCH64, "2@[x22, 20] -4@w1 8@[sp] 8@sp",
		  "arg0:u16=[x22+20] arg1:i32=x1 arg2:u64=[sp+0] arg3:u64=sp" },
		{ EM_AARCH64, "-4@-1 4@#7 8@xzr 8@[x29, #-16]",
		  "arg0:i32=-1 arg1:u32=7 arg2:u64=0 arg3:u64=[x29-16]" },
		{ EM_AARCH64, "8@[x0, x1] 4@[x2, x3, lsl 2]",
		  "arg0:u64=[x0+x1*1+0] arg1:u32=[x2+x3*4+0]" },
		{ EM_AARCH64, "8f@d0 8@x31 4@[x0, #:lo12:a] 4@[x0, w1, sxtw 2] 8@[x1",
		  "arg0!register arg1!understood arg2!understood arg3!understood arg4!understood" },
		{ EM_PPC64, "8@3", "arg0!known" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		struct traza_operand_site site = { traza_machine_find(rows[i].machine),
						   PROBE_ADDRESS, find_symbol };
		TRAZA_AUTO(text) struct traza_text text = { 0 };
		struct traza_parameters parameters = { 0 };

		traza_operands_parse(rows[i].text, &site, &parameters);
		spell(&parameters, &text);
		assert_string_equal(traza_text_string(&text), rows[i].expected);
	}
}

static void lists_name_and_place_arguments(TRAZA_UNUSED void **state)
{
	static const struct {
		uint16_t machine;
		const char *list, *expected; /* or a part of the error */
	} rows[] = {
		{ EM_X86_64, "", "" },
		{ EM_X86_64, " path : string , _, :i32,",
		  "path:string=di arg2:i32=dx arg3:x64=cx" },
		{ EM_X86_64, "a:double, b:long", "a!register b:i64=di" },
		{ EM_X86_64, "_,_,_,_,_,f,g:int,h", "f:x64=r9 g:i32=[sp+8] h:x64=[sp+16]" },
		{ EM_AARCH64, "_,_,_,_,_,_,_,h,i", "h:x64=x7 i:x64=[sp+0]" },
		{ EM_386, "a:int,b:i64,c:double,d",
		  "a:i32=[sp+4] b:i64=[sp+8] c:double=[sp+16] d:x32=[sp+24]" },
		{ EM_X86_64, "a:strng", "the nearest is 'string'" },
		{ EM_X86_64, "a,a", "two arguments are called a" },
		{ EM_X86_64, "char *a", "cannot name an argument" },
		{ EM_X86_64, "common_pid", "cannot name an argument" },
		{ EM_X86_64, ",,,,,,,,,,,,", "there can be 12 arguments" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		const struct traza_machine *machine = traza_machine_find(rows[i].machine);
		TRAZA_AUTO(text) struct traza_text text = { 0 };
		struct traza_parameters parameters = { 0 };
		TRAZA_AUTO(error)
		struct traza_error *err = traza_parameters_retype(
			&parameters, rows[i].list, strlen(rows[i].list), machine->word, false);

		if (err) {
			if (!rows[i].expected[0] ||
			    !strstr(traza_error_message(err), rows[i].expected))
				fail_msg("%s: %s", rows[i].list, traza_error_message(err));
			continue;
		}
		traza_parameters_place(&parameters, machine, false);
		spell(&parameters, &text);
		assert_string_equal(traza_text_string(&text), rows[i].expected);
	}
}

static void a_list_belongs_to_its_selector(TRAZA_UNUSED void **state)
{
	static const char *const rows[][2] = {
		{ "usdt:a:b:c(x:string, y) , db:*", "usdt:a:b:c<x:string, y>|db:*|" },
		{ "uprobe:/old (2)/app:f,kprobe:g()", "uprobe:/old (2)/app:f|kprobe:g<>|" },
		{ "db:f(a,b)", "db:f(a|b)|" },
		{ "uprobe:a:f(x,y", "uprobe:a:f(x|y|" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		TRAZA_AUTO(text) struct traza_text text = { 0 };
		const char *rest = rows[i][0];

		for (struct traza_selector each; traza_selector_next(&rest, &each);) {
			traza_text_append(&text, each.text, each.length);
			if (each.arguments)
				traza_text_printf(&text, "<%.*s>", (int)each.arguments_length,
						  each.arguments);
			traza_text_add(&text, "|");
		}
		assert_string_equal(text.data, rows[i][1]);
	}
}

/* `recover` of a later version must find what this one left. */
static void a_group_keeps_its_name(TRAZA_UNUSED void **state)
{
	assert_string_equal(traza_dynevents_group("a").text, "traza_af63dc4c8601ec8c");
	assert_true(traza_dynevents_is_private(traza_dynevents_group("").text));
	assert_false(traza_dynevents_is_private("traza_mine"));
}

#define THREADS 200
#define ODD_NAME "a) R (b\n"

struct census {
	size_t counts[TRAZA_STATEDUMP_CLASSES];
	size_t named;
	int fd;
	bool saw_fd;
};

static struct traza_error *count_event(void *context, size_t class, const void *payload,
				       size_t size)
{
	const char *name = traza_statedump_classes[class].name;
	struct census *census = context;
	int32_t numbers[4] = { 0 };

	memcpy(numbers, payload, MIN(size, sizeof(numbers)));
	census->counts[class]++;
	if (strstr(name, "process_state")) {
		assert_int_equal(numbers[1], getpid());
		assert_int_equal(numbers[2], getppid());
		census->named += strcmp((const char *)payload + 12, ODD_NAME) == 0;
	} else if (strstr(name, "file_descriptor") && numbers[1] == census->fd) {
		assert_int_equal(numbers[2] & O_ACCMODE, O_WRONLY);
#ifndef __mips__ /* It has its own number for this, and an emulator shows the host's /proc. */
		assert_true(numbers[2] & O_APPEND);
#endif
		assert_string_equal((const char *)payload + 16, "/dev/null");
		census->saw_fd = true;
	}
	return NULL;
}

static void *wait_twice(void *barrier)
{
	prctl(PR_SET_NAME, ODD_NAME);
	pthread_barrier_wait(barrier);
	pthread_barrier_wait(barrier);
	return NULL;
}

static void the_dump_has_every_thread_and_file(TRAZA_UNUSED void **state)
{
	struct census census = { .fd = open("/dev/null", O_WRONLY | O_APPEND) };
	pthread_t threads[THREADS];
	pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, NULL, THREADS + 1);
	for (size_t i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, wait_twice, &barrier), 0);
	pthread_barrier_wait(&barrier);
	assert_no_error(traza_statedump_run(getpid(), count_event, &census));
	pthread_barrier_wait(&barrier);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	close(census.fd);
	assert_int_equal(census.named, THREADS);
	assert_true(census.saw_fd);
	assert_true(census.counts[0] == 1 && census.counts[1] == 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operands_are_parsed_or_out_of_reach),
		cmocka_unit_test(lists_name_and_place_arguments),
		cmocka_unit_test(a_list_belongs_to_its_selector),
		cmocka_unit_test(a_group_keeps_its_name),
		cmocka_unit_test(the_dump_has_every_thread_and_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
