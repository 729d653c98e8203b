/* Works out what each kind of event is to a question: see sieve.h. */
#include <string.h>

#include "analysis/latency/sieve.h"
#include "analysis/pairs.h"

static bool has_variable(const struct traza_sieve *sieve, const struct traza_kind *kind,
			 enum traza_variable variable)
{
	struct traza_origin origin = traza_kind_origin(kind);

	switch (variable) {
	case TRAZA_VAR_PID:
		return sieve->origin || origin.pid >= 0;
	case TRAZA_VAR_TID:
		return sieve->origin || origin.tid >= 0;
	case TRAZA_VAR_COMM:
		return sieve->origin || origin.comm;
	case TRAZA_VAR_CPU:
		return sieve->origin || origin.cpu >= 0;
	default:
		return true;
	}
}

/* What is being worked out. */
struct role {
	const struct traza_sieve *sieve;
	const struct traza_kind *kind;
	unsigned int begins_have; /* bit N is set if every begin has the variable N */
	enum traza_half half;
	struct traza_part *part;
};

static struct traza_error *find(const struct role *role, const struct traza_term *term,
				struct traza_fetch *fetch)
{
	*fetch = (struct traza_fetch){ term->variable };
	if (!term->text || (term->half != TRAZA_HALF_EITHER && term->half != role->half))
		return NULL;
	if (term->variable != TRAZA_VAR_FIELD) {
		fetch->exists = term->variable == TRAZA_VAR_DURATION
					? role->half == TRAZA_HALF_END
					: has_variable(role->sieve, role->kind, term->variable);
		return NULL;
	}
	TRAZA_TRY(traza_path_new(role->kind, term->path, &fetch->path));
	fetch->exists = fetch->path;
	fetch->direct = fetch->path && traza_path_is_direct(fetch->path);
	return NULL;
}

static struct traza_error *bind(const struct role *role, const struct traza_term *term,
				struct traza_fetch *fetch)
{
	TRAZA_TRY(find(role, term, fetch));
	role->part->needs_fields |= fetch->path && !fetch->direct;
	return NULL;
}

static struct traza_error *bind_clause(const struct role *role, size_t index)
{
	const struct traza_clause *clause = &role->sieve->question->clauses[index];
	struct traza_fetch fetch = { .exists = clause->half == TRAZA_HALF_EITHER ||
					       clause->half == role->half };
	struct traza_term term;

	for (size_t at = 0; fetch.exists && traza_clause_next_term(clause, &at, &term);) {
		TRAZA_TRY(find(role, &term, &fetch));
		traza_path_free(fetch.path);
	}
	if (fetch.exists)
		role->part->clauses |= 1U << index;
	return NULL;
}

static struct traza_error *bind_keys(const struct role *role)
{
	const struct traza_question *question = role->sieve->question;
	const struct traza_field_class *payload = role->kind->class->payload;
	struct traza_part *part = role->part;

	for (; part->key_count < question->key_count; part->key_count++) {
		TRAZA_TRY(bind(role, &question->sides[role->half].keys[part->key_count],
			       &part->keys[part->key_count]));
		part->matching = TRAZA_MATCH_KEYS;
	}
	if (part->key_count || question->shape != TRAZA_SHAPE_SCOPE ||
	    !(traza_kind_pairing(role->kind) & TRAZA_PAIRING_KEYED))
		return NULL;
	part->matching = TRAZA_MATCH_PROCESS;
	part->keys[part->key_count++] = (struct traza_fetch){ TRAZA_VAR_PID, true };
	for (uint32_t i = 0; payload && i < payload->member_count; i++) {
		const struct traza_term first = { "", TRAZA_VAR_FIELD, payload->members[i].name,
						  TRAZA_HALF_EITHER };

		if (payload->members[i].class->mark != TRAZA_MARK_LENGTH)
			return bind(role, &first, &part->keys[part->key_count++]);
	}
	return NULL;
}

static void name_part(const struct role *role)
{
	const struct traza_question *question = role->sieve->question;
	struct traza_part *part = role->part;
	size_t length;
	const char *name = traza_question_name(question, role->kind->name, &length);

	part->name = (struct traza_datum){ TRAZA_DATUM_TEXT, (uint32_t)length, .text = name };
	part->family = part->matching;
	for (size_t i = 0; question->shape != TRAZA_SHAPE_EVENTS && i < length; i++)
		part->family = (part->family + (uint8_t)name[i] + 4) * 0x100000001b3;
}

