#include "record/kernel/choice.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "kernel/dynevents.h"
#include "pool/folder.h"
#include "select/layout.h"
#include "select/selection.h"

#define SAVED_SUFFIX ".plan"
#define DRAFT_SUFFIX ".draft"
#define SAVED_MAX (64 << 20)

/* A request is finished in an interrupt, and often issued by a worker, whoever made it. */
static const char *const request_events[] = { "block_rq_insert", "block_rq_issue",
					      "block_rq_requeue", "block_rq_complete" };
#define IS_REQUEST                                                         \
	"($name == \"block_rq_insert\" || $name == \"block_rq_issue\" || " \
	"$name == \"block_rq_requeue\" || $name == \"block_rq_complete\")"

static struct traza_file_name owner_of(const struct traza_ksite *site)
{
	return traza_folder_file_name("traza", site->id);
}

/* With no @point, whether it has any selector for the kernel half. */
static bool rule_names(const struct traza_rule *rule, const struct traza_tracepoint *point)
{
	const char *rest = traza_rule_text(rule);

	for (struct traza_selector selector; traza_selector_next(&rest, &selector);) {
		if (point ? traza_tracepoint_matches(point, &selector)
			  : selector.kind != TRAZA_SELECTOR_NAME)
			return true;
	}
	return false;
}

bool traza_kchoice_wants(const struct traza_rules *rules)
{
	if (!rules)
		return false;
	TRAZA_EACH_RULE(rule, rules) {
		if (rule->action == TRAZA_RULE_INCLUDE && rule_names(rule, NULL))
			return true;
	}
	return false;
}

/* The newest round that names @event decides. A filter is taken to let it through. */
static bool may_take(const struct traza_rules *rules, const char *event)
{
	const struct traza_rule *included = NULL;
	struct traza_tracepoint point;

	traza_tracepoint_init(&point, "block", event);
	TRAZA_EACH_RULE(rule, rules) {
		if (included && rule->round != included->round)
			break;
		if (!traza_rule_is_selector(rule) || !rule_names(rule, &point))
			continue;
		if (rule->action == TRAZA_RULE_INCLUDE)
			included = rule;
		else if (!traza_rules_next_filter(rules, rule))
			return false;
	}
	return included;
}

static bool wants_requests(const struct traza_kchoice_rules *rules)
{
	for (unsigned int channel = 0; rules->filtered && channel < rules->count; channel++) {
		for (size_t i = 0; i < TRAZA_COUNT(request_events); i++) {
			if (may_take(rules->channels[channel], request_events[i]))
				return true;
		}
	}
	return false;
}

static struct traza_error *need_plan(struct traza_kchoice *choice, const struct traza_ksite *site,
				     enum traza_kstream_class class)
{
	return choice->plans[class]
		       ? NULL
		       : traza_kplan_new(site->tracefs, owner_of(site).text, &choice->plans[class]);
}

struct narrowed {
	struct traza_selection selections[TRAZA_CHANNELS_MAX];
	const struct traza_rules *rules[TRAZA_CHANNELS_MAX];
};

static void traza_narrowed_cleanup(struct narrowed *narrowed)
{
	for (size_t i = 0; i < TRAZA_CHANNELS_MAX; i++)
		traza_selection_cleanup(&narrowed->selections[i]);
}

/* Gives each channel its @rules, less the kernel events whose names pass @unwanted. */
static struct traza_error *narrow(struct narrowed *narrowed,
				  const struct traza_kchoice_rules *rules, const char *unwanted)
{
	for (unsigned int i = 0; i < rules->count; i++) {
		struct traza_selection *selection = &narrowed->selections[i];

		TRAZA_TRY(traza_selection_resume(selection, rules->channels[i]));
		TRAZA_TRY(traza_selection_exclude(selection, "kernel:*"));
		TRAZA_TRY(traza_selection_filter(selection, unwanted));
		narrowed->rules[i] = traza_selection_rules(selection);
	}
	return NULL;
}

