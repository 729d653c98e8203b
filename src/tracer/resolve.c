/* Decides, once in each generation, whether a site is wanted. */
#include <errno.h>

#include "pool/site.h"
#include "tracer/guard.h"
#include "tracer/publish.h"
#include "tracer/site.h"
#include "tracer/source.h"
#include "tracer/store.h"

/* All that shares a word: the event itself, and both halves of a pair. */
static bool name_wanted(const struct traza_site *site)
{
	static const char *const suffixes[] = { "", "_begin", "_end" };
	static char name[TRAZA_EVENT_NAME_MAX + 1]; /* under the lock, to spare small stacks */

	for (size_t i = 0; i < TRAZA_COUNT(suffixes); i++) {
		traza_site_name(traza_site_text(site), suffixes[i], name);
		if (traza_class_name_wanted(name))
			return true;
	}
	return false;
}

static void tell_of_no_memory(void)
{
	for (size_t place = 0; place < TRAZA_RECORDINGS_MAX; place++) {
		if (traza_process.live[place])
			traza_publish_failure(traza_process.live[place], ENOMEM);
	}
}

static bool class_wanted(struct traza_site *site, const struct traza_labels *labels,
			 uint32_t generation)
{
	struct traza_class *class = traza_site_class(site);

	if (!class)
		class = traza_class_of_site(site, traza_site_text(site), labels);
	if (!class) {
		tell_of_no_memory();
		return false;
	}
	traza_class_route(class, generation);
	/* Release, pairs with traza_site_class(): the class is whole. */
	__atomic_store_n(&site->known.pointer, class, __ATOMIC_RELEASE);
	return class->routed != 0;
}

static void switch_off(struct traza_site *site, uint32_t generation)
{
	__atomic_store_n(&site->state, generation + 1, __ATOMIC_RELAXED);
	__atomic_store_n(&traza_site_word(site)->state, generation, __ATOMIC_RELAXED);
}

/* Under the lock. */
static bool decide(struct traza_site *site, const struct traza_labels *labels)
{
	uint32_t generation = traza_process_refresh();
	bool question = site->kind == TRAZA_SITE_QUESTION;
	bool wanted = traza_process.attached &&
		      (question ? name_wanted(site) : class_wanted(site, labels, generation));

	/* Release, pairs with the site's own load: its class is known. */
	__atomic_store_n(&site->state, generation + !wanted, __ATOMIC_RELEASE);
	if (!wanted && !name_wanted(site))
		switch_off(site, generation);
	return wanted;
}

int traza_site_resolve(struct traza_site *site, const struct traza_labels *labels)
{
	bool started = atomic_load_explicit(&traza_process.started, memory_order_acquire);
	uint32_t generation = traza_generation_now();
	bool wanted = false;

	if (started && __atomic_load_n(&site->state, __ATOMIC_RELAXED) == generation + 1) {
		/* Another site of this name is wanted, or a debugger is there. */
	} else if (started && traza_process_outside()) {
		switch_off(site, generation);
	} else {
		struct traza_guard guard;

		traza_guard_enter(&guard);
		if (traza_lock_take()) {
			wanted = decide(site, labels);
			traza_lock_release();
		}
		traza_guard_leave(&guard);
	}
	return wanted || traza_site_is_watched(site);
}

/* Under the lock. */
static bool decide_packed(struct traza_packed_source *source, traza_packed_describe_fn *describe)
{
	uint32_t generation = traza_process_refresh();

	if (traza_process.attached && !source->class) {
		struct traza_class_record *record = traza_store_scratch();

		if (record) {
			describe(source, record);
			source->class = traza_class_keep(record);
		}
		if (!source->class)
			tell_of_no_memory();
	}
	if (source->class)
		traza_class_route(source->class, generation);

	bool wanted = source->class && source->class->routed;

	/* Release, pairs with traza_packed_wanted(). */
	atomic_store_explicit(&source->state, generation + !wanted, memory_order_release);
	return wanted;
}

bool traza_packed_resolve(struct traza_packed_source *source, traza_packed_describe_fn *describe)
{
	uint32_t generation = traza_generation_now();
	struct traza_guard guard;
	bool wanted = false;

	if (traza_process_outside()) {
		atomic_store_explicit(&source->state, generation + 1, memory_order_relaxed);
		return false;
	}
	traza_guard_enter(&guard);
	if (traza_lock_take()) {
		wanted = decide_packed(source, describe);
		traza_lock_release();
	}
	traza_guard_leave(&guard);
	return wanted;
}
