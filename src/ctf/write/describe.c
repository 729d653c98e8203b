/* The blocks of a description. The headers here must agree with what outlet.c writes. */
#include <inttypes.h>
#include <string.h>

#include "ctf/value.h"
#include "ctf/write/describer.h"
#include "ctf/write/outlet.h"

static bool is_by_traza(const struct traza_model *model)
{
	const char *tracer = traza_model_env_text(model, "tracer_name");

	return tracer && strcmp(tracer, "traza") == 0;
}

bool traza_described_with_gap(const struct traza_model *model)
{
	const struct traza_env_entry *format = traza_model_env(model, "traza_format");

	return is_by_traza(model) && format && !format->text && format->integer == 1 &&
	       (!model->stream_count || model->streams[model->stream_count - 1]->id <= UINT32_MAX);
}

unsigned int traza_described_id_bits(const struct traza_stream_class *stream)
{
	return stream->event_count && stream->events[stream->event_count - 1]->id > UINT32_MAX ? 64
											       : 32;
}

static void describe_uuid(struct traza_text *out, const uint8_t *uuid)
{
	traza_text_add(out, "\tuuid = \"");
	for (int i = 0; i < TRAZA_UUID_BYTES; i++)
		traza_text_printf(out, "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "",
				  uuid[i]);
	traza_text_add(out, "\";\n");
}

static void describe_text(struct traza_describer *describer, const char *name, const char *text)
{
	if (!text)
		return;
	traza_text_printf(describer->out, "\t%s = ", name);
	traza_describer_quote(describer, text);
	traza_text_add(describer->out, ";\n");
}

/* spelling.c keeps fields from taking these names. */
static void describe_aliases(struct traza_text *out, unsigned int byte_base)
{
	static const struct {
		const char *name;
		int bits;
	} integers[] = {
		{ "u8", 8 },   { "u16", 16 }, { "u32", 32 },
		{ "u64", 64 }, { "bool", 8 }, { "length", TRAZA_PREFIX_BITS },
	};

	traza_text_add(out, "/* CTF 1.8 */\n\n");
	for (size_t i = 0; i < TRAZA_COUNT(integers); i++)
		traza_text_printf(
			out,
			"typealias integer { size = %d; align = 8; signed = false; } := traza_%s;\n",
			integers[i].bits, integers[i].name);
	traza_text_printf(
		out,
		"typealias integer { size = 8; align = 8; signed = false; base = %u; } := traza_byte;\n"
		"typealias integer { size = 8; align = 8; signed = true; encoding = UTF8; } := traza_char;\n"
		"typealias floating_point { exp_dig = 8; mant_dig = 24; align = 8; } := traza_float;\n"
		"typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := traza_double;\n",
		byte_base ? byte_base : 16);
}

static void describe_trace(struct traza_describer *describer, const uint8_t *uuid)
{
	traza_text_add(describer->out,
		       "\ntrace {\n\tmajor = 1;\n\tminor = 8;\n\tbyte_order = le;\n");
	if (uuid)
		describe_uuid(describer->out, uuid);
	traza_text_printf(describer->out,
			  "\tpacket.header := struct {\n"
			  "\t\ttraza_u32 magic;\n"
			  "%s"
			  "\t\ttraza_u%d stream_id;\n"
			  "\t\ttraza_u64 stream_instance_id;\n"
			  "\t};\n};\n",
			  uuid ? "\t\ttraza_u8 uuid[16];\n" : "",
			  traza_described_with_gap(describer->model) ? 32 : 64);
}

/* Unlike a field's, these names lose no underscore, and may be taken by no type. */
static const char *spell_plain(struct traza_describer *describer, const void *owner,
			       const char *name)
{
	unsigned int changes = describer->description->changes;

	if (traza_is_spelling(name) && traza_describer_claim(describer, owner, name))
		return name;
	name = traza_describer_spell(describer, owner, name, "");
	describer->description->changes = changes; /* It does not show in any event. */
	return name;
}

