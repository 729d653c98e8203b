#include "record/checkup.h"

#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "base/units.h"
#include "control/registry.h"
#include "record/buffer.h"
#include "record/findings.h"
#include "record/maps.h"
#include "record/orphans.h"
#include "record/room.h"

#define READS 10000
#define SLOW_CLOCK_NS 200

static double clock_cost_ns(const struct traza_timebase *timebase)
{
	uint64_t best = UINT64_MAX;

	for (int round = 0; round < 5; round++) {
		uint64_t start = traza_clock_ns(CLOCK_MONOTONIC);

		for (int i = 0; i < READS; i++)
			__asm__ volatile("" : : "r"((uintptr_t)traza_timebase_now(timebase)));
		best = MIN(best, traza_clock_ns(CLOCK_MONOTONIC) - start);
	}
	return (double)best / READS;
}

static void check_clock(json_object *findings)
{
	struct traza_finding finding = { "clock", "ok" };
	struct traza_timebase timebase;

	traza_timebase_begin(&timebase);
	traza_timebase_settle(&timebase);

	double cost = clock_cost_ns(&timebase);

	if (timebase.kind == TRAZA_CLOCK_COUNTER) {
		traza_findings_add(findings, finding,
				   "the CPU's counter, at %.3f GHz; a read takes %.0f ns",
				   (double)timebase.frequency / 1e9, cost);
		return;
	}
	if (getenv("TRAZA_CLOCK"))
		finding = (struct traza_finding){
			"clock", "warning",
			"Unset TRAZA_CLOCK to use the CPU's counter, where there is one."
		};
	else if ((TRAZA_HAS_COUNTER && TRAZA_COUNTER != TRAZA_COUNTER_S390) || cost > SLOW_CLOCK_NS)
		finding = (struct traza_finding){
			"clock", "warning",
			"The kernel does not use the CPU's counter. If /sys/devices/system/clocksource/clocksource0/available_clocksource offers it, select it in current_clocksource."
		};
	traza_findings_add(findings, finding, "CLOCK_MONOTONIC; a read takes %.0f ns", cost);
}

static void check_room(json_object *findings, const struct traza_runtime *runtime)
{
	static const char cure[] =
		"Make room there (mount -o remount,size=1G, or docker run --shm-size), or set " TRAZA_FOLDER_VARIABLE
		" to another folder.";
	struct traza_room room = traza_room_in(runtime->folder);
	struct traza_finding finding = { "free space", "ok" };
	struct statfs volume;

	if (fstatfs(runtime->folder, &volume) == 0 && volume.f_type != TMPFS_MAGIC &&
	    (uint32_t)volume.f_type != RAMFS_MAGIC)
		traza_findings_add(
			findings,
			(struct traza_finding){
				"runtime folder", "warning",
				"Unless that is persistent memory, set " TRAZA_FOLDER_VARIABLE
				" to a folder in /dev/shm." },
			"%s is not in shared memory, so a program may wait for a disk when it writes an event",
			runtime->path);
	else
		traza_findings_add(findings, (struct traza_finding){ "runtime folder", "ok" },
				   "%s is private, and in shared memory", runtime->path);
	if (room.bytes < sizeof(struct traza_pool) + 2 * TRAZA_BUFFER_MIN)
		finding = (struct traza_finding){ "free space", "problem", cure };
	else if (room.bytes < 2 * (sizeof(struct traza_pool) + TRAZA_BUFFER_DEFAULT))
		finding = (struct traza_finding){ "free space", "warning", cure };
	traza_findings_add(
		findings, finding, "%s for buffers, set by %s; a recording takes %s by default",
		traza_size_format(room.bytes).text, room.limit,
		traza_size_format(sizeof(struct traza_pool) + TRAZA_BUFFER_DEFAULT).text);
}

struct gate_search {
	json_object *findings;
	const char *folder; /* NULL for any */
	size_t sound;
	size_t deleted;
};

