#include "pool/site.h"

#include "pool/system.h"
#include "traza.h"

#define SUFFIX_ROOM (sizeof("_begin") - 1)
#define NUMBER_ROOM 4 /* for what tells two fields of one name apart */

struct span {
	const char *at;
	const char *end;
};

static const char *next_string(const char *text)
{
	return text + strlen(text) + 1;
}

static bool is_letter(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
	       c == '_';
}

/* Returns the last character of the string or character literal that opens at @at. */
static const char *skip_literal(const char *at)
{
	char quote = *at;

	while (at[1] && at[1] != quote)
		at += at[1] == '\\' && at[2] ? 2 : 1;
	return at[1] ? at + 1 : at;
}

/* The macro argument that starts at @at, ended as the preprocessor ends it. */
static struct span argument_at(const char *at)
{
	struct span span = { at + strspn(at, " "), NULL };
	bool number = false; /* in 1'000, the quote opens no literal */
	int depth = 0;

	for (at = span.at; *at && (depth > 0 || (*at != ',' && *at != ')')); at++) {
		if (at == span.at || (!number && !is_letter(at[-1])))
			number = *at >= '0' && *at <= '9';
		else if (!is_letter(*at) && *at != '\'')
			number = false;
		if (*at == '"' || (*at == '\'' && !number))
			at = skip_literal(at);
		else
			depth += (*at == '(') - (*at == ')');
	}
	span.end = at;
	return span;
}

void traza_site_name(const char *text, const char *suffix, char name[TRAZA_EVENT_NAME_MAX + 1])
{
	const char *typed = next_string(text);
	size_t room = TRAZA_EVENT_NAME_MAX - SUFFIX_ROOM;
	size_t provider = MIN(strlen(text), room / 2);
	size_t rest = MIN(strcspn(typed, ", "), room - provider - 1);

	memcpy(name, text, provider);
	name[provider] = ':';
	memcpy(name + provider + 1, typed, rest);
	stpcpy(name + provider + 1 + rest, suffix);
}

static struct span whole(const char *string)
{
	return (struct span){ string, string + strlen(string) };
}

/*
 * Chooses the text that names a field. What was @typed wins, since `errno` must not be expanded,
 * unless it calls a macro of the user's that gave a name, as in #define ID(x) (id, x).
 */
static struct span name_source(struct span typed, const char *expanded)
{
	bool ours = strncmp(typed.at, "TRAZA_", strlen("TRAZA_")) == 0;
	const char *open = memchr(typed.at, '(', (size_t)(typed.end - typed.at));

	if (open && (ours || open == typed.at)) {
		struct span first = argument_at(open + 1);

		return *first.end == ',' ? first : typed;
	}
	return expanded[0] == '=' ? whole(expanded + 1) : typed;
}

/* req->id gives req_id. Returns the place of the NUL. */
static char *put_identifier(char *name, struct span source)
{
	char *limit = name + TRAZA_FIELD_NAME_MAX - NUMBER_ROOM - 1;
	char *at = name;
	bool apart = false;

	for (; source.at < source.end && at < limit; source.at++) {
		if (!is_letter(*source.at)) {
			apart = at > name && at[-1] != '_';
			continue;
		}
		if (apart && *source.at != '_')
			*at++ = '_';
		*at++ = *source.at;
		apart = false;
	}
	return stpcpy(at, at == name ? "field" : "");
}

static bool name_taken(const char *first, const char *name)
{
	for (; first < name; first = next_string(first)) {
		if (strcmp(first, name) == 0)
			return true;
	}
	return false;
}

static char *put_field_names(char *first, const char *text, unsigned int count)
{
	const char *typed_list = next_string(text);
	const char *expanded = next_string(typed_list);
	unsigned int typed_count = 0;
	char *name = first;

	for (struct span s = argument_at(typed_list); *s.end == ','; s = argument_at(s.end + 1))
		typed_count++;

	struct span typed = argument_at(typed_list);

	for (unsigned int i = 0; i < count; i++, expanded = next_string(expanded)) {
		struct span source = whole(expanded);

		/* The counts differ where one macro of the user's gave several fields. */
		if (typed_count == count) {
			typed = argument_at(typed.end + 1);
			source = name_source(typed, expanded);
		}

		char *end = put_identifier(name, source);

		for (uint32_t number = 2; name_taken(first, name); number++)
			traza_put_decimal(stpcpy(end, "_"), number);
		name += strlen(name) + 1;
	}
	return name;
}

