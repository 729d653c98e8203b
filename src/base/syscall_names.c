#include "base/syscall_names.h"

#include <fnmatch.h>
#include <string.h>

#include "base/syscall_tables.inc"

/* The kernel's include/linux/errno.h. */
#define INTERNAL_FROM 512
static const char internal_errors[] =
	"ERESTARTSYS ERESTARTNOINTR ERESTARTNOHAND ENOIOCTLCMD ERESTART_RESTARTBLOCK EPROBE_DEFER "
	"EOPENSTALE ENOPARAM - EBADHANDLE ENOTSYNC EBADCOOKIE ENOTSUPP ";

static const struct {
	const char *pattern;
	const char *calls;
} machines[] = {
	{ "x86_64", x86_64_calls }, { "i?86", i386_calls },   { "aarch64*", arm64_calls },
	{ "arm64", arm64_calls },   { "arm*", arm_calls },    { "riscv64", riscv64_calls },
	{ "ppc*", ppc64_calls },    { "s390x", s390x_calls },
};

/* Each of @words has a space after it. */
static struct traza_kernel_name word_at(const char *words, int64_t index)
{
	struct traza_kernel_name name = { "" };

	for (; index > 0 && *words; index--)
		words = strchr(words, ' ') + 1;
	if (index == 0 && *words != '-')
		memcpy(name.text, words, MIN(strcspn(words, " "), sizeof(name.text) - 1));
	return name;
}

struct traza_kernel_name traza_machine_syscall(const char *machine, int64_t number)
{
	for (size_t i = 0; machine && i < TRAZA_COUNT(machines); i++) {
		if (fnmatch(machines[i].pattern, machine, 0) == 0)
			return number < SHARED_FROM ? word_at(machines[i].calls, number)
						    : word_at(shared_calls, number - SHARED_FROM);
	}
	return (struct traza_kernel_name){ "" };
}

struct traza_kernel_name traza_machine_error(const char *machine, int64_t code)
{
	if (code >= INTERNAL_FROM)
		return word_at(internal_errors, code - INTERNAL_FROM);
	return word_at(machine && strncmp(machine, "mips", 4) == 0 ? mips_errors : errors, code);
}
