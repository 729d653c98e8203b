#include "ctf/decode.h"

#include <inttypes.h>

#include "ctf/bits.h"
#include "ctf/unicode.h"

TRAZA_NOINLINE bool traza_decoder_fail(struct traza_decoder *decoder, enum traza_fault fault,
				       uint64_t detail)
{
	decoder->fault = fault;
	decoder->detail = detail;
	decoder->field = NULL;
	return false;
}

/* Whether @count pieces of @bits each are left. */
TRAZA_INLINE bool has_room(struct traza_decoder *decoder, uint64_t count, uint64_t bits)
{
	uint64_t need;

	if (__builtin_mul_overflow(count, bits, &need) ||
	    __builtin_add_overflow(need, decoder->position, &need))
		need = UINT64_MAX;
	return TRAZA_LIKELY(need <= decoder->end) ||
	       traza_decoder_fail(decoder, TRAZA_FAULT_SHORT, need);
}

TRAZA_INLINE void align(struct traza_decoder *decoder, const struct traza_field_class *class)
{
	decoder->position += -(decoder->origin + decoder->position) & (class->alignment - 1);
}

static void note_roles(struct traza_decoder *decoder, uint32_t roles, uint64_t value, uint64_t mask)
{
	struct traza_role_values *values = decoder->roles;

	value &= mask;
	values->seen |= roles;
	if (roles & TRAZA_ROLE_TIMESTAMP)
		decoder->clock = traza_clock_advance(decoder->clock, value, mask);
	if (roles & TRAZA_ROLE_EVENT_CLASS_ID)
		values->event_class_id = value;
	if (roles & TRAZA_ROLE_STREAM_CLASS_ID)
		values->stream_class_id = value;
	if (roles & TRAZA_ROLE_STREAM_ID)
		values->stream_id = value;
	if (roles & TRAZA_ROLE_TOTAL_LENGTH)
		values->total_bits = value;
	if (roles & TRAZA_ROLE_CONTENT_LENGTH)
		values->content_bits = value;
	if (roles & TRAZA_ROLE_PACKET_BEGIN)
		values->begin = decoder->clock;
	if (roles & TRAZA_ROLE_PACKET_END) {
		values->end = value;
		values->end_mask = mask;
	}
	if (roles & TRAZA_ROLE_DISCARDED) {
		values->discarded = value;
		values->discarded_mask = mask;
	}
	if (roles & TRAZA_ROLE_SEQUENCE_NUMBER)
		values->sequence_number = value;
}

static bool is_magic(const struct traza_decoder *decoder, uint32_t value)
{
	return value == TRAZA_PACKET_MAGIC ||
	       (decoder->magic_in_any_order && __builtin_bswap32(value) == TRAZA_PACKET_MAGIC);
}

/* Hands the @value of a number, which took @bits, to everything that wants it. */
TRAZA_INLINE bool take_number(struct traza_decoder *decoder, const struct traza_field_class *class,
			      uint64_t value, unsigned int bits, struct traza_value *out)
{
	if (out)
		*out = (struct traza_value){ .class = class, .u = value };
	if (class->slot)
		decoder->slots[class->slot] = value;
	if (TRAZA_LIKELY(!class->roles) || !decoder->roles)
		return true;
	if ((class->roles & TRAZA_ROLE_MAGIC) && !is_magic(decoder, (uint32_t)value))
		return traza_decoder_fail(decoder, TRAZA_FAULT_MAGIC, (uint32_t)value);
	note_roles(decoder, class->roles, value, traza_bits_mask(bits));
	return true;
}

/* Two fields that share a byte must agree on which end of it comes first. */
TRAZA_INLINE bool check_order(struct traza_decoder *decoder, const struct traza_field_class *class)
{
	if (TRAZA_UNLIKELY(decoder->position % 8) && !decoder->checked &&
	    class->big_endian != decoder->big_endian)
		return traza_decoder_fail(decoder, TRAZA_FAULT_BYTE_ORDER, 0);
	decoder->big_endian = class->big_endian;
	return true;
}

