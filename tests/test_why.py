"""traza why: planted causes in real recordings, exact sums in handmade ones, and others' traces."""

import fcntl
import json
import struct
import tempfile
from pathlib import Path

import pytest

import handmade
import harness
from kernel_recording import USUAL, need_kernel
from recording import PROGRAMS

MS = 1_000_000


def check_sums(parts, ns):
    assert sum(part["ns"] for part in parts) == ns
    for part in parts:
        assert sum(agent["ns"] for agent in part["by"]) <= part["ns"]
        for agent in part["by"]:
            if agent["parts"]:
                check_sums(agent["parts"], agent["ns"])


def why(traza, *words, **options):
    """The report, in which no time is missing or counted twice."""
    report = json.loads(traza("why", "--json", *words, **options).stdout)
    for instance in filter(None, [*report["slowest"], report["median"]]):
        check_sums(instance["parts"], instance["duration_ns"])
    return report


def lacks(report):
    return {lack["what"] for lack in report["lacks"]}


def about(size):
    return pytest.approx(size, rel=0.1)


class Planted:
    """A recording of tests/programs/causes.c, and what that program measured."""

    def __init__(self, folder, program, *options):
        with tempfile.TemporaryDirectory(prefix="traza-test-", dir="/dev/shm") as runtime, \
                open(PROGRAMS / "causes.c") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)  # Two at once would take each other's CPU.
            output = harness.Traza(folder, Path(runtime))(
                "record", "-o", "trace", *options, "--", program).stdout
        self.path = folder / "trace"
        self.truth = {name: (int(ns), int(tid))
                      for name, ns, tid in map(str.split, output.splitlines())}

    def ask(self, traza, name, *words):
        """The report on one plant, its first part, the true size, and the thread to blame."""
        report = why(traza, "app:request", "--filter", f'name == "{name}"', *words, self.path)
        assert report["count"] == 9 and report["slowest"][0]["fields"]["n"] == 5
        return report, report["slowest"][0]["parts"][0], *self.truth[name]


@pytest.fixture(scope="module")
def plant(tmp_path_factory, build_once):
    need_kernel()  # Root also makes the program's threads real-time.
    program = build_once(PROGRAMS / "causes.c", name="causes", flags=["-g"])
    made = {}

    def record(*options):
        options = tuple(word.format(program) for word in options)
        if options not in made:
            made[options] = Planted(tmp_path_factory.mktemp("why"), program, *options)
        return made[options]
    return record


@pytest.fixture
def planted(plant):
    return plant("--locks", *USUAL)


def test_a_busy_loop(traza, planted):
    report, first, size, _ = planted.ask(traza, "loop")
    assert first["cause"] == "running" and first["ns"] - first["median_ns"] == about(size)
    assert "because it spent" in report["summary"] and lacks(report) == {"scopes"}


def test_a_stolen_cpu(traza, planted):
    report, first, size, hog = planted.ask(traza, "cpu")
    assert first["cause"] == "cpu" and first["ns"] == about(size)
    assert (first["by"][0]["tid"], first["by"][0]["ns"]) == (hog, about(size))
    assert report["summary"].endswith(f"waiting for a CPU, taken by hog ({hog}).")


def test_a_blocking_read(traza, planted):
    _, first, size, writer = planted.ask(traza, "read")
    assert [first[key] for key in ("cause", "name", "state", "within", "count")] == \
        ["syscall", "read", "waiting", "app:fetch", 1]
    assert first["file"].endswith("replies") and first["ns"] == about(size)
    assert first["by"][0]["tid"] == writer
    assert first["by"][0]["parts"][0]["name"] == "clock_nanosleep"


@pytest.mark.parametrize("options, state", [(("--locks", *USUAL), "running"),
                                            (("--locks",), "unknown")])
def test_a_held_lock(traza, plant, options, state):
    report, first, size, tid = plant(*options).ask(traza, "lock")
    assert [first[key] for key in ("cause", "name", "kind")] == ["lock", "ledger", "mutex"]
    assert first["ns"] == about(size) and first["stack"][0] == "take_lock"
    [holder] = first["by"]
    assert (holder["role"], holder["tid"], holder["stack"][0]) == ("holder", tid, "holder")
    doing = holder["parts"][0]
    assert (doing["name"], doing["state"], doing["ns"]) == ("app:audit", state, about(size))
    assert ("switches" in lacks(report)) == (state == "unknown")


