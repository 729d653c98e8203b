#include "record/metadata.h"

#include <errno.h>
#include <inttypes.h>

#include "base/file.h"
#include "record/metadata_packed.h"
#include "record/packet.h"

#define PIECE_SIZE (64 << 10)

/* The last three aliases tell Traza's reader what CTF 1.8 has no words for. */
static const char aliases[] =
	"typealias integer { size = 8; align = 8; signed = true; } := int8_t;\n"
	"typealias integer { size = 16; align = 8; signed = true; } := int16_t;\n"
	"typealias integer { size = 32; align = 8; signed = true; } := int32_t;\n"
	"typealias integer { size = 64; align = 8; signed = true; } := int64_t;\n"
	"typealias integer { size = 8; align = 8; signed = false; } := uint8_t;\n"
	"typealias integer { size = 16; align = 8; signed = false; } := uint16_t;\n"
	"typealias integer { size = 32; align = 8; signed = false; } := uint32_t;\n"
	"typealias integer { size = 64; align = 8; signed = false; } := uint64_t;\n"
	"typealias integer { size = 8; align = 8; signed = false; base = 16; } := hex8_t;\n"
	"typealias integer { size = 16; align = 8; signed = false; base = 16; } := hex16_t;\n"
	"typealias integer { size = 32; align = 8; signed = false; base = 16; } := hex32_t;\n"
	"typealias integer { size = 64; align = 8; signed = false; base = 16; } := hex64_t;\n"
	"typealias integer { size = 8; align = 8; signed = false; encoding = UTF8; } := utf8_t;\n"
	"typealias floating_point { exp_dig = 8; mant_dig = 24; align = 8; } := float32_t;\n"
	"typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := float64_t;\n"
	"typealias integer { size = 8; align = 8; signed = false; } := traza_bool;\n"
	"typealias integer { size = 8; align = 8; signed = false; base = 16; } := traza_byte;\n"
	"typealias integer { size = 16; align = 8; signed = false; } := traza_length;\n\n";

/* As in struct traza_packet_header. */
static const char packet_header[] =
	"\tpacket.header := struct {\n"
	"\t\tuint32_t magic;\n"
	"\t\tuint8_t uuid[16];\n"
	"\t\tinteger { size = 8; align = 128; signed = false; } stream_id;\n"
	"\t\tinteger { size = 32; align = 32; signed = false; } stream_instance_id;\n"
	"\t};\n";

/* The rest of struct traza_packet_header, and the event header of pool/event.h. */
static const char stream_layout[] =
	"\tpacket.context := struct {\n"
	"\t\ttime64_t timestamp_begin;\n"
	"\t\ttime64_t timestamp_end;\n"
	"\t\tuint32_t content_size;\n"
	"\t\tuint32_t packet_size;\n"
	"\t\tuint64_t events_discarded;\n"
	"\t\tint32_t _pid;\n"
	"\t\tint32_t _tid;\n"
	"\t\tutf8_t _comm[16];\n"
	"\t};\n"
	"\tevent.header := struct {\n"
	"\t\tenum : uint8_t { compact = 0 ... 253, wide = 254, full = 255 } id;\n"
	"\t\tvariant <id> {\n"
	"\t\t\tstruct { time24_t timestamp; } compact;\n"
	"\t\t\tstruct { uint16_t id; time24_t timestamp; } wide;\n"
	"\t\t\tstruct { uint16_t id; time64_t timestamp; } full;\n"
	"\t\t} v;\n"
	"\t};\n";

/* Other bytes go as they are: readers disagree on how long an escape is. */
void traza_metadata_add_quoted(struct traza_text *text, const char *string)
{
	traza_text_add(text, "\"");
	for (; *string; string++) {
		if (*string == '"' || *string == '\\')
			traza_text_printf(text, "\\%c", *string);
		else if (*string == '\n' || *string == '\r')
			traza_text_add(text, *string == '\n' ? "\\n" : "\\r");
		else
			traza_text_append(text, string, 1);
	}
	traza_text_add(text, "\"");
}

static void add_trace(struct traza_text *text, const uint8_t *uuid)
{
	traza_text_add(text, "trace {\n\tmajor = 1;\n\tminor = 8;\n\tuuid = \"");
	for (size_t i = 0; i < TRAZA_UUID_SIZE; i++)
		traza_text_printf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
				  uuid[i]);
	traza_text_printf(text, "\";\n\tbyte_order = %s;\n%s};\n\n",
			  TRAZA_LITTLE_ENDIAN ? "le" : "be", packet_header);
}