/*
 * A label is any structure of an integer and a string, so the integer may be an int with padding.
 * Its value is taken at the width of the field.
 */
static uint64_t label_value(const char *item, uint32_t size, uint8_t type)
{
	unsigned int room = size > 2 * sizeof(void *) || sizeof(void *) == 8 ? 8 : 4;
	unsigned int unused = 64 - 8 * traza_type_width(type);
	uint64_t value = traza_get_integer(item, room);

	/* In big-endian order, a low half that is zero and could hold the field is padding. */
	for (unsigned int half = 4 * room; !TRAZA_LITTLE_ENDIAN && half >= 64 - unused; half /= 2) {
		if (value << (64 - half) == 0)
			value >>= half;
	}
	if (traza_type_is_signed(type))
		return (uint64_t)((int64_t)(value << unused) >> unused);
	return value << unused >> unused;
}

/* Labels that find no room before @limit are left out, and their values show as numbers. */
static char *put_labels(char *at, const char *limit, const struct traza_labels *labels,
			uint8_t type)
{
	char *count_at = at;
	uint32_t count = 0;

	at += sizeof(count);
	for (uint32_t i = 0; labels && i < labels->count; i++) {
		const char *item = (const char *)labels->items + (size_t)i * labels->size;
		size_t name_at = labels->size > 2 * sizeof(void *) ? 8 : sizeof(void *);
		const char *name;

		memcpy(&name, item + name_at, sizeof(name));
		if (!name)
			continue;

		size_t length = strnlen(name, TRAZA_EVENT_NAME_MAX);

		if (limit - at < (ptrdiff_t)(sizeof(uint64_t) + length + 1))
			break;
		at = traza_put_integer(at, label_value(item, labels->size, type), 8);
		at = stpcpy(mempcpy(at, name, length), "") + 1;
		count++;
	}
	memcpy(count_at, &count, sizeof(count));
	return at;
}

void traza_site_describe(const struct traza_site *site, const char *text,
			 const struct traza_labels *labels, bool scope_end,
			 struct traza_class_record *out)
{
	static const char *const suffixes[] = {
		[TRAZA_CLASS_EVENT] = "",	  [TRAZA_CLASS_SCOPE_BEGIN] = "_begin",
		[TRAZA_CLASS_SCOPE_END] = "_end", [TRAZA_CLASS_BEGIN] = "_begin",
		[TRAZA_CLASS_END] = "_end",
	};
	/* What is kept back holds the counts of labels, and the padding. */
	const char *limit = (char *)out + TRAZA_CLASS_SIZE_MAX - 128;

	*out = (struct traza_class_record){
		.kind = scope_end			 ? TRAZA_CLASS_SCOPE_END
			: site->kind == TRAZA_SITE_SCOPE ? TRAZA_CLASS_SCOPE_BEGIN
			: site->kind == TRAZA_SITE_BEGIN ? TRAZA_CLASS_BEGIN
			: site->kind == TRAZA_SITE_END	 ? TRAZA_CLASS_END
							 : TRAZA_CLASS_EVENT,
		.level = site->level,
		.count = scope_end ? 0 : site->count,
	};
	memcpy(out->types, site->types, out->count);
	traza_site_name(text, suffixes[out->kind], out->name);

	char *at = put_field_names(out->name + strlen(out->name) + 1, text, out->count);

	for (unsigned int i = 0; i < out->count; i++) {
		if (out->types[i] & TRAZA_TYPE_ENUM)
			at = put_labels(at, limit, labels ? &labels[i] : NULL, out->types[i]);
	}
	memset(at, 0, 8);
	out->size = TRAZA_ALIGN_UP((uint32_t)(at - (char *)out), 8);
}
