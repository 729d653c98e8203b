"""Kernel events in rings, snapshots and pieces, on a full disk, and after the recorder's death."""

import json
import random
import time

import pytest

import harness
from keeping import size_of
from kernel_recording import SEEKS
from recording import wait_until

WITH_DUMP = SEEKS[:2]


def assert_newest(trace, end, dumped=False):
    """It has the seeks before `end`, but for the oldest, which it counts as lost."""
    seeks = trace.seeks()
    assert seeks == list(range(end - len(seeks), end)) and seeks
    assert trace.stats()["lost"] == seeks[0]
    assert ("lttng_statedump_process_state" in trace.stats()["by_event"]) == dumped
    trace.check_with_babeltrace()
    return len(seeks)


def test_a_ring_keeps_what_a_snapshot_has_taken(kernel, caller):
    service = kernel.service(caller, "hop")
    trace = kernel.start("k", *WITH_DUMP, "--flight", "--buffer", "256k", "-p", service.pid)
    service.do("seeks=100")
    kernel.traza("snapshot", "k", "-o", "first")
    service.do("seeks=100")
    kernel.traza("snapshot", "k", "-o", "second")
    service.do("seeks=20000")
    kernel.traza("snapshot", "k", "-o", "third")
    assert trace.seeks() == []
    status = kernel.stop("k")
    assert assert_newest(kernel.trace("first"), 100, True) == 100
    assert assert_newest(kernel.trace("second"), 200, True) == 200
    assert 6000 < assert_newest(kernel.trace("third"), 20200, True) < 9000
    assert status["overwritten"] == 20200 - assert_newest(trace, 20200, True)
    assert status["warnings"] == []


def test_a_snapshot_of_a_channel_that_goes_to_disk(kernel, caller):
    service = kernel.service(caller, "hop")
    trace = kernel.start("k", *SEEKS, "-p", service.pid)
    service.do("seeks=5000")
    kernel.traza("snapshot", "k")
    service.do("seeks=1")
    kernel.stop("k")
    assert assert_newest(kernel.trace("k-snapshot-1"), 5000) == 5000
    assert assert_newest(trace, 5001) == 5001


@pytest.mark.parametrize("trigger, last", [
    (("app:mark",), "app:mark"),
    (("kernel:syscall_entry_fsync",), "syscall_entry_fsync"),
    (("kernel:syscall_entry_lseek", "--filter", "offset == 19999"), "syscall_entry_lseek"),
])
def test_a_snapshot_ends_with_its_trigger_under_a_flood(kernel, caller, trigger, last):
    trace = kernel.record(*SEEKS, "--buffer", "256k", "--snapshot-on", *trigger, "--", caller,
                          "hop", "seeks=20000", "mark", "sync", "seeks=20000")
    snapshot = kernel.trace(f"{trace.path.name}-snapshot-1")
    assert snapshot.events()[-1]["name"] == last
    assert_newest(snapshot, 20000)
    assert_newest(trace, 40000)
    assert "1 snapshot was taken" in trace.stderr


def test_triggers_that_come_too_soon_are_counted(kernel, caller):
    trace = kernel.record(*SEEKS, "--snapshot-on", "kernel:syscall_entry_fsync",
                          "--snapshot-interval", "1h", "--", caller, "sync", "sync", "sync")
    assert "2 events came too soon" in trace.stderr
    assert trace.stats()["by_event"] == {"syscall_entry_fsync": 3}


def test_each_piece_is_a_whole_trace_with_a_dump(kernel, caller):
    service = kernel.service(caller)
    trace = kernel.start("k", *WITH_DUMP, "--rotate", "128k", "-p", service.pid)
    service.do("seeks=6000 hop seeks=6000")
    kernel.stop("k")
    pieces = sorted(trace.path.iterdir())
    assert len(pieces) >= 3 and max(map(size_of, pieces)) <= 128 << 10
    for piece in map(kernel.trace, pieces):
        assert piece.fields("lttng_statedump_process_state", "name") == ["caller"]
    assert assert_newest(trace, 12000, True) == 12000


@pytest.mark.parametrize("words", [("--rotate", "64k", "--keep", "2"), ("--max-size", "100k"),
                                   ("--max-size", "100k", "--flight")])
def test_limits_on_size_keep_the_count(kernel, caller, words):
    service = kernel.service(caller, "hop")
    trace = kernel.start("k", *SEEKS, *words, "-p", service.pid)
    kernel.suspend("k")
    service.do("seeks=12000")
    kernel.resume("k")
    status = kernel.stop("k")
    events, lost = trace.check_with_babeltrace().counts()
    assert (events, lost) == (status["events"], status["lost"]) and events + lost == 12000
    assert size_of(trace.path) <= (128 if "--keep" in words else 100) << 10 and events > 1000
    assert trace.seeks() == list(range(events) if len(words) == 2 else range(lost, 12000))


def test_a_full_disk_leaves_a_valid_trace_that_counts_the_rest(kernel, caller):
    script = f"""mount -t tmpfs -o size=600k none small
        {kernel.traza.path} record -o small/k {' '.join(map(repr, SEEKS))} -- \
            {caller} seeks=30000 hop seeks=5000 || echo $?
        cp -r small/k ."""
    (kernel.traza.folder / "small").mkdir()
    result = kernel.traza.run(harness.need("unshare"), "--mount", "sh", "-ec", script)
    assert result.stdout == "125\n" and "No space left" in result.stderr
    events, lost = kernel.trace("k").check_with_babeltrace().counts()
    assert events + lost == 35000 and events > 0 and lost > 0


