#include "record/kernel/metadata.h"

#include <sys/utsname.h>

#include "kernel/dynevents.h"
#include "kernel/statedump.h"
#include "record/kernel/dump.h"
#include "record/metadata.h"

/* The rest of struct traza_kpacket, and the event header. */
static const char stream_layout[] =
	"\tpacket.context := struct {\n"
	"\t\ttime64_t timestamp_begin;\n"
	"\t\ttime64_t timestamp_end;\n"
	"\t\tuint32_t content_size;\n"
	"\t\tuint32_t packet_size;\n"
	"\t\tuint64_t events_discarded;\n"
	"\t\tuint32_t cpu_id;\n"
	"\t};\n"
	"\tevent.header := struct {\n"
	"\t\tenum : uint16_t { compact = 0 ... 65534, extended = 65535 } id;\n"
	"\t\tvariant <id> {\n"
	"\t\t\tstruct { time24_t timestamp; } compact;\n"
	"\t\t\tstruct { uint16_t id; time64_t timestamp; } extended;\n"
	"\t\t} v;\n"
	"\t};\n";

/*
 * As in struct traza_kthread, with the names of LTTng's contexts. No pid has over 22 bits. They are
 * aligned to bytes, but Babeltrace 1 aborts if it is told so.
 */
static const char event_context[] = "\tevent.context := struct {\n"
				    "\t\tinteger { size = 24; align = 1; signed = true; } _pid;\n"
				    "\t\tinteger { size = 24; align = 1; signed = true; } _tid;\n"
				    "\t\tstring _procname;\n"
				    "\t};\n";

static void add_entry(struct traza_text *text, const char *name, const char *value)
{
	traza_text_printf(text, "\t%s = ", name);
	traza_metadata_add_quoted(text, value);
	traza_text_add(text, ";\n");
}

static void add_environment(struct traza_text *text, const struct traza_kmetadata_facts *facts)
{
	struct utsname system = { 0 };

	uname(&system);
	traza_text_add(text, TRAZA_KERNEL_ENVIRONMENT);
	add_entry(text, "producer", "traza");
	add_entry(text, "producer_version", TRAZA_VERSION_TEXT);
	traza_text_add(text, "\ttraza_format = 1;\n" TRAZA_KMETADATA_ACTIVE);
	add_entry(text, "traced", facts->filtered ? "processes" : "all");
	add_entry(text, "sysname", system.sysname);
	add_entry(text, "kernel_release", system.release);
	add_entry(text, "kernel_version", system.version);
	add_entry(text, "machine", system.machine);
}

static void open_event(struct traza_text *text, const char *name, size_t id,
		       enum traza_kstream_class stream, const struct traza_tracepoint *point)
{
	traza_text_add(text, "\nevent {\n");
	add_entry(text, "name", name);
	if (point && !traza_dynevents_is_private(point->group))
		traza_text_printf(text, "\tmodel.emf.uri = \"" TRAZA_TRACEFS_URI "%s/%s\";\n",
				  point->group, point->event);
	traza_text_printf(text, "\tid = %zu;\n\tstream_id = %d;\n\tfields := struct {\n", id,
			  stream);
}

static void add_stream(struct traza_text *text, enum traza_kstream_class stream)
{
	traza_text_printf(text, "\nstream {\n\tid = %d;\n%s%s};\n", stream, stream_layout,
			  stream == TRAZA_KSTREAM_STATE ? "" : event_context);
}

static void add_plan(struct traza_text *text, const struct traza_kplan *plan,
		     enum traza_kstream_class stream)
{
	add_stream(text, stream);
	for (size_t id = 0; id < traza_kplan_class_count(plan); id++) {
		open_event(text, traza_kplan_class(plan, id)->name, id, stream,
			   &traza_kplan_class(plan, id)->point);
		traza_kevent_declare(traza_kplan_class(plan, id), text);
		traza_text_add(text, "\t};\n};\n");
	}
}

void traza_kmetadata_add(struct traza_text *text, const struct traza_kmetadata_facts *facts)
{
	TRAZA_AUTO(text) struct traza_text environment = { 0 };

	add_environment(&environment, facts);
	traza_metadata_add_head(text, facts->notes, facts->uuid, &environment);
	for (enum traza_kstream_class stream = 0; stream < TRAZA_KPLANS; stream++) {
		if (facts->plans[stream] && traza_kplan_class_count(facts->plans[stream]) > 0)
			add_plan(text, facts->plans[stream], stream);
	}
	add_stream(text, TRAZA_KSTREAM_STATE);
	for (size_t id = 0; id < TRAZA_STATEDUMP_CLASSES; id++) {
		open_event(text, traza_statedump_classes[id].name, id, TRAZA_KSTREAM_STATE, NULL);
		traza_text_printf(text, "%s\t};\n};\n", traza_statedump_classes[id].fields);
	}
	open_event(text, TRAZA_KDUMP_RESUME, TRAZA_STATEDUMP_CLASSES, TRAZA_KSTREAM_STATE, NULL);
	traza_text_add(text, "\t};\n};\n");
}
