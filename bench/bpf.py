"""Timing a pair of kernel events as they fire, beside bpftrace with the equivalent script."""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Iterator

from bench.harness import TRAZA, Bench, Result, Row, Skipped, need
from bench.lttng import Word

# The kernel takes a few grace periods to remove what a tool had attached.
SETTLE_SECONDS = 0.4
WITH_TRACEFS = ["unshare", "-m", "sh", "-c",
                'mount -t tracefs none /sys/kernel/tracing; exec "$@"', "-"]


@dataclass
class Pair:
    """One question, as both tools take it."""

    label: str
    words: list[str]
    begin: str
    end: str
    group: str = ""
    key: str = "tid"

    def script(self, pid: str = "cpid", then: str = "") -> str:
        start = f"@start[{self.key}]"
        return (f"tracepoint:{self.begin} /pid == {pid}/ {{ {start} = nsecs; }} "
                f"tracepoint:{self.end} /pid == {pid} && {start}/ {{ "
                f"@ns{self.group} = hist(nsecs - {start}); delete({start}); {then} }}")


CALL = Pair("a system call", ["syscall:getpgid"], "syscalls:sys_enter_getpgid",
            "syscalls:sys_exit_getpgid")
RAW = ["raw_syscalls:sys_enter", "raw_syscalls:sys_exit"]
RAW_WORDS = ["kernel:" + name.replace(":", "/") for name in RAW]
PAIRS = [
    CALL,
    Pair("a system call, by $comm", [*CALL.words, "--by", "$comm"], CALL.begin, CALL.end,
         group="[comm]"),
    Pair("two tracepoints", RAW_WORDS, RAW[0], RAW[1]),
    Pair("two tracepoints, with a key", [*RAW_WORDS, "--key", "id"], RAW[0], RAW[1],
         key="args->id"),
]


def subject(bench: Bench) -> Path:
    need("bpftrace")
    if os.geteuid() != 0:
        raise Skipped("loading BPF takes root")
    return bench.compile("calls", "calls.c")


def traza(pair: Pair, *rest: Word) -> list[Word]:
    return [TRAZA, "latency", *pair.words, "--way", "bpf", "--json", *rest]


@contextmanager
def running(bench: Bench, *argv: Word) -> Iterator[tuple[int, IO[str]]]:
    """Gives the process's id and output. Both tools find tracefs mounted, and are timed alike."""
    with subprocess.Popen([*WITH_TRACEFS, "sh", "-c", 'echo; read -r _; exec "$@"', "-", *argv],
                          env=bench.env, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as process:
        assert process.stdin and process.stdout
        process.stdout.readline()
        process.stdin.close()
        try:
            yield process.pid, process.stdout
        finally:
            process.send_signal(signal.SIGINT)
            process.stdout.read()


def read_until(output: IO[str], start: str) -> None:
    if not any(line.startswith(start) for line in output):
        raise RuntimeError(f"no line of the output starts with {start}")


def start(bench: Bench) -> list[Result]:
    program = subject(bench)

    def until_result(first: str, *argv: Word) -> float:
        time.sleep(SETTLE_SECONDS)
        with running(bench, *argv) as (_, output):
            began = time.perf_counter()
            read_until(output, first)
            return time.perf_counter() - began

    # bpftrace prints at the first pair here. Left to itself, it would first detach, which is slow.
    ours, theirs = bench.medians(
        lambda: until_result('{"count":1,', *traza(CALL, "--", program, "1")),
        lambda: until_result("@ns", "bpftrace", "-B", "line", "-e", CALL.script(then="print(@ns);"),
                             "-c", f"{program} 1"))
    return [Result("Start to first result, for a kernel pair", f"{ours * 1e3:.0f} ms",
                   f"bpftrace {theirs * 1e3:.0f} ms: {theirs / ours:.1f}x", "3x; aim 10x",
                   theirs >= 3 * ours)]


def cost(bench: Bench) -> list[Result]:
    program = subject(bench)
    count = bench.scaled(100_000)

    def each(*argv: Word) -> float:
        time.sleep(SETTLE_SECONDS if argv[0] == "bpftrace" else 0)
        with running(bench, *argv) as (_, output):
            text = output.read()
        if argv[0] == TRAZA and json.loads(text.splitlines()[-1])["count"] < count:
            raise RuntimeError(f"traza missed some of {count:,} pairs: {text}")
        return float(re.findall(r"^ns (\S+)", text, re.MULTILINE)[0])

    # bpftrace has detached when it exits, so only what follows traza has to wait.
    commands: list[list[Word]] = [[program, str(count)]]
    for pair in PAIRS:
        commands += [traza(pair, "--", program, str(count)),
                     ["bpftrace", "-e", pair.script(), "-c", f"{program} {count}"]]
    bare, *times = bench.medians(*(partial(each, *command) for command in commands))
    return [Result(f"Cost added to each kernel pair: {pair.label}", f"{ours - bare:.0f} ns",
                   f"bpftrace {theirs - bare:.0f} ns: {(ours - bare) / (theirs - bare):.2f} of it",
                   "at most 1; aim 0.5", ours <= theirs, f"{count:,} pairs")
            for pair, ours, theirs in zip(PAIRS, times[::2], times[1::2])]


def peak_bytes(pid: int) -> int:
    """The process's greatest resident size, and what the kernel holds for its maps and programs."""
    held = {}
    for file in Path(f"/proc/{pid}/fdinfo").iterdir():
        facts = dict(re.findall(r"^(\w+):\s*(.*)$", file.read_text(), re.MULTILINE))
        if "memlock" in facts:
            held[facts.get("map_id"), facts.get("prog_id")] = int(facts["memlock"])
    resident = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(resident[0]) + sum(held.values())


def memory_of(bench: Bench, pair: Pair) -> Result:
    def peak(first: str, *argv: Word) -> float:
        with running(bench, *argv) as (pid, output):
            read_until(output, first)
            return peak_bytes(pid)

    with subprocess.Popen([subject(bench), str(10**12)]) as busy:
        try:
            ours = peak('{"count"', *traza(pair, "--interval", "200ms", "-p", str(busy.pid)))
            theirs = peak("@ns", "bpftrace", "-B", "line", "-e",
                          pair.script(str(busy.pid)) + " interval:ms:200 { print(@ns); }")
        finally:
            busy.kill()
    return Result(f"Peak memory, with BPF maps: {pair.label}", f"{ours / 2**20:.1f} MiB",
                  f"bpftrace {theirs / 2**20:.1f} MiB: {ours / theirs:.2f} of it", "at most 0.33",
                  3 * ours <= theirs)


def memory(bench: Bench) -> list[Result]:
    return [memory_of(bench, pair) for pair in PAIRS[:2]]


ROWS: dict[str, Row] = {"bpf-start": start, "bpf-cost": cost, "bpf-memory": memory}
