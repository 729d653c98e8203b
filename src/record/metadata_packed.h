/* Declares the fields of a packed class (pool/packed.h) in TSDL, as LTTng would. */
#pragma once

#include "base/text.h"
#include "pool/class.h"

void traza_metadata_add_packed_fields(struct traza_text *text,
				      const struct traza_class_record *record);
