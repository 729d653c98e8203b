/* Turns the numbers of modules, frames and groups into modules, stacks and named locks. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/lock_statement.h"

#define MAX_SITE_FRAMES 8

static struct traza_error *remember(struct traza_lock_names *names, const void *owner,
				    const void *key, size_t length, const void *value)
{
	const char *kept = traza_arena_string(names->arena, key, length);
	void **slot = kept ? traza_table_put(&names->table, owner, kept, length) : NULL;

	TRAZA_NEED(slot);
	*slot = (void *)value;
	return NULL;
}

static void *recall_number(const struct traza_lock_names *names, const void *owner, uint64_t number)
{
	return traza_table_get(&names->table, owner, (const char *)&number, sizeof(number));
}

struct traza_error *traza_lock_name_module(struct traza_lock_names *names,
					   struct traza_lock_recording *recording)
{
	TRAZA_AUTO(text) struct traza_text path = { 0 };
	TRAZA_AUTO(text) struct traza_text id = { 0 };
	uint64_t number = traza_lock_number(&names->fields, "module");

	traza_lock_text(&names->fields, "path", &path);
	traza_lock_text(&names->fields, "build_id", &id);

	struct traza_module *module = traza_symbols_module(
		recording->symbols, traza_text_string(&path), traza_text_string(&id));

	TRAZA_NEED(module && !path.failed && !id.failed);
	return remember(names, &recording->modules, &number, sizeof(number), module);
}

/* Generated code is in no module, and a module's description may have been lost. */
static struct traza_module *module_of(struct traza_lock_names *names,
				      struct traza_lock_recording *recording, uint64_t frame)
{
	uint32_t number = traza_frame_module(frame);
	struct traza_module *module = recall_number(names, &recording->modules, number);
	char name[32] = "";

	if (module)
		return module;
	if (number)
		snprintf(name, sizeof(name), "module-%" PRIu32, number);
	return traza_symbols_module(recording->symbols, name, "");
}

static struct traza_error *name_frames(struct traza_lock_names *names,
				       struct traza_lock_recording *recording,
				       const struct traza_raw_stack *raw,
				       const struct traza_stack **out)
{
	TRAZA_AUTO(heap) struct traza_stack_frame *frames = NULL;
	size_t count = 0, capacity = 0;

	for (size_t i = 0; i < raw->count; i++) {
		struct traza_module *module = module_of(names, recording, raw->frames[i]);
		const struct traza_symbol *symbol =
			module ? traza_module_code(module, traza_frame_address(raw->frames[i]))
			       : NULL;

		TRAZA_NEED(symbol &&
			   traza_array_reserve(&frames, &capacity, count + symbol->frame_count,
					       sizeof(*frames)));
		for (size_t j = 0; j < symbol->frame_count; j++)
			frames[count++] = symbol->frames[j];
	}
	TRAZA_NEED(*out = traza_stacks_keep(&names->stacks, frames, count));
	return NULL;
}

struct traza_error *traza_lock_name_stack(struct traza_lock_names *names,
					  struct traza_lock_recording *recording, const char *field,
					  const struct traza_stack **out)
{
	struct traza_raw_stack raw;

	traza_lock_stack(&names->fields, field, &raw);

	size_t size = raw.count * sizeof(raw.frames[0]);

	*out = traza_table_get(&names->table, &recording->raw_stacks, (char *)raw.frames, size);
	if (*out)
		return NULL;
	TRAZA_TRY(name_frames(names, recording, &raw, out));
	return remember(names, &recording->raw_stacks, raw.frames, size, *out);
}

/* The next frame after @at that is the program's own, and has a name if @named is set; or NULL. */
static const struct traza_stack_frame *caller_of(const struct traza_stack *stack, size_t at,
						 bool named)
{
	for (at++; at < MIN(stack->count, MAX_SITE_FRAMES); at++) {
		if (!traza_frame_is_plumbing(&stack->frames[at]) &&
		    (!named || stack->frames[at].named))
			return &stack->frames[at];
	}
	return NULL;
}

static void add_site_key(struct traza_text *key, const struct traza_stack_frame *frame)
{
	traza_text_printf(key, "\n%s\n%s\n%" PRIx64, frame->function, frame->file ?: frame->module,
			  frame->file ? frame->line : frame->address);
}

/* All locks may come through one wrapper, so its caller is part of the site. */
static void name_by_site(struct traza_lock *lock, struct traza_text *name, struct traza_text *key)
{
	const struct traza_stack_frame *site = &lock->origin->frames[0];
	const struct traza_stack_frame *caller = NULL;
	bool first_use = lock->flags & TRAZA_LOCK_FLAG_FIRST_USE;

	lock->naming = first_use ? TRAZA_NAMED_BY_FIRST_USE : TRAZA_NAMED_BY_CREATION;
	traza_text_add(name, first_use ? "first used in " : "created in ");
	add_site_key(key, site);
	if (traza_frame_wraps_locks(site) && (caller = caller_of(lock->origin, 0, false)))
		add_site_key(key, caller);
	else if (!site->named)
		caller = caller_of(lock->origin, 0, true);
	if (!caller) {
		traza_text_add_frame(name, site);
		return;
	}
	traza_text_add_function(name, site->function);
	traza_text_add(name, site->named ? " from " : " under ");
	traza_text_add_frame(name, caller);
}

