#define TRAZA_DEFINING_ERRORS
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct traza_error {
	enum traza_error_kind kind;
	int code;
	char *message;
	size_t column;
};

static struct traza_error out_of_memory = { TRAZA_ERR_NOMEM, ENOMEM, "out of memory" };

struct traza_error *traza_error_nomem(void)
{
	return &out_of_memory;
}

/* The last argument of the enclosing function, formatted; NULL when memory runs out. */
#define FORMATTED(format)                                 \
	({                                                \
		va_list list_;                            \
		char *text_;                              \
		va_start(list_, format);                  \
		if (vasprintf(&text_, format, list_) < 0) \
			text_ = NULL;                     \
		va_end(list_);                            \
		text_;                                    \
	})

/* Takes @message. */
static struct traza_error *create(enum traza_error_kind kind, int code, char *message)
{
	struct traza_error *err = message ? malloc(sizeof(*err)) : NULL;

	if (!err) {
		free(message);
		return &out_of_memory;
	}
	*err = (struct traza_error){ kind, code, message };
	return err;
}

/* Replaces the message by three parts. Short of memory, the old one stays. */
static struct traza_error *reword(struct traza_error *err, const char *left, const char *joint,
				  const char *right)
{
	char *message;

	if (err == &out_of_memory || !left || !right ||
	    asprintf(&message, "%s%s%s", left, joint, right) < 0)
		return err;
	free(err->message);
	err->message = message;
	return err;
}

struct traza_error *traza_error_new(enum traza_error_kind kind, const char *format, ...)
{
	return create(kind, 0, FORMATTED(format));
}

struct traza_error *traza_error_errno(int code, const char *format, ...)
{
	struct traza_error *err = create(TRAZA_ERR_FAILED, code, FORMATTED(format));

	return reword(err, err->message, ": ", strerror(code));
}

struct traza_error *traza_error_wrap(struct traza_error *err, const char *format, ...)
{
	TRAZA_AUTO(heap) char *context = FORMATTED(format);

	return reword(err, context, ": ", err->message);
}

struct traza_error *traza_error_hint(struct traza_error *err, const char *format, ...)
{
	TRAZA_AUTO(heap) char *hint = FORMATTED(format);

	return reword(err, err->message, "\n", hint);
}

struct traza_error *traza_error_locate(struct traza_error *err, size_t column)
{
	if (err != &out_of_memory)
		err->column = column;
	return err;
}

size_t traza_error_column(const struct traza_error *err)
{
	return err->column;
}

const char *traza_error_message(const struct traza_error *err)
{
	return err->message;
}

enum traza_error_kind traza_error_kind(const struct traza_error *err)
{
	return err->kind;
}

int traza_error_code(const struct traza_error *err)
{
	return err->code;
}

void traza_error_free(struct traza_error *err)
{
	if (!err || err == &out_of_memory)
		return;
	free(err->message);
	free(err);
}
