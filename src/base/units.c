#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

struct unit {
	const char *name;
	uint64_t scale;
};

#define SECOND UINT64_C(1000000000)
#define KIB UINT64_C(1024)
#define MIB (KIB << 10)
#define GIB (KIB << 20)
#define TIB (KIB << 30)

static const struct unit duration_units[] = {
	{ "", SECOND },
	{ "ns", 1 },
	{ "us", 1000 },
	{ "\xc2\xb5s", 1000 },
	{ "ms", 1000000 },
	{ "s", SECOND },
	{ "m", 60 * SECOND },
	{ "min", 60 * SECOND },
	{ "h", 3600 * SECOND },
	{ "d", 86400 * SECOND },
	{ 0 },
};

static const struct unit size_units[] = {
	{ "", 1 },	{ "b", 1 },    { "k", KIB },   { "kb", KIB },  { "kib", KIB },
	{ "m", MIB },	{ "mb", MIB }, { "mib", MIB }, { "g", GIB },   { "gb", GIB },
	{ "gib", GIB }, { "t", TIB },  { "tb", TIB },  { "tib", TIB }, { 0 },
};

enum outcome {
	PARSED,
	MALFORMED,
	TOO_LARGE
};

static enum outcome parse_scaled(const char *text, const struct unit *unit, uint64_t *out)
{
	size_t whole_digits = strspn(text, "0123456789");
	const char *fraction = text + whole_digits + (text[whole_digits] == '.');
	size_t fraction_digits = strspn(fraction, "0123456789");
	const char *suffix = fraction + fraction_digits;

	suffix += *suffix == ' ';
	while (unit->name && strcasecmp(unit->name, suffix) != 0)
		unit++;
	if (!unit->name || whole_digits + fraction_digits == 0)
		return MALFORMED;

	uint64_t value = 0;
	uint64_t part = 0;

	for (size_t i = 0; i < whole_digits; i++) {
		if (__builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, text[i] - '0', &value))
			return TOO_LARGE;
	}
	/* From the last digit to the first, which keeps it exact in 64 bits. */
	for (size_t i = fraction_digits; i > 0; i--)
		part = (part + (uint64_t)(fraction[i - 1] - '0') * unit->scale) / 10;
	if (__builtin_mul_overflow(value, unit->scale, &value) ||
	    __builtin_add_overflow(value, part, &value))
		return TOO_LARGE;
	*out = value;
	return PARSED;
}

static struct traza_error *parse(const char *text, const struct unit *units, const char *expected,
				 uint64_t *out)
{
	switch (parse_scaled(text, units, out)) {
	case PARSED:
		return NULL;
	case TOO_LARGE:
		return traza_error_new(TRAZA_ERR_USAGE, "'%s' is too large", text);
	default:
		return traza_error_new(TRAZA_ERR_USAGE, "'%s' is not %s", text, expected);
	}
}

struct traza_error *traza_duration_parse(const char *text, uint64_t *ns)
{
	return parse(text, duration_units, "a duration, such as 250ms, 1.5s or 2m", ns);
}

struct traza_error *traza_size_parse(const char *text, uint64_t *bytes)
{
	return parse(text, size_units, "a size, such as 512k, 64M or 1G", bytes);
}

/* Three significant digits, in the first of @names under which @value stays below 1000. */
static struct traza_figure scaled(double value, double step, const char *const *names)
{
	struct traza_figure figure;
	size_t i = 0;

	for (; value >= 999.5 && names[i + 1]; i++)
		value /= step;

	int decimals = value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;

	if (i == 0 && value == (double)(uint64_t)value)
		decimals = 0;
	snprintf(figure.text, sizeof(figure.text), "%.*f%s", decimals, value, names[i]);
	return figure;
}

struct traza_figure traza_duration_format(uint64_t ns)
{
	static const char *const names[] = { " ns", " us", " ms", " s", NULL };

	return scaled((double)ns, 1000, names);
}

struct traza_figure traza_size_format(uint64_t bytes)
{
	static const char *const names[] = { " B", " KiB", " MiB", " GiB", " TiB", NULL };

	return scaled((double)bytes, 1024, names);
}

struct traza_figure traza_rate_format(double rate)
{
	static const char *const names[] = { "/s", " k/s", " M/s", " G/s", NULL };

	return scaled(rate, 1000, names);
}

struct traza_figure traza_count_format(uint64_t count)
{
	struct traza_figure figure;
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	char *out = figure.text;

	for (int i = 0; i < length; i++) {
		if (i > 0 && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	*out = '\0';
	return figure;
}

struct traza_figure traza_share_format(double share)
{
	struct traza_figure figure = { "<0.1%" };

	if (!(share > 0 && share < 0.0005))
		snprintf(figure.text, sizeof(figure.text), "%.1f%%", share * 100);
	return figure;
}
