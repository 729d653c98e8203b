/* Makes system calls with known arguments. Most fail, which the kernel traces all the same. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* The upper half of a register that holds an int is anything. */
static void *make_grid(void *name)
{
	static const long numbers[] = { 900, 901, -1, 0xffffff9c, 0x500000384, INT_MAX };
	static const long offsets[] = { 0, 1, 4096, -1, LONG_MAX, LONG_MIN };
	static const char *const paths[] = { "/no/a", "/no/ab",	 "/no/[a]", "/no/\"",
					     "/no/é", "/no/a*b", "1no",	    "!no" };

	prctl(PR_SET_NAME, name);
	for (size_t i = 0; i < COUNT(numbers); i++) {
		for (size_t j = 0; j < COUNT(offsets); j++)
			syscall(SYS_lseek, numbers[i], offsets[j], numbers[(i + j) % 5] & ~0x380L);
		for (size_t j = 0; j < COUNT(paths); j++)
			syscall(SYS_faccessat, numbers[i], paths[j], j);
	}
	return NULL;
}

/* The name lies in a page of a file that this process has never touched. */
static void open_from_fresh_page(void)
{
	int fd = memfd_create("page", 0);

	if (write(fd, "/no/fresh", sizeof("/no/fresh")) > 0)
		syscall(SYS_openat, AT_FDCWD, mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0), 0,
			0);
	close(fd);
}

static void name_files(void)
{
	char name[400] = "/no/";

	memset(name + 4, 'x', sizeof(name) - 5);
	syscall(SYS_openat, AT_FDCWD, "/no/first", O_WRONLY | O_CREAT, 0640);
	open_from_fresh_page();
	syscall(SYS_openat, AT_FDCWD, name, 0, 0);
	syscall(SYS_openat, AT_FDCWD, 8L, 0, 0);
	syscall(SYS_renameat2, AT_FDCWD, "/no/old", 900, "/no/new", 0);
	syscall(SYS_write, 900, "a secret", 8);
	for (int i = 0; i < 3000; i++) {
		snprintf(name, sizeof(name), "/no/%d", i);
		syscall(SYS_unlinkat, AT_FDCWD, name, 0);
	}
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 1 && strcmp(argv[1], "names") == 0) {
		name_files();
		return 0;
	}
	setpriority(PRIO_PROCESS, 0, 19);
	pthread_create(&thread, NULL, make_grid, "worker");
	pthread_join(thread, NULL);

	pid_t child = fork();

	if (child == 0) {
		make_grid("child");
		_exit(0);
	}
	waitpid(child, NULL, 0);
	usleep(1000);
	printf("%d %d\n", getpid(), child);
	return 0;
}
