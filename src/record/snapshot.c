#include "record/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "record/home.h"
#include "record/place.h"
#include "record/random.h"
#include "record/ring.h"
#include "record/stretch.h"

#define INFIX "-snapshot-"

static void glob_cleanup(glob_t *found)
{
	globfree(found);
}

struct traza_error *traza_snapshots_make_way(const char *base, bool force)
{
	__attribute__((cleanup(glob_cleanup))) glob_t found = { 0 };
	TRAZA_AUTO(text) struct traza_text pattern = { 0 };
	size_t length = strlen(base);

	while (length > 1 && base[length - 1] == '/')
		length--;
	for (size_t i = 0; i < length; i++)
		traza_text_printf(&pattern, "%s%c", strchr("*?[\\", base[i]) ? "\\" : "", base[i]);
	traza_text_add(&pattern, INFIX "[1-9]*");
	if (pattern.failed || glob(pattern.data, 0, NULL, &found) != 0)
		return NULL;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *number = found.gl_pathv[i] + length + strlen(INFIX);

		if (number[strspn(number, "0123456789")])
			continue;
		if (!force)
			return traza_error_new(
				TRAZA_ERR_FAILED,
				"%s is in the way of this recording's snapshots; choose another folder, or replace it with --force",
				found.gl_pathv[i]);
		traza_home_remove(found.gl_pathv[i]);
	}
	return NULL;
}

struct tail {
	const struct traza_classes *classes;
	struct traza_output *output;
	unsigned int channel;
	uint64_t until;
	uint64_t found;
};

static void copy_packets(void *context, const char *bytes, size_t size)
{
	struct tail *tail = context;
	struct traza_packet_header header;

	for (size_t step; size >= sizeof(header); bytes += step, size -= step) {
		memcpy(&header, bytes, sizeof(header));
		step = traza_packet_size(&header, size);
		if (step == 0)
			break;

		struct traza_stretch run = traza_stretch_of(&header, bytes + sizeof(header));
		struct traza_stretch head =
			traza_stretch_take(&run, tail->classes, UINT64_MAX, tail->until);

		tail->found += header.events;
		if (head.segment.events > 0)
			traza_output_add(tail->output, tail->channel, &head);
	}
	traza_output_flush(tail->output);
}

/* A channel that goes to disk gives its latest events, as many as its buffer would hold. */
static void copy_tail(struct traza_source *source, unsigned int channel,
		      struct traza_output *output, uint64_t until)
{
	const struct traza_channel_shape *shape = &source->buffer->shape.channels[channel];
	struct tail tail = { &source->drain->classes, output, channel, until };

	traza_streams_read_recent(&source->output->channels[channel].streams,
				  (uint64_t)shape->chunk_count * shape->chunk_size, copy_packets,
				  &tail);
	traza_losses_add(&output->channels[channel].losses,
			 traza_source_accounted(source, channel) - tail.found, 0, until);
}

static struct traza_error *copy_source(struct traza_source *source, int folder, uint64_t until,
				       struct traza_snapshot *result)
{
	TRAZA_AUTO(output) struct traza_output *output = NULL;
	struct traza_buffer *buffer = source->buffer;
	struct traza_output_spec spec =
		traza_source_output_spec(source, source->drain->notes.timebase.start.ticks);
	struct traza_hold *hold = &buffer->pool->hold;

	traza_random_fill(spec.uuid, sizeof(spec.uuid));
	TRAZA_TRY(traza_output_create(folder, source->drain->notes.trace, &spec, &output));
	for (unsigned int i = 0; i < buffer->shape.channel_count; i++) {
		uint64_t dropped = atomic_load(&hold->dropped[i]);

		if (!traza_buffer_is_ring(buffer, i))
			continue;
		traza_ring_save(
			source->drain, i,
			&(struct traza_ring_copy){ output, until, atomic_load(&hold->since) });
		if (traza_drain_plausible(source->drain, 0, dropped))
			traza_losses_add(&output->channels[i].losses, dropped, 0, until);
	}
	traza_drain_save_all(source->drain);
	for (unsigned int i = 0; i < buffer->shape.channel_count; i++) {
		if (!traza_buffer_is_ring(buffer, i))
			copy_tail(source, i, output, until);
		result->events += output->channels[i].events;
		result->lost += output->channels[i].losses.lost;
	}
	output->events_cut = source->output->events_cut;
	traza_output_finish(output, NULL);
	if (output->failure)
		return traza_error_errno(
			output->failure,
			"cannot write all of it, and what is missing is counted as lost");
	return NULL;
}

static char *numbered_path(const struct traza_snapshots *snapshots, uint64_t number)
{
	char *path;

	return asprintf(&path, "%s" INFIX "%" PRIu64, snapshots->base, number) < 0 ? NULL : path;
}

