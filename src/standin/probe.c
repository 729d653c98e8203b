/*
 * A generated probe can hand its fields over in two ways. To a filter it gives all of them at once,
 * which is fastest, and the only way to see hidden ones; but what they point at may be a temporary
 * that has gone by then. To a buffer it gives one at a time, while it lasts. So an event of numbers
 * takes the first way, and any other the second, after the first if it has hidden fields.
 */
#include "standin/probe.h"

#include <errno.h>
#include <lttng/ust-ringbuffer-context.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "standin/stage.h"

#define COMPLAINT_WORDS 8

void traza_ust_complain(const char *const *words)
{
	struct iovec parts[COMPLAINT_WORDS];
	int saved_errno = errno;
	int count = 0;

	for (; words[count] && count < COMPLAINT_WORDS; count++)
		parts[count] = (struct iovec){ (char *)words[count], strlen(words[count]) };
	syscall(SYS_writev, STDERR_FILENO, parts, count);
	errno = saved_errno;
}

static bool is_plain(const struct traza_class_record *record)
{
	const struct traza_packed_field *field = traza_packed_fields(record);

	for (size_t i = 0; i < record->packed.count; i++) {
		if (field[i].shape > TRAZA_PACKED_STRING || field[i].flags & TRAZA_PACKED_HIDDEN)
			return false;
	}
	return true;
}

static void describe(struct traza_packed_source *source, struct traza_class_record *record)
{
	struct traza_ust_probe *probe = TRAZA_UST_OWNER(source, traza_ust_probe, hook.source);
	const struct lttng_ust_event_desc *event = probe->event;

	if (traza_ust_describe(NULL, event->probe_desc->provider_name, event->event_name, event,
			       record))
		probe->plain_below = is_plain(record) ? TRAZA_PAYLOAD_SIZE_MAX : 0;
	else
		traza_ust_complain((const char *[]){
			"traza: warning: ", record->name,
			" is recorded without its fields: it has over 256, over 32 KiB of arrays, two of one name, or a type that Traza does not know\n",
			NULL });
}

/* A filter gets each number in 64 bits and in this machine's order, and each float as a double. */
TRAZA_INLINE uint64_t scalar_at(const struct traza_packed_field *field, const char *at)
{
	union {
		uint64_t bits;
		double value;
	} wide;
	union {
		float value;
		uint32_t bits;
	} single;

	memcpy(&wide, at, sizeof(wide));
	if (TRAZA_LIKELY(field->type != TRAZA_TYPE_FLOAT))
		return traza_packed_turn(field, wide.bits);
	single.value = (float)wide.value;
	return single.bits;
}

/*
 * Each word is stored whole, since libtraza loads it so: a load that spans two stores would have to
 * wait for them.
 */
static TRAZA_NOINLINE void take_scalars(struct traza_class *class, const char *given)
{
	const struct traza_class_record *record = traza_class_record(class);
	const struct traza_packed_field *field = traza_packed_fields(record);
	uint64_t words[class->fixed_size / 8 + 2];
	uint64_t word = 0;
	size_t size = 0;

	for (size_t i = 0, count = record->packed.count; i < count; i++, field++) {
		unsigned int used = size % 8 * 8;
		uint64_t value = scalar_at(field, given + 8 * i) << (64 - 8 * field->width);

		if (TRAZA_LITTLE_ENDIAN)
			value >>= 64 - 8 * field->width;
		words[size / 8] = word |= TRAZA_LITTLE_ENDIAN ? value << used : value >> used;
		size += field->width;
		if (used + 8 * field->width >= 64)
			words[size / 8] = word = TRAZA_LITTLE_ENDIAN ? value >> 1 >> (63 - used)
								     : value << 1 << (63 - used);
	}
	traza_packed_emit_whole(class, words, size);
}

/* An array or a sequence is a count and an address. A sequence's length has no place of its own. */
static void stage_hidden(struct traza_stage *stage, const struct traza_class_record *record,
			 const char *given)
{
	const struct traza_packed_field *field = traza_packed_fields(record);
	const struct traza_packed_field *end = field + record->packed.count;

	for (; field < end; field++) {
		bool is_length = field + 1 < end && field[1].shape == TRAZA_PACKED_SEQUENCE;
		char scalar[8] = { 0 };
		const void *bytes = scalar;
		unsigned long count = TRAZA_EVENT_SIZE_MAX;

		if (field->shape != TRAZA_PACKED_SCALAR) {
			if (field->shape != TRAZA_PACKED_STRING) {
				memcpy(&count, given, sizeof(count));
				given += sizeof(count);
			}
			memcpy(&bytes, given, sizeof(bytes));
			given += sizeof(bytes);
		} else if (!is_length) {
			traza_put_integer(scalar, scalar_at(field, given), field->width);
			given += sizeof(uint64_t);
		}
		if (!(field->flags & TRAZA_PACKED_HIDDEN))
			continue;
		if (field->shape == TRAZA_PACKED_STRING)
			count = strnlen(bytes, count);
		traza_stage_put(stage, bytes, MIN(count, SIZE_MAX / 8) * field->width);
	}
}

/* The stage gets to event_reserve() in place of the caller's address, which is of no use here. */
static TRAZA_NOINLINE int take_hidden(struct traza_class *class, const char *given,
				      struct lttng_ust_probe_ctx *probe_context)
{
	struct traza_stage *stage = traza_stage_open(class);

