/*
 * From a tracepoint to its markers. GDB's address for a line is never that of the probe, which is
 * in the rarely run part of the site, and in optimised code it is often the start of the function.
 * So the addresses only tell the function, and the location as it was typed tells the line.
 */
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "gdb/tracepoint.h"

#define NOT_NEAR UINT64_MAX

/* What the typed location asks for. With neither a line nor a function, it is an address. */
struct wish {
	struct traza_line line; /* its file may be NULL */
	const char *function;
	bool exact;
	char text[PATH_MAX];
};

static bool is_name_part(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '~';
}

/* FILE:LINE, or -source FILE -line LINE. */
static bool parse_line(struct wish *wish)
{
	char *digits = wish->text + strlen(wish->text);

	while (digits > wish->text && isdigit((unsigned char)digits[-1]))
		digits--;

	char *option = strstr(wish->text, "-line ");
	char *end = option && option + strlen("-line ") == digits ? option
		    : digits > wish->text && digits[-1] == ':'	  ? digits - 1
		    : digits == wish->text			  ? digits
								  : NULL;

	if (!end || *digits == '\0')
		return false;
	wish->line.number = (int)MIN(strtoull(digits, NULL, 10), INT_MAX);
	while (end > wish->text && strchr(" '\"", end[-1]))
		end--;
	*end = '\0';

	char *file = wish->text + (strncmp(wish->text, "-source ", 8) == 0 ? 8 : 0);

	file += strspn(file, "'\"");
	wish->line.file = *file && *file != '-' ? file : NULL;
	return true;
}

/* Takes `run` from `app.cpp:db::pool::run<int>(int) const`. */
static void parse_function(struct wish *wish)
{
	char *end = strrchr(wish->text, '(');

	if (end)
		*end = '\0';
	end = wish->text + strlen(wish->text);
	for (int depth = 0; end > wish->text && (depth > 0 || !is_name_part(end[-1])); end--)
		depth += (end[-1] == '>') - (end[-1] == '<');
	*end = '\0';
	while (end > wish->text && is_name_part(end[-1]))
		end--;
	if (*end && !isdigit((unsigned char)*end))
		wish->function = end;
}

static void parse_wish(const char *location, struct wish *wish)
{
	snprintf(wish->text, sizeof(wish->text), "%s", location);
	wish->exact = strncmp(location, "-p", 2) == 0;
	if (!wish->exact && location[0] != '*' && !parse_line(wish))
		parse_function(wish);
}

/* The state of the search for the nearest markers. */
struct search {
	struct traza_gdb_tracepoint *tracepoint;
	struct traza_inferior *inferior;
	const struct traza_probe *markers;
	size_t marker_count;
	struct wish wish;
	uint64_t distance;    /* of the catches so far */
	const char *function; /* the last one that was searched, for the error */
	bool in_function;
};

/* Of a line's addresses, prefers one that GDB shows as that line, and then the nearest. */
static uint64_t pc_cost(struct search *search, uint64_t pc, const struct traza_probe *marker)
{
	bool on_line = traza_line_equal(traza_inferior_line(search->inferior, pc), marker->line);
	uint64_t apart = pc > marker->anchor ? pc - marker->anchor : marker->anchor - pc;

	return MIN(apart, UINT32_MAX) + (on_line ? 0 : UINT64_C(1) << 32);
}

static struct traza_error *add_catch(struct search *search, const struct traza_probe *marker,
				     uint64_t pc)
{
	struct traza_gdb_tracepoint *tracepoint = search->tracepoint;

	for (size_t i = 0; i < tracepoint->catch_count; i++) {
		struct traza_catch *known = &tracepoint->catches[i];

		if (known->marker.address != marker->address)
			continue;
		if (pc_cost(search, pc, marker) < pc_cost(search, known->pc, marker))
			known->pc = pc;
		return NULL;
	}
	if (!traza_array_reserve(&tracepoint->catches, &tracepoint->catch_capacity,
				 tracepoint->catch_count + 1, sizeof(*tracepoint->catches)))
		return traza_error_nomem();
	tracepoint->catches[tracepoint->catch_count++] = (struct traza_catch){ *marker, pc };
	return NULL;
}

