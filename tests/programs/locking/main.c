#include "steps.h"

static struct {
	const char *name;
	void (*run)(void);
} steps[64];
static size_t step_count;

void add_step(const char *name, void (*run)(void))
{
	steps[step_count].name = name;
	steps[step_count++].run = run;
}

void say(const char *name, long long number)
{
	dprintf(STDOUT_FILENO, "%s %lld\n", name, number);
}

long long now_ns(void)
{
	struct timespec now = in_ms(CLOCK_MONOTONIC, 0);

	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

struct timespec in_ms(clockid_t clock, long ms)
{
	struct timespec time;

	clock_gettime(clock, &time);
	time.tv_nsec += ms % 1000 * 1000000;
	time.tv_sec += ms / 1000 + time.tv_nsec / 1000000000;
	time.tv_nsec %= 1000000000;
	return time;
}

pthread_t spawn(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, run, argument) == 0);
	return thread;
}

FRAME void init_mutex(pthread_mutex_t *mutex, int type, int robust, int protocol, int shared)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, type);
	pthread_mutexattr_setrobust(&attributes, robust);
	pthread_mutexattr_setprotocol(&attributes, protocol);
	pthread_mutexattr_setpshared(&attributes, shared);
	CHECK(pthread_mutex_init(mutex, &attributes) == 0);
}

static void read_status(pid_t tid, char *state, long *user_ticks)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", tid, tid);

	FILE *file = fopen(path, "r");

	CHECK(file && fscanf(file, "%*d (%*[^)]) %c %*d %*d %*d %*d %*d %*u %*u %*u %*u %*u %ld",
			     state, user_ticks) == 2);
	fclose(file);
}

void await_stuck(_Atomic pid_t *tid)
{
	char state;
	long first;
	long ticks;

	while (!*tid)
		usleep(100);
	read_status(*tid, &state, &first);
	for (ticks = first; state != 'S' && ticks < first + 3; usleep(200))
		read_status(*tid, &state, &ticks);
	*tid = 0;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		size_t at = 0;

		while (at < step_count && strcmp(steps[at].name, argv[i]) != 0)
			at++;
		CHECK(at < step_count);
		steps[at].run();
	}
	return 0;
}
