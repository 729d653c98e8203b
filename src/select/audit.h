/* Finds the selectors and field names that never matched anything, and what was probably meant. */
#pragma once

#include "base/error.h"
#include "select/rules.h"

struct traza_audit;

/* Borrows the valid @rules. */
struct traza_error *traza_audit_new(const struct traza_rules *rules, struct traza_audit **out);
/*
 * Tells of a class that exists, and the names of its @count fields; nothing is borrowed. A path
 * exists if @subject's resolve gives it a slot or, where resolve is NULL, if it starts with one of
 * @fields. Classes may repeat.
 */
void traza_audit_offer(struct traza_audit *audit, const struct traza_subject *subject,
		       const char *const *fields, size_t count);
/*
 * For a recording: gives no warning of `*`, nor of the selectors of these TRAZA_SELECTOR_* @kinds.
 * Kernel events that are offered afterwards satisfy no other selector.
 */
void traza_audit_pass(struct traza_audit *audit, unsigned int kinds);
/* After the last offer: one warning a call, valid until the next, and then NULL. */
const char *traza_audit_next_warning(struct traza_audit *audit);
void traza_audit_free(struct traza_audit *audit); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(audit)
