#include "gdb/frames.h"

#include <string.h>

#include "output/events.h"
#include "output/json.h"

#define FIRST_STRIDE 4096
#define MAX_MILESTONES 16384
#define EVENTS_PER_BEAT 65536

/* A frame that is later than the one before it, so that its time leads back to it. */
struct milestone {
	uint64_t number;
	int64_t time;
};

/* A tracepoint that wants the events of one kind. */
struct claim {
	size_t tracepoint;
	const struct traza_catch *catch;
};

struct claims {
	bool known;
	struct claim *items; /* the first whose condition holds gets the event */
	size_t count;
};

struct traza_frames {
	struct traza_gdb_tracepoints *tracepoints;
	struct traza_matcher *matchers; /* by tracepoint */
	struct claims *claims;		/* by kind */
	size_t claims_capacity;
	bool live;
	struct traza_reader *reader;
	struct traza_merger *merger;
	struct traza_frames_tally tally;

	struct milestone *milestones;
	size_t milestone_count;
	uint64_t stride;

	uint64_t next; /* the number of the frame that the merger gives next */
	struct traza_frame frame;
	const struct traza_event *event; /* of @frame */
	struct traza_print_options options;
	struct traza_printer printer;
};

static bool has_fields(const struct traza_kind *kind, const char *fields)
{
	const struct traza_field_class *payload = kind->class->payload;

	for (uint32_t i = 0; payload && i < payload->member_count; i++) {
		const struct traza_member *member = &payload->members[i];
		size_t length = strcspn(fields, ",");

		if (!traza_field_is_data(member->class))
			continue;
		if (strlen(member->name) != length || memcmp(member->name, fields, length) != 0)
			return false;
		fields += length + strspn(fields + length, ", ");
	}
	return *fields == '\0';
}

static const struct traza_catch *catch_of(const struct traza_gdb_tracepoint *tracepoint,
					  const struct traza_kind *kind)
{
	for (size_t i = 0; i < tracepoint->catch_count; i++) {
		const struct traza_probe *marker = &tracepoint->catches[i].marker;

		if (strcmp(marker->name, kind->name) == 0 &&
		    (!marker->fields || has_fields(kind, marker->fields)))
			return &tracepoint->catches[i];
	}
	return NULL;
}

static struct traza_error *learn_kind(struct traza_frames *frames, const struct traza_kind *kind)
{
	if (!traza_array_reserve(&frames->claims, &frames->claims_capacity, kind->index + 1,
				 sizeof(*frames->claims)))
		return traza_error_nomem();

	struct claims *claims = &frames->claims[kind->index];
	size_t capacity = 0;

	claims->known = true;
	for (size_t i = 0; i < frames->tracepoints->count; i++) {
		const struct traza_catch *catch = catch_of(&frames->tracepoints->items[i], kind);

		if (!catch)
			continue;
		if (!traza_array_reserve(&claims->items, &capacity, claims->count + 1,
					 sizeof(*claims->items)))
			return traza_error_nomem();
		claims->items[claims->count++] = (struct claim){ i, catch };
	}
	return NULL;
}

/* Makes @event the current frame, if a tracepoint wants it. */
static struct traza_error *assign(struct traza_frames *frames, const struct traza_event *event)
{
	size_t kind = event->kind->index;

	if (kind >= frames->claims_capacity || !frames->claims[kind].known)
		TRAZA_TRY(learn_kind(frames, event->kind));
	for (size_t i = 0; i < frames->claims[kind].count; i++) {
		const struct claim *claim = &frames->claims[kind].items[i];
		struct traza_gdb_tracepoint *tracepoint =
			&frames->tracepoints->items[claim->tracepoint];
		bool wanted = true;

		if (tracepoint->filter.length > 0 && !claim->catch->marker.ends_scope)
			TRAZA_TRY(traza_matcher_test(&frames->matchers[claim->tracepoint], event,
						     TRAZA_NO_DURATION, &wanted));
		if (wanted) {
			frames->frame =
				(struct traza_frame){ frames->next++, tracepoint, claim->catch };
			break;
		}
	}
	return NULL;
}

/* Moves to the next event, which may be no frame. At the end there is no event. */
static struct traza_error *step(struct traza_frames *frames)
{
	frames->frame.tracepoint = NULL;
	TRAZA_TRY(traza_merger_next(frames->merger, &frames->event));
	return frames->event ? assign(frames, frames->event) : NULL;
}

struct traza_error *traza_frames_open(const char *trace, struct traza_gdb_tracepoints *tracepoints,
				      bool live, struct traza_frames **out)
{
	TRAZA_AUTO(frames) struct traza_frames *frames = calloc(1, sizeof(*frames));
	struct traza_pass pass = TRAZA_PASS_ALL;

	if (!frames)
		return traza_error_nomem();
	frames->tracepoints = tracepoints;
	frames->live = live;
	frames->stride = FIRST_STRIDE;
	frames->options.no_delta = true;
	frames->printer.options = &frames->options;
	frames->matchers = calloc(tracepoints->count + 1, sizeof(*frames->matchers));
	frames->milestones = reallocarray(NULL, MAX_MILESTONES, sizeof(*frames->milestones));
	if (!frames->matchers || !frames->milestones)
		return traza_error_nomem();
	for (size_t i = 0; i < tracepoints->count; i++) {
		frames->matchers[i].rules = traza_selection_rules(&tracepoints->items[i].selection);
		tracepoints->items[i].hits = 0;
		tracepoints->items[i].bytes = 0;
	}
	pass.follow = live;
	TRAZA_TRY(traza_reader_open(&trace, 1, &frames->reader));
	TRAZA_TRY(traza_merger_new(frames->reader, &pass, &frames->merger));
	*out = TRAZA_MOVE(frames);
	return NULL;
}

