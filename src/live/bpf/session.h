/* One question, being answered in the kernel. */
#pragma once

#include "live/bpf/hooks.h"
#include "live/bpf/loader.h"

struct traza_bpf_session {
	const struct traza_question *question;
	const struct traza_live_target *target;
	struct traza_bpf_events events;
	struct traza_bpf_design design;
	struct traza_bpf_tables tables;
	struct traza_bpf_hooks hooks;
	struct traza_text notes;
	int64_t epoch; /* the time of day at which the kernel's clock stood at 0 */
	bool stopped;
	uint64_t missed; /* by the kernel, until it was stopped */
};

/* With the events found: plans, loads, attaches and starts. An error says why BPF cannot. */
struct traza_error *traza_bpf_session_start(struct traza_bpf_session *session);
/* Names the process that will exec() the command. */
struct traza_error *traza_bpf_session_adopt(struct traza_bpf_session *session, pid_t child);
struct traza_error *traza_bpf_session_stop(struct traza_bpf_session *session);
struct traza_error *traza_bpf_session_read(const struct traza_bpf_session *session,
					   struct traza_answer *answer);
/* The part of starting that loads and attaches, once the tables are made. */
struct traza_error *traza_bpf_session_install(struct traza_bpf_session *session);
void traza_bpf_session_free(struct traza_bpf_session *session); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(bpf_session)
