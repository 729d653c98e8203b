#include "symbols/providers.h"

#ifdef TRAZA_HAS_STANDIN

#include <lttng/tracepoint-types.h>

#include "standin/describe.h"

#define DATA_SEGMENTS_MAX 16

/* The file as it would be if it were loaded at 0: copies of its data, with their pointers filled
 * in. */
struct loaded {
	struct traza_ust_memory memory;
	const struct traza_image *image;
	struct piece {
		uint64_t address; /* a multiple of a word */
		size_t size;
		char *bytes;
	} pieces[DATA_SEGMENTS_MAX];
	size_t count;
	struct traza_class_record *record;
	traza_providers_visit *visit;
	void *context;
};

static void loaded_cleanup(struct loaded *loaded)
{
	for (size_t i = 0; i < loaded->count; i++)
		free(loaded->pieces[i].bytes);
	free(loaded->record);
}

static char *data_at(const struct loaded *loaded, uint64_t address, size_t *room)
{
	for (const struct piece *piece = loaded->pieces; piece < loaded->pieces + loaded->count;
	     piece++) {
		if (address - piece->address < piece->size) {
			*room = piece->size - (size_t)(address - piece->address);
			return piece->bytes + (address - piece->address);
		}
	}
	return NULL;
}

static const char *bytes_at(const struct traza_ust_memory *memory, const void *address,
			    size_t *room)
{
	const struct loaded *loaded = (const struct loaded *)memory;

	*room = 0;
	if (!address)
		return NULL;
	return data_at(loaded, (uintptr_t)address, room)
		       ?: traza_image_bytes(loaded->image, (uintptr_t)address, room);
}

static const void *object_at(const struct traza_ust_memory *memory, const void *address,
			     size_t size, size_t alignment)
{
	size_t room;
	const char *bytes = bytes_at(memory, address, &room);

	return room >= size && (uintptr_t)bytes % alignment == 0 ? bytes : NULL;
}

static const char *string_at(const struct traza_ust_memory *memory, const char *address)
{
	size_t room;
	const char *bytes = bytes_at(memory, address, &room);

	return bytes && memchr(bytes, '\0', MIN(room, 4096)) ? bytes : NULL;
}

