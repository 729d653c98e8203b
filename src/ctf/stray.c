#include "ctf/stray.h"

#include <elf.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "base/util.h"

#define DIGITS "0123456789"

static bool has_extension(const char *name, const char *const *extensions)
{
	const char *dot = strrchr(name, '.');

	for (; dot && *extensions; extensions++) {
		if (strcasecmp(dot + 1, *extensions) == 0)
			return true;
	}
	return false;
}

bool traza_name_is_never_stream(const char *name)
{
	static const char *const backups[] = { "bak", "orig", "old",  "swp",
					       "tmp", "save", "part", NULL };
	char last = name[strlen(name) - 1];

	return name[0] == '.' || last == '~' || (name[0] == '#' && last == '#') ||
	       strcmp(name, "metadata") == 0 || has_extension(name, backups);
}

bool traza_name_is_document(const char *name)
{
	static const char *const extensions[] = {
		"txt",	"md",	  "rst", "log",	   "out", "json", "jsonl", "csv",  "tsv",
		"yaml", "yml",	  "xml", "html",   "pdf", "png",  "jpg",   "jpeg", "svg",
		"db",	"sqlite", "ini", "conf",   "sh",  "py",	  "c",	   "h",	   "tsdl",
		"idx",	"ht",	  "tar", "gz",	   "tgz", "xz",	  "zst",   "bz2",  "zip",
		"7z",	"md5",	  "rej", "sha256", "doc", "docx", "xlsx",  "ods",  NULL,
	};
	static const char *const patterns[] = {
		"readme*",  "license*",	 "notes", "todo",
		"makefile", "metadata*", "*sums", "*:zone.identifier",
	};

	for (size_t i = 0; i < TRAZA_COUNT(patterns); i++) {
		if (fnmatch(patterns[i], name, FNM_CASEFOLD) == 0)
			return true;
	}
	return has_extension(name, extensions);
}

size_t traza_name_uncompressed_length(const char *name)
{
	static const char *const extensions[] = { "gz", "xz", "zst", "bz2", "lz4", NULL };

	return has_extension(name, extensions) ? (size_t)(strrchr(name, '.') - name) : 0;
}

int traza_names_compare_families(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, DIGITS);
		b += strspn(b, DIGITS);
		if (*a != *b || !*a)
			return TRAZA_COMPARE((unsigned char)*a, (unsigned char)*b);
	}
}

bool traza_content_is_document(const char *start, size_t length)
{
	size_t at = 0;

	while (at < length &&
	       ((unsigned char)start[at] >= ' ' || (start[at] && strchr("\t\r\n", start[at]))))
		at++;
	return at == length || (length >= SELFMAG && memcmp(start, ELFMAG, SELFMAG) == 0);
}
