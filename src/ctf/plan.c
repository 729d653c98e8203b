#include "ctf/plan.h"

#include "ctf/arena.h"

#define MAX_STEPS 256 /* an event that needs more is rare enough to go the general way */

struct compiler {
	struct traza_step steps[MAX_STEPS];
	size_t count;
	uint64_t skip;	/* bytes passed since the last step */
	uint64_t known; /* where the last step ends is a multiple of this many bytes */
	uint32_t values;
};

static bool emit(struct compiler *compiler, enum traza_step_code code, uint32_t operand,
		 const struct traza_field_class *class)
{
	if (compiler->count == MAX_STEPS || compiler->skip > TRAZA_MAX_EVENT_BYTES)
		return false;
	compiler->steps[compiler->count++] =
		(struct traza_step){ code, (uint32_t)compiler->skip, operand, class };
	compiler->skip = 0;
	compiler->known = code == TRAZA_STEP_ALIGN ? operand : 1;
	return true;
}

static bool compile_alignment(struct compiler *compiler, const struct traza_field_class *class)
{
	uint32_t bytes = MAX(class->alignment / 8, 1);

	if (bytes > compiler->known)
		return emit(compiler, TRAZA_STEP_ALIGN, bytes, NULL);
	compiler->skip = TRAZA_ALIGN_UP(compiler->skip, bytes);
	return true;
}

/* The bytes in each element of a string, blob or array; 0 if a plan cannot pass them blindly. */
static uint32_t element_bytes(const struct traza_field_class *class)
{
	const struct traza_field_class *element = class->element;

	if (!traza_field_is_array(class))
		return class->encoding == TRAZA_UTF8;
	if (!traza_field_is_fixed(element) || element->slot || element->roles ||
	    element->bits % 8 || traza_field_stride(element) != element->bits)
		return 0;
	return element->bits / 8;
}

static bool compile(struct compiler *compiler, const struct traza_field_class *class)
{
	if (!class)
		return true;
	if (class->roles || ++compiler->values > TRAZA_MAX_EVENT_VALUES ||
	    !compile_alignment(compiler, class))
		return false;

	switch (class->kind) {
	case TRAZA_FIELD_INTEGER:
	case TRAZA_FIELD_BOOL:
	case TRAZA_FIELD_BIT_ARRAY:
	case TRAZA_FIELD_FLOAT:
		compiler->skip += class->bits / 8;
		return class->bits % 8 == 0 &&
		       (!class->slot || emit(compiler, TRAZA_STEP_LOAD, 0, class));
	case TRAZA_FIELD_STRING:
		return class->encoding == TRAZA_UTF8 && emit(compiler, TRAZA_STEP_STRING, 0, NULL);
	case TRAZA_FIELD_STATIC_STRING:
	case TRAZA_FIELD_STATIC_BLOB:
	case TRAZA_FIELD_STATIC_ARRAY:
		compiler->skip += class->length * element_bytes(class);
		return class->length <= TRAZA_MAX_EVENT_BYTES && element_bytes(class);
	case TRAZA_FIELD_DYNAMIC_STRING:
	case TRAZA_FIELD_DYNAMIC_BLOB:
	case TRAZA_FIELD_DYNAMIC_ARRAY:
		return element_bytes(class) &&
		       emit(compiler, TRAZA_STEP_SEQUENCE, element_bytes(class), class);
	case TRAZA_FIELD_STRUCT:
		for (uint32_t i = 0; i < class->member_count; i++) {
			if (!compile(compiler, class->members[i].class))
				return false;
		}
		return true;
	default:
		return false;
	}
}

/* Calls @visit on @class and on every class in it, until one call returns true. */
static bool any_class(const struct traza_field_class *class,
		      bool (*visit)(const struct traza_field_class *class, void *context),
		      void *context)
{
	if (!class)
		return false;
	for (uint32_t i = 0; i < class->member_count; i++) {
		if (any_class(class->members[i].class, visit, context))
			return true;
	}
	return visit(class, context) || any_class(class->element, visit, context);
}

static bool raise_slot_count(const struct traza_field_class *class, void *context)
{
	uint32_t *count = context;

	*count = MAX(*count, class->slot ? class->slot + 1 : 0);
	return false;
}