static const void *pointer_of(uint64_t address)
{
	return (const void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static bool copy_data(struct loaded *loaded)
{
	const struct traza_image *image = loaded->image;
	GElf_Ehdr header;
	GElf_Phdr segment;
	/* With no relocation to wait for, a provider is among the constants. */
	bool fixed = gelf_getehdr(image->elf, &header) && header.e_type == ET_EXEC;

	for (size_t i = 0; i < image->segments && loaded->count < DATA_SEGMENTS_MAX; i++) {
		if (!traza_image_segment(image, i, PT_LOAD, &segment) ||
		    !(fixed || segment.p_flags & PF_W))
			continue;

		size_t lead = segment.p_vaddr % sizeof(uint64_t);
		struct piece piece = { segment.p_vaddr - lead, lead + (size_t)segment.p_filesz };

		piece.bytes = calloc(piece.size + 1, 1);
		if (!piece.bytes)
			return false;
		memcpy(piece.bytes + lead, image->bytes + segment.p_offset, piece.size - lead);
		loaded->pieces[loaded->count++] = piece;
	}
	return true;
}

/* MIPS64 divides r_info its own way, and only some versions of libelf make up for that. */
static uint64_t symbol_index(const struct loaded *loaded, Elf_Scn *section, size_t at,
			     uint64_t info)
{
	if (loaded->image->header.e_machine != EM_MIPS || sizeof(void *) != 8)
		return GELF_R_SYM(info);

	const Elf_Data *raw = elf_rawdata(section, NULL);
	uint32_t index = 0;

	at += offsetof(Elf64_Rel, r_info);
	if (raw && raw->d_buf && at + sizeof(index) <= raw->d_size)
		memcpy(&index, (const char *)raw->d_buf + at, sizeof(index));
	return index;
}

/* Whatever its type, a relocation of data is a symbol and an addend. What is undefined stays NULL.
 */
static void relocate(struct loaded *loaded, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *symbols = elf_getdata(elf_getscn(loaded->image->elf, header->sh_link), NULL);
	Elf_Data *data = elf_getdata(section, NULL);
	bool in_place = header->sh_type == SHT_REL;
	size_t entry_size = in_place ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
	GElf_Rela entry = { 0 };
	GElf_Rel plain;

	for (int i = 0; in_place ? !!gelf_getrel(data, i, &plain) : !!gelf_getrela(data, i, &entry);
	     i++) {
		uint64_t index = symbol_index(loaded, section, (size_t)i * entry_size,
					      in_place ? plain.r_info : entry.r_info);
		size_t room = 0;
		char *place = data_at(loaded, in_place ? plain.r_offset : entry.r_offset, &room);
		uintptr_t value = (uintptr_t)entry.r_addend;
		GElf_Sym symbol;

		if (room < sizeof(value))
			continue;
		if (in_place)
			memcpy(&value, place, sizeof(value));
		if (index)
			value = gelf_getsym(symbols, (int)index, &symbol) &&
						symbol.st_shndx != SHN_UNDEF
					? value + (uintptr_t)symbol.st_value
					: 0;
		memcpy(place, &value, sizeof(value));
	}
}

#define AT(address) TRAZA_UST_AT(memory, address)

/* The shape may stand in other data by chance, but then no event points back at it. */
static struct traza_error *visit_provider(struct loaded *loaded,
					  const struct lttng_ust_probe_desc *address)
{
	const struct traza_ust_memory *memory = &loaded->memory;
	const struct lttng_ust_probe_desc *provider = AT(address);

	if (!provider || !traza_ust_knows(provider) || provider->struct_size < sizeof(*provider))
		return NULL;

	const char *provider_name = string_at(memory, provider->provider_name);

	for (unsigned int i = 0; provider_name && provider->event_desc && i < provider->nr_events;
	     i++) {
		const struct lttng_ust_event_desc *const *link =
			TRAZA_UST_ITEM(memory, provider->event_desc, i);
		const struct lttng_ust_event_desc *event = link ? AT(*link) : NULL;
		const char *name = event ? string_at(memory, event->event_name) : NULL;

		if (!name || event->probe_desc != address)
			break;
		if (!traza_ust_describe(memory, provider_name, name, event, loaded->record))
			loaded->record->packed.unknown = true;
		TRAZA_TRY(loaded->visit(loaded->context, loaded->record));
	}
	return NULL;
}

static struct traza_error *visit_tracepoints(struct loaded *loaded)
{
	const struct traza_ust_memory *memory = &loaded->memory;
	Elf_Scn *section = traza_image_section(loaded->image, "lttng_ust_tracepoints_ptrs");
	GElf_Shdr header;

	for (uint64_t at = 0; gelf_getshdr(section, &header) && at < header.sh_size;
	     at += sizeof(void *)) {
		const struct lttng_ust_tracepoint *const *link = AT((
			const struct lttng_ust_tracepoint *const *)pointer_of(header.sh_addr + at));

		if (!link)
			break;

		const struct lttng_ust_tracepoint *tracepoint = AT(*link);
		const char *provider =
			tracepoint ? string_at(memory, tracepoint->provider_name) : NULL;
		const char *name = provider ? string_at(memory, tracepoint->event_name) : NULL;

		if (!name)
			continue;
		traza_ust_describe(memory, provider, name, NULL, loaded->record);
		loaded->record->packed.unknown = true;
		TRAZA_TRY(loaded->visit(loaded->context, loaded->record));
	}
	return NULL;
}

/* A file that calls tracef() or tracelog() names their tracepoints. */
static struct traza_error *visit_messages(struct loaded *loaded, Elf_Scn *section,
					  const GElf_Shdr *header)
{
	Elf_Data *symbols = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(loaded->image->elf, header->sh_link, symbol.st_name);
		const char *wanted = "lttng_ust_tracepoint_lttng_ust_trace";
		const char *event = name && strncmp(name, wanted, strlen(wanted)) == 0
					    ? strstr(name, "___")
					    : NULL;

		for (unsigned int which = 0; event && which < TRAZA_UST_MESSAGES; which++) {
			traza_ust_describe_message(which, loaded->record);
			if (strcmp(strchr(loaded->record->name, ':') + 1, event + 3) == 0)
				TRAZA_TRY(loaded->visit(loaded->context, loaded->record));
		}
	}
	return NULL;
}

struct traza_error *traza_providers_each(const struct traza_image *image,
					 traza_providers_visit *visit, void *context)
{
	if (image->swapped ||
	    gelf_getclass(image->elf) != (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32))
		return NULL;

	__attribute__((cleanup(loaded_cleanup))) struct loaded loaded = {
		{ object_at, string_at },
		image,
		.record = malloc(TRAZA_CLASS_SIZE_MAX),
		.visit = visit,
		.context = context,
	};
	GElf_Shdr header;

	if (!loaded.record || !copy_data(&loaded))
		return traza_error_nomem();
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
			continue;
		if (header.sh_type == SHT_RELA || header.sh_type == SHT_REL)
			relocate(&loaded, section, &header);
		else if (header.sh_type == SHT_DYNSYM)
			TRAZA_TRY(visit_messages(&loaded, section, &header));
	}
	for (const struct piece *piece = loaded.pieces; piece < loaded.pieces + loaded.count;
	     piece++) {
		for (size_t at = 0; at < piece->size; at += sizeof(void *))
			TRAZA_TRY(visit_provider(&loaded, pointer_of(piece->address + at)));
	}
	return visit_tracepoints(&loaded);
}

#else

struct traza_error *traza_providers_each(TRAZA_UNUSED const struct traza_image *image,
					 TRAZA_UNUSED traza_providers_visit *visit,
					 TRAZA_UNUSED void *context)
{
	return NULL;
}

#endif
