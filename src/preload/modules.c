#include "preload/modules.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "pool/system.h"
#include "preload/dwarf.h"
#include "preload/intern.h"
#include "preload/real.h"

#define KNOWN_MAX 256
#define HEADERS_MAX 4096 /* the first page of a module is mapped */

_Atomic uint32_t traza_modules_generation;

static char program_path[sizeof(((struct traza_ledger_module *)NULL)->path)];
static struct dl_phdr_info program;
/* A hash of the module's headers' address and the generation, over its id. */
static _Atomic uint64_t known[KNOWN_MAX];

void traza_modules_start(void)
{
	syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program_path, sizeof(program_path) - 1);
	program.dlpi_phdr = (const void *)getauxval(AT_PHDR);
	program.dlpi_phnum = (uint16_t)getauxval(AT_PHNUM);
}

static const ElfW(Phdr) * segment_at(const struct dl_phdr_info *info, uintptr_t address)
{
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_R) &&
		    address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			return segment;
	}
	return NULL;
}

#if __GLIBC_PREREQ(2, 35)

static bool locate(uintptr_t address, struct dl_phdr_info *info)
{
	struct dl_find_object found;

	if (_dl_find_object((void *)address, &found) != 0)
		return false;

	const ElfW(Ehdr) *header = found.dlfo_map_start;

	*info = program;
	info->dlpi_addr = found.dlfo_link_map->l_addr;
	info->dlpi_name = found.dlfo_link_map->l_name;
	if (!info->dlpi_name[0])
		return true;
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > HEADERS_MAX)
		header = NULL;
	info->dlpi_phdr = header ? (const void *)((const char *)header + header->e_phoff)
				 : found.dlfo_map_start;
	info->dlpi_phnum = header ? header->e_phnum : 0;
	return true;
}

#else

static int visit(struct dl_phdr_info *info, TRAZA_UNUSED size_t size, void *context)
{
	struct dl_phdr_info *wanted = context;

	if (!segment_at(info, wanted->dlpi_addr))
		return 0;
	*wanted = (struct dl_phdr_info){ info->dlpi_addr, info->dlpi_name, info->dlpi_phdr,
					 info->dlpi_phnum };
	return 1;
}

/* This libc has no way to ask without taking the loader's lock. */
static bool locate(uintptr_t address, struct dl_phdr_info *info)
{
	info->dlpi_addr = address;
	return dl_iterate_phdr(visit, info) != 0;
}

#endif

static void read_notes(struct traza_dwarf in, size_t unit, struct traza_ledger_module *module)
{
	while (traza_dwarf_more(&in)) {
		uint64_t name_size = traza_dwarf_fixed(&in, 4);
		uint64_t size = traza_dwarf_fixed(&in, 4);
		uint64_t type = traza_dwarf_fixed(&in, 4);
		uint64_t head = sizeof(ElfW(Nhdr));
		const uint8_t *name =
			traza_dwarf_take(&in, TRAZA_ALIGN_UP(head + name_size, unit) - head).at;
		const uint8_t *bytes = traza_dwarf_take(&in, TRAZA_ALIGN_UP(size, unit)).at;

		if (!in.failed && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
		    memcmp(name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0 &&
		    size <= sizeof(module->build_id)) {
			module->build_id_size = (uint8_t)size;
			memcpy(module->build_id, bytes, (size_t)size);
		}
	}
}

static void read_build_id(const struct dl_phdr_info *info, struct traza_ledger_module *module)
{
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *notes = &info->dlpi_phdr[i];
		uintptr_t at = info->dlpi_addr + notes->p_vaddr;
		const ElfW(Phdr) *segment = notes->p_type == PT_NOTE ? segment_at(info, at) : NULL;

		if (segment && segment == segment_at(info, at + notes->p_filesz - 1))
			read_notes((struct traza_dwarf){ (const uint8_t *)at,
							 (const uint8_t *)at + notes->p_filesz },
				   notes->p_align == 8 ? 8 : 4, module);
	}
}

