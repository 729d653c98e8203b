"""What kernel events are: their names, fields and filters, and that other tools know them."""

import json
import random
import re

import pytest

import harness
from kernel_recording import NO_DUMP, USUAL, in_tracefs, need_kernel
from recording import PROGRAMS

SEEK = "kernel:syscall_entry_lseek"
ACCESS = "kernel:syscall_entry_faccessat"
LONG_NAME = "/no/" + "x" * 395


@pytest.fixture(scope="session")
def arguments(build_once):
    return build_once(PROGRAMS / "arguments.c", name="arguments", link=None)


def fields(events, name):
    return [event["fields"] for event in events if event["name"] == name]


def listed(traza, *words):
    need_kernel()
    return {event["name"]: event
            for event in json.loads(traza("list", "-k", "--json", *words).stdout)["events"]}


def test_list_has_every_tracepoint_with_its_fields(traza):
    events = listed(traza)
    offered = [line for line in in_tracefs("cat available_events").split()
               if not line.startswith("traza")]
    assert len(events) == len({line.split(":")[1] for line in offered})
    assert events["kernel:syscall_entry_openat"]["source"] == "syscalls"
    assert [(field["name"], field["type"])
            for field in events["kernel:syscall_entry_openat"]["fields"]] == \
        [("dfd", "i32"), ("filename", "string"), ("flags", "i32"), ("mode", "u16")]


@pytest.mark.parametrize("words, names", [
    (["-e", "kernel:sched_wakeup*"], ["sched_wakeup", "sched_wakeup_new"]),
    (["-e", "sched_switch"], ["sched_switch"]),
    (["-e", "kernel:irq/softirq_e*", "-x", "kernel:*_exit"], ["softirq_entry"]),
    (["-e", "kernel:syscalls/sys_enter_read"], ["syscall_entry_read"]),
    (["-e", "kernel:syscall_*_uname"], ["syscall_entry_newuname", "syscall_exit_newuname"]),
    (["-e", "kernel:raw_syscalls/*"], ["raw_syscalls_sys_enter", "raw_syscalls_sys_exit"]),
    (["-e", "kernel:sched/*", "--filter", "next_tid == 1"], ["sched_switch"]),
])
def test_list_selects(traza, words, names):
    assert list(listed(traza, *words)) == [f"kernel:{name}" for name in names]


def test_without_privilege_the_cure_is_named(traza):
    need_kernel()
    result = traza.run(harness.need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups",
                       traza.path, "list", "-k", status=1)
    assert "need root" in result.stderr and "sudo" in result.stderr


def test_the_command_sees_no_other_mounts(kernel, traza):
    assert kernel.record("-e", SEEK, "--", "cat", "/proc/self/mounts").stdout == \
        traza.run("cat", "/proc/self/mounts").stdout


@pytest.mark.parametrize("typed, nearest", [
    ("sched_swich", "sched_switch"), ("openat", "syscall_*_openat"),
    ("syscall_read", "syscall_*_read"), ("sched", "sched/*"),
    ("sched:sched_switch", "sched_switch"), ("irq_softirq_entry", "softirq_entry"),
    ("shed/*", "sched/*"), ("../events/sched", None), ("x" * 300, None),
], ids=lambda value: str(value)[:20])
def test_an_unknown_event_gets_the_nearest(kernel, typed, nearest):
    trace = kernel.record("-e", f"kernel:{typed}", "--", "echo", "ran", status=None)
    assert "has no event" in trace.stderr and not trace.stdout and not trace.path.exists()
    assert not nearest or f"the nearest is 'kernel:{nearest}'" in trace.stderr


def test_an_unknown_field_gets_the_nearest_once(kernel):
    trace = kernel.record("-e", SEEK, "--filter", "ofset > 1", "--", "true")
    assert trace.stderr.count("has a field 'ofset'; the nearest is 'offset'") == 1


def check_life(events, parent, child):
    thread, process = fields(events, "sched_process_fork")
    assert (thread["parent_tid"], thread["parent_pid"], thread["child_pid"]) == (parent,) * 3
    assert thread["child_tid"] not in (parent, child)
    assert (process["child_tid"], process["child_pid"]) == (child, child)
    assert [(exit["comm"], exit["prio"]) for exit in fields(events, "sched_process_exit")] == \
        [("worker", 39), ("child", 39), ("arguments", 39)]
    switches = fields(events, "sched_switch")
    assert {switch["prev_state"] for switch in switches} <= {0, 1, 2, 64}
    assert 1 in [switch["prev_state"] for switch in switches if switch["prev_tid"] == parent]
    assert [switch["prev_state"] for switch in switches if switch["prev_tid"] == child][-1] == 64
    seeks = fields(events, "syscall_entry_lseek")[:36]
    assert [seek["fd"] for seek in seeks[::6]] == [900, 901, 2**32 - 1, 2**32 - 100, 900, 2**31 - 1]
    assert [seek["offset"] for seek in seeks[:6]] == [0, 1, 4096, -1, 2**63 - 1, -2**63]
    assert [call["dfd"] for call in fields(events, "syscall_entry_faccessat")[:48:8]] == \
        [900, 901, -1, -100, 900, 2**31 - 1]
    assert fields(events, "syscall_exit_lseek")[0] == {"ret": -9}


