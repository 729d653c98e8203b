#include "ltt/control.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/units.h"
#include "cli/console.h"
#include "ltt/mailbox.h"
#include "ltt/relay.h"
#include "record/place.h"

static int any_entry(TRAZA_UNUSED void *context, TRAZA_UNUSED int folder, const char *name)
{
	return strcmp(name, "lost+found") != 0;
}

/* Where -w leads, as an absolute path. A trace is appended as a folder inside the one there. */
static struct traza_error *choose_folder(const struct traza_ltt_order *order,
					 struct traza_text *path)
{
	TRAZA_AUTO(heap) char *here = order->write[0] == '/' ? NULL : getcwd(NULL, 0);
	TRAZA_AUTO(dir) DIR *dir = opendir(order->write);
	char inside[32] = "";

	if (order->write[0] != '/' && !here)
		return traza_error_errno(errno, "cannot tell where %s is", order->write);
	if (dir && traza_place_each(dirfd(dir), any_entry, NULL) != 0) {
		unsigned int number = 0;

		if (!order->append)
			return traza_error_new(
				TRAZA_ERR_FAILED,
				"%s is not empty; choose another folder, or add to it with -a",
				order->write);
		do
			snprintf(inside, sizeof(inside), "/appended-%u", ++number);
		while (faccessat(dirfd(dir), inside + 1, F_OK, 0) == 0);
	}
	traza_text_printf(path, "%s%s%s%s", here ?: "", here ? "/" : "", order->write, inside);
	return path->failed ? traza_error_nomem() : NULL;
}

static void add_channel(struct traza_relay *relay, enum traza_ltt_channel channel,
			struct traza_ltt_buffer buffer, const struct traza_text *selectors,
			json_object *names)
{
	char name[32];
	char size[32] = "";

	snprintf(name, sizeof(name), "%s%s", buffer.overwrite ? TRAZA_LTT_RING_PREFIX : "",
		 traza_ltt_channel_names[channel]);
	if (buffer.bytes)
		snprintf(size, sizeof(size), ",buffer=%" PRIu64, buffer.bytes);
	traza_object_set_string(names, traza_ltt_channel_names[channel], name);
	traza_relay_add(relay, "--channel=%s,full=%s%s", name,
			buffer.overwrite ? "overwrite" : "drop", size);
	if (selectors->length)
		traza_relay_add(relay, "--event=%s", selectors->data);
	else if (channel != TRAZA_LTT_USERSPACE) /* A bare * would take the state dump away too. */
		traza_relay_add(relay, "--exclude=*:*");
}

/* Also notes the channels. With nowhere to write, each has to be a ring. */
static struct traza_error *add_channels(struct traza_relay *relay,
					const struct traza_ltt_order *order, uint64_t arming,
					json_object *note)
{
	TRAZA_AUTO(ltt_choice) struct traza_ltt_choice choice = { 0 };
	TRAZA_AUTO(object) json_object *names = json_object_new_object();
	uint64_t off = traza_ltt_settings_off(&order->settings);

	if (!names || !note)
		return traza_error_nomem();
	TRAZA_TRY(traza_ltt_choose(&choice, traza_ltt_armed_sets(arming) & ~off));
	for (size_t i = 0; i < TRAZA_LTT_CHANNELS; i++) {
		struct traza_ltt_buffer buffer = traza_ltt_settings_buffer(&order->settings, i);

		buffer.overwrite |= !order->write;
		if (buffer.enabled)
			add_channel(relay, i, buffer, &choice.selectors[i], names);
	}
	if (json_object_object_length(names) == 0)
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"no channel is enabled; add one, as in: -o channel.kernel.enable=1");
	traza_object_set_number(note, "off", off);
	json_object_object_add(note, "channels", TRAZA_MOVE(names));
	return NULL;
}

static struct traza_error *check_unused(const char *name)
{
	TRAZA_AUTO(recording) struct traza_recording recording = { 0 };

	traza_error_free(traza_recording_find(&recording, name));
	if (!recording.entry || recording.entry->state == TRAZA_ENTRY_FINISHED)
		return NULL;
	return traza_error_new(TRAZA_ERR_FAILED,
			       "there is a trace '%s' already; end it with: lttctl -D %s", name,
			       name);
}

static struct traza_error *add_output(struct traza_relay *relay, const struct traza_desk *desk,
				      const struct traza_ltt_order *order)
{
	struct traza_desk_name spare = traza_desk_spare_folder(order->name);
	TRAZA_AUTO(text) struct traza_text path = { 0 };

	if (order->write) {
		TRAZA_TRY(choose_folder(order, &path));
	} else {
		traza_place_remove(desk->folder, spare.text);
		traza_text_printf(&path, "%s/%s", desk->path, spare.text);
	}
	traza_relay_add(relay, "--output=%s", traza_text_string(&path));
	return NULL;
}

static struct traza_error *note_trace(const struct traza_desk *desk,
				      const struct traza_ltt_order *order, json_object *note)
{
	TRAZA_AUTO(recording) struct traza_recording recording = { 0 };
	TRAZA_AUTO(heap) char *write = order->write ? realpath(order->write, NULL) : NULL;

	TRAZA_TRY(traza_recording_find(&recording, order->name));
	traza_object_set_number(note, "id", traza_object_number(recording.entry->facts, "id"));
	if (order->write)
		traza_object_set_bytes(note, "write", write ?: order->write);
	return traza_desk_write(desk, traza_desk_trace_note(order->name).text, note);
}

