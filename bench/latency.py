"""What `traza latency` costs on a trace. docs/performance.md gives the method of each row."""

import json
import os
import shutil
from pathlib import Path

from bench.harness import TRAZA, Bench, Result, Row, Skipped
from bench.reading import CORPUS, KERNEL_CASE, flood, milliseconds


def beside_stats(bench: Bench, trace: Path, words: list[str], what: str,
                 expected: int | None = None) -> Result:
    pairs = json.loads(bench.run(TRAZA, "latency", "--json", *words, trace))["count"]
    if pairs != (expected or pairs) or not pairs:
        raise RuntimeError(f"latency {words} found {pairs:,} pairs in {trace}")
    os.sync()
    ours, stats = bench.medians(lambda: bench.seconds(TRAZA, "latency", *words, trace),
                                lambda: bench.seconds(TRAZA, "stats", trace))
    return Result(f"`latency` on a trace, {what}", f"{milliseconds(ours)}: {stats / ours:.2f}x",
                  f"`stats`: {milliseconds(stats)}", "0.5x", stats / ours >= 0.5,
                  f"{pairs:,} pairs")


def scopes(bench: Bench) -> list[Result]:
    pairs = 2 * bench.scaled(4_000_000)
    trace, _ = bench.record_traza(*flood(pairs, threads=2, kind="scope"))
    cases: dict[str, list[str]] = {"scopes of two threads": [],
                                   "the same, `--by '$tid'`": ["--by", "$tid"],
                                   "the same, paired by `--key`": ["--key", "$tid"]}
    results = [beside_stats(bench, trace, ["bench:scope", *words], what, pairs)
               for what, words in cases.items()]
    shutil.rmtree(trace)
    return results


def kernel(bench: Bench) -> list[Result]:
    """The hardest case: the threads must be worked out from the switches, in order."""
    if not CORPUS.exists():
        raise Skipped("there is no corpus")
    bench.run("tar", "-xf", CORPUS, "--wildcards", f"*{KERNEL_CASE}/*")
    return [beside_stats(bench, bench.folder / KERNEL_CASE, ["syscall:*"],
                         f"system calls of `{KERNEL_CASE}`")]


ROWS: dict[str, Row] = {
    "latency-trace": scopes,
    "latency-kernel-trace": kernel,
}
