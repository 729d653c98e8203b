"""What recording costs. docs/performance.md gives the method of each row."""

import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from bench.harness import BUILD, TRAZA, Bench, Result, Row, Skipped, need, size_of

BURST = 100_000
MIB = 1 << 20


@dataclass
class Load:
    """What programs/emit.c is asked to do."""

    kind: str
    bursts: int
    threads: int = 1
    burst: int = BURST
    pause_ms: int = 20

    @property
    def words(self) -> list[str]:
        return [self.kind, *map(str, (self.threads, self.bursts, self.burst, self.pause_ms))]

    @property
    def events(self) -> int:
        return self.threads * self.bursts * self.burst * (2 if self.kind == "scope" else 1)

    @property
    def proof(self) -> str:
        return f"{self.events:,} in each run, 0 lost"


def bursts(bench: Bench, kind: str, threads: int = 1) -> Load:
    return Load(kind, bench.scaled(21), threads, BURST // 2 if kind == "scope" else BURST)


def flood(bench: Bench, events: int) -> Load:
    return Load("numbers", 1, burst=bench.scaled(events), pause_ms=0)


def settle(bench: Bench, trace: Path, load: Load) -> int:
    """Checks a trace's count, removes it before its writeback can disturb us, gives its size."""
    bench.check_count(trace, load.events)
    size = size_of(trace)
    shutil.rmtree(trace)
    return size


def recorded_ns(bench: Bench, record: Callable[..., tuple[Path, str]], load: Load) -> float:
    trace, output = record(*load.words)
    settle(bench, trace, load)
    return float(output)


def refused_ns(bench: Bench, load: Load) -> float:
    """Under a filter that passes one event of each burst."""
    trace, output = bench.record_traza(*load.words, options=["--filter", "small < 1"])
    bench.check_count(trace, load.bursts)
    return float(output)


def bare_ns(bench: Bench, tracer: str, load: Load) -> float:
    return float(bench.run(bench.emitter(tracer), *load.words))


def event_costs(bench: Bench, load: Load) -> list[float]:
    return bench.medians(lambda: recorded_ns(bench, bench.record_traza, load),
                         lambda: recorded_ns(bench, bench.record_lttng, load),
                         lambda: bare_ns(bench, "counter", load))


def beside_lttng(measure: str, load: Load, costs: list[float], factor: int) -> Result:
    ours, lttng, _ = costs
    return Result(measure, f"{ours:.1f} ns", f"LTTng-UST {lttng:.1f} ns: {lttng / ours:.1f}x",
                  f"{factor}x", lttng >= factor * ours, load.proof)


def event_on(bench: Bench) -> list[Result]:
    load = bursts(bench, "numbers")
    ours, _, counter = costs = event_costs(bench, load)
    return [beside_lttng("Event on", load, costs, 5),
            Result("Event on", f"{ours:.1f} ns",
                   f"a counter read {counter:.1f} ns: {ours - counter:+.1f} ns", "within 3 ns",
                   ours - counter <= 3, load.proof)]


def two_threads(bench: Bench) -> list[Result]:
    load = bursts(bench, "numbers", threads=2)
    return [beside_lttng("Event on, two threads", load, event_costs(bench, load), 4)]


def with_string(bench: Bench) -> list[Result]:
    load = bursts(bench, "string")
    return [beside_lttng("Event on, with a 20-byte string", load, event_costs(bench, load), 4)]


def find_tracy() -> Path:
    prefix = Path(os.environ.get("TRACY_PREFIX", BUILD / "tracy"))
    if not prefix.exists() and "TRACY_PREFIX" not in os.environ and shutil.which("micromamba"):
        subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix),
                        "--override-channels", "--channel", "conda-forge",
                        "tracy-profiler-client=0.13"], capture_output=True)
    if not (prefix / "lib/libTracyClient.so").exists():
        raise Skipped("no Tracy; install micromamba, or set TRACY_PREFIX")
    return prefix


def scope(bench: Bench) -> list[Result]:
    # Tracy's client listens for a viewer and announces itself, so it gets no network.
    isolated = ["unshare", "--map-root-user", "--net", "env", "TRACY_NO_SYS_TRACE=1"]
    need("unshare")
    if subprocess.run([*isolated, "true"], capture_output=True).returncode != 0:
        raise Skipped("Tracy needs a network namespace, and unshare is refused")
    prefix = find_tracy()
    zones = bench.compile("zones", "zones.cpp", [
        "-DTRACY_ENABLE", "-isystem", f"{prefix}/include/tracy", f"-L{prefix}/lib",
        f"-Wl,-rpath,{prefix}/lib", "-lTracyClient"])
    load = bursts(bench, "scope")
    ours, tracy = bench.medians(lambda: recorded_ns(bench, bench.record_traza, load),
                                lambda: float(bench.run(*isolated, zones, *load.words)))
    return [Result("A scope with no fields", f"{ours:.1f} ns",
                   f"a Tracy zone {tracy:.1f} ns: {tracy / ours:.2f}x", "no slower", ours <= tracy,
                   load.proof)]


def event_off(bench: Bench) -> list[Result]:
    load = Load("numbers", bench.scaled(21), burst=10_000_000, pause_ms=0)
    ours, lttng = bench.medians(lambda: bare_ns(bench, "traza", load),
                                lambda: bare_ns(bench, "lttng", load))
    return [Result("Event off", f"{ours:.2f} ns", f"LTTng-UST {lttng:.2f} ns", "within 0.3 ns",
                   ours - lttng <= 0.3)]


