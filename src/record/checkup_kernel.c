/*
 * What this kernel offers, and what this user may do with it. Nothing here is a "problem", since a
 * program's own events need none of it.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "kernel/dynevents.h"
#include "kernel/tracefs.h"
#include "record/checkup.h"
#include "record/findings.h"
#include "record/kernel/strays.h"
#include "record/runtime.h"
#include "record/timebase.h"

#define FILE_SIZE_MAX (1 << 20)
#define FIRST_PID_NAMESPACE 0xeffffffcU /* PROC_PID_INIT_INO */
#define BOOT_ONE_WITH(option) "Boot a kernel built with " option ", as the distributions' are."

static bool holds(int dir, const char *path, const char *wanted)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	return traza_file_read(dir, path, FILE_SIZE_MAX, &text) == 0 &&
	       strstr(traza_text_string(&text), wanted);
}

static bool exists(int dir, const char *path)
{
	return faccessat(dir, path, F_OK, AT_EACCESS) == 0;
}

static void report(json_object *findings, const char *check, bool ok, const char *if_so,
		   const char *if_not, const char *cure)
{
	traza_findings_add(findings,
			   (struct traza_finding){ check, ok ? "ok" : "warning", ok ? NULL : cure },
			   "%s", ok ? if_so : if_not);
}

static void check_system_calls(json_object *findings, int tracefs)
{
	bool offered = exists(tracefs, "events/syscalls");

	report(findings, "system calls", offered, "by name, with named arguments",
	       "this kernel has no events for single system calls",
	       BOOT_ONE_WITH("CONFIG_FTRACE_SYSCALLS"));
	if (!offered)
		return;

	bool own = holds(tracefs, "events/syscalls/sys_enter_openat/format", "__data_loc");

	report(findings, "file names", own || exists(tracefs, "kprobe_events"),
	       own ? "the kernel gives those that system calls take"
		   : "a kprobe reads those that system calls take",
	       "system calls will show an address in place of a file's name",
	       BOOT_ONE_WITH("CONFIG_KPROBE_EVENTS"));
}

static void check_kernel_clock(json_object *findings, int tracefs)
{
	struct traza_timebase timebase;

	traza_timebase_begin(&timebase);
	if (timebase.kind != TRAZA_CLOCK_COUNTER || !TRAZA_COUNTER_TRACEFS[0])
		traza_findings_add(
			findings, (struct traza_finding){ "kernel clock", "ok" },
			timebase.kind != TRAZA_CLOCK_COUNTER
				? "CLOCK_MONOTONIC, the same as programs use"
				: "CLOCK_MONOTONIC, which programs use too in a recording with kernel events");
	else
		report(findings, "kernel clock",
		       holds(tracefs, "trace_clock", TRAZA_COUNTER_TRACEFS),
		       "the CPU's counter, the same as programs use",
		       "tracefs lacks the CPU's counter, so a recording with kernel events uses CLOCK_MONOTONIC throughout",
		       "Nothing is lost, but each event costs a little more.");
}

static void check_probes(json_object *findings, int tracefs, bool kernel)
{
	TRAZA_AUTO(error) struct traza_error *err = traza_dynevents_check(tracefs, kernel);
	const char *check = kernel ? "kprobes" : "uprobes";

	if (err)
		traza_findings_add_error(findings, check, "warning", err);
	else if (kernel)
		traza_findings_add(findings, (struct traza_finding){ check, "ok" },
				   "kprobe: and kretprobe: are offered");
	else
		report(findings, check, holds(tracefs, "README", "ref_ctr_offset"),
		       "uprobe:, uretprobe: and usdt: are offered, with semaphores",
		       "this kernel cannot raise the semaphore of a USDT probe",
		       "Boot Linux 5.4 or later.");
}

/* Without tracefs, the sources of perf events tell what root would find there. */
static void guess_probes(json_object *findings)
{
	if (!exists(AT_FDCWD, "/sys/bus/event_source/devices/tracepoint"))
		return;
	report(findings, "kprobes", exists(AT_FDCWD, "/sys/bus/event_source/devices/kprobe"),
	       "this kernel has them, for root", "this kernel has no kprobes",
	       BOOT_ONE_WITH("CONFIG_KPROBE_EVENTS"));
	report(findings, "uprobes", exists(AT_FDCWD, "/sys/bus/event_source/devices/uprobe"),
	       "this kernel has them, for root", "this kernel has no uprobes",
	       BOOT_ONE_WITH("CONFIG_UPROBE_EVENTS"));
}

