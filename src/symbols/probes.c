/*
 * A note does not name its site. Both name the word that all sites of one event name share, and a
 * site's code takes the site's address with a `lea`, which is on the same source line as the probe.
 */
#include "symbols/probes.h"

#include <string.h>

#include "base/text.h"
#include "pool/site.h"
#include "symbols/sdt.h"

#define PROBE_ARGUMENTS 12
#define STUB_PROLOGUE 4 /* endbr64 */
#define LEA_SIZE 7
#define LINELESS_MAX 48

/* A place where the address of a site is taken. */
struct use {
	uint64_t at; /* the instruction after the `lea`, to which clang gives no line of its own */
	uint64_t semaphore;
	uint64_t stub_probe; /* or 0 */
	struct traza_site site;
	const char *text;
};

struct finder {
	const struct traza_image *image;
	struct traza_lines *lines;
	struct use *uses; /* by semaphore */
	size_t count;
	size_t capacity;
	struct traza_class_record *scratch;
};

struct note {
	uint64_t address;
	uint64_t semaphore;
	const char *name; /* without the provider */
	unsigned int arguments;
};

static void finder_cleanup(struct finder *finder)
{
	free(finder->uses);
	free(finder->scratch);
}

static bool holds_strings(const char *text, size_t room, unsigned int count)
{
	for (const char *end = text + room; count > 0; count--) {
		text = memchr(text, '\0', (size_t)(end - text));
		if (!text)
			return false;
		text++;
	}
	return true;
}

static uint64_t offset_from(uint64_t address, int32_t offset)
{
	return address + (uint64_t)(int64_t)offset;
}

static bool read_site(const struct traza_image *image, uint64_t address, struct use *use)
{
	struct traza_site *site = &use->site;
	size_t room = 0;
	const char *bytes = traza_image_bytes(image, address, &room);

	if (!bytes || room < sizeof(*site))
		return false;
	memcpy(site, bytes, sizeof(*site));
	if (site->magic[0] != TRAZA_SITE_MAGIC_HIGH || site->magic[1] != TRAZA_SITE_MAGIC_LOW ||
	    site->kind < TRAZA_SITE_EVENT || site->kind > TRAZA_SITE_END ||
	    site->count > TRAZA_FIELDS_MAX)
		return false;
	use->semaphore = offset_from(address, site->word) + offsetof(struct traza_word, semaphore);
	use->stub_probe = site->probe ? offset_from(address, site->probe) + STUB_PROLOGUE : 0;
	use->text = traza_image_bytes(image, offset_from(address, site->text), &room);
	return use->text && holds_strings(use->text, room, site->count + 2U);
}

/* Looks for `lea SITE(%rip), %REGISTER`: 48 or 4c, 8d, 00rrr101, and a 32-bit offset. */
static struct traza_error *scan_code(struct finder *finder, const GElf_Phdr *segment)
{
	const uint8_t *code = (const uint8_t *)finder->image->bytes + segment->p_offset;

	for (size_t i = 0; i + LEA_SIZE <= segment->p_filesz; i++) {
		if (code[i + 1] != 0x8d || (code[i] & 0xfb) != 0x48 || (code[i + 2] & 0xc7) != 0x05)
			continue;

		struct use use = { .at = segment->p_vaddr + i + LEA_SIZE };
		int32_t offset;

		memcpy(&offset, code + i + 3, sizeof(offset));
		if (!read_site(finder->image, offset_from(use.at, offset), &use))
			continue;
		if (!traza_array_reserve(&finder->uses, &finder->capacity, finder->count + 1,
					 sizeof(use)))
			return traza_error_nomem();
		finder->uses[finder->count++] = use;
	}
	return NULL;
}

static int by_semaphore(const void *a, const void *b)
{
	const struct use *left = a;
	const struct use *right = b;

	return (left->semaphore > right->semaphore) - (left->semaphore < right->semaphore);
}

static struct traza_error *find_uses(struct finder *finder)
{
	GElf_Phdr segment;

	for (size_t i = 0; i < finder->image->segments; i++) {
		if (traza_image_segment(finder->image, i, PT_LOAD, &segment) &&
		    (segment.p_flags & PF_X))
			TRAZA_TRY(scan_code(finder, &segment));
	}
	if (finder->count > 0)
		qsort(finder->uses, finder->count, sizeof(*finder->uses), by_semaphore);
	return NULL;
}

/* The uses whose word has @semaphore. */
static const struct use *uses_of(const struct finder *finder, uint64_t semaphore, size_t *count)
{
	size_t low = 0;

	for (size_t high = finder->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (finder->uses[middle].semaphore < semaphore)
			low = middle + 1;
		else
			high = middle;
	}
	for (*count = 0; low + *count < finder->count; ++*count) {
		if (finder->uses[low + *count].semaphore != semaphore)
			break;
	}
	return *count ? &finder->uses[low] : NULL;
}

/* Whether the probe of @note, which is in no stub, may be that of @use. */
static bool may_own(const struct use *use, const struct note *note)
{
	const char *typed = use->text + strlen(use->text) + 1;
	size_t length = strcspn(typed, ", ");
	const char *suffix = use->site.kind == TRAZA_SITE_EVENT ? ""
			     : use->site.kind == TRAZA_SITE_END ? "_end"
								: "_begin";

	return !(use->stub_probe && use->site.kind == TRAZA_SITE_EVENT) &&
	       MIN(use->site.count, PROBE_ARGUMENTS) == note->arguments &&
	       strncmp(note->name, typed, length) == 0 && strcmp(note->name + length, suffix) == 0;
}

