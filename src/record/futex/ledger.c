#include "record/futex/ledger.h"

#include <errno.h>
#include <stdio.h>

#include "record/futex/kinds.h"
#include "record/futex/sleepers.h"
#include "record/locks/fields.h"
#include "record/maps.h"
#include "record/random.h"

#define WAIT_SIZE_MAX (128 + 2 * sizeof(uint64_t) * TRAZA_LOCK_FRAMES_MAX)

static const struct traza_label kinds[] = {
	{ TRAZA_LOCK_MUTEX, "mutex" },	       { TRAZA_LOCK_RWLOCK, "rwlock" },
	{ TRAZA_LOCK_SEMAPHORE, "semaphore" }, { TRAZA_LOCK_CONDITION, "condition" },
	{ TRAZA_LOCK_FUTEX, "futex" },
};

/* clang-format off */
static const struct traza_scribe_class wait_class = { TRAZA_LOCK_WAIT, {
	U32("group"), HEX("address"), ENUM("outcome", traza_lock_outcome_labels), U64("wait_ns"),
	STACK("stack"), U32("holder_tid"), STACK("holder_stack"),
} };

#define STATE \
	U32("pid"), U32("tid"), TEXT("comm"), U64("lock"), U32("group"), HEX("address"), \
	U64("for_ns"), FLAG("timed"), FLAG("alive"), STACK("stack")

enum { SUMMARY, MODULE, GROUP, HELD, WAITING };

static const struct traza_scribe_class statement_classes[] = {
	[SUMMARY] = { TRAZA_LOCK_SUMMARY, {
		HEX("recording"), FLAG("futex"), U64("processes"), U64("ungrouped"),
		U64("stacks_lost"),
	} },
	[MODULE] = { TRAZA_LOCK_MODULE, {
		U32("module"), TEXT("path"), { "build_id", TRAZA_TYPE_BYTES },
	} },
	[GROUP] = { TRAZA_LOCK_GROUP, {
		U32("group"), ENUM("kind", kinds), U32("flags"), U64("locks"), HEX("address"),
		HEX("place"), STACK("stack"),
	} },
	[HELD] = { TRAZA_LOCK_HELD, { STATE } },
	[WAITING] = { TRAZA_LOCK_WAITING, { STATE } },
};
/* clang-format on */

static struct traza_error *refusal(int code)
{
	return code ? traza_error_errno(code, "cannot write the trace") : NULL;
}

struct traza_error *traza_futex_ledger_open(struct traza_futex_ledger *ledger, int folder)
{
	struct traza_timebase *timebase = &ledger->notes.timebase;

	*timebase = (struct traza_timebase){ TRAZA_CLOCK_MONOTONIC, 0, TRAZA_NS_PER_SEC };
	timebase->start = traza_timebase_sample(timebase);
	gethostname(ledger->notes.hostname, sizeof(ledger->notes.hostname) - 1);
	ledger->folder = folder;
	ledger->time = timebase->start.ticks;
	return refusal(traza_scribe_open(&ledger->waits, folder, "user", &ledger->notes,
					 ledger->time, &wait_class, 1));
}

void traza_futex_ledger_cleanup(struct traza_futex_ledger *ledger)
{
	traza_scribe_cleanup(&ledger->waits);
}

void traza_futex_ledger_flush(struct traza_futex_ledger *ledger)
{
	traza_output_flush(ledger->waits.output);
	ledger->used = 0;
}

static char *put_stack(char *at, const struct traza_futex_stack *stack)
{
	at = traza_put_integer(at, stack ? stack->count : 0, sizeof(uint16_t));
	return stack ? mempcpy(at, stack->frames, stack->count * sizeof(uint64_t)) : at;
}

/* A packet is of one thread, so each wait has its own. */
void traza_futex_ledger_add(void *data, const struct traza_futex_wait *wait, uint64_t time,
			    enum traza_lock_outcome outcome)
{
	struct traza_futex_ledger *ledger = data;

	if (ledger->used + WAIT_SIZE_MAX > sizeof(ledger->queued))
		traza_futex_ledger_flush(ledger);
	ledger->time = MAX(ledger->time, time);

	char *start = ledger->queued + ledger->used;
	char *at = traza_put_short_header(start, 0, ledger->time);

	at = traza_put_integer(at, wait->group->number, sizeof(uint32_t));
	at = traza_put_integer(at, wait->address, sizeof(uint64_t));
	at = traza_put_integer(at, outcome, sizeof(uint8_t));
	at = traza_put_integer(at, time - wait->begin, sizeof(uint64_t));
	at = put_stack(at, wait->stack);
	at = traza_put_integer(at, (uint64_t)wait->waker, sizeof(uint32_t));
	at = put_stack(at, wait->waker_stack);
	ledger->used += (size_t)(at - start);
	traza_output_add(ledger->waits.output, 0,
			 &(struct traza_stretch){ .segment = { .begin = ledger->time,
							       .end = ledger->time,
							       .size = (uint32_t)(at - start),
							       .events = 1,
							       .pid = (uint32_t)wait->pid,
							       .tid = (uint32_t)wait->tid },
						  .bytes = start });
}

void traza_futex_ledger_lose(struct traza_futex_ledger *ledger, uint64_t count, uint64_t time)
{
	traza_losses_add(&ledger->waits.output->channels[0].losses, count, ledger->time,
			 MAX(time, ledger->time));
}

static struct traza_scribe_value text_value(const char *text)
{
	return (struct traza_scribe_value){ strlen(text), text };
}

