#include "kernel/dyntypes.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <string.h>

#define TYPES_FOLDER "/sys/kernel/btf/"
#define LARGEST_IN_REGISTERS 16

void traza_kernel_types_cleanup(struct traza_kernel_types *types)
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

void traza_kernel_types_load(struct traza_kernel_types *types)
{
	types->kernel = load_types("vmlinux", NULL);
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

bool traza_kernel_types_describe(struct traza_kernel_types *types, const char *module,
				 const char *function, bool result, struct traza_parameters *out)
{
	const struct btf *btf = types_of(types, module);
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
