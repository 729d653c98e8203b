"""`traza latency` and `traza count` on traces: handmade ones, and those of other producers."""

import collections
import json
import random
import struct

import pytest

import handmade
from asking import ask, check_durations, groups, rank, read_exposition

CLASSES = [
    ("db:commit_begin", "u32 _id; string _table;", "traza:scope_begin"),
    ("db:commit_end", "", "traza:scope_end"),
    ("db:flush_begin", "", "traza:scope_begin"),
    ("db:flush_end", "", "traza:scope_end"),
    ("net:request_begin", "u32 _id;", "traza:begin"),
    ("net:request_end", "u32 _id; s32 _status;", "traza:end"),
    ("io:submit", "u32 _dev; u64 _sector;"),
    ("io:done", "s32 _disk; u32 _sector; s32 _error;"),
    ("app:value", 's32 _n; f64 _x; traza_bool _ok; enum : u8 { "IDLE", "BUSY" } _state;'),
]


def begin(time, id=0, table=b"t"):
    return (time, 0, struct.pack("<I", id) + table + b"\0")


def end(time):
    return (time, 1, b"")


def request(time, id):
    return (time, 4, struct.pack("<I", id))


def reply(time, id, status=0):
    return (time, 5, struct.pack("<Ii", id, status))


def submit(time, dev, sector):
    return (time, 6, struct.pack("<IQ", dev, sector))


def done(time, dev, sector, error=0):
    return (time, 7, struct.pack("<iIi", dev, sector, error))


def value(time, n, x=0.0, ok=0, state=0):
    return (time, 8, struct.pack("<idBB", n, x, ok, state))


@pytest.fixture
def write(tmp_path):
    """Writes the trace "t", with a thread for each list of events."""
    def write(*threads, pids=None):
        return handmade.write(tmp_path / "t", {
            f"chan_{n}": [handmade.packet(events, n, tid=n + 1, pid=pids[n] if pids else 1)]
            for n, events in enumerate(threads)}, CLASSES)
    return write


def unmatched(answer):
    assert answer["unmatched"] == sum(
        counts := (answer["unmatched_begins"], answer["unmatched_ends"], answer["open"]))
    return counts


def random_trace(folder, seed):
    """Scopes on three threads, some packets of which are lost. Gives the pairs that are sure."""
    dice, pairs, streams, lone = random.Random(seed), [], {}, 0
    for tid in (1, 2, 3):
        time, stacks, packets, gap = 0, ([], []), [], 0
        for number in range(60):
            events, lost = [], dice.random() < 0.1
            for _ in range(dice.randint(1, 40)):
                time += int(2 ** dice.uniform(0, 24))
                scope = dice.random() < 0.3
                if stacks[scope] and dice.random() < 0.5:
                    start, table, sure = stacks[scope].pop()
                    events.append((time, 1 + 2 * scope, b""))
                    if sure and not lost and not scope:
                        pairs.append((time - start, table, tid, start))
                else:
                    table = dice.choice(["a", "b", "c"])
                    stacks[scope].append((time, table, True))
                    events.append((time, 2, b"") if scope else begin(time, tid, table.encode()))
            if lost:
                stacks = tuple([(*opened[:2], False) for opened in stack] for stack in stacks)
            else:
                packets.append(handmade.packet(events, tid, len(packets), tid=tid, gap=gap))
                lone += sum(event[1] < 2 for event in events)
            gap = lost
        streams[f"chan_{tid}"] = packets
    handmade.write(folder, streams, CLASSES)
    return pairs, lone - 2 * len(pairs)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("words", [[], ["--filter", "$duration >= 0"]], ids=["packets", "order"])
def test_random_scopes_with_losses(traza, tmp_path, seed, words):
    pairs, lone = random_trace(tmp_path / "t", seed)
    answer = ask(traza, "latency", "db:commit", "--by", "table,$tid", *words, "t")
    check_durations(answer, [pair[0] for pair in pairs])
    assert answer["unmatched"] == lone > 0
    assert len(answer["groups"]) == 9
    for group in answer["groups"]:
        check_durations(group, [pair[0] for pair in pairs if list(pair[1:3]) == group["key"]])
    assert [(case["duration_ns"], case["fields"]["table"], case["tid"],
             case["ts"] - handmade.START) for case in answer["worst"]] == sorted(pairs)[::-1][:5]
    assert traza.stats("-e", "db:commit", "t")["scopes"][0]["p99_ns"] == answer["p99_ns"]


