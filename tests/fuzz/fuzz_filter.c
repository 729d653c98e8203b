/*
 * Fuzzes selectors and filters. An input is lines of options: "+" starts an -e, "-" an -x, "/" a
 * new round, and any other line is a --filter. Bytes after a NUL then damage the compiled rules,
 * in threes: two for the place, one to xor there.
 */
#include <math.h>
#include <string.h>

#include "select/audit.h"
#include "select/selection.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct traza_operand values[] = {
	{ TRAZA_OPERAND_SIGNED, .i = 0 },
	{ TRAZA_OPERAND_SIGNED, .i = -1 },
	{ TRAZA_OPERAND_SIGNED, .i = INT64_MIN },
	{ TRAZA_OPERAND_UNSIGNED, .u = UINT64_MAX },
	{ TRAZA_OPERAND_UNSIGNED, .u = 63 },
	{ TRAZA_OPERAND_FLOAT, .f = 0x1p64 },
	{ TRAZA_OPERAND_FLOAT, .f = NAN },
	{ TRAZA_OPERAND_TEXT, UINT32_MAX, .text = "SELECT \xc3\xa9*" },
	{ TRAZA_OPERAND_TEXT, 2, .text = (const char[]){ 'a', '\xc3' } },
	{ TRAZA_OPERAND_TEXT, 0, .text = NULL },
	{ TRAZA_OPERAND_ABSENT },
};

static void require(bool condition)
{
	if (!condition)
		abort();
}

/* A field's first letter picks its value. */
static int32_t resolve(void *context TRAZA_UNUSED, enum traza_variable variable, const char *path)
{
	struct traza_path_step step;
	uint8_t letter = (uint8_t)path[0];

	while (traza_path_next(&path, &step))
		continue;
	if (letter == 'z')
		return TRAZA_SLOT_LACKS;
	return (int32_t)((letter + variable) % TRAZA_COUNT(values));
}

static struct traza_operand read_value(void *event TRAZA_UNUSED, int32_t slot)
{
	require((size_t)slot < TRAZA_COUNT(values));
	return values[slot];
}

static const char *read_label(void *event TRAZA_UNUSED, int32_t slot, unsigned int index)
{
	return slot == 4 && index < 2 ? "LABEL" : NULL;
}

static void bind_and_run(const struct traza_rules *rules, const struct traza_subject *subject)
{
	size_t size = 0;
	enum traza_verdict verdict = traza_rules_bind(rules, subject, NULL, 0, &size);

	require(verdict == TRAZA_VERDICT_NEVER || traza_rules_take_name(rules, subject));
	if (verdict != TRAZA_VERDICT_FILTER)
		return;

	TRAZA_AUTO(heap) struct traza_filter *filter = malloc(size);

	require(traza_rules_bind(rules, subject, filter, size, &size) == verdict);
	traza_filter_passes(filter, read_value, read_label, NULL);
}

static void use(const struct traza_rules *rules)
{
	static const char *const fields[] = { "a", "rows" };
	static const struct traza_subject subjects[] = {
		{ "db:commit_begin", false, 6, resolve },
		{ "sched:sched_switch", true, TRAZA_LEVEL_UNKNOWN, resolve },
		{ "ext4_sync", true, 14, NULL },
	};
	TRAZA_AUTO(audit) struct traza_audit *audit = NULL;

	require(!traza_audit_new(rules, &audit));
	for (size_t i = 0; i < TRAZA_COUNT(subjects); i++) {
		bind_and_run(rules, &subjects[i]);
		traza_audit_offer(audit, &subjects[i], fields, TRAZA_COUNT(fields));
	}
	while (traza_audit_next_warning(audit))
		continue;
}

static struct traza_error *apply(struct traza_selection *selection, const char *line)
{
	if (line[0] == '+')
		return traza_selection_include(selection, line + 1);
	if (line[0] == '-')
		return traza_selection_exclude(selection, line + 1);
	if (line[0] != '/')
		return traza_selection_filter(selection, line);

	TRAZA_AUTO(selection) struct traza_selection old = *selection;

	*selection = (struct traza_selection){ 0 };
	return traza_selection_resume(selection, traza_selection_rules(&old));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	TRAZA_AUTO(selection) struct traza_selection selection = { 0 };
	TRAZA_AUTO(heap) char *text = strndup((const char *)data, size);
	size_t damage = strlen(text) + 1;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		traza_error_free(apply(&selection, line));

	const struct traza_rules *rules = traza_selection_rules(&selection);

	require(traza_rules_valid(rules, rules->size));
	use(rules);

	TRAZA_AUTO(heap) uint8_t *copy = memcpy(malloc(rules->size), rules, rules->size);

	for (size_t i = damage; i + 3 <= size; i += 3)
		copy[(data[i] | data[i + 1] << 8) % rules->size] ^= data[i + 2];
	if (damage + 3 <= size && traza_rules_valid(copy, rules->size))
		use((const void *)copy);
	return 0;
}