static void add_sample(struct traza_text *text, const char *name,
		       const struct traza_clock_sample *sample)
{
	traza_text_printf(text, "\t%s = \"%" PRIu64 " %" PRIu64 " %" PRIu64 "\";\n", name,
			  sample->ticks, sample->monotonic_ns, sample->realtime_ns);
}

static void add_environment(struct traza_text *text, const struct traza_metadata_facts *facts)
{
	traza_text_printf(text,
			  "\tdomain = \"ust\";\n\ttracer_name = \"traza\";\n"
			  "\ttracer_version = \"" TRAZA_VERSION_TEXT "\";\n\ttraza_format = 1;\n"
			  "\trecording = \"%s\";\n\tevents_cut = %" PRIu64 ";\n",
			  facts->complete ? "complete" : "active",
			  MIN(facts->events_cut, INT64_MAX));
	if (facts->latest.ticks)
		add_sample(text, "clock_sample_end", &facts->latest);
}

static void add_clock(struct traza_text *text, const struct traza_timebase *timebase)
{
	const char *name = timebase->kind == TRAZA_CLOCK_COUNTER ? "counter" : "monotonic";
	int64_t origin = (int64_t)(timebase->start.realtime_ns -
				   traza_timebase_ns(timebase, timebase->start.ticks));
	int64_t ns = (origin % TRAZA_NS_PER_SEC + TRAZA_NS_PER_SEC) % TRAZA_NS_PER_SEC;

	traza_text_printf(text,
			  "clock {\n\tname = %s;\n\tfreq = %" PRIu64 ";\n\toffset_s = %" PRId64
			  ";\n\toffset = %" PRIu64 ";\n\tabsolute = true;\n};\n\n",
			  name, timebase->frequency,
			  origin / TRAZA_NS_PER_SEC - (origin % TRAZA_NS_PER_SEC < 0),
			  traza_timebase_ticks(timebase, (uint64_t)ns));
	/* Babeltrace 1 aborts on 24 bits that are declared as aligned, which they are anyway. */
	for (int bits = TRAZA_HEADER_TIME_BITS; bits <= 64; bits += 64 - TRAZA_HEADER_TIME_BITS)
		traza_text_printf(text,
				  "typealias integer { size = %d; align = %d; signed = false; "
				  "map = clock.%s.value; } := time%d_t;\n",
				  bits, bits == 64 ? 8 : 1, name, bits);
}

void traza_metadata_add_head(struct traza_text *text, const struct traza_notes *notes,
			     const uint8_t *uuid, const struct traza_text *environment)
{
	traza_text_add(text, "/* CTF 1.8 */\n\n");
	traza_text_add(text, aliases);
	add_trace(text, uuid);
	traza_text_add(text, "env {\n\thostname = ");
	traza_metadata_add_quoted(text, notes->hostname);
	traza_text_printf(text, ";\n%s", traza_text_string(environment));
	text->failed |= environment->failed;
	add_sample(text, "clock_sample_start", &notes->timebase.start);
	traza_text_add(text, "};\n\n");
	add_clock(text, &notes->timebase);
}

static const char *type_name(uint8_t type)
{
	static const char *const plain[] = {
		NULL,	     "int8_t",	 "int16_t",  "int32_t",	   "int64_t", "uint8_t",
		"uint16_t",  "uint32_t", "uint64_t", "traza_bool", "utf8_t",  "float32_t",
		"float64_t", "string",	 "string",   "traza_byte",
	};
	static const char *const hex[] = { "hex8_t", "hex16_t", "hex32_t", "hex64_t" };
	uint8_t base = type & TRAZA_TYPE_BASE;

	return type & TRAZA_TYPE_HEX ? hex[base - TRAZA_TYPE_U8] : plain[base];
}

