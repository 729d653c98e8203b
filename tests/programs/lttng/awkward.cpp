/*
 * C++ with the tracepoints that lttng-gen-tp makes of awkward.tp, and with Traza's own. Each
 * argument is a step.
 */
#include <csignal>
#include <cstdio>
#include <string>
#include <sys/mman.h>
#include <sys/time.h>
#include <traza.h>
#include <unistd.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "awkward.h"

static const std::string in_handler = "handler";
static volatile sig_atomic_t handled;

static void on_timer(int)
{
	lttng_ust_tracepoint(awkward, named, handled, in_handler);
	handled = handled + 1;
}

static void interrupted()
{
	const itimerval often = { { 0, 100 }, { 0, 100 } };
	const std::string name = "loop";
	int n = 0;

	signal(SIGALRM, on_timer);
	setitimer(ITIMER_REAL, &often, nullptr);
	for (; handled < 200; n++)
		lttng_ust_tracepoint(awkward, named, n, name);
	signal(SIGALRM, SIG_IGN);
	printf("%d %d\n", n, (int)handled);
}

/* As after a read() that failed, into a buffer that nothing follows. */
static void failed_read()
{
	const size_t page = sysconf(_SC_PAGESIZE);
	char *pages =
		(char *)mmap(nullptr, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(pages + page, page, PROT_NONE);
	lttng_ust_tracepoint(awkward, got, pages + page - 8, -1);
	lttng_ust_tracepoint(awkward, got_hiding, pages + page - 8, -1);
}

static void both_kinds()
{
	for (int n = 0; n < 1000; n++) {
		traza_event(own, before, n);
		lttng_ust_tracepoint(awkward, plain, n);
		traza_event(own, after, n);
	}
}

static void step(const std::string &name)
{
	if (name == "temporary")
		lttng_ust_tracepoint(awkward, temporary, 1);
	else if (name == "wide")
		lttng_ust_tracepoint(awkward, wide, 1);
	else if (name == "failed")
		failed_read();
	else if (name == "interrupted")
		interrupted();
	else if (name == "both")
		both_kinds();
	else if (name == "kill-recorder")
		kill(getppid(), SIGKILL);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		step(argv[i]);
	return 0;
}