/* Marks the slots that an event header fills with a number that no other header has. */
struct header_slots {
	size_t *marks;
	size_t mark;
};

static bool mark_slot(const struct traza_field_class *class, void *context)
{
	struct header_slots *slots = context;

	if (class->slot)
		slots->marks[class->slot] = slots->mark;
	return false;
}

static bool reads_marked_slot(const struct traza_field_class *class, void *context)
{
	const struct header_slots *slots = context;

	return slots->marks[class->source_slot] == slots->mark;
}

/* What the kinds of one stream class share: the steps that pass its common context. */
struct prologue {
	struct compiler compiler;
	bool compiled;
	bool reads_header;
	struct header_slots slots;
};

static struct traza_error *plan_kind(struct traza_kind *kind, struct prologue *prologue,
				     struct traza_layout *layout)
{
	const struct traza_event_class *class = kind->class;
	struct compiler *compiler = &prologue->compiler;

	kind->layout = layout;
	kind->reads_header =
		prologue->reads_header ||
		any_class(class->specific_context, reads_marked_slot, &prologue->slots) ||
		any_class(class->payload, reads_marked_slot, &prologue->slots);
	if (!prologue->compiled || !compile(compiler, class->specific_context) ||
	    !compile(compiler, class->payload) || !emit(compiler, TRAZA_STEP_END, 0, NULL))
		return NULL;
	kind->plan = traza_arena_copy(kind->trace->model->arena, compiler->steps, compiler->count,
				      sizeof(*kind->plan));
	if (!kind->plan)
		return traza_error_nomem();
	if (class->id < layout->route_count && !kind->reads_header) {
		uint32_t bytes = compiler->count == 1 ? kind->plan->skip : TRAZA_SIZE_VARIES;

		layout->routes[class->id] = (struct traza_route){ kind, bytes };
	}
	return NULL;
}

static struct traza_error *plan_stream(struct traza_trace *trace,
				       const struct traza_stream_class *stream,
				       struct header_slots slots)
{
	struct traza_layout *layout = &trace->layouts[stream->index];
	struct prologue prologue = { .compiler.known = 1, .slots = slots };
	struct compiler *compiler = &prologue.compiler;

	any_class(stream->packet_context, raise_slot_count, &trace->packet_slots);
	any_class(stream->event_header, mark_slot, &slots);
	traza_plan_header(layout, stream->event_header);
	prologue.reads_header = any_class(stream->common_context, reads_marked_slot, &slots);
	prologue.compiled = compile(compiler, stream->common_context);

	/* Ids far above the number of classes go the general way, so that the table stays small. */
	for (size_t i = 0; i < stream->event_count; i++) {
		if (stream->events[i]->id < stream->event_count * 16 + 256)
			layout->route_count = (size_t)stream->events[i]->id + 1;
	}
	layout->routes = traza_arena_alloc(trace->model->arena, layout->route_count + 1,
					   sizeof(*layout->routes));
	if (!layout->routes)
		return traza_error_nomem();

	size_t count = compiler->count;
	uint64_t skip = compiler->skip;
	uint64_t known = compiler->known;
	uint32_t values = compiler->values;

	for (size_t i = 0; i < stream->event_count; i++) {
		compiler->count = count;
		compiler->skip = skip;
		compiler->known = known;
		compiler->values = values;
		TRAZA_TRY(plan_kind(&trace->kinds[stream->events[i]->index], &prologue, layout));
	}
	return NULL;
}

struct traza_error *traza_plan_trace(struct traza_trace *trace)
{
	const struct traza_model *model = trace->model;
	TRAZA_AUTO(heap) size_t *marks = calloc(model->slot_count + 1, sizeof(*marks));

	trace->layouts =
		traza_arena_alloc(model->arena, model->stream_count + 1, sizeof(*trace->layouts));
	if (!marks || !trace->layouts)
		return traza_error_nomem();
	any_class(model->packet_header, raise_slot_count, &trace->packet_slots);
	for (size_t i = 0; i < model->stream_count; i++)
		TRAZA_TRY(plan_stream(trace, model->streams[i],
				      (struct header_slots){ marks, i + 1 }));
	return NULL;
}
