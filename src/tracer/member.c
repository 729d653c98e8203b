#include "tracer/member.h"

#include <string.h>

#include "pool/folder.h"
#include "pool/identity.h"
#include "pool/system.h"
#include "tracer/process.h"

#define ANCESTORS_MAX 4096

static bool takes_anyone(const struct traza_gate_slot *slot)
{
	return slot->target_kind == TRAZA_TARGET_ALL || traza_process.joins_all;
}

bool traza_member_ruled_out(const struct traza_gate_slot *slot)
{
	if (takes_anyone(slot))
		return false;
	/* A process that is older than a recording is in it only by being its very target. */
	return atomic_load(&traza_self.placed) && slot->target.pid != atomic_load(&traza_self.pid);
}

static bool named_in_environment(uint64_t id)
{
	const char *list = secure_getenv(TRAZA_RECORDING_VARIABLE);
	struct traza_file_name name = traza_folder_file_name("", id);
	const char *digits = name.text + 1;

	return list && memmem(list, strcspn(list, ":"), digits, strlen(digits));
}

static bool is_target(const struct traza_identity *process, const struct traza_identity *target)
{
	return (process->pid == target->pid || process->pid == target->outer_pid) &&
	       process->start == target->start &&
	       (process->pid_namespace == target->pid_namespace || !process->pid_namespace ||
		!target->pid_namespace);
}

/* Whether the target is an ancestor, through a child that it started during the recording. */
static bool descends(const struct traza_gate_slot *slot, struct traza_identity process,
		     uint32_t parent)
{
	for (int i = 0; i < ANCESTORS_MAX && parent && process.start >= slot->began; i++) {
		if (traza_identity_read(parent, &process, &parent) != 0)
			return false;
		if (is_target(&process, &slot->target))
			return true;
	}
	return false;
}

bool traza_member_of(const struct traza_gate_slot *slot, uint64_t id)
{
	bool newborn = !atomic_load(&traza_self.placed);
	bool same_pid = slot->target.pid == atomic_load(&traza_self.pid);
	struct traza_identity self;
	uint32_t parent = 0;

	if (traza_member_ruled_out(slot))
		return false;
	if (takes_anyone(slot) || (newborn && named_in_environment(id)))
		return true;
	/* In a chroot without /proc, the pid has to do. */
	if (traza_identity_read(0, &self, &parent) != 0)
		return same_pid;
	self.pid = atomic_load(&traza_self.pid);
	return is_target(&self, &slot->target) || (newborn && descends(slot, self, parent));
}
