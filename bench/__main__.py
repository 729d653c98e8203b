"""Measures the rows that are named, or all, and prints a Markdown table."""

import argparse
import fnmatch
import os
import platform
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from bench import (attaching, bpf, kernel, latency, locks, page, reading, recording, reports,
                   standin, sums, viewer)
from bench.harness import Bench, Result, Row, Skipped

ROWS: dict[str, Row] = {
    **recording.ROWS,
    **attaching.ROWS,
    **reading.ROWS,
    **latency.ROWS,
    **reports.ROWS,
    **bpf.ROWS,
    **kernel.ROWS,
    **locks.ROWS,
    **sums.ROWS,
    **standin.ROWS,
    **viewer.ROWS,
    **page.ROWS,
}


def version(command: str) -> str:
    if not shutil.which(command):
        return "absent"
    text = subprocess.run([command, "--version"], text=True, capture_output=True).stdout
    match = re.search(r"\d+\.\d+\.\d+", text)
    return match[0] if match else "unknown"


def describe_machine() -> str:
    cpu = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    model = cpu.get("model name", platform.machine())
    if "cpu family" in cpu:
        model += f" (family {cpu['cpu family']}, model {cpu.get('model')})"
    return (f"{model}, {len(os.sched_getaffinity(0))} cores"
            f"{', virtual' if 'hypervisor' in cpu.get('flags', '') else ''}; "
            f"Linux {platform.release()}; cc {version('cc')}, LTTng {version('lttng')}, "
            f"Babeltrace {version('babeltrace2')}; load {os.getloadavg()[0]:.1f} at the start.")


def print_line(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def measure(bench: Bench, name: str) -> list[Result]:
    try:
        return ROWS[name](bench)
    except Skipped as reason:
        return [Result(name, "", f"skipped: {reason}", "", None)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__,
                                     epilog="The rows are: " + ", ".join(ROWS))
    parser.add_argument("rows", nargs="*", default=["*"], help="names of rows, or globs")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each contender (5)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the amount of work (1)")
    args = parser.parse_args()
    for pattern in args.rows:
        if not fnmatch.filter(ROWS, pattern):
            parser.error(f"no row matches '{pattern}'; there are {', '.join(ROWS)}")

    print(describe_machine() + "\n")
    print_line("Measure", "Traza", "Beside", "Target", "Met", "Count")
    print_line(*["---"] * 6)
    with ExitStack() as resources:
        bench = Bench(resources, args.repeats, args.scale)
        for name in ROWS:
            if any(fnmatch.fnmatch(name, pattern) for pattern in args.rows):
                for result in measure(bench, name):
                    print_line(result.measure, result.traza, result.peer, result.target,
                               {True: "yes", False: "**no**", None: ""}[result.met], result.proof)
    return 0


if __name__ == "__main__":
    sys.exit(main())
