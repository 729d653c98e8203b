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
/* Fills the empty @out with the fields of @worst: "id=7 -> status=0". */
void traza_case_fields_text(struct traza_text *out, const struct traza_case *worst);
/* The members of its JSON object, with no braces. */
void traza_case_members_json(struct traza_text *out, const struct traza_case *worst);
