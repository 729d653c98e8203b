"""The hard cases of `latency` and `count` when a program sums its own events."""

import json
import os
import signal
import subprocess
import sys

import pytest

import harness
from recording import Talk, wait_until

SOURCE = harness.ROOT / "tests/programs/self_summing.c"


@pytest.fixture(scope="session")
def summed(build_once):
    return build_once(SOURCE, flags=["-Wno-clobbered"])


def ask(traza, words, *command, **options):
    result = traza(*words, "--json", "--way", "program", "--", *command, **options)
    return {**json.loads(result.stdout), "stderr": result.stderr}


def counts(answer):
    return {json.dumps(group["key"]): group["count"] for group in answer["groups"]}


def balance(answer):
    return tuple(answer[key] for key in (
        "count", "unmatched_begins", "unmatched_ends", "open", "untracked", "lost"))


def test_many_threads_lose_nothing(traza, summed):
    answer = ask(traza, ["latency", "app:work", "--by", "table"], summed, "threads", 3000)
    assert balance(answer) == (600000, 0, 0, 0, 0, 0)
    assert counts(answer) == {'["users"]': 400000, '["orders"]': 200000}
    assert answer["worst"][0]["duration_ns"] == answer["max_ns"]
    assert sum(bucket["count"] for bucket in answer["buckets"]) == 600000


@pytest.mark.parametrize("words", [
    ["latency", "app:work", "--by", "flag,colour,ratio,$name,$comm"],
    ["latency", "app:*", "--by", "table", "--filter", 'colour == "green" && $duration < 10s'],
    ["latency", "app:work_begin", "app:item", "--by", "table,letter",
     "--filter", "i < 90 && size < 0"],
    ["latency", "app:item", "app:work_end", "--by", "letter"],
    ["latency", "app:work_begin", "app:item"],
    ["latency", "app:item", "app:work_end"],
    ["latency", "app:item", "app:item", "--key", "letter", "--by", "end:share"],
    ["latency", "app:work_begin", "app:item", "--key", "i=size"],
    ["count", "app:*", "--by", "$name,letter", "--sum", "share", "--hist", "size"],
    ["count", "app:item", "--sum", "huge", "--hist", "share"],
    ["count", "app:work_end", "--filter", "$tid > 0"],
])
def test_it_agrees_with_a_trace(traza, summed, words):
    def gist(answer):
        groups = sorted((json.dumps(group["key"]), group["count"], group.get("sum"),
                         group["buckets"] if words[0] == "count" and "buckets" in group else None)
                        for group in answer.get("groups", []))
        return groups, [answer.get(key) for key in (
            "count", "sum", "min", "max", "unmatched_begins", "unmatched_ends", "open")]

    command = [summed, "work", 300]
    traza("record", "-o", "trace", "--", *command)
    expected = json.loads(traza(*words, "--json", "trace").stdout)
    assert expected["count"] > 0
    assert gist(ask(traza, words, *command)) == gist(expected)


def test_many_threads_lose_nothing_without_groups_either(traza, summed):
    answer = ask(traza, ["latency", "app:work"], summed, "threads", 3000)
    assert balance(answer) == (600000, 0, 0, 0, 0, 0)
    assert answer["worst"][0]["duration_ns"] == answer["max_ns"]
    assert answer["worst"][0]["fields"]["table"] in ("users", "orders")


def test_text_is_not_summed_in_silence(traza, summed):
    answer = ask(traza, ["count", "app:work_begin", "--sum", "table"], summed, "work", 1)
    assert "'table' is text" in answer["stderr"]


def test_begin_and_end_pair_by_process_across_threads(traza, summed):
    answer = ask(traza, ["latency", "app:request", "--by", "status"], summed, "requests", 20000)
    assert balance(answer) == (40000, 2, 0, 2, 0, 0)
    assert counts(answer) == {"[200]": 20000, "[404]": 20000}


def test_begins_beyond_the_table_are_counted(traza, summed):
    answer = ask(traza, ["latency", "app:work", "--max-open", "64"], summed, "nest", 500)
    assert answer["untracked"] > 0
    assert balance(answer) == (500 - answer["untracked"], 0, answer["untracked"], 0,
                               answer["untracked"], 0)
    assert balance(ask(traza, ["latency", "app:work"], summed, "nest", 5000))[0] == 5000


@pytest.mark.parametrize("way", ["program", "stream", "bpf"])
@pytest.mark.parametrize("key", [[], ["--key", "id"]])
def test_begins_that_never_end_keep_no_later_pair_from_being_timed(traza, summed, way, key):
    if way == "bpf" and os.geteuid() != 0:
        pytest.skip("loading BPF takes root")
    events = [f"usdt:{summed}:app:{name}(id)" if way == "bpf" else f"app:{name}"
              for name in ("lookup", "miss")]
    answer = json.loads(traza("latency", *events, *key, "--max-open", 256, "--json", "--way", way,
                              "--", summed, "surplus", 5000).stdout)
    assert (answer["count"], answer["untracked"] + answer["unmatched"]) == (500, 4500)
    assert answer["open"] <= 256 and answer["unmatched_ends"] == 0


def test_scopes_that_were_jumped_out_of_keep_no_later_one_from_being_timed(traza, summed):
    answer = ask(traza, ["latency", "app:work", "--max-open", "256"], summed, "leaps", 5000)
    assert (answer["count"], answer["untracked"] + answer["open"]) == (5000, 5000)


