"""The model of thread and CPU states, seen through the reports on handmade traces."""

import itertools
import random

import pytest

from handmade import START
from handmade_kernel import BLOCKED, DEAD, PREEMPTED, UNINTERRUPTIBLE, US, Kernel, Narrow
from reporting import REPORTS, report, row, rows

CLOEXEC = 0o2000000
VDA = 254 << 20


@pytest.fixture
def ask(traza, tmp_path):
    numbers = itertools.count()
    return lambda kernel, name, *words, **options: report(
        traza, name, kernel.write(tmp_path / f"trace{next(numbers)}"), *words, **options)


def micros(table_row, *keys):
    return [table_row[f"{key}_ns"] / US for key in keys]


def a_slow_read(**options):
    """Thread 7 reads, sleeps until an interrupt, and then waits while thread 8 has the CPU."""
    k = Kernel(**options)
    k.switch(0, 0, 7)
    k.call(10, "openat", 3, dfd=-100, filename="/data", flags=0)
    k.enter(20, "read", fd=3)
    k.emit(25, "block_rq_issue", dev=VDA, sector=8, nr_sector=16, rwbs=4)
    k.switch(30, 7, 8, UNINTERRUPTIBLE)
    k.emit(100, "irq_handler_entry", irq=11, name="virtio0")
    k.emit(102, "softirq_raise", vec=4)
    k.emit(104, "irq_handler_exit", irq=11)
    k.emit(105, "softirq_entry", vec=4)
    k.emit(125, "block_rq_complete", dev=VDA, sector=8, nr_sector=16, rwbs=4, error=0)
    k.wake(130, 7)
    k.wake(132, 7, name="sched_wakeup")
    k.emit(135, "softirq_exit", vec=4)
    k.switch(200, 8, 7, PREEMPTED)
    k.leave(210, "read", 8192)
    k.switch(300, 7, 8, PREEMPTED)
    k.switch(350, 8, 0)
    k.switch(400, 0, 7)
    return k


@pytest.mark.parametrize("options", [{}, {"context": True}, {"order": ">"}])
def test_each_report_tells_its_part_of_one_story(ask, options):
    k = a_slow_read(**options)
    cpu = ask(k, "cpu")
    assert micros(row(cpu["threads"], tid=7), "user", "system", "blocked", "waiting") == \
        [109, 21, 100, 170]
    assert micros(row(cpu["threads"], tid=8), "cpu", "irq", "softirq", "unknown_mode") == \
        [220, 4, 30, 186]
    assert micros(cpu["cpus"][0], "cpu", "idle", "unknown") == [350, 50, 0]
    assert rows(cpu["runs"], "count", "max_ns", "max_ts", tid=7) == \
        [(2, 100 * US, START + 200 * US)]

    sched = ask(k, "sched")
    assert rows(sched["worst"], "duration_ns", "ts", "holder", "waker", after="wake-up") == \
        [(70 * US, START + 130 * US, "t8 (8)", "disk 254:0")]
    assert rows(sched["worst_blocked"], "duration_ns", "in", "file", "device", tid=7) == \
        [(100 * US, "read", "/data", "254:0")]
    assert micros(row(ask(k, "syscalls")["calls"], call="read"), "total", "blocked", "waiting") == \
        [190, 100, 70]

    irq = ask(k, "irq")
    assert [rows(irq[table], "name", "total_ns") for table in ("hard", "soft", "raises")] == \
        [[("virtio0", 4 * US)], [("BLOCK", 30 * US)], [("BLOCK", 3 * US)]]
    io = ask(k, "io")
    assert rows(io["files"], "file", "read_bytes", "pid") == [("/data", 8192, 7)]
    assert rows(io["worst_requests"], "duration_ns", "tid", "bytes", "operation") == \
        [(100 * US, 7, 8192, "read")]