static struct traza_error *plan_channels(struct traza_kchoice *choice,
					 const struct traza_ksite *site,
					 const struct traza_kchoice_rules *rules,
					 const struct traza_dynprobes *probes)
{
	TRAZA_AUTO(narrowed) struct narrowed rest = { 0 };
	TRAZA_AUTO(narrowed) struct narrowed requests = { 0 };
	TRAZA_AUTO(text) struct traza_text ignored = { 0 };

	TRAZA_TRY(need_plan(choice, site, TRAZA_KSTREAM_EVENTS));
	if (!choice->plans[TRAZA_KSTREAM_REQUESTS] && !wants_requests(rules))
		return traza_kplan_select(choice->plans[TRAZA_KSTREAM_EVENTS], rules->channels,
					  rules->count, probes, &choice->warnings);
	TRAZA_TRY(narrow(&rest, rules, IS_REQUEST));
	TRAZA_TRY(narrow(&requests, rules, "!" IS_REQUEST));
	TRAZA_TRY(traza_kplan_select(choice->plans[TRAZA_KSTREAM_EVENTS], rest.rules, rules->count,
				     probes, &choice->warnings));
	TRAZA_TRY(need_plan(choice, site, TRAZA_KSTREAM_REQUESTS));
	traza_kplan_confine(choice->plans[TRAZA_KSTREAM_REQUESTS], "block");
	return traza_kplan_select(choice->plans[TRAZA_KSTREAM_REQUESTS], requests.rules,
				  rules->count, NULL, &ignored);
}

/* A pid filter hides a thread's interrupts too, and those are mostly for others: a disk's, say. */
static struct traza_error *plan_interrupts(struct traza_kchoice *choice,
					   const struct traza_ksite *site,
					   const struct traza_kchoice_rules *rules,
					   const struct traza_dynprobes *probes)
{
	TRAZA_AUTO(text) struct traza_text ignored = { 0 };

	TRAZA_TRY(need_plan(choice, site, TRAZA_KSTREAM_INTERRUPTS));
	traza_kplan_confine_to_interrupts(choice->plans[TRAZA_KSTREAM_INTERRUPTS]);
	return traza_kplan_select(choice->plans[TRAZA_KSTREAM_INTERRUPTS], rules->channels,
				  rules->count, probes, &ignored);
}

static struct traza_error *plan_all(struct traza_kchoice *choice, const struct traza_ksite *site,
				    const struct traza_kchoice_rules *rules,
				    const struct traza_dynprobes *probes)
{
	if (traza_kchoice_wants(rules->trigger)) {
		TRAZA_TRY(need_plan(choice, site, TRAZA_KSTREAM_TRIGGERS));
		TRAZA_TRY(traza_kplan_select(choice->plans[TRAZA_KSTREAM_TRIGGERS], &rules->trigger,
					     1, probes, &choice->warnings));
	}
	TRAZA_TRY(plan_channels(choice, site, rules, probes));
	return rules->filtered ? NULL : plan_interrupts(choice, site, rules, probes);
}

/* All but the first @count, or each later selection would be refused for the same probe. */
static void forget_probes(struct traza_dynprobes *probes, size_t count)
{
	size_t surplus = probes->count - MIN(count, probes->count);
	TRAZA_AUTO(dynprobes) struct traza_dynprobes gone = { 0 };

	if (surplus == 0)
		return;
	probes->count = count;
	gone.items = calloc(surplus, sizeof(*gone.items));
	if (!gone.items)
		return;
	memcpy(gone.items, probes->items + count, surplus * sizeof(*gone.items));
	memset(probes->items + count, 0, surplus * sizeof(*gone.items));
	gone.count = surplus;
}

struct traza_error *traza_kchoice_add_probes(struct traza_kchoice *choice,
					     const struct traza_ksite *site,
					     const struct traza_rules *rules,
					     const struct traza_rules *earlier)
{
	const struct traza_rule *known = earlier ? traza_rules_next(earlier, NULL) : NULL;
	TRAZA_AUTO(heap) struct traza_rules *fresh = malloc(rules->size);

	if (!fresh)
		return traza_error_nomem();
	memcpy(fresh, rules, rules->size);
	fresh->size = sizeof(*fresh);
	fresh->count = 0;
	/* The newest round comes first. */
	TRAZA_EACH_RULE(rule, rules) {
		if (known && rule->round <= known->round)
			break;
		fresh->size += rule->size;
		fresh->count++;
	}
	if (!traza_kchoice_wants(fresh))
		return NULL;

	size_t before = choice->probes.count;
	struct traza_error *err = traza_dynprobes_resolve_rules(&choice->probes, fresh);

	if (!err && choice->probes.count > before)
		err = traza_dynevents_create(site->tracefs, owner_of(site).text, &choice->probes);
	if (err)
		forget_probes(&choice->probes, before);
	return err;
}

struct traza_error *traza_kchoice_select(struct traza_kchoice *choice,
					 const struct traza_ksite *site,
					 const struct traza_kchoice_rules *rules)
{
	return plan_all(choice, site, rules, &choice->probes);
}

