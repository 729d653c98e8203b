/* What the fuzzers of both metadata parsers ask of one input. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "ctf/metadata.h"
#include "ctf/write/describe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whether @data is plain or packetised CTF 2. Each fuzzer leaves the other's inputs alone. */
static inline bool is_ctf2(const uint8_t *data, size_t size)
{
	return (size && data[0] == 0x1E) || (size > 35 && data[35] == 2);
}

/* It is refused, or it gives a model that can be written as CTF 1.8 and read again. */
static inline void check_metadata(const uint8_t *data, size_t size)
{
	TRAZA_AUTO(description) struct traza_description description = { 0 };
	TRAZA_AUTO(model) struct traza_model *model = NULL;
	TRAZA_AUTO(model) struct traza_model *copy = NULL;
	TRAZA_AUTO(error) struct traza_error *err = traza_metadata_parse("in", data, size, &model);

	if (err)
		return;
	err = traza_describe(&description, model, model->has_uuid ? model->uuid : NULL);
	if (!err)
		err = traza_metadata_parse("out", description.text.data, description.text.length,
					   &copy);
	if (err ? !strstr(traza_error_message(err), "the limit")
		: copy->event_count != model->event_count) {
		(void)fprintf(stderr, "%s\n%s\n", traza_text_string(&description.text),
			      err ? traza_error_message(err) : "events are missing");
		abort();
	}
}
