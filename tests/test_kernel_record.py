"""Recording the kernel: what each target gives, on which clock, and what is left afterwards."""

import os
import re
import shutil
import signal
import stat
import time

import pytest

import harness
from kernel_recording import NO_DUMP, SEEKS, USUAL, in_tracefs
from recording import NOBODY, Talk, wait_until

CALLS = "syscall_entry_write,syscall_exit_write,app:write"


@pytest.mark.parametrize("clock", ["counter", "monotonic"])
def test_each_write_lies_within_its_scope(kernel, caller, clock):
    trace = kernel.record(*USUAL, "--", caller, "writes=1000", "hop", "writes=1000",
                          env={"TRAZA_CLOCK": clock})
    assert [event["name"] for event in trace.events("-e", CALLS)] == 2000 * [
        "app:write_begin", "syscall_entry_write", "syscall_exit_write", "app:write_end"]
    assert "none lost" in trace.stderr and "warning" not in trace.stderr
    trace.check_with_babeltrace()


def test_a_command_is_recorded_from_its_exec(kernel, caller):
    trace = kernel.record("-e", "kernel:syscall_*", "--", caller, "pid", "sleep=30", "seeks=1")
    events = trace.events()
    calls = [event for event in events if event["name"].startswith("syscall_")]
    assert (calls[0]["name"], calls[0]["fields"]["filename"]) == ("syscall_entry_execve",
                                                                  str(caller))
    assert calls[-1]["name"] == "syscall_entry_exit_group"
    assert {event["pid"] for event in calls} == {int(trace.stdout)}
    assert "warning" not in trace.stderr
    # It is longer than a short header's time reaches.
    slept = [event["ts"] for event in calls if "nanosleep" in event["name"]]
    assert 30e6 <= slept[1] - slept[0] < harness.TIMEOUT * 1e9

    dump = events[:events.index(calls[0])]
    assert dump[-1]["name"] == "lttng_statedump_end"
    files = [event["fields"] for event in dump if event["name"].endswith("file_descriptor")]
    assert files[0]["filename"] == "/dev/null" and len(files) == 4  # The last is for its exec.


def test_events_have_the_names_that_their_threads_had_then(kernel, caller):
    trace = kernel.record(*SEEKS, "--", caller, "pid", "seeks=1", "hop", "name=second", "hop",
                          "seeks=1", "thread=1", "fork=1", "name=last", "hop", "seeks=1")
    main = int(trace.stdout)
    events = trace.events()
    assert [event["comm"] for event in events] == ["caller", "second", "worker", "child", "last"]
    assert [(event["pid"] == main, event["tid"] == event["pid"]) for event in events] == [
        (True, True), (True, True), (True, False), (False, True), (True, True)]
    assert len({event["cpu"] for event in events}) >= min(2, len(os.sched_getaffinity(0)))


def test_a_process_is_recorded_with_its_threads_and_later_children(kernel, caller):
    service, other = kernel.service(caller, "hire", "seeks=7"), kernel.service(caller)
    trace = kernel.start("k", *SEEKS, "-p", service.pid)
    other.do("seeks=50")
    service.do("seeks=1 standby=1 thread=1 fork=1")
    status = kernel.stop("k")
    service.do("seeks=1")
    assert [(event["fields"]["offset"], event["comm"]) for event in trace.events()] == [
        (7, "caller"), (8, "standby"), (9, "worker"), (10, "child")]
    assert (status["events"], status["warnings"]) == (4, [])
    assert status["channels"][0]["kernel"]["events"] == 4


def test_older_children_are_warned_of(kernel):
    parent = Talk(kernel.traza.start_program("sh", "-c", "sleep 600 & echo forked; wait"))
    parent.expect("forked")
    tick = time.monotonic() + 0.02  # The kernel dates a process to a hundredth of a second.
    wait_until(lambda: time.monotonic() > tick)
    assert "has 1 child from before" in kernel.start("k", *SEEKS, "-p", parent.pid).stderr


