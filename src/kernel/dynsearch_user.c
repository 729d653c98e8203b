/* The functions and USDT probes of a program or library that a selector names. */
#include <string.h>

#include "base/nearest.h"
#include "kernel/dynsearch.h"
#include "select/glob.h"
#include "symbols/prototype.h"

struct match {
	const struct traza_binary_symbol *symbol;
	uint64_t address; /* of its code; 0 if that is not known */
};

/* The part of a function that the compiler moved out of the way. It is jumped to, not called. */
static bool is_fragment(const char *name)
{
	return strstr(name, ".cold"); // NOLINT(clang-analyzer-core.NonNullParamChecker)
}

/* The kernel learns of a return by putting its own address in place of the return address. */
static const char *harm_of_return_probe(const struct traza_binary *binary,
					const struct match *match)
{
	static const char *const fragile[] = {
		"*setjmp",   "*getcontext",   "*swapcontext",
		"*dlopen",   "*dlmopen",      "*dlsym",
		"*dlvsym",   "_dl_runtime_*", "__restore_rt",
		"_Unwind_*", "__cxa_throw",   "__cxa_rethrow",
		"*mcount",   "__fentry__",    "__x86.get_pc_thunk*",
	};

	if (match->address == binary->image.header.e_entry)
		return "it has no return address, so a return probe would damage the program's stack";
	for (size_t i = 0; i < TRAZA_COUNT(fragile); i++) {
		if (traza_glob_matches(fragile[i], strlen(fragile[i]), match->symbol->name,
				       SIZE_MAX))
			return "it depends on its return address, which a return probe replaces";
	}
	return NULL;
}

static const char *obstacle_to(const struct traza_dynsearch *search,
			       const struct traza_binary *binary, const struct match *match,
			       uint64_t *offset)
{
	if (!match->address)
		return "it stands for one of several functions, which the program chooses when it runs (IFUNC); probe those by their own names";
	if (!traza_image_offset(&binary->image, match->address, PF_X, offset))
		return "its code is not in that file; name the program, not its debug file";
	if (is_fragment(match->symbol->name))
		return "it is a part of a function, and is never called";
	return search->kind == TRAZA_DYNPROBE_URETPROBE ? harm_of_return_probe(binary, match)
							: NULL;
}

/*
 * The name by which the pattern takes @symbol, or NULL. FUNC takes every version and overload,
 * and FUNC@VERSION or a mangled name takes one.
 */
static const char *matching_name(const struct traza_dynsearch *search,
				 const struct traza_binary_symbol *symbol,
				 struct traza_text *scratch)
{
	const char *name = traza_binary_source_name(symbol, scratch);

	if (strchr(search->pattern, '@')) {
		traza_text_clear(scratch);
		traza_text_printf(scratch, "%s@%s", symbol->name, symbol->version);
		name = traza_text_string(scratch);
	}
	if (traza_dynsearch_matches(search, name))
		return name;
	return traza_dynsearch_matches(search, symbol->name) ? symbol->name : NULL;
}

static struct traza_error *add_function(struct traza_dynsearch *search, struct traza_binary *binary,
					const struct match *match)
{
	TRAZA_AUTO(text) struct traza_text scratch = { 0 };
	struct traza_dynsearch_site site = { matching_name(search, match->symbol, &scratch) ?: "",
					     .machine = binary->machine };
	bool returns = search->kind == TRAZA_DYNPROBE_URETPROBE;
	const char *why = obstacle_to(search, binary, match, &site.offset);

	if (why)
		return traza_dynsearch_refuse(search, site.function, why);
	if (returns && strncmp(match->symbol->name, "_Z", 2) == 0)
		traza_dynsearch_note(
			search,
			"a C++ exception that leaves a function of %s while it has a return probe ends the program",
			search->file);
	/*
	 * A clone, such as parse.isra.0, has arguments of its own. So may any function on i386. An
	 * empty list needs no types, which take long to read from a large file.
	 */
	if (!strchr(match->symbol->name, '.') && binary->machine && binary->machine->word == 8 &&
	    (!search->selector->arguments || search->selector->arguments_length > 0))
		site.described = traza_prototype_read(binary->lines, match->address, returns,
						      &site.parameters);
	return traza_dynsearch_add(search, &site);
}

/* Of the names of one function, the plainest comes first: malloc before __libc_malloc. */
static int by_address(const void *a, const void *b)
{
	const struct match *left = a;
	const struct match *right = b;
	const char *one = left->symbol->name;
	const char *other = right->symbol->name;

	return TRAZA_COMPARE(left->address, right->address)
		       ?: TRAZA_COMPARE(strspn(one, "_"), strspn(other, "_"))
		       ?: TRAZA_COMPARE(strlen(one), strlen(other))
		       ?: strcmp(one, other);
}

