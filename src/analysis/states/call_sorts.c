/* What is known of each system call by its name, and the name of a call that has only a number. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/states/model.h"
#include "base/syscall_names.h"

#define A0 TRAZA_SLOT_FD
#define A1 TRAZA_SLOT_SECOND
#define A2 TRAZA_SLOT_THIRD
#define A3 TRAZA_SLOT_FLAGS
#define DOES(effect) TRAZA_IO_NONE, TRAZA_EFFECT_##effect
#define MOVES(io) TRAZA_IO_##io, TRAZA_EFFECT_NONE

static const struct row {
	const char *names; /* each between spaces */
	enum traza_io io;
	enum traza_effect effect;
	uint8_t fd, second, flags;
	const char *makes;
} rows[] = {
	{ " read readv pread64 preadv preadv2 recv recvfrom recvmsg ", MOVES(READ), A0 },
	{ " write writev pwrite64 pwritev pwritev2 send sendto sendmsg ", MOVES(WRITE), A0 },
	{ " sendfile sendfile64 ", MOVES(COPY), A1, A0 },
	{ " splice copy_file_range ", MOVES(COPY), A0, A2 },
	{ " tee ", MOVES(COPY), A0, A1 },
	{ " fsync fdatasync syncfs sync_file_range sync_file_range2 ", MOVES(SYNC), A0 },
	{ " open ", DOES(OPEN), 0, 0, A1 },
	{ " openat ", DOES(OPEN), 0, A0, A2 },
	{ " creat openat2 open_by_handle_at ", DOES(OPEN) },
	{ " close ", DOES(CLOSE), A0 },
	{ " close_range ", DOES(CLOSE_RANGE), A0, A1, A2 },
	{ " dup dup2 ", DOES(DUP), A0 },
	{ " dup3 ", DOES(DUP), A0, 0, A2 },
	{ " fcntl fcntl64 ", DOES(FCNTL), A0, A1 },
	{ " pipe ", DOES(PIPE), .makes = "pipe" },
	{ " pipe2 ", DOES(PIPE), 0, 0, A1, "pipe" },
	{ " socketpair ", DOES(PIPE), 0, 0, A1, "socket (Unix)" },
	{ " socket ", DOES(SOCKET), 0, A0, A1 },
	{ " accept ", DOES(ACCEPT), A0 },
	{ " accept4 ", DOES(ACCEPT), A0, 0, A3 },
	{ " connect ", DOES(CONNECT), A0 },
	{ " epoll_create epoll_create1 ", DOES(MAKE), .makes = "epoll" },
	{ " eventfd eventfd2 ", DOES(MAKE), .makes = "eventfd" },
	{ " signalfd signalfd4 ", DOES(MAKE), .makes = "signalfd" },
	{ " timerfd_create ", DOES(MAKE), .makes = "timerfd" },
	{ " inotify_init inotify_init1 ", DOES(MAKE), .makes = "inotify" },
	{ " memfd_create ", DOES(MAKE), .makes = "memfd" },
	{ " pidfd_open ", DOES(MAKE), .makes = "pidfd" },
	{ " io_uring_setup ", DOES(MAKE), .makes = "io_uring" },
	{ " perf_event_open ", DOES(MAKE), .makes = "perf event" },
	{ " fork vfork ", DOES(FORK) },
	{ " clone ", DOES(CLONE), 0, 0, A0 },
	{ " execve execveat ", DOES(EXEC) },
	{ " futex futex_time64 ", DOES(FUTEX) },
	{ " sigreturn rt_sigreturn uprobe uretprobe ", DOES(SIGRETURN) },
	{ " ioctl flock lseek fstat newfstat fstat64 ftruncate fallocate fadvise64 getdents"
	  " getdents64 epoll_wait epoll_pwait epoll_pwait2 epoll_ctl recvmmsg sendmmsg bind listen"
	  " shutdown setsockopt getsockopt io_uring_enter ",
	  DOES(NONE), A0 },
};

static const struct traza_call_sort *by_name(struct traza_states *states, const char *name)
{
	const char *made;
	struct traza_call_sort *sort = traza_states_named(states, &states->sort_count, name,
							  strlen(name), sizeof(*sort), &made);
	char word[40];

	if (!made)
		return sort;
	sort->type = (struct traza_call_type){ states->sort_count++, made };
	snprintf(word, sizeof(word), " %s ", name);
	for (const struct row *row = rows; row < rows + TRAZA_COUNT(rows); row++) {
		if (!strstr(row->names, word))
			continue;
		sort->type.io = row->io;
		*sort = (struct traza_call_sort){ sort->type, row->effect, row->makes,
						  row->fd,    row->second, row->flags };
	}
	return sort;
}

static const struct traza_call_sort *by_number(struct traza_states *states, int32_t number)
{
	const struct traza_binding *binding = states->binding;
	const char *machine = binding->dialect->machine;
	uint64_t key = (uint64_t)states->event->kind->index << 32 | (uint32_t)number;
	const struct traza_call_sort *sort = traza_idmap_get(&states->by_call_number, key);

	if (sort || number < 0)
		return sort;
	if (binding->compat && machine)
		machine = strcmp(machine, "x86_64") == 0 ? "i386" : NULL;

	struct traza_kernel_name name = traza_machine_syscall(machine, number);

	if (!name.text[0])
		snprintf(name.text, sizeof(name.text), "syscall_%" PRId32, number);
	sort = by_name(states, name.text);
	if (sort)
		traza_states_map(states, &states->by_call_number, key, (void *)sort);
	return sort;
}

const struct traza_call_sort *traza_call_sort_find(struct traza_states *states)
{
	struct traza_binding *binding = states->binding;

	if (binding->by_number)
		return by_number(states, (int32_t)traza_slot_number(states, TRAZA_SLOT_NUMBER, -1));
	if (!binding->subject)
		binding->subject = by_name(states, binding->stem);
	return binding->subject;
}