def test_a_wait_on_a_thread_that_itself_waits(traza, planted):
    report, first, size, tid = planted.ask(traza, "chain")
    proxy = first["by"][0]
    backend = proxy["parts"][0]["by"][0]
    assert (first["name"], proxy["name"], backend["tid"]) == ("read", "proxy", tid)
    assert (backend["parts"][0]["name"], backend["parts"][0]["ns"]) == ("app:compute", about(size))
    assert report["summary"].endswith(f"backend ({tid}), which was running in app:compute.")

    report, first, _, _ = planted.ask(traza, "chain", "--depth", 1)
    assert first["by"][0]["parts"][0]["by"][0]["parts"] == [] and "depth" in lacks(report)


def test_page_faults_are_counted_and_the_way_to_time_them_is_named(traza, planted):
    report, first, _, _ = planted.ask(traza, "faults")
    assert 1000 <= first["faults"] <= 1010 and "fault_ends" in lacks(report)
    assert "page faults" in report["summary"] or first["ns"] > 20_000 * 999


def test_work_that_changes_threads_is_followed_back(traza, planted):
    size, finisher = planted.truth["job"]
    [job] = why(traza, "app:job", planted.path)["slowest"]
    waker = job["parts"][0]["by"][0]
    assert (job["end_tid"], waker["tid"]) == (finisher, job["tid"])
    assert (waker["parts"][0]["cause"], waker["parts"][0]["ns"]) == ("running", about(size))


def test_a_system_call_and_a_function_are_scopes(traza, plant):
    planted = plant(*USUAL, "-e", "app:*,uprobe:{0}:spin,uretprobe:{0}:spin")
    slow = why(traza, "read", "--filter", '$comm == "proxy"', planted.path)["slowest"][0]
    assert slow["parts"][0]["by"][0]["parts"][0]["name"].endswith("causes:spin")
    report = why(traza, "uprobe:*:spin", "-n", 4, planted.path)
    assert {(slow["fields"]["ns"], slow["parts"][0]["cause"]) for slow in report["slowest"]} == \
        {(40 * MS, "running")}

    report, first, size, holder = planted.ask(traza, "lock")
    assert (first["name"], first["by"][0]["tid"]) == ("futex", holder) and "locks" in lacks(report)


def scopes(*names):
    return [(f"app:{name}_{half}", "u32 _id;" if half == "begin" else "", f"traza:scope_{half}")
            for name in names for half in ("begin", "end")]


def scope(number, begin, end, *inner, id=0):
    return [(begin, 2 * number, struct.pack("<I", id)), *sum(inner, []), (end, 2 * number + 1, b"")]


@pytest.fixture
def nested(tmp_path):
    """Each job loads for 50 ms. The last parses too, for less, and that is the difference."""
    def job(id, *more):
        start = id * 100 * MS
        return scope(0, start, start + (81 if more else 51) * MS,
                     scope(1, start + MS, start + 51 * MS), *more, id=id)

    late = job(4, scope(2, 451 * MS, 461 * MS), scope(2, 461 * MS, 481 * MS,
                                                      scope(1, 470 * MS, 471 * MS)))
    other = scope(2, 400 * MS, 499 * MS)
    streams = {"a": [handmade.packet([*job(1), *job(2), *job(3), *late], comm=b"w\x1b[31m")],
               "b": [handmade.packet(other, stream=1, tid=2)]}
    return handmade.write(tmp_path / "nested", streams, scopes("job", "load", "parse"))


def rows(instance):
    return [(part.get("name"), part["ns"] / MS, part.get("count")) for part in instance["parts"]]


def test_what_grew_most_comes_first(traza, nested):
    report = why(traza, "app:job", nested)
    [slow] = report["slowest"]
    assert rows(slow) == [("app:parse", 29, 2), ("app:load", 51, 2), (None, 1, None)]
    assert rows(report["median"]) == [("app:load", 50, 1), (None, 1, None)]
    assert report["summary"] == ("The slowest app:job took 81.0 ms, against 51.0 ms for the "
                                 "median, because it spent 29.0 ms more in app:parse.")
    assert lacks(report) == {"switches", "locks"}
    text = traza("why", "app:job", nested).stdout
    assert text.startswith(report["summary"] + "\n") and "--locks" in text and "record -k" in text
    assert "w\\x1b[31m (1): id=4" in text


def test_options_choose_instances_and_child_scopes(traza, nested):
    assert rows(why(traza, "app:job", "-x", "app:load", nested)["slowest"][0]) == \
        [("app:parse", 30, 2), (None, 51, None)]
    only = why(traza, "app:job", "--filter", "id == 2", nested)
    assert only["median"] is None and only["summary"].startswith("The only app:job took 51.0 ms")
    assert why(traza, "app:job", "--end", "+250ms", nested)["count"] == 2
    assert why(traza, "app:job", "--filter", "id > 9", nested)["slowest"] == []


