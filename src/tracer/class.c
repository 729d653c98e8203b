#include "tracer/class.h"

#include <errno.h>

#include "pool/clock.h"
#include "pool/packed.h"
#include "pool/site.h"
#include "select/rules.h"
#include "tracer/operands.h"
#include "tracer/publish.h"
#include "tracer/role.h"
#include "tracer/store.h"

static bool has_plain_words(const struct traza_class_record *record)
{
	const struct traza_packed_field *field = traza_packed_fields(record);

	for (unsigned int i = 0; i < record->packed.count; i++, field++) {
		if (field->shape != TRAZA_PACKED_SCALAR || field->flags ||
		    field->type == TRAZA_TYPE_FLOAT)
			return false;
	}
	return true;
}

struct traza_class *traza_class_keep(const struct traza_class_record *record)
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
		else if ((type & TRAZA_TYPE_BASE) <= TRAZA_TYPE_BOOL)
			class->integers |= (uint16_t)(1U << i);
		if (traza_type_is_signed(type))
			class->signs |= (uint16_t)(1U << i);
	}
	class->fixed_size =
		record->is_packed ? (uint32_t)traza_packed_least_size(record) : fixed_size;
	class->simple_step = TRAZA_FILL_EVENT + TRAZA_HEADER_SIZE_MIN + fixed_size;
	class->variable = variable;
	class->count = record->count;
	class->is_packed = record->is_packed;
	class->plain_words = record->is_packed && has_plain_words(record);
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

	struct traza_class *class = traza_class_keep(record);

	if (!class || class->end || site->kind != TRAZA_SITE_SCOPE)
		return class;
	traza_site_describe(site, text, NULL, true, record);
	class->end = traza_class_keep(record);
	return class->end ? class : NULL;
}

static const struct traza_rules *rules_of(const struct traza_attachment *attachment,
					  unsigned int channel)
{
	const struct traza_rules_bank *bank = attachment->rules;

	return (const struct traza_rules *)(bank->bytes + bank->channel_at[channel]);
}

/* NULL if no event sets off a snapshot. */
static const struct traza_rules *trigger_of(const struct traza_attachment *attachment)
{
	const struct traza_rules_bank *bank = attachment ? attachment->rules : NULL;

	return bank && bank->has_trigger && !bank->paused
		       ? (const struct traza_rules *)(bank->bytes + bank->trigger_at)
		       : NULL;
}

static bool takes_name(const struct traza_rules *rules, const char *name)
{
	return rules &&
	       traza_rules_take_name(rules, &(struct traza_subject){
						    .name = name, .level = TRAZA_LEVEL_UNKNOWN });
}

static unsigned int open_channels(const struct traza_attachment *attachment)
{
	return attachment && !attachment->rules->paused ? attachment->shape.channel_count : 0;
}

bool traza_class_name_wanted(const char *name)
{
	for (size_t place = 0; place < TRAZA_RECORDINGS_MAX; place++) {
		const struct traza_attachment *attachment = traza_process.live[place];

		for (unsigned int i = 0; i < open_channels(attachment); i++) {
			if (takes_name(rules_of(attachment, i), name))
				return true;
		}
		if (takes_name(trigger_of(attachment), name))
			return true;
	}
	return false;
}

/* Whether @rules may take an event of @class. Sets *@filter if that depends on the event. */
static bool judge(struct traza_class *class, const struct traza_attachment *attachment,
		  const struct traza_rules *rules, const struct traza_filter **filter)
{
	const struct traza_class_record *record = traza_class_record(class);
	struct traza_subject subject = { .name = record->name,
					 .level = record->level,
					 .resolve = traza_operands_resolve,
					 .context = class };
	void *scratch = traza_store_scratch();
	size_t size = 0;
	enum traza_verdict verdict =
		traza_rules_bind(rules, &subject, scratch, TRAZA_SCRATCH_SIZE, &size);

	if (verdict != TRAZA_VERDICT_FILTER)
		return verdict == TRAZA_VERDICT_ALWAYS;
	*filter = size <= TRAZA_SCRATCH_SIZE ? traza_store_keep(scratch, size, 0) : NULL;
	if (!*filter)
		traza_publish_failure(attachment, ENOMEM);
	return *filter != NULL;
}

