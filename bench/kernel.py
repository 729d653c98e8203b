"""What recording the kernel costs, beside perf. docs/performance.md gives the method."""

import json
import os
import re
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from bench.harness import TRAZA, Bench, Result, Row, Skipped, need, size_of
from bench.lttng import Word
from bench.reading import MIB, count_lines, milliseconds

TRACEFS = "/sys/kernel/tracing"
MOUNT = f"[ -d {TRACEFS}/events ] || mount -t tracefs nodev {TRACEFS}"
PERF_BUFFER = "16M"  # on each CPU, as Traza's: for when perf loses events with its own default
ATTEMPTS = 3

# Nothing reads this instance, so its small rings stay in the cache: no recorder can do better.
BARE = f"""instance={TRACEFS}/instances/traza-bench-$$
mkdir $instance; trap 'echo 0 > $instance/events/enable; rmdir $instance' EXIT
echo 0 > $instance/tracing_on; echo 1 > $instance/events/raw_syscalls/enable
sh -ec 'echo $$ > $0/set_event_pid; echo 1 > $0/tracing_on; exec "$@"' $instance "$@"
"""


@dataclass
class Run:
    seconds: float
    resident: int  # the most that any one of its processes had, in bytes
    stderr: str


def mounted(*argv: Word) -> list[Word]:
    """perf needs tracefs to be mounted, so every contender gets a namespace in which it is."""
    return ["unshare", "--mount", "sh", "-ec", f'{MOUNT}; exec "$@"', "sh", *argv]


def run(bench: Bench, *argv: Word) -> Run:
    """GNU time reports the memory, since a child of ours would start with Python's."""
    start = time.perf_counter()
    result = subprocess.run(mounted("time", "--format=%M", *argv), env=bench.env, cwd=bench.folder,
                            stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
    return Run(time.perf_counter() - start, int(result.stderr.split()[-1]) << 10, result.stderr)


class Contest:
    """Every system call of dd, recorded by each. A run that lost events is made again."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.count = bench.scaled(500_000)
        self.dd = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={self.count}"]
        self.trace = bench.folder / "kernel-trace"
        self.perf_data = bench.folder / "perf.data"
        self.residents: dict[str, list[int]] = {"traza": [], "perf": []}
        self.events = 0
        self.repeated = {"traza": 0, "perf": 0}

    def plain(self) -> float:
        return run(self.bench, *self.dd).seconds

    def bare(self) -> float:
        return run(self.bench, "sh", "-ec", BARE, "sh", *self.dd).seconds

    def whole(self, name: str, output: Path, *argv: Word) -> float:
        for _ in range(ATTEMPTS):
            shutil.rmtree(output) if output.is_dir() else output.unlink(missing_ok=True)
            roomier = ["-m", PERF_BUFFER] if name == "perf" and self.repeated[name] else []
            result = run(self.bench, *argv, *roomier, "-o", output, "--", *self.dd)
            if not re.search(r"were lost|lost \d+ chunks|and lost", result.stderr):
                self.residents[name].append(result.resident)
                return result.seconds
            self.repeated[name] += 1
        raise RuntimeError(f"{name} lost events {ATTEMPTS} times running: {result.stderr}")

    def traza(self) -> float:
        seconds = self.whole("traza", self.trace, TRAZA, "record", "-e", "kernel:syscall_*")
        stats = json.loads(self.bench.run(TRAZA, "stats", "--json", self.trace))
        self.events = stats["events"]
        if stats["lost"] or stats["by_event"]["syscall_exit_write"] < self.count:
            raise RuntimeError(f"the trace is not whole: {stats}")
        return seconds

    def perf(self) -> float:
        return self.whole("perf", self.perf_data, "perf", "record", "-e", "raw_syscalls:*")

    def traza_memory(self) -> int:
        """Its process, and in full the kernel's rings and the files in the runtime folder."""
        status = f'{TRAZA} status --json; du -sb "$TRAZA_RUNTIME_DIR"'
        *report, files = self.bench.run(TRAZA, "record", "-o", self.bench.folder / "kernel-sizes",
                                        "-e", "kernel:syscall_*", "--", "sh", "-c",
                                        status).splitlines()
        channel, = json.loads("".join(report))["recordings"][0]["channels"]
        return int(statistics.median(self.residents["traza"]) + channel["kernel"]["buffer_size"]
                   + int(files.split()[0]))


def mebibytes(size: float) -> str:
    return f"{size / MIB:,.1f} MiB"


def share(measure: str, ours: int, theirs: int, proof: str) -> Result:
    return Result(measure, f"{mebibytes(ours)}: {ours / theirs:.2f}x",
                  f"`perf record`: {mebibytes(theirs)}", "0.33x", ours * 3 <= theirs, proof)


def printing(contest: Contest, proof: str) -> Result:
    bench = contest.bench
    lines = count_lines(bench, TRAZA, "print", contest.trace)
    if lines != contest.events:
        raise RuntimeError(f"print gave {lines:,} lines for {contest.events:,} events")
    os.sync()
    ours, theirs = bench.medians(
        lambda: bench.seconds(TRAZA, "print", contest.trace),
        lambda: bench.seconds("perf", "script", "-i", contest.perf_data))
    return Result("`print`, that trace", f"{milliseconds(ours)}: {theirs / ours:.0f}x",
                  f"`perf script`: {milliseconds(theirs)}", "10x", theirs / ours >= 10, proof)


def system_calls(bench: Bench) -> list[Result]:
    for command in "perf", "time", "unshare":
        need(command)
    if os.geteuid() != 0:
        raise Skipped("recording the kernel needs root")
    contest = Contest(bench)
    plain, *traced = bench.medians(contest.plain, contest.traza, contest.perf, contest.bare)
    ours, theirs, bare = (seconds - plain for seconds in traced)
    proof = f"{contest.events:,} events, none lost"
    again = "".join(f"; {count} of {name}'s runs lost some and were made again"
                    for name, count in contest.repeated.items() if count)
    again += f", perf's with -m {PERF_BUFFER}" if contest.repeated["perf"] else ""
    results = [
        Result("Wall time added to `dd`, every system call recorded",
               f"{milliseconds(ours)}: {ours / theirs:.2f}x",
               f"`perf record`: {milliseconds(theirs)}; a bare instance: {milliseconds(bare)}",
               "0.5x (aim: the bare instance)", ours * 2 <= theirs, proof + again),
        share("Bytes on disk, that trace", size_of(contest.trace),
              contest.perf_data.stat().st_size, proof),
        # perf maps its rings, so they are in what it has resident.
        share("Peak memory, with the kernel's rings", contest.traza_memory(),
              int(statistics.median(contest.residents["perf"])), proof),
        printing(contest, proof),
    ]
    shutil.rmtree(contest.trace)
    contest.perf_data.unlink()
    return results


ROWS: dict[str, Row] = {"kernel-record": system_calls}
