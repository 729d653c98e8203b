#include "live/bpf/machine.h"

#include <string.h>
#include <sys/utsname.h>

#include "base/syscall_names.h"
#include "live/bpf/layout.h"

/* Each is its kernel's struct pt_regs. The program expects @number and @mode 16 bytes apart. */
static const struct traza_bpf_machine machines[] = {
	{ "x86_64", .stack = 152, .return_pops = 8, .first_argument = 56,
	  .arguments = { 112, 104, 96, 56, 72, 64 }, .number = 120,
	  /* the code segment */
	  .mode = 136, .mode_mask = 0xffff, .mode_32_bit = 0x23 },
	{ "aarch64", .stack = 248, .arguments = { 0, 8, 16, 24, 32, 40 }, .number = 280,
	  /* the processor's state */
	  .mode = 264, .mode_mask = 0x10, .mode_32_bit = 0x10 },
};

/* A tracepoint is named after the function that serves the call. */
static const char *const aliases[][2] = {
	{ "newstat", "stat" },	 { "newfstat", "fstat" },      { "newlstat", "lstat" },
	{ "newuname", "uname" }, { "sendfile64", "sendfile" }, { "umount", "umount2" },
};

const struct traza_bpf_machine *traza_bpf_machine(void)
{
	struct utsname system;

	if (uname(&system) != 0)
		return NULL;
	for (size_t i = 0; i < TRAZA_COUNT(machines); i++) {
		if (strcmp(machines[i].name, system.machine) == 0)
			return &machines[i];
	}
	return NULL;
}

int traza_bpf_calls_find(struct traza_bpf_calls *calls, const char *name)
{
	const struct traza_bpf_machine *machine = traza_bpf_machine();

	for (size_t i = 0; i < TRAZA_COUNT(aliases); i++) {
		if (strcmp(name, aliases[i][0]) == 0)
			name = aliases[i][1];
	}
	if (!calls->names)
		calls->names = calloc(TRAZA_BPF_CALLS, sizeof(*calls->names));
	for (int number = 0; machine && calls->names && number < TRAZA_BPF_CALLS; number++) {
		if (number == calls->known)
			calls->names[calls->known++] = traza_machine_syscall(machine->name, number);
		if (strcmp(calls->names[number].text, name) == 0)
			return number;
	}
	return -1;
}

void traza_bpf_calls_cleanup(struct traza_bpf_calls *calls)
{
	free(calls->names);
}