static void describe_env(struct traza_describer *describer)
{
	const struct traza_model *model = describer->model;

	if (!model->env_count)
		return;
	traza_text_add(describer->out, "\nenv {\n");
	for (size_t i = 0; i < model->env_count; i++) {
		const struct traza_env_entry *entry = &model->env[i];
		const char *name = spell_plain(describer, model->env, entry->name);

		if (strcmp(name, "recording") == 0 && is_by_traza(model))
			describe_text(describer, name,
				      "complete"); /* No recorder will add to this. */
		else if (entry->text)
			describe_text(describer, name, entry->text);
		else if (entry->is_unsigned)
			traza_text_printf(describer->out, "\t%s = %" PRIu64 ";\n", name,
					  (uint64_t)entry->integer);
		else
			traza_text_printf(describer->out, "\t%s = %" PRId64 ";\n", name,
					  entry->integer);
	}
	traza_text_add(describer->out, "};\n");
}

/* Describes @clock unless that is done, and returns its name. */
static const char *describe_clock(struct traza_describer *describer,
				  const struct traza_clock_class *clock)
{
	const char *name = traza_table_get(&describer->names, clock, "", 0);

	if (name)
		return name;
	name = spell_plain(describer, &describer->model->clocks,
			   clock->name ? clock->name : clock->id);

	void **known = traza_table_put(&describer->names, clock, "", 0);

	if (known)
		*known = (void *)name;
	describer->out->failed |= !known;
	traza_text_printf(describer->out, "\nclock {\n\tname = %s;\n", name);
	if (clock->has_uuid)
		describe_uuid(describer->out, clock->uuid);
	describe_text(describer, "description", clock->description);
	traza_text_printf(describer->out,
			  "\tfreq = %" PRIu64 ";\n\tprecision = %" PRIu64 ";\n\toffset_s = %" PRId64
			  ";\n\toffset = %" PRIu64 ";\n\tabsolute = %s;\n};\n",
			  clock->frequency, clock->precision, clock->offset_seconds,
			  clock->offset_cycles, clock->unix_epoch ? "true" : "false");
	return name;
}

static bool begin_scope(struct traza_describer *describer, const char *key, const char *path)
{
	struct traza_level *level = TRAZA_ARENA_NEW(describer->arena, struct traza_level);

	describer->out->failed |= !level;
	if (level)
		traza_describer_begin(describer, level, path);
	traza_text_printf(describer->out, "\t%s := struct {\n", key);
	return level != NULL;
}

static void describe_scope(struct traza_describer *describer, const char *key, const char *path,
			   const struct traza_field_class *class)
{
	if (!class || class->hidden || !begin_scope(describer, key, path))
		return;
	traza_describer_members(describer, class);
	traza_text_add(describer->out, "\t} align(8);\n");
}

static void describe_timestamp(struct traza_text *out, int bits, const char *clock,
			       const char *name)
{
	traza_text_printf(
		out,
		"integer { size = %d; align = 8; signed = false; map = clock.%s.value; } %s;\n",
		bits, clock, name);
}

static void describe_packet_context(struct traza_describer *describer,
				    const struct traza_stream_class *stream, const char *clock)
{
	static const char *const names[] = {
		"timestamp_begin", "timestamp_end",  "content_size",
		"packet_size",	   "packet_seq_num", "events_discarded",
	};

	if (!begin_scope(describer, "packet.context", "stream.packet.context"))
		return;
	for (size_t i = 0; i < TRAZA_COUNT(names); i++) {
		(void)traza_describer_claim(describer, describer->level, names[i]);
		if (i >= 2) {
			traza_text_printf(describer->out, "\t\ttraza_u64 %s;\n", names[i]);
		} else if (clock) {
			traza_text_add(describer->out, "\t\t");
			describe_timestamp(describer->out, 64, clock, names[i]);
		}
	}
	traza_describer_members(describer, stream->packet_context);
	traza_text_printf(describer->out, "\t} align(%d);\n",
			  traza_described_with_gap(describer->model) ? TRAZA_GAP_HEADER_BYTES * 8
								     : 8);
}

/* With a clock it is LTTng's "large" header, for which some readers have a fast path. */
static void describe_event_header(struct traza_text *out, unsigned int id_bits, const char *clock)
{
	if (!clock) {
		traza_text_printf(out, "\tevent.header := struct {\n\t\ttraza_u%u id;\n\t};\n",
				  id_bits);
		return;
	}
	traza_text_add(out, "\tevent.header := struct {\n"
			    "\t\tenum : traza_u16 { compact = 0 ... 65534, extended = 65535 } id;\n"
			    "\t\tvariant <id> {\n"
			    "\t\t\tstruct {\n\t\t\t\t");
	describe_timestamp(out, 32, clock, "timestamp");
	traza_text_printf(out, "\t\t\t} compact;\n\t\t\tstruct {\n\t\t\t\ttraza_u%u id;\n\t\t\t\t",
			  id_bits);
	describe_timestamp(out, 64, clock, "timestamp");
	traza_text_add(out, "\t\t\t} extended;\n\t\t} v;\n\t} align(8);\n");
}