	if (!stage)
		return LTTNG_UST_EVENT_FILTER_REJECT;
	traza_stage_begin_hidden(stage);
	stage_hidden(stage, traza_class_record(class), given);
	traza_stage_end_hidden(stage);
	probe_context->ip = stage;
	return LTTNG_UST_EVENT_FILTER_ACCEPT;
}

/* An event of numbers is recorded here, so the probe is told to go no further. */
static int run_filter(const struct lttng_ust_event_common *common, const char *given,
		      struct lttng_ust_probe_ctx *probe_context, TRAZA_UNUSED void *filter_context)
{
	struct traza_ust_probe *probe = TRAZA_UST_OWNER(common, traza_ust_probe, common);

	if (!traza_ust_hook_wanted(&probe->hook))
		return LTTNG_UST_EVENT_FILTER_REJECT;

	struct traza_class *class = probe->hook.source.class;

	if (!probe->only_scalars)
		return take_hidden(class, given, probe_context);
	if (!class->plain_words || !traza_packed_try_words(class, given))
		take_scalars(class, given);
	return LTTNG_UST_EVENT_FILTER_REJECT;
}

static TRAZA_NOINLINE int reserve_any(struct lttng_ust_ring_buffer_ctx *context,
				      struct traza_ust_probe *probe)
{
	if (probe->common.eval_filter)
		context->priv = context->probe_ctx->ip;
	else if (traza_ust_hook_wanted(&probe->hook))
		context->priv = (void *)traza_stage_open(probe->hook.source.class);
	return context->priv ? 0 : -EAGAIN;
}

static int event_reserve(struct lttng_ust_ring_buffer_ctx *context)
{
	struct traza_ust_probe *probe =
		TRAZA_UST_OWNER(context->client_priv, traza_ust_probe, recorder);

	if (TRAZA_LIKELY(traza_packed_is_on(&probe->hook.source) &&
			 context->data_size < probe->plain_below)) {
		context->priv = (void *)traza_stage_open_plain(probe->hook.source.class);
		if (TRAZA_LIKELY(context->priv))
			return 0;
	}
	return reserve_any(context, probe);
}

static void event_write(struct lttng_ust_ring_buffer_ctx *context, const void *bytes, size_t size,
			TRAZA_UNUSED size_t alignment)
{
	traza_stage_put_bytes((void *)context->priv, bytes, size);
}

static void event_text(struct lttng_ust_ring_buffer_ctx *context, const char *text, size_t size)
{
	traza_stage_put((void *)context->priv, text, size);
}

static void event_string(struct lttng_ust_ring_buffer_ctx *context, const char *text, size_t size)
{
	traza_stage_put_string((void *)context->priv, text, size - 1);
}

static void event_commit(struct lttng_ust_ring_buffer_ctx *context)
{
	traza_stage_finish((void *)context->priv);
}

/* One channel of one session, which are always on, serves every probe. */
static struct lttng_ust_session session = { .struct_size = sizeof(session), .active = 1 };

static struct lttng_ust_channel_buffer_ops operations = {
	.struct_size = sizeof(operations),
	.event_reserve = event_reserve,
	.event_commit = event_commit,
	.event_write = event_write,
	.event_strcpy = event_string,
	.event_pstrcpy_pad = event_text,
};

static struct lttng_ust_channel_common channel_common = {
	.struct_size = sizeof(channel_common),
	.type = LTTNG_UST_CHANNEL_TYPE_BUFFER,
	.enabled = 1,
	.session = &session,
};

static struct lttng_ust_channel_buffer channel = {
	.struct_size = sizeof(channel),
	.parent = &channel_common,
	.ops = &operations,
};

/* A probe aborts the program if it is to give such a field to a filter. */
static bool is_too_wide(const struct lttng_ust_type_common *type)
{
	if (type->type == lttng_ust_type_enum)
		type = ((const struct lttng_ust_type_enum *)type)->container_type;
	return type->type == lttng_ust_type_integer &&
	       ((const struct lttng_ust_type_integer *)type)->size > 64;
}

void traza_ust_probe_init(struct traza_ust_probe *probe, const struct lttng_ust_event_desc *event)
{
	const struct lttng_ust_tracepoint_class *class = event->tp_class;
	bool only_scalars = true;
	bool hides = false;
	bool too_wide = false;

	for (size_t i = 0; i < class->nr_fields; i++) {
		enum lttng_ust_type type = class->fields[i]->type->type;

		only_scalars &= type == lttng_ust_type_integer || type == lttng_ust_type_float ||
				type == lttng_ust_type_enum;
		hides |= class->fields[i]->nowrite;
		too_wide |= is_too_wide(class->fields[i]->type);
	}
	*probe = (struct traza_ust_probe){
		.hook = { .probes = { { class->probe_callback, &probe->common } },
			  .describe = describe },
		.common = { .struct_size = sizeof(probe->common),
			    .type = LTTNG_UST_EVENT_TYPE_RECORDER,
			    .child = &probe->recorder,
			    .enabled = 1,
			    .eval_filter = (only_scalars || hides) && !too_wide,
			    .run_filter = run_filter },
		.recorder = { .struct_size = sizeof(probe->recorder),
			      .parent = &probe->common,
			      .chan = &channel },
		.event = event,
		.only_scalars = only_scalars && !hides,
	};
}
