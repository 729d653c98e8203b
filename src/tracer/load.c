/*
 * Starts the library when it is loaded. It stands with the symbol that every site uses, so a static
 * link takes it in, unless the program defines that symbol itself, as the traza command does.
 */
#include "tracer/process.h"

const uint32_t *traza_generation = traza_before_start;

/* A member attaches now, before the program can chroot, change user or install a filter. */
__attribute__((constructor(101))) static void at_load(void)
{
	traza_process_load();
}
