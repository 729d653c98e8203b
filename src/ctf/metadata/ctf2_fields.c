/* CTF 2's field classes. The JSON parser's limit on depth bounds the recursion. */
#include <inttypes.h>
#include <string.h>

#include "ctf/metadata/ctf2.h"

/* Groups of properties, in the order that they are read. A type is a choice of them. */
enum {
	FIXED = 1 << 0,
	SIGNED = 1 << 1,
	NUMBER = 1 << 2,
	FLAGS = 1 << 3,
	ENCODING = 1 << 4,
	MEDIA = 1 << 5,
	LENGTH = 1 << 6,
	ROLES = 1 << 7,
	LENGTH_FIELD = 1 << 8,
	ALIGNED = 1 << 9,
	ELEMENT = 1 << 10,
	MEMBERS = 1 << 11,
	SELECTOR = 1 << 12,
	CONTENT = 1 << 13,
	OPTIONS = 1 << 14,
};

#define ANY "type attributes extensions "
#define ANY_FIXED "length byte-order alignment bit-order " ANY
#define ANY_NUMBER "preferred-display-base mappings "

static const struct field_type {
	const char *name;
	enum traza_field_kind kind;
	unsigned int groups;
	const char *properties;
} types[] = {
	{ "fixed-length-unsigned-integer", TRAZA_FIELD_INTEGER, FIXED | NUMBER | ROLES,
	  ANY_FIXED ANY_NUMBER "roles " },
	{ "fixed-length-signed-integer", TRAZA_FIELD_INTEGER, FIXED | NUMBER | SIGNED,
	  ANY_FIXED ANY_NUMBER },
	{ "structure", TRAZA_FIELD_STRUCT, ALIGNED | MEMBERS,
	  ANY "member-classes minimum-alignment " },
	{ "null-terminated-string", TRAZA_FIELD_STRING, ENCODING, ANY "encoding " },
	{ "static-length-string", TRAZA_FIELD_STATIC_STRING, ENCODING | LENGTH,
	  ANY "encoding length " },
	{ "dynamic-length-string", TRAZA_FIELD_DYNAMIC_STRING, ENCODING | LENGTH_FIELD,
	  ANY "encoding length-field-location " },
	{ "fixed-length-bit-array", TRAZA_FIELD_BIT_ARRAY, FIXED, ANY_FIXED },
	{ "fixed-length-bit-map", TRAZA_FIELD_BIT_ARRAY, FIXED | FLAGS, ANY_FIXED "flags " },
	{ "fixed-length-boolean", TRAZA_FIELD_BOOL, FIXED, ANY_FIXED },
	{ "fixed-length-floating-point-number", TRAZA_FIELD_FLOAT, FIXED, ANY_FIXED },
	{ "variable-length-unsigned-integer", TRAZA_FIELD_VARINT, NUMBER | ROLES,
	  ANY ANY_NUMBER "roles " },
	{ "variable-length-signed-integer", TRAZA_FIELD_VARINT, NUMBER | SIGNED, ANY ANY_NUMBER },
	{ "static-length-blob", TRAZA_FIELD_STATIC_BLOB, MEDIA | LENGTH | ROLES,
	  ANY "media-type length roles " },
	{ "dynamic-length-blob", TRAZA_FIELD_DYNAMIC_BLOB, MEDIA | LENGTH_FIELD,
	  ANY "media-type length-field-location " },
	{ "static-length-array", TRAZA_FIELD_STATIC_ARRAY, ALIGNED | LENGTH | ELEMENT,
	  ANY "element-field-class minimum-alignment length " },
	{ "dynamic-length-array", TRAZA_FIELD_DYNAMIC_ARRAY, ALIGNED | LENGTH_FIELD | ELEMENT,
	  ANY "element-field-class minimum-alignment length-field-location " },
	{ "optional", TRAZA_FIELD_OPTIONAL, SELECTOR | CONTENT,
	  ANY "field-class selector-field-location selector-field-ranges " },
	{ "variant", TRAZA_FIELD_VARIANT, SELECTOR | OPTIONS,
	  ANY "options selector-field-location " },
};