/* Fills @modules, by their numbers. */
static struct traza_error *state_modules(struct traza_scribe *scribe,
					 const struct traza_spaces *spaces,
					 struct traza_symbols *symbols,
					 struct traza_module **modules)
{
	for (size_t i = 0; i < spaces->module_count; i++) {
		const struct traza_futex_module *module = spaces->modules[i];
		char id[2 * sizeof(module->build_id) + 1] = "";

		for (size_t j = 0; j < module->build_id_size; j++)
			snprintf(id + 2 * j, 3, "%02x", module->build_id[j]);
		TRAZA_NEED(modules[module->number] =
				   traza_symbols_module(symbols, module->path, id));
		traza_scribe_add(scribe, MODULE,
				 (struct traza_scribe_value[]){
					 { module->number },
					 text_value(module->path),
					 { module->build_id_size, module->build_id } });
	}
	return NULL;
}

static void state_group(struct traza_scribe *scribe, const struct traza_futex_group *group,
			struct traza_futex_kind kind)
{
	uint32_t flags = TRAZA_LOCK_FLAG_FIRST_USE |
			 (group->inherits ? TRAZA_LOCK_FLAG_INHERIT : 0) |
			 (group->other ? TRAZA_LOCK_FLAG_OTHER : 0) |
			 (kind.kind == TRAZA_LOCK_SEMAPHORE ? TRAZA_LOCK_FLAG_COUNTING : 0);

	traza_scribe_add(scribe, GROUP,
			 (struct traza_scribe_value[]){
				 { group->number },
				 { kind.kind },
				 { flags },
				 { 1 },
				 { group->address },
				 { kind.paired ? group->place & ~UINT64_C(7) : group->place },
				 { group->stack->count, group->stack->frames } });
}

/* Of the waiter itself, or of the thread @tid that holds what it waits for. */
static void state_thread(struct traza_scribe *scribe, const struct traza_futex_wait *wait,
			 uint32_t class, pid_t tid)
{
	struct traza_subject_process thread = { 0 };
	bool waits = class == WAITING;

	traza_maps_read_status(tid, &thread);
	traza_scribe_add(scribe, class,
			 (struct traza_scribe_value[]){
				 { (uint64_t)wait->pid },
				 { (uint64_t)tid },
				 text_value(thread.comm),
				 { (uint64_t)wait->pid << 40 ^ wait->address },
				 { wait->group->number },
				 { wait->address },
				 { waits ? scribe->time - MIN(wait->begin, scribe->time) : 0 },
				 { waits && wait->timed },
				 { true },
				 { waits ? wait->stack->count : 0, wait->stack->frames } });
}

/* @kinds_of are by the number of their group. Each is spoilt once its holder has been told. */
static void state_waiter(struct traza_scribe *scribe, const struct traza_futex_wait *wait,
			 uint8_t *kinds_of)
{
	uint8_t *kind = &kinds_of[wait->group->number];
	pid_t owner;

	if (*kind == TRAZA_LOCK_CONDITION || !traza_sleepers_confirm(wait))
		return;
	state_thread(scribe, wait, WAITING, wait->tid);
	if (*kind == TRAZA_LOCK_MUTEX && (owner = traza_sleepers_owner(wait))) {
		state_thread(scribe, wait, HELD, owner);
		*kind = TRAZA_LOCK_FUTEX;
	}
}

static struct traza_error *state(struct traza_scribe *scribe, const struct traza_futex_waits *waits)
{
	TRAZA_AUTO(symbols) struct traza_symbols *symbols = traza_symbols_new();
	TRAZA_AUTO(heap)
	struct traza_module **modules = calloc(waits->spaces->module_count + 1, sizeof(void *));
	TRAZA_AUTO(heap) uint8_t *kinds_of = malloc(waits->group_count + 1);

	TRAZA_NEED(symbols && modules && kinds_of);
	symbols->recorded_ns = (int64_t)traza_clock_ns(CLOCK_REALTIME);
	TRAZA_TRY(state_modules(scribe, waits->spaces, symbols, modules));
	for (size_t i = 0; i < waits->group_count; i++) {
		struct traza_futex_kind kind = traza_futex_kind(waits->groups[i], modules);

		kinds_of[i + 1] = (uint8_t)kind.kind;
		state_group(scribe, waits->groups[i], kind);
	}
	for (size_t i = 0; i < TRAZA_FUTEX_BUCKETS; i++) {
		for (const struct traza_futex_wait *wait = waits->threads[i]; wait;
		     wait = wait->next_of_thread)
			state_waiter(scribe, wait, kinds_of);
	}
	return NULL;
}

struct traza_error *traza_futex_ledger_finish(struct traza_futex_ledger *ledger,
					      const struct traza_futex_waits *waits,
					      uint64_t processes, uint64_t lost, uint64_t time)
{
	TRAZA_AUTO(scribe) struct traza_scribe scribe = { 0 };
	uint64_t told = ledger->waits.output->channels[0].losses.lost;
	uint64_t recording;

	if (lost > told)
		traza_futex_ledger_lose(ledger, lost - told, time);
	traza_random_fill(&recording, sizeof(recording));

	int code = traza_scribe_finish(&ledger->waits);

	TRAZA_TRY(refusal(traza_scribe_open(&scribe, ledger->folder, "locks", &ledger->notes,
					    MAX(time, ledger->time), statement_classes,
					    TRAZA_COUNT(statement_classes))));
	traza_scribe_add(&scribe, SUMMARY,
			 (struct traza_scribe_value[]){ { recording },
							{ true },
							{ processes },
							{ waits->ungrouped },
							{ waits->spaces->stacks_lost } });
	TRAZA_TRY(state(&scribe, waits));
	return refusal(traza_scribe_finish(&scribe) ?: code);
}
