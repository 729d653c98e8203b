"""traza export --to perfetto, chrome and sqlite, read back by protoc, Python and sqlite3."""

import ast
import json
import re
import resource
import stat
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pytest

import handmade
import harness
from kernel_recording import USUAL, need_kernel

FORMATS = ["perfetto", "chrome", "sqlite"]
NASTY = "x'); DROP TABLE events; --\"\\\n\ufffd"
SHOP = r"""
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <traza.h>
#include <unistd.h>

static pthread_mutex_t till = PTHREAD_MUTEX_INITIALIZER;
static const struct { int value; const char *name; } states[] = { { 1, "open" } };

static void *pay(void *unused)
{
    pthread_mutex_lock(&till);
    pthread_mutex_unlock(&till);
    traza_end(shop, order, (id, 1), (status, 200));
    return unused;
}

int main(int argc, char **argv)
{
    int numbers[] = { 1, -2 };
    pthread_t thread;

    for (long i = argc > 1 ? atol(argv[1]) : 0; i > 0; i--) {
        traza_scope(shop, sale, i);
    }
    if (argc > 1)
        return 0;
    traza_begin(shop, order, (id, 1));
    traza_begin(shop, order, (id, 2));
    for (int i = 0; i < 3; i++) {
        traza_scope(shop, sale, i);
        traza_scope(shop, wrap, (paper, "brown"));
        open("/nowhere", O_RDONLY);
    }
    pthread_mutex_lock(&till);
    pthread_create(&thread, NULL, pay, NULL);
    while (__atomic_load_n(&till.__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(1000);
    usleep(5000);
    pthread_mutex_unlock(&till);
    pthread_join(thread, NULL);
    traza_event(shop, note, (text, "x'); DROP TABLE events; --\"\\\n\xff"), (minus, -5),
                (huge, ~0UL), (half, 0.5), (yes, (_Bool)1), TRAZA_HEX(mask, 255U),
                TRAZA_ENUM(state, 1, states), TRAZA_ARRAY(numbers, numbers, 2));
}
"""


@pytest.fixture(scope="session")
def shop(build_once):
    return build_once(SHOP, name="shop", flags=["-g"])


@pytest.fixture(scope="session")
def trace(shop):
    """User, kernel and lock events."""
    need_kernel()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as runtime:
        harness.Traza(shop.parent, Path(runtime))("record", "-o", "all", "--locks", *USUAL, "--",
                                                  shop)
    return shop.parent / "all"


def export(traza, form, *words, **options):
    traza("export", "--to", form, "-o", form, "--force", *words, **options)
    return traza.folder / form


def decode(path):
    """The packets, as protoc reads them: each message is a dict of lists."""
    schema = harness.ROOT / "tests/programs/perfetto_subset.proto"
    text = harness.run([harness.need("protoc"), f"-I{schema.parent}", schema,
                        "--decode=perfetto.protos.Trace"], input=path.read_bytes(), text=False)
    stack = [defaultdict(list)]
    for line in map(str.strip, text.stdout.decode().splitlines()):
        name, _, value = line.partition(": ")
        assert not name[0].isdigit(), f"the schema has no field {line}"
        if line == "}":
            stack.pop()
        elif not value:
            stack[-1][name[:-2]].append(defaultdict(list))
            stack.append(stack[-1][name[:-2]][-1])
        elif value[0] == '"':
            stack[-1][name].append(ast.literal_eval("b" + value).decode())
        else:
            stack[-1][name].append(value if value.startswith("TYPE") else json.loads(value))
    return stack[0]["packet"]


