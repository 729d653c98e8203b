/*
 * Turns a clause into the ops of the BPF program. Those work on 64 bits, so a clause is taken only
 * if the types of its fields show that no value can leave them: then the results are select's.
 */
#pragma once

#include "analysis/question.h"
#include "live/bpf/layout.h"

/* How the program gets a field or a variable that the event has. */
typedef struct traza_bpf_value traza_bpf_find_fn(void *event, const struct traza_term *term);

/* Adds clause @number, as it applies to events called @name. An error says why BPF cannot. */
struct traza_error *traza_bpf_filter_add(struct traza_bpf_plan *plan,
					 const struct traza_clause *clause, unsigned int number,
					 const char *name, traza_bpf_find_fn *find, void *event);
