#include "output/events.h"

char *traza_template_cut(struct traza_template *template, char *at, enum traza_scope scope,
			 uint32_t member)
{
	if (!at || at - template->text.data > INT32_MAX ||
	    !traza_array_reserve(&template->pieces, &template->capacity, template->count + 1,
				 sizeof(*template->pieces)))
		return NULL;

	struct traza_piece *piece = &template->pieces[template->count];
	uint32_t start = template->count++ ? piece[-1].offset + piece[-1].length : 0;

	*piece = (struct traza_piece){ start, (uint32_t)(at - template->text.data) - start, scope,
				       member };
	return at;
}

static bool make_template(struct traza_printer *printer, const struct traza_event_format *format,
			  const struct traza_kind *kind)
{
	if (!traza_array_reserve(&printer->templates, &printer->template_capacity, kind->index + 1,
				 sizeof(*printer->templates)))
		return false;

	struct traza_template *template = &printer->templates[kind->index];
	char *at = traza_put_start(&template->text);

	at = at ? format->prepare(printer, kind, template, at) : NULL;
	return traza_put_finish(&template->text, traza_template_cut(template, at, 0, 0));
}

struct traza_error *traza_printer_print(struct traza_printer *printer,
					const struct traza_event_format *format,
					struct traza_batch *batch, struct traza_text *out)
{
	printer->packets =
		printer->packets ?: calloc(TRAZA_CACHED_PACKETS, sizeof(*printer->packets));
	if (!printer->packets)
		return traza_error_nomem();
	for (size_t i = 0; !batch->printed && i < batch->count; i++) {
		const struct traza_kind *kind = batch->events[i].kind;

		if (TRAZA_UNLIKELY(kind->index >= printer->template_capacity ||
				   !printer->templates[kind->index].count) &&
		    !make_template(printer, format, kind))
			return traza_error_nomem();
	}
	return format->print(printer, batch, out);
}

void traza_printer_cleanup(struct traza_printer *printer)
{
	for (size_t i = 0; i < printer->template_capacity; i++) {
		traza_text_cleanup(&printer->templates[i].text);
		free(printer->templates[i].pieces);
	}
	for (size_t i = 0; printer->packets && i < TRAZA_CACHED_PACKETS; i++) {
		if (printer->packets[i].serial)
			traza_text_cleanup(&printer->packets[i].text);
	}
	free(printer->packets);
	free(printer->templates);
	traza_text_cleanup(&printer->scratch);
	traza_fields_cleanup(&printer->fields);
}