static void check_process(void *context, pid_t pid)
{
	struct gate_search *search = context;
	struct traza_subject_process process;
	struct traza_mapped_gate gate;

	if (traza_maps_read_status(pid, &process) != 0 ||
	    traza_maps_find_gate(&process, &gate) != 0 || !gate.folder[0] ||
	    (search->folder && strcmp(gate.folder, search->folder) != 0))
		return;
	if (!gate.deleted) {
		search->sound += !traza_maps_is_command(&process, &gate);
		return;
	}
	search->deleted++;
	if (traza_maps_is_command(&process, &gate)) {
		char cure[96];

		snprintf(cure, sizeof(cure), "End it, which leaves its trace whole: kill %d", pid);
		traza_findings_add(
			search->findings, (struct traza_finding){ "gates", "warning", cure },
			"the recorder with process %d reaches no new program: its gate, %s/%s, was deleted",
			pid, gate.folder, TRAZA_GATE_FILE);
		return;
	}
	traza_findings_add(
		search->findings,
		(struct traza_finding){
			"gates", "warning",
			"Restart it. If logind removed the gate at a logout, set RemoveIPC=no in logind.conf." },
		"process %d (%s) cannot be attached to: its gate, %s/%s, was deleted", pid,
		process.comm, gate.folder, TRAZA_GATE_FILE);
}

static void check_gates(json_object *findings, const struct traza_runtime *runtime)
{
	TRAZA_AUTO(heap)
	char *folder = traza_runtime_is_chosen() ? realpath(runtime->path, NULL) : NULL;
	struct gate_search search = { findings, folder };

	traza_maps_each_process(check_process, &search);
	if (search.deleted == 0)
		traza_findings_add(findings, (struct traza_finding){ "gates", "ok" },
				   "%zu instrumented process%s running, and no gate was deleted",
				   search.sound, search.sound == 1 ? " is" : "es are");
}

static void check_recordings(json_object *findings, const struct traza_runtime *runtime)
{
	TRAZA_AUTO(object) json_object *orphans = traza_orphans_list(runtime);
	TRAZA_AUTO(object) json_object *names = NULL;
	size_t before = traza_object_count(findings);
	size_t live = 0;

	traza_error_free(traza_registry_names(runtime->folder, &names));
	for (size_t i = 0; i < traza_object_count(names); i++) {
		const char *name = json_object_get_string(json_object_array_get_idx(names, i));
		TRAZA_AUTO(entry) struct traza_entry *entry = NULL;
		char cure[128];

		traza_error_free(traza_registry_find(runtime->folder, name, &entry));
		snprintf(cure, sizeof(cure), "Save and free them with: traza recover %s", name);
		live += entry && entry->state == TRAZA_ENTRY_LIVE;
		if (entry && entry->state == TRAZA_ENTRY_DEAD)
			traza_findings_add(
				findings, (struct traza_finding){ "recordings", "warning", cure },
				"'%s' is dead: its recorder has gone, and left its buffers", name);
	}
	for (size_t i = 0; i < traza_object_count(orphans); i++)
		traza_findings_add(findings,
				   (struct traza_finding){ "recordings", "warning",
							   "Save and free it with: traza recover" },
				   "%s is the buffer of a dead recording",
				   json_object_get_string(json_object_array_get_idx(orphans, i)));
	if (traza_object_count(findings) == before)
		traza_findings_add(findings, (struct traza_finding){ "recordings", "ok" },
				   "%zu running, and no recorder has died", live);
}

void traza_checkup_run(json_object *findings)
{
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = NULL;
	TRAZA_AUTO(error) struct traza_error *err = traza_runtime_open_own(&runtime);

	check_clock(findings);
	if (traza_folder_is_disabled())
		traza_findings_add(
			findings,
			(struct traza_finding){
				"environment", "warning",
				"Unset it for the programs that you want to record." },
			"TRAZA_DISABLE is set, so programs that start from here record nothing");
	if (err) {
		traza_findings_add_error(findings, "runtime folder", "problem", err);
		return;
	}
	check_room(findings, runtime);
	check_gates(findings, runtime);
	check_recordings(findings, runtime);
}
