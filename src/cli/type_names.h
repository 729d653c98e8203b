/* What `list` calls the type of a field: the same for a program and for the trace that it gave. */
#pragma once

#include "base/text.h"
#include "ctf/model.h"
#include "pool/packed.h"

/* @type is a TRAZA_TYPE_ code. */
void traza_type_name_of_code(struct traza_text *out, uint8_t type);
void traza_type_name_of_packed(struct traza_text *out, const struct traza_packed_field *field);
void traza_type_name_of_class(struct traza_text *out, const struct traza_field_class *class);
