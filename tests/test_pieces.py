"""Long recordings: --max-size, --rotate and --keep."""

import shutil

import pytest

from keeping import TINY, account, size_of, ticks
from recording import wait_until


def pieces(path):
    return sorted(path.glob("piece-*"))


@pytest.mark.parametrize("steps", [("emit", 300_000), ("crowd", 40, 100)])
def test_max_size_ends_the_recording_and_not_the_command(traza, record, subject, steps):
    trace = record("--max-size", "64k", "--buffer", "256k", "--", subject, *steps,
                   "emit", 20_000, "say", "done")
    assert trace.stdout == "done\n" and "--max-size" in trace.stderr
    assert 56 << 10 < size_of(trace.path) <= 64 << 10


def test_max_size_counts_what_the_buffer_still_held(traza, box, subject):
    box.start("--max-size", "64k")
    box.suspend()
    traza.run(subject, "emit", 1_000_000)
    box.resume()
    wait_until(lambda: box.status()["state"] == "finished")
    assert "--max-size" in box.stop().stderr
    read, lost = account(traza, "box")
    assert read + lost == 1_000_000 and ticks(traza, "box") == list(range(read))
    assert size_of(box.path) <= 64 << 10


def test_max_size_keeps_the_newest_of_a_ring(traza, record, subject):
    trace = record("--flight", "--buffer", "1M", "--max-size", "256k", "--",
                   subject, "emit", 500_000)
    read, lost = trace.counts()
    assert read > 20_000 and ticks(traza, trace.path) == list(range(lost, 500_000))
    assert size_of(trace.path) <= 256 << 10


@pytest.mark.parametrize("words, emitted", [
    (("--", "emit", 50_000), 50_000),
    (("--", "flood", 8, 5_000), 40_000),
    (("--", "crowd", 200, 20), 4_000),
    (("--flight", "--", "emit", 100_000), 100_000),
])
def test_each_piece_is_a_whole_trace_within_its_size(traza, record, subject, words, emitted):
    cut = words.index("--") + 1
    trace = record("--rotate", "64k", "--buffer", "256k", *words[:cut], subject, *words[cut:])
    counts = [account(traza, piece) for piece in pieces(trace.path)]
    assert len(counts) > 1 and all(size_of(piece) <= 64 << 10 for piece in pieces(trace.path))
    assert sum(map(sum, counts)) == sum(trace.counts()) == emitted


@pytest.mark.parametrize("limit, count", [(("--keep", 1), 1), (("--keep", 3), 3),
                                          (("--max-size", "300k"), None)])
def test_old_pieces_are_removed_and_counted_as_lost(traza, record, subject, limit, count):
    trace = record("--rotate", "64k", *limit, "--", subject, "emit", 200_000)
    read, lost = trace.counts()
    assert ticks(traza, trace.path) == list(range(lost, 200_000)) and f"{lost:,}" in trace.stderr
    assert len(pieces(trace.path)) == count or 200 << 10 < size_of(trace.path) <= 300 << 10
    assert [account(traza, piece)[1] for piece in pieces(trace.path)] == \
        [lost] + [0] * (len(pieces(trace.path)) - 1)


def test_rotation_by_time_makes_no_empty_piece(traza, box, subject):
    box.start("--rotate", "20ms", "--keep", 3, *TINY)
    for number in range(2, 6):
        traza.run(subject, "self", number, "sleep", 50)
        wait_until((box.path / f"piece-{number:06}").exists)
    box.stop()
    assert [piece.name[-1] for piece in pieces(box.path)] == ["3", "4", "5"]
    assert [account(traza, piece) for piece in pieces(box.path)] == [(1, 2), (1, 0), (0, 0)]


def test_finished_piece_can_be_moved_away_while_recording(traza, box, subject):
    box.start("--rotate", "64k", "--keep", 2, "--full", "wait", *TINY)
    traza.run(subject, "emit", 10_000)
    wait_until(lambda: box.status()["buffer_used"] == 0)
    (box.path / "piece-000001").rename(traza.folder / "moved")
    assert account(traza, "moved")[0] > 5_000
    traza.run(subject, "emit", 50_000)
    box.stop()
    assert len(pieces(box.path)) == 2 and sum(account(traza, "box")) == 60_000


def test_force_replaces_all_pieces(traza, subject):
    for count in (100_000, 5):
        traza("record", "-o", "t", "--force", "--rotate", "64k", "--keep", 3, "--",
              subject, "emit", count)
    assert account(traza, "t") == (5, 0)


def test_trace_that_is_deleted_while_recording_is_not_called_whole(traza, box, subject):
    box.start(*TINY)
    shutil.rmtree(box.path)
    assert "it was deleted" in box.stop(status=1).stderr
