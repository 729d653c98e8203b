#include "gdb/tracepoint.h"

#include <inttypes.h>
#include <string.h>

#include "gdb/link.h"

#define MAX_TRACEPOINTS 1024
#define MAX_ADDRESSES 65536 /* of one tracepoint */

static struct traza_error *malformed(void)
{
	return traza_error_new(TRAZA_ERR_CORRUPT, "a tracepoint's definition is malformed");
}

struct traza_gdb_tracepoint *traza_gdb_tracepoints_find(const struct traza_gdb_tracepoints *all,
							uint64_t number)
{
	for (size_t i = 0; i < all->count; i++) {
		if ((uint64_t)all->items[i].number == number)
			return &all->items[i];
	}
	return NULL;
}

static struct traza_error *add_address(struct traza_gdb_tracepoints *all, int number,
				       uint64_t address, struct traza_gdb_tracepoint **out)
{
	struct traza_gdb_tracepoint *tracepoint = traza_gdb_tracepoints_find(all, (uint64_t)number);

	if (tracepoint ? tracepoint->address_count == MAX_ADDRESSES : all->count == MAX_TRACEPOINTS)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "there can be %d tracepoints, of %d locations each",
				       MAX_TRACEPOINTS, MAX_ADDRESSES);
	if (!tracepoint) {
		if (!traza_array_reserve(&all->items, &all->capacity, all->count + 1,
					 sizeof(*all->items)))
			return traza_error_nomem();
		tracepoint = &all->items[all->count];
		tracepoint->number = number;
	}
	if (!traza_array_reserve(&tracepoint->addresses, &tracepoint->address_capacity,
				 tracepoint->address_count + 1, sizeof(address)))
		return traza_error_nomem();
	all->count += tracepoint->address_count == 0;
	tracepoint->addresses[tracepoint->address_count++] = address;
	*out = tracepoint;
	return NULL;
}

/*
 * NUMBER:ADDRESS:E or D:STEPS:PASSES, then :F (fast), :S (static) or :X (a condition's bytecode);
 * or -NUMBER:ADDRESS:ACTION, where the action L is `collect $_sdata`.
 */
struct traza_error *traza_gdb_tracepoints_define(struct traza_gdb_tracepoints *all, const char *at)
{
	bool action = traza_take_word(&at, "-");
	struct traza_gdb_tracepoint *tracepoint;
	uint64_t number, address, steps, passes;

	if (!traza_take_field(&at, &number, ':') || !traza_take_field(&at, &address, ':') ||
	    number == 0 || number > INT32_MAX)
		return malformed();
	if (action) {
		tracepoint = traza_gdb_tracepoints_find(all, number);
		if (!tracepoint)
			return malformed();
		tracepoint->collects_more |= strcmp(at, "L") != 0 && strcmp(at, "L-") != 0;
		return NULL;
	}

	bool enabled = traza_take_word(&at, "E:");

	if ((!enabled && !traza_take_word(&at, "D:")) || !traza_take_field(&at, &steps, ':') ||
	    !traza_take_hex(&at, &passes))
		return malformed();
	TRAZA_TRY(add_address(all, (int)number, address, &tracepoint));
	tracepoint->enabled |= enabled;
	tracepoint->pass_count = passes;
	tracepoint->collects_more |= steps > 0;
	tracepoint->at_marker |= strstr(at, ":S") != NULL;
	tracepoint->conditional |= strstr(at, ":X") != NULL;
	return NULL;
}

/* NUMBER:ADDRESS:KIND:START:LENGTH:TEXT. GDB sends the same for each address. */
struct traza_error *traza_gdb_tracepoints_annotate(struct traza_gdb_tracepoints *all,
						   const char *at)
{
	uint64_t number, address, start, length;

	if (!traza_take_field(&at, &number, ':') || !traza_take_field(&at, &address, ':'))
		return malformed();

	struct traza_gdb_tracepoint *tracepoint = traza_gdb_tracepoints_find(all, number);

	if (!tracepoint)
		return malformed();

	struct traza_text *text = traza_take_word(&at, "at:")	  ? &tracepoint->location
				  : traza_take_word(&at, "cond:") ? &tracepoint->condition
								  : NULL;

	if (!text) /* an action */
		return NULL;
	traza_text_clear(text);
	if (!traza_take_field(&at, &start, ':') || !traza_take_field(&at, &length, ':') ||
	    start != 0 || !traza_take_text(&at, text) || *at != '\0')
		return malformed();
	return NULL;
}

void traza_gdb_tracepoints_cleanup(struct traza_gdb_tracepoints *all)
{
	for (size_t i = 0; i < all->count; i++) {
		struct traza_gdb_tracepoint *tracepoint = &all->items[i];

		free(tracepoint->addresses);
		free(tracepoint->catches);
		traza_text_cleanup(&tracepoint->location);
		traza_text_cleanup(&tracepoint->condition);
		traza_text_cleanup(&tracepoint->filter);
		traza_selection_cleanup(&tracepoint->selection);
	}
	free(all->items);
	*all = (struct traza_gdb_tracepoints){ 0 };
}

bool traza_markers_alike(const struct traza_probe *a, const struct traza_probe *b)
{
	return strcmp(a->name, b->name) == 0 &&
	       (!a->fields || !b->fields || strcmp(a->fields, b->fields) == 0);
}

void traza_marker_add_place(struct traza_text *text, const struct traza_probe *marker)
{
	if (marker->line.file)
		traza_text_printf(text, "%s:%d", traza_line_file_name(marker->line),
				  marker->line.number);
	else
		traza_text_printf(text, "%#" PRIx64, marker->address);
}
