#include "ctf/origin.h"

#include <string.h>

#include "ctf/plan.h"

/*
 * Each list is in order of preference: a kernel trace may have both `pid` and `vpid`, and its
 * other events speak of the first. In a payload, `pid` is what the event is about, not who emitted
 * it, so only perf's names count there.
 */
static const struct names {
	const char *pid[4], *tid[5], *comm[3], *cpu[3];
} context_names = {
	.pid = { "pid", "vpid" },
	.tid = { "tid", "vtid" },
	.comm = { "comm", "procname" },
	.cpu = { "cpu_id", "cpu" },
}, payload_names = {
	.pid = { "perf_pid" },
	.tid = { "perf_tid" },
};

static bool locate(struct traza_member_place *place, const struct traza_field_class *class,
		   enum traza_scope scope, const char *const *names, bool text)
{
	for (; *names && !place->scope; names++) {
		int index = traza_field_member(class, *names);

		if (index < 0)
			continue;

		const struct traza_field_class *member = class->members[index].class;

		if (text ? traza_field_is_string(member) : traza_field_is_integer(member))
			*place = (struct traza_member_place){ (uint8_t)scope, (uint32_t)index };
	}
	return place->scope;
}

void traza_origin_locate(struct traza_origin_places *places, const struct traza_field_class *class,
			 enum traza_scope scope)
{
	const struct names *names = scope == TRAZA_SCOPE_PAYLOAD ? &payload_names : &context_names;

	places->any |= locate(&places->pid, class, scope, names->pid, false);
	places->any |= locate(&places->tid, class, scope, names->tid, false);
	places->any |= locate(&places->comm, class, scope, names->comm, true);
	places->any |= locate(&places->cpu, class, scope, names->cpu, false);
}

static void read_number(int64_t *number, struct traza_member_place place,
			const struct traza_value *scopes)
{
	if (place.scope)
		*number = MAX(scopes[place.scope].items[place.member].i, -1);
}

void traza_origin_read(struct traza_origin *origin, const struct traza_origin_places *places,
		       const struct traza_value *scopes)
{
	read_number(&origin->pid, places->pid, scopes);
	read_number(&origin->tid, places->tid, scopes);
	read_number(&origin->cpu, places->cpu, scopes);
	if (places->comm.scope) {
		const struct traza_value *comm =
			&scopes[places->comm.scope].items[places->comm.member];

		origin->comm = comm->text;
		origin->comm_length = comm->count;
	}
}

struct traza_origin traza_origin_of_model(const struct traza_model *model)
{
	const struct traza_env_entry *pid = traza_model_env(model, "vpid");
	const char *comm = traza_model_env_text(model, "procname");

	return (struct traza_origin){
		.pid = pid && !pid->text ? MAX(pid->integer, -1) : -1,
		.tid = -1,
		.cpu = -1,
		.comm = comm,
		.comm_length = comm ? strlen(comm) : 0,
	};
}

struct traza_origin traza_event_origin(const struct traza_event *event,
				       const struct traza_fields *fields)
{
	struct traza_origin origin = event->packet->origin;

	if (traza_kind_has_origin(event->kind))
		traza_origin_read(&origin, &event->kind->origin, fields->scopes);
	return origin;
}

struct traza_origin traza_kind_origin(const struct traza_kind *kind)
{
	const struct traza_origin_places *own = &kind->origin;
	const struct traza_origin_places *packet = &kind->layout->packet_origin;
	const struct traza_origin *fixed = &kind->trace->origin;

	return (struct traza_origin){
		.pid = own->pid.scope || packet->pid.scope || fixed->pid >= 0 ? 0 : -1,
		.tid = own->tid.scope || packet->tid.scope ? 0 : -1,
		.cpu = own->cpu.scope || packet->cpu.scope ? 0 : -1,
		.comm = own->comm.scope || packet->comm.scope || fixed->comm ? "" : NULL,
	};
}

static bool is_at(struct traza_member_place own, struct traza_member_place packet,
		  enum traza_scope scope, uint32_t member)
{
	struct traza_member_place place = own.scope ? own : packet;

	return place.scope == scope && place.member == member;
}

bool traza_kind_member_is_origin(const struct traza_kind *kind, enum traza_scope scope,
				 uint32_t member)
{
	const struct traza_origin_places *own = &kind->origin;
	const struct traza_origin_places *packet = &kind->layout->packet_origin;

	return scope != TRAZA_SCOPE_PAYLOAD && (is_at(own->pid, packet->pid, scope, member) ||
						is_at(own->tid, packet->tid, scope, member) ||
						is_at(own->comm, packet->comm, scope, member) ||
						is_at(own->cpu, packet->cpu, scope, member));
}