def test_a_range_clips_time_and_knows_what_came_before(ask):
    words = ["--begin=+150us", "--end=+250us"]
    cpu = ask(a_slow_read(), "cpu", *words)
    assert (cpu["begin_ts"], cpu["end_ts"]) == (START + 150 * US, START + 250 * US)
    assert micros(row(cpu["threads"], tid=7), "user", "system", "waiting") == [40, 10, 50]
    assert rows(ask(a_slow_read(), "syscalls", *words)["worst"], "call", "file", "duration_ns") == \
        [("read", "/data", 190 * US)]


@pytest.mark.parametrize("release, state, exiting, outcome", [
    *(("4.18", state, False, "waiting") for state in (0, 256, 4096)),
    ("3.2", 512, False, "waiting"), ("3.14", 1024, False, "waiting"),
    ("4.4", 2048, False, "waiting"), ("3.14", 512, False, "blocked"),
    *(("4.18", state, False, "blocked") for state in (1, 2, 4, 8, 64, 128, 258, 1026)),
    ("3.14", 130, False, "blocked"), ("3.14", 64, False, "dead"), ("4.18", 128, True, "dead"),
    ("6.1", 16, False, "dead"), ("6.1", 32, True, "dead"), ("6.1", 256, True, "waiting"),
])
def test_each_encoding_of_prev_state(ask, release, state, exiting, outcome):
    k = Kernel(kernel_release=release)
    k.switch(0, 0, 7)
    if exiting:
        k.emit(5, "sched_process_exit", comm="t7", tid=7)
    k.switch(10, 7, 8, state)
    k.switch(30, 8, 0)
    assert micros(row(ask(k, "cpu")["threads"], tid=7), "waiting", "blocked") == \
        {"waiting": [20, 0], "blocked": [0, 20], "dead": [0, 0]}[outcome]


@pytest.mark.parametrize("entry, leave", [
    ("sys_mmap", "exit_syscall"), ("compat_sys_mmap", "exit_syscall"),
    ("syscall_entry_mmap", "syscall_exit_mmap"),
    ("compat_syscall_entry_mmap", "compat_syscall_exit_mmap")])
def test_each_spelling_of_a_call_and_a_narrow_result(ask, entry, leave):
    k = Kernel()
    k.switch(0, 0, 7)
    for time, result in (10, 0xb7f00000), (20, 2**32 - 12):
        k.emit(time, entry, fd=-1)
        k.emit(time + 3, leave, ret=Narrow(result))
    found = ask(k, "syscalls")
    assert rows(found["calls"], "call", "count", "total_ns") == [("mmap", 2, 6 * US)]
    assert rows(found["errors"], "error", "count") == [("ENOMEM", 1)]


@pytest.mark.parametrize("machine, number, code, names", [
    ("x86_64", 0, 11, ("read", "EAGAIN")), ("aarch64", 63, 110, ("read", "ETIMEDOUT")),
    ("armv7l", 322, 512, ("openat", "ERESTARTSYS")), ("i686", 4, 32, ("write", "EPIPE")),
    ("s390x", 435, 38, ("clone3", "ENOSYS")), ("mips64", 5000, 145, ("syscall_5000", "ETIMEDOUT")),
    ("x86_64", 999, 4000, ("syscall_999", "errno 4000"))])
def test_numbers_are_named_as_on_the_traced_machine(ask, machine, number, code, names):
    k = Kernel(all_calls=False, tracer_name="perf", machine=machine)
    k.emit(0, "raw_syscalls:sys_enter", perf_tid=7, id=number, args=[5, 0, 0, 0, 0, 0])
    k.emit(9, "raw_syscalls:sys_exit", perf_tid=7, id=number, ret=-code)
    assert rows(ask(k, "syscalls")["worst"], "call", "error", "tid") == [(*names, 7)]