@pytest.mark.parametrize("words, message", [
    ([], "name a scope"),
    (["nested"], "name a scope before the trace"),
    (["./nested"], "name a scope before the trace"),
    (["app:jbo", "nested"], "app:job"),
    (["app:job", "--filter", "di > 1", "nested"], "'id'"),
    (["app:job", "-n", 0, "nested"], "from 1 to 100"),
    (["app:job", "--depth", 17, "nested"], "from 0 to 16"),
])
def test_wrong_usage(traza, nested, words, message):
    assert message in traza("why", *words, status=2).stderr


def test_losses_and_damage_are_told(traza, tmp_path):
    packets = [handmade.packet([*scope(0, 0, 10), scope(0, 20, 0)[0]]),
               handmade.packet([scope(0, 0, 900)[1], *scope(0, 1000, 1030)], number=1,
                               discarded=7, gap=1),
               handmade.packet(scope(0, 2000, 2020), number=2, discarded=7)[:-3]]
    trace = handmade.write(tmp_path / "t", {"a": packets}, scopes("job"))
    report = why(traza, "app:job", trace, status=3)
    assert (report["lost"], report["slowest"][0]["duration_ns"]) == (7, 30)
    text = traza("why", "app:job", trace, status=3).stdout
    assert "7 events were lost" in text and "1 file was damaged" in text


def test_memory_does_not_grow_with_an_instance(traza, build):
    program = build("""#include <stdlib.h>
        #include <traza.h>
        int main(int, char **);
        int main(int argc, char **argv) {
            traza_scope(app, all);
            for (int i = atoi(argv[argc - 1]); i > 0; i--) { traza_scope(app, step); }
        }""")
    peaks = []
    for steps in (200_000, 2_000_000):
        traza("record", "--force", "--locks", "-o", "t", "--", program, steps)
        result = traza.run(harness.need("time"), "-f", "%M", traza.path, "why", "--json",
                           "app:all", "t")
        counts = {part.get("count") for part in json.loads(result.stdout)["slowest"][0]["parts"]}
        assert steps * 0.9 <= max(counts - {None}) <= steps  # One of no length is no part.
        peaks.append(int(result.stderr.split()[-1]))
    assert harness.SANITIZED or peaks[1] < peaks[0] + 8000


def test_a_system_call_in_perfs_trace(traza, tmp_path):
    need_kernel()
    harness.need("perf")
    harness.run(["unshare", "-m", "sh", "-ec", """mount -t tracefs none /sys/kernel/tracing
        perf record -q -N -o data -m 64 --sample-cpu -e sched:sched_switch \\
            -e syscalls:sys_enter_clock_nanosleep,syscalls:sys_exit_clock_nanosleep \\
            -- sh -c 'sleep 0.001; sleep 0.002; sleep 0.05'
        perf data convert -i data --to-ctf perf"""], cwd=tmp_path)
    report = why(traza, "syscall:clock_nanosleep", tmp_path / "perf")
    assert report["count"] == 3 and report["slowest"][0]["duration_ns"] >= 50_000_000


def test_lttngs_kernel_trace(traza, corpus):
    report = why(traza, "wait4", "-n", 10, corpus / "tracevizlab/pacman")
    first = report["slowest"][0]["parts"][0]
    assert (first["name"], first["state"]) == ("wait4", "waiting")
    assert first["by"][0]["tid"] == report["slowest"][0]["end_fields"]["ret"]
    assert {"running", "syscall"} <= {part["cause"] for part in first["by"][0]["parts"]}


def test_one_call_on_thousands_of_files_is_one_part(traza, corpus):
    report = why(traza, "wait4", "-n", 1, corpus / "tracevizlab/pacman")
    pacman = report["slowest"][0]["parts"][0]["by"][0]["parts"][0]["by"][0]
    assert pacman["name"] == "pacman" and len(pacman["parts"]) < 200
    assert "other" not in {part["cause"] for part in pacman["parts"]}
    assert max(part["count"] for part in pacman["parts"] if part.get("file") == "many files") > 1000


def test_lttngs_user_events_get_their_thread_from_the_kernel(traza, corpus):
    report = why(traza, "lttng_ust_cyg_profile:func", corpus / "tracevizlab/cat-kern-ust")
    assert report["slowest"][0]["comm"] == "cat"
    assert "write" in {part.get("name") for part in report["slowest"][0]["parts"]}
