#include "preload/unwind.h"

#include <string.h>

#include "pool/system.h"
#include "preload/modules.h"

#define CACHE_BITS 12
#define OWN_FRAMES_MAX 16
#define PAGE 4096      /* the smallest there is */
#define GROWTH_MAX 256 /* pages that are checked to join two parts of a stack */
#define KERNEL_SIGSET_SIZE 8

/* What is known of a return address. */
union step {
	struct {
		uint64_t frame;
		struct traza_cfi_rule rule;
	};
	uint64_t words[3];
};

_Static_assert(sizeof(union step) == 24, "the words must cover it");

/* Threads write over each other's entries freely: a torn one fails its check. */
struct cached {
	_Alignas(32) _Atomic uint64_t check;
	_Atomic uint64_t words[3];
};

struct registers {
	uintptr_t pc;
	uintptr_t sp;
	uintptr_t fp;
};

static struct cached cache[1 << CACHE_BITS];

/* The part of its stack that the thread has found to be readable. */
static __thread struct {
	uintptr_t low;
	uintptr_t high;
} checked TRAZA_INITIAL_EXEC;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _etext[] __attribute__((visibility("hidden")));
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static uint64_t check_of(uint64_t hash, const union step *step)
{
	return hash ^ step->words[0] * 3 ^ step->words[1] * 0x9e3779b1 ^
	       step->words[2] * 0x85ebca6b;
}

/* A signal handler returns to the very start of some trampolines. */
static struct traza_cfi_rule find_rule(const struct traza_cfi_tables *tables, uintptr_t pc)
{
	struct traza_cfi_rule rule = traza_cfi_find(tables, pc - 1);

	if (rule.cfa_base != TRAZA_CFI_UNKNOWN)
		return rule;
	rule = traza_cfi_find(tables, pc);
	return rule.signal ? rule : (struct traza_cfi_rule){ 0 };
}

static TRAZA_NOINLINE union step learn(uintptr_t pc, uint64_t hash, struct cached *entry)
{
	union step step = { .frame = traza_frame_of(0, pc) };
	struct traza_module module;

	/* A call may be the last instruction of its function. */
	if (!traza_modules_find(pc - 1, &module))
		return step;
	step.frame = traza_module_frame(&module, pc);
	if (module.tables.header)
		step.rule = find_rule(&module.tables, pc);
	for (size_t i = 0; i < TRAZA_COUNT(step.words); i++)
		atomic_store_explicit(&entry->words[i], step.words[i], memory_order_relaxed);
	atomic_store_explicit(&entry->check, check_of(hash, &step), memory_order_relaxed);
	return step;
}

TRAZA_INLINE union step step_at(uintptr_t pc)
{
	uint64_t generation = atomic_load_explicit(&traza_modules_generation, memory_order_relaxed);
	uint64_t hash = pc * UINT64_C(0x9e3779b97f4a7c15);
	struct cached *entry = &cache[hash >> (64 - CACHE_BITS)];
	union step step;

	hash += (generation + 1) * UINT64_C(0xc2b2ae3d27d4eb4f);
	for (size_t i = 0; i < TRAZA_COUNT(step.words); i++)
		step.words[i] = atomic_load_explicit(&entry->words[i], memory_order_relaxed);
	if (TRAZA_LIKELY(atomic_load_explicit(&entry->check, memory_order_relaxed) ==
			 check_of(hash, &step)))
		return step;
	return learn(pc, hash, entry);
}

uint64_t traza_unwind_frame(uintptr_t pc)
{
	return pc ? step_at(pc).frame : 0;
}

/* The kernel copies the mask in before it finds that the request makes no sense. */
static bool is_readable(uintptr_t from, uintptr_t to)
{
	int saved_errno = errno;

	while (from < to && traza_sys_result(syscall(SYS_rt_sigprocmask, -1, from, NULL,
						     KERNEL_SIGSET_SIZE)) == -EINVAL)
		from += PAGE;
	errno = saved_errno;
	return from >= to;
}

/* A thread may have changed stacks since it was last here. */
static void enter_stack(uintptr_t sp)
{
	uintptr_t page = sp & -(uintptr_t)PAGE;

	if (page >= checked.low && page < checked.high)
		return;
	if ((checked.low - page) / PAGE > GROWTH_MAX || !is_readable(page, checked.low))
		checked.high = page + PAGE;
	checked.low = page;
}

static TRAZA_NOINLINE bool reach(uintptr_t address)
{
	uintptr_t page = address & -(uintptr_t)PAGE;

	if (page + PAGE == 0)
		return false;
	if ((page - checked.high) / PAGE < GROWTH_MAX && is_readable(checked.high, page + PAGE)) {
		checked.high = page + PAGE;
		return true;
	}
	return is_readable(page, page + PAGE);
}

TRAZA_INLINE bool load(uintptr_t address, uintptr_t *value)
{
	if (address % sizeof(*value) ||
	    (TRAZA_UNLIKELY(address < checked.low || address >= checked.high) && !reach(address)))
		return false;
	*value = *(const uintptr_t *)address;
	return true;
}

TRAZA_INLINE uintptr_t base_value(uint8_t base, const struct registers *now, uintptr_t cfa)
{
	return base == TRAZA_CFI_FROM_CFA ? cfa : base == TRAZA_CFI_FROM_SP ? now->sp : now->fp;
}

