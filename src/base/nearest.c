#include "base/nearest.h"

#include <ctype.h>
#include <string.h>

#define COMPARED_MAX 128 /* bytes of each name that count */

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* The edits that turn @a into @b, where swapping two neighbours is one. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t a_length = strnlen(a, COMPARED_MAX);
	size_t b_length = strnlen(b, COMPARED_MAX);
	size_t rows[3][COMPARED_MAX + 1] = { 0 };

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3];
		const size_t *two_above = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			size_t cost = above[j - 1] + !same(a[i - 1], b[j - 1]);

			cost = MIN(cost, MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				cost = MIN(cost, two_above[j - 2] + 1);
			row[j] = cost;
		}
	}
	return rows[a_length % 3][b_length];
}

void traza_nearest_offer(struct traza_nearest *nearest, const char *candidate)
{
	/* A name that was only cut short is as near as one with two slips, and wins a tie. */
	bool cut_short = strlen(nearest->wanted) >= 3 && strstr(candidate, nearest->wanted);
	size_t wanted_length = strnlen(nearest->wanted, COMPARED_MAX);
	size_t length = strnlen(candidate, COMPARED_MAX);

	if (nearest->best && !cut_short &&
	    MAX(length, wanted_length) - MIN(length, wanted_length) >= nearest->distance)
		return;

	size_t distance = edit_distance(nearest->wanted, candidate);

	if (cut_short)
		distance = MIN(distance, 2);
	if (!nearest->best || distance < nearest->distance ||
	    (distance == nearest->distance && cut_short &&
	     !strstr(nearest->best, nearest->wanted))) {
		nearest->best = candidate;
		nearest->distance = distance;
	}
}

const char *traza_nearest_likely(const struct traza_nearest *nearest)
{
	return nearest->distance <= MAX(2, strlen(nearest->wanted) / 3) ? nearest->best : NULL;
}
