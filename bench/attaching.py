"""What it costs to trace a running service. docs/performance.md gives the method of each row."""

import functools
import json
import os
import shutil
import signal
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Callable, Iterator, Sequence

from bench.harness import TRAZA, Bench, Result, Row
from bench.lttng import LOSSLESS, Word
from bench.recording import Load, bare_ns, bursts, recorded_ns, refused_ns

Run = Callable[..., str]

NOISE = 1.03  # two medians of the same thing differ by about this
IDLE_SECONDS = 10


@contextmanager
def service(run: Run, program: Path) -> Iterator[int]:
    """An instrumented program that emits one event, and sleeps. Gives its pid."""
    pid = int(run("sh", "-c", '"$0" numbers 1 2 1 900000 >/dev/null 2>&1 & echo $!', program))
    try:
        time.sleep(0.3)
        yield pid
    finally:
        os.kill(pid, signal.SIGKILL)


@contextmanager
def recording(bench: Bench, *options: str) -> Iterator[int]:
    """A recording in the background. Gives the recorder's pid."""
    bench.run(TRAZA, "start", "bench", "-o", "background", "--force", *options)
    try:
        yield json.loads(bench.run(TRAZA, "status", "--json", "bench"))["recordings"][0]["pid"]
    finally:
        bench.run(TRAZA, "stop", "bench")


@contextmanager
def lttng_session(bench: Bench, create: Sequence[Word] = (), channel: Sequence[str] = LOSSLESS,
                  event: Sequence[str] = (), only: int | None = None) -> Iterator[None]:
    command, trace = bench.lttng.command, bench.lttng.home / "attached"
    command("create", "attached", f"--output={trace}", *create)
    try:
        command("enable-channel", "--userspace", *channel, "channel0")
        command("enable-event", "--userspace", "--channel=channel0", "bench:*", *event)
        if only:
            command("track", "--userspace", f"--vpid={only}")
        command("start")
        yield
    finally:
        command("destroy", "attached")
        shutil.rmtree(trace, ignore_errors=True)


def lttng_ns(bench: Bench, load: Load) -> float:
    return float(bench.lttng.run(bench.lttng.adopt(bench.emitter("lttng")), *load.words))


def flight(bench: Bench) -> list[Result]:
    load = bursts(bench, "numbers")

    def ring() -> float:
        trace, output = bench.record_traza(*load.words, options=["--flight", "--buffer", "4M"])
        stats = json.loads(bench.run(TRAZA, "stats", "--json", trace))
        if stats["events"] + stats["lost"] != load.events:
            raise RuntimeError(f"{trace} does not account for {load.events:,} events")
        shutil.rmtree(trace)
        return float(output)

    def lttng() -> float:
        with lttng_session(bench, ["--snapshot"], ["--subbuf-size=512K", "--num-subbuf=8"]):
            return lttng_ns(bench, load)

    streamed = functools.partial(bench.record_traza, options=["--buffer", "4M"])
    ours, normal, peer = bench.medians(ring, lambda: recorded_ns(bench, streamed, load), lttng)
    return [Result("Event in flight mode", f"{ours:.1f} ns",
                   f"a normal recording {normal:.1f} ns; LTTng's snapshot mode {peer:.1f} ns",
                   "no more than normal", ours <= normal * NOISE,
                   f"{load.events:,} kept or counted as overwritten")]


def rejected(bench: Bench) -> list[Result]:
    load = bursts(bench, "numbers")

    def lttng() -> float:
        with lttng_session(bench, event=["--filter=small < 1"]):
            return lttng_ns(bench, load)

    ours, kept, peer = bench.medians(lambda: refused_ns(bench, load),
                                     lambda: recorded_ns(bench, bench.record_traza, load),
                                     lttng)
    return [Result("Event that a filter rejects", f"{ours:.1f} ns",
                   f"one that is kept {kept:.1f} ns; rejected by LTTng-UST {peer:.1f} ns",
                   "less than kept", ours < kept, f"{load.bursts} of {load.events:,} pass, 0 lost")]


