#include "record/mapping.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#define MAPPINGS_MAX 1024

static struct mapping {
	char *_Atomic start;
	_Atomic size_t size;
	_Atomic bool lost;
} mappings[MAPPINGS_MAX];

static void on_bus_error(int number, siginfo_t *info, TRAZA_UNUSED void *context)
{
	for (size_t i = 0; i < MAPPINGS_MAX; i++) {
		struct mapping *mapping = &mappings[i];
		char *start = mapping->start;

		if (start && (uintptr_t)info->si_addr - (uintptr_t)start < mapping->size &&
		    mmap(start, mapping->size, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1,
			 0) != MAP_FAILED) {
			mapping->lost = true;
			return;
		}
	}
	signal(number, SIG_DFL);
	raise(number);
}

static struct mapping *find(const void *start)
{
	for (size_t i = 0; i < MAPPINGS_MAX; i++) {
		if (mappings[i].start == start)
			return &mappings[i];
	}
	return NULL;
}

struct traza_error *traza_mapping_new(int fd, size_t size, int flags, void **out)
{
	struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (start == MAP_FAILED)
		return traza_error_errno(errno, "cannot map %zu bytes of shared memory", size);
	sigaction(SIGBUS, &action, NULL);
	for (size_t i = 0; i < MAPPINGS_MAX; i++) {
		char *none = NULL;

		if (atomic_compare_exchange_strong(&mappings[i].start, &none, start)) {
			mappings[i].lost = false;
			mappings[i].size = size;
			*out = start;
			return NULL;
		}
	}
	munmap(start, size);
	return traza_error_new(TRAZA_ERR_FAILED, "more than %d gates and pools at once",
			       MAPPINGS_MAX);
}

bool traza_mapping_is_lost(const void *mapping)
{
	const struct mapping *found = find(mapping);

	return found && found->lost;
}

void traza_mapping_free(void *mapping)
{
	struct mapping *found = mapping ? find(mapping) : NULL;

	if (!found)
		return;
	munmap(mapping, atomic_exchange(&found->size, 0));
	found->start = NULL;
}
