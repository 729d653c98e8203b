#include "view/studio.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "control/client.h"
#include "control/registry.h"
#include "record/runtime.h"

#define SELF "/proc/self/exe"
#define MAX_OUTPUT_BYTES ((size_t)64 << 20)
#define MAX_WORDS 10
#define STATUS_PATIENCE_MS 5000
#define RETRY_MS 5

/* Returns 0 or an errno value. */
static int spawn_self(char *const *words, int out, int errors, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	char path[PATH_MAX] = "";
	sigset_t none;

	/* By its own path, so that the recorder has the usual name. */
	bool named = readlink(SELF, path, sizeof(path) - 1) > 0 && access(path, X_OK) == 0;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);

	int code = posix_spawn(pid, named ? path : SELF, &actions, &attributes, words, environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code;
}

static void read_back(int fd, struct traza_text *out)
{
	char block[16384];
	ssize_t got;

	for (size_t done = 0;
	     done < MAX_OUTPUT_BYTES && (got = pread(fd, block, sizeof(block), (off_t)done)) > 0;
	     done += (size_t)got)
		traza_text_append(out, block, (size_t)got);
}

/* If the command fails, what it said is the error. */
static struct traza_error *run_self(const char *const *words, struct traza_text *out)
{
	TRAZA_AUTO(fd) int output = memfd_create("output", MFD_CLOEXEC);
	TRAZA_AUTO(fd) int errors = memfd_create("errors", MFD_CLOEXEC);
	TRAZA_AUTO(text) struct traza_text said = { 0 };
	pid_t pid = 0;
	int code = output < 0 || errors < 0
			   ? errno
			   : spawn_self((char *const *)words, output, errors, &pid);
	int status = 0;

	if (code || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return traza_error_errno(code ?: errno, "cannot run traza %s", words[1]);
	read_back(output, out);
	if (status == 0)
		return NULL;
	read_back(errors, &said);

	const char *message = traza_text_string(&said);

	message += strncmp(message, "traza: ", strlen("traza: ")) == 0 ? strlen("traza: ") : 0;
	if (!*message)
		return traza_error_new(TRAZA_ERR_FAILED, "traza %s was killed", words[1]);
	return traza_error_new(TRAZA_ERR_FAILED, "%.*s", (int)strlen(message) - 1, message);
}

struct traza_error *traza_studio_list(pid_t pid, struct traza_text *out)
{
	char target[32] = "--kernel";

	if (pid)
		snprintf(target, sizeof(target), "--pid=%d", pid);
	return run_self((const char *const[]){ "traza", "list", "--json", target, NULL }, out);
}

/* The recorder does not answer. If that is because it has ended, this learns how. */
static void look_for_ending(struct traza_studio *studio)
{
	TRAZA_AUTO(entry) struct traza_entry *entry = NULL;
	TRAZA_AUTO(error)
	struct traza_error *err =
		traza_registry_find(studio->runtime->folder, studio->name, &entry);

	if (!err && entry->state == TRAZA_ENTRY_LIVE)
		return;
	if (!err && entry->ending) {
		studio->ending = json_object_get(entry->ending);
		traza_entry_forget(entry);
		return;
	}
	studio->ending = json_object_new_object();
	traza_object_set_string(studio->ending, "name", studio->name);
	traza_object_set_string(studio->ending, "state", err ? "finished" : "dead");
}

/* A recorder that is ending closes its socket a little before it writes how it ended. */
static struct traza_error *call_recorder(struct traza_studio *studio, const struct traza_call *call,
					 json_object **reply)
{
	for (int waited = 0;; waited += RETRY_MS) {
		struct traza_error *err = traza_client_call(call, reply);

		if (!err)
			return NULL;
		look_for_ending(studio);
		if (studio->ending || traza_error_code(err) != ECONNREFUSED ||
		    waited >= STATUS_PATIENCE_MS)
			return err;
		traza_error_free(err);
		usleep(RETRY_MS * 1000);
	}
}

static struct traza_error *ask_locked(struct traza_studio *studio,
				      enum traza_control_command command, json_object **reply)
{
	bool needs_recorder = command != TRAZA_CONTROL_STATUS && command != TRAZA_CONTROL_STOP;

