/* The kernel functions that a selector names, from /proc/kallsyms, with their types from BTF. */
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/nearest.h"
#include "kernel/dynsearch.h"

#define SYMBOLS_PATH "/proc/kallsyms"
#define SYMBOLS_SIZE_MAX (256 << 20)
#define TYPES_FOLDER "/sys/kernel/btf/"
#define LARGEST_IN_REGISTERS 16

/* Either may be NULL. */
struct traza_kernel_types {
	struct btf *kernel;
	struct btf *module; /* the latest that was needed */
	char module_name[64];
};

static void traza_kernel_types_cleanup(struct traza_kernel_types *types)
{
	btf__free(types->module);
	btf__free(types->kernel);
}

/* libbpf would print its own complaint. */
static struct btf *load_types(const char *name, struct btf *base)
{
	libbpf_print_fn_t printer = libbpf_set_print(NULL);
	char path[128];

	snprintf(path, sizeof(path), TYPES_FOLDER "%s", name);

	struct btf *btf = btf__parse_raw_split(path, base);

	libbpf_set_print(printer);
	return libbpf_get_error(btf) ? NULL : btf;
}

static const struct btf *types_of(struct traza_kernel_types *types, const char *module)
{
	if (!module || !types->kernel)
		return types->kernel;
	if (strcmp(types->module_name, module) != 0) {
		btf__free(types->module);
		types->module = load_types(module, types->kernel);
		snprintf(types->module_name, sizeof(types->module_name), "%s", module);
	}
	return types->module;
}

static const struct btf_type *bare_type(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	while (type && (btf_is_mod(type) || btf_is_typedef(type)))
		type = btf__type_by_id(btf, type->type);
	return type ?: btf__type_by_id(btf, 0);
}

static void add_parameter(const struct btf *btf, const char *name, uint32_t id,
			  struct traza_parameters *out)
{
	const struct btf_type *type = bare_type(btf, id);
	enum traza_argument_kind kind = TRAZA_ARGUMENT_UNSIGNED;

	if (btf_is_ptr(type)) {
		const struct btf_type *target = bare_type(btf, type->type);
		bool is_text = btf_is_int(target) &&
			       strcmp(btf__name_by_offset(btf, target->name_off), "char") == 0;

		traza_parameters_add(out, name,
				     is_text ? TRAZA_ARGUMENT_STRING : TRAZA_ARGUMENT_HEX, 8);
		return;
	}
	if (btf_is_int(type) ? btf_int_encoding(type) & BTF_INT_SIGNED : btf_kflag(type))
		kind = TRAZA_ARGUMENT_SIGNED;
	/* The kernel has no floats, so a small structure, such as kuid_t, takes one register. */
	if (btf_is_composite(type))
		kind = TRAZA_ARGUMENT_HEX;
	traza_parameters_add(out, name, kind, type->size);
}

static bool describe(const struct btf *btf, const char *function, bool result,
		     struct traza_parameters *out)
{
	int id = btf ? btf__find_by_name_kind(btf, function, BTF_KIND_FUNC) : -1;

	if (id <= 0)
		return false;

	const struct btf_type *prototype = bare_type(btf, btf__type_by_id(btf, (uint32_t)id)->type);
	const struct btf_type *returned = bare_type(btf, prototype->type);

	if (!btf_is_func_proto(prototype))
		return false;
	if (result && !btf_is_void(returned))
		add_parameter(btf, "ret", prototype->type, out);
	if (result)
		return true;
	out->large_result = btf_is_composite(returned) && returned->size > LARGEST_IN_REGISTERS;
	for (const struct btf_param *each = btf_params(prototype);
	     each < btf_params(prototype) + btf_vlen(prototype) && each->type; each++)
		add_parameter(btf, btf__name_by_offset(btf, each->name_off), each->type, out);
	return true;
}

static bool describe_site(const struct traza_dynsearch *search, const struct btf *btf,
			  const char *function, struct traza_dynsearch_site *site)
{
	*site = (struct traza_dynsearch_site){ function, .machine = traza_machine_of_kernel() };
	site->described = describe(btf, function, search->kind == TRAZA_DYNPROBE_KRETPROBE,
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
		traza_error_new(TRAZA_ERR_FAILED, "the kernel has no such function");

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
			describe_site(search, types_of(types, module), name, &site);
			TRAZA_TRY(traza_dynsearch_add(search, &site));
		} else if (name && !found && !search->is_pattern) {
			traza_nearest_offer(&nearest, name);
		}
	}
	return found ? NULL : no_function(&nearest);
}

struct traza_error *traza_dynsearch_kernel(struct traza_dynsearch *search)
{
	TRAZA_AUTO(kernel_types) struct traza_kernel_types types = { load_types("vmlinux", NULL) };
	struct traza_dynsearch_site site;

	/* The kernel takes ten times as long to list its symbols. */
	if (!search->is_pattern && describe_site(search, types.kernel, search->pattern, &site))
		return traza_dynsearch_add(search, &site);
	return search_symbols(search, &types);
}