static struct traza_error *read_alignment(const struct traza_ctf2 *ctf2, struct json_object *json,
					  const char *key, struct traza_field_class *class)
{
	uint64_t bits = 1;

	TRAZA_TRY(traza_ctf2_unsigned(ctf2, json, key, TRAZA_OPTIONAL, &bits));
	class->alignment = (uint32_t)bits;
	return traza_draft_check_alignment(ctf2->draft, ctf2->fragment, bits);
}

static struct traza_error *read_fixed(const struct traza_ctf2 *ctf2, struct json_object *json,
				      struct traza_field_class *class)
{
	static const char *const byte_orders[] = { "little-endian", "big-endian", NULL };
	static const char *const bit_orders[] = { "first-to-last", "last-to-first", NULL };
	uint64_t bits = 0;
	int byte_order = 0;

	TRAZA_TRY(traza_ctf2_unsigned(ctf2, json, "length", TRAZA_REQUIRED, &bits));
	if (class->kind == TRAZA_FIELD_FLOAT ? bits != 32 && bits != 64 : bits < 1 || bits > 64)
		return traza_ctf2_error(
			ctf2, "'length' must be %s bits, not %" PRIu64,
			class->kind == TRAZA_FIELD_FLOAT ? "32 or 64" : "from 1 to 64", bits);
	TRAZA_TRY(traza_ctf2_word(ctf2, json, "byte-order", TRAZA_REQUIRED, byte_orders,
				  &byte_order));

	int bit_order = byte_order;

	TRAZA_TRY(traza_ctf2_word(ctf2, json, "bit-order", TRAZA_OPTIONAL, bit_orders, &bit_order));
	class->bits = (uint8_t)bits;
	class->big_endian = byte_order;
	class->reversed = bit_order != byte_order;
	return read_alignment(ctf2, json, "alignment", class);
}

static bool ranges_fit(const struct traza_field_class *class, const struct traza_range_set *set)
{
	for (size_t i = 0; class->kind == TRAZA_FIELD_BIT_ARRAY && i < set->count; i++) {
		if (set->ranges[i].high >= class->bits)
			return false;
	}
	return class->is_signed ? !set->huge : !set->negative;
}

/* The labels of an integer, or the flags of a bit map. */
static struct traza_error *read_mappings(const struct traza_ctf2 *ctf2, struct json_object *json,
					 const char *key, bool required,
					 struct traza_field_class *class)
{
	struct traza_arena *arena = ctf2->draft->model->arena;
	struct json_object *object = NULL;

	TRAZA_TRY(traza_ctf2_get(ctf2, json, key, required, json_type_object, &object));
	if (!object || !json_object_object_length(object))
		return required ? traza_ctf2_error(ctf2, "'%s' is empty", key) : NULL;

	struct traza_mappings *mappings = TRAZA_ARENA_NEW(arena, struct traza_mappings);
	struct traza_mapping *items =
		traza_arena_alloc(arena, (size_t)json_object_object_length(object), sizeof(*items));

	TRAZA_NEED(mappings && items);
	json_object_object_foreach(object, label, value) {
		struct traza_mapping *item = &items[mappings->count++];
		struct traza_range_set set;

		TRAZA_TRY(traza_ctf2_ranges(ctf2, value, label, &set));
		if (!ranges_fit(class, &set))
			return traza_ctf2_error(ctf2, "a range of '%.80s' is outside the field's",
						label);
		*item = (struct traza_mapping){ traza_arena_string(arena, label, strlen(label)),
						set.ranges, set.count };
		TRAZA_NEED(item->label);
	}
	mappings->items = items;
	if (class->kind != TRAZA_FIELD_BIT_ARRAY)
		TRAZA_NEED(traza_mappings_index(arena, mappings, class->is_signed));
	class->mappings = mappings;
	return NULL;
}

static struct traza_error *read_number(const struct traza_ctf2 *ctf2, struct json_object *json,
				       struct traza_field_class *class)
{
	uint64_t base = 10;

