/*
 * Steps with signals. To be interrupted in the very middle of an event, it passes bytes on a page
 * that cannot be read: the library faults while it holds its chunk.
 */
#include <fcntl.h>
#include <setjmp.h>
#include <sys/time.h>
#include <time.h>

#include "steps.h"

#define PAGE 65536
#define DEPTH_MAX 8

static char *pages;
static int depth, deepest;
static void (*at_deepest)(void);
static sigjmp_buf way_out;

static void handle(int signal, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler,
				    .sa_flags = SA_ONSTACK | (signal == SIGSEGV ? SA_NODEFER : 0) };

	CHECK(sigaction(signal, &action, NULL) == 0);
}

static __attribute__((noinline)) void emit_faulting(void)
{
	traza_event(app, nested, depth, TRAZA_BYTES(bytes, pages + depth * PAGE, 4));
}

static void on_fault(int signal)
{
	char *page = pages + depth++ * PAGE;

	if (depth < deepest)
		emit_faulting();
	else
		at_deepest();
	depth--;
	mprotect(page, PAGE, PROT_READ);
}

/* Calls @action inside so many unfinished events. */
static void interrupt(int levels, void (*action)(void))
{
	if (!pages)
		pages = mmap(NULL, DEPTH_MAX * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(mprotect(pages, DEPTH_MAX * PAGE, PROT_NONE) == 0);
	handle(SIGSEGV, on_fault);
	depth = 0;
	deepest = levels;
	at_deepest = action;
	emit_faulting();
}

static void nest(char **words)
{
	interrupt(number(words[0]), tick);
}

static void jump_out(void)
{
	tick();
	siglongjmp(way_out, 1);
}

/* Leaves DEPTH unfinished events by longjmp(), so many TIMES. */
static void jump(char **words)
{
	for (volatile int left = number(words[1]); left > 0; left--) {
		if (!sigsetjmp(way_out, 1))
			interrupt(number(words[0]), jump_out);
	}
}

/* Handlers then run on a stack that lies "above" or "below" the events that they interrupt. */
static void alternate_stack(char **words)
{
	static char low[1 << 20];
	char high[1 << 20];
	/* On MIPS the stack pointer is at high[0], which QEMU takes to be on that stack. */
	stack_t stack = { .ss_sp = strcmp(words[0], "above") == 0 ? high + 64 : low,
			  .ss_size = sizeof(low) - 64 };

	CHECK(sigaltstack(&stack, NULL) == 0);
	nest(words + 1);
	jump((char *[]){ words[1], "1" });
	stack.ss_flags = SS_DISABLE;
	CHECK(sigaltstack(&stack, NULL) == 0);
}

static void say_and_hear(void)
{
	say("halfway");
	hear();
}

static void hear_in_event(char **words)
{
	interrupt(1, say_and_hear);
}

static void die(void)
{
	raise(SIGKILL);
}

/* So many children, each of which emits a tick and is killed in its next event. */
static void children_die_in_event(char **words)
{
	for (int left = number(words[0]); left > 0; left--) {
		int status;

		if (fork() == 0) {
			tick();
			interrupt(1, die);
		}
		CHECK(wait(&status) > 0 && status == SIGKILL);
	}
}

static void fork_and_return(void)
{
	int status;

	if (fork() == 0)
		deepest = 0;
	else
		CHECK(wait(&status) > 0 && status == 0);
}

static void exit_if_child(void)
{
	if (deepest == 0) {
		tell_self("child");
		_exit(0);
	}
}

static void fork_and_exit(void)
{
	fork_and_return();
	exit_if_child();
}

/* A handler forks in the middle of an event. The child will "exit" there, or "return" first. */
static void fork_in_event(char **words)
{
	interrupt(1, strcmp(words[0], "exit") == 0 ? fork_and_exit : fork_and_return);
	exit_if_child();
}

static void stop(void)
{
	raise(SIGSTOP);
}

static void stop_in_event(char **words)
{
	interrupt(1, stop);
}

/* Emits until it is killed, after MICROSECONDS. FILE has the count of calls that have returned. */
static void doomed(char **words)
{
	struct sigevent death = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	struct itimerspec delay = { .it_value.tv_nsec = 1000L * number(words[0]) };
	int fd = open(words[1], O_RDWR | O_CREAT | O_TRUNC, 0600);
	timer_t timer;

	CHECK(fd >= 0 && ftruncate(fd, sizeof(int)) == 0);

	volatile int *returned = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	*returned = 0;
	CHECK(timer_create(CLOCK_MONOTONIC, &death, &timer) == 0);
	CHECK(timer_settime(timer, 0, &delay, NULL) == 0);
	for (;; ++*returned)
		tick();
}

static volatile sig_atomic_t alarms;

static void on_alarm(int signal)
{
	int n = alarms++;

	traza_event(app, handler, n, (text, "in a handler"));
}

/* Emits so many ticks under a hail of signals, whose handler emits too. Says how many came. */
static void hail(char **words)
{
	struct itimerval often = { { 0, 50 }, { 0, 50 } };
	char text[16];

	handle(SIGALRM, on_alarm);
	CHECK(setitimer(ITIMER_REAL, &often, NULL) == 0);
	for (int left = number(words[0]); left > 0; left--)
		tick();
	signal(SIGALRM, SIG_IGN);
	snprintf(text, sizeof(text), "%d", alarms);
	say(text);
}

static void on_signal(int signal)
{
	traza_event(app, signal, signal);
	say("caught");
}

static void catch (char **words)
{
	handle(number(words[0]), on_signal);
}

static void raise_step(char **words)
{
	raise(number(words[0]));
}

const struct step signal_steps[] = {
	{ "nest", 1, nest },
	{ "jump", 2, jump },
	{ "alternate-stack", 2, alternate_stack },
	{ "hear-in-event", 0, hear_in_event },
	{ "children-die-in-event", 1, children_die_in_event },
	{ "fork-in-event", 1, fork_in_event },
	{ "stop-in-event", 0, stop_in_event },
	{ "doomed", 2, doomed },
	{ "hail", 1, hail },
	{ "catch", 1, catch },
	{ "raise", 1, raise_step },
	{ 0 },
};
