/*
 * What each thread and CPU was doing, worked out from the kernel events of Traza, LTTng or perf.
 * Feed it every event in time order, those of user space too; then take what has ended from an
 * observer, or look at what holds at present. One thread at a time per model.
 *
 * Threads, processes, CPUs, files, devices and all strings last as long as the model, so keep
 * pointers to them, and compare strings by address. Memory grows with their number alone. Strings
 * come from the trace: they are untrusted.
 */
#pragma once

#include "ctf/reader.h"

enum traza_status {
	TRAZA_STATUS_UNKNOWN, /* before first sight, across a loss, or outside the target */
	TRAZA_STATUS_RUNNING,
	TRAZA_STATUS_WOKEN,	/* waits for a CPU, after a wake-up */
	TRAZA_STATUS_PREEMPTED, /* waits for a CPU, which was taken from it */
	TRAZA_STATUS_BLOCKED,
	TRAZA_STATUS_IDLE, /* of a CPU only */
	TRAZA_STATUS_DEAD, /* no interval has it */
	TRAZA_STATUS_COUNT,
};

/* Where a thread runs, or where it stopped. */
enum traza_mode {
	TRAZA_MODE_UNKNOWN, /* also outside system calls, if the trace has only some of them */
	TRAZA_MODE_USER,
	TRAZA_MODE_SYSCALL,
	/*
	 * A page fault. The kernel has no event for its end, so a fault has a length only if the
	 * thread blocks in it, or if the trace has both probes of handle_mm_fault. The time of
	 * any other fault counts as user mode.
	 */
	TRAZA_MODE_TRAP,
	TRAZA_MODE_IRQ,
	TRAZA_MODE_SOFTIRQ,
	TRAZA_MODE_KERNEL, /* a kernel thread, or one that is exiting */
	TRAZA_MODE_COUNT,
};

const char *traza_status_name(enum traza_status status); /* "blocked" */
const char *traza_mode_name(enum traza_mode mode);	 /* "syscall" */

/* In each struct below, @index is dense from 0: index your own tables with it. */

/* All that was opened under one name: a path, "pipe", "socket 10.0.0.1:80", "fd 7". */
struct traza_opened {
	size_t index;
	const char *name;
	bool unnamed; /* the trace does not show its opening, so @name starts "fd N" */
};

struct traza_device {
	size_t index;
	uint32_t major, minor;
	const char *name; /* "vda", or "254:0" until a state dump names it */
};

enum traza_io {
	TRAZA_IO_NONE,
	TRAZA_IO_READ,
	TRAZA_IO_WRITE,
	TRAZA_IO_COPY, /* from @file to @target */
	TRAZA_IO_SYNC,
	TRAZA_IO_OTHER, /* of a block request: a discard, or a command */
};

/* One for each name. A 32-bit program's calls share those of the others. */
struct traza_call_type {
	size_t index;
	const char *name; /* "read"; "syscall_451" where only the number is known */
	enum traza_io io;
};

/* A process is its main thread, which is made when any of its threads is seen. */
struct traza_thread {
	size_t index; /* a tid that is used again is another thread */
	int64_t tid;
	const char *name;		    /* at present; "" if it is unknown */
	const struct traza_thread *process; /* itself, for a main thread; NULL if it is unknown */
	const struct traza_thread *parent;  /* of a process; or NULL */
	int64_t born, died;		    /* TRAZA_TIME_MIN and _MAX outside the trace */
	bool kernel;
	bool traced; /* false outside the target: it is then seen only when it meets one inside */
	const struct traza_interval *now; /* its @end is not set */
};