TRAZA_INLINE uintptr_t without_signature(uintptr_t pc)
{
#ifdef __aarch64__
	register uintptr_t lr __asm__("x30") = pc;

	__asm__("hint 7" : "+r"(lr)); /* xpaclri, and nothing on a CPU that does not sign */
	return lr;
#else
	return pc;
#endif
}

TRAZA_INLINE bool go_up(struct registers *now, const struct traza_cfi_rule *rule)
{
	struct registers next = { .fp = rule->fp_base == TRAZA_CFI_SAME ? now->fp : 0 };

	if (rule->cfa_base < TRAZA_CFI_FROM_SP || rule->ra_base < TRAZA_CFI_FROM_CFA)
		return false;
	next.sp = base_value(rule->cfa_base, now, 0) + (uintptr_t)rule->cfa_offset;
	if (rule->cfa_saved && !load(next.sp, &next.sp))
		return false;
	if (next.sp <= now->sp && !rule->signal)
		return false;
	if (!load(base_value(rule->ra_base, now, next.sp) + (uintptr_t)rule->ra_offset, &next.pc))
		return false;
	if (rule->fp_base >= TRAZA_CFI_FROM_CFA)
		load(base_value(rule->fp_base, now, next.sp) + (uintptr_t)rule->fp_offset,
		     &next.fp);
	if (rule->sp_saved && !load(next.sp + (uintptr_t)rule->sp_offset, &next.sp))
		return false;
	next.pc = next.pc ? without_signature(next.pc) + rule->signal : 0;
	*now = next;
	return next.pc != 0;
}

/* Its address follows an instruction, as a return address does. */
TRAZA_INLINE struct registers here(void)
{
	struct registers now = { 0 };

#if defined(TRAZA_CFI_UNSUPPORTED)
#elif defined(__x86_64__)
	__asm__ volatile("mov %%rbp, %2; mov %%rsp, %1; lea 0(%%rip), %0"
			 : "=a"(now.pc), "=c"(now.sp), "=d"(now.fp));
#elif defined(__i386__)
	__asm__ volatile("mov %%ebp, %2; mov %%esp, %1; call 1f; 1: pop %0"
			 : "=a"(now.pc), "=c"(now.sp), "=d"(now.fp));
#elif defined(__powerpc64__)
	__asm__ volatile("mr %2, 31; mr %1, 1; bcl 20, 31, 1f; 1: mflr %0"
			 : "=&r"(now.pc), "=&r"(now.sp), "=&r"(now.fp)
			 :
			 : "lr");
#elif defined(__s390x__)
	__asm__ volatile("lgr %2, %%r11; lgr %1, %%r15; larl %0, ."
			 : "=&d"(now.pc), "=&d"(now.sp), "=&d"(now.fp));
#elif defined(__riscv)
	__asm__ volatile("mv %2, s0; mv %1, sp; auipc %0, 0"
			 : "=&r"(now.pc), "=&r"(now.sp), "=&r"(now.fp));
#else
	__asm__ volatile("mov %2, x29; mov %1, sp; adr %0, ."
			 : "=&r"(now.pc), "=&r"(now.sp), "=&r"(now.fp));
#endif
	return now;
}

static uint64_t function_of(const union step *step)
{
	return step->frame - step->rule.into_function;
}

/* Returns the place of the innermost frame that is in @function, or UINT32_MAX. */
static TRAZA_NOINLINE uint32_t walk(struct traza_stack *stack, uint32_t limit, uintptr_t pc,
				    uint64_t function)
{
	struct registers now = here();
	uint32_t found = UINT32_MAX;
	uint32_t count = 0;

	if (now.pc)
		enter_stack(now.sp);
	for (uint32_t i = 0; now.pc && count < limit && i < limit + OWN_FRAMES_MAX; i++) {
		union step step = step_at(now.pc);

		if (now.pc < (uintptr_t)__ehdr_start || now.pc > (uintptr_t)_etext) {
			if (function_of(&step) == function)
				found = MIN(found, count);
			stack->frames[count++] = step.frame;
		}
		if (!go_up(&now, &step.rule))
			break;
	}
	if (count == 0)
		stack->frames[count++] = traza_unwind_frame(pc);
	stack->count = count;
	return found;
}

void traza_unwind(struct traza_stack *stack, uint32_t limit, uintptr_t pc)
{
	walk(stack, limit, pc, 0);
}

/* Whether the function that took the lock ended by jumping to the one that releases it. */
static bool left_by_tail_call(const struct traza_cfi_rule *rule, uintptr_t took_sp, uintptr_t sp)
{
	int16_t depth = (int16_t)(sp - took_sp); /* only these bits are kept */

	return rule->cfa_base == TRAZA_CFI_FROM_SP ? depth == (int16_t)rule->cfa_offset : depth > 0;
}

void traza_unwind_holder(struct traza_stack *stack, struct traza_caller releasing,
			 struct traza_caller took)
{
	union step taker = took.pc ? step_at(took.pc) : (union step){ 0 };
	uint32_t place = walk(stack, TRAZA_LOCK_FRAMES_MAX - 1, releasing.pc, function_of(&taker));
	uint32_t callers = place + 1; /* where the frames above the taker's begin */

	if (place == UINT32_MAX &&
	    (!took.pc || !left_by_tail_call(&taker.rule, took.sp, releasing.sp)))
		return;
	memmove(stack->frames + 1, stack->frames + callers,
		(stack->count - callers) * sizeof(uint64_t));
	stack->frames[0] = taker.frame;
	stack->count = stack->count - callers + 1;
}
