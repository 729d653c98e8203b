/* LTTV's filters: any text is parsed or refused, and a ! before one turns its answer. */
#include <string.h>

#include "ltt/expression.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool judge(const char *start, const char *text, const char *end, bool *passes)
{
	struct traza_lttv_row row = { .numbers = { 1, 2, 3 } };
	TRAZA_AUTO(expression) struct traza_expression expression = { 0 };
	TRAZA_AUTO(text) struct traza_text whole = { 0 };

	for (size_t i = 0; i < TRAZA_LTTV_TEXTS; i++)
		row.texts[i] = "a";
	traza_text_printf(&whole, "%s%s%s", start, text, end);

	TRAZA_AUTO(error)
	struct traza_error *err = traza_expression_add(&expression, traza_text_string(&whole));

	*passes = !err && traza_expression_passes(&expression, &row);
	return !err;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	TRAZA_AUTO(heap) char *text = strndup((const char *)data, size);
	bool plain, turned;

	if (text && judge("", text, "", &plain) && judge("!(", text, ")", &turned) &&
	    plain == turned)
		abort();
	return 0;
}
