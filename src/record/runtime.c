#include "record/runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "pool/pool.h"
#include "record/mapping.h"

bool traza_runtime_is_chosen(void)
{
	const char *chosen = getenv(TRAZA_FOLDER_VARIABLE);

	return chosen && chosen[0];
}

struct traza_error *traza_runtime_own_path(char path[TRAZA_FOLDER_PATH_MAX])
{
	const char *chosen = getenv(TRAZA_FOLDER_VARIABLE);

	if (!chosen || !chosen[0])
		traza_folder_path_of(path, TRAZA_FOLDER_PREFIX, geteuid());
	else if (!traza_folder_path_absolute(path, chosen))
		return traza_error_new(TRAZA_ERR_FAILED,
				       "%s is longer than %d bytes; choose a shorter path",
				       TRAZA_FOLDER_VARIABLE, TRAZA_FOLDER_PATH_MAX - 1);
	return NULL;
}

static struct traza_error *refusal(int code, const char *what, const struct traza_runtime *runtime)
{
	struct traza_error *err;

	if (code == EPERM || code == EACCES)
		err = traza_error_new(
			TRAZA_ERR_FAILED,
			"%s %s is not used: it must belong to user %u, be no symbolic link, and be closed to others",
			what, runtime->path, runtime->owner.user);
	else
		err = traza_error_errno(code, "cannot open %s %s", what, runtime->path);
	return traza_error_hint(
		err, "Mend or remove it, or set %s to a private folder in shared memory.",
		TRAZA_FOLDER_VARIABLE);
}

/* What root makes in a user's folder is then that user's, and root can do no more there than they.
 */
static void act_as(struct traza_owner owner)
{
	if (geteuid() != 0)
		return;
	setfsgid(owner.user == 0 ? getegid() : owner.group);
	setfsuid(owner.user);
}

static void act_as_self(void)
{
	act_as((struct traza_owner){ 0 });
}

int traza_runtime_open_file(const struct traza_runtime *runtime, const char *name, int flags,
			    uint64_t *size)
{
	act_as(runtime->owner);

	int fd = traza_folder_open_file(runtime->folder, name, flags, runtime->owner.user, size);

	act_as_self();
	return fd;
}

static struct traza_error *open_at(int parent, const char *name, const struct traza_runtime *wanted,
				   bool create, struct traza_runtime **out)
{
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = malloc(sizeof(*runtime));
	uid_t user = wanted->owner.user;

	if (!runtime)
		return traza_error_nomem();
	*runtime = *wanted;
	act_as(runtime->owner);
	runtime->folder = traza_folder_open(parent, name, user, create);
	runtime->gate_fd = runtime->folder < 0 ? -1 : traza_folder_open_gate(runtime->folder, user);
	act_as_self();
	if (runtime->folder < 0)
		return refusal(-runtime->folder, "the runtime folder", runtime);
	if (runtime->gate_fd < 0)
		return refusal(-runtime->gate_fd, "the gate in", runtime);
	TRAZA_TRY(traza_mapping_new(runtime->gate_fd, sizeof(*runtime->gate), MAP_SHARED,
				    (void **)&runtime->gate));
	*out = TRAZA_MOVE(runtime);
	return NULL;
}

struct traza_error *traza_runtime_open_own(struct traza_runtime **out)
{
	struct traza_runtime wanted = { .owner = { geteuid(), getegid() } };

	TRAZA_TRY(traza_runtime_own_path(wanted.path));
	return open_at(AT_FDCWD, wanted.path, &wanted, true, out);
}

