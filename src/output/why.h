/* Shows what `traza why` found. Each of these sets out->failed when memory runs out. */
#pragma once

#include "analysis/slowest.h"
#include "output/render.h"

struct traza_why_view {
	const struct traza_slowest *slowest;
	size_t damaged_files;
	struct traza_text_style style;
};

void traza_why_text(struct traza_text *out, const struct traza_why_view *view);
void traza_why_json(struct traza_text *out, const struct traza_why_view *view);

/* The words that both use. They hold text from the trace as it is. */

/* "blocked in read of /etc/hosts". It can follow "it was". */
void traza_why_say_part(struct traza_text *out, const struct traza_why_part *part);
/* "held by worker (4242)" */
void traza_why_say_agent(struct traza_text *out, const struct traza_why_agent *agent);
/* "worker (4242)" */
void traza_why_say_thread(struct traza_text *out, const char *name, int64_t tid);
/* The one sentence that sums up the slowest instance. */
void traza_why_say_summary(struct traza_text *out, const struct traza_slowest *slowest);

struct traza_why_advice {
	const char *key;    /* for programs */
	const char *option; /* may be "" */
	const char *text;   /* a sentence */
};

/* Takes the lowest bit off *@lacks, and says what to do about it. NULL if there is none left. */
const struct traza_why_advice *traza_why_next_advice(unsigned int *lacks);