/* A group is made when a begin comes, so not where a filter could leave it empty. */
static void judge_constancy(const struct role *role)
{
	const struct traza_question *question = role->sieve->question;
	bool by_name = true;

	if (role->half == TRAZA_HALF_END || role->part->given != (1U << question->by_count) - 1 ||
	    (question->clause_count && question->shape != TRAZA_SHAPE_COUNT))
		return;
	for (size_t i = 0; i < question->by_count; i++) {
		if (question->by[i].variable == TRAZA_VAR_FIELD)
			return;
		by_name &= question->by[i].variable == TRAZA_VAR_NAME;
	}
	if (by_name)
		role->part->constancy = TRAZA_GROUP_BY_NAME;
	else if (!role->sieve->origin && !traza_kind_has_origin(role->kind))
		role->part->constancy = TRAZA_GROUP_BY_PACKET;
}

static bool needs_more_than_ids(const struct traza_question *question)
{
	unsigned int variables = 0;

	for (size_t i = 0; i < 2 * question->key_count; i++)
		variables |= 1U << question->sides[i % 2].keys[i / 2].variable;
	for (size_t i = 0; i < question->by_count; i++)
		variables |= 1U << question->by[i].variable;
	variables |= 1U << question->sum.variable | 1U << question->hist.variable;
	return variables & (1 << TRAZA_VAR_COMM | 1 << TRAZA_VAR_CPU);
}

/* Sets *@out if the context's member @name is part of the origin, and needs no decoding. */
static struct traza_error *find_id(const struct traza_kind *kind, const char *name,
				   struct traza_path **out)
{
	enum traza_scope scope = TRAZA_SCOPE_COMMON_CONTEXT;
	const struct traza_field_class *context =
		traza_model_scope(kind->trace->model, kind->class, scope);
	int member = context ? traza_field_member(context, name) : -1;

	if (*out || member < 0 || !traza_kind_member_is_origin(kind, scope, (uint32_t)member))
		return NULL;
	TRAZA_TRY(traza_path_new_in(kind, scope, name, out));
	if (*out && !traza_path_is_direct(*out))
		traza_path_free(TRAZA_MOVE(*out));
	return NULL;
}

/* For a kind whose events say who emitted them. */
static struct traza_error *bind_origin(const struct role *role)
{
	struct traza_part *part = role->part;

	TRAZA_TRY(find_id(role->kind, "pid", &part->pid));
	TRAZA_TRY(find_id(role->kind, "vpid", &part->pid));
	TRAZA_TRY(find_id(role->kind, "tid", &part->tid));
	TRAZA_TRY(find_id(role->kind, "vtid", &part->tid));
	part->needs_fields = !part->pid || !part->tid || needs_more_than_ids(role->sieve->question);
	return NULL;
}

static bool is_number_at_hand(const struct traza_fetch *fetch)
{
	if (fetch->path) {
		const struct traza_value zero = { .class = traza_path_direct_class(fetch->path) };
		enum traza_datum_kind kind = traza_datum_of(&zero).kind;

		return kind == TRAZA_DATUM_SIGNED || kind == TRAZA_DATUM_UNSIGNED ||
		       kind == TRAZA_DATUM_HEX;
	}
	return fetch->exists &&
	       (fetch->variable == TRAZA_VAR_PID || fetch->variable == TRAZA_VAR_TID ||
		fetch->variable == TRAZA_VAR_CPU);
}

static struct traza_error *cast(const struct role *role)
{
	const struct traza_question *question = role->sieve->question;
	struct traza_part *part = role->part;

	if (!role->sieve->origin && traza_kind_has_origin(role->kind))
		TRAZA_TRY(bind_origin(role));
	TRAZA_TRY(bind_keys(role));
	for (size_t i = 0; i < question->by_count; i++) {
		TRAZA_TRY(bind(role, &question->by[i], &part->by[i]));
		/* What every begin has, an end need not spend time on. */
		if (role->half == TRAZA_HALF_END && question->by[i].half == TRAZA_HALF_EITHER &&
		    question->by[i].variable != TRAZA_VAR_FIELD)
			part->by[i].exists &= !(role->begins_have >> question->by[i].variable & 1);
		if (part->by[i].exists)
			part->given |= 1U << i;
	}
	for (size_t i = 0; i < question->clause_count; i++)
		TRAZA_TRY(bind_clause(role, i));
	TRAZA_TRY(bind(role, &question->sum, &part->sum));
	TRAZA_TRY(bind(role, &question->hist, &part->hist));
	name_part(role);
	judge_constancy(role);
	part->plain = !part->needs_fields && !part->tid && !part->clauses;
	for (size_t i = 0; i < part->key_count; i++)
		part->plain &= is_number_at_hand(&part->keys[i]);
	return NULL;
}

