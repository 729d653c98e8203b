/* Works out who emitted each event of a kernel trace that does not say, from its switches. */
#pragma once

#include "analysis/question.h"
#include "analysis/states.h"
#include "ctf/fields.h"

/* Start from { 0 }. */
struct traza_emitters {
	struct traza_states *states; /* NULL if the question has no need of it */
	struct traza_origin origin;  /* of the event that was asked about last */

	bool *telling;	     /* private, like the rest. By kind: the model must see it */
	uint64_t generation; /* rises with each such event */
	struct traza_known_origin {
		uint64_t generation;
		uint64_t serial; /* of the packet */
		struct traza_origin origin;
	} * known; /* by stream */
	struct traza_fields fields;
};

struct traza_error *traza_emitters_init(struct traza_emitters *emitters,
					const struct traza_question *question,
					const struct traza_reader *reader);
/* Takes every event, in time order. If it is @wanted, sets the origin to that of @event. */
struct traza_error *traza_emitters_take(struct traza_emitters *emitters,
					const struct traza_event *event, bool wanted);
/*
 * How many of @events, which share a packet, need not be taken, since the model has no use for them
 * and knows their origin. It sets that origin.
 */
size_t traza_emitters_skip(struct traza_emitters *emitters, const struct traza_event *events,
			   size_t count);
void traza_emitters_lose(struct traza_emitters *emitters, const struct traza_loss *loss);
void traza_emitters_cleanup(struct traza_emitters *emitters);
