#include "preload/cfi.h"

#include "preload/dwarf.h"

#define TABLE_ENCODING 0x3b /* signed 32 bits from the header: all that linkers write */
#define REMEMBERED_MAX 8
#define OP_DEREF 0x06
#define OP_BREG0 0x70

enum {
	CFA_NOP,
	CFA_SET_LOC,
	CFA_ADVANCE_LOC1,
	CFA_ADVANCE_LOC2,
	CFA_ADVANCE_LOC4,
	CFA_OFFSET_EXTENDED,
	CFA_RESTORE_EXTENDED,
	CFA_UNDEFINED,
	CFA_SAME_VALUE,
	CFA_REGISTER,
	CFA_REMEMBER_STATE,
	CFA_RESTORE_STATE,
	CFA_DEF_CFA,
	CFA_DEF_CFA_REGISTER,
	CFA_DEF_CFA_OFFSET,
	CFA_DEF_CFA_EXPRESSION,
	CFA_EXPRESSION,
	CFA_OFFSET_EXTENDED_SF,
	CFA_DEF_CFA_SF,
	CFA_DEF_CFA_OFFSET_SF,
	CFA_VAL_OFFSET,
	CFA_VAL_OFFSET_SF,
	CFA_VAL_EXPRESSION,
	CFA_NEGATE_RA_STATE = 0x2d,
	CFA_GNU_ARGS_SIZE,
	/* These have an operand in their low six bits. */
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
};

struct machine {
	/* From the CIE. */
	uint64_t code_unit;
	uint64_t data_unit;
	uint64_t ra_register;
	uint8_t encoding;
	bool augmented;

	uintptr_t location;
	struct traza_cfi_rule rule;
	struct traza_cfi_rule initial;
	struct traza_cfi_rule remembered[REMEMBERED_MAX];
	unsigned int depth;
};

static uint8_t base_of(uint64_t number)
{
	return number == TRAZA_CFI_SP	? TRAZA_CFI_FROM_SP
	       : number == TRAZA_CFI_FP ? TRAZA_CFI_FROM_FP
					: TRAZA_CFI_UNKNOWN;
}

static void save(struct machine *machine, uint64_t number, uint8_t base, uint64_t offset)
{
	if ((int64_t)offset != (int16_t)offset)
		base = TRAZA_CFI_UNKNOWN;
	if (number == TRAZA_CFI_FP) {
		machine->rule.fp_base = base;
		machine->rule.fp_offset = (int16_t)offset;
	} else if (number == TRAZA_CFI_SP) {
		machine->rule.sp_saved = base == TRAZA_CFI_FROM_CFA;
		machine->rule.sp_offset = (int16_t)offset;
	} else if (number == machine->ra_register) {
		machine->rule.ra_base = base;
		machine->rule.ra_offset = (int16_t)offset;
	}
}

static void restore(struct machine *machine, uint64_t number)
{
	const struct traza_cfi_rule *initial = &machine->initial;

	if (number == TRAZA_CFI_FP)
		save(machine, number, initial->fp_base, (uint64_t)initial->fp_offset);
	else if (number == TRAZA_CFI_SP)
		machine->rule.sp_saved = false;
	else
		save(machine, number, initial->ra_base, (uint64_t)initial->ra_offset);
}

/* Knows "register + offset", perhaps dereferenced: signal frames and realigned stacks use those. */
static uint8_t read_expression(struct traza_dwarf *in, uint64_t *offset, bool *deref)
{
	struct traza_dwarf code = traza_dwarf_take(in, traza_dwarf_uleb(in));
	uint8_t base = base_of(traza_dwarf_fixed(&code, 1) - OP_BREG0);

	*offset = traza_dwarf_sleb(&code);
	*deref = traza_dwarf_more(&code);
	if (*deref && traza_dwarf_fixed(&code, 1) != OP_DEREF)
		return TRAZA_CFI_UNKNOWN;
	return code.failed || traza_dwarf_more(&code) ? TRAZA_CFI_UNKNOWN : base;
}

