#include "record/reach.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "pool/identity.h"
#include "record/place.h"
#include "symbols/sites.h"

#define SHARED_MEMORY "/dev/shm"

/* Takes @found. */
static struct traza_error *add(struct traza_reach *reach, struct traza_runtime *found,
			       bool needs_pool)
{
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = found;

	for (size_t i = 0; i < reach->count; i++) {
		if (traza_place_is_same(reach->items[i].runtime->folder, runtime->folder)) {
			reach->items[i].needs_pool |= needs_pool;
			return NULL;
		}
	}
	if (reach->count == TRAZA_REACH_MAX)
		return traza_error_new(TRAZA_ERR_FAILED,
				       "a recording reaches at most %d runtime folders",
				       TRAZA_REACH_MAX);
	reach->items[reach->count++] = (struct traza_reached){ TRAZA_MOVE(runtime), needs_pool };
	return NULL;
}

struct traza_error *traza_reach_own(struct traza_reach *reach)
{
	struct traza_runtime *runtime;

	TRAZA_TRY(traza_runtime_open_own(&runtime));
	return add(reach, runtime, true);
}

static bool has_gate(const struct traza_runtime *runtime, uint64_t inode)
{
	struct stat status;

	return fstat(runtime->gate_fd, &status) == 0 && status.st_ino == inode;
}

/* The map names the gate as we see it if we can, and else as the process does. */
static struct traza_error *open_mapped(pid_t pid, const struct traza_mapped_gate *gate,
				       struct traza_runtime **out)
{
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = NULL;

	traza_error_free(traza_runtime_open_in(0, gate->folder, NULL, &runtime));
	if (!runtime || !has_gate(runtime, gate->inode)) {
		traza_runtime_free(TRAZA_MOVE(runtime));
		TRAZA_TRY(traza_runtime_open_in(pid, gate->folder, NULL, &runtime));
	}
	if (!has_gate(runtime, gate->inode))
		return traza_error_new(TRAZA_ERR_FAILED,
				       "its gate in %s is hidden by another mount; restart it",
				       gate->folder);
	*out = TRAZA_MOVE(runtime);
	return NULL;
}

/* The usual folder of the process's present user, as the process sees it. */
static struct traza_error *add_usual(struct traza_reach *reach,
				     const struct traza_subject_process *process)
{
	struct traza_owner owner = { process->user, process->group };
	char path[TRAZA_FOLDER_PATH_MAX];
	struct traza_runtime *runtime;

	traza_folder_path_of(path, TRAZA_FOLDER_PREFIX, process->user);
	TRAZA_TRY(traza_runtime_open_in(process->pid, path, &owner, &runtime));
	return add(reach, runtime, true);
}

/* One that has dropped its privileges still watches its old gate, but cannot open a pool there. */
static struct traza_error *add_mapped(struct traza_reach *reach,
				      const struct traza_subject_process *process,
				      struct traza_runtime *found)
{
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = found;
	bool moved = runtime->owner.user != process->user;

	if (moved)
		TRAZA_TRY(add_usual(reach, process));
	return add(reach, TRAZA_MOVE(runtime), !moved);
}

static bool has_sites(pid_t pid)
{
	TRAZA_AUTO(sites) struct traza_sites sites = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	traza_error_free(traza_sites_read(&sites, path));
	return sites.count > 0;
}

static struct traza_error *explain_no_gate(const struct traza_subject_process *process,
					   const struct traza_mapped_gate *gate)
{
	if (gate->has_library || has_sites(process->pid))
		return traza_error_hint(
			traza_error_new(
				TRAZA_ERR_FAILED,
				"process %d (%s) is instrumented, but cannot be reached: its libtraza is inert",
				process->pid, process->comm),
			"It was started with TRAZA_DISABLE set, or could not use its runtime folder. Run traza doctor as its user, and restart it.");
	return traza_error_hint(
		traza_error_new(TRAZA_ERR_FAILED,
				"process %d (%s) is not instrumented: it has not loaded libtraza",
				process->pid, process->comm),
		"To record the programs that it starts from now on, add --children. For all of your programs, use -a.");
}

static struct traza_error *identify(const struct traza_subject_process *process,
				    struct traza_identity *identity)
{
	uint32_t parent;
	int result = traza_identity_read((uint32_t)process->pid, identity, &parent);

