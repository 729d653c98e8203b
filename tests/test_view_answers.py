"""What the viewer's API says of a trace, beside what the commands say."""

import json
from collections import Counter, defaultdict

import pytest

from serving import ROUNDS, exact


@pytest.fixture(params=["mixed", "yum"])
def either(request):
    if request.param == "mixed":
        return request.getfixturevalue("mixed_trace")
    return request.getfixturevalue("corpus") / "tracevizlab/yum"


def command(traza, *words):
    return json.loads(traza(*words, "--json").stdout)


def as_printed(events):
    return [{key: value for key, value in event.items() if key not in ("id", "text", "on_cpu")}
            for event in events]


def middle(server, share=3):
    first, last = int(server.about["first_ts"]), int(server.about["last_ts"])
    begin = first + (last - first) // 2
    return begin, begin + (last - first) // (2 * share)


def test_totals_and_reports_are_those_of_the_commands(traza, serve, either):
    server = serve(either)
    stats = exact(traza.stats(either))
    for key in "events", "lost", "first_ts", "last_ts", "bytes":
        assert server.about[key] == stats[key]
    assert sum(server.get("density")["counts"]) == stats["events"]
    begin, end = middle(server)
    bounds = (f"--begin={begin}", f"--end={end}", either)
    assert server.get("stats", begin=begin, end=end)["result"] == exact(traza.stats(*bounds))
    for name in "cpu", "sched", "syscalls", "io":
        answer = server.get("report", name=name, begin=begin, end=end, top=0)
        assert answer["result"] == exact(command(traza, "report", name, *bounds))
        for table in answer["tables"]:
            keys = [column["key"] for column in table["columns"]]
            assert [dict(zip(keys, row)) for row in table["rows"]] == answer["result"][table["key"]]


def test_cpu_use_and_calls_add_up_to_the_reports(traza, serve, either):
    server = serve(either)
    calls = command(traza, "report", "syscalls", either)["calls"]
    drawn = sum(span[5] for span in server.spans("syscall", width=200))
    assert drawn == pytest.approx(sum(call["count"] for call in calls), rel=0.001)
    cpus = command(traza, "report", "cpu", either)["cpus"]
    length = int(server.about["last_ts"]) - int(server.about["first_ts"])
    used = server.get("cpu", width=100)
    assert sum(used["total"]) / 100 * length == pytest.approx(
        sum(cpu["cpu_ns"] for cpu in cpus), rel=0.01, abs=length / 1000)
    assert all(0 <= share <= 1.5 for series in used["series"] for share in series["busy"])


def test_a_kernel_trace_has_its_resources(traza, serve, corpus):
    trace = corpus / "tracevizlab/yum"
    server = serve(trace)
    rows = server.get("rows", group="resources")["rows"]
    assert {row["kind"] for row in rows} == {"cpu", "irq", "softirq", "device"}
    report = server.get("report", name="irq")["result"]
    assert sum(span[5] for span in server.spans("handler", "resources")) == sum(
        row["count"] for key in ("hard", "soft") for row in report[key])
    assert "yum" in {row["process"] for row in server.get("rows", match="YUM")["rows"]}
    assert [lack["option"] for lack in server.get("locks")["lacks"]] == ["--locks"]


@pytest.mark.parametrize("choice", [{}, {"select": "sched_switch,app:rows"},
                                    {"select": "app:*,sched_switch", "filter": "$cpu != 999"}])
def test_pages_join_up_both_ways(traza, serve, either, choice):
    server = serve(either, wait=False)
    server.about = server.get("trace")
    begin, end = middle(server, 2 if either.name == "trace" else 100)
    options = [f"--{key.replace('select', 'event')}={choice[key]}" for key in sorted(choice)]
    expected = exact(traza.events(f"--begin={begin}", f"--end={end}", *options, either))
    for way, onward, start in ("after", "next", {}), ("before", "previous", {"before": "end"}):
        pages = []
        while start is not None:
            page = server.get("events", begin=begin, end=end, limit=97, **choice, **start)
            pages.append(page["events"])
            start = page[onward] and {way: page[onward]}
        events = sum(pages if way == "after" else pages[::-1], [])
        assert as_printed(events) == expected
    for event in events[::200]:
        # It gains `on_cpu` whenever the summaries become ready.
        again = server.get("event", id=event["id"])["event"]
        assert {**again, "on_cpu": None} == {**event, "on_cpu": None}


def test_a_kernel_event_with_no_thread_gets_who_had_its_cpu(traza, serve, corpus):
    trace = corpus / "tracevizlab/wget-first"
    switches = serve(trace).get("events", select="sched_switch", limit=1000)["events"][50:]
    for event in switches:
        leaving = event["fields"]
        assert event["on_cpu"]["tid"] == (leaving["prev_tid"] or None)
        assert event["on_cpu"]["text"].endswith(f"({leaving['prev_tid']})") or \
            event["on_cpu"]["text"] == "idle"
    assert len(switches) > 100


def test_scopes_with_no_thread_go_to_the_one_that_had_their_cpu(serve, corpus):
    spans = serve(corpus / "tracevizlab/cat-kern-ust").spans("scope")
    assert {row["name"] for row, *_ in spans} == {"cat"}


