/* The formats of `traza export` that are one file. */
#pragma once

#include "cli/reading.h"

enum traza_export_format {
	TRAZA_EXPORT_NONE = -1,
	TRAZA_EXPORT_PERFETTO,
	TRAZA_EXPORT_CHROME,
	TRAZA_EXPORT_SQLITE,
	TRAZA_EXPORT_CTF,
};

/* The file @path appears only when it is whole. It may also be "-", a pipe or a device. */
struct traza_error *traza_export_file(enum traza_export_format format, const char *path, bool force,
				      struct traza_reading *reading,
				      struct traza_invocation *invocation);
