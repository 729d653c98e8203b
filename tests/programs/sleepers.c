/* sleepers N: has N threads in pause() at the same time, and then wakes them. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

struct sleeper {
	pthread_t thread;
	_Atomic pid_t tid;
};

static void ignore(int number)
{
	(void)number;
}

static void *sleep_once(void *sleeper)
{
	((struct sleeper *)sleeper)->tid = gettid();
	pause();
	return NULL;
}

/* The file starts with the number of the call that it is blocked in. */
static int is_asleep(const struct sleeper *sleeper)
{
	char path[64], text[32] = "";

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", sleeper->tid);

	FILE *file = fopen(path, "r");

	if (!file)
		return 0;
	(void)!fgets(text, sizeof(text), file);
	fclose(file);
	return strtol(text, NULL, 10) == SYS_pause;
}

int main(int argc, char **argv)
{
	size_t count = strtoul(argv[argc - 1], NULL, 10);
	struct sleeper *sleepers = calloc(count, sizeof(*sleepers));

	signal(SIGUSR1, ignore);
	for (size_t i = 0; i < count; i++) {
		if (pthread_create(&sleepers[i].thread, NULL, sleep_once, &sleepers[i]) != 0)
			abort();
		while (!is_asleep(&sleepers[i]))
			usleep(100);
	}
	for (size_t i = 0; i < count; i++) {
		pthread_kill(sleepers[i].thread, SIGUSR1);
		pthread_join(sleepers[i].thread, NULL);
	}
	free(sleepers);
	return 0;
}