static void plan_channels(struct traza_plan *plan, struct traza_class *class,
			  const struct traza_attachment *attachment)
{
	const struct traza_class_record *record = traza_class_record(class);
	/* The end of a scope has no fields to filter by. It follows its begin. */
	bool follows = record->kind == TRAZA_CLASS_SCOPE_END;

	for (unsigned int i = 0; i < open_channels(attachment); i++) {
		const struct traza_rules *rules = rules_of(attachment, i);
		const struct traza_filter **filter = &plan->filters[plan->count];

		if (!(follows ? takes_name(rules, record->name)
			      : judge(class, attachment, rules, filter)))
			continue;
		plan->channels[plan->count++] = (uint8_t)i;
		if (!*filter && !follows)
			break;
	}
}

/* A snapshot holds the event that set it off, so one that no channel wants goes to the first ring.
 */
static void plan_trigger(struct traza_plan *plan, struct traza_class *class,
			 const struct traza_attachment *attachment)
{
	const struct traza_rules *rules = trigger_of(attachment);
	uint8_t ring = 0;

	if (!rules)
		return;
	plan->triggers = judge(class, attachment, rules, &plan->trigger);
	if (plan->triggers)
		plan->tick_ns = 1e9 / (double)attachment->shape.frequency;
	if (plan->count > 0 ||
	    !(takes_name(rules, traza_class_record(class)->name) ||
	      (class->end && takes_name(rules, traza_class_record(class->end)->name))))
		return;
	while (ring + 1U < attachment->shape.channel_count &&
	       attachment->shape.channels[ring].full != TRAZA_FULL_OVERWRITE)
		ring++;
	plan->channels[plan->count++] = ring;
}

/* Returns NULL if no channel wants the class. */
static const struct traza_plan *make_plan(struct traza_class *class,
					  const struct traza_attachment *attachment)
{
	const struct traza_sums_question *question = traza_role_question(attachment);
	struct traza_plan plan;

	memset(&plan, 0, sizeof(plan)); /* padding too, since it is kept by content */
	plan.clock = attachment->shape.clock;
	if (question) {
		plan.role = traza_role_of(class, attachment, question);
		plan.count = plan.role != NULL;
	} else {
		plan_channels(&plan, class, attachment);
		plan_trigger(&plan, class, attachment);
	}
	if (plan.count == 0)
		return NULL;

	const struct traza_plan *kept = traza_store_keep(&plan, sizeof(plan), 0);

	if (!kept)
		traza_publish_failure(attachment, ENOMEM);
	return kept;
}

static bool has_arrays(const struct traza_class *class)
{
	for (unsigned int i = 0; i < class->count; i++) {
		if (traza_type_is_counted(traza_class_record(class)->types[i]))
			return true;
	}
	return false;
}

/* Opens the fast path if one channel alone may take the class. */
static void set_direct(struct traza_class *class, uint32_t routed, uint32_t generation)
{
	class->direct = 0;
	class->simple = 0;
	class->sifted = 0;
	class->summed = 0;
	if (routed == 0 || (routed & (routed - 1)))
		return;

	unsigned int place = (unsigned int)__builtin_ctz(routed);
	const struct traza_plan *plan = class->routes[place].plan;
	uint16_t id = (uint16_t) class->routes[place].key;
	uint64_t word =
		traza_direct_word(place * TRAZA_CHANNELS_MAX + plan->channels[0], id, generation);

	if (plan->role) {
		class->seated =
			plan->role->plain && plan->clock == TRAZA_CLOCK_BEST ? plan->role : NULL;
		class->summed = word & ~TRAZA_DIRECT_ID;
	}
	if (plan->role || plan->triggers || plan->clock != TRAZA_CLOCK_BEST ||
	    id == TRAZA_NO_CLASS_ID || has_arrays(class))
		return;
	if (!plan->filters[0]) {
		class->direct = word;
		class->simple = id < TRAZA_HEADER_WIDE && !class->variable ? word : 0;
	} else if (plan->count == 1) {
		class->sieve = plan->filters[0];
		class->sifted = word;
	}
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
	set_direct(class, routed, generation);
	atomic_store_explicit(&class->generation, generation, memory_order_release);
}

void traza_class_route(struct traza_class *class, uint32_t generation)
{
	route_one(class, generation);
	if (class->end)
		route_one(class->end, generation);
}