def test_a_process_need_not_be_instrumented(kernel):
    cat = Talk(kernel.traza.start_program("cat", stdin=-1))
    cat.tell()
    cat.expect("")
    trace = kernel.start("k", "-e", "kernel:syscall_exit_read", "-p", cat.pid)
    for _ in range(3):
        cat.tell()
        cat.expect("")
    kernel.stop("k")
    # Newer kernels do not give the exit of a call that had begun before any was traced.
    assert trace.fields("syscall_exit_read", "ret") in ([1, 1], [1, 1, 1])
    assert trace.fields("lttng_statedump_process_state", "name") == ["cat"]
    assert "warning" not in trace.stderr


def test_pause_and_resume(kernel, caller):
    service = kernel.service(caller)
    trace = kernel.start("k", *SEEKS, "-p", service.pid)
    service.do("seeks=2")
    kernel.traza("pause", "k")
    service.do("seeks=3 name=renamed")
    kernel.traza("resume", "k")
    service.do("seeks=1")
    wait_until(lambda: trace.seeks() == [0, 1, 5])  # It can be read while it grows.
    assert kernel.status("k")["events"] == 4
    kernel.stop("k")
    assert trace.counts() == (4, 0) and trace.events()[-1]["comm"] == "renamed"
    assert trace.events()[2]["name"] == "traza_resume"


@pytest.mark.parametrize("target", ["process", "command"])
def test_kernel_events_are_enabled_and_disabled_while_it_runs(kernel, caller, target):
    if target == "process":
        service = kernel.service(caller)
        kernel.start("k", "-c", "first", "-e", "app:*", "-c", "second", "-e", "app:*", "-p",
                     service.pid)
        name, trace = "k", kernel.trace("k")
        do = service.do
    else:
        talk = Talk(kernel.traza.start("record", "-o", "k", "-c", "first", "-c", "second", "--",
                                       "sh", "-c", f"{caller} serve; true", stdin=-1))
        talk.expect("serving")
        name, trace = f"record-{talk.pid}", kernel.trace("k")

        def do(steps):
            os.write(talk.process.stdin.fileno(), steps.encode() + b"\n")
            talk.expect("done")

    do("seeks=2")
    assert "lseek" in kernel.traza("enable", name, "kernel:syscall_entry_lsek", status=2).stderr
    kernel.traza("enable", name, "kernel:syscall_entry_lseek")
    do("seeks=2 sync=5")
    kernel.traza("enable", name, "-c", "second", "kernel:syscall_entry_fsync")
    kernel.traza("enable", name, "kernel:no_such_event", status=2)
    do("seeks=1 sync=6 mark")
    kernel.traza("disable", name, "kernel:syscall_entry_lseek")
    do("seeks=2 sync=7")
    kernel.stop(name)
    assert trace.seeks() == [2, 3, 4]
    assert len(trace.fields("syscall_entry_fsync")) == 2 and len(trace.fields("app:mark")) == 1
    trace.check_with_babeltrace()


def test_the_usual_events_can_be_disabled(kernel, caller):
    service = kernel.service(caller)
    trace = kernel.start("k", *USUAL, "-p", service.pid)
    service.do("seeks=2")
    kernel.traza("disable", "k", "-k")
    service.do("seeks=2")
    kernel.stop("k")
    assert trace.seeks() == [0, 1]


def test_a_failure_before_the_exec_is_not_the_commands(kernel):
    result = kernel.traza.run(
        harness.need("strace"), "-qq", "-P", "set_event_pid", "-e", "inject=openat:error=ENOENT",
        "-E", "LSAN_OPTIONS=detect_leaks=0",  # It cannot work under strace.
        kernel.traza.path, "record", *SEEKS, "--", "echo", "ran", status=125)
    assert "cannot write to set_event_pid" in result.stderr and not result.stdout


def test_probes_are_named_from_the_folder_of_whoever_enables_them(kernel, caller):
    (kernel.traza.folder / "bin").mkdir()
    shutil.copy(caller, kernel.traza.folder / "bin")  # A probe is in all who map its file.
    service = kernel.service(kernel.traza.folder / "bin/caller")
    trace = kernel.start("k", "-e", "uprobe:./bin/caller:step", "-p", service.pid)
    kernel.traza("enable", "k", "uprobe:./caller:no_such", cwd=trace.path.parent / "bin", status=2)
    kernel.traza("enable", "k", "uretprobe:./caller:step", cwd=trace.path.parent / "bin")
    assert "offset" in kernel.traza("enable", "k", "kernel:syscall_entry_lseek", "--filter",
                                    "ofset > 1").stderr
    kernel.kill("k")
    service.do("hop hop")
    kernel.traza("recover", "k")
    assert [event["name"] for event in trace.events("-e", "u*")] == 2 * [
        "uprobe:./bin/caller:step", "uretprobe:./caller:step"]
    assert str(kernel.traza.folder) not in in_tracefs("cat uprobe_events")