/* One system call. */
struct traza_system_call {
	const struct traza_call_type *type;
	const struct traza_thread *thread; /* NULL before the trace says whom a CPU runs */
	int64_t begin, end;
	int64_t fd;			   /* or -1 */
	const struct traza_opened *file;   /* that of @fd, or the path that it was given; or NULL */
	const struct traza_opened *target; /* of TRAZA_IO_COPY */
	uint64_t address;		   /* of a futex */
	/* The rest is set at its end. */
	int64_t result;
	const char *error;   /* "ENOENT", as the traced machine numbers them; NULL on success */
	uint64_t blocked_ns; /* how much of it the thread was blocked */
	uint64_t waited_ns;  /* and how much it waited for a CPU */
	bool returned;	     /* @result is known */
	bool whole;	     /* both ends were seen, with no loss between; else @begin is @end */
};

/* A line, a processor's own vector such as the timer's, or a softirq. */
struct traza_irq {
	size_t index;
	bool soft;
	int64_t number;	  /* -1 if the trace does not give it */
	const char *name; /* "virtio0-input.0", "local_timer", "NET_RX" */
};

/* Who or what ended a wait. All is NULL if the trace does not say. */
struct traza_waker {
	const struct traza_thread *thread; /* never one that was merely interrupted */
	const struct traza_irq *irq;	   /* named "timer" or "interrupt" if no more is known */
	const struct traza_device *device; /* whose request that interrupt had just completed */
};

/*
 * A stretch in which a thread, or a CPU, did one thing. Those of one thread or CPU come in order,
 * are never empty, and leave no gap from its first sight to its death or the end. Each is told when
 * it ends, and that may correct it: it becomes unknown if its end contradicts it.
 */
struct traza_interval {
	int64_t begin, end;
	enum traza_status status;
	enum traza_mode mode; /* on an idle or unknown CPU, that of an interrupt or unknown */
	/* For a CPU: NULL if idle; if unknown, NULL or the untraced thread that had it first. */
	const struct traza_thread *thread;
	const struct traza_cpu *cpu; /* on which it runs, last ran, or gets to run; or NULL */
	const struct traza_system_call
		*call;		     /* in progress, or NULL; valid only during the callback */
	const struct traza_irq *irq; /* in the modes IRQ and SOFTIRQ */

	/* The rest is for threads that are off the CPU. */
	struct traza_waker waker;	   /* of BLOCKED, and of the WOKEN that follows */
	const struct traza_device *device; /* BLOCKED: the disk that it waited for, or NULL */
	/* WOKEN, PREEMPTED: who had the CPU just before it, or else took it; NULL if it was idle.
	 */
	const struct traza_thread *holder;
	bool uninterruptible; /* BLOCKED in state D */
	bool rough;	      /* its end was not seen: @end is the next sign of life, or a loss */
};

struct traza_cpu {
	size_t index;
	int64_t number;
	const struct traza_interval *now; /* its @end is not set */
};

struct traza_wakeup {
	int64_t time;
	const struct traza_thread *thread;
	struct traza_waker waker;
	const struct traza_cpu *cpu; /* on which the waker ran */
};

/* One run of a handler. */
struct traza_interrupt {
	const struct traza_irq *irq;
	const struct traza_cpu *cpu;
	int64_t raised; /* of a softirq; TRAZA_TIME_MIN if it was not seen */
	int64_t begin, end;
};

struct traza_block_request {
	const struct traza_device *device;
	const struct traza_thread *thread; /* that queued or issued it; or NULL */
	enum traza_io io;
	uint64_t sector, bytes;
	int64_t queued; /* @issued, if it went straight to the device */
	int64_t issued, completed;
	bool failed;
};

/* Any of the functions may be NULL. The first error ends the feeding, and is returned by it. */
struct traza_observer {
	void *context;
	struct traza_error *(*on_thread)(void *context, const struct traza_interval *interval);
	struct traza_error *(*on_cpu)(void *context, const struct traza_interval *interval);
	struct traza_error *(*on_call)(void *context, const struct traza_system_call *call);
	struct traza_error *(*on_wakeup)(void *context, const struct traza_wakeup *wakeup);
	struct traza_error *(*on_interrupt)(void *context, const struct traza_interrupt *run);
	struct traza_error *(*on_request)(void *context, const struct traza_block_request *request);
	struct traza_error *(*on_fault)(void *context, const struct traza_thread *thread,
					int64_t time);
	/* The thread has got its first name, or another. */
	struct traza_error *(*on_name)(void *context, const struct traza_thread *thread,
				       int64_t time);
};

