#include "ltt/textdump.h"

#include <string.h>

#include "cli/console.h"
#include "ctf/merger.h"
#include "ltt/census.h"
#include "ltt/line.h"
#include "ltt/markers.h"

#define WRITE_BYTES (256 << 10)

/* What one -t names. Two may be of different machines. */
struct member {
	const char *path;
	struct traza_states *states;
	struct traza_census census;
};

struct naming {
	char *channel; /* NULL until the kind is met */
	const char *event;
	struct member *member;
};

struct traza_textdump {
	const struct traza_textdump_spec *spec;
	struct member *members;
	struct naming *namings; /* by kind */
	size_t kind_count;
	bool any_passed;
	struct traza_fields fields;
	struct traza_text out;
};

static void traza_textdump_cleanup(struct traza_textdump *dump)
{
	for (size_t i = 0; dump->members && i < dump->spec->count; i++) {
		traza_states_free(dump->members[i].states);
		traza_census_cleanup(&dump->members[i].census);
	}
	for (size_t i = 0; dump->namings && i < dump->kind_count; i++)
		free(dump->namings[i].channel);
	free(dump->members);
	free(dump->namings);
	traza_fields_cleanup(&dump->fields);
	traza_text_cleanup(&dump->out);
}

/* The one whose path has the most in common with that of @trace. */
static struct member *member_of(const struct traza_textdump *dump, const struct traza_trace *trace)
{
	struct member *best = dump->members;
	size_t best_score = 0;

	for (size_t i = 0; i < dump->spec->count; i++) {
		const char *path = dump->members[i].path;
		size_t length = 0;

		while (path[length] && path[length] == trace->path[length])
			length++;

		bool holds = !path[length] && (!trace->path[length] || trace->path[length] == '/');
		size_t score = 2 * length + holds;

		if (score > best_score) {
			best = &dump->members[i];
			best_score = score;
		}
	}
	return best;
}

static void on_loss(void *context, const struct traza_loss *loss)
{
	const struct traza_textdump *dump = context;

	traza_states_lose(member_of(dump, loss->packet->trace)->states, loss);
	traza_reading_note_loss(dump->spec->reading, loss);
}

/* A program's provider is its channel. perf puts a group before a kernel event's name. */
static struct traza_error *name_kind(struct traza_textdump *dump, const struct traza_kind *kind,
				     struct naming *naming)
{
	const char *colon = strchr(kind->name, ':');

	naming->member = member_of(dump, kind->trace);
	naming->event = colon ? colon + 1 : kind->name;
	if (kind->trace->kernel)
		naming->channel = strdup(traza_ltt_channel_of(naming->event));
	else
		naming->channel = colon ? strndup(kind->name, (size_t)(colon - kind->name))
					: strdup(traza_ltt_channel_names[TRAZA_LTT_USERSPACE]);
	return naming->channel ? NULL : traza_error_nomem();
}

static const char *status_name(const struct traza_thread *thread)
{
	switch (thread->now ? thread->now->status : TRAZA_STATUS_UNKNOWN) {
	case TRAZA_STATUS_WOKEN:
	case TRAZA_STATUS_PREEMPTED:
		return "WAIT_CPU";
	case TRAZA_STATUS_BLOCKED:
		return "WAIT";
	case TRAZA_STATUS_DEAD:
		return "ZOMBIE";
	default:
		return "RUN";
	}
}

static void describe_thread(struct traza_lttv_row *row, const struct traza_thread *thread)
{
	const struct traza_thread *parent = (thread->process ?: thread)->parent;

	row->texts[TRAZA_LTTV_NAME] = thread->name;
	row->texts[TRAZA_LTTV_STATUS] = status_name(thread);
	row->numbers[TRAZA_LTTV_PID] = thread->tid;
	row->numbers[TRAZA_LTTV_TGID] = MAX(traza_thread_pid(thread), 0);
	row->numbers[TRAZA_LTTV_PPID] = parent ? parent->tid : 0;
	row->numbers[TRAZA_LTTV_BORN] = MAX(thread->born, 0);
}

