#include "cli/listing.h"

#include <string.h>

#include "analysis/pairs.h"
#include "cli/console.h"
#include "cli/type_names.h"
#include "output/render.h"
#include "select/selector.h"
#include "symbols/binary.h"
#include "symbols/sites.h"
#include "traza.h"

/* Its strings stand one after another: its name, its source, and each field's name and type. */
struct offer {
	struct traza_text strings;
	size_t field_count;
	int level;
	unsigned int pairing;		      /* the bits of enum traza_pairing */
	const struct traza_subject *known_as; /* while it is considered, or NULL */
};

struct traza_listing {
	const struct traza_rules *rules;
	struct traza_listing_facts facts;
	struct offer *offers;
	size_t capacity;
};

struct traza_error *traza_listing_new(const struct traza_rules *rules, struct traza_listing **out)
{
	TRAZA_AUTO(listing) struct traza_listing *listing = calloc(1, sizeof(*listing));

	if (!listing)
		return traza_error_nomem();
	listing->rules = rules;
	TRAZA_TRY(traza_audit_new(rules, &listing->facts.audit));
	*out = TRAZA_MOVE(listing);
	return NULL;
}

void traza_listing_free(struct traza_listing *listing)
{
	if (!listing)
		return;
	for (size_t i = 0; i < listing->facts.selected; i++)
		traza_text_cleanup(&listing->offers[i].strings);
	traza_audit_free(listing->facts.audit);
	free(listing->offers);
	free(listing);
}

struct traza_listing_facts traza_listing_facts(const struct traza_listing *listing)
{
	return listing->facts;
}

const char *traza_listing_name(const struct traza_listing *listing, size_t index,
			       unsigned int *pairing)
{
	*pairing = listing->offers[index].pairing;
	return listing->offers[index].strings.data;
}

static void traza_offer_cleanup(struct offer *offer)
{
	traza_text_cleanup(&offer->strings);
}

static void add_string(struct offer *offer, const char *string)
{
	traza_text_append(&offer->strings, string, strlen(string) + 1);
}

static const char *after(const char *string)
{
	return string + strlen(string) + 1;
}

static const char *source_of(const struct offer *offer)
{
	return after(offer->strings.data);
}

static const char *first_field(const struct offer *offer)
{
	return after(source_of(offer));
}

static int32_t resolve(void *context, enum traza_variable variable, const char *path)
{
	const struct offer *offer = context;
	const char *field = first_field(offer);
	size_t length = strcspn(path, ".[");

	if (variable != TRAZA_VAR_FIELD)
		return 0;
	for (size_t i = 0; i < offer->field_count; i++, field = after(after(field))) {
		if (strncmp(field, path, length) == 0 && !field[length])
			return 0;
	}
	return TRAZA_SLOT_LACKS;
}

static bool selects(void *context, const struct traza_selector *selector)
{
	const struct offer *offer = context;

	return traza_selector_matches(selector, offer->known_as);
}

/* Takes the strings of @offer if it is selected. */
static struct traza_error *consider(struct traza_listing *listing, struct offer *offer, bool kernel)
{
	TRAZA_AUTO(heap) const char **names = calloc(offer->field_count + 1, sizeof(*names));
	struct traza_subject subject = { offer->strings.data, kernel, offer->level, resolve,
					 offer };
	size_t size;

	if (offer->known_as) {
		subject.name = offer->known_as->name;
		subject.selects = selects;
	}
	if (!names || offer->strings.failed ||
	    !traza_array_reserve(&listing->offers, &listing->capacity, listing->facts.selected + 1,
				 sizeof(*listing->offers)))
		return traza_error_nomem();
	for (size_t i = 0; i < offer->field_count; i++)
		names[i] = i ? after(after(names[i - 1])) : first_field(offer);
	traza_audit_offer(listing->facts.audit, &subject, names, offer->field_count);
	listing->facts.offered++;
	if (traza_rules_bind(listing->rules, &subject, NULL, 0, &size) != TRAZA_VERDICT_NEVER) {
		listing->offers[listing->facts.selected++] = *offer;
		offer->strings = (struct traza_text){ 0 };
	}
	return NULL;
}