/* Opens the folder that holds @path, and moves @path on to its last part. -1 sets errno. */
static int open_parent(pid_t root, char **path)
{
	char start[32] = "/";

	if (root)
		snprintf(start, sizeof(start), "/proc/%d/root", root);

	int fd = open(start, O_PATH | O_DIRECTORY | O_CLOEXEC);

	while (fd >= 0 && strchr(*path, '/')) {
		const char *part = strsep(path, "/");

		if (!part[0])
			continue;

		int next = openat(fd, part, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		close(fd);
		fd = next;
	}
	return fd;
}

int traza_runtime_peek_gate(pid_t root, const char *path)
{
	char parts[TRAZA_FOLDER_PATH_MAX + sizeof(TRAZA_GATE_FILE)];
	char *leaf = parts;

	snprintf(parts, sizeof(parts), "%s/%s", path, TRAZA_GATE_FILE);

	TRAZA_AUTO(fd) int folder = open_parent(root, &leaf);

	return folder < 0 ? -1 : openat(folder, leaf, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

struct traza_error *traza_runtime_open_in(pid_t root, const char *path,
					  const struct traza_owner *owner,
					  struct traza_runtime **out)
{
	struct traza_runtime wanted = { .root = root };
	char parts[TRAZA_FOLDER_PATH_MAX];
	char *leaf = parts;
	struct stat status = { 0 };

	snprintf(wanted.path, sizeof(wanted.path), "%s", path);
	memcpy(parts, wanted.path, sizeof(parts));

	TRAZA_AUTO(fd) int parent = open_parent(root, &leaf);

	if (parent < 0 || (!owner && fstatat(parent, leaf, &status, AT_SYMLINK_NOFOLLOW) != 0))
		return traza_error_errno(errno, "cannot open the runtime folder %s", path);
	wanted.owner = owner ? *owner : (struct traza_owner){ status.st_uid, status.st_gid };
	return open_at(parent, leaf, &wanted, owner != NULL, out);
}

void traza_runtime_free(struct traza_runtime *runtime)
{
	if (!runtime)
		return;
	traza_mapping_free(runtime->gate);
	traza_fd_cleanup(&runtime->gate_fd);
	traza_fd_cleanup(&runtime->folder);
	free(runtime);
}

/* Whether a slot that holds @id may be taken: it is free, or its pool was removed by hand. */
static bool is_stale(const struct traza_runtime *runtime, uint64_t id)
{
	return id != TRAZA_GATE_NO_POOL &&
	       faccessat(runtime->folder, traza_folder_file_name(TRAZA_POOL_FILE, id).text, F_OK,
			 AT_SYMLINK_NOFOLLOW | AT_EACCESS) != 0;
}

static struct traza_gate_slot *take_slot(struct traza_runtime *runtime, bool stale_too)
{
	for (size_t i = 0; i < TRAZA_GATE_SLOTS; i++) {
		struct traza_gate_slot *slot = &runtime->gate->slots[i];
		uint64_t id = atomic_load(&slot->id);

		if ((id == 0 || (stale_too && is_stale(runtime, id))) &&
		    atomic_compare_exchange_strong(&slot->id, &id, TRAZA_GATE_NO_POOL))
			return slot;
	}
	return NULL;
}

struct traza_error *traza_runtime_post(struct traza_runtime *runtime, uint64_t id,
				       const struct traza_gate_slot *target)
{
	struct traza_gate *gate = runtime->gate;
	struct traza_gate_slot *slot = take_slot(runtime, false);

	if (!slot)
		slot = take_slot(runtime, true);
	if (!slot)
		return traza_error_new(TRAZA_ERR_FAILED,
				       "%s already has %d recordings; end some first",
				       runtime->path, TRAZA_GATE_SLOTS);
	slot->target_kind = target->target_kind;
	slot->target = target->target;
	slot->began = target->began;
	for (size_t i = 0; i < TRAZA_REFUSAL_KINDS; i++)
		atomic_store(&slot->refused[i], 0);

	uint32_t needed = (uint32_t)(slot - gate->slots) + 1;
	uint32_t reach = atomic_load(&gate->reach);

	while (reach < needed && !atomic_compare_exchange_weak(&gate->reach, &reach, needed))
		continue;
	/* Release, pairs with a program's load: the slot and the pool are whole. */
	atomic_store_explicit(&slot->id, id, memory_order_release);
	traza_gate_raise(gate);
	return NULL;
}

struct traza_gate_slot *traza_runtime_find(struct traza_runtime *runtime, uint64_t id)
{
	for (size_t i = 0; i < TRAZA_GATE_SLOTS; i++) {
		if (atomic_load(&runtime->gate->slots[i].id) == id)
			return &runtime->gate->slots[i];
	}
	return NULL;
}

void traza_runtime_withdraw(struct traza_runtime *runtime, uint64_t id)
{
	struct traza_gate_slot *slot = traza_runtime_find(runtime, id);

	if (!slot)
		return;
	atomic_compare_exchange_strong(&slot->id, &id, 0);
	traza_gate_raise(runtime->gate);
}
