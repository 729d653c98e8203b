#include "tracer/role.h"

#include <errno.h>

#include "tracer/operands.h"
#include "tracer/publish.h"
#include "tracer/store.h"

/* Any two events seldom nest, but their begins pile up if some have no end. */
#define EVENTS_DEPTH 1024

static const struct traza_rules *rules_at(const struct traza_sums_question *question, uint32_t at)
{
	return (const struct traza_rules *)((const char *)question + at);
}

static bool has_rules_at(const struct traza_sums_question *question, uint32_t at)
{
	return at % 8 == 0 && at <= question->size &&
	       traza_rules_valid(rules_at(question, at), question->size - at);
}

static bool is_valid(const struct traza_sums_question *question, size_t room)
{
	if (room < sizeof(*question) || question->version != TRAZA_SUMS_VERSION ||
	    question->size > room || question->size < sizeof(*question) ||
	    ((const char *)question)[question->size - 1] != '\0' ||
	    question->key_count > TRAZA_SUMS_KEYS_MAX || question->by_count > TRAZA_SUMS_BY_MAX ||
	    question->clause_count > TRAZA_SUMS_CLAUSES_MAX)
		return false;
	for (size_t i = 0; i < question->clause_count; i++) {
		if (!has_rules_at(question, question->clauses[i].rules_at))
			return false;
	}
	return has_rules_at(question, question->sides_at[0]) &&
	       has_rules_at(question, question->sides_at[1]);
}

const struct traza_sums_question *traza_role_question(const struct traza_attachment *attachment)
{
	const struct traza_channel_shape *channel = &attachment->shape.channels[0];
	const struct traza_rules_bank *bank = attachment->rules;
	const struct traza_rules *rules = (const void *)(bank->bytes + bank->channel_at[0]);
	uint32_t at = bank->channel_at[0] + rules->size;
	const struct traza_sums_question *question = (const void *)(bank->bytes + at);
	uint64_t annex_at = traza_channel_annex_at(channel);
	struct traza_sums_layout layout;

	if (!channel->annex_size || !is_valid(question, bank->size - at) ||
	    !traza_sums_lay_out(question, &layout) || annex_at % TRAZA_SUMS_UNIT ||
	    layout.size > attachment->shape.size - annex_at)
		return NULL;
	return question;
}

static uint8_t halves_of(const struct traza_class *class,
			 const struct traza_sums_question *question)
{
	const struct traza_class_record *record = traza_class_record(class);
	struct traza_subject subject = { .name = record->name, .level = record->level };
	uint8_t halves = 0;

	if (traza_rules_take_name(rules_at(question, question->sides_at[0]), &subject))
		halves |= TRAZA_SUMS_BEGIN;
	if (question->shape != TRAZA_SUMS_COUNT &&
	    traza_rules_take_name(rules_at(question, question->sides_at[1]), &subject))
		halves |= TRAZA_SUMS_END;
	return halves;
}

static int32_t slot_of(struct traza_class *class, const struct traza_sums_question *question,
		       const struct traza_sums_term *term)
{
	if (!term->path_at || term->path_at >= question->size ||
	    term->variable == TRAZA_VAR_DURATION)
		return TRAZA_SLOT_LACKS;
	if (term->variable == TRAZA_VAR_NAME)
		return TRAZA_SLOT_NAME;
	return traza_operands_resolve(class, term->variable,
				      (const char *)question + term->path_at);
}

static void bind_terms(struct traza_role *role, struct traza_class *class,
		       const struct traza_sums_question *question)
{
	for (unsigned int i = 0; i < question->by_count; i++) {
		role->by[i] = slot_of(class, question, &question->by[i]);
		role->terms |= (uint8_t)(1U << i);
		for (unsigned int half = 0; half < 2; half++) {
			if (role->by[i] != TRAZA_SLOT_LACKS && question->by[i].halves >> half & 1)
				role->as[half].terms |= (uint8_t)(1U << i);
		}
	}
	role->sum = slot_of(class, question, &question->sum);
	role->hist = slot_of(class, question, &question->hist);
}

static void bind_keys(struct traza_role *role, struct traza_class *class,
		      const struct traza_sums_question *question)
{
	uint8_t kind = traza_class_record(class)->kind;

	role->by_process = question->shape == TRAZA_SUMS_SCOPE && !question->key_count &&
			   (kind == TRAZA_CLASS_BEGIN || kind == TRAZA_CLASS_END);
	role->keyed = role->by_process || question->key_count;
	/* The slot of the first field is 0, as the keys are already. */
	role->key_count = role->by_process ? class->count > 0 : question->key_count;
	for (unsigned int i = 0; i < question->key_count; i++) {
		for (unsigned int half = 0; half < 2; half++)
			role->as[half].keys[i] = slot_of(class, question, &question->keys[half][i]);
	}
}