struct traza_error *traza_listing_add(struct traza_listing *listing,
				      const struct traza_subject *subject,
				      struct traza_text *strings, size_t field_count)
{
	TRAZA_AUTO(offer)
	struct offer offer = { *strings, field_count, subject->level, 0, subject };

	*strings = (struct traza_text){ 0 };
	return consider(listing, &offer, subject->kernel);
}

static void add_packed_fields(struct offer *offer, const struct traza_class_record *record)
{
	const struct traza_packed_field *field = traza_packed_fields(record);

	for (; offer->field_count < record->packed.count; offer->field_count++, field++) {
		add_string(offer, traza_packed_name(record, field));
		traza_type_name_of_packed(&offer->strings, field);
		add_string(offer, "");
	}
}

static struct traza_error *add_record(struct traza_listing *listing,
				      const struct traza_class_record *record, const char *source)
{
	static const uint8_t pairings[] = {
		[TRAZA_CLASS_SCOPE_BEGIN] = TRAZA_PAIRING_BEGIN,
		[TRAZA_CLASS_SCOPE_END] = TRAZA_PAIRING_END,
		[TRAZA_CLASS_BEGIN] = TRAZA_PAIRING_BEGIN | TRAZA_PAIRING_KEYED,
		[TRAZA_CLASS_END] = TRAZA_PAIRING_END | TRAZA_PAIRING_KEYED,
	};
	TRAZA_AUTO(offer)
	struct offer offer = { { 0 }, record->count, record->level, pairings[record->kind] };
	struct traza_class_parts parts;

	if (!traza_class_parse(record, record->size, &parts))
		return NULL;
	add_string(&offer, record->name);
	add_string(&offer, source);
	for (unsigned int i = 0; i < record->count; i++) {
		add_string(&offer, traza_class_field_name(record, &parts, i));
		traza_type_name_of_code(&offer.strings, record->types[i]);
		add_string(&offer, "");
	}
	if (record->is_packed)
		add_packed_fields(&offer, record);
	return consider(listing, &offer, false);
}

struct traza_error *traza_listing_add_files(struct traza_listing *listing, const char *const *paths,
					    const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		TRAZA_AUTO(sites) struct traza_sites sites = { 0 };

		TRAZA_TRY(traza_sites_read(&sites, paths[i]));
		listing->facts.uses_lttng |= sites.uses_lttng;
		for (size_t j = 0; j < sites.count; j++)
			TRAZA_TRY(
				add_record(listing, sites.classes[j], names ? names[i] : paths[i]));
	}
	return NULL;
}

static struct traza_error *add_probe(struct traza_listing *listing, struct traza_binary *binary,
				     const struct traza_sdt_note *note, const char *name)
{
	TRAZA_AUTO(offer) struct offer offer = { .level = TRAZA_LEVEL_UNKNOWN };
	struct traza_parameters parameters = { 0 };

	TRAZA_TRY(traza_binary_operands(binary, note, &parameters));
	traza_text_printf(&offer.strings, "usdt:%s:%s:%s%c", name, note->provider, note->name, 0);
	add_string(&offer, name);
	for (; offer.field_count < parameters.count; offer.field_count++) {
		const struct traza_parameter *parameter = &parameters.items[offer.field_count];

		add_string(&offer, parameter->argument.name);
		traza_text_add(&offer.strings, traza_argument_type_name(&parameter->argument));
		add_string(&offer, parameter->fetch.obstacle ? " (out of reach)" : "");
	}
	return consider(listing, &offer, false);
}

static bool is_own_event(const struct traza_sites *sites, const struct traza_sdt_note *note)
{
	size_t length = strlen(note->provider);

	for (size_t i = 0; i < sites->count; i++) {
		const char *name = sites->classes[i]->name;

		if (strncmp(name, note->provider, length) == 0 && name[length] == ':' &&
		    strcmp(name + length + 1, note->name) == 0)
			return true;
	}
	return false;
}

