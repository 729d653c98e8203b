/* A SQLite database. Text from the trace is only ever bound, never part of a statement. */
#include <dlfcn.h>
#include <sqlite3.h>
#include <string.h>

#include "output/export/sink.h"

/* Loading it would add to the start of every command. */
#define LIBRARY "libsqlite3.so.0"
#define FUNCTIONS(X)          \
	X(sqlite3_bind_int64) \
	X(sqlite3_bind_null)  \
	X(sqlite3_bind_text)  \
	X(sqlite3_close)      \
	X(sqlite3_errmsg)     \
	X(sqlite3_exec)       \
	X(sqlite3_finalize)   \
	X(sqlite3_open_v2)    \
	X(sqlite3_prepare_v2) \
	X(sqlite3_reset)      \
	X(sqlite3_step)

#define DECLARE(name) __typeof__(name) *(name);
static struct {
	FUNCTIONS(DECLARE)
} library;

enum table {
	EVENTS,
	SCOPES,
	SYSCALLS,
	LOCK_WAITS,
	THREAD_STATES,
	LOSSES,
	TABLES,
};

#define SPAN "ts INTEGER, duration_ns INTEGER, pid INTEGER, tid INTEGER, comm TEXT, "

static const struct {
	const char *name;
	const char *columns;
} tables[TABLES] = {
	[EVENTS] = { "events", "id INTEGER PRIMARY KEY, ts INTEGER, name TEXT, pid INTEGER, "
			       "tid INTEGER, comm TEXT, cpu INTEGER, fields TEXT" },
	[SCOPES] = { "scopes", SPAN
		     "name TEXT, begin_id INTEGER, end_id INTEGER, fields TEXT, end_fields TEXT" },
	[SYSCALLS] = { "syscalls", SPAN "name TEXT, begin_id INTEGER, end_id INTEGER, fields TEXT, "
					"file TEXT, ret INTEGER, error TEXT" },
	[LOCK_WAITS] = { "lock_waits",
			 SPAN "name TEXT, kind TEXT, holder_tid INTEGER, waiter TEXT, "
			      "holder TEXT" },
	[THREAD_STATES] = { "thread_states",
			    SPAN "state TEXT, mode TEXT, cpu INTEGER, syscall TEXT, "
				 "file TEXT, waker_tid INTEGER" },
	[LOSSES] = { "losses",
		     "begin_ts INTEGER, end_ts INTEGER, events INTEGER, packets INTEGER" },
};

#define COLUMNS_MAX 12

struct database {
	struct traza_sink sink;
	sqlite3 *connection;
	sqlite3_stmt *inserts[TABLES];
	/* The row that is being filled in. Its texts must last until it is stored. */
	sqlite3_stmt *row;
	int column;
	struct traza_text texts[COLUMNS_MAX];
	struct traza_text scratch;
	bool failed;
};

static struct traza_error *failure(const struct database *database)
{
	return traza_error_new(TRAZA_ERR_FAILED, "cannot write: %s",
			       library.sqlite3_errmsg(database->connection));
}

static void open_row(struct database *database, enum table table)
{
	database->row = database->inserts[table];
	database->column = 0;
}

static void add_number(struct database *database, int64_t number, bool known)
{
	if (known)
		library.sqlite3_bind_int64(database->row, ++database->column, number);
	else
		library.sqlite3_bind_null(database->row, ++database->column);
}

static void add_id(struct database *database, int64_t id)
{
	add_number(database, id, id >= 0);
}

/* @text may be NULL. */
static void add_text(struct database *database, const char *text, size_t length)
{
	struct traza_text *kept = &database->texts[database->column];

	if (!text) {
		add_number(database, 0, false);
		return;
	}
	traza_text_clear(kept);
	traza_sink_add_utf8(kept, text, length);
	database->failed |= kept->failed || kept->length > INT32_MAX ||
			    library.sqlite3_bind_text(database->row, ++database->column,
						      traza_text_string(kept), (int)kept->length,
						      SQLITE_STATIC) != SQLITE_OK;
}

