#include "kernel/dynprobe.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "kernel/dynfile.h"
#include "kernel/dynsearch.h"
#include "select/glob.h"
#include "select/layout.h"

#define NOTES_MAX 8 /* for each selector */
#define READABLE_PART 32

uint64_t traza_dynprobe_hash(uint64_t hash, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
	return hash;
}

bool traza_dynsearch_matches(const struct traza_dynsearch *search, const char *name)
{
	return traza_glob_matches(search->pattern, strlen(search->pattern), name, SIZE_MAX);
}

void traza_dynsearch_note(struct traza_dynsearch *search, const char *format, ...)
{
	struct traza_text *notes = &search->probes->notes;
	char line[1024];
	va_list list;

	va_start(list, format);
	vsnprintf(line, sizeof(line), format, list);
	va_end(list);
	if (!strstr(traza_text_string(notes), line) && search->notes++ < NOTES_MAX)
		traza_text_printf(notes, "%s\n", line);
}

static bool is_wanted(const struct traza_dynsearch *search, const char *name)
{
	struct traza_subject subject = { name, true, TRAZA_LEVEL_UNKNOWN };

	return !search->rules || traza_rules_take_name(search->rules, &subject);
}

struct traza_error *traza_dynsearch_refuse(struct traza_dynsearch *search, const char *function,
					   const char *why)
{
	TRAZA_AUTO(text) struct traza_text name = { 0 };

	if (!search->is_pattern)
		return traza_error_new(TRAZA_ERR_FAILED, "%s", why);
	traza_text_printf(&name, "%s%s", search->prefix, function);
	if (is_wanted(search, traza_text_string(&name)))
		traza_dynsearch_note(search, "%s is left out: %s", traza_text_string(&name), why);
	return NULL;
}

static bool is_return(enum traza_dynprobe_kind kind)
{
	return kind == TRAZA_DYNPROBE_KRETPROBE || kind == TRAZA_DYNPROBE_URETPROBE;
}

/* A buffer need not end in a NUL, nor hold anything yet, and what it holds is the program's data.
 */
static void keep_buffers_out(struct traza_parameters *parameters)
{
	for (size_t i = 0; i < parameters->count; i++) {
		struct traza_argument *argument = &parameters->items[i].argument;

		if (argument->kind == TRAZA_ARGUMENT_STRING && strcasestr(argument->name, "buf"))
			argument->kind = TRAZA_ARGUMENT_HEX;
	}
}

static struct traza_error *settle_parameters(const struct traza_dynsearch *search,
					     struct traza_dynsearch_site *site)
{
	const struct traza_selector *selector = search->selector;
	bool is_usdt = search->kind == TRAZA_DYNPROBE_USDT;

	if (!site->described)
		traza_parameters_assume(&site->parameters, site->machine, is_return(search->kind));
	keep_buffers_out(&site->parameters);
	if (selector->arguments)
		TRAZA_TRY(traza_parameters_retype(
			&site->parameters, selector->arguments, selector->arguments_length,
			site->machine ? site->machine->word : sizeof(long), is_usdt));
	if (is_return(search->kind) && site->parameters.count > 1)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "a function has one result: write (ret:TYPE)");
	if (!is_usdt)
		traza_parameters_place(&site->parameters, site->machine, is_return(search->kind));
	return NULL;
}

static const char *obstacle_to(const struct traza_dynsearch *search,
			       const struct traza_parameter *parameter)
{
	const struct traza_fetch *fetch = &parameter->fetch;

	if (fetch->kind == TRAZA_FETCH_NONE)
		return fetch->obstacle;
	if (fetch->index && !search->probes->indexed)
		return "its address has an index register, which tracefs cannot add";
	if (fetch->shift && !search->probes->indexed)
		return "it is in the second byte of a register, which tracefs cannot name";
	if (parameter->argument.kind == TRAZA_ARGUMENT_STRING && parameter->argument.size != 8)
		return "the kernel does not follow a 32-bit pointer";
	return NULL;
}

static void choose_fields(struct traza_dynsearch *search, const struct traza_parameters *parameters,
			  struct traza_dynprobe *probe, struct traza_dynprobe_site *site)
{
	for (size_t i = 0; i < parameters->count; i++) {
		const struct traza_parameter *parameter = &parameters->items[i];
		const char *why = obstacle_to(search, parameter);

		if (parameter->unwanted)
			continue;
		if (why) {
			traza_dynsearch_note(search, "%s: %s is not recorded: %s", probe->name,
					     parameter->argument.name, why);
			continue;
		}
		site->fetches[probe->field_count] = parameter->fetch;
		probe->fields[probe->field_count++] = parameter->argument;
	}
	if (parameters->has_more)
		traza_dynsearch_note(search, "%s: only its first %d arguments are recorded",
				     probe->name, TRAZA_ARGUMENTS_MAX);
}

