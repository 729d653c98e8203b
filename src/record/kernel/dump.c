#include "record/kernel/dump.h"

#include "kernel/statedump.h"
#include "select/layout.h"
#include "select/selector.h"

#define PACKET_SIZE (32 << 10)

struct dumper {
	const struct traza_kdump_spec *spec;
	struct traza_text *packets;
	bool unwanted[TRAZA_STATEDUMP_CLASSES + 1];
	size_t start; /* of the open packet */
	struct traza_kpacket open;
};

/* Only an exclude with no filter counts, since no -e has to name a dump. */
static bool is_excluded(const struct traza_rules *rules, const char *name)
{
	struct traza_subject subject = { .name = name, .kernel = true };

	TRAZA_EACH_RULE(rule, rules) {
		if (rule->action == TRAZA_RULE_EXCLUDE && !traza_rules_next_filter(rules, rule) &&
		    traza_selector_list_matches(traza_rule_text(rule), &subject))
			return true;
	}
	return false;
}

static struct traza_error *add_event(void *context, size_t class, const void *payload, size_t size)
{
	struct dumper *dumper = context;
	struct traza_text *packets = dumper->packets;
	uint64_t time = MAX(dumper->spec->time ?: traza_timebase_now(dumper->spec->timebase),
			    dumper->open.end);
	char header[TRAZA_KEVENT_HEADER_LONG];

	if (dumper->unwanted[class])
		return NULL;
	if (dumper->open.events == 0 || packets->length - dumper->start >= PACKET_SIZE) {
		dumper->start = packets->length;
		dumper->open = (struct traza_kpacket){ .begin = time, .end = time };
		traza_text_append(packets, &dumper->open, sizeof(dumper->open));
	}

	uint32_t header_size = traza_kevent_header_size(time, dumper->open.end);

	traza_kevent_header_put(header, header_size, (uint16_t) class, time);
	traza_text_append(packets, header, header_size);
	traza_text_append(packets, payload, size);
	if (packets->failed)
		return traza_error_nomem();
	dumper->open.events++;
	dumper->open.end = time;
	traza_kpacket_set_size(&dumper->open, packets->length - dumper->start);
	memcpy(packets->data + dumper->start, &dumper->open, sizeof(dumper->open));
	return NULL;
}

void traza_kdump_take(struct traza_text *packets, const struct traza_kdump_spec *spec)
{
	struct dumper dumper = { spec, packets };
	bool any = false;

	for (size_t i = 0; i < TRAZA_STATEDUMP_CLASSES; i++) {
		dumper.unwanted[i] = is_excluded(spec->rules, traza_statedump_classes[i].name);
		any |= !dumper.unwanted[i];
	}
	if (any)
		traza_error_free(traza_statedump_run(spec->root, add_event, &dumper));
}

void traza_kdump_add_resume(struct traza_text *packets, const struct traza_timebase *timebase)
{
	struct dumper dumper = { &(struct traza_kdump_spec){ timebase }, packets };

	traza_error_free(add_event(&dumper, TRAZA_STATEDUMP_CLASSES, "", 0));
}

struct traza_kstream *traza_kdump_stream(struct traza_koutput *output)
{
	static const struct traza_kstream_key key = { "state", TRAZA_KDUMP_STREAM, 0,
						      TRAZA_KSTREAM_STATE };

	return traza_koutput_add_stream(output, &key, 0);
}

void traza_kdump_write(struct traza_text *packets, struct traza_koutput *output, uint64_t room)
{
	struct traza_kstream *stream = traza_kdump_stream(output);

	if (!stream || packets->failed || packets->length == 0 ||
	    ((struct traza_kpacket *)packets->data)->begin < stream->last.end)
		return; /* A rotation has written a later one meanwhile. */

	uint64_t position = stream->position;

	for (size_t at = 0; at < packets->length;) {
		struct traza_kpacket *packet = (struct traza_kpacket *)(packets->data + at);

		at += traza_kpacket_size(packet);
		packet->position = position += packet->events;
		if (at > room || !traza_koutput_append(output, stream, packet))
			traza_koutput_settle(output, stream, position, packet->end);
	}
}
