/* Takes the steps, and has those that talk to the test. */
#include "steps.h"

void say(const char *line)
{
	char text[256];
	int length = snprintf(text, sizeof(text), "%s\n", line);

	CHECK(write(STDOUT_FILENO, text, length) == length);
}

void hear(void)
{
	for (char c = 0; c != '\n' && read(STDIN_FILENO, &c, 1) != 0;)
		continue;
}

static void say_step(char **words)
{
	say(words[0]);
}

static void say_pid(char **words)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", getpid());
	say(text);
}

static void hear_step(char **words)
{
	hear();
}

static void sleep_step(char **words)
{
	usleep(1000 * number(words[0]));
}

static void exit_step(char **words)
{
	exit(number(words[0]));
}

static const struct step own_steps[] = {
	{ "say", 1, say_step },	    { "pid", 0, say_pid },    { "hear", 0, hear_step },
	{ "sleep", 1, sleep_step }, { "exit", 1, exit_step }, { 0 },
};

static const struct step *find(const char *name)
{
	static const struct step *const tables[] = { own_steps,	   event_steps,	 process_steps,
						     signal_steps, thread_steps, service_steps,
						     ring_steps,   NULL };

	for (const struct step *const *table = tables; *table; table++) {
		for (const struct step *step = *table; step->name; step++) {
			if (strcmp(step->name, name) == 0)
				return step;
		}
	}
	return NULL;
}

void take_steps(int count, char **words)
{
	for (int i = 0; i < count;) {
		const struct step *step = find(words[i]);

		CHECK(step && i + step->word_count < count);
		step->take(words + i + 1);
		i += 1 + step->word_count;
	}
}

int main(int argc, char **argv)
{
	take_steps(argc - 1, argv + 1);
	return 0;
}
