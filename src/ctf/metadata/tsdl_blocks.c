/* The top level of TSDL: the blocks trace, env, clock, stream, event and callsite. */
#include <string.h>

#include "ctf/metadata/tsdl.h"

/* One block while it is being read. */
struct block {
	uint32_t line;
	unsigned int seen; /* a bit for each of its kind's names */
	struct traza_clock_class *clock;
	int64_t negative_cycles;
	struct traza_stream_draft stream;
	struct traza_event_draft event;
};

struct block_kind {
	int keyword;
	const char *word;
	const char *const *names; /* its values, and then its types */
	int first_type;
	unsigned int required;
	struct traza_error *(*begin)(struct traza_draft *draft, struct block *block);
	/* @index is -1 for an unknown name, which CTF says to ignore. */
	struct traza_error *(*set)(const struct traza_tsdl *tsdl, struct block *block, int index,
				   const struct traza_attribute *attribute);
	struct traza_shape **(*scope)(struct traza_draft *draft, struct block *block, int index);
	struct traza_error *(*end)(struct traza_draft *draft, struct block *block);
};

enum {
	TRACE_MAJOR,
	TRACE_MINOR,
	TRACE_ORDER,
	TRACE_UUID,
	TRACE_HEADER
};
static const char *const trace_names[] = { "major", "minor",	     "byte_order",
					   "uuid",  "packet.header", NULL };

static struct traza_error *trace_begin(struct traza_draft *draft, struct block *block)
{
	if (draft->model->major)
		return traza_draft_error(draft, block->line, "there is a second trace block");
	draft->model->major = 1;
	return NULL;
}

static struct traza_error *trace_set(const struct traza_tsdl *tsdl,
				     TRAZA_UNUSED struct block *block, int index,
				     const struct traza_attribute *attribute)
{
	struct traza_draft *draft = tsdl->draft;

	switch (index) {
	case TRACE_MAJOR:
	case TRACE_MINOR:
		if (attribute->negative || attribute->magnitude != (index == TRACE_MAJOR ? 1 : 8))
			return traza_attribute_error(tsdl, attribute,
						     index == TRACE_MAJOR ? "1" : "8");
		return NULL;
	case TRACE_ORDER:
		if (!traza_attribute_is(attribute, "le be network"))
			return traza_attribute_error(tsdl, attribute, "le, be or network");
		draft->big_endian = !traza_attribute_is(attribute, "le");
		return NULL;
	case TRACE_UUID:
		draft->model->has_uuid = true;
		return traza_attribute_uuid(tsdl, attribute, draft->model->uuid);
	default:
		return NULL;
	}
}

static struct traza_shape **trace_scope(struct traza_draft *draft, TRAZA_UNUSED struct block *block,
					TRAZA_UNUSED int index)
{
	return &draft->packet_header;
}

static const char *const no_names[] = { NULL };

static struct traza_error *env_set(const struct traza_tsdl *tsdl, TRAZA_UNUSED struct block *block,
				   TRAZA_UNUSED int index, const struct traza_attribute *attribute)
{
	uint64_t magnitude = attribute->magnitude;
	struct traza_env_entry entry = {
		.name = traza_arena_string(tsdl->draft->model->arena, attribute->name,
					   strlen(attribute->name)),
		.integer = (int64_t)(attribute->negative ? -magnitude : magnitude),
		.is_unsigned = !attribute->negative && magnitude > INT64_MAX,
	};

	TRAZA_NEED(entry.name);
	if (attribute->text)
		TRAZA_TRY(traza_attribute_text(tsdl, attribute, &entry.text));
	return traza_draft_add_env(tsdl->draft, entry);
}

enum {
	CLK_NAME,
	CLK_UUID,
	CLK_DESCRIPTION,
	CLK_FREQ,
	CLK_PRECISION,
	CLK_SECONDS,
	CLK_CYCLES,
	CLK_ABSOLUTE,
	CLK_COUNT
};
static const char *const clock_names[] = {
	"name", "uuid", "description", "freq", "precision", "offset_s", "offset", "absolute", NULL,
};

