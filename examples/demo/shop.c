/*
 * A shop's server, with something for every view of `traza view`. Clients send orders down a pipe;
 * workers price them, reserve stock behind one lock, and wait for a ledger in another process.
 * Now and then a worker recounts the stock while it holds that lock, and the others queue up.
 *
 *	traza record -k --locks -- examples/demo/shop && traza view
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <traza.h>

#define WORKERS 3
#define ORDERS 240

struct entry {
	int worker;
	int order;
};

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static int stock = 100;
static int orders[2], entries[2], receipts[WORKERS][2];

static long microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec % 1000 * 1000000 + now.tv_nsec / 1000;
}

static void compute(long us)
{
	for (long start = microseconds(); labs(microseconds() - start) < us;)
		;
}

static void send_to(const int ends[2], const void *data, size_t size)
{
	if (write(ends[1], data, size) != (ssize_t)size)
		abort();
}

static void price(int order, int items)
{
	traza_scope(shop, price, order, items);
	compute(120 + 70L * items);
}

static void recount(void)
{
	traza_scope(shop, recount, stock);
	compute(900);
	usleep(1200);
	stock += 70;
}

static void reserve(int order, int items)
{
	traza_scope(shop, reserve, order, items);

	pthread_mutex_lock(&stock_lock);
	if (stock < items)
		recount();
	compute(60);
	stock -= items;
	traza_event(shop, stock, (left, stock));
	pthread_mutex_unlock(&stock_lock);
}

static void commit(struct entry entry)
{
	traza_scope(shop, commit, (order, entry.order));
	char receipt;

	send_to(entries, &entry, sizeof(entry));
	if (read(receipts[entry.worker][0], &receipt, 1) != 1)
		abort();
}

static void *work(void *number)
{
	struct entry entry = { .worker = *(int *)number };
	char name[32];

	snprintf(name, sizeof(name), "worker-%d", entry.worker + 1);
	pthread_setname_np(pthread_self(), name);
	while (read(orders[0], &entry.order, sizeof(entry.order)) > 0) {
		int items = 1 + entry.order * 7 % 5;

		traza_scope(shop, order, (id, entry.order), items);
		price(entry.order, items);
		reserve(entry.order, items);
		commit(entry);
	}
	return NULL;
}

static void keep_ledger(void)
{
	struct entry entry;

	pthread_setname_np(pthread_self(), "ledger");
	close(entries[1]);
	while (read(entries[0], &entry, sizeof(entry)) > 0) {
		traza_scope(ledger, append, (order, entry.order));
		compute(70);
		usleep(150);
		send_to(receipts[entry.worker], "", 1);
	}
	exit(0);
}

int main(void)
{
	pthread_t workers[WORKERS];
	int numbers[WORKERS];

	for (int i = 0; i < WORKERS; i++) {
		if (pipe(receipts[i]) != 0)
			return 1;
	}
	if (pipe(entries) != 0)
		return 1;
	if (fork() == 0)
		keep_ledger();
	if (pipe(orders) != 0)
		return 1;
	for (int i = 0; i < WORKERS; i++) {
		numbers[i] = i;
		if (pthread_create(&workers[i], NULL, work, &numbers[i]) != 0)
			return 1;
	}
	for (int order = 0; order < ORDERS; order++) {
		traza_event(shop, arrival, order, (client, order % 3 ? "web" : "phone"));
		send_to(orders, &order, sizeof(order));
		usleep(order / 40 % 2 ? 1300 : 550);
	}
	close(orders[1]);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	close(entries[1]);
	wait(NULL);
	return 0;
}