def test_a_growing_trace_can_be_followed(kernel, caller):
    service = kernel.service(caller)
    trace = kernel.start("k", *SEEKS, "-p", service.pid)
    reader = Talk(kernel.traza.start("print", "--follow", trace.path))
    service.do("seeks=1 hop seeks=1")
    assert "offset = 0" in reader.hear() and "offset = 1" in reader.hear()
    kernel.stop("k")
    assert reader.finish().stdout == reader.stderr == ""


def test_the_stored_sample_reads_as_it_always_did(traza):
    """tests/samples/kernel-1.tar.xz has the trace, and what babeltrace2 printed of it."""
    traza.run("tar", "-xf", harness.ROOT / "tests/samples/kernel-1.tar.xz")
    assert traza("print", "trace").stdout == (traza.folder / "expected.txt").read_text()
    stats = traza.stats("trace")
    assert stats["by_event"]["syscall_entry_lseek"] + stats["lost"] == 6000 and stats["lost"] > 0


def test_losses_are_exact_and_lie_where_they_happened(kernel, caller):
    service = kernel.service(caller, "hop")
    trace = kernel.start("k", *SEEKS, "--buffer", "256k", "-p", service.pid)
    for burst in range(2):
        service.do("seeks=100")
        wait_until(lambda: kernel.status("k")["events"] + kernel.status("k")["lost"]
                   == 100 + burst * 20100)
        kernel.suspend("k")
        service.do("seeks=20000")
        kernel.resume("k")
        wait_until(lambda: kernel.status("k")["events"] + kernel.status("k")["lost"]
                   == (burst + 1) * 20100)
    status = kernel.stop("k")
    events, lost = trace.counts()
    assert events + lost == 40200 and lost > 0
    assert (status["events"], status["lost"], status["dropped"]) == (events, lost, lost)
    assert re.search(rf"{lost:,} kernel events were lost .* try --buffer \d+M", *status["warnings"])

    found = [(event["fields"]["offset"], event["ts"]) for event in trace.events()]
    gaps = [(b[0] - a[0] - 1, a[1], b[1]) for a, b in zip(found, found[1:]) if b[0] != a[0] + 1]
    notices = kernel.traza.run("babeltrace2", "--clock-seconds", trace.path).stderr
    assert len(gaps) == 2 and gaps == [
        (int(count), int(begin.replace(".", "")), int(end.replace(".", ""))) for count, begin, end
        in re.findall(r"discarded (\d+) events between \[(\S+)\] and \[(\S+)\]", notices)]


def test_a_channel_keeps_rare_events_from_a_flood(kernel, caller):
    trace = kernel.record(*NO_DUMP, "-c", "rare", "-e", "kernel:syscall_entry_lseek", "--filter",
                          "offset < 3", "-c", "busy,full=overwrite,buffer=256k", "-e",
                          "kernel:syscall_entry_lseek", "--", caller, "hop", "seeks=30000")
    seeks = trace.seeks()
    assert seeks == [0, 1, 2, *range(seeks[3], 30000)] and 3 < seeks[3] < 25000
    assert sum(trace.counts()) == 30000
    trace.check_with_babeltrace()


@pytest.mark.parametrize("words, expected", [
    ((*USUAL,), {"app:mark", "syscall_entry_lseek"}),
    ((*USUAL, "-e", "app:write"), {"syscall_entry_lseek"}),
    (("-x", "kernel:block_*", "-c", "one", "-k"), {"app:mark", "syscall_entry_lseek"}),
    ((*USUAL, "-c", "one", "-e", "app:write"), {"syscall_entry_lseek"}),
    (("-e", "*"), {"app:mark"}),
])
def test_k_adds_to_what_is_recorded_without_it(kernel, caller, words, expected):
    names = set(kernel.record(*words, "--", caller, "mark", "seeks=1").stats()["by_event"])
    assert names & {"app:mark", "syscall_entry_lseek"} == expected


