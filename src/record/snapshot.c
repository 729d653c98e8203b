#include "record/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "record/home.h"
#include "record/kernel/saving.h"
#include "record/place.h"
#include "record/ring.h"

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

static char *numbered_path(const struct traza_snapshots *snapshots, uint64_t number)
{
	char *path;

	return asprintf(&path, "%s" INFIX "%" PRIu64, snapshots->base, number) < 0 ? NULL : path;
}

/* Hidden, and beside the numbered ones. The caller frees it. */
static char *draft_path(const char *base)
{
	const char *slash = strrchr(base, '/');
	char *path;

	if (!slash ||
	    asprintf(&path, "%.*s/.%s-snapshot", (int)(slash - base), base, slash + 1) < 0)
		return NULL;
	return path;
}

void traza_snapshots_remove_draft(const char *base)
{
	TRAZA_AUTO(heap) char *draft = draft_path(base);

	if (draft)
		traza_place_remove(AT_FDCWD, draft);
}

/* It gets its number when it is whole, so that whoever waits for one never reads half of it. */
static struct traza_error *write_numbered(struct traza_snapshots *snapshots,
					  struct traza_sources *sources, uint64_t until,
					  struct traza_snapshot *result)
{
	TRAZA_AUTO(heap) char *draft = draft_path(snapshots->base);

	if (!draft)
		return traza_error_nomem();
	traza_place_remove(AT_FDCWD, draft);

	TRAZA_AUTO(error)
	struct traza_error *err = traza_capture_write(sources, draft, false, until, result);

	if (!result->path)
		return TRAZA_MOVE(err);
	do {
		free(result->path);
		result->path = numbered_path(snapshots, ++snapshots->last_number);
	} while (result->path && faccessat(AT_FDCWD, result->path, F_OK, AT_SYMLINK_NOFOLLOW) == 0);
	if (result->path && rename(draft, result->path) == 0)
		return TRAZA_MOVE(err);

	int code = errno;

	free(TRAZA_MOVE(result->path));
	traza_place_remove(AT_FDCWD, draft);
	return traza_error_errno(code, "cannot name a snapshot after %s", snapshots->base);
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
		for (unsigned int channel = 0; channel < buffer->shape.channel_count; channel++)
			atomic_store(&buffer->pool->hold.yielded[channel], 0);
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
	struct traza_error *err = path ? traza_capture_write(sources, path, force, until, out)
				       : write_numbered(snapshots, sources, until, out);

	/* An event that started a hold just before we did. */
	for (size_t i = 0; i < sources->count; i++) {
		struct traza_hold *hold = &sources->items[i]->buffer->pool->hold;

		if (atomic_load(&hold->until) >= atomic_load(&hold->since))
			atomic_fetch_add(&hold->missed, 1);
	}
	let_go(snapshots, sources);
	if (err)
		free(TRAZA_MOVE(out->path));
	snapshots->taken += !err;
	return err;
}

/* Under the draft's name, so that a kill leaves no half of one. What a user put there is kept. */
static void remove_numbered(const struct traza_snapshots *snapshots, const char *path)
{
	TRAZA_AUTO(heap) char *draft = draft_path(snapshots->base);

	if (!draft || rename(path, draft) != 0) {
		traza_home_remove(path);
		return;
	}
	traza_home_remove(draft);
	rename(draft, path);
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
		remove_numbered(snapshots, oldest);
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

/* Starts a hold anew if writers have given up on it. Returns whether it did. */
static bool renew_hold(struct traza_buffer *buffer, uint64_t now)
{
	struct traza_hold *hold = &buffer->pool->hold;

	if (!atomic_load(&hold->since) || now < atomic_load(&hold->expires))
		return false;
	atomic_store(&hold->since, 0);
	traza_pool_hold(buffer->pool, &buffer->shape, now);
	return true;
}

static void note_failure(struct traza_snapshots *snapshots, struct traza_error *err)
{
	if (!err)
		return;
	traza_error_free(snapshots->failure);
	snapshots->failure = err;
}

static void take_called_for(struct traza_snapshots *snapshots, struct traza_sources *sources,
			    uint64_t until)
{
	const struct traza_drain *drain = sources->items[0]->drain;
	uint64_t now = traza_drain_now(drain);
	struct traza_snapshot result = { 0 };
	bool late = false;

	for (size_t i = 0; i < sources->count; i++)
		late |= renew_hold(sources->items[i]->buffer, now);
	hold_all(sources, now);
	if (late)
		until = now = traza_drain_now(drain);

	struct traza_error *err = write_numbered(snapshots, sources, until, &result);

	snapshots->taken += !err;
	if (!err && late)
		err = traza_error_new(
			TRAZA_ERR_FAILED,
			"the recorder was held up for over %d s, so %s ends later than the event that set it off, and may lack it",
			TRAZA_HOLD_SECONDS, result.path);
	note_failure(snapshots, err);
	if (result.path)
		remove_surplus(snapshots);
	snapshots->not_before =
		MIN(until, now) +
		traza_timebase_ticks(&drain->notes.timebase, snapshots->rules.interval_ns);
	free(result.path);
}

void traza_snapshots_serve(struct traza_snapshots *snapshots, struct traza_sources *sources,
			   bool end)
{
	uint64_t until = 0;

	for (size_t i = 0; i < sources->count; i++)
		until = MAX(until, called_for(sources->items[i], end));
	if (until == 0)
		return;
	/* The pool is not trusted to keep the rules. */
	if (snapshots->rules.trigger &&
	    traza_drain_now(sources->items[0]->drain) >= snapshots->not_before)
		take_called_for(snapshots, sources, until);
	let_go(snapshots, sources);
}

static uint64_t held_since(const struct traza_sources *sources, uint64_t otherwise)
{
	for (size_t i = 0; i < sources->count; i++) {
		uint64_t since = atomic_load(&sources->items[i]->buffer->pool->hold.since);

		otherwise = since ? MIN(since, otherwise) : otherwise;
	}
	return otherwise;
}

void traza_snapshots_follow_kernel(struct traza_snapshots *snapshots, struct traza_sources *sources,
				   uint64_t until)
{
	while (sources->kernel) {
		uint64_t fired = traza_ksaving_pump(sources->kernel, held_since(sources, until),
						    snapshots->not_before);

		if (fired == 0)
			return;
		take_called_for(snapshots, sources, fired);
		let_go(snapshots, sources);
	}
}

void traza_snapshots_cleanup(struct traza_snapshots *snapshots)
{
	free(snapshots->kept);
	traza_error_free(snapshots->failure);
}