def timeline(packets):
    """Slices and instants as Perfetto makes them: sorted by time, and nested on each track."""
    names, tracks, events = {}, {}, []
    for packet in packets:
        for data in packet["interned_data"]:
            for entry in data["event_names"] + data["debug_annotation_names"]:
                names[entry["iid"][0]] = entry["name"][0]
        for track in packet["track_descriptor"]:
            tracks[track["uuid"][0]] = track
        for event in packet["track_event"]:
            arguments = {names[note.pop("name_iid")[0]]: next(iter(note.values()))[0]
                         for note in event["debug_annotations"]}
            events.append(dict(ts=packet["timestamp"][0], type=event["type"][0], args=arguments,
                               name=names[event["name_iid"][0]] if event["name_iid"] else None,
                               uuid=event["track_uuid"][0]))
    stacks = defaultdict(list)
    for event in sorted(events, key=lambda event: event["ts"]):
        stack = stacks[event["uuid"]]
        event.update(depth=len(stack), track=tracks[event["uuid"]])
        if event["type"] == "TYPE_SLICE_BEGIN":
            stack.append(event)
        elif event["type"] == "TYPE_SLICE_END":
            stack[-1]["args"].update(event["args"])
            stack[-1]["dur"] = event["ts"] - stack[-1]["ts"]
            stack.pop()
    assert not any(stacks.values())
    by_name = defaultdict(list)
    for event in events:
        by_name[event["name"]].append(event)
    return by_name


def spans(traza, trace, scope):
    begins, ends = (traza.events("-e", f"{scope}_{half}", trace) for half in ("begin", "end"))
    return [(begin["ts"], end["ts"] - begin["ts"]) for begin, end in zip(begins, ends)]


def query(database, sql):
    return json.loads(harness.run([harness.need("sqlite3"), "-json", database, sql]).stdout or "[]")


def test_perfetto_has_slices_and_scheduling(traza, trace):
    packets = decode(export(traza, "perfetto", trace))
    found = timeline(packets)
    assert packets[0]["sequence_flags"] == [1]
    sales = found["shop:sale"]
    assert [(sale["ts"], sale["dur"]) for sale in sales] == spans(traza, trace, "shop:sale")
    assert [(sale["depth"], sale["args"]) for sale in sales] == [(0, {"i": i}) for i in range(3)]
    assert [wrap["depth"] for wrap in found["shop:wrap"]] == [1] * 3
    note, = found["shop:note"]
    assert note["args"] == dict(text=NASTY, minus=-5, huge=2**64 - 1, half=0.5, yes=True, mask=255,
                                state="open", numbers="[1,-2]")
    main, = note["track"]["thread"]
    assert (main["thread_name"], main["tid"]) == (["shop"], main["pid"])
    assert [(order["type"], order["args"]) for order in found["shop:order"]] == [
        ("TYPE_SLICE_BEGIN", {"id": 1, "status": 200}), ("TYPE_INSTANT", {"id": 2})]
    assert sum(call["args"].get("filename") == "/nowhere" and call["args"]["error"] == "ENOENT"
               for call in found["openat"]) == 3
    wait, = found["till"]
    assert wait["dur"] >= 5_000_000 and wait["args"]["holder_tid"] == main["tid"][0]
    assert "pay" in wait["args"]["waiter"]

    ftrace = [event for packet in packets for bundle in packet["ftrace_events"]
              for event in bundle["event"]]
    start = traza.events("-e", "sched_process_exec", trace)[0]["ts"]
    leaving = [(event["timestamp"][0], switch["prev_state"][0] == 1) for event in ftrace
               for switch in event["sched_switch"]
               if switch["prev_pid"] == main["tid"] and event["timestamp"][0] > start]
    assert leaving == [(event["ts"], event["fields"]["prev_state"] == 1) for event in traza.events(
        "-e", "sched_switch", "--filter", f"prev_tid == {main['tid'][0]}", trace)
        if event["ts"] > start]
    assert any(waking["pid"] == main["tid"] for event in ftrace for waking in event["sched_waking"])


def test_chrome_has_the_same(traza, trace):
    document = json.loads(export(traza, "chrome", trace).read_text())
    start = int(document["otherData"]["start_ts"])
    found = defaultdict(list)
    for event in document["traceEvents"]:
        found[event["name"], event["ph"]].append(event)
    assert [(start + round(sale["ts"] * 1000), round(sale["dur"] * 1000))
            for sale in found["shop:sale", "X"]] == spans(traza, trace, "shop:sale")
    note, = found["shop:note", "i"]
    assert note["args"] == traza.events("-e", "shop:note", trace)[0]["fields"]
    assert {"name": "shop"} in [name["args"] for name in found["thread_name", "M"]
                                if name["tid"] == note["tid"]]
    assert found["shop:order", "b"][0]["id"] == found["shop:order", "e"][0]["id"]
    wait, = found["till", "X"]
    assert wait["args"]["holder_tid"] == note["tid"]
    assert [name["args"]["name"] for name in found["thread_name", "M"]
            if name["tid"] == wait["tid"]] == ["shop: lock waits"]
    assert {turn["cat"] for turn in found["shop", "X"]} == {"cpu"}
    assert sum(call["args"]["exit"].get("file") == "/nowhere" for call in found["openat", "X"]) == 3