static void name_tracepoint(struct traza_dynprobe *probe)
{
	uint64_t hash = traza_dynprobe_hash(TRAZA_DYNPROBE_HASH, probe->name, strlen(probe->name));
	char readable[READABLE_PART + 1] = "";

	for (size_t i = 0; i < probe->field_count; i++) {
		const struct traza_argument *field = &probe->fields[i];
		const uint8_t type[] = { 0, (uint8_t)field->kind, field->size };

		hash = traza_dynprobe_hash(hash, field->name, strlen(field->name));
		hash = traza_dynprobe_hash(hash, type, sizeof(type));
	}
	for (size_t i = 0; i < READABLE_PART && probe->function[i]; i++) {
		uint8_t byte = (uint8_t)probe->function[i];

		readable[i] = byte < 128 && isalnum(byte) ? (char)byte : '_';
	}
	snprintf(probe->tracepoint, sizeof(probe->tracepoint), "p_%s_%016" PRIx64, readable, hash);
}

/* A second set of arguments would record each hit twice. */
static bool is_known(struct traza_dynsearch *search, const struct traza_dynprobe *probe)
{
	bool named = false;

	for (size_t i = 0; i < search->first; i++) {
		if (strcmp(search->probes->items[i].tracepoint, probe->tracepoint) == 0)
			return true;
		named |= strcmp(search->probes->items[i].name, probe->name) == 0;
	}
	if (named && search->selector->arguments)
		traza_dynsearch_note(search, "%s keeps the arguments that it was first given",
				     probe->name);
	return named;
}

static void traza_dynprobe_cleanup(struct traza_dynprobe *probe)
{
	free(probe->name);
	free(probe->path);
	free(probe->sites);
}

/* The probe that equals @draft. If there is none yet, it is moved out of @draft. */
static struct traza_dynprobe *adopt(struct traza_dynsearch *search, struct traza_dynprobe *draft)
{
	struct traza_dynprobes *probes = search->probes;

	for (size_t i = search->first; i < probes->count; i++) {
		if (strcmp(probes->items[i].tracepoint, draft->tracepoint) == 0)
			return &probes->items[i];
	}
	if ((search->path && !(draft->path = strdup(search->path))) ||
	    !traza_array_reserve(&probes->items, &probes->capacity, probes->count + 1,
				 sizeof(*probes->items)))
		return NULL;
	probes->items[probes->count] = *draft;
	*draft = (struct traza_dynprobe){ 0 };
	return &probes->items[probes->count++];
}

static struct traza_error *add_site(struct traza_dynsearch *search, struct traza_dynprobe *probe,
				    const struct traza_dynprobe_site *site)
{
	for (size_t i = 0; i < probe->site_count; i++) {
		if (probe->sites[i].offset == site->offset)
			return NULL;
	}
	if (search->sites++ == TRAZA_DYNPROBE_SITES_MAX)
		return traza_error_hint(traza_error_new(TRAZA_ERR_USAGE,
							"that is more than %d places to probe",
							TRAZA_DYNPROBE_SITES_MAX),
					"narrow the pattern, or leave some out with -x");
	if (!traza_array_reserve(&probe->sites, &probe->site_capacity, probe->site_count + 1,
				 sizeof(*site)))
		return traza_error_nomem();
	probe->sites[probe->site_count++] = *site;
	return NULL;
}

struct traza_error *traza_dynsearch_add(struct traza_dynsearch *search,
					struct traza_dynsearch_site *found)
{
	TRAZA_AUTO(dynprobe)
	struct traza_dynprobe draft = { search->kind, .by_pattern = search->is_pattern };
	struct traza_dynprobe_site site = { found->offset, found->semaphore };

	if (asprintf(&draft.name, "%s%s", search->prefix, found->function) < 0) {
		draft.name = NULL;
		return traza_error_nomem();
	}
	draft.function = draft.name + strlen(search->prefix);
	if (!is_wanted(search, draft.name))
		return NULL;

	struct traza_error *err = settle_parameters(search, found);

	if (err)
		return search->is_pattern ? traza_error_wrap(err, "%s", found->function) : err;
	choose_fields(search, &found->parameters, &draft, &site);
	name_tracepoint(&draft);
	if (is_known(search, &draft))
		return NULL;

	struct traza_dynprobe *probe = adopt(search, &draft);

	return probe ? add_site(search, probe, &site) : traza_error_nomem();
}

static enum traza_dynprobe_kind kind_of(const struct traza_selector *selector)
{
	bool returns = selector->text[1] == 'r';

	if (selector->kind == TRAZA_SELECTOR_KPROBE)
		return returns ? TRAZA_DYNPROBE_KRETPROBE : TRAZA_DYNPROBE_KPROBE;
	if (selector->kind == TRAZA_SELECTOR_UPROBE)
		return returns ? TRAZA_DYNPROBE_URETPROBE : TRAZA_DYNPROBE_UPROBE;
	return TRAZA_DYNPROBE_USDT;
}

static struct traza_error *search_file(struct traza_dynsearch *search)
{
	TRAZA_AUTO(dynfile) struct traza_dynfile file = { 0 };
	TRAZA_AUTO(binary) struct traza_binary binary = { 0 };

