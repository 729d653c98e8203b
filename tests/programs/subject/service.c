/* Steps of a program that is attached to while it runs. */
#include <spawn.h>

#include "steps.h"

#define SELF "/proc/self/exe"

/* Takes each line of the input as steps, and answers "done". */
static void serve(char **unused)
{
	say("serving");
	for (;;) {
		char line[1024] = "", *words[64] = { 0 }, *rest = line;
		size_t length = 0;
		int count = 0;

		while (length + 1 < sizeof(line) && read(STDIN_FILENO, &line[length], 1) == 1 &&
		       line[length] != '\n')
			length++;
		if (line[length] != '\n')
			exit(0);
		line[length] = '\0';
		while (rest && count < 63)
			words[count++] = strsep(&rest, " ");
		take_steps(count, words);
		say("done");
	}
}

static void *serve_body(void *leader)
{
	CHECK(pthread_join((pthread_t)leader, NULL) == 0);
	serve(NULL);
	return NULL;
}

/* The same from a second thread, once the first has gone. */
static void serve_without_leader(char **words)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, serve_body, (void *)pthread_self()) == 0);
	pthread_exit(NULL);
}

static void wait_for_children(void)
{
	for (int status; wait(&status) > 0;)
		CHECK(status == 0);
}

/* Runs this program again, with no fork handler, for one app:self. */
static void spawn(char **words)
{
	char *argv[] = { "subject", "self", words[0], NULL };
	int status;
	pid_t pid;

	CHECK(posix_spawn(&pid, SELF, NULL, NULL, argv, environ) == 0);
	CHECK(waitpid(pid, &status, 0) == pid && status == 0);
}

static int barrier[2] = { -1, -1 };

/* A child that waits for "release". Then it, a child of its own and its next program emit ROLE. */
static void park(char **words)
{
	char none;

	CHECK(barrier[0] >= 0 || pipe(barrier) == 0);
	if (fork() != 0)
		return;
	close(barrier[1]);
	CHECK(read(barrier[0], &none, 1) == 0);
	tell_self(words[0]);
	spawn(words);
	CHECK(execl(SELF, "subject", "self", words[0], NULL) == 0);
}

static void release(char **words)
{
	close(barrier[1]);
	wait_for_children();
}

/* A daemon, which emits ROLE once it is an orphan in a session of its own. */
static void detach(char **words)
{
	int gone[2];
	char none;

	CHECK(pipe(gone) == 0);
	if (fork() == 0) {
		pid_t middle = getpid();

		CHECK(setsid() > 0);
		if (fork() != 0)
			_exit(0);
		while (getppid() == middle)
			usleep(1000);
		tell_self(words[0]);
		_exit(0);
	}
	close(gone[1]);
	CHECK(read(gone[0], &none, 1) == 0 && close(gone[0]) == 0);
}

/* db:query, db:row and net:send, each with n from 0 to 3. */
static void mix(char **words)
{
	for (int n = 0; n < 4; n++) {
		traza_event(db, query, n);
		traza_event(db, row, n);
		traza_event(net, send, n);
	}
}

const struct step service_steps[] = {
	{ "serve", 0, serve },	   { "serve-without-leader", 0, serve_without_leader },
	{ "spawn", 1, spawn },	   { "park", 1, park },
	{ "release", 0, release }, { "detach", 1, detach },
	{ "mix", 0, mix },	   { 0 },
};
