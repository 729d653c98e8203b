#include "standin/stage.h"

#include <errno.h>
#include <sys/mman.h>

#include "tracer/payload.h"

#define HIDDEN_AT TRAZA_EVENT_SIZE_MAX /* where hidden fields wait for the others */
#define ABSURD_SIZE ((size_t)1 << 31)

struct traza_stage traza_stages[TRAZA_STAGES];

static struct traza_stage *take(void)
{
	for (uint32_t i = 0; i < TRAZA_STAGES; i++) {
		struct traza_stage *stage = traza_stage_try(i);

		if (stage)
			return stage;
	}

	int saved_errno = errno;
	struct traza_stage *stage = mmap(NULL, sizeof(*stage), PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	errno = saved_errno;
	if (stage == MAP_FAILED)
		return NULL;
	stage->mapped = true;
	return stage;
}

static void start_over(struct traza_stage *stage, uint8_t hidden)
{
	const struct traza_class_record *record = traza_class_record(stage->class);

	stage->cut = false;
	stage->hidden = hidden;
	stage->next = traza_packed_fields(record);
	stage->end = stage->next + record->packed.count;
	stage->size = hidden ? HIDDEN_AT : 0;
	stage->spare = TRAZA_PAYLOAD_SIZE_MAX - stage->class->fixed_size;
}

struct traza_stage *traza_stage_open(struct traza_class *class)
{
	struct traza_stage *stage = take();

	if (!stage) {
		traza_packed_drop(class);
		return NULL;
	}
	stage->class = class;
	stage->at = NULL;
	stage->hidden_size = 0;
	start_over(stage, 0);
	return stage;
}

/* Takes what is to be had of @size bytes, in whole elements. */
static size_t allow(struct traza_stage *stage, size_t size, size_t width)
{
	if (size > stage->spare) {
		size = stage->spare - stage->spare % width;
		stage->cut = true;
	}
	stage->spare -= size;
	return size;
}

/* The length that stands before it is made true, also if its type is too narrow. */
static size_t fit_sequence(struct traza_stage *stage, const struct traza_packed_field *field,
			   size_t size)
{
	const struct traza_packed_field *length = field - 1;
	uint64_t most = UINT64_MAX >> (64 - 8 * length->width);
	unsigned int shift = (unsigned int)__builtin_ctz(field->width);

	stage->cut |= size >> shift > most;
	/* Such as the -1 of a failed read(). LTTng drops that event, and reads none of it. */
	if (size >= ABSURD_SIZE) {
		stage->cut = true;
		size = 0;
	}
	size = allow(stage, (size_t)MIN(size >> shift, most) << shift, field->width);
	traza_put_integer(stage->bytes + stage->size - length->width,
			  traza_packed_turn(length, size >> shift), length->width);
	return size;
}

static size_t put_other(struct traza_stage *stage, const struct traza_packed_field *field,
			const char *bytes, size_t size)
{
	char *at = stage->bytes + stage->size;

	if (field->shape == TRAZA_PACKED_STRING)
		return (size_t)(traza_chars_put(at, bytes, allow(stage, size, 1)) - at);
	size = field->shape == TRAZA_PACKED_ARRAY ? (size_t)field->length * field->width
						  : fit_sequence(stage, field, size);

	size_t given = !bytes ? 0 : field->flags & TRAZA_PACKED_TEXT ? strnlen(bytes, size) : size;

	if (given)
		memcpy(at, bytes, given);
	if (given < size)
		memset(at + given, 0, size - given);
	return size;
}

void traza_stage_put(struct traza_stage *stage, const void *bytes, size_t size)
{
	const struct traza_packed_field *field = stage->next;

	while (field < stage->end && (field->flags & TRAZA_PACKED_HIDDEN) != stage->hidden)
		field++;
	if (field == stage->end)
		return;
	stage->next = field + 1;
	if (field->shape == TRAZA_PACKED_SCALAR)
		stage->size +=
			traza_stage_copy_scalar(stage->bytes + stage->size, bytes, field->width);
	else
		stage->size += put_other(stage, field, bytes, size);
}

void traza_stage_begin_hidden(struct traza_stage *stage)
{
	start_over(stage, TRAZA_PACKED_HIDDEN);
}

void traza_stage_end_hidden(struct traza_stage *stage)
{
	stage->hidden_size = stage->size - HIDDEN_AT;
	start_over(stage, 0);
}

void traza_stage_close(struct traza_stage *stage)
{
	uint64_t values[TRAZA_PACKED_VALUES] = {
		[TRAZA_PACKED_BYTES] = (uintptr_t)stage->bytes,
		[TRAZA_PACKED_SIZE] = stage->size,
		[TRAZA_PACKED_SIZE_WITH_HIDDEN] = stage->size + stage->hidden_size,
		[TRAZA_PACKED_WAS_CUT] = stage->cut,
	};

	if (stage->hidden_size)
		memmove(stage->bytes + stage->size, stage->bytes + HIDDEN_AT, stage->hidden_size);
	traza_packed_emit(stage->class, values);
	if (stage->mapped)
		munmap(stage, sizeof(*stage));
	else
		traza_stage_free(stage);
}
