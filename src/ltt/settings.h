/* The options channel.NAME.KEY=VALUE of lttctl, and the channels that they come to. */
#pragma once

#include "ltt/markers.h"

enum traza_ltt_key {
	TRAZA_LTT_ENABLE,
	TRAZA_LTT_OVERWRITE,
	TRAZA_LTT_BUFNUM,
	TRAZA_LTT_BUFSIZE,
	TRAZA_LTT_SWITCH_TIMER,
	TRAZA_LTT_KEYS,
};

/* Start from { 0 }. */
struct traza_ltt_settings {
	struct traza_ltt_setting {
		const char *channel; /* static, or "all" */
		enum traza_ltt_key key;
		uint64_t value;
	} * items;
	size_t count;
	size_t capacity;
};

/* For a TRAZA_OPT_CALL on a struct traza_ltt_settings. */
struct traza_error *traza_ltt_settings_add(void *data, const char *option);
void traza_ltt_settings_cleanup(void *settings);

/* Warns of those that have no effect. */
void traza_ltt_settings_warn(const struct traza_ltt_settings *settings);
/* The mask of the sets that are not enabled. */
uint64_t traza_ltt_settings_off(const struct traza_ltt_settings *settings);

struct traza_ltt_buffer {
	bool enabled;
	bool overwrite;
	uint64_t bytes; /* for all CPUs; 0 for Traza's default */
};

struct traza_ltt_buffer traza_ltt_settings_buffer(const struct traza_ltt_settings *settings,
						  enum traza_ltt_channel channel);
