/* Says what a lock report leaves out, and why. */
#include <string.h>

#include "base/units.h"
#include "output/locks.h"

#define MAX_NAMED_MODULES 5

static const char *const overflows[TRAZA_OVERFLOW_KINDS] = {
	[TRAZA_OVERFLOW_UNGROUPED] = "Locks that found no room, and share one row for their kind",
	[TRAZA_OVERFLOW_FORGOTTEN] =
		"Live locks whose creation site was forgotten, and that are named by their next use",
	[TRAZA_OVERFLOW_DISPLACED] =
		"Times that a lock lost its record, each of which may hide one owner change",
	[TRAZA_OVERFLOW_UNTRACKED] =
		"Acquisitions that are counted, but have no hold time or owner",
	[TRAZA_OVERFLOW_STACKS] = "Stacks for which there was no room",
	[TRAZA_OVERFLOW_MODULES] =
		"Libraries for which there was no room, whose frames have no names",
	[TRAZA_OVERFLOW_EDGES] =
		"Nested acquisitions whose order found no room, which may hide inversions",
	[TRAZA_OVERFLOW_STATES] = "Holds and waits missing at the end, which may hide a deadlock",
	[TRAZA_OVERFLOW_UNSEEN] =
		"Programs that ran without Traza's library, so that their locks were not seen",
};

static void add_unseen(struct traza_text *out, const struct traza_locks *locks)
{
	for (size_t i = 0; i < locks->unseen_name_count; i++) {
		traza_text_add(out, i ? ", " : "  Among them: ");
		traza_text_add_visible(out, locks->unseen_names[i], strlen(locks->unseen_names[i]));
	}
	traza_text_printf(out,
			  "%s  Such a program is static or setuid, or has another user or "
			  "environment. As root, --futex shows its waits.\n",
			  locks->unseen_name_count ? ".\n" : "");
}

static void add_losses(struct traza_text *out, const struct traza_locks_view *view)
{
	if (view->lost_events)
		traza_text_printf(out, "Events lost: %s.\n",
				  traza_count_format(view->lost_events).text);
	if (view->lost_packets)
		traza_text_printf(out, "Whole packets lost: %s.\n",
				  traza_count_format(view->lost_packets).text);
	if (view->damaged_files)
		traza_text_printf(out, "Damaged files: %zu. Only what could be read is counted.\n",
				  view->damaged_files);
	if (view->locks->waits_missing)
		traza_text_printf(
			out,
			"Waits that are in the totals, but whose stacks are not in the trace: %s.\n",
			traza_count_format(view->locks->waits_missing).text);
	for (size_t i = 0; i < TRAZA_OVERFLOW_KINDS; i++) {
		if (view->locks->overflow[i])
			traza_text_printf(out, "%s: %s.\n", overflows[i],
					  traza_count_format(view->locks->overflow[i]).text);
	}
	if (view->locks->overflow[TRAZA_OVERFLOW_UNSEEN])
		add_unseen(out, view->locks);
	if (view->locks->deadlocks.cut_short)
		traza_text_add(out,
			       "The order of the locks is too tangled to search to the end, so "
			       "there may be more cycles.\n");
}

static void add_modules(struct traza_text *out, const struct traza_lock_names *names,
			enum traza_module_state state, const char *before, const char *after)
{
	size_t count = 0;

	for (size_t i = 0; i < names->recording_count; i++) {
		const struct traza_symbols *symbols = names->recordings[i]->symbols;

		for (size_t j = 0; j < symbols->module_count; j++) {
			const struct traza_module *module = symbols->modules[j];

			if (traza_frame_is_plumbing(
				    &(struct traza_stack_frame){ .module = module->name }))
				continue;
			if (!module->lacks_names || module->state != state ||
			    module->path[0] != '/' || count++ >= MAX_NAMED_MODULES)
				continue;
			traza_text_add(out, count == 1 ? before : ", ");
			traza_text_add_visible(out, module->name, strlen(module->name));
		}
	}
	if (count > MAX_NAMED_MODULES)
		traza_text_printf(out, " and %zu more", count - MAX_NAMED_MODULES);
	if (count)
		traza_text_add(out, after);
}

void traza_locks_caveats(struct traza_text *out, const struct traza_locks_view *view)
{
	const struct traza_locks *locks = view->locks;

	add_losses(out, view);
	if (locks->futex)
		traza_text_add(
			out,
			"The kernel sees only waits that sleep, and who ends them. "
			"Acquisitions, owner changes and hold times are unknown.\n"
			"It does not see spinning, nor the waits of goroutines and async tasks, as for Go's sync.Mutex.\n");
	else if (locks->partial)
		traza_text_add(out, "Acquisitions, owner changes and hold times are known only for "
				    "the whole recording.\n");
	if (!locks->processes && !locks->futex && !locks->unstated && !locks->locks.count)
		traza_text_add(out,
			       "No process loaded Traza's library, so no lock could be seen.\n");
	if (locks->unstated)
		traza_text_add(out,
			       "Totals and names are written when a recording ends, and this trace "
			       "lacks them. Try traza snapshot, traza stop or traza recover.\n");
	add_modules(out, locks->names, TRAZA_MODULE_READ,
		    "For more names, install the debug symbols of ", ".\n");
	add_modules(out, locks->names, TRAZA_MODULE_CHANGED, "No names for ",
		    ": the file has changed since it ran.\n");
	add_modules(out, locks->names, TRAZA_MODULE_MISSING, "No names for ",
		    ": the file cannot be read.\n");
}