def test_sqlite_has_a_row_for_each_event(traza, trace):
    database = export(traza, "sqlite", trace)
    rows = query(database, "SELECT * FROM events ORDER BY id")
    events = traza.events(trace)
    assert [(row["ts"], row["name"], json.loads(row["fields"])) for row in rows] == [
        (event["ts"], event["name"], event["fields"]) for event in events]
    assert query(database, "SELECT fields ->> 'text' AS text, comm FROM events "
                 "WHERE name = 'shop:note'") == [dict(text=NASTY, comm="shop")]
    assert [tuple(row.values()) for row in query(
        database, "SELECT s.ts, duration_ns FROM scopes s JOIN events e ON e.id = s.end_id "
        "WHERE e.name = 'shop:sale_end'")] == spans(traza, trace, "shop:sale")
    assert query(database, "SELECT fields FROM scopes WHERE duration_ns IS NULL") == [
        {"fields": '{"id":2}'}]
    assert query(database, "SELECT name, kind FROM lock_waits") == [dict(name="till", kind="mutex")]
    assert query(database, "SELECT sum(duration_ns) >= 5000000 AS slept FROM thread_states "
                 "WHERE state = 'blocked' AND syscall = 'futex' AND tid != pid") == [{"slept": 1}]


def test_the_manuals_queries_run(traza, trace):
    database = export(traza, "sqlite", trace)
    manual = (harness.ROOT / "docs/exporting.md").read_text().replace("db:commit", "shop:sale")
    queries = re.search(r"```sql\n(.*?)```", manual, re.S)[1].split("\n\n")
    assert len(queries) > 3 and all(query(database, "\n" + sql) for sql in queries)


def test_selection_and_range(traza, trace):
    def count(table):
        return query(database, f"SELECT count(*) AS n FROM {table}")[0]["n"]

    database = export(traza, "sqlite", "-e", "shop:sale", "--filter", "i == 1", trace)
    assert (count("events"), count("scopes"), count("syscalls")) == (1, 1, 0)
    begin, length = spans(traza, trace, "shop:sale")[1]
    seconds = [f"{ns // 10**9}.{ns % 10**9:09}" for ns in (begin, begin + length)]
    database = export(traza, "sqlite", "--begin", seconds[0], "--end", seconds[1], trace)
    assert (count("scopes"), count("syscalls")) == (2, 1)
    assert query(database, "SELECT min(ts) AS ts, sum(duration_ns) AS ns FROM thread_states") == [
        dict(ts=begin, ns=length)]
    database = export(traza, "sqlite", "-n", "7", trace)
    assert count("events") == 7


def test_an_lttng_kernel_trace_agrees_with_the_report(traza, corpus):
    source = next(corpus.glob("*/simple-kernel"))
    report = json.loads(traza("report", "syscalls", "--json", source).stdout)
    rows = query(export(traza, "sqlite", source), "SELECT name, max(duration_ns) AS most "
                 "FROM syscalls WHERE duration_ns IS NOT NULL GROUP BY name")
    assert {row["name"]: row["most"] for row in rows} == {
        row["call"]: row["max_ns"] for row in report["calls"] if row["max_ns"]}


def test_a_thread_whose_process_is_learnt_late_is_one_thread(traza, corpus):
    words = ("-n", 3500, corpus / "tracevizlab/cat-kern-ust")
    tracks = [track for packet in decode(export(traza, "perfetto", *words))
              for track in packet["track_descriptor"]]
    perfetto = {(thread["tid"][0], thread["pid"][0])
                for track in tracks for thread in track["thread"]}
    chrome = {(event["tid"], event["pid"]) for event in json.loads(
        export(traza, "chrome", *words).read_text())["traceEvents"]}
    assert (7004, 6997) in perfetto
    for pairs in perfetto, chrome:
        assert len(dict(pairs)) == len(pairs) > 100


