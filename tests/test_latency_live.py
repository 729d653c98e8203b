"""`traza latency` and `traza count` on targets: every way against the truth, and the driver."""

import json
import os
import pty
import select
import signal
import subprocess
import time

import pytest

import harness
from asking import Service, ask, check_durations, groups, read_exposition
from kernel_recording import Kernel, in_tracefs
from recording import suspend, wait_until

SLEEPS = {"users": 200_000, "orders": 3_000_000}
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="the kernel's events need root")


def run_in(traza, way, command, words, program, events):
    """The answer by one way, and the (table, inner, outer) that the program measured."""
    if way == "trace":
        output = traza("record", "-o", "t", "--force", "-e", events, "--", program).stdout
        answer = ask(traza, command, *words, "t")
    else:
        result = traza(command, *words, "--json", "--way", way, "--", program)
        output, _, last = result.stdout.strip().rpartition("\n")
        answer = json.loads(last)
        assert not result.stderr
    assert (answer["way"], answer["lost"], answer["overflow"]) == (way, 0, 0)
    return answer, [(table, int(inner), int(outer))
                    for table, inner, outer in map(str.split, output.splitlines())]


def check_scope(figures, truth):
    check_durations(figures, [row[1] for row in truth], [row[2] for row in truth])


@pytest.mark.parametrize("way", ["trace", "program", "stream"])
def test_a_scope(traza, planted, way):
    answer, truth = run_in(traza, way, "latency", ["db:commit", "--by", "table"], planted, "db:*")
    check_scope(answer, truth)
    assert groups(answer) == {"orders": 8, "users": 32} and answer["unmatched"] == 0
    for group in answer["groups"]:
        check_scope(group, [row for row in truth if row[0] == group["key"][0]])
    worst = answer["worst"][0]
    assert worst["duration_ns"] == answer["max_ns"] and worst["comm"] == "planted"
    assert (worst["fields"]["table"] == "orders") == (worst["fields"]["round"] % 5 == 0)
    assert abs(worst["ts"] - time.time_ns()) < 600e9


@pytest.mark.parametrize("way", ["trace", "program", "stream"])
@pytest.mark.parametrize("command, words, counts", [
    ("latency", ["net:request", "--by", "status", "--filter", "id > 0 && $duration > 1ms"],
     {200: 5, 404: 4}),
    ("latency", ["net:accepted", "net:replied", "--key", "id=request", "--by", "$name"],
     {"net:accepted": 10}),
    ("latency", ["*", "-x", "db:quick"], {"db:commit": 40, "net:request": 10}),
    ("count", ["db:query", "--by", "table", "--filter", "rows > 4"], {"orders": 6, "users": 24}),
])
def test_the_ways_count_alike(traza, planted, way, command, words, counts):
    answer, _ = run_in(traza, way, command, words, planted, "*")
    assert groups(answer) == counts and not answer.get("unmatched")


@as_root
@pytest.mark.parametrize("way", ["trace", "bpf", "stream"])
@pytest.mark.parametrize("what, events", [
    ("syscall:clock_nanosleep", "kernel:syscall_*_clock_nanosleep"),
    ("uprobe:{0}:wait_for_disk", "uprobe:{0}:wait_for_disk,uretprobe:{0}:wait_for_disk"),
    ("usdt:{0}:db:commit", "usdt:{0}:db:commit_*"),
], ids=["syscall", "function", "usdt"])
def test_the_kernels_view_of_the_same_waits(traza, planted, way, what, events):
    answer, truth = run_in(traza, way, "latency", [what.format(planted), "--by", "$comm"], planted,
                           events.format(planted))
    check_durations(answer, [SLEEPS[row[0]] for row in truth], [row[2] for row in truth])
    assert groups(answer) == {"planted": 40} and answer["unmatched"] == 0


@as_root
@pytest.mark.parametrize("way", ["trace", "bpf", "stream"])
def test_sums_in_the_kernel(traza, planted, way):
    words = ["kernel:syscall_entry_pread64", "--filter", "pos == 12345", "--sum", "count", "--hist",
             "count"]
    answer, _ = run_in(traza, way, "count", words, planted, words[0])
    assert (answer["count"], answer["sum"], answer["p50"], answer["max"]) == (40, 380, 9, 19)


@as_root
def test_streaming_adds_no_system_call_to_a_command(traza):
    summed, streamed = (groups(ask(traza, "count", "kernel:syscall_entry_*", "--way", way, "--",
                                   "true")) for way in ("bpf", "stream"))
    assert summed == streamed and summed["syscall_entry_exit_group"] == 1


