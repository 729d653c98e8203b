"""The viewer's page in a real browser: what each view shows, against what the commands say."""

import json
import os
import signal
import struct
import tempfile
from pathlib import Path

import pytest

import handmade
import harness
from kernel_recording import USUAL, need_kernel
from viewing import (BACKSPACE, DOWN, END, ENTER, ESCAPE, HOME, RIGHT, TAB, around, number,
                     time_of_day)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A trace of examples/demo/shop.c, with its own events, the kernel's and its locks'."""
    need_kernel()
    folder = tmp_path_factory.mktemp("shop")
    with tempfile.TemporaryDirectory(prefix="traza-test-", dir="/dev/shm") as runtime:
        harness.Traza(folder, Path(runtime))("record", *USUAL, "--locks", "-o", "shop", "--",
                                             harness.BUILD / "examples/demo/shop")
    return folder / "shop"


@pytest.fixture
def answer(traza):
    """The object that a command prints with --json."""
    return lambda *words: json.loads(traza(*words, "--json").stdout)


@pytest.fixture
def yum(corpus):
    return corpus / "tracevizlab/yum"


@pytest.fixture(params=["shop", "yum"])
def trace(request):
    return request.getfixturevalue(request.param)


def rows_of(events):
    return [[time_of_day(event["ts"]), event["name"]] for event in events]


def shown_rows(page):
    return [row[:2] for row in page.events()]


def check_table(page, key, expected):
    """Every count, id and duration that is shown is the command's, in its order."""
    shown = page.table(key)
    assert len(shown) == min(len(expected), 200)
    for row, truth in zip(shown, expected):
        exact = [name for name in row if name.endswith("_ns") or name in ("count", "tid", "pid")]
        assert exact and all(number(row[name]) == truth[name] for name in exact if row[name])
        assert all(row[name] == truth[name] for name in ("name", "call") if name in row)


def test_overview_and_events(traza, show_page, trace):
    page, stats = show_page(trace), traza.stats(trace)
    assert f"{stats['events']:,} events" in page.text("#facts")
    assert page.find("#overview canvas").get_attribute("aria-label").startswith(
        f"{stats['events']:,} events")
    assert page.pixels("#overview canvas", "density") > 1000
    assert shown_rows(page)[:50] == rows_of(traza.events("-n", 50, trace))

    page.drag(page.place("#overview canvas", 0.5), page.place("#overview canvas", 0.6))
    begin, end = page.range()
    whole = stats["last_ts"] - stats["first_ts"]
    assert (begin - stats["first_ts"]) / whole == pytest.approx(0.5, abs=0.002)
    assert (end - begin) / whole == pytest.approx(0.1, abs=0.002)
    page.settle()
    inside = traza.events("--begin", begin, "--end", end, "-n", 50, trace)
    assert shown_rows(page)[:len(inside)] == rows_of(inside)

    page.click("[data-tab=statistics]")
    narrowed = traza.stats("--begin", begin, "--end", end, trace)
    assert {row["name"]: number(row["count"]) for row in page.table("by_event")} == \
        narrowed["by_event"]


