/* The way that sums in the kernel: which questions it takes, and why it declines the others. */
#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/nearest.h"
#include "live/bpf/session.h"

#ifndef CAP_BPF
#define CAP_PERFMON 38
#define CAP_BPF 39
#endif

static bool has_capability(const struct __user_cap_data_struct *data, unsigned int capability)
{
	return data[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static bool may_load(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, data);
	return has_capability(data, CAP_SYS_ADMIN) ||
	       (has_capability(data, CAP_BPF) && has_capability(data, CAP_PERFMON));
}

/* Fails if @term is a field that no event of @half has. */
static struct traza_error *check_term(const struct traza_bpf_session *session,
				      const struct traza_term *term, enum traza_half half)
{
	if (!term->text || term->variable != TRAZA_VAR_FIELD)
		return NULL;

	struct traza_nearest nearest = TRAZA_NEAREST(term->path);

	for (size_t i = 0; i < session->events.count; i++) {
		const struct traza_bpf_event *event = &session->events.items[i];
		int index;

		if (half != TRAZA_HALF_EITHER && half != event->half)
			continue;
		if (traza_bpf_event_field(event, term->path, &index))
			return NULL;
		for (size_t k = 0; k < event->field_count; k++)
			traza_nearest_offer(&nearest, event->fields[k].name);
	}

	const char *where = half == TRAZA_HALF_EITHER ? session->question->title
						      : session->question->sides[half].selectors;

	if (!nearest.best)
		return traza_error_new(TRAZA_ERR_USAGE, "%s has no field '%s', nor any other",
				       where, term->path);
	return traza_error_new(TRAZA_ERR_USAGE, "%s has no field '%s'; the nearest is '%s'", where,
			       term->path, nearest.best);
}

static struct traza_error *check_names(const struct traza_bpf_session *session)
{
	const struct traza_question *question = session->question;
	const struct traza_bpf_events *events = &session->events;
	struct traza_term term;

	if (!events->count || events->items[0].half != TRAZA_HALF_BEGIN ||
	    events->items[events->count - 1].half + 1 != traza_question_side_count(question))
		return traza_error_new(TRAZA_ERR_USAGE, "-x leaves nothing of %s", question->title);
	for (size_t i = 0; i < 2 * question->key_count; i++)
		TRAZA_TRY(check_term(session, &question->sides[i % 2].keys[i / 2], i % 2));
	for (size_t i = 0; i < question->by_count; i++)
		TRAZA_TRY(check_term(session, &question->by[i], question->by[i].half));
	for (size_t i = 0; i < question->clause_count; i++) {
		for (size_t at = 0; traza_clause_next_term(&question->clauses[i], &at, &term);)
			TRAZA_TRY(check_term(session, &term, term.half));
	}
	TRAZA_TRY(check_term(session, &question->sum, TRAZA_HALF_EITHER));
	return check_term(session, &question->hist, TRAZA_HALF_EITHER);
}

/* Takes @err. */
static struct traza_error *decline(struct traza_error *err, struct traza_text *declined)
{
	const char *message = traza_error_message(err);

	if (traza_error_kind(err) == TRAZA_ERR_NOMEM)
		return err;
	traza_text_append(declined, message, strcspn(message, "\n"));
	traza_error_free(err);
	return NULL;
}

static struct traza_error *open_way(const struct traza_question *question,
				    const struct traza_live_target *target, void **source,
				    struct traza_text *declined)
{
	unsigned int kinds = question->sides[0].kinds | question->sides[1].kinds;

	if (kinds == TRAZA_SELECTOR_NAME)
		return NULL;
	if (kinds & TRAZA_SELECTOR_NAME) {
		traza_text_add(declined,
			       "some of the events are a program's, and some the kernel's");
		return NULL;
	}
	if (!may_load()) {
		traza_text_add(declined, "loading BPF takes root, or CAP_BPF and CAP_PERFMON");
		return NULL;
	}

	TRAZA_AUTO(bpf_session) struct traza_bpf_session *session = malloc(sizeof(*session));

	if (!session)
		return traza_error_nomem();
	*session = (struct traza_bpf_session){ question, target, .events.tracefs = -1 };
	TRAZA_TRY(traza_bpf_events_find(&session->events, question, target));
	TRAZA_TRY(check_names(session));

	struct traza_error *err = traza_bpf_session_start(session);

	if (err)
		return decline(err, declined);
	*source = TRAZA_MOVE(session);
	return NULL;
}

static struct traza_error *adopt(void *source, pid_t child)
{
	return traza_bpf_session_adopt(source, child);
}

static struct traza_error *stop(void *source)
{
	return traza_bpf_session_stop(source);
}

static struct traza_error *read_way(void *source, struct traza_answer *answer)
{
	return traza_bpf_session_read(source, answer);
}

static void close_way(void *source)
{
	traza_bpf_session_free(source);
}

/* It asks for the newest helper that the program calls, since distributions port such back. */
static const char *lack(void)
{
	return may_load() && libbpf_probe_bpf_helper(BPF_PROG_TYPE_TRACEPOINT, BPF_FUNC_loop,
						     NULL) == 0
		       ? "this kernel lacks bpf_loop(), which came with Linux 5.17"
		       : NULL;
}

const struct traza_way traza_way_bpf = {
	.name = "bpf",
	.label = "summed in the kernel",
	.open = open_way,
	.adopt = adopt,
	.stop = stop,
	.read = read_way,
	.close = close_way,
	.lack = lack,
};