static void check_strays(json_object *findings, int tracefs)
{
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = NULL;
	TRAZA_AUTO(error) struct traza_error *err = traza_runtime_open_own(&runtime);
	TRAZA_AUTO(object) json_object *names = json_object_new_array();

	if (!err)
		traza_kstrays_list(tracefs, runtime->folder, names);
	for (size_t i = 0; i < traza_object_count(names); i++) {
		const char *name = json_object_get_string(json_object_array_get_idx(names, i));
		TRAZA_AUTO(text) struct traza_text cure = { 0 };

		traza_text_printf(
			&cure,
			"Run traza recover with its TRAZA_RUNTIME_DIR. If that folder has gone, discard its events with: traza recover %s",
			name);
		traza_findings_add(
			findings,
			(struct traza_finding){ "instances", "warning", traza_text_string(&cure) },
			"the kernel still records for %s, a dead recorder with another runtime folder",
			name);
	}
}

static void check_tracefs(json_object *findings)
{
	TRAZA_AUTO(fd) int tracefs = -1;
	TRAZA_AUTO(error) struct traza_error *err = traza_tracefs_open(&tracefs);
	struct utsname names = { 0 };

	if (err) {
		traza_findings_add_error(findings, "tracefs", "warning", err);
		guess_probes(findings);
		return;
	}
	uname(&names);
	traza_findings_add(findings, (struct traza_finding){ "tracefs", "ok" },
			   "this user may record the events of Linux %s", names.release);
	check_strays(findings, tracefs);
	check_system_calls(findings, tracefs);
	check_kernel_clock(findings, tracefs);
	check_probes(findings, tracefs, true);
	check_probes(findings, tracefs, false);
}

/* Loads a program that does nothing, and attaches it nowhere. Returns 0 or an errno value. */
static int try_bpf(void)
{
	static const struct bpf_insn program[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						   { .code = BPF_JMP | BPF_EXIT } };
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.prog_type = BPF_PROG_TYPE_TRACEPOINT;
	request.insns = (uintptr_t)program;
	request.insn_cnt = TRAZA_COUNT(program);
	request.license = (uintptr_t) "Dual MIT/GPL";

	TRAZA_AUTO(fd) int fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));

	return fd < 0 ? errno : 0;
}

static void check_bpf(json_object *findings, const char *lack)
{
	int code = try_bpf();
	bool refused = code == EPERM || code == EACCES;

	if (lack) {
		report(findings, "BPF", false, NULL, lack,
		       "Nothing is lost: latency and count stream the kernel's events, which costs more.");
		return;
	}
	report(findings, "BPF", code == 0, "latency and count can sum events in the kernel",
	       refused ? "this user may not load programs, which sum events in the kernel"
		       : "this kernel runs no tracing programs, so latency and count stream its events",
	       !refused ? BOOT_ONE_WITH("CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS")
	       : geteuid() != 0
		       ? "Run the same command with sudo."
		       : "Run this on the host, or give the container CAP_BPF and CAP_PERFMON.");
}

static void check_btf(json_object *findings)
{
	report(findings, "BTF", exists(AT_FDCWD, "/sys/kernel/btf/vmlinux"),
	       "the arguments of kernel functions have names and types",
	       "the arguments of kernel functions will be arg0 to arg5",
	       "Name them yourself, as in kprobe:vfs_read(file, buf, count:u64), or boot a kernel built with CONFIG_DEBUG_INFO_BTF.");
}

static void check_lockdown(json_object *findings)
{
	static const char path[] = "/sys/kernel/security/lockdown";

	report(findings, "lockdown", !holds(AT_FDCWD, path, "[confidentiality]"),
	       holds(AT_FDCWD, path, "[integrity]") ? "integrity, which allows tracing"
	       : holds(AT_FDCWD, path, "[none]")    ? "none"
						    : "none is shown in /sys/kernel/security",
	       "confidentiality, which forbids all tracing of the kernel, even to root",
	       "Boot with lockdown=integrity.");
}

static void check_namespace(json_object *findings)
{
	struct stat status;

	report(findings, "PID namespace",
	       stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == FIRST_PID_NAMESPACE,
	       "the machine's own, whose numbers kernel events use",
	       "a container's: kernel events number processes as the host does, and not as they are seen here",
	       "Record kernel events from the host, or start the container with --pid=host.");
}

void traza_checkup_kernel(json_object *findings, const char *bpf_lack)
{
	check_tracefs(findings);
	check_bpf(findings, bpf_lack);
	check_btf(findings);
	check_lockdown(findings);
	check_namespace(findings);
}
