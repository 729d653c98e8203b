/* traza doctor: what this machine permits, and how to mend what it does not. */
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/recordings.h"
#include "live/way.h"
#include "record/checkup.h"

struct doctor_args {
	bool json;
};

static void add_finding(struct traza_text *out, json_object *finding)
{
	const char *verdict = traza_object_string(finding, "verdict");
	const char *detail = traza_object_string(finding, "detail");
	const char *cure = traza_object_string(finding, "cure");
	enum traza_style style = strcmp(verdict, "ok") == 0	   ? TRAZA_STYLE_DIM
				 : strcmp(verdict, "warning") == 0 ? TRAZA_STYLE_YELLOW
								   : TRAZA_STYLE_RED;

	traza_text_printf(out, "%s%-7s%s  %-14s  ", traza_console_style(STDOUT_FILENO, style),
			  verdict, traza_console_style(STDOUT_FILENO, TRAZA_STYLE_PLAIN),
			  traza_object_string(finding, "check"));
	traza_text_add_visible(out, detail, strlen(detail));
	if (cure[0]) {
		traza_text_printf(out, "\n%25s", "");
		traza_text_add_visible(out, cure, strlen(cure));
	}
	traza_text_add(out, "\n");
}

static struct traza_error *doctor_run(void *data, struct traza_invocation *invocation)
{
	const struct doctor_args *args = data;
	TRAZA_AUTO(object) json_object *report = json_object_new_object();
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	json_object *findings = traza_object_set_array(report, "checks");

	if (invocation->operand_count > 0)
		return traza_error_new(TRAZA_ERR_USAGE, "doctor takes no operand");
	traza_checkup_run(findings);
	traza_checkup_kernel(findings, traza_way_bpf.lack());
	for (size_t i = 0; i < traza_object_count(findings); i++) {
		json_object *finding = json_object_array_get_idx(findings, i);

		add_finding(&text, finding);
		if (strcmp(traza_object_string(finding, "verdict"), "problem") == 0)
			invocation->status = TRAZA_EXIT_FAILED;
	}
	if (args->json)
		traza_recording_print_json(report);
	else
		fputs(traza_text_string(&text), stdout);
	return NULL;
}

static const struct traza_option doctor_options[] = {
	{ "json", 0, TRAZA_OPT_FLAG, offsetof(struct doctor_args, json), "one JSON object" },
	{ 0 },
};

static const struct traza_example doctor_examples[] = {
	{ "traza doctor", "Check this machine, as this user" },
	{ 0 },
};

const struct traza_command traza_cmd_doctor = {
	.name = "doctor",
	.summary = "show what this machine permits, and how to mend what it does not",
	.description =
		"Checks the clock, the runtime folder and its room, processes whose gate was deleted, and recordings whose recorder has died. "
		"It then shows what this kernel offers and what this user may do with it: tracefs, system calls, probes, BPF, lockdown and the PID namespace. "
		"The exit status is 1 if this user cannot record at all; a program's own events need nothing of the kernel's.",
	.options = doctor_options,
	.examples = doctor_examples,
	.args_size = sizeof(struct doctor_args),
	.run = doctor_run,
};