def check_names(events):
    opens = fields(events, "syscall_entry_openat")[-4:]
    assert opens[0] == {"dfd": -100, "filename": "/no/first", "flags": 0o101, "mode": 0o640}
    assert opens[1]["filename"] == "/no/fresh"
    assert opens[2]["filename"] == LONG_NAME or re.fullmatch(r"/no/x{150,}\.\.\.",
                                                             opens[2]["filename"])
    assert opens[3]["filename"] == ""
    assert fields(events, "syscall_entry_renameat2") == \
        [{"olddfd": -100, "oldname": "/no/old", "newdfd": 900, "newname": "/no/new", "flags": 0}]
    return [call["pathname"] for call in fields(events, "syscall_entry_unlinkat")]


def analyse(traza, tool, trace, *words):
    """The tables of one of lttng-analyses, by their classes."""
    output = traza.run(harness.need(f"lttng-{tool}-mi"), *words, trace / "kernel").stdout
    tables = {}
    for table in json.loads(output)["results"]:
        name = table["class"] if isinstance(table["class"], str) else table["class"]["inherit"]
        tables.setdefault(name, []).extend(table["data"])
    return tables


def test_the_usual_events_are_as_lttng_has_them(kernel, traza, arguments):
    trace = kernel.record(*USUAL, "--", arguments).check_with_babeltrace()
    assert "warning" not in trace.stderr
    check_life(traza.events(trace.path), *map(int, trace.stdout.split()))
    for selector, name in [("syscalls/sys_enter_lseek", "syscall_entry_lseek"),
                           ("syscall_exit_prlimit", "syscall_exit_prlimit64"),
                           ("exceptions/*_user", "page_fault_user")]:
        assert set(traza.stats("-e", f"kernel:{selector}", trace.path)["by_event"]) == {name}
    calls = analyse(traza, "syscallstats", trace.path)["per-tid"]
    assert [row[1]["value"] for row in calls if row[0]["name"] == "lseek"] == [36, 36]
    threads = analyse(traza, "cputop", trace.path, "--limit=1000")["per-process"]
    assert "arguments" in [row[0]["name"] for row in threads]


def test_calls_have_the_names_of_files_and_no_data(kernel, traza, arguments):
    trace = kernel.record("-e", "kernel:syscall_entry_*", *NO_DUMP, "--", arguments, "names")
    assert check_names(traza.events(trace.path)) == [f"/no/{i}" for i in range(3000)]
    assert not any(b"a secret" in path.read_bytes() for path in trace.path.glob("kernel/*"))


def test_every_format_of_this_kernel_reads_in_both_babeltraces(kernel, traza, arguments):
    trace = kernel.record("-e", "kernel:*", "-x", "kernel:block/*", "--", arguments)
    assert "left out" not in trace.stderr
    trace.check_with_babeltrace()
    older = traza.run(harness.need("babeltrace"), trace.path / "kernel").stdout
    assert older.count("\n") == traza("print", trace.path).stdout.count("\n")


def test_a_32_bit_program_is_not_passed_over_silently(kernel, traza, build):
    program = build("#include <unistd.h>\nint main(void) { return lseek(900, 0, 0) == 5; }",
                    link=None, flags=["-m32"])
    trace = kernel.record("-e", SEEK, "--", program)
    assert "(app) is a 32-bit program" in trace.stderr and "raw_syscalls" in trace.stderr
    trace = kernel.record("-e", "kernel:raw_syscalls/sys_enter", "--filter", "args[0] == 900",
                          *NO_DUMP, "--", program)
    assert [event["fields"]["id"] for event in traza.events(trace.path)] == [140]  # _llseek


def calls_of(events):
    return [(event["comm"], event["name"], event["fields"]) for event in events
            if "statedump" not in event["name"]]


@pytest.fixture
def same_as_reading(kernel, traza, arguments):
    """Asserts that options keep the same calls while recording as when reading them all."""
    whole = kernel.record("-e", f"{SEEK},{ACCESS}", *NO_DUMP, "--", arguments)

    def check(*words, reading=None):
        expected = calls_of(traza.events(*(reading or words), whole.path))
        assert calls_of(traza.events(kernel.record(*words, *NO_DUMP, "--", arguments).path)) == \
            expected, words
        return len(expected)
    return check


