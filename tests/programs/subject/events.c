/* Steps that emit events from one thread. */
#include <dlfcn.h>
#include <sys/prctl.h>
#include <time.h>

#include "steps.h"

void tick(void)
{
	static unsigned int ticks;
	unsigned int n = ticks++;

	traza_event(app, tick, n);
}

void tell_self(const char *role)
{
	traza_event(app, self, role, (pid, (int)syscall(SYS_getpid)),
		    (tid, (int)syscall(SYS_gettid)));
}

static void emit(char **words)
{
	for (int left = number(words[0]); left > 0; left--)
		tick();
}

static void self(char **words)
{
	tell_self(words[0]);
}

/* Says how often a field was evaluated. */
static void evaluate(char **words)
{
	int calls = 0;

	traza_event(app, evaluated, (before, calls++));
	say(calls == 0 ? "never" : calls == 1 ? "once" : "again");
}

static void rename_thread(char **words)
{
	CHECK(prctl(PR_SET_NAME, words[0]) == 0);
}

/* Eight events, numbered by i, with every kind of field. */
static void kinds(char **words)
{
	static const struct traza_label states[] = { { 0, "idle" }, { 1, "busy" }, { -1, "dead" } };
	static const char *const verbs[] = { "SELECT a", "INSERT b", "SELECT c", NULL };

	for (int i = 0; i < 8; i++) {
		short pair[] = { (short)-i, (short)i };
		unsigned char raw[] = { (unsigned char)(0xf0 + i) };

		traza_event(app, kinds, i, (small, (signed char)(i - 4)), (large, UINT64_MAX - i),
			    (odd, (bool)(i & 1)), (letter, (char)('a' + i)), (single, i / 2.0F),
			    (wide, i * 1e10), (sql, verbs[i % 4]),
			    TRAZA_TEXT(part, "abcdefgh", i + 1), TRAZA_HEX(flags, 1U << i),
			    TRAZA_ENUM(state, i % 3 - 1, states),
			    TRAZA_ARRAY(pair, pair, 1 + i % 2), TRAZA_BYTES(raw, raw, 1));
	}
	traza_event_at(TRAZA_WARNING, app, alarm, (i, 100));
	traza_printf(app, note, "note %d", 200);
}

static void scopes(char **words)
{
	for (int id = 0; id < 4; id++) {
		traza_scope(app, outer, id);
		traza_scope(app, inner, (id, 10 + id));

		traza_begin(app, job, id);
		traza_end(app, job, id);
	}
}

static void hear_in_scope(char **words)
{
	traza_scope(app, waiting);

	say("inside");
	hear();
}

static void large(char **words)
{
	int size = number(words[0]);
	char *text = calloc(1, size + 1);

	CHECK(text);
	memset(text, 'x', size);
	traza_event(app, large, size, text, (last, 7));
	free(text);
}

static long long time_of_day(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* app:moment lies between the time in its field and that in the next event's. */
static void moment(char **words)
{
	traza_event(app, moment, (ns, time_of_day()));
	traza_event(app, later, (ns, time_of_day()));
}

#ifdef TRAZA_COMPILE_OUT
#define classes emit
#else
/* One event each of many:e0, many:e1 and so on, from sites such as the macros make. */
static void classes(char **words)
{
	int count = number(words[0]);
	struct made {
		struct traza_site site;
		struct traza_word word;
		char text[32];
	} *all = calloc(count, sizeof(*all));

	CHECK(all);
	for (int i = 0; i < count; i++) {
		uint64_t value = i;

		all[i].site = (struct traza_site){
			.magic = { TRAZA_SITE_MAGIC_HIGH, TRAZA_SITE_MAGIC_LOW },
			.text = offsetof(struct made, text),
			.word = offsetof(struct made, word),
			.kind = TRAZA_SITE_EVENT,
			.level = TRAZA_INFO,
			.count = 1,
			.types = { TRAZA_TYPE_I32 },
		};
		snprintf(all[i].text, sizeof(all[i].text), "many%ce%d,i%ci", 0, i, 0);
		if (traza_site_resolve(&all[i].site, NULL))
			traza_site_emit(&all[i].site, &value);
	}
	free(all);
}
#endif

/* Loads a library, calls its work(), and unloads it, so many times. */
static void plugin(char **words)
{
	for (int i = 0; i < number(words[1]); i++) {
		void *library = dlopen(words[0], RTLD_NOW);

		CHECK(library);
		((void (*)(int))dlsym(library, "work"))(i);
		CHECK(dlclose(library) == 0 && !dlopen(words[0], RTLD_NOW | RTLD_NOLOAD));
	}
}

const struct step event_steps[] = {
	{ "emit", 1, emit },
	{ "self", 1, self },
	{ "evaluate", 0, evaluate },
	{ "rename", 1, rename_thread },
	{ "kinds", 0, kinds },
	{ "scopes", 0, scopes },
	{ "hear-in-scope", 0, hear_in_scope },
	{ "large", 1, large },
	{ "moment", 0, moment },
	{ "classes", 1, classes },
	{ "plugin", 2, plugin },
	{ 0 },
};
