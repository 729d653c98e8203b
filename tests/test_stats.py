"""traza stats: counts, losses, and the pairing of scopes, on traces whose answers are known."""

import random
import struct

import pytest

import handmade
from handmade import START, TICK, packet, tick

CLASSES = [
    TICK,
    ("db:commit_begin", "u64 _n;", "traza:scope_begin"), ("db:commit_end", "", "traza:scope_end"),
    ("net:call_begin", "u64 _id;", "traza:begin"), ("net:call_end", "s32 _id;", "traza:end"),
]


def enter(time, n=0):
    return (time, 1, struct.pack("<Q", n))


def leave(time):
    return (time, 2, b"")


def call(time, id):
    return (time, 3, struct.pack("<Q", id))


def answer(time, id):
    return (time, 4, struct.pack("<i", id))


def write(tmp_path, *threads, classes=CLASSES[:3], **env):
    """Each thread is a list of events, or (events, options of the packet), in its own file."""
    threads = [thread if isinstance(thread, tuple) else (thread, {}) for thread in threads]
    streams = {f"s{id}": [packet(events, id, **{"tid": id + 1, **options})]
               for id, (events, options) in enumerate(threads)}
    return handmade.write(tmp_path / "t", streams, classes, **env)


def summary(traza, *words, **options):
    keys = ("count", "total_ns", "max_ns", "unmatched_begins", "unmatched_ends")
    return {scope["name"]: tuple(scope[key] for key in keys)
            for scope in traza.stats(*words, **options)["scopes"]}


def test_counts_and_rates(traza, tmp_path):
    stats = traza.stats(write(tmp_path, [tick(0), enter(5), leave(9), tick(2 * 10**9)]))
    assert stats["by_event"] == {"app:tick": 2, "db:commit_begin": 1, "db:commit_end": 1}
    assert [stats[key] for key in ("events", "lost", "first_ts", "duration_ns", "rate")] == \
        [4, 0, START, 2 * 10**9, 2]


def test_text(traza, tmp_path):
    write(tmp_path, [tick(0), enter(1000), leave(2500), enter(3000), tick(2 * 10**9)],
          ([], dict(begin=0, end=9, discarded=15)), events_cut=2)
    assert traza("stats", "t").stdout == """\
Trace   t, 287 B
Start   2026-03-01 14:03:27.000000000
Events  5 in 2.00 s, 2.50/s
Lost    15 events (75% of all)
Cut     2 events, to 32 KiB

Event            Count  Share    Rate
app:tick             2  40.0%     1/s
db:commit_begin      2  40.0%     1/s
db:commit_end        1  20.0%  0.50/s

Scope      Count    Total     Mean      p50      p99      Max  No end
db:commit      1  1.50 us  1.50 us  1.50 us  1.50 us  1.50 us       1
"""


def test_a_trace_with_no_events(traza, tmp_path):
    trace = write(tmp_path)
    assert "Events  0\n" in traza("stats", trace).stdout
    stats = traza.stats(trace)
    assert (stats["events"], stats["first_ts"], stats["by_event"]) == (0, None, {})


def test_scopes_pair_by_thread_and_nesting(traza, tmp_path):
    trace = write(tmp_path, [enter(0), enter(10), leave(13), leave(100)],
                  [leave(1), enter(11), leave(31), enter(40)])
    assert summary(traza, trace) == {"db:commit": (3, 123, 100, 1, 1)}


def test_begins_pair_by_process_and_first_field(traza, tmp_path):
    trace = write(tmp_path, [call(0, 1), call(1, 2), call(2, 3)], [answer(11, 2), answer(100, 1)],
                  ([answer(5, 3)], dict(pid=2)), classes=CLASSES)
    assert summary(traza, trace) == {"net:call": (2, 110, 100, 1, 1)}


def test_no_pair_spans_a_loss(traza, tmp_path):
    trace = write(tmp_path, [enter(0), call(1, 7)], [enter(2), leave(52)],
                  ([leave(20), answer(21, 7), enter(30), leave(33)], dict(tid=1, gap=1)),
                  classes=CLASSES)
    assert summary(traza, trace) == {"db:commit": (2, 53, 50, 1, 1), "net:call": (0, 0, 0, 1, 1)}


def test_no_pair_spans_damage(traza, tmp_path):
    content = [packet([enter(0)]), b"junk", packet([leave(90), enter(91), leave(93)], number=2)]
    trace = handmade.write(tmp_path / "t", {"s": content}, CLASSES[:3])
    assert summary(traza, trace, status=3) == {"db:commit": (1, 2, 2, 1, 1)}


