"""Recording when things die, stop, interrupt or go wrong. The program is never the one to pay."""

import mmap
import os
import random
import signal
import struct

import pytest

import harness
from recording import process_status, wait_until

SMALL = ("--buffer", "256k")
KILLED = 128 + signal.SIGKILL


def returned(path):
    return struct.unpack(harness.ORDER + "i", path.read_bytes())[0]


def test_program_killed_at_random_moments_leaves_every_finished_event(record, subject, tmp_path):
    moments = random.Random(1)
    for _ in range(100):
        trace = record("--buffer", "1M", "--", subject, "doomed", moments.randint(1, 200), "count",
                       status=KILLED)
        read, lost = trace.counts()
        assert lost == 0 and read - returned(tmp_path / "count") in (0, 1)


def test_killed_programs_cost_a_living_one_nothing(record, subject, tmp_path):
    script = 'for i in $(seq 20); do "$0" doomed ${i}0 count$i; done & "$0" flood 2 50000; wait'
    trace = record(*SMALL, "--", "sh", "-c", script, subject)
    stats = trace.stats()
    finished = sum(returned(path) for path in tmp_path.glob("count*"))
    assert (stats["by_event"]["app:flood"], stats["lost"]) == (100_000, 0)
    assert finished <= stats["by_event"]["app:tick"] <= finished + 20


def test_chunks_of_processes_that_die_in_an_event_are_freed(record, subject):
    trace = record(*SMALL, "--", subject, "children-die-in-event", 40, "emit", 50_000)
    assert trace.counts() == (50_040, 0)


def test_recording_ends_while_a_process_is_stopped_in_an_event(record, subject):
    script = '"$0" pid emit 1000 stop-in-event emit 5 say alive & read _'
    talk, trace = record.start("--", "sh", "-c", script, subject)
    pid = int(talk.hear())
    wait_until(lambda: process_status(pid)["State"].startswith("T"))
    talk.tell()
    talk.wait()
    assert trace.counts() == (1000, 0)
    os.kill(pid, signal.SIGCONT)
    talk.expect("alive")


def test_recording_ends_while_a_thread_is_inside_an_event(record, subject):
    talk, trace = record.start("--", "sh", "-c", 'exec 3<&0; "$0" "$@" <&3 & read _ <"$FIFO"',
                               subject, "emit", 7, "hear-in-event", "emit", 100_000, "pid", "hear",
                               env={"FIFO": make_fifo(record)})
    talk.expect("halfway")
    (record.traza.folder / "fifo").write_text("\n")
    talk.wait()
    talk.tell()
    assert talk.hear().isdigit() and trace.counts() == (7, 0)


def make_fifo(record):
    os.mkfifo(record.traza.folder / "fifo")
    return "fifo"


def test_program_lets_go_of_the_buffer_when_the_recording_ends(record, subject):
    talk, trace = record.start("--", subject, "emit", 1, "daemon", "emit", 1, "hear", "emit", 1,
                               "evaluate", "pid", "hear")
    talk.wait()
    talk.tell()
    talk.expect("never")
    with open(f"/proc/{talk.hear()}/maps") as maps:
        assert "pool-" not in maps.read()
    talk.finish()


@pytest.mark.parametrize("attempt", range(5))
def test_recording_ends_under_busy_threads(record, subject, attempt):
    talk, trace = record.start(*SMALL, "--duration", f"{20 + 7 * attempt}ms", "--", subject,
                               "churn", 4, "say", "alive")
    talk.expect("churning")
    wait_until(lambda: not record.pools())
    assert talk.finish().stdout == "alive\n" and trace.stats()["lost"] == 0


@pytest.mark.parametrize("mode", ["wait", "drop"])
def test_program_outlives_a_killed_recorder(traza, record, subject, mode):
    talk, trace = record.start(*SMALL, "--full", mode, "--", subject, "emit", 5, "say", "ready",
                               "hear", "flood", 4, 100_000, "child", "fork", "say", "alive")
    talk.expect("ready")
    wait_until(lambda: trace.counts() == (5, 0))
    talk.process.kill()
    talk.wait(-signal.SIGKILL)
    assert talk.finish(None).stdout == "alive\n"
    assert "its recorder did not finish it" in traza("print", trace.path).stderr
    assert record("--", subject, "emit", 3).counts() == (3, 0)


def test_every_trace_opens_after_both_are_killed_at_random_moments(traza, record, subject):
    moments = random.Random(2)
    for _ in range(100):
        talk, trace = record.start(*SMALL, "--", subject, "say", "ready", "classes", 50, "emit",
                                   moments.randint(0, 60_000), "say", "now", "emit", 60_000, "hear",
                                   whole=False)
        talk.expect("ready")
        talk.expect("now")
        harness.end_group(talk.process)
        talk.finish(None)
        result = traza("stats", "--json", trace.path, status=None)
        assert result.returncode in (0, 3) and '"lost":0,' in result.stdout
        for pool in record.pools():
            pool.unlink()


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_event_in_a_handler_that_interrupts_events(record, subject, depth):
    trace = record("--", subject, "emit", 1, "nest", depth, "emit", 1)
    assert trace.counts() == (depth + 3, 0)
    assert sorted(trace.fields("app:nested", "depth")) == list(range(depth))
    assert trace.fields("app:tick", "n") == [0, 1, 2]


def test_fifth_nested_event_is_counted_as_lost(record, subject):
    assert record("--", subject, "nest", 4, "emit", 1).counts() == (5, 1)