def test_files_follow_dup_fork_exec_and_close(ask):
    k = Kernel()
    k.emit(0, "lttng_statedump_process_state", tid=7, pid=7, name="t7", file_table_address=99)
    for fd in 0, 1:
        k.emit(0, "lttng_statedump_file_descriptor", file_table_address=99, fd=fd, flags=0,
               filename="/dev/tty")
    k.switch(1, 0, 7)
    k.call(10, "openat", 2, dfd=-100, filename="/etc", flags=CLOEXEC)
    k.call(12, "openat", 3, dfd=2, filename="hosts", flags=0)
    k.call(14, "pipe2", flags=0)
    k.call(16, "dup2", 1, oldfd=5, newfd=1)
    k.call(18, "socket", 6, family=2, type=1)
    k.call(20, "fcntl", 20, fd=3, cmd=0)
    k.call(22, "close", fd=3)
    k.fork(30, 7, 8)
    k.fork(31, 7, 9, pid=7)
    k.switch(40, 7, 8)
    k.emit(41, "sched_process_exec", filename="/bin/cat", tid=8, old_tid=8)
    for time, fd in enumerate([0, 1, 2, 3, 6, 20]):
        k.call(50 + 2 * time, "read", 100 + fd, fd=fd)
    k.call(70, "close", fd=6)
    k.switch(80, 8, 9)
    k.call(90, "sendfile64", 7, out_fd=6, in_fd=20)
    assert sorted(rows(ask(k, "io")["files"], "pid", "read_bytes", "written_bytes", "file")) == [
        (7, 0, 7, "socket (IPv4)"), (7, 7, 0, "/etc/hosts"), (8, 100, 0, "/dev/tty"),
        (8, 101, 0, "pipe"), (8, 102, 0, "fd 2"), (8, 103, 0, "fd 3"),
        (8, 106, 0, "socket (IPv4)"), (8, 120, 0, "/etc/hosts")]


def test_a_tid_that_is_used_again_is_another_thread(ask):
    k = Kernel()
    k.switch(0, 0, 1)
    for start, length in (10, 5), (100, 30):
        k.fork(start, 1, 7)
        k.switch(start + 1, 1, 7)
        k.switch(start + 1 + length, 7, 1, DEAD)
    assert rows(ask(k, "cpu")["threads"], "cpu_ns", tid=7) == [(30 * US,), (5 * US,)]


def test_processes_that_share_a_name_are_summed(ask):
    k = Kernel()
    k.switch(0, 0, 1)
    for start, length, tid, name in (10, 5, 7, "cc"), (100, 30, 8, "cc"), (200, 9, 9, "ld"):
        k.fork(start, 1, tid)
        k.switch(start + 1, 1, tid)
        k.emit(start + 1 + length, "sched_switch", prev_comm=name, prev_tid=tid, prev_state=DEAD,
               next_comm="t1", next_tid=1)
    names = ask(k, "cpu")["names"]
    assert rows(names, "processes", "cpu_ns", name="cc") == [(2, 35 * US)]
    assert rows(names, "processes", "cpu_ns", name="ld") == [(1, 9 * US)]


def test_a_thread_that_calls_exec_takes_the_tid_of_its_process(ask):
    k = Kernel(context=True)
    k.switch(0, 0, 7)
    k.call(2, "open", 3, filename="/log", flags=0)
    k.fork(5, 7, 8, pid=7)
    k.switch(10, 7, 8, DEAD)
    k.enter(20, "execve", filename="/bin/a-name-that-is-too-long")
    k.emit(30, "sched_process_exec", by=7, filename="/bin/a-name-that-is-too-long", tid=7,
           old_tid=8)
    k.leave(40, "execve")
    k.call(50, "write", 9, fd=3)
    assert rows(ask(k, "syscalls")["worst"], "duration_ns", "tid", "name", call="execve") == \
        [(20 * US, 7, "a-name-that-is-")]
    assert rows(ask(k, "io")["files"], "file") == [("/log",)]


def test_a_fault_has_a_length_only_if_its_end_can_be_told(ask):
    k = Kernel()
    k.switch(0, 0, 7)
    k.call(1, "getpid")
    k.emit(10, "page_fault_user", address=1)
    k.emit(100, "x86_exceptions_page_fault_user", address=2)
    k.switch(104, 7, 0, UNINTERRUPTIBLE)
    k.wake(150, 7)
    k.switch(151, 0, 7)
    k.call(160, "getpid")
    thread = row(ask(k, "cpu")["threads"], tid=7)
    assert (thread["faults"], *micros(thread, "trap", "user")) == (2, 4, 108)
    assert rows(ask(k, "sched")["blocked"], "in", "total_ns") == [("page fault", 46 * US)]
    k.emit(170, "kprobe:handle_mm_fault")
    k.emit(177, "kretprobe:handle_mm_fault")
    assert micros(row(ask(k, "cpu", "--begin=+161us")["threads"], tid=7), "trap") == [7]


