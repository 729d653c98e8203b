/* Which threads a kernel half's instances take. */
#include "record/kernel/inside.h"
#include "record/kernel/members.h"

#define LISTINGS_MAX 8

static struct traza_error *list_members(const struct traza_khalf *half,
					struct traza_kmembers *members)
{
	if (half->held)
		return traza_kmembers_add_process(members, half->child);
	if (half->spec.command)
		return traza_kmembers_add_descendants(members, getpid(), 0);
	TRAZA_TRY(traza_kmembers_add_process(members, half->spec.process));
	return traza_kmembers_add_descendants(members, half->spec.process, half->spec.since);
}

static void load_thread(void *half, pid_t tid)
{
	struct traza_kwatch *watch = &((struct traza_khalf *)half)->common->watch;

	if (traza_kthreads_load(&watch->threads, tid)->pid == tid)
		traza_kwatch_check_program(watch, tid, NULL);
}

/* The kernel follows forks only of the threads that it has been told of. */
static struct traza_error *follow_target(struct traza_khalf *half,
					 const struct traza_instance *instance)
{
	TRAZA_AUTO(kmembers) struct traza_kmembers members = { 0 };

	for (int round = 0; round < (half->held ? 1 : LISTINGS_MAX); round++) {
		size_t known = members.count;

		TRAZA_TRY(list_members(half, &members));
		if (members.count == known)
			break;
		TRAZA_TRY(traza_instance_follow(instance, members.tids + known,
						members.count - known));
	}
	/* An empty list would let everything through. */
	return members.count > 0 ? NULL
				 : traza_error_new(TRAZA_ERR_FAILED, "the target has exited");
}

struct traza_error *traza_khalf_aim(struct traza_khalf *half, const struct traza_ktrack *track)
{
	TRAZA_AUTO(kmembers) struct traza_kmembers own = { 0 };

	if (half->common->filtered && track->setting.class != TRAZA_KSTREAM_REQUESTS)
		return follow_target(half, &track->setting.instance);
	if (half->common->filtered)
		return NULL;
	TRAZA_TRY(traza_kmembers_add_process(&own, getpid()));
	if (track->setting.class == TRAZA_KSTREAM_INTERRUPTS)
		return own.count ? traza_instance_follow(&track->setting.instance, own.tids,
							 own.count)
				 : traza_error_new(TRAZA_ERR_FAILED,
						   "/proc does not list the recorder's threads");
	return traza_instance_ignore(&track->setting.instance, own.tids, own.count);
}

void traza_khalf_warn_of_older_children(struct traza_khalf *half)
{
	pid_t pid = half->spec.process;
	size_t count = pid ? traza_kmembers_count_older(pid, half->spec.since) : 0;

	if (count > 0)
		traza_text_printf(
			&half->choice.warnings,
			"process %d has %zu %s from before the recording, which -p leaves out; -a takes every process\n",
			pid, count, count == 1 ? "child" : "children");
}

void traza_khalf_learn_names(struct traza_khalf *half)
{
	TRAZA_AUTO(kmembers) struct traza_kmembers members = { 0 };

	if (half->common->filtered)
		traza_error_free(list_members(half, &members));
	else
		traza_kmembers_each_thread(load_thread, half);
	for (size_t i = 0; i < members.count; i++)
		load_thread(half, members.tids[i]);
}
