#include "record/reach.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "pool/identity.h"
#include "record/place.h"
#include "symbols/sites.h"

#define SHARED_MEMORY "/dev/shm"
#define LOADING_MS 1000 /* the age up to which a process may still be loading libtraza */
#define UNREACHED_NAMED 10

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

/* Each tmpfs numbers its own files. Other file systems may show the map another device than us. */
static bool is_gate(int fd, const struct traza_mapped_gate *gate)
{
	struct statfs volume;
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_ino == gate->inode &&
	       (status.st_dev == gate->device ||
		(fstatfs(fd, &volume) == 0 && volume.f_type != TMPFS_MAGIC));
}

/* The map names the gate as we see it if we can, and else as the process does. */
static struct traza_error *open_mapped(const struct traza_subject_process *process,
				       const struct traza_mapped_gate *gate,
				       struct traza_runtime **out)
{
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = NULL;
	TRAZA_AUTO(fd) int seen = traza_runtime_peek_gate(0, gate->folder);

	TRAZA_TRY(traza_runtime_open_in(is_gate(seen, gate) ? 0 : process->thread, gate->folder,
					NULL, &runtime));
	if (!is_gate(runtime->gate_fd, gate))
		return traza_error_new(TRAZA_ERR_FAILED,
				       "its gate in %s is hidden by another mount; restart it",
				       gate->folder);
	*out = TRAZA_MOVE(runtime);
	return NULL;
}

/* It opens each pool by name, which a chroot or a mount since it started may have made impossible.
 */
static bool sees_folder(const struct traza_subject_process *process,
			const struct traza_mapped_gate *gate)
{
	char root[PATH_MAX];
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/root", process->thread);

	ssize_t length = readlink(path, root, sizeof(root));
	bool within = length > 1 && strncmp(gate->folder, root, (size_t)length) == 0 &&
		      gate->folder[length] == '/';
	TRAZA_AUTO(fd)
	int seen = traza_runtime_peek_gate(process->thread, gate->folder + (within ? length : 0));

	return is_gate(seen, gate);
}

/* The usual folder of the process's present user, as the process sees it. */
static struct traza_error *add_usual(struct traza_reach *reach,
				     const struct traza_subject_process *process)
{
	struct traza_owner owner = { process->user, process->group };
	char path[TRAZA_FOLDER_PATH_MAX];
	struct traza_runtime *runtime;

	traza_folder_path_of(path, TRAZA_FOLDER_PREFIX, traza_maps_inner_user(process));
	TRAZA_TRY(traza_runtime_open_in(process->thread, path, &owner, &runtime));
	return add(reach, runtime, true);
}

/* One that has dropped its privileges still watches its old gate, but cannot open a pool there. */
static struct traza_error *add_mapped(struct traza_reach *reach,
				      const struct traza_subject_process *process,
				      const struct traza_mapped_gate *gate)
{
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = NULL;

	if (gate->deleted)
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_FAILED, "its gate, %s/%s, was deleted",
					gate->folder, TRAZA_GATE_FILE),
			"Restart the process. If logind removed the gate at a logout, set RemoveIPC=no in logind.conf.");
	TRAZA_TRY(open_mapped(process, gate, &runtime));

	bool moved = runtime->owner.user != process->user;

	if (moved)
		TRAZA_TRY(add_usual(reach, process));
	else if (!sees_folder(process, gate))
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_FAILED,
					"it no longer sees %s, because of a chroot or a mount",
					gate->folder),
			"Bind-mount that folder at the same path inside, or begin the recording before it starts.");
	return add(reach, TRAZA_MOVE(runtime), !moved);
}

