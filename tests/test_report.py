"""The command `traza report`: its options, its formats, and what it says of a trace's faults."""

import csv
import re

import pytest

import handmade
from handmade_kernel import US, Kernel
from reporting import REPORTS, report, rows

NASTY = "=1\x1b[2J\","


@pytest.fixture
def trace(tmp_path):
    """Thread N of 1 to 12 makes 13 - N calls of N * N us; 11 and 12 are of process 10."""
    k = Kernel()
    time = 0
    for tid in range(1, 13):
        k.emit(time, "lttng_statedump_process_state", tid=tid, pid=min(tid, 10), name=f"t{tid}")
        k.switch(time, tid - 1, tid)
        for _ in range(13 - tid):
            k.enter(time, "stat", filename=NASTY)
            time += tid * tid
            k.leave(time, "stat", -2)
    return k.write(tmp_path / "trace")


def tids(traza, trace, *words):
    return [row["tid"] for row in report(traza, "syscalls", trace, *words)["threads"]]


def test_top_sort_and_the_choice_of_threads(traza, trace):
    assert tids(traza, trace, "--top", "3") == [9, 8, 10]
    assert tids(traza, trace, "--top", "all") == tids(traza, trace, "-n0") == tids(traza, trace)
    assert tids(traza, trace, "-n2", "--sort", "calls") == [1, 2]
    assert tids(traza, trace, "-n2", "--sort", "p99") == [12, 11]
    assert tids(traza, trace, "-n2", "--sort", "mean") == [12, 11]
    assert tids(traza, trace, "--pid", "10") == [10, 11, 12]
    assert tids(traza, trace, "--tid", "11") == [11]
    assert tids(traza, trace, "--comm", "t[23]") == [3, 2]
    assert tids(traza, trace, "--comm", "t10") == [10, 11, 12]
    assert rows(report(traza, "syscalls", trace, "-n3")["worst"], "duration_ns") == \
        [(144 * US,), (121 * US,), (121 * US,)]
    assert "By thread (10 of 12)" in traza("report", "syscalls", trace).stdout
    assert "Did you mean 't12'?" in traza("report", "cpu", trace, "--comm", "t12x").stdout
    assert "no such process" in traza("report", "cpu", trace, "--pid", "99").stdout


@pytest.mark.parametrize("flags", [[], ["--clock-gmt"]])
def test_the_time_of_a_worst_case_pastes_into_print(traza, trace, flags):
    env = {"TZ": "EST5"}
    text = traza("report", "syscalls", trace, *flags, env=env).stdout
    time = re.search(r"Longest calls\n.*\n *144 us +(\S+)", text)[1]
    events = traza.events(trace, "--begin", time, "-e", "syscall_*", *flags, env=env)
    assert [event["ts"] - events[0]["ts"] for event in events] == [0, 0, 144 * US]


def test_text_from_a_trace_stays_text(traza, trace):
    text = traza("report", "syscalls", trace).stdout
    assert "\x1b" not in text and "\\x1b[2J" in text and " \n" not in text
    assert report(traza, "syscalls", trace)["errors"][0]["file"] == NASTY
    tables = traza("report", "syscalls", trace, "--format", "csv").stdout.split("\n\n")
    error, = csv.DictReader(tables[2].splitlines())
    assert (error["error"], error["count"], error["file"]) == ("ENOENT", "78", "'" + NASTY)


def test_it_names_the_events_that_a_trace_lacks(traza, trace, tmp_path):
    assert report(traza, "sched", trace)["missing"] == ["kernel:sched_wak*"]
    assert "-e 'kernel:sched_wak*'" in traza("report", "sched", trace).stdout
    assert "irq_handler or softirq" in traza("report", "irq", trace, status=1).stderr
    user = tmp_path / "user"
    user.mkdir()
    (user / "metadata").write_text(handmade.metadata())
    for name in REPORTS:
        assert "traza record -k" in traza("report", name, user, status=1).stderr


@pytest.mark.parametrize("words, said", [
    ([], "name a report"), (["shced"], "did you mean 'sched'?"),
    (["."], "traza report cpu|sched|syscalls|irq|io ."),
    (["io", "--sort", "wirtten"], "did you mean 'written'?"), (["cpu", "--begin", "x"], "--begin")])
def test_wrong_usage(traza, words, said):
    assert said in traza("report", *words, status=2).stderr


def test_two_machines_are_refused(traza, tmp_path):
    for host in "a", "b":
        Kernel(hostname=host).write(tmp_path / host)
    assert "two machines, a and b" in traza("report", "cpu", "a", "b", status=2).stderr


def test_a_range_outside_the_trace(traza, trace):
    for bound in "--begin=2030-01-01 00:00:00", "--end=2020-01-01 00:00:00":
        result = traza("report", "cpu", trace, bound)
        assert "nothing to report" in result.stdout and "outside the trace" in result.stderr


def test_losses_and_damage_are_stated(traza, tmp_path):
    k = Kernel()
    k.switch(0, 0, 7)
    k.lose(10, 1234)
    k.call(20, "read")
    k.call(30, "read")
    trace = k.write(tmp_path / "trace")
    assert "1,234 events were lost" in traza("report", "cpu", trace).stdout
    assert "1,234 events were lost" in traza("report", "cpu", "--format=csv", trace).stderr
    (trace / "cpu0").write_bytes((trace / "cpu0").read_bytes()[:-3])
    found = report(traza, "syscalls", trace, status=3)
    assert (found["damaged_files"], rows(found["calls"], "timed")) == (1, [(1,)])
