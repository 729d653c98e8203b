#include "record/kernel/track.h"

#include <errno.h>
#include <stdio.h>

#include "pool/folder.h"

/* Low enough to leave most of a ring for a burst, and high enough for few wake-ups. */
#define WAKE_PERCENT 10

/* The start of the file. The lanes and then the log follow it. */
struct head {
	_Alignas(64) _Atomic uint32_t lane_count; /* Stored last. */
	struct traza_page_layout layout;
	struct traza_ktrack_sizes sizes;
};

struct names {
	char instance[48];
	struct traza_kshared_name file;
};

static struct names names_of(const struct traza_ksite *site, unsigned int index)
{
	struct names names;
	char suffix[12];

	snprintf(suffix, sizeof(suffix), "-%u", index);
	names.file = traza_kshared_name(site->id, suffix);
	snprintf(names.instance, sizeof(names.instance), "%s%s",
		 traza_folder_file_name("traza", site->id).text, suffix);
	return names;
}

const char *traza_ktrack_clock(const struct traza_timebase *timebase)
{
	return timebase->kind == TRAZA_CLOCK_COUNTER ? TRAZA_COUNTER_TRACEFS : "mono";
}

static struct traza_ktrack *allocate(unsigned int index)
{
	struct traza_ktrack *track = calloc(1, sizeof(*track));

	if (track)
		track->setting =
			(struct traza_klane_setting){ .instance.folder = -1,
						      .class = index / TRAZA_CHANNELS_MAX,
						      .channel = index % TRAZA_CHANNELS_MAX };
	return track;
}

/* The log lies where the lane after the last would. */
static uint64_t lane_offset(const struct head *head, size_t lane)
{
	return sizeof(*head) + (uint64_t)lane * traza_klane_size(&head->layout, head->sizes.packet);
}

static void *lane_at(struct head *head, size_t lane)
{
	return (char *)head + lane_offset(head, lane);
}

static uint64_t file_size(const struct head *head, size_t lanes)
{
	return lane_offset(head, lanes) + sizeof(struct traza_klog) + head->sizes.log;
}

/* No channel's name has a dot. */
static void name_stream(struct traza_klane *lane, const struct traza_notes *notes, uint32_t id)
{
	static const char *const suffixes[TRAZA_KPLANS] = { "", ".requests", ".interrupts",
							    ".triggers" };
	const struct traza_klane_setting *setting = lane->setting;

	lane->key = (struct traza_kstream_key){ .id = id,
						.cpu = lane->shared->cpu,
						.class = (uint8_t)setting->class };
	snprintf(lane->key.name, sizeof(lane->key.name), "%.*s%s_%u", TRAZA_CHANNEL_NAME_MAX,
		 notes->channel_names[setting->channel], suffixes[setting->class], lane->key.cpu);
}

static struct traza_error *open_lanes(struct traza_ktrack *track, unsigned int index,
				      const struct traza_notes *notes)
{
	struct head *head = track->shared.memory;
	uint32_t count = head->lane_count;

	track->sizes = head->sizes;
	track->setting.layout = head->layout;
	track->setting.packet_size = head->sizes.packet;
	track->setting.log = head->sizes.log ? lane_at(head, count) : NULL;
	track->lanes = calloc(count, sizeof(*track->lanes));
	if (!track->lanes)
		return traza_error_nomem();
	while (track->lane_count < count) {
		struct traza_klane *lane = &track->lanes[track->lane_count];

		traza_klane_init(lane, &track->setting, lane_at(head, track->lane_count));
		name_stream(lane, notes, (uint32_t)(index * count + ++track->lane_count));
		if (track->setting.instance.folder < 0)
			continue;
		lane->ring = traza_instance_open_ring(&track->setting.instance, lane->key.cpu);
		if (lane->ring < 0 && errno != ENODEV)
			return traza_error_errno(errno, "cannot open the ring of CPU %u",
						 lane->key.cpu);
	}
	return NULL;
}

