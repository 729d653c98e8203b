#include "record/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "record/metadata.h"
#include "record/place.h"
#include "record/surplus.h"

#define METADATA "metadata"
#define METADATA_DRAFT ".metadata"
/* Holds room for the last metadata, and gives it up when the disk is full. */
#define BALLAST ".room"
#define BALLAST_SIZE (64 << 10)

#define LOSS_STREAM UINT32_MAX

static int write_draft(struct traza_output *output, const struct traza_metadata_facts *facts)
{
	TRAZA_AUTO(fd) int fd = traza_place_create_file(output->folder, METADATA_DRAFT);
	int code = fd < 0 ? errno : traza_metadata_write(facts, fd);

	/* By rename, so that a reader or a crash never meets half of it. */
	if (code == 0 && renameat(output->folder, METADATA_DRAFT, output->folder, METADATA) != 0)
		code = errno;
	if (code == 0)
		output->metadata_bytes = (uint64_t)lseek(fd, 0, SEEK_CUR);
	else
		unlinkat(output->folder, METADATA_DRAFT, 0);
	return code;
}

static int write_metadata(struct traza_output *output, bool complete,
			  const struct traza_clock_sample *latest)
{
	struct traza_metadata_facts facts = {
		.notes = output->notes,
		.classes = output->classes,
		.uuid = output->uuid,
		.channel_count = output->channel_count,
		.events_cut = output->events_cut,
		.complete = complete,
		.latest = latest ? *latest : (struct traza_clock_sample){ 0 },
	};
	int code = write_draft(output, &facts);

	if (code == 0)
		output->declared = output->classes->known;
	return code;
}

struct losses_name {
	char text[TRAZA_CHANNEL_NAME_MAX + sizeof("_losses")];
};

static struct losses_name losses_name(const struct traza_output *output, unsigned int channel)
{
	struct losses_name name;

	snprintf(name.text, sizeof(name.text), "%s_losses", output->notes->channel_names[channel]);
	return name;
}

/* Each channel's share of the files, less those for losses. */
static size_t files_per_channel(const struct traza_output *output)
{
	return TRAZA_STREAM_FILES_MAX / output->channel_count - 3;
}

static int start_files(struct traza_output *output, uint64_t time)
{
	/* Tells readers that a short last packet is a write in progress. */
	flock(output->folder, LOCK_EX | LOCK_NB);

	int code = write_metadata(output, false, NULL);

	for (unsigned int i = 0; i < output->channel_count && code == 0; i++) {
		if (output->channels[i].losses.fd < 0)
			code = traza_losses_create(&output->channels[i].losses, output->folder,
						   losses_name(output, i).text, output->uuid, i,
						   LOSS_STREAM, time);
	}
	if (code != 0)
		return code;

	TRAZA_AUTO(fd) int ballast = traza_place_create_file(output->folder, BALLAST);

	if (ballast >= 0)
		fallocate(ballast, FALLOC_FL_KEEP_SIZE, 0, BALLAST_SIZE);
	return 0;
}

static struct traza_output *allocate(const struct traza_output_spec *spec)
{
	struct traza_output *output = calloc(1, sizeof(*output));

	if (!output)
		return NULL;
	output->folder = -1;
	memcpy(output->uuid, spec->uuid, sizeof(output->uuid));
	traza_uuid_mark(output->uuid);
	output->notes = spec->notes;
	output->classes = spec->classes;
	output->channel_count = spec->channel_count;
	for (unsigned int i = 0; i < spec->channel_count; i++) {
		output->channels[i].losses.fd = -1;
		output->channels[i].streams = (struct traza_streams){
			.name = spec->notes->channel_names[i], .uuid = output->uuid, .channel = i
		};
	}
	return output;
}

static void set_folder(struct traza_output *output, int folder)
{
	output->folder = folder;
	for (unsigned int i = 0; i < output->channel_count; i++)
		output->channels[i].streams.folder = folder;
}

struct traza_error *traza_output_create(int parent, const char *name,
					const struct traza_output_spec *spec,
					struct traza_output **out)
{
	TRAZA_AUTO(output) struct traza_output *output = allocate(spec);

	if (!output)
		return traza_error_nomem();
	set_folder(output, traza_place_create_folder(parent, name));
	if (output->folder < 0)
		return traza_error_errno(errno, "cannot create %s", name);

	int code = start_files(output, spec->time);

	if (code != 0) {
		traza_place_remove(parent, name);
		return traza_error_errno(code, "cannot write in %s", name);
	}
	*out = TRAZA_MOVE(output);
	return NULL;
}

struct traza_error *traza_output_resume(int folder, const struct traza_output_spec *spec,
					traza_packet_fn *visit, void *context,
					struct traza_output **out)
{
	TRAZA_AUTO(output) struct traza_output *output = allocate(spec);
	int code = 0;

