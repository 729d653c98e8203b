#include "unit.h"

#include <json_c_version.h>

#include "base/text.h"
#include "ctf/metadata.h"

/* Three lines, so that a row's own text is on the fourth. */
#define TSDL                                       \
	"/* CTF 1.8 */\n"                          \
	"typealias integer { size = 8; } := u8;\n" \
	"trace { major = 1; minor = 8; byte_order = be; };\n"
#define FIELDS(text) TSDL "event { name = e; fields := struct { " text " }; };"

/* In these, ' stands for " and | for the byte 0x1E. A row's own text is the third fragment. */
#define CTF2 "|{'type':'preamble','version':2}|{'type':'data-stream-class'}"
#define U8 "{'type':'fixed-length-unsigned-integer','length':8,'byte-order':'big-endian'"
#define MEMBERS(text)                                                                                          \
	CTF2 "|{'type':'event-record-class','payload-field-class':{'type':'structure','member-classes':[" text \
	     "]}}"
#define MEMBER(name, class) "{'name':'" name "','field-class':" class "}"
#define BLOB(path) "{'type':'dynamic-length-blob','length-field-location':{'path':[" path "]}}"
#define OPTION(range, class) "{'selector-field-ranges':[[" range "]],'field-class':" class "}"
#define VARIANT(options) \
	"{'type':'variant','selector-field-location':{'path':['s']},'options':[" options "]}"
#define AT "m: fragment 3 at byte 61: "

static struct traza_error *parse(const char *text, struct traza_model **model)
{
	TRAZA_AUTO(heap) char *copy = strdup(text);

	for (char *at = copy; text[0] == '|' && *at; at++)
		*at = (char)(*at == '|' ? 0x1E : *at == '\'' ? '"' : *at);
	return traza_metadata_parse("m", copy, strlen(copy), model);
}

static void assert_refused(const char *text, const char *wanted)
{
	TRAZA_AUTO(model) struct traza_model *model = NULL;
	TRAZA_AUTO(error) struct traza_error *err = parse(text, &model);
	const char *message = err ? traza_error_message(err) : "no error";

	if (!strstr(message, wanted))
		fail_msg("%.300s\nwanted: %s\ngot:    %s", text, wanted, message);
}