	*reply = NULL;
	if (studio->name[0] && !studio->ending) {
		const struct traza_call call = {
			studio->runtime->folder, studio->runtime->path, studio->name, command,
			.timeout_ms = command == TRAZA_CONTROL_STATUS ? STATUS_PATIENCE_MS : 0
		};
		TRAZA_AUTO(error) struct traza_error *err = call_recorder(studio, &call, reply);

		if (!err && command == TRAZA_CONTROL_STOP)
			studio->ending = TRAZA_MOVE(*reply);
		if (!studio->ending)
			return TRAZA_MOVE(err);
	}
	if (needs_recorder)
		return traza_error_new(TRAZA_ERR_FAILED, "nothing is being recorded");
	/* A copy, since threads cannot share an object. */
	if (studio->ending && json_object_deep_copy(studio->ending, reply, NULL) != 0)
		return traza_error_nomem();
	return NULL;
}

struct traza_error *traza_studio_ask(struct traza_studio *studio,
				     enum traza_control_command command, json_object **reply)
{
	pthread_mutex_lock(&studio->lock);

	struct traza_error *err = ask_locked(studio, command, reply);

	if (*reply)
		traza_object_set_string(*reply, "mode", studio->ring ? "ring" : "disk");
	pthread_mutex_unlock(&studio->lock);
	return err;
}

/* Each value is joined to its option, so that none can be taken for another. */
static void add_word(struct traza_text *words, const char *option, const char *value)
{
	if (!value || !*value)
		return;
	traza_text_add(words, option);
	traza_text_append(words, value, strlen(value) + 1);
}

static struct traza_error *launch(const char *name, const struct traza_take *take)
{
	TRAZA_AUTO(text) struct traza_text rest = { 0 };
	TRAZA_AUTO(text) struct traza_text output = { 0 };
	const char *words[MAX_WORDS] = { "traza", "start", name };
	size_t count = 3;
	char pid[16];

	snprintf(pid, sizeof(pid), "%d", take->pid);
	add_word(&rest, take->pid ? "--pid=" : "--", take->pid ? pid : "all");
	add_word(&rest, "--filter=", take->filter);
	add_word(&rest, "--event=", take->select);
	add_word(&rest, "--exclude=", take->exclude);
	add_word(&rest, "--", take->kernel ? "kernel" : NULL);
	add_word(&rest, "--", take->ring ? "flight" : NULL);
	if (rest.failed)
		return traza_error_nomem();
	for (size_t at = 0; at < rest.length; at += strlen(rest.data + at) + 1)
		words[count++] = rest.data + at;
	return run_self(words, &output);
}

static struct traza_error *start_locked(struct traza_studio *studio, const struct traza_take *take,
					json_object **status)
{
	TRAZA_AUTO(object) json_object *earlier = NULL;
	char name[sizeof(studio->name)];

	TRAZA_TRY(ask_locked(studio, TRAZA_CONTROL_STATUS, &earlier));
	if (earlier && !studio->ending)
		return traza_error_new(TRAZA_ERR_FAILED, "a recording is going on; stop it first");
	if (!studio->runtime)
		TRAZA_TRY(traza_runtime_open_own(&studio->runtime));
	snprintf(name, sizeof(name), "view-%d-%u", getpid(), ++studio->count);
	TRAZA_TRY(launch(name, take));
	memcpy(studio->name, name, sizeof(name));
	studio->ring = take->ring;
	json_object_put(TRAZA_MOVE(studio->ending));
	return ask_locked(studio, TRAZA_CONTROL_STATUS, status);
}

struct traza_error *traza_studio_start(struct traza_studio *studio, const struct traza_take *take,
				       json_object **status)
{
	pthread_mutex_lock(&studio->lock);

	struct traza_error *err = start_locked(studio, take, status);

	pthread_mutex_unlock(&studio->lock);
	return err;
}

void traza_studio_cleanup(struct traza_studio *studio)
{
	json_object_put(studio->ending);
	traza_runtime_free(studio->runtime);
}
