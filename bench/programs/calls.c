/* Usage: calls COUNT. Makes a system call that does next to nothing, and prints its time. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "timing.h"

#define BATCHES 21

int main(int argc, char **argv)
{
	long count = argc > 1 ? atol(argv[1]) : 0;
	double times[BATCHES];
	long done = 0;

	/* The median of several batches, so that a stolen CPU spoils only some. */
	for (int batch = 0; batch < BATCHES; batch++) {
		long size = (count - done) / (BATCHES - batch);
		double start = now_ns();

		for (long i = 0; i < size; i++)
			syscall(SYS_getpgid, 0);
		times[batch] = (now_ns() - start) / (double)(size ?: 1);
		done += size;
	}
	fprintf(stderr, "ns %.1f\n", median(times, BATCHES));
	return 0;
}
