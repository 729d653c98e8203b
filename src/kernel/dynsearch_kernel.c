/* The kernel functions that a selector names, from /proc/kallsyms, with their types from BTF. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/nearest.h"
#include "kernel/dynsearch.h"
#include "kernel/dyntypes.h"

#define SYMBOLS_PATH "/proc/kallsyms"
#define SYMBOLS_SIZE_MAX (256 << 20)

static bool describe_site(const struct traza_dynsearch *search, struct traza_kernel_types *types,
			  const char *module, const char *function,
			  struct traza_dynsearch_site *site)
{
	*site = (struct traza_dynsearch_site){ function, .machine = traza_machine_of_kernel() };
	site->described = traza_kernel_types_describe(types, module, function,
						      search->kind == TRAZA_DYNPROBE_KRETPROBE,
						      &site->parameters);
	return site->described;
}

/* Takes a line, "ADDRESS TYPE NAME\t[MODULE]", off *@rest. Returns NAME if it is a function's. */
static const char *next_function(char **rest, const char **module)
{
	char *line = strsep(rest, "\n");
	char *type = strchr(line, ' ');

	if (!type || !type[1] || !strchr("tTwW", type[1]) || type[2] != ' ')
		return NULL;

	char *after = type + 3;
	const char *name = strsep(&after, "\t");

	*module = after && *after++ == '[' ? strsep(&after, "]") : NULL;
	if (strncmp(name, "__pfx_", 6) == 0 || strncmp(name, "__cfi_", 6) == 0 ||
	    strstr(name, ".cold"))
		return NULL;
	return name;
}

static struct traza_error *no_function(const struct traza_nearest *nearest)
{
	struct traza_error *err =
		traza_error_new(TRAZA_ERR_USAGE, "the kernel has no such function");

	if (traza_nearest_likely(nearest))
		return traza_error_hint(err, "did you mean %s?", nearest->best);
	return traza_error_hint(
		err, "it may be inlined, or in a module that is not loaded; " SYMBOLS_PATH
		     " lists them all");
}

static struct traza_error *search_symbols(struct traza_dynsearch *search,
					  struct traza_kernel_types *types)
{
	TRAZA_AUTO(text) struct traza_text symbols = { 0 };
	struct traza_nearest nearest = TRAZA_NEAREST(search->pattern);
	int code = traza_file_read(AT_FDCWD, SYMBOLS_PATH, SYMBOLS_SIZE_MAX, &symbols);
	struct traza_dynsearch_site site;
	bool found = false;

	if (code)
		return traza_error_errno(code, "cannot read " SYMBOLS_PATH);
	for (char *rest = symbols.data; rest;) {
		const char *module = NULL;
		const char *name = next_function(&rest, &module);

		if (name && traza_dynsearch_matches(search, name)) {
			found = true;
			describe_site(search, types, module, name, &site);
			TRAZA_TRY(traza_dynsearch_add(search, &site));
		} else if (name && !found && !search->is_pattern) {
			traza_nearest_offer(&nearest, name);
		}
	}
	return found ? NULL : no_function(&nearest);
}

struct traza_error *traza_dynsearch_kernel(struct traza_dynsearch *search)
{
	TRAZA_AUTO(kernel_types) struct traza_kernel_types types = { 0 };
	struct traza_dynsearch_site site;

	traza_kernel_types_load(&types);
	/* The kernel takes ten times as long to list its symbols. */
	if (!search->is_pattern && describe_site(search, &types, NULL, search->pattern, &site))
		return traza_dynsearch_add(search, &site);
	return search_symbols(search, &types);
}
