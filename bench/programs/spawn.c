/* spawn ROUNDS PROGRAM...: runs the programs in turn, and prints each one's median nanoseconds. */
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "timing.h"

extern char **environ;

static double time_run(char *program)
{
	char *argv[] = { program, NULL };
	double start = now_ns();
	int status;
	pid_t pid;

	if (posix_spawn(&pid, program, NULL, NULL, argv, environ) != 0 ||
	    waitpid(pid, &status, 0) < 0 || status != 0) {
		fprintf(stderr, "%s failed\n", program);
		exit(1);
	}
	return now_ns() - start;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;

	size_t rounds = strtoul(argv[1], NULL, 10);
	size_t programs = (size_t)argc - 2;
	double *times = calloc(rounds * programs, sizeof(*times));

	if (!times)
		return 1;
	for (size_t round = 0; round < rounds; round++) {
		for (size_t i = 0; i < programs; i++) {
			/* The first run clears away what the program before left the kernel to do.
			 */
			time_run(argv[2 + i]);
			times[i * rounds + round] = time_run(argv[2 + i]);
		}
	}
	for (size_t i = 0; i < programs; i++)
		printf("%.0f\n", median(times + i * rounds, rounds));
	free(times);
	return 0;
}
