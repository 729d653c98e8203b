#include "record/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "base/units.h"
#include "pool/identity.h"
#include "record/mapping.h"
#include "record/room.h"

#define PAGE 4096
#define AREA_ALIGNMENT (64 << 10) /* the largest page */
#define CHUNKS_WANTED 128
#define CHUNK_SIZE_WANTED (256 << 10) /* past this, larger writes gain nothing */
#define CHUNKS_SEARCHED 4096	      /* past this, chunks grow, since writers search them */

static void shape_channel(struct traza_channel_shape *channel, uint64_t bytes)
{
	uint64_t size = MIN(bytes / CHUNKS_WANTED, CHUNK_SIZE_WANTED);

	size = MIN(MAX(size, bytes / CHUNKS_SEARCHED), TRAZA_CHUNK_SIZE_MAX);
	size = MAX(size, TRAZA_CHUNK_SIZE_MIN) / PAGE * PAGE;
	channel->chunk_size = (uint32_t)size;
	channel->chunk_count = (uint32_t)MIN(MAX(bytes / size, TRAZA_CHUNKS_MIN), TRAZA_CHUNKS_MAX);
}

/* Channels that name no size get @usual bytes. */
static void lay_out(struct traza_pool_shape *shape, const struct traza_channel_spec *channels,
		    uint64_t usual)
{
	uint64_t at = TRAZA_ALIGN_UP((uint64_t)sizeof(struct traza_pool), PAGE);

	for (uint32_t i = 0; i < shape->channel_count; i++) {
		struct traza_channel_shape *channel = &shape->channels[i];

		shape_channel(channel, channels[i].buffer ? channels[i].buffer : usual);
		channel->full = channels[i].full;
		channel->annex_size = channels[i].annex_size;
		channel->table_at = at;
		at += channel->chunk_count * sizeof(struct traza_chunk);
	}
	for (uint32_t i = 0; i < shape->channel_count; i++) {
		struct traza_channel_shape *channel = &shape->channels[i];

		channel->data_at = TRAZA_ALIGN_UP(at, AREA_ALIGNMENT);
		at = traza_channel_annex_at(channel) + channel->annex_size;
	}
	shape->size = at;
}

static struct traza_error *too_large(const struct traza_runtime *runtime, uint64_t wanted,
				     struct traza_room room)
{
	uint64_t overhead =
		sizeof(struct traza_pool) + (uint64_t)TRAZA_CHANNELS_MAX * AREA_ALIGNMENT;
	uint64_t fits = MIN(room.bytes > overhead ? (room.bytes - overhead) / 100 * 95 : 0,
			    TRAZA_BUFFER_MAX);
	bool mebibytes = fits >= (1 << 20);
	struct traza_error *err =
		traza_error_new(TRAZA_ERR_FAILED, "a buffer of %s does not fit in %s: %s allows %s",
				traza_size_format(wanted).text, runtime->path, room.limit,
				traza_size_format(room.bytes).text);

	if (fits < TRAZA_BUFFER_MIN)
		return traza_error_hint(
			err, "Even the smallest needs %s. Make room, or set %s to another folder.",
			traza_size_format(overhead + TRAZA_BUFFER_MIN).text, TRAZA_FOLDER_VARIABLE);
	return traza_error_hint(err, "The largest that fits is --buffer %" PRIu64 "%s.",
				fits >> (mebibytes ? 20 : 10), mebibytes ? "M" : "k");
}

static struct traza_error *plan(struct traza_pool_shape *shape, const struct traza_runtime *runtime,
				const struct traza_channel_spec *channels)
{
	struct traza_room room = traza_room_in(runtime->folder);
	uint64_t usual = TRAZA_BUFFER_DEFAULT;
	uint64_t wanted = 0;
	bool beyond = false;

	/* The default leaves half of a small machine's room to others. */
	lay_out(shape, channels, usual);
	while (shape->size > room.bytes / 2 && usual > TRAZA_BUFFER_MIN) {
		usual /= 2;
		lay_out(shape, channels, usual);
	}
	for (uint32_t i = 0; i < shape->channel_count; i++) {
		wanted += MIN(channels[i].buffer ? channels[i].buffer : usual, UINT64_MAX - wanted);
		beyond |= channels[i].buffer > TRAZA_BUFFER_MAX;
	}
	return beyond || shape->size > room.bytes ? too_large(runtime, wanted, room) : NULL;
}

static struct traza_error *allocate(struct traza_buffer *buffer,
				    const struct traza_runtime *runtime)
{
	struct flock alive = { .l_type = F_WRLCK, .l_start = 0, .l_len = 1 };
	int code = fcntl(buffer->fd, F_OFD_SETLK, &alive) == 0 ? 0 : errno;

	/* Real pages, so that a full file system cannot raise SIGBUS in the program. */
	if (code == 0) {
		do
			code = posix_fallocate(buffer->fd, 0, (off_t)buffer->shape.size);
		while (code == EINTR);
	}
	if (code != 0)
		return traza_error_errno(code, "cannot get %s of shared memory in %s",
					 traza_size_format(buffer->shape.size).text, runtime->path);
	return traza_mapping_new(buffer->fd, buffer->shape.size, MAP_SHARED,
				 (void **)&buffer->pool);
}

