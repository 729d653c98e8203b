/* traza view: serves the viewer until it is interrupted. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/program.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/reading.h"
#include "cli/recordings.h"
#include "cli/signals.h"
#include "view/page.h"
#include "view/server.h"

#define ADDRESS_BYTES 64

struct view_args {
	uint64_t port;
	bool no_browser;
	uint64_t cache_size;
};

static struct traza_error *show_first(struct traza_viewer *viewer,
				      const struct traza_invocation *invocation)
{
	TRAZA_AUTO(reading) struct traza_reading newest = { 0 };

	if (invocation->operand_count) {
		TRAZA_TRY(traza_viewer_add(viewer, "given",
					   (const char *const *)invocation->operands,
					   invocation->operand_count));
		return traza_viewer_show(viewer, traza_viewer_holding(viewer, 0));
	}

	/* With no trace that can be shown, there is still the Control view. */
	TRAZA_AUTO(error)
	struct traza_error *err =
		traza_reading_open(&newest, &(struct traza_read_args){ 0 }, invocation);

	if (err && newest.newest)
		traza_console_warn("%s", traza_error_message(err));
	if (err)
		return NULL;
	TRAZA_TRY(traza_viewer_add(viewer, "given", (const char *const *)&newest.newest, 1));
	return traza_viewer_show(viewer, traza_viewer_holding(viewer, 0));
}

/* NULL where a browser would be root's, or take over the terminal. */
static const char *browser_command(void)
{
	const char *chosen = getenv("BROWSER");

	if (chosen && *chosen)
		return chosen;
	return (getenv("DISPLAY") || getenv("WAYLAND_DISPLAY")) && !getenv("SUDO_USER") ? "xdg-open"
											: NULL;
}

/* In a grandchild with a session of its own, so that it outlives traza and is never waited for. */
static bool open_browser(const struct traza_web_server *server)
{
	const char *command = browser_command();
	TRAZA_AUTO(heap) char *program = NULL;
	TRAZA_AUTO(error)
	struct traza_error *err = command ? traza_program_find(command, &program) : NULL;
	char address[ADDRESS_BYTES];

	if (!command || err)
		return false;
	snprintf(address, sizeof(address), "http://127.0.0.1:%u/%s", server->port,
		 server->guard.ticket);

	pid_t child = fork();

	if (child == 0 && fork() == 0) {
		int null = open("/dev/null", O_RDWR | O_CLOEXEC);

		for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
			dup2(null, fd);
		setsid();
		traza_signals_restore();
		execv(program, (char *const[]){ (char *)command, address, NULL });
	}
	if (child == 0)
		_exit(0);
	return child > 0 && waitpid(child, NULL, 0) == child;
}

static struct traza_error *announce(const struct view_args *args,
				    const struct traza_web_server *server)
{
	if (printf("http://127.0.0.1:%u/%s/\n", server->port, server->guard.token) < 0 ||
	    fflush(stdout) != 0)
		return traza_error_errno(errno, "cannot write to standard output");
	if (!traza_web_files->name)
		traza_console_warn(
			"this traza was built without its page, so only the API is served: %s",
			traza_web_missing);
	if (!args->no_browser && open_browser(server))
		traza_console_note("It is opening in your browser. Ctrl-C ends the viewer.");
	else
		traza_console_note("Open that address in a browser. Ctrl-C ends the viewer.");
	if (getenv("SSH_CONNECTION"))
		traza_console_note("On your own machine, first run: ssh -N -L %u:127.0.0.1:%u HOST",
				   server->port, server->port);
	return NULL;
}

/* A recording that the page began would otherwise go on unseen. */
static struct traza_error *stop_recording(struct traza_viewer *viewer)
{
	TRAZA_AUTO(object) json_object *status = NULL;
	bool was_over = viewer->studio.ending;

