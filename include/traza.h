/*
 * Traza: one line an event, where it happens. C11 and C++17, with gcc or clang.
 *
 *	cc app.c $(pkg-config --cflags --libs traza)
 *	traza record -- ./a.out
 *	traza print
 *
 * An event has a provider, a name, and up to 16 fields. A field is an expression, which is named
 * after its text (req->id gives req_id), or (name, expression), or one of the TRAZA_ forms below.
 * Its type is the expression's: an integer, bool, char, float, double, a C string, std::string,
 * std::string_view, or another pointer, which is shown in hex.
 *
 * Fields are evaluated once, in order, when a recording or a debugger wants the event, and never
 * otherwise. errno is kept. All but traza_printf() are safe in a signal handler.
 *
 * Define TRAZA_COMPILE_OUT to compile all of it away. Names that end in an underscore are private.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef TRAZA_H
#define TRAZA_H

#include <stdint.h>

/* The levels of syslog, for traza_event_at(). Every other event is TRAZA_INFO. */
#define TRAZA_EMERG 0
#define TRAZA_ALERT 1
#define TRAZA_CRIT 2
#define TRAZA_ERR 3
#define TRAZA_WARNING 4
#define TRAZA_NOTICE 5
#define TRAZA_INFO 6
#define TRAZA_DEBUG 7
#define TRAZA_EMERGENCY TRAZA_EMERG
#define TRAZA_CRITICAL TRAZA_CRIT
#define TRAZA_ERROR TRAZA_ERR

/* clang-format off */

/* traza_event(db, query, id, sql, (rows, result->count)); */
#define traza_event(provider, ...) \
	TRAZA_EVENT_(TRAZA_SITE_EVENT, "", TRAZA_INFO, #provider, \
		     TRAZA_NAME_(000##__VA_ARGS__, ~), #__VA_ARGS__, __VA_ARGS__)

/* traza_event_at(TRAZA_WARNING, db, slow, id); The level is a constant. */
#define traza_event_at(level, provider, ...) \
	TRAZA_EVENT_(TRAZA_SITE_EVENT, "", level, #provider, \
		     TRAZA_NAME_(000##__VA_ARGS__, ~), #__VA_ARGS__, __VA_ARGS__)

/*
 * traza_scope(db, commit, id); gives db:commit_begin now, and db:commit_end, with no fields, on
 * leaving the block. It is a declaration.
 */
#define traza_scope(provider, ...) \
	TRAZA_SCOPE_(__COUNTER__, #provider, \
		     TRAZA_NAME_(000##__VA_ARGS__, ~), #__VA_ARGS__, __VA_ARGS__)

/*
 * traza_begin(net, request, id); ... traza_end(net, request, id, status); give the same pair for
 * work that leaves the block or the thread. They pair by process and first field.
 */
#define traza_begin(provider, ...) \
	TRAZA_EVENT_(TRAZA_SITE_BEGIN, "_begin", TRAZA_INFO, #provider, \
		     TRAZA_NAME_(000##__VA_ARGS__, ~), #__VA_ARGS__, __VA_ARGS__)
#define traza_end(provider, ...) \
	TRAZA_EVENT_(TRAZA_SITE_END, "_end", TRAZA_INFO, #provider, \
		     TRAZA_NAME_(000##__VA_ARGS__, ~), #__VA_ARGS__, __VA_ARGS__)

/* traza_printf(db, retry, "attempt %d of %s", n, what); has one field, msg. */
#define traza_printf(provider, name, ...) \
	TRAZA_PRINTF_(#provider, TRAZA_NAME_(000##name, ~), #name, __VA_ARGS__)

/* if (traza_enabled(db, query)) { work that only the event needs } */
#define traza_enabled(provider, name) \
	TRAZA_ENABLED_(#provider, TRAZA_NAME_(000##name, ~), #name)

/* An integer or a pointer, shown in hex. */
#define TRAZA_HEX(name, value) TRAZA_FIELD_(HEX_, #name, (value), 0)
/* Text of at most @length bytes, which need not end in NUL. */
#define TRAZA_TEXT(name, pointer, length) TRAZA_FIELD_(TEXT_, #name, (pointer), (length))
/* @length raw bytes. */
#define TRAZA_BYTES(name, pointer, length) TRAZA_FIELD_(BYTES_, #name, (pointer), (length))
/* @count numbers, bools or pointers. */
#define TRAZA_ARRAY(name, pointer, count) TRAZA_FIELD_(ARRAY_, #name, (pointer), (count))
/* An integer with names for its values. @labels is a static array of struct traza_label. */
#define TRAZA_ENUM(name, value, labels) TRAZA_FIELD_(ENUM_, #name, (value), (labels))

/* clang-format on */

/* static const struct traza_label states[] = { { IDLE, "idle" }, { BUSY, "busy" } }; */
struct traza_label {
	int64_t value;
	const char *name;
};

#if defined(TRAZA_COMPILE_OUT)
#include "traza/private/compiled_out.h"
#elif defined(__cplusplus) && __cplusplus < 201703L
#error "traza.h needs C++17 or later: compile with -std=c++17"
#else
#include "traza/private/events.h"
#endif

#endif
