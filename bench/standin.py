"""One LTTng-UST binary, under the stand-in and under LTTng itself."""

import tempfile
from pathlib import Path

from bench.harness import TRAZA, Bench, Result, Row
from bench.recording import bare_ns, bursts, recorded_ns


def event(bench: Bench) -> list[Result]:
    def under_traza(*words: str) -> tuple[Path, str]:
        trace = Path(tempfile.mkdtemp(dir=bench.folder)) / "trace"
        return trace, bench.run(TRAZA, "record", "-o", trace, "--", bench.emitter("lttng"), *words)

    results = []
    for measure, kind in ("An LTTng event", "numbers"), ("The same, with a string", "string"):
        load = bursts(bench, kind)
        ours, lttng = bench.medians(lambda: recorded_ns(bench, under_traza, load),
                                    lambda: recorded_ns(bench, bench.record_lttng, load))
        results.append(Result(measure, f"{ours:.1f} ns",
                              f"LTTng-UST {lttng:.1f} ns: {lttng / ours:.1f}x", "3x; aim 4x",
                              lttng >= 3 * ours, load.proof))
    load = bursts(bench, "numbers")
    ours, lttng = bench.medians(
        lambda: float(bench.run(TRAZA, "run", "--", bench.emitter("lttng"), *load.words)),
        lambda: bare_ns(bench, "lttng", load))
    return [*results, Result("The same, not recorded", f"{ours:.1f} ns",
                             f"LTTng-UST {lttng:.1f} ns", "", None)]


def start_up(bench: Bench) -> list[Result]:
    """Under a recording that is on already, so that neither tool's own start counts."""
    count = str(bench.scaled(40) * bench.repeats)
    spawn = bench.lttng.adopt(bench.compile("spawn", "spawn.c"))
    programs = [bench.lttng.adopt(bench.emitter(tracer)) for tracer in ("none", "lttng")]

    def added_us(output: str) -> float:
        plain, traced = map(float, output.split())
        return (traced - plain) / 1000

    ours = added_us(bench.run(TRAZA, "record", "-o", bench.folder / "started", "--",
                              spawn, count, *programs))
    with bench.lttng.session("bench:*"):
        lttng = added_us(bench.lttng.run(spawn, count, *programs))
    return [Result("Start-up added to an LTTng program, recorded", f"{ours:.0f} us",
                   f"LTTng-UST {lttng:.0f} us: {lttng / ours:.1f}x", "sooner", ours < lttng)]


ROWS: dict[str, Row] = {"standin-event": event, "standin-start": start_up}
