/* The open files of each process, and the file that a system call is about. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/states/model.h"

/* A table of files keeps, in the lowest bit of each pointer, whether exec closes it. */
#define CLOSES 1

/* The same on every architecture. */
enum {
	COMMAND_DUP = 0,
	COMMAND_DUP_CLOEXEC = 1030,
	RANGE_ONLY_MARKS = 4,
	FAMILY_UNIX = 1,
	FAMILY_INET = 2,
	FAMILY_INET6 = 10,
	FAMILY_NETLINK = 16,
};

static struct traza_opened *by_name(struct traza_states *states, const char *name, size_t length)
{
	const char *made;
	struct traza_opened *file =
		traza_states_named(states, &states->file_count, name, length, sizeof(*file), &made);

	if (made)
		*file = (struct traza_opened){ states->file_count++, made };
	return file;
}

static struct traza_opened *by_string(struct traza_states *states, const char *name)
{
	return by_name(states, name, strlen(name));
}

static const struct traza_opened *file_of(const char *entry)
{
	return entry ? (const void *)(entry - ((uintptr_t)entry & CLOSES)) : NULL;
}

/* In a gap, any descriptor may have been closed and opened again. Its name says so from then on. */
static TRAZA_NOINLINE void doubt(struct traza_states *states, struct traza_task *owner)
{
	owner->files_gaps = states->gaps;
	TRAZA_IDMAP_EACH(entry, &owner->files) {
		const struct traza_opened *file = file_of(entry->value);
		char name[PATH_MAX + 32];

		if (file->unnamed)
			continue;
		snprintf(name, sizeof(name), "fd %" PRIu64 " (was %s)", entry->key, file->name);

		struct traza_opened *former = by_string(states, name);

		if (former) {
			former->unnamed = true;
			entry->value = (char *)former + ((uintptr_t)entry->value & CLOSES);
		}
	}
}

static struct traza_idmap *table_of(struct traza_states *states, struct traza_task *task)
{
	struct traza_task *owner = traza_task_of(task->thread.process) ?: task;

	if (TRAZA_UNLIKELY(owner->files_gaps != states->gaps))
		doubt(states, owner);
	return &owner->files;
}

static const struct traza_opened *look_up(struct traza_states *states, struct traza_task *task,
					  int64_t fd)
{
	return file_of(traza_idmap_get(table_of(states, task), (uint64_t)fd));
}

static const struct traza_opened *by_fd(struct traza_states *states, struct traza_task *task,
					int64_t fd)
{
	if (fd < 0)
		return NULL;

	const struct traza_opened *known =
		look_up(states, task, fd) ?: traza_idmap_get(&states->unnamed_files, (uint64_t)fd);
	char name[32];

	if (known)
		return known;
	snprintf(name, sizeof(name), "fd %" PRId64, fd);

	struct traza_opened *file = traza_states_alloc(states, sizeof(*file));

	if (!file || !traza_states_map(states, &states->unnamed_files, (uint64_t)fd, file))
		return NULL;
	*file = (struct traza_opened){ states->file_count++,
				       traza_states_intern(states, name, strlen(name)), true };
	return file;
}

static void install(struct traza_states *states, struct traza_task *task, int64_t fd,
		    const struct traza_opened *file, uint64_t flags)
{
	if (fd < 0 || !traza_task_is_real(task))
		return;
	if (!file)
		traza_idmap_take(table_of(states, task), (uint64_t)fd);
	else
		traza_states_map(states, table_of(states, task), (uint64_t)fd,
				 (char *)file + (flags & TRAZA_O_CLOEXEC ? CLOSES : 0));
}

/* An argument that is an int. A call by number has it in @numbered_slot, if that is not 0. */
static int64_t argument(struct traza_states *states, unsigned int slot, unsigned int numbered_slot,
			int64_t otherwise)
{
	if (states->binding->by_number)
		slot = numbered_slot;
	return slot ? (int32_t)traza_slot_number(states, slot, otherwise) : otherwise;
}