def test_a_kernel_event_named_without_its_prefix_is_warned_of(kernel):
    trace = kernel.record(*SEEKS, "-e", "syscall_entry_lseek,app:none", "--", "true")
    assert re.findall("warning: (.*)", trace.stderr) == [
        "no event matches 'syscall_entry_lseek'; the nearest is 'kernel:syscall_entry_lseek'",
        "no event matches 'app:none'"]


@pytest.mark.parametrize("words, changed", [(SEEKS, False), ((*SEEKS, "-e", "app:*"), True)])
def test_the_search_for_libraries_is_left_alone_for_kernel_events(kernel, words, changed):
    show = "sh", "-c", "echo $LD_LIBRARY_PATH"
    assert (kernel.record(*words, "--", *show).stdout != kernel.traza.run(*show).stdout) == changed


def test_it_says_when_only_the_dump_was_recorded(kernel):
    trace = kernel.record("-e", "kernel:syscall_entry_reboot", "--", "true")
    assert "only the state dump" in trace.stderr and "instrumented" not in trace.stderr


def test_the_trace_is_its_owners_alone(kernel, caller):
    kernel.traza.folder.joinpath("kernel1").mkdir(0o777)
    trace = kernel.record(*SEEKS, "--", caller, "seeks=1", umask=0,
                          env={"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)})
    paths = [trace.path / "kernel", *(trace.path / "kernel").iterdir()]
    assert len(paths) == 3
    assert {(path.stat().st_uid, stat.S_IMODE(path.stat().st_mode) & 0o77) for path in paths} \
        == {(NOBODY, 0)}


def test_no_ending_leaves_anything_or_touches_what_is_not_its_own(kernel, caller):
    settings = "cat tracing_on trace_clock buffer_size_kb trace_options set_event set_event_pid"
    service = kernel.service(caller)
    other = kernel.start("other", *SEEKS, "-p", service.pid)
    survey = f"{settings}; cd instances/{kernel.instances()[0]}; {settings}"
    before = in_tracefs(survey)

    kernel.start("signal", *SEEKS, "-p", service.pid)
    kernel.start("time", *SEEKS, "--duration", "10ms", "-p", service.pid)
    kernel.start("exit", *SEEKS, "--", "true")
    assert in_tracefs(survey) == before
    os.kill(kernel.facts("signal")["pid"], signal.SIGTERM)
    for name in "signal", "time", "exit":
        wait_until(lambda: kernel.status(name)["state"] == "finished")
    (kernel.traza.folder / "broken").write_text("#!/no/such/shell\n")
    (kernel.traza.folder / "broken").chmod(0o755)
    assert not kernel.record(*SEEKS, "--", "./broken", status=127).path.exists()

    assert len(kernel.instances()) == 1 and in_tracefs(survey) == before
    service.do("seeks=2")
    kernel.stop("other")
    assert other.seeks() == [0, 1]


@pytest.mark.parametrize("words, status, message", [
    (("-e", "kernel:syscall_*", "--rotate", "100k"), 2, "too little for --rotate or --max-size"),
    (("-e", "uprobe:libc:mallok"), 2, "did you mean malloc?"),
    (("-e", "kernel:sched_swich"), 2, "sched_switch"),
    ((*SEEKS, "--buffer", "200G"), 125, "try --buffer"),
])
def test_a_mistake_is_refused_before_anything_is_replaced(kernel, words, status, message):
    kernel.traza("record", "-o", "old", "--", "true")
    result = kernel.traza("record", "-o", "old", "--force", *words, "--", "touch", "ran",
                          status=status)
    assert message in result.stderr
    assert sorted(os.listdir(kernel.traza.folder)) == ["old"]
    assert (kernel.traza.folder / "old/user/metadata").exists()


def test_a_pid_namespace_and_a_lack_of_privilege_are_named(kernel, machine):
    words = "record", *SEEKS, "--", "true"
    assert "PID namespace" in machine.traza(*words, status=125).stderr
    assert "sudo" in machine.traza(*words, user=NOBODY, status=125).stderr
    assert machine.leftovers() == [] and not list(machine.folder.iterdir())
