/* Finds the events of a file that was built with LTTng-UST, without running it. */
#pragma once

#include "pool/class.h"
#include "symbols/image.h"

typedef struct traza_error *traza_providers_visit(void *context,
						  const struct traza_class_record *record);

/*
 * Visits the events that @image provides, and with unknown fields those that it only has
 * tracepoints for. It finds none in a file of another word size or byte order, or if Traza was
 * built without LTTng's headers.
 */
struct traza_error *traza_providers_each(const struct traza_image *image,
					 traza_providers_visit *visit, void *context);
