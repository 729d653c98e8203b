/* Fuzzes the CTF 2 parser, with the framing before it and the resolver after it. */
#include "metadata_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (is_ctf2(data, size))
		check_metadata(data, size);
	return 0;
}
