#include "analysis/latency/lookup.h"

#include <stdio.h>
#include <string.h>

#include "analysis/latency/sieve.h"
#include "ctf/merger.h"

#define MAX_FIELDS 32 /* of each half */

static bool add_fields(struct traza_case *worst, enum traza_half half,
		       const struct traza_value *payload)
{
	for (uint32_t i = 0; payload->class && i < MIN(payload->class->member_count, MAX_FIELDS);
	     i++) {
		const struct traza_value *value = &payload->items[i];
		const char *name = payload->class->members[i].name;
		const char *label = traza_value_label(value, 0);
		struct traza_datum datum = traza_datum_of(value);

		if (label)
			datum = (struct traza_datum){ TRAZA_DATUM_TEXT, UINT32_MAX, .text = label };
		/* LTTng's lengths and perf's own fields say nothing of the event. */
		if (datum.kind == TRAZA_DATUM_ABSENT || value->class->mark == TRAZA_MARK_LENGTH ||
		    name[0] == '_' || strncmp(name, "perf_", 5) == 0 ||
		    strncmp(name, "common_", 7) == 0)
			continue;
		if (!traza_case_add_field(worst, half, name, datum))
			return false;
	}
	return true;
}

static struct traza_error *describe(struct traza_case *worst, const struct traza_question *question,
				    enum traza_half half, const struct traza_event *event)
{
	TRAZA_AUTO(fields) struct traza_fields fields = { 0 };
	size_t length;
	const char *name = traza_question_name(question, event->kind->name, &length);

	TRAZA_TRY(traza_fields_decode(&fields, event));

	struct traza_origin origin = traza_event_origin(event, &fields);

	worst->spots[half] = 0;
	if (!worst->name && (half == TRAZA_HALF_BEGIN || question->shape != TRAZA_SHAPE_EVENTS))
		worst->name = strndup(name, length);
	if (half == TRAZA_HALF_BEGIN)
		worst->cpu = origin.cpu;
	if (origin.comm && origin.tid == worst->tid && !worst->comm[0])
		snprintf(worst->comm, sizeof(worst->comm), "%.*s", (int)origin.comm_length,
			 origin.comm);
	return add_fields(worst, half, &fields.scopes[TRAZA_SCOPE_PAYLOAD]) ? NULL
									    : traza_error_nomem();
}

static struct traza_error *look_up(struct traza_case *worst, const struct traza_question *question,
				   enum traza_half half, struct traza_reader *reader)
{
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;
	int64_t time = (int64_t)((uint64_t)worst->time + (half ? worst->duration : 0));
	struct traza_pass pass = { time, time,
				   .only_stream =
					   (size_t)(worst->spots[half] >> TRAZA_SPOT_SHIFT) };
	const struct traza_event *event;

	TRAZA_TRY(traza_merger_new(reader, &pass, &merger));
	do {
		TRAZA_TRY(traza_merger_next(merger, &event));
	} while (event && traza_event_spot(traza_packet_spot(event->packet), event->position) !=
				  worst->spots[half]);
	return event ? describe(worst, question, half, event) : NULL;
}

struct traza_error *traza_case_look_up(struct traza_case *worst,
				       const struct traza_question *question,
				       struct traza_reader *reader)
{
	for (enum traza_half half = TRAZA_HALF_BEGIN; half <= TRAZA_HALF_END; half++) {
		if (worst->spots[half])
			TRAZA_TRY(look_up(worst, question, half, reader));
	}
	return NULL;
}

struct traza_error *traza_answer_look_up(struct traza_answer *answer, struct traza_reader *reader)
{
	for (size_t i = 0; i < answer->worst_count; i++)
		TRAZA_TRY(traza_case_look_up(&answer->worst[i], answer->question, reader));
	return NULL;
}
