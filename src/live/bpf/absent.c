/* Stands in for way.c in a build that had no compiler for BPF. */
#include "live/way.h"

static const char *lack(void)
{
	return "this traza was built without BPF, which takes clang and libbpf";
}

static struct traza_error *open_way(const struct traza_question *question,
				    const struct traza_live_target *target TRAZA_UNUSED,
				    void **source TRAZA_UNUSED, struct traza_text *declined)
{
	if ((question->sides[0].kinds | question->sides[1].kinds) != TRAZA_SELECTOR_NAME)
		traza_text_add(declined, lack());
	return NULL;
}

const struct traza_way traza_way_bpf = {
	.name = "bpf",
	.label = "summed in the kernel",
	.open = open_way,
	.lack = lack,
};