static struct traza_lttv_row describe(const struct traza_event *event, const struct naming *naming,
				      const struct traza_emitter *emitter)
{
	struct traza_lttv_row row = {
		.texts = { [TRAZA_LTTV_EVENT] = naming->event,
			   [TRAZA_LTTV_CHANNEL] = naming->channel,
			   [TRAZA_LTTV_TRACE] = naming->member->path,
			   [TRAZA_LTTV_NAME] = "",
			   [TRAZA_LTTV_BRAND] = "",
			   [TRAZA_LTTV_MODE] = traza_lttv_mode_name(emitter->mode),
			   [TRAZA_LTTV_STATUS] = "UNNAMED" },
		.numbers = { [TRAZA_LTTV_TIME] = traza_event_has_time(event) ? event->time : 0,
			     [TRAZA_LTTV_CYCLES] = (int64_t)MIN(event->cycles, INT64_MAX),
			     [TRAZA_LTTV_CPU] = emitter->cpu ? emitter->cpu->number
							     : MAX(event->packet->origin.cpu, 0) },
	};

	if (emitter->thread)
		describe_thread(&row, emitter->thread);
	return row;
}

static struct traza_error *flush(struct traza_textdump *dump)
{
	TRAZA_TRY(traza_destination_write(dump->spec->destination, &dump->out));
	traza_text_clear(&dump->out);
	return NULL;
}

static struct traza_error *take(struct traza_textdump *dump, const struct traza_event *event)
{
	struct naming *naming = &dump->namings[event->kind->index];

	if (!naming->channel)
		TRAZA_TRY(name_kind(dump, event->kind, naming));
	TRAZA_TRY(traza_states_feed(naming->member->states, event, 1));

	struct traza_emitter emitter = traza_states_emitter(naming->member->states);
	struct traza_lttv_row row = describe(event, naming, &emitter);

	if (dump->spec->stats)
		TRAZA_TRY(traza_census_count(&naming->member->census, event->kind, &emitter, &row));
	if (!traza_expression_passes(dump->spec->filter, &row))
		return NULL;
	dump->any_passed = true;
	TRAZA_TRY(traza_fields_decode(&dump->fields, event));
	if (!traza_lttv_add_line(&dump->out, &row, &dump->fields))
		return traza_error_nomem();
	return dump->out.length >= WRITE_BYTES ? flush(dump) : NULL;
}

static struct traza_error *prepare(struct traza_textdump *dump, const struct traza_reader *reader)
{
	dump->kind_count = traza_reader_kind_count(reader);
	dump->namings = calloc(dump->kind_count + 1, sizeof(*dump->namings));
	dump->members = calloc(dump->spec->count, sizeof(*dump->members));
	if (!dump->namings || !dump->members)
		return traza_error_nomem();
	for (size_t i = 0; i < dump->spec->count; i++) {
		struct member *member = &dump->members[i];
		struct traza_observer observer = traza_census_observer(&member->census);

		member->path = dump->spec->paths[i];
		TRAZA_TRY(traza_states_new(reader, dump->spec->stats ? &observer : NULL,
					   &member->states));
	}
	return NULL;
}

static struct traza_error *add_statistics(struct traza_textdump *dump)
{
	traza_text_add(&dump->out, "Traceset statistics:\n");
	for (size_t i = 0; i < dump->spec->count; i++) {
		struct member *member = &dump->members[i];

		TRAZA_TRY(traza_states_finish(member->states, TRAZA_TIME_MIN));
		traza_text_add(&dump->out, "\nTrace ");
		traza_text_add_visible(&dump->out, member->path, strlen(member->path));
		traza_text_add(&dump->out, ":\n");
		traza_census_describe(&member->census, member->states, &dump->out);
	}
	return NULL;
}

struct traza_error *traza_textdump_write(const struct traza_textdump_spec *spec)
{
	struct traza_reader *reader = spec->reading->spec.reader;
	TRAZA_AUTO(textdump) struct traza_textdump dump = { spec };
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;
	struct traza_pass pass = { TRAZA_TIME_MIN, TRAZA_TIME_MAX, .on_loss = on_loss,
				   .context = &dump };
	const struct traza_event *events;
	size_t count;

	TRAZA_TRY(prepare(&dump, reader));
	TRAZA_TRY(traza_merger_new(reader, &pass, &merger));
	traza_text_printf(&dump.out, "Trace set contains %zu traces\n\n", spec->count);
	do {
		TRAZA_TRY(traza_merger_next_run(merger, &events, &count));
		for (size_t i = 0; i < count; i++)
			TRAZA_TRY(take(&dump, &events[i]));
	} while (count > 0);
	if (spec->filter->count > 0 && !dump.any_passed)
		traza_console_warn(
			"no event passed the filter; --stats shows the names of the events, modes and processes");
	traza_text_add(&dump.out, "End trace set\n\n");
	if (spec->stats)
		TRAZA_TRY(add_statistics(&dump));
	return flush(&dump);
}
