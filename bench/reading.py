"""What reading costs. docs/performance.md gives the method of each row."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from bench.harness import ROOT, TRAZA, Bench, Result, Row, Skipped, need
from bench.lttng import Word

MIB = 1 << 20
CORPUS = ROOT.parent / "shared/corpus/traces.tar.xz"
KERNEL_CASE = "tracevizlab/yum"
KERNEL_EVENTS = 586_229


def flood(events: int, threads: int = 1, kind: str = "numbers") -> list[str]:
    """The words that make programs/emit.c emit that many events without a pause."""
    return [kind, str(threads), "1", str(events // threads), "0"]


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.1f} ms"


def count_lines(bench: Bench, *argv: Word) -> int:
    with subprocess.Popen(argv, env=bench.env, stdout=subprocess.PIPE) as process:
        assert process.stdout
        descriptor = process.stdout.fileno()
        return sum(block.count(b"\n") for block in iter(lambda: os.read(descriptor, MIB), b""))


def beside_babeltrace(bench: Bench, trace: Path, what: str, events: int,
                      musts: tuple[int, int], aims: tuple[int, int]) -> list[Result]:
    need("babeltrace2")
    bench.check_count(trace, events)
    lines = count_lines(bench, TRAZA, "print", trace)
    if lines != events:
        raise RuntimeError(f"print gave {lines:,} lines for {events:,} events")
    os.sync()  # The trace's writeback would take a core from whoever runs first.
    results = []
    peers: dict[str, list[str]] = {"stats": ["-o", "dummy"], "print": []}
    for (command, flags), must, aim in zip(peers.items(), musts, aims):
        ours, theirs = bench.medians(lambda: bench.seconds(TRAZA, command, trace),
                                     lambda: bench.seconds("babeltrace2", *flags, trace))
        results.append(Result(
            f"`{command}`, {what}", f"{milliseconds(ours)}: {theirs / ours:.0f}x",
            f"`{' '.join(['babeltrace2', *flags])}`: {milliseconds(theirs)}",
            f"{must}x (aim {aim}x)", theirs / ours >= must, f"{events:,} events"))
    return results


def recorded(bench: Bench, trace: Path, what: str, events: int) -> list[Result]:
    results = beside_babeltrace(bench, trace, what, events, musts=(25, 15), aims=(50, 30))
    shutil.rmtree(trace)
    return results


def from_lttng(bench: Bench) -> list[Result]:
    events = bench.scaled(4_000_000)
    return recorded(bench, bench.record_lttng(*flood(events))[0], "trace of LTTng-UST", events)


def from_traza(bench: Bench) -> list[Result]:
    events = bench.scaled(4_000_000)
    return recorded(bench, bench.record_traza(*flood(events))[0], "trace of Traza", events)


def scopes(bench: Bench) -> list[Result]:
    """The harder case: two streams to merge, and every event to pair."""
    pairs = 2 * bench.scaled(1_000_000)
    trace, _ = bench.record_traza(*flood(pairs, threads=2, kind="scope"))
    return recorded(bench, trace, "scopes of two threads", 2 * pairs)


def kernel(bench: Bench) -> list[Result]:
    if not CORPUS.exists():
        raise Skipped("there is no corpus")
    bench.run("tar", "-xf", CORPUS, "--wildcards", f"*{KERNEL_CASE}/*")
    return beside_babeltrace(bench, bench.folder / KERNEL_CASE, f"`{KERNEL_CASE}`", KERNEL_EVENTS,
                             musts=(10, 10), aims=(25, 25))


def peak_mib(bench: Bench, *argv: Word) -> float:
    """The peak resident memory, with code and libraries counted in."""
    peak = 0
    with subprocess.Popen(argv, env=bench.env, stdout=subprocess.DEVNULL) as process:
        # Not getrusage(), whose figure for a child is at least the size of this Python.
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            if "VmHWM:" in status:
                peak = int(status.partition("VmHWM:")[2].split()[0])
            time.sleep(0.001)
    return peak / 1024


def seek(bench: Bench, trace: Path, events: int) -> Result:
    stats = json.loads(bench.run(TRAZA, "stats", "--json", trace))
    middle = (stats["first_ts"] + stats["last_ts"]) // 2
    jump: list[Word] = [TRAZA, "print", "--begin", f"{middle}ns", "-n", "10", trace]
    if count_lines(bench, *jump) != 10:
        raise RuntimeError("the middle of the trace has no ten events")
    os.sync()
    ours, whole = bench.medians(lambda: bench.seconds(*jump),
                                lambda: bench.seconds(TRAZA, "stats", trace))
    return Result("`print --begin T -n 10`, in the middle",
                  f"{milliseconds(ours)}: {whole / ours:.0f}x",
                  f"`stats` on the whole: {milliseconds(whole)}", "100x", whole / ours >= 100,
                  f"{events:,} events")


def large(bench: Bench) -> list[Result]:
    commands = ("stats", "print")
    sizes = (bench.scaled(10_000_000), bench.scaled(100_000_000))
    results, peaks = [], []
    for events in sizes:
        trace, _ = bench.record_traza(*flood(events))
        bench.check_count(trace, events)
        peaks.append([peak_mib(bench, TRAZA, command, trace) for command in commands])
        if events == sizes[-1]:
            results.append(seek(bench, trace, events))
        shutil.rmtree(trace)
    for command, small, big in zip(commands, *peaks):
        results.append(Result(
            f"Memory of `{command}`", f"{big:.1f} MiB", f"{small:.1f} MiB at a tenth of the size",
            "the same, and under 64 MiB", big < 64 and big < small + 1, f"{sizes[-1]:,} events"))
    return results


ROWS: dict[str, Row] = {
    "read-lttng": from_lttng,
    "read-traza": from_traza,
    "read-scopes": scopes,
    "read-kernel": kernel,
    "read-large": large,
}