def test_no_pair_spans_damage(traza, tmp_path):
    packets = [handmade.packet(events, 0, number) for number, events in enumerate(
        [[begin(0), end(5), begin(10)], [end(20), begin(30)], [end(1000), begin(1001), end(1008)]])]
    packets[1] = bytes(4) + packets[1][4:]
    handmade.write(tmp_path / "t", {"chan_0": packets}, CLASSES)
    answer = ask(traza, "latency", "db:commit", "t", status=3)
    check_durations(answer, [5, 7])
    assert unmatched(answer) == (1, 1, 0)


def test_no_pair_spans_another_tracers_loss(traza, tmp_path):
    packets = [handmade.packet([submit(0, 1, 1), done(5, 1, 1), submit(10, 1, 1)]),
               handmade.packet([done(1000, 1, 1), submit(1001, 1, 1), done(1008, 1, 1)],
                               number=1, discarded=2)]
    handmade.write(tmp_path / "t", {"chan_0": packets}, CLASSES, tracer_name="other")
    answer = ask(traza, "latency", "io:submit", "io:done", "t")
    check_durations(answer, [5, 7])
    assert answer["lost"] == 2
    assert "Lost       2 events" in traza("latency", "io:submit", "io:done", "t").stdout


def test_no_pair_spans_a_pause_of_the_kernel(traza, tmp_path):
    events = [submit(0, 1, 1), (500, len(CLASSES), b""), done(600, 1, 1), submit(700, 1, 1),
              done(707, 1, 1)]
    handmade.write(tmp_path / "t", {"chan_0": [handmade.packet(events)]},
                   [*CLASSES, ("traza_resume", "")], domain="kernel")
    answer = ask(traza, "latency", "io:submit", "io:done", "t")
    check_durations(answer, [7])
    assert unmatched(answer) == (1, 1, 0)


def test_keys_cross_threads_and_a_second_begin_replaces_the_first(traza, write):
    write([submit(0, 1, 8), submit(10, 2, 8), submit(20, 1, 9), submit(100, 1, 9),
           submit(101, 3, 3)],
          [done(50, 2, 8), done(107, 1, 9, -5), done(300, 1, 8), done(301, 1, 9)], pids=[1, 2])
    answer = ask(traza, "latency", "io:submit", "io:done", "--key", "dev=disk", "--key", "sector",
                 "--by", "error,end:$pid,$pid", "t")
    check_durations(answer, [40, 7, 300])
    assert unmatched(answer) == (1, 1, 1)
    assert groups(answer, "total_ns") == {(0, 2, 1): 340, (-5, 2, 1): 7}
    assert answer["worst"][0] == {
        "duration_ns": 300, "ts": handmade.START, "time": "2026-03-01T14:03:27.000000000Z",
        "name": "io:submit", "pid": 1, "tid": 1, "comm": "app", "fields": {"dev": 1, "sector": 8},
        "end_fields": {"disk": 1, "sector": 8, "error": 0}}


@pytest.mark.parametrize("words", [["net:request"], ["net:request_begin", "net:request_end"]])
def test_begin_and_end_pair_by_process_and_first_field(traza, write, words):
    write([request(0, 1), request(1, 2)], [reply(10, 2), reply(30, 1)],
          [request(5, 1), reply(12, 1)], pids=[1, 1, 2])
    check_durations(ask(traza, "latency", *words, "t"), [30, 9, 7])


def test_one_event_as_both_halves_times_its_period(traza, write):
    write([value(0, 0), value(10, 0), value(30, 0)], [value(5, 0), value(12, 0)])
    answer = ask(traza, "latency", "app:value", "app:value", "t")
    check_durations(answer, [10, 20, 7])
    assert unmatched(answer) == (0, 2, 2)