TRAZA_INLINE bool decode_fixed(struct traza_decoder *decoder, const struct traza_field_class *class,
			       struct traza_value *out)
{
	align(decoder, class);

	uint64_t position = decoder->position;

	if (TRAZA_UNLIKELY(position + class->bits > decoder->end))
		return traza_decoder_fail(decoder, TRAZA_FAULT_SHORT, position + class->bits);
	if (!check_order(decoder, class))
		return false;
	decoder->position = position + class->bits;
	return take_number(decoder, class, traza_bits_read(decoder->data, position, class),
			   class->bits, out);
}

static bool decode_varint(struct traza_decoder *decoder, const struct traza_field_class *class,
			  struct traza_value *out)
{
	uint64_t value = 0;
	unsigned int bits = 0;
	uint8_t byte;

	do {
		if (!has_room(decoder, 1, 8))
			return false;
		byte = decoder->data[decoder->position / 8];
		decoder->position += 8;
		/* The tenth byte has the 64th bit, and after it only that bit's extension. */
		if (bits == 63 && byte != 0 && byte != (class->is_signed ? 0x7f : 0x01))
			return traza_decoder_fail(decoder, TRAZA_FAULT_VARINT, 0);
		value |= (uint64_t)(byte & 0x7f) << bits;
		bits += 7;
	} while (byte & 0x80);
	if (class->is_signed && bits < 64 && (byte & 0x40))
		value |= UINT64_MAX << bits;
	return take_number(decoder, class, value, MIN(bits, 64), out);
}

/* Makes @out a view of @length bytes, or a copy if the data will not last. */
static bool take_bytes(struct traza_decoder *decoder, const struct traza_field_class *class,
		       const uint8_t *bytes, size_t length, struct traza_value *out)
{
	if (decoder->copy) {
		uint8_t *copy = traza_scratch_take(decoder->scratch, length + 2 * sizeof(uint64_t));

		if (!copy)
			return traza_decoder_fail(decoder, TRAZA_FAULT_NOMEM, 0);
		bytes = memcpy(copy, bytes, length);
	}
	*out = (struct traza_value){ .class = class, .bytes = bytes, .count = (uint32_t)length };
	return true;
}

static bool take_text(struct traza_decoder *decoder, const struct traza_field_class *class,
		      const uint8_t *bytes, size_t length, struct traza_value *out)
{
	if (class->encoding == TRAZA_UTF8)
		return take_bytes(decoder, class, bytes, length, out);

	char *text = traza_scratch_take(decoder->scratch, length / 2 * 3);

	if (!text)
		return traza_decoder_fail(decoder, TRAZA_FAULT_NOMEM, 0);
	length = traza_unicode_to_utf8(text, bytes, length, class->encoding);
	*out = (struct traza_value){ .class = class, .text = text, .count = (uint32_t)length };
	return true;
}

static bool decode_string(struct traza_decoder *decoder, const struct traza_field_class *class,
			  struct traza_value *out)
{
	const uint8_t *bytes = decoder->data + decoder->position / 8;
	size_t unit = traza_encoding_unit(class->encoding);
	size_t length = traza_unicode_length(bytes, (decoder->end - decoder->position) / 8, unit);

	if (!has_room(decoder, length + unit, 8))
		return false;
	decoder->position += (uint64_t)(length + unit) * 8;
	return !out || take_text(decoder, class, bytes, length, out);
}

/* A string or a blob of @length bytes. */
static bool decode_sized(struct traza_decoder *decoder, const struct traza_field_class *class,
			 uint64_t length, struct traza_value *out)
{
	const uint8_t *bytes = decoder->data + decoder->position / 8;

	if (!has_room(decoder, length, 8))
		return false;
	decoder->position += length * 8;
	if (traza_field_is_string(class)) {
		size_t unit = traza_encoding_unit(class->encoding);

		if (length & (unit - 1))
			return traza_decoder_fail(decoder, TRAZA_FAULT_CODE_UNITS, length);
		return !out || take_text(decoder, class, bytes,
					 traza_unicode_length(bytes, length, unit), out);
	}
	if ((class->roles & TRAZA_ROLE_UUID) && decoder->uuid &&
	    memcmp(bytes, decoder->uuid, TRAZA_UUID_BYTES) != 0)
		return traza_decoder_fail(decoder, TRAZA_FAULT_UUID, 0);
	return !out || take_bytes(decoder, class, bytes, length, out);
}

