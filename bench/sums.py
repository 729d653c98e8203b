"""Timing a pair inside the program, beside bpftrace on the SDT probes of the same scope."""

import json
import os
import re

from bench.harness import TRAZA, Bench, Result, Row, Skipped, need
from bench.recording import Load, bare_ns, bursts


def summed_ns(bench: Bench, load: Load) -> float:
    output = bench.run(TRAZA, "latency", "bench:scope", "--way", "program", "--json", "--",
                       bench.emitter("traza"), *load.words)
    cost, answer = output.splitlines()
    if json.loads(answer)["count"] != load.events // 2:
        raise RuntimeError(f"not {load.events // 2:,} pairs: {answer}")
    return float(cost)


def bpftrace_ns(bench: Bench, load: Load) -> float:
    program = bench.emitter("traza")
    script = (f"usdt:{program}:bench:scope_begin /pid == cpid/ {{ @start[tid] = nsecs; }} "
              f"usdt:{program}:bench:scope_end /pid == cpid && @start[tid]/ {{ "
              "@ns = hist(nsecs - @start[tid]); @pairs = count(); delete(@start[tid]); }")
    output = bench.run("unshare", "-m", "sh", "-c",
                       'mount -t tracefs none /sys/kernel/tracing; exec "$@"', "-",
                       "bpftrace", "-e", script, "-c", " ".join([str(program), *load.words]))
    if f"@pairs: {load.events // 2}\n" not in output:
        raise RuntimeError(f"not {load.events // 2:,} pairs: {output}")
    return float(re.findall(r"^[\d.]+$", output, re.MULTILINE)[0])


def pair(bench: Bench) -> list[Result]:
    need("bpftrace")
    if os.geteuid() != 0:
        raise Skipped("bpftrace takes root")
    load, both = bursts(bench, "scope"), bursts(bench, "scope", threads=2)
    ours, two, clocks, theirs = bench.medians(
        lambda: summed_ns(bench, load), lambda: summed_ns(bench, both),
        lambda: bare_ns(bench, "counter", load),
        lambda: bpftrace_ns(bench, Load("scope", bench.scaled(5), burst=20_000)))
    proof = f"{load.events // 2:,} pairs in each run"
    return [Result("An instrumented pair", f"{ours:.1f} ns",
                   f"bpftrace {theirs:.0f} ns: {theirs / ours:.0f}x", "20x", theirs >= 20 * ours,
                   proof),
            Result("An instrumented pair", f"{ours:.1f} ns; {two:.1f} ns on two threads",
                   f"two counter reads {clocks:.1f} ns: {ours - clocks:+.1f} ns", "aim +10 ns",
                   None, proof)]


ROWS: dict[str, Row] = {"latency-program": pair}