def test_a_wake_up_that_overtakes_the_sleep_still_ends_it(ask):
    k = Kernel()
    k.switch(0, 0, 7)
    k.switch(0, 0, 8, cpu=1)
    k.wake(9, 7, cpu=1)
    k.switch(10, 7, 0)
    k.wake(12, 7, name="sched_wakeup")
    k.switch(20, 0, 7)
    assert rows(ask(k, "sched")["worst"], "duration_ns", "waker") == [(8 * US, "t8 (8)")]


@pytest.mark.parametrize("env", [{}, {"traced": "all"}])
def test_nothing_is_timed_across_a_loss(ask, env):
    k = Kernel(context=True, **env)
    k.switch(0, 0, 7)
    k.enter(10, "read", fd=0)
    k.switch(11, 7, 8)
    k.enter(12, "write", fd=1)
    k.switch(0, 0, 9, cpu=1)
    k.call(1, "getpid", cpu=1)
    k.enter(5, "fsync", cpu=1, fd=1)
    k.lose(1000, 42)
    k.leave(1001, "write")
    k.switch(1010, 8, 7)
    k.leave(1020, "read")
    k.leave(1025, "fsync", cpu=1)
    found = ask(k, "syscalls")
    assert found["lost"] == 42
    assert sorted(rows(found["calls"], "call", "count", "total_ns")) == \
        [("fsync", 1, 1020 * US), ("getpid", 1, US), ("read", 1, 0), ("write", 1, 0)]
    cpu = ask(k, "cpu")
    assert micros(row(cpu["threads"], tid=7), "blocked", "unknown") == [1, 998]
    assert [micros(each, "unknown") for each in cpu["cpus"]] == [[989], [0]]


@pytest.mark.parametrize("gap", [lambda k: k.lose(500, 1), lambda k: k.emit(500, "traza_resume")])
def test_a_gap_puts_calls_and_the_names_of_files_in_doubt(ask, gap):
    k = Kernel(context=True, traced="all")
    k.switch(0, 0, 7)
    k.call(1, "open", 3, filename="/old", flags=0)
    k.enter(10, "read", fd=3)
    k.switch(11, 7, 0)
    gap(k)
    k.switch(510, 0, 7)
    k.leave(511, "read", 1)
    k.call(520, "read", 2, fd=3)
    k.call(530, "open", 3, filename="/new", flags=0)
    k.call(540, "read", 3, fd=3)
    io = ask(k, "io")
    assert dict(rows(io["files"], "file", "read_bytes")) == {"fd 3 (was /old)": 2, "/new": 3}
    assert rows(io["processes"], "read_bytes", "max_ns") == [(6, US)]


def test_what_is_outside_the_target_is_unknown(ask):
    k = Kernel(context=True, traced="processes")
    k.call(0, "getpid", by=7)
    k.switch(10, 7, 50, PREEMPTED)
    k.switch(100, 51, 7)
    k.switch(110, 7, 0)
    k.emit(150, "block_rq_complete", by=53, dev=VDA, sector=8, nr_sector=8)
    k.wake(200, 7, by=52, common_flags=8)
    k.switch(210, 52, 7)
    cpu, sched = ask(k, "cpu"), ask(k, "sched")
    assert rows(cpu["threads"], "tid", "cpu_ns") == [(7, 20 * US)]
    assert micros(cpu["cpus"][0], "idle", "unknown") == [0, 190]
    assert rows(sched["worst"], "duration_ns", "holder_tid", "waker") == \
        [(90 * US, 51, ""), (10 * US, 52, "interrupt")]