/* Gives @out room for @count values at *@items, which stays NULL if @out is. */
TRAZA_INLINE bool take_items(struct traza_decoder *decoder, const struct traza_field_class *class,
			     uint64_t count, struct traza_value *out, struct traza_value **items)
{
	if (TRAZA_UNLIKELY(count > TRAZA_MAX_EVENT_VALUES - decoder->values))
		return traza_decoder_fail(decoder, TRAZA_FAULT_VALUES, 0);
	decoder->values += (uint32_t)count;
	if (!out)
		return true;
	*items = traza_scratch_take(decoder->scratch, count * sizeof(**items));
	*out = (struct traza_value){ .class = class, .items = *items, .count = (uint32_t)count };
	return *items || traza_decoder_fail(decoder, TRAZA_FAULT_NOMEM, 0);
}

static bool decode_struct(struct traza_decoder *decoder, const struct traza_field_class *class,
			  struct traza_value *out)
{
	const struct traza_member *members = class->members;
	uint32_t count = class->member_count;
	struct traza_value *items = NULL;

	if (!take_items(decoder, class, count, out, &items))
		return false;
	for (uint32_t i = 0; i < count; i++) {
		const struct traza_field_class *member = members[i].class;
		struct traza_value *item = items ? &items[i] : NULL;

		if (TRAZA_LIKELY(traza_field_is_fixed(member)
					 ? decode_fixed(decoder, member, item)
					 : traza_decode(decoder, member, item)))
			continue;
		if (!decoder->field)
			decoder->field = members[i].name;
		return false;
	}
	return true;
}

/* An array of @count numbers, not 0, which need not be looked at one by one. */
static bool decode_packed(struct traza_decoder *decoder, const struct traza_field_class *class,
			  uint64_t count, struct traza_value *out)
{
	uint64_t start = decoder->position;
	uint64_t bits = (count - 1) * traza_field_stride(class->element) + class->element->bits;

	if (!has_room(decoder, 1, bits) || !check_order(decoder, class->element))
		return false;
	decoder->position += bits;
	if (!out)
		return true;
	if (!take_bytes(decoder, class, decoder->data + start / 8, (start % 8 + bits + 7) / 8, out))
		return false;
	out->count = (uint32_t)count;
	out->packed = true;
	out->first_bit = start % 8;
	return true;
}

static bool decode_array(struct traza_decoder *decoder, const struct traza_field_class *class,
			 uint64_t count, struct traza_value *out)
{
	const struct traza_field_class *element = class->element;
	struct traza_value *items = NULL;

	if (!has_room(decoder, count, element->min_bits))
		return false;
	if (count && traza_field_is_fixed(element) && !element->slot && !element->roles)
		return decode_packed(decoder, class, count, out);
	/* Past this, most elements would have to be empty: say so before taking any memory. */
	if (!element->min_bits && count > TRAZA_MAX_EMPTY_ELEMENTS &&
	    !has_room(decoder, count - TRAZA_MAX_EMPTY_ELEMENTS, 1))
		return false;
	if (!take_items(decoder, class, count, out, &items))
		return false;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t start = decoder->position;

		if (!traza_decode(decoder, element, items ? &items[i] : NULL))
			return false;
		if (decoder->position == start &&
		    ++decoder->empty_elements > TRAZA_MAX_EMPTY_ELEMENTS)
			return traza_decoder_fail(decoder, TRAZA_FAULT_EMPTY_ELEMENTS, 0);
	}
	return true;
}

/* A variant or an optional. */
static bool decode_choice(struct traza_decoder *decoder, const struct traza_field_class *class,
			  struct traza_value *out)
{
	uint64_t selector = decoder->slots[class->source_slot];
	int option = traza_field_select(class, selector);
	struct traza_value *content = NULL;