/* The path that the call in hand names. One that is relative to a known folder is joined to it. */
static const struct traza_opened *by_path(struct traza_states *states, struct traza_task *task)
{
	struct traza_value path = traza_slot_text(states, TRAZA_SLOT_PATH);
	int64_t at = argument(states, TRAZA_SLOT_SECOND, 0, -1);
	const struct traza_opened *folder = look_up(states, task, at);
	char joined[PATH_MAX];

	if (folder && folder->unnamed)
		folder = NULL;
	if (!path.count)
		return folder;
	if (folder && path.text[0] != '/') {
		const char *slash = strcmp(folder->name, "/") == 0 ? "" : "/";
		size_t length = (size_t)snprintf(joined, sizeof(joined), "%s%s%.*s", folder->name,
						 slash, (int)path.count, path.text);

		if (length < sizeof(joined))
			return by_name(states, joined, length);
	}
	return by_name(states, path.text, path.count);
}

/* LTTng gives the peer of a connect(), in the host's byte order. */
static const struct traza_opened *by_peer(struct traza_states *states)
{
	struct traza_value address = traza_slot_value(states, TRAZA_SLOT_DETAIL);
	int64_t port = traza_slot_number(states, TRAZA_SLOT_THIRD, 0);
	char name[48];

	if (!address.class || !traza_field_is_array(address.class) || address.count != 1)
		return NULL;

	uint32_t ip = (uint32_t)traza_value_element(&address, 0).u;

	snprintf(name, sizeof(name), "socket %u.%u.%u.%u:%u", ip >> 24, ip >> 16 & 255,
		 ip >> 8 & 255, ip & 255, (uint16_t)port);
	return by_string(states, name);
}

static const char *socket_name(int64_t family)
{
	switch (family) {
	case FAMILY_UNIX:
		return "socket (Unix)";
	case FAMILY_INET:
		return "socket (IPv4)";
	case FAMILY_INET6:
		return "socket (IPv6)";
	case FAMILY_NETLINK:
		return "socket (netlink)";
	default:
		return "socket";
	}
}

/* Fills @to with the entries of @from, but for those from @first to @last and maybe the marked. */
static void copy_table(struct traza_states *states, struct traza_idmap *to,
		       const struct traza_idmap *from, uint64_t first, uint64_t last, bool exec)
{
	struct traza_idmap copy = { 0 };

	TRAZA_IDMAP_EACH(entry, from) {
		if ((entry->key < first || entry->key > last) &&
		    !(exec && ((uintptr_t)entry->value & CLOSES)))
			traza_states_map(states, &copy, entry->key, entry->value);
	}
	traza_idmap_cleanup(to);
	*to = copy;
}

void traza_files_inherit(struct traza_states *states, struct traza_task *child,
			 struct traza_task *parent, bool exec)
{
	copy_table(states, table_of(states, child), table_of(states, parent), 1, 0, exec);
}

static void enter_effect(struct traza_states *states, struct traza_task *task)
{
	const struct traza_call_sort *sort = task->sort;
	struct traza_system_call *call = &task->call;

	task->call_flags = (uint32_t)argument(states, TRAZA_SLOT_FLAGS, sort->flags_slot, 0);
	task->call_detail = argument(states, TRAZA_SLOT_SECOND, sort->second_slot, -1);
	switch (sort->effect) {
	case TRAZA_EFFECT_CLOSE:
		/* Another thread may get the number before this call returns. */
		install(states, task, call->fd, NULL, 0);
		break;
	case TRAZA_EFFECT_CLOSE_RANGE:
		if (call->fd >= 0 && !(task->call_flags & RANGE_ONLY_MARKS))
			copy_table(states, table_of(states, task), table_of(states, task),
				   (uint64_t)call->fd, (uint32_t)task->call_detail, false);
		break;
	case TRAZA_EFFECT_CONNECT:
		call->file = by_peer(states) ?: call->file;
		if (call->file != look_up(states, task, call->fd))
			install(states, task, call->fd, call->file, 0);
		break;
	case TRAZA_EFFECT_FUTEX:
		call->address = (uint64_t)traza_slot_number(
			states, states->binding->by_number ? TRAZA_SLOT_FD : TRAZA_SLOT_THIRD, 0);
		break;
	default:
		break;
	}
}

