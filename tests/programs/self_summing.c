/* Hard cases for sums inside a program. The first argument names one. */
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <traza.h>
#include <unistd.h>

static const struct {
	int value;
	const char *name;
} colours[] = { { 0, "red" }, { 1, "green" } };

static void work(int i)
{
	traza_scope(app, work, i, (table, i % 3 ? "users" : "orders"), (flag, (_Bool)(i % 2)),
		    TRAZA_ENUM(colour, i % 3, colours), (ratio, (float)(i % 2) / 2));
	traza_event(app, item, (size, i % 100 - 50), (share, (i % 4) * 0.25),
		    (huge, (int64_t)1 << 62), (letter, (char)('a' + i % 2)));
}

static void *work_often(void *count)
{
	for (int i = 0; i < (intptr_t)count; i++)
		work(i);
	return NULL;
}

static void in_threads(int threads, void *(*function)(void *), intptr_t argument)
{
	pthread_t ids[threads];

	for (int i = 0; i < threads; i++)
		pthread_create(&ids[i], NULL, function, (void *)argument);
	for (int i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
}

static void *end_requests(void *count)
{
	for (long id = 0; id < (intptr_t)count; id++)
		traza_end(app, request, id, (status, id % 2 ? 200 : 404));
	return NULL;
}

/* Both processes use the same ids. The first is begun twice, and the last never ends. */
static void requests(long count)
{
	pid_t child = fork();

	traza_begin(app, request, (id, 0L));
	for (long id = 0; id <= count; id++)
		traza_begin(app, request, id);
	in_threads(1, end_requests, count);
	if (child)
		wait(NULL);
}

static void nest(int depth) // NOLINT(misc-no-recursion)
{
	traza_scope(app, work, depth);
	if (depth > 1)
		nest(depth - 1);
}

static jmp_buf out;

static void leap(void)
{
	traza_scope(app, work, (inner, 1));
	longjmp(out, 1);
}

static void jump(void)
{
	traza_scope(app, work, (inner, 0));
	usleep(20000);
	if (!setjmp(out))
		leap();
}

/* Most begins get no end, with a key or without. Each tenth gets it at once. */
static void surplus(long count)
{
	for (long id = 0; id < count; id++) {
		traza_event(app, lookup, id);
		if (id % 10 == 9)
			traza_event(app, miss, id);
	}
}

static void leaps(long count)
{
	for (volatile long i = 0; i < count; i++) {
		if (!setjmp(out))
			leap();
		nest(1);
	}
}

/* Each line of the input begins or ends a request, or ends one in a new thread. */
static void obey(void)
{
	for (char line[8]; puts("ready") >= 0 && fflush(stdout) == 0 && fgets(line, 8, stdin);) {
		if (line[0] == 'b')
			traza_begin(app, request, (id, 0L));
		else if (line[0] == 'e')
			end_requests((void *)1);
		else
			in_threads(1, end_requests, 1);
	}
}

static volatile sig_atomic_t handled;

static void on_alarm(int number)
{
	work(number);
	handled++;
}

static void signals(void)
{
	long count = 0;

	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
	for (; handled < 500; count++)
		work((int)count);
	signal(SIGALRM, SIG_IGN);
	fprintf(stderr, "did %ld\n", count + handled);
}

/* Children that are killed at random moments must not spoil what the parent adds. */
static void kills(void)
{
	for (int i = 0; i < 20; i++) {
		pid_t child = fork();

		while (child == 0)
			work(1);
		usleep(500);
		kill(child, SIGKILL);
		wait(NULL);
		work_often((void *)1);
	}
}

static void scribble(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	unsigned long start = 0, end = 0;
	char line[512];

	while (end - start < 1 << 20 && fgets(line, sizeof(line), maps)) {
		if (strstr(line, "/pool-"))
			sscanf(line, "%lx-%lx", &start, &end);
	}
	for (int round = 0; round < 40; round++) {
		work_often((void *)2000);
		nest(50);
		traza_begin(app, request, round);
		end_requests((void *)40);
		for (uint32_t *word = (uint32_t *)start; word < (uint32_t *)end; word++) {
			if (*word && rand() % 8 == 0)
				*word = rand() % 2 ? (uint32_t)rand() : *word + rand() % 64;
		}
	}
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? atol(argv[2]) : 0;

	if (strcmp(argv[1], "work") == 0)
		work_often((void *)count);
	else if (strcmp(argv[1], "threads") == 0)
		in_threads(200, work_often, count);
	else if (strcmp(argv[1], "requests") == 0)
		requests(count);
	else if (strcmp(argv[1], "nest") == 0)
		nest((int)count);
	else if (strcmp(argv[1], "surplus") == 0)
		surplus(count);
	else if (strcmp(argv[1], "leaps") == 0)
		leaps(count);
	else if (strcmp(argv[1], "obey") == 0)
		obey();
	else if (strcmp(argv[1], "jump") == 0)
		jump();
	else if (strcmp(argv[1], "signals") == 0)
		signals();
	else if (strcmp(argv[1], "kills") == 0)
		kills();
	else if (strcmp(argv[1], "scribble") == 0)
		scribble();
	while (strcmp(argv[1], "serve") == 0 && puts("ready") >= 0 && fflush(stdout) == 0 &&
	       getchar() != EOF)
		work_often((void *)count);
	return 0;
}
