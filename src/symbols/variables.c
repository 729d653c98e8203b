#include "symbols/variables.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "symbols/spelling.h"

#define MAX_DIMENSIONS 16
#define MAX_STEPS 4096 /* unions in unions multiply the ways down */

struct descent {
	struct traza_text *out;
	int steps;
};

static bool follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *to)
{
	Dwarf_Attribute attribute;

	return libdw.dwarf_formref_die(libdw.dwarf_attr_integrate(die, name, &attribute), to);
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	if (!follow(die, DW_AT_type, type))
		return false;
	follow(type, DW_AT_signature, type); /* It may be defined in a unit of its own. */
	return true;
}

static bool number_of(Dwarf_Die *die, unsigned int name, Dwarf_Word *value)
{
	Dwarf_Attribute attribute;

	return libdw.dwarf_formudata(libdw.dwarf_attr(die, name, &attribute), value) == 0;
}

/* Returns the number of dimensions. An unknown length is 0. */
static size_t read_lengths(Dwarf_Die *array, Dwarf_Word lengths[MAX_DIMENSIONS])
{
	size_t count = 0;
	Dwarf_Die range;

	if (libdw.dwarf_child(array, &range) != 0)
		return 0;
	do {
		Dwarf_Word *length = &lengths[count++];

		if (!number_of(&range, DW_AT_count, length))
			*length = number_of(&range, DW_AT_upper_bound, length) ? *length + 1 : 0;
	} while (count < MAX_DIMENSIONS && libdw.dwarf_siblingof(&range, &range) == 0);
	return count;
}

static bool is_alias(int tag)
{
	return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
	       tag == DW_TAG_atomic_type;
}

/*
 * 0 if it is not known. dwarf_aggregate_size() fails on an array that dwz has moved, since that
 * unit names no language to tell where indexes start.
 */
static uint64_t size_of(const Dwarf_Die *start)
{
	Dwarf_Word lengths[MAX_DIMENSIONS], size;
	Dwarf_Die type = *start;
	uint64_t elements = 1;

	for (int depth = 0; depth < TRAZA_DEBUG_MAX_DEPTH; depth++) {
		int tag = libdw.dwarf_tag(&type);

		if (tag != DW_TAG_array_type && !is_alias(tag))
			return libdw.dwarf_aggregate_size(&type, &size) == 0 ? elements * size : 0;
		for (size_t i = tag == DW_TAG_array_type ? read_lengths(&type, lengths) : 0;
		     i-- > 0;)
			elements *= lengths[i];
		if (!type_of(&type, &type))
			break;
	}
	return 0;
}

/* 0 unless @die is at one fixed address. */
static uint64_t address_of(Dwarf_Die *die)
{
	Dwarf_Attribute location, operand;
	Dwarf_Addr address;
	Dwarf_Op *ops;
	size_t count;

	if (!libdw.dwarf_attr(die, DW_AT_location, &location) ||
	    libdw.dwarf_getlocation(&location, &ops, &count) != 0 || count != 1)
		return 0;
	if (ops->atom == DW_OP_addr)
		return ops->number;
	if ((ops->atom == DW_OP_addrx || ops->atom == DW_OP_GNU_addr_index) &&
	    libdw.dwarf_getlocation_attr(&location, ops, &operand) == 0 &&
	    libdw.dwarf_formaddr(&operand, &address) == 0)
		return address;
	return 0;
}

static void index_variables(struct traza_extents *variables, Dwarf_Die *parent,
			    int depth) // NOLINT(misc-no-recursion)
{
	Dwarf_Die die, type;

	if (depth > TRAZA_DEBUG_MAX_DEPTH || libdw.dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = libdw.dwarf_tag(&die);
		uint64_t start = tag == DW_TAG_variable ? address_of(&die) : 0;

		if (start && type_of(&die, &type))
			traza_extents_add(variables, (struct traza_extent){
							     start, start + size_of(&type), die });
		else if (traza_debug_is_scope(tag))
			index_variables(variables, &die, depth + 1);
	} while (libdw.dwarf_siblingof(&die, &die) == 0);
}

static bool is_lock(Dwarf_Die *type)
{
	static const char *const patterns[] = {
		"pthread_*_t", "sem_t",	   "mtx_t",   "cnd_t",	"__gthread_*_t",
		"Mutex<*",     "RwLock<*", "Condvar", "sync.*", "runtime.mutex",
	};
	const char *name = libdw.dwarf_diename(type);

	for (size_t i = 0; name && i < TRAZA_COUNT(patterns); i++) {
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	}
	return false;
}

/* As the members of libstdc++, libc++ and libc are. */
static bool is_reserved(const char *name)
{
	return name[0] == '_' && (name[1] == '_' || (isupper((uint8_t)name[1]) && name[2] == '_'));
}

static bool descend(struct descent *descent, Dwarf_Die type, uint64_t offset);

