#include "tracer/attachment.h"

#include <string.h>
#include <sys/mman.h>

#include "pool/clock.h"
#include "pool/identity.h"
#include "pool/system.h"
#include "select/rules.h"
#include "tracer/guard.h"
#include "tracer/thread.h"

#define RULES_TRIES 8
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

bool traza_attachment_exists(uint64_t id)
{
	for (size_t i = 0; i < TRAZA_RECORDINGS_MAX; i++) {
		const struct traza_attachment *live = traza_process.live[i];

		if (live && live->shape.id == id)
			return true;
	}
	return false;
}

static bool rules_valid_at(const struct traza_rules_bank *bank, uint32_t at)
{
	return at % 8 == 0 && at <= bank->size &&
	       traza_rules_valid(bank->bytes + at, bank->size - at);
}

static bool rules_valid(const struct traza_rules_bank *bank, uint32_t channels)
{
	for (uint32_t i = 0; i < channels; i++) {
		if (!rules_valid_at(bank, bank->channel_at[i]))
			return false;
	}
	return !bank->has_trigger || rules_valid_at(bank, bank->trigger_at);
}

/* Rules that are torn or spoilt change nothing. A recorder raises the gate after each change. */
static bool try_rules(struct traza_attachment *attachment)
{
	struct traza_pool *pool = attachment->pool;
	/* Acquire, pairs with the recorder's store after it has written the bank. */
	uint32_t version = atomic_load_explicit(&pool->rules_version, memory_order_acquire);
	const struct traza_rules_bank *shared = &pool->rules[version & 1];

	if (attachment->rules && attachment->rules_version == version)
		return true;

	struct traza_rules_bank *copy = mmap(NULL, sizeof(*copy), READ_WRITE, ANONYMOUS, -1, 0);

	if (copy == MAP_FAILED)
		return false;
	memcpy(copy, shared, offsetof(struct traza_rules_bank, bytes));
	copy->size = MIN(copy->size, sizeof(copy->bytes));
	memcpy(copy->bytes, shared->bytes, copy->size);
	atomic_thread_fence(memory_order_acquire);

	bool good = atomic_load(&pool->rules_version) == version &&
		    rules_valid(copy, attachment->shape.channel_count);
	struct traza_rules_bank *unwanted = good ? attachment->rules : copy;

	if (good && !attachment->rules) {
		attachment->resumed = 0;
	} else if (good && attachment->rules->paused && !copy->paused) {
		attachment->resumed = traza_process.resumes + 1;
		traza_process.resumes++;
	}
	if (good) {
		attachment->rules = copy;
		attachment->rules_version = version;
	}
	if (unwanted)
		munmap(unwanted, sizeof(*unwanted));
	return good;
}

/* A change that tears the first copy must not keep the process out of the recording. */
static bool copy_rules(struct traza_attachment *attachment)
{
	for (int tries = 0; tries < RULES_TRIES; tries++) {
		if (try_rules(attachment))
			return true;
	}
	return false;
}

/*
 * Shows the recorder that process @number lives: a lock on that byte of the pool, held through a
 * mapping. That needs no descriptor, and goes with exec or death. Children do not inherit it.
 */
static void *anchor(uint64_t id, uint32_t number)
{
	struct flock lock = { .l_type = F_RDLCK, .l_start = number, .l_len = 1 };
	void *page = MAP_FAILED;
	uint64_t size;
	int fd = traza_process_open_pool(id, O_RDONLY, &size);

	if (fd < 0)
		return NULL;
	if (fcntl(fd, F_OFD_SETLK, &lock) == 0)
		page = mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);
	traza_sys_close(fd);
	if (page == MAP_FAILED)
		return NULL;
	madvise(page, 1, MADV_DONTFORK);
	return page;
}

static struct traza_lane *lanes_of(const struct traza_attachment *attachment)
{
	return &traza_self.lanes[(size_t)attachment->place * TRAZA_CHANNELS_MAX];
}

void traza_attachment_join(struct traza_attachment *attachment)
{
	__auto_type joined = &traza_self.joined[traza_attachment_index(attachment)];
	struct traza_pool *pool = attachment->pool;

	if (attachment->state != TRAZA_ATTACHMENT_LIVE || joined->number)
		return;

	uint32_t number = atomic_fetch_add(&pool->processes, 1) % (TRAZA_PROCESS_UNLOCKED - 1) + 1;

	joined->anchor = anchor(attachment->shape.id, number);
	if (!joined->anchor)
		number |= TRAZA_PROCESS_UNLOCKED;
	for (uint32_t i = 0; i < attachment->shape.channel_count; i++) {
		const struct traza_channel_shape *channel = &attachment->shape.channels[i];
		struct traza_lane *lane = &lanes_of(attachment)[i];

		lane->chunks = traza_pool_chunks(pool, channel);
		lane->data = traza_pool_data(pool, channel, 0);
		lane->owner = TRAZA_OWNER_IDLE | (uint64_t)number << 32;
		lane->chunk_size = channel->chunk_size;
		lane->starved_until = 0;
		lane->mapped = 0;
		atomic_store_explicit(&lane->chunk_count, channel->chunk_count,
				      memory_order_release);
	}
	atomic_store_explicit(&joined->number, number, memory_order_release);
}