@pytest.mark.parametrize("words, command", [((), "recover"), (("--flight",), "stop"),
                                            (("--rotate", "64k"), "recover")])
def test_nothing_is_lost_when_the_recorder_is_killed(kernel, caller, words, command):
    service = kernel.service(caller)
    trace = kernel.start("k", *SEEKS, *words, "-p", service.pid)
    service.do("seeks=5000")
    wait_until(lambda: kernel.status("k")["events"] == 5000)
    kernel.kill("k")
    service.do("hop seeks=100 thread=100 fork=100")
    assert kernel.status("k")["state"] == "dead" and len(kernel.instances()) == 1
    status = json.loads(kernel.traza(command, "--json", "k").stdout)
    assert kernel.leftovers() == []
    assert (status["events"], status["lost"], status["damaged"]) == (5300, 0, False)
    assert assert_newest(trace, 5300) == 5300
    assert trace.events("--filter", "offset == 5150")[0]["comm"] == "worker"


def test_a_kill_at_any_moment_repeats_and_misses_no_event(kernel, caller):
    chance = random.Random(5)
    for name, words in enumerate([(), ("--flight",), ("--rotate", "256k")] * 2):
        service = kernel.service(caller)
        trace = kernel.start(f"k{name}", *SEEKS, *words, "-p", service.pid)
        kernel.suspend(f"k{name}")
        service.do("seeks=30000 hop seeks=30000")
        kernel.resume(f"k{name}")
        time.sleep(chance.uniform(0, 0.003))  # Any moment will do; this is while it converts.
        kernel.kill(f"k{name}")
        kernel.traza("recover")
        assert trace.seeks() == list(range(60000)) and trace.counts() == (60000, 0)


def test_recovery_elsewhere_takes_only_what_the_trace_lacks(kernel, caller):
    service = kernel.service(caller)
    trace = kernel.start("k", *SEEKS, "-p", service.pid)
    service.do("seeks=10")
    wait_until(lambda: len(trace.seeks()) == 10)
    kernel.kill("k")
    service.do("seeks=5")
    status = json.loads(kernel.traza("recover", "--json", "k", "-o", "rest").stdout)
    assert (status["events"], status["lost"], status["recovered"]) == (5, 0, 5)
    assert assert_newest(trace, 10) == 10
    rest = kernel.trace("rest").check_with_babeltrace()
    assert (rest.seeks(), rest.counts()) == (list(range(10, 15)), (5, 0))


def test_recovery_on_a_full_disk_can_be_run_again(kernel, caller):
    service = kernel.service(caller)
    trace = kernel.start("k", *SEEKS, "-p", service.pid)
    kernel.kill("k")
    service.do("seeks=30000")
    result = kernel.traza.run("sh", "-c", f"ulimit -f 600; {kernel.traza.path} recover k", status=1)
    assert "buffers are kept" in result.stderr
    kernel.traza("recover", "k")
    assert assert_newest(trace, 30000) == 30000


def test_the_kernel_half_is_recovered_without_the_other(kernel, caller):
    service = kernel.service(caller)
    trace = kernel.start("k", *SEEKS, "-p", service.pid)
    kernel.kill("k")
    service.do("seeks=10")
    next(kernel.traza.runtime.glob("pool-*")).unlink()
    kernel.traza("recover", "k", status=3)
    assert kernel.trace("k/kernel").seeks() == trace.seeks() == list(range(10))


@pytest.mark.parametrize("lost", ["k.recording", "kernel-*.plan"])
def test_instances_are_removed_even_if_their_events_cannot_be_saved(kernel, caller, lost):
    service = kernel.service(caller)
    trace = kernel.start("k", *SEEKS, "-p", service.pid)
    kernel.kill("k")
    next(kernel.traza.runtime.glob(lost)).unlink()
    result = kernel.traza("recover", status=0 if lost == "k.recording" else 3)
    assert kernel.leftovers() == []
    assert "tracefs" in result.stderr or "kernel events are missing" in result.stderr
    assert trace.counts() == (0, 0)


def test_what_a_recorder_left_is_found_without_its_runtime_folder(kernel, caller):
    """As when its container was killed."""
    def strays():
        checks = json.loads(kernel.traza("doctor", "--json").stdout)["checks"]
        return [check["cure"] for check in checks if name in check["detail"]]

    kernel.start("k", *SEEKS, "-p", kernel.service(caller).pid)
    name = f"traza-{kernel.facts('k')['id']:016x}"
    common = kernel.traza.runtime / name.replace("traza", "kernel")
    common.rename(kernel.traza.runtime / "aside")
    assert strays() == [] and "not abandoned" in kernel.traza("recover", name, status=1).stderr
    (kernel.traza.runtime / "aside").rename(common)
    kernel.kill("k")
    assert strays() == [] and "not abandoned" in kernel.traza("recover", name, status=1).stderr
    for path in kernel.traza.runtime.iterdir():
        path.unlink()
    assert [cure.endswith(f"traza recover {name}") for cure in strays()] == [True]
    kernel.traza("recover", name)
    assert kernel.instances() == []
