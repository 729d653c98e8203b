#include "output/spool.h"

#include <fcntl.h>
#include <pthread.h>

#include "base/file.h"
#include "base/workers.h"

#define BATCH_EVENTS 4096
#define BATCH_BYTES ((size_t)128 << 10)
#define LONGEST_RUN 256 /* room that is kept for one more run of the query */
#define MAX_PRINTERS 6	/* more would only wait for the query */
#define PIPE_BYTES (1 << 20)

/* One thread's batch, from the query to the output. */
struct desk {
	struct traza_printer printer;
	struct traza_batch batch;
	size_t event_capacity;
	size_t duration_capacity;
	uint8_t *bytes; /* of the events */
	size_t byte_count;
	size_t byte_capacity;
	const struct traza_packet **packets; /* that are retained for them */
	size_t packet_count;
	size_t packet_capacity;
	uint64_t *serials; /* by stream: the latest of those packets */
	size_t serial_capacity;
	struct traza_text text;
};

struct traza_spool {
	struct traza_spool_spec spec;
	void *shared;
	bool timed;
	struct desk *desks[MAX_PRINTERS];

	pthread_mutex_t taking; /* guards the query, the packets' references, and these */
	struct traza_query *query;
	bool dry;
	uint64_t tickets;
	int64_t previous_time;
	uint64_t previous_cycles;

	pthread_mutex_t writing; /* guards these */
	pthread_cond_t turn_changed;
	uint64_t turn; /* the ticket whose text goes out next */
	bool failed;
};

static struct traza_error *write_text(const struct traza_spool *spool,
				      const struct traza_text *text)
{
	TRAZA_AUTO(text) struct traza_text visible = { 0 };

	if (spool->spec.options.terminal) {
		traza_text_add_visible_lines(&visible, text->data, text->length);
		text = &visible;
	}
	if (visible.failed)
		return traza_error_nomem();

	int code = traza_file_write(spool->spec.fd, text->data, text->length);

	return code ? traza_error_errno(code, "cannot write to %s", spool->spec.name) : NULL;
}

struct traza_error *traza_spool_new(const struct traza_spool_spec *spec, struct traza_spool **out)
{
	TRAZA_AUTO(spool) struct traza_spool *spool = malloc(sizeof(*spool));
	TRAZA_AUTO(text) struct traza_text heading = { 0 };

	if (!spool)
		return traza_error_nomem();
	*spool = (struct traza_spool){
		.spec = *spec,
		.timed = spec->query->rules->variables & (1 << TRAZA_VAR_DURATION),
		.taking = PTHREAD_MUTEX_INITIALIZER,
		.previous_time = TRAZA_TIME_MIN,
		.writing = PTHREAD_MUTEX_INITIALIZER,
		.turn_changed = PTHREAD_COND_INITIALIZER,
	};
	spool->spec.options.terminal = isatty(spec->fd);
	if (spec->format->begin)
		TRAZA_TRY(spec->format->begin(spec->query, &heading, &spool->shared));
	TRAZA_TRY(write_text(spool, &heading));
	*out = TRAZA_MOVE(spool);
	return NULL;
}

static void release_packets(struct desk *desk)
{
	for (size_t i = 0; i < desk->packet_count; i++) {
		desk->serials[desk->packets[i]->stream] = 0;
		traza_packet_release(desk->packets[i]);
	}
	desk->packet_count = 0;
}

static bool retain_packet(struct desk *desk, const struct traza_packet *packet)
{
	if (!traza_array_reserve(&desk->serials, &desk->serial_capacity, packet->stream + 1,
				 sizeof(*desk->serials)))
		return false;
	if (desk->serials[packet->stream] == packet->serial)
		return true;
	if (!traza_array_reserve(&desk->packets, &desk->packet_capacity, desk->packet_count + 1,
				 sizeof(const struct traza_packet *)))
		return false;
	desk->serials[packet->stream] = packet->serial;
	desk->packets[desk->packet_count++] = packet;
	traza_packet_retain(packet);
	return true;
}

/* Makes room for @need bytes. The events that are there already point into the old ones. */
static bool grow_bytes(struct desk *desk, size_t need)
{
	size_t capacity = MAX(need, BATCH_BYTES) + BATCH_BYTES / 2;
	uint8_t *bytes = malloc(capacity);

	if (!bytes)
		return false;
	if (desk->byte_count)
		memcpy(bytes, desk->bytes, desk->byte_count);
	for (size_t i = 0; i < desk->batch.count; i++)
		desk->batch.events[i].data = bytes + (desk->batch.events[i].data - desk->bytes);
	free(desk->bytes);
	desk->bytes = bytes;
	desk->byte_capacity = capacity;
	return true;
}

/* The events of a run lie in order in one buffer, so a single copy takes the bytes of all. */
static bool copy_run(struct desk *desk, const struct traza_run *run, bool timed)
{
	struct traza_batch *batch = &desk->batch;
	const struct traza_event *last = &run->events[run->count - 1];
	const uint8_t *start = run->events->data;
	size_t size = (size_t)(last->data - start) + traza_event_size(last);
	size_t need = desk->byte_count + size + TRAZA_EVENT_SLACK;

	if (!retain_packet(desk, last->packet) ||
	    (need > desk->byte_capacity && !grow_bytes(desk, need)) ||
	    !traza_array_reserve(&batch->events, &desk->event_capacity, batch->count + run->count,
				 sizeof(*batch->events)) ||
	    (timed && !traza_array_reserve(&batch->durations, &desk->duration_capacity,
					   batch->count + run->count, sizeof(*batch->durations))))
		return false;

	uint8_t *copy = desk->bytes + desk->byte_count;
	struct traza_event *events = batch->events + batch->count;

	if (size <= TRAZA_EVENT_SLACK)
		memcpy(copy, start, TRAZA_EVENT_SLACK);
	else
		memcpy(copy, start, size);
	for (size_t i = 0; i < run->count; i++) {
		events[i] = run->events[i];
		events[i].data = copy + (run->events[i].data - start);
	}
	for (size_t i = 0; timed && i < run->count; i++)
		batch->durations[batch->count + i] = run->duration;
	batch->count += run->count;
	desk->byte_count += size;
	return true;
}