	TRAZA_TRY(traza_dynfile_find(&file, search->file, search->probes->pid,
				     search->probes->command));
	TRAZA_TRY(traza_binary_open(&binary, file.path.data, file.root, file.name.data));

	struct traza_dynsearch in_file = *search;

	in_file.path = file.path.data;

	struct traza_error *err = search->kind == TRAZA_DYNPROBE_USDT
					  ? traza_dynsearch_notes(&in_file, &binary)
					  : traza_dynsearch_functions(&in_file, &binary);

	search->notes = in_file.notes;
	return err;
}

/* The last colon before @end that is no half of C++'s "::". */
static const char *last_colon(const char *start, const char *end)
{
	while ((end = memrchr(start, ':', (size_t)(end - start))) && end > start && end[-1] == ':')
		end--;
	return end;
}

/* FILE may hold colons, so what follows it is counted from the end. */
static const char *find_pattern(const struct traza_selector *selector)
{
	const char *start = selector->text + selector->prefix_length;
	const char *end = selector->text + selector->length;
	int colons = selector->kind == TRAZA_SELECTOR_USDT ? 2 : 1;

	if (selector->kind == TRAZA_SELECTOR_KPROBE)
		return start < end ? start : NULL;
	for (; end && colons > 0; colons--)
		end = last_colon(start, end);
	return end && end > start ? end + 1 : NULL;
}

static void add_unescaped(struct traza_text *out, const char *at, const char *end)
{
	for (; at < end; at++) {
		at += *at == '\\' && at + 1 < end;
		traza_text_append(out, at, 1);
	}
}

static struct traza_error *search_for(struct traza_dynsearch *search)
{
	const struct traza_selector *selector = search->selector;
	const char *rest = find_pattern(selector);

	if (!rest)
		return traza_error_new(TRAZA_ERR_USAGE, "to set a probe, give every part: %s",
				       selector->kind == TRAZA_SELECTOR_USDT ? "FILE:PROVIDER:NAME"
									     : "FILE:FUNCTION");

	TRAZA_AUTO(heap)
	char *pattern = strndup(rest, (size_t)(selector->text + selector->length - rest));
	TRAZA_AUTO(text) struct traza_text prefix = { 0 };
	TRAZA_AUTO(text) struct traza_text file = { 0 };

	add_unescaped(&prefix, selector->text, rest);
	add_unescaped(&file, selector->text + selector->prefix_length, rest - 1);
	if (!pattern || prefix.failed || file.failed)
		return traza_error_nomem();
	search->prefix = prefix.data;
	search->file = file.data;
	search->pattern = pattern;
	search->is_pattern = strpbrk(pattern, "*?");
	return file.data ? search_file(search) : traza_dynsearch_kernel(search);
}

static struct traza_error *resolve(struct traza_dynprobes *probes,
				   const struct traza_selector *selector,
				   const struct traza_rules *rules)
{
	struct traza_dynsearch search = { probes, rules, selector, kind_of(selector),
					  .first = probes->count };

	for (size_t i = 0; i < probes->count; i++)
		search.sites += probes->items[i].site_count;

	struct traza_error *err = search_for(&search);

	if (search.notes > NOTES_MAX)
		traza_text_printf(&probes->notes, "%.*s: and %zu more such remarks\n",
				  (int)selector->length, selector->text, search.notes - NOTES_MAX);
	if (!err)
		return probes->notes.failed ? traza_error_nomem() : NULL;
	while (probes->count > search.first)
		traza_dynprobes_drop(probes, probes->count - 1);
	return traza_error_wrap(err, "%.*s", (int)selector->length, selector->text);
}

struct traza_error *traza_dynprobes_resolve(struct traza_dynprobes *probes,
					    const struct traza_selector *selector)
{
	return resolve(probes, selector, NULL);
}

struct traza_error *traza_dynprobes_resolve_rules(struct traza_dynprobes *probes,
						  const struct traza_rules *rules)
{
	TRAZA_EACH_RULE(rule, rules) {
		const char *rest =
			rule->action == TRAZA_RULE_INCLUDE ? traza_rule_text(rule) : NULL;

		for (struct traza_selector selector; traza_selector_next(&rest, &selector);) {
			if (selector.kind & TRAZA_SELECTOR_PROBES)
				TRAZA_TRY(resolve(probes, &selector, rules));
		}
	}
	return NULL;
}

void traza_dynprobes_drop(struct traza_dynprobes *probes, size_t index)
{
	traza_dynprobe_cleanup(&probes->items[index]);
	probes->count--;
	memmove(&probes->items[index], &probes->items[index + 1],
		(probes->count - index) * sizeof(*probes->items));
}

void traza_dynprobes_cleanup(struct traza_dynprobes *probes)
{
	for (size_t i = 0; i < probes->count; i++)
		traza_dynprobe_cleanup(&probes->items[i]);
	free(probes->items);
	traza_text_cleanup(&probes->notes);
	*probes = (struct traza_dynprobes){ 0 };
}