	TRAZA_TRY(traza_ctf2_unsigned(ctf2, json, "preferred-display-base", TRAZA_OPTIONAL, &base));
	if (base != 2 && base != 8 && base != 10 && base != 16)
		return traza_ctf2_error(
			ctf2, "'preferred-display-base' must be 2, 8, 10 or 16, not %" PRIu64,
			base);
	class->base = (uint8_t)base;
	return read_mappings(ctf2, json, "mappings", TRAZA_OPTIONAL, class);
}

static uint32_t role_named(const char *name)
{
	static const struct {
		const char *name;
		uint32_t role;
	} roles[] = {
		{ "packet-magic-number", TRAZA_ROLE_MAGIC },
		{ "metadata-stream-uuid", TRAZA_ROLE_UUID },
		{ "data-stream-class-id", TRAZA_ROLE_STREAM_CLASS_ID },
		{ "data-stream-id", TRAZA_ROLE_STREAM_ID },
		{ "packet-total-length", TRAZA_ROLE_TOTAL_LENGTH },
		{ "packet-content-length", TRAZA_ROLE_CONTENT_LENGTH },
		{ "default-clock-timestamp", TRAZA_ROLE_TIMESTAMP },
		{ "packet-end-default-clock-timestamp", TRAZA_ROLE_PACKET_END },
		{ "discarded-event-record-counter-snapshot", TRAZA_ROLE_DISCARDED },
		{ "packet-sequence-number", TRAZA_ROLE_SEQUENCE_NUMBER },
		{ "event-record-class-id", TRAZA_ROLE_EVENT_CLASS_ID },
	};

	for (size_t i = 0; i < TRAZA_COUNT(roles); i++) {
		if (strcmp(roles[i].name, name) == 0)
			return roles[i].role;
	}
	return 0;
}

static struct traza_error *read_roles(const struct traza_ctf2 *ctf2, struct json_object *json,
				      struct traza_field_class *class)
{
	bool is_blob = class->kind == TRAZA_FIELD_STATIC_BLOB;
	struct json_object *array = NULL;

	TRAZA_TRY(traza_ctf2_get(ctf2, json, "roles", TRAZA_OPTIONAL, json_type_array, &array));
	for (size_t i = 0; array && i < json_object_array_length(array); i++) {
		struct json_object *item = json_object_array_get_idx(array, i);

		TRAZA_TRY(traza_ctf2_expect(ctf2, item, "role", json_type_string));

		uint32_t role = role_named(json_object_get_string(item));

		if (!role || is_blob != (role == TRAZA_ROLE_UUID))
			return traza_ctf2_error(ctf2, "'%.80s' is not a role of %s",
						json_object_get_string(item),
						is_blob ? "a BLOB" : "an integer");
		class->roles |= role;
	}
	if (is_blob && class->roles && class->length != TRAZA_UUID_BYTES)
		return traza_ctf2_error(ctf2, "a UUID must have 16 bytes, not %" PRIu64,
					class->length);
	return NULL;
}

/* A null after a name takes that name back, so the nulls that remain all lead the path. */
static struct traza_error *read_path(const struct traza_ctf2 *ctf2, struct json_object *path,
				     struct traza_location *location)
{
	struct traza_arena *scratch = ctf2->draft->scratch;
	size_t length = json_object_array_length(path);

	if (!length || !json_object_array_get_idx(path, length - 1))
		return traza_ctf2_error(ctf2, "'path' must end with a name");
	location->names = traza_arena_alloc(scratch, length, sizeof(char *));
	TRAZA_NEED(location->names);
	for (size_t i = 0; i < length; i++) {
		struct json_object *item = json_object_array_get_idx(path, i);

		if (item) {
			TRAZA_TRY(traza_ctf2_expect(ctf2, item, "path item", json_type_string));

			const char *name = json_object_get_string(item);

			name = traza_arena_string(scratch, name, strlen(name));
			TRAZA_NEED(name);
			location->names[location->count++] = name;
		} else if (location->count && location->names[location->count - 1]) {
			location->count--;
		} else if (location->absolute) {
			return traza_ctf2_error(ctf2, "'path' leads out of its scope");
		} else {
			location->names[location->count++] = NULL;
		}
	}
	return NULL;
}