static struct traza_error *fill_batch(struct traza_spool *spool, struct desk *desk)
{
	struct traza_batch *batch = &desk->batch;

	release_packets(desk);
	batch->count = batch->printed = desk->byte_count = 0;
	batch->previous_time = spool->previous_time;
	batch->previous_cycles = spool->previous_cycles;
	spool->dry |= spool->spec.stop && atomic_load(spool->spec.stop);
	while (!spool->dry && batch->count < BATCH_EVENTS - LONGEST_RUN &&
	       desk->byte_count < BATCH_BYTES) {
		struct traza_run run;

		TRAZA_TRY(traza_query_next(spool->query, &run));
		if (!run.count)
			spool->dry = true;
		else if (!copy_run(desk, &run, spool->timed))
			return traza_error_nomem();
	}
	for (size_t i = batch->count; i-- > 0;) {
		if (traza_event_has_time(&batch->events[i])) {
			spool->previous_time = batch->events[i].time;
			spool->previous_cycles = batch->events[i].cycles;
			break;
		}
	}
	return NULL;
}

/* Returns false if an earlier batch failed, so that no more may be written. */
static bool wait_for_turn(struct traza_spool *spool, uint64_t ticket)
{
	pthread_mutex_lock(&spool->writing);
	while (spool->turn != ticket)
		pthread_cond_wait(&spool->turn_changed, &spool->writing);

	bool failed = spool->failed;

	pthread_mutex_unlock(&spool->writing);
	return !failed;
}

static void pass_turn(struct traza_spool *spool, bool failed)
{
	pthread_mutex_lock(&spool->writing);
	spool->failed |= failed;
	spool->turn++;
	pthread_cond_broadcast(&spool->turn_changed);
	pthread_mutex_unlock(&spool->writing);
}

static struct traza_error *format_part(const struct traza_spool *spool, struct desk *desk)
{
	desk->text.length = 0;
	return traza_printer_print(&desk->printer, spool->spec.format, &desk->batch, &desk->text);
}

/* The first part is formatted already. */
static struct traza_error *write_parts(const struct traza_spool *spool, struct desk *desk)
{
	TRAZA_TRY(write_text(spool, &desk->text));
	while (desk->batch.printed < desk->batch.count) {
		TRAZA_TRY(format_part(spool, desk));
		TRAZA_TRY(write_text(spool, &desk->text));
	}
	return NULL;
}

static struct traza_error *print_batch(struct traza_spool *spool, struct desk *desk, bool *more)
{
	pthread_mutex_lock(&spool->taking);

	struct traza_error *err = fill_batch(spool, desk);
	uint64_t ticket = spool->tickets++;

	spool->dry |= err != NULL;
	*more = !spool->dry;
	pthread_mutex_unlock(&spool->taking);

	err = err ?: format_part(spool, desk);
	if (!wait_for_turn(spool, ticket))
		*more = false;
	else if (!err)
		err = write_parts(spool, desk);
	pass_turn(spool, err);
	return err;
}

static struct desk *get_desk(struct traza_spool *spool, size_t index)
{
	struct desk *desk = spool->desks[index] ?: calloc(1, sizeof(*desk));

	if (desk) {
		desk->printer.options = &spool->spec.options;
		desk->printer.shared = spool->shared;
	}
	return spool->desks[index] = desk;
}

static struct traza_error *work(void *context, size_t index)
{
	struct traza_spool *spool = context;
	struct desk *desk = get_desk(spool, index);

	for (bool more = desk; more;)
		TRAZA_TRY(print_batch(spool, desk, &more));
	return NULL;
}

struct traza_error *traza_spool_drain(struct traza_spool *spool, struct traza_query *query)
{
	struct desk *desk = get_desk(spool, 0);
	bool more;

	if (!desk)
		return traza_error_nomem();
	spool->query = query;
	spool->dry = false;
	/* A short job is over before another thread could start. */
	TRAZA_TRY(print_batch(spool, desk, &more));
	if (!more)
		return NULL;
	/* A pipe that holds a whole batch lets its reader work while the next is formatted. */
	fcntl(spool->spec.fd, F_SETPIPE_SZ, PIPE_BYTES);
	return traza_workers_run(MIN(traza_workers_available(), MAX_PRINTERS), work, spool);
}

void traza_spool_free(struct traza_spool *spool)
{
	if (!spool)
		return;
	for (size_t i = 0; i < MAX_PRINTERS; i++) {
		struct desk *desk = spool->desks[i];

		if (!desk)
			continue;
		release_packets(desk);
		traza_printer_cleanup(&desk->printer);
		traza_text_cleanup(&desk->text);
		free(desk->batch.events);
		free(desk->batch.durations);
		free(desk->bytes);
		free(desk->packets);
		free(desk->serials);
		free(desk);
	}
	if (spool->spec.format->end)
		spool->spec.format->end(spool->shared);
	free(spool);
}