static struct traza_error *no_function(const struct traza_dynsearch *search,
				       const struct traza_binary *binary)
{
	struct traza_nearest nearest = TRAZA_NEAREST(search->pattern);
	struct traza_error *err =
		traza_error_new(TRAZA_ERR_USAGE, "%s has no such function", search->path);
	struct traza_text names[2] = { 0 }; /* one may hold the nearest so far */
	size_t spare = 0;

	for (size_t i = 0; i < binary->count; i++) {
		const struct traza_binary_symbol *symbol = &binary->symbols[i];

		if (symbol->type == STT_OBJECT || is_fragment(symbol->name))
			continue;
		traza_nearest_offer(&nearest, traza_binary_source_name(symbol, &names[spare]));
		spare ^= nearest.best == names[spare].data;
	}
	if (traza_nearest_likely(&nearest))
		err = traza_error_hint(err, "did you mean %s?", nearest.best);
	traza_text_cleanup(&names[0]);
	traza_text_cleanup(&names[1]);
	if (binary->stripped)
		return traza_error_hint(
			err,
			"it is stripped, so only the functions that it exports are known; its debug package has the others");
	return traza_nearest_likely(&nearest)
		       ? err
		       : traza_error_hint(err, "a function that is always inlined has no symbol");
}

static size_t find_matches(const struct traza_dynsearch *search, const struct traza_binary *binary,
			   struct match *matches)
{
	TRAZA_AUTO(text) struct traza_text scratch = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < binary->count; i++) {
		const struct traza_binary_symbol *symbol = &binary->symbols[i];
		uint64_t address = symbol->address;

		if (symbol->type == STT_OBJECT ||
		    (search->is_pattern && is_fragment(symbol->name)) ||
		    !matching_name(search, symbol, &scratch))
			continue;
		if (symbol->type == STT_GNU_IFUNC &&
		    !traza_binary_implementation(binary, symbol, &address))
			address = 0;
		matches[count++] = (struct match){ symbol, address };
	}
	qsort(matches, count, sizeof(*matches), by_address);
	return count;
}

struct traza_error *traza_dynsearch_functions(struct traza_dynsearch *search,
					      struct traza_binary *binary)
{
	if (search->kind == TRAZA_DYNPROBE_URETPROBE &&
	    (traza_image_section(&binary->image, ".go.buildinfo") ||
	     traza_image_section(&binary->image, ".gopclntab")))
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"%s is written in Go, which moves its stacks: a return probe would crash it; uprobe: is safe",
			search->path);
	TRAZA_TRY(traza_binary_load_symbols(binary));

	TRAZA_AUTO(heap) struct match *matches = calloc(binary->count + 1, sizeof(*matches));

	if (!matches)
		return traza_error_nomem();

	size_t count = find_matches(search, binary, matches);

	for (size_t i = 0; i < count; i++) {
		if (i == 0 || !matches[i].address || matches[i].address != matches[i - 1].address)
			TRAZA_TRY(add_function(search, binary, &matches[i]));
	}
	return count > 0 ? NULL : no_function(search, binary);
}

static struct traza_error *add_note(struct traza_dynsearch *search, struct traza_binary *binary,
				    const struct traza_sdt_note *note, const char *name)
{
	struct traza_dynsearch_site site = { name, .machine = binary->machine, .described = true };

	/* The linker leaves the notes of code that it dropped, at 0. */
	if (note->address == 0)
		return NULL;
	if (!traza_image_offset(&binary->image, note->address, PF_X, &site.offset))
		return traza_dynsearch_refuse(search, name, "its code is not in that file");
	if (note->semaphore &&
	    (!traza_image_offset(&binary->image, note->semaphore, PF_W, &site.semaphore) ||
	     site.semaphore % 2))
		return traza_dynsearch_refuse(
			search, name, "its semaphore is not where the kernel could raise it");
	TRAZA_TRY(traza_binary_operands(binary, note, &site.parameters));
	return traza_dynsearch_add(search, &site);
}

/* @names has all that there are, each with its NUL. */
static struct traza_error *no_note(const struct traza_dynsearch *search,
				   const struct traza_text *names)
{
	struct traza_nearest nearest = TRAZA_NEAREST(search->pattern);

	if (names->length == 0)
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_FAILED, "%s has no USDT probes", search->path),
			"`traza list` on a program shows those of its libraries too");
	for (size_t at = 0; at < names->length; at += strlen(names->data + at) + 1)
		traza_nearest_offer(&nearest, names->data + at);
	return traza_error_hint(
		traza_error_new(TRAZA_ERR_USAGE, "%s has no such probe", search->path),
		"the nearest is %s%s; `traza list` shows them all", search->prefix, nearest.best);
}

struct traza_error *traza_dynsearch_notes(struct traza_dynsearch *search,
					  struct traza_binary *binary)
{
	TRAZA_AUTO(text) struct traza_text names = { 0 };
	struct traza_sdt_notes notes = traza_sdt_notes(&binary->image);
	bool found = false;

	for (struct traza_sdt_note note; traza_sdt_next(&notes, &note);) {
		size_t start = names.length;

		traza_text_printf(&names, "%s:%s%c", note.provider, note.name, '\0');
		if (names.failed)
			return traza_error_nomem();
		if (traza_dynsearch_matches(search, names.data + start)) {
			found = true;
			TRAZA_TRY(add_note(search, binary, &note, names.data + start));
		}
	}
	return found ? NULL : no_note(search, &names);
}
