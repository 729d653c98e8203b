#include "record/locks/schema.h"

#include "record/locks/fields.h"

/* clang-format off */

#define KIND ENUM("kind", traza_lock_kind_labels)
#define MODE(name) ENUM(name, traza_lock_mode_labels)

#define USE(name) \
	U64(name), U32(name "_group"), HEX(name "_address"), MODE(name "_mode"), STACK(name "_stack")

#define STATE \
	U32("pid"), U32("tid"), TEXT("comm"), U64("lock"), U32("group"), HEX("address"), KIND, \
	MODE("mode"), U64("for_ns"), FLAG("timed"), FLAG("alive"), STACK("stack")

const struct traza_scribe_class traza_statement_schema[] = {
	[TRAZA_STATEMENT_SUMMARY] = { TRAZA_LOCK_SUMMARY, {
		HEX("recording"), FLAG("order"), U64("processes"), U64("ungrouped"),
		U64("forgotten"), U64("displaced"), U64("untracked"), U64("stacks_lost"),
		U64("modules_lost"), U64("edges_lost"), U64("states_lost"), U64("unseen"),
		TEXT("unseen_names"),
	} },
	[TRAZA_STATEMENT_MODULE] = { TRAZA_LOCK_MODULE, {
		U32("module"), TEXT("path"), { "build_id", TRAZA_TYPE_BYTES },
	} },
	[TRAZA_STATEMENT_GROUP] = { TRAZA_LOCK_GROUP, {
		U32("group"), KIND, U32("flags"), U64("locks"), U64("acquired"), U64("contended"),
		U64("timeouts"), U64("try_failed"), U64("owner_changes"), U64("wait_ns"),
		U64("wait_max_ns"), U64("hold_ns"), U64("hold_max_ns"), HEX("address"),
		HEX("place"), STACK("stack"),
	} },
	[TRAZA_STATEMENT_REALTIME] = { TRAZA_LOCK_REALTIME, {
		U32("group"), U32("pid"), U32("tid"), U32("policy"), U32("priority"), STACK("stack"),
	} },
	[TRAZA_STATEMENT_ORDER] = { TRAZA_LOCK_ORDER, {
		U32("pid"), U32("tid"), USE("from"), USE("to"), U64("guard"),
	} },
	[TRAZA_STATEMENT_HELD] = { TRAZA_LOCK_HELD, { STATE } },
	[TRAZA_STATEMENT_WAITING] = { TRAZA_LOCK_WAITING, { STATE } },
};

/* clang-format on */
