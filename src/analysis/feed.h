/*
 * Answers a question from the pieces of a running recording, one after the other, so that each can
 * be removed once it is read. A piece may start before the one before it has ended.
 */
#pragma once

#include "analysis/answer.h"

struct traza_feed;

/* Borrows @question. */
struct traza_error *traza_feed_new(const struct traza_question *question, struct traza_feed **out);
/* Reads the rest of the piece before. The one at @path is needed until the next call, or a flush.
 */
struct traza_error *traza_feed_add(struct traza_feed *feed, const char *path);
/* Reads the rest of the latest piece, when nothing that is older can still come. */
struct traza_error *traza_feed_flush(struct traza_feed *feed);
/* Adds the totals so far to @answer. It leaves the counting of losses to the recorder. */
struct traza_error *traza_feed_read(struct traza_feed *feed, struct traza_answer *answer);
void traza_feed_free(struct traza_feed *feed); /* Accepts NULL. */
