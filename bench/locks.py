"""What watching locks costs. docs/performance.md gives the method of each row."""

import getpass
import json
import socket
import statistics
import subprocess
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Iterator, Sequence

from bench.harness import TRAZA, Bench, Result, Row, need
from bench.lttng import Word

BURSTS = 1001  # in programs/locking.c
KINDS = {"mutex": "mutex", "read": "read lock", "write": "write lock", "spin": "spin lock",
         "semaphore": "semaphore"}


def under_traza(trace: Path) -> list[Word]:
    return [TRAZA, "record", "--locks", "--force", "-o", trace, "--"]


def acquisitions(bench: Bench, trace: Path) -> int:
    lines = bench.run(TRAZA, "print", "--format", "json", "-e", "traza:lock_group", trace)
    return sum(json.loads(line)["fields"]["acquired"] for line in lines.splitlines())


def pair_ns(bench: Bench, kind: str, traced: bool) -> float:
    pairs = bench.scaled(2_000)
    trace = bench.folder / "free-locks"
    output = bench.run(*(under_traza(trace) if traced else []),
                       bench.compile("locking", "locking.c"), kind, str(pairs))
    if traced and acquisitions(bench, trace) != BURSTS * pairs:
        raise RuntimeError(f"{trace} does not have {BURSTS * pairs:,} acquisitions")
    return float(output)


def free_lock(bench: Bench) -> list[Result]:
    results = []
    for kind, name in KINDS.items():
        traced, plain, clock = bench.medians(partial(pair_ns, bench, kind, True),
                                             partial(pair_ns, bench, kind, False),
                                             partial(pair_ns, bench, "clock", False))
        reads = (traced - plain) / clock
        results.append(Result(f"A free {name}, taken and released",
                              f"{traced:.1f} ns: {reads:.1f} clock reads more",
                              f"plain: {plain:.1f} ns; a clock read: {clock:.1f} ns",
                              "at most 3 more", reads <= 3, "every acquisition counted"))
    return results


@contextmanager
def memcached(bench: Bench, prefix: Sequence[Word]) -> Iterator[int]:
    """Runs one, and gives its port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    argv = [*prefix, "memcached", "-u", getpass.getuser(), "-l", "127.0.0.1", "-p", str(port),
            "-t", "4"]
    with subprocess.Popen(argv, env=bench.env, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.01)
            yield port
        finally:
            server.terminate()


def server_load(bench: Bench) -> list[Result]:
    """Short turns, compared in pairs, since the throughput wanders by more than the difference."""
    need("memcached")
    client = bench.compile("memload", "memload.c")
    trace = bench.folder / "memcached"
    pairs: list[tuple[float, float]] = []
    for _ in range(bench.repeats):
        with memcached(bench, under_traza(trace)) as traced, memcached(bench, []) as plain:
            turns = [{port: float(bench.run(client, str(port), str(bench.scaled(15_000))))
                      for port in ((traced, plain) if turn % 2 else (plain, traced))}
                     for turn in range(11)]
        pairs += [(turn[traced], turn[plain]) for turn in turns[1:]]
    loss = 1 - statistics.median(ours / theirs for ours, theirs in pairs)
    ours, theirs = map(statistics.median, zip(*pairs))
    return [Result("memcached with four threads, under load",
                   f"{ours:,.0f} requests/s: {-loss:+.1%}", f"plain: {theirs:,.0f} requests/s",
                   "at most 5% less", loss <= 0.05,
                   f"{acquisitions(bench, trace):,} acquisitions in a run")]


ROWS: dict[str, Row] = {
    "locks-free": free_lock,
    "locks-memcached": server_load,
}
