"""The sequence of LTTng 0.x's manual, on the whole of the guest's kernel."""

import json
import re
from collections import Counter

import pytest

import harness

MAILBOX = "/dev/shm/traza-0/ltt/write_event"
SERVER_LIBRARY = "/usr/lib/x86_64-linux-gnu/libmicrohttpd.so.12"
WORK = f"""echo "hello from $$" > {MAILBOX}
           dd if=/dev/zero of=/disk/ltt bs=4k count=2 conv=fsync 2>/dev/null; rm /disk/ltt"""
LINE = re.compile(r"(?P<channel>\w+)\.(?P<event>\w+): \d+\.\d{9} \(/\S+/(?P=channel)_\d\), "
                  r"(?P<pid>\d+), (?P<tgid>\d+), (?P<name>.*?), , (?P<ppid>\d+), 0x0, "
                  r"(?P<mode>MODE_UNKNOWN|USER_MODE|SYSCALL|TRAP|IRQ|SOFTIRQ)(?P<rest> { .* })?")
LEAVE = f"""ltt-disarmall -q
            while pidof write_event > /dev/null; do sleep 0.2; done
            echo to nobody > {MAILBOX}
            rm -rf /dev/shm/traza-0/ltt /root/.cache"""


def parse(text):
    lines = text.splitlines()
    assert lines[:2] + lines[-2:] == ["Trace set contains 1 traces", "", "End trace set", ""]
    return [LINE.fullmatch(line) or pytest.fail(line) for line in lines[2:-2]]


def dump(traza, trace):
    return parse(traza.run(harness.TRAZA.with_name("lttv"), "-m", "textDump", "-t", trace).stdout)


@pytest.fixture(scope="module")
def manual(guest):
    """On one CPU: the emulated ones spin while they wait for each other to patch tracepoints."""
    return guest.run(f"""
        others() {{ for n in 1 2; do echo $1 > /sys/devices/system/cpu/cpu$n/online; done; }}
        trap 'others 1' EXIT
        others 0
        echo $$ > shell
        ltt-armall
        lttctl -C -w $PWD/trace1 trace1
        {WORK}
        su nobody -c 'echo intruder > {MAILBOX}' 2> refusal || true
        lttctl -D trace1
        lttctl -C -w $PWD/trace2 -o channel.kernel.overwrite=1 trace2
        {WORK}
        traza status --json trace2 > hybrid
        lttctl -D -w $PWD/trace2 trace2
        lttctl -C -w $PWD/trace3 -o channel.all.overwrite=1 trace3
        {WORK}
        traza status --json trace3 > flight
        lttctl -D -w $PWD/trace3 trace3
        lttv -m textDump -t $PWD/trace1 > dump
        lttv-gui > address &
        until [ -s address ]; do kill -0 $!; sleep 0.2; done
        wget -q -O shown "$(cat address)api/trace"
        kill $!
        wait $!
        {LEAVE}""", install=[SERVER_LIBRARY], timeout=600)


@pytest.mark.parametrize("name", ["trace1", "trace2", "trace3"])
def test_each_mode_has_the_whole_story(traza, manual, name):
    shell = (manual.folder / "shell").read_text().strip()
    events = dump(traza, manual.folder / name)
    assert {"kernel", "mm", "ext4", "jbd2", "block", "task_state", "userspace"} \
        <= {event["channel"] for event in events}
    assert [(e["event"], e["rest"]) for e in events if e["channel"] == "userspace"] \
        == [("event", f' {{ text = "hello from {shell}" }}')]
    sync, = (e for e in events if e["event"] == "syscall_entry_fsync" and e["name"] == "dd")
    assert (sync["tgid"], sync["ppid"], sync["mode"]) == (sync["pid"], shell, "SYSCALL")
    assert {"USER_MODE", "TRAP", "IRQ", "SOFTIRQ"} <= {event["mode"] for event in events}


def test_the_guest_prints_its_trace_and_tells_of_losses(traza, manual):
    assert len(parse((manual.folder / "dump").read_text())) \
        == traza.stats(manual.folder / "trace1")["events"]
    assert re.fullmatch(r"Armed \d+ kernel events.\n", manual.stdout)
    assert len(re.findall(r"Recorded .* lost", manual.stderr)) == 3
    assert "Permission denied" in (manual.folder / "refusal").read_text()


def test_the_viewer_opens_the_last_trace(manual):
    assert json.loads((manual.folder / "shown").read_text())["paths"] == ["/job/work/trace3"]


def test_rings_are_where_the_options_say(manual):
    def rings(name):
        status = json.loads((manual.folder / name).read_text())["recordings"][0]
        return [c["name"] for c in status["channels"] if c["full"] == "overwrite"]

    assert rings("hybrid") == ["flight-kernel"] and len(rings("flight")) == 8
    files = {path.name[:-2] for path in (manual.folder / "trace2/kernel").iterdir()}
    assert {"flight-kernel", "processes"} <= files and "kernel" not in files


def test_arming_reaches_a_running_trace(traza, guest):
    result = guest.run(f"""
        lttctl -c -o channel.all.enable=0 -o channel.processes.enable=1 -o channel.net.enable=1 \\
            -o channel.lockdep.enable=1 late
        ltt-armall -q
        /bin/busybox true
        lttctl -s late
        /bin/ping -c 1 127.0.0.1 > /dev/null
        ltt-armall -q -l -n -i
        /bin/ping -c 1 127.0.0.1 > /dev/null
        ltt-disarmall -q
        /bin/ping -c 1 127.0.0.1 > /dev/null
        lttctl -p late
        lttctl -d -w trace late
        {LEAVE}""", timeout=600)
    events = dump(traza, result.folder / "trace")
    counts = Counter(event["event"] for event in events)
    assert (counts["net_dev_xmit"], counts["net_dev_queue"], counts["sched_switch"]) == (4, 2, 0)
    programs = "".join(e["rest"] for e in events if e["event"] == "sched_process_exec")
    assert programs.count("/bin/ping") == 2 and "/bin/busybox" not in programs
    assert counts["lttng_statedump_process_state"] > 0
    assert result.stdout == "" and "-i adds nothing" in result.stderr
