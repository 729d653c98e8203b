/* A range of time, cut into pixels. */
#pragma once

#include "view/summary/format.h"

#define TRAZA_MAX_WIDTH 8192

struct traza_axis {
	int64_t begin, end; /* both are included */
	uint32_t width;
	double scale; /* pixels for a nanosecond */
};

static inline struct traza_axis traza_axis_make(int64_t begin, int64_t end, uint32_t width)
{
	return (struct traza_axis){ begin, end, width,
				    width / ((double)traza_time_between(begin, end) + 1) };
}

/* In pixels; negative before the range. */
static inline double traza_axis_place(const struct traza_axis *axis, int64_t time)
{
	if (time < axis->begin)
		return -(double)traza_time_between(time, axis->begin) * axis->scale;
	return (double)traza_time_between(axis->begin, time) * axis->scale;
}

/* The nearest, for a time outside the range. */
static inline uint32_t traza_axis_pixel(const struct traza_axis *axis, int64_t time)
{
	/* Keeps a time that is exactly at the start of a pixel from being rounded out of it. */
	double place = traza_axis_place(axis, time) + 1e-10;

	return place < 0 ? 0 : place < axis->width ? (uint32_t)place : axis->width - 1;
}

/* Whole nanoseconds in a pixel. */
static inline uint64_t traza_axis_grain(const struct traza_axis *axis)
{
	return traza_time_between(axis->begin, axis->end) / axis->width;
}

/* Shares @amount out among the pixels at @sums, as if it lay evenly over @length ns from @begin. */
static inline void traza_axis_spread(const struct traza_axis *axis, double *sums, int64_t begin,
				     double length, double amount)
{
	double from = traza_axis_place(axis, begin);
	double to = from + length * axis->scale;

	if (to <= from)
		return;
	for (uint32_t pixel = from < 0		   ? 0
			      : from < axis->width ? (uint32_t)from
						   : axis->width;
	     pixel < axis->width && pixel < to; pixel++)
		sums[pixel] += amount * (MIN(to, pixel + 1.0) - MAX(from, pixel)) / (to - from);
}
