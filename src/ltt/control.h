/* The first and the last step of a trace of lttctl's, which is a background recording with -a. */
#pragma once

#include "ltt/desk.h"
#include "ltt/settings.h"

struct traza_ltt_order {
	const char *name;
	const char *write; /* or NULL */
	bool append;
	bool start;
	struct traza_ltt_settings settings;
};

/* Sets the exit status instead, if the recorder has said why it cannot start. */
struct traza_error *traza_ltt_create(const struct traza_desk *desk,
				     const struct traza_ltt_order *order,
				     struct traza_invocation *invocation);
struct traza_error *traza_ltt_destroy(const struct traza_desk *desk,
				      const struct traza_ltt_order *order,
				      struct traza_invocation *invocation);