	if (class->kind == TRAZA_FIELD_OPTIONAL)
		return take_items(decoder, class, option == 0, out, &content) &&
		       (option < 0 || traza_decode(decoder, class->element, content));
	if (option < 0)
		return traza_decoder_fail(decoder, TRAZA_FAULT_SELECTOR, selector);
	if (!take_items(decoder, class, 1, out, &content))
		return false;
	if (out)
		out->count = (uint32_t)option;
	return traza_decode(decoder, class->members[option].class, content);
}

bool traza_decode(struct traza_decoder *decoder, const struct traza_field_class *class,
		  struct traza_value *out)
{
	if (!class) {
		if (out)
			out->class = NULL;
		return true;
	}
	align(decoder, class);
	if (TRAZA_UNLIKELY(decoder->position > decoder->end))
		return traza_decoder_fail(decoder, TRAZA_FAULT_SHORT, decoder->position);

	switch (class->kind) {
	case TRAZA_FIELD_STRUCT:
		return decode_struct(decoder, class, out);
	case TRAZA_FIELD_VARINT:
		return decode_varint(decoder, class, out);
	case TRAZA_FIELD_STRING:
		return decode_string(decoder, class, out);
	case TRAZA_FIELD_STATIC_STRING:
	case TRAZA_FIELD_STATIC_BLOB:
		return decode_sized(decoder, class, class->length, out);
	case TRAZA_FIELD_DYNAMIC_STRING:
	case TRAZA_FIELD_DYNAMIC_BLOB:
		return decode_sized(decoder, class, decoder->slots[class->source_slot], out);
	case TRAZA_FIELD_STATIC_ARRAY:
		return decode_array(decoder, class, class->length, out);
	case TRAZA_FIELD_DYNAMIC_ARRAY:
		return decode_array(decoder, class, decoder->slots[class->source_slot], out);
	case TRAZA_FIELD_OPTIONAL:
	case TRAZA_FIELD_VARIANT:
		return decode_choice(decoder, class, out);
	default:
		return decode_fixed(decoder, class, out);
	}
}

static struct traza_error *describe(const struct traza_decoder *decoder, const char *container)
{
	const enum traza_error_kind kind = TRAZA_ERR_CORRUPT;
	uint64_t detail = decoder->detail;

	switch (decoder->fault) {
	case TRAZA_FAULT_SHORT:
		return traza_error_new(kind, "it runs past the end of the %s", container);
	case TRAZA_FAULT_BYTE_ORDER:
		return traza_error_new(kind, "the byte order changes in the middle of a byte");
	case TRAZA_FAULT_VARINT:
		return traza_error_new(kind, "a variable-length integer has more than 64 bits");
	case TRAZA_FAULT_SELECTOR:
		return traza_error_new(kind, "the variant has no option for %" PRId64,
				       (int64_t)detail);
	case TRAZA_FAULT_CODE_UNITS:
		return traza_error_new(kind, "%" PRIu64 " bytes are not whole code units", detail);
	case TRAZA_FAULT_VALUES:
		return traza_error_new(kind, "it is past the limit of %" PRIu32 " values",
				       TRAZA_MAX_EVENT_VALUES);
	case TRAZA_FAULT_EMPTY_ELEMENTS:
		return traza_error_new(kind, "it is past the limit of %" PRIu32 " empty elements",
				       TRAZA_MAX_EMPTY_ELEMENTS);
	case TRAZA_FAULT_MAGIC:
		return traza_error_new(kind, "0x%08" PRIX64 " is not a packet's magic number",
				       detail);
	case TRAZA_FAULT_UUID:
		return traza_error_new(kind, "it is that of another trace");
	case TRAZA_FAULT_EVENT_CLASS:
		return traza_error_new(kind, "no event class has the id %" PRIu64, detail);
	case TRAZA_FAULT_EMPTY_EVENT:
		return traza_error_new(kind, "an event has no bits, so nothing can follow it");
	default:
		return traza_error_nomem();
	}
}

struct traza_error *traza_decoder_error(const struct traza_decoder *decoder, const char *container)
{
	struct traza_error *err = describe(decoder, container);

	return decoder->field ? traza_error_wrap(err, "field '%s'", decoder->field) : err;
}
