/*
 * The control protocol, with a real recorder behind SELECT, PAUSE and RESUME. An input is tried as
 * the bytes of a connection, in two pieces, and then each of its lines as the data of a SELECT.
 */
#include <assert.h>
#include <fcntl.h>
#include <stdio.h>

#include "control/server.h"
#include "record/place.h"
#include "record/reselect.h"

static char folder[] = "/dev/shm/traza-fuzz-XXXXXX";
static struct traza_runtime *runtime;
static struct traza_entry *entry;
static struct traza_recorder *recorder;
static const struct traza_rules *everything[TRAZA_CHANNELS_MAX];

static void must(struct traza_error *err)
{
	if (!err)
		return;
	fprintf(stderr, "%s\n", traza_error_message(err));
	abort();
}

static void tear_down(void)
{
	traza_recorder_free(recorder);
	traza_entry_free(entry);
	traza_runtime_free(runtime);
	traza_place_remove(AT_FDCWD, folder);
}

static void set_up(void)
{
	static char output[sizeof(folder) + sizeof("/trace")];

	if (!mkdtemp(folder) || setenv(TRAZA_FOLDER_VARIABLE, folder, 1) != 0)
		abort();
	snprintf(output, sizeof(output), "%s/trace", folder);
	everything[0] = everything[1] = traza_selection_rules(&(struct traza_selection){ 0 });

	struct traza_recorder_spec spec = {
		.programs_only = true, /* No input is to reach the machine's kernel. */
		.target = TRAZA_TARGET_COMMAND,
		.description = "nothing",
		.output = output,
		.channels = { { "a", TRAZA_BUFFER_MIN, TRAZA_FULL_DROP, everything[0] },
			      { "b", TRAZA_BUFFER_MIN, TRAZA_FULL_OVERWRITE, everything[1] } },
		.channel_count = 2,
	};

	must(traza_runtime_open_own(&runtime));
	must(traza_registry_reserve(runtime->folder, "fuzz", &entry));
	must(traza_recorder_new(&spec, entry, &recorder));
	atexit(tear_down);
}

static struct traza_error *answer(void *held, enum traza_control_command command,
				  json_object *request, json_object *reply)
{
	json_object *warnings = traza_object_set_array(reply, "warnings");
	const struct traza_recorder_spec *spec = traza_recorder_spec(recorder);
	const struct traza_sites none = { 0 };

	if (command == TRAZA_CONTROL_PAUSE || command == TRAZA_CONTROL_RESUME)
		return traza_recorder_pause(recorder, command == TRAZA_CONTROL_PAUSE);
	if (command != TRAZA_CONTROL_SELECT)
		return NULL;
	TRAZA_TRY(traza_reselect_apply(held, recorder, request, &none, warnings));
	/* A program would ignore rules that are not valid. */
	for (unsigned int i = 0; i < spec->channel_count; i++)
		assert(traza_rules_valid(spec->channels[i].rules, spec->channels[i].rules->size));
	traza_summary_warn_of_all_names(warnings, recorder, &none);
	return NULL;
}

static void check_reply(const struct traza_text *output)
{
	TRAZA_AUTO(object) json_object *reply = NULL;
	struct traza_control_header header;

	assert(output->length >= sizeof(header));
	memcpy(&header, output->data, sizeof(header));
	header = traza_control_swap(header);
	assert(header.version == TRAZA_CONTROL_VERSION && header.result < TRAZA_RESULT_DENIED);
	assert(header.length == output->length - sizeof(header));
	assert(header.length <= TRAZA_CONTROL_DATA_MAX);
	must(traza_object_parse(output->data + sizeof(header), header.length, &reply));
	assert((header.result == TRAZA_RESULT_DONE) == !traza_object_string(reply, "error")[0]);
}

/* Returns false if the server hangs up. */
static bool feed(struct traza_reselection *held, struct traza_text *input, const void *bytes,
		 size_t length)
{
	traza_text_append(input, bytes, length);
	for (;;) {
		TRAZA_AUTO(text) struct traza_text output = { 0 };
		bool open = traza_server_take_request(input, &output, answer, held);

		if (open && output.length == 0)
			return true;
		check_reply(&output);
		if (!open)
			return false;
	}
}

static void select_each_line(struct traza_reselection *held, const uint8_t *data, size_t size)
{
	TRAZA_AUTO(text) struct traza_text input = { 0 };

	for (size_t at = 0, length; at < size; at += length + 1) {
		const uint8_t *end = memchr(data + at, '\n', size - at);

		length = end ? (size_t)(end - data) - at : size - at;

		struct traza_control_header header =
			traza_control_swap((struct traza_control_header){
				TRAZA_CONTROL_VERSION, TRAZA_CONTROL_SELECT, 0, (uint32_t)length });

		traza_text_append(&input, &header, sizeof(header));
		if (!feed(held, &input, data + at, length))
			return;
		assert(input.length == 0);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	TRAZA_AUTO(reselection) struct traza_reselection held = { 0 };
	TRAZA_AUTO(text) struct traza_text input = { 0 };

	if (!recorder)
		set_up();
	if (feed(&held, &input, data, size / 2))
		feed(&held, &input, data + size / 2, size - size / 2);
	select_each_line(&held, data, size);
	must(traza_recorder_select(recorder, everything));
	return 0;
}
