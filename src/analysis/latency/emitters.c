#include "analysis/latency/emitters.h"

#include <string.h>

#include "analysis/matcher.h"

/* The variables that pairing, groups, filters and the slowest need, as in struct traza_rules. */
static uint32_t variables_of(const struct traza_question *question)
{
	bool by_thread =
		question->shape != TRAZA_SHAPE_COUNT && (!question->key_count || question->worst);
	uint32_t variables = (uint32_t)by_thread << TRAZA_VAR_TID;

	for (size_t i = 0; i < 2 * question->key_count; i++)
		variables |= 1U << question->sides[i % 2].keys[i / 2].variable;
	for (size_t i = 0; i < question->by_count; i++)
		variables |= 1U << question->by[i].variable;
	for (size_t i = 0; i < question->clause_count; i++)
		variables |= question->clauses[i].rules->variables;
	return variables;
}

static bool needs_states(const struct traza_question *question, const struct traza_reader *reader)
{
	uint32_t variables = variables_of(question);
	bool lacking = false, switches = false;

	for (size_t i = 0; i < traza_reader_kind_count(reader); i++) {
		const struct traza_kind *kind = traza_reader_kind(reader, i);
		struct traza_origin origin = traza_kind_origin(kind);
		uint32_t lacks = (origin.pid < 0) << TRAZA_VAR_PID |
				 (origin.tid < 0) << TRAZA_VAR_TID | !origin.comm << TRAZA_VAR_COMM;

		switches |= kind->trace->kernel && strstr(kind->name, "sched_switch");
		for (size_t half = 0; half < traza_question_side_count(question); half++)
			lacking |= (lacks & variables) &&
				   traza_rules_may_take(question->sides[half].rules, kind);
	}
	return lacking && switches;
}

/* The rest of the model, of calls, files and interrupts, would take most of the time. */
static bool tells_of_threads(const struct traza_kind *kind)
{
	static const char *const parts[] = { "sched_switch", "sched_process_", "statedump_process",
					     "task_rename" };

	for (size_t i = 0; i < TRAZA_COUNT(parts); i++) {
		if (strstr(kind->name, parts[i]))
			return true;
	}
	return false;
}

struct traza_error *traza_emitters_init(struct traza_emitters *emitters,
					const struct traza_question *question,
					const struct traza_reader *reader)
{
	size_t kinds = traza_reader_kind_count(reader);

	if (!needs_states(question, reader))
		return NULL;
	emitters->telling = calloc(kinds, sizeof(*emitters->telling));
	emitters->known = calloc(traza_reader_stream_count(reader) + 1, sizeof(*emitters->known));
	if (!emitters->telling || !emitters->known)
		return traza_error_nomem();
	for (size_t i = 0; i < kinds; i++)
		emitters->telling[i] = tells_of_threads(traza_reader_kind(reader, i));
	return traza_states_new(reader, NULL, &emitters->states);
}

/* What the event, which the model has just seen, says of itself; and else what the model knows. */
static struct traza_error *find_origin(struct traza_emitters *emitters,
				       const struct traza_event *event)
{
	struct traza_origin *origin = &emitters->origin;

	if (traza_kind_has_origin(event->kind))
		TRAZA_TRY(traza_fields_decode(&emitters->fields, event));
	*origin = traza_event_origin(event, &emitters->fields);

	const struct traza_thread *thread =
		origin->tid < 0 ? traza_states_emitter(emitters->states).thread
				: traza_states_find(emitters->states, origin->tid);

	if (!thread)
		return NULL;
	origin->tid = thread->tid;
	origin->pid = origin->pid < 0 ? traza_thread_pid(thread) : origin->pid;
	if (!origin->comm && thread->name[0]) {
		origin->comm = thread->name;
		origin->comm_length = strlen(thread->name);
	}
	return NULL;
}

struct traza_error *traza_emitters_take(struct traza_emitters *emitters,
					const struct traza_event *event, bool wanted)
{
	struct traza_known_origin *known = &emitters->known[event->packet->stream];
	bool telling = emitters->telling[event->kind->index];
	bool usual = !telling && !traza_kind_has_origin(event->kind);

	if (!telling && !wanted)
		return NULL;
	if (usual && known->generation == emitters->generation &&
	    known->serial == event->packet->serial) {
		emitters->origin = known->origin;
		return NULL;
	}
	emitters->generation += telling;
	TRAZA_TRY(traza_states_feed(emitters->states, event, 1));
	if (wanted)
		TRAZA_TRY(find_origin(emitters, event));
	if (usual)
		*known = (struct traza_known_origin){ emitters->generation, event->packet->serial,
						      emitters->origin };
	return NULL;
}

size_t traza_emitters_skip(struct traza_emitters *emitters, const struct traza_event *events,
			   size_t count)
{
	const struct traza_known_origin *known = &emitters->known[events->packet->stream];
	size_t usual = 0;

	if (known->generation != emitters->generation || known->serial != events->packet->serial)
		return 0;
	while (usual < count && !emitters->telling[events[usual].kind->index] &&
	       !traza_kind_has_origin(events[usual].kind))
		usual++;
	emitters->origin = known->origin;
	return usual;
}

void traza_emitters_lose(struct traza_emitters *emitters, const struct traza_loss *loss)
{
	emitters->generation++;
	traza_states_lose(emitters->states, loss);
}

void traza_emitters_cleanup(struct traza_emitters *emitters)
{
	traza_states_free(emitters->states);
	traza_fields_cleanup(&emitters->fields);
	free(emitters->telling);
	free(emitters->known);
}