static bool has_dependent(const struct traza_field_class *class)
{
	if (!class || class->hidden || traza_field_is_string(class))
		return false;
	for (uint32_t i = 0; !class->source_slot && i < class->member_count; i++) {
		if (has_dependent(class->members[i].class))
			return true;
	}
	return class->source_slot || has_dependent(class->element);
}

/* Babeltrace 2.0.4 aborts on a sequence or a variant in an event's own context. */
static void describe_event_scopes(struct traza_describer *describer,
				  const struct traza_event_class *event)
{
	if (!has_dependent(event->specific_context)) {
		describe_scope(describer, "context", "event.context", event->specific_context);
		describe_scope(describer, "fields", "event.fields", event->payload);
	} else if (begin_scope(describer, "fields", "event.fields")) {
		describer->description->changes |= TRAZA_CHANGE_CONTEXT;
		traza_describer_members(describer, event->specific_context);
		traza_describer_members(describer, event->payload);
		traza_text_add(describer->out, "\t} align(8);\n");
	}
}

static void describe_event(struct traza_describer *describer, const struct traza_event_class *event)
{
	traza_text_add(describer->out, "\nevent {\n");
	describe_text(describer, "name", event->name ? event->name : "<unknown>");
	traza_text_printf(describer->out, "\tid = %" PRIu64 ";\n\tstream_id = %" PRIu64 ";\n",
			  event->id, event->stream->id);
	if (event->has_log_level)
		traza_text_printf(describer->out, "\tloglevel = %" PRId64 ";\n", event->log_level);
	describe_text(describer, "model.emf.uri", event->emf_uri);
	describe_event_scopes(describer, event);
	traza_text_add(describer->out, "};\n");
}

static void describe_stream(struct traza_describer *describer,
			    const struct traza_stream_class *stream)
{
	const char *clock = stream->clock ? describe_clock(describer, stream->clock) : NULL;

	traza_text_printf(describer->out, "\nstream {\n\tid = %" PRIu64 ";\n", stream->id);
	describe_packet_context(describer, stream, clock);
	describe_event_header(describer->out, traza_described_id_bits(stream), clock);
	if (stream->event_count) /* Without any, Babeltrace 2.0.4 aborts on a sequence here. */
		describe_scope(describer, "event.context", "stream.event.context",
			       stream->common_context);
	traza_text_add(describer->out, "};\n");
	for (size_t i = 0; i < stream->event_count; i++)
		describe_event(describer, stream->events[i]);
}

struct traza_error *traza_describe(struct traza_description *description,
				   const struct traza_model *model, const uint8_t *uuid)
{
	TRAZA_AUTO(arena) struct traza_arena *arena = traza_arena_new();
	TRAZA_AUTO(text) struct traza_text blocks = { 0 };
	struct traza_describer describer = {
		.description = description,
		.model = model,
		.out = &blocks,
		.arena = arena,
		.indent = 2,
	};

	TRAZA_NEED(arena);
	describer.sites = traza_arena_alloc(arena, model->slot_count, sizeof(*describer.sites));
	TRAZA_NEED(describer.sites);
	describe_trace(&describer, uuid);
	describe_env(&describer);
	for (size_t i = 0; i < model->stream_count; i++)
		describe_stream(&describer, model->streams[i]);
	traza_table_cleanup(&describer.names);

	traza_text_clear(&description->text);
	describe_aliases(&description->text, describer.byte_base);
	traza_text_append(&description->text, blocks.data, blocks.length);
	TRAZA_NEED(!blocks.failed && !description->text.failed);
	if (description->text.length > TRAZA_MAX_METADATA_BYTES)
		return traza_error_new(TRAZA_ERR_CORRUPT,
				       "the metadata would be above the limit of %zu MiB",
				       TRAZA_MAX_METADATA_BYTES >> 20);
	return NULL;
}

void traza_description_cleanup(struct traza_description *description)
{
	traza_text_cleanup(&description->text);
	traza_table_cleanup(&description->prefixed);
}
