/* The input is a module's .eh_frame_hdr and .eh_frame. No lookup may read outside it. */
#include "preload/cfi.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct traza_cfi_tables tables = { data, data, data + size };

	for (uintptr_t offset = 0; offset < 1024; offset += 37)
		traza_cfi_find(&tables, (uintptr_t)data + offset);
	return 0;
}
