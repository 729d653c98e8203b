"""lttv -m textDump, on traces whose every event is known."""

import json
import random
import urllib.request

import pytest

import harness
from handmade import START
from handmade_kernel import Kernel

SECOND = START // 10**9


def lttv(traza, *words, **options):
    return traza.run(harness.TRAZA.with_name("lttv"), *words, **options)


def dump(traza, *words):
    lines = lttv(traza, "-m", "textDump", *words).stdout.split("\n")
    return lines[2:lines.index("End trace set")]


@pytest.fixture
def story(traza):
    kernel = Kernel()
    kernel.switch(1, 0, 10, cpu=1)
    kernel.leave(2, "getpid", 10, cpu=1)
    kernel.enter(3, "clone", cpu=1)
    kernel.fork(4, 10, 11, cpu=1)
    kernel.fork(5, 11, 12, pid=11, cpu=0)
    kernel.switch(6, 10, 12, cpu=1)
    kernel.leave(7, "clone", cpu=1)
    kernel.emit(10, "irq_handler_entry", 1, irq=9, name="disk\n\x1b[2J")
    kernel.emit(11, "block_rq_merge", 1, sectors=[1, -2])
    kernel.emit(12, "irq_handler_exit", 1, irq=9)
    kernel.emit(13, "softirq_entry", 1, vec=3)
    kernel.emit(14, "softirq_exit", 1, vec=3)
    kernel.emit(15, "page_fault_user", 1)
    kernel.write(traza.folder / "story")
    return traza.folder / "story"


def test_the_format_is_lttvs(traza, story):
    def line(channel, name, us, rest):
        return f"{channel}.{name}: {SECOND}.{us * 1000:09} ({story}/{channel}_1), {rest}"

    lines = lttv(traza, "-m", "textDump", "-t", "story").stdout.split("\n")
    assert lines[:2] == ["Trace set contains 1 traces", ""]
    assert lines[-3:] == ["End trace set", "", ""]
    assert lines[4] == line("kernel", "syscall_entry_clone", 3, "10, 0, t10, , 0, 0x0, SYSCALL")
    assert lines[8:-3] == [line(*row[:3], "12, 11, t12, , 10, 0x0, " + row[3]) for row in [
        ("kernel", "syscall_exit_clone", 7, "USER_MODE { ret = 0 }"),
        ("kernel", "irq_handler_entry", 10, r'IRQ { irq = 9, name = "disk\x0a\x1b[2J" }'),
        ("block", "block_rq_merge", 11, "IRQ { sectors = [ [0] = 1, [1] = -2 ] }"),
        ("kernel", "irq_handler_exit", 12, "USER_MODE { irq = 9 }"),
        ("kernel", "softirq_entry", 13, "SOFTIRQ { vec = 3 }"),
        ("kernel", "softirq_exit", 14, "USER_MODE { vec = 3 }"),
        ("kernel", "page_fault_user", 15, "TRAP")]]


def test_a_provider_is_a_channel(traza, build):
    program = build("""
        #include <traza.h>
        int main(void)
        {
            void *place = (void *)0xab12;
            double share = 0.5;

            traza_event(db, query, place, share);
        }""")
    traza("record", "-o", "trace", "--", program)
    pid = traza.events("trace")[0]["pid"]
    line, = dump(traza, "-t", "trace")
    assert line.startswith("db.query: ") and line.endswith(
        f"/trace/db_0), {pid}, {pid}, app, , 0, 0x0, USER_MODE {{ place = 0xab12, share = 0.5 }}")


def test_traces_are_merged_and_keep_their_own_states(traza, story):
    other = Kernel()
    other.switch(8, 0, 77, cpu=1)
    other.write(traza.folder / "story2")
    (traza.folder / "out").write_text("old\n" * 1000)
    assert lttv(traza, "-m", "textDump", "-t", "story2", "-t", "story/", "-o", "out").stdout == ""
    lines = (traza.folder / "out").read_text().splitlines()
    assert lines[0] == "Trace set contains 2 traces" and "/story2/kernel_1)" in lines[9]
    assert lines[2:9] + lines[10:-2] == dump(traza, "-t", "story")


@pytest.mark.parametrize("expression, times", [
    ("event.name=kernel.softirq_entry", [13]),
    ("event.name = softirq_entry | EVENT.NAME=block.softirq_exit", [13]),
    ('event.subname="page_fault_user"', [15]),
    ("event.subname='page_fault_user' || state.pid=12 && state.execution_mode=IRQ", [10, 11, 15]),
    ("channel.name!=kernel", [11]),
    ("state.cpu<1", [5]),
    (f"event.time>={SECOND}.000012 & event.time<{SECOND}.000014001", [12, 13, 14]),
    ("state.pid=12 & state.ppid=10 & state.execution_mode=IRQ", [10, 11]),
    ("[state.process_name=t10] & !{state.execution_mode=USER_MODE}", [3, 4, 6]),
    ("state.pid=99 & state.cpu=0 | state.cpu=1", []),
])
def test_filters(traza, story, expression, times):
    assert [int(line.split()[1][-9:-3]) for line in dump(traza, "-t", story, "-e", expression)] \
        == times


