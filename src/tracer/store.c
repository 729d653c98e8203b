#include "tracer/store.h"

#include <string.h>
#include <sys/mman.h>

#define BLOCK_SIZE ((size_t)64 << 10)
#define BUCKETS 2048

struct entry {
	_Alignas(16) struct entry *next;
	uint32_t size;
	uint32_t extra;
};

static void *scratch;
static struct entry **buckets;

/* A block starts with its own bookkeeping, so one store switches to it, whenever a fork comes. */
static struct block {
	_Alignas(16) size_t used;
	size_t size;
} * block;

static void *map(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static void *allocate(size_t size)
{
	size = TRAZA_ALIGN_UP(size, 16);
	if (!block || block->size - block->used < size) {
		size_t whole = MAX(sizeof(*block) + size, BLOCK_SIZE);
		struct block *fresh = map(whole);

		if (!fresh)
			return NULL;
		*fresh = (struct block){ sizeof(*fresh), whole };
		__atomic_store_n(&block, fresh, __ATOMIC_RELEASE);
	}
	block->used += size;
	return (char *)block + block->used - size;
}

void *traza_store_scratch(void)
{
	if (!scratch)
		scratch = map(TRAZA_SCRATCH_SIZE);
	return scratch;
}

/* FNV-1a. Programs find each other's classes in the pool by it, so it must not change. */
uint32_t traza_store_hash(const void *bytes, size_t size)
{
	uint32_t hash = 2166136261U;

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * 16777619U;
	return hash ^ hash >> 16;
}

void *traza_store_keep(const void *key, size_t size, size_t extra)
{
	if (!buckets)
		buckets = allocate(BUCKETS * sizeof(struct entry *));
	if (!buckets)
		return NULL;

	struct entry **bucket = &buckets[traza_store_hash(key, size) % BUCKETS];
	struct entry *entry;

	for (entry = *bucket; entry; entry = entry->next) {
		if (entry->size == size && entry->extra == extra &&
		    memcmp((char *)(entry + 1) + extra, key, size) == 0)
			return entry + 1;
	}
	entry = allocate(sizeof(*entry) + extra + size);
	if (!entry)
		return NULL;
	*entry = (struct entry){ *bucket, (uint32_t)size, (uint32_t)extra };
	memcpy((char *)(entry + 1) + extra, key, size);
	__atomic_store_n(bucket, entry, __ATOMIC_RELEASE);
	return entry + 1;
}