struct traza_states;

/* Borrows @reader, and copies @observer, which may be NULL. */
struct traza_error *traza_states_new(const struct traza_reader *reader,
				     const struct traza_observer *observer,
				     struct traza_states **out);
void traza_states_free(struct traza_states *states); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(states)

/* Takes the next @count events, which share a packet. */
struct traza_error *traza_states_feed(struct traza_states *states, const struct traza_event *events,
				      size_t count);
/* Call it from your pass's on_loss. Losses in user space change nothing. */
void traza_states_lose(struct traza_states *states, const struct traza_loss *loss);
/* Ends every interval, as rough, at @time or at the last event if that is later. Feed no more. */
struct traza_error *traza_states_finish(struct traza_states *states, int64_t time);
/*
 * All three, for one who needs no events: reads from the start, whatever pass->begin is, and until
 * pass->end. pass->on_loss is told too.
 */
struct traza_error *traza_states_read(struct traza_states *states, struct traza_reader *reader,
				      const struct traza_pass *pass);

/*
 * Who emitted the event that was fed last, which must still be valid, and in which mode. A thread
 * that has only user-space events is made here. Either pointer may be NULL.
 */
struct traza_emitter {
	const struct traza_thread *thread; /* the idle task is one too, with the tid 0 */
	const struct traza_cpu *cpu;
	enum traza_mode mode;
};

struct traza_emitter traza_states_emitter(struct traza_states *states);
/* The thread that has @tid at present, or had it last; or NULL. */
const struct traza_thread *traza_states_find(const struct traza_states *states, int64_t tid);

/* Each of these returns NULL when @index is past the last. */
const struct traza_thread *traza_states_thread(const struct traza_states *states, size_t index);
const struct traza_cpu *traza_states_cpu(const struct traza_states *states, size_t index);
const struct traza_irq *traza_states_irq(const struct traza_states *states, size_t index);
const struct traza_device *traza_states_device(const struct traza_states *states, size_t index);

/* Families of events. */
enum traza_evidence {
	TRAZA_SAW_SWITCHES = 1 << 0,
	TRAZA_SAW_WAKEUPS = 1 << 1,
	TRAZA_SAW_SYSCALLS = 1 << 2,
	TRAZA_SAW_IRQS = 1 << 3,
	TRAZA_SAW_SOFTIRQS = 1 << 4,
	TRAZA_SAW_RAISES = 1 << 5,
	TRAZA_SAW_FAULTS = 1 << 6,
	TRAZA_SAW_ISSUES = 1 << 7, /* of block requests */
	TRAZA_SAW_COMPLETIONS = 1 << 8,
	TRAZA_SAW_OPEN_FILES = 1 << 9, /* in a state dump */
};

/* What is known of the trace so far. */
struct traza_coverage {
	unsigned int seen;     /* enum traza_evidence: such events were fed */
	unsigned int declared; /* the metadata has them, so they were recorded if they happened */
	bool targeted;	       /* only some processes were traced */
	bool perf;	       /* it is perf's, which gives a traced program no switch to it */
	bool some_syscalls;    /* only some system calls were */
	uint64_t jumps; /* times that a thread ran with no switch to it, though none was lost */
	int64_t first, last; /* of the kernel's events; TRAZA_TIME_MIN if there is none */
};

const struct traza_coverage *traza_states_coverage(const struct traza_states *states);
/* The selector that records one family: "kernel:sched_switch". */
const char *traza_evidence_selector(enum traza_evidence family);

static inline int64_t traza_thread_pid(const struct traza_thread *thread)
{
	return thread->process ? thread->process->tid : -1;
}
