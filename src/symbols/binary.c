#include "symbols/binary.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "symbols/libdw.h"
#include "symbols/lines.h"
#include "symbols/operands.h"
#include "symbols/spelling.h"

#define VERSION_HIDDEN 0x8000

struct traza_error *traza_binary_open(struct traza_binary *binary, const char *path,
				      const char *root, const char *name)
{
	TRAZA_TRY(traza_image_open(&binary->image, path));
	if (!binary->image.elf)
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"%s is no program or library; if it is a script, name the program that runs it",
			name);

	TRAZA_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return traza_error_errno(errno, "cannot open %s", path);
	binary->lines = traza_lines_new(fd, root, name);
	if (!binary->lines)
		return traza_error_nomem();
	binary->fd = traza_fd_move(&fd);
	binary->machine = traza_machine_find(binary->image.header.e_machine);
	return NULL;
}

void traza_binary_cleanup(struct traza_binary *binary)
{
	for (size_t i = 0; i < binary->count; i++)
		free(binary->symbols[i].name);
	free(binary->symbols);
	if (binary->lines) {
		traza_lines_free(binary->lines);
		close(binary->fd);
	}
	traza_image_cleanup(&binary->image);
}

/* .symtab has the version in the name, after @ or @@. */
static struct traza_error *add(struct traza_binary *binary, const char *name, const char *version,
			       const GElf_Sym *symbol, uint64_t address)
{
	uint8_t type = GELF_ST_TYPE(symbol->st_info);

	if (!name || !name[0] || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS ||
	    (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_OBJECT))
		return NULL;

	size_t length = strcspn(name, "@");

	if (name[length])
		version = name + length + strspn(name + length, "@");

	char *both = malloc(length + strlen(version) + 2);

	if (!both || !traza_array_reserve(&binary->symbols, &binary->capacity, binary->count + 1,
					  sizeof(*binary->symbols))) {
		free(both);
		return traza_error_nomem();
	}
	*(char *)mempcpy(both, name, length) = '\0';
	memcpy(both + length + 1, version, strlen(version) + 1);
	binary->symbols[binary->count++] =
		(struct traza_binary_symbol){ both, both + length + 1, address, type };
	return NULL;
}

struct versions {
	Elf *elf;
	Elf_Data *numbers; /* one for each symbol of .dynsym */
	Elf_Data *definitions;
	size_t strings;
};

static struct versions find_versions(const struct traza_image *image)
{
	Elf_Scn *numbers = traza_image_section(image, ".gnu.version");
	Elf_Scn *definitions = traza_image_section(image, ".gnu.version_d");
	GElf_Shdr header;

	if (!numbers || !definitions || !gelf_getshdr(definitions, &header))
		return (struct versions){ 0 };
	return (struct versions){ image->elf, elf_getdata(numbers, NULL),
				  elf_getdata(definitions, NULL), header.sh_link };
}

static const char *version_of(const struct versions *versions, int index)
{
	GElf_Versym number;
	GElf_Verdef definition;
	GElf_Verdaux name;

	if (!versions->definitions || !gelf_getversym(versions->numbers, index, &number) ||
	    (number & ~VERSION_HIDDEN) <= VER_NDX_GLOBAL)
		return "";
	for (uint64_t at = 0;
	     at < INT32_MAX && gelf_getverdef(versions->definitions, (int)at, &definition);
	     at += definition.vd_next ?: INT32_MAX) {
		if (definition.vd_ndx == (number & ~VERSION_HIDDEN) &&
		    gelf_getverdaux(versions->definitions, (int)(at + definition.vd_aux), &name))
			return elf_strptr(versions->elf, versions->strings, name.vda_name) ?: "";
	}
	return "";
}

static struct traza_error *add_table(struct traza_binary *binary, const char *name,
				     const struct versions *versions)
{
	Elf_Scn *section = traza_image_section(&binary->image, name);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getshdr(section, &header) && gelf_getsym(data, i, &symbol);
	     i++)
		TRAZA_TRY(add(binary, elf_strptr(binary->image.elf, header.sh_link, symbol.st_name),
			      version_of(versions, i), &symbol, symbol.st_value));
	return NULL;
}

static struct traza_error *add_debug_file(struct traza_binary *binary)
{
	Dwfl_Module *module = traza_lines_module(binary->lines);
	int count = module ? libdw.dwfl_module_getsymtab(module) : 0;

	for (int i = 1; i < count; i++) {
		GElf_Addr address = 0;
		GElf_Sym symbol = { 0 };
		const char *name = libdw.dwfl_module_getsym_info(module, i, &symbol, &address, NULL,
								 NULL, NULL);

		TRAZA_TRY(add(binary, name, "", &symbol, address));
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
		    GELF_ST_BIND(symbol.st_info) == STB_LOCAL)
			binary->stripped = false;
	}
	return NULL;
}