void traza_files_enter(struct traza_states *states, struct traza_task *task)
{
	const struct traza_call_sort *sort = task->sort;
	struct traza_system_call *call = &task->call;
	int64_t fd = argument(states, TRAZA_SLOT_FD, sort->fd_slot, -1);

	call->fd = MAX(fd, -1);
	call->file = by_fd(states, task, fd);
	if (!call->file && states->binding->paths[TRAZA_SLOT_PATH])
		call->file = by_path(states, task);
	if (sort->type.io == TRAZA_IO_COPY)
		call->target = by_fd(states, task,
				     argument(states, TRAZA_SLOT_SECOND, sort->second_slot, -1));
	if (sort->effect)
		enter_effect(states, task);
}

/* A descriptor whose file has no name still takes up its number. */
static void install_result(struct traza_states *states, struct traza_task *task,
			   const struct traza_opened *file, uint64_t flags)
{
	int64_t fd = task->call.result;

	if (!file || file->unnamed) {
		install(states, task, fd, NULL, 0);
		file = by_fd(states, task, fd);
	}
	install(states, task, fd, file, flags);
}

/*
 * Only LTTng records the two descriptors of a pipe. They are the lowest that are free, which is
 * known if the trace has a state dump and every call since.
 */
static void install_pair(struct traza_states *states, struct traza_task *task, uint64_t flags)
{
	bool complete = (states->coverage.seen & TRAZA_SAW_OPEN_FILES) && !states->gaps &&
			!states->coverage.some_syscalls && table_of(states, task)->count;
	int64_t lowest = 0;

	for (unsigned int end = TRAZA_SLOT_READ_END; end <= TRAZA_SLOT_WRITE_END; end++) {
		int64_t fd = traza_slot_number(states, end, -1);

		while (fd < 0 && complete && look_up(states, task, lowest))
			lowest++;
		install(states, task, fd < 0 && complete ? lowest : fd, task->call.file, flags);
	}
}

void traza_files_return(struct traza_states *states, struct traza_task *task)
{
	struct traza_system_call *call = &task->call;
	uint64_t flags = call->whole ? task->call_flags : 0;
	int64_t detail = call->whole ? task->call_detail : -1;

	if (call->error)
		return;
	switch (task->sort->effect) {
	case TRAZA_EFFECT_FCNTL:
		if (detail == COMMAND_DUP || detail == COMMAND_DUP_CLOEXEC)
			install_result(states, task, call->file, detail ? TRAZA_O_CLOEXEC : 0);
		break;
	case TRAZA_EFFECT_PIPE:
		call->file = by_string(states, task->sort->makes);
		install_pair(states, task, flags);
		break;
	case TRAZA_EFFECT_SOCKET:
	case TRAZA_EFFECT_MAKE:
		call->file = by_string(states, task->sort->makes ?: socket_name(detail));
		install_result(states, task, call->file, flags);
		break;
	case TRAZA_EFFECT_ACCEPT:
		install_result(states, task, by_string(states, "socket (accepted)"), flags);
		break;
	case TRAZA_EFFECT_OPEN:
	case TRAZA_EFFECT_DUP:
		install_result(states, task, call->file, flags);
		break;
	default:
		break;
	}
}

/* From LTTng 2.12 on, a dumped file names its table and not its process. */
void traza_take_dumped_file(struct traza_states *states)
{
	int64_t pid = traza_slot_number(states, TRAZA_SLOT_OWNER, -1);
	uint64_t table = (uint64_t)traza_slot_number(states, TRAZA_SLOT_DETAIL, 0);
	struct traza_task *task = pid > 0 ? traza_task_get_any(states, pid)
					  : traza_idmap_get(&states->by_file_table, table);
	struct traza_value path = traza_slot_text(states, TRAZA_SLOT_PATH);

	if (task && path.count)
		install(states, task, traza_slot_number(states, TRAZA_SLOT_FD, -1),
			by_name(states, path.text, path.count),
			(uint64_t)traza_slot_number(states, TRAZA_SLOT_FLAGS, 0));
}