@pytest.mark.skipif(os.geteuid() != 0, reason="loading BPF takes root")
def test_nor_do_they_in_the_kernel(traza, summed):
    answer = json.loads(traza("latency", f"usdt:{summed}:app:work()", "--json", "--way", "bpf",
                              "--", summed, "leaps", 500).stdout)
    assert (answer["count"], answer["untracked"] + answer["unmatched"]) == (500, 500)


@pytest.mark.parametrize("end", ["end", "thread"])
def test_no_pair_spans_a_pause(traza, summed, end):
    service = Talk(traza.start_program(summed, "obey", stdin=subprocess.PIPE))

    def do(*lines):
        for line in lines:
            os.write(service.process.stdin.fileno(), f"{line}\n".encode())
            service.expect("ready")

    service.expect("ready")
    traza("start", "r", "-o", "trace", "--buffer", "1M", "-p", service.process.pid)
    try:
        do("begin")
        traza("pause", "r")
        do(end, "begin")
        traza("resume", "r")
        do(end, "begin", "end", "begin", "thread", "begin", "thread")
    finally:
        traza("stop", "r")
    answer = json.loads(traza("latency", "app:request", "--json", "trace").stdout)
    assert balance(answer) == (3, 1, 1, 0, 0, 0)
    assert json.loads(traza("why", "app:request", "--json", "trace").stdout)["count"] == 3


def test_groups_beyond_the_table_are_counted(traza, summed):
    answer = ask(traza, ["latency", "app:work", "--by", "i", "--max-groups", "100"],
                 summed, "work", 1000)
    assert (answer["count"], answer["overflow"]) == (1000, 900)
    answer = ask(traza, ["count", "app:work_begin", "--by", "i", "--max-groups", "100000"],
                 summed, "work", 100000)
    assert (answer["group_count"], answer["overflow"]) == (100000, 0)


def test_a_scope_that_was_jumped_out_of_gets_no_other_end(traza, summed):
    answer = ask(traza, ["latency", "app:work", "--by", "inner"], summed, "jump")
    assert (counts(answer), answer["open"]) == ({"[0]": 1}, 1)
    assert answer["min_ns"] >= 19_000_000


def test_signal_handlers_are_counted(traza, summed):
    answer = ask(traza, ["latency", "app:work"], summed, "signals")
    assert balance(answer) == (int(answer["stderr"].split("did ")[1].split()[0]), 0, 0, 0, 0, 0)


def test_killed_processes_harm_no_one(traza, summed):
    answer = ask(traza, ["latency", "app:work", "--by", "i"], summed, "kills")
    assert counts(answer)["[0]"] == 20 and answer["unmatched_ends"] == 0


@pytest.mark.parametrize("words", [
    ["latency", "app:*", "--by", "table,i,status", "--max-open", "256", "--max-groups", "500"],
    ["latency", "app:work", "--max-open", "256"],
    ["count", "app:*", "--by", "table", "--hist", "size", "--sum", "i", "--max-groups", "500"],
])
def test_a_scribble_crashes_neither_side(traza, summed, words):
    assert "count" in ask(traza, words, summed, "scribble")


def test_names_that_no_program_showed_get_the_nearest(traza, summed):
    answer = ask(traza, ["latency", "app:wrok"], "sh", "-c", f"{summed} work 1")
    assert "the nearest is 'app:work" in answer["stderr"]
    assert "no instrumented program" in ask(traza, ["count", "app:item"], "true")["stderr"]


def test_a_library_that_cannot_sum_has_its_events_counted_as_lost(traza, summed):
    """It is played by today's library, and a question of a version that that does not know."""
    script = f"""if True:
        import glob, os, struct, sys
        with open(glob.glob(os.environ["TRAZA_RUNTIME_DIR"] + "/pool-*")[0], "r+b") as pool:
            question = struct.pack("{harness.ORDER}III", 65536, 0, 13)
            pool.seek(pool.read(1 << 20).index(question) - 12)
            pool.write(struct.pack("{harness.ORDER}I", 99))
        os.execv(sys.argv[1], sys.argv[1:])"""
    answer = ask(traza, ["latency", "app:work"], sys.executable, "-c", script,
                 summed, "work", 50000)
    assert (answer["count"], answer["lost"]) == (0, 100000)
    assert "--way stream" in answer["stderr"]


def test_a_service_is_asked_again_and_again_beside_a_recording(traza, summed):
    service = Talk(traza.start_program(summed, "serve", 30, stdin=subprocess.PIPE))

    def serve():
        os.write(service.process.stdin.fileno(), b"\n")
        service.expect("ready")

    def pools():
        return len(list(traza.runtime.glob("pool-*")))

    service.expect("ready")
    traza("start", "beside", "-o", "trace", "--buffer", "1M", "-p", service.process.pid)
    try:
        for number in [signal.SIGINT] * 18 + [signal.SIGKILL]:
            asking = traza.start("latency", "app:work", "--json", "--interval", "10ms",
                                 "--max-open", "64", "-p", service.process.pid)
            asking.stdout.readline()
            serve()
            asking.send_signal(number)
            lines = asking.communicate()[0].splitlines()
            assert number == signal.SIGKILL or json.loads(lines[-1])["count"] == 30
            wait_until(lambda: pools() == 1)
        serve()
    finally:
        traza("stop", "beside")
    assert traza.stats("trace")["by_event"]["app:work_end"] == 20 * 30
