#include "symbols/symbols.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "symbols/debug.h"
#include "symbols/debuglink.h"
#include "symbols/spelling.h"
#include "symbols/variables.h"

struct traza_symbols *traza_symbols_new(void)
{
	struct traza_symbols *symbols = calloc(1, sizeof(*symbols));

	if (symbols && !(symbols->arena = traza_arena_new()))
		traza_symbols_free(TRAZA_MOVE(symbols));
	return symbols;
}

/* One copy of each text, however many frames have it. */
static const char *keep(struct traza_symbols *symbols, const char *text)
{
	size_t length = strlen(text);
	char *kept = traza_table_get(&symbols->table, NULL, text, length);

	if (kept)
		return kept;
	kept = traza_arena_string(symbols->arena, text, length);

	void **slot = kept ? traza_table_put(&symbols->table, NULL, kept, length) : NULL;

	return slot ? *slot = kept : NULL;
}

struct traza_module *traza_symbols_module(struct traza_symbols *symbols, const char *path,
					  const char *build_id)
{
	path = keep(symbols, path);
	build_id = keep(symbols, build_id);

	void **slot = path && build_id ? traza_table_put(&symbols->table, path, build_id,
							 strlen(build_id) + 1)
				       : NULL;

	if (!slot || *slot)
		return slot ? *slot : NULL;

	struct traza_module *module = TRAZA_ARENA_NEW(symbols->arena, struct traza_module);
	struct traza_module **listed =
		module ? traza_arena_push(symbols->arena, &symbols->modules, &symbols->module_count,
					  sizeof(struct traza_module *))
		       : NULL;
	const char *slash = strrchr(path, '/');

	if (!listed)
		return NULL;
	*module =
		(struct traza_module){ path, slash ? slash + 1 : path, build_id, .owner = symbols };
	return *slot = *listed = module;
}

struct traza_symbol *traza_module_entry(struct traza_module *module, uint64_t address, bool is_data)
{
	struct traza_symbols *symbols = module->owner;
	const void *set = is_data ? (const void *)&module->symbols : module;
	struct traza_symbol *symbol =
		traza_table_get(&symbols->table, set, (const char *)&address, sizeof(address));

	if (symbol || !(symbol = TRAZA_ARENA_NEW(symbols->arena, struct traza_symbol)))
		return symbol;
	*symbol = (struct traza_symbol){ address, is_data };

	void **slot = traza_table_put(&symbols->table, set, (const char *)&symbol->address,
				      sizeof(address));
	struct traza_symbol **listed =
		slot ? traza_arena_push(symbols->arena, &module->symbols, &module->symbol_count,
					sizeof(struct traza_symbol *))
		     : NULL;

	return listed ? *slot = *listed = symbol : NULL;
}

bool traza_module_add_frame(struct traza_module *module, struct traza_symbol *symbol,
			    const char *function, const char *file, uint32_t line)
{
	struct traza_symbols *symbols = module->owner;
	TRAZA_AUTO(text) struct traza_text place = { 0 };

	if (!function[0])
		traza_text_printf(&place, "%s%s0x%" PRIx64, module->name,
				  module->name[0] ? "+" : "", symbol->address);

	struct traza_stack_frame made = {
		.function = keep(symbols, function[0] ? function : traza_text_string(&place)),
		.file = file[0] ? keep(symbols, file) : NULL,
		.module = module->name,
		.address = symbol->address,
		.line = file[0] ? line : 0,
		.named = function[0],
	};
	struct traza_stack_frame *frame =
		made.function
			? TRAZA_ARENA_PUSH(symbols->arena, symbol->frames, symbol->frame_count)
			: NULL;

	if (!frame)
		return false;
	*frame = made;
	if (symbol->frame_count > 1)
		frame[-1].inlined = true;
	return true;
}

static bool is_recorded_build(struct traza_module *module)
{
	TRAZA_AUTO(text) struct traza_text hex = { 0 };
	const uint8_t *id;
	size_t length = traza_debug_build_id(module->debug, &id);
	struct stat status;

	for (size_t i = 0; i < length; i++)
		traza_text_printf(&hex, "%02x", id[i]);
	if (length || module->build_id[0])
		return strcmp(traza_text_string(&hex), module->build_id) == 0;
	return module->debug->module && fstat(module->debug->fd, &status) == 0 &&
	       status.st_ctim.tv_sec * TRAZA_NS_PER_SEC + status.st_ctim.tv_nsec <=
		       module->owner->recorded_ns;
}