static bool descend_array(struct descent *descent, Dwarf_Die *array,
			  uint64_t offset) // NOLINT(misc-no-recursion)
{
	Dwarf_Word lengths[MAX_DIMENSIONS];
	size_t count = read_lengths(array, lengths);
	Dwarf_Die element;
	uint64_t size = type_of(array, &element) ? size_of(&element) : 0;

	/* An array of bytes is room for an object of some other type. */
	for (size_t i = 0; size > 1 && i < count; i++) {
		uint64_t stride = size;

		for (size_t inner = i + 1; inner < count; inner++)
			stride *= lengths[inner];
		if (!stride)
			break;
		traza_text_printf(descent->out, "[%" PRIu64 "]", offset / stride);
		offset %= stride;
		if (i + 1 == count)
			return descend(descent, element, offset);
	}
	if (offset)
		traza_text_printf(descent->out, "+0x%" PRIx64, offset);
	return false;
}

/* Whether @member, or base class, holds *@offset. If so, makes that relative to it. */
static bool holds(Dwarf_Die *member, uint64_t *offset, Dwarf_Die *type)
{
	int tag = libdw.dwarf_tag(member);
	Dwarf_Attribute attribute;
	Dwarf_Word start = 0;

	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
	    libdw.dwarf_attr(member, DW_AT_declaration, &attribute) ||
	    libdw.dwarf_attr(member, DW_AT_bit_size, &attribute) || !type_of(member, type))
		return false;
	if (libdw.dwarf_attr(member, DW_AT_data_member_location, &attribute) &&
	    !number_of(member, DW_AT_data_member_location, &start))
		return false;
	if (*offset < start || *offset - start >= size_of(type))
		return false;
	*offset -= start;
	return true;
}

/* Members overlap in a union, and with an empty base. The one that leads to a lock is meant. */
static bool descend_members(struct descent *descent, Dwarf_Die *parent,
			    uint64_t offset) // NOLINT(misc-no-recursion)
{
	TRAZA_AUTO(text) struct traza_text first = { 0 };
	struct traza_text *out = descent->out;
	size_t length = out->length;
	bool any = false;
	Dwarf_Die member, type;

	for (int end = libdw.dwarf_child(parent, &member); end == 0 && !out->failed;
	     end = libdw.dwarf_siblingof(&member, &member)) {
		const char *name = libdw.dwarf_diename(&member);
		uint64_t inside = offset;

		if (!holds(&member, &inside, &type))
			continue;
		if (name && !is_reserved(name))
			traza_text_printf(out, ".%s", name);
		if (descend(descent, type, inside))
			return true;
		if (!first.length)
			traza_text_add(&first, out->data + length);
		any = true;
		out->data[out->length = length] = '\0';
	}
	traza_text_add(out, traza_text_string(&first));
	if (!any && offset)
		traza_text_printf(out, "+0x%" PRIx64, offset);
	return false;
}

/* Adds the way to @offset within @type. Returns whether it ends at a lock. */
static bool descend(struct descent *descent, Dwarf_Die type,
		    uint64_t offset) // NOLINT(misc-no-recursion)
{
	while (descent->steps++ < MAX_STEPS && !is_lock(&type)) {
		switch (libdw.dwarf_tag(&type)) {
		case DW_TAG_array_type:
			return descend_array(descent, &type, offset);
		case DW_TAG_structure_type:
		case DW_TAG_class_type:
		case DW_TAG_union_type:
			return descend_members(descent, &type, offset);
		default:
			if (!is_alias(libdw.dwarf_tag(&type)) || !type_of(&type, &type))
				return false;
		}
	}
	return descent->steps <= MAX_STEPS;
}

static bool spell_by_type(struct traza_text *out, struct traza_debug *debug, uint64_t address)
{
	traza_debug_index(debug);
	if (!debug->variables.sorted) {
		for (size_t i = 0; i < debug->unit_count; i++)
			index_variables(&debug->variables, &debug->units[i].tree, 0);
		traza_extents_sort(&debug->variables);
	}
	address -= debug->bias;

	struct traza_extent *variable = traza_extents_find(&debug->variables, address);
	size_t length = out->length;
	Dwarf_Die type;

	if (variable)
		traza_spell_die(out, &variable->die);
	if (!variable || out->length == length)
		return false;
	if (type_of(&variable->die, &type))
		descend(&(struct descent){ out }, type, address - variable->start);
	return true;
}

void traza_variable_spell(struct traza_text *out, struct traza_debug *debug, uint64_t address)
{
	if (spell_by_type(out, debug, address))
		return;

	const struct traza_extent *symbol = traza_debug_symbol(debug, address);

	if (!symbol)
		return;
	traza_spell_symbol(out, symbol->symbol);
	if (address > symbol->start)
		traza_text_printf(out, "+0x%" PRIx64, address - symbol->start);
}
