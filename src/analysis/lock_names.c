#include <string.h>

#include "analysis/lock_statement.h"
#include "ctf/merger.h"
#include "symbols/saved.h"

static struct traza_error *open_names(struct traza_reader *reader, struct traza_reader *source,
				      struct traza_lock_names **out)
{
	TRAZA_AUTO(lock_names) struct traza_lock_names *names = calloc(1, sizeof(*names));
	bool stated = false;

	TRAZA_NEED(names && (names->stacks.arena = names->arena = traza_arena_new()));
	names->reader = reader;
	names->source = source;
	names->class_count = traza_reader_kind_count(reader);
	TRAZA_NEED(names->classes = traza_arena_alloc(names->arena, names->class_count + 1,
						      sizeof(*names->classes)));
	for (size_t i = 0; i < names->class_count; i++) {
		names->classes[i].event = traza_lock_event_of(traza_reader_kind(reader, i));
		stated |= names->classes[i].event == TRAZA_LOCK_EVENT_SUMMARY;
	}
	if (stated)
		TRAZA_TRY(traza_lock_statements_read(names));
	*out = TRAZA_MOVE(names);
	return NULL;
}

struct traza_error *traza_lock_names_new(struct traza_reader *reader, struct traza_lock_names **out)
{
	return open_names(reader, NULL, out);
}

void traza_lock_names_free(struct traza_lock_names *names)
{
	if (!names)
		return;
	for (size_t i = 0; i < names->recording_count; i++)
		traza_symbols_free(names->recordings[i]->symbols);
	traza_fields_cleanup(&names->fields);
	traza_stacks_cleanup(&names->stacks);
	traza_table_cleanup(&names->table);
	traza_arena_free(names->arena);
	free(names);
}

bool traza_lock_names_is_wait(const struct traza_lock_names *names, const struct traza_event *event)
{
	return event->kind->index < names->class_count &&
	       names->classes[event->kind->index].event == TRAZA_LOCK_EVENT_WAIT;
}

/* The length of the path of the folder that holds the one whose path has @length. */
static size_t parent_length(const char *path, size_t length)
{
	const char *slash = memrchr(path, '/', length);

	return slash ? (size_t)(slash - path) : 0;
}

/* The length of the path of the trace that the folder @path is a part of, and so of its pieces. */
static size_t home_length(const char *path, bool of_pieces)
{
	size_t length = parent_length(path, strlen(path));
	size_t above = parent_length(path, length);

	return of_pieces && strncmp(path + above + !!above, "piece-", strlen("piece-")) == 0
		       ? above
		       : length;
}

/* A wait belongs to the statement beside it or, failing that, to that of another piece. */
static struct traza_error *find_recording(struct traza_lock_names *names, const char *path,
					  struct traza_lock_recording **out)
{
	for (int of_pieces = 0; of_pieces < 2; of_pieces++) {
		size_t length = home_length(path, of_pieces);

		for (size_t i = 0; i < names->folder_count; i++) {
			const char *other = names->folders[i].trace->path;

			*out = names->folders[i].recording;
			if (home_length(other, of_pieces) == length && !memcmp(other, path, length))
				return NULL;
		}
	}
	return traza_lock_recording_find(names, 0, out);
}

struct traza_error *traza_lock_names_wait(struct traza_lock_names *names,
					  const struct traza_event *event,
					  struct traza_lock_wait *out)
{
	struct traza_lock_class *class = &names->classes[event->kind->index];
	const struct traza_fields *fields = &names->fields;

	if (!class->recording)
		TRAZA_TRY(find_recording(names, event->kind->trace->path, &class->recording));
	TRAZA_TRY(traza_fields_decode(&names->fields, event));

	struct traza_origin origin = traza_event_origin(event, fields);

	*out = (struct traza_lock_wait){
		.address = traza_lock_number(fields, "address"),
		.wait_ns = traza_lock_number(fields, "wait_ns"),
		.shared = traza_lock_number(fields, "mode") == TRAZA_LOCK_SHARED,
		.gave_up = traza_lock_number(fields, "outcome") != TRAZA_LOCK_ACQUIRED,
		.pid = origin.pid,
		.tid = origin.tid,
		.holder_tid = (uint32_t)traza_lock_number(fields, "holder_tid"),
	};
	if (__builtin_sub_overflow(event->time, out->wait_ns, &out->begin))
		out->begin = TRAZA_TIME_MIN;
	TRAZA_TRY(traza_lock_name_stack(names, class->recording, "stack", &out->waiter));
	TRAZA_TRY(traza_lock_name_stack(names, class->recording, "holder_stack", &out->holder));
	TRAZA_TRY(traza_lock_find_group(names, class->recording, traza_lock_number(fields, "group"),
					out->address, &out->lock));
	return traza_lock_number(fields, "own") ? traza_lock_as_signal(names, &out->lock) : NULL;
}

static struct traza_error *name_all_waits(struct traza_lock_names *names)
{
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;
	struct traza_pass pass = TRAZA_PASS_ALL;

	pass.wants = traza_trace_has_lock_waits;
	TRAZA_TRY(traza_merger_new(names->reader, &pass, &merger));
	for (;;) {
		const struct traza_event *event;
		struct traza_lock_wait wait;

		TRAZA_TRY(traza_merger_next(merger, &event));
		if (!event)
			return NULL;
		if (traza_lock_names_is_wait(names, event))
			TRAZA_TRY(traza_lock_names_wait(names, event, &wait));
	}
}

struct traza_error *traza_lock_names_save(const char *path, struct traza_reader *source)
{
	TRAZA_AUTO(reader) struct traza_reader *reader = NULL;
	TRAZA_AUTO(lock_names) struct traza_lock_names *names = NULL;

	traza_error_free(traza_reader_open(&path, 1, &reader));
	if (!reader)
		return NULL; /* What cannot be read has nothing to name, and its reader will say
				why. */
	TRAZA_TRY(open_names(reader, source, &names));
	if (names->folder_count)
		TRAZA_TRY(name_all_waits(names));
	for (size_t i = 0; i < names->folder_count; i++)
		TRAZA_TRY(traza_symbols_save(names->folders[i].recording->symbols,
					     names->folders[i].trace->path));
	return NULL;
}
