#include "cli/console.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/file.h"

#define ERASE_LINE "\r\033[K"

/* Both put the cursor back where it was. */
#define GO_ASIDE "\0337\033[%uG"
#define COME_BACK "\0338"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *own_name = "traza";
static bool shared;
/* Under the lock: whether there is a status line, and its column if it stands aside. */
static bool status_shown;
static unsigned int status_column;

static bool takes_escapes(int fd)
{
	const char *term = getenv("TERM");

	return isatty(fd) && !(term && strcmp(term, "dumb") == 0);
}

bool traza_console_has_colour(int fd)
{
	const char *refusal = getenv("NO_COLOR");

	return !(refusal && refusal[0]) && takes_escapes(fd);
}

const char *traza_console_style(int fd, enum traza_style style)
{
	static const char *const sequences[] = {
		[TRAZA_STYLE_PLAIN] = "\033[0m",     [TRAZA_STYLE_BOLD] = "\033[1m",
		[TRAZA_STYLE_DIM] = "\033[2m",	     [TRAZA_STYLE_RED] = "\033[1;31m",
		[TRAZA_STYLE_YELLOW] = "\033[1;33m",
	};

	return traza_console_has_colour(fd) ? sequences[style] : "";
}

unsigned int traza_console_width(int fd)
{
	struct winsize size;

	if (ioctl(fd, TIOCGWINSZ, &size) < 0)
		return 0;
	return size.ws_col ? size.ws_col : 80;
}

bool traza_console_is_live(void)
{
	if (!takes_escapes(STDERR_FILENO))
		return false;

	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	/* It fails on a terminal that is not ours, where we cannot be in the background. */
	return foreground < 0 || foreground == getpgrp();
}

/* Replaces the status line, if there is one, by @text. */
static void show(const struct traza_text *text, bool is_status)
{
	TRAZA_AUTO(text) struct traza_text output = { 0 };
	unsigned int width = is_status && shared ? traza_console_width(STDERR_FILENO) : 0;

	pthread_mutex_lock(&lock);
	if (status_shown && status_column)
		traza_text_printf(&output, GO_ASIDE "\033[K" COME_BACK, status_column);
	else if (status_shown)
		traza_text_add(&output, ERASE_LINE);
	status_column = width ? width - MIN(text->length, width - 1) : 0;
	if (status_column)
		traza_text_printf(&output, GO_ASIDE "%s" COME_BACK, status_column,
				  traza_text_string(text));
	else
		traza_text_append(&output, text->data, text->length);
	traza_file_write(STDERR_FILENO, output.data, output.length);
	status_shown = is_status;
	pthread_mutex_unlock(&lock);
}

void traza_console_share(void)
{
	shared = true;
}

/* An editor or the like, which draws the whole screen itself. */
static bool is_taken_over(void)
{
	struct termios modes;

	return shared && tcgetattr(STDERR_FILENO, &modes) == 0 && !(modes.c_lflag & ICANON);
}

static void say(enum traza_style style, const char *label, const char *message)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	int saved_errno = errno;

	if (label)
		traza_text_printf(&text, "%s%s%s%s ", traza_console_style(STDERR_FILENO, style),
				  own_name, label,
				  traza_console_style(STDERR_FILENO, TRAZA_STYLE_PLAIN));
	do {
		size_t length = strcspn(message, "\n");

		traza_text_add_visible(&text, message, length);
		traza_text_add(&text, "\n");
		message += length + (message[length] == '\n');
	} while (*message);

	fflush(stdout); /* Where both go to one place, results come before what is said of them. */
	if (text.failed)
		fputs("traza: out of memory\n", stderr);
	else
		show(&text, false);
	errno = saved_errno;
}

/* Longer messages are cut. No message needs the heap to be formatted. */
#define MESSAGE_MAX 16384

#define FORMAT_INTO(buffer, format)                                 \
	do {                                                        \
		va_list list_;                                      \
		va_start(list_, format);                            \
		vsnprintf((buffer), sizeof(buffer), format, list_); \
		va_end(list_);                                      \
	} while (0)

void traza_console_set_name(const char *name)
{
	own_name = name;
}

void traza_console_error(const struct traza_error *err)
{
	say(TRAZA_STYLE_RED, ":", traza_error_message(err));
}

void traza_console_warn(const char *format, ...)
{
	char message[MESSAGE_MAX];

	FORMAT_INTO(message, format);
	say(TRAZA_STYLE_YELLOW, ": warning:", message);
}

void traza_console_note(const char *format, ...)
{
	char message[MESSAGE_MAX];

	FORMAT_INTO(message, format);
	say(TRAZA_STYLE_PLAIN, NULL, message);
}

/* Cuts well-formed UTF-8 to @columns. Three bytes or more count as two: they may be wide. */
static void cut_to_width(struct traza_text *text, size_t columns)
{
	for (size_t at = 0; at < text->length;) {
		size_t size = traza_utf8_length(text->data + at, text->length - at);
		size_t width = size >= 3 ? 2 : 1;

		if (size == 0 || width > columns) {
			text->length = at;
			return;
		}
		columns -= width;
		at += size;
	}
}

void traza_console_status(const char *format, ...)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	char message[512];

	if (!traza_console_is_live() || is_taken_over())
		return;
	FORMAT_INTO(message, format);
	traza_text_add_visible(&text, message, strlen(message));
	/* The last column stays free, since some terminals wrap as soon as it is filled. */
	cut_to_width(&text, MAX(traza_console_width(STDERR_FILENO), 1) - 1);
	show(&text, true);
}

void traza_console_status_clear(void)
{
	show(&(struct traza_text){ 0 }, false);
}
