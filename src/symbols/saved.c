#include "symbols/saved.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

#define MAGIC "traza-symbols"
#define VERSION "1"
#define DRAFT TRAZA_SYMBOLS_FILE ".new"
#define MAX_FIELDS 5
#define MAX_FRAMES 256 /* inlined at one address */

static const char *const states[] = {
	[TRAZA_MODULE_UNTRIED] = "",
	[TRAZA_MODULE_READ] = "read",
	[TRAZA_MODULE_MISSING] = "missing",
	[TRAZA_MODULE_CHANGED] = "changed",
};

struct parser {
	struct traza_symbols *symbols;
	struct traza_module *module;
	struct traza_symbol *growing; /* that the line before added a frame to */
	const char *fields[MAX_FIELDS];
};

static char *unescape(char *field)
{
	char *to = field;

	for (const char *from = field; *from; from++) {
		if (*from != '\\' || !from[1])
			*to++ = *from;
		else if (*++from == 't')
			*to++ = '\t';
		else
			*to++ = (char)(*from == 'n' ? '\n' : *from);
	}
	*to = '\0';
	return field;
}

static bool read_number(const char *field, int base, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(field, &end, base);
	return end != field && !*end && !errno && field[0] != '-';
}

static struct traza_error *take_module(struct parser *parser)
{
	struct traza_module *module =
		traza_symbols_module(parser->symbols, parser->fields[1], parser->fields[2]);

	TRAZA_NEED(module);
	for (size_t i = 0; i < TRAZA_COUNT(states) && module->state != TRAZA_MODULE_READ; i++) {
		if (strcmp(parser->fields[3], states[i]) == 0)
			module->state = (enum traza_module_state)i;
	}
	parser->module = module;
	parser->growing = NULL;
	return NULL;
}

static struct traza_error *take_address(struct parser *parser, bool is_data)
{
	const char *name = parser->fields[2];
	uint64_t address, line = 0;

	if (!parser->module)
		return traza_error_new(TRAZA_ERR_CORRUPT, "an address comes before any module");
	if (!read_number(parser->fields[1], 16, &address) ||
	    (!is_data && (!read_number(parser->fields[4], 10, &line) || line > UINT32_MAX)))
		return traza_error_new(TRAZA_ERR_CORRUPT, "a number cannot be read");

	struct traza_symbol *symbol = traza_module_entry(parser->module, address, is_data);

	TRAZA_NEED(symbol);
	if (is_data && name[0] && !symbol->variable)
		TRAZA_NEED(symbol->variable =
				   traza_arena_string(parser->symbols->arena, name, strlen(name)));
	if (is_data || (symbol->frame_count && symbol != parser->growing)) {
		parser->growing = NULL;
		return NULL;
	}
	if (symbol->frame_count == MAX_FRAMES)
		return traza_error_new(TRAZA_ERR_CORRUPT, "an address has more than %d frames",
				       MAX_FRAMES);
	parser->growing = symbol;
	TRAZA_NEED(traza_module_add_frame(parser->module, symbol, name, parser->fields[3],
					  (uint32_t)line));
	return NULL;
}

static struct traza_error *take_line(struct parser *parser, size_t number)
{
	const char *word = parser->fields[0];

	if (number == 1 && strcmp(word, MAGIC) != 0)
		return traza_error_new(TRAZA_ERR_CORRUPT, "it is not a file of symbols");
	if (number == 1 && strcmp(parser->fields[1], VERSION) != 0)
		return traza_error_new(TRAZA_ERR_CORRUPT,
				       "its version is not " VERSION "; a later traza can read it");
	if (strcmp(word, "module") == 0)
		return take_module(parser);
	if (strcmp(word, "code") == 0 || strcmp(word, "data") == 0)
		return take_address(parser, word[0] == 'd');
	return NULL;
}

struct traza_error *traza_symbols_parse(struct traza_symbols *symbols, char *text, size_t length)
{
	struct parser parser = { symbols };
	size_t number = 1;

	for (char *end; (end = memchr(text, '\n', length)); number++) {
		char *line = text;

		*end = '\0';
		length -= (size_t)(end + 1 - text);
		text = end + 1;
		for (size_t i = 0; i < MAX_FIELDS; i++)
			parser.fields[i] = line ? unescape(strsep(&line, "\t")) : "";

		struct traza_error *err = take_line(&parser, number);

		if (err)
			return traza_error_wrap(err, "line %zu", number);
		if (strcmp(parser.fields[0], "end") == 0)
			return NULL;
	}
	return traza_error_new(TRAZA_ERR_CORRUPT, "it is cut short at line %zu", number);
}

static void add_field(struct traza_text *out, const char *text)
{
	traza_text_add(out, "\t");
	while (text && *text) {
		size_t plain = strcspn(text, "\\\t\n");

		traza_text_append(out, text, plain);
		text += plain;
		if (*text) {
			traza_text_add(out, *text == '\t' ? "\\t" : *text == '\n' ? "\\n" : "\\\\");
			text++;
		}
	}
}

static void add_symbol(struct traza_text *out, const struct traza_symbol *symbol)
{
	if (symbol->is_data) {
		traza_text_printf(out, "data\t%" PRIx64, symbol->address);
		add_field(out, symbol->variable);
		traza_text_add(out, "\n");
	}
	for (size_t i = 0; i < symbol->frame_count; i++) {
		const struct traza_stack_frame *frame = &symbol->frames[i];

		traza_text_printf(out, "code\t%" PRIx64, symbol->address);
		add_field(out, frame->named ? frame->function : NULL);
		add_field(out, frame->file);
		traza_text_printf(out, "\t%" PRIu32 "\n", frame->line);
	}
}

void traza_symbols_format(const struct traza_symbols *symbols, struct traza_text *out)
{
	traza_text_add(out, MAGIC "\t" VERSION "\n");
	for (size_t i = 0; i < symbols->module_count; i++) {
		const struct traza_module *module = symbols->modules[i];

		traza_text_add(out, "module");
		add_field(out, module->path);
		add_field(out, module->build_id);
		add_field(out, states[module->state]);
		traza_text_add(out, "\n");
		for (size_t j = 0; j < module->symbol_count; j++) {
			if (module->symbols[j]->looked_up)
				add_symbol(out, module->symbols[j]);
		}
	}
	traza_text_add(out, "end\n");
}

/* Returns 0 or an errno value. Root may be writing in a user's folder, so no link is followed. */
static int write_draft(int folder, const struct traza_text *text)
{
	struct stat owner;

	unlinkat(folder, DRAFT, 0);

	TRAZA_AUTO(fd)
	int fd = openat(folder, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0 || fstat(folder, &owner) != 0)
		return errno;
	if (geteuid() == 0 && fchown(fd, owner.st_uid, owner.st_gid) != 0 && errno == EDQUOT)
		return errno;
	return traza_file_write(fd, text->data, text->length);
}

struct traza_error *traza_symbols_save(const struct traza_symbols *symbols, const char *folder)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	TRAZA_AUTO(fd) int dir = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	int code = dir < 0 ? errno : 0;

	traza_symbols_format(symbols, &text);
	TRAZA_NEED(!text.failed);
	if (!code)
		code = write_draft(dir, &text);
	if (!code && renameat(dir, DRAFT, dir, TRAZA_SYMBOLS_FILE) != 0)
		code = errno;
	if (!code)
		return NULL;
	unlinkat(dir, DRAFT, 0);
	return traza_error_errno(code, "cannot write %s/" TRAZA_SYMBOLS_FILE, folder);
}
