"""traza recover, for copies of a pool, pools of another boot, and core dumps."""

import gzip
import os
import shutil
import signal
import struct
import sys
import tarfile
from pathlib import Path

import pytest

import harness
from keeping import TINY, account, assert_nothing_left, ticks

VERSION, BOOT = 8, 40  # In struct traza_pool_shape.
CHUNKS = 4 * (36 << 10)  # The end of a pool with the smallest buffer.


@pytest.fixture
def copy(traza, box, subject):
    """The pool of a ring with 50,000 ticks, from a machine of which nothing else is left."""
    box.start("--flight", *TINY).kill()
    traza.run(subject, "emit", 50_000)
    path = Path(shutil.copy(box.pool, traza.folder / "copy"))
    traza("recover")
    box.path.rename(traza.folder / "original")
    return path


def test_copied_pool_gives_the_same_trace_and_is_left_as_it_is(traza, copy):
    before = copy.read_bytes()
    copy.chmod(0o400)
    traza("recover", copy, "-o", "t")
    assert "trace-2" in traza("recover", "copy").stderr
    assert traza.events("t") == traza.events() == traza.events("original")
    assert sum(account(traza, "t")) == 50_000 and copy.read_bytes() == before


def test_old_copy_does_not_touch_a_trace_that_went_on(traza, box, subject):
    box.start("--flight", *TINY)
    traza.run(subject, "self", "early")
    shutil.copy(box.pool, traza.folder / "copy")
    traza.run(subject, "emit", 50_000)
    box.stop()
    before = account(traza, "box")
    traza("recover", "copy")
    assert traza.stats()["by_event"] == {"app:self": 1} and account(traza, "box") == before


def test_copy_completes_an_unfinished_trace_and_nothing_is_saved_twice(traza, box, subject):
    box.start("--flight", *TINY).kill()
    traza.run(subject, "emit", 50_000)
    traza("recover", shutil.copy(box.pool, traza.folder / "copy"))
    counts = account(traza, "box")
    assert "Recovered 0 events" in traza("recover", "box").stderr
    assert account(traza, "box") == counts and sum(counts) == 50_000


@pytest.mark.parametrize("missing", [8_001, 50_000, CHUNKS - 1_000, CHUNKS])
def test_pool_that_is_cut_short_gives_every_whole_event(traza, copy, missing):
    os.truncate(copy, copy.stat().st_size - missing)
    result = traza("recover", copy, "-o", "t", status=3)
    assert "cut short" in result.stderr and "overwrote" not in result.stderr
    read, lost = account(traza, "t")
    assert read + lost == 50_000 and read >= account(traza, "original")[0] - missing // 8 - 1
    assert not read or set(ticks(traza, "t")) < set(ticks(traza, "original"))


def test_wiped_page_gives_no_false_events(traza, copy):
    with copy.open("r+b") as pool:
        pool.seek(-CHUNKS + 8192, os.SEEK_END)
        pool.write(bytes(4096))
    traza("recover", copy, "-o", "t", status=3)
    assert sum(account(traza, "t")) == 50_000
    assert set(ticks(traza, "t")) < set(ticks(traza, "original"))


@pytest.mark.parametrize("mode", ["drop", "overwrite"])
def test_scopes_are_not_paired_across_what_a_pool_has_lost(traza, box, subject, mode):
    box.start("--full", mode, *TINY).kill()
    traza.run(subject, "around", 8_000)
    with box.pool.open("r+b") as pool:
        pool.seek(-CHUNKS + 8192, os.SEEK_END)
        pool.write(bytes(4096))
    traza("recover", status=3)
    scope, = traza.stats("box")["scopes"]
    assert (scope["count"], scope["unmatched_begins"], scope["unmatched_ends"]) == (0, 1, 1)


@pytest.mark.parametrize("change, message", [
    (lambda pool: b"", "neither a pool nor a core dump"),
    (lambda pool: b"some notes\n", "neither a pool nor a core dump"),
    (lambda pool: Path(sys.executable).read_bytes(), "neither a pool nor a core dump"),
    (lambda pool: gzip.compress(pool, 1), "unpack it first"),
    (lambda pool: pool[:100_000], "cut short before its first event"),
    (lambda pool: pool[:8] + bytes(4096), "header is damaged"),
    (lambda pool: pool[7::-1] + pool[8:], "other byte order"),
    (lambda pool: pool[:VERSION] + struct.pack(harness.ORDER + "I", 99) + pool[VERSION + 4:],
     "a newer traza"),
])
def test_file_that_cannot_be_recovered_is_explained(traza, copy, change, message):
    copy.write_bytes(change(copy.read_bytes()))
    assert message in traza("recover", copy, "-o", "t", status=1).stderr
    assert not (traza.folder / "t").exists()


