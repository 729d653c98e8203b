/* Finds a time in a stream file by binary search, with its LTTng index or without. */
#pragma once

#include "ctf/file.h"

/*
 * Moves *@offset, which is that of a packet, on to one that is shortly before @time. That packet
 * and the next both begin before @time, so all that is passed is earlier, whatever the packets'
 * ends say.
 */
struct traza_error *traza_seek(struct traza_file *file, struct traza_window *window, int64_t time,
			       uint64_t *offset);