struct traza_error *traza_listing_add_probes(struct traza_listing *listing, const char *path,
					     const char *name)
{
	TRAZA_AUTO(binary) struct traza_binary binary = { 0 };
	TRAZA_AUTO(sites) struct traza_sites sites = { 0 };

	if (!traza_image_has_magic(path))
		return NULL;
	TRAZA_TRY(traza_binary_open(&binary, path, "", path));

	struct traza_sdt_notes notes = traza_sdt_notes(&binary.image);

	if (notes.data)
		TRAZA_TRY(traza_sites_read(&sites, path));
	for (struct traza_sdt_note note; traza_sdt_next(&notes, &note);) {
		if (note.address && !is_own_event(&sites, &note))
			TRAZA_TRY(add_probe(listing, &binary, &note, name));
	}
	return NULL;
}

static void add_members(struct offer *offer, const struct traza_field_class *scope)
{
	for (uint32_t i = 0; scope && i < scope->member_count; i++) {
		if (scope->members[i].class->mark == TRAZA_MARK_LENGTH)
			continue;
		add_string(offer, scope->members[i].name);
		traza_type_name_of_class(&offer->strings, scope->members[i].class);
		add_string(offer, "");
		offer->field_count++;
	}
}

struct traza_error *traza_listing_add_traces(struct traza_listing *listing,
					     const struct traza_reader *reader)
{
	const struct traza_kind *kind;

	for (size_t i = 0; (kind = traza_reader_kind(reader, i)); i++) {
		const struct traza_event_class *class = kind->class;
		bool known =
			class->has_log_level && class->log_level >= 0 && class->log_level < 256;
		TRAZA_AUTO(offer)
		struct offer offer = { .level = known ? (int)class->log_level : TRAZA_LEVEL_UNKNOWN,
				       .pairing = traza_kind_pairing(kind) };

		add_string(&offer, kind->name);
		add_string(&offer, kind->trace->path);
		add_members(&offer, class->specific_context);
		add_members(&offer, class->payload);
		TRAZA_TRY(consider(listing, &offer, kind->trace->kernel));
	}
	return NULL;
}

static int by_name(const void *a, const void *b)
{
	const struct offer *left = a;
	const struct offer *right = b;
	size_t common = MIN(left->strings.length, right->strings.length);

	return memcmp(left->strings.data, right->strings.data, common)
		       ?: (left->strings.length > common) - (right->strings.length > common)
		       ?: left->level - right->level
		       ?: (int)left->pairing - (int)right->pairing;
}

/* A trace declares an event once for each channel, and two programs may need one library. */
static void sort(struct traza_listing *listing)
{
	struct offer *offers = listing->offers;
	size_t kept = 0;

	if (listing->facts.selected > 0)
		qsort(offers, listing->facts.selected, sizeof(*offers), by_name);
	for (size_t i = 0; i < listing->facts.selected; i++) {
		if (kept > 0 && by_name(&offers[kept - 1], &offers[i]) == 0)
			traza_offer_cleanup(&offers[i]);
		else
			offers[kept++] = offers[i];
	}
	listing->facts.selected = kept;
}

/* NULL if it has none. LTTng's levels from 7 to 14 are all kinds of debug. */
static const char *level_name(const struct offer *offer)
{
	static const char *const names[] = { "emergency", "alert",  "critical", "error",
					     "warning",	  "notice", "info",	"debug" };

	return offer->level < 0 ? NULL : names[MIN(offer->level, TRAZA_DEBUG)];
}

static void add_field_list(struct traza_text *out, const struct offer *offer)
{
	const char *field = first_field(offer);

	for (size_t i = 0; i < offer->field_count; i++, field = after(after(field)))
		traza_text_printf(out, "%s%s: %s", i ? ", " : "", field, after(field));
	traza_text_append(out, offer->field_count ? "" : "-", offer->field_count ? 1 : 2);
}

enum column {
	EVENT,
	LEVEL,
	SOURCE,
	FIELDS,
	COLUMNS
};

