"""What the tests of rings, snapshots, pieces and recovery share."""

import json
import os
import re
import signal

import pytest

import harness
from recording import process_status, suspend, wait_until

TINY = ("--buffer", "144k")


def ticks(traza, *paths):
    """The numbers of the app:tick events, in the order of their times."""
    text = traza("print", "-e", "app:tick", *paths).stdout
    return list(map(int, re.findall(r"{ n = (\d+) }", text)))


def account(traza, *paths):
    """Events read and lost, of finished traces that babeltrace2 reads and counts alike."""
    result = traza("stats", "--json", *paths)
    stats = json.loads(result.stdout)
    assert "did not finish" not in result.stderr
    theirs = traza.run(harness.need("babeltrace2"), *paths, text=False)
    assert theirs.stdout.count(b"\n") == stats["events"]
    assert sum(map(int, re.findall(rb"discarded (\d+) event", theirs.stderr))) == stats["lost"]
    return stats["events"], stats["lost"]


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def has_ended(pid):
    """All of its threads have, so its locks are free."""
    try:
        return process_status(pid)["State"][0] == "Z" and len(os.listdir(f"/proc/{pid}/task")) == 1
    except (FileNotFoundError, ProcessLookupError):
        return True


def assert_nothing_left(traza):
    assert {path.name for path in traza.runtime.iterdir()} <= {"gate"}
    assert not list(traza.folder.rglob(".*"))


class Box:
    """The background recording `box`, of all programs, to the folder of that name."""

    def __init__(self, traza):
        self.traza = traza
        self.path = traza.folder / "box"
        self.pid = None

    def start(self, *words):
        self.traza("start", "box", "-o", "box", *words)
        self.pid = self.status()["pid"]
        return self

    def status(self):
        return json.loads(self.traza("status", "--json", "box").stdout)["recordings"][0]

    @property
    def pool(self):
        pool, = self.traza.runtime.glob("pool-*")
        return pool

    def suspend(self):
        suspend(self.pid)

    def resume(self):
        os.kill(self.pid, signal.SIGCONT)

    def kill(self):
        if self.pid and not has_ended(self.pid):
            os.kill(self.pid, signal.SIGKILL)
            wait_until(lambda: has_ended(self.pid))
        self.pid = None

    def stop(self, **options):
        return self.traza("stop", "box", **options)


@pytest.fixture
def box(traza):
    recording = Box(traza)
    yield recording
    recording.kill()