static unsigned int variables_of_begins(const struct traza_sieve *sieve,
					const struct traza_reader *reader)
{
	unsigned int variables = ~0U;

	for (size_t i = 0; sieve->question->by_count && i < sieve->kind_count; i++) {
		const struct traza_kind *kind = traza_reader_kind(reader, i);

		if (!traza_rules_may_take(sieve->question->sides[TRAZA_HALF_BEGIN].rules, kind))
			continue;
		for (enum traza_variable variable = TRAZA_VAR_PID; variable <= TRAZA_VAR_CPU;
		     variable++)
			variables &=
				~((unsigned int)!has_variable(sieve, kind, variable) << variable);
	}
	return variables;
}

struct traza_error *traza_sieve_init(struct traza_sieve *sieve, struct traza_answer *answer,
				     const struct traza_reader *reader,
				     const struct traza_origin *origin)
{
	const struct traza_question *question = answer->question;
	size_t kinds = traza_reader_kind_count(reader);

	*sieve =
		(struct traza_sieve){ question, answer, calloc(kinds + 1, sizeof(*sieve->castings)),
				      .origin = origin };
	if (!sieve->castings)
		return traza_error_nomem();
	sieve->kind_count = kinds;
	for (size_t i = 0; i < question->clause_count; i++) {
		const struct traza_rules *rules = question->clauses[i].rules;

		sieve->matchers[i] = (struct traza_matcher){ rules, true, origin };
		sieve->timed_clauses |= (rules->variables >> TRAZA_VAR_DURATION & 1) << i;
	}

	unsigned int begins_have = variables_of_begins(sieve, reader);

	for (size_t i = 0; i < kinds; i++) {
		struct role role = { sieve, traza_reader_kind(reader, i), begins_have };

		sieve->castings[i].resumes =
			role.kind->trace->kernel && strcmp(role.kind->name, "traza_resume") == 0;
		for (; role.half < traza_question_side_count(question); role.half++) {
			if (!traza_rules_may_take(question->sides[role.half].rules, role.kind))
				continue;
			role.part = calloc(1, sizeof(*role.part));
			sieve->castings[i].parts[role.half] = role.part;
			TRAZA_TRY(role.part ? cast(&role) : traza_error_nomem());
		}
	}
	return NULL;
}

void traza_sieve_note_gaps(const struct traza_sieve *sieve, const struct traza_reader *reader)
{
	struct traza_answer *answer = sieve->answer;
	const struct traza_question *question = sieve->question;
	unsigned int clauses = 0, given = 0, sides = 0;

	for (size_t i = 0; i < 2 * sieve->kind_count; i++) {
		const struct traza_part *part = sieve->castings[i / 2].parts[i % 2];

		if (!part)
			continue;
		sides |= 1U << i % 2;
		clauses |= part->clauses;
		given |= part->given;
		if (question->shape != TRAZA_SHAPE_COUNT && part->matching == TRAZA_MATCH_THREAD &&
		    !has_variable(sieve, traza_reader_kind(reader, i / 2), TRAZA_VAR_TID))
			traza_answer_note(
				answer, "the trace does not say which thread emitted an event, so "
					"pairs are matched by CPU; --key FIELD matches by a field");
	}
	if (sides != (1U << traza_question_side_count(question)) - 1)
		return;
	for (size_t i = 0; i < question->clause_count; i++) {
		if (!(clauses >> i & 1))
			traza_answer_note(answer,
					  "no one event has all that '%s' names, so it fails",
					  question->clauses[i].text);
	}
	for (size_t i = 0; i < question->by_count; i++) {
		if (!(given >> i & 1) && question->by[i].variable != TRAZA_VAR_FIELD)
			traza_answer_note(answer, "these events have no %s", question->by[i].text);
	}
}

static void free_part(struct traza_part *part)
{
	if (!part)
		return;
	for (size_t i = 0; i < TRAZA_MAX_KEYS; i++)
		traza_path_free(part->keys[i].path);
	for (size_t i = 0; i < TRAZA_MAX_BY; i++)
		traza_path_free(part->by[i].path);
	traza_path_free(part->pid);
	traza_path_free(part->tid);
	traza_path_free(part->sum.path);
	traza_path_free(part->hist.path);
	free(part);
}

void traza_sieve_cleanup(struct traza_sieve *sieve)
{
	for (size_t i = 0; i < 2 * sieve->kind_count; i++)
		free_part(sieve->castings[i / 2].parts[i % 2]);
	for (size_t i = 0; i < TRAZA_MAX_CLAUSES; i++)
		traza_matcher_cleanup(&sieve->matchers[i]);
	traza_fields_cleanup(&sieve->fields);
	free(sieve->castings);
	*sieve = (struct traza_sieve){ 0 };
}