static const char *const refusals[][2] = {
	{ "", "m: the file is empty" },
	{ "hello", "m: this is not CTF metadata" },
	{ "{}", "m: this is plain JSON" },
	{ "\xFF\xFE/", "m: the file is in UTF-16" },
	{ "/* CTF 1.80 */", "m:1: the version in the first comment is not 1.8" },
	{ "/* CTF 1.8 */\n", "m:2: the file ends without a trace block" },
	{ TSDL "/* \n\n", "m:4: the file is cut short in this comment" },
	{ TSDL "env { a = \"b", "m:4: the file is cut short in this string" },
	{ TSDL "\r\n\r\nevent { name = e;", "m:6: the file is cut short: expected an attribute" },
	{ TSDL "\x1B[2J", "m:4: '\\x1b' has no meaning" },
	{ TSDL "env { a = \"\\q\"; };", "m:4: '\\q' is no escape" },
	{ TSDL "env { a = 18446744073709551616; };", "m:4: a number does not fit" },
	{ TSDL "env { a = -9223372036854775809; };", "m:4: a number does not fit" },
	{ TSDL "env { a = 09; };", "m:4: a number is malformed" },
	{ TSDL "env { a = \"b;\nc = \"d\"; };", "m:4: a string has no closing quote" },
	{ TSDL "struct s { variant <enum> { u8 a; } v; };",
	  "m:4: expected the name of the variant's tag" },
	{ TSDL "trace { };", "m:4: there is a second trace block" },
	{ TSDL "typedef u8 u8;", "m:4: type 'u8' is declared twice" },
	{ TSDL "clock { name = c; freq = 0; };", "m:4: 'freq' must be a number above 0, not 0" },
	{ TSDL "clock { name = c; uuid = \"1\"; };", "m:4: 'uuid' must be like" },
	{ TSDL "clock { name = c; name = d; };", "m:4: 'name' is set twice" },
	{ TSDL "clock { name = c; freq = 1; offset = 0xFFFFFFFFFFFFFFFF; };", "does not fit" },
	{ TSDL "event { };", "m:4: this event block has no 'name'" },
	{ TSDL "event { name = e; fields := u8; };", "m:4: 'fields' must be a struct" },
	{ TSDL "event { name = e; stream_id = 2; };", "stream 2, which is not declared" },
	{ TSDL "event { name = a; };\nevent { name = b; id = 1; };",
	  "m:4: event 'a' needs an 'id'" },
	{ TSDL "event { name = a; id = 1; };\nevent { name = b; id = 1; };",
	  "m:5: events 'a' and 'b' of one stream both have the id 1" },
	{ TSDL "event { name = a; id = 1; }; event { name = b; id = 2; };",
	  "needs an integer 'id' in its event.header" },
	{ TSDL "stream { id = 0; }; stream { id = 1; };",
	  "m:4: stream 1 needs an integer 'stream_id'" },
	{ TSDL "clock { name = a; }; clock { name = b; };\n"
	       "stream { event.header := struct { u8 timestamp; }; };",
	  "'timestamp' needs `map = clock.NAME.value`" },
	{ TSDL "struct s { typedef u8 inner; };\nstruct t { inner a; };",
	  "m:5: type 'inner' is not declared before this use" },
	{ FIELDS("u8 a; u8 a;"), "m:4: field 'a' is declared twice" },
	{ FIELDS("u8 stream;"), "m:4: expected a name, found the reserved word 'stream'" },
	{ FIELDS("u8 a : 3;"), "m:4: 'a' is a C bit field" },
	{ FIELDS("integer { size = 65; } a;"), "m:4: 'size' must be from 1 to 64, not 65" },
	{ FIELDS("integer { size = 8; align = 3; } a;"), "m:4: alignment 3 is not a power of two" },
	{ FIELDS("struct { } align(0x80000000) a;"), "above the limit of 1073741824 bits" },
	{ FIELDS("integer { size = 8; map = clock.c.value; } a;"), "clock 'c' is not declared" },
	{ FIELDS("enum : u8 { a = 2 ... 1 } b;"), "the range of 'a' ends before it starts" },
	{ FIELDS("u8 a[n];"), "m:4: the length 'n' names no field" },
	{ FIELDS("u8 a[n]; u8 n;"), "m:4: the length 'n' is not decoded before" },
	{ FIELDS("string n; u8 a[n];"), "m:4: the length 'n' is not an unsigned integer" },
	{ FIELDS("struct { u8 n; } s[2]; u8 a[s.n];"), "is in an array that has already ended" },
	{ FIELDS("u8 a[env.n];"), "m:4: the length 'env.n' is not set" },
	{ FIELDS("u8 t; variant <t> { u8 a; } v;"), "m:4: the selector 't' is not an enum" },
	{ FIELDS("variant { u8 a; } v;"), "m:4: this variant needs a field as its tag" },
	{ FIELDS("enum : u8 { a } t; variant <t> { u8 b; } v;"), "no option of this variant" },
	{ FIELDS("enum : u8 { a, b = 0 } t; variant <t> { u8 a; u8 b; } v;"),
	  "chooses both option 1 and option 2" },

	{ "|{'type':'trace-class'}", "m: fragment 1 at byte 0: the first fragment" },
	{ "|{'type':'preamble','version':2}", "m: the file ends without a data stream class" },
	{ "|{'type':'preamble','version':2,'extensions':{'x.org':{}}}", "extension of 'x.org'" },
	{ CTF2 "|{'type':'event", AT "the fragment is cut short" },
	{ CTF2 "|{'type':'event-record-class',}", AT "bad JSON, 29 bytes into the fragment" },
	{ CTF2 "|{'type':'event-record-class'} x", AT "bad JSON" },
	{ CTF2 "|{'type':'event-record-class','id':NaN}", AT "bad JSON" },
#if JSON_C_VERSION_NUM <= (16 << 8)
	{ CTF2 "|{'type':'event-record-class','id':18446744073709551616}", "does not fit" },
#else /* json-c may refuse it first. */
	{ CTF2 "|{'type':'event-record-class','id':18446744073709551616}", AT },
#endif
	{ CTF2 "|{'type':'event-record-class','id':1.0}",
	  AT "'id' must be an integer, not a real" },
	{ CTF2 "|{'type':'event-class'}", AT "'type' cannot be 'event-class'" },
	{ CTF2 "|{'type':'data-stream-class'}", AT "two streams have the id 0" },
	{ CTF2 "|{'type':'trace-class'}", AT "there can be only one trace class, before" },
	{ CTF2 "|{'type':'clock-class','id':'c'}", AT "the property 'frequency' is missing" },
	{ MEMBERS(MEMBER("a", U8 ",'size':1}")), AT "field 'a': the property 'size' is unknown" },
	{ MEMBERS(MEMBER("a", "'u8'")), AT "field 'a': the alias 'u8' is not declared" },
	{ MEMBERS(MEMBER("a", U8 ",'mappings':{'x':[[-1,1]]}}")), "a range of 'x' is outside" },
	{ MEMBERS(MEMBER("a", U8 ",'roles':['data-stream-id']}")), "belongs to another scope" },
	{ MEMBERS(MEMBER("a", BLOB("null,'n'"))),
	  AT "the length '(null).n' leads out of its scope" },
	{ MEMBERS(MEMBER("s", U8 "}") "," MEMBER("v", VARIANT(OPTION("-1,0", U8 "}")))),
	  "a value that its unsigned selector cannot have" },
};

