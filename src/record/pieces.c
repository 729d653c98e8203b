#include "record/pieces.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "record/kernel/saving.h"
#include "record/locks/statement.h"
#include "record/place.h"

#define SLACK 2048 /* for the last metadata and the last losses of each trace */
#define REMOVED_FILE "removed-pieces"
#define REMOVED_STREAM (UINT32_MAX - 1)

struct traza_piece_name traza_piece_name(uint32_t number)
{
	struct traza_piece_name name = { "." };

	if (number)
		snprintf(name.text, sizeof(name.text), "piece-%06u", number);
	return name;
}

static bool rotates(const struct traza_pieces *pieces)
{
	return pieces->rules.rotate_bytes || pieces->rules.rotate_ns;
}

struct traza_error *traza_pieces_open(struct traza_pieces *pieces, int home, uint64_t begin)
{
	pieces->home = home;
	pieces->present = (struct traza_piece){ .number = rotates(pieces), .begin = begin };
	pieces->folder = rotates(pieces) ? traza_place_create_folder(home, traza_piece_name(1).text)
					 : traza_place_open(home, ".", O_RDONLY | O_DIRECTORY);
	return pieces->folder < 0 ? traza_error_errno(errno, "cannot write there") : NULL;
}

static struct traza_piece measure(const struct traza_pieces *pieces)
{
	struct traza_piece piece = pieces->present;

	for (size_t i = 0; i < pieces->sources->count; i++) {
		const struct traza_output *output = pieces->sources->items[i]->output;

		piece.bytes += traza_output_bytes(output);
		piece.events += output->queued_events;
		for (unsigned int channel = 0; channel < output->channel_count; channel++) {
			piece.events += output->channels[channel].events;
			piece.lost += output->channels[channel].losses.lost;
		}
	}
	if (pieces->sources->kernel) {
		const struct traza_koutput *output = traza_ksaving_output(pieces->sources->kernel);

		piece.bytes += output->metadata_bytes + output->bytes;
		piece.events += output->events;
		piece.lost += output->lost;
		piece.state_events = output->state_events;
	}
	return piece;
}

void traza_piece_remove(int home, const struct traza_notes *notes, uint32_t number,
			const struct traza_removal *removal)
{
	traza_place_remove(home, traza_piece_name(number).text);

	TRAZA_AUTO(fd)
	int next =
		traza_place_open(home, traza_piece_name(number + 1).text, O_RDONLY | O_DIRECTORY);
	TRAZA_AUTO(fd) int trace = traza_place_open(next, notes->trace, O_RDONLY | O_DIRECTORY);
	uint8_t uuid[TRAZA_UUID_SIZE];
	struct traza_losses losses;

	traza_notes_uuid(notes, number + 1, uuid);
	traza_uuid_mark(uuid);
	unlinkat(trace, REMOVED_FILE, 0);
	if (traza_losses_create(&losses, trace, REMOVED_FILE, uuid, 0, REMOVED_STREAM,
				notes->timebase.start.ticks) == 0)
		traza_losses_add(&losses, removal->events + removal->lost, 0, removal->until);
	traza_fd_cleanup(&losses.fd);
}

static void remove_oldest(struct traza_pieces *pieces)
{
	struct traza_piece oldest = pieces->earlier[0];

	memmove(pieces->earlier, pieces->earlier + 1, --pieces->count * sizeof(oldest));
	pieces->earlier_bytes -= oldest.bytes;
	pieces->removed.number++;
	pieces->removed.bytes += oldest.bytes;
	pieces->removed.events += oldest.events;
	pieces->removed.lost += oldest.lost;

	const struct traza_source *first = pieces->sources->items[0];
	struct traza_reckoning *reckoning = traza_notes_reckoning(first->buffer->pool);
	struct traza_removal removal = {
		pieces->removed.events,
		pieces->removed.lost,
		pieces->count ? pieces->earlier[0].begin : pieces->present.begin,
	};

	/* Noted first, so that recovery can finish what a kill cuts off. */
	reckoning->removals[oldest.number & 1] = removal;
	atomic_store(&reckoning->removed, oldest.number);
	traza_piece_remove(pieces->home, &first->drain->notes, oldest.number, &removal);
}

/* Takes @err. */
static int code_of(struct traza_error *err)
{
	int code = !err ? 0 : traza_error_code(err) ? traza_error_code(err) : EIO;

	traza_error_free(err);
	return code;
}

/* On failure, the present piece goes on. */
static int switch_outputs(struct traza_pieces *pieces, int folder, const struct traza_piece *next)
{
	struct traza_sources *sources = pieces->sources;
	struct traza_output *outputs[TRAZA_SOURCES_MAX] = { NULL };
	struct traza_koutput *kernel = NULL;
	int code = 0;

	for (size_t i = 0; i < sources->count && code == 0; i++)
		code = code_of(traza_source_make_output(sources->items[i], folder, next->number,
							next->begin, &outputs[i]));
	if (sources->kernel && code == 0)
		code = code_of(traza_ksaving_make_output(sources->kernel, folder, next->number,
							 next->begin, &kernel));
	/* It goes first, since recovery takes the first pool's word for which piece is open. */
	if (kernel)
		traza_ksaving_switch_output(sources->kernel, kernel, next->number);
	for (size_t i = 0; i < sources->count; i++) {
		if (code == 0)
			traza_source_switch_output(sources->items[i], outputs[i], next->number);
		else
			traza_output_free(outputs[i]);
	}
	return code;
}

