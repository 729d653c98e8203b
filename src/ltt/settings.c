#include "ltt/settings.h"

#include <string.h>

#include "base/nearest.h"
#include "cli/console.h"

#define ALL "all"
#define USUAL_BUFNUM 2
#define USUAL_BUFSIZE (1 << 20)
#define QUIET_BUFFER_MAX (64 << 20)

static const char *const keys[TRAZA_LTT_KEYS] = { "enable", "overwrite", "bufnum", "bufsize",
						  "switch_timer" };

#define IN_DUMP "the state dump goes straight to the trace"

/* The channels of LTTng 0.x that have no buffer here. */
static const struct retired {
	const char *name;
	const char *reason;
	bool is_set; /* so "enable" works */
} retired[] = {
	{ "ext4", "its events are in the channel fs", true },
	{ "jbd2", "its events are in the channel fs", true },
	{ "ipc", "its system calls are in the channel kernel" },
	{ "locking", "its events are in the channel lockdep" },
	{ "input", "it has no events" },
	{ "pm", "it has no events" },
	{ "rcu", "it has no events" },
	{ "metadata", "the metadata is a file of its own" },
	{ "fd_state", IN_DUMP },
	{ "global_state", IN_DUMP },
	{ "irq_state", IN_DUMP },
	{ "module_state", IN_DUMP },
	{ "netif_state", IN_DUMP },
	{ "softirq_state", IN_DUMP },
	{ "swap_state", IN_DUMP },
	{ "syscall_state", IN_DUMP },
	{ "task_state", IN_DUMP },
	{ "vm_state", IN_DUMP },
};

static struct traza_error *find_channel(const char *name, const char **out)
{
	struct traza_nearest nearest = TRAZA_NEAREST(name);

	traza_nearest_offer(&nearest, ALL);
	for (size_t i = 0; i < TRAZA_LTT_CHANNELS; i++)
		traza_nearest_offer(&nearest, traza_ltt_channel_names[i]);
	for (size_t i = 0; i < TRAZA_COUNT(retired); i++)
		traza_nearest_offer(&nearest, retired[i].name);
	*out = nearest.best;
	return strcmp(name, nearest.best) == 0
		       ? NULL
		       : traza_error_new(TRAZA_ERR_USAGE,
					 "there is no channel '%s'; the nearest is '%s'", name,
					 nearest.best);
}

static struct traza_error *find_key(const char *name, enum traza_ltt_key *key)
{
	for (*key = 0; *key < TRAZA_LTT_KEYS; ++*key) {
		if (strcmp(name, keys[*key]) == 0)
			return NULL;
	}
	return traza_error_new(TRAZA_ERR_USAGE,
			       "'%s' is not enable, overwrite, bufnum, bufsize or switch_timer",
			       name);
}

static struct traza_error *parse_value(struct traza_ltt_setting *setting, const char *text)
{
	if (setting->key <= TRAZA_LTT_OVERWRITE) {
		if (strlen(text) != 1 || !strchr("1Yy0Nn", text[0]))
			return traza_error_new(TRAZA_ERR_USAGE,
					       "%s is 1, Y, y, 0, N or n, not '%s'",
					       keys[setting->key], text);
		setting->value = strchr("1Yy", text[0]) != NULL;
		return NULL;
	}
	setting->value = strtoull(text, NULL, 10);
	if (!text[0] || text[strspn(text, "0123456789")] || setting->value > INT32_MAX)
		return traza_error_new(TRAZA_ERR_USAGE, "%s is a whole number up to %d, not '%s'",
				       keys[setting->key], INT32_MAX, text);
	return NULL;
}

struct traza_error *traza_ltt_settings_add(void *data, const char *option)
{
	struct traza_ltt_settings *settings = data;
	struct traza_ltt_setting setting;
	TRAZA_AUTO(heap) char *copy = strdup(option);

	if (!copy || !traza_array_reserve(&settings->items, &settings->capacity,
					  settings->count + 1, sizeof(setting)))
		return traza_error_nomem();

	char *rest = copy;
	const char *kind = strsep(&rest, ".");
	const char *channel = strsep(&rest, ".");
	const char *key = strsep(&rest, "=");

