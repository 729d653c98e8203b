"""Snapshots, by hand and set off by an event."""

import json
import re
import signal
import struct

import pytest

import harness
from keeping import TINY, account, assert_nothing_left, ticks
from recording import need_namespaces, process_status, suspend, wait_until

HYBRID = ("-c", "rare,buffer=144k", "-e", "app:self", "-c", "busy,buffer=144k,full=overwrite")
HOLD_EXPIRES = 384 + 16  # In struct traza_pool.


def numbered(traza):
    return sorted(path.name for path in traza.folder.glob("*-snapshot-*"))


def test_snapshot_by_hand_leaves_the_ring_as_it_is(traza, box, subject):
    box.start("--flight", *TINY)
    traza.run(subject, "emit", 100_000)
    reply = json.loads(traza("snapshot", "box", "-o", "first", "--json").stdout)
    read, lost = account(traza, "first")
    assert (reply["events"], reply["lost"]) == (read, lost)
    assert ticks(traza, "first") == list(range(lost, 100_000))
    assert "box-snapshot-1" in traza("snapshot", "box").stderr
    box.stop()
    assert account(traza, "box-snapshot-1") == account(traza, "box") == (read, lost)
    assert_nothing_left(traza)


def test_snapshot_overwrites_nothing_unasked(traza, box, subject):
    box.start("--flight", *TINY)
    traza("snapshot", "box", "-o", "s")
    assert account(traza, "s") == (0, 0)
    traza.run(subject, "emit", 5)
    assert "--force" in traza("snapshot", "box", "-o", "s", status=1).stderr
    assert "recorded to" in traza("snapshot", "box", "-o", "box", "--force", status=1).stderr
    traza("snapshot", "box", "-o", "s", "--force")
    assert account(traza, "s") == (5, 0)

    # Neither refusal leaves the ring held.
    traza.run(subject, "emit", 100_000)
    assert box.status()["dropped"] == 0


def test_snapshots_by_hand_under_a_flood_have_no_hole(traza, record, subject):
    talk, trace = record.start("--flight", "--buffer", "256k", "--", subject, "emit", 100_000,
                               "say", "on", "emit", 2_000_000_000)
    talk.expect("on")
    for name in "abc":
        traza("snapshot", f"record-{talk.pid}", "-o", name)
    talk.process.terminate()
    talk.finish(143)
    for name in "abc":
        read, lost = account(traza, name)
        assert read > 20_000 and ticks(traza, name) == list(range(lost, lost + read))


@pytest.mark.parametrize("steps", [("emit", 3_000_000), ("relay", 4, 300_000)])
def test_snapshot_ends_with_its_trigger_however_fast_the_program_writes(traza, record, subject,
                                                                        steps):
    trace = record("--buffer", "512k", "--snapshot-on", "app:tick", "--filter", "n == 500000",
                   "--", subject, *steps)
    assert numbered(traza) == ["trace1-snapshot-1"]
    read, lost = account(traza, "trace1-snapshot-1")
    numbers = ticks(traza, "trace1-snapshot-1")
    assert read + lost == 500_001 and numbers[-10_000:] == list(range(490_001, 500_001))
    assert sum(trace.counts()) == (3_000_000 if steps[0] == "emit" else 1_200_000)


def test_service_keeps_what_follows_a_trigger(traza, box, subject):
    box.start("--buffer", "1M", "--snapshot-on", "app:self")
    box.suspend()
    traza.run(subject, "emit", 500_000, "self", "trigger", "emit", 25_000)
    box.resume()
    assert "dropped" not in box.stop().stderr
    read, lost = account(traza, "box-snapshot-1")
    assert read + lost == 500_001 and read > 90_000
    assert ticks(traza, "box-snapshot-1") == list(range(lost, 500_000))
    assert ticks(traza, "box")[-100_000:] == list(range(425_000, 525_000))


def test_duration_of_a_scope_sets_one_off(traza, record, subject):
    record("--snapshot-on", "app:work", "--filter", "$duration > 300ms", "--",
           subject, "work", 0, "work", 1, "emit", 3, "work", 310, "emit", 3, "work", 0)
    assert numbered(traza) == ["trace1-snapshot-1"]
    assert account(traza, "trace1-snapshot-1") == (9, 0)
    assert traza.events("trace1-snapshot-1")[-1]["name"] == "app:work_end"


def test_trigger_that_no_channel_selects_is_in_its_snapshot(traza, record, subject):
    record("-e", "app:tick", "--snapshot-on", "app:self", "--", subject, "emit", 2, "self", "now")
    assert [event["name"] for event in traza.events("trace1-snapshot-1")] == \
        ["app:tick", "app:tick", "app:self"]


def test_only_the_newest_snapshots_are_kept(traza, box, subject):
    box.start(*TINY, "--snapshot-on", "app:self", "--snapshot-keep", 2, "--snapshot-interval", "0s")
    traza("snapshot", "box")
    for taken in range(2, 7):
        traza.run(subject, "self", "trigger")
        wait_until(lambda: box.status()["snapshots"] == taken)
        if taken == 3:
            (traza.folder / "box-snapshot-3/notes").write_text("mine")
    box.stop()
    assert numbered(traza) == [f"box-snapshot-{number}" for number in (1, 3, 5, 6)]
    assert [path.name for path in (traza.folder / "box-snapshot-3").iterdir()] == ["notes"]
    assert account(traza, "box-snapshot-6") == (5, 0)