@pytest.mark.parametrize("words, durations", [
    (["--filter", "id > 1"], [20, 300]),
    (["--filter", "id > 1 && status == 404"], [300]),
    (["--filter", "(id == 1 || id == 3) && $duration < 100"], [1]),
    (["--filter", "id == 1 || status == 404"], [1, 300]),
    (["--filter", "$tid == 1", "--filter", "status != 0"], [300]),
    (["--filter-end", "$tid == 2"], [1, 20, 300]),
    (["--filter-begin", "$tid == 2"], []),
    (["--begin", "+5ns"], [20, 300]),
    (["--end", "+100ns"], [1, 20]),
])
def test_filters_and_ranges(traza, write, words, durations):
    write([request(0, 1), request(10, 2), request(50, 3)],
          [reply(1, 1), reply(30, 2), reply(350, 3, 404)])
    answer = ask(traza, "latency", "net:request", *words, "t")
    check_durations(answer, durations)
    assert answer["unmatched"] == (words[0] == "--end")


def test_a_begin_that_fails_the_filter_keeps_its_own_end(traza, write):
    write([begin(0, 1), begin(10, 2), end(20), end(100), begin(200, 2)])
    answer = ask(traza, "latency", "db:commit", "--filter", "id == 1", "t")
    check_durations(answer, [100])
    assert answer["unmatched"] == 0


def test_a_pattern_pairs_each_scope_with_itself(traza, write):
    write([begin(0), (1, 2, b""), end(10), (101, 3, b"")])
    assert groups(ask(traza, "latency", "db:*", "t"), "max_ns") == {
        "db:commit": 10, "db:flush": 100}
    assert groups(ask(traza, "latency", "db:*", "-x", "db:flush", "t")) == {"db:commit": 1}


def test_deep_nesting(traza, write):
    write([begin(n) for n in range(500)] + [end(500 + n) for n in range(500)])
    check_durations(ask(traza, "latency", "db:commit", "t"), list(range(1, 1000, 2)))


def test_tables_are_bounded_and_say_so(traza, write):
    write([request(n, n) for n in range(1000)] + [reply(1000 + n, n) for n in range(1000)])
    words = ["latency", "net:request", "--by", "id", "--max-groups", 10, "--max-open", 100, "t"]
    answer = ask(traza, *words)
    assert 50 <= answer["count"] <= 100 and answer["min_ns"] == answer["max_ns"] == 1000
    assert answer["untracked"] == answer["unmatched_ends"] == 1000 - answer["count"]
    assert answer["overflow"] == answer["count"] - 10 and len(answer["groups"]) == 10
    text = traza(*words).stdout
    assert "(overflow)" in text and "--max-open" in text and "--max-groups" in text


def test_count_sums_and_draws_signed_fields(traza, write):
    dice = random.Random(1)
    numbers = [dice.choice([-1, 1, 1]) * int(2 ** dice.uniform(-1, 30)) for _ in range(2000)]
    write([value(at, n, 0.25, n % 2, at % 3) for at, n in enumerate(numbers)])
    answer = ask(traza, "count", "app:value", "--sum", "n", "--hist", "n", "t")
    assert (answer["count"], answer["sum"], answer["min"], answer["max"]) == (
        2000, sum(numbers), min(numbers), max(numbers))
    assert answer["groups"][0]["key"] == [] and answer["groups"][0]["count"] == 2000
    for percent in (50, 90, 99):
        assert answer[f"p{percent}"] == pytest.approx(rank(numbers, percent), rel=0.01)
    for bucket in answer["buckets"]:
        assert bucket["count"] == sum(bucket["low"] <= n <= bucket["high"] for n in numbers)
    assert ask(traza, "count", "app:value", "--sum", "x", "t")["sum"] == 500
    assert ask(traza, "count", "app:value", "--filter", "n < 0", "--hist", "n", "t")["p50"] == \
        pytest.approx(rank([n for n in numbers if n < 0], 50), rel=0.01)
    assert groups(ask(traza, "count", "app:value", "--by", "state,ok", "t")) == collections.Counter(
        (["IDLE", "BUSY", 2][at % 3], n % 2 == 1) for at, n in enumerate(numbers))