/* When the table is full, every other milestone goes. */
static void add_milestone(struct traza_frames *frames)
{
	struct milestone *all = frames->milestones;

	if (frames->milestone_count > 0 &&
	    frames->frame.number - all[frames->milestone_count - 1].number < frames->stride)
		return;
	if (frames->milestone_count == MAX_MILESTONES) {
		frames->milestone_count /= 2;
		frames->stride *= 2;
		for (size_t i = 0; i < frames->milestone_count; i++)
			all[i] = all[2 * i];
	}
	all[frames->milestone_count++] =
		(struct milestone){ frames->frame.number, frames->event->time };
}

struct traza_error *traza_frames_count(struct traza_frames *frames, struct traza_pulse pulse,
				       struct traza_frames_tally *tally)
{
	int64_t latest = TRAZA_TIME_MIN;

	if (frames->live) {
		TRAZA_TRY(traza_reader_refresh(frames->reader));
		TRAZA_TRY(traza_merger_resume(frames->merger));
	}
	for (uint64_t steps = 1; !frames->tally.passed && frames->next < TRAZA_FRAMES_MAX;
	     steps++) {
		if (steps % EVENTS_PER_BEAT == 0)
			pulse.beat(pulse.context);
		TRAZA_TRY(step(frames));
		if (!frames->event)
			break;
		frames->tally.events++;

		struct traza_gdb_tracepoint *tracepoint = frames->frame.tracepoint;

		if (!tracepoint)
			continue;
		if (frames->event->time > latest || frames->milestone_count == 0) {
			latest = frames->event->time;
			add_milestone(frames);
		}
		tracepoint->bytes += traza_event_size(frames->event);
		if (++tracepoint->hits == tracepoint->pass_count)
			frames->tally.passed = tracepoint->number;
	}
	frames->tally.count = frames->next;
	frames->tally.damage = traza_reader_damage(frames->reader, 0);
	*tally = frames->tally;
	return NULL;
}

/* Goes to the last milestone that is not after @number, unless the merger is nearer already. */
static struct traza_error *approach(struct traza_frames *frames, uint64_t number)
{
	size_t low = 0;

	for (size_t high = frames->milestone_count; high - low > 1;) {
		size_t middle = low + (high - low) / 2;

		if (frames->milestones[middle].number <= number)
			low = middle;
		else
			high = middle;
	}

	const struct milestone *milestone = &frames->milestones[low];
	struct traza_pass pass = { .begin = milestone->time, .end = TRAZA_TIME_MAX };

	if (frames->merger && milestone->number <= frames->next && frames->next <= number)
		return NULL;
	traza_merger_free(TRAZA_MOVE(frames->merger));
	frames->frame.tracepoint = NULL;
	frames->next = milestone->number;
	return traza_merger_new(frames->reader, &pass, &frames->merger);
}

struct traza_error *traza_frames_seek(struct traza_frames *frames, uint64_t number,
				      struct traza_frame *out)
{
	*out = (struct traza_frame){ 0 };
	if (frames->live || number >= frames->tally.count)
		return NULL;
	if (!frames->frame.tracepoint || frames->frame.number != number) {
		if (!frames->merger || frames->next != number)
			TRAZA_TRY(approach(frames, number));
		while (frames->next <= number) {
			TRAZA_TRY(step(frames));
			if (!frames->event)
				return traza_error_new(
					TRAZA_ERR_FAILED,
					"the trace was changed after it was recorded");
		}
	}
	*out = frames->frame;
	return NULL;
}

struct traza_error *traza_frames_describe(struct traza_frames *frames, struct traza_text *out)
{
	TRAZA_AUTO(text) struct traza_text line = { 0 };
	struct traza_event event = *frames->event;
	struct traza_batch batch = { .events = &event, .count = 1 };
	const char *host = traza_model_env_text(event.kind->trace->model, "hostname");

	TRAZA_TRY(traza_printer_print(&frames->printer, &traza_format_text, &batch, &line));

	/* GDB shows 200 characters of it, which the host's name is not worth. */
	const char *end = line.data + line.length - 1;
	const char *stamp =
		traza_event_has_time(&event) ? memchr(line.data, ' ', line.length) : NULL;
	const char *rest = stamp ? stamp + 1 : line.data;

	traza_text_append(out, line.data, (size_t)(rest - line.data));
	if (host && strlen(host) < (size_t)(end - rest))
		rest += strlen(host) + 1;
	traza_text_append(out, rest, (size_t)(end - rest));
	return out->failed ? traza_error_nomem() : NULL;
}

void traza_frames_free(struct traza_frames *frames)
{
	if (!frames)
		return;
	traza_printer_cleanup(&frames->printer);
	for (size_t i = 0; frames->matchers && i < frames->tracepoints->count; i++)
		traza_matcher_cleanup(&frames->matchers[i]);
	for (size_t i = 0; i < frames->claims_capacity; i++)
		free(frames->claims[i].items);
	traza_merger_free(frames->merger);
	traza_reader_free(frames->reader);
	free(frames->matchers);
	free(frames->claims);
	free(frames->milestones);
	free(frames);
}
