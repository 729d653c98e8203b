/* Turns a question into the flat block that programs find in a pool of sums (pool/sums.h). */
#pragma once

#include "analysis/question.h"
#include "pool/sums.h"

/* Its tables are as large as @question asks, or as fit in @room bytes. Free it with free(). */
struct traza_error *traza_sums_question_new(const struct traza_question *question, uint64_t room,
					    struct traza_sums_question **out);