@pytest.mark.parametrize("form", FORMATS)
def test_events_pair_by_their_names_as_in_the_viewer(traza, tmp_path, form):
    classes = [(name, "") for name in ("uprobe:app:f", "uretprobe:app:f", "db:get_entry",
                                       "db:get_exit")]
    whole = [(0, 0, b""), (0, 2, b""), (20, 3, b""), (30, 2, b""), (40, 1, b""), (50, 0, b"")]
    trace = handmade.write(tmp_path / "named", {"chan_0": [
        handmade.packet(whole), handmade.packet([(60, 1, b"")], number=1, discarded=2)]}, classes)
    path = export(traza, form, trace)
    found = {
        "perfetto": lambda: [(name, event.get("dur")) for name, events in timeline(
            decode(path)).items() for event in events if name],
        "chrome": lambda: [(event["name"], "dur" in event and round(event["dur"] * 1000) or None)
                           for event in json.loads(path.read_text())["traceEvents"]],
        "sqlite": lambda: [tuple(row.values()) for row in query(
            path, "SELECT name, duration_ns FROM scopes")],
    }[form]()
    # Perfetto has no other way to tell which of two begins at one time is the outer.
    assert [pair for pair in found if pair[0] in ("uprobe:app:f", "db:get") and pair[1]] == [
        ("db:get", 19 if form == "perfetto" else 20), ("uprobe:app:f", 40)]
    assert {("db:get", None), ("uprobe:app:f", None)} <= set(found)


@pytest.mark.parametrize("form", FORMATS)
def test_losses_and_damage_are_told(traza, shop, form):
    traza("record", "-o", "ring", "--flight", "--buffer", "256k", "--", shop, 50000)
    lost = traza.stats("ring")["lost"]
    stream = max((traza.folder / "ring/user").glob("default_[0-9]*"),
                 key=lambda path: path.stat().st_size)
    stream.write_bytes(stream.read_bytes()[:-20])
    path = export(traza, form, "-x", "shop:*", "ring", status=3)
    assert lost > 0 and lost == {
        "perfetto": lambda: sum(e["args"]["events"] for e in timeline(decode(path))["lost"]),
        "chrome": lambda: sum(event["args"]["events"] for event in json.loads(
            path.read_text())["traceEvents"] if event["name"] == "lost"),
        "sqlite": lambda: query(path, "SELECT sum(events) AS n FROM losses")[0]["n"],
    }[form]()


@pytest.mark.parametrize("form", FORMATS)
def test_memory_does_not_grow_with_the_trace(traza, shop, form):
    def peak(scopes):
        traza("record", "-o", "many", "--force", "--", shop, scopes)
        return int(traza.run("/usr/bin/python3", "-c", """if True:
            import os, sys
            print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)""",
                             traza.path, "export", "--to", form, "--force", "-o", "out",
                             "many").stdout)

    assert harness.SANITIZED or peak(300000) < peak(30000) + 4096


@pytest.mark.parametrize("form", FORMATS)
def test_nothing_is_overwritten_or_left_half_done(traza, trace, form):
    path = export(traza, form, trace)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    before = path.read_bytes()
    assert "--force" in traza("export", "--to", form, "-o", form, trace, status=1).stderr
    assert "cannot write" in traza(
        "export", "--to", form, "-o", form, "--force", trace, status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))).stderr
    traza("export", "--to", form, "-o", trace / "user/metadata", "--force", trace, status=2)
    traza("export", "--to", form, "-o", ".", "--force", trace, status=2)
    assert path.read_bytes() == before and list(traza.folder.iterdir()) == [path]


def test_standard_output(traza, trace):
    events = json.loads(traza("export", "--to", "chrome", "-o", "-", trace).stdout)["traceEvents"]
    assert Counter(event["name"] for event in events)["shop:sale"] == 3
    assert "must be a file" in traza("export", "--to", "sqlite", "-o", "-", trace, status=2).stderr
