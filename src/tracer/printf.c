/* traza_printf(): formats the message, and passes it on as an event's one field. */
#include "tracer/printf.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "tracer/site.h"

#define ON_STACK 1024 /* a longer message is formatted again, in memory from the kernel */
#define LONGEST (TRAZA_EVENT_SIZE_MAX + 1)

void traza_printf_format(void (*take)(void *context, const char *message), void *context,
			 const char *format, va_list list)
{
	int saved_errno = errno; /* for %m */
	char *large = MAP_FAILED;
	char small[ON_STACK];
	va_list copy;

	va_copy(copy, list);
	int length = vsnprintf(small, sizeof(small), format, copy);
	va_end(copy);

	if (length >= ON_STACK)
		large = mmap(NULL, LONGEST, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			     0);
	if (large == MAP_FAILED) {
		take(context, length < 0 ? format : small);
	} else {
		errno = saved_errno;
		vsnprintf(large, LONGEST, format, list);
		take(context, large);
		munmap(large, LONGEST);
	}
	errno = saved_errno;
}

static void emit_message(void *site, const char *message)
{
	uint64_t value = (uintptr_t)message;

	traza_site_fire_probe(site, &value);
	traza_site_emit(site, &value);
}

void traza_site_printf(struct traza_site *site, const char *format, ...)
{
	va_list list;

	va_start(list, format);
	traza_printf_format(emit_message, site, format, list);
	va_end(list);
}
