/* Hits the tracepoints of provider.h. Each argument is a step; with none, they come from the input.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>

#include "provider.h"

#include <lttng/tracef.h>
#include <lttng/tracelog.h>

static const int32_t numbers[] = { 1, -2, 0x01020304, 4 };
static int busy;

static void every_type(void)
{
	for (int n = 0; n < 12; n++) {
		const char *text = n % 2 ? "na\xc3\xafve \"text\"\n" : "abc";

		lttng_ust_tracepoint(shop, scalars, n);
		lttng_ust_tracepoint(shop, lists, n, text, numbers);
		lttng_ust_tracepoint(shop, hiding, n, text, numbers);
	}
	lttng_ust_tracepoint(shop, empty);
	lttng_ust_tracef("%d %s", 3, "apples");
	lttng_ust_tracef("%3000d", 1);
	lttng_ust_tracelog(LTTNG_UST_TRACEPOINT_LOGLEVEL_ERR, "out of %s", "pears");
	lttng_ust_tracelog(LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_LINE, "%s", "");
}

static void *sell(void *count)
{
	for (int id = 0; id < (intptr_t)count; id++) {
		lttng_ust_tracepoint(shop, sale_begin, id, id % 4 ? "apple" : "pear");
		lttng_ust_tracepoint(shop, sale_end, id, "");
	}
	return NULL;
}

static void in_threads(int threads, void *(*work)(void *), intptr_t count, void (*meanwhile)(void))
{
	pthread_t ids[threads];

	for (int i = 0; i < threads; i++)
		pthread_create(&ids[i], NULL, work, (void *)count);
	if (meanwhile)
		meanwhile();
	for (int i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
}

static void large(void)
{
	static char text[40001];

	memset(text, 'x', sizeof(text) - 1);
	lttng_ust_tracepoint(shop, large, text, 40000);
	lttng_ust_tracepoint(shop, large, text + 39700, 300);
}

static int dawdle(void)
{
	return usleep(300);
}

static void *hit_slowly(void *unused)
{
	while (__atomic_load_n(&busy, __ATOMIC_RELAXED))
		lttng_ust_tracepoint(shop, slow, dawdle);
	return unused;
}

static void load_and_unload(void)
{
	for (int i = 0; i < 40; i++) {
		void *provider = dlopen("./libprovider.so", RTLD_NOW);

		usleep(1000);
		if (!provider || dlclose(provider) != 0 ||
		    dlopen("./libprovider.so", RTLD_NOW | RTLD_NOLOAD))
			exit(3);
	}
	__atomic_store_n(&busy, 0, __ATOMIC_RELAXED);
}

static int await_input(void)
{
	char byte;

	__atomic_store_n(&busy, 1, __ATOMIC_RELAXED);
	return (int)read(STDIN_FILENO, &byte, 1);
}

static void *hit_and_stay(void *unused)
{
	lttng_ust_tracepoint(shop, slow, await_input);
	return unused;
}

/* Leaves a thread inside a probe until the input has more. */
static pthread_t strand(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, hit_and_stay, NULL);
	while (!__atomic_load_n(&busy, __ATOMIC_RELAXED))
		usleep(1000);
	return thread;
}

static void step(const char *name)
{
	static void *plugins[2];
	static pthread_t stranded;

	errno = EDOM;
	if (strcmp(name, "types") == 0) {
		every_type();
		if (errno != EDOM && getenv("TRAZA_RECORDING"))
			exit(4);
	} else if (strcmp(name, "sell") == 0) {
		sell((void *)100);
	} else if (strcmp(name, "flood") == 0) {
		in_threads(100, sell, 1000, NULL);
	} else if (strcmp(name, "large") == 0) {
		large();
	} else if (strcmp(name, "fork") == 0) {
		if (fork() == 0) {
			sell((void *)1);
			exit(0);
		}
		wait(NULL);
	} else if (strcmp(name, "churn") == 0) {
		busy = 1;
		in_threads(3, hit_slowly, 0, load_and_unload);
	} else if (strcmp(name, "strand") == 0) {
		stranded = strand();
	} else if (strcmp(name, "join") == 0) {
		pthread_join(stranded, NULL);
	} else if (strncmp(name, "load", 4) == 0) {
		plugins[name[4] == '2'] =
			dlopen(name[4] == '2' ? "./libsecond.so" : "./libprovider.so", RTLD_NOW);
	} else if (strncmp(name, "unload", 6) == 0) {
		dlclose(plugins[name[6] == '2']);
	} else {
		exit(2);
	}
}

int main(int argc, char **argv)
{
	char line[32];

	for (int i = 1; i < argc; i++)
		step(argv[i]);
	while (argc == 1 && puts("ready") >= 0 && fflush(stdout) == 0 && scanf("%31s", line) == 1)
		step(line);
	return 0;
}
