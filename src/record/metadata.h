/* Writes the CTF 1.8 metadata of a recording. */
#pragma once

#include "base/text.h"
#include "record/classes.h"
#include "record/notes.h"

struct traza_metadata_facts {
	const struct traza_notes *notes;
	const struct traza_classes *classes;
	const uint8_t *uuid;
	unsigned int channel_count;
	uint64_t events_cut;
	bool complete;
	struct traza_clock_sample latest; /* all 0 if there is none */
};

/* Returns 0 or an errno value. Memory stays small, however many classes there are. */
int traza_metadata_write(const struct traza_metadata_facts *facts, int fd);

/* What both halves of a trace have: aliases, the trace, its clock, and an env with @environment. */
void traza_metadata_add_head(struct traza_text *text, const struct traza_notes *notes,
			     const uint8_t *uuid, const struct traza_text *environment);
void traza_metadata_add_quoted(struct traza_text *text, const char *string);
