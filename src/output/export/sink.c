#include "output/export/sink.h"

#include "base/file.h"
#include "output/json.h"

#define FLUSH_BYTES (256 << 10)

void traza_sink_encode_json(TRAZA_UNUSED struct traza_sink *sink, struct traza_text *out,
			    const struct traza_fields *fields)
{
	const struct traza_value *payload = &fields->scopes[TRAZA_SCOPE_PAYLOAD];

	if (!payload->class)
		traza_text_add(out, "{}");
	else if (!traza_put_finish(out, traza_json_value(out, traza_put_start(out), payload)))
		out->failed = true;
}

void traza_sink_add_utf8(struct traza_text *out, const char *text, size_t length)
{
	size_t start = 0;

	for (size_t at = 0; at < length;) {
		size_t size =
			(uint8_t)text[at] < 0x80 ? 1 : traza_utf8_length(text + at, length - at);

		if (size == 0) {
			traza_text_append(out, text + start, at - start);
			traza_text_add(out, "\xef\xbf\xbd");
			start = at + 1;
		}
		at += MAX(size, 1);
	}
	if (length > start)
		traza_text_append(out, text + start, length - start);
}

void traza_sink_add_stack(struct traza_text *out, const struct traza_stack *stack)
{
	for (size_t i = 0; i < stack->count; i++) {
		traza_text_add(out, i ? "\n" : "");
		traza_text_add_frame(out, &stack->frames[i]);
	}
}

struct traza_error *traza_sink_flush(struct traza_text *out, int fd, bool all)
{
	if (out->failed)
		return traza_error_nomem();
	if (out->length < FLUSH_BYTES && !all)
		return NULL;

	int code = traza_file_write(fd, out->data, out->length);

	traza_text_clear(out);
	return code ? traza_error_errno(code, "cannot write") : NULL;
}
