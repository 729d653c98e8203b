/* Prints when each event happened, and its numbers and texts: ctf_read TRACE... */
#include <inttypes.h>
#include <stdio.h>
#include <traza/ctf.h>

static void print_field(const char *name, struct traza_ctf_value value)
{
	enum traza_ctf_kind kind = traza_ctf_value_kind(value);

	if (kind == TRAZA_CTF_UNSIGNED || kind == TRAZA_CTF_BOOLEAN)
		printf(" %s=%" PRIu64, name, traza_ctf_value_unsigned(value));
	else if (kind == TRAZA_CTF_SIGNED)
		printf(" %s=%" PRId64, name, traza_ctf_value_signed(value));
	else if (kind == TRAZA_CTF_REAL)
		printf(" %s=%g", name, traza_ctf_value_real(value));
	else if (kind == TRAZA_CTF_TEXT)
		printf(" %s=%.*s", name, (int)traza_ctf_value_count(value),
		       traza_ctf_value_data(value));
}

int main(int argc, const char **argv)
{
	struct traza_ctf_reader *reader = NULL;
	struct traza_ctf_event *event;
	struct traza_ctf_error *error = traza_ctf_reader_open(argv + 1, argc - 1, NULL, &reader);

	while (!error && !(error = traza_ctf_reader_next(reader, &event)) && event) {
		struct traza_ctf_value all = traza_ctf_event_scope(event, TRAZA_CTF_PAYLOAD);

		printf("%" PRId64 " %s", traza_ctf_event_time(event), traza_ctf_event_name(event));
		for (size_t i = 0; i < traza_ctf_value_count(all); i++)
			print_field(traza_ctf_value_item_name(all, i),
				    traza_ctf_value_item(all, i));
		printf("\n");
	}
	const char *fault =
		error ? traza_ctf_error_message(error) : traza_ctf_reader_damage(reader, 0);
	int status = fault != NULL;

	if (fault)
		fprintf(stderr, "%s\n", fault);
	else
		printf("%" PRIu64 " lost\n", traza_ctf_reader_lost_events(reader));
	traza_ctf_error_free(error);
	traza_ctf_reader_close(reader);
	return status;
}