static struct traza_error *catch_exact(struct search *search, uint64_t address)
{
	for (size_t i = 0; i < search->marker_count; i++) {
		if (search->markers[i].address == address)
			TRAZA_TRY(add_catch(search, &search->markers[i], address));
	}
	return NULL;
}

/* How far @marker comes after the line @from or, where there are no lines, after @address. */
static uint64_t distance_of(const struct traza_probe *marker, struct traza_line from,
			    uint64_t address)
{
	if (!from.file || !marker->line.file) {
		bool after = marker->anchor >= address && !marker->ends_scope;

		return after ? (UINT64_C(1) << 32) + MIN(marker->anchor - address, UINT32_MAX)
			     : NOT_NEAR;
	}
	if (!traza_line_same_file(from, marker->line) || marker->line.number < from.number)
		return NOT_NEAR;
	return (uint64_t)(marker->line.number - from.number);
}

static struct traza_error *catch_nearest(struct search *search, uint64_t address)
{
	const struct wish *wish = &search->wish;
	TRAZA_AUTO(function) struct traza_function function = { 0 };
	struct traza_line from = traza_inferior_line(search->inferior, address);

	if (wish->line.number > 0)
		from = (struct traza_line){ wish->line.file ?: from.file, wish->line.number };
	traza_inferior_function(search->inferior, address,
				&(struct traza_function_hint){ wish->function, from }, &function);
	if (wish->function && function.line.file)
		from = function.line;
	search->in_function |= function.count > 0;
	search->function = function.name ?: search->function;

	uint64_t best = NOT_NEAR;

	for (size_t i = 0; i < search->marker_count; i++) {
		if (traza_function_holds(&function, search->markers[i].anchor))
			best = MIN(best, distance_of(&search->markers[i], from, address));
	}
	/* A line has one nearest line. Functions of one name, such as overloads, each have theirs.
	 */
	if (best == NOT_NEAR || (wish->line.number > 0 && best > search->distance))
		return NULL;
	if (wish->line.number > 0 && best < search->distance)
		search->tracepoint->catch_count = 0;
	search->distance = best;
	for (size_t i = 0; i < search->marker_count; i++) {
		const struct traza_probe *marker = &search->markers[i];

		if (traza_function_holds(&function, marker->anchor) &&
		    distance_of(marker, from, address) == best)
			TRAZA_TRY(add_catch(search, marker, address));
	}
	return NULL;
}

static struct traza_error *explain(const struct search *search)
{
	const char *location = traza_text_string(&search->tracepoint->location);
	uint64_t address = search->tracepoint->addresses[0];
	struct traza_error *err;

	if (search->wish.exact)
		err = traza_error_new(TRAZA_ERR_USAGE,
				      "the probe at %#" PRIx64 " is no Traza event", address);
	else if (!search->in_function)
		err = traza_error_new(
			TRAZA_ERR_USAGE,
			"%#" PRIx64 " is no marker's address, and in no known function", address);
	else if (search->wish.function)
		err = traza_error_new(TRAZA_ERR_USAGE, "there is no event in %s", location);
	else
		err = traza_error_new(TRAZA_ERR_USAGE, "there is no event at or after %s in %s",
				      *location ? location : "its address",
				      search->function ?: "its function");
	return traza_error_hint(
		err, "Only events can be traced; `info static-tracepoint-markers` lists them.");
}

struct traza_error *traza_gdb_tracepoint_resolve(struct traza_gdb_tracepoint *tracepoint,
						 struct traza_inferior *inferior)
{
	struct search search = { tracepoint, inferior, .distance = NOT_NEAR };

	search.markers = traza_inferior_markers(inferior, &search.marker_count);
	search.wish.exact = tracepoint->at_marker;
	if (!tracepoint->at_marker)
		parse_wish(traza_text_string(&tracepoint->location), &search.wish);
	tracepoint->catch_count = 0;

	bool by_address = !search.wish.function && search.wish.line.number == 0;

	for (size_t i = 0; i < tracepoint->address_count; i++) {
		size_t before = tracepoint->catch_count;

		if (by_address)
			TRAZA_TRY(catch_exact(&search, tracepoint->addresses[i]));
		if (tracepoint->catch_count == before && !search.wish.exact)
			TRAZA_TRY(catch_nearest(&search, tracepoint->addresses[i]));
	}
	return tracepoint->catch_count > 0 ? NULL : explain(&search);
}
