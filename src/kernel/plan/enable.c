/* Makes an instance record what a channel of a plan takes, with as few writes as it can. */
#include <stdio.h>
#include <string.h>

#include "kernel/plan/parts.h"
#include "kernel/tracefs.h"

#define PATH_SIZE (sizeof(struct traza_tracepoint) + 32)
#define USER_TEXT_MAX "4096"		 /* the kernel lowers it to its own limit */
#define IN_INTERRUPT "common_flags & 24" /* TRACE_FLAG_HARDIRQ and TRACE_FLAG_SOFTIRQ */

struct enabler {
	struct traza_kplan *plan;
	size_t channel;
	int instance;
	const char *const *also;
};

static struct traza_error *set(int instance, const struct traza_tracepoint *point, const char *file,
			       const char *text)
{
	char path[PATH_SIZE];

	snprintf(path, sizeof(path), "events/%s/%s/%s", point->group, point->event, file);
	return traza_tracefs_write(instance, path, text);
}

static struct traza_error *turn(int instance, const struct traza_kevent *event,
				struct traza_kswitch *state, bool on)
{
	struct traza_error *err =
		state->on == on ? NULL : set(instance, &event->point, "enable", on ? "1" : "0");

	if (err)
		return traza_error_wrap(err, "%s", event->name);
	state->on = on;
	return NULL;
}

static bool is_also(const struct enabler *enabler, const struct traza_tracepoint *point)
{
	size_t length = strlen(point->group);

	for (const char *const *name = enabler->also; name && *name; name++) {
		if (strncmp(*name, point->group, length) == 0 && (*name)[length] == '/' &&
		    strcmp(*name + length + 1, point->event) == 0)
			return true;
	}
	return false;
}

static enum traza_kroute_kind route_of(const struct enabler *enabler, size_t index)
{
	if (is_also(enabler, &enabler->plan->classes[index].event->point))
		return TRAZA_KROUTE_TAKE;
	return enabler->plan->channels[enabler->channel].routes[index].kind;
}

static struct traza_error *require_interrupt(struct traza_text *filter)
{
	TRAZA_AUTO(text) struct traza_text rest = *filter;

	*filter = (struct traza_text){ 0 };
	traza_text_add(filter, IN_INTERRUPT);
	if (rest.length)
		traza_text_printf(filter, " && (%s)", rest.data);
	return filter->failed ? traza_error_nomem() : NULL;
}

/* A filter that the kernel refuses is left to the recorder. */
static struct traza_error *set_filter(const struct enabler *enabler, size_t index)
{
	const struct traza_kplan *plan = enabler->plan;
	const struct traza_kevent *event = plan->classes[index].event;
	struct traza_kswitch *state = &plan->channels[enabler->channel].switches[index];
	TRAZA_AUTO(heap) const struct traza_filter **filters = NULL;
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	if (route_of(enabler, index) == TRAZA_KROUTE_TEST) {
		filters = calloc(enabler->channel + 1, sizeof(void *));
		if (!filters)
			return traza_error_nomem();
		for (size_t i = 0; i <= enabler->channel; i++)
			filters[i] = plan->channels[i].routes[index].filter;
		traza_kfilter_translate(event, filters[enabler->channel], filters, enabler->channel,
					&text);
	}
	if (plan->only_interrupts)
		TRAZA_TRY(require_interrupt(&text));
	if (strcmp(state->filter ?: "", traza_text_string(&text)) == 0)
		return NULL;
	free(state->filter);
	state->filter = NULL;

	TRAZA_AUTO(error)
	struct traza_error *err =
		text.length ? set(enabler->instance, &event->point, "filter", text.data) : NULL;

	if (err || !text.length)
		return set(enabler->instance, &event->point, "filter",
			   plan->only_interrupts ? IN_INTERRUPT : "0");
	state->filter = TRAZA_MOVE(text.data);
	return NULL;
}

/* One write for all system calls saves some 700. */
static struct traza_error *enable_all_calls(const struct enabler *enabler)
{
	const struct traza_kplan *plan = enabler->plan;
	struct traza_kswitch *switches = plan->channels[enabler->channel].switches;
	size_t wanted = 0;

	for (size_t i = 0; i < plan->routed; i++)
		wanted += plan->classes[i].event->number_offset && !switches[i].on &&
			  route_of(enabler, i) != TRAZA_KROUTE_SKIP;
	if (wanted == 0 || wanted != plan->call_count)
		return NULL;
	TRAZA_TRY(traza_tracefs_write(enabler->instance, "events/syscalls/enable", "1"));
	for (size_t i = 0; i < plan->routed; i++)
		switches[i].on |= plan->classes[i].event->number_offset != 0;
	return NULL;
}

/* A kernel that copies names also copies what a program writes, so it is told to only if need be.
 */
static struct traza_error *enable_file_names(const struct enabler *enabler)
{
	struct traza_kplan *plan = enabler->plan;
	bool copied = traza_kplan_text_argument(plan, enabler->channel, TRAZA_KFIELD_DATA_LOC);

	traza_error_free(traza_tracefs_write(enabler->instance, "syscall_user_buf_size",
					     copied ? USER_TEXT_MAX : "0"));
	if (!plan->file_name)
		return NULL;
	return turn(enabler->instance, plan->file_name, &plan->channels[enabler->channel].file_name,
		    traza_kplan_text_argument(plan, enabler->channel, TRAZA_KFIELD_USER));
}

struct traza_error *traza_kplan_enable(struct traza_kplan *plan, size_t channel, int instance,
				       const char *const *also)
{
	const struct enabler enabler = { plan, channel, instance, also };
	struct traza_kchannel *state = &plan->channels[channel];
	char path[PATH_SIZE];

	if (!traza_array_reserve(&state->switches, &state->switch_capacity, plan->routed,
				 sizeof(*state->switches)))
		return traza_error_nomem();
	for (size_t i = 0; i < plan->routed; i++) {
		if (route_of(&enabler, i) != TRAZA_KROUTE_SKIP)
			TRAZA_TRY(set_filter(&enabler, i));
	}
	TRAZA_TRY(enable_file_names(&enabler));
	TRAZA_TRY(enable_all_calls(&enabler));
	for (size_t i = 0; i < plan->routed; i++)
		TRAZA_TRY(turn(instance, plan->classes[i].event, &state->switches[i],
			       route_of(&enabler, i) != TRAZA_KROUTE_SKIP));
	for (; also && *also; also++) {
		snprintf(path, sizeof(path), "events/%s/enable", *also);
		TRAZA_TRY(traza_tracefs_write(instance, path, "1"));
	}
	return NULL;
}
