/* Turns addresses of this process into frames, and enters their modules in the ledger. */
#pragma once

#include <stdatomic.h>

#include "preload/cfi.h"

struct traza_module {
	uint32_t id; /* 0 if the ledger has no room */
	uintptr_t bias;
	struct traza_cfi_tables tables; /* all NULL if it has none */
};

/* Rises around each dlclose(). What was learnt of an address holds only while it stands. */
extern __attribute__((visibility("hidden"))) _Atomic uint32_t traza_modules_generation;

void traza_modules_start(void);

/* Returns false if no module has @address. It keeps errno. */
bool traza_modules_find(uintptr_t address, struct traza_module *out);
uint64_t traza_module_frame(const struct traza_module *module, uintptr_t address);

/* The frame of a static variable, or 0. */
uint64_t traza_modules_place(const void *address);