def test_what_is_no_file_is_explained(traza):
    os.mkfifo(traza.folder / "pipe")
    assert "is a pipe" in traza("recover", "pipe", status=1).stderr
    assert "is a folder" in traza("recover", traza.folder, status=1).stderr
    assert "No such file" in traza("recover", "./absent", status=1).stderr
    assert "name one" in traza("recover", "a", "b", "-o", "t", status=2).stderr


def test_programs_leave_a_pool_of_another_boot_alone(traza, box, subject):
    box.start("--flight", *TINY).kill()
    traza.run(subject, "emit", 100)
    with box.pool.open("r+b") as pool:
        pool.seek(BOOT)
        pool.write(struct.pack(harness.ORDER + "Q", 1))
    before = box.pool.read_bytes()
    assert traza.run(subject, "emit", 50_000, "evaluate").stdout == "never\n"
    assert box.pool.read_bytes() == before
    traza("recover")
    assert account(traza, "box") == (100, 0)
    assert_nothing_left(traza)


def dump_core(traza, record, subject, maker, mask):
    """Of a process that has emitted 50,000 ticks."""
    if maker == "kernel" and Path("/proc/sys/kernel/core_pattern").read_text() != "core\n":
        maker = "gcore"  # The kernel's dumps go elsewhere here.
    talk = record.talk("sh", "-c", 'ulimit -c unlimited; exec "$@"', "sh",
                       subject, "emit", 50_000, "say", "ready", "hear")
    talk.expect("ready")
    Path(f"/proc/{talk.pid}/coredump_filter").write_text(mask)
    if maker == "gcore":
        traza.run(harness.need("gcore"), "-o", "core", talk.pid, env={"DEBUGINFOD_URLS": ""})
    else:
        talk.process.send_signal(signal.SIGABRT)
    talk.finish(None)
    core, = traza.folder.glob("core*")
    return core


@pytest.mark.parametrize("maker", ["kernel", "gcore"])
def test_core_dump_gives_the_last_events(traza, record, box, subject, maker):
    box.start("--flight", *TINY)
    core = dump_core(traza, record, subject, maker, "0x3f")
    traza("recover", core, "-o", "t")
    traza("recover", core)
    box.stop()
    read, lost = account(traza, "t")
    assert ticks(traza, "t") == list(range(lost, 50_000)) and read > 13_000
    assert traza.events("t") == traza.events() == traza.events("box")
    os.truncate(core, 20_000)
    assert "cut short" in traza("recover", core, status=1).stderr


def test_core_dump_with_two_pools_gives_both(traza, record, box, subject):
    box.start("--flight", *TINY)
    other, _ = record.start("-a", "-c", "a,buffer=1M,full=overwrite", "-c", "b,buffer=144k")
    other.process.stderr.readline()
    core = dump_core(traza, record, subject, "kernel", "0x3f")
    other.process.terminate()
    other.finish()
    result = traza("recover", core, "-o", "t")
    read, lost = account(traza, "t")
    assert read + lost == 100_000 and f"Recovered {read:,} events to t; {lost:,}" in result.stderr


def test_core_dump_without_the_pool_says_how_to_get_one(traza, record, box, subject):
    box.start("--flight", *TINY)
    core = dump_core(traza, record, subject, "kernel", "0x33")
    assert "coredump_filter" in traza("recover", core, status=1).stderr


@pytest.mark.skipif(sys.byteorder != "little", reason="the sample's pool is little-endian")
def test_stored_formats_keep_opening(traza):
    """The sample is of version 1 of the trace, the pool and the entry. Never make it anew."""
    with tarfile.open(harness.ROOT / "tests/samples/format-1.tar.xz") as sample:
        for member in filter(tarfile.TarInfo.isfile, sample):
            path = traza.folder / member.name
            if member.name.startswith("run/"):
                path = traza.runtime / path.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(sample.extractfile(member).read())
            path.chmod(0o600)
    entry = traza.runtime / "box.recording"
    entry.write_text(entry.read_text().replace("/srv/", f"{traza.folder}/"))

    assert account(traza, "finished") == (39, 4) and ticks(traza, "finished") == [0, 1, 2]
    first = traza.events("finished")[0]
    assert (first["ts"], first["fields"]["sql"]) == (1798193052745948121, "SELECT a")
    assert traza.stats("unfinished")["by_event"] == {"app:self": 1}

    assert "Recovered 27 events" in traza("recover", "box").stderr
    assert account(traza, "unfinished") == (28, 0)
    assert ticks(traza, "unfinished") == [0, 1, 2, 3, 4] * 2
    events = traza.events("unfinished")
    assert [event["fields"]["role"] for event in events if event["name"] == "app:self"] == \
        ["saved", "unsaved"]
    assert events[-1]["ts"] == 1798193054212211514
    assert_nothing_left(traza)
