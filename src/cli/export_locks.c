#include "cli/export_locks.h"

#include "analysis/lock_fields.h"
#include "ctf/merger.h"

void traza_lock_export_note(struct traza_lock_export *export, const struct traza_event *events,
			    size_t count)
{
	for (size_t i = 0; export->possible && i < count; i++) {
		if (events[i].kind == export->last_kind)
			continue;
		export->last_kind = events[i].kind;

		enum traza_lock_event event = traza_lock_event_of(events[i].kind);

		export->waits |= event == TRAZA_LOCK_EVENT_WAIT;
		export->statement |= event >= TRAZA_LOCK_EVENT_SUMMARY;
	}
}

struct traza_lock_export traza_lock_export_begin(const struct traza_reader *reader)
{
	struct traza_lock_export export = { 0 };
	const struct traza_trace *trace;

	for (size_t i = 0; (trace = traza_reader_trace(reader, i)); i++)
		export.possible |= traza_trace_has_lock_statement(trace);
	return export;
}

struct traza_error *traza_lock_export_complete(const struct traza_lock_export *export,
					       struct traza_reader *reader,
					       struct traza_copier *copier)
{
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;
	struct traza_pass pass = TRAZA_PASS_ALL;

	if (!export->waits || export->statement)
		return NULL;
	pass.wants = traza_trace_has_lock_statement;
	TRAZA_TRY(traza_merger_new(reader, &pass, &merger));
	for (;;) {
		const struct traza_event *event;

		TRAZA_TRY(traza_merger_next(merger, &event));
		if (!event)
			return NULL;
		if (traza_lock_event_of(event->kind) >= TRAZA_LOCK_EVENT_SUMMARY)
			TRAZA_TRY(traza_copier_add(copier, event, 1));
	}
}