static struct traza_error *clock_begin(struct traza_draft *draft, struct block *block)
{
	block->clock = TRAZA_ARENA_NEW(draft->model->arena, struct traza_clock_class);
	TRAZA_NEED(block->clock);
	block->clock->frequency = TRAZA_NS_PER_SEC;
	return NULL;
}

static struct traza_error *clock_set(const struct traza_tsdl *tsdl, struct block *block, int index,
				     const struct traza_attribute *attribute)
{
	struct traza_clock_class *clock = block->clock;

	switch (index) {
	case CLK_NAME:
		return traza_attribute_text(tsdl, attribute, &clock->name);
	case CLK_UUID:
		clock->has_uuid = true;
		return traza_attribute_uuid(tsdl, attribute, clock->uuid);
	case CLK_DESCRIPTION:
		return traza_attribute_text(tsdl, attribute, &clock->description);
	case CLK_FREQ:
		if (attribute->negative || !attribute->magnitude)
			return traza_attribute_error(tsdl, attribute, "a number above 0");
		clock->frequency = attribute->magnitude;
		return NULL;
	case CLK_PRECISION:
		return traza_attribute_unsigned(tsdl, attribute, &clock->precision);
	case CLK_SECONDS:
		return traza_attribute_signed(tsdl, attribute, &clock->offset_seconds);
	case CLK_CYCLES: /* LTTng writes a negative one on a board whose date was never set. */
		if (attribute->negative)
			return traza_attribute_signed(tsdl, attribute, &block->negative_cycles);
		return traza_attribute_unsigned(tsdl, attribute, &clock->offset_cycles);
	case CLK_ABSOLUTE:
		return traza_attribute_bool(tsdl, attribute, &clock->unix_epoch);
	default:
		return NULL;
	}
}

/* Moves the whole seconds of the offset out of its cycles. Returns false if they do not fit. */
static bool fold_offset(struct traza_clock_class *clock, int64_t negative_cycles)
{
	uint64_t frequency = clock->frequency;
	uint64_t cycles = negative_cycles ? -(uint64_t)negative_cycles : clock->offset_cycles;
	uint64_t rest = cycles % frequency;

	clock->offset_cycles = negative_cycles && rest ? frequency - rest : rest;
	if (negative_cycles)
		return !__builtin_sub_overflow(clock->offset_seconds,
					       cycles / frequency + (rest != 0),
					       &clock->offset_seconds);
	return !__builtin_add_overflow(clock->offset_seconds, cycles / frequency,
				       &clock->offset_seconds);
}

static struct traza_error *clock_end(struct traza_draft *draft, struct block *block)
{
	if (!fold_offset(block->clock, block->negative_cycles))
		return traza_draft_error(draft, block->line,
					 "the clock's offset does not fit in 64 bits of seconds");
	block->clock->id = block->clock->name;
	return traza_draft_add_clock(draft, block->line, block->clock);
}

enum {
	STREAM_ID,
	STREAM_PACKET_CONTEXT,
	STREAM_EVENT_HEADER,
	STREAM_EVENT_CONTEXT
};
static const char *const stream_names[] = { "id", "packet.context", "event.header", "event.context",
					    NULL };

static struct traza_error *stream_begin(struct traza_draft *draft, struct block *block)
{
	block->stream.place = block->line;
	block->stream.class = TRAZA_ARENA_NEW(draft->model->arena, struct traza_stream_class);
	TRAZA_NEED(block->stream.class);
	return NULL;
}

static struct traza_error *stream_set(const struct traza_tsdl *tsdl, struct block *block, int index,
				      const struct traza_attribute *attribute)
{
	if (index != STREAM_ID)
		return NULL;
	return traza_attribute_unsigned(tsdl, attribute, &block->stream.class->id);
}

static struct traza_shape **stream_scope(TRAZA_UNUSED struct traza_draft *draft,
					 struct block *block, int index)
{
	if (index == STREAM_PACKET_CONTEXT)
		return &block->stream.packet_context;
	return index == STREAM_EVENT_HEADER ? &block->stream.event_header
					    : &block->stream.common_context;
}

static struct traza_error *stream_end(struct traza_draft *draft, struct block *block)
{
	TRAZA_NEED(TRAZA_ARENA_PUSH(draft->scratch, draft->streams, draft->stream_count));
	draft->streams[draft->stream_count - 1] = block->stream;
	return NULL;
}