def test_filters_choose_scopes_by_either_half(traza, tmp_path):
    trace = write(tmp_path, [enter(0, n=1), leave(10), enter(20, n=2), leave(20_000_020)])
    assert summary(traza, "--filter", "n == 1", trace) == {"db:commit": (1, 10, 10, 0, 0)}
    slow = ["--filter", "$duration > 10ms"]
    assert summary(traza, *slow, trace)["db:commit"][:2] == (1, 20_000_000)
    assert summary(traza, "-e", "app:tick", trace) == {}
    for words in (slow, [*slow, "--begin=+1ms"]):
        event, = traza.events(*words, trace)
        assert (event["name"], event["duration_ns"]) == ("db:commit_end", 20_000_000)


def test_percentiles_are_within_one_percent(traza, tmp_path):
    generator = random.Random(5)
    durations = [int(generator.lognormvariate(12, 2)) for _ in range(5000)]
    events, now = [], 0
    for duration in durations:
        events += [enter(now), leave(now := now + duration)]
    scope, = traza.stats(write(tmp_path, events))["scopes"]
    durations.sort()
    assert (scope["total_ns"], scope["max_ns"]) == (sum(durations), durations[-1])
    assert scope["p50_ns"] == pytest.approx(durations[2499], rel=0.01)
    assert scope["p99_ns"] == pytest.approx(durations[4949], rel=0.01)


def test_begins_that_never_end_are_given_up_and_counted(traza, tmp_path):
    events = [call(n, n) for n in range(600_000)] + [answer(600_000, 0), answer(600_001, 599_999)]
    trace = write(tmp_path, events, classes=CLASSES)
    assert summary(traza, trace) == {"net:call": (1, 2, 2, 599_999, 1)}


def test_more_scopes_left_open_than_packets_can_leave_over(traza, tmp_path):
    events = [enter(n) for n in range(300_000)] + [leave(300_000)]
    trace = write(tmp_path, events, ([], dict(begin=0, end=9, discarded=15)))
    assert summary(traza, trace) == {"db:commit": (1, 1, 1, 299_999, 0)}
    assert traza.stats(trace)["lost"] == 15


def test_pairing_on_all_cores_agrees_with_pairing_in_order(traza, tmp_path):
    generator = random.Random(8)
    classes = CLASSES[:3] + [("b_begin", "", "traza:scope_begin"), ("b_end", "", "traza:scope_end")]
    streams = {f"s{id}": [] for id in range(3)}
    for number in range(300):  # Each packet is of any thread, and goes to any file.
        times = range(number * 1000, number * 1000 + generator.randrange(1, 1000))
        events = [generator.choice([enter(time, time % 3), leave(time), (time, 3, b""),
                                    (time, 4, b""), tick(time)]) for time in times]
        id = generator.randrange(3)
        streams[f"s{id}"].append(packet(events, id, tid=generator.randrange(4),
                                        gap=generator.random() < 0.1))
    trace = handmade.write(tmp_path / "t", streams, classes)
    for words in ([], ["--filter", "n == 1"], ["-e", "b"], ["--begin=+70us", "--end=+200us"]):
        stats = traza.stats(*words, trace)
        assert stats["scopes"] and stats == traza.stats(*words, "-n", 10**9, trace)


def test_a_recording_that_drops_events_pairs_nothing_across_them(traza, build):
    program = build("""
        #include <signal.h>
        #include <traza.h>
        #include <unistd.h>
        int main(void) {
            for (int round = 0; round < 3; round++) {
                traza_scope(app, round);
                kill(getppid(), SIGSTOP); /* Or the recorder might keep up. */
                for (int i = 0; i < 2000000; i++)
                    traza_event(app, flood, i);
                kill(getppid(), SIGCONT);
                usleep(50000);
            }
        }""")
    traza("record", "-o", "t", "--full", "drop", "--buffer", "64k", "--", program, status=None)
    stats = traza.stats("t")
    scope, = stats["scopes"]
    assert stats["lost"] > 0 and scope["count"] == 0 and scope["unmatched_begins"] > 0


@pytest.mark.parametrize("first, expected", [(0, (9, 0)), (40, (4, 5))])
def test_a_first_packets_count_may_be_of_an_earlier_chunk(traza, tmp_path, first, expected):
    content = [packet([tick(1)], number=first, discarded=5),
               packet([tick(2)], number=first + 1, discarded=9)]
    stats = traza.stats(handmade.write(tmp_path / "t", {"s": content}))
    assert (stats["lost"], stats["lost_earlier"]) == expected


def test_duration_reaches_back_before_the_range_as_in_print(traza, tmp_path):
    classes = [("a:s_begin", "", "traza:scope_begin"), ("a:s_end", "", "traza:scope_end")]
    events = [(time, at % 2, b"") for at, time in enumerate([0, 100, 200, 400, 500, 501])]
    trace = handmade.write(tmp_path / "t", {"s": [handmade.packet(events)]}, classes)
    words = ("--begin", "+300ns", "--filter", "$duration > 10", trace)
    stats = traza.stats(*words)
    assert [event["duration_ns"] for event in traza.events(*words)] == [200]
    assert (stats["events"], stats["scopes"][0]["total_ns"]) == (1, 200)
