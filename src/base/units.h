/* Durations, sizes and counts, as people type and read them. */
#pragma once

#include "base/error.h"

/* "250us", "1.5s", "2m", "1h". A bare number is seconds. */
struct traza_error *traza_duration_parse(const char *text, uint64_t *ns);
/* "4096", "64k", "1.5M", "2GiB". Every unit is a power of 1024. */
struct traza_error *traza_size_parse(const char *text, uint64_t *bytes);

/* Returned by value, so that traza_size_format(n).text can be an argument of printf(). */
struct traza_figure {
	char text[32];
};

struct traza_figure traza_duration_format(uint64_t ns); /* "1.25 ms" */
struct traza_figure traza_size_format(uint64_t bytes);	/* "15.3 MiB" */
struct traza_figure traza_count_format(uint64_t count); /* "1,234,567" */
struct traza_figure traza_rate_format(double rate);	/* "12.3 M/s" */
struct traza_figure traza_share_format(double share);	/* "12.5%", for 0.125 */
