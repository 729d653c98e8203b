/*
 * Everything that traza says on standard error, and its manners towards terminals and pipes.
 * Any thread may call these. Messages may hold untrusted text: whatever a terminal would act on,
 * other than a newline, is shown as \xNN. A message needs no final newline.
 */
#pragma once

#include "base/error.h"

/* Puts @name, which must last, in place of "traza" in these. Call it before any thread starts. */
void traza_console_set_name(const char *name);
/* "traza: MESSAGE" */
void traza_console_error(const struct traza_error *err);
/* "traza: warning: MESSAGE" */
TRAZA_FORMAT(1, 2) void traza_console_warn(const char *format, ...);
/* "MESSAGE": a summary, or the command to type next. */
TRAZA_FORMAT(1, 2) void traza_console_note(const char *format, ...);

/* Whether standard error is a terminal that can redraw a line, with traza in its foreground. */
bool traza_console_is_live(void);
/* Redraws the status line, cut to the terminal's width. Does nothing unless the console is live. */
TRAZA_FORMAT(1, 2) void traza_console_status(const char *format, ...);
/* Another program writes here too. The status line then keeps to the right, out of its way. */
void traza_console_share(void);
/* Erases the status line. Every message does so too, and so does the end of the command. */
void traza_console_status_clear(void);

enum traza_style {
	TRAZA_STYLE_PLAIN, /* ends any other */
	TRAZA_STYLE_BOLD,
	TRAZA_STYLE_DIM,
	TRAZA_STYLE_RED,
	TRAZA_STYLE_YELLOW,
};

/* Whether @fd is a terminal, and neither NO_COLOR nor TERM=dumb forbids colour. */
bool traza_console_has_colour(int fd);
/* The escape sequence for @style, or "" where @fd has no colour. */
const char *traza_console_style(int fd, enum traza_style style);
/* The columns of the terminal at @fd, or 0 if it is none. */
unsigned int traza_console_width(int fd);
