/*
 * Usage: summed MODE [NUMBER]. Does things whose counts and times are known, for the tests of
 * summing in the kernel. A mode that times something prints each time, in nanoseconds.
 */
#define _GNU_SOURCE
#define _SDT_HAS_SEMAPHORES 1
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sdt.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PROBED __attribute__((noinline, noipa))
#define SEMAPHORE(name) \
	volatile unsigned short summed_##name##_semaphore __attribute__((section(".probes")))
#define THREADS 4

SEMAPHORE(sent);
SEMAPHORE(got);
SEMAPHORE(item);

static long number;
static char **arguments;

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void nap(long microseconds)
{
	syscall(SYS_nanosleep, &(struct timespec){ 0, microseconds * 1000 }, NULL);
}

static void in_threads(int count, void *(*function)(void *))
{
	pthread_t threads[count];

	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, function, (void *)i);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void in_child(void (*function)(void))
{
	if (fork() == 0) {
		function();
		_exit(0);
	}
	wait(NULL);
}

/* System calls */

static void *nap_often(void *index)
{
	for (long i = 1; i <= 5; i++) {
		long start = now();

		nap(1000 * i + 5000 * (long)index);
		printf("%ld\n", now() - start);
	}
	return NULL;
}

static void naps(void)
{
	in_threads(THREADS, nap_often);
}

static void ask(void)
{
	for (long i = 0; i < number; i++)
		syscall(SYS_getpgid, 0);
}

static void *ask_with_child(void *unused)
{
	ask();
	in_child(ask);
	return unused;
}

/* 2 * THREADS * NUMBER calls. */
static void family(void)
{
	in_threads(THREADS, ask_with_child);
}

static void *serve_late(void *unused)
{
	getchar();
	return ask_with_child(unused);
}

/* Once there is a line to read: 2 * NUMBER calls from a thread that was there before, then a
 * family. */
static void serve(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, serve_late, NULL);
	puts("ready");
	fflush(stdout);
	pthread_join(thread, NULL);
	family();
}

static const char untouched[3 * 65536] = { [65536] = 'c', 'o', 'l', 'd' };

static void variety(void)
{
	static const int64_t offsets[] = { 0,	      1,	-1,	   2,	      -2,
					   7,	      -7,	63,	   64,	      100,
					   4096,      -4096,	INT32_MAX, INT32_MIN, UINT32_MAX,
					   INT64_MAX, INT64_MIN };
	static const uint32_t small[] = { 0, 1, 2, 3, 63, 64, 1000, INT32_MAX, UINT32_MAX };
	char deep[160] = "";
	const char *names[] = { "",    "a", "ab",  "abab",	"a*b", "a?",
				"a\\", "é", "aéb", "a/b/c.log", deep };

	for (size_t i = 0; i < sizeof(offsets) / sizeof(*offsets); i++) {
		for (size_t k = 0; k < sizeof(small) / sizeof(*small); k++) {
			syscall(SYS_lseek, 900 + k % 3, offsets[i], small[k]);
			syscall(SYS_readahead, -(int)k - 1, offsets[i],
				(uint64_t)offsets[(i + k) % 17]);
		}
	}
	memset(deep, 'x', 140);
	strcat(deep, ".log");
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		for (size_t k = 0; k <= i; k++)
			syscall(SYS_faccessat, 900, names[i], k);
	}
	madvise((void *)((uintptr_t)(untouched + 65536) & ~4095UL), 4096, MADV_DONTNEED);
	syscall(SYS_faccessat, 900, untouched + 65536, 0);
}

/* Functions */

PROBED long descend(long depth)
{
	if (depth == 1)
		nap(2000);

	volatile long below = depth > 1 ? descend(depth - 1) : 0;

	return below + 1;
}

static void nest(void)
{
	long start = now();

	descend(number);
	printf("%ld\n", now() - start);
}

static jmp_buf landing;

enum way_out {
	RETURN,
	JUMP,
	EXIT,
	EXEC
};

PROBED long leave(long how)
{
	if (how == JUMP)
		longjmp(landing, 1);
	if (how == EXIT)
		syscall(SYS_exit, 0);
	if (how == EXEC)
		execl(arguments[0], arguments[0], "returns", NULL);
	return how;
}

static void *exit_inside(void *unused)
{
	leave(EXIT);
	return unused;
}

PROBED long catch_jump(void)
{
	if (!setjmp(landing))
		leave(JUMP);
	return 0;
}

static void returns(void)
{
	leave(RETURN);
}

/* Of leave(): 100 jumps, 4 exits and an exec, and 102 returns. 100 returns of catch_jump(). */
static void escapes(void)
{
	for (int i = 0; i < 100; i++) {
		catch_jump();
		leave(RETURN);
	}
	in_threads(THREADS, exit_inside);
	leave(RETURN);
	leave(EXEC);
}

/* USDT */

static void *receive(void *unused)
{
	nap(3000);
	for (long id = number - 1; id >= -1; id--)
		STAP_PROBE2(summed, got, id, (int)(id % 2));
	return unused;
}

/* NUMBER + 1 messages are sent, the first twice, and NUMBER + 1 got, the last never sent. */
static void messages(void)
{
	STAP_PROBE1(summed, sent, 0L);
	for (long id = 0; id < number; id++)
		STAP_PROBE1(summed, sent, id);
	in_threads(1, receive);
}

long table[4] = { 10, 20, 30, 40 };

PROBED void pick(long *values, long index, const char *label)
{
	STAP_PROBE2(summed, item, values[index], label);
}

/* Its sites have their values in a constant, an array, a variable of the file and a register. */
static void items(void)
{
	if (!summed_item_semaphore)
		return;
	STAP_PROBE2(summed, item, 7L, arguments[1]);
	for (long i = 0; i < 4; i++)
		pick(table, i, i % 2 ? arguments[1] : arguments[2]);
	STAP_PROBE2(summed, item, table[1], arguments[2]);
	STAP_PROBE2(summed, item, -number, arguments[2]);
}

/* NUMBER reads of 8 KiB, each straight from the disk. */
static void disk(void)
{
	int fd = open("/dev/vda", O_RDONLY | O_DIRECT);
	void *block = aligned_alloc(4096, 8192);

	for (long i = 0; i < number; i++) {
		if (pread(fd, block, 8192, i * 65536) != 8192)
			exit(1);
	}
}

static void *nap_once(void *unused)
{
	nap(500000);
	return unused;
}

static void crowd(void)
{
	in_threads(number, nap_once);
}

static void semaphore(void)
{
	do {
		printf("%d\n", summed_item_semaphore);
		fflush(stdout);
	} while (getchar() != EOF);
}

int main(int argc, char **argv)
{
#define MODE(name)          \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { MODE(naps),      MODE(ask),     MODE(family),  MODE(serve),    MODE(variety),
		      MODE(nest),      MODE(returns), MODE(escapes), MODE(messages), MODE(items),
		      MODE(semaphore), MODE(disk),    MODE(crowd) };

	arguments = argv;
	number = argc > 2 ? atol(argv[2]) : 0;
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run();
			return 0;
		}
	}
	return 2;
}
