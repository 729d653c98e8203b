/*
 * What the BPF program and its loader agree on: the set-up, which is read-only data and so a
 * constant to the verifier, and the entries of the maps. Every 64-bit member is aligned by hand,
 * so a 32-bit loader sees the same layout.
 */
#pragma once

#include <linux/types.h>

#include "base/bucket.h"

/* The limits of analysis/question.h, which BPF cannot include. plan.c checks them. */
#define TRAZA_BPF_KEYS 4
#define TRAZA_BPF_BY 8
#define TRAZA_BPF_NESTING 64
#define TRAZA_BPF_WORST 100
#define TRAZA_BPF_TEXT 128 /* with its NUL */

#define TRAZA_BPF_OPS 96
#define TRAZA_BPF_STACK 20
#define TRAZA_BPF_PATTERNS 1024	 /* bytes of them all; a power of two */
#define TRAZA_BPF_LONG_TEXT 4096 /* what a filter sees of a text; a power of two */
#define TRAZA_BPF_STEPS 16
#define TRAZA_BPF_RECORD 1024
#define TRAZA_BPF_CALLS 1024
#define TRAZA_BPF_CALL_BYTES 64 /* of the registers that hold a system call's arguments */
#define TRAZA_BPF_FILES 2	/* names that a system call takes */
#define TRAZA_BPF_STATES 16
#define TRAZA_BPF_LANES 4
#define TRAZA_BPF_TID_WORDS (4 * 1024 * 1024 / 64) /* the kernel's PID_MAX_LIMIT, a bit each */

/* The key of a group is a byte for each term, with its kind, and then the terms' values. */
#define TRAZA_BPF_GROUP_KEY (TRAZA_BPF_BY + TRAZA_BPF_BY * TRAZA_BPF_TEXT)
/* The key of a pair is the number of its name, and then the values. */
#define TRAZA_BPF_PAIR_KEY (8 + TRAZA_BPF_KEYS * TRAZA_BPF_TEXT)

enum traza_bpf_kind {
	TRAZA_BPF_ABSENT,
	TRAZA_BPF_SIGNED,
	TRAZA_BPF_UNSIGNED,
	TRAZA_BPF_HEX,
	TRAZA_BPF_BOOL,
	TRAZA_BPF_FLOAT,
	TRAZA_BPF_DOUBLE,
	TRAZA_BPF_NAME, /* a number in the list of names */
	/* From here on they are texts. */
	TRAZA_BPF_STRING,
	TRAZA_BPF_RWBS, /* the letters of a block request, which the reader turns into bits */
};

/* A record is a copy of the event's raw bytes, and after it what the steps have fetched. */
enum traza_bpf_source {
	TRAZA_BPF_FROM_NOWHERE,
	TRAZA_BPF_FROM_RECORD, /* the @size bytes at @at */
	TRAZA_BPF_FROM_STATE,  /* the same, but a thread's state, through setup.states */
	TRAZA_BPF_FROM_CONSTANT,
	TRAZA_BPF_FROM_PID,
	TRAZA_BPF_FROM_TID,
	TRAZA_BPF_FROM_CPU,
	TRAZA_BPF_FROM_DURATION,
	TRAZA_BPF_FROM_NAME,
	TRAZA_BPF_FROM_COMM,
	TRAZA_BPF_FROM_LOCATOR, /* in the event: the u32 at @at says where, counting from @add */
	TRAZA_BPF_FROM_USER,	/* where the @size bytes at @at point, plus @add */
	TRAZA_BPF_FROM_KERNEL,
};

struct traza_bpf_value {
	__u8 kind;
	__u8 source;
	__u16 unused;
	__u16 at;
	__u16 size;
	__s64 add;
};

/* Fills the @size bytes at @to in the record: with a text, or from memory. */
struct traza_bpf_step {
	struct traza_bpf_value from; /* for memory, its kind is ABSENT */
	__u16 to;
	__u16 size;
	__u16 index_at; /* of a register that is added to the address, times @scale */
	__u16 scale;
};

enum traza_bpf_opcode {
	TRAZA_BPF_OP_LOAD,
	TRAZA_BPF_OP_MATCH,   /* @value against the pattern; @orders says whether it should */
	TRAZA_BPF_OP_REQUIRE, /* the clause fails unless the slot is true */
	TRAZA_BPF_OP_NOT,
	/* These take the next slot as their right side. */
	TRAZA_BPF_OP_OR,
	TRAZA_BPF_OP_AND,
	TRAZA_BPF_OP_COMPARE,
	TRAZA_BPF_OP_BIT_OR,
	TRAZA_BPF_OP_BIT_XOR,
	TRAZA_BPF_OP_BIT_AND,
	TRAZA_BPF_OP_SHIFT_LEFT,
	TRAZA_BPF_OP_SHIFT_RIGHT,
	TRAZA_BPF_OP_ADD,
	TRAZA_BPF_OP_SUBTRACT,
	TRAZA_BPF_OP_MULTIPLY,
	TRAZA_BPF_OP_DIVIDE,
	TRAZA_BPF_OP_REMAINDER,
};