struct binding {
	struct traza_class *class;
	bool lacks;
};

static int32_t resolve(void *context, enum traza_variable variable, const char *path)
{
	struct binding *binding = context;
	int32_t slot = variable == TRAZA_VAR_DURATION
			       ? TRAZA_SLOT_DURATION
			       : traza_operands_resolve(binding->class, variable, path);

	binding->lacks |= slot == TRAZA_SLOT_LACKS;
	return slot;
}

/* Returns false if memory has run out. */
static bool bind_clause(struct traza_role *role, struct traza_class *class,
			const struct traza_sums_question *question, unsigned int index)
{
	const struct traza_class_record *record = traza_class_record(class);
	struct binding binding = { class };
	struct traza_subject subject = { record->name, false, record->level, resolve, &binding };
	const struct traza_rules *rules = rules_at(question, question->clauses[index].rules_at);
	bool timed = rules->variables >> TRAZA_VAR_DURATION & 1;
	uint32_t halves = question->clauses[index].halves;
	uint16_t bit = (uint16_t)(1U << index);
	void *scratch = traza_store_scratch();
	size_t size = 0;
	enum traza_verdict verdict =
		traza_rules_bind(rules, &subject, scratch, TRAZA_SCRATCH_SIZE, &size);
	bool begin_lacks = binding.lacks || timed;

	role->clauses |= bit;
	/* A half that is the last to be asked answers, if only to fail. */
	if (role->counts || halves == TRAZA_SUMS_BEGIN ||
	    (!begin_lacks && halves & TRAZA_SUMS_BEGIN))
		role->early |= bit;
	if (verdict == TRAZA_VERDICT_NEVER || (role->early & bit && begin_lacks))
		role->failing |= bit;
	if (verdict != TRAZA_VERDICT_FILTER)
		return true;
	role->filters[index] =
		size <= TRAZA_SCRATCH_SIZE ? traza_store_keep(scratch, size, 0) : NULL;
	return role->filters[index] != NULL;
}

static void bind_name(struct traza_role *role, const char *name, enum traza_sums_shape shape)
{
	const char *suffix = shape == TRAZA_SUMS_SCOPE ? strrchr(name, '_') : NULL;

	role->name_length = (uint16_t)(suffix ? (size_t)(suffix - name) : strlen(name));
	for (size_t i = 0; shape == TRAZA_SUMS_SCOPE && i < role->name_length; i++)
		role->name = (role->name ^ (uint8_t)name[i]) * 16777619 + 1;
}

const struct traza_role *traza_role_of(struct traza_class *class,
				       const struct traza_attachment *attachment,
				       const struct traza_sums_question *question)
{
	struct traza_role role;
	bool bound = true;

	memset(&role, 0, sizeof(role)); /* padding too, since it is kept by content */
	role.halves = halves_of(class, question);
	if (!role.halves && !(class->end && halves_of(class->end, question)))
		return NULL;
	traza_sums_lay_out(question, &role.layout);
	role.annex_at = (size_t)traza_channel_annex_at(&attachment->shape.channels[0]);
	role.tick_ns = 1e9 / (double)attachment->shape.frequency;
	role.counts = question->shape == TRAZA_SUMS_COUNT;
	role.depth_limit =
		(uint16_t)MIN(role.layout.frame_count / 4,
			      question->shape == TRAZA_SUMS_SCOPE ? UINT16_MAX : EVENTS_DEPTH);
	bind_name(&role, traza_class_record(class)->name, question->shape);
	bind_terms(&role, class, question);
	bind_keys(&role, class, question);
	for (unsigned int i = 0; i < question->clause_count; i++)
		bound &= bind_clause(&role, class, question, i);
	role.plain = !role.counts && !role.keyed && !role.clauses && !role.terms &&
		     (role.halves == TRAZA_SUMS_BEGIN || role.halves == TRAZA_SUMS_END);

	const struct traza_role *kept = bound ? traza_store_keep(&role, sizeof(role), 0) : NULL;

	if (!kept)
		traza_publish_failure(attachment, ENOMEM);
	return kept;
}