/* The loader keeps a relative name as it was given. */
static void read_path(const char *name, struct traza_ledger_module *module)
{
	size_t room = sizeof(module->path) - 1;
	size_t at = 0;

	name = name[0] ? name : program_path;
	if (name[0] != '/' && strchr(name, '/')) {
		int saved_errno = errno;

		if (syscall(SYS_getcwd, module->path, room) > 0) {
			at = strlen(module->path);
			module->path[at++] = '/';
		}
		errno = saved_errno;
		name += strncmp(name, "./", 2) == 0 ? 2 : 0;
	}
	memcpy(module->path + at, name, strnlen(name, room - at));
}

static bool is_module(uint32_t id, const void *wanted)
{
	return memcmp(&traza_preload.ledger->modules[id % TRAZA_LEDGER_MODULES], wanted,
		      sizeof(struct traza_ledger_module)) == 0;
}

static uint32_t add_module(const void *wanted)
{
	struct traza_ledger *ledger = traza_preload.ledger;
	uint32_t id = traza_intern_reserve(&ledger->modules_used, 1, TRAZA_LEDGER_MODULES);

	if (id)
		memcpy(&ledger->modules[id], wanted, sizeof(ledger->modules[id]));
	return id;
}

static TRAZA_NOINLINE uint32_t enter(const struct dl_phdr_info *info)
{
	struct traza_ledger *ledger = traza_preload.ledger;
	struct traza_ledger_module module = { 0 };
	uint64_t hash = 1;

	read_build_id(info, &module);
	read_path(info->dlpi_name, &module);
	for (const char *at = module.path; *at; at++)
		hash = traza_intern_mix(hash, (uint8_t)*at);

	uint32_t id = traza_intern(ledger->module_index, TRAZA_COUNT(ledger->module_index), hash,
				   is_module, add_module, &module);

	if (!id)
		traza_preload_count(TRAZA_LEDGER_MODULES_LOST);
	return id % TRAZA_LEDGER_MODULES;
}

static uint32_t id_of(const struct dl_phdr_info *info)
{
	uint64_t hash = traza_intern_mix((uint64_t)atomic_load(&traza_modules_generation) << 32,
					 (uintptr_t)info->dlpi_phdr);
	uint64_t check = traza_intern_mix(hash, (uintptr_t)info->dlpi_name) / TRAZA_LEDGER_MODULES;
	_Atomic uint64_t *entry = &known[(hash >> 32) % KNOWN_MAX];
	uint64_t found = atomic_load(entry);

	if (found / TRAZA_LEDGER_MODULES != check) {
		found = check * TRAZA_LEDGER_MODULES + enter(info);
		atomic_store(entry, found);
	}
	return found % TRAZA_LEDGER_MODULES;
}

static struct traza_cfi_tables tables_of(const struct dl_phdr_info *info)
{
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		uintptr_t header = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
		const ElfW(Phdr) *segment = info->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME
						    ? segment_at(info, header)
						    : NULL;

		if (!segment)
			continue;

		const uint8_t *low = (const uint8_t *)(info->dlpi_addr + segment->p_vaddr);

		return (struct traza_cfi_tables){ (const uint8_t *)header, low,
						  low + segment->p_filesz };
	}
	return (struct traza_cfi_tables){ NULL };
}

bool traza_modules_find(uintptr_t address, struct traza_module *out)
{
	struct dl_phdr_info info;

	if (!locate(address, &info))
		return false;
	*out = (struct traza_module){ id_of(&info), info.dlpi_addr, tables_of(&info) };
	return true;
}

uint64_t traza_module_frame(const struct traza_module *module, uintptr_t address)
{
	return traza_frame_of(module->id, address - (module->id ? module->bias : 0));
}

uint64_t traza_modules_place(const void *address)
{
	struct traza_module module;

	if (!traza_modules_find((uintptr_t)address, &module) || !module.id)
		return 0;
	return traza_module_frame(&module, (uintptr_t)address);
}

/* Destructors run inside it, and another thread may load a module there before it returns. */
TRAZA_EXPORT int dlclose(void *handle)
{
	traza_real_resolve();
	atomic_fetch_add(&traza_modules_generation, 1);

	int result = traza_real.dlclose(handle);

	atomic_fetch_add(&traza_modules_generation, 1);
	return result;
}