	if (result < 0)
		return traza_maps_refusal(process->pid, -result);
	if (process->leader != process->pid)
		return traza_error_new(TRAZA_ERR_FAILED, "%d is a thread; its process is %d",
				       process->pid, process->leader);
	if (process->zombie)
		return traza_error_new(TRAZA_ERR_FAILED, "process %d (%s) has exited", process->pid,
				       process->comm);
	identity->outer_pid = (uint32_t)process->pid;
	identity->pid = (uint32_t)process->inner_pid;
	return NULL;
}

struct traza_error *traza_reach_process(struct traza_reach *reach, pid_t pid, bool children,
					struct traza_identity *identity)
{
	struct traza_subject_process process;
	struct traza_mapped_gate gate;
	struct traza_runtime *runtime = NULL;
	int code = traza_maps_read_status(pid, &process);

	if (code == 0)
		code = traza_maps_find_gate(pid, &gate);
	if (code != 0)
		return traza_maps_refusal(pid, code);
	TRAZA_TRY(identify(&process, identity));
	if (!gate.folder[0] && !children)
		return explain_no_gate(&process, &gate);
	if (gate.deleted)
		return traza_error_hint(
			traza_error_new(
				TRAZA_ERR_FAILED,
				"process %d (%s) cannot be reached: its gate, %s/%s, was deleted",
				pid, process.comm, gate.folder, TRAZA_GATE_FILE),
			"Restart the process. If logind removed the gate at a logout, set RemoveIPC=no in logind.conf.");

	struct traza_error *err;

	if (!gate.folder[0])
		err = process.user == geteuid() && getenv(TRAZA_FOLDER_VARIABLE)
			      ? traza_reach_own(reach)
			      : add_usual(reach, &process);
	else if (!(err = open_mapped(pid, &gate, &runtime)))
		err = add_mapped(reach, &process, runtime);
	return err ? traza_error_wrap(err, "process %d (%s) cannot be reached", pid, process.comm)
		   : NULL;
}

bool traza_reach_is_wide(void)
{
	const char *chosen = getenv(TRAZA_FOLDER_VARIABLE);

	return geteuid() == 0 && !(chosen && chosen[0]);
}

static void add_running(void *context, pid_t pid)
{
	struct traza_reach *reach = context;
	const struct traza_runtime *own = reach->items[0].runtime;
	struct traza_subject_process process;
	struct traza_mapped_gate gate;
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = NULL;

	if (traza_maps_read_status(pid, &process) != 0 ||
	    (!traza_reach_is_wide() && process.user == own->owner.user) ||
	    traza_maps_find_gate(pid, &gate) != 0 || !gate.folder[0] || gate.deleted ||
	    (!traza_reach_is_wide() && !has_gate(own, gate.inode)))
		return;
	traza_error_free(open_mapped(pid, &gate, &runtime));
	if (runtime && (traza_reach_is_wide() || traza_place_is_same(runtime->folder, own->folder)))
		traza_error_free(add_mapped(reach, &process, TRAZA_MOVE(runtime)));
}

void traza_reach_running(struct traza_reach *reach)
{
	if (geteuid() == 0)
		traza_maps_each_process(add_running, reach);
}

static int add_user(void *context, int folder, const char *name)
{
	struct traza_reach *reach = context;
	char path[TRAZA_FOLDER_PATH_MAX];
	struct traza_runtime *runtime = NULL;
	struct stat status;

	if (strncmp(name, "traza-", strlen("traza-")) != 0 ||
	    fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return 0;
	traza_folder_path_of(path, TRAZA_FOLDER_PREFIX, status.st_uid);
	if (strcmp(strrchr(path, '/') + 1, name) != 0)
		return 0;
	for (size_t i = 0; i < reach->count; i++) {
		if (reach->items[i].needs_pool && strcmp(reach->items[i].runtime->path, path) == 0)
			return 0;
	}
	traza_error_free(traza_runtime_open_in(0, path, NULL, &runtime));
	if (runtime)
		traza_error_free(add(reach, runtime, true));
	return 0;
}

void traza_reach_users(struct traza_reach *reach)
{
	if (!traza_reach_is_wide())
		return;

	TRAZA_AUTO(fd) int folder = open(SHARED_MEMORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	traza_place_each(folder, add_user, reach);
}

void traza_reach_cleanup(struct traza_reach *reach)
{
	for (size_t i = 0; i < reach->count; i++)
		traza_runtime_free(reach->items[i].runtime);
	reach->count = 0;
}
