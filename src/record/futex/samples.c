/* Reads the records of a sampler's rings, in the order of their times. */
#include <string.h>
#include <sys/sysmacros.h>

#include "record/futex/sampler_parts.h"

/* How each sample begins, and how every other record ends. */
struct origin {
	uint32_t pid, tid;
	uint64_t time;
};

/* Records are aligned to 8 bytes, so a word never wraps. */
static const char *ring_at(const struct traza_sampler *sampler, const struct ring *ring,
			   uint64_t position)
{
	return (const char *)ring->page + getpagesize() + (position & (sampler->ring_bytes - 1));
}

static struct perf_event_header header_of(const struct traza_sampler *sampler,
					  const struct ring *ring)
{
	return *(const struct perf_event_header *)ring_at(sampler, ring, ring->tail);
}

/* UINT64_MAX if the ring is empty. */
static uint64_t next_time(const struct traza_sampler *sampler, struct ring *ring)
{
	if (ring->time)
		return ring->time;
	/* Acquire, pairs with the kernel's store of data_head: the records below it are whole. */
	if (ring->tail == ring->head)
		ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	if (ring->tail == ring->head)
		return UINT64_MAX;

	struct perf_event_header header = header_of(sampler, ring);
	size_t end = header.type == PERF_RECORD_SAMPLE ? sizeof(header) + sizeof(struct origin)
						       : header.size;

	ring->time = *(const uint64_t *)ring_at(sampler, ring, ring->tail + end - sizeof(uint64_t));
	return ring->time;
}

/* After the tracepoint's data: the ABI and the registers; a size, the stack, and its valid size. */
static void read_stack(struct traza_stack_copy *stack, const uint64_t *words)
{
	uint64_t registers[REGISTERS + 1] = { 0 };

	*stack = (struct traza_stack_copy){ 0 };
	if (REGISTER_MASK == 0 || words[0] == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	memcpy(registers, words + 1, sizeof(registers) - sizeof(registers[0]));
	words += 1 + REGISTERS;
	*stack = (struct traza_stack_copy){ registers[PC],
					    registers[SP],
					    registers[FP],
					    registers[LINK],
					    registers[SP],
					    (const char *)(words + 1),
					    words[0] ? (size_t)words[1 + words[0] / 8] : 0 };
}

static void read_call(struct traza_sampler *sampler, const char *body)
{
	struct traza_futex_sample *sample = &sampler->sample;
	const char *record = body + sizeof(uint32_t);
	uint64_t values[ARGUMENTS];

	if (traza_kfield_load(record + sampler->exit->type_offset, 2, false) == sampler->exit->id) {
		sample->kind = TRAZA_FUTEX_RETURN;
		sample->result = traza_kfield_integer(&sampler->exit->fields[0], record);
		return;
	}
	for (size_t i = 0; i < ARGUMENTS; i++)
		values[i] = (uint64_t)traza_kfield_integer(sampler->arguments[i], record);
	sample->kind = TRAZA_FUTEX_ENTRY;
	sample->call =
		(struct traza_futex_call){ values[ADDRESS], values[ADDRESS2], values[TIMEOUT],
					   (uint32_t)values[OP], (uint32_t)values[VALUE] };
	read_stack(&sample->call.stack, (const void *)(record + *(const uint32_t *)body));
}

/* Returns false for a record that is of no interest. */
static bool read_record(struct traza_sampler *sampler, const struct perf_event_header *header)
{
	struct traza_futex_sample *sample = &sampler->sample;
	const struct origin *origin = (const void *)(header + 1);
	const struct {
		uint32_t pid, parent, tid;
	} *task = (const void *)origin;
	const struct {
		uint32_t pid, tid;
		uint64_t start, size, offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
		char path[];
	} *map = (const void *)origin;

	sample->pid = (pid_t)origin->pid;
	sample->tid = (pid_t)origin->tid;
	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		read_call(sampler, (const char *)(origin + 1));
		return true;
	case PERF_RECORD_MMAP2:
		sample->kind = TRAZA_FUTEX_MAP;
		sample->mapping =
			(struct traza_futex_mapping){ map->start,  map->start + map->size,
						      map->offset, makedev(map->major, map->minor),
						      map->inode,  map->path };
		return true;
	case PERF_RECORD_COMM:
		sample->kind = TRAZA_FUTEX_EXEC;
		return header->misc & PERF_RECORD_MISC_COMM_EXEC;
	case PERF_RECORD_FORK:
		sample->kind = TRAZA_FUTEX_FORK;
		sample->parent = (pid_t)task->parent;
		return task->parent != task->pid;
	case PERF_RECORD_EXIT:
		sample->kind = TRAZA_FUTEX_EXIT;
		sample->tid = (pid_t)task->tid;
		return true;
	case PERF_RECORD_LOST:
		sample->kind = TRAZA_FUTEX_LOSS;
		sample->lost = ((const uint64_t *)origin)[1];
		return true;
	default:
		return false;
	}
}

static void give_back(struct traza_sampler *sampler)
{
	struct ring *ring = TRAZA_MOVE(sampler->lent);

	if (!ring)
		return;
	ring->tail += header_of(sampler, ring).size;
	ring->time = 0;
	/* Release, pairs with the kernel's load of data_tail: we are done with the record. */
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}

static const void *whole_record(struct traza_sampler *sampler, const struct ring *ring)
{
	const char *start = ring_at(sampler, ring, ring->tail);
	size_t size = header_of(sampler, ring).size;
	size_t room = sampler->ring_bytes - (size_t)(start - ring_at(sampler, ring, 0));

	if (size <= room)
		return start;
	memcpy(mempcpy(sampler->joined, start, room), ring_at(sampler, ring, 0), size - room);
	return sampler->joined;
}

const struct traza_futex_sample *traza_sampler_next(struct traza_sampler *sampler, uint64_t limit)
{
	do {
		give_back(sampler);
		sampler->sample.time = limit;
		for (size_t i = 0; i < sampler->ring_count; i++) {
			uint64_t time = next_time(sampler, &sampler->rings[i]);

			if (time < sampler->sample.time) {
				sampler->sample.time = time;
				sampler->lent = &sampler->rings[i];
			}
		}
	} while (sampler->lent && !read_record(sampler, whole_record(sampler, sampler->lent)));
	return sampler->lent ? &sampler->sample : NULL;
}