static void close_module(struct traza_module *module)
{
	if (!module->debug)
		return;
	traza_debug_cleanup(module->debug);
	close(module->debug->fd);
	free(TRAZA_MOVE(module->debug));
}

static enum traza_module_state open_at(struct traza_module *module, const char *path)
{
	TRAZA_AUTO(fd) int fd = path[0] == '/' ? traza_open_regular(path) : -1;

	if (fd < 0 || !traza_libdw_load() || !(module->debug = malloc(sizeof(*module->debug))))
		return TRAZA_MODULE_MISSING;
	if (traza_debug_init(module->debug, traza_fd_move(&fd), "", path) &&
	    is_recorded_build(module))
		return TRAZA_MODULE_READ;
	close_module(module);
	return TRAZA_MODULE_CHANGED;
}

/* The debug file of a build that has gone serves as well as the build itself. */
static struct traza_debug *open_module(struct traza_module *module)
{
	TRAZA_AUTO(text) struct traza_text path = { 0 };
	const char *id = module->build_id;

	if (module->tried)
		return module->debug;
	module->tried = true;

	enum traza_module_state state = open_at(module, module->path);

	if (!module->debug && strlen(id) > 2 && !id[strspn(id, "0123456789abcdef")]) {
		traza_text_printf(&path, TRAZA_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);
		open_at(module, traza_text_string(&path));
	}
	if (module->debug || module->state == TRAZA_MODULE_UNTRIED)
		module->state = module->debug ? TRAZA_MODULE_READ : state;
	return module->debug;
}

/* The line table tells where the innermost function is, and each inlined one where it was called.
 */
static bool look_up_code(struct traza_module *module, struct traza_symbol *symbol)
{
	uint64_t address = symbol->address - 1;
	Dwarf_Die scopes[TRAZA_DEBUG_MAX_DEPTH];
	size_t count = traza_debug_scopes(module->debug, address, scopes);
	int number = 0;
	const char *file = traza_debug_line(module->debug, address, &number);
	Dwarf_Word line = (Dwarf_Word)number;

	symbol->frames = NULL;
	symbol->frame_count = 0;
	for (size_t i = MAX(count, 1); i-- > 0;) {
		TRAZA_AUTO(text) struct traza_text name = { 0 };
		const struct traza_extent *listed;
		Dwarf_Attribute attribute;

		if (count)
			traza_spell_die(&name, &scopes[i]);
		if (!name.length && i == 0 && (listed = traza_debug_symbol(module->debug, address)))
			traza_spell_symbol(&name, listed->symbol);
		if (!traza_module_add_frame(module, symbol, traza_text_string(&name), file ?: "",
					    (uint32_t)line))
			return false;
		if (i > 0 &&
		    libdw.dwarf_formudata(libdw.dwarf_attr(&scopes[i], DW_AT_call_line, &attribute),
					  &line) == 0)
			file = traza_debug_file(&scopes[i], DW_AT_call_file);
		else
			file = NULL;
	}
	return true;
}

/* What was saved without a name is tried again, since debug symbols may have been installed. */
const struct traza_symbol *traza_module_code(struct traza_module *module, uint64_t address)
{
	struct traza_symbol *symbol = traza_module_entry(module, address, false);

	if (!symbol || symbol->looked_up)
		return symbol;
	if ((!symbol->frame_count || !symbol->frames[0].named) && open_module(module) &&
	    !look_up_code(module, symbol))
		return NULL;
	if (!symbol->frame_count && !traza_module_add_frame(module, symbol, "", "", 0))
		return NULL;
	symbol->looked_up = true;
	module->lacks_names |= !symbol->frames[0].named;
	return symbol;
}

const struct traza_symbol *traza_module_data(struct traza_module *module, uint64_t address)
{
	struct traza_symbol *symbol = traza_module_entry(module, address, true);
	TRAZA_AUTO(text) struct traza_text name = { 0 };

	if (!symbol || symbol->looked_up)
		return symbol;
	if (!symbol->variable && open_module(module))
		traza_variable_spell(&name, module->debug, address);
	if (name.failed || (name.length && !(symbol->variable = keep(module->owner, name.data))))
		return NULL;
	symbol->looked_up = true;
	module->lacks_names |= !symbol->variable;
	return symbol;
}

void traza_symbols_free(struct traza_symbols *symbols)
{
	if (!symbols)
		return;
	for (size_t i = 0; i < symbols->module_count; i++)
		close_module(symbols->modules[i]);
	traza_table_cleanup(&symbols->table);
	traza_arena_free(symbols->arena);
	free(symbols);
}