def test_events_with_no_time_are_told_apart(traza, serve, corpus):
    trace = corpus / "actf/fxd_len_int_2"
    server = serve(trace)
    first = server.get("events", limit=1)
    second = server.get("events", after=first["next"])
    assert as_printed(first["events"] + second["events"]) == exact(traza.events(trace))
    assert server.get("events", before=second["events"][0]["id"])["events"] == first["events"]
    assert server.about["first_ts"] is None and not any(server.get("density")["counts"])


def test_a_filter_on_duration_pages_too(traza, serve, mixed_trace):
    server = serve(mixed_trace)
    slow = "$duration > 400us"
    expected = exact(traza.events("--filter", slow, mixed_trace))
    assert len(expected) > 30
    assert as_printed(server.get("events", filter=slow, limit=30)["events"]) == expected[:30]
    assert as_printed(server.get("events", filter=slow, limit=30, before="end")["events"]) == \
        expected[-30:]
    assert sum(server.get("density", filter=slow)["counts"]) == len(expected)


def scopes_of(events):
    stacks = defaultdict(list)
    for event in events:
        name, _, half = event["name"].rpartition("_")
        if half == "begin":
            stacks[event["tid"]].append(event["ts"])
        elif half == "end" and stacks[event["tid"]]:
            yield event["tid"], name, stacks[event["tid"]].pop(), event["ts"]


DEPTHS = {"app:worker": 0, "app:request": 1, "app:commit": 2}


