#include "analysis/moment.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/units.h"

#define SECOND TRAZA_NS_PER_SEC

static bool take_char(const char **at, char wanted)
{
	if (**at != wanted)
		return false;
	++*at;
	return true;
}

/* A number of @least to @most digits that is at most @limit. */
static bool take_number(const char **at, int least, int most, int limit, int *value)
{
	int digits = 0;

	for (*value = 0; digits < most && isdigit((unsigned char)**at); digits++)
		*value = *value * 10 + (*(*at)++ - '0');
	return digits >= least && *value <= limit;
}

/* Digits past the ninth are dropped. */
static int64_t take_fraction(const char **at)
{
	int64_t ns = 0;

	if (!take_char(at, '.') && !take_char(at, ','))
		return 0;
	for (int64_t unit = SECOND / 10; isdigit((unsigned char)**at); unit /= 10)
		ns += (*(*at)++ - '0') * unit;
	return ns;
}

/* HH:MM[:SS[.NNN]] */
static bool take_clock(const char **at, struct tm *tm, int64_t *fraction)
{
	if (!take_number(at, 1, 2, 23, &tm->tm_hour) || !take_char(at, ':') ||
	    !take_number(at, 2, 2, 59, &tm->tm_min))
		return false;
	if (!take_char(at, ':'))
		return true;
	if (!take_number(at, 2, 2, 60, &tm->tm_sec))
		return false;
	*fraction = take_fraction(at);
	return true;
}

/* Z, UTC, +HH, +HHMM or +HH:MM, in seconds east. */
static bool take_zone(const char *at, int *east)
{
	int hours, minutes = 0;

	take_char(&at, ' ');
	if (strcasecmp(at, "Z") == 0 || strcmp(at, "UTC") == 0 || strcmp(at, "GMT") == 0)
		return true;

	int sign = take_char(&at, '-') ? -1 : take_char(&at, '+');

	if (!sign || !take_number(&at, 2, 2, 23, &hours))
		return false;
	if ((take_char(&at, ':') || *at) && !take_number(&at, 2, 2, 59, &minutes))
		return false;
	*east = sign * (hours * 3600 + minutes * 60);
	return !*at;
}

static bool to_ns(int64_t seconds, int64_t fraction, int64_t *ns)
{
	return !__builtin_mul_overflow(seconds, SECOND, ns) &&
	       !__builtin_add_overflow(*ns, fraction, ns);
}

static bool parse_date(const char *at, bool utc, int64_t *ns)
{
	struct tm tm = { .tm_isdst = -1 };
	int64_t fraction = 0;
	int east = 0;

	if (!take_number(&at, 4, 4, 9999, &tm.tm_year) || !take_char(&at, '-') ||
	    !take_number(&at, 1, 2, 12, &tm.tm_mon) || !take_char(&at, '-') ||
	    !take_number(&at, 1, 2, 31, &tm.tm_mday))
		return false;
	if (*at &&
	    !((take_char(&at, 'T') || take_char(&at, ' ')) && take_clock(&at, &tm, &fraction)))
		return false;
	if (*at && !take_zone(at, &east))
		return false;
	tm.tm_year -= 1900;
	tm.tm_mon--;

	/* The C library would take 30 February for 2 March. */
	struct tm day = { .tm_year = tm.tm_year, .tm_mon = tm.tm_mon, .tm_mday = tm.tm_mday };

	/* No midnight is -1, which is the answer where time_t has too few bits. */
	return timegm(&day) != -1 && day.tm_mon == tm.tm_mon &&
	       to_ns((int64_t)(utc || *at ? timegm(&tm) : mktime(&tm)) - east, fraction, ns);
}

static bool parse_time_of_day(const char *at, struct traza_moment *moment)
{
	struct tm tm = { 0 };
	int64_t fraction = 0;

	if (!take_clock(&at, &tm, &fraction))
		return false;
	moment->kind = TRAZA_MOMENT_TIME_OF_DAY;
	moment->utc |= take_char(&at, 'Z');
	moment->ns = (tm.tm_hour * 3600 + tm.tm_min * 60 + tm.tm_sec) * SECOND + fraction;
	return !*at;
}

