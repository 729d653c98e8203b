#include "output/clock.h"

#include <time.h>

static const char *const patterns[] = {
	[TRAZA_TIME_OF_DAY] = "%H:%M:%S",
	[TRAZA_TIME_DATE] = "%Y-%m-%d %H:%M:%S",
	[TRAZA_TIME_RFC3339] = "%Y-%m-%dT%H:%M:%S",
};

static bool set_calendar_text(struct traza_dial *dial, int64_t seconds)
{
	time_t time = (time_t)seconds;
	struct tm tm;

	if (time != seconds || !(dial->utc ? gmtime_r(&time, &tm) : localtime_r(&time, &tm)))
		return false;
	dial->length =
		(uint32_t)strftime(dial->text, sizeof(dial->text), patterns[dial->style], &tm);
	return true;
}

uint32_t traza_dial_turn(struct traza_dial *dial, int64_t time)
{
	int64_t seconds = time / TRAZA_NS_PER_SEC;
	int32_t ns = (int32_t)(time % TRAZA_NS_PER_SEC);

	dial->second = time - ns;
	dial->span = time < 0 ? 0 : TRAZA_NS_PER_SEC;
	if (dial->style == TRAZA_TIME_RFC3339 && set_calendar_text(dial, seconds - (ns < 0)))
		return (uint32_t)(ns < 0 ? ns + TRAZA_NS_PER_SEC : ns);
	if (time < 0 || dial->style == TRAZA_TIME_SECONDS || !set_calendar_text(dial, seconds)) {
		dial->text[0] = '-';
		dial->length = (uint32_t)(traza_put_unsigned(dial->text + (time < 0),
							     (uint64_t)llabs(seconds)) -
					  dial->text);
	}
	return (uint32_t)abs(ns);
}

struct traza_time_text traza_time_format(int64_t time, enum traza_time_style style, bool utc)
{
	struct traza_dial dial = { .style = style, .utc = utc };
	struct traza_time_text result;

	*traza_put_time(result.text, &dial, time) = '\0';
	return result;
}