/* Gives @probe the class of @use. If it has another already, its fields are not known. */
static struct traza_error *describe(struct finder *finder, const struct use *use,
				    struct traza_probe *probe)
{
	struct traza_class_record *record = finder->scratch;
	TRAZA_AUTO(text) struct traza_text fields = { 0 };
	struct traza_class_parts parts;
	uint32_t numbers = 0;

	traza_site_describe(&use->site, use->text, NULL, probe->ends_scope, record);
	if (!traza_class_parse(record, record->size, &parts))
		return NULL;
	for (unsigned int i = 0; i < record->count; i++) {
		uint8_t type = record->types[i];

		traza_text_printf(&fields, "%s%s", i ? ", " : "",
				  traza_class_field_name(record, &parts, i));
		if (!traza_type_is_text(type) && !traza_type_is_counted(type))
			numbers |= 1U << i;
	}
	if (probe->name) {
		probe->numbers &= numbers;
		if (probe->fields && strcmp(probe->fields, traza_text_string(&fields)) != 0)
			free(TRAZA_MOVE(probe->fields));
		return NULL;
	}
	probe->name = strdup(record->name);
	probe->fields = strdup(traza_text_string(&fields));
	probe->numbers = numbers;
	return probe->name && probe->fields && !fields.failed ? NULL : traza_error_nomem();
}

/* Passes over the few instructions that have no line, such as those that spill a register. */
static uint64_t with_line(const struct finder *finder, uint64_t address)
{
	for (unsigned int i = 0; i < LINELESS_MAX; i++) {
		if (traza_lines_find(finder->lines, address + i).file)
			return address + i;
	}
	return address;
}

static struct traza_line line_of(const struct finder *finder, uint64_t address)
{
	return traza_lines_find(finder->lines, with_line(finder, address));
}

/* Leaves @probe without a name if it has no site. */
static struct traza_error *identify(struct finder *finder, const struct note *note,
				    struct traza_probe *probe)
{
	size_t count;
	const struct use *uses = uses_of(finder, note->semaphore, &count);

	for (size_t i = 0; i < count; i++) {
		if (uses[i].stub_probe == note->address) {
			probe->anchor = with_line(finder, uses[i].at);
			probe->line = line_of(finder, probe->anchor);
			probe->ends_scope = uses[i].site.kind == TRAZA_SITE_SCOPE;
			return describe(finder, &uses[i], probe);
		}
	}
	if (count > 0)
		probe->line = line_of(finder, probe->anchor);
	for (size_t i = 0; i < count; i++) {
		if (may_own(&uses[i], note) &&
		    traza_line_equal(probe->line, line_of(finder, uses[i].at)))
			TRAZA_TRY(describe(finder, &uses[i], probe));
	}
	if (probe->name)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		if (may_own(&uses[i], note))
			TRAZA_TRY(describe(finder, &uses[i], probe));
	}
	return NULL;
}

static struct note summarize(const struct traza_sdt_note *whole)
{
	struct note note = { whole->address, whole->semaphore, whole->name };

	for (const char *at = whole->operands; *at; at++)
		note.arguments += *at == '@';
	return note;
}

static struct traza_error *add_probe(struct traza_probes *probes, struct finder *finder,
				     const struct note *note)
{
	if (!traza_array_reserve(&probes->items, &probes->capacity, probes->count + 1,
				 sizeof(*probes->items)))
		return traza_error_nomem();

	struct traza_probe *probe = &probes->items[probes->count];

	*probe = (struct traza_probe){ note->address, note->address, note->semaphore };

	struct traza_error *err = identify(finder, note, probe);

	if (probe->name)
		probes->count++;
	else
		free(probe->fields);
	return err;
}

struct traza_error *traza_probes_read(struct traza_probes *probes, const struct traza_image *image,
				      struct traza_lines *lines)
{
	__attribute__((cleanup(finder_cleanup))) struct finder finder = { image, lines };
	struct traza_sdt_notes notes = traza_sdt_notes(image);

	/* Every site has a semaphore, so most files with others' probes need no scan. */
	if (!notes.data || !traza_image_section(image, ".probes") ||
	    image->header.e_machine != EM_X86_64 || image->swapped)
		return NULL;
	finder.scratch = malloc(TRAZA_CLASS_SIZE_MAX);
	if (!finder.scratch)
		return traza_error_nomem();
	TRAZA_TRY(find_uses(&finder));
	for (struct traza_sdt_note whole; traza_sdt_next(&notes, &whole);) {
		struct note note = summarize(&whole);

		TRAZA_TRY(add_probe(probes, &finder, &note));
	}
	return NULL;
}

void traza_probes_cleanup(struct traza_probes *probes)
{
	for (size_t i = 0; i < probes->count; i++) {
		free(probes->items[i].name);
		free(probes->items[i].fields);
	}
	free(probes->items);
	*probes = (struct traza_probes){ 0 };
}
