"""Fixtures that record kernel events on this machine, of processes that the test has started.

    trace = kernel.record(*USUAL, "--", program)     # a recording.Trace, with stdout and stderr
    trace = kernel.start("name", "-e", "kernel:sched_switch", "-p", service.pid)

When the test ends, its recordings are stopped, and nothing of theirs may be left in tracefs.
"""

import json
import os
import re
import signal

import pytest

import harness
from attaching import Service, is_running
from keeping import has_ended
from recording import LOSS_NOTICE, PROGRAMS, Talk, Trace, suspend, wait_until

# Block events come from the whole machine before they are filtered, so they are for the guest.
USUAL = ("-k", "-x", "kernel:block_*")
NO_DUMP = ("-x", "kernel:lttng_statedump_*")
# Of the program `caller`: one event for each of its seeks, and no others.
SEEKS = ("-e", "kernel:syscall_entry_lseek", *NO_DUMP)

MOUNT = "[ -d /sys/kernel/tracing/events ] || mount -t tracefs nodev /sys/kernel/tracing"


def in_tracefs(script, **options):
    """The output of a script that runs in tracefs, in a mount namespace of its own."""
    return harness.run([harness.need("unshare"), "--mount", "sh", "-ec",
                        f"{MOUNT}; cd /sys/kernel/tracing; {script}"], **options).stdout


def need_kernel():
    if os.geteuid() != 0 or not in_tracefs("echo mounted", status=None):
        pytest.skip("recording the kernel needs root, and tracefs")


class KernelTrace(Trace):
    def seeks(self):
        """The numbers of the seeks of `caller`, in the order of their times."""
        text = self.traza("print", "-e", "syscall_entry_lseek", self.path).stdout
        return list(map(int, re.findall(r"offset = (\d+)", text)))

    def check_with_babeltrace(self):
        """Babeltrace 2.0.4 prints an earlier text for an empty one, so those lines may differ."""
        theirs = self.traza.run(harness.need("babeltrace2"), "--color=never", self.path, text=False)
        ours = self.traza("print", self.path, text=False)
        assert b"did not finish" not in ours.stderr
        assert ours.stdout.count(b"\n") == theirs.stdout.count(b"\n")
        for line, other in zip(ours.stdout.split(b"\n"), theirs.stdout.split(b"\n")):
            assert line == other or b'= ""' in line
        notices = [LOSS_NOTICE.fullmatch(line) for line in theirs.stderr.splitlines()]
        assert all(notices), theirs.stderr
        assert sum(int(notice[1]) for notice in notices) == self.stats()["lost"]
        return self


class Kernel:
    """Records with a harness.Traza. The traces of start() are in folders of their names."""

    def __init__(self, traza):
        self.traza = traza
        self.count = 0
        self.ids = set()

    def trace(self, path):
        return KernelTrace(self.traza, path)

    def record(self, *words, **options):
        self.count += 1
        trace = self.trace(f"kernel{self.count}")
        result = self.traza("record", "-o", trace.path.name, *words, **options)
        trace.stdout, trace.stderr = result.stdout, result.stderr
        return trace

    def start(self, name, *words, **options):
        trace = self.trace(name)
        trace.stderr = self.traza("start", name, "-o", name, *words, **options).stderr
        self.ids.add(f"{self.facts(name)['id']:016x}")
        return trace

    def service(self, *argv):
        """An attaching.Service, such as `caller serve`."""
        return Service(Talk(self.traza.start_program(*argv, "serve", stdin=-1)).process)

    def facts(self, name):
        with open(self.traza.runtime / f"{name}.recording") as entry:
            return json.loads(entry.readline())["facts"]

    def status(self, name):
        return json.loads(self.traza("status", "--json", name).stdout)["recordings"][0]

    def stop(self, name, **options):
        return json.loads(self.traza("stop", "--json", name, **options).stdout)

    def suspend(self, name):
        pid = self.facts(name)["pid"]
        suspend(pid)

    def resume(self, name):
        os.kill(self.facts(name)["pid"], signal.SIGCONT)

    def kill(self, name):
        pid = self.facts(name)["pid"]
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: has_ended(pid))

    def instances(self):
        """Those of the recordings that start() began, or whose ids were added to `ids`."""
        names = in_tracefs("ls instances").split() if self.ids else []
        return [name for name in names if any(id in name for id in self.ids)]

    def leftovers(self):
        return self.instances() + [path.name for path in self.traza.runtime.glob("kernel-*")]

    def close(self):
        for process in self.traza.started:
            harness.end_group(process)
        for entry in self.traza.runtime.glob("*.recording"):
            if entry.stat().st_size and is_running(self.facts(entry.stem)["pid"]):
                self.resume(entry.stem)
            self.traza("stop", entry.stem, status=None)
        assert self.leftovers() == []


@pytest.fixture
def kernel(traza, sanitizer_reports):
    need_kernel()
    recorder = Kernel(traza)
    yield recorder
    recorder.close()


@pytest.fixture(scope="session")
def caller(build_once):
    """tests/programs/caller.c"""
    return build_once(PROGRAMS / "caller.c", name="caller")