static struct traza_error *create_file(struct traza_ktrack *track, int folder, const char *name,
				       const struct traza_ktrack_sizes *sizes)
{
	struct head plan = { .sizes = *sizes };
	TRAZA_AUTO(heap) uint32_t *cpus = NULL;
	size_t count;

	TRAZA_TRY(traza_instance_layout(&track->setting.instance, &plan.layout));
	TRAZA_TRY(traza_instance_cpus(&track->setting.instance, &cpus, &count));
	TRAZA_TRY(traza_kshared_create(&track->shared, folder, name, file_size(&plan, count)));

	struct head *head = memcpy(track->shared.memory, &plan, sizeof(plan));

	for (size_t i = 0; i < count; i++)
		((struct traza_klane_shared *)lane_at(head, i))->cpu = cpus[i];
	((struct traza_klog *)lane_at(head, count))->size = sizes->log;
	head->lane_count = (uint32_t)count;
	return NULL;
}

struct traza_error *traza_ktrack_create(const struct traza_ksite *site, unsigned int index,
					const struct traza_notes *notes,
					const struct traza_ktrack_sizes *sizes,
					struct traza_ktrack **out)
{
	TRAZA_AUTO(ktrack) struct traza_ktrack *track = allocate(index);
	struct names names = names_of(site, index);

	if (!track)
		return traza_error_nomem();
	TRAZA_TRY(traza_instance_create(
		&track->setting.instance, site->tracefs, names.instance,
		&(struct traza_instance_spec){
			traza_ktrack_clock(&notes->timebase), sizes->ring,
			track->setting.class == TRAZA_KSTREAM_TRIGGERS ? 0 : WAKE_PERCENT }));
	TRAZA_TRY(create_file(track, site->folder, names.file.text, sizes));
	TRAZA_TRY(open_lanes(track, index, notes));
	*out = TRAZA_MOVE(track);
	return NULL;
}

/* Takes @err. */
static struct traza_error *unless_missing(struct traza_error *err)
{
	if (!err || traza_error_code(err) != ENOENT)
		return err;
	traza_error_free(err);
	return NULL;
}

struct traza_error *traza_ktrack_open(const struct traza_ksite *site, unsigned int index,
				      const struct traza_notes *notes, struct traza_ktrack **out)
{
	TRAZA_AUTO(ktrack) struct traza_ktrack *track = allocate(index);
	struct names names = names_of(site, index);

	*out = NULL;
	if (!track)
		return traza_error_nomem();
	TRAZA_TRY(
		unless_missing(traza_kshared_open(&track->shared, site->folder, names.file.text)));

	const struct head *head = track->shared.memory;

	if (track->shared.size < sizeof(*head) || head->lane_count == 0)
		return NULL;
	if (track->shared.size != file_size(head, head->lane_count))
		return traza_error_new(TRAZA_ERR_CORRUPT, "%s in the runtime folder is cut short",
				       names.file.text);
	TRAZA_TRY(unless_missing(
		traza_instance_open(&track->setting.instance, site->tracefs, names.instance)));
	TRAZA_TRY(open_lanes(track, index, notes));
	*out = TRAZA_MOVE(track);
	return NULL;
}

void traza_ktrack_free(struct traza_ktrack *track)
{
	if (!track)
		return;
	for (size_t i = 0; i < track->lane_count; i++)
		traza_fd_cleanup(&track->lanes[i].ring);
	free(track->lanes);
	traza_instance_cleanup(&track->setting.instance);
	traza_kshared_cleanup(&track->shared);
	free(track);
}

struct traza_error *traza_ktrack_remove(const struct traza_ksite *site, unsigned int index)
{
	struct names names = names_of(site, index);

	unlinkat(site->folder, names.file.text, 0);
	return traza_instance_remove(site->tracefs, names.instance);
}

bool traza_ktracks_are_abandoned(const struct traza_ksite *site)
{
	bool any = false;

	for (unsigned int i = 0; i < TRAZA_KTRACKS_MAX; i++) {
		TRAZA_AUTO(instance) struct traza_instance instance = { -1 };
		TRAZA_AUTO(error)
		struct traza_error *err =
			traza_instance_open(&instance, site->tracefs, names_of(site, i).instance);

		if (!err && traza_instance_is_held(&instance))
			return false;
		any |= !err;
	}
	return any;
}