static void bad_metadata_gets_its_place_and_cause(TRAZA_UNUSED void **state)
{
	for (size_t i = 0; i < TRAZA_COUNT(refusals); i++)
		assert_refused(refusals[i][0], refusals[i][1]);
}

static void repeat(struct traza_text *text, const char *piece, size_t count)
{
	while (count--)
		traza_text_add(text, piece);
}

static void nesting_has_a_limit(TRAZA_UNUSED void **state)
{
	/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
	static const char *const rows[][5] = {
		{ TSDL "event { name = e; fields := ", "struct { ", "u8", " a; }", "; };" },
		{ TSDL "event { name = e; fields := struct { u8 a", "", "", "[1]", "; }; };" },
		{ CTF2 "|{'type':'event-record-class','payload-field-class':",
		  "{'type':'structure','member-classes':[{'name':'a','field-class':", U8 "}", "}]}",
		  "}" },
	};
	/* NOLINTEND(bugprone-suspicious-missing-comma) */
	static const size_t depths[] = { TRAZA_MAX_DEPTH - 2, TRAZA_MAX_DEPTH, 100000 };

	for (size_t i = 0; i < TRAZA_COUNT(rows) * TRAZA_COUNT(depths); i++) {
		TRAZA_AUTO(text) struct traza_text text = { 0 };
		TRAZA_AUTO(model) struct traza_model *model = NULL;
		size_t depth = depths[i % TRAZA_COUNT(depths)];

		for (size_t part = 0; part < 5; part++)
			repeat(&text, rows[i / TRAZA_COUNT(depths)][part], part % 2 ? depth : 1);
		if (depth < TRAZA_MAX_DEPTH)
			assert_no_error(parse(text.data, &model));
		else
			assert_refused(text.data, "nested deeper than the limit of 128 levels");
	}
}

static void aliases_cannot_multiply_without_bound(TRAZA_UNUSED void **state)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	traza_text_add(&text, TSDL "typedef u8 t0;");
	for (int i = 0; i < 100; i++) /* t20 has two million fields. */
		traza_text_printf(&text, "typedef struct { t%d a; t%d b; } t%d;", i, i, i + 1);
	traza_text_add(&text, "\nevent { name = e; fields := t20; };");
	assert_refused(text.data,
		       "m:5: with its aliases expanded, the metadata is above the limit");
}

static void a_fragment_has_a_limit(TRAZA_UNUSED void **state)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	traza_text_add(&text, CTF2 "|{'type':'event-record-class','attributes':{'a':[");
	repeat(&text, "{},", TRAZA_MAX_FRAGMENT_VALUES / 2);
	traza_text_add(&text, "0]}}");
	assert_refused(text.data, AT "the fragment is above the limit of 2000000 values");
}

