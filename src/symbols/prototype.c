#include "symbols/prototype.h"

#include <string.h>

#include "symbols/libdw.h"

#define LARGEST_IN_REGISTERS 16

struct type {
	enum traza_argument_kind kind;
	uint64_t size; /* 0 if it is no number or pointer */
	uint64_t aggregate_size;
	bool is_void;
};

static bool follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;

	return libdw.dwarf_formref_die(libdw.dwarf_attr_integrate(die, name, &attribute), out);
}

static bool has(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return libdw.dwarf_attr_integrate(die, name, &attribute);
}

static uint64_t number(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value = 0;

	libdw.dwarf_formudata(libdw.dwarf_attr_integrate(die, name, &attribute), &value);
	return value;
}

/* The type of @die, without typedefs and qualifiers. Returns false for void. */
static bool bare_type(Dwarf_Die *die, Dwarf_Die *out)
{
	return follow(die, DW_AT_type, out) && libdw.dwarf_peel_type(out, out) == 0;
}

static bool points_to_char(Dwarf_Die *pointer)
{
	Dwarf_Die target;

	return bare_type(pointer, &target) && libdw.dwarf_tag(&target) == DW_TAG_base_type &&
	       strcmp(libdw.dwarf_diename(&target) ?: "", "char") == 0;
}

static struct type base_type(Dwarf_Die *die, uint64_t size)
{
	switch (number(die, DW_AT_encoding)) {
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return (struct type){ TRAZA_ARGUMENT_SIGNED, size };
	case DW_ATE_float:
		return (struct type){ TRAZA_ARGUMENT_FLOAT, size };
	case DW_ATE_complex_float:
		return (struct type){ 0 };
	default:
		return (struct type){ TRAZA_ARGUMENT_UNSIGNED, size };
	}
}

static struct type type_of(Dwarf_Die *die)
{
	Dwarf_Die type, under;
	Dwarf_Word size = 0;

	if (!bare_type(die, &type))
		return (struct type){ .is_void = true };
	libdw.dwarf_aggregate_size(&type, &size);
	switch (libdw.dwarf_tag(&type)) {
	case DW_TAG_base_type:
		return base_type(&type, size);
	case DW_TAG_enumeration_type:
		return bare_type(&type, &under) ? base_type(&under, size)
						: (struct type){ TRAZA_ARGUMENT_SIGNED, size };
	case DW_TAG_pointer_type:
		return (struct type){ points_to_char(&type) ? TRAZA_ARGUMENT_STRING
							    : TRAZA_ARGUMENT_HEX,
				      size };
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return (struct type){ TRAZA_ARGUMENT_HEX, size };
	default:
		return (struct type){ .aggregate_size = MAX(size, 1) };
	}
}

/* Counts the parameters of @function that have @attribute, or all if that is 0. */
static size_t each_parameter(Dwarf_Die *function, unsigned int attribute,
			     struct traza_parameters *out)
{
	size_t count = 0;
	Dwarf_Die die;

	for (int end = libdw.dwarf_child(function, &die); !end;
	     end = libdw.dwarf_siblingof(&die, &die)) {
		int tag = libdw.dwarf_tag(&die);

		/* What a template's pack holds is not followed. */
		if (tag == DW_TAG_GNU_formal_parameter_pack)
			break;
		if (tag != DW_TAG_formal_parameter || (attribute && !has(&die, attribute)))
			continue;
		count++;
		if (out) {
			struct type type = type_of(&die);

			traza_parameters_add(out, libdw.dwarf_diename(&die), type.kind, type.size);
		}
	}
	return count;
}

static bool is_c(int language)
{
	enum {
		C17 = 0x2c
	};

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == C17;
}

static bool is_cxx(int language)
{
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

bool traza_prototype_read(struct traza_lines *lines, uint64_t address, bool result,
			  struct traza_parameters *out)
{
	Dwarf_Die unit, code, declared;

	if (!traza_lines_subprogram(lines, address, &unit, &code))
		return false;
	if (!follow(&code, DW_AT_abstract_origin, &declared))
		declared = code;

	/* With link-time optimization, the declaration is in a unit of its own. */
	libdw.dwarf_cu_die(declared.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL);

	int language = libdw.dwarf_srclang(&unit);
	struct type returned = type_of(&declared);

	if ((!is_c(language) && !is_cxx(language)) ||
	    number(&code, DW_AT_calling_convention) > DW_CC_normal)
		return false;
	if (result) {
		if (!returned.is_void)
			traza_parameters_add(out, "ret", returned.kind, returned.size);
		return true;
	}
	/* A compiler may drop an unused argument of a static function, and move the others up. */
	if (!has(&declared, DW_AT_external) &&
	    each_parameter(&code, DW_AT_location, NULL) != each_parameter(&declared, 0, NULL))
		return false;
	/* Whether a small class comes back in memory depends on its constructors. */
	out->large_result = returned.aggregate_size > LARGEST_IN_REGISTERS;
	if (returned.aggregate_size && !out->large_result && is_cxx(language))
		return false;
	each_parameter(&declared, 0, out);
	return true;
}
