#include "ctf/write/encode.h"

static void encode(struct traza_outlet *outlet, const struct traza_description *description,
		   const struct traza_value *value);

static void encode_float(struct traza_outlet *outlet, const struct traza_value *value)
{
	if (value->class->bits == 64) {
		traza_outlet_put(outlet, value->u, 64);
		return;
	}

	float narrow = (float)value->f;
	uint32_t bits;

	memcpy(&bits, &narrow, sizeof(bits));
	traza_outlet_put(outlet, bits, 32);
}

static void encode_string(struct traza_outlet *outlet, const struct traza_value *value)
{
	uint64_t zeros = 1;

	if (traza_described_as_char_array(value->class))
		zeros = value->class->length - value->count;
	traza_outlet_put_bytes(outlet, value->text, value->count);
	for (; zeros > sizeof(uint64_t); zeros -= sizeof(uint64_t))
		traza_outlet_put(outlet, 0, 64);
	if (zeros)
		traza_outlet_put(outlet, 0, (unsigned int)zeros * 8);
}

static bool is_already_encoded(const struct traza_value *array)
{
	const struct traza_field_class *element = array->class->element;

	return array->packed && !array->first_bit && element->kind == TRAZA_FIELD_INTEGER &&
	       element->bits % 8 == 0 && element->bits == traza_described_bits(element) &&
	       element->bits % element->alignment == 0 && !element->reversed &&
	       (!element->big_endian || element->bits == 8);
}

static void encode_array(struct traza_outlet *outlet, const struct traza_description *description,
			 const struct traza_value *array)
{
	if (is_already_encoded(array)) {
		traza_outlet_put_bytes(outlet, array->bytes,
				       (size_t)array->count * (array->class->element->bits / 8));
		return;
	}
	for (uint32_t i = 0; i < array->count; i++) {
		struct traza_value element = traza_value_element(array, i);

		encode(outlet, description, &element);
	}
}

/* TSDL gives a variant no alignment, and so none to an array of variants. */
static bool is_aligned(const struct traza_description *description,
		       const struct traza_field_class *class)
{
	while (class->element && !traza_description_has_prefix(description, class->element))
		class = class->element;
	return class->kind != TRAZA_FIELD_VARIANT;
}

static void encode(struct traza_outlet *outlet, const struct traza_description *description,
		   const struct traza_value *value)
{
	const struct traza_field_class *class = value->class;

	if (traza_description_has_prefix(description, class))
		traza_outlet_put(outlet, value->count, TRAZA_PREFIX_BITS);
	switch (class->kind) {
	case TRAZA_FIELD_INTEGER:
	case TRAZA_FIELD_VARINT:
	case TRAZA_FIELD_BIT_ARRAY:
		traza_outlet_put(outlet, value->u, traza_described_bits(class));
		break;
	case TRAZA_FIELD_BOOL:
		traza_outlet_put(outlet, value->u != 0, 8);
		break;
	case TRAZA_FIELD_FLOAT:
		encode_float(outlet, value);
		break;
	case TRAZA_FIELD_STRING:
	case TRAZA_FIELD_STATIC_STRING:
	case TRAZA_FIELD_DYNAMIC_STRING:
		encode_string(outlet, value);
		break;
	case TRAZA_FIELD_STATIC_BLOB:
	case TRAZA_FIELD_DYNAMIC_BLOB:
		traza_outlet_put_bytes(outlet, value->bytes, value->count);
		break;
	case TRAZA_FIELD_STRUCT:
		outlet->unused_bits = 0;
		for (uint32_t i = 0; i < class->member_count; i++) {
			if (!class->members[i].class->hidden)
				encode(outlet, description, &value->items[i]);
		}
		break;
	case TRAZA_FIELD_STATIC_ARRAY:
	case TRAZA_FIELD_DYNAMIC_ARRAY:
		if (outlet->unused_bits && is_aligned(description, class))
			outlet->unused_bits = 0;
		encode_array(outlet, description, value);
		break;
	case TRAZA_FIELD_OPTIONAL:
	case TRAZA_FIELD_VARIANT:
		if (class->kind == TRAZA_FIELD_VARIANT || value->count)
			encode(outlet, description, value->items);
		break;
	}
}

void traza_encode(struct traza_outlet *outlet, const struct traza_description *description,
		  const struct traza_value *scope)
{
	if (scope->class && !scope->class->hidden)
		encode(outlet, description, scope);
}
