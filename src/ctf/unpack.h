/*
 * Unpacks tar and zip archives, through libarchive. All members go into one temporary file that
 * has no name, so no member's path is ever used, and nothing is left however the process ends.
 */
#pragma once

#include "ctf/find.h"

/* Adds the traces in the archive at @fd, which messages call @path. */
struct traza_error *traza_archive_unpack(struct traza_finds *finds, const char *path, int fd);
