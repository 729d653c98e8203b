#include "symbols/unwind.h"

#include <string.h>

#include "symbols/libdw.h"

/* DWARF's numbers for the stack pointer and the frame pointer. */
#if defined(__x86_64__)
enum {
	STACK_REGISTER = 7,
	FRAME_REGISTER = 6
};
#elif defined(__i386__)
enum {
	STACK_REGISTER = 4,
	FRAME_REGISTER = 5
};
#else
enum {
	STACK_REGISTER = 31,
	FRAME_REGISTER = 29
}; /* arm64 */
#endif

#define WORD ((int)sizeof(long))
#define CACHE_BITS 12
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1) /* arm64 signs return addresses in the rest */

enum base {
	NO_CALLER,
	FROM_STACK,
	FROM_FRAME
};

/* The caller's stack pointer is a register plus @offset. Saved registers lie relative to that. */
struct rule {
	uint64_t address;
	int32_t offset;
	int32_t return_at; /* 0 if it is not on the stack */
	int32_t frame_at;  /* the same */
	enum base base;
};

static const struct rule by_frame_pointer = { 0, 2 * WORD, -WORD, -2 * WORD, FROM_FRAME };

struct traza_unwinder {
	Elf *elf;
	Dwarf_CFI *eh_frame;
	bool debug_tried;
	Dwarf *debug;
	struct rule cache[1 << CACHE_BITS];
};

struct traza_unwinder *traza_unwinder_new(const struct traza_image *image)
{
	struct traza_unwinder *unwinder = calloc(1, sizeof(*unwinder));

	if (unwinder && traza_libdw_load()) {
		unwinder->elf = image->elf;
		unwinder->eh_frame = libdw.dwarf_getcfi_elf(image->elf);
	}
	return unwinder;
}

void traza_unwinder_free(struct traza_unwinder *unwinder)
{
	if (unwinder && unwinder->eh_frame)
		libdw.dwarf_cfi_end(unwinder->eh_frame);
	if (unwinder && unwinder->debug)
		libdw.dwarf_end(unwinder->debug);
	free(unwinder);
}

/* Go has only .debug_frame. */
static Dwarf_Frame *find_frame(struct traza_unwinder *unwinder, uint64_t address)
{
	Dwarf_Frame *frame = NULL;

	if (unwinder->eh_frame &&
	    libdw.dwarf_cfi_addrframe(unwinder->eh_frame, address, &frame) == 0)
		return frame;
	if (unwinder->elf && !unwinder->debug_tried)
		unwinder->debug = libdw.dwarf_begin_elf(unwinder->elf, DWARF_C_READ, NULL);
	unwinder->debug_tried = true;

	Dwarf_CFI *table = unwinder->debug ? libdw.dwarf_getcfi(unwinder->debug) : NULL;

	return table && libdw.dwarf_cfi_addrframe(table, address, &frame) == 0 ? frame : NULL;
}

static int32_t saved_at(Dwarf_Frame *frame, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (libdw.dwarf_frame_register(frame, number, room, &ops, &count) != 0 || count != 2 ||
	    ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
		return 0;
	return (int32_t)ops[1].number;
}

static struct rule look_up(struct traza_unwinder *unwinder, uint64_t address)
{
	TRAZA_AUTO(heap) Dwarf_Frame *frame = find_frame(unwinder, address);
	Dwarf_Op *ops;
	size_t count;

	if (!frame)
		return by_frame_pointer;
	if (libdw.dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 ||
	    ops[0].atom != DW_OP_bregx ||
	    (ops[0].number != STACK_REGISTER && ops[0].number != FRAME_REGISTER))
		return (struct rule){ .base = NO_CALLER };
	return (struct rule){
		.offset = (int32_t)ops[0].number2,
		.return_at = saved_at(frame, libdw.dwarf_frame_info(frame, NULL, NULL, NULL)),
		.frame_at = saved_at(frame, FRAME_REGISTER),
		.base = ops[0].number == STACK_REGISTER ? FROM_STACK : FROM_FRAME,
	};
}

static const struct rule *rule_at(struct traza_unwinder *unwinder, uint64_t address)
{
	struct rule *rule =
		&unwinder->cache[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS)];

	if (rule->address != address) {
		*rule = look_up(unwinder, address);
		rule->address = address;
	}
	return rule;
}

/* 0 outside the copy. */
static uint64_t word_at(const struct traza_stack_copy *copy, uint64_t address)
{
	unsigned long word = 0;

	if (copy->size >= sizeof(word) && address - copy->base <= copy->size - sizeof(word))
		memcpy(&word, copy->bytes + (address - copy->base), sizeof(word));
	return word;
}

bool traza_unwinder_step(struct traza_unwinder *unwinder, uint64_t address,
			 struct traza_stack_copy *copy)
{
	const struct rule *rule = unwinder ? rule_at(unwinder, address - 1) : &by_frame_pointer;
	uint64_t caller = (rule->base == FROM_STACK ? copy->sp : copy->fp) + (uint64_t)rule->offset;
	uint64_t pc =
		rule->return_at ? word_at(copy, caller + (uint64_t)rule->return_at) : copy->link;

	if (rule->base == NO_CALLER || caller < copy->sp + (rule->return_at != 0) || pc == 0)
		return false;
	if (rule->frame_at)
		copy->fp = word_at(copy, caller + (uint64_t)rule->frame_at);
	copy->pc = pc & ADDRESS_MASK;
	copy->sp = caller;
	copy->link = 0;
	return true;
}
