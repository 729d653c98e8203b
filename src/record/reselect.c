#include "record/reselect.h"

struct traza_error *traza_reselect_check(const struct traza_selection *selection, bool trigger)
{
	if (!trigger && (traza_selection_rules(selection)->variables & (1U << TRAZA_VAR_DURATION)))
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"$duration is not known when a scope begins; record it, and filter with traza print, or use it after --snapshot-on");
	return NULL;
}

static struct traza_error *add_rule(struct traza_selection *selection, json_object *rule)
{
	static const char *const keys[] = { "enable", "disable", "filter" };
	bool includes = traza_object_member(rule, "enable", json_type_string);

	for (size_t i = 0; i < TRAZA_COUNT(keys); i++)
		TRAZA_TRY(traza_object_check(rule, keys[i], json_type_string));
	if (includes == (traza_object_member(rule, "disable", json_type_string) != NULL))
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"a rule has either \"enable\" or \"disable\", with a selector");
	TRAZA_TRY(includes ? traza_selection_include(selection, traza_object_string(rule, "enable"))
			   : traza_selection_exclude(selection,
						     traza_object_string(rule, "disable")));
	if (!traza_object_string(rule, "filter")[0])
		return NULL;
	return traza_selection_filter(selection, traza_object_string(rule, "filter"));
}

static struct traza_error *add_rules(struct traza_selection *selection, json_object *rules,
				     bool only_disable)
{
	for (size_t i = 0; i < traza_object_count(rules); i++) {
		json_object *rule = json_object_array_get_idx(rules, i);

		if (!only_disable || traza_object_member(rule, "disable", json_type_string))
			TRAZA_TRY(add_rule(selection, rule));
	}
	return traza_reselect_check(selection, false);
}

static struct traza_error *find_channel(const struct traza_recorder_spec *spec, const char *name,
					unsigned int *index)
{
	TRAZA_AUTO(text) struct traza_text names = { 0 };

	for (*index = 0; *index < spec->channel_count; ++*index) {
		if (!name[0] || strcmp(spec->channels[*index].name, name) == 0)
			return NULL;
		traza_text_printf(&names, "%s%s", *index ? ", " : "", spec->channels[*index].name);
	}
	return traza_error_new(TRAZA_ERR_USAGE, "there is no channel '%s'; the channels are: %s",
			       name, traza_text_string(&names));
}

struct traza_error *traza_reselect_apply(struct traza_reselection *held,
					 struct traza_recorder *recorder, json_object *request,
					 const struct traza_sites *sites, json_object *warnings)
{
	const struct traza_recorder_spec *spec = traza_recorder_spec(recorder);
	json_object *rules = traza_object_member(request, "rules", json_type_array);
	TRAZA_AUTO(reselection) struct traza_reselection next = { 0 };
	TRAZA_AUTO(selection) struct traza_selection alone = { 0 };
	const struct traza_rules *chosen[TRAZA_CHANNELS_MAX];
	const char *name = traza_object_string(request, "channel");
	unsigned int channel;

	if (traza_object_count(rules) == 0)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "\"rules\" must be an array of at least one rule");
	TRAZA_TRY(add_rules(&alone, rules, false));
	TRAZA_TRY(traza_object_check(request, "channel", json_type_string));
	TRAZA_TRY(find_channel(spec, name, &channel));
	for (unsigned int i = 0; i < spec->channel_count; i++) {
		TRAZA_TRY(traza_selection_resume(&next.channels[i], spec->channels[i].rules));
		/* With no name, events are enabled in the first channel, and disabled in all. */
		if (i == channel || !name[0])
			TRAZA_TRY(add_rules(&next.channels[i], rules, i != channel));
		chosen[i] = traza_selection_rules(&next.channels[i]);
	}
	TRAZA_TRY(traza_recorder_select(recorder, chosen));
	traza_recorder_add_news(recorder, warnings);

	struct traza_reselection old = *held;

	*held = next;
	next = old;

	struct traza_totals totals = traza_recorder_totals(recorder);

	if (sites->count > 0 || totals.classes > 0 || totals.has_kernel)
		traza_summary_warn_of_names(warnings, recorder, traza_selection_rules(&alone),
					    sites);
	return NULL;
}

void traza_reselection_cleanup(struct traza_reselection *held)
{
	for (size_t i = 0; i < TRAZA_CHANNELS_MAX; i++)
		traza_selection_cleanup(&held->channels[i]);
}