@as_root
@pytest.mark.parametrize("way", ["bpf", "stream"])
def test_a_system_call_has_one_name_everywhere(traza, way):
    words = ["syscall:*", "-x", "syscall:brk", "--way", way, "--", "true"]
    counted, timed = (groups(ask(traza, command, *words)) for command in ("count", "latency"))
    assert counted["syscall_entry_mmap"] == timed["mmap"] > 0
    assert "syscall_entry_brk" not in counted and "brk" not in timed


@as_root
def test_a_stream_finds_events_by_their_group(traza, planted):
    words = ["kernel:syscalls/sys_enter_pread64", "--filter", "pos == 12345"]
    assert run_in(traza, "stream", "count", words, planted, None)[0]["count"] == 40


@as_root
def test_a_pair_of_program_and_kernel_is_streamed(traza, planted):
    result = traza("latency", "db:commit_begin", "kernel:syscall_exit_clock_nanosleep", "--json",
                   "--by", "table", "--", planted)
    answer = json.loads(result.stdout.splitlines()[-1])
    assert "streamed" in result.stderr and answer["way"] == "stream"
    assert groups(answer) == {"orders": 8, "users": 32}
    assert all(least >= SLEEPS[table] * 0.99 for table, least in groups(answer, "min_ns").items())


def test_streaming_a_flood_loses_nothing_and_leaves_nothing(traza, planted, tmp_path):
    answer = ask(traza, "latency", "db:quick", "--way", "stream", "--interval", "10ms", "--buffer",
                 "1M", "--", planted, "flood", 2_000_000, env={"TMPDIR": str(tmp_path)})
    assert answer["lost"] or (answer["count"], answer["unmatched"]) == (4_000_000, 0)
    assert 2 * answer["count"] + answer["unmatched"] + answer["lost"] == 8_000_000
    assert not list(tmp_path.iterdir())
    assert [path.name for path in traza.runtime.iterdir()] == ["gate"]


def attach(traza, service, *words, **options):
    watcher = traza.start(*words, "-p", service.process.pid, **options)
    assert "Ctrl-C" in watcher.stderr.readline()
    return watcher


@pytest.mark.parametrize("way", ["program", "stream"])
def test_intervals_prometheus_and_ctrl_c(traza, planted, tmp_path, way):
    service = Service(traza, planted)
    watcher = attach(traza, service, "latency", "net:request", "--way", way, "--json", "--interval",
                     "20ms", "--prometheus", "m.prom")
    lines = []
    for count in (10, 20):
        service.work()
        while not lines or lines[-1]["count"] < count:
            lines.append(json.loads(watcher.stdout.readline()))
        assert ("traza_latency_seconds_count", {"events": "net:request"}, count) in \
            read_exposition(tmp_path / "m.prom")
    watcher.send_signal(signal.SIGINT)
    lines += map(json.loads, watcher.stdout)
    assert watcher.wait() == 0 and service.process.poll() is None
    assert [line["final"] for line in lines] == [False] * (len(lines) - 1) + [True]
    assert sum(line["interval"]["count"] for line in lines) == lines[-1]["count"] == 20
    assert all("id" in case["fields"] and "status" in case["end_fields"]
               for case in lines[-1]["worst"])


@pytest.mark.parametrize("event", ["db:commit", pytest.param("syscall:clock_nanosleep",
                                                             marks=as_root)])
def test_a_stream_that_falls_behind_counts_its_losses(traza, planted, event):
    service = traza.start_program(planted, "burst", stdin=subprocess.PIPE)
    assert service.stdout.readline() == "ready\n"
    watcher = traza.start("latency", event, "--way", "stream", "--buffer", "128k", "--json", "-p",
                          service.pid)
    assert "Ctrl-C" in watcher.stderr.readline()
    suspend(watcher.pid)
    print(file=service.stdin, flush=True)
    longest = int(service.stdout.readline())
    watcher.send_signal(signal.SIGCONT)
    longest = max(longest, int(service.communicate("\n")[0]))
    output, errors = watcher.communicate(timeout=harness.TIMEOUT)
    answer = json.loads(output)
    assert answer["lost"] > 0 and "--buffer" in errors
    assert 2 * answer["count"] + answer["unmatched"] + answer["lost"] == 2 * 2 * 50_000
    assert 0 < answer["max_ns"] <= longest * 1.01


