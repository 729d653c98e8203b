#include "record/installation.h"

#include <errno.h>
#include <libgen.h>

#include "base/text.h"

static char *folder_if_holds(const char *bin, const char *parent, const char *child,
			     const char *name)
{
	TRAZA_AUTO(text) struct traza_text path = { 0 };

	traza_text_printf(&path, "%s/%s/%s/%s", bin, parent, child, name);
	return path.failed || access(path.data, R_OK) != 0 ? NULL
							   : realpath(dirname(path.data), NULL);
}

struct traza_error *traza_installation_find(const char *installed, const char *built,
					    const char *name, char **folder)
{
	TRAZA_AUTO(heap) char *program = realpath("/proc/self/exe", NULL);

	if (!program)
		return traza_error_errno(errno, "cannot find %s without /proc", name);

	const char *bin = dirname(program);

	*folder = folder_if_holds(bin, TRAZA_PRIVATE_FROM_BIN, installed, name)
			  ?: folder_if_holds(bin, "..", built, name);
	return *folder ? NULL
		       : traza_error_new(TRAZA_ERR_FAILED, "there is no %s in %s/%s/%s", name, bin,
					 TRAZA_PRIVATE_FROM_BIN, installed);
}
