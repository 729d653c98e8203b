"""The viewer's server, through its API, on traces of eight threads with nested scopes."""

import http.client
import json
import os
import random
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from bench.harness import TRACERS, TRAZA, Bench, Result, Row
from bench.reading import MIB, milliseconds

THREADS = 8
EVENTS_OF_A_ROUND = 10 * THREADS  # a request of programs/requests.c on each thread
WIDTH = 1600
MOVES = 120


def count_of(bench: Bench, millions: int) -> int:
    return bench.scaled(millions * 1_000_000 // EVENTS_OF_A_ROUND) * EVENTS_OF_A_ROUND


def trace(bench: Bench, millions: int) -> Path:
    """It is recorded once in a run."""
    path = bench.folder / f"requests-{millions}"
    if not path.exists():
        program = bench.compile("requests", "requests.c", TRACERS["traza"])
        events = count_of(bench, millions)
        bench.run(TRAZA, "record", "-o", path, "--", program, str(THREADS), str(events))
        bench.check_count(path, events)
        os.sync()
    return path


class Server:
    def __init__(self, bench: Bench, path: Path, *options: str) -> None:
        self.start = time.perf_counter()
        self.process = subprocess.Popen(
            [TRAZA, "view", "--no-browser", *options, path], text=True, stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL, env={**bench.env, "XDG_CACHE_HOME": str(bench.folder)})
        assert self.process.stdout
        self.address = urlsplit(self.process.stdout.readline().strip())
        self.connection = http.client.HTTPConnection(self.address.netloc)
        self.peak = 0

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()
        with self.process:
            self.process.terminate()

    def fetch(self, route: str, **parameters: object) -> bytes:
        self.connection.request("GET", f"{self.address.path}api/{route}?{urlencode(parameters)}")
        response = self.connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise RuntimeError(f"api/{route} gave {response.status}: {body!r}")
        return body

    def get(self, route: str, **parameters: object) -> Any:
        answer = json.loads(self.fetch(route, **parameters))
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        self.peak = max(self.peak, 1024 * int(status.partition("RssAnon:")[2].split()[0]))
        return answer

    def until_usable(self) -> float:
        self.get("trace")
        if not sum(self.get("density", width=WIDTH)["counts"]) or not self.get("events")["events"]:
            raise RuntimeError("the first overview or table is empty")
        return time.perf_counter() - self.start

    def until_ready(self) -> float:
        while self.get("trace")["summaries"]["state"] == "building":
            time.sleep(0.005)
        self.get("rows")
        return time.perf_counter() - self.start

    def moves(self) -> list[float]:
        """The time for all that a page asks after a move, at levels from the whole to 10 us."""
        about = self.get("trace")
        first, length = int(about["first_ts"]), int(about["last_ts"]) - int(about["first_ts"])
        rows = ",".join(str(row["id"]) for row in self.get("rows")["rows"])
        self.get("plot", field="rows", width=WIDTH)
        chance, times = random.Random(1), []
        for move in range(MOVES):
            shown = int(length * (10_000 / length) ** (move / MOVES))
            begin = first + chance.randint(0, length - shown)
            window = {"begin": begin, "end": begin + shown, "width": WIDTH}
            start = time.perf_counter()
            self.fetch("timeline", rows=rows, arrows=1, **window)
            self.fetch("density", **window)
            self.fetch("plot", field="rows", **window)
            self.fetch("events", **{"from": begin})
            times.append(time.perf_counter() - start)
        self.get("trace")
        return times


def measure(bench: Bench, millions: int) -> list[Result]:
    path, size = trace(bench, millions), f"{millions} M"
    launches, peaks = [], []

    def afresh() -> float:
        with Server(bench, path, "--cache-size", "0") as server:
            launches.append(server.until_usable())
            ready = server.until_ready()
            peaks.append(server.peak)
            return ready

    ready, stats = bench.medians(afresh, lambda: bench.seconds(TRAZA, "stats", path))
    with Server(bench, path) as server:
        server.until_ready()
    with Server(bench, path) as server:
        cached = server.until_ready()
        about = server.get("trace")
        if (about["events"], about["summaries"]["cached"]) != (count_of(bench, millions), True):
            raise RuntimeError(f"the server has {about}")
        move = statistics.quantiles(server.moves(), n=20)[-1]
    launch, peak = statistics.median(launches), max(*peaks, server.peak)
    return [
        Result(f"`view`, {size}: launch to the overview and the first events",
               milliseconds(launch), "", "1 s", launch <= 1, f"{about['events']:,} events"),
        Result(f"`view`, {size}: all timelines ready",
               f"{milliseconds(ready)}: {ready / stats:.1f}x", f"`stats`: {milliseconds(stats)}",
               "5x", ready <= 5 * stats),
        Result(f"`view`, {size}: the same, cached", milliseconds(cached), "", "at once",
               cached <= 0.1),
        Result(f"`view`, {size}: the answers to a pan or zoom, p95", milliseconds(move), "",
               "100 ms", move <= 0.1, f"{MOVES} moves"),
        Result(f"`view`, {size}: the server's memory, mapped files aside", f"{peak / MIB:.0f} MiB",
               "", "500 MiB", peak <= 500 * MIB),
    ]


ROWS: dict[str, Row] = {
    "view-10m": lambda bench: measure(bench, 10),
    "view-100m": lambda bench: measure(bench, 100),
}
