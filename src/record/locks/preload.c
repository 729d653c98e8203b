#include "record/locks/preload.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "base/text.h"
#include "pool/ledger.h"
#include "record/installation.h"

#define INTERPRETERS_MAX 4 /* as the kernel has it */
#define BY_CLASS "/by-class/"

static bool gains_privileges(const char *path)
{
	struct stat status;
	struct statvfs system;

	if (stat(path, &status) != 0 || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
	    (statvfs(path, &system) == 0 && (system.f_flag & ST_NOSUID)))
		return false;
	return ((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
	       ((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) &&
		status.st_gid != getgid()) ||
	       (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

/* The loader itself has no interpreter either, but unlike a static program it has a name. */
static bool has_soname(Elf *elf, const GElf_Phdr *dynamic)
{
	Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)dynamic->p_offset,
					      (size_t)dynamic->p_filesz, ELF_T_DYN);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
		if (entry.d_tag == DT_SONAME)
			return true;
	}
	return false;
}

static bool is_static(int fd)
{
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	bool alone = elf && elf_kind(elf) == ELF_K_ELF;
	GElf_Phdr segment;

	for (int i = 0; alone && gelf_getphdr(elf, i, &segment); i++)
		alone = segment.p_type != PT_INTERP &&
			!(segment.p_type == PT_DYNAMIC && has_soname(elf, &segment));
	elf_end(elf);
	return alone;
}

static struct traza_error *refuse(const char *path, const char *why)
{
	return traza_error_hint(
		traza_error_new(TRAZA_ERR_FAILED,
				"%s %s, so no library can be preloaded to see its locks", path,
				why),
		"The kernel can show its contention: start it, and as root run traza locks -p PID");
}

struct traza_error *traza_preload_obstacle(const char *path)
{
	char lines[2][256];

	for (int depth = 0; depth <= INTERPRETERS_MAX; depth++) {
		TRAZA_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		char *line = memset(lines[depth % 2], 0, sizeof(lines[0]));

		if (fd < 0 || read(fd, line, sizeof(lines[0]) - 1) < 2 ||
		    strncmp(line, "#!", 2) != 0) {
			if (gains_privileges(path))
				return refuse(path, "is setuid or setgid, or has capabilities");
			return fd >= 0 && is_static(fd) ? refuse(path, "is statically linked")
							: NULL;
		}
		line += 2 + strspn(line + 2, " \t");
		line[strcspn(line, " \t\n")] = '\0';
		path = line;
	}
	return NULL;
}

static bool holds_library(const char *folder, const char *between)
{
	TRAZA_AUTO(text) struct traza_text path = { 0 };

	traza_text_printf(&path, "%s%s/" TRAZA_LOCKS_LIBRARY, folder, between);
	return access(traza_text_string(&path), R_OK) == 0;
}

static struct traza_error *find_folder(char **out)
{
	struct traza_error *err = traza_installation_find("", "preload", TRAZA_LOCKS_LIBRARY, out);

	if (!err)
		return NULL;
	return traza_error_hint(
		traza_error_wrap(err, "the lock library is missing"),
		"Install all of Traza, built with glibc 2.30 or later; copy or move the whole tree.");
}

/* Whether the loader's $LIB leads to the library. It is the folder that libc is in. */
static bool goes_by_class(const char *folder)
{
	TRAZA_AUTO(text) struct traza_text between = { 0 };
	Dl_info libc;

	if (!dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc))
		return false;

	const char *start = libc.dli_fname + (strncmp(libc.dli_fname, "/usr/", 5) == 0 ? 5 : 1);
	const char *end = strrchr(start, '/');

	if (end)
		traza_text_printf(&between, BY_CLASS "%.*s", (int)(end - start), start);
	return end && holds_library(folder, traza_text_string(&between));
}

/* LD_PRELOAD has no quoting. The link stays, for programs that outlive the recording. */
static struct traza_error *add_alias(struct traza_text *value, const char *folder,
				     const struct traza_runtime *runtime)
{
	uint64_t hash = 0;

	for (const char *at = folder; *at; at++)
		hash = (hash + (uint8_t)*at) * UINT64_C(0x9e3779b97f4a7c15);

	struct traza_file_name name = traza_folder_file_name("library", hash);

	if (strpbrk(runtime->path, " :$"))
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"LD_PRELOAD cannot name a folder with a space, a colon or a $, as %s is; move Traza",
			folder);
	if (symlinkat(folder, runtime->folder, name.text) != 0 && errno != EEXIST)
		return traza_error_errno(errno, "cannot create %s/%s", runtime->path, name.text);
	traza_text_printf(value, "%s/%s", runtime->path, name.text);
	return NULL;
}

/* AddressSanitizer would refuse to start behind the library. The user's options come later, and
 * win. */
static struct traza_error *appease_sanitizer(void)
{
	TRAZA_AUTO(text) struct traza_text value = { 0 };
	const char *others = getenv("ASAN_OPTIONS");

	traza_text_printf(&value, "verify_asan_link_order=0%s%s", others ? ":" : "", others ?: "");
	return value.failed || setenv("ASAN_OPTIONS", value.data, 1) != 0 ? traza_error_nomem()
									  : NULL;
}

struct traza_error *traza_preload_name_in_environment(const struct traza_runtime *runtime)
{
	TRAZA_AUTO(text) struct traza_text value = { 0 };
	TRAZA_AUTO(heap) char *folder = NULL;
	const char *others = getenv("LD_PRELOAD");

	/* Under another recording of locks. Two copies would each count every call. */
	if (others && strstr(others, "/" TRAZA_LOCKS_LIBRARY))
		return NULL;
	TRAZA_TRY(find_folder(&folder));
	TRAZA_TRY(appease_sanitizer());
	/* Last, so that the others see the program's calls as they would without it. */
	if (others && others[0])
		traza_text_printf(&value, "%s:", others);
	if (strpbrk(folder, " :$"))
		TRAZA_TRY(add_alias(&value, folder, runtime));
	else
		traza_text_add(&value, folder);
	traza_text_printf(&value, "%s/" TRAZA_LOCKS_LIBRARY,
			  goes_by_class(folder) ? BY_CLASS "$LIB" : "");
	return value.failed || setenv("LD_PRELOAD", value.data, 1) != 0 ? traza_error_nomem()
									: NULL;
}