def test_a_terminal_is_redrawn_in_place(traza, planted):
    service = Service(traza, planted)
    ours, theirs = pty.openpty()
    watcher = attach(traza, service, "count", "db:query", "--by", "table", "--interval", "10ms",
                     stdout=theirs, env={"TERM": "xterm"})
    service.work()
    shown = b""
    while shown.count(b"orders") < 3:
        assert select.select([ours], [], [], harness.TIMEOUT)[0]
        shown += os.read(ours, 65536)
    service.process.stdin.close()
    while watcher.poll() is None:
        if select.select([ours], [], [], 0.01)[0]:
            os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    frames = shown.split(b"\x1b[J")
    for frame in frames[:-1]:
        assert frame.endswith(b"\x1b[%dA" % frame.count(b"\n"))
    assert len(frames) >= 3 and watcher.returncode == 0


@pytest.mark.parametrize("event", ["db:commit", pytest.param("syscall:read", marks=as_root)])
def test_a_killed_stream_leaves_nothing(traza, planted, tmp_path, event):
    service = Service(traza, planted)
    watcher = attach(traza, service, "latency", event, "--way", "stream",
                     env={"TMPDIR": str(tmp_path)})
    service.work()
    name = next(traza.runtime.glob("stream-*.recording")).stem
    assert list(tmp_path.iterdir()) and name in traza("status").stdout
    assert "interrupt process" in traza("stop", name, status=1).stderr
    id = f"{Kernel(traza).facts(name)['id']:016x}"
    assert event == "db:commit" or id in in_tracefs("ls instances")
    os.killpg(watcher.pid, signal.SIGKILL)
    wait_until(lambda: not list(tmp_path.iterdir()))
    assert [path.name for path in traza.runtime.iterdir()] == ["gate"]
    assert event == "db:commit" or id not in in_tracefs("ls instances")
    service.work()


def test_the_command_is_treated_as_by_record(traza, planted, tmp_path):
    assert ask(traza, "count", "db:query", "--", planted, 7, status=7)["count"] == 40
    assert ask(traza, "count", "db:query", "--", "sh", "-c", "kill -TERM $$",
               status=128 + 15)["count"] == 0
    traza("count", "db:query", "--", "./absent", status=127)
    traza("count", "db:query", "--", tmp_path, status=126)
    assert "--way program cannot" in traza("latency", "kprobe:x", "--way", "program", "--", "true",
                                           status=125).stderr
    late = f"(while [ -d /proc/$$ ]; do sleep 0.01; done; {planted}) > /dev/null &"
    assert ask(traza, "count", "db:query", "--wait-all", "--", "sh", "-c", late)["count"] == 40


def test_signals_go_to_the_command_and_duration_does_not_end_it(traza, planted):
    watcher = traza.start("count", "db:query", "--duration", "10ms", "--", planted, "serve",
                          stdin=subprocess.PIPE)
    assert any("runs on" in line for line in watcher.stderr)
    watcher.send_signal(signal.SIGTERM)
    assert "db:query: 0 events" in watcher.stdout.read() and watcher.wait() == 128 + 15


def test_ctrl_c_prints_the_result_though_the_command_goes_on(traza, planted):
    script = f"trap '' INT; {planted} > /dev/null; echo ready; read line"
    watcher = traza.start("count", "db:query", "--", "sh", "-c", script, stdin=subprocess.PIPE)
    assert watcher.stdout.readline() == "ready\n"
    watcher.send_signal(signal.SIGINT)
    assert watcher.stdout.readline().startswith("db:query: 40 events")
    assert "runs on" in watcher.communicate("\n")[1] and watcher.returncode == 0


@pytest.mark.parametrize("words, nearest", [
    (["latency", "db:comit"], "'db:commit_begin'"),
    (["latency", "db:commit", "--by", "tabel"], "'table'"),
    (["latency", "db:commit", "--by", "pid"], "$pid?"),
    (["latency", "db:query"], "is one event"),
    pytest.param(["latency", "kernel:sched_switch"], "is one event", marks=as_root),
    (["count", "db:query", "--sum", "row"], "'rows'"),
    pytest.param(["latency", "syscall:raed"], "syscall_entry_read'", marks=as_root),
    pytest.param(["latency", "syscall:read", "--filter", "rte > 0"], "'ret'", marks=as_root),
])
def test_unknown_names_are_refused_before_the_command_runs(traza, planted, words,
                                                           nearest):
    result = traza(*words, "--", planted, status=2)
    assert nearest in result.stderr and not result.stdout