def test_random_filters_group_from_the_right(traza, story):
    dice = random.Random(1)
    lines = dump(traza, "-t", story)
    times = {line: int(line.split()[1][-9:-3]) for line in lines}

    def term(depth):
        limit = dice.randrange(16)
        text, passed = f"event.time>{SECOND}.{limit:06}", {n for n in lines if times[n] > limit}
        if depth and dice.random() < 0.4:
            text, passed = chain(depth - 1)
            text = f"({text})"
        return (f"!{text}", set(lines) - passed) if dice.random() < 0.4 else (text, passed)

    def chain(depth):
        text, left = term(depth)
        if dice.random() < 0.3:
            return text, left
        joint, (rest, right) = dice.choice("&|^"), chain(depth)
        return text + joint + rest, {"&": left & right, "|": left | right, "^": left ^ right}[joint]

    for _ in range(40):
        (first, a), (second, b) = chain(2), chain(2)
        (traza.folder / "filter").write_text(second + "\n")
        assert set(dump(traza, "-t", story, "-e", first, "-f", "filter")) == a & b, (first, second)


def test_a_filter_file_is_read_as_editors_save_it(traza, story):
    def run(text, encoding="utf-8", **options):
        (traza.folder / "filter").write_bytes(text.encode(encoding))
        return lttv(traza, "-m", "textDump", "-t", story, "-f", "filter", **options)

    assert "fault" in run("state.cpu=7 |\r\nevent.name=page_fault_user\r\n", "utf-8-sig").stdout
    assert "save it as UTF-8" in run("state.cpu=0", "utf-16", status=1).stderr
    assert "filter: expected one of & | ^" in run("event.name=a\nb\n", status=1).stderr
    assert "no event passed" in run("event.name=kernel.sched_schedule").stderr


def test_a_long_filter_is_no_deep_one(traza, story):
    (traza.folder / "filter").write_text("state.cpu=7|" * 80000 + "state.cpu=0")
    assert len(dump(traza, "-t", story, "-f", "filter")) == 1


@pytest.mark.parametrize("words, message", [
    (["-e", "state.pdi=1"], "the nearest is 'state.pid'"),
    (["-e", "event.field.kernel.x=1"], "traza print --filter"),
    (["-e", "state.pid=x"], "takes a whole number"),
    (["-e", "event.time=1.0000000001"], "up to nine decimals"),
    (["-e", "state.pid=99999999999999999999"], "takes a whole number"),
    (["-e", "event.name<a"], "takes = or !="),
    (["-e", "(state.pid=1]"], "expected ) at ']'"),
    (["-e", "state.pid=1 &"], "at the end"),
    (["-e", 'event.name="a'], "closing quote"),
    (["-e", "(" * 100000], "more than 64 deep"),
    (["-m", "depanalysis"], "traza why"),
    (["-m", "guicontrolflow"], "lttv-gui"),
    (["-m", "textdump"], "did you mean 'textDump'"),
    (["-t", "nowhere"], "cannot open nowhere"),
    (["story"], "-t story"),
    ([], "-t DIR"),
])
def test_wrong_usage_exits_with_1(traza, words, message):
    result = lttv(traza, "-m", "textDump", *words, status=1)
    assert result.stderr.startswith("lttv: ") and message in result.stderr and not result.stdout


def test_stats_follow_the_events(traza, story):
    text = lttv(traza, "-m", "textDump", "-t", story, "--stats", "-e", "state.pid=99").stdout
    assert f"End trace set\n\nTraceset statistics:\n\nTrace {story}:\n  events count: 13\n" in text
    assert "    block.block_rq_merge: 1\n" in text and "    kernel.sched_switch: 2\n" in text
    assert "  CPU 0:\n    events count: 1\n" in text
    thread = text[text.index("  Process 12 (t12):\n"):]
    assert "    IRQ:\n      events count: 2\n      cpu time: 0.000002000\n" in thread


def test_losses_and_damage_are_told(traza):
    kernel = Kernel()
    kernel.switch(1, 0, 10)
    kernel.lose(5, 7)
    kernel.switch(6, 10, 11)
    kernel.write(traza.folder / "trace")
    assert "7 events were lost" in lttv(traza, "-m", "textDump", "-t", "trace").stderr
    stream, = (path for path in (traza.folder / "trace").iterdir() if path.name != "metadata")
    stream.write_bytes(stream.read_bytes()[:-9])
    assert "sched_switch" in lttv(traza, "-m", "textDump", "-t", "trace", status=3).stdout


def test_the_gui_is_traza_view(traza, story):
    viewer = traza.start_program(harness.TRAZA.with_name("lttv-gui"), "-m", "guievents", "-t",
                                 "story", "--", "--no-browser", "--cache-size", "0")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(viewer.stdout.readline().strip() + "api/trace") as answer:
        assert json.load(answer)["paths"] == [str(story)]


@pytest.mark.parametrize("name", ["lttctl", "ltt-armall", "ltt-disarmall", "lttv", "lttv-gui"])
def test_each_has_help_and_a_page(traza, name):
    assert traza.run(harness.TRAZA.with_name(name), "--help").stdout.startswith(f"Usage: {name} [")
    traza("help", "--man", "man1")
    page = traza.run(harness.need("groff"), "-man", "-ww", "-Tascii", "-P-cbou", f"man1/{name}.1")
    assert page.stdout.startswith(f"{name.upper()}(1)") and page.stderr == ""
    assert f"traza {name}" not in page.stdout
