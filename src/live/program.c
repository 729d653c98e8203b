/* The way that has instrumented programs sum their own events, in a pool of sums. */
#include "live/guardian.h"
#include "live/names.h"
#include "live/sums_answer.h"
#include "live/sums_question.h"
#include "live/way.h"
#include "record/outposts.h"
#include "record/room.h"
#include "record/summary.h"
#include "select/audit.h"
#include "select/selection.h"

#define TIDY_PERIOD_NS TRAZA_NS_PER_SEC

struct program_source {
	const struct traza_question *question;
	struct traza_selection both; /* halves */
	struct traza_sums_question *flat;
	struct traza_sums_layout layout;
	struct traza_recorder_spec spec;
	struct traza_outposts outposts;
	struct traza_sums_reader readers[TRAZA_REACH_MAX]; /* one for each outpost */
	struct traza_guardian guardian;
	struct traza_totals refusals; /* as they stood when it stopped */
	uint64_t next_tidy_ns;
	bool stopped;
};

static void leave(void *context)
{
	struct program_source *source = context;

	traza_outposts_withdraw(&source->outposts);
	traza_outposts_cleanup(&source->outposts);
}

static void close_source(void *context)
{
	struct program_source *source = context;

	leave(source);
	traza_guardian_dismiss(&source->guardian);
	for (size_t i = 0; i < TRAZA_REACH_MAX; i++)
		traza_classes_cleanup(&source->readers[i].classes);
	traza_selection_cleanup(&source->both);
	free(source->flat);
	free(source);
}

static struct traza_error *make_pool(struct program_source *source, size_t index)
{
	struct traza_outpost *outpost = &source->outposts.items[index];

	TRAZA_TRY(traza_outposts_make_pool(&source->outposts, index));
	if (!outpost->buffer)
		return NULL;
	TRAZA_TRY(traza_buffer_add_question(outpost->buffer, source->flat, source->flat->size));
	source->readers[index] = (struct traza_sums_reader){ outpost->buffer, &source->layout,
							     &source->outposts.notes.timebase };
	return NULL;
}

/* As in a recording, every pool is there before any gate tells of it. */
static struct traza_error *open_folders(struct program_source *source, size_t first)
{
	struct traza_outposts *outposts = &source->outposts;
	bool ready[TRAZA_REACH_MAX] = { false };

	for (size_t i = first; i < outposts->reach.count; i++) {
		struct traza_error *err = make_pool(source, i);

		ready[i] = !err;
		TRAZA_TRY(traza_outposts_tolerate(outposts, i, err));
	}
	if (first == 0)
		traza_timebase_settle(&outposts->notes.timebase);
	for (size_t i = first; i < outposts->reach.count; i++) {
		if (source->readers[i].buffer)
			traza_buffer_set_notes(source->readers[i].buffer, &outposts->notes, false);
	}
	traza_guardian_dismiss(&source->guardian);
	TRAZA_TRY(traza_guardian_start(&source->guardian, leave, source));
	for (size_t i = first; i < outposts->reach.count; i++) {
		if (ready[i])
			TRAZA_TRY(traza_outposts_post(outposts, i));
	}
	return NULL;
}

static size_t count_pools(const struct traza_reach *reach)
{
	size_t count = 0;

	for (size_t i = 0; i < reach->count; i++)
		count += reach->items[i].needs_pool;
	return count;
}

static struct traza_error *find_target(struct program_source *source,
				       const struct traza_live_target *target)
{
	source->spec = (struct traza_recorder_spec){
		.target = target->kind == TRAZA_LIVE_COMMAND   ? TRAZA_TARGET_COMMAND
			  : target->kind == TRAZA_LIVE_PROCESS ? TRAZA_TARGET_PROCESS
							       : TRAZA_TARGET_EVERYONE,
		.pid = target->pid,
		.children = target->children,
		.program = target->program,
		.channel_count = 1,
	};
	source->outposts.spec = &source->spec;
	source->outposts.warnings = json_object_new_array();
	traza_timebase_begin(&source->outposts.notes.timebase);
	return traza_outposts_find(&source->outposts);
}

static struct traza_error *start(struct program_source *source)
{
	const struct traza_question *question = source->question;
	const struct traza_reach *reach = &source->outposts.reach;
	/* Like a recording's buffer, it leaves half of a small machine's room to others. */
	uint64_t room = traza_room_in(reach->items[0].runtime->folder).bytes / 2 /
			MAX(count_pools(reach), 1);