static void add_string(struct database *database, const char *text)
{
	add_text(database, text, text ? strlen(text) : 0);
}

static void add_fields(struct database *database, const struct traza_fields *fields)
{
	traza_text_clear(&database->scratch);
	if (fields)
		traza_sink_encode_json(&database->sink, &database->scratch, fields);
	database->failed |= database->scratch.failed;
	add_text(database, fields ? database->scratch.data : NULL, database->scratch.length);
}

static void add_stack(struct database *database, const struct traza_stack *stack)
{
	traza_text_clear(&database->scratch);
	traza_sink_add_stack(&database->scratch, stack);
	add_string(database, traza_text_string(&database->scratch));
}

static void add_origin(struct database *database, const struct traza_origin *origin)
{
	add_id(database, origin->pid);
	add_id(database, origin->tid);
	add_text(database, origin->comm, origin->comm_length);
}

static void add_span(struct database *database, int64_t begin, int64_t end, bool whole,
		     const struct traza_origin *origin)
{
	add_number(database, begin, true);
	add_number(database, (int64_t)MIN((uint64_t)end - (uint64_t)begin, INT64_MAX), whole);
	add_origin(database, origin);
}

static struct traza_error *store_row(struct database *database)
{
	TRAZA_NEED(!database->failed);
	if (library.sqlite3_step(database->row) != SQLITE_DONE)
		return failure(database);
	library.sqlite3_reset(database->row);
	return NULL;
}

static struct traza_error *on_event(struct traza_sink *sink, const struct traza_export_event *event)
{
	struct database *database = (struct database *)sink;

	open_row(database, EVENTS);
	add_number(database, (int64_t)event->number, true);
	add_number(database, event->time, traza_event_has_time(event->event));
	add_string(database, event->event->kind->name);
	add_origin(database, &event->actor.origin);
	add_id(database, event->actor.origin.cpu);
	add_fields(database, event->fields);
	return store_row(database);
}

static struct traza_error *on_slice(struct traza_sink *sink, const struct traza_slice *slice)
{
	struct database *database = (struct database *)sink;
	const struct traza_system_call *call = slice->call;

	open_row(database, slice->wait			     ? LOCK_WAITS
			   : slice->kind == TRAZA_SLICE_CALL ? SYSCALLS
							     : SCOPES);
	add_span(database, slice->begin, slice->end, slice->whole, &slice->actor.origin);
	add_string(database, slice->name);
	if (slice->wait) {
		add_string(database, slice->wait->lock->kind);
		add_number(database, slice->wait->holder_tid, slice->wait->holder_tid > 0);
		add_stack(database, slice->wait->waiter);
		add_stack(database, slice->wait->holder);
		return store_row(database);
	}
	add_number(database, (int64_t)slice->begin_event, slice->begin_event);
	add_number(database, (int64_t)slice->end_event, slice->end_event);
	add_text(database, slice->begin_fields->length ? slice->begin_fields->data : NULL,
		 slice->begin_fields->length);
	if (slice->kind != TRAZA_SLICE_CALL) {
		add_fields(database, slice->end_fields);
		return store_row(database);
	}
	add_string(database, call && call->file ? call->file->name : NULL);
	add_number(database, call ? call->result : 0, call && call->returned);
	add_string(database, call ? call->error : NULL);
	return store_row(database);
}

static struct traza_error *on_thread_state(struct traza_sink *sink,
					   const struct traza_interval *interval)
{
	struct database *database = (struct database *)sink;
	const struct traza_thread *thread = interval->thread;
	const struct traza_system_call *call = interval->call;

	open_row(database, THREAD_STATES);
	add_span(database, interval->begin, interval->end, true,
		 &(struct traza_origin){ traza_thread_pid(thread), thread->tid, -1,
					 thread->name[0] ? thread->name : NULL,
					 strlen(thread->name) });
	add_string(database, traza_status_name(interval->status));
	add_string(database, interval->mode ? traza_mode_name(interval->mode) : NULL);
	add_id(database, interval->cpu ? interval->cpu->number : -1);
	add_string(database, call ? call->type->name : NULL);
	add_string(database, call && call->file ? call->file->name : NULL);
	add_id(database, interval->waker.thread ? interval->waker.thread->tid : -1);
	return store_row(database);
}

