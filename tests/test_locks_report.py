"""traza locks, on contention and deadlocks whose truth is known."""

import json
import os
import re
import signal

import pytest

from lock_reports import FLAGS, SOURCES, by_name, line_of, report, waited

SHARD = "cache.shards[3].guard"
QUEUE = f"created in queue_new (scenes.c:{line_of('queue_new')})"


def test_counts_are_exact_and_the_culprits_come_first(traza, contention):
    trace, measured = contention
    result = report(traza, trace)
    shard, queue = result["locks"][:2]
    assert (shard["name"], shard["kind"], shard["named_by"]) == (SHARD, "mutex", "variable")
    assert (shard["acquired"], shard["contended"], shard["owner_changes"]) == (22, 11, 21)
    assert shard["wait_ns"] == pytest.approx(measured, rel=0.05)
    assert 100e6 <= shard["wait_max_ns"] < shard["wait_ns"]
    assert shard["hold_ns"] >= 1000e6 and shard["hold_max_ns"] >= 100e6
    assert [(w["stack"][:2], w["count"]) for w in shard["waiters"]] == \
        [(["enter_shard", "lookup"], 11)]
    assert [(h["stack"][:2], h["count"]) for h in shard["holders"]] == \
        [(["rebuild", "duel"], 10), (["peek", "duel"], 1)]
    for side in "waiters", "holders":
        assert sum(share["wait_ns"] for share in shard[side]) == \
            pytest.approx(shard["wait_ns"], rel=1e-4)
    assert [(os.path.basename(f["file"]), f["line"], f["inlined"])
            for f in shard["waiters"][0]["frames"][:2]] == \
        [("scenes.c", line_of("enter_shard"), True), ("scenes.c", line_of("lookup"), False)]
    assert shard["holders"][0]["frames"][0]["line"] == line_of("rebuild")
    assert (queue["name"], queue["instances"], queue["acquired"], queue["contended"]) == \
        (QUEUE, 3, 6, 3)
    locks = by_name(result)
    assert (locks["counter"]["acquired"], locks["counter"]["waiters"]) == (1000, [])
    assert locks["cache.grid[1][2]"]["kind"] == "rwlock"
    assert [(c["name"], c["waits"], c["timeouts"]) for c in result["conditions"]] == \
        [("never", 1, 1)]
    assert (result["lost"], result["waits_missing"], result["deadlocks"], result["inversions"]) == \
        (0, 0, [], None)
    assert not any(result["overflow"].values())


def test_the_text_leads_with_the_answer(traza, contention):
    done = traza("locks", contention[0])
    lines = done.stdout.splitlines()
    assert re.match(rf"Threads waited [\d.]+ s for the mutex {re.escape(SHARD)}: \S+% of all",
                    lines[0])
    assert f"enter_shard (scenes.c:{line_of('enter_shard')})" in lines[1]
    assert f"Top holder: rebuild (scenes.c:{line_of('rebuild')})" in lines[2]
    assert lines[5].split()[4:7] == ["11", "22", "21"] and lines[5].endswith(SHARD)
    assert "start_thread" not in done.stdout and "\x1b" not in done.stdout and not done.stderr


@pytest.mark.parametrize("compiler, flags", [("g++", ()), ("g++", ("-O0",)), ("clang++", ())])
def test_the_locks_of_the_cxx_library(traza, build, compiler, flags):
    program = build(SOURCES / "shop.cpp", compiler=compiler, link=None, flags=FLAGS + flags)
    done = traza("locks", "--json", "--", program)
    locks = by_name(json.loads(done.stdout))
    name, shelf = next(iter(locks.items()))
    assert (name, shelf["acquired"], shelf["contended"]) == ("shop::store.shelves[2].lock", 20, 10)
    assert shelf["wait_ns"] == pytest.approx(waited(done.stderr), rel=0.05)
    assert shelf["waiters"][0]["stack"][0] == "shop::Store::sell"
    assert shelf["waiters"][0]["frames"][0]["line"] == line_of("sell", "shop.cpp")
    assert shelf["holders"][0]["stack"] == ["shop::Store::restock", "main"]
    assert {"shop::store.shelves[1].index", "shop::store.shelves[3].counting",
            "shop::Store::opening"} < set(locks)
    box = locks[f"first used in shop::Box<int>::put (shop.cpp:{line_of('put', 'shop.cpp')})"]
    assert box["instances"] == 2