/* The file has this, the channels' rules, the trigger's, and a string for each plan. */
struct saved {
	_Alignas(8) uint32_t count;
	bool has_trigger;
	bool filtered;
};

struct traza_error *traza_kchoice_save(const struct traza_kchoice *choice,
				       const struct traza_ksite *site,
				       const struct traza_kchoice_rules *rules)
{
	struct traza_kshared_name draft = traza_kshared_name(site->id, DRAFT_SUFFIX);
	struct saved head = { rules->count, rules->trigger != NULL, rules->filtered };
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	traza_text_append(&text, &head, sizeof(head));
	for (unsigned int i = 0; i < rules->count; i++)
		traza_text_append(&text, rules->channels[i], rules->channels[i]->size);
	if (rules->trigger)
		traza_text_append(&text, rules->trigger, rules->trigger->size);
	for (size_t i = 0; i < TRAZA_KPLANS; i++) {
		if (choice->plans[i])
			traza_kplan_save(choice->plans[i], &text);
		traza_text_append(&text, "", 1);
	}

	TRAZA_AUTO(fd)
	int fd = openat(site->folder, draft.text,
			O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	int code = fd < 0	 ? errno
		   : text.failed ? ENOMEM
				 : traza_file_write(fd, text.data, text.length);

	if (code == 0 && renameat(site->folder, draft.text, site->folder,
				  traza_kshared_name(site->id, SAVED_SUFFIX).text) != 0)
		code = errno;
	return code ? traza_error_errno(code, "cannot write in the runtime folder") : NULL;
}

/* NULL unless there are rules at *@at. */
static const struct traza_rules *take_rules(const struct traza_text *text, size_t *at)
{
	const struct traza_rules *rules = (const void *)(text->data + *at);

	if (!traza_rules_valid(rules, text->length - *at))
		return NULL;
	*at += rules->size;
	return rules;
}

/* Returns where the strings start, or 0. */
static size_t parse_rules(const struct traza_text *text, struct traza_kchoice_rules *rules)
{
	const struct saved *head = (const void *)text->data;
	size_t at = sizeof(*head);

	if (text->length < at || head->count > TRAZA_CHANNELS_MAX)
		return 0;
	*rules = (struct traza_kchoice_rules){ .count = head->count, .filtered = head->filtered };
	for (unsigned int i = 0; i < rules->count; i++) {
		if (!(rules->channels[i] = take_rules(text, &at)))
			return 0;
	}
	return head->has_trigger && !(rules->trigger = take_rules(text, &at)) ? 0 : at;
}

struct traza_error *traza_kchoice_restore(struct traza_kchoice *choice,
					  const struct traza_ksite *site)
{
	struct traza_kshared_name name = traza_kshared_name(site->id, SAVED_SUFFIX);
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	struct traza_kchoice_rules rules;
	int code = traza_file_read(site->folder, name.text, SAVED_MAX, &text);

	if (code != 0)
		return traza_error_errno(code, "cannot read %s in the runtime folder", name.text);

	size_t at = parse_rules(&text, &rules);

	for (size_t i = 0; i < TRAZA_KPLANS; i++, at += strlen(text.data + at) + 1) {
		if (at == 0 || at >= text.length)
			return traza_error_new(TRAZA_ERR_CORRUPT,
					       "%s in the runtime folder is damaged", name.text);
		if (!text.data[at])
			continue;
		TRAZA_TRY(need_plan(choice, site, i));
		TRAZA_TRY(traza_kplan_restore(choice->plans[i], text.data + at));
	}
	return plan_all(choice, site, &rules, NULL);
}

uint64_t traza_kchoice_missed(const struct traza_ksite *site)
{
	return traza_dynevents_missed(site->tracefs, owner_of(site).text);
}

struct traza_error *traza_kchoice_remove(const struct traza_ksite *site)
{
	unlinkat(site->folder, traza_kshared_name(site->id, SAVED_SUFFIX).text, 0);
	unlinkat(site->folder, traza_kshared_name(site->id, DRAFT_SUFFIX).text, 0);
	return traza_dynevents_remove(site->tracefs, owner_of(site).text);
}

void traza_kchoice_cleanup(struct traza_kchoice *choice)
{
	for (size_t i = 0; i < TRAZA_KPLANS; i++)
		traza_kplan_free(choice->plans[i]);
	traza_dynprobes_cleanup(&choice->probes);
	traza_text_cleanup(&choice->warnings);
}