static struct traza_error *open_home(struct traza_snapshots *snapshots, const char *path,
				     bool force, struct traza_home **home)
{
	while (!path) {
		TRAZA_AUTO(heap) char *next = numbered_path(snapshots, ++snapshots->last_number);

		if (!next)
			return traza_error_nomem();
		if (access(next, F_OK) != 0)
			return traza_home_open(next, false, home);
	}
	return traza_home_open(path, force, home);
}

static struct traza_error *write_snapshot(struct traza_snapshots *snapshots,
					  struct traza_sources *sources, const char *path,
					  bool force, uint64_t until, struct traza_snapshot *result)
{
	TRAZA_AUTO(home) struct traza_home *home = NULL;

	TRAZA_TRY(open_home(snapshots, path, force, &home));
	for (size_t i = 0; i < sources->count; i++) {
		struct traza_error *err =
			copy_source(sources->items[i], home->folder, until, result);

		if (!err)
			continue;
		if (result->events == 0)
			traza_home_undo(home);
		return traza_error_wrap(err, "%s", home->path);
	}
	result->path = TRAZA_MOVE(home->absolute);
	snapshots->taken++;
	return NULL;
}

static void hold_all(struct traza_sources *sources, uint64_t now)
{
	for (size_t i = 0; i < sources->count; i++)
		traza_pool_hold(sources->items[i]->buffer->pool, &sources->items[i]->buffer->shape,
				now);
}

static void let_go(const struct traza_snapshots *snapshots, struct traza_sources *sources)
{
	for (size_t i = 0; i < sources->count; i++) {
		struct traza_buffer *buffer = sources->items[i]->buffer;

		atomic_store(&buffer->pool->hold.armed, snapshots->not_before);
		atomic_store(&buffer->pool->hold.until, 0);
		atomic_store(&buffer->pool->hold.since, 0);
		for (unsigned int channel = 0; channel < buffer->shape.channel_count; channel++)
			traza_ring_wake(buffer, channel);
	}
}

struct traza_error *traza_snapshots_take(struct traza_snapshots *snapshots,
					 struct traza_sources *sources, const char *path,
					 bool force, struct traza_snapshot *out)
{
	traza_snapshots_serve(snapshots, sources, true);

	/* The hold comes first, so that whatever it lets be overwritten is before the cut. */
	hold_all(sources, traza_drain_now(sources->items[0]->drain));

	uint64_t until = traza_drain_now(sources->items[0]->drain);
	struct traza_error *err = write_snapshot(snapshots, sources, path, force, until, out);

	let_go(snapshots, sources);
	return err;
}

static void remove_surplus(struct traza_snapshots *snapshots)
{
	if (!traza_array_reserve(&snapshots->kept, &snapshots->kept_capacity,
				 snapshots->kept_count + 1, sizeof(uint64_t)))
		return;
	snapshots->kept[snapshots->kept_count++] = snapshots->last_number;
	if (snapshots->kept_count <= snapshots->rules.keep)
		return;

	TRAZA_AUTO(heap) char *oldest = numbered_path(snapshots, snapshots->kept[0]);

	if (oldest)
		traza_home_remove(oldest);
	memmove(snapshots->kept, snapshots->kept + 1, --snapshots->kept_count * sizeof(uint64_t));
}

/* The moment at which a snapshot that an event has called for ends, or 0. */
static uint64_t called_for(const struct traza_source *source, bool end)
{
	const struct traza_hold *hold = &source->buffer->pool->hold;
	uint64_t since = atomic_load(&hold->since);
	uint64_t until = atomic_load(&hold->until);
	uint64_t now = traza_drain_now(source->drain);

	if (since == 0)
		return 0;
	if (until >= since)
		return until;
	/* The thread is still writing its event. After a second it is taken to have died. */
	return end || now - MIN(since, now) > source->buffer->shape.frequency ? now : 0;
}

void traza_snapshots_serve(struct traza_snapshots *snapshots, struct traza_sources *sources,
			   bool end)
{
	struct traza_snapshot result = { 0 };
	uint64_t until = 0;

	for (size_t i = 0; i < sources->count; i++)
		until = MAX(until, called_for(sources->items[i], end));
	if (until == 0)
		return;

	const struct traza_drain *drain = sources->items[0]->drain;
	uint64_t now = traza_drain_now(drain);

	/* The pool is not trusted to keep the rules. */
	if (snapshots->rules.trigger && now >= snapshots->not_before) {
		hold_all(sources, now);

		struct traza_error *err =
			write_snapshot(snapshots, sources, NULL, false, until, &result);

		if (err) {
			traza_error_free(snapshots->failure);
			snapshots->failure = err;
		}
		if (!err || result.events > 0)
			remove_surplus(snapshots);
		snapshots->not_before =
			MIN(until, now) +
			traza_timebase_ticks(&drain->notes.timebase, snapshots->rules.interval_ns);
		free(result.path);
	}
	let_go(snapshots, sources);
}

void traza_snapshots_cleanup(struct traza_snapshots *snapshots)
{
	free(snapshots->kept);
	traza_error_free(snapshots->failure);
}
