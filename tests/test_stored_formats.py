"""Traces and pools of earlier versions keep opening. Never make a sample anew: add another.

Each sample here has the trace `finished`, what babeltrace2 printed of it, and in `run` the files
of the recording `box`, whose recorder was killed before it wrote an event to `unfinished`. Both
are of the same program. test_recover_files.py and test_kernel_record.py have the other samples.
"""

import json
import sys

import pytest

from harness import ROOT
from keeping import account

little_endian = pytest.mark.skipif(sys.byteorder != "little", reason="the pools are little-endian")


def unpack(traza, name):
    traza.run("tar", "-xf", ROOT / f"tests/samples/{name}.tar.xz", "--no-same-owner")
    traza.run("cp", "-a", "--sparse=always", "run/.", traza.runtime)
    entry = traza.runtime / "box.recording"
    entry.write_text(entry.read_text().replace("/srv/", f"{traza.folder}/"))


def only_lock(traza, trace):
    lock, = json.loads(traza("locks", "--json", trace).stdout)["locks"]
    return lock


def payloads(traza, trace):
    return [(event["name"], event["fields"]) for event in traza.events(trace)]


@pytest.mark.parametrize("name", ["locks-1", "standin-1"])
def test_a_trace_prints_as_it_always_did(traza, name):
    unpack(traza, name)
    assert traza("print", "finished", text=False).stdout == \
        (traza.folder / "finished.txt").read_bytes()


def test_locks_keep_their_names_without_the_program(traza):
    unpack(traza, "locks-1")
    lock = only_lock(traza, "finished")
    assert (lock["name"], lock["acquired"], lock["contended"]) == ("table_lock", 6, 3)
    assert [(frame["function"], frame["line"]) for frame in lock["holders"][0]["frames"]] == \
        [("keep_it", 18), ("main", 28)]


@little_endian
def test_a_lock_ledger_is_recovered(traza):
    unpack(traza, "locks-1")
    traza("recover", "box")
    assert account(traza, "unfinished")[1] == 0
    # What the version that made the sample recovered, while the program was there to name frames.
    then, = json.loads((traza.folder / "recovered.json").read_text())["locks"]
    lock = only_lock(traza, "unfinished")
    assert (lock["acquired"], lock["contended"]) == (6, 3)
    for key in ("wait_ns", "hold_ns", "owner_changes"):
        assert lock[key] == then[key] > 0
    # libc's own frames follow, unless this machine has the very libc by which to know them.
    frames = [frame["address"] for frame in then["holders"][0]["frames"]]
    assert [frame["address"] for frame in lock["holders"][0]["frames"]][:len(frames)] == frames
    assert list(traza.runtime.glob("*-*")) == []


@little_endian
def test_a_pool_of_the_stand_in_is_recovered(traza):
    unpack(traza, "standin-1")
    traza("recover", "box")
    assert account(traza, "unfinished") == (241, 0)
    assert payloads(traza, "unfinished") == payloads(traza, "finished")
    assert traza.events("unfinished")[0]["ts"] == 1798203386240368246
