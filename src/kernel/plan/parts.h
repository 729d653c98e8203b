/* The inside of a plan, for the files that make it, enable it and run it. */
#pragma once

#include "kernel/dynevents.h"
#include "kernel/plan/filter.h"

#define TRAZA_KSTEP_COPY_MAX 16

/* Copies @length bytes from @offset, or if that is 0, converts the field whose index is @offset. */
struct traza_kstep {
	uint16_t offset;
	uint16_t length;
};

struct traza_kclass {
	struct traza_kevent *event;
	struct traza_kstep *steps;
	uint16_t step_count;
	uint16_t size; /* the event's */
	bool flat;     /* every step is a copy */
};

enum traza_kroute_kind {
	TRAZA_KROUTE_SKIP,
	TRAZA_KROUTE_TAKE,
	TRAZA_KROUTE_TEST, /* it depends on this channel's filter, or on an earlier one's */
};

/* What a channel does with a class. */
struct traza_kroute {
	enum traza_kroute_kind kind;
	struct traza_filter *filter; /* or NULL */
};

/* What has been written to an instance for one tracepoint. */
struct traza_kswitch {
	bool on;
	char *filter; /* or NULL */
};

struct traza_kchannel {
	struct traza_kroute *routes; /* for the first @routed classes of the plan */
	struct traza_kswitch *switches;
	size_t switch_capacity;
	struct traza_kswitch file_name;
};

struct traza_kplan {
	int tracefs;
	const char *only_group; /* or NULL */
	bool only_interrupts;
	struct traza_dynevents_group group;
	uint16_t type_offset;

	struct traza_kclass *classes;
	size_t class_count;
	size_t class_capacity;
	size_t routed;
	struct traza_kchannel *channels;
	size_t channel_count;
	size_t channel_capacity;

	size_t call_count;		/* of the kernel's group syscalls; 0 if it is not known */
	struct traza_kevent *file_name; /* the probe of filenames.h, or NULL */
	bool file_name_tried;
	uint16_t by_id[UINT16_MAX + 1]; /* 1 + the index of a class, or 0 */
};

static inline bool traza_kplan_is_call(const struct traza_kplan *plan, uint16_t id)
{
	return plan->by_id[id] && plan->classes[plan->by_id[id] - 1].event->number_offset;
}

/* Takes *@event, and makes it the last class. */
struct traza_error *traza_kplan_add(struct traza_kplan *plan, struct traza_kevent **event);
/* Makes the steps for the event of @class. */
struct traza_error *traza_kclass_compile(struct traza_kclass *class);
/* Some argument of a system call that @channel takes, whose text is in @place; or NULL. */
const struct traza_kfield *traza_kplan_text_argument(const struct traza_kplan *plan, size_t channel,
						     enum traza_kfield_place place);

/* Adds the classes that @rules and @probes call for, the likeliest first. */
struct traza_error *traza_kplan_gather(struct traza_kplan *plan,
				       const struct traza_rules *const *rules, size_t channels,
				       const struct traza_dynprobes *probes,
				       struct traza_text *warnings);