static struct traza_error *unreached(struct traza_error *err,
				     const struct traza_subject_process *process)
{
	return err ? traza_error_wrap(err, "process %d (%s) cannot be reached", process->pid,
				      process->comm)
		   : NULL;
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
	if (gate->has_library || (!gate->has_lttng && has_sites(process->thread)))
		return traza_error_hint(
			traza_error_new(
				TRAZA_ERR_FAILED,
				"process %d (%s) is instrumented, but cannot be reached: its libtraza is inert",
				process->pid, process->comm),
			"It was started with TRAZA_DISABLE set, or could not use its runtime folder. Run traza doctor as its user, and restart it.");
	if (gate->has_lttng)
		return traza_error_hint(
			traza_error_new(
				TRAZA_ERR_FAILED,
				"process %d (%s) has loaded LTTng's own library, which Traza cannot reach",
				process->pid, process->comm),
			"Start it with traza run -- CMD, and it can be attached at any time.");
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

static struct traza_error *inspect(pid_t pid, struct traza_subject_process *process,
				   struct traza_mapped_gate *gate, struct traza_identity *identity)
{
	int code = traza_maps_read_status(pid, process);

	if (code == 0)
		code = traza_maps_find_gate(process, gate);
	return code ? traza_maps_refusal(pid, code) : identify(process, identity);
}

static bool may_be_loading(const struct traza_identity *identity)
{
	return traza_identity_now() - identity->start <
	       (uint64_t)sysconf(_SC_CLK_TCK) * LOADING_MS / 1000;
}

struct traza_error *traza_reach_process(struct traza_reach *reach, pid_t pid, bool children,
					struct traza_identity *identity)
{
	struct traza_subject_process process;
	struct traza_mapped_gate gate = { .inode = 0 };

	TRAZA_TRY(inspect(pid, &process, &gate, identity));
	while (!gate.folder[0] && !children) {
		if (!may_be_loading(identity))
			return explain_no_gate(&process, &gate);
		usleep(2000);
		TRAZA_TRY(inspect(pid, &process, &gate, identity));
	}

	struct traza_error *err;

	if (gate.folder[0])
		err = add_mapped(reach, &process, &gate);
	else if (process.user == geteuid() && traza_runtime_is_chosen())
		err = traza_reach_own(reach);
	else
		err = add_usual(reach, &process);
	TRAZA_TRY(unreached(err, &process));

	/* Our own gate tells traza mark of the recording. */
	struct traza_runtime *own;

	TRAZA_TRY(traza_runtime_open_own(&own));
	return add(reach, own, false);
}

uint64_t traza_reach_beginning(pid_t pid)
{
	uint64_t now = traza_identity_now();

	if (!traza_maps_has_child_since(pid, now))
		return now;
	/* A tick is 10 ms, within which a process cannot tell whether it came first. */
	while (traza_identity_now() == now)
		usleep(500);
	return now + 1;
}

bool traza_reach_is_wide(void)
{
	return geteuid() == 0 && !traza_runtime_is_chosen();
}

struct survey {
	struct traza_reach *reach;
	json_object *warnings;
	size_t unreached;
};

static void add_running(void *context, pid_t pid)
{
	struct survey *survey = context;
	const struct traza_runtime *own = survey->reach->items[0].runtime;
	bool wide = traza_reach_is_wide();
	struct traza_subject_process process;
	struct traza_mapped_gate gate;

	if (traza_maps_read_status(pid, &process) != 0 ||
	    (!wide && process.user == own->owner.user) ||
	    traza_maps_find_gate(&process, &gate) != 0 || !gate.folder[0] ||
	    traza_maps_is_command(&process, &gate) || (!wide && !is_gate(own->gate_fd, &gate)))
		return;

	TRAZA_AUTO(error)
	struct traza_error *err = unreached(add_mapped(survey->reach, &process, &gate), &process);

	if (err && traza_maps_read_status(pid, &process) == 0 && !process.zombie &&
	    survey->unreached++ < UNREACHED_NAMED)
		traza_object_append(survey->warnings,
				    traza_object_new_text(traza_error_message(err)));
}

void traza_reach_running(struct traza_reach *reach, json_object *warnings)
{
	struct survey survey = { reach, warnings };
	char text[80];

	if (geteuid() == 0)
		traza_maps_each_process(add_running, &survey);
	if (survey.unreached <= UNREACHED_NAMED)
		return;
	snprintf(text, sizeof(text), "in all, %zu processes cannot be reached", survey.unreached);
	traza_object_append(warnings, traza_object_new_text(text));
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

	/* A container's folder may have the same path, and so may one that was deleted. */
	for (size_t i = 0; i < reach->count; i++) {
		struct stat known;

		if (reach->items[i].needs_pool &&
		    fstat(reach->items[i].runtime->folder, &known) == 0 &&
		    known.st_dev == status.st_dev && known.st_ino == status.st_ino)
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
