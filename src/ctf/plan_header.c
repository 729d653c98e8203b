/* Finds the shapes of an event header: numbers at fixed places, and at most one variant. */
#include "ctf/plan.h"

#define MAX_HEADER_BITS ((uint64_t)(TRAZA_EVENT_SLACK - sizeof(uint64_t)) * 8)

struct survey {
	struct traza_layout *layout;
	struct traza_header_shape shape;
	uint32_t alignment; /* of the header, in bits */
	uint64_t position;
	bool has_order;

	const struct traza_field_class *tag;
	const struct traza_field_class *variant;
	uint32_t choice; /* of the variant, to follow */
};

static bool survey_number(struct survey *survey, const struct traza_field_class *class)
{
	struct traza_layout *layout = survey->layout;
	unsigned int first = survey->position % 8;

	if (class->reversed || first + class->bits > 64 ||
	    (survey->has_order && class->big_endian != layout->big_endian))
		return false;
	survey->has_order = true;
	layout->big_endian = class->big_endian;

	struct traza_header_field field = {
		.mask = traza_bits_mask(class->bits),
		.byte = (uint8_t)(survey->position / 8),
		.shift = (uint8_t)(class->big_endian ? 64 - first - class->bits : first),
	};

	survey->position += class->bits;
	if (class->slot && !survey->tag && !survey->variant && !class->is_signed) {
		survey->tag = class;
		layout->tag = field;
	}
	if (class->roles & TRAZA_ROLE_EVENT_CLASS_ID)
		survey->shape.id = field;
	if (!(class->roles & TRAZA_ROLE_TIMESTAMP))
		return true;
	if (survey->shape.timestamp.mask)
		return false;
	survey->shape.timestamp = field;
	return true;
}

static bool survey_class(struct survey *survey, const struct traza_field_class *class)
{
	survey->position = TRAZA_ALIGN_UP(survey->position, class->alignment);
	if (class->alignment > survey->alignment || survey->position > MAX_HEADER_BITS)
		return false;
	if (class->kind == TRAZA_FIELD_INTEGER)
		return survey_number(survey, class);
	if (class->kind == TRAZA_FIELD_STRUCT) {
		for (uint32_t i = 0; i < class->member_count; i++) {
			if (!survey_class(survey, class->members[i].class))
				return false;
		}
		return true;
	}
	if (class->kind != TRAZA_FIELD_VARIANT || survey->variant || !survey->tag ||
	    class->source_slot != survey->tag->slot || survey->choice >= class->choice_count)
		return false;

	const struct traza_choice *choice = &class->choices[survey->choice];

	survey->variant = class;
	survey->shape.low = choice->low;
	survey->shape.span = choice->high - choice->low;
	return survey_class(survey, class->members[choice->option].class);
}

/* Adds the bits of @field to *@bits, a little-endian word. False if some are past it. */
static bool add_bits(uint64_t *bits, struct traza_header_field field, bool big_endian)
{
	uint64_t word = field.mask << field.shift;

	if (big_endian)
		word = __builtin_bswap64(word);
	if (field.byte >= 8 || word << (field.byte * 8) >> (field.byte * 8) != word)
		return false;
	*bits |= word << (field.byte * 8);
	return true;
}

static uint64_t identity_of(const struct traza_layout *layout,
			    const struct traza_header_shape *shape)
{
	uint64_t bits = 0;
	bool near = add_bits(&bits, layout->tag, layout->big_endian) &&
		    add_bits(&bits, shape->id, layout->big_endian);

	return near && layout->alignment == 1 ? bits : 0;
}

void traza_plan_header(struct traza_layout *layout, const struct traza_field_class *header)
{
	layout->alignment = header ? MAX(header->alignment / 8, 1) : 1;
	for (uint32_t choice = 0; choice < TRAZA_MAX_SHAPES; choice++) {
		struct survey survey = {
			.layout = layout,
			.shape.span = UINT64_MAX,
			.alignment = layout->alignment * 8,
			.has_order = layout->shape_count > 0,
			.choice = choice,
		};

		if ((!header || survey_class(&survey, header)) && survey.position % 8 == 0) {
			survey.shape.bytes = (uint32_t)(survey.position / 8);
			survey.shape.identity = identity_of(layout, &survey.shape);
			layout->shapes[layout->shape_count++] = survey.shape;
		}
		if (!survey.variant)
			return;
	}
}