enum {
	EVENT_NAME,
	EVENT_ID,
	EVENT_STREAM,
	EVENT_LEVEL,
	EVENT_URI,
	EVENT_CONTEXT,
	EVENT_FIELDS
};
static const char *const event_names[] = {
	"name", "id", "stream_id", "loglevel", "model.emf.uri", "context", "fields", NULL,
};

static struct traza_error *event_begin(struct traza_draft *draft, struct block *block)
{
	block->event.place = block->line;
	block->event.class = TRAZA_ARENA_NEW(draft->model->arena, struct traza_event_class);
	TRAZA_NEED(block->event.class);
	return NULL;
}

static struct traza_error *event_set(const struct traza_tsdl *tsdl, struct block *block, int index,
				     const struct traza_attribute *attribute)
{
	struct traza_event_class *class = block->event.class;

	switch (index) {
	case EVENT_NAME:
		return traza_attribute_text(tsdl, attribute, &class->name);
	case EVENT_ID:
		block->event.has_id = true;
		return traza_attribute_unsigned(tsdl, attribute, &class->id);
	case EVENT_STREAM:
		block->event.has_stream_id = true;
		return traza_attribute_unsigned(tsdl, attribute, &block->event.stream_id);
	case EVENT_LEVEL:
		class->has_log_level = true;
		if (attribute->negative)
			return traza_attribute_error(tsdl, attribute,
						     "a number that is not negative");
		return traza_attribute_signed(tsdl, attribute, &class->log_level);
	case EVENT_URI:
		return traza_attribute_text(tsdl, attribute, &class->emf_uri);
	default:
		return NULL;
	}
}

static struct traza_shape **event_scope(TRAZA_UNUSED struct traza_draft *draft, struct block *block,
					int index)
{
	return index == EVENT_CONTEXT ? &block->event.specific_context : &block->event.payload;
}

static struct traza_error *event_end(struct traza_draft *draft, struct block *block)
{
	TRAZA_NEED(TRAZA_ARENA_PUSH(draft->scratch, draft->events, draft->event_count));
	draft->events[draft->event_count - 1] = block->event;
	return NULL;
}

static const struct block_kind kinds[] = {
	{ TRAZA_TOKEN_EVENT, "event", event_names, EVENT_CONTEXT, 1U << EVENT_NAME, event_begin,
	  event_set, event_scope, event_end },
	{ TRAZA_TOKEN_STREAM, "stream", stream_names, STREAM_PACKET_CONTEXT, 0, stream_begin,
	  stream_set, stream_scope, stream_end },
	{ TRAZA_TOKEN_TRACE, "trace", trace_names, TRACE_HEADER,
	  1U << TRACE_MAJOR | 1U << TRACE_MINOR | 1U << TRACE_ORDER, trace_begin, trace_set,
	  trace_scope },
	{ TRAZA_TOKEN_CLOCK, "clock", clock_names, CLK_COUNT, 1U << CLK_NAME, clock_begin,
	  clock_set, NULL, clock_end },
	{ TRAZA_TOKEN_ENV, "env", no_names, 0, 0, NULL, env_set },
	{ TRAZA_TOKEN_CALLSITE, "callsite", no_names },
};

static struct traza_error *read_entry(struct traza_tsdl *tsdl, const struct block_kind *kind,
				      struct block *block)
{
	struct traza_attribute attribute;
	struct traza_shape *shape;
	int index;

	TRAZA_TRY(traza_tsdl_attribute_name(tsdl, &attribute));
	TRAZA_TRY(traza_attribute_find(tsdl, &attribute, kind->names, &block->seen, &index));

	bool is_type =
		index < 0 ? tsdl->token.kind == TRAZA_TOKEN_TYPE_ASSIGN : index >= kind->first_type;