	for (size_t i = 0; i < traza_question_side_count(question); i++)
		TRAZA_TRY(traza_selection_include(&source->both, question->sides[i].selectors));
	TRAZA_TRY(traza_sums_question_new(question, room, &source->flat));
	traza_sums_lay_out(source->flat, &source->layout);
	source->spec.channels[0] = (struct traza_channel_spec){
		.buffer = TRAZA_BUFFER_MIN,
		.full = TRAZA_FULL_DROP,
		.rules = traza_selection_rules(&source->both),
		.annex_size = source->layout.size,
	};
	if (source->spec.target == TRAZA_TARGET_COMMAND)
		TRAZA_TRY(traza_outposts_name_in_environment(&source->outposts));
	return open_folders(source, 0);
}

static struct traza_error *open_source(const struct traza_question *question,
				       const struct traza_live_target *target, void **out,
				       struct traza_text *declined)
{
	if ((question->sides[0].kinds | question->sides[1].kinds) != TRAZA_SELECTOR_NAME)
		return NULL;
	/* The stand-in has a copy of libtraza, and each copy has its own stacks of open begins. */
	if (traza_question_side_count(question) == 2 && !question->operand &&
	    !question->key_count && traza_live_mixes_tracers(question, target)) {
		traza_text_add(declined, "some are Traza's events, and some LTTng's");
		return NULL;
	}

	struct program_source *source = calloc(1, sizeof(*source));

	if (!source)
		return traza_error_nomem();
	source->question = question;

	struct traza_error *err = find_target(source, target);
	bool apart = !err && question->key_count && count_pools(&source->outposts.reach) > 1;

	if (apart)
		traza_text_add(declined, "the programs of several users cannot share their keys");
	else if (!err)
		err = start(source);
	if (err || apart)
		close_source(source);
	else
		*out = source;
	return err;
}

static struct traza_error *tick(void *context)
{
	struct program_source *source = context;
	struct traza_reach *reach = &source->outposts.reach;
	uint64_t now = traza_clock_ns(CLOCK_MONOTONIC);
	size_t known = reach->count;

	if (now >= source->next_tidy_ns) {
		source->next_tidy_ns = now + TIDY_PERIOD_NS;
		for (size_t i = 0; i < known; i++) {
			if (source->readers[i].buffer)
				traza_sums_tidy(&source->readers[i]);
		}
	}
	if (source->spec.target == TRAZA_TARGET_EVERYONE)
		traza_reach_users(reach);
	for (size_t i = known; i < reach->count; i++)
		traza_outposts_warn_of_newcomer(&source->outposts, i);
	return reach->count > known ? open_folders(source, known) : NULL;
}

static struct traza_error *stop(void *context)
{
	struct program_source *source = context;

	traza_outposts_add_refusals(&source->outposts, &source->refusals);
	traza_outposts_withdraw(&source->outposts);
	source->stopped = true;
	return NULL;
}

static void warn_of_names(struct program_source *source, struct traza_answer *answer)
{
	TRAZA_AUTO(selection) struct traza_selection names = { 0 };
	TRAZA_AUTO(audit) struct traza_audit *audit = NULL;
	TRAZA_AUTO(error)
	struct traza_error *err = traza_question_audit_rules(source->question, &names)
					  ?: traza_audit_new(names.rules, &audit);
	size_t known = 0;

	for (size_t i = 0; !err && i < source->outposts.reach.count; i++) {
		const struct traza_classes *classes = &source->readers[i].classes;

		known += classes->known;
		for (size_t id = 0; id < classes->count; id++) {
			if (classes->entries[id].record)
				traza_summary_offer_class(audit, classes->entries[id].record);
		}
	}
	if (!known)
		traza_answer_note(answer, "no instrumented program reached an event");
	for (const char *warning; known && (warning = traza_audit_next_warning(audit));)
		traza_answer_note(answer, "%s", warning);
}

static void add_notes(struct program_source *source, struct traza_answer *answer)
{
	TRAZA_AUTO(object) json_object *warnings = json_object_new_array();
	json_object *lists[] = { source->outposts.warnings, warnings };

	warn_of_names(source, answer);
	traza_summary_warn_of_totals(warnings, &source->refusals, "");
	for (size_t i = 0; i < TRAZA_COUNT(lists); i++) {
		for (size_t j = 0; j < traza_object_count(lists[i]); j++)
			traza_answer_note(
				answer, "%s",
				json_object_get_string(json_object_array_get_idx(lists[i], j)));
	}
}

static struct traza_error *read_source(void *context, struct traza_answer *answer)
{
	struct program_source *source = context;

	for (size_t i = 0; i < source->outposts.reach.count; i++) {
		if (source->readers[i].buffer)
			TRAZA_TRY(traza_sums_read(&source->readers[i], answer));
	}
	if (source->stopped)
		add_notes(source, answer);
	return NULL;
}

const struct traza_way traza_way_program = {
	.name = "program",
	.label = "summed in the program",
	.open = open_source,
	.tick = tick,
	.stop = stop,
	.read = read_source,
	.close = close_source,
};
