#include "symbols/sites.h"

#include "pool/site.h"
#include "symbols/image.h"
#include "symbols/libraries.h"
#include "symbols/providers.h"

static bool holds_strings(const char *text, size_t room, unsigned int count)
{
	for (; count > 0; count--) {
		size_t size = strnlen(text, room) + 1;

		if (size > room)
			return false;
		text += size;
		room -= size;
	}
	return true;
}

static struct traza_error *add_class(void *context, const struct traza_class_record *record)
{
	struct traza_sites *sites = context;
	struct traza_class_parts parts;

	if (!traza_class_parse(record, record->size, &parts))
		return NULL;
	if (!traza_array_reserve(&sites->classes, &sites->capacity, sites->count + 1,
				 sizeof(struct traza_class_record *)))
		return traza_error_nomem();

	struct traza_class_record *copy = malloc(record->size);

	if (!copy)
		return traza_error_nomem();
	sites->classes[sites->count++] = memcpy(copy, record, record->size);
	return NULL;
}

/* The magic number may stand in other data by chance, so what is not a site is passed over. */
static struct traza_error *add_site(struct traza_sites *sites, const struct traza_image *image,
				    const char *bytes, uint64_t address,
				    struct traza_class_record *scratch)
{
	struct traza_site site;
	size_t room = 0;

	memcpy(&site, bytes, sizeof(site));

	int32_t offset =
		image->swapped ? (int32_t)__builtin_bswap32((uint32_t)site.text) : site.text;
	const char *text = traza_image_bytes(image, address + (uint64_t)(int64_t)offset, &room);

	if (site.kind < TRAZA_SITE_EVENT || site.kind > TRAZA_SITE_END ||
	    site.count > TRAZA_FIELDS_MAX || !text || !holds_strings(text, room, site.count + 2U))
		return NULL;
	traza_site_describe(&site, text, NULL, false, scratch);
	TRAZA_TRY(add_class(sites, scratch));
	if (site.kind != TRAZA_SITE_SCOPE)
		return NULL;
	traza_site_describe(&site, text, NULL, true, scratch);
	return add_class(sites, scratch);
}

static struct traza_error *scan(struct traza_sites *sites, const struct traza_image *image)
{
	TRAZA_AUTO(heap) struct traza_class_record *scratch = malloc(TRAZA_CLASS_SIZE_MAX);
	uint32_t magic[2] = { TRAZA_SITE_MAGIC_HIGH, TRAZA_SITE_MAGIC_LOW };
	GElf_Phdr segment;

	if (!scratch)
		return traza_error_nomem();
	for (size_t i = 0; image->swapped && i < TRAZA_COUNT(magic); i++)
		magic[i] = __builtin_bswap32(magic[i]);
	for (size_t i = 0; i < image->segments; i++) {
		if (!traza_image_segment(image, i, PT_LOAD, &segment) || !(segment.p_flags & PF_W))
			continue;

		const char *start = image->bytes + segment.p_offset;
		const char *end = start + segment.p_filesz;

		for (const char *at = start;
		     (at = memmem(at, (size_t)(end - at), magic, sizeof(magic))) &&
		     (size_t)(end - at) >= sizeof(struct traza_site);
		     at += sizeof(magic))
			TRAZA_TRY(add_site(sites, image, at,
					   segment.p_vaddr + (uint64_t)(at - start), scratch));
	}
	return NULL;
}

/* LTTng's library has providers of its own, which the stand-in replaces. */
static bool is_a_tracer(const struct traza_image *image)
{
	const char *name = traza_image_dynamic_string(image, DT_SONAME, &(size_t){ 0 }) ?: "";

	return strstr(name, "liblttng-ust.so") || strstr(name, "libtraza-standin.so");
}

/* Returns whether the file may have LTTng's events. */
static bool note_libraries(struct traza_sites *sites, const struct traza_image *image)
{
	bool uses_lttng = traza_image_section(image, "lttng_ust_tracepoints_ptrs") != NULL;
	size_t cursor = 0;

	for (const char *name; (name = traza_image_dynamic_string(image, DT_NEEDED, &cursor));) {
		sites->links_library |= strstr(name, "libtraza.so") != NULL;
		sites->uses_old_lttng |= strcmp(name, "liblttng-ust.so.0") == 0;
		uses_lttng |= strstr(name, "liblttng-ust") != NULL;
	}
	sites->uses_lttng |= uses_lttng;
	return uses_lttng && !is_a_tracer(image);
}

static bool is_unknown(const struct traza_class_record *record)
{
	return record->is_packed && record->packed.unknown;
}

static int by_name(const void *a, const void *b)
{
	const struct traza_class_record *left = *(struct traza_class_record *const *)a;
	const struct traza_class_record *right = *(struct traza_class_record *const *)b;
	int order = strcmp(left->name, right->name) ?: is_unknown(left) - is_unknown(right);

	return order ? order : memcmp(left, right, MIN(left->size, right->size));
}

/* Inlining and unrolling copy a site, and a provider tells the fields of its tracepoints. */
static bool adds_nothing(struct traza_class_record *before, struct traza_class_record *record)
{
	return is_unknown(record) ? strcmp(before->name, record->name) == 0
				  : by_name(&before, &record) == 0;
}

static void drop_duplicates(struct traza_sites *sites)
{
	size_t kept = 0;

	if (sites->count > 0)
		qsort(sites->classes, sites->count, sizeof(struct traza_class_record *), by_name);
	for (size_t i = 0; i < sites->count; i++) {
		if (kept > 0 && adds_nothing(sites->classes[kept - 1], sites->classes[i]))
			free(sites->classes[i]);
		else
			sites->classes[kept++] = sites->classes[i];
	}
	sites->count = kept;
}

struct traza_error *traza_sites_read(struct traza_sites *sites, const char *path)
{
	TRAZA_AUTO(image) struct traza_image image = { 0 };

	TRAZA_TRY(traza_image_open(&image, path));
	if (!image.elf)
		return NULL;
	sites->is_elf = true;
	if (note_libraries(sites, &image))
		TRAZA_TRY(traza_providers_each(&image, add_class, sites));
	TRAZA_TRY(scan(sites, &image));
	drop_duplicates(sites);
	return NULL;
}

struct traza_error *traza_sites_read_with_libraries(struct traza_sites *sites, const char *path)
{
	TRAZA_AUTO(libraries) struct traza_libraries libraries = { 0 };

	TRAZA_TRY(traza_libraries_find(&libraries, path));
	for (size_t i = 0; i < libraries.count; i++) {
		if (libraries.items[i].path)
			TRAZA_TRY(traza_sites_read(sites, libraries.items[i].path));
	}
	return NULL;
}

void traza_sites_cleanup(struct traza_sites *sites)
{
	for (size_t i = 0; i < sites->count; i++)
		free(sites->classes[i]);
	free(sites->classes);
	*sites = (struct traza_sites){ 0 };
}