static struct traza_error *on_loss(struct traza_sink *sink, const struct traza_loss *loss)
{
	struct database *database = (struct database *)sink;

	open_row(database, LOSSES);
	add_number(database, loss->begin, loss->begin != TRAZA_TIME_MIN);
	add_number(database, loss->end, loss->end != TRAZA_TIME_MAX);
	add_number(database, (int64_t)MIN(loss->events, INT64_MAX), true);
	add_number(database, (int64_t)MIN(loss->packets, INT64_MAX), true);
	return store_row(database);
}

static struct traza_error *execute(struct database *database, const char *statements)
{
	return library.sqlite3_exec(database->connection, statements, NULL, NULL, NULL) == SQLITE_OK
		       ? NULL
		       : failure(database);
}

static struct traza_error *on_finish(struct traza_sink *sink,
				     TRAZA_UNUSED const struct traza_states *states)
{
	return execute((struct database *)sink, "COMMIT");
}

static void free_sink(struct traza_sink *sink)
{
	struct database *database = (struct database *)sink;

	for (size_t i = 0; i < TABLES; i++)
		library.sqlite3_finalize(database->inserts[i]);
	library.sqlite3_close(database->connection);
	for (size_t i = 0; i < COLUMNS_MAX; i++)
		traza_text_cleanup(&database->texts[i]);
	traza_text_cleanup(&database->scratch);
	free(database);
}

static struct traza_error *make_table(struct database *database, enum table table)
{
	struct traza_text *sql = &database->scratch;

	traza_text_clear(sql);
	traza_text_printf(sql, "CREATE TABLE %s (%s)", tables[table].name, tables[table].columns);
	TRAZA_TRY(execute(database, traza_text_string(sql)));
	traza_text_clear(sql);
	traza_text_printf(sql, "INSERT INTO %s VALUES (?", tables[table].name);
	for (const char *at = tables[table].columns; (at = strchr(at, ',')); at++)
		traza_text_add(sql, ", ?");
	traza_text_add(sql, ")");
	TRAZA_NEED(!sql->failed);
	return library.sqlite3_prepare_v2(database->connection, sql->data, -1,
					  &database->inserts[table], NULL) == SQLITE_OK
		       ? NULL
		       : failure(database);
}

static struct traza_error *load_library(void)
{
	void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);

#define RESOLVE(name) &&(library.name = (__typeof__(name) *)dlsym(handle, #name))
	if (handle FUNCTIONS(RESOLVE))
		return NULL;
	return traza_error_hint(traza_error_new(TRAZA_ERR_FAILED, "cannot load " LIBRARY),
				"Install SQLite's library: on Debian, libsqlite3-0.");
}

struct traza_error *traza_sqlite_new(const char *path, struct traza_sink **out)
{
	static const struct traza_sink_operations operations = {
		traza_sink_encode_json,		 on_event, on_slice, on_loss, on_finish, free_sink,
		.thread_state = on_thread_state,
	};

	TRAZA_TRY(load_library());

	struct database *database = calloc(1, sizeof(*database));

	TRAZA_NEED(database);
	database->sink.operations = &operations;

	TRAZA_AUTO(sink) struct traza_sink *sink = &database->sink;

	if (library.sqlite3_open_v2(path, &database->connection,
				    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE |
					    SQLITE_OPEN_NOMUTEX,
				    NULL) != SQLITE_OK)
		return failure(database);
	/* The file gets its name only when it is whole, so it needs no journal. */
	TRAZA_TRY(execute(database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN"));
	for (enum table table = 0; table < TABLES; table++)
		TRAZA_TRY(make_table(database, table));
	*out = TRAZA_MOVE(sink);
	return NULL;
}
