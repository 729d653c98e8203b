#include "ctf/api/api.h"

#include <errno.h>
#include <string.h>

const char *traza_ctf_error_message(const struct traza_ctf_error *error)
{
	return traza_error_message((const struct traza_error *)error);
}

int traza_ctf_error_code(const struct traza_ctf_error *error)
{
	const struct traza_error *err = (const struct traza_error *)error;

	if (traza_error_code(err))
		return traza_error_code(err);
	if (traza_error_kind(err) == TRAZA_ERR_USAGE)
		return EINVAL;
	return traza_error_kind(err) == TRAZA_ERR_CORRUPT ? EBADMSG : EIO;
}

void traza_ctf_error_free(struct traza_ctf_error *error)
{
	traza_error_free((struct traza_error *)error);
}

struct traza_error *traza_api_options(void *opts, size_t size, size_t first_size, const void *given)
{
	uint32_t given_size;

	if (!given)
		return NULL;
	memcpy(&given_size, given, sizeof(given_size));
	if (given_size < first_size)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "the options have a size of %u; set it to their sizeof",
				       given_size);
	for (size_t i = size; i < given_size; i++) {
		if (((const char *)given)[i])
			return traza_error_new(
				TRAZA_ERR_USAGE,
				"an option needs a later libtraza-ctf than " TRAZA_VERSION_TEXT);
	}
	memcpy(opts, given, MIN(size, given_size));
	return NULL;
}
