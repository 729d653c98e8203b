/* Block devices, and their requests in flight. */
#include <stdio.h>

#include "analysis/states/model.h"

#define SECTOR_BYTES 512
#define MINOR_BITS 20
/* Above this many on one device, completions are not being recorded, and all are forgotten. */
#define MAX_IN_FLIGHT 65536
/* A flush has no sector, and a device has one at a time. */
#define FLUSH_KEY UINT64_MAX

/* LTTng's bits for what the kernel writes as letters. */
enum {
	RWBS_WRITE = 1 << 0,
	RWBS_DISCARD = 1 << 1,
	RWBS_READ = 1 << 2,
	RWBS_FLUSH = 1 << 8,
	RWBS_PREFLUSH = 1 << 10,
};

struct disk {
	struct traza_device device;
	struct traza_idmap in_flight; /* by first sector; it owns the requests */
};

static struct disk *find_disk(struct traza_states *states)
{
	uint32_t number = (uint32_t)traza_slot_number(states, TRAZA_SLOT_UNIT, 0);
	struct disk *disk = traza_idmap_get(&states->by_device, number);
	char name[32];

	if (disk)
		return disk;
	disk = traza_states_alloc(states, sizeof(*disk));
	if (!disk)
		return NULL;
	disk->device = (struct traza_device){ states->devices.count, number >> MINOR_BITS,
					      number & ((1U << MINOR_BITS) - 1) };
	snprintf(name, sizeof(name), "%u:%u", disk->device.major, disk->device.minor);
	disk->device.name = traza_states_intern(states, name, strlen(name));
	if (!traza_states_list(states, &states->devices, disk) ||
	    !traza_states_map(states, &states->by_device, number, disk))
		return NULL;
	return disk;
}

static void forget(struct disk *disk)
{
	TRAZA_IDMAP_EACH(entry, &disk->in_flight) {
		free(entry->value);
	}
	traza_idmap_cleanup(&disk->in_flight);
}

void traza_disks_forget(struct traza_states *states)
{
	for (size_t i = 0; i < states->devices.count; i++)
		forget(states->devices.items[i]);
}

static enum traza_io read_io(struct traza_states *states, uint64_t sectors)
{
	struct traza_value letters = traza_slot_text(states, TRAZA_SLOT_RWBS);
	int64_t bits = traza_slot_number(states, TRAZA_SLOT_RWBS, 0);

	for (uint32_t i = 0; i < letters.count; i++) {
		bits |= letters.text[i] == 'W' ? RWBS_WRITE : 0;
		bits |= letters.text[i] == 'D' || letters.text[i] == 'N' ? RWBS_DISCARD : 0;
		bits |= letters.text[i] == 'F' ? RWBS_FLUSH : 0;
	}
	if (!sectors)
		return bits & (RWBS_FLUSH | RWBS_PREFLUSH) ? TRAZA_IO_SYNC : TRAZA_IO_NONE;
	if (bits & RWBS_DISCARD)
		return TRAZA_IO_OTHER;
	return bits & RWBS_WRITE ? TRAZA_IO_WRITE : TRAZA_IO_READ;
}

static struct traza_block_request *add_request(struct traza_states *states, struct disk *disk,
					       uint64_t key)
{
	struct traza_block_request *request = malloc(sizeof(*request));
	struct traza_task *task = states->core->task;
	bool own = traza_task_is_real(task) && !states->core->now.irq;

	if (disk->in_flight.count >= MAX_IN_FLIGHT)
		forget(disk);
	free(traza_idmap_take(&disk->in_flight, key));
	if (!request || !traza_idmap_put(&disk->in_flight, key, request)) {
		free(request);
		traza_states_fail(states, traza_error_nomem());
		return NULL;
	}
	*request = (struct traza_block_request){ &disk->device, own ? &task->thread : NULL,
						 .queued = states->time, .issued = TRAZA_TIME_MIN };
	if (own) {
		task->disk = &disk->device;
		task->requests++;
	}
	return request;
}

void traza_take_request(struct traza_states *states)
{
	struct disk *disk = find_disk(states);
	uint64_t sector = (uint64_t)traza_slot_number(states, TRAZA_SLOT_SECTOR, 0);
	uint64_t sectors = (uint32_t)traza_slot_number(states, TRAZA_SLOT_SECTORS, 0);
	enum traza_io io = read_io(states, sectors);
	uint64_t key = sectors ? sector : FLUSH_KEY;
	bool issue = states->binding->part == TRAZA_PART_ISSUE;

	if (!disk || io == TRAZA_IO_NONE)
		return;

	struct traza_block_request *request = traza_idmap_get(&disk->in_flight, key);

	if (!issue || !request || request->issued != TRAZA_TIME_MIN)
		request = add_request(states, disk, key);
	if (!request)
		return;
	request->io = io;
	request->sector = sectors ? sector : 0;
	request->bytes = sectors * SECTOR_BYTES;
	if (issue)
		request->issued = states->time;
}

void traza_take_completion(struct traza_states *states)
{
	struct disk *disk = find_disk(states);
	uint64_t sector = (uint64_t)traza_slot_number(states, TRAZA_SLOT_SECTOR, 0);
	uint64_t sectors = (uint32_t)traza_slot_number(states, TRAZA_SLOT_SECTORS, 0);

	if (!disk)
		return;
	/* Only an interrupt's wake-ups are sure to follow from what it has just completed. */
	if (states->core->now.irq)
		states->core->completed = &disk->device;
	if (read_io(states, sectors) == TRAZA_IO_NONE)
		return;

	TRAZA_AUTO(heap)
	struct traza_block_request *request =
		traza_idmap_take(&disk->in_flight, sectors ? sector : FLUSH_KEY);

	if (!request || request->issued == TRAZA_TIME_MIN)
		return;

	struct traza_task *task = traza_task_of(request->thread);

	if (task && task->requests)
		task->requests--;
	request->completed = states->time;
	request->failed = traza_slot_number(states, TRAZA_SLOT_ERROR, 0) != 0;
	TRAZA_TELL(states, on_request, request);
}

void traza_take_dumped_device(struct traza_states *states)
{
	struct disk *disk = find_disk(states);
	struct traza_value name = traza_slot_text(states, TRAZA_SLOT_NAME);

	if (disk && name.count)
		disk->device.name = traza_states_intern(states, name.text, name.count);
}
