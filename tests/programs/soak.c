/*
 * The program of the soak: soak LEDGER PLACE SEED. Threads and forked children emit in bursts until
 * its input ends. Each counts, in the shared file LEDGER, the events that it has begun and those
 * that have returned, so the counts outlive a kill.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <traza.h>

/* As in soak.py. A program's writers are its threads, and last its children, one at a time. */
#define PLACES 6
#define WRITERS 4

static struct ledger {
	_Atomic uint64_t quiet; /* no event begins while this is set */
	struct {
		_Atomic uint64_t begun;
		_Atomic uint64_t returned;
	} writers[PLACES * WRITERS];
} * ledger;

static unsigned int first_writer;
static unsigned int seed;
static atomic_bool leaving;

static void require(bool condition)
{
	if (!condition)
		abort();
}

/* No two events have the same mark. */
static void emit(unsigned int writer, int dice)
{
	static const char padding[2000] = "large";

	while (ledger->quiet)
		usleep(1000);

	uint64_t mark = ++ledger->writers[writer].begun * PLACES * WRITERS + writer;

	if (dice % 20000 == 0)
		traza_event(soak, alarm, mark);
	else if (dice % 500 == 0)
		traza_event(soak, rare, mark,
			    TRAZA_BYTES(padding, padding, dice / 500 % sizeof(padding)));
	else
		traza_event(soak, beat, mark);
	ledger->writers[writer].returned++;
}

static void burst(unsigned int writer, unsigned int *state)
{
	bool flood = rand_r(state) % 20 == 0;

	for (int left = 1 + rand_r(state) % (flood ? 30000 : 100); left > 0; left--)
		emit(writer, rand_r(state));
}

static void *keep_emitting(void *context)
{
	unsigned int writer = (unsigned int)(uintptr_t)context;
	unsigned int state = seed + writer;

	while (!leaving) {
		burst(writer, &state);
		usleep(rand_r(&state) % 100000);
	}
	return NULL;
}

static void have_child(unsigned int *state)
{
	unsigned int own_state = rand_r(state);
	pid_t child = fork();
	int status;

	if (child == 0) {
		burst(first_writer + WRITERS - 1, &own_state);
		_exit(0);
	}
	require(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
	pthread_t threads[WRITERS - 1];

	require(argc == 4);

	int fd = open(argv[1], O_RDWR);

	ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	require(ledger != MAP_FAILED && close(fd) == 0);
	first_writer = WRITERS * strtoul(argv[2], NULL, 10);
	seed = strtoul(argv[3], NULL, 10);
	for (uintptr_t i = 0; i < WRITERS - 1; i++)
		require(!pthread_create(&threads[i], NULL, keep_emitting,
					(void *)(first_writer + i)));
	for (unsigned int state = ~seed;
	     poll(&(struct pollfd){ .events = POLLIN }, 1, rand_r(&state) % 100) <= 0;)
		have_child(&state);
	leaving = true;
	for (size_t i = 0; i < WRITERS - 1; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