def test_forked_processes_share_their_rows(traza, scenes):
    result = report(traza, "--", scenes, "forks")
    assert [(lock["name"], lock["acquired"], lock["contended"]) for lock in result["locks"]] == \
        [(QUEUE, 6, 3), ("counter", 30, 0)]


def test_sort_top_and_depth(traza, contention):
    trace = contention[0]
    assert list(by_name(report(traza, "--sort", "acquired", "--top", "2", trace))) == \
        ["counter", SHARD]
    shard = report(traza, "--stacks", "1", "--depth", "1", trace)["locks"][0]
    assert [holder["stack"] for holder in shard["holders"]] == [["rebuild"]]
    text = traza("locks", "--top", "1", trace).stdout
    assert text == traza("locks", "-n", "1", trace).stdout
    assert "queue_new" not in text and "and 4 more" in text


def test_folded_stacks_add_up(traza, contention):
    trace = contention[0]
    total = report(traza, trace)["wait_ns"]
    for words, leaf in ((), "lookup;enter_shard"), (("--holders",), "duel;rebuild"):
        lines = [line.rsplit(" ", 1)
                 for line in traza("locks", "--folded", *words, trace).stdout.splitlines()]
        assert lines[0][0].startswith(SHARD + ";") and lines[0][0].endswith(leaf)
        assert sum(int(ns) for _, ns in lines) == pytest.approx(total, rel=1e-4)


def test_a_range_counts_only_its_waits(traza, contention):
    trace = contention[0]
    waits = traza.events("-e", "traza:lock_wait", "--filter", 'kind == "mutex"', trace)
    begin, end = (f"{waits[i]['ts'] // 10**9}.{waits[i]['ts'] % 10**9:09}" for i in (2, 5))
    shard, = report(traza, "--begin", begin, "--end", end, trace)["locks"]
    worst = max(waits[2:6], key=lambda wait: wait["fields"]["wait_ns"])
    assert (shard["name"], shard["contended"], shard["acquired"], shard["hold_ns"]) == \
        (SHARD, 4, None, None)
    assert shard["wait_ns"] == sum(wait["fields"]["wait_ns"] for wait in waits[2:6])
    assert (shard["worst"]["ts"], shard["worst"]["tid"]) == \
        (worst["ts"] - worst["fields"]["wait_ns"], worst["tid"])
    assert "known only for the whole recording" in traza("locks", "--end", end, trace).stdout


@pytest.mark.parametrize("scene, status, stdout, stderr",
                         [("fail", 7, "out\n", "err\n"), ("crash", 137, "", "")])
def test_the_command_keeps_its_output_and_status(traza, scenes, tmp_path, scene, status, stdout,
                                                 stderr):
    (tmp_path / "tmp").mkdir()
    done = traza("locks", "-o", "report", "--", scenes, "brief", scene, status=status,
                 env={"TMPDIR": str(tmp_path / "tmp")})
    assert (done.stdout, done.stderr) == (stdout, stderr)
    assert SHARD in (tmp_path / "report").read_text().splitlines()[0]
    assert not os.listdir(tmp_path / "tmp")


def test_a_saved_trace_gives_the_same_report(traza, scenes):
    live = traza("locks", "--save", "kept", "--", scenes, "brief").stdout
    assert traza("locks", "kept").stdout == live
    traza.same_as_babeltrace("kept")
    traza("locks", "--save", "kept", "--", scenes, status=125)
    assert not report(traza, "--save", "kept", "--force", "--", scenes)["locks"]


def cycle_of(cycle):
    return sorted((step["holds"]["name"], step["wants"]["name"], step["wants"]["stack"][0])
                  for step in cycle["steps"])