	TRAZA_TRY(traza_studio_ask(&viewer->studio, TRAZA_CONTROL_STOP, &status));
	if (status && !was_over)
		traza_recording_tell(status);
	return NULL;
}

static bool is_damaged(struct traza_exhibit *exhibit)
{
	const struct traza_atlas *atlas = traza_exhibit_atlas(exhibit, NULL);

	return traza_reader_damage(exhibit->reader, 0) ||
	       (atlas && atlas->index->notes && atlas->notes[0].is_damage);
}

/* Before the server starts, so that its threads have them blocked too. */
static sigset_t block_endings(void)
{
	sigset_t endings;

	sigemptyset(&endings);
	sigaddset(&endings, SIGTERM);
	if (!traza_signals_was_ignored(SIGINT))
		sigaddset(&endings, SIGINT);
	if (!traza_signals_was_ignored(SIGHUP))
		sigaddset(&endings, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &endings, NULL);
	return endings;
}

static struct traza_error *view_run(void *data, struct traza_invocation *invocation)
{
	const struct view_args *args = data;
	TRAZA_AUTO(viewer) struct traza_viewer viewer = TRAZA_VIEWER;
	TRAZA_AUTO(web_server) struct traza_web_server server = { &viewer, (uint16_t)args->port };
	int number;

	if (args->port > UINT16_MAX)
		return traza_error_new(TRAZA_ERR_USAGE, "--port goes from 0 to %d", UINT16_MAX);

	TRAZA_AUTO(error)
	struct traza_error *uncached = traza_depot_open(&viewer.depot, args->cache_size);

	if (uncached)
		traza_console_warn("summaries will not be cached: %s",
				   traza_error_message(uncached));
	signal(SIGCHLD, SIG_DFL);
	TRAZA_TRY(show_first(&viewer, invocation));

	sigset_t endings = block_endings();

	TRAZA_TRY(traza_web_server_start(&server));
	TRAZA_TRY(announce(args, &server));
	sigwait(&endings, &number);
	pthread_sigmask(SIG_UNBLOCK, &endings, NULL); /* Another ends it at once. */
	traza_web_server_cleanup(&server);
	if (viewer.now.exhibit && is_damaged(viewer.now.exhibit))
		invocation->status = TRAZA_EXIT_DAMAGED;
	return stop_recording(&viewer);
}

#define AT(member) offsetof(struct view_args, member)

static const struct traza_option view_options[] = {
	{ "port", 0, TRAZA_OPT_COUNT, AT(port),
	  "listen on this port of 127.0.0.1, not on a free one", .value = "PORT" },
	{ "no-browser", 0, TRAZA_OPT_FLAG, AT(no_browser), "only print the address" },
	{ "cache-size", 0, TRAZA_OPT_SIZE, AT(cache_size),
	  "keep at most this much of summaries in ~/.cache/traza (2G); 0 keeps none" },
	{ 0 },
};

static const struct traza_example view_examples[] = {
	{ "traza view", "Look at the newest trace here, or record one" },
	{ "traza view kernel-trace user-trace", "Look at two traces together" },
	{ "ssh -t -L 8600:127.0.0.1:8600 host traza view --port 8600 my-trace",
	  "Look at a trace that is on another machine" },
	{ 0 },
};

const struct traza_command traza_cmd_view = {
	.name = "view",
	.operands = "[TRACE...]",
	.summary = "look at traces in a browser",
	.description =
		"Serves timelines, plots, events and statistics to a browser on this machine, until it "
		"is interrupted. It prints its address, which has a secret token: whoever has the "
		"address can read the traces, and record your programs.\n"
		"A trace of any size opens at once. Its timelines come when their summaries are built, "
		"and those are cached. A TRACE is as for print. With none here, the page can record one.",
	.options = view_options,
	.examples = view_examples,
	.args_size = sizeof(struct view_args),
	.defaults = &(const struct view_args){ .cache_size = TRAZA_CACHE_DEFAULT_BYTES },
	.run = view_run,
};