struct traza_error *traza_ltt_create(const struct traza_desk *desk,
				     const struct traza_ltt_order *order,
				     struct traza_invocation *invocation)
{
	TRAZA_AUTO(relay) struct traza_relay relay = { 0 };
	TRAZA_AUTO(object) json_object *note = json_object_new_object();
	uint64_t arming = traza_desk_arming(desk);
	bool started = false;

	TRAZA_TRY(check_unused(order->name));
	traza_relay_add(&relay, "start");
	traza_relay_add(&relay, "%s", order->name);
	traza_relay_add(&relay, "--all");
	if (!order->start)
		traza_relay_add(&relay, "--paused");
	TRAZA_TRY(add_output(&relay, desk, order));
	TRAZA_TRY(add_channels(&relay, order, arming, note));
	TRAZA_TRY(traza_relay_run(&relay, &started));
	if (!started) {
		invocation->status = TRAZA_EXIT_FAILED;
		return NULL;
	}
	TRAZA_TRY(note_trace(desk, order, note));
	TRAZA_TRY(traza_mailbox_open(desk));
	traza_console_note("      echo TEXT > %s/" TRAZA_MAILBOX, desk->path);
	if (!order->write)
		traza_console_warn(
			"with no -w, only the newest events are kept; save them with: lttctl -D -w PATH %s",
			order->name);
	if (!arming)
		traza_console_warn("no kernel event is armed; turn them on with: ltt-armall");
	return NULL;
}

static void tell_losses(json_object *status)
{
	json_object *channels = traza_object_member(status, "channels", json_type_array);

	for (size_t i = 0; i < traza_object_count(channels); i++) {
		json_object *channel = json_object_array_get_idx(channels, i);
		const char *name = traza_object_string(channel, "name");
		bool ring = strcmp(traza_object_string(channel, "full"), "overwrite") == 0;
		uint64_t lost = traza_object_number(channel, "lost");

		if (ring &&
		    strncmp(name, TRAZA_LTT_RING_PREFIX, strlen(TRAZA_LTT_RING_PREFIX)) == 0)
			name += strlen(TRAZA_LTT_RING_PREFIX);
		if (lost > 0)
			traza_console_note(
				"Channel %s lost %s event%s; channel.%s.bufsize sets its size.",
				name, traza_count_format(lost).text, lost == 1 ? "" : "s", name);
	}
}

static struct traza_error *save_copy(const struct traza_ltt_order *order)
{
	TRAZA_AUTO(relay) struct traza_relay relay = { 0 };
	TRAZA_AUTO(text) struct traza_text path = { 0 };
	bool saved = false;

	TRAZA_TRY(choose_folder(order, &path));
	traza_relay_add(&relay, "snapshot");
	traza_relay_add(&relay, "%s", order->name);
	traza_relay_add(&relay, "--output=%s", path.data);
	TRAZA_TRY(traza_relay_run(&relay, &saved));
	return saved ? NULL : traza_error_new(TRAZA_ERR_FAILED, "nothing was saved");
}

/* Whether -w names another folder than the one that the recording ends up in. */
static bool wants_copy(const struct traza_ltt_order *order, const struct traza_entry *entry,
		       json_object *note)
{
	TRAZA_AUTO(heap) char *path = order->write ? realpath(order->write, NULL) : NULL;

	if (!path)
		return order->write;
	return strcmp(path, traza_object_string(note, "write")) != 0 &&
	       strcmp(path, traza_object_string(entry->facts, "output")) != 0;
}

/* For lttv-gui. */
static struct traza_error *note_last(const struct traza_desk *desk, const char *folder)
{
	TRAZA_AUTO(object) json_object *note = json_object_new_object();
	TRAZA_AUTO(heap) char *path = realpath(folder, NULL);

	traza_object_set_bytes(note, "path", path ?: folder);
	return traza_desk_write(desk, TRAZA_DESK_LAST, note);
}

struct traza_error *traza_ltt_destroy(const struct traza_desk *desk,
				      const struct traza_ltt_order *order,
				      struct traza_invocation *invocation)
{
	TRAZA_AUTO(recording) struct traza_recording recording = { 0 };
	TRAZA_AUTO(object) json_object *status = NULL;

	TRAZA_TRY(traza_recording_find(&recording, order->name));

	TRAZA_AUTO(object) json_object *note = traza_desk_read_trace(desk, recording.entry);
	bool live = recording.entry->state == TRAZA_ENTRY_LIVE;
	bool copies = wants_copy(order, recording.entry, note);
	bool discards = live && note && !traza_object_string(note, "write")[0];
	struct traza_error *err = copies && live ? save_copy(order) : NULL;

	if (err)
		return traza_error_hint(err, "The trace '%s' is not destroyed.", order->name);
	TRAZA_TRY(traza_recording_stop(&recording, &status));
	unlinkat(desk->folder, traza_desk_trace_note(order->name).text, 0);
	tell_losses(status);
	if (!discards) {
		traza_recording_report(status, false, invocation);
		if (copies && !live)
			traza_console_warn("its recorder had ended, so nothing went to %s",
					   order->write);
		return note_last(desk, traza_object_string(status, "output"));
	}
	traza_place_remove(desk->folder, traza_desk_spare_folder(order->name).text);
	if (copies)
		return note_last(desk, order->write);

	uint64_t events = traza_object_number(status, "events");

	traza_console_note("Discarded %s event%s, since no -w named a folder.",
			   traza_count_format(events).text, events == 1 ? "" : "s");
	return NULL;
}
