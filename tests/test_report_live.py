"""The reports on Traza's own recordings of planted delays, and the manual's walk through one."""

import json
import re

import pytest

from harness import ROOT, need
from reporting import needs_tracing, report, row, rows

MS = 10**6


@needs_tracing
def test_a_sleep_and_a_wait_for_a_cpu_show_at_their_size(traza, build):
    program = build((ROOT / "tests/programs/delays.c").read_text(), name="delays")
    truth = json.loads(traza.run("unshare", "--mount", traza.path, "record", "-o", "trace", "-k",
                                 "-x", "kernel:block_*", "--", program).stdout)
    mine = ["--pid", str(truth["pid"]), "trace"]

    calls = report(traza, "syscalls", *mine)
    sleep = row(calls["worst"], call="clock_nanosleep")
    assert calls["lost"] == 0
    assert 80 * MS <= sleep["duration_ns"] <= truth["slept"] * 1.001
    assert 70 * MS <= sleep["blocked_ns"] <= sleep["duration_ns"] - sleep["waiting_ns"]
    assert row(calls["errors"], call="openat")["error"] == "ENOENT"
    blocked = report(traza, "sched", *mine)["worst_blocked"]
    assert row(blocked, **{"in": "clock_nanosleep"})["waker_tid"] is None
    assert rows(blocked, "in", "waker_tid", file="pipe") == [("read", truth["hog"])]

    begin, end = (event["time"] for event in traza.events("-e", "syscall_entry_getppid", "trace"))
    spin = ["--begin", begin, "--end", end, *mine]
    cpu = report(traza, "cpu", *spin)
    thread, = cpu["threads"]
    # Some kernels leave out a switch now and then, which makes that wait unknown.
    off_cpu = thread["waiting_ns"] + thread["blocked_ns"] + thread["unknown_ns"]
    assert thread["cpu_ns"] + off_cpu == cpu["end_ts"] - cpu["begin_ts"]
    # The kernel leaves out of a thread's time what a hypervisor took from it.
    assert thread["cpu_ns"] >= truth["used"] * 0.95
    assert thread["waiting_ns"] == pytest.approx(truth["spun"] - truth["used"], rel=0.25)
    sched = report(traza, "sched", *spin)
    assert sched["waits"][0]["after"] == "preemption"
    assert sum(each["total_ns"] for each in sched["waits"]) == thread["waiting_ns"]
    hog = row(report(traza, "cpu", *spin[:4], "trace")["threads"], tid=truth["hog"])
    assert hog["name"] == "hog" and 0 < hog["cpu_ns"] <= off_cpu


@needs_tracing
def test_a_thread_takes_a_new_name_with_no_event_that_says_so(traza, build):
    program = build("""
        #include <sys/prctl.h>
        #include <unistd.h>
        int main(void)
        {
            getppid();
            prctl(PR_SET_NAME, "renamed");
            for (int i = 0; i < 7; i++)
                getppid();
        }""")
    traza.run("unshare", "--mount", traza.path, "record", "-o", "trace",
              "-e", "kernel:syscall_*_getppid", "--", program)
    calls = report(traza, "syscalls", "--comm", "renamed", "trace")["calls"]
    assert rows(calls, "call", "count") == [("getppid", 7)]


def test_block_requests_and_their_interrupts_in_the_whole_system(traza, guest):
    trace = guest.run("""
        dd if=/dev/zero of=/disk/planted bs=64k count=20 conv=fsync
        sync
        traza start disk -o trace -a -e 'kernel:sched_*' -e 'kernel:block_rq_*' \
            -e 'kernel:*irq_*' -e 'kernel:syscall_*'
        dd if=/disk/planted of=/dev/null bs=64k count=20 iflag=direct
        traza stop disk
        rm /disk/planted""").folder / "trace"
    io = report(traza, "io", "--comm", "dd", trace)
    assert (20, 20 << 16) in rows(io["files"], "reads", "read_bytes", file="/disk/planted")
    reads = row(io["devices"], device="vda", operation="read")
    assert reads["count"] >= 20 and reads["bytes"] == 20 << 16
    blocked = report(traza, "sched", "--comm", "dd", trace)["worst_blocked"]
    assert ("read", "vda", "disk vda") in rows(blocked, "in", "device", "waker",
                                               file="/disk/planted")
    irq = report(traza, "irq", trace)
    assert sum(each["count"] for each in irq["hard"] if "-req" in each["name"]) >= 20
    assert irq["soft"] and irq["raises"]
    assert all(each["idle_ns"] for each in report(traza, "cpu", trace)["cpus"])


@needs_tracing
def test_the_walk_through_finds_its_delay(traza):
    need("sqlite3")
    page = (ROOT / "docs/finding-a-delay.md").read_text()
    outputs = []
    for command in re.findall(r"^\$ (.*)$", page, re.MULTILINE):
        command = re.sub("^(sudo )?traza", str(traza.path), command)
        if "--begin" in command:  # The page's time is that of another run.
            time = re.search(r"Longest calls\n.*\n *\S+ \S+ +(\S+)", outputs[-1])[1]
            command = re.sub(r"--begin \S+", f"--begin {time}", command)
        outputs.append(traza.run("sh", "-ec", command).stdout)
    _, _, cpu, sched, io, events, _, after = outputs
    assert re.search(r"By process\n.*\nsqlite3 ", cpu)
    assert sched.startswith("Scheduling in slow")
    assert re.search(r"\nsqlite3 .* 202 .*/slow\.db-journal\n", io)
    assert re.match(rf"\[{time}\] .* syscall_entry_", events)
    syncs = [re.search(r"By process\n.*\n(.*)", text)[1].split()[8] for text in (io, after)]
    assert syncs == ["404", "4"]