static struct traza_error *read_location(const struct traza_ctf2 *ctf2, struct json_object *json,
					 const char *key, struct traza_shape *shape)
{
	static const char *const origins[] = {
		"packet-header",
		"packet-context",
		"event-record-header",
		"event-record-common-context",
		"event-record-specific-context",
		"event-record-payload",
		NULL,
	};
	struct traza_location *location =
		TRAZA_ARENA_NEW(ctf2->draft->scratch, struct traza_location);
	struct json_object *object = NULL;
	struct json_object *path = NULL;
	int origin = -1;

	TRAZA_NEED(location);
	TRAZA_TRY(traza_ctf2_get(ctf2, json, key, TRAZA_REQUIRED, json_type_object, &object));
	TRAZA_TRY(traza_ctf2_check(ctf2, object, "origin path "));
	TRAZA_TRY(traza_ctf2_word(ctf2, object, "origin", TRAZA_OPTIONAL, origins, &origin));
	TRAZA_TRY(traza_ctf2_get(ctf2, object, "path", TRAZA_REQUIRED, json_type_array, &path));
	location->absolute = origin >= 0;
	location->origin = (enum traza_scope)MAX(origin, 0);
	shape->location = location;
	return read_path(ctf2, path, location);
}

static struct traza_error *read_selector_ranges(const struct traza_ctf2 *ctf2,
						struct json_object *json, bool required,
						struct traza_range_set *out)
{
	const char *key = "selector-field-ranges";
	struct json_object *ranges = NULL;

	TRAZA_TRY(traza_ctf2_get(ctf2, json, key, required, json_type_array, &ranges));
	return ranges ? traza_ctf2_ranges(ctf2, ranges, key, out) : NULL;
}

/* One member of a structure, or one option of a variant. */
static struct traza_error *read_member(struct traza_ctf2 *ctf2, struct json_object *json,
				       struct traza_shape *parent)
{
	bool is_option = parent->class.kind == TRAZA_FIELD_VARIANT;
	struct traza_shape_member member = { 0 };
	const char *outer = ctf2->member;

	TRAZA_TRY(traza_ctf2_expect(ctf2, json, is_option ? "option" : "member", json_type_object));
	TRAZA_TRY(traza_ctf2_string(ctf2, json, "name", !is_option, &member.name));
	member.spelling = member.name;
	ctf2->member = member.name ? member.name : outer;
	TRAZA_TRY(traza_ctf2_check(
		ctf2, json,
		is_option ? "name field-class selector-field-ranges attributes extensions "
			  : "name field-class attributes extensions "));
	TRAZA_TRY(read_selector_ranges(ctf2, json, is_option, &member.selected_by));
	TRAZA_TRY(traza_ctf2_field(ctf2, json, "field-class", TRAZA_REQUIRED, &member.shape));
	ctf2->member = outer;
	return traza_shape_add_member(ctf2->draft, parent, ctf2->fragment, member);
}

static struct traza_error *read_members(struct traza_ctf2 *ctf2, struct json_object *json,
					const char *key, bool required, struct traza_shape *shape)
{
	struct json_object *array = NULL;

	TRAZA_TRY(traza_ctf2_get(ctf2, json, key, required, json_type_array, &array));
	for (size_t i = 0; array && i < json_object_array_length(array); i++)
		TRAZA_TRY(read_member(ctf2, json_object_array_get_idx(array, i), shape));
	return required && !shape->member_count ? traza_ctf2_error(ctf2, "'%s' is empty", key)
						: NULL;
}

static struct traza_error *read_element(struct traza_ctf2 *ctf2, struct json_object *json,
					const char *key, struct traza_shape *shape)
{
	struct traza_shape *element = NULL;

	TRAZA_TRY(traza_ctf2_field(ctf2, json, key, TRAZA_REQUIRED, &element));
	return traza_shape_set_element(ctf2->draft, shape, element);
}