	if (!is_type) {
		TRAZA_TRY(traza_tsdl_attribute_value(tsdl, &attribute));
		return kind->set ? kind->set(tsdl, block, index, &attribute) : NULL;
	}
	if (tsdl->token.kind != TRAZA_TOKEN_TYPE_ASSIGN)
		return traza_tsdl_unexpected(tsdl, "':='");
	TRAZA_TRY(traza_tsdl_advance(tsdl));
	TRAZA_TRY(traza_tsdl_type(tsdl, &shape));
	if (index >= 0) {
		if (shape->class.kind != TRAZA_FIELD_STRUCT)
			return TRAZA_TSDL_ERROR(tsdl, attribute.line, "'%s' must be a struct",
						attribute.name);
		*kind->scope(tsdl->draft, block, index) = shape;
	}
	return traza_tsdl_expect(tsdl, ';');
}

static struct traza_error *read_block(struct traza_tsdl *tsdl, const struct block_kind *kind)
{
	struct block block = { .line = tsdl->token.line };

	if (kind->begin)
		TRAZA_TRY(kind->begin(tsdl->draft, &block));
	TRAZA_TRY(traza_tsdl_advance(tsdl));
	TRAZA_TRY(traza_tsdl_open(tsdl, '{'));
	while (tsdl->token.kind != '}') {
		if (tsdl->token.kind == ';')
			TRAZA_TRY(traza_tsdl_advance(tsdl));
		else if (traza_tsdl_at_declaration(tsdl))
			TRAZA_TRY(traza_tsdl_declaration(tsdl));
		else
			TRAZA_TRY(read_entry(tsdl, kind, &block));
	}
	TRAZA_TRY(traza_tsdl_close(tsdl, '}'));
	TRAZA_TRY(traza_tsdl_expect(tsdl, ';'));

	unsigned int missing = kind->required & ~block.seen;

	if (missing)
		return TRAZA_TSDL_ERROR(tsdl, block.line, "this %s block has no '%s'", kind->word,
					kind->names[__builtin_ctz(missing)]);
	return kind->end ? kind->end(tsdl->draft, &block) : NULL;
}

static struct traza_error *read_top_level(struct traza_tsdl *tsdl)
{
	for (size_t i = 0; i < TRAZA_COUNT(kinds); i++) {
		if (kinds[i].keyword == tsdl->token.kind)
			return read_block(tsdl, &kinds[i]);
	}
	if (tsdl->token.kind == ';')
		return traza_tsdl_advance(tsdl);
	if (tsdl->token.kind < TRAZA_TOKEN_NAME)
		return traza_tsdl_unexpected(tsdl, "a block or a type declaration");
	return traza_tsdl_declaration(tsdl);
}

/* What TSDL lets a file leave out. */
static struct traza_error *fill_defaults(struct traza_draft *draft)
{
	const struct traza_env_entry *tracer = traza_draft_env(draft, "tracer_name");
	bool by_lttng = tracer && tracer->text && strncmp(tracer->text, "lttng", 5) == 0;

	for (size_t i = 0; by_lttng && i < draft->model->clock_count; i++) {
		struct traza_clock_class *clock = draft->model->clocks[i];

		clock->unix_epoch |= strcmp(clock->name, "monotonic") == 0;
	}
	if (!draft->stream_count && draft->event_count && !draft->events[0].has_stream_id) {
		struct block block = { .line = draft->events[0].place };

		TRAZA_TRY(stream_begin(draft, &block));
		TRAZA_TRY(stream_end(draft, &block));
	}
	for (size_t i = 0; i < draft->event_count; i++) {
		struct traza_event_draft *event = &draft->events[i];

		if (event->has_stream_id)
			continue;
		if (draft->stream_count != 1)
			return traza_draft_error(
				draft, event->place,
				"event '%.80s' needs a 'stream_id', as there are %zu streams",
				event->class->name, draft->stream_count);
		event->stream_id = draft->streams[0].class->id;
	}
	return NULL;
}

struct traza_error *traza_tsdl_parse(struct traza_draft *draft, const char *text, size_t length)
{
	struct traza_tsdl tsdl = { .draft = draft, .at = text, .end = text + length, .line = 1 };

	TRAZA_TRY(traza_tsdl_advance(&tsdl));
	while (tsdl.token.kind != TRAZA_TOKEN_END)
		TRAZA_TRY(read_top_level(&tsdl));
	if (!draft->model->major)
		return traza_draft_error(draft, tsdl.line, "the file ends without a trace block");
	return fill_defaults(draft);
}
