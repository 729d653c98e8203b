/* The array that the checks of `traza doctor` fill. */
#pragma once

#include "base/error.h"
#include "control/json.h"

struct traza_finding {
	const char *check;
	const char *verdict; /* "ok", "warning" or "problem" */
	const char *cure;    /* may be NULL */
};

/* @format gives the detail. */
TRAZA_FORMAT(3, 4)
void traza_findings_add(json_object *findings, struct traza_finding finding, const char *format,
			...);
/* The first line of @err is the detail, and its hint is the cure. */
void traza_findings_add_error(json_object *findings, const char *check, const char *verdict,
			      const struct traza_error *err);