	if (!rest || strcmp(kind, "channel") != 0)
		return traza_error_new(TRAZA_ERR_USAGE, "'%s' is not channel.NAME.KEY=VALUE",
				       option);
	TRAZA_TRY(find_channel(channel, &setting.channel));
	TRAZA_TRY(find_key(key, &setting.key));
	TRAZA_TRY(parse_value(&setting, rest));
	settings->items[settings->count++] = setting;
	return NULL;
}

void traza_ltt_settings_cleanup(void *settings)
{
	free(((struct traza_ltt_settings *)settings)->items);
}

static const char *why_ignored(const struct traza_ltt_setting *setting)
{
	for (size_t i = 0; i < TRAZA_COUNT(retired); i++) {
		if (strcmp(retired[i].name, setting->channel) == 0)
			return retired[i].is_set && setting->key == TRAZA_LTT_ENABLE
				       ? NULL
				       : retired[i].reason;
	}
	return setting->key == TRAZA_LTT_SWITCH_TIMER
		       ? "events reach the disk within about a second"
		       : NULL;
}

void traza_ltt_settings_warn(const struct traza_ltt_settings *settings)
{
	for (size_t i = 0; i < settings->count; i++) {
		const struct traza_ltt_setting *setting = &settings->items[i];
		const char *reason = why_ignored(setting);

		if (reason)
			traza_console_warn("channel.%s.%s has no effect: %s", setting->channel,
					   keys[setting->key], reason);
	}
}

static uint64_t own_value(const struct traza_ltt_settings *settings, const char *channel,
			  enum traza_ltt_key key, uint64_t otherwise)
{
	for (size_t i = settings->count; i-- > 0;) {
		if (settings->items[i].key == key &&
		    strcmp(settings->items[i].channel, channel) == 0)
			return settings->items[i].value;
	}
	return otherwise;
}

static uint64_t value_of(const struct traza_ltt_settings *settings, const char *channel,
			 enum traza_ltt_key key, uint64_t otherwise)
{
	return own_value(settings, channel, key, own_value(settings, ALL, key, otherwise));
}

uint64_t traza_ltt_settings_off(const struct traza_ltt_settings *settings)
{
	uint64_t off = 0;

	for (size_t i = 0; traza_ltt_sets[i].name; i++)
		off |= (uint64_t)!value_of(settings, traza_ltt_sets[i].name, TRAZA_LTT_ENABLE, 1)
		       << i;
	return off;
}

static uint64_t power_of_two(uint64_t number)
{
	return number <= 1 ? 1 : UINT64_C(2) << (63 - __builtin_clzll(number - 1));
}

static uint64_t bytes_of(const struct traza_ltt_settings *settings, enum traza_ltt_channel channel)
{
	const char *name = traza_ltt_channel_names[channel];
	uint64_t count = value_of(settings, name, TRAZA_LTT_BUFNUM, 0);
	uint64_t size = value_of(settings, name, TRAZA_LTT_BUFSIZE, 0);
	uint64_t cpus = (uint64_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	uint64_t bytes;

	if (__builtin_mul_overflow(power_of_two(count ?: USUAL_BUFNUM) *
					   power_of_two(size ?: USUAL_BUFSIZE),
				   cpus, &bytes))
		return INT64_MAX;
	if (count || size)
		return bytes;
	return channel == TRAZA_LTT_KERNEL ? 0 : MIN(2 * bytes, QUIET_BUFFER_MAX);
}

struct traza_ltt_buffer traza_ltt_settings_buffer(const struct traza_ltt_settings *settings,
						  enum traza_ltt_channel channel)
{
	const char *name = traza_ltt_channel_names[channel];
	uint64_t off = traza_ltt_settings_off(settings);
	struct traza_ltt_buffer buffer = {
		.enabled = value_of(settings, name, TRAZA_LTT_ENABLE, 1),
		.overwrite = value_of(settings, name, TRAZA_LTT_OVERWRITE, 0),
		.bytes = bytes_of(settings, channel),
	};

	for (size_t i = 0; traza_ltt_sets[i].name; i++)
		buffer.enabled |= traza_ltt_sets[i].channel == channel && !(off >> i & 1);
	return buffer;
}