static void define_cfa(struct machine *machine, uint8_t op, struct traza_dwarf *in)
{
	struct traza_cfi_rule *rule = &machine->rule;
	uint64_t offset = (uint64_t)rule->cfa_offset;
	bool saved = false;

	if (op == CFA_DEF_CFA_EXPRESSION)
		rule->cfa_base = read_expression(in, &offset, &saved);
	if (op == CFA_DEF_CFA || op == CFA_DEF_CFA_SF || op == CFA_DEF_CFA_REGISTER)
		rule->cfa_base = base_of(traza_dwarf_uleb(in));
	if (op == CFA_DEF_CFA || op == CFA_DEF_CFA_OFFSET)
		offset = traza_dwarf_uleb(in);
	if (op == CFA_DEF_CFA_SF || op == CFA_DEF_CFA_OFFSET_SF)
		offset = traza_dwarf_sleb(in) * machine->data_unit;
	rule->cfa_offset = (int32_t)offset;
	rule->cfa_saved = saved;
}

/* An instruction whose first operand is a register. */
static void define_register(struct machine *machine, uint8_t op, struct traza_dwarf *in)
{
	uint64_t number = traza_dwarf_uleb(in);
	uint8_t base = TRAZA_CFI_UNKNOWN;
	uint64_t offset = 0;
	bool deref;

	switch (op) {
	case CFA_RESTORE_EXTENDED:
		restore(machine, number);
		return;
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SF:
		base = TRAZA_CFI_FROM_CFA;
		offset = traza_dwarf_leb(in, op == CFA_OFFSET_EXTENDED_SF) * machine->data_unit;
		break;
	case CFA_SAME_VALUE:
		base = TRAZA_CFI_SAME;
		break;
	case CFA_EXPRESSION:
	case CFA_VAL_EXPRESSION:
		base = read_expression(in, &offset, &deref);
		if (deref || op == CFA_VAL_EXPRESSION)
			base = TRAZA_CFI_UNKNOWN;
		break;
	case CFA_REGISTER:
	case CFA_VAL_OFFSET:
	case CFA_VAL_OFFSET_SF:
		traza_dwarf_uleb(in);
		break;
	case CFA_UNDEFINED:
		break;
	default:
		in->failed = true;
	}
	save(machine, number, base, offset);
}

static void advance(struct machine *machine, uint64_t units)
{
	machine->location += (uintptr_t)(units * machine->code_unit);
}

static void execute_extended(struct machine *machine, uint8_t op, struct traza_dwarf *in)
{
	switch (op) {
	case CFA_NOP:
	case CFA_NEGATE_RA_STATE: /* every return address is stripped anyway */
		break;
	case CFA_GNU_ARGS_SIZE:
		traza_dwarf_uleb(in);
		break;
	case CFA_SET_LOC:
		machine->location = traza_dwarf_pointer(in, machine->encoding);
		break;
	case CFA_ADVANCE_LOC1:
	case CFA_ADVANCE_LOC2:
	case CFA_ADVANCE_LOC4:
		advance(machine, traza_dwarf_fixed(in, 1U << (op - CFA_ADVANCE_LOC1)));
		break;
	case CFA_REMEMBER_STATE:
		in->failed |= machine->depth == REMEMBERED_MAX;
		if (!in->failed)
			machine->remembered[machine->depth++] = machine->rule;
		break;
	case CFA_RESTORE_STATE:
		in->failed |= machine->depth == 0;
		if (!in->failed)
			machine->rule = machine->remembered[--machine->depth];
		break;
	case CFA_DEF_CFA ... CFA_DEF_CFA_EXPRESSION:
	case CFA_DEF_CFA_SF:
	case CFA_DEF_CFA_OFFSET_SF:
		define_cfa(machine, op, in);
		break;
	default:
		define_register(machine, op, in);
	}
}

static bool run(struct machine *machine, struct traza_dwarf in, uintptr_t pc)
{
	while (traza_dwarf_more(&in) && machine->location <= pc) {
		uint8_t op = (uint8_t)traza_dwarf_fixed(&in, 1);
		uint8_t operand = op & 0x3f;

		if (op >= CFA_RESTORE)
			restore(machine, operand);
		else if (op >= CFA_OFFSET)
			save(machine, operand, TRAZA_CFI_FROM_CFA,
			     traza_dwarf_uleb(&in) * machine->data_unit);
		else if (op >= CFA_ADVANCE_LOC)
			advance(machine, operand);
		else
			execute_extended(machine, op, &in);
	}
	return !in.failed;
}

static struct traza_dwarf open_at(const struct traza_cfi_tables *tables, uintptr_t at)
{
	struct traza_dwarf in = { tables->low, tables->high };

