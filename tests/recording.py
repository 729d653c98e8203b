"""Fixtures that record programs. Every trace that they record is held against babeltrace2."""

import os
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

import harness

PROGRAMS = harness.ROOT / "tests/programs"
SUBJECT = sorted((PROGRAMS / "subject").glob("*.c"))
SUBJECT_FLAGS = ["-D_GNU_SOURCE", "-Wno-unused-parameter"]
LOSS_NOTICE = re.compile(rb"WARNING: Tracer discarded (\d+) events? between .*")
NOBODY = 65534

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")


def need_namespaces():
    """The start of a command that runs as root of a user namespace. Skips if there can be none."""
    words = [harness.need("unshare"), "--user", "--map-root-user"]
    if harness.run([*words, "--mount", "--pid", "--fork", "true"], status=None).returncode:
        pytest.skip("this user cannot make namespaces")
    return words


def wait_until(condition):
    """For what no pipe can tell."""
    deadline = time.monotonic() + harness.TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def process_status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.strip() for name, value in (line.split(":", 1) for line in lines)}


def suspend(pid):
    """Threads run on for a while after SIGSTOP has been sent."""
    def runs(task):
        try:
            return process_status(task)["State"][0] not in "TZ"
        except (FileNotFoundError, ProcessLookupError):
            return False

    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: not any(map(runs, os.listdir(f"/proc/{pid}/task"))))


class Talk:
    """A running process, and the lines that go to and from it."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid

    def hear(self):
        line, fd = b"", self.process.stdout.fileno()
        while not line.endswith(b"\n"):
            assert select.select([fd], [], [], harness.TIMEOUT)[0], "no line came"
            byte = os.read(fd, 1)
            assert byte, f"the output has ended: {self.process.stderr.read()}"
            line += byte
        return line.decode().strip()

    def expect(self, line):
        assert self.hear() == line

    def tell(self):
        os.write(self.process.stdin.fileno(), b"\n")

    def wait(self, status=0):
        """Waits for the process alone, with its input still open."""
        assert self.process.wait(harness.TIMEOUT) == status

    def finish(self, status=0):
        """Closes its input, and waits until nobody holds its outputs."""
        self.stdout, self.stderr = self.process.communicate(timeout=harness.TIMEOUT)
        assert status in (None, self.process.returncode), self.stderr
        return self


class Trace:
    def __init__(self, traza, path):
        self.traza = traza
        self.path = traza.folder / path

    def events(self, *words):
        return self.traza.events(*words, self.path)

    def fields(self, name, field=None):
        """The fields of each event of that name, or one of them."""
        found = [event["fields"] for event in self.events("-e", name)]
        return [fields[field] for fields in found] if field else found

    def column(self, name, field):
        """One integer field of many events, quickly."""
        text = self.traza("print", "--format", "json", "-e", name, self.path).stdout
        return list(map(int, re.findall(rf'"fields":[^\n]*?"{field}":(-?\d+)', text)))

    def stats(self):
        return self.traza.stats(self.path)

    def counts(self):
        """Events read, and events lost."""
        stats = self.stats()
        return stats["events"], stats["lost"]

    def check_with_babeltrace(self):
        """It prints the same text, complains of nothing, and counts the same losses."""
        theirs = self.traza.run(harness.need("babeltrace2"), "--color=never", self.path, text=False)
        ours = self.traza("print", self.path, text=False)
        if ours.stdout != theirs.stdout:
            self.traza.same_as_babeltrace(self.path)
        notices = [LOSS_NOTICE.fullmatch(line) for line in theirs.stderr.splitlines()]
        assert all(notices), theirs.stderr
        if notices or ours.stderr:
            assert sum(int(notice[1]) for notice in notices) == self.stats()["lost"]


class Recorder:
    """record(OPTIONS..., "--", CMD...) gives a Trace, which has the recorder's outputs too."""

    def __init__(self, traza):
        self.traza = traza
        self.traces = []
        self.count = 0

    def trace(self, path=None, whole=True):
        """A trace that is checked when the test ends, unless it is not meant to be whole."""
        self.count += 1
        trace = Trace(self.traza, path or f"trace{self.count}")
        if whole:
            self.traces.append(trace)
        return trace

    def __call__(self, *words, whole=True, **options):
        trace = self.trace(whole=whole)
        result = self.traza("record", "-o", trace.path.name, *words, **options)
        trace.stdout, trace.stderr = result.stdout, result.stderr
        return trace

    def start(self, *words, whole=True, **options):
        """Returns a Talk with the recorder, and so with its command; and the Trace."""
        trace = self.trace(whole=whole)
        return self.talk(self.traza.path, "record", "-o", trace.path.name, *words, **options), trace

    def talk(self, *argv, **options):
        return Talk(self.traza.start_program(*argv, **{"stdin": subprocess.PIPE, **options}))

    def pools(self):
        return list(self.traza.runtime.glob("pool-*"))


@pytest.fixture
def record(traza):
    recorder = Recorder(traza)
    yield recorder
    for trace in recorder.traces:
        trace.check_with_babeltrace()


@pytest.fixture(scope="session")
def subject(build_once):
    """tests/programs/subject, which takes its arguments as steps."""
    return build_once(SUBJECT[0], name="subject", flags=[*SUBJECT[1:], *SUBJECT_FLAGS])
