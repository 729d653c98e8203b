"""traza locks, on traces that are written byte by byte: losses, gaps and nonsense."""

import json
import random
import struct

import handmade
from lock_reports import report

KIND = "enum : u8 { mutex, rwlock, spinlock, semaphore, condition }"
FIELDS = {
    "wait": "group kind wait_ns stack holder_stack",
    "summary": "recording order futex ungrouped edges_lost",
    "module": "module",
    "group": "group kind flags acquired contended wait_ns hold_ns place stack",
    "order": "tid from from_group from_mode from_stack to to_group to_mode to_stack guard",
    "held": "tid lock group mode for_ns stack",
    "waiting": "tid lock group mode for_ns timed stack",
    "realtime": "tid group policy stack",
}


def declare(field):
    if field.endswith("stack"):
        return f"u8 _{field}_length; u64 _{field}[_{field}_length];"
    return f"{KIND if field == 'kind' else 'u64'} _{field};"


def encode(field, value):
    if field.endswith("stack"):
        return struct.pack(f"<B{len(value or ())}Q", len(value or ()), *(value or ()))
    return struct.pack("<B" if field == "kind" else "<Q", value or 0)


def write(folder, events, discarded=0, stream=0):
    """An event is its name and a dict, which may leave fields out."""
    classes = [(f"traza:lock_{name}", " ".join(map(declare, fields.split())))
               for name, fields in FIELDS.items()]
    rows = [(time, list(FIELDS).index(name),
             b"".join(encode(field, values.get(field)) for field in FIELDS[name].split()))
            for time, (name, values) in enumerate(events, 10)]
    packets = [handmade.packet([], stream, begin=1, end=1),
               handmade.packet(rows, stream, number=1, discarded=discarded)]
    return handmade.write(folder, {"stream": packets}, classes)


WAIT = ("wait", dict(group=1, wait_ns=5, stack=[0x10], holder_stack=[0x20]))
GROUP = ("group", dict(group=1, acquired=9, contended=3, wait_ns=40, hold_ns=7, stack=[0x30]))


def test_losses_and_overflow_are_stated(traza, tmp_path):
    write(tmp_path / "t", [WAIT, ("summary", dict(ungrouped=1234)), GROUP], discarded=2)
    result = report(traza, "t")
    assert (result["locks"][0]["contended"], result["locks"][0]["wait_ns"]) == (3, 40)
    assert (result["lost"], result["waits_missing"], result["overflow"]["ungrouped"]) == \
        (2, 2, 1234)
    for output in traza("locks", "t").stdout, traza("locks", "--folded", "t").stderr:
        assert "Events lost: 2." in output and "not in the trace: 2." in output
        assert "for their kind: 1,234." in output


def test_stacks_that_read_the_same_are_shown_once(traza, tmp_path):
    waits = [("wait", dict(group=1, wait_ns=ns, stack=stack))
             for ns, stack in ((20, [1, 2]), (20, [1, 3]), (30, [4]))]
    write(tmp_path / "t", [*waits, ("summary", {}), GROUP])
    text = traza("locks", "--depth", "1", "t").stdout.split("Waiters\n")[1]
    assert [line.split() for line in text.splitlines()[:2]] == \
        ["40 ns 57% 2 waits 0x1 ...".split(), "30 ns 43% 1 wait 0x4".split()]


def test_waits_whose_recording_never_ended(traza, tmp_path):
    write(tmp_path / "t", [WAIT, WAIT])
    lock, = report(traza, "t")["locks"]
    assert (lock["named_by"], lock["contended"], lock["wait_ns"], lock["acquired"]) == \
        ("address", 2, 10, None)
    assert "traza recover" in traza("locks", "t").stdout


def test_the_kernel_knows_no_acquisitions(traza, tmp_path):
    write(tmp_path / "t", [WAIT, ("summary", dict(futex=1)), GROUP])
    lock, = report(traza, "t")["locks"]
    assert (lock["contended"], lock["acquired"], lock["hold_ns"]) == (1, None, None)
    text = traza("locks", "t").stdout
    assert "Wakers" in text and "Acquired" not in text and "hold times are unknown" in text


def test_recordings_add_up_but_the_statements_of_one_do_not(traza, tmp_path):
    for name, recording in ("one", 1), ("two", 2):
        summary = ("summary", dict(recording=recording))
        write(tmp_path / name / "locks", [WAIT, summary, GROUP, summary, GROUP], stream=recording)
    lock, = report(traza, "one", "two")["locks"]
    assert (lock["acquired"], lock["waiters"][0]["count"]) == (18, 2)


def test_a_wait_that_had_ended_makes_no_deadlock(traza, tmp_path):
    for name, held_ns, count in ("raced", 10, 0), ("stuck", 30, 1):
        write(tmp_path / name, [("summary", {}), GROUP,
                                ("held", dict(tid=5, lock=1, group=1, for_ns=held_ns)),
                                ("waiting", dict(tid=5, lock=1, group=1, for_ns=20))])
        assert len(report(traza, name)["deadlocks"]) == count


def test_many_instances_of_one_inversion_are_told_once(traza, tmp_path):
    step = dict(from_group=1, to_group=1, from_stack=[1], to_stack=[2])
    write(tmp_path / "t", [("summary", dict(order=1)), GROUP] + [
        ("order", {"from": a, "to": b, **step})
        for a in range(1, 100) for b in range(1, 100) if a != b])
    result = report(traza, "t")
    assert [len(cycle["steps"]) for cycle in result["inversions"]] == [2]
    assert not result["search_cut_short"]


def test_nonsense_is_survived(traza, tmp_path):
    chance = random.Random(1)

    def value(field):
        if field.endswith("stack"):
            return [value("frame") for _ in range(chance.choice([0, 1, 3, 255]))]
        return chance.choice([0, 1, 2, 3, 4, 200] if field == "kind" else
                             [0, 1, 1, 2, 3, 8, 0x40, 1 << 48, 2**63, 2**64 - 1])

    for number in range(10):
        names = chance.choices(list(FIELDS), [9, 1, 3, 9, 9, 9, 9, 3], k=150)
        trace = write(tmp_path / str(number), [
            (name, {field: value(field) for field in FIELDS[name].split()}) for name in names])
        assert json.loads(traza("locks", "--json", trace).stdout)["locks"]
        assert traza("locks", "--top", "all", trace).stdout