def test_count_orders_and_cuts_its_groups(traza, write):
    write([value(at, n) for at, n in enumerate([5, 1, 1, 1, -7, -7, 100])] + [end(9)])

    def keys(*words):
        return list(groups(ask(traza, "count", *words, "t")))

    assert keys("app:value", "--by", "n") == [1, -7, 5, 100]
    assert keys("app:value", "--by", "n", "--sum", "n", "--top", 2) == [100, 5]
    assert keys("app:value", "--by", "n", "-n", "all") == keys("app:value", "--by", "n")
    assert keys("app:value", "--by", "n", "--sort", "key") == [-7, 1, 5, 100]
    assert keys("*", "--by", "n", "--sort", "key") == [-7, 1, 5, 100, None]
    assert keys("*") == ["app:value", "db:commit_end"]
    assert "and 3 more groups" in traza("count", "app:value", "--by", "n", "--top", 1, "t").stdout
    assert "is text" in (write([begin(0)]) and traza("count", "db:*", "--sum", "table", "t").stderr)


def test_the_text(traza, write):
    write([begin(0, 1, b"users"), end(1100), begin(2000, 2, b"users"), end(3100),
           begin(4000, 3, b"\x1b[2J"), end(2_004_000), end(3_000_000)])
    assert traza("latency", "db:commit", "--by", "table", "--worst", 2, "t").stdout == """\
db:commit: 3 pairs in 3.00 ms, 1.00 k/s

    Min    Mean      p50      p90      p99    p99.9      Max    Total
1.10 us  667 us  1.10 us  2.00 ms  2.00 ms  2.00 ms  2.00 ms  2.00 ms

  1 us .. 1.2 us  2   66.7%  ████████████████████████████████████████
     :
  2 ms .. 2.5 ms  1   33.3%  ████████████████████

table    Count     Mean      p50      p99      Max    Total  Share
\\x1b[2J      1  2.00 ms  2.00 ms  2.00 ms  2.00 ms  2.00 ms  99.9%
users        2  1.10 us  1.10 us  1.10 us  1.10 us  2.20 us   0.1%

Slowest               Began  Thread  Fields
2.00 ms  14:03:27.000004000  app 1   id=3 table="\\x1b[2J"
1.10 us  14:03:27.000000000  app 1   id=1 table="users"

Unmatched  1 end with no begin
"""


def test_intervals_of_a_trace(traza, write):
    write([begin(0), end(10), begin(900), end(1100), begin(5000), end(5030)])
    lines = traza("latency", "db:commit", "--interval", "1us", "--json", "t").stdout.splitlines()
    assert [(line["count"], line["interval"]["count"], line["interval"]["total_ns"], line["open"],
             line["unmatched"], line["final"]) for line in map(json.loads, lines)] == [
        (1, 1, 10, 1, 0, False), (2, 1, 200, 0, 0, False), (3, 1, 30, 0, 0, True)]


def test_prometheus_escapes_labels_and_accumulates_buckets(traza, write, tmp_path):
    tables = [b'a"b\\c\nd', b"\xff", b"\xfe", b"", "é".encode()]
    write([event for n, table in enumerate(tables)
           for event in (begin(n * 10**7, 0, table), end(n * 10**7 + 3 * 10**(n + 2)))])
    traza("latency", "db:commit", "--by", "table,$tid,end:$tid", "--prometheus", "m.prom", "t")
    samples = read_exposition(tmp_path / "m.prom")
    assert {labels["table"]: value for name, labels, value in samples if name.endswith("_sum")} == {
        'a"b\\c\nd': 3e-7, "\\xff": 3e-6, "\\xfe": 3e-5, '""': 3e-4, "é": 3e-3}
    assert [value for _, labels, value in samples if labels.get("le") == "5e-05"] == [0, 0, 1, 1, 1]
    traza("count", "db:*", "--by", "id", "--sum", "id", "--hist", "id", "--prometheus", "m.prom",
          "t")
    assert ("traza_events_total", {"events": "db:*"}, 5) in read_exposition(tmp_path / "m.prom")
    (tmp_path / "notes").write_text("mine")
    assert "--force" in traza("count", "db:*", "--prometheus", "notes", "t", status=1).stderr
    assert (tmp_path / "notes").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.prom", "notes", "t"]


