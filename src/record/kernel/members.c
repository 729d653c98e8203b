#include "record/kernel/members.h"

#include "base/file.h"
#include "pool/identity.h"
#include "record/maps.h"

#define GENERATIONS_MAX 4096

struct visitor {
	void (*visit)(void *context, pid_t tid);
	void *context;
};

static void each_thread_of(void *context, pid_t pid)
{
	const struct visitor *visitor = context;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	TRAZA_AUTO(dir) DIR *dir = opendir(path);

	for (struct dirent *entry; dir && (entry = readdir(dir));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid > 0)
			visitor->visit(visitor->context, tid);
	}
}

void traza_kmembers_each_thread(void (*visit)(void *context, pid_t tid), void *context)
{
	traza_maps_each_process(each_thread_of, &(struct visitor){ visit, context });
}

struct search {
	struct traza_kmembers *members;
	size_t known; /* the first so many are sorted */
	pid_t root;
	uint64_t since;
	bool failed;
};

static int by_number(const void *a, const void *b)
{
	return TRAZA_COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

static void add_thread(void *context, pid_t tid)
{
	struct search *search = context;
	struct traza_kmembers *members = search->members;

	if (search->known && bsearch(&tid, members->tids, search->known, sizeof(tid), by_number))
		return;
	if (traza_array_reserve(&members->tids, &members->capacity, members->count + 1,
				sizeof(tid)))
		members->tids[members->count++] = tid;
	else
		search->failed = true;
}

static struct search begin_search(struct traza_kmembers *members, pid_t root, uint64_t since)
{
	if (members->count > 0)
		qsort(members->tids, members->count, sizeof(pid_t), by_number);
	return (struct search){ members, members->count, root, since };
}

struct traza_error *traza_kmembers_add_process(struct traza_kmembers *members, pid_t pid)
{
	struct search search = begin_search(members, pid, 0);

	each_thread_of(&(struct visitor){ add_thread, &search }, pid);
	return search.failed ? traza_error_nomem() : NULL;
}

static void add_if_descended(void *context, pid_t pid)
{
	struct search *search = context;
	uint32_t ancestor = (uint32_t)pid;
	struct traza_identity identity;

	for (int step = 0; step < GENERATIONS_MAX && ancestor > 0; step++) {
		if (traza_identity_read(ancestor, &identity, &ancestor) != 0 ||
		    identity.start < search->since)
			return;
		if (ancestor == (uint32_t)search->root) {
			each_thread_of(&(struct visitor){ add_thread, search }, pid);
			return;
		}
	}
}

struct traza_error *traza_kmembers_add_descendants(struct traza_kmembers *members, pid_t root,
						   uint64_t since)
{
	struct search search = begin_search(members, root, since);

	traza_maps_each_process(add_if_descended, &search);
	return search.failed ? traza_error_nomem() : NULL;
}

static bool led_to_us(pid_t pid)
{
	uint32_t ancestor = (uint32_t)getpid();
	struct traza_identity identity;

	for (int step = 0; step < GENERATIONS_MAX && ancestor > 0; step++) {
		if (ancestor == (uint32_t)pid)
			return true;
		if (traza_identity_read(ancestor, &identity, &ancestor) != 0)
			break;
	}
	return false;
}

struct census {
	pid_t parent;
	uint64_t since;
	size_t count;
};

static void count_if_older(void *context, pid_t pid)
{
	struct census *census = context;
	struct traza_identity identity;
	uint32_t parent;

	census->count += traza_identity_read((uint32_t)pid, &identity, &parent) == 0 &&
			 parent == (uint32_t)census->parent && identity.start < census->since &&
			 !led_to_us(pid);
}

size_t traza_kmembers_count_older(pid_t parent, uint64_t since)
{
	struct census census = { parent, since };

	traza_maps_each_process(count_if_older, &census);
	return census.count;
}

void traza_kmembers_cleanup(struct traza_kmembers *members)
{
	free(members->tids);
}