/* Of two that are otherwise equal, the one with a version comes first. */
static int by_name(const void *a, const void *b)
{
	const struct traza_binary_symbol *left = a;
	const struct traza_binary_symbol *right = b;

	return strcmp(left->name, right->name)
		       ?: TRAZA_COMPARE(left->address, right->address)
		       ?: strcmp(right->version, left->version);
}

static void sort(struct traza_binary *binary)
{
	size_t kept = 0;

	if (binary->count > 0)
		qsort(binary->symbols, binary->count, sizeof(*binary->symbols), by_name);
	for (size_t i = 0; i < binary->count; i++) {
		struct traza_binary_symbol *symbol = &binary->symbols[i];
		const struct traza_binary_symbol *last = &binary->symbols[kept ? kept - 1 : 0];

		if (kept > 0 && last->address == symbol->address &&
		    strcmp(last->name, symbol->name) == 0 &&
		    (!symbol->version[0] || strcmp(last->version, symbol->version) == 0))
			free(symbol->name);
		else
			binary->symbols[kept++] = *symbol;
	}
	binary->count = kept;
}

struct traza_error *traza_binary_load_symbols(struct traza_binary *binary)
{
	if (binary->loaded)
		return NULL;

	struct versions versions = find_versions(&binary->image);

	binary->loaded = true;
	binary->stripped = !traza_image_section(&binary->image, ".symtab");
	TRAZA_TRY(add_table(binary, ".dynsym", &versions));
	TRAZA_TRY(binary->stripped ? add_debug_file(binary)
				   : add_table(binary, ".symtab", &(struct versions){ 0 }));
	sort(binary);
	return NULL;
}

const char *traza_binary_source_name(const struct traza_binary_symbol *symbol,
				     struct traza_text *scratch)
{
	if (strncmp(symbol->name, "_Z", 2) != 0 && strncmp(symbol->name, "_R", 2) != 0)
		return symbol->name;
	traza_text_clear(scratch);
	traza_spell_symbol(scratch, symbol->name);
	return traza_text_string(scratch);
}

/* A copy of a library will do as well, such as one in a container. */
static bool has_same_bytes(const struct traza_binary *binary, const char *path)
{
	TRAZA_AUTO(image) struct traza_image own = { 0 };
	TRAZA_AUTO(error) struct traza_error *err = traza_image_open(&own, path);

	return !err && own.elf && own.size == binary->image.size &&
	       memcmp(own.bytes, binary->image.bytes, own.size) == 0;
}

bool traza_binary_implementation(const struct traza_binary *binary,
				 const struct traza_binary_symbol *symbol, uint64_t *address)
{
	size_t cursor = 0;
	const char *name = traza_image_dynamic_string(&binary->image, DT_SONAME, &cursor) ?: "";
	bool is_own = strcmp(name, "libc.so.6") == 0 || strcmp(name, "libm.so.6") == 0;
	void *handle = is_own ? dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE) : NULL;
	struct link_map *library = NULL, *holder = NULL;
	Dl_info info;

	if (!handle)
		return false;

	void *code = symbol->version[0] ? dlvsym(handle, symbol->name, symbol->version)
					: dlsym(handle, symbol->name);

	/* The clock's functions turn out to be in the vDSO. */
	bool found = code && dlinfo(handle, RTLD_DI_LINKMAP, &library) == 0 &&
		     dladdr1(code, &info, (void **)&holder, RTLD_DL_LINKMAP) && holder == library &&
		     has_same_bytes(binary, library->l_name);

	if (found)
		*address = (uintptr_t)code - library->l_addr;
	dlclose(handle);
	return found;
}

struct lookup {
	struct traza_binary *binary;
	struct traza_error *err;
};

static int compare(const char *known, const char *name, size_t length)
{
	return strncmp(known, name, length) ?: known[length] != '\0';
}

/* Two files may each have a static variable of one name, and a note does not say which it means. */
static bool find_symbol(void *context, const char *name, size_t length, uint64_t *address)
{
	struct lookup *lookup = context;
	const struct traza_binary *binary = lookup->binary;
	size_t low = 0;

	lookup->err = lookup->err ?: traza_binary_load_symbols(lookup->binary);
	for (size_t high = binary->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (compare(binary->symbols[middle].name, name, length) < 0)
			low = middle + 1;
		else
			high = middle;
	}

	size_t end = low;

	while (end < binary->count && compare(binary->symbols[end].name, name, length) == 0)
		end++;
	if (end == low || binary->symbols[low].address != binary->symbols[end - 1].address)
		return false;
	*address = binary->symbols[low].address;
	return true;
}

struct traza_error *traza_binary_operands(struct traza_binary *binary,
					  const struct traza_sdt_note *note,
					  struct traza_parameters *out)
{
	struct lookup lookup = { binary };
	struct traza_operand_site site = { binary->machine, note->address, find_symbol, &lookup };

	traza_operands_parse(note->operands, &site, out);
	return lookup.err;
}