	traza_dwarf_take(&in, at - (uintptr_t)tables->low);
	return in;
}

/* The bytes of a CIE or an FDE, after its length. */
static struct traza_dwarf open_entry(const struct traza_cfi_tables *tables, uintptr_t at)
{
	struct traza_dwarf in = open_at(tables, at);

	return traza_dwarf_take(&in, traza_dwarf_fixed(&in, 4));
}

static void read_augmentation(struct machine *machine, struct traza_dwarf letters,
			      struct traza_dwarf *in)
{
	uint64_t letter = traza_dwarf_fixed(&letters, 1);

	machine->augmented = letter == 'z';
	if (!machine->augmented) {
		in->failed |= letter != 0;
		return;
	}

	struct traza_dwarf data = traza_dwarf_take(in, traza_dwarf_uleb(in));

	while ((letter = traza_dwarf_fixed(&letters, 1))) {
		if (letter == 'R')
			machine->encoding = (uint8_t)traza_dwarf_fixed(&data, 1);
		else if (letter == 'P')
			traza_dwarf_pointer(&data, (uint8_t)traza_dwarf_fixed(&data, 1));
		else if (letter == 'L')
			traza_dwarf_fixed(&data, 1);
		else if (letter == 'S')
			machine->rule.signal = true;
	}
	in->failed |= data.failed;
}

static bool run_cie(struct machine *machine, struct traza_dwarf in)
{
	bool is_cie = traza_dwarf_fixed(&in, 4) == 0;
	uint64_t version = traza_dwarf_fixed(&in, 1);
	struct traza_dwarf letters = in;

	while (traza_dwarf_fixed(&in, 1))
		;
	machine->code_unit = traza_dwarf_uleb(&in);
	machine->data_unit = traza_dwarf_sleb(&in);
	machine->ra_register = version == 1 ? traza_dwarf_fixed(&in, 1) : traza_dwarf_uleb(&in);
	read_augmentation(machine, letters, &in);
	return is_cie && (version == 1 || version == 3) && run(machine, in, UINTPTR_MAX);
}

/* The address of the last FDE that starts at or before @pc, or 0. */
static uintptr_t search(const struct traza_cfi_tables *tables, uintptr_t pc)
{
	uintptr_t base = (uintptr_t)tables->header;
	struct traza_dwarf in = open_at(tables, base);
	uint8_t head[4];

	for (size_t i = 0; i < sizeof(head); i++)
		head[i] = (uint8_t)traza_dwarf_fixed(&in, 1);
	traza_dwarf_pointer(&in, head[1]);

	uint32_t high = (uint32_t)traza_dwarf_pointer(&in, head[2]);
	struct traza_dwarf table = traza_dwarf_take(&in, (uint64_t)high * 8);
	uintptr_t found = 0;

	if (table.failed || head[0] != 1 || head[3] != TABLE_ENCODING)
		return 0;
	for (uint32_t low = 0; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		int32_t row[2];

		memcpy(row, table.at + (size_t)middle * sizeof(row), sizeof(row));
		if (base + (uintptr_t)row[0] <= pc) {
			found = base + (uintptr_t)row[1];
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found;
}

struct traza_cfi_rule traza_cfi_find(const struct traza_cfi_tables *tables, uintptr_t pc)
{
	const struct traza_cfi_rule none = { 0 };
	struct machine machine = { .rule = { .fp_base = TRAZA_CFI_SAME,
					     .ra_base = TRAZA_CFI_SAME } };
	struct traza_dwarf fde = open_entry(tables, search(tables, pc));
	uintptr_t cie = (uintptr_t)fde.at;

	cie -= (uintptr_t)traza_dwarf_fixed(&fde, 4);
	if (fde.failed || !run_cie(&machine, open_entry(tables, cie)))
		return none;

	uintptr_t start = traza_dwarf_pointer(&fde, machine.encoding);
	uintptr_t length = traza_dwarf_pointer(&fde, machine.encoding & TRAZA_DWARF_FORMAT);

	if (machine.augmented)
		traza_dwarf_take(&fde, traza_dwarf_uleb(&fde));
	machine.initial = machine.rule;
	machine.location = start;
	if (pc - start >= length || !run(&machine, fde, pc))
		return none;
	machine.rule.into_function = (uint32_t)(pc - start);
	return machine.rule;
}
