"""Summing in the guest's older kernel: kprobes, the whole system, interrupts and block I/O."""

import json

import pytest

from summing import counts

QUESTIONS = {
    "kprobe": "latency kprobe:do_nanosleep --by '$comm' --worst 20 -- ./summed naps",
    "crowd": "latency kprobe:do_nanosleep -- ./summed crowd 30",
    "arguments": "count 'kprobe:ksys_lseek,kretprobe:do_faccessat' --by '$name,fd' "
                 "-- ./summed variety",
    "block": "latency kernel:block_rq_issue kernel:block_rq_complete --key dev,sector "
             "--by rwbs,nr_sector,error -- ./summed disk 25",
    "interrupts": "latency kernel:irq_handler --by name -a -- ./summed disk 25",
    "everyone": "latency 'syscall:*' --by '$comm,$name' -a -- ./summed family 50",
    "wake-ups": "latency kernel:sched_waking kernel:sched_switch --key tid=next_tid --by comm -a "
                "-- ./summed naps",
    "files": "count kernel:syscall_entry_faccessat --by filename --hist mode --sum mode "
             "--filter 'filename == \"*?b*\" && mode % 2 == 1 || filename == \"cold\"' "
             "-- ./summed variety",
    "off-cpu": "latency kernel:sched_switch kernel:sched_switch --key prev_tid=next_tid "
               "--by prev_comm --filter 'prev_state == 1 && $duration > 500us' -- ./summed naps",
    "library": "count uprobe:libc:malloc -- busybox true",
    "plain": "latency syscall:getpgid -- ./summed family 50",
    "escapes": "latency uprobe:./summed:leave -- ./summed escapes",
    "sites": "count 'usdt:./summed:summed:item(value, label:string)' --sum value --by label "
             "-- ./summed items 3",
}
# For -a: the work starts once the first answer is out, and an interrupt then ends the watch.
EVERYONE = """rm -f pipe; mkfifo pipe
    traza {words} --way bpf --json --interval 1s >pipe &
    {{ read -r _; {work} >/dev/null; kill -TERM $!; tail -n 1 >{name}; }} <pipe; wait"""


@pytest.fixture(scope="module")
def answers(guest, summed):
    lines = []
    for name, question in QUESTIONS.items():
        words, work = question.split(" -- ")
        lines.append(EVERYONE.format(words=words, work=work, name=name) if words.endswith(" -a")
                     else f"traza {words} --way bpf --json -o {name} -- {work} >{name}.out")
    folder = guest.run("\n".join(lines), files=[summed]).folder
    return {name: {**json.loads((folder / name).read_text()), "file": folder / name}
            for name in QUESTIONS}


def test_a_kernel_function_is_timed(answers):
    answer = answers["kprobe"]
    seen = sorted(map(int, answer["file"].with_suffix(".out").read_text().split()))
    timed = sorted(case["duration_ns"] for case in answer["worst"])
    assert counts(answer) == {"summed": 20} and answer["unmatched"] == 0
    assert all(ours <= theirs for ours, theirs in zip(timed, seen))
    assert sum(timed) > 0.9 * 210000000  # Its timer is set before the function is called.


def test_returns_that_the_kernel_misses_are_counted(answers):
    answer = answers["crowd"]
    assert answer["count"] + answer["unmatched_begins"] == 30
    assert answer["count"] >= 10 and answer["min_ns"] > 250000000


def test_a_kernel_function_has_its_arguments(answers):
    found = counts(answers["arguments"])
    assert [found["kprobe:ksys_lseek", fd] for fd in (900, 901, 902)] == [51] * 3
    assert found["kretprobe:do_faccessat", None] >= 67


def test_a_block_request_ends_outside_the_target(answers):
    answer = answers["block"]
    (key, count), = counts(answer).items()
    assert (key[1:], answer["unmatched_begins"], answer["open"]) == ((16, 0), 0, 0)
    assert 20 <= count <= 25  # A kernel thread may issue one.


def test_interrupts_are_timed_whoever_they_interrupt(answers):
    assert sum(n for name, n in counts(answers["interrupts"]).items() if "req" in name) >= 20


def test_the_whole_system_leaves_out_traza(answers):
    found = counts(answers["everyone"])
    assert found["summed", "getpgid"] == 400
    assert "traza" not in {comm for comm, _ in found}
    woken = counts(answers["wake-ups"])
    assert woken["summed"] >= 15 and "traza" not in woken


def test_time_off_the_cpu_is_that_of_the_target_alone(answers):
    found = counts(answers["off-cpu"])
    assert [*found] == ["summed"] and found["summed"] >= 15


def test_the_rest_works_on_this_kernel_too(answers):
    assert counts(answers["files"]) == {"ab": 1, "abab": 2, "a*b": 2, "aéb": 4, "a/b/c.log": 5,
                                        "cold": 1}
    assert answers["library"]["way"] == "bpf"  # found with no ld.so.cache
    assert (answers["plain"]["count"], answers["plain"]["unmatched"]) == (400, 0)
    assert (answers["escapes"]["count"], answers["escapes"]["unmatched_begins"]) == (102, 105)
    assert (counts(answers["sites"]), answers["sites"]["sum"]) == ({"3": 4, "items": 3}, 124)
