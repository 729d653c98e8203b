/*
 * A cache that two threads share: a hash table behind one lock. Nearly every request takes well
 * under a microsecond, and a few take ten thousand times as long. `make demo` finds out why.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <traza.h>

#define WORKERS 2
#define REQUESTS 600000 /* for each worker */
#define KEYS 2000000

struct entry {
	uint64_t key; /* 0 if the slot is free */
	uint64_t value;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *table;
static size_t slots, entries;

static uint64_t mix(uint64_t bits)
{
	bits = (bits ^ (bits >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
	return bits ^ (bits >> 29);
}

static struct entry *find(uint64_t key)
{
	size_t slot = mix(key) & (slots - 1);

	while (table[slot].key && table[slot].key != key)
		slot = (slot + 1) & (slots - 1);
	return &table[slot];
}

static void grow(void)
{
	traza_scope(cache, grow, entries);
	struct entry *old = table;
	size_t old_slots = slots;

	slots = slots ? slots * 4 : 1024;
	table = calloc(slots, sizeof(*table));
	if (!table)
		abort();
	for (size_t i = 0; i < old_slots; i++) {
		if (old[i].key)
			*find(old[i].key) = old[i];
	}
	free(old);
}

static bool get(uint64_t key, uint64_t *value)
{
	traza_scope(cache, get, key);

	pthread_mutex_lock(&lock);
	struct entry entry = *find(key);
	pthread_mutex_unlock(&lock);

	*value = entry.value;
	return entry.key == key;
}

static void put(uint64_t key, uint64_t value)
{
	traza_scope(cache, put, key);

	pthread_mutex_lock(&lock);
	if (entries >= slots / 2)
		grow();
	struct entry *entry = find(key);

	entries += !entry->key;
	*entry = (struct entry){ key, value };
	pthread_mutex_unlock(&lock);
}

static uint64_t count_divisors(uint64_t number)
{
	uint64_t count = 1;

	for (uint64_t prime = 2; prime * prime <= number; prime++) {
		uint64_t power = 0;

		for (; number % prime == 0; number /= prime)
			power++;
		count *= power + 1;
	}
	return number > 1 ? count * 2 : count;
}

/* Returns whether the answer was in the cache. */
static bool answer(uint64_t key)
{
	traza_scope(cache, request, key);
	uint64_t value;

	if (get(key, &value))
		return true;
	put(key, count_divisors(key));
	return false;
}

static void *serve(void *seed)
{
	uint64_t random = (uintptr_t)seed;
	unsigned int hits = 0;

	for (int i = 0; i < REQUESTS; i++) {
		random = mix(random + 1);

		/* Small keys are asked for most, as popular pages are. */
		hits += answer(1 + (random % KEYS >> (random >> 61)));
	}
	traza_event(cache, worker_done, (requests, REQUESTS), hits);
	return NULL;
}

int main(void)
{
	pthread_t workers[WORKERS];

	grow();
	for (uintptr_t i = 0; i < WORKERS; i++) {
		if (pthread_create(&workers[i], NULL, serve, (void *)(i << 20)) != 0)
			return 1;
	}
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	printf("Served %d requests; the cache holds %zu answers.\n", WORKERS * REQUESTS, entries);
	return 0;
}