	if (!output) {
		close(folder);
		return traza_error_nomem();
	}
	set_folder(output, folder);
	if (traza_remains_are_foreign(folder, output->uuid))
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"it holds another recording's trace; save this one elsewhere, with -o");
	unlinkat(folder, METADATA_DRAFT, 0);
	unlinkat(folder, BALLAST, 0);
	for (unsigned int i = 0; i < output->channel_count && code == 0; i++) {
		struct traza_output_channel *channel = &output->channels[i];

		traza_surplus_resume(&channel->streams, files_per_channel(output));
		traza_remains_take_losses(&channel->losses, folder, losses_name(output, i).text);
		code = traza_remains_take_streams(&channel->streams, &channel->events, visit,
						  context);
	}
	if (code == 0)
		code = start_files(output, spec->time);
	if (code != 0)
		return traza_error_errno(code, "cannot write there");
	*out = TRAZA_MOVE(output);
	return NULL;
}

/* Sets whether thread @tid has a run missing, and returns whether it had. */
static bool swap_gap(struct traza_output_channel *channel, uint32_t tid, bool gap)
{
	uint8_t *byte = &channel->gaps[tid % TRAZA_OUTPUT_THREADS / 8];
	uint8_t bit = (uint8_t)(1U << tid % 8);
	bool had = *byte & bit;

	*byte = gap ? *byte | bit : *byte & ~bit;
	return had;
}

void traza_output_add(struct traza_output *output, unsigned int channel,
		      const struct traza_stretch *run)
{
	if (output->run_count == TRAZA_RUNS_MAX ||
	    (output->run_count > 0 &&
	     (channel != output->run_channel ||
	      run->segment.begin < output->runs[output->run_count - 1].segment.end)))
		traza_output_flush(output);

	struct traza_stretch *queued = &output->runs[output->run_count++];

	*queued = *run;
	queued->segment.gap |= swap_gap(&output->channels[channel], run->segment.tid, false);
	output->run_channel = channel;
	output->queued_bytes += sizeof(struct traza_packet_header) + run->segment.size;
	output->queued_events += run->segment.events;
}

void traza_output_flush(struct traza_output *output)
{
	struct traza_output_channel *channel = &output->channels[output->run_channel];
	size_t count = output->run_count;
	size_t written = 0;
	uint64_t lost = 0;

	if (count == 0)
		return;

	int code = output->declared == output->classes->known ? 0
							      : write_metadata(output, false, NULL);

	if (code == 0)
		code = traza_streams_append(&channel->streams, output->runs, count, &written);
	for (size_t i = 0; i < written; i++)
		channel->events += output->runs[i].segment.events;
	for (size_t i = written; i < count; i++) {
		lost += output->runs[i].segment.events;
		swap_gap(channel, output->runs[i].segment.tid, true);
	}
	if (lost > 0)
		traza_losses_add(&channel->losses, lost, output->runs[written].segment.begin,
				 output->runs[count - 1].segment.end);
	if (!output->failure)
		output->failure = code;
	output->run_count = 0;
	output->queued_bytes = output->queued_events = 0;
}

void traza_output_break(struct traza_output *output, unsigned int channel)
{
	memset(output->channels[channel].gaps, 0xff, sizeof(output->channels[channel].gaps));
}

void traza_output_forgo(struct traza_output *output, unsigned int channel,
			const struct traza_stretch *run)
{
	swap_gap(&output->channels[channel], run->segment.tid, true);
	traza_losses_extend(&output->channels[channel].losses, run->segment.events,
			    run->segment.end);
}

uint64_t traza_output_bytes(const struct traza_output *output)
{
	uint64_t bytes = output->metadata_bytes + output->queued_bytes;

	for (unsigned int i = 0; i < output->channel_count; i++)
		bytes += output->channels[i].streams.bytes + output->channels[i].losses.size;
	return bytes;
}

void traza_output_finish(struct traza_output *output, const struct traza_clock_sample *latest)
{
	traza_output_flush(output);
	unlinkat(output->folder, BALLAST, 0);
	/* If either fails, Traza still reads every event. */
	for (unsigned int i = 0; i < output->channel_count; i++)
		traza_surplus_merge(&output->channels[i].streams, output->classes,
				    files_per_channel(output));

	/* This is also how a trace that was deleted meanwhile comes to light. */
	int code = write_metadata(output, true, latest);

	if (!output->failure)
		output->failure = code;
}

void traza_output_free(struct traza_output *output)
{
	if (!output)
		return;
	for (unsigned int i = 0; i < output->channel_count; i++) {
		traza_streams_cleanup(&output->channels[i].streams);
		traza_fd_cleanup(&output->channels[i].losses.fd);
	}
	traza_fd_cleanup(&output->folder);
	free(output);
}
