/* The phrases of why.h. */
#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "output/why.h"

#define LONGEST_CHAIN 3 /* of the threads that the summary goes through */
#define MANY_TIMES 10
#define NS_FOR_A_FAULT 20000 /* at a few microseconds each, faults any denser are worth naming */

void traza_why_say_thread(struct traza_text *out, const char *name, int64_t tid)
{
	if (tid < 0)
		traza_text_add(out, name[0] ? name : "an unnamed thread");
	else if (name[0])
		traza_text_printf(out, "%s (%" PRId64 ")", name, tid);
	else
		traza_text_printf(out, "thread %" PRId64, tid);
}

static void say_lock(struct traza_text *out, const struct traza_why_part *part)
{
	bool is_variable = part->lock && part->lock->naming == TRAZA_NAMED_BY_VARIABLE;

	traza_text_printf(out, is_variable ? "waiting for the %s '%s'" : "waiting for a %s %s",
			  part->label.detail, part->label.name);
}

static void say_place(struct traza_text *out, const struct traza_why_part *part)
{
	static const char *const verbs[] = { [TRAZA_ACTIVITY_EITHER] = "in",
					     [TRAZA_ACTIVITY_RUNNING] = "running in",
					     [TRAZA_ACTIVITY_WAITING] = "blocked in" };
	static const char *const phrases[] = {
		[TRAZA_CAUSE_RUNNING] = "running its own code",
		[TRAZA_CAUSE_OWN] = "in its own code, running or not",
		[TRAZA_CAUSE_CPU] = "waiting for a CPU",
		[TRAZA_CAUSE_BLOCKED] = "blocked",
		[TRAZA_CAUSE_ABSENT] = "not yet started, or gone",
		[TRAZA_CAUSE_UNKNOWN] = "out of the kernel trace's sight",
		[TRAZA_CAUSE_OTHER] = "in parts too many to keep apart",
	};
	const struct traza_why_label *label = &part->label;

	if (label->cause == TRAZA_CAUSE_LOCK)
		say_lock(out, part);
	else if (label->cause == TRAZA_CAUSE_SCOPE)
		traza_text_printf(out, "%s %s", verbs[label->activity], label->name);
	else if (label->cause == TRAZA_CAUSE_SYSCALL)
		traza_text_printf(out, "%s %s(%s)", verbs[label->activity], label->name,
				  label->detail);
	else if (label->cause == TRAZA_CAUSE_FAULT)
		traza_text_printf(out, "%s page faults", verbs[label->activity]);
	else if (label->cause == TRAZA_CAUSE_INTERRUPT)
		traza_text_printf(out, "interrupted by %s", label->name);
	else
		traza_text_add(out, phrases[label->cause]);
}

void traza_why_say_part(struct traza_text *out, const struct traza_why_part *part)
{
	say_place(out, part);
	if (part->label.scope[0])
		traza_text_printf(out, " within %s", part->label.scope);
}

static void say_interrupt(struct traza_text *out, const char *name)
{
	if (strcmp(name, "interrupt") == 0)
		traza_text_add(out, "an interrupt");
	else if (strstr(name, "timer") || strstr(name, "TIMER"))
		traza_text_add(out, "a timer");
	else
		traza_text_printf(out, "the interrupt %s", name);
}

void traza_why_say_agent(struct traza_text *out, const struct traza_why_agent *agent)
{
	static const char *const leads[] = {
		[TRAZA_AGENT_WAKER] = "woken by ",
		[TRAZA_AGENT_HOLDER] = "held by ",
		[TRAZA_AGENT_RIVAL] = "taken by ",
		[TRAZA_AGENT_IDLE] = "which was idle, and had to wake",
		[TRAZA_AGENT_INTERRUPT] = "woken by ",
		[TRAZA_AGENT_DEVICE] = "waiting for the disk ",
	};

	traza_text_add(out, leads[agent->kind]);
	if (agent->kind == TRAZA_AGENT_INTERRUPT)
		say_interrupt(out, agent->name);
	else if (agent->kind == TRAZA_AGENT_DEVICE)
		traza_text_add(out, agent->name);
	else if (agent->kind != TRAZA_AGENT_IDLE)
		traza_why_say_thread(out, agent->name, agent->tid);
}

/* The first of @split, if it says something about most of @ns. */
static const struct traza_why_part *main_part(const struct traza_why_split *split, uint64_t ns)
{
	const struct traza_why_part *part = split->count ? split->parts[0] : NULL;

	if (!part || part->ns < ns / 2 || part->label.cause == TRAZA_CAUSE_OWN ||
	    part->label.cause >= TRAZA_CAUSE_UNKNOWN)
		return NULL;
	return part;
}

