#include "cli/display.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cli/console.h"
#include "output/answers.h"

#define TOP_IN_TEXT 20
#define NO_WRAP "\033[?7l"
#define WRAP "\033[?7h"

/* A reader never sees a part of the file. A collector passes over the name of the draft. */
static struct traza_error *replace_file(const char *path, const struct traza_text *text)
{
	TRAZA_AUTO(text) struct traza_text draft = { 0 };
	struct stat status;

	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return traza_error_new(TRAZA_ERR_USAGE,
				       "--prometheus replaces its file, and %s is not a plain one",
				       path);
	traza_text_printf(&draft, "%s.%d.tmp", path, getpid());
	if (draft.failed || text->failed)
		return traza_error_nomem();

	int fd = open(draft.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0)
		return traza_error_errno(errno, "cannot write %s", path);

	int code = traza_file_write(fd, text->data, text->length);

	if (close(fd) != 0 || (!code && rename(draft.data, path) != 0))
		code = code ?: errno;
	if (code)
		unlink(draft.data);
	return code ? traza_error_errno(code, "cannot write %s", path) : NULL;
}

static struct traza_error *export(const struct traza_display *display, struct traza_digest *digest)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	if (!display->args->prometheus)
		return NULL;
	digest->top = (size_t)MIN(display->args->top, SIZE_MAX);
	traza_digest_prometheus(&text, digest);
	return replace_file(display->args->prometheus, &text);
}

/* It would be lost otherwise. One that Traza wrote is as good as its own. */
static struct traza_error *check_export(const struct traza_ask_args *args)
{
	static const char mark[] = "# HELP traza_";
	TRAZA_AUTO(fd)
	int fd = args->prometheus && !args->destination.force
			 ? open(args->prometheus, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
			 : -1;
	char start[sizeof(mark)] = "";

	if (fd < 0 || pread(fd, start, sizeof(mark) - 1, 0) <= 0 || strcmp(start, mark) == 0)
		return NULL;
	return traza_error_new(TRAZA_ERR_FAILED,
			       "%s exists, and is not from traza; --force replaces it",
			       args->prometheus);
}

struct traza_error *traza_display_open(struct traza_display *display,
				       const struct traza_question *question)
{
	TRAZA_AUTO(digest) struct traza_digest digest = { 0 };
	const struct traza_ask_args *args = display->args;

	display->told.question = question;
	if (args->interval_ns != TRAZA_UNSET &&
	    !(display->earlier = calloc(1, sizeof(*display->earlier))))
		return traza_error_nomem();
	TRAZA_TRY(check_export(args));
	TRAZA_TRY(traza_digest_make(&digest, &display->told, TRAZA_SORT_KEY, NULL));
	TRAZA_TRY(export(display, &digest));
	return traza_destination_open(&display->destination, &args->destination);
}

/* The rows of the terminal on which answers are redrawn; 0 if they are not. */
static size_t rows_to_redraw(const struct traza_display *display)
{
	const char *terminal = getenv("TERM");
	struct winsize size;

	if (!display->redraws || display->args->json ||
	    (terminal && strcmp(terminal, "dumb") == 0) ||
	    ioctl(display->destination.fd, TIOCGWINSZ, &size) != 0)
		return 0;
	return size.ws_row ? MAX(size.ws_row, 2) : 24;
}

/* Adds the lines of @text that fit on the screen, unwrapped, and returns how many they are. */
static size_t add_frame(struct traza_text *out, const char *text, size_t rows)
{
	size_t lines = 0;

	traza_text_add(out, NO_WRAP);
	for (const char *end; lines < rows - 1 && (end = strchr(text, '\n'));
	     text = end + 1, lines++)
		traza_text_append(out, text, (size_t)(end + 1 - text));
	traza_text_add(out, WRAP);
	return lines;
}

static struct traza_error *print(struct traza_display *display, struct traza_digest *digest)
{
	const struct traza_ask_args *args = display->args;
	int fd = display->destination.fd;
	const struct traza_text_style style = {
		.heading = traza_console_style(fd, TRAZA_STYLE_BOLD),
		.faint = traza_console_style(fd, TRAZA_STYLE_DIM),
		.plain = traza_console_style(fd, TRAZA_STYLE_PLAIN),
		.width = traza_console_width(fd),
		.utc = args->read.clock_gmt,
	};
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	TRAZA_AUTO(text) struct traza_text out = { 0 };
	size_t rows = rows_to_redraw(display);

	digest->top = args->top == TRAZA_UNSET && !args->json ? TOP_IN_TEXT
							      : (size_t)MIN(args->top, SIZE_MAX);
	if (args->json)
		traza_digest_json(&text, digest);
	else
		traza_digest_text(&text, digest, &style);
	if (display->lines)
		traza_text_printf(&out, "\r\033[%zuA\033[J", display->lines);
	else if (display->shown && !args->json)
		traza_text_add(&out, "\n");
	display->shown = true;
	display->lines =
		rows && !digest->final ? add_frame(&out, traza_text_string(&text), rows) : 0;
	if (!display->lines)
		traza_text_append(&out, text.data, text.length);
	out.failed |= text.failed;
	return traza_destination_write(&display->destination, &out);
}

static void warn(struct traza_display *display, const char *text, size_t length)
{
	size_t before = display->told.notes.length;

	traza_answer_note(&display->told, "%.*s", (int)length, text);
	if (display->told.notes.length == before)
		return;
	traza_console_warn("%.*s", (int)length, text);
	display->lines = 0;
}

struct traza_error *traza_display_show(struct traza_display *display,
				       const struct traza_answer *answer, uint64_t elapsed_ns,
				       enum traza_showing showing)
{
	TRAZA_AUTO(digest)
	struct traza_digest digest = { .way = display->way,
				       .label = display->label,
				       .elapsed_ns = elapsed_ns,
				       .recent_ns = elapsed_ns - display->earlier_ns,
				       .final = showing == TRAZA_SHOW_FINAL };

	TRAZA_TRY(traza_digest_make(&digest, answer, display->args->sort, display->earlier));

	/* A file that cannot be written for a while does not end the watching. */
	TRAZA_AUTO(error) struct traza_error *err = export(display, &digest);

	if (showing != TRAZA_SHOW_QUIETLY)
		TRAZA_TRY(print(display, &digest));
	for (const char *line = traza_text_string(&answer->notes), *end; (end = strchr(line, '\n'));
	     line = end + 1)
		warn(display, line, (size_t)(end - line));
	if (digest.final)
		return TRAZA_MOVE(err) ?: traza_destination_close(&display->destination);
	if (err)
		warn(display, traza_error_message(err), strlen(traza_error_message(err)));
	if (showing == TRAZA_SHOW_SO_FAR) {
		traza_group_free(display->earlier);
		display->earlier = TRAZA_MOVE(digest.total);
		display->earlier_ns = elapsed_ns;
	}
	return NULL;
}

void traza_display_cleanup(struct traza_display *display)
{
	traza_destination_cleanup(&display->destination);
	traza_group_free(display->earlier);
	traza_answer_cleanup(&display->told);
}