def filtered_out(bench: Bench) -> list[Result]:
    load = bursts(bench, "numbers")
    cost, = bench.medians(lambda: refused_ns(bench, load))
    return [Result("Event refused by `small < 1`", f"{cost:.1f} ns", "", "", None,
                   f"{load.bursts} of {load.events:,} pass, 0 lost")]


def bytes_on_disk(bench: Bench) -> list[Result]:
    load = bursts(bench, "numbers")
    ours = settle(bench, bench.record_traza(*load.words)[0], load) / load.events
    lttng = settle(bench, bench.record_lttng(*load.words)[0], load) / load.events
    return [Result("Bytes on disk for an event", f"{ours:.2f}", f"LTTng-UST {lttng:.2f}", "18",
                   ours <= 18, load.proof)]


def sustained(bench: Bench) -> list[Result]:
    load = flood(bench, 30_000_000)
    program = bench.lttng.adopt(bench.emitter("lttng"))
    sizes = []
    bench.emitter("traza")

    def ours() -> float:
        start = time.perf_counter()
        trace, _ = bench.record_traza(*load.words)
        seconds = time.perf_counter() - start
        sizes.append(settle(bench, trace, load))
        return seconds

    def lttng() -> float:
        with bench.lttng.session("bench:*") as trace:
            start = time.perf_counter()
            bench.lttng.run(program, *load.words)
            seconds = time.perf_counter() - start
        settle(bench, trace, load)
        return seconds

    def plain_write() -> float:
        file = bench.folder / "plain"
        seconds = bench.seconds("dd", "if=/dev/zero", f"of={file}", "bs=256K",
                                f"count={sizes[-1]}", "iflag=count_bytes")
        file.unlink()
        return seconds

    rate, peer, disk = (load.events / 1e6 / s for s in bench.medians(ours, lttng, plain_write))
    return [Result("Events a second, sustained", f"{rate:.1f} M",
                   f"LTTng-UST {peer:.1f} M: {rate / peer:.1f}x; plain writes {disk:.0f} M", "2x",
                   rate >= 2 * peer, load.proof)]


def start_up(bench: Bench) -> list[Result]:
    programs = [bench.emitter(tracer) for tracer in ("none", "traza", "lttng")]
    output = bench.run(bench.compile("spawn", "spawn.c"), str(bench.scaled(200) * bench.repeats),
                       *programs)
    plain, *others = (float(line) / 1000 for line in output.split())
    ours, lttng = (microseconds - plain for microseconds in others)

    def memory(program: Path) -> float:
        sizes = [int(bench.run(program, "memory")) for _ in range(bench.scaled(50))]
        return sum(sizes) / len(sizes)

    plain_kib, ours_kib, lttng_kib = map(memory, programs)
    return [Result("Start-up added, not recorded", f"{ours:.0f} us",
                   f"LTTng-UST {lttng:.0f} us: {ours / lttng:.2f} of it", "0.2", 5 * ours <= lttng),
            Result("Memory added, not recorded", f"{ours_kib - plain_kib:.0f} KiB",
                   f"LTTng-UST {lttng_kib - plain_kib:.0f} KiB", "256 KiB",
                   ours_kib - plain_kib <= 256)]


def whole_cycle(bench: Bench) -> list[Result]:
    daemon = bench.lttng

    def ours() -> float:
        seconds = bench.seconds(TRAZA, "record", "-o", "cycle", "--", "true")
        shutil.rmtree(bench.folder / "cycle", ignore_errors=True)
        return seconds

    def lttng() -> float:
        # One shell, since Python is slow to start a program as another user.
        start = time.perf_counter()
        daemon.run("sh", "-ec", "lttng create cycle; lttng enable-event -u -a; lttng start; "
                   "/bin/true; lttng stop; lttng destroy")
        return time.perf_counter() - start

    ours_ms, lttng_ms = (seconds * 1000 for seconds in bench.medians(ours, lttng))
    return [Result("`traza record -- true`", f"{ours_ms:.1f} ms",
                   f"LTTng's cycle {lttng_ms:.1f} ms: {ours_ms / lttng_ms:.2f} of it", "0.1",
                   10 * ours_ms <= lttng_ms)]


def recorder_memory(bench: Bench) -> list[Result]:
    buffer_mib = 16

    def peak_mib(load: Load) -> float:
        output = bench.run(TRAZA, "record", "-o", "long", "--buffer", f"{buffer_mib}M", "--", "sh",
                           "-c", '"$@" >/dev/null && grep VmHWM /proc/$PPID/status', "sh",
                           bench.emitter("traza"), *load.words)
        settle(bench, bench.folder / "long", load)
        return int(output.split()[1]) * 1024 / MIB

    short, long = flood(bench, 10_000_000), flood(bench, 100_000_000)
    peaks = peak_mib(short), peak_mib(long)
    return [Result(f"The recorder's memory, with a {buffer_mib} MiB buffer", f"{peaks[1]:.1f} MiB",
                   f"a tenth as long: {peaks[0]:.1f} MiB", f"{buffer_mib + 16} MiB",
                   max(peaks) <= buffer_mib + 16, f"{long.events:,}, 0 lost")]


ROWS: dict[str, Row] = {
    "record-on": event_on,
    "record-threads": two_threads,
    "record-string": with_string,
    "record-scope": scope,
    "record-off": event_off,
    "record-filter": filtered_out,
    "record-bytes": bytes_on_disk,
    "record-sustained": sustained,
    "record-startup": start_up,
    "record-cycle": whole_cycle,
    "record-memory": recorder_memory,
}