def test_calls_before_the_first_switch_count_for_nobody(ask):
    k = Kernel()
    k.call(0, "getpid")
    k.enter(5, "pause")
    k.switch(10, 7, 0)
    k.switch(20, 0, 7)
    k.leave(25, "pause")
    assert rows(ask(k, "syscalls")["threads"], "tid", "total_ns") == [(7, 20 * US), (None, US)]


def test_requests_pair_by_device_and_sector(ask):
    k = Kernel()
    k.switch(0, 0, 7)
    k.emit(0, "lttng_statedump_block_device", dev=VDA, diskname="vda")
    for time, name, device, sector, count, letters, error in [
            (1, "insert", VDA, 8, 8, "WS", 0), (4, "issue", VDA, 8, 8, "WS", 0),
            (5, "issue", VDA + 16, 8, 2, "RA", 0), (6, "complete", VDA, 99, 8, "W", 0),
            (10, "complete", VDA + 16, 8, 2, "RA", -5), (24, "complete", VDA, 8, 8, "WS", 0),
            (30, "issue", VDA, 0, 0, "FF", 0), (39, "complete", VDA, -1, 0, "FF", 0)]:
        k.emit(time, f"block_rq_{name}", dev=device, sector=sector, nr_sector=count, rwbs=letters,
               error=error)
    assert rows(ask(k, "io")["devices"], "device", "operation", "bytes", "total_ns", "queued_ns",
                "errors") == [("vda", "write", 4096, 20 * US, 3 * US, 0),
                              ("vda", "flush", 0, 9 * US, 0, 0),
                              ("254:16", "read", 1024, 5 * US, 0, 1)]


@pytest.mark.parametrize("seed", range(12))
def test_nonsense_never_makes_more_time_than_there_was(traza, tmp_path, seed):
    dice = random.Random(seed)
    k = Kernel(context=seed % 2 == 1, **[{}, {"traced": "processes"}, {"tracer_name": "perf"}][
        seed % 3])
    for time in range(0, 3000, 2):
        cpu, a, b = dice.choice([0, 1, 4000]), dice.randint(-1, 6), dice.randint(-1, 6)
        call = dice.choice(["read", "close", "pipe", "dup", "execve", "clone", "close_range"])
        dice.choice([
            lambda: k.switch(time, a, b, dice.choice([BLOCKED, PREEMPTED, DEAD]), cpu),
            lambda: k.wake(time, a, cpu, b, dice.choice(["sched_waking", "sched_wakeup"])),
            lambda: k.fork(time, a, b, dice.randint(0, 6), cpu),
            lambda: k.emit(time, "sched_process_exec", cpu, filename="x", tid=a, old_tid=b),
            lambda: k.emit(time, "lttng_statedump_process_state", cpu, tid=a, pid=b, status=5),
            lambda: k.enter(time, call, cpu, fd=a), lambda: k.leave(time, call, a, cpu),
            lambda: k.emit(time, f"softirq_{dice.choice(['entry', 'exit'])}", cpu, vec=a * 3),
            lambda: k.emit(time, f"block_rq_{dice.choice(['issue', 'complete'])}", cpu, dev=a,
                           sector=b, nr_sector=1),
            lambda: k.emit(time, "page_fault_user", cpu),
            lambda: dice.random() < 0.1 and k.lose(time, 1, cpu)])()
    k.declare("raw_syscalls:sys_exit" if seed % 3 == 2 else "unused")
    trace = k.write(tmp_path / "trace")
    cpu = {name: report(traza, name, trace) for name in REPORTS}["cpu"]
    length = cpu["end_ts"] - cpu["begin_ts"]
    for each in cpu["cpus"]:
        assert each["cpu_ns"] + each["idle_ns"] + each["unknown_ns"] == length
    for each in cpu["threads"]:
        assert sum(micros(each, "cpu", "waiting", "blocked", "unknown")) <= length / US
    assert sum(each["cpu_ns"] for each in cpu["threads"]) <= \
        sum(each["cpu_ns"] for each in cpu["cpus"])