/* What makes a part long may be how often it came, or the page faults that hide in it. */
static void say_amounts(struct traza_text *out, const struct traza_why_part *part)
{
	enum traza_cause cause = part->label.cause;

	if (part->count >= MANY_TIMES &&
	    (cause == TRAZA_CAUSE_SCOPE || cause == TRAZA_CAUSE_SYSCALL))
		traza_text_printf(out, " (%s times)", traza_count_format(part->count).text);
	if (cause != TRAZA_CAUSE_FAULT && part->faults > part->ns / NS_FOR_A_FAULT + 1)
		traza_text_printf(out, ", with %s page faults",
				  traza_count_format(part->faults).text);
}

/* Goes on from @part for as long as one agent, and one thing that it did, cover most of the time.
 */
static void say_chain(struct traza_text *out, const struct traza_why_part *part)
{
	for (int links = 0; part && links < LONGEST_CHAIN; links++) {
		const struct traza_why_agent *agent = part->agent_count ? part->agents[0] : NULL;

		if (!agent || agent->ns < part->ns / 2 || agent->kind == TRAZA_AGENT_INTERRUPT)
			return;
		if (agent->kind == TRAZA_AGENT_WAKER) {
			traza_text_add(out, ", waiting for ");
			traza_why_say_thread(out, agent->name, agent->tid);
		} else {
			traza_text_add(out, ", ");
			traza_why_say_agent(out, agent);
		}
		part = main_part(&agent->split, agent->ns);
		if (part) {
			traza_text_add(out, ", which was ");
			traza_why_say_part(out, part);
		}
	}
}

void traza_why_say_summary(struct traza_text *out, const struct traza_slowest *slowest)
{
	const struct traza_why_instance *slow = slowest->instances;
	const struct traza_why_instance *median = traza_slowest_median(slowest);
	const struct traza_why_part *part = slow->split.count ? slow->split.parts[0] : NULL;
	uint64_t took = traza_why_duration(slow);
	uint64_t usual = median ? traza_why_duration(median) : 0;

	traza_text_printf(out, "The %s %s took %s", median ? "slowest" : "only",
			  slowest->cases[0]->name ?: slowest->answer.question->title,
			  traza_duration_format(took).text);
	if (median)
		traza_text_printf(out, ", %s %s for the median",
				  took - usual < usual / 10 ? "close to the" : "against",
				  traza_duration_format(usual).text);
	if (part && (!median || !traza_why_growth(part)))
		traza_text_printf(out, ", and spent %s of that ",
				  traza_duration_format(part->ns).text);
	else if (part && traza_why_growth(part) >= (took - usual) / 2 && took - usual >= usual / 10)
		traza_text_printf(out, ", because it spent %s more ",
				  traza_duration_format(traza_why_growth(part)).text);
	else if (part)
		traza_text_printf(out, ", and the largest difference is %s more spent ",
				  traza_duration_format(traza_why_growth(part)).text);
	if (part) {
		traza_why_say_part(out, part);
		say_amounts(out, part);
		say_chain(out, part);
	}
	traza_text_add(out, ".");
}

const struct traza_why_advice *traza_why_next_advice(unsigned int *lacks)
{
	/* In the order of the bits of enum traza_lack. */
	static const struct traza_why_advice advice[] = {
		{ "switches", "-k",
		  "Without the kernel's events, running and waiting look alike. `sudo traza record -k` tells them apart, and adds CPU waits, system calls and page faults." },
		{ "syscalls", "-k",
		  "A thread was blocked in a system call that the trace lacks. `record -k` has them all." },
		{ "wakeups", "-e kernel:sched_waking",
		  "The trace does not say who ended a wait. `record -e kernel:sched_waking` would." },
		{ "locks", "--locks",
		  "Some of this time may be waits for locks. `record --locks` names each lock and its holder, with no need for root." },
		{ "others", "-a",
		  "A thread outside the recording's target had a part in this. `record -k -a` shows what it was doing." },
		{ "fault_ends", "-e kprobe:handle_mm_fault(),kretprobe:handle_mm_fault()",
		  "Page faults that do not block count as running. `record -e 'kprobe:handle_mm_fault(),kretprobe:handle_mm_fault()'` times them." },
		{ "scopes", "-e uprobe:FILE:FUNCTION,uretprobe:FILE:FUNCTION",
		  "To split the time in its own code, add a traza_scope(), or `record -e uprobe:FILE:FUNCTION,uretprobe:FILE:FUNCTION`." },
		{ "threads", "",
		  "These events do not name their thread, so it cannot be followed. For LTTng: `lttng add-context -u -t vpid -t vtid`." },
		{ "coverage", "--buffer",
		  "The kernel's events are missing for a part: they were lost, or cover another time or other threads. A larger `record --buffer` cures losses." },
		{ "depth", "--depth",
		  "A wait was not followed to its end. `why --depth N` goes further." },
	};
	unsigned int index = *lacks ? (unsigned int)__builtin_ctz(*lacks) : TRAZA_COUNT(advice);

	*lacks &= *lacks - 1;
	return index < TRAZA_COUNT(advice) ? &advice[index] : NULL;
}