@pytest.mark.parametrize("words, message", [
    ("latency db:comit t", "the nearest is 'db:commit_begin'"),
    ("latency io:submit io:dome t", "the nearest is 'io:done'"),
    ("latency db:commit --by tabel t", "the nearest is 'table'"),
    ("latency db:commit --filter idd>1 t", "the nearest is 'id'"),
    ("latency io:submit io:done --key dev t", "no event of 'io:done' has a field 'dev'"),
    ("latency db:commit --by $pdi t", "$pid"),
    ("latency db:commit --by id, t", "single quotes"),
    ("latency db:commit --by id+1 t", "neither a field"),
    ("latency db:commit --key a,b,c,d,e t", "at most 4 keys"),
    ("latency db:commit --by a,b,c,d,e,f,g,h,i t", "at most 8"),
    ("latency db:commit --filter " + "&&".join(["id"] * 17) + " t", "more than 16 parts"),
    ("latency db:commit --worst 101 t", "at most 100"),
    ("latency db:commit,syscall:read t", "mixes"),
    ("latency db:commit t -- true", "not both"),
    ("latency db:commit --duration 1s t", "needs a target"),
    ("latency io:submit t", "'io:submit' is one event"),
    ("why io:submit t", "traza latency io:submit END"),
    ("latency db:commit /bin/true", "put -- before the command: -- /bin/true"),
    ("count app:value --tpo 3 t", "Did you mean --top?"),
    ("latency t", "name what to time before the trace"),
    ("count t", "name what to count before the trace"),
    ("latency", "name what to time"),
    ("count app:value --sum m t", "has a field 'm'"),
    ("count app:value --filter $duration>1 t", "traza latency"),
    ("count sched_switch -- true", "kernel:sched_switch"),
])
def test_wrong_usage(traza, write, words, message):
    write([begin(0)])
    result = traza(*words.split(), status=2)
    assert message in result.stderr and not result.stdout


def threads_by_switches(events):
    """Gives each kernel event with the thread that its CPU ran."""
    running = {}
    for event in events:
        yield event, event.get("tid", running.get(event["cpu"], -1 - event["cpu"]))
        if event["name"] == "sched_switch":
            running[event["cpu"]] = event["fields"]["next_tid"]


def test_system_calls_in_an_lttng_trace_that_has_no_threads(traza, corpus):
    trace = corpus / "tracevizlab/simple-kernel"
    opened, durations, tids = {}, [], collections.Counter()
    for event, tid in threads_by_switches(traza.events(trace)):
        if event["name"] == "syscall_entry_read":
            opened[tid] = event["ts"]
        elif event["name"] == "syscall_exit_read" and tid in opened:
            durations.append(event["ts"] - opened.pop(tid))
            tids[tid if tid >= 0 else None] += 1
    assert len(tids) > 1
    for words in (["syscall:read"], ["read"], ["kernel:read"],
                  ["syscall_entry_read", "syscall_exit_read"]):
        answer = ask(traza, "latency", *words, "--by", "$tid", trace)
        check_durations(answer, durations)
        assert groups(answer) == tids
    assert groups(ask(traza, "latency", "syscall:*", trace))["read"] == len(durations)
    assert answer["worst"][0]["comm"] and "fd" in answer["worst"][0]["fields"]


def test_wakeups_in_a_perf_trace(traza, corpus):
    trace = corpus / "tracecompass/perf-taskset2"
    woken, durations = {}, []
    for event in traza.events(trace):
        if event["name"] == "sched:sched_wakeup":
            woken[event["fields"]["pid"]] = event["ts"]
        elif event["name"] == "sched:sched_switch" and event["fields"]["next_pid"] in woken:
            durations.append(event["ts"] - woken.pop(event["fields"]["next_pid"]))
    assert durations
    check_durations(ask(traza, "latency", "kernel:sched_wakeup", "kernel:sched_switch", "--key",
                        "pid=next_pid", trace), durations)
    assert groups(ask(traza, "count", "kernel:*", trace)) == {
        name: count for name, count in traza.stats(trace)["by_event"].items() if count}
