#include "tracer/class.h"

#include <errno.h>

#include "pool/clock.h"
#include "pool/site.h"
#include "select/rules.h"
#include "tracer/operands.h"
#include "tracer/publish.h"
#include "tracer/store.h"

_Static_assert(TRAZA_CLASS_SIZE_MAX <= TRAZA_SCRATCH_SIZE, "a class is built in the scratch area");

static struct traza_class *keep_class(const struct traza_class_record *record)
{
	struct traza_class *class = traza_store_keep(record, record->size, sizeof(*class));
	struct traza_class_parts parts;
	uint32_t fixed_size = 0;
	uint16_t variable = 0;

	if (!class || !traza_class_parse(record, record->size, &parts))
		return NULL;
	if (class->generation)
		return class;
	for (unsigned int i = 0; i < record->count; i++) {
		uint8_t type = record->types[i];

		class->widths[i] = traza_type_width(type);
		class->offsets[i] = (uint8_t)fixed_size;
		fixed_size += traza_type_is_counted(type) ? 2 : class->widths[i];
		if (traza_type_is_counted(type) || traza_type_is_text(type))
			variable |= (uint16_t)(1U << i);
	}
	class->fixed_size = fixed_size;
	class->variable = variable;
	class->count = record->count;
	class->parts = parts;
	return class;
}

struct traza_class *traza_class_of_site(const struct traza_site *site, const char *text,
					const struct traza_labels *labels)
{
	struct traza_class_record *record = traza_store_scratch();

	if (!record)
		return NULL;
	traza_site_describe(site, text, labels, false, record);

	struct traza_class *class = keep_class(record);

	if (!class || class->end || site->kind != TRAZA_SITE_SCOPE)
		return class;
	traza_site_describe(site, text, NULL, true, record);
	class->end = keep_class(record);
	return class->end ? class : NULL;
}

static const struct traza_rules *rules_of(const struct traza_attachment *attachment,
					  unsigned int channel)
{
	const struct traza_rules_bank *bank = attachment->rules;

	return (const struct traza_rules *)(bank->bytes + bank->channel_at[channel]);
}

static unsigned int open_channels(const struct traza_attachment *attachment)
{
	return attachment && !attachment->rules->paused ? attachment->shape.channel_count : 0;
}

bool traza_class_name_wanted(const char *name)
{
	struct traza_subject subject = { .name = name, .level = TRAZA_LEVEL_UNKNOWN };

	for (size_t place = 0; place < TRAZA_RECORDINGS_MAX; place++) {
		const struct traza_attachment *attachment = traza_process.live[place];

		for (unsigned int i = 0; i < open_channels(attachment); i++) {
			if (traza_rules_take_name(rules_of(attachment, i), &subject))
				return true;
		}
	}
	return false;
}

/* Sets *@filter only for TRAZA_VERDICT_FILTER, and to NULL if memory has run out. */
static enum traza_verdict judge(struct traza_class *class, const struct traza_rules *rules,
				const struct traza_filter **filter)
{
	const struct traza_class_record *record = traza_class_record(class);
	struct traza_subject subject = { .name = record->name,
					 .level = record->level,
					 .resolve = traza_operands_resolve,
					 .context = class };
	void *scratch = traza_store_scratch();
	size_t size = 0;

	/* The end of a scope has no fields to filter by. It follows its begin. */
	if (record->kind == TRAZA_CLASS_SCOPE_END)
		return traza_rules_take_name(rules, &subject) ? TRAZA_VERDICT_ALWAYS
							      : TRAZA_VERDICT_NEVER;

	enum traza_verdict verdict =
		traza_rules_bind(rules, &subject, scratch, TRAZA_SCRATCH_SIZE, &size);

	if (verdict == TRAZA_VERDICT_FILTER)
		*filter = size <= TRAZA_SCRATCH_SIZE ? traza_store_keep(scratch, size, 0) : NULL;
	return verdict;
}

/* Returns NULL if no channel wants the class. */
static const struct traza_plan *make_plan(struct traza_class *class,
					  const struct traza_attachment *attachment)
{
	bool follows = traza_class_record(class)->kind == TRAZA_CLASS_SCOPE_END;
	struct traza_plan plan = { .clock = attachment->shape.clock };
	bool complete = true;

	for (unsigned int i = 0; i < open_channels(attachment); i++) {
		const struct traza_filter *filter = NULL;
		enum traza_verdict verdict = judge(class, rules_of(attachment, i), &filter);

		if (verdict == TRAZA_VERDICT_NEVER)
			continue;
		complete &= verdict == TRAZA_VERDICT_ALWAYS || filter;
		plan.channels[plan.count] = (uint8_t)i;
		plan.filters[plan.count++] = filter;
		if (verdict == TRAZA_VERDICT_ALWAYS && !follows)
			break;
	}
	if (plan.count == 0)
		return NULL;

	const struct traza_plan *kept = complete ? traza_store_keep(&plan, sizeof(plan), 0) : NULL;

	if (!kept)
		traza_publish_failure(attachment, ENOMEM);
	return kept;
}

static uint64_t direct_word(const struct traza_class *class, uint32_t routed, uint32_t generation)
{
	if (routed == 0 || (routed & (routed - 1)))
		return 0;
	for (unsigned int i = 0; i < class->count; i++) {
		if (traza_type_is_counted(traza_class_record(class)->types[i]))
			return 0;
	}

	unsigned int place = (unsigned int)__builtin_ctz(routed);
	const struct traza_plan *plan = class->routes[place].plan;
	uint16_t id = (uint16_t) class->routes[place].key;
	unsigned int lane = place * TRAZA_CHANNELS_MAX + plan->channels[0];

	if (plan->filters[0] || plan->clock != TRAZA_CLOCK_BEST || id == TRAZA_NO_CLASS_ID)
		return 0;
	return traza_direct_word(lane, id, generation);
}

static void route_one(struct traza_class *class, uint32_t generation)
{
	uint32_t routed = 0;

	if (class->generation == generation)
		return;
	for (unsigned int place = 0; place < TRAZA_RECORDINGS_MAX; place++) {
		const struct traza_attachment *attachment = traza_process.live[place];

		if (!attachment)
			continue;

		/* Wanted or not, so that the recorder can tell what a misspelt selector meant. */
		uint32_t id = traza_publish_class(attachment, traza_class_record(class));
		const struct traza_plan *plan = make_plan(class, attachment);

		if (!plan)
			continue;
		class->routes[place].plan = plan;
		class->routes[place].key = (uint32_t)attachment->serial << 16 | id;
		routed |= 1U << place;
	}
	class->routed = routed;
	class->direct = direct_word(class, routed, generation);
	atomic_store_explicit(&class->generation, generation, memory_order_release);
}

void traza_class_route(struct traza_class *class, uint32_t generation)
{
	route_one(class, generation);
	if (class->end)
		route_one(class->end, generation);
}