def test_filters_keep_the_same_wherever_they_run(same_as_reading):
    for seeks, accesses in [
        ("fd == 900", "dfd == -100"),
        ("offset < 0 || fd > 901", "dfd < 901 && !(mode & 2)"),
        ("offset % 2 == 1 && fd != 900", 'filename == "/no/a*"'),
        ('$comm == "work*" && whence & 4', 'filename == "/no/?" || filename == "1*"'),
        ("$pid == $tid && offset >= 4k", 'filename != "/no/[a]" && filename != "!n*"'),
        ("fd < 0x100000384 && $cpu >= 0", r'filename == "/no/a\*b" || filename == "*\""'),
    ]:
        assert 0 < same_as_reading("-e", SEEK, "--filter", seeks,
                                   "-e", ACCESS, "--filter", accesses) < 168


def random_filter(rng, depth=2):
    if depth and rng.random() < 0.7:
        left, right = random_filter(rng, depth - 1), random_filter(rng, depth - 1)
        return rng.choice([f"({left} && {right})", f"({left} || {right})", f"!({left} && {right})"])
    field = rng.choice(["fd", "offset", "whence"])
    number = rng.choice([-1, 0, 1, 4, 900, 901, 4096, 2**31 - 1, 2**32 - 100, 2**63 - 1])
    return rng.choice([f"{field} {rng.choice(['==', '!=', '<', '<=', '>', '>='])} {number}"] * 3 +
                      [f"{field} & {number} == 0", f"{number} > {field}", f"4096 / {field} > 1",
                       '$comm == "child"'])


def test_random_rules_in_several_channels_keep_each_event_once(same_as_reading):
    rng = random.Random(5)
    counts = set()
    for _ in range(8):
        one, two, three = (random_filter(rng) for _ in range(3))
        includes = ["-e", SEEK, "--filter", one], ["-e", SEEK, "--filter", two]
        exclude = ["-x", SEEK, "--filter", three]
        counts.add(same_as_reading("-c", "a", *includes[0], *exclude, "-c", "b", *includes[1],
                                   *exclude, reading=[*includes[0], *includes[1], *exclude]))
    assert len(counts) > 4


def test_the_kernel_is_given_what_it_can_decide(kernel, caller):
    service = kernel.service(caller)
    kernel.start("run", "-c", "first", "-e", "kernel:sched_waking", "--filter", "prio < 0",
                 "-c", "second", "-e", "kernel:sched_waking", "--filter",
                 '$comm == "db*" && tid % 2 == 1', "-p", service.pid)
    filters = {in_tracefs(f"cat instances/{name}/events/sched/sched_waking/filter").strip()
               for name in kernel.instances()}
    assert filters == {"prio < 100", 'COMM ~ "db*" && prio >= 100'}


def test_an_older_kernel_gives_the_same_events(guest, traza, arguments):
    result = guest.run("""
        traza list -k --json > offered
        traza record -o life -k -- ./arguments
        traza record -o names -e 'kernel:syscall_*' -- taskset 1 ./arguments names
        traza record -o some -e kernel:syscall_entry_unlinkat --filter 'pathname == "/no/7?"' \\
            -- taskset 1 ./arguments names
        traza record -o disk -k -- dd if=/dev/zero of=/disk/out bs=64k count=4 oflag=direct
        rm /disk/out
        """, files=[arguments])
    assert "warning" not in result.stderr
    assert len(json.loads((result.folder / "offered").read_text())["events"]) > 1000
    check_life(traza.events(result.folder / "life"), *map(int, result.stdout.split()))
    events = traza.events(result.folder / "names")
    assert check_names(events) == [f"/no/{i}" for i in range(3000)]
    assert fields(events, "syscall_entry_openat")[-2]["filename"] == LONG_NAME
    assert [call["pathname"] for call in fields(traza.events(result.folder / "some"),
                                                "syscall_entry_unlinkat")] == \
        [f"/no/{i}" for i in range(70, 80)]
    writes = [event for event in traza.events("-e", "block_rq_issue", result.folder / "disk")
              if event["fields"]["rwbs"] & 1]
    assert sum(event["fields"]["nr_sector"] for event in writes) == 512
    assert all(event["fields"]["tid"] == event["tid"] for event in writes)
    sectors = analyse(traza, "iousagetop", result.folder / "disk")["per-disk-top-sector"]
    assert sum(row[1]["value"] for row in sectors) >= 512
