/* Shows the answer of `traza latency` or `traza count`. Each sets out->failed when memory runs out.
 */
#pragma once

#include "analysis/digest.h"
#include "output/render.h"

void traza_digest_text(struct traza_text *out, const struct traza_digest *digest,
		       const struct traza_text_style *style);
/* One object, on one line. */
void traza_digest_json(struct traza_text *out, const struct traza_digest *digest);
/* Prometheus's text exposition format. */
void traza_digest_prometheus(struct traza_text *out, const struct traza_digest *digest);

/* The histogram of @group, drawn with bars. Its values are nanoseconds if @durations. */
void traza_group_draw(struct traza_text *out, const struct traza_group *group, bool durations,
		      const struct traza_text_style *style);
/* @datum as people read it, with text as it is, and nothing for one that is absent. */
void traza_datum_add(struct traza_text *out, const struct traza_datum *datum);
/* With every digit, and no commas. */
void traza_sum_add_exact(struct traza_text *out, const struct traza_sum *sum);