struct traza_error *traza_buffer_create(struct traza_runtime *runtime, uint64_t id,
					const struct traza_channel_spec *channels, size_t count,
					struct traza_buffer **out)
{
	TRAZA_AUTO(buffer) struct traza_buffer *buffer = malloc(sizeof(*buffer));
	struct traza_file_name name = traza_folder_file_name(TRAZA_POOL_FILE, id);

	if (!buffer)
		return traza_error_nomem();
	*buffer = (struct traza_buffer){
		.fd = -1,
		.shape = { TRAZA_POOL_MAGIC, TRAZA_POOL_VERSION, (uint32_t)count, id },
	};
	TRAZA_TRY(plan(&buffer->shape, runtime, channels));
	buffer->fd = traza_runtime_open_file(runtime, name.text, O_RDWR | O_CREAT | O_EXCL,
					     &(uint64_t){ 0 });
	if (buffer->fd < 0)
		return traza_error_errno(-buffer->fd, "cannot create %s/%s", runtime->path,
					 name.text);

	struct traza_error *err = allocate(buffer, runtime);

	if (err) {
		unlinkat(runtime->folder, name.text, 0);
		return err;
	}
	*out = TRAZA_MOVE(buffer);
	return NULL;
}

void traza_buffer_set_notes(struct traza_buffer *buffer, const struct traza_notes *notes,
			    bool patient)
{
	buffer->shape.boot = traza_identity_boot();
	buffer->shape.patient = patient;
	buffer->shape.clock = traza_clock_code(notes->timebase.kind);
	buffer->shape.frequency = notes->timebase.frequency;
	buffer->pool->shape = buffer->shape;
	memcpy(buffer->pool->notes, notes, sizeof(*notes));
}

static struct traza_error *too_many_rules(void)
{
	return traza_error_new(
		TRAZA_ERR_USAGE,
		"the selectors and filters take more than %d KiB together; use fewer",
		TRAZA_RULES_AREA_SIZE >> 10);
}

struct traza_error *traza_buffer_set_rules(struct traza_buffer *buffer,
					   const struct traza_channel_spec *channels,
					   const struct traza_rules *trigger, bool paused)
{
	uint32_t version = buffer->rules_version + 1;
	struct traza_rules_bank *bank = &buffer->pool->rules[version & 1];
	uint32_t count = buffer->shape.channel_count;
	uint32_t size = 0;

	for (uint32_t i = 0; i < count + (trigger != NULL); i++) {
		const struct traza_rules *rules = i < count ? channels[i].rules : trigger;

		if (rules->size > sizeof(bank->bytes) - size)
			return too_many_rules();
		memcpy(bank->bytes + size, rules, rules->size);
		*(i < count ? &bank->channel_at[i] : &bank->trigger_at) = size;
		size += rules->size;
	}
	bank->size = size;
	bank->paused = paused;
	bank->has_trigger = trigger != NULL;
	buffer->rules_version = version;
	/* Release, pairs with the program's load: the bank is whole. */
	atomic_store_explicit(&buffer->pool->rules_version, version, memory_order_release);
	return NULL;
}

struct traza_error *traza_buffer_add_question(struct traza_buffer *buffer, const void *question,
					      uint32_t size)
{
	struct traza_rules_bank *bank = &buffer->pool->rules[buffer->rules_version & 1];
	uint32_t at = __atomic_load_n(&bank->size, __ATOMIC_RELAXED);

	if ((uint64_t)at + size > sizeof(bank->bytes))
		return too_many_rules();
	memcpy(bank->bytes + at, question, size);
	bank->size = at + size;
	return NULL;
}

bool traza_buffer_process_lives(const struct traza_buffer *buffer, uint32_t number, uint32_t pid)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = number, .l_len = 1 };

	if (buffer->fd < 0)
		return false;
	if (number & TRAZA_PROCESS_UNLOCKED)
		return (int32_t)pid > 0 && (kill((pid_t)pid, 0) == 0 || errno != ESRCH);
	return fcntl(buffer->fd, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

uint64_t traza_buffer_dropped(const struct traza_buffer *buffer, unsigned int channel)
{
	return traza_channel_dropped(&buffer->pool->channels[channel]);
}

static void release_closed(struct traza_buffer *buffer, unsigned int index)
{
	const struct traza_channel_shape *channel = &buffer->shape.channels[index];

	for (uint32_t first = 0, i = 0; i <= channel->chunk_count; i++) {
		if (i < channel->chunk_count &&
		    atomic_load(&traza_buffer_chunk(buffer, index, i)->owner) == TRAZA_OWNER_CLOSED)
			continue;
		if (i > first)
			fallocate(buffer->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				  (off_t)(channel->data_at + (uint64_t)first * channel->chunk_size),
				  (off_t)(i - first) * channel->chunk_size);
		first = i + 1;
	}
}

void traza_buffer_remove(struct traza_buffer *buffer, const struct traza_runtime *runtime)
{
	unlinkat(runtime->folder, traza_folder_file_name(TRAZA_POOL_FILE, buffer->shape.id).text,
		 0);
	traza_book_remove(buffer->book, runtime, buffer->shape.id);
	for (unsigned int i = 0; i < buffer->shape.channel_count; i++)
		release_closed(buffer, i);
}

void traza_buffer_free(struct traza_buffer *buffer)
{
	if (!buffer)
		return;
	traza_book_free(buffer->book);
	traza_mapping_free(buffer->pool);
	traza_fd_cleanup(&buffer->fd);
	free(buffer);
}
