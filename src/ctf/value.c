#include "ctf/value.h"

#include "ctf/bits.h"

struct traza_value traza_value_element(const struct traza_value *array, uint32_t index)
{
	const struct traza_field_class *class = array->class->element;

	if (!array->packed)
		return array->items[index];

	uint64_t position = array->first_bit + index * traza_field_stride(class);

	return (struct traza_value){ .class = class,
				     .u = traza_bits_read(array->bytes, position, class) };
}

int traza_field_member(const struct traza_field_class *class, const char *name)
{
	for (uint32_t i = 0; class && i < class->member_count; i++) {
		const char *member = class->members[i].name;

		if (member && member[0] == name[0] && strcmp(member, name) == 0)
			return (int)i;
	}
	return -1;
}

static bool has_label(const struct traza_value *value, const struct traza_mapping *mapping)
{
	if (value->class->kind != TRAZA_FIELD_BIT_ARRAY)
		return traza_mapping_contains(mapping, value->class->is_signed, value->u);
	for (size_t i = 0; i < mapping->range_count; i++) {
		const struct traza_range *range = &mapping->ranges[i];

		if (range->low < 64 &&
		    (value->u & traza_bits_mask(MIN(range->high, 63) + 1)) >> range->low)
			return true;
	}
	return false;
}

static const char *look_up(const struct traza_mappings *mappings, uint64_t key)
{
	for (size_t low = 0, high = mappings->index_count; low < high;) {
		size_t middle = low + (high - low) / 2;
		const struct traza_choice *choice = &mappings->index[middle];

		if (key < choice->low)
			high = middle;
		else if (key > choice->high)
			low = middle + 1;
		else
			return mappings->items[choice->option].label;
	}
	return NULL;
}

const char *traza_value_next_label(const struct traza_value *value, size_t *place)
{
	const struct traza_mappings *mappings = value->class ? value->class->mappings : NULL;

	if (mappings && mappings->index)
		return (*place)++ ? NULL : look_up(mappings, value->u ^ mappings->bias);
	while (mappings && *place < mappings->count) {
		const struct traza_mapping *mapping = &mappings->items[(*place)++];

		if (has_label(value, mapping))
			return mapping->label;
	}
	return NULL;
}

const char *traza_value_label(const struct traza_value *value, size_t number)
{
	size_t place = 0;
	const char *label = traza_value_next_label(value, &place);

	for (; label && number; number--)
		label = traza_value_next_label(value, &place);
	return label;
}
