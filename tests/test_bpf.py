"""`traza latency` and `traza count`, summed in the kernel, against what the program really did."""

import json
import re
import shutil
import signal
import subprocess
import time

import pytest

from harness import need
from summing import bpf_objects, counts, last_answer, wait_until, watch

GETPGID = "kernel:syscall_entry_getpgid"
WITH_TRACEFS = ["unshare", "-m", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing; "$@"', "-"]


def test_planted_sleeps_are_timed_between_their_length_and_what_the_program_saw(ask, summed):
    before = time.time_ns()
    answer = ask("latency", "syscall:nanosleep", "--by", "$tid", "--worst", "20",
                 run=[summed, "naps"])
    seen = sorted(map(int, answer["output"].split()))
    timed = sorted(case["duration_ns"] for case in answer["worst"])
    assert (answer["count"], answer["unmatched"], answer["lost"]) == (20, 0, 0)
    assert all(1000000 * planted <= ours <= theirs
               for planted, ours, theirs in zip(range(1, 21), timed, seen))
    assert (answer["min_ns"], answer["max_ns"], answer["total_ns"]) == \
        (timed[0], timed[-1], sum(timed))
    assert answer["p50_ns"] == pytest.approx(timed[9], rel=0.01)
    for bucket in answer["buckets"]:
        assert bucket["count"] == sum(bucket["low_ns"] <= ns <= bucket["high_ns"] for ns in timed)
    assert counts(answer) == {case["tid"]: 5 for case in answer["worst"]}
    for case in answer["worst"]:
        assert before < case["ts"] < time.time_ns() - case["duration_ns"]
        assert (case["comm"], case["name"], case["end_fields"]) == \
            ("summed", "nanosleep", {"ret": 0})


def test_the_worst_cases_are_the_slowest_of_all(ask, summed):
    answer = ask("latency", "syscall:nanosleep", "--worst", "3", run=[summed, "naps"])
    bounds = [bucket for bucket in answer["buckets"] for _ in range(bucket["count"])][::-1]
    assert len(answer["worst"]) == 3 and answer["worst"][0]["duration_ns"] == answer["max_ns"]
    for case, bucket in zip(answer["worst"], bounds):
        assert bucket["low_ns"] <= case["duration_ns"] <= bucket["high_ns"]


def test_counts_are_exact_over_threads_and_children_and_match_bpftrace(traza, ask, summed):
    command = [summed, "family", "20000"]
    assert ask("count", GETPGID, run=command)["count"] == 160000
    answer = ask("latency", "syscall:getpgid", "--by", "$pid", run=command)
    assert sorted(counts(answer).values()) == [20000] * 4 + [80000]
    script = "tracepoint:syscalls:sys_exit_getpgid /pid == cpid/ { @n = count(); }"
    theirs = traza.run(*WITH_TRACEFS, need("bpftrace"), "-e", script,
                       "-c", " ".join(map(str, command))).stdout
    assert int(re.search(r"@n: (\d+)", theirs)[1]) == max(counts(answer).values())


@pytest.mark.parametrize("outer, inner", [
    ([], []),
    ([], ["unshare", "-pf"]),
    (["unshare", "-pf", "--mount-proc"], []),
    (["unshare", "-pf", "--mount-proc"], ["unshare", "-pf"]),
], ids=["plain", "target inside", "both inside", "target further inside"])
def test_a_command_alone_is_followed_in_any_pid_namespace(traza, summed, outer, inner):
    traza.start_program(summed, "ask", str(10**10))
    result = traza.run(*outer, traza.path, "count", GETPGID, "--way", "bpf", "--json", "--by",
                       "$pid", "--", *inner, summed, "family", "100")
    found = counts(json.loads(result.stdout))
    assert sorted(found.values()) == [100] * 4 + [400]
    assert not outer or inner or max(found) < 50


def test_a_running_process_is_followed_with_its_threads_and_later_children(traza, summed):
    traza.start_program(summed, "ask", str(10**10))
    server = traza.start_program(summed, "serve", "100", stdin=subprocess.PIPE)
    server.stdout.readline()
    watcher = watch(traza, "latency", "syscall:getpgid", "--by", "$pid", "-p", server.pid)
    server.communicate("\n")
    found = counts(last_answer(watcher))
    assert found.pop(server.pid) == 500 and list(found.values()) == [100] * 5


def test_a_running_process_is_found_from_inside_a_pid_namespace(traza, summed):
    script = """mkfifo go ready answers
        unshare -pf "$1" serve 100 <go >ready &
        exec 3>go; read -r _ <ready
        server=$(cat /proc/$!/task/*/children)
        "$0" count "$2" --way bpf --json --interval 20ms -p $server >answers &
        { read -r _; echo >&3; tail -n 1; } <answers"""
    result = traza.run("unshare", "-pf", "--mount-proc", "sh", "-ec", script, traza.path, summed,
                       GETPGID)
    assert json.loads(result.stdout)["count"] == 1000


def test_calls_of_a_32_bit_program_are_not_taken_for_others(ask, build, summed):
    # Its number for getpid is that of writev in a 64-bit program.
    program = build("#include <unistd.h>\nint main(void) { return !getpid(); }", link=None,
                    flags=["-m32"])
    assert ask("count", "kernel:syscall_*_writev", run=[program])["count"] == 0


def test_a_function_nests_and_what_is_too_deep_is_counted(ask, summed):
    function = f"uprobe:{summed}:descend"
    answer = ask("latency", function, "--worst", "10", run=[summed, "nest", "10"])
    assert (answer["count"], answer["unmatched"]) == (10, 0)
    assert 2000000 <= answer["min_ns"] < answer["max_ns"] <= int(answer["output"])
    assert [[*case["fields"].values()][0] for case in answer["worst"]] == [*range(10, 0, -1)]
    assert [[*case["end_fields"].values()] for case in answer["worst"]] == \
        [[depth] for depth in range(10, 0, -1)]
    answer = ask("latency", function, run=[summed, "nest", "70"])
    assert (answer["count"], answer["untracked"], answer["unmatched_ends"]) == (64, 6, 0)


def test_a_begin_that_a_jump_an_exit_or_an_exec_left_is_never_paired(ask, summed):
    answer = ask("latency", f"uprobe:{summed}:leave(how),uprobe:{summed}:catch_jump",
                 "--by", "$name,how", run=[summed, "escapes"])
    assert counts(answer) == {("leave", 0): 102, ("catch_jump", None): 100}
    assert (answer["unmatched_begins"], answer["unmatched_ends"], answer["open"]) == (105, 0, 0)


def test_keys_pair_across_threads(ask, summed):
    events = [f"usdt:{summed}:summed:sent(id)", f"usdt:{summed}:summed:got(number, odd)",
              "--key", "id=number"]
    answer = ask("latency", *events, "--by", "odd", run=[summed, "messages", "100"])
    assert counts(answer) == {0: 50, 1: 50} and answer["min_ns"] >= 3000000
    assert (answer["unmatched_begins"], answer["unmatched_ends"], answer["open"]) == (1, 1, 0)
    assert all(case["fields"]["id"] == case["end_fields"]["number"] for case in answer["worst"])

    answer = ask("latency", *events, "--filter", "id >= 10 && odd && $duration > 1ms",
                 run=[summed, "messages", "100"])
    assert (answer["count"], answer["unmatched_begins"]) == (45, 0)

    answer = ask("latency", *events, "--max-open", "30", "--by", "id", "--max-groups", "10",
                 run=[summed, "messages", "100"])
    assert (answer["count"], answer["untracked"], answer["unmatched_ends"]) == (30, 70, 71)
    assert (answer["group_count"], answer["overflow"]) == (10, 20)


def test_every_site_of_a_probe_gives_its_arguments(ask, summed):
    answer = ask("count", f"usdt:{summed}:summed:item(value, label:string)", "--by", "label,value",
                 "--sum", "value", run=[summed, "items", "3"])
    assert counts(answer) == {("items", 7): 1, ("3", 10): 1, ("items", 20): 1, ("3", 30): 1,
                              ("items", 40): 1, ("3", 20): 1, ("3", -3): 1}
    assert answer["sum"] == 124


def test_the_probes_of_python(traza, ask, summed):
    python = shutil.copy(need("/usr/bin/python3.11"), traza.folder)
    code = "import gc, time\ndef planted(): time.sleep(0.002)\nfor _ in range(7): planted()\n" \
           "gc.disable()\nfor _ in range(3): gc.collect(1)"
    command = [python, "-ISc", code]
    answer = ask("latency", f"usdt:{python}:python:gc__start(generation)",
                 f"usdt:{python}:python:gc__done", "--by", "generation", run=command)
    assert counts(answer)[1] >= 3 and answer["unmatched"] == 0
    whole = ask("latency", f"usdt:{python}:python:gc(generation)", "--by", "generation",
                run=command)
    assert counts(whole) == counts(answer)
    lone = traza("latency", f"usdt:{python}:python:line", "--", *command, status=2)
    assert "is one event" in lone.stderr
    answer = ask("count", f"usdt:{python}:python:function__return(file:string, function:string)",
                 "--by", "file,function", "--filter", 'function == "plan*"', run=command)
    assert counts(answer) == {("<string>", "planted"): 7}


def test_wake_ups_are_those_of_the_target_whoever_woke_it(traza, summed):
    server = traza.start_program(summed, "semaphore", stdin=subprocess.PIPE, bufsize=1)
    server.stdout.readline()
    watcher = watch(traza, "latency", "kernel:sched_waking", "kernel:sched_switch", "--key",
                    "tid=next_tid", "--by", "tid", "-p", server.pid)
    for _ in range(10):
        wait_until(lambda: "pipe_read" in open(f"/proc/{server.pid}/wchan").read())
        server.stdin.write("\n")
        server.stdout.readline()
    watcher.send_signal(signal.SIGINT)
    found = counts(last_answer(watcher))
    assert [*found] == [server.pid] and found[server.pid] >= 10


def test_an_event_on_both_sides_ends_before_it_begins(ask, summed):
    answer = ask("latency", "kernel:sched_switch", "kernel:sched_switch", "--key",
                 "prev_tid=next_tid", "--filter", "prev_state == 1 && $duration > 500us",
                 "--by", "prev_tid", run=[summed, "naps"])
    assert sum(count >= 4 for count in counts(answer).values()) >= 4
    for event in (GETPGID, f"uprobe:{summed}:descend"):
        answer = ask("latency", event, event,
                     run=[summed, "ask" if event == GETPGID else "nest", "10"])
        assert (answer["count"], answer["unmatched_ends"]) == (9, 1)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_stays_in_the_kernel(traza, summed, ending):
    def semaphore():
        server.stdin.write("\n")
        return int(server.stdout.readline())

    server = traza.start_program(summed, "semaphore", stdin=subprocess.PIPE, bufsize=1)
    assert server.stdout.readline() == "0\n"
    watcher = watch(traza, "count", f"usdt:{summed}:summed:item,kernel:sched_switch,{GETPGID}",
                    "-p", server.pid)
    held = bpf_objects(watcher.pid)
    assert semaphore() > 0 and len(held) > 10
    watcher.send_signal(ending)
    watcher.communicate()
    assert semaphore() == 0
    for kind, number in held:
        wait_until(lambda: traza.run(need("/usr/sbin/bpftool"), kind, "show", "id", number,
                                     status=None).returncode != 0)


def test_other_tools_still_get_the_events(traza, summed):
    result = traza.run(*WITH_TRACEFS, need("perf"), "stat", "-x,", "-e", "sched:sched_process_exit",
                       traza.path, "count", "kernel:sched_process_exit", "--way", "bpf", "--json",
                       "--", summed, "family", "1")
    assert json.loads(result.stdout)["count"] == 9
    assert int(result.stderr.splitlines()[-1].split(",")[0]) >= 9


@pytest.mark.parametrize("words, message", [
    (["kernel:syscall_entry_read", "--filter", "count * 3 > 7"], "could pass 64 bits"),
    (["kernel:syscall_entry_read", "--filter", "count > 0.5"], "is no integer"),
    (["kernel:sched_switch", "--filter", "prev_comm == next_comm"], "other than a string"),
    (["kernel:sched_switch", "--sum", "prev_comm"], "only integers"),
    (["kernel:*"], "at most 256 tracepoints"),
    (["uprobe:./summed:descend(depth)", "--by", "dpeth"], "the nearest is 'depth'"),
    (["kernel:sched_switch", "-x", "kernel:sched_*"], "leaves nothing"),
])
def test_what_it_cannot_do_it_says(traza, summed, words, message):
    (traza.folder / "summed").symlink_to(summed)
    result = traza("count", *words, "--way", "bpf", "--", "touch", "ran", status=None)
    assert result.returncode != 0 and message in result.stderr
    assert not (traza.folder / "ran").exists()


def test_without_the_privilege_it_names_what_is_missing(traza, summed):
    result = traza.run(need("setpriv"), "--bounding-set=-bpf,-sys_admin", traza.path, "count",
                       GETPGID, "--way", "bpf", "--", "true", status=None)
    assert result.returncode != 0 and "takes root, or CAP_BPF and CAP_PERFMON" in result.stderr
