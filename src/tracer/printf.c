/* traza_printf(): formats the message, and passes it on as an event's one field. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "tracer/site.h"

#define ON_STACK 1024 /* a longer message is formatted again, in memory from the kernel */
#define LONGEST (TRAZA_EVENT_SIZE_MAX + 1)

static void emit_message(struct traza_site *site, const char *message)
{
	uint64_t value = (uintptr_t)message;

	traza_site_fire_probe(site, &value);
	traza_site_emit(site, &value);
}

void traza_site_printf(struct traza_site *site, const char *format, ...)
{
	int saved_errno = errno; /* for %m */
	char *large = MAP_FAILED;
	char small[ON_STACK];
	va_list list;

	va_start(list, format);
	int length = vsnprintf(small, sizeof(small), format, list);
	va_end(list);

	if (length >= ON_STACK)
		large = mmap(NULL, LONGEST, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			     0);
	if (large == MAP_FAILED) {
		emit_message(site, length < 0 ? format : small);
	} else {
		errno = saved_errno;
		va_start(list, format);
		vsnprintf(large, LONGEST, format, list);
		va_end(list);
		emit_message(site, large);
		munmap(large, LONGEST);
	}
	errno = saved_errno;
}