def test_table_of_any_length(traza, show_page, tmp_path):
    page = show_page(handmade.ticks(tmp_path / "ticks", count=5000))

    def ticks():
        return [int(row[4].rpartition("=")[2]) // 1000 for row in page.events()]

    while ticks()[0] == 0:
        page.run("document.querySelector('#events .scroller').scrollTop = 1e9")
        page.settle()
    assert ticks() == list(range(ticks()[0], ticks()[0] + 400))
    page.press("5" + END)
    assert ticks()[-1] == 4999
    page.press(HOME)
    page.press(DOWN + DOWN + DOWN)
    assert page.pairs("fields") == {"n": "2000"}


def test_threads_of_kernel_events_come_with_the_summaries(traza, show_page, yum):
    page = show_page(yum, "--cache-size=0", select="syscall_entry_splice")
    first, = traza.events("-e", "syscall_entry_splice", "-n", 1, yum)
    page.until(lambda: page.events()[0][2] == "lttng-consumerd (3369)")
    page.click("table.events tbody tr")
    assert page.texts("#threads .chosen small") == ["3369"] and "tid" not in first

    page.type("#select", "syscall_exit_read" + ENTER)
    page.click("table.events tbody tr")
    address = page.pairs("fields")["buf"]
    line = traza("print", "--begin", page.address()["at"], "-e", "syscall_exit_read", "-n", 1, yum)
    assert f"buf = {address} " in line.stdout
    assert f"buf={address}" in page.texts("table.events [aria-selected] td")[4]


def test_selectors_and_filters(traza, show_page, shop):
    page = show_page(shop)
    page.type("#select", "shop:arr")
    assert page.texts("#select-options span") == ["shop:arrival"]
    page.press(TAB + ENTER)
    page.press(ESCAPE + "ecli")
    assert page.texts("#filter-options span") == ["client"]
    page.press(TAB + ' == && 1' + ENTER)
    assert page.texts(".query .problem mark") == ["&"] and "filter" not in page.address()

    wanted = 'client == "ph*" && order > 200'
    page.type("#filter", wanted + ENTER)
    expected = traza.events("-e", "shop:arrival", "--filter", wanted, shop)
    assert len(expected) == 13 and shown_rows(page) == rows_of(expected)
    page.click("table.events tbody tr")
    assert page.pairs("fields") == {"order": "201", "client": '"phone"'}

    page.type("#select", "shop:arival" + ENTER)
    assert "No events" in page.text("#events") and "shop:arrival" in page.text("#events .footnote")


def test_scope_and_why(show_page, answer, shop):
    [order] = answer("why", "shop:order", "-n", 1, shop)["slowest"]
    page = show_page(shop, **around(order["ts"], order["duration_ns"]))
    assert sorted(page.texts("#threads .group b"))[0].startswith("ledger")
    place = page.lane(order["tid"], "scope")
    title, _, began, thread = page.hover(place)
    assert (title, began) == ("shop:order", time_of_day(order["ts"]))
    assert thread.startswith("worker-") and thread.endswith(f"({order['tid']})")

    page.tap(place)
    assert int(page.address()["to"]) == order["ts"] + order["duration_ns"]
    assert page.pairs("fields") == {name: str(value) for name, value in order["fields"].items()}
    assert page.texts(".why > li > .part span")[0] == \
        max(order["parts"], key=lambda part: part["ns"])["text"]
    assert page.texts("table.events [aria-selected] .name") == ["shop:order_begin"]

    page.press(DOWN + RIGHT)
    assert page.address()["depth"] == "1"


def test_lock_wait_with_its_holder(show_page, answer, shop):
    lock = answer("locks", shop)["locks"][0]
    worst = lock["worst"]
    page = show_page(shop, panel="statistics", report="locks")
    assert page.table("locks")[0]["name"] == lock["name"] == "stock_lock"
    assert number(page.table("locks")[0]["wait_ns"]) == lock["wait_ns"]
    assert page.table("holders")[0]["stack"] == " ← ".join(lock["holders"][0]["stack"])

    page.click("[data-table=locks] tbody td")
    assert page.address()["at"] == str(worst["ts"])
    waiter, holder = page.texts("#details .stack")
    assert "reserve" in waiter and "shop.c" in holder
    assert "stock_lock" in page.hover(page.lane(worst["tid"], "lock"))[0]
    assert page.hover(page.lane(worst["tid"], "syscall", 0.4))[0].startswith("futex")

    def reach(colour):  # An arrow takes its colour to lines that no span has it on.
        return sum(map(bool, page.scanlines("#threads .tracks canvas", colour)))

    from_holder, wakeups = reach("lock"), reach("arrow")
    page.click("#arrows")
    assert reach("lock") < from_holder and reach("arrow") < wakeups
    assert page.text("#holder").startswith("worker-")
    page.click("#holder")
    assert page.texts("#threads .chosen small") == [str(worst["holder_tid"])]


def test_deadlocks_and_lock_order(traza, show_page, answer, scenes):
    process = traza.start("locks", "--order", "--save", "t", "--", scenes, "deadlock", stdin=-1)
    assert "stuck\n" in iter(process.stderr.readline, "")
    os.killpg(process.pid, signal.SIGINT)
    process.communicate()
    page, locks = show_page("t", panel="statistics", report="locks"), answer("locks", "t")
    assert "2 deadlocks" in page.text("#statistics") and "--locks" not in page.text("#threads")
    for key in "deadlocks", "inversions":
        assert [(row["Holds"], row["Wants"], row["In"]) for row in page.table(key)] == [
            (step["holds"]["name"], step["wants"]["name"], " ← ".join(step["wants"]["stack"]))
            for cycle in locks[key] for step in cycle["steps"]] != []
    assert [(row["name"], number(row["for_ns"])) for row in page.table("waiting")] == \
        [(wait["name"], wait["for_ns"]) for wait in locks["waiting"]] != []


def test_a_bar_of_a_report_leads_to_its_longest_case(show_page, answer, shop):
    page = show_page(shop, panel="statistics", over="whole", report="sched")
    wakeups, lock = answer("report", "sched", "--top=0", shop)["wakeups"], answer("locks", shop)
    slowest = max(wakeups, key=lambda row: row["max_ns"])
    assert sum(int(bar.get_attribute("data-count")) for bar in page.driver.find_elements(
        "css selector", "[data-table=wakeups] .bars button")) == sum(r["count"] for r in wakeups)
    page.click("[data-table=wakeups] .bars button:last-of-type")
    assert (page.address()["at"], page.texts("#threads .chosen small")) == \
        (str(slowest["max_ts"]), [str(slowest["tid"])])
    page.click(".pills [data-tab=locks]")
    page.click("[data-table=locks] .bars button:last-of-type")
    assert page.address()["at"] == str(lock["locks"][0]["worst"]["ts"])
    assert "reserve" in page.texts("#details .stack")[0]


def test_reports_and_their_worst_cases(show_page, answer, trace):
    page = show_page(trace, panel="statistics", over="whole")
    for name, key in [("cpu", "threads"), ("sched", "wakeups"), ("io", "files"),
                      ("syscalls", "calls")]:
        page.click(f".pills [data-tab={name}]")
        report = answer("report", name, trace)
        check_table(page, key, report[key])

    call = report["calls"][0]
    page.click("[data-table=calls] tbody td")
    state = page.address()
    assert (int(state["at"]), int(state["to"])) == (call["max_ts"], call["max_ts"] + call["max_ns"])
    title, _, began, _ = page.hover(page.lane(int(state["tid"]), "syscall"))
    assert title.startswith(call["call"]) and began == time_of_day(call["max_ts"])
    assert call["call"] in " ".join(page.texts(".why > li > .part span"))


def test_states_and_resources(show_page, answer, yum):
    wait = answer("report", "sched", yum)["worst"][0]
    page = show_page(yum, **around(wait["ts"], wait["duration_ns"]), match=wait["tid"])
    assert page.hover(page.lane(wait["tid"], "state"))[1].startswith("Waiting for a CPU")

    cpu = answer("report", "cpu", yum)
    page.press("2")
    names = page.texts("#resources .row span")
    assert [name for name in names if name.startswith("CPU")] == \
        [f"CPU {row['cpu']}" for row in cpu["cpus"]]

    page.press("06")
    page.click(".pills [data-tab=irq]")
    irq = answer("report", "irq", yum)
    check_table(page, "hard", irq["hard"])
    page.click("[data-table=hard] tbody td")
    [name] = page.texts("#resources .chosen span")
    assert irq["hard"][0]["name"] in name
    assert page.address()["at"] == str(irq["hard"][0]["max_ts"])


def test_latency_histogram(show_page, answer, shop):
    page = show_page(shop, panel="statistics", over="whole")
    scopes = answer("stats", shop)["scopes"]
    check_table(page, "scopes", scopes)
    page.click("[data-table=scopes] tbody button")
    latency = answer("latency", scopes[0]["name"], "--worst", 10, shop)
    bars = page.driver.find_elements("css selector", ".bars button")
    assert sum(int(bar.get_attribute("data-count")) for bar in bars) == latency["count"]
    assert [number(row["duration_ns"]) for row in page.table("worst")] == \
        [pair["duration_ns"] for pair in latency["worst"]]

    bars[-1].click()
    page.settle()
    assert page.address()["at"] == str(latency["worst"][0]["ts"])
    bars[0].click()
    page.settle()
    state = page.address()
    assert latency["min_ns"] <= int(state["to"]) - int(state["at"]) < latency["p90_ns"]


def test_plots(traza, show_page, shop):
    page = show_page(shop, view="plots")
    page.click("[aria-label='Event to plot'] [value='shop:stock']")
    page.click("#add-plot")
    left = [event["fields"]["left"] for event in traza.events("-e", "shop:stock", shop)]
    assert page.texts(".chart b") == ["left", "CPU use", "Events a second"]
    assert page.texts(".chart .figures")[0] == f"From {min(left)} to {max(left)}"
    assert page.pixels(".chart:nth-child(2) canvas", "running") > 100
    page.click(".chart .dismiss")
    assert "plot" not in page.address()


def test_moving_about_and_the_address(traza, show_page, yum):
    page = show_page(yum)
    line = traza("print", "--begin", "+1s", "-e", "sched_switch", "-n", 1, yum).stdout
    [event] = traza.events("--begin", "+1s", "-e", "sched_switch", "-n", 1, yum)
    page.paste(line)
    assert page.address()["at"] == str(event["ts"])
    assert page.texts("table.events [aria-selected] td")[:2] == rows_of([event])[0]
    assert page.pairs("fields")["next_tid"] == str(event["fields"]["next_tid"])

    middle = page.place("#threads .tracks canvas")
    page.wheel(middle, -400)
    first = page.range()
    page.press("w")
    second = page.range()
    assert first[0] < second[0] < second[1] < first[1]
    page.drag(middle, (middle[0] - 100, middle[1]))
    third = page.range()
    assert third[0] > second[0] and third[1] - third[0] == second[1] - second[0]

    page.driver.back()
    page.driver.refresh()
    page.settle()
    assert page.range() == second
    assert page.texts("#threads .ruler .gutter") == [time_of_day(second[0])]
    assert page.pairs("facts")["Time"] == time_of_day(event["ts"])

    page.press("g03:00:00" + ENTER)
    assert "outside the trace" in page.text(".goto")
    page.press(ESCAPE + "?")
    assert "Zoom in, out" in page.text("#help")
    theme = page.find("html").get_attribute("data-theme")
    page.press(ESCAPE)
    page.press("t")
    assert page.find("html").get_attribute("data-theme") != theme


def test_thousands_of_threads(show_page, tmp_path):
    packets = [handmade.packet([handmade.tick(n * 1000)], number=n, pid=1000 + n // 100 * 100,
                               tid=1000 + n, comm=b"t%d" % n) for n in range(5000)]
    page = show_page(handmade.write(tmp_path / "many", {"chan_0": packets}))
    assert "5,000 threads" in page.text("main .tools") and len(page.texts(".names .row")) < 60
    page.run("document.querySelector('.tracks').scrollTop = 1e9")
    page.settle()
    assert page.hover(page.lane(5999, "event", 0.999))[0] == "app:tick"

    page.click("main .tools > button")
    assert page.texts(".names .row") == []
    page.paste(time_of_day(handmade.START + 2_500_000))
    assert page.texts(".names .chosen span") == ["t2500"]
    page.press("/t2501")
    assert page.texts(".names .row span") == ["t2501"]


def test_what_is_missing_is_said(show_page, tmp_path):
    folder = handmade.write(tmp_path / "poor", {"chan_0": [
        handmade.packet([handmade.tick(0)]),
        handmade.packet([handmade.tick(1000)], number=1),
        handmade.packet([handmade.tick(2000)], number=2, discarded=7),
        handmade.packet([handmade.tick(3000), handmade.tick(4000)], number=3, discarded=7)[:-5]]})
    page = show_page(folder.name, view="resources", panel="statistics", report="locks")
    assert "sched_switch" in page.text("#resources") and "--locks" in page.text("#statistics")
    assert "7 events" in page.text(".notice[data-kind=loss]")
    assert f"{folder.name}/chan_0" in page.text(".notice[data-kind=damage]")
    assert page.pixels("#overview canvas", "loss") > 10
    page.click(".pills [data-tab=stats]")
    assert "lost 7 events" in page.text("#statistics")

    page.server.terminate()
    page.until(lambda: page.texts(".notice[data-kind=gone]"))


def test_time_that_runs_backward_is_said(show_page, tmp_path):
    events = [handmade.tick(time) for time in (0, 5000, 1000, 6000)]
    page = show_page(handmade.write(tmp_path / "back", {"chan_0": [handmade.packet(events)]}))
    assert "runs backward" in page.text("#events .footnote")


def test_trace_that_grows_from_nothing(show_page, tmp_path):
    folder = handmade.write(tmp_path / "growing", {"chan_0": []})
    page = show_page(folder)
    assert "No events" in page.text("#events") and "No threads" in page.text("#threads")
    handmade.write(folder, {"chan_0": handmade.packets(range(0, 3000, 1000), 3)})
    page.until(lambda: page.texts(".notice[data-kind=growing]"))
    page.click(".notice[data-kind=growing] button")
    page.until(lambda: len(page.events()) == 3 and page.texts(".names .row span") == ["app"])


def test_text_from_a_trace_stays_text(show_page, tmp_path):
    markup = "<img src=x onerror=document.title='run'><b id=planted>"
    text = f'</td>{markup}"&amp;\u202e\x1b'
    events = [(0, 0, text.encode() + b"\0" + struct.pack("<Q", 2**64 - 1)), (1001, 1, b"")]
    classes = [(f"{markup}:a_begin", "string _text; u64 _big;", "traza:scope_begin"),
               (f"{markup}:a_end", "", "traza:scope_end")]
    page = show_page(handmade.write(tmp_path / markup, {"chan_0": [
        handmade.packet(events, comm=b"<i id=planted>")]}, classes))
    assert page.texts("#name") == [markup]
    assert page.hover(page.lane(1, "scope"))[0] == f"{markup}:a"
    page.tap(page.lane(1, "scope"))
    assert page.pairs("fields") == {"text": f'"</td>{markup}"&amp;\\u202e\\x1b"',
                                    "big": str(2**64 - 1)}
    assert [row[0][-9:] for row in page.events()] == ["000000000", "000001001"]
    page.type("#select", "<")
    assert page.texts("#select-options span")[0].startswith("<img")
    for keys in (BACKSPACE + ESCAPE * 2 + "3", "4", "6"):
        page.press(keys)
        assert page.run("return document.querySelector('#planted, img')") is None
    assert page.table("scopes")[0]["name"] == f"{markup}:a"


def test_recording_from_the_control_view(traza, show_page, operator):
    service = operator.service()
    page = show_page()
    page.type("#process", str(service.pid))
    page.click(f".processes [value='{service.pid}']")
    page.run("[...document.querySelectorAll('.chips button')]"
             ".find((chip) => chip.textContent === 'app:tick').click()")
    page.click("#start")
    service.do("emit", 5)
    page.until(lambda: page.texts("#control [data-key=events] dd") == ["5"])
    page.click("#pause")
    service.do("emit", 100)
    page.click("#resume")
    service.do("emit", 2)
    page.click("#snapshot")
    assert len(page.texts(".traces [data-kind=snapshot]")) == 1
    page.click("#stop")
    assert page.texts("#control :is([data-key=events], [data-key=lost]) dd") == ["7", "0"]

    path = page.find(".traces [data-kind=recording] span").get_attribute("title")
    page.click(".traces [data-kind=recording] button")
    assert len(page.events()) == 7 and shown_rows(page) == rows_of(traza.events(path))
    assert page.texts(f"#threads [data-tid='{service.pid}'] span") == ["subject"]


def test_a_flight_recording_with_the_kernels_events(traza, show_page, operator):
    need_kernel()
    service = operator.service()
    page = show_page()
    page.type("#process", str(service.pid))
    for choice in f".processes [value='{service.pid}']", "[name=kernel]", "[value=ring]":
        page.click(choice)
    page.type("#record-exclude", "kernel:block_*" + ENTER)
    page.click("#start")
    service.do("emit", 3)
    page.click("#snapshot")
    service.do("emit", 4)
    page.click("#stop")
    snapshot, recording = (page.find(f".traces [data-kind={kind}] span").get_attribute("title")
                           for kind in ("snapshot", "recording"))
    assert [traza.stats(path)["by_event"]["app:tick"] for path in (snapshot, recording)] == [3, 7]
    page.click(".traces [data-kind=snapshot] button")
    assert f"{traza.stats(snapshot)['events']:,} events" in page.text("#facts")
    assert {"state", "calls", "events"} <= set(
        page.texts(f"#threads [data-tid='{service.pid}'] [data-lane]"))
