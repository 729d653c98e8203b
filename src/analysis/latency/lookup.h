/*
 * Finds the events of the slowest pairs again, to tell their fields. That costs a seek for each,
 * where keeping the fields of every begin would cost more than the pairing.
 */
#pragma once

#include "analysis/answer.h"
#include "ctf/reader.h"

/* Adds what @reader has of the halves of @worst that still have a spot, and clears that. */
struct traza_error *traza_case_look_up(struct traza_case *worst,
				       const struct traza_question *question,
				       struct traza_reader *reader);
/* The same for each of the worst. */
struct traza_error *traza_answer_look_up(struct traza_answer *answer, struct traza_reader *reader);