static struct traza_error *read_group(struct traza_ctf2 *ctf2, struct json_object *json,
				      unsigned int group, struct traza_shape *shape)
{
	static const char *const encodings[] = { "utf-8",    "utf-16be", "utf-16le",
						 "utf-32be", "utf-32le", NULL };
	struct traza_field_class *class = &shape->class;
	struct json_object *unused;
	int encoding = TRAZA_UTF8;

	switch (group) {
	case FIXED:
		return read_fixed(ctf2, json, class);
	case SIGNED:
		class->is_signed = true;
		return NULL;
	case NUMBER:
		return read_number(ctf2, json, class);
	case FLAGS:
		return read_mappings(ctf2, json, "flags", TRAZA_REQUIRED, class);
	case ROLES:
		return read_roles(ctf2, json, class);
	case ENCODING:
		TRAZA_TRY(traza_ctf2_word(ctf2, json, "encoding", TRAZA_OPTIONAL, encodings,
					  &encoding));
		class->encoding = (uint8_t)encoding;
		return NULL;
	case MEDIA:
		return traza_ctf2_get(ctf2, json, "media-type", TRAZA_OPTIONAL, json_type_string,
				      &unused);
	case LENGTH:
		return traza_ctf2_unsigned(ctf2, json, "length", TRAZA_REQUIRED, &class->length);
	case LENGTH_FIELD:
		return read_location(ctf2, json, "length-field-location", shape);
	case ALIGNED:
		return read_alignment(ctf2, json, "minimum-alignment", class);
	case ELEMENT:
		return read_element(ctf2, json, "element-field-class", shape);
	case MEMBERS:
		return read_members(ctf2, json, "member-classes", TRAZA_OPTIONAL, shape);
	case SELECTOR:
		return read_location(ctf2, json, "selector-field-location", shape);
	case CONTENT:
		TRAZA_TRY(read_selector_ranges(ctf2, json, TRAZA_OPTIONAL, &shape->selected_by));
		return read_element(ctf2, json, "field-class", shape);
	default:
		return read_members(ctf2, json, "options", TRAZA_REQUIRED, shape);
	}
}

static struct traza_error *read_type(const struct traza_ctf2 *ctf2, struct json_object *json,
				     int *index)
{
	const char *names[TRAZA_COUNT(types) + 1] = { 0 };

	for (size_t i = 0; i < TRAZA_COUNT(types); i++)
		names[i] = types[i].name;
	return traza_ctf2_word(ctf2, json, "type", TRAZA_REQUIRED, names, index);
}

struct traza_error *traza_ctf2_field(struct traza_ctf2 *ctf2, struct json_object *object,
				     const char *key, bool required, struct traza_shape **out)
{
	struct json_object *json = json_object_object_get(object, key);
	int index = 0;

	if (json_object_is_type(json, json_type_string)) {
		const char *name = json_object_get_string(json);

		*out = traza_table_get(&ctf2->draft->names, ctf2, name, strlen(name));
		return *out ? NULL
			    : traza_ctf2_error(ctf2,
					       "the alias '%.80s' is not declared before this use",
					       name);
	}
	TRAZA_TRY(traza_ctf2_get(ctf2, object, key, required, json_type_object, &json));
	if (!json)
		return NULL;
	TRAZA_TRY(read_type(ctf2, json, &index));
	TRAZA_TRY(traza_ctf2_check(ctf2, json, types[index].properties));
	TRAZA_NEED(*out = traza_shape_new(ctf2->draft, types[index].kind, ctf2->fragment));
	for (unsigned int groups = types[index].groups; groups; groups &= groups - 1)
		TRAZA_TRY(read_group(ctf2, json, groups & -groups, *out));
	return NULL;
}

struct traza_error *traza_ctf2_add_alias(struct traza_ctf2 *ctf2, const char *name,
					 struct traza_shape *shape)
{
	void **known = traza_table_put(&ctf2->draft->names, ctf2, name, strlen(name));

	TRAZA_NEED(known);
	if (*known)
		return traza_ctf2_error(ctf2, "the alias '%.80s' is declared twice", name);
	*known = shape;
	return NULL;
}
