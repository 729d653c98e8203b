/*
 * Makes system calls that a kernel trace must show, as its arguments say; after "serve", as each
 * line of its input says. Its seeks are numbered from 0 by their offsets, and nothing else seeks.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <traza.h>
#include <unistd.h>

static long next_seek;
static long count; /* the step's argument */
static cpu_set_t allowed;
static pthread_barrier_t turn;

static void seek(void)
{
	for (long i = 0; i < count; i++)
		lseek(-1, next_seek++, SEEK_SET);
}

static void write_in_scopes(void)
{
	int null = open("/dev/null", O_WRONLY);

	for (long n = 0; n < count; n++) {
		traza_scope(app, write, n);
		if (write(null, &n, sizeof(n)) < 0)
			abort();
	}
}

/* To the next CPU that it may use. */
static void hop(void)
{
	int cpu = sched_getcpu();
	cpu_set_t one;

	do
		cpu = (cpu + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(cpu, &allowed));
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

static void *work(void *name)
{
	prctl(PR_SET_NAME, name);
	hop();
	seek();
	return NULL;
}

static void *stand_by(void *unused)
{
	for (;;) {
		pthread_barrier_wait(&turn);
		work("standby");
		pthread_barrier_wait(&turn);
	}
	return unused;
}

static void step(const char *word)
{
	const char *argument = strchr(word, '=') ? strchr(word, '=') + 1 : "1";
	pthread_t thread;

	count = atol(argument);
	if (strstr(word, "seeks") == word) {
		seek();
	} else if (strstr(word, "writes") == word) {
		write_in_scopes();
	} else if (strstr(word, "hop") == word) {
		hop();
	} else if (strstr(word, "name") == word) {
		prctl(PR_SET_NAME, argument);
	} else if (strstr(word, "mark") == word) {
		traza_event(app, mark, (seeks, next_seek));
	} else if (strstr(word, "sync") == word) {
		fsync(-(int)count);
	} else if (strstr(word, "sleep") == word) {
		usleep((useconds_t)count * 1000);
	} else if (strstr(word, "pid") == word) {
		printf("%d\n", getpid());
	} else if (strstr(word, "thread") == word) {
		pthread_create(&thread, NULL, work, "worker");
		pthread_join(thread, NULL);
	} else if (strstr(word, "hire") == word) {
		pthread_barrier_init(&turn, NULL, 2);
		pthread_create(&thread, NULL, stand_by, NULL);
	} else if (strstr(word, "standby") == word) {
		pthread_barrier_wait(&turn);
		pthread_barrier_wait(&turn);
	} else if (strstr(word, "fork") == word) {
		if (fork() == 0)
			_exit(work("child") != NULL);
		wait(NULL);
		next_seek += count;
	} else {
		abort();
	}
}

static void serve(void)
{
	char line[1024];

	for (puts("serving"); fgets(line, sizeof(line), stdin); puts("done")) {
		for (char *word = strtok(line, " \n"); word; word = strtok(NULL, " \n"))
			step(word);
	}
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "serve") == 0)
			serve();
		else
			step(argv[i]);
	}
	return 0;
}
