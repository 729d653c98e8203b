#include "symbols/machine.h"

#include <elf.h>
#include <string.h>
#include <sys/utsname.h>

enum {
	AX,
	BX,
	CX,
	DX,
	SI,
	DI,
	BP,
	SP,
	IP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15
};

static const struct traza_register x86[] = {
	[AX] = { "ax", 80 },   [BX] = { "bx", 40 },   [CX] = { "cx", 88 },   [DX] = { "dx", 96 },
	[SI] = { "si", 104 },  [DI] = { "di", 112 },  [BP] = { "bp", 32 },   [SP] = { "sp", 152 },
	[IP] = { "ip", 128 },  [R8] = { "r8", 72 },   [R9] = { "r9", 64 },   [R10] = { "r10", 56 },
	[R11] = { "r11", 48 }, [R12] = { "r12", 24 }, [R13] = { "r13", 16 }, [R14] = { "r14", 8 },
	[R15] = { "r15", 0 },
};

/* The names of each one's lowest 8, 4, 2 and 1 bytes, and of its second byte. */
static const char x86_names[][5][5] = {
	[AX] = { "rax", "eax", "ax", "al", "ah" },
	[BX] = { "rbx", "ebx", "bx", "bl", "bh" },
	[CX] = { "rcx", "ecx", "cx", "cl", "ch" },
	[DX] = { "rdx", "edx", "dx", "dl", "dh" },
	[SI] = { "rsi", "esi", "si", "sil" },
	[DI] = { "rdi", "edi", "di", "dil" },
	[BP] = { "rbp", "ebp", "bp", "bpl" },
	[SP] = { "rsp", "esp", "sp", "spl" },
	[IP] = { "rip", "eip" },
	[R8] = { "r8", "r8d", "r8w", "r8b" },
	[R9] = { "r9", "r9d", "r9w", "r9b" },
	[R10] = { "r10", "r10d", "r10w", "r10b" },
	[R11] = { "r11", "r11d", "r11w", "r11b" },
	[R12] = { "r12", "r12d", "r12w", "r12b" },
	[R13] = { "r13", "r13d", "r13w", "r13b" },
	[R14] = { "r14", "r14d", "r14w", "r14b" },
	[R15] = { "r15", "r15d", "r15w", "r15b" },
};

#define ARM_SP 31
#define ARM_PC 32
/* clang-format off */
#define X(n) { "x" #n, (n) * 8 }
static const struct traza_register arm64[] = {
	X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13),
	X(14), X(15), X(16), X(17), X(18), X(19), X(20), X(21), X(22), X(23), X(24), X(25), X(26),
	X(27), X(28), X(29), X(30), { "sp", ARM_SP * 8 }, { "pc", ARM_PC * 8 },
};
/* clang-format on */

static const struct traza_machine machines[] = {
	{ EM_X86_64,
	  8,
	  &x86[SP],
	  &x86[IP],
	  &x86[AX],
	  { &x86[DI], &x86[SI], &x86[DX], &x86[CX], &x86[R8], &x86[R9] },
	  .float_registers = 8,
	  .first_slot = 8,
	  .result_in_memory = true },
	{ EM_386, 4, &x86[SP], &x86[IP], &x86[AX], .first_slot = 4, .result_in_memory = true },
	{ EM_AARCH64,
	  8,
	  &arm64[ARM_SP],
	  &arm64[ARM_PC],
	  &arm64[0],
	  { &arm64[0], &arm64[1], &arm64[2], &arm64[3], &arm64[4], &arm64[5], &arm64[6],
	    &arm64[7] },
	  .float_registers = 8 },
};

const struct traza_machine *traza_machine_find(uint16_t elf_machine)
{
	for (size_t i = 0; i < TRAZA_COUNT(machines); i++) {
		if (machines[i].elf_machine == elf_machine)
			return &machines[i];
	}
	return NULL;
}

/* A kernel for i386 has a convention of its own, which is not known here. */
const struct traza_machine *traza_machine_of_kernel(void)
{
	struct utsname names;

	if (uname(&names) != 0)
		return NULL;
	return traza_machine_find(strcmp(names.machine, "x86_64") == 0	  ? EM_X86_64
				  : strcmp(names.machine, "aarch64") == 0 ? EM_AARCH64
									  : EM_NONE);
}

static bool is(const char *name, size_t length, const char *known)
{
	return length > 0 && strlen(known) == length && memcmp(name, known, length) == 0;
}

static const struct traza_register *find_x86(const char *name, size_t length, uint8_t *size,
					     uint8_t *shift)
{
	static const uint8_t sizes[] = { 8, 4, 2, 1, 1 };

	for (size_t i = 0; i < TRAZA_COUNT(x86_names); i++) {
		for (size_t j = 0; j < TRAZA_COUNT(sizes); j++) {
			if (is(name, length, x86_names[i][j])) {
				*size = sizes[j];
				*shift = j == 4 ? 8 : 0;
				return &x86[i];
			}
		}
	}
	return NULL;
}

static const struct traza_register *find_arm64(const char *name, size_t length, uint8_t *size)
{
	*size = length > 0 && name[0] == 'w' ? 4 : 8;
	if (is(name, length, "sp") || is(name, length, "wsp"))
		return &arm64[ARM_SP];
	if (is(name, length, "fp") || is(name, length, "lr"))
		return &arm64[name[0] == 'f' ? 29 : 30];
	for (size_t i = 0; length > 1 && (name[0] == 'x' || name[0] == 'w') && i < ARM_SP; i++) {
		if (is(name + 1, length - 1, arm64[i].name + 1))
			return &arm64[i];
	}
	return NULL;
}

const struct traza_register *traza_machine_register(const struct traza_machine *machine,
						    const char *name, size_t length, uint8_t *size,
						    uint8_t *shift)
{
	*shift = 0;
	return machine->elf_machine == EM_AARCH64 ? find_arm64(name, length, size)
						  : find_x86(name, length, size, shift);
}
