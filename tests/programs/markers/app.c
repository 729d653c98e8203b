/*
 * What GDB traces. It takes a command a line, and answers each with "done". Tests find source
 * lines by the comments at their ends.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <traza.h>

#define APART __attribute__((noinline))

void library_send(int size);

int served;

static APART void query(int id, const char *sql)
{
	served++;			 /* before-query */
	traza_event(db, query, id, sql); /* query */
	fflush(stdout);			 /* after-query */
}

static APART void commit(int id)
{
	traza_scope(db, commit, id); /* scope */
	fflush(stdout);
	traza_printf(db, retry, "attempt %d", id); /* printf */
	fflush(stdout);
	traza_event(db, query, id); /* other-query */
}

static inline __attribute__((always_inline)) void touch(int key)
{
	traza_event(cache, touch, key); /* inlined */
}

static APART void twins(int n)
{
	traza_event(db, twin, n); /* first-twin */
	touch(n);
	fflush(stdout);
	traza_event(db, twin, n); /* second-twin */
	touch(-n);
}

static APART void eventless(void)
{
	puts("done");
	fflush(stdout);
}

static void obey(const char *word, const char *operand)
{
	int count = (int)strtol(operand, NULL, 10);

	if (strcmp(word, "load") == 0 && !dlopen(operand, RTLD_NOW))
		abort();
	if (strcmp(word, "text") == 0)
		query(0, operand);
	for (int i = 0; i < count; i++) {
		if (strcmp(word, "query") == 0 || strcmp(word, "all") == 0)
			query(i, "SELECT");
		if (strcmp(word, "all") == 0) {
			commit(i);
			twins(i);
			library_send(i);
		}
	}
}

int main(void)
{
	char word[16];
	static char operand[40000];

	eventless();
	while (scanf("%15s %39999[^\n]", word, operand) == 2) {
		obey(word, operand);
		eventless();
	}
	return 0;
}
