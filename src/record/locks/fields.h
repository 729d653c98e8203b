/* Short words for the fields in tables of traza_scribe_class. For .c files only. */
#pragma once

#include "pool/lock_labels.h"
#include "record/locks/scribe.h"

/* clang-format off */
#define FLAG(name) { name, TRAZA_TYPE_BOOL }
#define U32(name) { name, TRAZA_TYPE_U32 }
#define U64(name) { name, TRAZA_TYPE_U64 }
#define HEX(name) { name, TRAZA_TYPE_U64 | TRAZA_TYPE_HEX }
#define TEXT(name) { name, TRAZA_TYPE_STRING }
#define STACK(name) { name, TRAZA_TYPE_U64 | TRAZA_TYPE_HEX | TRAZA_TYPE_ARRAY }
#define ENUM(name, labels) { name, TRAZA_TYPE_U8 | TRAZA_TYPE_ENUM, labels, TRAZA_COUNT(labels) }
/* clang-format on */
