"""What every row of the benchmarks uses: programs, traces, repetition, and a line of the table."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Callable, Sequence

from bench.lttng import Lttng, Word

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("TRAZA_BUILD", "build")
TRAZA = BUILD / "src/cli/traza"
LIBRARY = BUILD / "src/tracer"
PROGRAMS = ROOT / "bench/programs"

# How programs/emit.c is built for each of its tracers.
TRACERS: dict[str, list[str]] = {
    "none": [],
    "counter": ["-DWITH_COUNTER"],
    "traza": ["-DWITH_TRAZA", f"-L{LIBRARY}", f"-Wl,-rpath,{LIBRARY}", "-ltraza"],
    "lttng": ["-DWITH_LTTNG", "-llttng-ust", "-ldl"],
}


class Skipped(Exception):
    """A row cannot be measured on this machine."""


@dataclass
class Result:
    """One line of the table."""

    measure: str
    traza: str
    peer: str
    target: str
    met: bool | None  # None where there is no target
    proof: str = ""  # the count that shows that nothing was lost


class Bench:
    """One run. Everything in `folder` is removed when `resources` closes."""

    def __init__(self, resources: ExitStack, repeats: int, scale: float) -> None:
        self.resources = resources
        self.repeats = repeats
        self.scale = scale
        self.folder = self._temporary(None)
        self.env = {**os.environ, "TRAZA_RUNTIME_DIR": str(self._temporary("/dev/shm")),
                    "LTTNG_HOME": str(self.folder)}  # where no daemon listens

    def _temporary(self, parent: str | None) -> Path:
        folder = tempfile.TemporaryDirectory(prefix="traza-bench-", dir=parent)
        return Path(self.resources.enter_context(folder))

    @cached_property
    def lttng(self) -> Lttng:
        need("lttng-sessiond")
        return self.resources.enter_context(Lttng())

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def run(self, *argv: Word) -> str:
        """Returns the standard output of a program, which must succeed."""
        result = subprocess.run(argv, env=self.env, cwd=self.folder, text=True,
                                stdin=subprocess.DEVNULL, capture_output=True)
        if result.returncode != 0:
            raise RuntimeError(f"{argv} ended with {result.returncode}: {result.stderr}")
        return result.stdout

    def seconds(self, *argv: Word) -> float:
        """The time of a whole process, whose output is thrown away."""
        start = time.perf_counter()
        subprocess.run(argv, env=self.env, cwd=self.folder, check=True, stdin=subprocess.DEVNULL,
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return time.perf_counter() - start

    def medians(self, *contenders: Callable[[], float]) -> list[float]:
        """Runs them in turn, again and again, so that a busy moment hurts all alike."""
        rounds = [[contender() for contender in contenders] for _ in range(self.repeats)]
        return [statistics.median(figures) for figures in zip(*rounds)]

    def compile(self, name: str, source: str, flags: Sequence[str] = ()) -> Path:
        """Builds a file of programs/, once."""
        program = self.folder / name
        if not program.exists():
            self.run("cc" if source.endswith(".c") else "c++", "-O2", "-falign-loops=64", "-Wall",
                     "-Wextra", "-pthread", f"-I{ROOT / 'include'}", f"-I{PROGRAMS}",
                     PROGRAMS / source, "-o", program, *flags)
        return program

    def emitter(self, tracer: str) -> Path:
        """programs/emit.c, built for one of TRACERS."""
        return self.compile(f"emit-{tracer}", "emit.c", TRACERS[tracer])

    def record_traza(self, *words: str, options: Sequence[str] = ()) -> tuple[Path, str]:
        """Records `emit WORDS`. Returns the trace, which the caller may remove, and the output."""
        trace = Path(tempfile.mkdtemp(dir=self.folder)) / "trace"
        return trace, self.run(TRAZA, "record", "-o", trace, *options, "--",
                               self.emitter("traza"), *words)

    def record_lttng(self, *words: str) -> tuple[Path, str]:
        """The same with LTTng-UST."""
        program = self.lttng.adopt(self.emitter("lttng"))
        with self.lttng.session("bench:*") as trace:
            return trace, self.lttng.run(program, *words)

    def check_count(self, trace: Path, expected: int) -> None:
        """Ends the run unless the trace holds exactly what was emitted."""
        stats = json.loads(self.run(TRAZA, "stats", "--json", trace))
        if (stats["events"], stats["lost"]) != (expected, 0):
            raise RuntimeError(f"{trace} has {stats['events']:,} of {expected:,} events, "
                               f"and reports {stats['lost']:,} lost")


Row = Callable[[Bench], list[Result]]


def need(command: str) -> None:
    if not shutil.which(command):
        raise Skipped(f"{command} is not installed")


def size_of(trace: Path) -> int:
    return sum(file.stat().st_size for file in trace.rglob("*") if file.is_file())
