"""Channels, and rings: what they keep, and that they count the rest exactly."""

import collections
import re

import pytest

from keeping import TINY, account, ticks
from recording import wait_until


def by_channel(result):
    return {channel["name"]: channel["events"] for channel in result["channels"]}


@pytest.mark.parametrize("words, counts", [
    ("-c a -e app:tick -c b -e app:*", {"a": 10, "b": 1}),
    ("-c a -e app:* -c b -e app:tick", {"a": 11, "b": 0}),
    ("-c a -e app:tick --filter n<3 -c b", {"a": 3, "b": 8}),
    ("-c a -x app:tick -c b", {"a": 1, "b": 10}),
    ("-e app:self -c b -e app:tick", {"default": 1, "b": 10}),
    ("-x app:self -c a -e app:tick --filter n<3 -c b", {"a": 3, "b": 7}),
    ("--filter n>=4 -c a -e app:tick --filter n<6 -c b", {"a": 2, "b": 4}),
])
def test_event_goes_to_the_first_channel_that_wants_it(traza, box, subject, words, counts):
    box.start(*TINY, *words.split())
    traza.run(subject, "emit", 10, "self", "one")
    assert by_channel(box.status()) == counts
    box.stop()
    assert account(traza, "box") == (sum(counts.values()), 0)


@pytest.mark.parametrize("words, message", [
    ("-c a -c a", "two channels called 'a'"),
    ("-c a/b", "starts with its name"),
    ("-c ,buffer=1M", "starts with its name"),
    ("-c a,full=overwrit", "did you mean 'overwrite'"),
    ("-c a,size=1M", "neither buffer=SIZE nor full=MODE"),
    ("-c a,buffer=0", "more than 0"),
    ("-c a,buffer=lots", "lots"),
    (" ".join(f"-c c{number}" for number in range(9)), "at most 8 channels"),
    ("--flight --full drop", "give one or the other"),
    ("--snapshot-on app:self --full drop", "saves rings"),
    ("--snapshot-keep 3", "need --snapshot-on"),
    ("--keep 3", "--rotate"),
    ("--rotate 1k", "at least 64k"),
    ("--rotate soon", "neither a size"),
    ("--max-size 1k", "at least 64k"),
])
def test_wrong_option_is_explained_and_leaves_nothing(traza, subject, words, message):
    assert message in traza("record", "-o", "t", *words.split(), "--", subject, status=2).stderr
    assert not list(traza.folder.iterdir()) and not list(traza.runtime.glob("pool-*"))


@pytest.mark.parametrize("noise", ["overwrite", "drop"])
def test_a_million_noisy_events_crowd_out_no_vital_one(traza, box, subject, noise):
    box.start("-c", "vital,buffer=144k", "-e", "app:self", "-c", f"noise,buffer=144k,full={noise}")
    box.suspend()
    traza.run(subject, *["emit", 10_000, "self", "vital"] * 100)
    box.resume()
    box.stop()
    read, lost = account(traza, "box")
    assert read + lost == 1_000_100 and lost > 900_000
    assert traza.stats("box")["by_event"]["app:self"] == 100


def test_hybrid_writes_rare_events_as_they_come_and_the_ring_at_the_end(traza, record, subject):
    talk, trace = record.start("-c", "rare", "-e", "app:self", "-c", "busy,full=overwrite", *TINY,
                               "--", subject, "emit", 100_000, "self", "rare", "say", "ok", "hear")
    talk.expect("ok")
    wait_until(lambda: trace.stats()["events"])
    assert trace.stats()["by_event"] == {"app:self": 1}
    talk.finish()
    assert sum(trace.counts()) == 100_001 and ticks(traza, trace.path)[-1] == 99_999


@pytest.mark.parametrize("count", [0, 100, 18_000, 1_000_000])
def test_ring_keeps_the_newest_events_and_counts_the_rest(traza, record, subject, count):
    trace = record("--flight", *TINY, "--", subject, "emit", count)
    read, lost = trace.counts()
    assert read + lost == count and read >= min(count, 13_000)
    assert (lost == 0) == (count <= 18_000)
    if count:
        assert ticks(traza, trace.path) == list(range(lost, count))
    if lost:
        assert f"{lost:,} lost" in trace.stderr and "overwritten" in trace.stderr


@pytest.mark.parametrize("size, threads", [("144k", 3), ("144k", 40), ("1M", 8)])
def test_ring_counts_exactly_with_many_threads_and_processes(traza, record, subject, size, threads):
    each = 200_000 // threads
    trace = record("--flight", "--buffer", size, "--", "sh", "-c",
                   f'for i in 1 2 3 4; do "$0" flood {threads} {each} & done; wait', subject)
    assert sum(trace.counts()) == 4 * threads * each
    numbers = collections.defaultdict(list)
    for line in traza("print", trace.path).stdout.splitlines():
        numbers[re.search(r"tid = (\d+)", line)[1]].append(int(re.search(r" n = (\d+)", line)[1]))
    assert numbers and all(own == sorted(set(own)) for own in numbers.values())


def test_status_counts_a_ring_while_it_turns(traza, box, subject):
    box.start("--flight", *TINY)
    traza.run(subject, "emit", 100_000)
    status = box.status()
    assert status["events"] + status["lost"] == 100_000 and status["overwritten"] == status["lost"]
    box.stop()
    assert account(traza, "box") == (status["events"], status["lost"])


def test_scopes_are_not_paired_across_overwritten_events(record, subject):
    trace = record("--flight", *TINY, "--", subject, "pinned-scope", 100_000)
    assert trace.fields("app:work_begin", "ms") == [1]
    scope, = trace.stats()["scopes"]
    assert (scope["count"], scope["unmatched_begins"], scope["unmatched_ends"]) == (0, 1, 2)


def test_scopes_are_paired_across_the_chunks_of_a_ring(record, subject):
    scope, = record("--flight", "--", subject, "pinned-scope", 100_000).stats()["scopes"]
    assert (scope["count"], scope["unmatched_begins"], scope["unmatched_ends"]) == (2, 0, 0)


def test_ring_gets_back_the_chunks_of_processes_that_die_in_an_event(traza, box, subject):
    box.start("--flight", *TINY)
    for _ in range(4):  # One for each chunk.
        traza.run(subject, "children-die-in-event", 1, status=None)

    def records_again():
        before = box.status()["dropped"]
        traza.run(subject, "emit", 50_000)
        return box.status()["dropped"] == before

    wait_until(records_again)
    box.stop()
    assert ticks(traza, "box")[-1] == 49_999