@pytest.mark.parametrize("names, cycles", [
    ("a_b b_a a_b", [[("a", "b", "a_b"), ("b", "a", "b_a")]]),
    ("a_b b_c c_a", [[("a", "b", "a_b"), ("b", "c", "b_c"), ("c", "a", "c_a")]]),
    ("a_b b_c", []),
    ("a_b b_try_a", []),
    ("gated_a_b gated_b_a", []),
    ("gated_a_b gated_b_a b_a", [[("a", "b", "a_b"), ("b", "a", "b_a")]]),
    ("read_left_right read_right_left", []),
    ("read_left_right write_right_left",
     [[("left", "right", "read_left_right"), ("right", "left", "write_right_left")]]),
])
def test_inversions(traza, scenes, names, cycles):
    result = report(traza, "--order", "--save", "t", "--", scenes, *names.split())
    assert [cycle_of(cycle) for cycle in result["inversions"]] == cycles
    for cycle in result["inversions"]:
        assert all(s["holds"]["stack"][0] == s["wants"]["stack"][0] for s in cycle["steps"])
    assert traza("locks", "t").stdout.startswith(
        "Lock-order inversion" if cycles else "No lock-order inversion")


def start_stuck(traza, *words):
    process = traza.start("locks", "--json", *words, stdin=-1)
    assert "stuck\n" in iter(process.stderr.readline, "")
    return process


def check_deadlock(result, alive):
    assert sorted(cycle_of(cycle) for cycle in result["deadlocks"]) == \
        [[("a", "b", "grab"), ("b", "a", "second")], [("c", "c", "selfish")]]
    bystander, = (w for w in result["waiting"] if w["stack"][0] == "bystander")
    assert [(holder["name"], holder["stack"][0]) for holder in bystander["holders"]] == \
        [("a", "grab")]
    assert bystander["for_ns"] >= 150e6 and bystander["alive"] == alive


def test_a_deadlock_is_shown_after_ctrl_c(traza, scenes):
    process = start_stuck(traza, "--save", "t", "--", scenes, "deadlock")
    os.killpg(process.pid, signal.SIGINT)
    check_deadlock(json.loads(process.stdout.readline()), alive=False)
    assert process.wait() == 130
    text = traza("locks", "t").stdout
    assert text.startswith("Deadlock: ") and "2 threads had been waiting for each other" in text
    assert "a lock of its own" in text and "in bystander (scenes.c:" in text
    assert "ended in this part" in traza("locks", "--filter", "wait_ns > 1h", "t").stdout


def test_a_command_that_ignores_ctrl_c_is_reported_and_left_alive(traza, scenes):
    process = start_stuck(traza, "--", scenes, "stubborn")
    process.send_signal(signal.SIGINT)
    check_deadlock(json.loads(process.stdout.readline()), alive=True)
    assert "runs on" in process.stderr.readline() and process.poll() is None
    process.stdin.close()
    assert process.wait() == 137


def test_duration_reports_while_the_command_runs(traza, scenes):
    process = traza.start("locks", "--json", "--duration", "50ms", "--", scenes, "ready", "fail",
                          stdin=-1)
    assert json.loads(process.stdout.readline())["deadlocks"] == []
    assert process.poll() is None
    process.stdin.close()
    assert process.wait() == 7


def test_a_realtime_thread_needs_priority_inheritance(traza, scenes):
    done = traza("locks", "--save", "t", "--", scenes, "realtime", status=None)
    if done.returncode == 77:
        pytest.skip("this user may not use SCHED_FIFO")
    assert [(r["name"], r["policy"], r["priority"], r["stack"][:2])
            for r in report(traza, "t")["realtime"]] == \
        [("a", "SCHED_FIFO", 7, ["a_b", "realtime"])]
    assert "SCHED_FIFO at priority 7, took the mutex a\n" in done.stdout


@pytest.mark.parametrize("words, status, message", [
    ("--sort wiat t", 2, "wait"),
    ("--stacks 0 t", 2, "above 0"),
    ("--json --folded t", 2, "not both"),
    ("--holders t", 2, "--folded"),
    ("--duration 1s t", 2, "traza locks -- ./app"),
    ("t -- true", 2, "not both"),
    ("--", 2, "a command must follow"),
    ("-- ./absent", 127, "absent"),
    ("--order t", 1, "record --locks --order"),
    ("plain", 1, "has no lock events"),
    ("/bin/true", 2, "traza locks -- /bin/true"),
])
def test_wrong_usage(traza, contention, tmp_path, words, status, message):
    (tmp_path / "t").symlink_to(contention[0])
    if words == "plain":
        traza("record", "-o", "plain", "--", "true")
    done = traza("locks", *words.split(), status=status)
    assert message in done.stderr and not done.stdout