@pytest.mark.parametrize("fixture", ["scopes_trace", "mixed_trace"])
def test_scopes_are_exact_when_near_and_all_counted_from_afar(traza, serve, request, fixture):
    trace = request.getfixturevalue(fixture)
    server = serve(trace)
    counts = Counter()
    for _, _, _, _, label, count in (spans := server.spans("scope", width=50)):
        counts[label["text"]] += count
    assert counts == {scope["name"]: scope["count"] for scope in traza.stats(trace)["scopes"]
                      if scope["name"] in DEPTHS}
    assert len(spans) <= 2 * 50 * 9 and all(DEPTHS[span[4]["text"]] == span[1] for span in spans)

    events = traza.events("-e", "app:request,app:commit", "-n", 400,
                          f"--begin={middle(server)[0]}", trace)
    for tid, name, begin, end in list(scopes_of(events))[::20]:
        near = server.spans("scope", begin=begin, end=end, width=4096)
        row, = [row for row, *rest, label, count in near if row["tid"] == tid and
                (*rest, label["text"], count) == (DEPTHS[name], begin, end, name, 1)]
        span = server.get("span", row=row["id"], lane="scope", depth=DEPTHS[name],
                          ts=(begin + end) // 2)["span"]
        assert (span["begin_ts"], span["end_ts"]) == (str(begin), str(end))
        assert server.get("event", id=span["event"])["event"]["name"] == name + "_begin"


def test_the_nearest_single_event_is_found(traza, serve, scopes_trace):
    server = serve(scopes_trace)
    odd, = traza.events("-e", "app:odd", scopes_trace)
    row, = [row for row in server.get("rows")["rows"] if row["tid"] == odd["tid"]]
    ask = dict(row=row["id"], lane="event", ts=odd["ts"] + 1000)
    assert server.get("span", within=999, **ask)["span"] is None
    event = server.get("event", id=server.get("span", within=1000, **ask)["span"]["event"])["event"]
    assert event["fields"] == {"text": odd["fields"]["text"], "huge": str(2**64 - 1)}
    line = traza("print", "-e", "app:odd", scopes_trace).stdout
    assert server.get("time", text=line) == {"ts": str(odd["ts"])}


def test_plots_keep_their_extremes_at_every_level(traza, serve, scopes_trace):
    server = serve(scopes_trace)
    whole = server.get("plot", field="round", select="app:rows", width=64)
    assert sum(whole["counts"]) == 3 * ROUNDS
    assert max(filter(None, whole["max"])) == ROUNDS - 1 and 0 in whole["min"]
    events = traza.events("-e", "app:rows", "-n", 500, f"--begin={middle(server)[0]}", scopes_trace)
    begin, end = events[0]["ts"], events[-1]["ts"]
    pixels = defaultdict(list)
    for event in events:
        pixels[(event["ts"] - begin) * 16 // (end - begin + 1)].append(event["fields"]["round"])
    near = server.get("plot", field="round", select="app:rows", begin=begin, end=end, width=16)
    for key, function in ("min", min), ("max", max):
        assert near[key] == [function(pixels[i], default=None) for i in range(16)]
    assert "round" in server.get("plot", status=400, field="ruond")["error"]


def test_locks_have_their_waits_stacks_and_arrows(traza, serve, mixed_trace):
    server = serve(mixed_trace)
    assert server.get("locks", top=0)["result"] == exact(command(traza, "locks", mixed_trace))
    waits = server.get("events", select="traza:lock_wait", limit=1000)["events"]
    assert sum(span[5] for span in server.spans("lock")) == len(waits)
    locks = [server.get("event", id=wait["id"])["lock"] for wait in waits[:50]]
    lock = max((lock for lock in locks if lock["holder_tid"]), key=lambda lock: lock["wait_ns"])
    assert lock["name"] == "table_lock" and "work" in lock["waiter"]["stack"]
    rows = {row["id"]: row["tid"] for row in server.get("rows")["rows"]}
    end = int(lock["begin_ts"]) + lock["wait_ns"]
    arrows = server.get("timeline", rows=",".join(map(str, rows)), arrows=1, width=8192,
                        begin=lock["begin_ts"], end=end)["arrows"]
    assert ("lock", lock["holder_tid"]) in [(arrow["kind"], rows[arrow["from"]])
                                            for arrow in arrows if arrow["end"] == lock["wait_ns"]]
    assert "wakeup" in [arrow["kind"] for arrow in server.get(
        "timeline", rows=",".join(map(str, rows)), arrows=1, width=8192)["arrows"]]
    assert sorted(span[1] for span in server.spans("async")) == [0, 1, 2]


def test_a_bar_leads_to_its_worst_case_and_that_to_why(traza, serve, mixed_trace):
    server = serve(mixed_trace)
    latency = server.get("latency", scope="app:request")["result"]
    assert latency == exact(command(traza, "latency", "app:request", mixed_trace))
    bar = latency["buckets"][0]
    within = server.get("latency", scope="app:request", min_ns=bar["low_ns"],
                        max_ns=bar["high_ns"], worst=1)["result"]
    assert within["count"] == bar["count"]
    worst = latency["worst"][0]
    why = server.get("why", scope="app:request", tid=worst["tid"], begin=worst["ts"],
                     end=int(worst["ts"]) + worst["duration_ns"])["result"]
    assert why["count"] == 1 and why["slowest"][0]["duration_ns"] == worst["duration_ns"]
    whole = server.get("why", scope="app:request", limit=3)
    assert whole["text"] == traza("why", "app:request", mixed_trace).stdout


def test_deep_and_unfinished_scopes(traza, serve, viewed):
    traza("record", "-o", "trace", "--", viewed, "deep", 200)
    server = serve("trace")
    assert {depth: label["class"] for _, depth, _, _, label, _ in server.spans("scope")} == {
        depth: "unfinished" if depth < 100 else "scope" for depth in range(128)}
    assert [notice["kind"] for notice in server.about["notices"]] == ["limit"]


def test_losses_are_marked(traza, serve, viewed):
    traza("record", "-o", "trace", "--flight", "--buffer", "1M", "--", viewed, "threads", 20000)
    server, stats = serve("trace"), traza.stats("trace")
    assert server.about["lost"] == stats["lost"] > 0
    assert sum(loss["events"] for loss in server.get("density")["losses"]) == stats["lost"]
    assert "loss" in [notice["kind"] for notice in server.about["notices"]]


def test_completion_and_what_is_lacking(serve, scopes_trace):
    server = serve(scopes_trace)
    answer = server.get("complete", kind="select", text="x:y,app:co")
    assert (answer["from"], answer["items"][0]) == (4, {"text": "app:commit", "kind": "scope"})
    answer = server.get("complete", kind="filter", text='text == "é" && rou >', at=18)
    assert (answer["from"], answer["items"]) == (15, [{"text": "round", "kind": "field"}])
    assert answer["problem"]["column"] == 21
    assert server.get("names")["scopes"] == ["app:commit", "app:request", "app:worker"]
    assert "app:rows" in server.get("events", select="app:rosw")["warnings"][0]
    report = server.get("report", name="sched")
    assert report["result"] is None and report["lacks"][0]["events"] == "kernel:sched_switch"


@pytest.mark.parametrize("route, name, keys", [
    ("report", "sched", {"wakeups", "preemptions", "blocked"}), ("report", "syscalls", {"calls"}),
    ("report", "irq", {"hard", "soft", "raises"}), ("report", "io", {"files", "devices"}),
    ("locks", "", {"locks"})])
def test_a_histogram_holds_what_its_table_counts(request, serve, corpus, route, name, keys):
    trace = corpus / "tracevizlab/pacman" if name else request.getfixturevalue("mixed_trace")
    answer = serve(trace, wait=False).get(route, name=name, top=0)
    found = {table["key"]: table["buckets"] for table in answer["tables"] if "buckets" in table}
    assert set(found) == keys
    for key, buckets in found.items():
        rows, longest = answer["result"][key], buckets[-1]["worst"]
        assert all(each["low_ns"] <= each["worst"]["duration_ns"] <= each["high_ns"]
                   for each in buckets)
        assert (longest["duration_ns"], longest["ts"]) == max(
            (row["max_ns"], row["max_ts"]) if name
            else (row["worst"]["wait_ns"], row["worst"]["ts"])
            for row in rows if row.get("max_ns") or row.get("worst"))
        if key not in ("calls", "files"):  # which also count calls that began before the trace
            assert sum(each["count"] for each in buckets) == \
                sum(row["count" if name else "contended"] for row in rows)