@pytest.mark.parametrize("depth", [1, 3])
def test_longjmp_out_of_events_leaks_no_chunk(record, subject, depth):
    trace = record(*SMALL, "--", subject, "jump", depth, 200, "emit", 50_000)
    assert trace.counts() == (50_200, 0)
    assert trace.column("app:tick", "n") == list(range(50_200))


@pytest.mark.parametrize("place", ["above", "below"])
def test_handlers_on_an_alternate_stack(record, subject, place):
    trace = record(*SMALL, "--", subject, *["alternate-stack", place, 2, "emit", 10] * 20)
    assert trace.counts() == (20 * 14, 0)
    assert trace.fields("app:tick", "n") == list(range(20 * 12))


def test_hail_of_signals_whose_handlers_emit(record, subject):
    trace = record(*SMALL, "--", subject, "hail", 300_000)
    alarms = int(trace.stdout)
    assert alarms > 0 and trace.counts() == (300_000 + alarms, 0)
    assert trace.column("app:handler", "n") == list(range(alarms))


def test_handler_that_forks_in_an_event(record, subject):
    trace = record("--", subject, "emit", 3, "fork-in-event", "exit", "emit", 3)
    assert trace.fields("app:tick", "n") == list(range(6))
    assert len(trace.fields("app:nested")) == 1 and trace.fields("app:self", "role") == ["child"]


def test_child_that_returns_into_its_parents_event_records_as_itself(record, subject):
    trace = record("--", subject, "emit", 3, "fork-in-event", "return", "emit", 3)
    assert trace.fields("app:tick", "n") == list(range(6))
    events = trace.events()
    assert len([event for event in events if event["pid"] != events[0]["pid"]]) == 1


def test_events_are_no_cancellation_points(record, subject):
    assert record(*SMALL, "--", subject, "cancelled", 100_000).counts() == (100_000, 0)


def start_churn(record, subject, **options):
    talk, trace = record.start(*SMALL, "--", subject, "emit", 10, "churn", 3, "flood", 2, 30_000,
                               "child", "fork", "say", "alive", **options)
    talk.expect("churning")
    return talk, trace


@pytest.mark.parametrize("filler", [b"\0", b"\xff", b"\x7f", None],
                         ids=["zeros", "ones", "sevens", "random"])
def test_overwritten_pool_harms_nobody_and_is_reported(traza, record, subject, filler):
    """An event that is being written or saved at that moment may be spoilt."""
    talk, trace = start_churn(record, subject, whole=False)
    with open(record.pools()[0], "r+b") as file:
        size = os.fstat(file.fileno()).st_size
        file.write(filler * size if filler else random.Random(3).randbytes(size))
    assert talk.finish(None).stdout == "alive\n" and talk.process.returncode in (0, 125)
    assert "something overwrote the shared buffer" in talk.stderr
    assert traza("stats", trace.path, status=None).returncode in (0, 3)


@pytest.mark.parametrize("seed", range(6))
def test_scattered_scribbles_harm_nobody(traza, record, subject, seed):
    """Half go to words that are in use. A scribble inside a payload can spoil its packet."""
    chance = random.Random(seed)
    talk, trace = start_churn(record, subject, whole=False)
    with open(record.pools()[0], "r+b") as file, mmap.mmap(file.fileno(), 0) as pool:
        words = memoryview(pool).cast("I")
        used = [i for i, word in enumerate(words[:-65536]) if word]
        for _ in range(10 * 3 ** seed):
            at = chance.choice(used) if chance.random() < 0.5 else chance.randrange(len(words))
            words[at] = chance.choice([0, 0xffffffff, words[at] ^ 1 << chance.randrange(32)])
        words.release()
    assert talk.finish(None).stdout == "alive\n" and talk.process.returncode in (0, 125)
    assert traza("stats", trace.path, status=None).returncode in (0, 3)


@pytest.mark.parametrize("name", ["pool-*", "gate"])
def test_recorder_survives_a_truncated_file(traza, record, subject, name):
    """The program would not: the manual says so. This one emits no more."""
    talk, trace = record.start("--", subject, "emit", 5, "say", "ready", "hear")
    talk.expect("ready")
    wait_until(lambda: trace.counts() == (5, 0))
    os.truncate(next(traza.runtime.glob(name)), 0)
    assert talk.finish(None).process.returncode in (0, 125)
    assert trace.counts() == (5, 0) and not record.pools()
    assert record("--", subject, "emit", 3).counts() == (3, 0)


def test_recording_goes_on_when_its_pool_is_unlinked(record, subject):
    talk, trace = record.start(*SMALL, "--", subject, "say", "ready", "hear", "emit", 50_000,
                               "child", "fork")
    talk.expect("ready")
    record.pools()[0].unlink()
    talk.finish()
    assert trace.counts() == (50_001, 0)


def test_scribbled_gate_harms_nobody(traza, record, subject):
    talk, _ = start_churn(record, subject)
    with open(traza.runtime / "gate", "r+b") as gate:
        gate.write(random.Random(4).randbytes(16384))
    assert talk.finish().stdout == "alive\n"
    assert record("--", subject, "emit", 3).counts() == (3, 0)


@pytest.mark.parametrize("generation", [2**32 - 5, 2**32 - 3, 2**32 - 1])
def test_generation_may_wrap(traza, record, subject, generation):
    traza.run(subject)
    with open(traza.runtime / "gate", "r+b") as gate:
        gate.write(struct.pack(harness.ORDER + "I", generation))
    assert record("--", subject, "emit", 3).counts() == (3, 0)
