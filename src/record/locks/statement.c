#include "record/locks/statement.h"

#include <errno.h>
#include <fcntl.h>

#include "record/locks/standing.h"
#include "record/mapping.h"
#include "record/place.h"

/* How many entries of a table may be in use, with the one that stands for none. */
#define USED(counter, limit) MIN((uint64_t)atomic_load(&(counter)) + 1, (limit))

/* What the parts of a statement take, with paths and stacks of a usual length. */
#define FIXED_BYTES 10240
#define MODULE_BYTES 160
#define GROUP_BYTES 192
#define EDGE_BYTES 256

#define NAMES_BYTES_MAX 256
#define STARTS_PER_SECOND                                                      \
	10 /* a program takes less than a part of a second to load the library \
	    */

static uint32_t count_unseen(const struct traza_statement *statement, uint32_t id)
{
	const struct traza_ledger_program *program = &statement->book->ledger->programs[id];
	uint32_t started = atomic_load(&program->started);
	uint32_t loaded = atomic_load(&program->loaded);
	uint64_t patience = statement->book->shape.frequency / STARTS_PER_SECOND;
	bool loading = loaded && atomic_load(&program->last_start) + patience > statement->time;

	return atomic_load(&program->cut_off) +
	       (id && !loading ? started - MIN(loaded, started) : 0);
}

static uint64_t list_unseen(const struct traza_statement *statement, struct traza_text *names)
{
	const struct traza_ledger *ledger = statement->book->ledger;
	uint64_t total = 0;

	for (uint32_t id = 0; id < USED(ledger->programs_used, TRAZA_LEDGER_PROGRAMS); id++) {
		uint32_t count = count_unseen(statement, id);

		total += count;
		if (id && count && names->length < NAMES_BYTES_MAX)
			traza_text_printf(names, "%.*s/", (int)sizeof(ledger->programs[id].name),
					  ledger->programs[id].name);
	}
	return total;
}

static void add_summary(struct traza_statement *statement)
{
	const struct traza_book *book = statement->book;
	TRAZA_AUTO(text) struct traza_text names = { 0 };
	struct traza_scribe_value values[3 + TRAZA_LEDGER_COUNTS] = { { book->id },
								      { book->shape.order != 0 } };

	for (size_t i = 0; i < TRAZA_LEDGER_COUNTS; i++)
		values[2 + i].number = atomic_load(&book->ledger->counts[i]);
	values[2 + TRAZA_LEDGER_UNSEEN].number = list_unseen(statement, &names);
	values[2 + TRAZA_LEDGER_COUNTS] =
		(struct traza_scribe_value){ names.length, traza_text_string(&names) };
	traza_scribe_add(&statement->scribe, TRAZA_STATEMENT_SUMMARY, values);
}

static void add_modules(struct traza_statement *statement)
{
	const struct traza_ledger *ledger = statement->book->ledger;

	for (size_t i = 0; i < TRAZA_COUNT(ledger->module_index); i++) {
		uint32_t id = atomic_load(&ledger->module_index[i]) % TRAZA_LEDGER_MODULES;

		if (!id)
			continue;

		struct traza_ledger_module module = ledger->modules[id];

		traza_scribe_add(&statement->scribe, TRAZA_STATEMENT_MODULE,
				 (struct traza_scribe_value[]){
					 { id },
					 { sizeof(module.path), module.path },
					 { MIN(module.build_id_size, sizeof(module.build_id)),
					   module.build_id } });
	}
}

static void add_group(struct traza_statement *statement, uint32_t id,
		      const struct traza_ledger_group *group)
{
	const struct traza_ledger_origin *origin = &group->origin;
	size_t frames = 0;

	while (frames < TRAZA_COUNT(origin->frames) && origin->frames[frames])
		frames++;
	traza_scribe_add(
		&statement->scribe, TRAZA_STATEMENT_GROUP,
		(struct traza_scribe_value[]){ { id },
					       { origin->kind % TRAZA_LOCK_KINDS },
					       { origin->flags },
					       { group->locks },
					       { group->acquired },
					       { group->contended },
					       { group->timeouts },
					       { group->try_failed },
					       { group->owner_changes },
					       { traza_statement_ns(statement, group->wait) },
					       { traza_statement_ns(statement, group->wait_max) },
					       { traza_statement_ns(statement, group->hold) },
					       { traza_statement_ns(statement, group->hold_max) },
					       { group->address },
					       { origin->place },
					       { frames, origin->frames } });
}

static void add_realtime(struct traza_statement *statement, uint32_t id,
			 const struct traza_ledger_group *group)
{
	traza_scribe_add(&statement->scribe, TRAZA_STATEMENT_REALTIME,
			 (struct traza_scribe_value[]){
				 { id },
				 { group->realtime.pid },
				 { group->realtime.tid },
				 { group->realtime.policy },
				 { group->realtime.priority },
				 traza_statement_stack(statement, group->realtime.stack) });
}

