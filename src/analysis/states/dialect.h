/*
 * What each kind of event means to the model, and where its fields are, whichever tracer wrote it.
 * Names are looked up once for each kind. Private to this folder.
 */
#pragma once

#include "analysis/states.h"
#include "ctf/fields.h"

enum traza_part {
	TRAZA_PART_UNBOUND,
	TRAZA_PART_FOREIGN, /* not of the kernel, or with no clock */
	TRAZA_PART_INERT,   /* says nothing even of who is running */
	TRAZA_PART_RESUME,  /* the recording was paused until now */
	TRAZA_PART_DUMP_THREAD,
	TRAZA_PART_DUMP_FILE,
	TRAZA_PART_DUMP_DEVICE,
	/* From here on, an event comes from a CPU, */
	TRAZA_PART_SWITCH,
	TRAZA_PART_EXEC,
	/* and from here on its context, if it has one, is right about the thread. */
	TRAZA_PART_WAKING,
	TRAZA_PART_WAKEUP,
	TRAZA_PART_OTHER,
	TRAZA_PART_FORK,
	TRAZA_PART_EXIT,
	TRAZA_PART_RENAME,
	TRAZA_PART_CALL,
	TRAZA_PART_RETURN,
	TRAZA_PART_FAULT,
	TRAZA_PART_KERNEL_FAULT,
	TRAZA_PART_TRAP_ENTRY,
	TRAZA_PART_TRAP_EXIT,
	TRAZA_PART_IRQ_ENTRY,
	TRAZA_PART_IRQ_EXIT,
	TRAZA_PART_VECTOR_ENTRY,
	TRAZA_PART_VECTOR_EXIT,
	TRAZA_PART_SOFTIRQ_RAISE,
	TRAZA_PART_SOFTIRQ_ENTRY,
	TRAZA_PART_SOFTIRQ_EXIT,
	TRAZA_PART_TIMER_ENTRY,
	TRAZA_PART_TIMER_EXIT,
	TRAZA_PART_QUEUE,
	TRAZA_PART_ISSUE,
	TRAZA_PART_COMPLETE,
	TRAZA_PART_COUNT,
};

/* The fields of a kind. Those after the first four depend on its part; see dialect.c. */
/* clang-format off */
enum {
	TRAZA_SLOT_OWN_TID, TRAZA_SLOT_OWN_PID, TRAZA_SLOT_OWN_CPU, TRAZA_SLOT_OWN_NAME,
	TRAZA_SLOT_FIRST,

	/* Of threads: the one that an event is about, and the one before it or its parent. */
	TRAZA_SLOT_TID = TRAZA_SLOT_FIRST, TRAZA_SLOT_NAME, TRAZA_SLOT_PID, TRAZA_SLOT_STATE,
	TRAZA_SLOT_OLD_TID, TRAZA_SLOT_OLD_NAME, TRAZA_SLOT_OLD_PID, TRAZA_SLOT_TABLE,

	/* Of calls, and of dumped files. A call by number has its first arguments instead. */
	TRAZA_SLOT_FD = TRAZA_SLOT_FIRST, TRAZA_SLOT_SECOND, TRAZA_SLOT_THIRD, TRAZA_SLOT_FLAGS,
	TRAZA_SLOT_PATH, TRAZA_SLOT_DETAIL, TRAZA_SLOT_NUMBER, TRAZA_SLOT_OWNER,

	/* Of returns; the last is shared with calls. */
	TRAZA_SLOT_RESULT = TRAZA_SLOT_FIRST, TRAZA_SLOT_READ_END, TRAZA_SLOT_WRITE_END,

	/* Of interrupts and block devices, with TRAZA_SLOT_NAME. */
	TRAZA_SLOT_UNIT = TRAZA_SLOT_FIRST, TRAZA_SLOT_SECTOR = TRAZA_SLOT_NAME + 1,
	TRAZA_SLOT_SECTORS, TRAZA_SLOT_RWBS, TRAZA_SLOT_ERROR,

	TRAZA_SLOT_COUNT = TRAZA_SLOT_FIRST + 8,
};
/* clang-format on */

/* What the metadata of one trace tells. */
struct traza_dialect {
	const char *machine;  /* as uname -m says it; or NULL */
	unsigned int release; /* of the kernel: 100 * major + minor; 0 if it is unknown */
	bool kernel;
	bool perf;
	bool own;
	bool targeted;
	bool some_syscalls;
	bool raw_syscalls; /* perf's, which tell of every call by its number */
	bool has[TRAZA_PART_COUNT];
};

struct traza_binding {
	enum traza_part part;
	unsigned int evidence;
	bool compat;	     /* a call of a 32-bit program */
	bool by_number;	     /* a call or return that is named by TRAZA_SLOT_NUMBER */
	const char *stem;    /* within the kind's name: that of a call or a vector */
	const void *subject; /* the model's type of call, or its vector, once it is known */
	struct traza_path *paths[TRAZA_SLOT_COUNT];
	uint32_t direct; /* a bit for each path that needs no decoding */
	const struct traza_dialect *dialect;
};

void traza_dialect_survey(const struct traza_trace *trace, struct traza_dialect *dialect);
/* The enum traza_evidence that the trace declares. */
unsigned int traza_dialect_evidence(const struct traza_dialect *dialect);
struct traza_error *traza_binding_init(struct traza_binding *binding,
				       const struct traza_dialect *dialect,
				       const struct traza_kind *kind);
void traza_binding_cleanup(struct traza_binding *binding);
