#include "analysis/stack.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#define MAX_TEMPLATE_ARGUMENTS 24 /* in characters */

static bool matches(const char *text, const char *const *patterns)
{
	for (; text && *patterns; patterns++) {
		if (fnmatch(*patterns, text, 0) == 0)
			return true;
	}
	return false;
}

bool traza_frame_is_plumbing(const struct traza_stack_frame *frame)
{
	static const char *const modules[] = {
		"libc.so*",	 "libc-2.*",	 "libpthread[.-]*", "libstdc++.so*", "libc++.so*",
		"libc++abi.so*", "libgcc_s.so*", "ld-linux*",	    "ld-musl*",	     NULL
	};
	static const char *const files[] = { "*/include/c++/*", "/rustc/*/library/*",
					     "library/*/src/*", "/usr/src/rustc-*/library/*",
					     NULL };
	static const char *const functions[] = {
		"std::*", "__gnu_cxx::*", "__gthread_*", "boost::mutex::*", "boost::*_lock<*",
		"boost::lock_guard<*", "boost::posix::*", "_start", "__libc_start_*",
		"start_thread", "clone", "clone3", "execute_native_thread_routine",
		/* The C library in a static program. */
		"__lll_*", "__futex_*", "pthread_*", "_*_pthread_*", "__pthread_*", "__new_sem_*",
		"syscall",
		/* Rust and Go. */
		"<std::*", "core::*", "<core::*", "<alloc::*", "<&dyn core::*", "runtime.futex*",
		"runtime.note*", "runtime.lock*", "runtime.unlock*", NULL
	};

	return matches(frame->module, modules) || matches(frame->file, files) ||
	       (frame->named && matches(frame->function, functions));
}

bool traza_frame_wraps_locks(const struct traza_stack_frame *frame)
{
	static const char *const patterns[] = { "*mutex*",     "*mtx*",	   "lock*",
						"*[_:]lock*",  "*unlock*", "*rwlock*",
						"*spinlock*",  "*cond_*",  "*sem_*",
						"*semaphore*", "*condvar*" };

	for (size_t i = 0; frame->named && i < TRAZA_COUNT(patterns); i++) {
		if (fnmatch(patterns[i], frame->function, FNM_CASEFOLD) == 0)
			return true;
	}
	return false;
}

/* Stacks are the same if they read the same, whatever their addresses. */
static void add_key(struct traza_text *key, const struct traza_stack *stack)
{
	traza_text_add(key, "s");
	for (size_t i = 0; i < stack->count; i++) {
		const struct traza_stack_frame *frame = &stack->frames[i];

		traza_text_printf(key, "%s\n%s\n%" PRIx64 "\n", frame->function,
				  frame->file ?: frame->module,
				  frame->file ? frame->line : frame->address);
	}
}

static struct traza_stack trim(struct traza_stack stack)
{
	size_t first = 0;

	while (first < stack.count && traza_frame_is_plumbing(&stack.frames[first]))
		first++;
	if (first == stack.count)
		return stack;
	/* What calls this is _start, even in a stripped file. */
	if (stack.count > first + 2 &&
	    strstr(stack.frames[stack.count - 2].function, "__libc_start_main"))
		stack.count--;
	while (traza_frame_is_plumbing(&stack.frames[stack.count - 1]))
		stack.count--;
	return (struct traza_stack){ stack.frames + first, stack.count - first };
}

const struct traza_stack *traza_stacks_keep(struct traza_stacks *stacks,
					    const struct traza_stack_frame *frames, size_t count)
{
	TRAZA_AUTO(text) struct traza_text key = { 0 };
	struct traza_stack trimmed = trim((struct traza_stack){ frames, count });

	add_key(&key, &trimmed);
	if (key.failed)
		return NULL;

	struct traza_stack *stack = traza_table_get(&stacks->table, NULL, key.data, key.length);

	if (stack)
		return stack;
	if (trimmed.count)
		trimmed.frames = traza_arena_copy(stacks->arena, trimmed.frames, trimmed.count,
						  sizeof(*frames));
	stack = traza_arena_copy(stacks->arena, &trimmed, 1, sizeof(trimmed));

	const char *kept = traza_arena_string(stacks->arena, key.data, key.length);
	void **slot = stack && kept && (trimmed.frames || !trimmed.count)
			      ? traza_table_put(&stacks->table, NULL, kept, key.length)
			      : NULL;

	return slot ? *slot = stack : NULL;
}

void traza_stacks_cleanup(struct traza_stacks *stacks)
{
	traza_table_cleanup(&stacks->table);
}

/* The length of the brackets that open at @text, or 0 if they never close, as in operator<. */
static size_t bracket_length(const char *text)
{
	size_t depth = 0;

	for (size_t i = 0; text[i]; i++) {
		depth += text[i] == '<';
		if (text[i] == '>' && text[i - 1] != '-' && --depth == 0)
			return i + 1;
	}
	return 0;
}

/* Rust's "<T as Trait>::method" starts with brackets that are the name itself. */
void traza_text_add_function(struct traza_text *out, const char *function)
{
	for (const char *open; function[0] && (open = strchr(function + 1, '<'));) {
		size_t length = bracket_length(open);

		if (!length)
			break;
		traza_text_append(out, function, (size_t)(open - function));
		if (length > MAX_TEMPLATE_ARGUMENTS)
			traza_text_add(out, "<...>");
		else
			traza_text_append(out, open, length);
		function = open + length;
	}
	traza_text_add(out, function);
}

const char *traza_frame_file_name(const struct traza_stack_frame *frame)
{
	const char *slash = strrchr(frame->file, '/');

	return slash ? slash + 1 : frame->file;
}

void traza_text_add_frame(struct traza_text *out, const struct traza_stack_frame *frame)
{
	traza_text_add_function(out, frame->function);
	if (frame->file)
		traza_text_printf(out, " (%s:%" PRIu32 ")", traza_frame_file_name(frame),
				  frame->line);
}
