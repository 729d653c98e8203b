#include "cli/record_channels.h"

#include <stdio.h>

#include "base/nearest.h"
#include "base/units.h"

#define DEFAULT_CHANNEL "default"

static struct traza_error *add_rule(struct traza_selection *selection,
				    const struct traza_ordered_option *option)
{
	switch (option->letter) {
	case 'x':
		return traza_selection_exclude(selection, option->value);
	case 'f':
		return traza_selection_filter(selection, option->value);
	default:
		return traza_selection_include(selection, option->value);
	}
}

static struct traza_error *set_mode(struct traza_channel_spec *channel, const char *word)
{
	struct traza_nearest nearest = TRAZA_NEAREST(word);

	for (size_t i = 0; traza_full_mode_names[i]; i++) {
		channel->full = (enum traza_full_mode)i;
		if (strcmp(word, traza_full_mode_names[i]) == 0)
			return NULL;
		traza_nearest_offer(&nearest, traza_full_mode_names[i]);
	}
	return traza_error_new(TRAZA_ERR_USAGE,
			       "full is wait, drop or overwrite, not '%s'; did you mean '%s'?",
			       word, nearest.best);
}

/* NAME[,buffer=SIZE][,full=MODE] */
static struct traza_error *parse_channel(struct traza_channel_spec *channel, const char *text)
{
	TRAZA_AUTO(heap) char *copy = strdup(text);
	char *rest = copy;
	const char *name = strsep(&rest, ",");

	if (!name)
		return traza_error_nomem();
	if (!traza_channel_name_valid(name))
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"a channel starts with its name, of up to %d letters, digits, '_' and '-'",
			TRAZA_CHANNEL_NAME_MAX);
	snprintf(channel->name, sizeof(channel->name), "%s", name);
	for (const char *setting; (setting = strsep(&rest, ","));) {
		if (strncmp(setting, "full=", strlen("full=")) == 0) {
			TRAZA_TRY(set_mode(channel, setting + strlen("full=")));
		} else if (strncmp(setting, "buffer=", strlen("buffer=")) == 0) {
			TRAZA_TRY(traza_size_parse(setting + strlen("buffer="), &channel->buffer));
			if (channel->buffer == 0)
				return traza_error_new(TRAZA_ERR_USAGE,
						       "a buffer must be more than 0");
		} else {
			return traza_error_new(TRAZA_ERR_USAGE,
					       "'%s' is neither buffer=SIZE nor full=MODE",
					       setting);
		}
	}
	return NULL;
}

static struct traza_error *open_channel(struct traza_recorder_spec *spec, const char *text,
					const struct traza_channel_spec *usual)
{
	struct traza_channel_spec channel = *usual;
	struct traza_error *err = parse_channel(&channel, text);

	if (err)
		return traza_error_wrap(err, "-c %s", text);
	for (unsigned int i = 0; i < spec->channel_count; i++) {
		if (strcmp(spec->channels[i].name, channel.name) == 0)
			return traza_error_new(TRAZA_ERR_USAGE,
					       "there are two channels called '%s'", channel.name);
	}
	if (spec->channel_count == TRAZA_CHANNELS_MAX)
		return traza_error_new(TRAZA_ERR_USAGE, "a recording has at most %d channels",
				       TRAZA_CHANNELS_MAX);
	spec->channels[spec->channel_count++] = channel;
	return NULL;
}

/* The option that the one at @index belongs to: itself, or for a filter the one that it follows. */
static char subject_of(const struct traza_ordered_options *options, size_t index)
{
	while (index > 0 && options->items[index].letter == 'f')
		index--;
	return options->items[index].letter;
}

/* A leading filter and an -x before the first -c hold for every channel. */
static struct traza_error *add_common(struct traza_selection *selection,
				      const struct traza_ordered_options *options, char subject)
{
	for (size_t i = 0; i < options->count && options->items[i].letter != 'c'; i++) {
		if (subject_of(options, i) == subject)
			TRAZA_TRY(add_rule(selection, &options->items[i]));
	}
	return NULL;
}

/* It has the -e options before the first -c; with no -c, it is the only channel. */
static bool needs_default(const struct traza_ordered_options *options)
{
	for (size_t i = 0; i < options->count; i++) {
		if (strchr("ekc", options->items[i].letter))
			return options->items[i].letter != 'c';
	}
	return true;
}

/*
 * A channel with no -e wants every instrumented event, and the -k at @index only adds to that. But
 * one that comes before the first -c leaves them to the channels that have names.
 */
static bool keeps_all(const struct traza_ordered_options *options, size_t index)
{
	size_t start = index;
	size_t end = index;

	while (start > 0 && options->items[start - 1].letter != 'c')
		start--;
	while (end < options->count && options->items[end].letter != 'c')
		end++;
	for (size_t i = start; i < end; i++) {
		if (options->items[i].letter == 'e')
			return false;
	}
	return start > 0 || end == options->count;
}

struct traza_error *traza_record_plan_channels(struct traza_record_plan *plan,
					       const struct traza_ordered_options *options,
					       const struct traza_channel_spec *usual)
{
	struct traza_recorder_spec *spec = &plan->session.recorder;
	struct traza_selection *channels = plan->rules.channels;
	bool common = true;

	if (needs_default(options)) {
		TRAZA_TRY(open_channel(spec, DEFAULT_CHANNEL, usual));
		TRAZA_TRY(add_common(&channels[0], options, 'f'));
	}
	for (size_t i = 0; i < options->count; i++) {
		const struct traza_ordered_option *option = &options->items[i];
		char subject = subject_of(options, i);

		if (option->letter == 'c') {
			common = false;
			TRAZA_TRY(open_channel(spec, option->value, usual));
			TRAZA_TRY(add_common(&channels[spec->channel_count - 1], options, 'f'));
		} else if (subject == 's') {
			TRAZA_TRY(add_rule(&plan->trigger, option));
			spec->snapshots.trigger = traza_selection_rules(&plan->trigger);
		} else if (subject == 'e' || subject == 'k' || !common) {
			if (option->letter == 'k' && keeps_all(options, i))
				TRAZA_TRY(traza_selection_include(
					&channels[spec->channel_count - 1], "*"));
			TRAZA_TRY(add_rule(&channels[spec->channel_count - 1], option));
		}
	}
	for (unsigned int i = 0; i < spec->channel_count; i++) {
		TRAZA_TRY(add_common(&channels[i], options, 'x'));
		TRAZA_TRY(traza_reselect_check(&channels[i], false));
		spec->channels[i].rules = traza_selection_rules(&channels[i]);
	}
	return traza_reselect_check(&plan->trigger, true);
}
