"""Records programs/locking with --locks, and reads the raw events of the trace."""

import functools
import re
from collections import defaultdict

import pytest

from harness import ROOT, need, run

SOURCES = sorted((ROOT / "tests/programs/locking").glob("*.c"))
OVERFLOWS = ("ungrouped", "forgotten", "displaced", "untracked", "stacks_lost", "modules_lost",
             "edges_lost", "states_lost", "unseen")


def build_locker(build_once, *flags):
    return build_once(SOURCES[0], name="locker", link=None, flags=[
        *SOURCES[1:], "-D_GNU_SOURCE", "-fomit-frame-pointer", "-fno-ipa-icf",
        "-fno-unroll-loops", "-fasynchronous-unwind-tables", *flags])


@pytest.fixture(scope="session")
def locker(build_once):
    return build_locker(build_once)


@functools.cache
def symbols(path):
    lines = run([need("nm"), "--print-size", "--defined-only", path]).stdout
    return [(int(start, 16), int(size, 16), name) for start, size, name in
            re.findall(r"^(\w+) (\w+) \w ([^.\s]+)", lines, re.MULTILINE)]


def plain(value):
    return value["labels"][0] if isinstance(value, dict) else value


class Locks:
    """The events of a trace by their short names, with frames as the names of symbols."""

    def __init__(self, traza, trace="trace", output=""):
        self.said = {name: int(number) for name, number in
                     re.findall(r"^(\S+) (\d+)$", output, re.MULTILINE)}
        self.events = defaultdict(list)
        for event in traza.events(trace):
            self.events[event["name"].removeprefix("traza:lock_")].append(
                {"tid": event.get("tid"), **{k: plain(v) for k, v in event["fields"].items()}})
        self.summary = self.events["summary"][-1]
        self.modules = {module["module"]: module["path"] for module in self.events["module"]}
        self.groups = {group["group"]: group for group in self.events["group"]}

    def name(self, frame, back=1):
        address = frame % 2**48 - back
        path = self.modules.get(frame >> 48, "")
        return next((name for start, size, name in (symbols(path) if "/" in path else [])
                     if start <= address < start + size), "?")

    def names(self, stack):
        return [self.name(frame) for frame in stack]

    def variable(self, group):
        return self.name(self.groups[group]["place"], back=0)

    def static(self, name):
        group, = (group for group in self.groups if self.variable(group) == name)
        return self.groups[group]

    def made_in(self, function):
        group, = (group for group in self.groups.values()
                  if not group["place"] and function in self.names(group["stack"]))
        return group

    def waits(self, group):
        return [wait for wait in self.events["wait"] if wait["group"] == group["group"]]

    @property
    def overflows(self):
        return {name: self.summary[name] for name in OVERFLOWS if self.summary[name]}


def record(traza, *command, options=("--locks",), **run_options):
    result = traza("record", *options, "-o", "trace", "--", *command, **run_options)
    locks = Locks(traza, output=result.stdout)
    locks.result = result
    return locks
