"""traza recover, for a recording whose recorder has died."""

import json
import os
import random
import shutil
import signal
import struct
import time

import pytest

import harness
from keeping import TINY, account, assert_nothing_left, ticks
from recording import PROGRAMS, need_namespaces, wait_until

MODES = [
    "--buffer 512k",
    "--buffer 144k --full drop",
    "--buffer 144k --flight",
    "--buffer 512k --rotate 64k --keep 2",
    "--buffer 512k --rotate 10ms",
    "--buffer 256k --flight --rotate 64k",
    "--buffer 144k --full drop --rotate 64k --max-size 150k",
]


def assert_exact(traza, path, least, most):
    """No tick is there twice or out of order, and each is read or counted."""
    stats = traza.stats(path)
    numbers = ticks(traza, path) if stats["events"] else []
    assert least <= stats["events"] + stats["lost"] <= most
    assert numbers == sorted(set(numbers))
    traza.run("babeltrace2", "-o", "dummy", path)
    assert all("complete" in metadata.read_text() for metadata in path.rglob("metadata"))
    assert_nothing_left(traza)
    return stats


@pytest.mark.parametrize("seed", range(4))
def test_kills_at_a_hundred_random_moments(traza, record, subject, seed):
    dice, counter = random.Random(seed), traza.folder / "returned"
    for _ in range(25):
        mode, victims = dice.choice(MODES), dice.choice(["recorder", "program", "both"])
        counter.write_bytes(bytes(4))
        talk, trace = record.start(*mode.split(), "--", subject, "pid", "paced", 30_000, counter,
                                   "hear", whole=False)
        program = int(talk.hear())
        time.sleep(dice.random() * 0.008)
        if victims != "recorder":
            os.kill(program, signal.SIGKILL)
            time.sleep(dice.random() * 0.002)
        if victims != "program":
            talk.process.kill()
        talk.finish(None)
        traza("recover")
        returned, = struct.unpack(harness.ORDER + "i", counter.read_bytes())
        stats = assert_exact(traza, trace.path, returned, returned + (victims != "recorder"))
        assert stats["lost"] == 0 or mode not in (MODES[0], MODES[4])
        shutil.rmtree(trace.path)


@pytest.fixture(scope="session")
def mortal(build_once):
    """The environment in which traza is killed at its Nth change of a file."""
    library = build_once(PROGRAMS / "mortal.c", link=None,
                         flags=["-D_GNU_SOURCE", "-shared", "-fPIC"])
    return lambda calls: {"LD_PRELOAD": str(library), "MORTAL_CALLS": str(calls)}


@pytest.mark.parametrize("mode", [
    "--buffer 256k --rotate 64k --keep 2",
    "--buffer 144k --flight --rotate 64k",
    "--buffer 256k --max-size 64k",
    "--buffer 144k --snapshot-on app:tick --filter n==0||n==19999 --snapshot-keep 1"
    " --snapshot-interval 0s",
])
def test_recorder_killed_at_each_change_of_a_file(traza, subject, mortal, mode):
    counter, trace = traza.folder / "returned", traza.folder / "t"
    for calls in range(1, 1000):
        counter.write_bytes(bytes(4))
        result = traza("record", "-o", "t", *mode.split(), "--", subject, "paced", 20_000, counter,
                       env=mortal(calls), status=None)
        traza("recover")
        returned, = struct.unpack(harness.ORDER + "i", counter.read_bytes())
        if returned:
            assert_exact(traza, trace, 7_000 if "max-size" in mode else returned, returned)
        assert_nothing_left(traza)
        for snapshot in traza.folder.glob("t-snapshot-*"):
            assert sum(account(traza, snapshot)) in (1, returned)
            shutil.rmtree(snapshot)
        shutil.rmtree(trace, ignore_errors=True)
        if result.returncode == 0:
            break
    assert 10 < calls < 999


def test_recover_killed_at_each_change_of_a_file(traza, box, subject, mortal):
    box.start("-c", "disk,buffer=144k", "-e", "app:tick", "--filter", "n < 25000",
              "-c", "ring,buffer=144k,full=overwrite").kill()
    traza.run(subject, "emit", 50_000)
    for folder in (traza.runtime, box.path):
        shutil.copytree(folder, traza.folder / f"saved-{folder.name}",
                        ignore=shutil.ignore_patterns("*.sock", ".room"))
    kept = set()
    for calls in range(1, 1000):
        result = traza("recover", "box", env=mortal(calls), status=None)
        traza("recover")
        kept.add(assert_exact(traza, box.path, 50_000, 50_000)["events"])
        if result.returncode == 0:
            break
        shutil.rmtree(box.path)
        for folder in (traza.runtime, box.path):
            shutil.copytree(traza.folder / f"saved-{folder.name}", folder, dirs_exist_ok=True)
    assert 10 < calls < 999 and len(kept) == 1


def test_hundred_thousand_events_outlive_their_recorder(traza, box, subject):
    box.start().kill()
    traza.run(subject, "emit", 100_000)
    assert (box.status()["state"], box.status()["events"]) == ("dead", 100_000)
    report = json.loads(traza("recover", "box", "--json").stdout)
    assert (report["recovered"], report["lost"]) == (100_000, 0)
    assert account(traza, "box") == (100_000, 0)
    assert "nothing to recover" in traza("recover").stderr
    assert "no recording 'box'" in traza("recover", "box", status=1).stderr
    assert "Nor is there a file" in traza("recover", "core.7", status=1).stderr
    assert account(traza, "box") == (100_000, 0)
    assert_nothing_left(traza)