def test_triggers_that_come_too_soon_are_counted(traza, record, subject):
    trace = record("--snapshot-on", "app:tick", "--snapshot-interval", "1h", "--",
                   subject, "emit", 10, "sleep", 50, "emit", 10)
    assert numbered(traza) == ["trace1-snapshot-1"] and ticks(traza, "trace1-snapshot-1") == [0]
    assert re.search(r"\b19\b", trace.stderr) and trace.counts() == (20, 0)


def test_trigger_counts_again_after_the_interval(traza, box, subject):
    box.start(*TINY, "--snapshot-on", "app:self", "--snapshot-interval", "50ms")
    traza.run(subject, "self", "first")
    wait_until(lambda: box.status()["snapshots"])
    traza.run(subject, "sleep", 60, "self", "second")
    box.stop()
    assert numbered(traza) == ["box-snapshot-1", "box-snapshot-2"]


def test_snapshots_of_an_earlier_recording_are_not_overwritten(traza, subject):
    words = ("-o", "t", "--snapshot-on", "app:self", "--", subject)
    traza("record", *words, "self", "old")
    (traza.folder / "t").rename(traza.folder / "moved")
    assert "t-snapshot-1 is in the way" in traza("record", *words, status=125).stderr
    traza("record", "--force", *words)
    assert numbered(traza) == []


def test_hybrid_snapshot_has_both_channels(traza, record, subject):
    record(*HYBRID, "--snapshot-on", "app:self", "--filter", 'role == "trigger"', "--", subject,
           "self", "early", "emit", 100_000, "self", "trigger", "emit", 100_000, "self", "late")
    read, lost = account(traza, "trace1-snapshot-1")
    events = traza.events("trace1-snapshot-1")
    assert read + lost == 100_002 and events[-2]["fields"] == {"n": 99_999}
    assert [events[0]["fields"]["role"], events[-1]["fields"]["role"]] == ["early", "trigger"]


@pytest.mark.parametrize("mode", ["wait", "drop"])
def test_trigger_in_a_flooded_channel_that_goes_to_disk(traza, record, subject, mode):
    record("-c", f"disk,buffer=144k,full={mode}", "-e", "app:tick", "-c", "ring,full=overwrite",
           "--snapshot-on", "app:tick", "--filter", "n == 100000", "--", subject, "emit", 300_000,
           whole=False)
    assert sum(account(traza, "trace1-snapshot-1")) == 100_001
    if mode == "wait":
        assert ticks(traza, "trace1-snapshot-1")[-10_000:] == list(range(90_001, 100_001))


def test_stopped_recorder_in_a_hold_costs_later_events_but_not_the_snapshot(traza, record, subject):
    talk, trace = record.start(*TINY, "--snapshot-on", "app:self", "--", subject, "say", "ready",
                               "hear", "emit", 50_000, "self", "now", "emit", 50_000, "say", "done")
    talk.expect("ready")
    suspend(talk.pid)
    talk.tell()
    talk.expect("done")
    talk.process.send_signal(signal.SIGCONT)
    assert "kept for a snapshot" in talk.finish().stderr
    assert sum(trace.counts()) == 100_001 and sum(account(traza, "trace1-snapshot-1")) == 50_001
    assert traza.events("trace1-snapshot-1")[-1]["name"] == "app:self"


def let_hold_expire(box):
    with box.pool.open("r+b") as pool:
        pool.seek(HOLD_EXPIRES)
        pool.write(struct.pack(harness.ORDER + "Q", 1))


def test_snapshot_whose_hold_ran_out_says_so_and_counts_exactly(traza, box, subject):
    box.start(*TINY, "--snapshot-on", "app:self")
    box.suspend()
    traza.run(subject, "self", "trigger", "emit", 50_000)
    let_hold_expire(box)
    traza.run(subject, "emit", 50_000)
    box.resume()
    assert "ends later than the event" in box.stop(status=None).stderr
    assert sum(account(traza, "box-snapshot-1")) == sum(account(traza, "box")) == 100_001


@pytest.mark.parametrize("expired", [False, True])
def test_dead_recorder_holds_a_ring_only_for_a_while(traza, box, subject, expired):
    box.start(*TINY, "--snapshot-on", "app:self").kill()
    traza.run(subject, "emit", 50_000, "self", "trigger", "emit", 50_000)
    if expired:
        let_hold_expire(box)
    traza.run(subject, "emit", 50_000)
    traza("recover")
    assert sum(account(traza, "box")) == 150_001
    assert ("app:self" in traza.stats("box")["by_event"]) != expired


def test_process_that_is_stopped_in_an_event_holds_up_no_snapshot(traza, record, box, subject):
    box.start("--flight", *TINY)
    talk = record.talk(subject, "emit", 5, "stop-in-event")
    wait_until(lambda: process_status(talk.pid)["State"][0] == "T")
    traza.run(subject, "emit", 100_000)
    traza("snapshot", "box", "-o", "s")
    box.stop()
    assert sum(account(traza, "s")) == sum(account(traza, "box")) == 100_005
    assert ticks(traza, "s")[:5] == list(range(5))


def test_snapshot_that_cannot_be_written_is_reported_and_the_recording_goes_on(traza, subject):
    script = """
        mkdir disk && mount -t tmpfs -o size=300k none disk
        $T record -o disk/t --buffer 144k --snapshot-on app:self -- sh -c '
            $S emit 100000; cat /dev/zero >disk/junk; $S self trigger emit 100000; rm disk/junk'
        ls -A disk; cp -r disk/t t"""
    result = traza.run(*need_namespaces(), "--mount", "sh", "-c", script,
                       env={"T": str(traza.path), "S": str(subject)})
    assert re.search("a snapshot failed: .*No space left", result.stderr)
    assert result.stdout == "t\n" and sum(account(traza, "t")) == 200_001
