#include "tracer/process.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "pool/folder.h"
#include "pool/system.h"
#include "tracer/attachment.h"
#include "tracer/guard.h"
#include "tracer/member.h"
#include "tracer/thread.h"

static const _Alignas(8) uint32_t inert[2] = { 1, 0 };

const _Alignas(8) uint32_t traza_before_start[2] = { UINT32_MAX, 0 };
const uint32_t *traza_own_generation = traza_before_start;
struct traza_self traza_self;
struct traza_process traza_process;

static struct {
	char path[TRAZA_FOLDER_PATH_MAX];
	uid_t user;
} home;
static bool kernel_wipes;

static int open_home(void)
{
	const char *chosen = secure_getenv(TRAZA_FOLDER_VARIABLE);
	const char *recording = secure_getenv(TRAZA_RECORDING_VARIABLE);
	const char *inherited = recording ? strchr(recording, ':') : NULL;

	home.user = geteuid();
	if (chosen && chosen[0])
		return traza_folder_path_absolute(home.path, chosen)
			       ? traza_folder_open(AT_FDCWD, home.path, home.user, true)
			       : -ENAMETOOLONG;

	/* In a new user namespace our uid has another number, but the folder is still ours. */
	if (inherited && traza_folder_path_absolute(home.path, inherited + 1)) {
		int folder = traza_folder_open(AT_FDCWD, home.path, home.user, false);

		if (folder >= 0)
			return folder;
	}
	traza_folder_path_of(home.path, TRAZA_FOLDER_PREFIX, home.user);
	return traza_folder_open(AT_FDCWD, home.path, home.user, true);
}

static struct traza_gate *open_gate(void)
{
	int folder = traza_folder_is_disabled() ? -1 : open_home();

	if (folder < 0)
		return NULL;

	int fd = traza_folder_open_gate(folder, home.user);

	traza_sys_close(folder);
	if (fd < 0)
		return NULL;

	struct traza_gate *gate =
		mmap(NULL, sizeof(*gate), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	traza_sys_close(fd);
	if (gate == MAP_FAILED)
		return NULL;
	if (!(atomic_load(&gate->generation) & 1))
		traza_gate_raise(gate);
	return gate;
}

static int open_pool_in(const char *path, uid_t user, uint64_t id, int flags, uint64_t *size)
{
	int folder = traza_folder_open(AT_FDCWD, path, user, false);

	if (folder < 0)
		return folder;

	int fd = traza_folder_open_file(folder, traza_folder_file_name(TRAZA_POOL_FILE, id).text,
					flags, user, size);

	traza_sys_close(folder);
	return fd;
}

int traza_process_open_pool(uint64_t id, int flags, uint64_t *size)
{
	static char later_home[TRAZA_FOLDER_PATH_MAX]; /* under the lock */
	int fd = open_pool_in(home.path, home.user, id, flags, size);

	if (fd < 0 && traza_process.open_elsewhere)
		return traza_process.open_elsewhere(id, flags, size);

	uid_t user = fd < 0 ? geteuid() : home.user;

	if (user == home.user)
		return fd;
	/* A process that has become another user finds later pools in that user's folder. */
	traza_folder_path_of(later_home, TRAZA_FOLDER_PREFIX, user);
	return open_pool_in(later_home, user, id, flags, size);
}

void traza_process_identify(void)
{
	uint32_t unknown = 0;

	if (atomic_load_explicit(&traza_self.birth, memory_order_acquire))
		return;
	atomic_store(&traza_self.pid, (uint32_t)syscall(SYS_getpid));
	atomic_compare_exchange_strong(
		&traza_self.birth, &unknown,
		__atomic_add_fetch(&traza_process.births, 1, __ATOMIC_RELAXED));
}

/* Runs at load, or at a site that is hit sooner than that. */
static void start(void)
{
	struct traza_gate *gate = open_gate();
	const uint32_t *generation = gate ? (const uint32_t *)&gate->generation : inert;

	if (gate)
		kernel_wipes = madvise(&traza_self, sizeof(traza_self), MADV_WIPEONFORK) == 0;
	traza_process.gate = gate;
	__atomic_store_n(&traza_own_generation, generation, __ATOMIC_RELEASE);
	__atomic_store_n(&traza_generation, generation, __ATOMIC_RELEASE);
	atomic_store(&traza_process.started, true);
}

bool traza_process_outside(void)
{
	if (!atomic_load_explicit(&traza_process.started, memory_order_acquire))
		return false;

	struct traza_gate *gate = traza_process.gate;

	if (!gate)
		return true;
	if (atomic_load_explicit(&traza_process.attached, memory_order_acquire))
		return false;
	for (uint32_t i = 0, reach = traza_gate_reach(gate); i < reach; i++) {
		if (traza_gate_slot_id(&gate->slots[i]) && !traza_member_ruled_out(&gate->slots[i]))
			return false;
	}
	return true;
}

static void attach_where_member(struct traza_gate *gate, uint32_t generation)
{
	for (uint32_t i = 0, reach = traza_gate_reach(gate); i < reach; i++) {
		struct traza_gate_slot *slot = &gate->slots[i];
		uint64_t id = traza_gate_slot_id(slot);

		if (id && !traza_attachment_exists(id) && traza_member_of(slot, id))
			traza_attachment_make(slot, id, generation);
	}
}

uint32_t traza_process_refresh(void)
{
	if (!traza_process.started)
		start();

	/* Read before anything that it stands for, so a change made meanwhile is seen next time. */
	uint32_t generation = traza_generation_now();

	if (!traza_process.gate)
		return generation;
	traza_process_identify();
	if (traza_process.generation != generation) {
		traza_attachments_review();
		attach_where_member(traza_process.gate, generation);
		atomic_store(&traza_process.generation, generation);
	}
	atomic_store(&traza_self.placed, true);
	return generation;
}

static void refresh_now(void)
{
	struct traza_guard guard;

	traza_guard_enter(&guard);
	if (traza_lock_take()) {
		traza_process_refresh();
		traza_lock_release();
	}
	traza_guard_leave(&guard);
}

/* The child may be orphaned or drop its privileges before it looks, so it inherits the answer. */
static void before_fork(void)
{
	if (traza_process.generation != traza_generation_now() && !traza_process_outside())
		refresh_now();
}

/* An emulator or a sandbox may accept the advice to wipe, and not follow it. */
static bool was_wiped(void)
{
	uint32_t pid = atomic_load(&traza_self.pid);

	return kernel_wipes && (pid == 0 || pid == (uint32_t)syscall(SYS_getpid));
}

static void in_child(void)
{
	if (!was_wiped())
		memset(&traza_self, 0, sizeof(traza_self));
	/* Only a signal handler can have forked in the middle of an event. */
	if (traza_thread.frames[0])
		traza_attachments_move();
	traza_process_identify();
	atomic_store(&traza_self.placed, true);
}

void traza_process_load(void)
{
	refresh_now();
	if (traza_process.gate)
		pthread_atfork(before_fork, NULL, in_child);
}