def test_program_runs_on_and_lets_go_of_the_buffer(traza, record, box, subject):
    box.start(*TINY)
    talk = record.talk(subject, "emit", 5, "say", "one", "hear", "emit", 5, "say", "two", "hear",
                       "evaluate", "hear")
    talk.expect("one")
    box.kill()
    talk.tell()
    talk.expect("two")
    traza("recover")
    talk.tell()
    talk.expect("never")
    assert "pool-" not in open(f"/proc/{talk.pid}/maps").read()
    talk.finish()
    assert ticks(traza, "box") == list(range(10))


def test_recovery_under_busy_threads(traza, record, box, subject):
    box.start("--flight", *TINY)
    talk = record.talk(subject, "churn", 4)
    talk.expect("churning")
    wait_until(lambda: box.status()["lost"])
    box.kill()
    report = json.loads(traza("recover", "--json").stdout)
    talk.finish()
    assert report["recovered"] == account(traza, "box")[0] > 0


def test_living_recorder_is_left_alone(traza, box):
    box.start(*TINY)
    assert "is running" in traza("recover", "box", status=1).stderr
    assert "is running" in traza("recover", box.pool, status=1).stderr
    assert "nothing to recover" in traza("recover").stderr
    box.stop()


def die_halfway(traza, box, subject, *words):
    """30,000 ticks are on disk, and 1,000 more only in the buffer."""
    box.start("--full", "wait", *TINY, *words)
    traza.run(subject, "emit", 30_000)
    traza("snapshot", "box", "-o", "flushed")
    box.kill()
    traza.run(subject, "emit", 1_000)


@pytest.mark.parametrize("words", [(), ("--rotate", "64k")])
def test_output_takes_just_what_the_own_trace_lacks(traza, box, subject, words):
    die_halfway(traza, box, subject, *words)
    assert "not empty" in traza("recover", "box", "-o", "flushed", status=1).stderr
    assert "30,000 earlier events" in traza("recover", "box", "-o", "rest").stderr
    assert (account(traza, "box"), account(traza, "rest")) == ((30_000, 0), (1_000, 0))
    assert_nothing_left(traza)


def test_report_covers_all_pieces(traza, box, subject):
    die_halfway(traza, box, subject, "--rotate", "64k", "--keep", 2)
    report = json.loads(traza("recover", "--json").stdout)
    assert (report["events"], report["lost"]) == account(traza, "box")
    assert report["events"] + report["lost"] == 31_000 and report["lost"] > 0


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_buffers_are_kept_when_the_trace_is_gone(traza, box, subject, fate):
    die_halfway(traza, box, subject)
    shutil.rmtree(box.path)
    if fate == "replaced":
        (traza.folder / "flushed").rename(box.path)
    before = {path: path.read_bytes() for path in box.path.glob("*/*")}
    assert "traza recover box -o DIR" in traza("recover", "box", status=1).stderr
    traza("recover", "box", "-o", "rest")
    assert account(traza, "rest") == (1_000, 30_000)
    assert before == {path: path.read_bytes() for path in box.path.glob("*/*")}


def test_trace_whose_files_were_deleted_counts_them_as_lost(traza, box, subject):
    die_halfway(traza, box, subject)
    shutil.rmtree(box.path / "user")
    traza("recover")
    assert account(traza, "box") == (1_000, 30_000)


@pytest.mark.parametrize("tail", [b"\xc1\x1f\xfc\xc1 half a header", bytes(4096)],
                         ids=["short", "zeros"])
def test_torn_write_is_cut_back(traza, box, subject, tail):
    die_halfway(traza, box, subject)
    for stream in box.path.glob("user/default_*"):
        stream.write_bytes(stream.read_bytes() + tail)
    traza("recover")
    assert account(traza, "box") == (31_000, 0)


@pytest.mark.parametrize("again", ["rm disk/junk; $T recover", "$T recover -o rest"])
@pytest.mark.parametrize("rotation", ["", "--rotate 64k"])
def test_full_disk_keeps_the_buffers_for_another_try(traza, subject, rotation, again):
    script = f"""
        mkdir disk && mount -t tmpfs -o size=2M none disk
        $T record -o disk/t {rotation} -- sh -c '$S emit 20000; $T snapshot record-$PPID -o s
                                                 kill -9 $PPID; $S emit 100000' | cat
        cat /dev/zero >disk/junk
        $T recover; echo $?
        {again}; echo $?
        cp -r disk/t t"""
    result = traza.run(*need_namespaces(), "--mount", "sh", "-c", script,
                       env={"T": str(traza.path), "S": str(subject)})
    assert result.stdout.split() == ["1", "0"] and "The buffers are kept" in result.stderr
    assert account(traza, "t", *traza.folder.glob("rest")) == (120_000, 0)
    assert_nothing_left(traza)


def test_pool_whose_entry_is_gone_is_recovered_too(traza, box, subject):
    die_halfway(traza, box, subject)
    for path in traza.runtime.glob("box.*"):
        path.unlink()
    traza("recover")
    assert account(traza, "box") == (31_000, 0)
    assert_nothing_left(traza)


def test_hours_of_drops_after_the_last_event_are_believed(traza, box, subject):
    box.start(*TINY).kill()
    traza.run(subject, "emit", 50_000)
    dropped = box.status()["lost"]
    pool = bytearray(box.pool.read_bytes())
    at = pool.index(struct.pack(harness.ORDER + "Q", dropped), 512, 2048)
    struct.pack_into(harness.ORDER + "Q", pool, at, dropped + 10**13)
    box.pool.write_bytes(pool)
    traza("recover")
    assert sum(account(traza, "box")) == 50_000 + 10**13