static void cover(struct traza_attachment *attachment)
{
	/* Should this fail, the pool stays mapped, which does no harm. */
	(void)mmap(attachment->pool, attachment->range, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0);
}

/* Seals this process's idle chunks, so that no thread can get into one. False if one is inside. */
static bool give_up_chunks(struct traza_attachment *attachment, uint32_t number)
{
	bool all = true;

	for (uint32_t c = 0; number && c < attachment->shape.channel_count; c++) {
		const struct traza_channel_shape *channel = &attachment->shape.channels[c];
		struct traza_chunk *chunks = traza_pool_chunks(attachment->pool, channel);

		for (uint32_t i = 0; i < channel->chunk_count; i++) {
			uint64_t owner = atomic_load(&chunks[i].owner);

			if (traza_owner_process(owner) == number &&
			    ((owner & TRAZA_OWNER_STATE) != TRAZA_OWNER_IDLE ||
			     !atomic_compare_exchange_strong(&chunks[i].owner, &owner,
							     TRAZA_OWNER_SEALED)))
				all = false;
		}
	}
	return all;
}

static bool is_held(size_t index)
{
	for (size_t shard = 0; shard < TRAZA_USER_SHARDS; shard++) {
		if (atomic_load(&traza_self.users[shard][index]))
			return true;
	}
	return false;
}

/* With @force, a range that a thread may still write to is covered and then never used again. */
static void reap(struct traza_attachment *attachment, bool force)
{
	size_t index = traza_attachment_index(attachment);
	__auto_type joined = &traza_self.joined[index];
	bool held = is_held(index);
	bool clear = give_up_chunks(attachment, joined->number);

	if (held || (!clear && !force))
		return;
	cover(attachment);
	if (!clear)
		attachment->range = 0;
	if (joined->anchor)
		munmap(joined->anchor, 1);
	joined->anchor = NULL;
	joined->number = 0;
	attachment->state = TRAZA_ATTACHMENT_UNUSED;
	traza_process.attached--;
}

static void end(struct traza_attachment *attachment)
{
	struct traza_rules_bank *rules = TRAZA_MOVE(attachment->rules);

	traza_process.live[attachment->place] = NULL;
	/* Pairs with traza_attachment_hold(): either it sees this, or reap() sees its count. */
	attachment->state = TRAZA_ATTACHMENT_ENDED;
	for (size_t i = 0; i < TRAZA_CHANNELS_MAX; i++)
		lanes_of(attachment)[i].chunk_count = 0;
	munmap(rules, sizeof(*rules));
}

void traza_attachments_review(void)
{
	for (size_t i = 0; i < TRAZA_ATTACHMENTS_MAX; i++) {
		struct traza_attachment *attachment = &traza_process.attachments[i];

		if (attachment->state == TRAZA_ATTACHMENT_LIVE) {
			if (atomic_load(&attachment->slot->id) == attachment->shape.id)
				copy_rules(attachment);
			else
				end(attachment);
		}
		if (attachment->state == TRAZA_ATTACHMENT_ENDED)
			reap(attachment, false);
	}
}

void traza_attachments_move(void)
{
	for (size_t i = 0; i < TRAZA_ATTACHMENTS_MAX; i++) {
		struct traza_attachment *attachment = &traza_process.attachments[i];
		/* From no bytes: a second mapping of the same pages. */
		void *twin = attachment->state == TRAZA_ATTACHMENT_UNUSED
				     ? MAP_FAILED
				     : mremap(attachment->pool, 0, attachment->shape.size,
					      MREMAP_MAYMOVE);

		if (twin == MAP_FAILED)
			continue;
		cover(attachment);
		attachment->pool = twin;
		attachment->range = attachment->shape.size;
	}
}

/* Prefers the smallest range that holds @size bytes, and then an attachment with none. */
static struct traza_attachment *find_unused(size_t size)
{
	struct traza_attachment *best = NULL;
	size_t best_cost = 0;

