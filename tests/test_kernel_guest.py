"""The whole system, interrupts, disks and CPUs that come and go: recorded in the guest."""

import re
from collections import Counter

import pytest

import harness
from kernel_recording import KernelTrace
from recording import PROGRAMS

TRACEFS = "mkdir t; mount -t tracefs nodev t"
NOTHING_LEFT = f"{TRACEFS}; cat t/dynamic_events; ls t/instances; umount t"


@pytest.fixture(scope="module")
def system(guest, caller):
    """With -a, while a CPU goes away and comes back, and the spare one stays away."""
    return guest.run(f"""
        echo 0 > /sys/devices/system/cpu/cpu1/online
        traza start all -k -o all
        traza status --json all > status
        ./caller writes=20 thread=3 fork=3
        dd if=/dev/zero of=/disk/data bs=64k count=4 oflag=direct 2>/dev/null
        echo 1 > /sys/devices/system/cpu/cpu1/online
        taskset 2 ./caller name=returned seeks=5
        traza stop all
        rm /disk/data
        {NOTHING_LEFT}""", files=[caller])


def recorder_of(result):
    """Its pid, from the `status` that the script saved."""
    return int(re.search(r'"pid":\s*(\d+)', (result.folder / "status").read_text())[1])


def test_everyone_is_recorded_but_the_recorder(traza, system):
    trace = KernelTrace(traza, system.folder / "all").check_with_babeltrace()
    recorder = recorder_of(system)
    assert system.stdout == "" and "warning" not in system.stderr
    assert {"irq_handler_entry", "softirq_entry", "block_rq_complete", "sched_process_exec",
            "lttng_statedump_interrupt", "app:write_begin"} <= set(trace.stats()["by_event"])
    own = {event["name"] for event in trace.events("--filter", f"$pid == {recorder}")}
    assert "sched_switch" in own
    assert not [name for name in own if re.search("syscall|page_fault|^task", name)]
    assert {event["comm"] for event in trace.events("--filter", "$tid == 0")} \
        <= {"swapper/0", "swapper/1", "swapper/2"}
    assert trace.events("--filter", "$pid < 0 && $comm == \"\"") == []


def test_interrupts_that_come_while_the_recorder_runs_are_kept_once(traza, guest):
    result = guest.run("""
        dd if=/dev/zero of=/disk/planted bs=4k count=200 conv=fsync
        sync
        taskset 1 traza start all -a -o all -e 'kernel:syscall_*_read,kernel:local_timer_*' \
            -e kernel:sched_waking,kprobe:scheduler_tick \
            -e 'kernel:block_rq_issue,kernel:block_rq_complete' --filter 'nr_sector == 8'
        traza status --json all > status
        (while [ ! -e enough ]; do traza status all; done > /dev/null) &
        taskset 1 dd if=/disk/planted of=/dev/null bs=4k count=200 iflag=direct
        touch enough; wait
        traza stop all
        rm /disk/planted""")
    trace = KernelTrace(traza, result.folder / "all").check_with_babeltrace()
    recorder = recorder_of(result)
    assert "none lost" in result.stderr
    own = {event["name"] for event in trace.events("--filter", f"$pid == {recorder}")}
    assert {"local_timer_entry", "local_timer_exit", "kprobe:scheduler_tick"} <= own
    assert not [name for name in own if name.startswith("syscall")]
    issued, completed = (
        Counter(event["fields"]["sector"] for event in trace.events("-e", name))
        for name in ("block_rq_issue", "block_rq_complete"))
    assert len(issued) >= 200 and issued == completed
    assert trace.events("-e", "block_rq_*", "--filter", "nr_sector != 8") == []
    for cpu in range(3):
        ticks = "".join(event["name"][-1] for event in trace.events(
            "-e", "local_timer_*", "--filter", f"$cpu == {cpu}"))
        assert "yy" not in ticks and "tt" not in ticks  # Entries and exits take turns.


def test_a_cpu_that_was_offline_at_the_start(traza, system):
    events = KernelTrace(traza, system.folder / "all").events(
        "-e", "syscall_entry_lseek", "--filter", '$comm == "returned"')
    assert [(event["cpu"], event["fields"]["offset"]) for event in events] \
        == [(1, n) for n in range(5)]


def test_lttng_analyses_reads_it(traza, system):
    table = traza.run(harness.need("lttng-syscallstats"), "--no-progress", "--procname", "caller",
                      system.folder / "all").stdout
    assert re.search(r"- write +20 ", table)


def test_a_command_gets_the_completions_of_its_own_requests(traza, guest):
    result = guest.run(f"""
        sync  # Else dd writes the dirty blocks that it is about to read.
        (while [ ! -e enough ]; do
            dd if=/dev/vda of=/dev/null bs=4k count=2 skip=3000 iflag=direct 2>/dev/null
            sleep 0.02
         done) &
        traza record -e "kernel:block_rq_*,kernel:syscall_exit_read" -o own -- \
            dd if=/dev/vda of=/dev/null bs=8k count=25 iflag=direct
        touch enough; wait
        {NOTHING_LEFT}""")
    trace = KernelTrace(traza, result.folder / "own").check_with_babeltrace()
    assert result.stdout == "" and "warning" not in result.stderr
    for name in "block_rq_issue", "block_rq_complete":
        assert trace.fields(name, "sector") == list(range(0, 400, 16))
    assert trace.fields("syscall_exit_read", "ret") == 25 * [8192]
    assert (trace.path / "kernel/metadata").read_text().count('"syscall_exit_read"') == 1


def test_recovery_removes_probes_and_keeps_file_names(traza, guest):
    result = guest.run(f"""
        mkfifo go gone
        traza start k -o k -e kprobe:vfs_fsync_range -e kernel:syscall_entry_openat -- \
            sh -c 'read word < go; dd if=/dev/zero of=/disk/f count=1 conv=fsync; echo > gone'
        pid=$(traza status --json k | sed -n 's/.*"pid": *\\([0-9]*\\).*/\\1/p')
        kill -9 $pid
        echo > go; read word < gone; rm go gone /disk/f
        until traza status k | grep -q dead; do sleep 0.1; done
        traza recover
        {NOTHING_LEFT}""")
    trace = KernelTrace(traza, result.folder / "k").check_with_babeltrace()
    assert result.stdout == ""
    assert "/disk/f" in trace.fields("syscall_entry_openat", "filename")
    assert trace.stats()["by_event"]["kprobe:vfs_fsync_range"] >= 1


def test_returns_that_the_kernel_had_no_room_for_are_lost(traza, guest, build_once):
    """A pattern's return probe follows 256 calls at once."""
    sleepers = build_once(PROGRAMS / "sleepers.c", name="sleepers")
    result = guest.run("traza record -o k -x 'kernel:lttng_*' -e 'kretprobe:__x64_sys_paus?' -- "
                       "./sleepers 300", files=[sleepers])
    stats = KernelTrace(traza, result.folder / "k").check_with_babeltrace().stats()
    assert (stats["events"], stats["lost"]) == (256, 44)
    assert "44 of the lost are hits that the kernel skipped" in result.stderr