def shell_ms(run: Run, script: str, *words: Word) -> float:
    """By the shell's own clock, since Python is slow to start a program as another user."""
    times = run("env", "LC_ALL=C", "bash", "-ec",
                f"t=$EPOCHREALTIME; {{ {script}; }} >/dev/null; echo $t $EPOCHREALTIME", *words)
    start, end = map(float, times.split())
    return (end - start) * 1000


def cycle(bench: Bench) -> list[Result]:
    daemon = bench.lttng

    def ours(target: str) -> float:
        shutil.rmtree(bench.folder / "cycle", ignore_errors=True)
        return shell_ms(bench.run, f'"$0" start cycle -o cycle {target}; "$0" stop cycle', TRAZA)

    def lttng() -> float:
        return shell_ms(daemon.run, "lttng create cycle; lttng enable-event -u -a; lttng start; "
                        "lttng stop; lttng destroy")

    with service(bench.run, bench.emitter("traza")) as pid, \
            service(daemon.run, daemon.adopt(bench.emitter("lttng"))):
        one, every, peer = bench.medians(lambda: ours(f"-p {pid}"), lambda: ours("-a"), lttng)
    return [Result(f"`start {target}` to `stop`", f"{ms:.1f} ms",
                   f"LTTng {peer:.1f} ms: {peer / ms:.1f}x", "10x", peer >= 10 * ms)
            for target, ms in (("-p PID", one), ("-a", every))]


def outsider(bench: Bench) -> list[Result]:
    load = Load("numbers", bench.scaled(21), burst=10_000_000, pause_ms=0)

    with service(bench.run, bench.emitter("traza")) as pid:
        def outside() -> float:
            with recording(bench, "-p", str(pid)):
                cost = bare_ns(bench, "traza", load)
            bench.check_count(bench.folder / "background", 0)
            return cost

        def lttng() -> float:
            with lttng_session(bench, only=pid):
                return lttng_ns(bench, load)

        ours, alone, peer = bench.medians(outside, lambda: bare_ns(bench, "traza", load), lttng)
    return [Result("Event outside every target", f"{ours:.2f} ns",
                   f"with no recording {alone:.2f} ns; not tracked by LTTng {peer:.2f} ns",
                   "the same", ours <= alone * NOISE + 0.01, "0 recorded")]


def cpu_seconds(pid: int) -> float:
    """Of every thread of a process and of its descendants, as the scheduler counts it."""
    return sum(int((task / "schedstat").read_text().split()[0]) / 1e9 +
               sum(cpu_seconds(int(child)) for child in (task / "children").read_text().split())
               for task in Path(f"/proc/{pid}/task").iterdir())


def idle(bench: Bench) -> list[Result]:
    daemon, seconds = bench.lttng, bench.scaled(IDLE_SECONDS)
    with ExitStack() as running:
        pids = [running.enter_context(recording(bench, "-a")),
                int((daemon.home / ".lttng/lttng-sessiond.pid").read_text())]
        running.enter_context(lttng_session(bench))
        running.enter_context(service(bench.run, bench.emitter("traza")))
        running.enter_context(service(daemon.run, daemon.adopt(bench.emitter("lttng"))))
        time.sleep(1.5)
        before = [cpu_seconds(pid) for pid in pids]
        time.sleep(seconds)
        ours, peer = ((cpu_seconds(pid) - used) / seconds for pid, used in zip(pids, before))
    bench.check_count(bench.folder / "background", 1)
    return [Result("An idle recorder, of a core", f"{ours:.3%}", f"LTTng's daemons {peer:.3%}",
                   "under 0.1%", ours < 0.001, "1, 0 lost")]


ROWS: dict[str, Row] = {
    "attach-flight": flight,
    "attach-filter": rejected,
    "attach-cycle": cycle,
    "attach-outside": outsider,
    "attach-idle": idle,
}