static void sum_records(const struct traza_book *book, struct traza_ledger_group *groups,
			size_t count)
{
	for (uint32_t i = 1, records = traza_book_records(book); i < records; i++) {
		const struct traza_ledger_lock *record = &book->ledger->locks[i];
		uint32_t id = __atomic_load_n(&record->group, __ATOMIC_RELAXED);

		if (id >= count)
			continue;
		groups[id].acquired += record->acquired + record->acquired_beside;
		groups[id].hold += record->hold + record->hold_beside;
		groups[id].hold_max = MAX(groups[id].hold_max, record->hold_max);
		groups[id].owner_changes += record->owner_changes;
		groups[id].try_failed += record->try_failed;
	}
}

static bool add_groups(struct traza_statement *statement)
{
	const struct traza_ledger *ledger = statement->book->ledger;
	size_t count = USED(ledger->groups_used, TRAZA_LEDGER_GROUPS);
	TRAZA_AUTO(heap)
	struct traza_ledger_group *groups =
		aligned_alloc(_Alignof(struct traza_ledger_group), count * sizeof(*groups));

	if (!groups)
		return false;
	/* Before the records, so that sums which move meanwhile are not counted twice. */
	memcpy(groups, ledger->groups, count * sizeof(*groups));
	sum_records(statement->book, groups, count);
	for (uint32_t id = 1; id < count; id++) {
		if (groups[id].locks)
			add_group(statement, id, &groups[id]);
	}
	for (uint32_t id = 1; id < count; id++) {
		if (groups[id].realtime.policy)
			add_realtime(statement, id, &groups[id]);
	}
	return true;
}

#define USE_VALUES(use)                                                        \
	{ (use).id }, { (use).group }, { (use).address }, { (use).mode != 0 }, \
		traza_statement_stack(statement, (use).stack)

static void add_edges(struct traza_statement *statement)
{
	const struct traza_ledger *ledger = statement->book->ledger;

	for (size_t i = 0; statement->book->shape.order && i < TRAZA_COUNT(ledger->edge_index);
	     i++) {
		uint32_t id = atomic_load(&ledger->edge_index[i]) % TRAZA_LEDGER_EDGES;
		const struct traza_ledger_edge *edge = &ledger->edges[id];

		if (id)
			traza_scribe_add(&statement->scribe, TRAZA_STATEMENT_ORDER,
					 (struct traza_scribe_value[]){ { edge->pid },
									{ edge->tid },
									USE_VALUES(edge->from),
									USE_VALUES(edge->to),
									{ edge->guard } });
	}
}

uint64_t traza_statement_estimate(const struct traza_book *book)
{
	if (!book || traza_mapping_is_lost(book->ledger))
		return 0;

	const struct traza_ledger *ledger = book->ledger;

	return FIXED_BYTES + USED(ledger->modules_used, TRAZA_LEDGER_MODULES) * MODULE_BYTES +
	       USED(ledger->groups_used, TRAZA_LEDGER_GROUPS) * GROUP_BYTES +
	       USED(ledger->edges_used, TRAZA_LEDGER_EDGES) * EDGE_BYTES;
}

struct traza_statement_result traza_statement_write(const struct traza_drain *drain,
						    const struct traza_output *output,
						    uint64_t time)
{
	TRAZA_AUTO(statement) struct traza_statement statement = { drain->buffer->book, time };

	if (!statement.book)
		return (struct traza_statement_result){ 0 };
	if (traza_mapping_is_lost(statement.book->ledger))
		return (struct traza_statement_result){ .failure = EIO };

	TRAZA_AUTO(fd) int parent = traza_place_open(output->folder, "..", O_RDONLY | O_DIRECTORY);

	traza_place_remove(parent, TRAZA_STATEMENT_FOLDER);

	int code =
		traza_scribe_open(&statement.scribe, parent, TRAZA_STATEMENT_FOLDER, &drain->notes,
				  time, traza_statement_schema, TRAZA_STATEMENT_CLASSES);

	if (code != 0)
		return (struct traza_statement_result){ .failure = code };
	add_summary(&statement);
	add_modules(&statement);

	bool whole = add_groups(&statement);

	add_edges(&statement);
	whole &= traza_standing_add(&statement);
	code = traza_scribe_finish(&statement.scribe);
	return (struct traza_statement_result){ statement.scribe.output->channels[0].events,
						traza_output_bytes(statement.scribe.output),
						whole ? code : ENOMEM };
}

void traza_statement_file(const struct traza_drain *drain, const struct traza_output *output)
{
	struct traza_book *book = drain->buffer->book;

	if (!book)
		return;

	/* In recovery, the pool's last event may be long before the recorder's last sign of life.
	 */
	uint64_t beat = atomic_load(&book->ledger->heartbeat);
	uint64_t time = traza_drain_now(drain);

	if (drain->stopped_at && traza_clock_adopt(drain->buffer->shape.clock) &&
	    beat <= traza_timebase_now(&drain->notes.timebase))
		time = MAX(time, beat);

	struct traza_statement_result result = traza_statement_write(drain, output, time);

	/* Recovery may complete the old trace first, and reports on the one that it writes last. */
	if (drain->stopped_at)
		book->events = book->bytes = 0;
	book->events += result.events;
	book->bytes += result.bytes;
	book->failure = book->failure ? book->failure : result.failure;
}
