/* Reads the record that a macro left in the program. */
#pragma once

#include "tracer/class.h"

TRAZA_INLINE const char *traza_site_text(const struct traza_site *site)
{
	return (const char *)site + site->text;
}

TRAZA_INLINE struct traza_word *traza_site_word(struct traza_site *site)
{
	return (struct traza_word *)((char *)site + site->word);
}

/* NULL if the process has never been in a recording at one of the site's hits. */
TRAZA_INLINE struct traza_class *traza_site_class(const struct traza_site *site)
{
	return __atomic_load_n(&site->known.pointer, __ATOMIC_ACQUIRE);
}

/* Whether a debugger, or perf or bpftrace, has set the semaphore of the site's probe. */
TRAZA_INLINE bool traza_site_is_watched(struct traza_site *site)
{
	return __atomic_load_n(&traza_site_word(site)->semaphore, __ATOMIC_RELAXED) != 0;
}

/* Runs the probe that could not be at the site itself. The stub is assembly, and has no type. */
#ifdef __clang__
__attribute__((no_sanitize("function", "cfi")))
#endif
static inline void
traza_site_fire_probe(struct traza_site *site, const uint64_t *values)
{
	if (site->probe && traza_site_is_watched(site))
		((void (*)(const uint64_t *))((char *)site + site->probe))(values);
}