/* Leaves out the columns that would tell nothing. Returns how many are left in @shown. */
static size_t choose_columns(const struct traza_listing *listing, enum column shown[COLUMNS])
{
	bool wanted[COLUMNS] = { [EVENT] = true, [FIELDS] = true };
	size_t count = 0;

	for (size_t i = 0; i < listing->facts.selected; i++) {
		wanted[LEVEL] |= level_name(&listing->offers[i]) != NULL;
		/* A probe has its file in its name. */
		wanted[SOURCE] |=
			strncmp(listing->offers[i].strings.data, "usdt:", 5) != 0 &&
			strcmp(source_of(&listing->offers[i]), source_of(&listing->offers[0])) != 0;
	}
	for (enum column column = EVENT; column < COLUMNS; column++) {
		if (wanted[column])
			shown[count++] = column;
	}
	return count;
}

struct traza_error *traza_listing_render_text(struct traza_listing *listing, int fd,
					      struct traza_text *out)
{
	static const char *const titles[COLUMNS] = { "Event", "Level", "In", "Fields" };
	const struct traza_text_style style = { traza_console_style(fd, TRAZA_STYLE_BOLD), "",
						traza_console_style(fd, TRAZA_STYLE_PLAIN) };
	struct traza_column columns[COLUMNS];
	enum column shown[COLUMNS];
	size_t count = choose_columns(listing, shown);
	TRAZA_AUTO(results) struct traza_results table = { columns, count };
	TRAZA_AUTO(text) struct traza_text lists = { 0 };

	sort(listing);
	for (size_t i = 0; i < count; i++)
		columns[i] = (struct traza_column){ titles[shown[i]], "", TRAZA_COLUMN_TEXT };
	for (size_t i = 0; i < listing->facts.selected; i++)
		add_field_list(&lists, &listing->offers[i]);

	const char *list = lists.data;

	for (size_t i = 0; !lists.failed && i < listing->facts.selected; i++, list = after(list)) {
		const struct offer *offer = &listing->offers[i];
		const char *cells[COLUMNS] = { offer->strings.data, level_name(offer) ?: "-",
					       source_of(offer), list };
		union traza_cell row[COLUMNS];

		for (size_t j = 0; j < count; j++)
			row[j].text = cells[shown[j]];
		TRAZA_TRY(traza_results_add(&table, row));
	}
	if (table.row_count > 0)
		traza_render_text(out, &table, &style);
	return lists.failed || out->failed ? traza_error_nomem() : NULL;
}

static void add_json_member(struct traza_text *out, const char *lead, const char *text)
{
	traza_text_add(out, lead);
	if (text)
		traza_render_json_string(out, text);
	else
		traza_text_add(out, "null");
}

static void add_json_event(struct traza_text *out, const struct offer *offer)
{
	static const char *const pairings[] = {
		[TRAZA_PAIRING_BEGIN] = "scope_begin",
		[TRAZA_PAIRING_END] = "scope_end",
		[TRAZA_PAIRING_BEGIN | TRAZA_PAIRING_KEYED] = "begin",
		[TRAZA_PAIRING_END | TRAZA_PAIRING_KEYED] = "end",
	};
	const char *field = first_field(offer);

	add_json_member(out, "{\"name\":", offer->strings.data);
	add_json_member(out, ",\"kind\":", pairings[offer->pairing] ?: "event");
	add_json_member(out, ",\"level\":", level_name(offer));
	add_json_member(out, ",\"source\":", source_of(offer));
	traza_text_add(out, ",\"fields\":[");
	for (size_t i = 0; i < offer->field_count; i++, field = after(after(field))) {
		add_json_member(out, i ? ",{\"name\":" : "{\"name\":", field);
		add_json_member(out, ",\"type\":", after(field));
		traza_text_add(out, "}");
	}
	traza_text_add(out, "]}");
}

struct traza_error *traza_listing_render_json(struct traza_listing *listing, struct traza_text *out)
{
	sort(listing);
	traza_text_add(out, "{\"events\":[");
	for (size_t i = 0; i < listing->facts.selected; i++) {
		traza_text_add(out, i ? "," : "");
		add_json_event(out, &listing->offers[i]);
	}
	traza_text_add(out, "]}\n");
	return out->failed ? traza_error_nomem() : NULL;
}