/* What the totals of locks have taken, which are written as each piece ends. */
static uint64_t stated_bytes(const struct traza_pieces *pieces)
{
	const struct traza_sources *sources = pieces->sources;
	const struct traza_book *book = sources->count ? sources->items[0]->buffer->book : NULL;

	return book ? book->bytes : 0;
}

bool traza_pieces_rotate(struct traza_pieces *pieces)
{
	struct traza_piece ending = measure(pieces);
	struct traza_piece next = { ending.number + 1,
				    traza_drain_now(pieces->sources->items[0]->drain) };

	if (ending.events == ending.state_events ||
	    !traza_array_reserve(&pieces->earlier, &pieces->capacity, pieces->count + 1,
				 sizeof(ending)))
		return false;

	TRAZA_AUTO(fd)
	int folder = traza_place_create_folder(pieces->home, traza_piece_name(next.number).text);
	int code = folder < 0 ? errno : switch_outputs(pieces, folder, &next);

	if (code != 0) {
		if (folder >= 0)
			traza_place_remove(pieces->home, traza_piece_name(next.number).text);
		pieces->failure = pieces->failure ? pieces->failure : code;
		return false;
	}
	close(pieces->folder);
	pieces->folder = traza_fd_move(&folder);
	pieces->present = next;
	ending.bytes += stated_bytes(pieces) - pieces->stated;
	pieces->stated = stated_bytes(pieces);
	pieces->earlier[pieces->count++] = ending;
	pieces->earlier_bytes += ending.bytes;
	while (pieces->rules.keep && pieces->count >= pieces->rules.keep)
		remove_oldest(pieces);
	return true;
}

/* Old pieces make way for the @wanted bytes. */
static uint64_t room_for(void *context, uint64_t wanted)
{
	struct traza_pieces *pieces = context;
	const struct traza_piece_rules *rules = &pieces->rules;
	struct traza_piece piece = measure(pieces);
	uint64_t estimate = traza_statement_estimate(pieces->sources->items[0]->buffer->book);
	uint64_t most = rules->max_bytes - MIN(estimate, rules->max_bytes / 2);
	uint64_t limit = MIN(rules->rotate_bytes - 1, most - 1);
	const struct traza_khalf *kernel = pieces->sources->kernel;
	uint64_t taken = piece.bytes + SLACK * pieces->sources->count +
			 (kernel ? traza_koutput_closing_bytes(traza_ksaving_output(kernel)) : 0);
	uint64_t room = limit - MIN(taken, limit);

	/* However large the metadata is, a piece takes one event. */
	if (rotates(pieces) && piece.events == piece.state_events)
		room = MAX(room, TRAZA_EVENT_SIZE_MAX + sizeof(struct traza_packet_header));
	while (rules->max_bytes && pieces->count > 0 &&
	       pieces->earlier_bytes + taken + MIN(wanted, room) > most)
		remove_oldest(pieces);
	return pieces->exhausted ? 0 : room;
}

static bool make_room(void *context)
{
	struct traza_pieces *pieces = context;

	pieces->exhausted = !rotates(pieces);
	return rotates(pieces) && traza_pieces_rotate(pieces);
}

static struct traza_budget budget_of(struct traza_pieces *pieces)
{
	if (!pieces->rules.rotate_bytes && !pieces->rules.max_bytes)
		return (struct traza_budget){ 0 };
	return (struct traza_budget){ room_for, make_room, pieces, !rotates(pieces) };
}

struct traza_error *traza_pieces_admit(struct traza_pieces *pieces, struct traza_source *source)
{
	struct traza_output *output;

	TRAZA_TRY(traza_source_make_output(source, pieces->folder, pieces->present.number,
					   pieces->present.begin, &output));
	traza_source_switch_output(source, output, pieces->present.number);
	source->drain->budget = budget_of(pieces);
	return NULL;
}

struct traza_error *traza_pieces_admit_kernel(struct traza_pieces *pieces, struct traza_khalf *half)
{
	struct traza_budget budget = budget_of(pieces);
	struct traza_koutput *output;

	TRAZA_TRY(traza_ksaving_make_output(half, pieces->folder, pieces->present.number,
					    pieces->present.begin, &output));
	traza_ksaving_switch_output(half, output, pieces->present.number);
	traza_ksaving_set_budget(half, &budget);
	pieces->sources->kernel = half;
	return NULL;
}

uint64_t traza_pieces_bytes(const struct traza_pieces *pieces)
{
	return pieces->earlier_bytes + measure(pieces).bytes + stated_bytes(pieces) -
	       pieces->stated;
}

void traza_pieces_cleanup(struct traza_pieces *pieces)
{
	traza_fd_cleanup(&pieces->folder);
	free(pieces->earlier);
}