	for (size_t i = 0; i < TRAZA_ATTACHMENTS_MAX; i++) {
		struct traza_attachment *attachment = &traza_process.attachments[i];
		size_t range = attachment->range;
		size_t cost = range >= size ? range - size : SIZE_MAX - (range == 0);

		if (attachment->state == TRAZA_ATTACHMENT_UNUSED && (!best || cost < best_cost)) {
			best = attachment;
			best_cost = cost;
		}
	}
	return best;
}

static struct traza_attachment *find_or_force(size_t size)
{
	struct traza_attachment *found = find_unused(size);

	for (size_t i = 0; !found && i < TRAZA_ATTACHMENTS_MAX; i++) {
		if (traza_process.attachments[i].state == TRAZA_ATTACHMENT_ENDED)
			reap(&traza_process.attachments[i], true);
		found = find_unused(size);
	}
	return found;
}

/* Returns 0, or a negative errno value: -EPROTO for a pool that this library cannot use. */
static int map_pool(int fd, uint64_t id, uint64_t size, struct traza_attachment **out)
{
	struct traza_pool_shape shape;

	if (traza_sys_read(fd, &shape, sizeof(shape)) != sizeof(shape) || shape.id != id ||
	    !traza_pool_shape_valid(&shape, size))
		return -EPROTO;

	uint64_t boot = traza_identity_boot();

	if (boot && shape.boot && boot != shape.boot)
		return -ESTALE;
	if (!traza_clock_adopt(shape.clock))
		return -EPROTO;
	shape.clock = traza_clock_kind_of(shape.clock); /* as events need it */

	struct traza_attachment *attachment = find_or_force(shape.size);

	if (!attachment)
		return -EBUSY;

	bool reuse = attachment->range >= shape.size;
	void *pool = mmap(reuse ? attachment->pool : NULL, shape.size, READ_WRITE,
			  MAP_SHARED | (reuse ? MAP_FIXED : 0), fd, 0);

	if (pool == MAP_FAILED)
		return -errno;
	if (!reuse)
		attachment->range = shape.size;
	attachment->pool = pool;
	attachment->shape = shape;
	if (!copy_rules(attachment)) {
		cover(attachment);
		return -EPROTO;
	}
	*out = attachment;
	return 0;
}

static void refuse(struct traza_gate_slot *slot, uint64_t id, int result)
{
	enum traza_refusal why = result == -EPROTO  ? TRAZA_REFUSAL_VERSION
				 : result == -EBUSY ? TRAZA_REFUSAL_CROWDED
						    : TRAZA_REFUSAL_SYSTEM;

	/* It tries again in every generation, and is still one process. */
	uint16_t *refused = &traza_self.refused[slot - traza_process.gate->slots];
	uint16_t tag = (uint16_t)(id % UINT16_MAX + 1);

	if (atomic_load(&slot->id) != id || *refused == tag)
		return;
	*refused = tag;
	if (why == TRAZA_REFUSAL_SYSTEM)
		atomic_store(&slot->refused_errno, (uint32_t)-result);
	atomic_fetch_add(&slot->refused[why], 1);
}

void traza_attachment_make(struct traza_gate_slot *slot, uint64_t id, uint32_t generation)
{
	static uint16_t serial;
	struct traza_attachment *attachment = NULL;
	uint8_t place = 0;
	uint64_t size = 0;

	while (place < TRAZA_RECORDINGS_MAX && traza_process.live[place])
		place++;

	int fd = place < TRAZA_RECORDINGS_MAX ? traza_process_open_pool(id, O_RDWR, &size) : -EBUSY;
	int result = fd < 0 ? fd : map_pool(fd, id, size, &attachment);

	if (fd >= 0)
		traza_sys_close(fd);
	if (!attachment) {
		refuse(slot, id, result);
		return;
	}
	attachment->place = place;
	attachment->since = generation;
	attachment->slot = slot;
	attachment->serial = ++serial;
	traza_process.attached++;
	attachment->state = TRAZA_ATTACHMENT_LIVE;
	traza_process.live[place] = attachment;
	traza_attachment_join(attachment);
	traza_pool_wake_recorder(attachment->pool);
}

uint32_t traza_attachment_join_late(struct traza_attachment *attachment)
{
	struct traza_guard guard;

	traza_guard_enter(&guard);
	if (traza_lock_take()) {
		traza_attachment_join(attachment);
		traza_lock_release();
	}
	traza_guard_leave(&guard);
	return atomic_load(&traza_self.joined[traza_attachment_index(attachment)].number);
}

struct traza_attachment *traza_attachment_hold(unsigned int place, uint16_t serial)
{
	return traza_attachment_hold_as(place, serial, traza_thread_shard());
}

void traza_attachment_release(struct traza_attachment *attachment)
{
	traza_attachment_release_as(attachment, traza_thread_shard());
}