static void classes_are_found_among_many_and_share_slots(TRAZA_UNUSED void **state)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	TRAZA_AUTO(model) struct traza_model *model = NULL;

	traza_text_add(&text,
		       TSDL "stream { event.header := struct { integer { size = 32; } id; }; };");
	for (int i = 100000; i > 0; i--)
		traza_text_printf(
			&text,
			"typedef u8 t%d; event { name = e%d; id = %d; fields := struct { t%d n; u8 a[n]; }; };",
			i, i, 3 * i, i);
	assert_no_error(parse(text.data, &model));
	assert_string_equal(traza_stream_class_event(model->streams[0], 2997)->name, "e999");
	assert_null(traza_stream_class_event(model->streams[0], 2998));
	assert_int_equal(model->slot_count, 2);
}

static void names_become_roles(TRAZA_UNUSED void **state)
{
	TRAZA_AUTO(model) struct traza_model *model = NULL;

	assert_no_error(
		parse(TSDL "stream { packet.context := struct { u8 timestamp_end; u8 packet_size;"
			   " u8 events_discarded; u8 a[events_discarded]; }; };",
		      &model));

	const struct traza_stream_class *stream = model->streams[0];
	const struct traza_member *members = stream->packet_context->members;

	assert_int_equal(stream->packet_roles,
			 TRAZA_ROLE_PACKET_END | TRAZA_ROLE_TOTAL_LENGTH | TRAZA_ROLE_DISCARDED);
	assert_true(stream->clock->implicit);
	assert_true(members[1].class->hidden && members[1].class->big_endian);
	assert_false(members[2].class->hidden); /* A length refers to it. */
}

static void options_of_a_variant_share_a_slot(TRAZA_UNUSED void **state)
{
	TRAZA_AUTO(model) struct traza_model *model = NULL;

	assert_no_error(parse(MEMBERS(MEMBER("s", U8 "}") "," MEMBER(
				      "v", VARIANT(OPTION("0,0", U8 "}") "," OPTION(
						   "7,18446744073709551615",
						   U8 "}"))) "," MEMBER("b", BLOB("'v'"))),
			      &model));

	const struct traza_member *members = model->events[0]->payload->members;
	const struct traza_field_class *variant = members[1].class;

	assert_int_equal(variant->members[0].class->slot, members[2].class->source_slot);
	assert_int_equal(variant->members[1].class->slot, members[2].class->source_slot);
	assert_int_not_equal(variant->source_slot, members[2].class->source_slot);
	assert_int_equal(traza_field_select(variant, UINT64_MAX), 1);
	assert_int_equal(traza_field_select(variant, 6), -1);
}

static void clock_offsets_fold_into_seconds(TRAZA_UNUSED void **state)
{
	static const struct {
		const char *text;
		int64_t seconds;
		uint64_t cycles;
	} rows[] = {
		{ TSDL "clock { name = c; freq = 10; offset_s = -5; offset = 27; };", -3, 7 },
		{ TSDL "clock { name = c; freq = 10; offset = -27; };", -3, 3 },
		{ TSDL "clock { name = c; freq = 10; offset = -20; };", -2, 0 },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		TRAZA_AUTO(model) struct traza_model *model = NULL;

		assert_no_error(parse(rows[i].text, &model));
		assert_int_equal(model->clocks[0]->offset_seconds, rows[i].seconds);
		assert_int_equal(model->clocks[0]->offset_cycles, rows[i].cycles);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_metadata_gets_its_place_and_cause),
		cmocka_unit_test(nesting_has_a_limit),
		cmocka_unit_test(aliases_cannot_multiply_without_bound),
		cmocka_unit_test(a_fragment_has_a_limit),
		cmocka_unit_test(classes_are_found_among_many_and_share_slots),
		cmocka_unit_test(names_become_roles),
		cmocka_unit_test(options_of_a_variant_share_a_slot),
		cmocka_unit_test(clock_offsets_fold_into_seconds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