struct traza_bpf_op {
	struct traza_bpf_value value;
	__u8 code;
	__u8 slot;
	__u8 orders; /* bits for less, equal and greater, as in select/filter.h */
	__u8 clause;
	__u8 left_signed;
	__u8 right_signed;
	__u16 pattern; /* its place in plan.patterns, where a NUL ends it */
};

enum traza_bpf_role {
	TRAZA_BPF_BEGIN,
	TRAZA_BPF_END,
	TRAZA_BPF_COUNT,
	TRAZA_BPF_FOLLOW, /* the lives of threads; the rest of such a plan is empty */
};

enum traza_bpf_hook {
	TRAZA_BPF_TRACEPOINT,
	TRAZA_BPF_PROBE,
	TRAZA_BPF_CALL_ENTRY,
	TRAZA_BPF_CALL_EXIT,
	/* At the exit, for an entry whose file name was not in memory until the kernel read it. */
	TRAZA_BPF_CALL_LATE,
};

/* Whose event it is. */
enum traza_bpf_owner {
	TRAZA_BPF_OF_CURRENT,
	TRAZA_BPF_OF_SUBJECT,
	TRAZA_BPF_OF_EITHER,
};

/* What one copy of the program does. Events whose plans are equal share a copy. */
struct traza_bpf_plan {
	__u8 role;
	__u8 hook;
	__u8 owner;
	__u8 lacks_key;
	__u8 op_count;
	__u8 step_count;
	__u8 inspects;	  /* it has a filter, or something to group by, sum or draw */
	__u8 needs_files; /* a file's name is among what it looks at */
	__u16 raw_at;	  /* the raw bytes: in the tracepoint's record, or among the registers */
	__u16 raw_size;
	__u16 subject_at; /* in the tracepoint's record: the thread that the event is about */
	__u16 unused;
	__u32 failed;	/* a bit for each clause that no event can pass */
	__u32 deferred; /* a bit for each clause that a begin leaves to its end */

	struct traza_bpf_value keys[TRAZA_BPF_KEYS];
	struct traza_bpf_value by[TRAZA_BPF_BY];
	struct traza_bpf_value sum;
	struct traza_bpf_value hist;
	struct traza_bpf_step steps[TRAZA_BPF_STEPS];
	struct traza_bpf_op ops[TRAZA_BPF_OPS];
	char patterns[TRAZA_BPF_PATTERNS];
};

enum traza_bpf_target {
	TRAZA_BPF_COMMAND,
	TRAZA_BPF_PROCESS,
	TRAZA_BPF_ALL
};

struct traza_bpf_slot {
	__u16 at;
	__u16 size;
};

struct traza_bpf_namespace {
	__u64 device;
	__u64 inode; /* 0 for the first PID namespace, whose numbers are the kernel's own */
};

/* What all copies have in common. */
struct traza_bpf_setup {
	struct traza_bpf_namespace own_namespace;
	struct traza_bpf_namespace root_namespace;
	__u64 stack_reach; /* two frames further apart than this are on different stacks */
	__u32 own_pid;
	__u8 target;
	__u8 by_thread;
	__u8 nests;
	__u8 by_stack; /* begins and ends are calls and returns */
	__u8 same_name;
	__u8 ends_anywhere; /* an end closes a begin of the target, whoever is running */
	__u8 knows_tids;
	__u8 keyed_by_tid;
	__u8 exec_abandons;
	__u8 exit_abandons;
	__u8 reads_files; /* the names of a worst case are read at its end */
	__u8 return_pops; /* the most bytes by which a return raises the stack pointer */
	__u8 key_count;
	__u8 by_count;
	__u8 worst;
	__u8 signs;	  /* histograms that a CPU has: none, one, or another for negative values */
	__u16 exec_event; /* as a tag has it: the entry of execve(), which starts a command; or 0 */
	__u16 pair_key_size;
	__u16 berth_mask;
	__u16 unused;
	__u16 group_key_size;
	__u16 frame_size;
	__u16 end_size; /* of an end's record */
	__u16 new_tid_at;
	__u16 freed_tid_at;
	/* Among a system call's registers: its number, and what is set in a 32-bit program. */
	__u16 number_at;
	__u16 mode_at;
	__u16 mode_mask;
	__u16 mode_32_bit;
	__u16 stack_at; /* among a probe's registers */
	struct traza_bpf_slot key_slots[TRAZA_BPF_KEYS];
	struct traza_bpf_slot by_slots[TRAZA_BPF_BY];
	__u16 states[TRAZA_BPF_STATES]; /* by the number of bits that the raw state takes */
};

