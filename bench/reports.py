"""What a kernel report costs, beside lttng-analyses."""

import json
import os
import tempfile
from pathlib import Path

from bench.harness import TRAZA, Bench, Result, Row, Skipped, need
from bench.reading import milliseconds

COPIES = 500_000


def syscalls(bench: Bench) -> list[Result]:
    need("lttng-syscallstats")
    if os.geteuid() != 0:
        raise Skipped("only root can trace the kernel")
    copies = bench.scaled(COPIES)
    trace = Path(tempfile.mkdtemp(dir=bench.folder)) / "trace"
    # The peer knows a thread only from a switch to it, which the sleep makes sure of.
    bench.run("unshare", "--mount", TRAZA, "record", "-o", trace, "--buffer", "256M",
              "-e", "kernel:syscall_*", "-e", "kernel:sched_switch", "--", "sh", "-c",
              f"sleep 0.01; exec dd if=/dev/zero of=/dev/null bs=1 count={copies}")
    report = json.loads(bench.run(TRAZA, "report", "syscalls", "--json", trace))
    writes = next(row["timed"] for row in report["calls"] if row["call"] == "write")
    if report["lost"] or writes < copies:
        raise RuntimeError(f"the report has {writes:,} of {copies:,} writes")
    os.sync()
    ours, = bench.medians(lambda: bench.seconds(TRAZA, "report", "syscalls", trace))
    # It takes most of a minute, so it runs once.
    theirs = bench.seconds("lttng-syscallstats", "--no-progress", trace)
    calls = sum(row["count"] for row in report["calls"])
    return [Result("`report syscalls`, `dd bs=1`", f"{milliseconds(ours)}: {theirs / ours:.0f}x",
                   f"`lttng-syscallstats`: {milliseconds(theirs)}", "100x", theirs >= 100 * ours,
                   f"{calls:,} calls")]


ROWS: dict[str, Row] = {"report-syscalls": syscalls}