static struct traza_error *name_by_variable(struct traza_module *module, uint64_t address,
					    struct traza_text *name, struct traza_text *key)
{
	const struct traza_symbol *symbol = module ? traza_module_data(module, address) : NULL;

	TRAZA_NEED(symbol);
	if (symbol->variable)
		traza_text_add(name, symbol->variable);
	else
		traza_text_printf(name, "%s+0x%" PRIx64, module->name, address);
	traza_text_printf(key, "\n%s\n%s\n%" PRIx64, module->path, module->build_id, address);
	return NULL;
}

static struct traza_error *add_lock(struct traza_lock_names *names, struct traza_lock *draft,
				    const struct traza_lock **out)
{
	draft->index = names->lock_count++;
	TRAZA_NEED(*out = traza_arena_copy(names->arena, draft, 1, sizeof(*draft)));
	return NULL;
}

struct traza_error *traza_lock_as_signal(struct traza_lock_names *names,
					 const struct traza_lock **lock)
{
	struct traza_lock draft = **lock;

	draft.semaphore = *lock;
	draft.is_condition = true;
	*lock = traza_table_get(&names->table, draft.semaphore, "", 0);
	if (*lock)
		return NULL;
	TRAZA_TRY(add_lock(names, &draft, lock));
	return remember(names, draft.semaphore, "", 0, *lock);
}

/* Groups that have the same @key are one lock, whatever process or recording they are from. */
static struct traza_error *keep_lock(struct traza_lock_names *names, struct traza_lock *draft,
				     const struct traza_text *name, struct traza_text *key,
				     const struct traza_lock **out)
{
	draft->kind = traza_lock_label(&names->fields, "kind") ?: "lock";
	draft->is_condition = strcmp(draft->kind, "condition") == 0;
	traza_text_printf(
		key, "\n%s %d %d", draft->kind, draft->naming,
		(int)(draft->flags & (TRAZA_LOCK_FLAG_COUNTING | TRAZA_LOCK_FLAG_SIGNAL)));
	TRAZA_NEED(!name->failed && !key->failed);

	struct traza_lock *lock = traza_table_get(&names->table, NULL, key->data, key->length);

	if (lock) {
		lock->flags |= draft->flags;
		*out = lock;
		return NULL;
	}
	TRAZA_NEED(draft->name = traza_arena_string(names->arena, name->data, name->length));
	TRAZA_TRY(add_lock(names, draft, out));
	return remember(names, NULL, key->data, key->length, *out);
}

static void name_by_address(struct traza_lock *lock, const struct traza_lock_recording *recording,
			    uint64_t number, uint64_t address, struct traza_text *name,
			    struct traza_text *key)
{
	lock->naming = TRAZA_NAMED_BY_ADDRESS;
	if (lock->flags & TRAZA_LOCK_FLAG_OTHER)
		traza_text_add(name, "(those that found no room)");
	else
		traza_text_printf(name, "at 0x%" PRIx64, address);
	traza_text_printf(key, "%" PRIx64 " %" PRIx64, recording->id, number);
}

struct traza_error *traza_lock_name_group(struct traza_lock_names *names,
					  struct traza_lock_recording *recording,
					  const struct traza_lock **out)
{
	TRAZA_AUTO(text) struct traza_text name = { 0 };
	TRAZA_AUTO(text) struct traza_text key = { 0 };
	const struct traza_fields *fields = &names->fields;
	struct traza_lock lock = { .flags = (uint32_t)traza_lock_number(fields, "flags") };
	uint64_t number = traza_lock_number(fields, "group");
	uint64_t place = traza_lock_number(fields, "place");

	TRAZA_TRY(traza_lock_name_stack(names, recording, "stack", &lock.origin));
	if (place)
		TRAZA_TRY(name_by_variable(module_of(names, recording, place),
					   traza_frame_address(place), &name, &key));
	else if (lock.origin->count && !(lock.flags & TRAZA_LOCK_FLAG_OTHER))
		name_by_site(&lock, &name, &key);
	else
		name_by_address(&lock, recording, number, traza_lock_number(fields, "address"),
				&name, &key);
	TRAZA_TRY(keep_lock(names, &lock, &name, &key, out));
	return remember(names, &recording->groups, &number, sizeof(number), *out);
}

struct traza_error *traza_lock_find_group(struct traza_lock_names *names,
					  struct traza_lock_recording *recording, uint64_t number,
					  uint64_t address, const struct traza_lock **out)
{
	*out = recall_number(names, &recording->groups, number);
	if (*out)
		return NULL;

	TRAZA_AUTO(text) struct traza_text name = { 0 };
	TRAZA_AUTO(text) struct traza_text key = { 0 };
	struct traza_lock lock = { .origin = traza_stacks_keep(&names->stacks, NULL, 0) };

	TRAZA_NEED(lock.origin);
	name_by_address(&lock, recording, number, address, &name, &key);
	TRAZA_TRY(keep_lock(names, &lock, &name, &key, out));
	return remember(names, &recording->groups, &number, sizeof(number), *out);
}