/* Which event fired. It is the cookie of an attachment, or in the table of system calls. */
union traza_bpf_tag {
	struct {
		__u16 event; /* from 1; 0 for a system call that is not wanted */
		__u16 name;
		__u8 files[TRAZA_BPF_FILES]; /* 1 + the place of each name's address, or 0 */
		__u16 call;		     /* its number */
	};
	__u64 bits;
};

struct traza_bpf_constants {
	struct traza_bpf_setup setup;
	struct traza_bpf_plan plan;
	union traza_bpf_tag calls[TRAZA_BPF_CALLS];
	char zeros[4096]; /* a new entry of any table */
};

/* The loader writes it while the program runs. */
struct traza_bpf_control {
	__u32 running;
	__u32 root; /* the target's first process, in setup.root_namespace */
};

/* An open begin. */
struct traza_bpf_frame {
	__u64 time;
	__u64 stack;
	union traza_bpf_tag tag;
	__u16 deferred;
	__u16 refused; /* it failed the filter */
	__u32 cpu;
	__u32 pid;
	__u32 tid;
	char comm[16];
	char data[]; /* the key of its group, and then its record */
};

#define TRAZA_BPF_FRAME (sizeof(struct traza_bpf_frame) + TRAZA_BPF_GROUP_KEY + TRAZA_BPF_RECORD)

/* A thread of the target, by the address of its task. */
struct traza_bpf_thread {
	__u32 depth;  /* the outermost frame is here, and the others in the table of begins */
	__u32 excess; /* open begins that have no frame */
	struct {
		__u64 time; /* 0 unless a system call's entry waits for TRAZA_BPF_CALL_LATE */
		union traza_bpf_tag tag;
		char raw[TRAZA_BPF_CALL_BYTES];
	} late;
	__u64 frame[];
};

/*
 * Where a begin with a key goes first, by the key's hash: to take a berth and to leave it is far
 * cheaper than to add to a hash table and to delete from it.
 */
struct traza_bpf_berth {
	__u64 hash;    /* of the key of its frame, or one of the two below */
	__u64 spilled; /* begins that found it taken, and are in the table of begins */
	__u64 frame[];
};

#define TRAZA_BPF_BERTH_FREE 0
#define TRAZA_BPF_BERTH_BUSY 1

struct traza_bpf_level {
	__u64 task;
	__u64 depth;
};

/* @low + @wraps * 2^64 */
struct traza_bpf_total {
	__s64 low;
	__s64 wraps;
};

struct traza_bpf_range {
	struct traza_bpf_total total;
	__u64 inverted_min; /* so that it starts from 0 */
	__u64 max;
};

struct traza_bpf_tally {
	__u64 id;    /* by which the cells know a group */
	__u64 count; /* of what is in no bucket */
	struct traza_bpf_total sum;
	struct traza_bpf_range ranges[2]; /* by sign */
};

/* The key of one bucket of one group. */
struct traza_bpf_cell {
	__u64 group;
	__u32 negative;
	__u32 bucket;
};

struct traza_bpf_cpu {
	struct traza_bpf_tally tally; /* everything with no --by; else what found no room */
	__u64 unmatched_begins;
	__u64 unmatched_ends;
	__u64 untracked;
	__u64 lost;
	__u64 crowded_out; /* threads that found no room in their table */
	__u64 groups_made;
	__u64 threshold; /* a shorter pair is not among the worst */
	__u64 apart[13]; /* keeps the next CPU off these cache lines */
};

/* Room to work in. A CPU has several, since the program can be preempted or interrupted. */
struct traza_bpf_lane {
	__u64 busy;
	__u64 stack[TRAZA_BPF_STACK];
	__u64 absent[TRAZA_BPF_STACK];
	struct {
		__u32 pattern, text, after_star, star_end, in_character, matches;
	} glob;
	__u64 least;		      /* the place of the least of @worst */
	__u64 worst[TRAZA_BPF_WORST]; /* the ranks of its cases */
	char key[TRAZA_BPF_PAIR_KEY];
	char record[TRAZA_BPF_RECORD];
	char frame[TRAZA_BPF_FRAME];
	char text[TRAZA_BPF_LONG_TEXT];
};

struct traza_bpf_case {
	__u64 rank; /* 1 + its duration; 0 while it is empty or being written */
	union traza_bpf_tag end;
	__u64 data[]; /* the begin's frame, the end's record, and any names of files */
};