/* Seconds from the origin. A whole number too large for that is nanoseconds, as `ts` in JSON. */
static bool parse_number(const char *at, bool cycles, struct traza_moment *moment)
{
	bool negative = take_char(&at, '-');
	char *end;

	if (!isdigit((unsigned char)*at))
		return false;
	errno = 0;

	uint64_t whole = strtoull(at, &end, 10);

	at = end;
	if (errno)
		return false;
	if (cycles && !negative && !*at) {
		*moment = (struct traza_moment){ TRAZA_MOMENT_CYCLES, .cycles = whole };
		return true;
	}
	if (whole > INT64_MAX)
		return false;
	if ((!*at && whole > INT64_MAX / SECOND) || strcmp(at, "ns") == 0)
		moment->ns = (int64_t)whole;
	else if (!to_ns((int64_t)whole, take_fraction(&at), &moment->ns) || *at)
		return false;
	moment->ns = negative ? -moment->ns : moment->ns;
	return true;
}

static bool parse_offset(const char *text, struct traza_moment *moment)
{
	uint64_t ns = 0;
	TRAZA_AUTO(error) struct traza_error *err = traza_duration_parse(text + 1, &ns);

	moment->kind = text[0] == '+' ? TRAZA_MOMENT_FROM_START : TRAZA_MOMENT_FROM_END;
	moment->ns = (int64_t)MIN(ns, INT64_MAX);
	return !err;
}

static bool parse(const char *text, bool cycles, struct traza_moment *moment)
{
	bool has_unit = *text && isalpha((unsigned char)text[strlen(text) - 1]);
	size_t digits = strspn(text, "0123456789");

	if (text[0] == '+' || (text[0] == '-' && has_unit))
		return parse_offset(text, moment);
	if (digits && text[digits] == '-')
		return parse_date(text, moment->utc, &moment->ns);
	if (text[digits] == ':')
		return parse_time_of_day(text, moment);
	return parse_number(text, cycles, moment);
}

struct traza_error *traza_moment_parse(const char *text, bool utc, bool cycles,
				       struct traza_moment *out)
{
	const char *start = text + strspn(text, " [");
	size_t length = strlen(start);

	while (length && strchr(" ]", start[length - 1]))
		length--;

	TRAZA_AUTO(heap) char *bare = strndup(start, length);

	if (!bare)
		return traza_error_nomem();
	*out = (struct traza_moment){ .kind = TRAZA_MOMENT_ABSOLUTE, .utc = utc };
	if (parse(bare, cycles, out))
		return NULL;
	return traza_error_hint(
		traza_error_new(TRAZA_ERR_USAGE, "'%s' is not a time", text),
		"write 14:03:27.84, '2026-03-01 14:03:27', seconds as 1772373807.84, "
		"+1.5s from the start, or -1.5s from the end");
}

static int64_t add_saturating(int64_t a, int64_t b)
{
	int64_t sum;

	return !__builtin_add_overflow(a, b, &sum) ? sum : b < 0 ? INT64_MIN + 1 : INT64_MAX;
}

/* @moment, a time of day, on the day that is @days after that of @time. */
static int64_t on_day(const struct traza_moment *moment, int64_t time, int days)
{
	time_t seconds = (time_t)(time / SECOND);
	int of_day = (int)(moment->ns / SECOND);
	struct tm tm = { 0 };
	int64_t ns;

	(moment->utc ? gmtime_r : localtime_r)(&seconds, &tm);
	tm.tm_mday += days;
	tm.tm_hour = of_day / 3600;
	tm.tm_min = of_day / 60 % 60;
	tm.tm_sec = of_day % 60;

	/* When clocks go back an hour comes twice: prefer the one that the trace starts in. */
	struct tm tried = tm;

	seconds = moment->utc ? timegm(&tried) : mktime(&tried);
	if (!moment->utc && tried.tm_isdst != tm.tm_isdst) {
		tm.tm_isdst = -1;
		seconds = mktime(&tm);
	}
	return to_ns(seconds, moment->ns % SECOND, &ns) ? ns : INT64_MAX;
}

int64_t traza_moment_time(const struct traza_moment *moment, int64_t first, int64_t last)
{
	if (moment->kind == TRAZA_MOMENT_FROM_START)
		return add_saturating(first, moment->ns);
	if (moment->kind == TRAZA_MOMENT_FROM_END)
		return add_saturating(last, -moment->ns);
	if (moment->kind != TRAZA_MOMENT_TIME_OF_DAY)
		return moment->ns;

	int64_t today = on_day(moment, first, 0);

	if (today >= first)
		return today;

	int64_t tomorrow = on_day(moment, first, 1);
	/* 14:03:27 for a trace that starts at 14:03:27.84 is its start, even if it lasts days. */
	bool rounded = (uint64_t)first - (uint64_t)today < 60 * (uint64_t)SECOND;

	if (!rounded && (tomorrow <= last ||
			 (uint64_t)tomorrow - (uint64_t)last < (uint64_t)first - (uint64_t)today))
		return tomorrow;
	return today;
}
