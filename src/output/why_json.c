/* The explanation, for programs. docs/why.md lists the keys. */
#include <inttypes.h>

#include "output/answers.h"
#include "output/why.h"

static void add_count(struct traza_text *out, const char *key, uint64_t count)
{
	traza_text_printf(out, ",\"%s\":%" PRIu64, key, count);
}

/* Leaves out an empty one. */
static void add_string(struct traza_text *out, const char *key, const char *text)
{
	if (!text[0])
		return;
	traza_text_printf(out, ",\"%s\":", key);
	traza_render_json_string(out, text);
}

static void add_words(struct traza_text *out, const char *key, struct traza_text *words)
{
	add_string(out, key, traza_text_string(words));
	out->failed |= words->failed;
	traza_text_cleanup(words);
}

static void add_stack(struct traza_text *out, const struct traza_stack *stack)
{
	if (!stack)
		return;
	traza_text_add(out, ",\"stack\":[");
	for (size_t i = 0; i < stack->count; i++) {
		traza_text_add(out, i ? "," : "");
		traza_render_json_string(out, stack->frames[i].function);
	}
	traza_text_add(out, "]");
}

static void add_split(struct traza_text *out, const struct traza_why_split *split, bool compared);

// NOLINTNEXTLINE(misc-no-recursion): splits are at most TRAZA_WHY_MAX_DEPTH deep.
static void add_agent(struct traza_text *out, const struct traza_why_agent *agent)
{
	static const char *const roles[] = {
		[TRAZA_AGENT_WAKER] = "waker",	       [TRAZA_AGENT_HOLDER] = "holder",
		[TRAZA_AGENT_RIVAL] = "rival",	       [TRAZA_AGENT_IDLE] = "idle",
		[TRAZA_AGENT_INTERRUPT] = "interrupt", [TRAZA_AGENT_DEVICE] = "device",
	};
	struct traza_text words = { 0 };

	traza_text_printf(out, "{\"role\":\"%s\"", roles[agent->kind]);
	add_string(out, "name", agent->name);
	if (agent->pid >= 0)
		add_count(out, "pid", (uint64_t)agent->pid);
	if (agent->tid >= 0)
		traza_text_printf(out, ",\"tid\":%" PRId64 ",\"traced\":%s", agent->tid,
				  agent->untraced ? "false" : "true");
	add_count(out, "ns", agent->ns);
	traza_why_say_agent(&words, agent);
	add_words(out, "text", &words);
	add_stack(out, agent->stack);
	add_split(out, &agent->split, false);
	traza_text_add(out, "}");
}

// NOLINTNEXTLINE(misc-no-recursion)
static void add_part(struct traza_text *out, const struct traza_why_part *part, bool compared)
{
	static const char *const causes[] = {
		[TRAZA_CAUSE_RUNNING] = "running", [TRAZA_CAUSE_OWN] = "own",
		[TRAZA_CAUSE_SCOPE] = "scope",	   [TRAZA_CAUSE_CPU] = "cpu",
		[TRAZA_CAUSE_SYSCALL] = "syscall", [TRAZA_CAUSE_FAULT] = "fault",
		[TRAZA_CAUSE_LOCK] = "lock",	   [TRAZA_CAUSE_INTERRUPT] = "interrupt",
		[TRAZA_CAUSE_BLOCKED] = "blocked", [TRAZA_CAUSE_ABSENT] = "absent",
		[TRAZA_CAUSE_UNKNOWN] = "unknown", [TRAZA_CAUSE_OTHER] = "other",
	};
	static const char *const states[] = { [TRAZA_ACTIVITY_EITHER] = "unknown",
					      [TRAZA_ACTIVITY_RUNNING] = "running",
					      [TRAZA_ACTIVITY_WAITING] = "waiting" };
	const struct traza_why_label *label = &part->label;
	struct traza_text words = { 0 };

	traza_text_printf(out, "{\"cause\":\"%s\",\"state\":\"%s\"", causes[label->cause],
			  states[label->activity]);
	add_string(out, "name", label->name);
	add_string(out, label->cause == TRAZA_CAUSE_LOCK ? "kind" : "file", label->detail);
	add_string(out, "within", label->scope);
	add_count(out, "ns", part->ns);
	if (compared)
		add_count(out, "median_ns", part->median_ns);
	if (label->cause >= TRAZA_CAUSE_SCOPE && label->cause <= TRAZA_CAUSE_BLOCKED)
		add_count(out, "count", part->count);
	add_count(out, "faults", part->faults);
	traza_why_say_part(&words, part);
	add_words(out, "text", &words);
	add_stack(out, part->stack);
	traza_text_add(out, ",\"by\":[");
	for (size_t i = 0; i < part->agent_count; i++) {
		traza_text_add(out, i ? "," : "");
		add_agent(out, part->agents[i]);
	}
	traza_text_add(out, "]}");
}

// NOLINTNEXTLINE(misc-no-recursion)
static void add_split(struct traza_text *out, const struct traza_why_split *split, bool compared)
{
	traza_text_add(out, ",\"parts\":[");
	for (size_t i = 0; i < split->count; i++) {
		traza_text_add(out, i ? "," : "");
		add_part(out, split->parts[i], compared);
	}
	traza_text_add(out, "]");
}

static void add_instance(struct traza_text *out, const struct traza_slowest *slowest, size_t index)
{
	const struct traza_why_instance *instance = &slowest->instances[index];

	traza_text_add(out, "{");
	traza_case_members_json(out, slowest->cases[index]);
	if (instance->handed_over) {
		add_count(out, "end_tid", (uint64_t)instance->tid);
		add_string(out, "end_comm", instance->thread_name);
	}
	add_split(out, &instance->split, slowest->has_median && index < slowest->slow_count);
	traza_text_add(out, "}");
}

static void add_advice(struct traza_text *out, unsigned int lacks)
{
	const char *comma = "";

	traza_text_add(out, ",\"lacks\":[");
	for (const struct traza_why_advice *advice; (advice = traza_why_next_advice(&lacks));) {
		traza_text_printf(out, "%s{\"what\":\"%s\"", comma, advice->key);
		add_string(out, "option", advice->option);
		add_string(out, "text", advice->text);
		traza_text_add(out, "}");
		comma = ",";
	}
	traza_text_add(out, "]");
}

void traza_why_json(struct traza_text *out, const struct traza_why_view *view)
{
	const struct traza_slowest *slowest = view->slowest;
	const struct traza_answer *answer = &slowest->answer;
	struct traza_text words = { 0 };

	traza_text_add(out, "{\"scope\":");
	traza_render_json_string(out, answer->question->title);
	add_count(out, "count", slowest->all ? slowest->all->count : 0);
	if (slowest->slow_count)
		traza_why_say_summary(&words, slowest);
	add_words(out, "summary", &words);
	traza_text_add(out, ",\"slowest\":[");
	for (size_t i = 0; i < slowest->slow_count; i++) {
		traza_text_add(out, i ? "," : "");
		add_instance(out, slowest, i);
	}
	traza_text_add(out, "],\"median\":");
	if (slowest->has_median)
		add_instance(out, slowest, slowest->slow_count);
	else
		traza_text_add(out, "null");
	add_advice(out, slowest->lacks);
	add_count(out, "unmatched",
		  answer->unmatched_begins + answer->unmatched_ends + answer->open +
			  answer->untracked);
	add_count(out, "lost", answer->lost);
	add_count(out, "lost_packets", answer->lost_packets);
	add_count(out, "damaged_files", view->damaged_files);
	traza_text_add(out, "}\n");
}
