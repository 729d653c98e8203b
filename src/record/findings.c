#include "record/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "pool/folder.h"

void traza_findings_add(json_object *findings, struct traza_finding finding, const char *format,
			...)
{
	json_object *object = json_object_new_object();
	char detail[2 * TRAZA_FOLDER_PATH_MAX];
	va_list list;

	va_start(list, format);
	vsnprintf(detail, sizeof(detail), format, list);
	va_end(list);
	traza_object_set_string(object, "check", finding.check);
	traza_object_set_string(object, "verdict", finding.verdict);
	traza_object_set_string(object, "detail", detail);
	if (finding.cure)
		traza_object_set_string(object, "cure", finding.cure);
	traza_object_append(findings, object);
}

void traza_findings_add_error(json_object *findings, const char *check, const char *verdict,
			      const struct traza_error *err)
{
	const char *message = traza_error_message(err);
	const char *hint = strchr(message, '\n');

	traza_findings_add(findings,
			   (struct traza_finding){ check, verdict, hint ? hint + 1 : NULL }, "%.*s",
			   (int)strcspn(message, "\n"), message);
}
