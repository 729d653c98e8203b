"""What the lock library has summed reaches the trace, however the recording ends."""

import json
import os
import random
import signal
import subprocess

import pytest

from locking import Locks


def start(traza, program, step, *options):
    return traza.start("record", "--locks", *options, "-o", "trace", "--", program, step,
                       stdin=subprocess.PIPE)


def serve(recorder):
    """Has the program take its lock a thousand times, and gives its pid."""
    recorder.stdin.write("\n")
    recorder.stdin.flush()
    return int(recorder.stdout.readline().split()[1])


def only_recording(traza):
    recording, = json.loads(traza("status", "--json").stdout)["recordings"]
    return recording["name"]


def check_deadlock(locks, pid):
    def told(events):
        return sorted((locks.variable(event["group"]), event["mode"], event["tid"] == pid,
                       locks.names(event["stack"])[:1]) for event in events)

    assert locks.static("steady")["acquired"] == 1234
    assert told(locks.events["held"]) == [("left", "exclusive", True, ["deadlock"]),
                                          ("right", "shared", False, ["right_then_left"])]
    assert told(locks.events["waiting"]) == [("left", "exclusive", False, ["use"]),
                                             ("right", "exclusive", True, ["deadlock"])]
    assert {event["lock"] for event in locks.events["held"]} == \
        {event["lock"] for event in locks.events["waiting"]}
    assert {event["comm"] for event in locks.events["held"]} == {"locker", "second"}


@pytest.mark.parametrize("ending", ["signal", "program", "recorder", "both", "both, elsewhere"])
def test_a_stuck_program(traza, locker, ending):
    recorder = start(traza, locker, "deadlock")
    pid = int(recorder.stdout.readline().split()[1])
    if ending == "signal":
        recorder.terminate()
    elif ending != "program":
        recorder.kill()
        recorder.wait()
    if ending not in ("signal", "recorder"):
        os.kill(pid, signal.SIGKILL)
    recorder.wait()
    if ending not in ("signal", "program"):
        traza("recover", *["-o", "other"] * ("elsewhere" in ending))
    check_deadlock(Locks(traza, "other" if "elsewhere" in ending else "trace"), pid)
    assert not list(traza.runtime.glob("locks-*"))


def test_a_snapshot_has_the_totals_so_far(traza, locker):
    recorder = start(traza, locker, "serve", "--flight")
    serve(recorder)
    traza("snapshot", only_recording(traza), "-o", "early")
    serve(recorder)
    recorder.communicate()
    assert Locks(traza, "early").static("steady")["acquired"] == 1000
    assert Locks(traza).static("steady")["acquired"] == 2000


def test_each_piece_has_the_totals_so_far(traza, locker):
    traza("record", "--locks", "--rotate", "50ms", "-o", "trace", "--", locker, "kinds")
    pieces = sorted((traza.folder / "trace").iterdir())
    counts = [sum(group["contended"] for group in Locks(traza, piece).groups.values())
              for piece in pieces if piece.is_dir()]
    assert len(counts) > 1 and counts == sorted(counts) and counts[-1] == 63
    traza("record", "--locks", "--force", "-o", "trace", "--", locker)
    assert not pieces[-1].exists()


def test_the_program_outlives_the_recording(traza, locker):
    recorder = start(traza, locker, "serve")
    serve(recorder)
    traza("stop", only_recording(traza))
    serve(recorder)
    recorder.communicate()
    assert recorder.returncode == 0
    assert Locks(traza).static("steady")["acquired"] == 1000
    assert not list(traza.runtime.glob("locks-*"))


def test_in_the_background(traza, locker):
    fifo = traza.folder / "fifo"
    os.mkfifo(fifo)
    traza("start", "job", "--locks", "-o", "trace", "--", "sh", "-c", f"{locker} deadlock > fifo",
          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with open(fifo) as output:
        pid = int(output.readline().split()[1])
    try:
        traza("stop", "job")
    finally:
        os.kill(pid, signal.SIGKILL)
    locks = Locks(traza)
    check_deadlock(locks, pid)
    assert all(event["alive"] for event in locks.events["waiting"])


def test_a_scribble_harms_neither_side(traza, locker):
    recorder = traza.start("record", "--order", "-o", "trace", "--", locker, "serve", "readers",
                           "one_address", "orders", "odd_stacks", stdin=subprocess.PIPE)
    serve(recorder)
    ledger, = traza.runtime.glob("locks-*")
    with open(ledger, "r+b") as file:
        for at in range(64, ledger.stat().st_size - 512, 4096 + 64):
            file.seek(at)
            file.write(random.Random(at).randbytes(512))
    recorder.communicate()
    assert recorder.returncode == 0
    assert traza.stats("trace")["by_event"]["traza:lock_summary"] == 1
