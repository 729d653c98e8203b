#include "ltt/census.h"

#include <inttypes.h>
#include <string.h>

#include "ltt/line.h"

/* LTTV takes a kernel thread to be in a system call. */
static enum traza_mode old_mode(enum traza_mode mode)
{
	return mode == TRAZA_MODE_KERNEL ? TRAZA_MODE_SYSCALL : mode;
}

const char *traza_lttv_mode_name(enum traza_mode mode)
{
	static const char *const names[TRAZA_MODE_COUNT] = {
		[TRAZA_MODE_UNKNOWN] = "MODE_UNKNOWN",
		[TRAZA_MODE_USER] = "USER_MODE",
		[TRAZA_MODE_SYSCALL] = "SYSCALL",
		[TRAZA_MODE_TRAP] = "TRAP",
		[TRAZA_MODE_IRQ] = "IRQ",
		[TRAZA_MODE_SOFTIRQ] = "SOFTIRQ",
	};

	return names[old_mode(mode)];
}

static void add_to(struct traza_census_sums *sums, enum traza_mode mode, uint64_t events,
		   uint64_t ns)
{
	sums->events[old_mode(mode)] += events;
	sums->ns[old_mode(mode)] += ns;
}

static struct traza_error *add(struct traza_census *census, const struct traza_emitter *who,
			       uint64_t events, uint64_t ns)
{
	if (!traza_array_reserve(&census->cpus, &census->cpu_capacity,
				 who->cpu ? who->cpu->index + 1 : 0, sizeof(*census->cpus)) ||
	    !traza_array_reserve(&census->threads, &census->thread_capacity,
				 who->thread ? who->thread->index + 1 : 0,
				 sizeof(*census->threads)))
		return traza_error_nomem();
	add_to(&census->all, who->mode, events, ns);
	if (who->cpu)
		add_to(&census->cpus[who->cpu->index], who->mode, events, ns);
	if (who->thread)
		add_to(&census->threads[who->thread->index], who->mode, events, ns);
	return NULL;
}

static struct traza_error *on_cpu(void *census, const struct traza_interval *interval)
{
	struct traza_emitter who = { interval->thread, interval->cpu, interval->mode };

	if (interval->status != TRAZA_STATUS_RUNNING && !interval->irq)
		return NULL;
	return add(census, &who, 0, (uint64_t)interval->end - (uint64_t)interval->begin);
}

struct traza_observer traza_census_observer(struct traza_census *census)
{
	return (struct traza_observer){ census, .on_cpu = on_cpu };
}

struct traza_error *traza_census_count(struct traza_census *census, const struct traza_kind *kind,
				       const struct traza_emitter *emitter,
				       const struct traza_lttv_row *row)
{
	if (!traza_array_reserve(&census->types, &census->type_capacity, kind->index + 1,
				 sizeof(*census->types)))
		return traza_error_nomem();

	struct traza_census_type *type = &census->types[kind->index];

	*type = (struct traza_census_type){ row->texts[TRAZA_LTTV_CHANNEL],
					    row->texts[TRAZA_LTTV_EVENT], type->count + 1 };
	return add(census, emitter, 1, 0);
}

static void add_figures(struct traza_text *out, int indent, uint64_t events, uint64_t ns)
{
	traza_text_printf(out, "%*sevents count: %" PRIu64 "\n%*scpu time: ", indent, "", events,
			  indent, "");
	traza_lttv_add_time(out, ns);
	traza_text_add(out, "\n");
}

static uint64_t total(const uint64_t *by_mode)
{
	uint64_t sum = 0;

	for (size_t mode = 0; mode < TRAZA_MODE_COUNT; mode++)
		sum += by_mode[mode];
	return sum;
}

static bool is_empty(const struct traza_census_sums *sums)
{
	return !total(sums->events) && !total(sums->ns);
}

static void add_sums(struct traza_text *out, int indent, const struct traza_census_sums *sums)
{
	add_figures(out, indent, total(sums->events), total(sums->ns));
	for (size_t mode = 0; mode < TRAZA_MODE_COUNT; mode++) {
		if (!sums->events[mode] && !sums->ns[mode])
			continue;
		traza_text_printf(out, "%*s%s:\n", indent, "", traza_lttv_mode_name(mode));
		add_figures(out, indent + 2, sums->events[mode], sums->ns[mode]);
	}
}

static void add_name(struct traza_text *out, const char *before, const char *name)
{
	traza_text_add(out, before);
	traza_text_add_visible(out, name, strlen(name));
}

static int compare_types(const void *first, const void *second)
{
	const struct traza_census_type *a = first;
	const struct traza_census_type *b = second;

	return strcmp(a->channel, b->channel) ?: strcmp(a->event, b->event);
}

/* Several kinds may have one name. */
static void add_types(struct traza_census *census, struct traza_text *out)
{
	struct traza_census_type *types = census->types;
	size_t count = 0;

	for (size_t i = 0; i < census->type_capacity; i++) {
		if (types[i].count)
			types[count++] = types[i];
	}
	if (count > 0)
		qsort(types, count, sizeof(*types), compare_types);
	traza_text_add(out, "  event_types:\n");
	for (size_t i = 0; i < count; i++) {
		if (i + 1 < count && compare_types(&types[i], &types[i + 1]) == 0) {
			types[i + 1].count += types[i].count;
			continue;
		}
		add_name(out, "    ", types[i].channel);
		add_name(out, ".", types[i].event);
		traza_text_printf(out, ": %" PRIu64 "\n", types[i].count);
	}
}

void traza_census_describe(struct traza_census *census, const struct traza_states *states,
			   struct traza_text *out)
{
	add_sums(out, 2, &census->all);
	add_types(census, out);
	for (size_t i = 0; i < census->cpu_capacity; i++) {
		if (is_empty(&census->cpus[i]))
			continue;
		traza_text_printf(out, "  CPU %" PRId64 ":\n", traza_states_cpu(states, i)->number);
		add_sums(out, 4, &census->cpus[i]);
	}
	for (size_t i = 0; i < census->thread_capacity; i++) {
		const struct traza_thread *thread = traza_states_thread(states, i);

		if (!thread || is_empty(&census->threads[i]))
			continue;
		traza_text_printf(out, "  Process %" PRId64, thread->tid);
		add_name(out, " (", thread->name);
		traza_text_add(out, "):\n");
		add_sums(out, 4, &census->threads[i]);
	}
}

void traza_census_cleanup(struct traza_census *census)
{
	free(census->cpus);
	free(census->threads);
	free(census->types);
}
