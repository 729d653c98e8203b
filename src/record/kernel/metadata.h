/* Writes the CTF 1.8 metadata of a kernel trace. */
#pragma once

#include "kernel/kplan.h"
#include "record/notes.h"

/* Of one length, so that a trace can be marked as complete in place, on a full disk. */
#define TRAZA_KMETADATA_ACTIVE "\trecording = \"active\";  \n"
#define TRAZA_KMETADATA_COMPLETE "\trecording = \"complete\";\n"

struct traza_kmetadata_facts {
	const struct traza_notes *notes;
	const uint8_t *uuid;
	bool filtered;			  /* it has the events of some processes only */
	struct traza_kplan *const *plans; /* by class of stream; some may be NULL */
};

void traza_kmetadata_add(struct traza_text *text, const struct traza_kmetadata_facts *facts);