/* An enumeration with no labels is a plain integer. */
static void add_type(struct traza_text *text, uint8_t type, struct traza_label_cursor label)
{
	unsigned int unused = 64 - 8 * traza_type_width(type);

	if (label.left == 0) {
		traza_text_add(text, type_name(type));
		return;
	}
	traza_text_printf(text, "enum : %s {\n", type_name(type));
	while (traza_label_next(&label)) {
		traza_text_add(text, "\t\t\t");
		traza_metadata_add_quoted(text, label.name);
		if (traza_type_is_signed(type))
			traza_text_printf(text, " = %" PRId64 ",\n",
					  (int64_t)(label.value << unused) >> unused);
		else
			traza_text_printf(text, " = %" PRIu64 ",\n",
					  label.value << unused >> unused);
	}
	traza_text_add(text, "\t\t}");
}

/* "_NAME_length", as LTTng has it, and longer for as long as a field is called that. */
static void name_length(char *name, size_t size, const struct traza_class_record *record,
			const struct traza_class_parts *parts, unsigned int field)
{
	size_t length = (size_t)snprintf(name, size, "_%s_length",
					 traza_class_field_name(record, parts, field));

	for (unsigned int i = 0; i < record->count; i++) {
		if (strcmp(name, traza_class_field_name(record, parts, i)) != 0)
			continue;
		name[length++] = '_';
		name[length] = '\0';
		i = -1U;
	}
}

/* Each name gets an underscore, which readers strip, so that it cannot be a keyword. */
static void add_field(struct traza_text *text, const struct traza_class_record *record,
		      const struct traza_class_parts *parts, unsigned int field)
{
	char length[TRAZA_FIELD_NAME_MAX + sizeof("__length") + TRAZA_FIELDS_MAX];
	uint8_t type = record->types[field];

	if (traza_type_is_counted(type)) {
		name_length(length, sizeof(length), record, parts, field);
		traza_text_printf(text, "\t\ttraza_length _%s;\n", length);
	}
	traza_text_add(text, "\t\t");
	add_type(text, type, traza_class_labels(record, parts, field));
	traza_text_printf(text, " _%s", traza_class_field_name(record, parts, field));
	if (traza_type_is_counted(type))
		traza_text_printf(text, "[_%s]", length);
	traza_text_add(text, type == TRAZA_TYPE_CHAR ? "[1];\n" : ";\n");
}

static void add_event(struct traza_text *text, const struct traza_class_record *record, size_t id,
		      unsigned int channel)
{
	static const char *const halves[] = {
		[TRAZA_CLASS_SCOPE_BEGIN] = "scope_begin",
		[TRAZA_CLASS_SCOPE_END] = "scope_end",
		[TRAZA_CLASS_BEGIN] = "begin",
		[TRAZA_CLASS_END] = "end",
	};
	struct traza_class_parts parts;

	if (!traza_class_parse(record, record->size, &parts))
		return;
	traza_text_add(text, "\nevent {\n\tname = ");
	traza_metadata_add_quoted(text, record->name);
	traza_text_printf(text, ";\n\tid = %zu;\n\tstream_id = %u;\n\tloglevel = %u;\n", id,
			  channel, record->level);
	if (halves[record->kind])
		traza_text_printf(text, "\tmodel.emf.uri = \"traza:%s\";\n", halves[record->kind]);
	traza_text_add(text, "\tfields := struct {\n");
	if (record->is_packed)
		traza_metadata_add_packed_fields(text, record);
	for (unsigned int i = 0; i < record->count; i++)
		add_field(text, record, &parts, i);
	traza_text_add(text, "\t};\n};\n");
}

static int flush(struct traza_text *text, int fd)
{
	int code = text->failed ? ENOMEM : traza_file_write(fd, text->data, text->length);

	traza_text_clear(text);
	return code;
}

int traza_metadata_write(const struct traza_metadata_facts *facts, int fd)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	TRAZA_AUTO(text) struct traza_text environment = { 0 };
	const struct traza_classes *classes = facts->classes;
	int code = 0;

	add_environment(&environment, facts);
	traza_metadata_add_head(&text, facts->notes, facts->uuid, &environment);
	for (unsigned int channel = 0; channel < facts->channel_count; channel++) {
		traza_text_printf(&text, "\nstream {\n\tid = %u;\n%s};\n", channel, stream_layout);
		for (size_t id = 0; id < classes->count && code == 0; id++) {
			if (classes->entries[id].record)
				add_event(&text, classes->entries[id].record, id, channel);
			if (text.length >= PIECE_SIZE)
				code = flush(&text, fd);
		}
	}
	return code ? code : flush(&text, fd);
}
