/* Traces an emulated two-core machine, by that machine's own 8 MHz clock: ctf_write FOLDER */
#include <stdio.h>
#include <stdlib.h>
#include <traza/ctf.h>

static void check(struct traza_ctf_error *error)
{
	if (error) {
		fprintf(stderr, "%s\n", traza_ctf_error_message(error));
		exit(1);
	}
}

int main(int argc, char **argv)
{
	static const struct traza_ctf_field fields[] = {
		{ .name = "pc", .type = TRAZA_CTF_HEX32 },
		{ .name = "mnemonic", .type = TRAZA_CTF_STRING },
	};
	static const char *const program[] = { "load", "add", "store", "jump" };
	struct traza_ctf_writer_opts opts = {
		.size = sizeof(opts),
		.stream_count = 2,
		.frequency = 8000000,
	};
	struct traza_ctf_writer *writer;
	uint32_t step;

	check(traza_ctf_writer_open(argc > 1 ? argv[1] : "emulator-trace", &opts, &writer));
	check(traza_ctf_writer_declare(writer, "cpu:step", fields, 2, &step));
	for (uint64_t cycle = 0; cycle < 1000; cycle++) {
		uint32_t core = cycle % 2;
		uint64_t index = cycle / 2 % 4;
		struct traza_ctf_arg args[] = {
			traza_ctf_unsigned(0x8000 + 4 * index),
			traza_ctf_text(program[index]),
		};

		check(traza_ctf_writer_emit(writer, core, cycle, step, args, 2));
	}
	check(traza_ctf_writer_close(writer));
	return 0;
}
