/*
 * Sleeps, reads a pipe that a child fills late, and then shares one CPU with a spinning child.
 * Prints, as JSON, how long those took.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000LL

static long long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static long long nap(long long ns)
{
	long long start = now(CLOCK_MONOTONIC);

	nanosleep(&(struct timespec){ .tv_nsec = ns }, NULL);
	return now(CLOCK_MONOTONIC) - start;
}

static void stay_on_this_cpu(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one) != 0)
		exit(1);
}

int main(void)
{
	int ends[2];
	char byte;

	stay_on_this_cpu();

	long long slept = nap(80 * MS);

	if (pipe(ends) != 0 || open("/no/such/file", O_RDONLY) >= 0)
		return 1;

	pid_t hog = fork();

	if (hog == 0) {
		prctl(PR_SET_NAME, "hog");
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		nap(30 * MS);
		if (write(ends[1], "x", 1) != 1)
			return 1;
		for (;;)
			;
	}
	if (hog < 0 || read(ends[0], &byte, 1) != 1)
		return 1;

	long long begin = now(CLOCK_MONOTONIC);
	long long used = now(CLOCK_THREAD_CPUTIME_ID);

	/* The two calls mark this part in the trace. */
	getppid();
	for (long long until = used + 60 * MS; now(CLOCK_THREAD_CPUTIME_ID) < until;) {
		for (volatile int i = 0; i < 200000; i++)
			;
	}
	getppid();

	long long spun = now(CLOCK_MONOTONIC) - begin;

	used = now(CLOCK_THREAD_CPUTIME_ID) - used;
	printf("{\"pid\":%d,\"hog\":%d,\"slept\":%lld,\"spun\":%lld,\"used\":%lld}\n", getpid(),
	       hog, slept, spun, used);
	kill(hog, SIGKILL);
	return wait(NULL) != hog;
}
